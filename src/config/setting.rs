//! One setting: its row, how each entry point spells it, and the checks on it.

use super::entry_point::EntryPoint;
use super::error::{Fault, SettingError};
use super::isolation::Isolation;
use super::kind::{Kind, SettingValue};
use super::table::{Limits, Setting};
use crate::allocator;

/// How text writes a limit that is not set.
const NONE: &str = "none";

/// Where a setting was given, which decides how a message names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    File,
    Sandbox,
    Run,
}

impl Setting {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.name() == name)
    }

    /// Its key under `[limits]`, and its keyword in Python.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn help(self) -> &'static str {
        self.row().help.trim_start()
    }

    pub fn kind(self) -> &'static Kind {
        &self.row().kind
    }

    pub fn default_value(self) -> SettingValue {
        (self.row().default)()
    }

    /// The levels that enforce it.
    pub fn levels(self) -> &'static [Isolation] {
        self.row().levels
    }

    /// Whether a single run may set it.
    pub fn is_per_run(self) -> bool {
        self.row().per_run
    }

    pub fn is_limit(self) -> bool {
        Limits::SETTINGS.contains(&self)
    }

    /// Its flag, without the leading dashes.
    pub fn flag(self) -> String {
        let dashed = self.name().replace('_', "-");
        match self.kind() {
            Kind::Switch => format!("no-{dashed}"),
            // Each use of the flag adds one, as each call of the method does.
            Kind::Mounts | Kind::Folders => self
                .row()
                .method
                .rsplit(':')
                .next()
                .unwrap_or_default()
                .into(),
            _ => dashed,
        }
    }

    /// Its name at the current entry point, as the subject of a message.
    pub fn spell(self, scope: Scope) -> String {
        let name = self.name();
        match scope {
            Scope::Sandbox => EntryPoint::choose(
                self.row().method.into(),
                format!("--{}", self.flag()),
                name.into(),
            ),
            Scope::Run if self.is_limit() => {
                format!("{}{name}", EntryPoint::choose("Limits::", "", ""))
            }
            Scope::Run => format!("{}{name}", EntryPoint::choose("Snippet::", "", "")),
            Scope::File => name.into(),
        }
    }

    /// How to change it for a sandbox at the current entry point, as in "raise it with ...".
    pub fn spell_change(self) -> String {
        let name = self.spell(Scope::Sandbox);
        let value = if *self.kind() == Kind::Switch {
            "False"
        } else {
            "..."
        };
        EntryPoint::choose(
            name.clone(),
            name.clone(),
            format!("Sandbox({name}={value})"),
        )
    }

    /// Reads a time, a size, a count or a seed. A limit that is not set by default may be `none`.
    pub fn parse_amount(self, text: &str) -> Result<SettingValue, String> {
        if text == NONE && self.is_limit() && self.default_value() == SettingValue::None {
            return Ok(SettingValue::None);
        }
        self.kind().parse_amount(text).map(SettingValue::Amount)
    }

    /// `value` as a file or a flag would write it.
    pub fn format(self, value: &SettingValue) -> String {
        match value {
            SettingValue::Amount(amount) => self.kind().format_amount(*amount),
            SettingValue::Cores(cores) => cores.to_string(),
            SettingValue::Name(name) => name.clone(),
            SettingValue::Path(path) => path.display().to_string(),
            SettingValue::None => NONE.into(),
            other => format!("{other:?}"),
        }
    }

    /// Refuses a value outside its range.
    pub fn check_value(self, value: &SettingValue, scope: Scope) -> Result<(), SettingError> {
        let Some(expected) = self.kind().expected_if_invalid(value) else {
            return Ok(());
        };
        let name = self.spell(scope);
        let message = match (value, self.is_limit()) {
            (SettingValue::Amount(0), true) => {
                let default = self.format(&self.default_value());
                format!(
                    "{name} cannot be zero, which never means unlimited; the default is {default}"
                )
            }
            _ => format!("{name} must be {expected}"),
        };
        let fault = if self.is_limit() {
            Fault::LimitOutOfRange
        } else {
            Fault::Other
        };
        Err(SettingError::new(fault, message))
    }

    /// Refuses a setting that `isolation` cannot enforce, since whoever gives it counts on it.
    pub fn check_level(self, isolation: Isolation, scope: Scope) -> Result<(), SettingError> {
        let (fault, message) = if !self.levels().contains(&isolation) {
            let (name, levels) = (self.spell(scope), EntryPoint::spell_levels(self.levels()));
            let level = isolation.as_str();
            (
                Fault::Other,
                format!("{name} needs {levels}; {level} isolation would ignore it"),
            )
        } else if self == Self::MaxMemory
            && isolation == Isolation::InProcess
            && !allocator::is_installed()
        {
            (
                Fault::MemoryNotCounted,
                SettingError::MEMORY_NOT_COUNTED.into(),
            )
        } else {
            return Ok(());
        };
        Err(SettingError::new(fault, message))
    }
}
