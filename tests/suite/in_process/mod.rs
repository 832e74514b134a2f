//! In-process isolation: its limits from both sides, its threads and its crashes.

mod limits;
mod reports;
mod threads;

use snipbox::{Allowlist, Outcome, Sandbox, SandboxBuilder};

use crate::support::PATIENCE;

fn builder() -> SandboxBuilder {
    Sandbox::builder()
        .allowlist(Allowlist::preset("stdlib").unwrap())
        .timeout(PATIENCE)
}

fn run(builder: SandboxBuilder, code: &str) -> Outcome {
    builder.build().unwrap().run(code).unwrap()
}
