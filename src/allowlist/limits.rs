//! The limits of a run: their defaults, their range and how they are written.

use std::time::Duration;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use super::AllowlistError;
use super::names::quoted;

/// The amount of a limit that is not set, and how a file writes it.
const UNSET: u64 = u64::MAX;
const NONE: &str = "none";

/// How much a run may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limits {
    /// Wall-clock time, host functions included.
    pub timeout: Duration,
    /// Bytes of memory.
    pub max_memory: u64,
    /// Bytes of stdout and stderr together.
    pub max_output: u64,
    /// Bytes of source.
    pub max_source: u64,
    /// Depth of Python calls.
    pub max_recursion: u32,
    /// The snippet's own processor time. Waiting does not count.
    #[serde(default)]
    pub cpu_time: Option<Duration>,
    /// Calls of host functions.
    #[serde(default)]
    pub max_host_calls: Option<u64>,
    /// Bytes that an embedded run writes to a workspace.
    #[serde(default = "default_max_written")]
    pub max_written: u64,
}

fn default_max_written() -> u64 {
    64 << 20
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(5),
            max_memory: 256 << 20,
            max_output: 1 << 20,
            max_source: 1 << 20,
            max_recursion: 1000,
            cpu_time: None,
            max_host_calls: None,
            max_written: default_max_written(),
        }
    }
}

impl Limits {
    /// Reads a duration as an allowlist writes it: `500ms`, `1.5s`, `2m 30s`.
    ///
    /// # Errors
    ///
    /// The text is no duration, or has no unit.
    pub fn parse_duration(text: &str) -> Result<Duration, AllowlistError> {
        let text = text.trim();
        humantime::parse_duration(text).map_err(|error| {
            let shown = quoted(text);
            invalid(match error {
                _ if is_number(text) => format!("{shown} has no unit; for seconds, write {text}s"),
                humantime::DurationError::NumberOverflow => format!("{shown} is out of range"),
                _ => format!("{shown} is not a duration; write one such as 500ms, 5s or 2m"),
            })
        })
    }

    /// Reads a size as an allowlist writes it: `4096`, `64MB` (64 × 1000²), `64MiB` (64 × 1024²).
    ///
    /// # Errors
    ///
    /// The text is no size, or has a unit such as `M` that tools read in different ways.
    pub fn parse_size(text: &str) -> Result<u64, AllowlistError> {
        let text = text.trim();
        let shown = quoted(text);
        if let Some(number) = text.strip_suffix(['k', 'K', 'm', 'M', 'g', 'G', 't', 'T'])
            && is_number(number.trim_end())
        {
            let both = text.to_ascii_uppercase();
            return Err(invalid(format!(
                "{shown} is ambiguous; write {both}iB for powers of 1024, or {both}B for powers of 1000"
            )));
        }
        text.parse().map(|ByteSize(bytes)| bytes).map_err(|_| {
            invalid(format!(
                "{shown} is not a size; write one such as 512KiB, 64MiB or 1GB"
            ))
        })
    }

    /// Writes a size exactly, in the largest unit that divides it.
    pub fn format_size(bytes: u64) -> String {
        use bytesize::{GB, GIB, KB, KIB, MB, MIB, TB, TIB};
        let units = [
            (TIB, "TiB"),
            (TB, "TB"),
            (GIB, "GiB"),
            (GB, "GB"),
            (MIB, "MiB"),
            (MB, "MB"),
            (KIB, "KiB"),
            (KB, "KB"),
        ];
        let fits = |(size, _): &(u64, &str)| bytes > 0 && bytes.is_multiple_of(*size);
        let (size, unit) = units.into_iter().find(fits).unwrap_or((1, "B"));
        format!("{}{unit}", bytes / size)
    }

    /// The lower of each limit.
    pub(crate) fn tightened_to(mut self, other: &Self) -> Self {
        for key in LimitKey::ALL {
            let lower = key.get(&self).min(key.get(other));
            key.set(&mut self, lower);
        }
        self
    }

    /// Refuses zero, and values that can only be mistakes.
    pub(crate) fn validate(&self) -> Result<(), AllowlistError> {
        LimitKey::ALL
            .into_iter()
            .try_for_each(|key| key.validate(key.get(self)))
    }
}

fn invalid(cause: String) -> AllowlistError {
    AllowlistError::new(None, cause)
}

fn is_number(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_digit() || c == '.')
}

/// A key of `[limits]`. Its amount is in nanoseconds, bytes or calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LimitKey {
    Timeout,
    MaxMemory,
    MaxOutput,
    MaxSource,
    MaxRecursion,
    CpuTime,
    MaxHostCalls,
    MaxWritten,
}

impl LimitKey {
    pub const ALL: [Self; 8] = [
        Self::Timeout,
        Self::MaxMemory,
        Self::MaxOutput,
        Self::MaxSource,
        Self::MaxRecursion,
        Self::CpuTime,
        Self::MaxHostCalls,
        Self::MaxWritten,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Timeout => "timeout",
            Self::MaxMemory => "max_memory",
            Self::MaxOutput => "max_output",
            Self::MaxSource => "max_source",
            Self::MaxRecursion => "max_recursion",
            Self::CpuTime => "cpu_time",
            Self::MaxHostCalls => "max_host_calls",
            Self::MaxWritten => "max_written",
        }
    }

    pub fn get(self, limits: &Limits) -> u64 {
        match self {
            Self::Timeout => nanoseconds(limits.timeout),
            Self::MaxMemory => limits.max_memory,
            Self::MaxOutput => limits.max_output,
            Self::MaxSource => limits.max_source,
            Self::MaxRecursion => limits.max_recursion.into(),
            Self::CpuTime => limits.cpu_time.map_or(UNSET, nanoseconds),
            Self::MaxHostCalls => limits.max_host_calls.unwrap_or(UNSET),
            Self::MaxWritten => limits.max_written,
        }
    }

    pub fn set(self, limits: &mut Limits, amount: u64) {
        let if_set = (amount != UNSET).then_some(amount);
        match self {
            Self::Timeout => limits.timeout = Duration::from_nanos(amount),
            Self::MaxMemory => limits.max_memory = amount,
            Self::MaxOutput => limits.max_output = amount,
            Self::MaxSource => limits.max_source = amount,
            Self::MaxRecursion => limits.max_recursion = amount.try_into().unwrap_or(u32::MAX),
            Self::CpuTime => limits.cpu_time = if_set.map(Duration::from_nanos),
            Self::MaxHostCalls => limits.max_host_calls = if_set,
            Self::MaxWritten => limits.max_written = amount,
        }
    }

    fn is_optional(self) -> bool {
        matches!(self, Self::CpuTime | Self::MaxHostCalls)
    }

    pub fn parse(self, text: &str) -> Result<u64, AllowlistError> {
        let amount = match self {
            _ if self.is_optional() && text == NONE => Ok(UNSET),
            Self::Timeout | Self::CpuTime => Limits::parse_duration(text).map(nanoseconds),
            Self::MaxRecursion | Self::MaxHostCalls => text
                .parse()
                .map_err(|_| invalid(format!("{} is not a number of calls", quoted(text)))),
            _ => Limits::parse_size(text),
        };
        let amount = amount.map_err(|error| invalid(format!("{}: {error}", self.name())))?;
        self.validate(amount).map(|()| amount)
    }

    pub fn format(self, amount: u64) -> String {
        match self {
            _ if self.is_optional() && amount == UNSET => NONE.to_owned(),
            Self::Timeout | Self::CpuTime => {
                humantime::format_duration(Duration::from_nanos(amount)).to_string()
            }
            Self::MaxRecursion | Self::MaxHostCalls => amount.to_string(),
            _ => Limits::format_size(amount),
        }
    }

    fn validate(self, amount: u64) -> Result<(), AllowlistError> {
        let (least, most) = match self {
            _ if self.is_optional() && amount == UNSET => return Ok(()),
            Self::Timeout | Self::CpuTime => (1, nanoseconds(Duration::from_hours(7 * 24))),
            // The floor catches a number of megabytes that lost its unit.
            Self::MaxMemory => (64 << 10, 1 << 40),
            Self::MaxOutput | Self::MaxWritten | Self::MaxHostCalls => (1, 1 << 40),
            Self::MaxSource => (1, 1 << 30),
            Self::MaxRecursion => (1, 10_000),
        };
        let name = self.name();
        let (shown, default) = (
            self.format(amount),
            self.format(self.get(&Limits::default())),
        );
        Err(invalid(if amount == 0 {
            format!("{name} cannot be zero, which never means unlimited; the default is {default}")
        } else if amount < least {
            format!(
                "{name} must be at least {}, not {shown}",
                self.format(least)
            )
        } else if amount > most {
            format!("{name} must be at most {}", self.format(most))
        } else {
            return Ok(());
        }))
    }
}

fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(UNSET - 1)
}
