//! The runner, the Python code that serves a container. It is sent over stdin, so that nothing is
//! written to the workspace.

use std::path::PathBuf;

use serde_json::json;

use crate::allowlist::Grants;
use crate::allowlist::guarded::{Denied, GUARDED};
use crate::isolation::WorkerRequest;
use crate::request::{HarnessKind, Lifetime, Request};
use crate::value::Value;

/// Python's arguments. `-I` keeps files in the workspace from being imported by the supervisor,
/// and `-B` keeps `__pycache__` out of the workspace.
pub(super) const ARGUMENTS: [&str; 6] = [
    "-I",
    "-B",
    "-u",
    "-Xutf8",
    "-c",
    include_str!("runner/bootstrap.py"),
];

/// How the bootstrap exits on a Python that it cannot use.
pub(super) const UNUSABLE_PYTHON: i32 = 86;

macro_rules! modules {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("runner/", $name, ".py")))),*] };
}

/// The modules of the package `_harness`, each after those that it imports. Only a run that uses
/// them is sent them.
pub(super) fn harness_modules(request: &Request) -> &'static [(&'static str, &'static str)] {
    macro_rules! shared {
        ($($name:literal),*) => { &[
            ("level", include_str!("runner/harness_level.py")),
            $(($name, include_str!(concat!("../../harness/python/_harness/", $name, ".py")))),*
        ] };
    }
    match request.harness.as_ref().map(|harness| harness.kind) {
        None | Some(HarnessKind::Stdin) => &[],
        _ => shared![
            "checks",
            "collection",
            "comparisons",
            "data",
            "namespaces",
            "runners",
            "main"
        ],
    }
}

/// The line that the bootstrap reads: the other modules, each after those that it imports, and
/// their settings.
pub(super) fn bundle(
    grants: &Grants,
    request: &WorkerRequest,
    mounts: &[(PathBuf, String)],
) -> Vec<u8> {
    let modules = modules![
        "stdlib",
        "syntax_trees",
        "passwd",
        "rebuild",
        "records",
        "unseen",
        "wire",
        "channel",
        "recursion",
        "denials",
        "script",
        "grants",
        "views",
        "local_modules",
        "libraries",
        "imports",
        "allowlist",
        "sources",
        "exception_info",
        "tracebacks",
        "host_functions",
        "event_loops",
        "stdin",
        "stopping",
        "harness",
        "interpreter",
        "linux",
        "usage",
        "supervisor"
    ];
    let (limits, lifetime) = (&request.limits, request.lifetime);
    let guarded = |denied| {
        let matching = GUARDED.iter().filter(|guarded| guarded.denied == denied);
        matching.map(|guarded| guarded.name).collect::<Vec<_>>()
    };
    let bundle = json!({
        "modules": modules,
        "setup": {
            "grants": grants,
            "always_guarded": guarded(Denied::Always),
            "guarded_unless_own": guarded(Denied::UnlessOwn),
            "reaches_stdin": grants.reaches_stdin(),
            "mounts": Vec::from_iter(mounts.iter().map(|(_, at)| at)),
            "session": lifetime == Lifetime::Session,
            "max_recursion": limits.max_recursion,
            "max_depth": Value::MAX_DEPTH,
            "node_cost": Value::NODE_COST,
            "size_budget": Value::size_budget(limits.max_memory),
        },
    });
    format!("{bundle}\n").into_bytes()
}
