//! A snippet file, and the `# key: value` lines at its top.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use snipbox::Allowlist;

const KEYS: &[&str] = &[
    "executor",
    "allowlist",
    "allow",
    "modules",
    "expect",
    "error",
    "raises",
    "thread",
    "control",
];

#[derive(Clone)]
pub struct Case {
    pub suite: &'static str,
    pub path: PathBuf,
    pub code: String,
    settings: BTreeMap<String, String>,
}

impl Case {
    pub fn all_in(suite: &'static str) -> Vec<Self> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/snippets")
            .join(suite);
        let mut paths: Vec<_> = fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "py"));
        paths.sort();
        paths
            .into_iter()
            .map(|path| Self::read(suite, path))
            .collect()
    }

    fn read(suite: &'static str, path: PathBuf) -> Self {
        let code = fs::read_to_string(&path).unwrap();
        let settings = code
            .lines()
            .map_while(|line| line.strip_prefix("# ")?.split_once(": "));
        let settings = settings.filter(|(key, _)| KEYS.contains(key));
        let settings = settings
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect();
        Self {
            suite,
            path,
            code,
            settings,
        }
    }

    pub fn name(&self) -> &str {
        self.path.file_stem().unwrap().to_str().unwrap()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.settings.get(key).map(String::as_str)
    }

    /// The values of a setting, which commas divide.
    pub fn list<'a>(&'a self, key: &str, default: &'a str) -> Vec<&'a str> {
        let text = self.text(key).unwrap_or(default);
        text.split(", ").filter(|item| !item.is_empty()).collect()
    }

    pub fn has(&self, key: &str, value: &str) -> bool {
        self.list(key, "").contains(&value)
    }

    pub fn allowlist(&self) -> Allowlist {
        let usual = if self.suite == "scripts" {
            "script"
        } else {
            "stdlib"
        };
        let preset = Allowlist::preset(self.list("allowlist", usual)[0]).unwrap();
        preset
            .allow(self.list("allow", ""))
            .unwrap()
            .allow_modules(self.list("modules", ""))
            .unwrap()
    }

    pub fn runs(&self) -> Vec<&str> {
        self.code.split("# --- next run ---\n").collect()
    }
}
