//! The kinds of value that settings have: how each is written, and its range.

use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use bytesize::ByteSize;

use super::isolation::Isolation;
use crate::escape::quoted;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// In nanoseconds.
    Time(RangeInclusive<u64>),
    /// In bytes.
    Size(RangeInclusive<u64>),
    Count(RangeInclusive<u64>),
    Seed,
    Cores,
    /// On by default.
    Switch,
    /// One word, which is safe as another program's argument.
    Name,
    Program,
    Folder,
    Folders,
    Mounts,
    Date,
    Isolation,
}

/// A setting's value, whatever the type of its field.
#[derive(Clone, Debug, PartialEq)]
pub enum SettingValue {
    None,
    /// A time, a size, a count or a seed.
    Amount(u64),
    Cores(f64),
    Switch(bool),
    Name(String),
    Path(PathBuf),
    Paths(Vec<PathBuf>),
    Mounts(Vec<(PathBuf, String)>),
    Date(SystemTime),
    Isolation(Isolation),
}

impl Kind {
    /// Reads a time such as `1.5s`, a size such as `64MiB`, or else a whole number.
    pub(super) fn parse_amount(&self, text: &str) -> Result<u64, String> {
        match self {
            Self::Time(_) => parse_duration(text).map(nanoseconds),
            Self::Size(_) => parse_size(text),
            _ => (text.parse()).map_err(|_| format!("{} is not a whole number", quoted(text))),
        }
    }

    /// The reverse of [`parse_amount`](Self::parse_amount).
    pub(super) fn format_amount(&self, amount: u64) -> String {
        match self {
            Self::Time(_) => humantime::format_duration(Duration::from_nanos(amount)).to_string(),
            Self::Size(_) => format_size(amount),
            _ => amount.to_string(),
        }
    }

    /// What `value` must be, unless it is that.
    pub(super) fn expected_if_invalid(&self, value: &SettingValue) -> Option<String> {
        let is_name = |text: &str| {
            !text.is_empty() && !text.starts_with('-') && text.chars().all(|c| c.is_ascii_graphic())
        };
        match (self, value) {
            (
                Self::Time(range) | Self::Size(range) | Self::Count(range),
                SettingValue::Amount(it),
            ) => {
                let [least, most, given] =
                    [range.start(), range.end(), it].map(|it| move || self.format_amount(*it));
                match it {
                    _ if range.contains(it) => None,
                    _ if it < range.start() => {
                        Some(format!("at least {}, not {}", least(), given()))
                    }
                    _ => Some(format!("at most {}", most())),
                }
            }
            (_, SettingValue::Cores(cores)) if !(0.01..=4096.0).contains(cores) => {
                Some(format!("a number from 0.01 to 4096, not {cores}"))
            }
            (_, SettingValue::Name(text)) if !is_name(text) => Some(format!(
                "one word of ASCII that does not start with -, not {}",
                quoted(text)
            )),
            (_, SettingValue::Date(time)) if since_1970(*time).is_none() => {
                Some("a time in the years 1678 to 2261".into())
            }
            _ => None,
        }
    }
}

pub(super) fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    humantime::parse_duration(text).map_err(|error| {
        let shown = quoted(text);
        match error {
            _ if is_number(text) => format!("{shown} has no unit; for seconds, write {text}s"),
            humantime::DurationError::NumberOverflow => format!("{shown} is out of range"),
            _ => format!("{shown} is not a duration; write one such as 500ms, 5s or 2m"),
        }
    })
}

pub(super) fn parse_size(text: &str) -> Result<u64, String> {
    let text = text.trim();
    let shown = quoted(text);
    if let Some(number) = text.strip_suffix(['k', 'K', 'm', 'M', 'g', 'G', 't', 'T'])
        && is_number(number.trim_end())
    {
        let both = text.to_ascii_uppercase();
        return Err(format!(
            "{shown} is ambiguous; write {both}iB for powers of 1024, or {both}B for powers of 1000"
        ));
    }
    let size = text.parse().map(|ByteSize(bytes)| bytes);
    size.map_err(|_| format!("{shown} is not a size; write one such as 512KiB, 64MiB or 1GB"))
}

pub(super) fn format_size(bytes: u64) -> String {
    use bytesize::{GB, GIB, KB, KIB, MB, MIB, TB, TIB};
    let sizes = [TIB, TB, GIB, GB, MIB, MB, KIB, KB];
    let names = ["TiB", "TB", "GiB", "GB", "MiB", "MB", "KiB", "KB"];
    let fits = |(size, _): &(u64, &str)| bytes > 0 && bytes.is_multiple_of(*size);
    let (size, unit) = sizes.into_iter().zip(names).find(fits).unwrap_or((1, "B"));
    format!("{}{unit}", bytes / size)
}

fn is_number(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_digit() || c == '.')
}

/// Stops short of `u64::MAX`, which stands for a limit that is not set.
fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().min(u128::from(u64::MAX - 1)) as u64
}

/// In nanoseconds, if they fit.
pub(crate) fn since_1970(time: SystemTime) -> Option<i64> {
    match time.duration_since(SystemTime::UNIX_EPOCH) {
        Ok(after) => after.as_nanos().try_into().ok(),
        Err(before) => Some(-i64::try_from(before.duration().as_nanos()).ok()?),
    }
}

/// The type of a field in the table.
pub trait FieldType: Sized {
    fn to_value(&self) -> SettingValue;

    /// `None` if `value` is of another kind.
    fn from_value(value: &SettingValue) -> Option<Self>;
}

/// Each line is a type, its variant, and the conversions to and from the variant's contents.
macro_rules! field_types {
    ($($Type:ty: $Variant:ident, $to:expr, $from:expr;)*) => {$(
        impl FieldType for $Type {
            fn to_value(&self) -> SettingValue {
                SettingValue::$Variant($to(self.to_owned()))
            }

            fn from_value(value: &SettingValue) -> Option<Self> {
                let SettingValue::$Variant(it) = value else { return None };
                $from(it.to_owned())
            }
        }
    )*};
}

field_types! {
    Duration: Amount, nanoseconds, |it| Some(Duration::from_nanos(it));
    u64: Amount, From::from, Some;
    u32: Amount, From::from, |it| Some(u32::try_from(it).unwrap_or(u32::MAX));
    NonZeroU32: Amount, |it| u32::from(it).into(), |it| Self::new(u32::try_from(it).ok()?);
    NonZeroUsize: Amount, |it| usize::from(it) as u64, |it| Self::new(usize::try_from(it).ok()?);
    f64: Cores, From::from, Some;
    bool: Switch, From::from, Some;
    String: Name, From::from, Some;
    PathBuf: Path, From::from, Some;
    Vec<PathBuf>: Paths, From::from, Some;
    Vec<(PathBuf, String)>: Mounts, From::from, Some;
    SystemTime: Date, From::from, Some;
    Isolation: Isolation, From::from, Some;
}

impl<T: FieldType> FieldType for Option<T> {
    fn to_value(&self) -> SettingValue {
        self.as_ref().map_or(SettingValue::None, T::to_value)
    }

    fn from_value(value: &SettingValue) -> Option<Self> {
        Some(T::from_value(value))
    }
}
