//! The public library. What a level could get wrong is tested at all three.

/// Declares `fn name(level)` as a test at both embedded levels, and adds the items that follow it.
macro_rules! at_levels {
    (fn $name:ident($level:ident) $body:block $($more:item)*) => {
        mod $name {
            use super::*;
            use crate::library::Level;

            fn test($level: Level) $body

            #[test]
            fn in_process() {
                test(Level::in_process());
            }

            #[test]
            #[cfg(target_os = "linux")]
            fn process() {
                test(Level::process());
            }

            $($more)*
        }
    };
}

/// Declares each `fn name(level)` as a test at every isolation level.
macro_rules! at_every_level {
    ($(fn $name:ident($level:ident) $body:block)+) => {$(
        at_levels! {
            fn $name($level) $body

            #[test]
            fn docker() {
                if let Some(level) = Level::docker() {
                    test(level);
                }
            }
        }
    )+};
}

/// The same, for what Docker lacks.
macro_rules! at_embedded_levels {
    ($(fn $name:ident($level:ident) $body:block)+) => {$(
        at_levels! { fn $name($level) $body }
    )+};
}

mod asynchronous;
mod awaitable;
mod conversions;
pub mod driven;
mod durable;
mod files;
#[cfg(unix)]
mod folders;
mod host_functions;
#[cfg(unix)]
mod libraries;
mod limits;
mod pausing;
mod repeating;
mod reports;
mod runs;
mod saved;
mod session_files;
mod sessions;
mod stdin;
mod stops;
mod usage;
mod values;

use snipbox::{Allowlist, Outcome, ProcessOptions, Sandbox, SandboxBuilder, Session, Status};

use crate::support::{BINARY, PATIENCE};

/// The `stdlib` preset at one isolation level, with time to spare.
struct Level(SandboxBuilder);

impl Level {
    fn new(builder: SandboxBuilder) -> Self {
        let stdlib = Allowlist::preset("stdlib").unwrap();
        Self(builder.allowlist(stdlib).timeout(PATIENCE))
    }

    fn in_process() -> Self {
        Self::new(Sandbox::builder())
    }

    #[cfg(target_os = "linux")]
    fn process() -> Self {
        Self::new(Sandbox::builder().process(ProcessOptions::new().worker(BINARY).warm(false)))
    }

    fn docker() -> Option<Self> {
        Some(Self::new(
            Sandbox::builder().docker(crate::docker::options()?),
        ))
    }

    fn builder(&self) -> SandboxBuilder {
        self.0.clone()
    }

    fn script(&self) -> SandboxBuilder {
        self.builder()
            .allowlist(Allowlist::preset("script").unwrap())
    }

    fn sandbox(&self) -> Sandbox {
        self.builder().build().unwrap()
    }
}

/// The `repr` of a successful run's value.
#[track_caller]
fn repr(outcome: Result<Outcome, snipbox::Error>) -> String {
    let outcome = outcome.unwrap();
    assert_eq!(outcome.status(), Status::Ok, "{outcome:?}");
    outcome.value().to_string()
}

/// The exception that `code` ends on, as `Type: message`.
#[track_caller]
fn raised(session: &mut Session, code: &str) -> String {
    let outcome = session.run(code).unwrap();
    let error = outcome.error();
    error.unwrap_or_else(|| panic!("{outcome:?}")).to_string()
}
