//! Our own Python: modules that stand in for the library's, and patches to others.

macro_rules! sources {
    ($prefix:literal: $($module:literal => $file:literal,)*) => {
        &[$(($module, include_str!(concat!("python/", $prefix, $file, ".py")))),*]
    };
}

/// Each replaces a module that needs the host, or that keeps state where we cannot reset it.
const STAND_INS: &[(&str, &str)] = sources! { "stand_in_":
    "_awaiting" => "awaiting",
    "_colorize" => "colorize",
    "_contextvars" => "contextvars",
    "_entered" => "entered",
    "_files" => "files",
    "_rebuild" => "rebuild",
    "_records" => "records",
    "_sys" => "sys",
    "_thread" => "thread",
    "_unseen" => "unseen",
    "asyncio.unix_events" => "event_loop",
    "atexit" => "atexit",
    "dis" => "dis",
    "gc" => "gc",
    "gettext" => "gettext",
    "importlib" => "importlib",
    "importlib.machinery" => "importlib_machinery",
    "pdb" => "pdb",
    "pkgutil" => "pkgutil",
    "posix" => "posix",
    "pwd" => "pwd",
    "pyexpat" => "pyexpat",
    "signal" => "signal",
    "sysconfig" => "sysconfig",
    "asyncio.graph" => "absent",
    "asyncio.sslproto" => "absent",
    "importlib.util" => "absent",
    "socket" => "absent",
    "socketserver" => "absent",
    "subprocess" => "absent",
};

/// Each defines `patch(module)`, which runs once the module has loaded.
const PATCHES: &[(&str, &str)] = sources! { "patch_":
    "_ast" => "ast",
    "_pydecimal" => "decimal",
    "_strptime" => "strptime",
    "abc" => "abc",
    "annotationlib" => "annotationlib",
    "calendar" => "calendar",
    "collections" => "collections",
    "contextlib" => "contextlib",
    "csv" => "csv",
    "dataclasses" => "dataclasses",
    "enum" => "enum",
    "re" => "re",
    "reprlib" => "reprlib",
    "time" => "time",
    "typing" => "typing",
    "uuid" => "uuid",
    "zlib" => "zlib",
    "_lzma" => "lzma",
    "_py_warnings" => "warnings",
    "asyncio.locks" => "asyncio_locks",
    "asyncio.tasks" => "asyncio",
    "concurrent.futures.thread" => "thread_pool",
    "email.contentmanager" => "email_contentmanager",
    "email.message" => "email_message",
    "inspect" => "inspect",
    "io" => "io",
    "linecache" => "linecache",
    "locale" => "locale",
    "logging" => "logging",
    "logging.config" => "logging_config",
    "os" => "os",
    "pathlib" => "pathlib",
    "pickle" => "pickle",
    "tarfile" => "tarfile",
    "tempfile" => "tempfile",
    "threading" => "threading",
    "timeit" => "timeit",
    "traceback" => "traceback",
    "unittest.mock" => "mock",
    "weakref" => "weakref",
    "zoneinfo" => "zoneinfo",
    "ast" => "syntax_trees",
};

/// Modules that replace themselves with another by writing to `sys.modules`, which ours ignores.
const ALIASES: &[(&str, &str)] = &[
    ("collections.abc", "_collections_abc"),
    ("decimal", "_pydecimal"),
    ("os.path", "posixpath"),
    ("warnings", "_py_warnings"),
];

fn find(table: &[(&str, &'static str)], module: &str) -> Option<&'static str> {
    table
        .iter()
        .find(|(name, _)| *name == module)
        .map(|(_, found)| *found)
}

pub fn stand_in(module: &str) -> Option<&'static str> {
    find(STAND_INS, module)
}

pub fn patch(module: &str) -> Option<&'static str> {
    find(PATCHES, module)
}

pub fn alias(module: &str) -> Option<&'static str> {
    find(ALIASES, module)
}

/// The name of the module that an import of `module` gives.
pub fn real_name(module: &str) -> &str {
    alias(module).unwrap_or(module)
}

/// Each name by which an import gives `module`.
pub fn names_of(module: &str) -> impl Iterator<Item = &str> {
    let aliases = ALIASES.iter().filter(move |(_, real)| *real == module);
    std::iter::once(module).chain(aliases.map(|(alias, _)| *alias))
}
