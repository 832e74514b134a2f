//! What the Docker tests share.

use std::process::Command;

use snipbox::{
    Allowlist, DockerOptions, Isolation, Outcome, Sandbox, SandboxBuilder, Session, Status,
};

pub use crate::support::PATIENCE;

/// The test image's options; or returns from a test that is skipped.
macro_rules! options_or_skip {
    () => {
        match crate::docker::options() {
            Some(options) => options,
            None => return,
        }
    };
}
pub(super) use options_or_skip;

pub fn builder(options: DockerOptions) -> SandboxBuilder {
    let allowlist = Allowlist::preset("unrestricted").unwrap();
    let builder = Sandbox::builder().isolation(Isolation::Docker);
    builder
        .docker(options)
        .allowlist(allowlist)
        .timeout(PATIENCE)
}

pub fn unrestricted(options: DockerOptions) -> Sandbox {
    builder(options).build().unwrap()
}

pub fn session_under(options: DockerOptions, allowlist: &str) -> Session {
    let allowlist = Allowlist::from_toml(allowlist).unwrap();
    builder(options)
        .allowlist(allowlist)
        .build()
        .unwrap()
        .session()
}

/// What a run printed, having ended well.
#[track_caller]
pub fn printed(outcome: Result<Outcome, snipbox::Error>) -> String {
    let outcome = outcome.unwrap();
    assert_eq!(outcome.status(), Status::Ok, "{outcome:#?}");
    outcome.stdout().to_owned()
}

#[track_caller]
pub fn docker(args: &[&str]) -> String {
    let output = Command::new("docker").args(args).output().unwrap();
    assert!(output.status.success(), "{args:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// The containers, in any state, that match a filter of `docker ps`.
pub fn containers(filter: &str) -> Vec<String> {
    let ids = docker(&["ps", "--all", "--quiet", "--filter", filter]);
    ids.lines().map(String::from).collect()
}

pub fn containers_of(sandbox: &Sandbox) -> Vec<String> {
    containers(&format!(
        "volume={}",
        sandbox.workspace().unwrap().path().display()
    ))
}

#[track_caller]
pub fn eventually(what: &str, holds: impl FnMut() -> bool) {
    assert!(
        crate::support::eventually(holds),
        "it never happened that {what}"
    );
}

#[track_caller]
pub fn assert_gone(sandbox: &Sandbox) {
    eventually("the container was removed", || {
        containers_of(sandbox).is_empty()
    });
}
