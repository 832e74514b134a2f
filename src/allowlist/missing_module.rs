//! The hint for an import that is outside the standard library: a package, a file of the user's
//! own, or a misspelling.

use super::Allowlist;
use super::libraries::top_level;
use super::names;
use crate::config::Setting;

fn known_packages() -> impl Iterator<Item = &'static str> {
    let lines = include_str!("known_packages.txt").lines();
    lines
        .filter(|line| !line.starts_with('#'))
        .flat_map(str::split_ascii_whitespace)
}

impl Allowlist {
    /// Whether `path` lies in the standard library, or in what is surely a third-party package.
    pub(crate) fn knows_module(&self, path: &str, in_docker: bool) -> bool {
        let top = top_level(path);
        let is_listed = |listed: &String| top_level(listed) == top;
        let is_known_to_docker = in_docker
            && self
                .modules
                .keys()
                .chain(self.denied_modules.keys())
                .any(is_listed);
        let is_package = is_known_to_docker || known_packages().any(|it| it == top);
        names::is_module(top) || is_package && !self.libraries.covers(path)
    }

    /// For a module that it does not know. `line` would grant a package of that name in Docker.
    pub(super) fn missing_module_hint(&self, path: &str, line: &str, in_docker: bool) -> String {
        let top = top_level(path);
        let own = self.libraries.modules().map(|(name, _)| name.as_str());
        let meant = (names::closest(path, own).map(str::to_owned))
            .or_else(|| names::closest_path(path))
            .or_else(|| names::closest(top, known_packages()).map(str::to_owned));
        let spelling = meant
            .as_ref()
            .map(|meant| format!(" Did you mean {meant}?"))
            .unwrap_or_default();
        if self.libraries.covers(path) {
            return format!("The library's {top} has no module {path}.{spelling}");
        }
        let missing = match self.libraries.is_empty() {
            true => format!("{path} is no public module of the standard library"),
            false => format!(
                "{path} is no public module of the standard library, nor in a library folder"
            ),
        };
        let in_sandbox = match self.builtins.contains_key("open") {
            true => "or put it in /sandbox",
            false => "since importing from /sandbox needs the builtin open",
        };
        let package = match meant {
            _ if in_docker => {
                format!(" If it is a package of the image, add {line} to the allowlist.")
            }
            Some(_) => String::new(),
            None => " This isolation level has no third-party packages.".to_owned(),
        };
        format!(
            "{missing}.{spelling} If it is a file of your own, give its folder with {}, {in_sandbox}.{package}",
            Setting::Libraries.spell_change()
        )
    }

    /// Says why, if a library folder seems to have `path` and does not give it.
    pub(super) fn left_out_hint(&self, path: &str) -> Option<String> {
        let why = |name| Some((name, self.libraries.why_left_out(name)?));
        let (name, why) = names::ancestors(path).find_map(why)?;
        Some(format!(
            "The library's {name} is not imported, because it {why}."
        ))
    }
}
