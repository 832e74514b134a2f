//! The attributes that no allowlist grants, because each leads past it.

/// When a guarded attribute is denied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Denied {
    /// On every object of the types that have it.
    Always,
    /// On functions, methods and classes that the snippet did not define itself.
    UnlessOwn,
    /// On a type that no snippet should ever hold, as a second line of defence. On other types the
    /// name is an ordinary one.
    OutOfReach,
}

/// One attribute that leads past the allowlist.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guarded {
    pub name: &'static str,
    /// The native types that have it.
    pub types: &'static [&'static str],
    pub denied: Denied,
    /// What the attribute exposes, worded to follow "it leads to" in a hint.
    pub leads_to: &'static str,
}

macro_rules! table {
    ($($name:literal on $($type:literal)|+, $denied:ident, $leads_to:expr;)*) => {
        &[$(Guarded { name: $name, types: &[$($type),+], denied: Denied::$denied, leads_to: $leads_to }),*]
    };
}

const FRAME: &str = "a frame, and so to its globals and its callers";
const CODE: &str = "a library's code";
const VALUES: &str = "a library's private values";

pub(crate) const GUARDED: &[Guarded] = table! {
    "__globals__" on "function", Always, "a module's private names";
    "__builtins__" on "function", Always, "the table of builtins";
    "gi_frame" on "generator", Always, FRAME;
    "cr_frame" on "coroutine", Always, FRAME;
    "ag_frame" on "async_generator", Always, FRAME;
    "tb_frame" on "traceback", Always, FRAME;
    "gi_code" on "generator", Always, CODE;
    "cr_code" on "coroutine", Always, CODE;
    "ag_code" on "async_generator", Always, CODE;
    "__code__" on "function", UnlessOwn, CODE;
    "__closure__" on "function", UnlessOwn, "a library's private variables";
    "__defaults__" on "function", UnlessOwn, VALUES;
    "__kwdefaults__" on "function", UnlessOwn, VALUES;
    "__self__" on "builtin_function_or_method" | "method", UnlessOwn, "the module that holds a function";
    "__subclasses__" on "type", UnlessOwn, "every class in the interpreter";
    "f_back" on "frame", OutOfReach, FRAME;
    "f_builtins" on "frame", OutOfReach, "the table of builtins";
    "f_code" on "frame", OutOfReach, CODE;
    "f_generator" on "frame", OutOfReach, VALUES;
    "f_globals" on "frame", OutOfReach, "a module's private names";
    "f_locals" on "frame", OutOfReach, VALUES;
    "f_trace" on "frame", OutOfReach, FRAME;
};

/// The guard that a snippet can meet under this name.
pub(crate) fn guarded(name: &str) -> Option<&'static Guarded> {
    let mut in_reach = GUARDED.iter().filter(|it| it.denied != Denied::OutOfReach);
    in_reach.find(|guarded| guarded.name == name)
}
