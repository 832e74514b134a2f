//! Reads and writes the common forms of a finite number.

use malachite_bigint::BigUint;

use super::number::{MAX_DIGITS, Number, Rounding};

/// Reads ASCII digits, with a sign, a point and an exponent if it has them.
pub fn parse(text: &str) -> Option<Number> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let unsigned = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    (text.len() < MAX_DIGITS as usize).then_some(())?;
    Some(Number {
        is_negative: mantissa.starts_with('-'),
        coefficient: parse_digits(&[whole, fraction].concat())?,
        exponent: i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64,
    })
}

pub fn parse_digits(digits: &str) -> Option<BigUint> {
    (!digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit())).then_some(())?;
    let small = digits.parse::<u64>().map(BigUint::from);
    small
        .ok()
        .or_else(|| BigUint::parse_bytes(digits.as_bytes(), 10))
}

/// Formats as `str` does. `has_capitals` is called only for a number that needs an exponent.
pub fn show(number: &Number, has_capitals: impl FnOnce() -> Option<bool>) -> Option<String> {
    let (sign, adjusted) = (if number.is_negative { "-" } else { "" }, number.adjusted());
    if number.exponent <= 0 && adjusted >= -6 {
        let (whole, fraction) = split(&number.coefficient, number.exponent.unsigned_abs() as usize);
        return Some([sign, &whole, &fraction].concat());
    }
    let (whole, fraction) = split(&number.coefficient, number.digits() as usize - 1);
    let letter = if has_capitals()? { 'E' } else { 'e' };
    Some(format!("{sign}{whole}{fraction}{letter}{adjusted:+}"))
}

/// The digits before the point, and the point with the `places` after it.
fn split(coefficient: &BigUint, places: usize) -> (String, String) {
    let digits = coefficient.to_string();
    let mut whole = "0".repeat((places + 1).saturating_sub(digits.len())) + &digits;
    let fraction = whole.split_off(whole.len() - places);
    (
        whole,
        if places == 0 {
            fraction
        } else {
            format!(".{fraction}")
        },
    )
}

/// Formats by `[[fill]align][sign][width][,][.precision]f`, with `%` or nothing for the `f`.
pub fn fixed(number: &Number, specification: &str, rounding: Rounding) -> Option<String> {
    let suffix = if specification.ends_with('%') {
        "%"
    } else {
        ""
    };
    // With no type, a number is shown as by `str`, and a precision counts all the digits.
    let is_as_shown =
        || !specification.contains('.') && number.exponent <= 0 && number.adjusted() >= -6;
    let rest = specification
        .strip_suffix(['f', 'F', '%'])
        .or_else(|| is_as_shown().then_some(specification))?;
    let (fill, alignment, rest) = match *rest.as_bytes() {
        [fill @ b' '..=b'~', alignment @ (b'<' | b'>' | b'^'), ..] => (fill, alignment, &rest[2..]),
        [alignment @ (b'<' | b'>' | b'^'), ..] => (b' ', alignment, &rest[1..]),
        _ => (b' ', b'>', rest),
    };
    let (sign, rest) = rest.split_at(rest.starts_with(['+', ' ']).into());
    let (width, places) = rest
        .split_once('.')
        .map_or((rest, None), |(width, places)| (width, Some(places)));
    let (width, is_grouped) = width
        .strip_suffix(',')
        .map_or((width, false), |width| (width, true));
    let count = |digits: &str| {
        let is_plain = digits == "0" || digits.starts_with(|it| ('1'..='9').contains(&it));
        digits.parse::<u8>().ok().filter(|_| is_plain)
    };
    let width = if width.is_empty() {
        0
    } else {
        count(width).filter(|width| *width > 0)?
    };

    let mut number = number.clone();
    number.exponent += 2 * suffix.len() as i64;
    let exponent = match places {
        Some(places) => -i64::from(count(places)?),
        None => Some(number.exponent.min(0)).filter(|it| *it > -MAX_DIGITS)?,
    };
    let (rounded, _) = number.rescale(exponent, rounding)?;
    let (whole, fraction) = split(&rounded.coefficient, exponent.unsigned_abs() as usize);
    let mut text = String::from(if number.is_negative { "-" } else { sign });
    for (index, digit) in whole.char_indices() {
        if is_grouped && index > 0 && (whole.len() - index) % 3 == 0 {
            text.push(',');
        }
        text.push(digit);
    }
    text.extend([&fraction, suffix]);

    let room = usize::from(width).saturating_sub(text.len());
    let before = match alignment {
        b'<' => 0,
        b'^' => room / 2,
        _ => room,
    };
    let padding = |length| char::from(fill).to_string().repeat(length);
    Some(padding(before) + &text + &padding(room - before))
}
