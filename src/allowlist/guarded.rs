//! The attributes that no allowlist grants, because each leads past it.

/// When a guarded attribute is denied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Denied {
    /// On every object of the types that have it.
    Always,
    /// On functions, methods and classes that the snippet did not define itself.
    UnlessOwn,
}

/// One attribute that leads past the allowlist.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guarded {
    pub name: &'static str,
    pub denied: Denied,
    /// Completes "it leads to".
    pub leads_to: &'static str,
}

const fn guard(name: &'static str, denied: Denied, leads_to: &'static str) -> Guarded {
    Guarded {
        name,
        denied,
        leads_to,
    }
}

const FRAME: &str = "a frame, and so to its globals and its callers";
const CODE: &str = "a library's code";

pub(crate) const GUARDED: &[Guarded] = &[
    guard("__globals__", Denied::Always, "a module's private names"),
    guard("__builtins__", Denied::Always, "the table of builtins"),
    guard("gi_frame", Denied::Always, FRAME),
    guard("cr_frame", Denied::Always, FRAME),
    guard("ag_frame", Denied::Always, FRAME),
    guard("tb_frame", Denied::Always, FRAME),
    guard("gi_code", Denied::Always, CODE),
    guard("cr_code", Denied::Always, CODE),
    guard("ag_code", Denied::Always, CODE),
    guard("__code__", Denied::UnlessOwn, CODE),
    guard(
        "__closure__",
        Denied::UnlessOwn,
        "a library's private variables",
    ),
    guard(
        "__defaults__",
        Denied::UnlessOwn,
        "a library's private values",
    ),
    guard(
        "__kwdefaults__",
        Denied::UnlessOwn,
        "a library's private values",
    ),
    guard(
        "__self__",
        Denied::UnlessOwn,
        "the module that holds a function",
    ),
    guard(
        "__subclasses__",
        Denied::UnlessOwn,
        "every class in the interpreter",
    ),
];

pub(crate) fn guarded(name: &str) -> Option<&'static Guarded> {
    GUARDED.iter().find(|guarded| guarded.name == name)
}
