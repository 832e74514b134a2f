//! Our own Python: modules that stand in for the library's, and patches to others.

macro_rules! sources {
    ($prefix:literal: $($module:literal => $file:literal,)*) => {
        &[$(($module, include_str!(concat!("python/", $prefix, $file, ".py")))),*]
    };
}

/// Each takes the place of a module that needs the host, or keeps state where we cannot reset it.
const STAND_INS: &[(&str, &str)] = sources! { "stand_in_":
    "_thread" => "thread",
    "contextvars" => "contextvars",
    "inspect" => "inspect",
    "os" => "os",
    "traceback" => "traceback",
    "warnings" => "warnings",
};

/// Each defines `patch(module)`, which runs once the module has loaded.
const PATCHES: &[(&str, &str)] = sources! { "patch_":
    "_ast" => "ast",
    "abc" => "abc",
    "annotationlib" => "annotationlib",
    "calendar" => "calendar",
    "contextlib" => "contextlib",
    "csv" => "csv",
    "dataclasses" => "dataclasses",
    "enum" => "enum",
    "re" => "re",
    "time" => "time",
    "typing" => "typing",
    "uuid" => "uuid",
    "zlib" => "zlib",
};

/// Modules that put another in their own place, through a `sys.modules` that we do not let them.
const ALIASES: &[(&str, &str)] = &[
    ("collections.abc", "_collections_abc"),
    ("decimal", "_pydecimal"),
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
