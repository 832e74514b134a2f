//! Limits as a whole: which a level can keep, and which a run gets.

use std::fmt;
use std::time::Duration;

use super::error::{Fault, SettingError};
use super::isolation::Isolation;
use super::kind::{self, SettingValue};
use super::setting::Scope;
use super::table::{Limit, Limits, Setting};

/// With less than this, Python itself does not fit in a container.
const DOCKER_MIN_MEMORY: u64 = 16 << 20;

/// The amount of a limit that is not set.
const UNSET: u64 = u64::MAX;

impl Limits {
    /// Reads a duration as an allowlist writes it: `500ms`, `1.5s`, `2m 30s`.
    ///
    /// # Errors
    ///
    /// The text is no duration, or has no unit.
    pub fn parse_duration(text: &str) -> Result<Duration, SettingError> {
        kind::parse_duration(text).map_err(refusal)
    }

    /// Reads a size as an allowlist writes it: `4096`, `64MB` (64 × 1000²), `64MiB` (64 × 1024²).
    ///
    /// # Errors
    ///
    /// The text is no size, or has a unit such as `M` that tools read in different ways.
    pub fn parse_size(text: &str) -> Result<u64, SettingError> {
        kind::parse_size(text).map_err(refusal)
    }

    /// Writes a size exactly, in the largest unit that divides it.
    pub fn format_size(bytes: u64) -> String {
        kind::format_size(bytes)
    }

    /// The limits of a run that `asked` for its own, in a sandbox that has these: the lower of each.
    pub(crate) fn for_run(
        &self,
        asked: &Self,
        isolation: Isolation,
        in_session: bool,
    ) -> Result<Self, SettingError> {
        let mut limits = *self;
        for key in LimitKey::ALL {
            key.set(&mut limits, key.get(self).min(key.get(asked)));
        }
        // A saved run may come from a sandbox with more memory, which needs no counting here.
        let asked = Self {
            max_memory: limits.max_memory,
            ..*asked
        };
        asked.check_changes(self, isolation, Scope::Run)?;
        if isolation == Isolation::Docker && in_session && limits.max_memory < self.max_memory {
            return Err(refusal(format!(
                "Docker cannot lower the max_memory of one run in a session, whose container \
                 keeps the sandbox's; set that with {}",
                Setting::MaxMemory.spell_change()
            )));
        }
        limits.check(isolation, Scope::Run).map(|()| limits)
    }

    /// Refuses a limit that `isolation` cannot enforce, if the caller chose it: that is, if it is
    /// neither `base`'s nor the default.
    pub(crate) fn check_changes(
        &self,
        base: &Self,
        isolation: Isolation,
        scope: Scope,
    ) -> Result<(), SettingError> {
        let mut changed = (Self::SETTINGS.iter())
            .filter(|it| ![base.get(**it), it.default_value()].contains(&self.get(**it)));
        changed.try_for_each(|it| it.check_level(isolation, scope))
    }

    /// Refuses a limit outside its range, or too low for `isolation`.
    pub(crate) fn check(&self, isolation: Isolation, scope: Scope) -> Result<(), SettingError> {
        (Self::SETTINGS.iter()).try_for_each(|it| it.check_value(&self.get(*it), scope))?;
        if isolation == Isolation::Docker && self.max_memory < DOCKER_MIN_MEMORY {
            return Err(refusal(format!(
                "max_memory must be at least {} in Docker, for Python itself, not {}; raise it with {}",
                Self::format_size(DOCKER_MIN_MEMORY),
                Self::format_size(self.max_memory),
                Setting::MaxMemory.spell(scope),
            )));
        }
        Ok(())
    }

    /// A warning for each of these limits, an allowlist's, that does not apply at `isolation`.
    ///
    /// It is no error there, because one file serves every level, and version 1 of the format
    /// defines such a limit as one on the levels that enforce it.
    #[doc(hidden)]
    pub fn warnings(&self, isolation: Isolation) -> Vec<String> {
        let set = (Self::SETTINGS.iter()).filter(|it| self.get(**it) != it.default_value());
        let refusals = set.filter_map(|it| it.check_level(isolation, Scope::File).err());
        refusals
            .map(|refusal| format!("the allowlist's {refusal}"))
            .collect()
    }
}

fn refusal(message: String) -> SettingError {
    SettingError::new(Fault::Other, message)
}

impl Limit {
    /// The limit's key in an allowlist file.
    pub fn as_str(self) -> &'static str {
        self.setting().name()
    }

    #[doc(hidden)]
    pub fn setting(self) -> Setting {
        Self::ALL[self as usize].1
    }

    /// What a snippet did to meet it, such as `ran longer`.
    pub(crate) fn summary_phrase(self) -> &'static str {
        Self::ALL[self as usize].2
    }

    /// Those that `isolation` cannot enforce in this program.
    pub(crate) fn unenforced_at(isolation: Isolation) -> Vec<Self> {
        let limits = Self::ALL.iter().map(|(limit, ..)| *limit);
        (limits.filter(|it| it.setting().check_level(isolation, Scope::File).is_err())).collect()
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A limit as a number that can be compared and stored: nanoseconds, bytes or a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LimitKey(pub Setting);

impl LimitKey {
    pub const ALL: [Self; Limits::SETTINGS.len()] = {
        let (mut all, mut index) = ([Self(Setting::Timeout); _], 0);
        while index < all.len() {
            all[index] = Self(Limits::SETTINGS[index]);
            index += 1;
        }
        all
    };

    pub fn name(self) -> &'static str {
        self.0.name()
    }

    pub fn get(self, limits: &Limits) -> u64 {
        amount_of(limits.get(self.0))
    }

    pub fn set(self, limits: &mut Limits, amount: u64) {
        limits.set(self.0, &self.value_of(amount));
    }

    /// Reads an amount from an allowlist file, and checks its range.
    pub fn parse(self, text: &str) -> Result<u64, SettingError> {
        let value = self.0.parse_amount(text);
        let amount =
            amount_of(value.map_err(|cause| refusal(format!("{}: {cause}", self.name())))?);
        self.0
            .check_value(&self.value_of(amount), Scope::File)
            .map(|()| amount)
    }

    pub fn format(self, amount: u64) -> String {
        self.0.format(&self.value_of(amount))
    }

    fn value_of(self, amount: u64) -> SettingValue {
        match amount == UNSET && self.0.default_value() == SettingValue::None {
            true => SettingValue::None,
            false => SettingValue::Amount(amount),
        }
    }
}

fn amount_of(value: SettingValue) -> u64 {
    match value {
        SettingValue::Amount(amount) => amount,
        _ => UNSET,
    }
}
