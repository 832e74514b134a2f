//! Whether the user is in Rust, at the command line or in Python, so that a message can name the
//! method, flag or keyword that they would use.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::isolation::Isolation;

/// One process has one entry point, so this is global and no message's caller has to pass it on.
static CURRENT: AtomicU8 = AtomicU8::new(EntryPoint::Rust as u8);

#[derive(Clone, Copy, Debug)]
pub enum EntryPoint {
    Rust,
    Cli,
    Python,
}

impl EntryPoint {
    /// Writes every later message for this entry point. The default is Rust.
    pub fn set_current(self) {
        CURRENT.store(self as u8, Relaxed);
    }

    /// The one of three wordings that suits the current entry point.
    pub fn choose<T>(rust: T, cli: T, python: T) -> T {
        match CURRENT.load(Relaxed) {
            current if current == Self::Cli as u8 => cli,
            current if current == Self::Python as u8 => python,
            _ => rust,
        }
    }

    /// How to choose one of `levels`, such as `--isolation in-process or process`.
    pub fn spell_levels(levels: &[Isolation]) -> String {
        let each = levels.iter().map(|level| {
            let name = level.as_str();
            Self::choose(
                format!("Isolation::{level:?}"),
                name.into(),
                format!("'{name}'"),
            )
        });
        let prefix = Self::choose("", "--isolation ", "isolation=");
        format!("{prefix}{}", Vec::from_iter(each).join(" or "))
    }

    /// How to grant the builtin or module `name` without an allowlist file, as an imperative.
    pub(crate) fn spell_grant(name: &str, is_module: bool) -> String {
        let (method, flag) = match is_module {
            true => ("allow_modules", "--allow-module"),
            false => ("allow", "--allow"),
        };
        Self::choose(
            format!("call Allowlist::{method}([\"{name}\"])"),
            format!("pass {flag} {name}"),
            format!("pass {method}=['{name}'] to Allowlist()"),
        )
    }
}
