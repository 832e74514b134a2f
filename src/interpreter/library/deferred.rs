//! Imports that a module makes at its top but seldom uses, and that are slow to load.

const DEFERRED: &[(&str, &[&str])] = &[
    ("inspect", &["ast", "linecache", "os", "token", "tokenize"]),
    ("traceback", &["codeop", "textwrap", "tokenize"]),
    ("unittest.case", &["difflib", "pprint"]),
    ("unittest.mock", &["asyncio", "pprint"]),
];

pub fn is_deferred(importer: &str, module: &str) -> bool {
    DEFERRED
        .iter()
        .any(|(name, modules)| *name == importer && modules.contains(&module))
}
