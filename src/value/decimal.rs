//! Decimal numbers, kept as text: that is exact at any size, and takes only linear time.

use std::fmt;
use std::str::FromStr;

use super::ValueError;

/// The exponents that CPython's `Decimal` can hold: of the last digit, and of the first.
const MIN_EXPONENT: i128 = -1_999_999_999_999_999_997;
const MAX_ADJUSTED_EXPONENT: i128 = 999_999_999_999_999_999;

/// A Python `Decimal`, of any precision, with its signed zeros, infinities and NaNs. It displays as
/// Python's `str` does, and has no arithmetic.
///
/// Two are equal if they display alike, so `0.10` is not `0.1`, and `NaN` is `NaN`.
///
/// ```
/// use snipbox::Decimal;
///
/// assert_eq!(Decimal::new(1990, -2), "19.90".parse()?);
/// assert_eq!("12e3".parse::<Decimal>()?.as_str(), "1.2E+4");
/// # Ok::<(), snipbox::ValueError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Decimal(Box<str>);

impl Decimal {
    /// `coefficient` times ten to the power of `exponent`.
    pub fn new(coefficient: i128, exponent: i32) -> Self {
        let sign = if coefficient < 0 { "-" } else { "" };
        let digits = coefficient.unsigned_abs().to_string();
        Self(format!("{sign}{}", place_point(&digits, exponent.into())).into())
    }

    /// The text that it displays as.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is neither infinite nor a NaN.
    pub fn is_finite(&self) -> bool {
        !self.0.contains(['I', 'N'])
    }

    /// The nearest float.
    pub fn to_f64(&self) -> f64 {
        // Rust reads every form but a signalling NaN and a NaN with a payload.
        self.0.parse().unwrap_or(f64::NAN)
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Reads what Python does, but for spaces, underscores and digits that are not ASCII.
impl FromStr for Decimal {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let sign = if text.starts_with('-') { "-" } else { "" };
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        match canonical(&unsigned.to_ascii_lowercase()) {
            Some(number) => Ok(Self(format!("{sign}{number}").into())),
            None => Err(ValueError::unparsable(text, "a Decimal such as 19.90")),
        }
    }
}

/// What `str` gives for the number that `text`, in lower case and without a sign, stands for.
fn canonical(text: &str) -> Option<String> {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    if matches!(text, "inf" | "infinity") {
        return Some("Infinity".into());
    } else if let Some((signalling @ ("" | "s"), payload)) = text.split_once("nan") {
        let payload = payload.trim_start_matches('0');
        return is_digits(payload).then(|| format!("{signalling}NaN{payload}"));
    }
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent = i128::from(exponent.parse::<i64>().ok()?) - fraction.len() as i128;
    let digits = Some([whole, fraction].concat()).filter(|it| !it.is_empty() && is_digits(it))?;
    let digits = &digits[digits.find(|c| c != '0').unwrap_or(digits.len() - 1)..];
    let adjusted = exponent + digits.len() as i128 - 1;
    let is_in_range = exponent >= MIN_EXPONENT && adjusted <= MAX_ADJUSTED_EXPONENT;
    is_in_range.then(|| place_point(digits, exponent))
}

/// `digits` is not empty, and has no leading zero.
fn place_point(digits: &str, exponent: i128) -> String {
    let adjusted = exponent + digits.len() as i128 - 1;
    let with_point_after = |count: usize| match digits.split_at(count) {
        (whole, "") => whole.to_owned(),
        (whole, fraction) => format!("{whole}.{fraction}"),
    };
    match adjusted {
        _ if exponent > 0 || adjusted < -6 => format!("{}E{adjusted:+}", with_point_after(1)),
        0.. => with_point_after(adjusted as usize + 1),
        _ => format!("0.{}{digits}", "0".repeat((-adjusted - 1) as usize)),
    }
}
