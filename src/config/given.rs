//! The settings that a caller gave.

use std::collections::BTreeMap;

use super::error::SettingError;
use super::isolation::Isolation;
use super::kind::{FieldType, SettingValue};
use super::setting::Scope;
use super::table::{Limits, Options, Setting};

/// The settings that a caller gave. Unlike [`Options`], it tells a default from the same value
/// given, which is an error at a level that cannot enforce it.
#[derive(Clone, Debug, Default)]
pub struct Config(BTreeMap<Setting, SettingValue>);

impl Config {
    pub fn set(&mut self, setting: Setting, value: impl FieldType) {
        self.set_value(setting, value.to_value());
    }

    /// Replaces any earlier value, but adds to an earlier list.
    pub fn set_value(&mut self, setting: Setting, value: SettingValue) {
        match (self.0.get_mut(&setting), value) {
            (Some(SettingValue::Mounts(earlier)), SettingValue::Mounts(more)) => {
                earlier.extend(more)
            }
            (Some(SettingValue::Paths(earlier)), SettingValue::Paths(more)) => earlier.extend(more),
            (_, value) => _ = self.0.insert(setting, value),
        }
    }

    /// Sets a program's own default, unless the setting was given or the level has no use for it.
    pub fn set_default(&mut self, setting: Setting, value: impl FieldType) {
        if !self.has(setting) && setting.levels().contains(&self.isolation()) {
            self.set(setting, value);
        }
    }

    pub fn extend(&mut self, other: Self) {
        (other.0.into_iter()).for_each(|(setting, value)| self.set_value(setting, value));
    }

    pub fn retain(&mut self, keep: impl Fn(Setting) -> bool) {
        self.0.retain(|setting, _| keep(*setting));
    }

    pub fn has(&self, setting: Setting) -> bool {
        self.0.contains_key(&setting)
    }

    pub fn isolation(&self) -> Isolation {
        let given = self.0.get(&Setting::Isolation);
        given.and_then(Isolation::from_value).unwrap_or_default()
    }

    pub fn limits_over(&self, mut base: Limits) -> Limits {
        (self.0.iter()).for_each(|(setting, value)| base.set(*setting, value));
        base
    }

    pub fn options(&self) -> Options {
        let mut options = Options::default();
        (self.0.iter()).for_each(|(setting, value)| options.set(*setting, value));
        options
    }

    /// Refuses what the level cannot enforce, and values outside their range.
    pub fn check(&self) -> Result<(), SettingError> {
        self.0.iter().try_for_each(|(setting, value)| {
            setting.check_level(self.isolation(), Scope::Sandbox)?;
            setting.check_value(value, Scope::Sandbox)
        })
    }
}
