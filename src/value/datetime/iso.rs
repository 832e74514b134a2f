//! Dates and times as ISO 8601 text. Ours is stricter than jiff's parser, which would drop a
//! date's time or a time's zone without a word, and takes Python's offsets of part of a second.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use jiff::SignedDuration;

use super::{Date, DateTime, SECOND, Time, TimeDelta, TimeZone};
use crate::value::ValueError;

impl Display for Date {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Time {
    /// The text of Python's `isoformat()`. Unlike `to_string()`, it has no zone in brackets, which
    /// many parsers refuse.
    pub fn isoformat(&self) -> String {
        let fraction = |microseconds: i128| match microseconds {
            0 => String::new(),
            _ => format!(".{microseconds:06}"),
        };
        let (hour, minute, second) = (self.hour(), self.minute(), self.second());
        let mut text = format!("{hour:02}:{minute:02}:{second:02}");
        text += &fraction(self.microsecond().into());
        if let Some(offset) = self.zone().and_then(TimeZone::offset) {
            let sign = if offset.days() < 0 { '-' } else { '+' };
            let total = offset.total_microseconds().abs();
            let seconds = total / SECOND;
            text += &format!("{sign}{:02}:{:02}", seconds / 3600, seconds / 60 % 60);
            if total % (60 * SECOND) != 0 {
                text += &format!(":{:02}{}", seconds % 60, fraction(total % SECOND));
            }
        }
        text
    }
}

impl Display for Time {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.isoformat())?;
        let key = self.zone().and_then(TimeZone::key);
        key.map_or(Ok(()), |key| write!(f, "[{key}]"))
    }
}

impl DateTime {
    /// The text of Python's `isoformat()`. Unlike `to_string()`, it has no zone in brackets, which
    /// many parsers refuse.
    pub fn isoformat(&self) -> String {
        format!("{}T{}", self.date, self.time.isoformat())
    }
}

impl Display for DateTime {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}T{}", self.date, self.time)
    }
}

impl Display for TimeDelta {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let seconds = i64::from(self.days) * 86_400 + i64::from(self.seconds);
        let duration = SignedDuration::new(seconds, self.microseconds as i32 * 1000);
        write!(f, "{duration}")
    }
}

impl FromStr for Date {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let numbers = || {
            let (year, rest) = text.split_once('-')?;
            let (month, day) = rest.split_once('-')?;
            Some((digits(year, 4)?, digits(month, 2)?, digits(day, 2)?))
        };
        let unparsable = || ValueError::unparsable(text, "a date such as 2024-02-29");
        let (year, month, day) = numbers().ok_or_else(unparsable)?;
        Self::new(year, month, day)
    }
}

/// The seconds may be left out, `Z` means UTC, and digits past a microsecond are dropped.
impl FromStr for Time {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let unparsable = || ValueError::unparsable(text, "a time such as 12:30:00+01:00");
        let bracketed = text.strip_suffix(']').and_then(|it| it.split_once('['));
        let (rest, key) = bracketed.map_or((text, None), |(rest, key)| (rest, Some(key)));
        let (reading, offset) = rest.split_at(rest.find(['+', '-', 'Z']).unwrap_or(rest.len()));
        let (hour, minute, second, microsecond) = clock(reading).ok_or_else(unparsable)?;
        let time = Self::new(hour, minute, second, microsecond)?;
        let offset = match offset {
            "" => None,
            _ => Some(utc_offset(offset).ok_or_else(unparsable)?),
        };
        key.map(TimeZone::iana).transpose()?;
        Ok(match (offset, key) {
            (None, None) => time,
            _ => time.with_zone(TimeZone::from_parts(offset, None, key)?),
        })
    }
}

/// A space may stand for the `T`. An offset beside an IANA zone must be that zone's.
impl FromStr for DateTime {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let unparsable = || ValueError::unparsable(text, "a datetime such as 2024-02-29T12:30:00Z");
        let (date, time) = text.split_once(['T', ' ']).ok_or_else(unparsable)?;
        let (date, time): (Date, Time) = (date.parse()?, time.parse()?);
        let offset = time.zone().and_then(TimeZone::offset);
        for fold in [false, true] {
            let candidate = Self::new(date, time.clone().with_fold(fold))?;
            if offset.is_none() || candidate.utc_offset() == offset {
                return Ok(candidate);
            }
        }
        Err(ValueError(format!(
            "the offset of {text:?} is not its zone's; leave one of them out"
        )))
    }
}

/// Digits past a microsecond are dropped.
impl FromStr for TimeDelta {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let unparsable = |_| ValueError::unparsable(text, "a duration such as PT36H0.5S");
        let duration: SignedDuration = text.parse().map_err(unparsable)?;
        Self::from_microseconds(duration.as_micros())
    }
}

/// Reads `Z`, or a sign and a [`clock`].
fn utc_offset(text: &str) -> Option<TimeDelta> {
    let (sign, rest) = match text.split_at_checked(1)? {
        ("Z", "") => return Some(TimeDelta::ZERO),
        ("+", rest) => (1, rest),
        ("-", rest) => (-1, rest),
        _ => return None,
    };
    let (hour, minute, second, microsecond) = clock(rest).filter(|it| it.1 < 60 && it.2 < 60)?;
    let seconds = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
    TimeDelta::new(0, sign * seconds, sign * i64::from(microsecond)).ok()
}

/// Reads `HH:MM[:SS[.fraction]]` as hours, minutes, seconds and microseconds.
fn clock(text: &str) -> Option<(u8, u8, u8, u32)> {
    let (hour, rest) = text.split_once(':')?;
    let (minute, rest) = rest.split_once(':').unwrap_or((rest, "00"));
    let (second, fraction) = rest.split_once('.').unwrap_or((rest, "0"));
    let places = fraction.len().clamp(1, 9);
    let nanosecond = digits::<u32>(fraction, places)? * 10_u32.pow(9 - places as u32);
    let (hour, minute, second) = (digits(hour, 2)?, digits(minute, 2)?, digits(second, 2)?);
    Some((hour, minute, second, nanosecond / 1000))
}

fn digits<T: FromStr>(text: &str, count: usize) -> Option<T> {
    let is_digits = text.len() == count && text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse().ok().filter(|_| is_digits)
}
