//! Completes names by asking the session, so that it offers only what a snippet can use.

use std::collections::BTreeSet;

use rustyline::completion::Completer;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::validate::Validator;
use rustyline::{Context, Helper};
use snipbox::{Allowlist, Value};

use super::keys::Indenting;
use super::session::ReplSession;

const KEYWORDS: &str = "False None True and as assert async await break case continue def del elif \
    else except finally for from global if import in is lambda match nonlocal not or pass raise \
    return try while with yield";

pub struct Completion<'a> {
    session: &'a ReplSession<'a>,
    indenting: Indenting,
    /// What may be defined. Few allowlists grant `dir`, so each of these is tried when it fits.
    words: BTreeSet<String>,
}

impl<'a> Completion<'a> {
    pub fn new(session: &'a ReplSession<'a>, indenting: Indenting) -> Self {
        // An unrestricted allowlist lists no builtins.
        let standard = Allowlist::preset("standard").unwrap_or_default();
        let builtins = session
            .sandbox
            .allowlist()
            .builtins()
            .chain(standard.builtins());
        let words = builtins
            .chain(["open"])
            .chain(session.inputs.iter().map(|(name, _)| name));
        Self {
            session,
            indenting,
            words: words.map(str::to_owned).collect(),
        }
    }

    pub fn learn(&mut self, statement: &str) {
        let words = statement
            .split(|c| !is_in_name(c))
            .filter(|word| is_name(word));
        self.words.extend(words.map(str::to_owned));
    }

    /// What could stand after `before`, where `owner.start` is being typed.
    fn candidates(&self, before: &str, owner: Option<&str>, start: &str) -> Vec<String> {
        let statement = before.rsplit(['\n', ';', ':']).next().unwrap_or_default();
        match (&statement.split_whitespace().collect::<Vec<_>>()[..], owner) {
            (["import", ..] | ["from"], _) => self.modules(owner),
            (["from", _], _) => vec!["import".to_owned()],
            (["from", module, "import", ..], None) if module.split('.').all(is_name) => {
                // In a run of its own, since the import must not bind a name in the session.
                let code = format!("import {module} as module\n{}", dir_of("module"));
                let outcome = self.session.sandbox.run(code).ok();
                strings(outcome.map(|outcome| outcome.value().clone()))
            }
            (_, Some(owner)) if owner.split('.').all(is_name) => {
                strings(self.session.evaluate_silently(&dir_of(owner)))
            }
            (_, Some(_)) => Vec::new(),
            (_, None) => self.globals(start),
        }
    }

    /// The granted modules, or the granted submodules of `package`.
    fn modules(&self, package: Option<&str>) -> Vec<String> {
        let prefix = package.map_or_else(String::new, |package| format!("{package}."));
        let entries = self.session.sandbox.allowlist().modules();
        let inside = entries.filter_map(|entry| entry.strip_prefix(&prefix)?.split('.').next());
        inside.map(str::to_owned).collect()
    }

    fn globals(&self, start: &str) -> Vec<String> {
        let allowlist = self.session.sandbox.allowlist();
        let has_class =
            allowlist.is_unrestricted() || allowlist.builtins().any(|name| name == "class");
        let keywords = KEYWORDS.split(' ').chain(has_class.then_some("class"));
        let is_defined = |word: &&String| {
            word.starts_with(start)
                && self
                    .session
                    .evaluate_silently(&format!("({word}) is None"))
                    .is_some()
        };
        let mut names = strings(self.session.evaluate_silently("dir()"));
        names.extend(keywords.map(str::to_owned));
        names.extend(self.words.iter().filter(is_defined).cloned());
        names
    }
}

/// `dir(expression)`, without the builtin.
fn dir_of(expression: &str) -> String {
    format!("{expression}.__class__.__dir__({expression})")
}

fn strings(list: Option<Value>) -> Vec<String> {
    list.and_then(|list| list.to_serde().ok())
        .unwrap_or_default()
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_numeric()) && word.chars().all(is_in_name)
}

impl Completer for Completion<'_> {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        position: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        if let Some(indentation) = self.indenting.take_replacement() {
            return Ok((0, vec![indentation.to_owned()]));
        }
        let before = line[..position].trim_end_matches(|c| is_in_name(c) || c == '.');
        let path = &line[before.len()..position];
        let (owner, start) = path
            .rsplit_once('.')
            .map_or((None, path), |(owner, start)| (Some(owner), start));
        // A snippet chooses what `__dir__` returns, and only a plain name is safe to draw.
        let fits = |name: &String| {
            name.starts_with(start)
                && is_name(name)
                && name.starts_with('_') == start.starts_with('_')
        };
        let names: BTreeSet<_> = self
            .candidates(before, owner, start)
            .into_iter()
            .filter(fits)
            .collect();
        Ok((position - start.len(), names.into_iter().collect()))
    }
}

impl Hinter for Completion<'_> {
    type Hint = String;
}

impl Highlighter for Completion<'_> {}
impl Validator for Completion<'_> {}
impl Helper for Completion<'_> {}
