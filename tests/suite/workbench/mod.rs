//! The workbench: its functions, and what its commands print.

mod cases;
mod check;
mod commands;
mod continuation;
mod describe;
mod diff;
mod first_use;
mod humaneval;
mod property;
mod script_preset;
mod suggest;

use snipbox::workbench::{self, CheckOptions, Finding, Script, SuggestOptions, Suggestion};
use snipbox::{Allowlist, Sandbox};

fn allowlist(toml: &str) -> Allowlist {
    Allowlist::from_toml(toml).unwrap()
}

fn sandbox(allowlist: &Allowlist) -> Sandbox {
    Sandbox::builder()
        .allowlist(allowlist.clone())
        .build()
        .unwrap()
}

fn findings(allowlist: &Allowlist, code: &str) -> Vec<Finding> {
    workbench::check(
        allowlist,
        &[Script::new("a.py", code)],
        &CheckOptions::new(),
    )
    .findings
}

fn suggestion(code: &str) -> Suggestion {
    workbench::suggest(&[Script::new("a.py", code)], &SuggestOptions::new())
}
