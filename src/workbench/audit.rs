//! What an allowlist really exposes.

use std::sync::mpsc;
use std::time::Duration;

use serde::Serialize;

use crate::allowlist::{Allowlist, Grants, Limits, catalogue};
use crate::error::Error;
use crate::interpreter::{Engine, Reach, Stack};

/// What [`audit`] found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// How many distinct objects the walk reached.
    pub objects_visited: usize,
    /// Ways to something that is not granted. A sound allowlist has none.
    pub findings: Vec<Exposure>,
    /// Classes that are within reach without being granted by name.
    pub implied_types: Vec<String>,
    /// What the grants let a snippet do, beyond computing.
    pub implications: Vec<Implication>,
}

/// A way to something that the allowlist does not grant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Exposure {
    /// The expression, such as `len.__self__.eval`.
    pub path: String,
    /// What it gives, such as `the builtin eval`.
    pub reaches: String,
}

/// Something that a snippet can do because of some grants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Implication {
    /// Such as `the clock`.
    pub what: String,
    /// The builtins, modules and members that give it.
    pub granted_by: Vec<String>,
}

/// What each builtin, module or member implies. A module stands for any of its members.
const IMPLICATIONS: &[(&str, &str)] = &[
    (
        "the clock",
        "asyncio datetime.date datetime.datetime email.utils logging time timeit unittest \
         uuid.uuid1 uuid.uuid6 uuid.uuid7",
    ),
    (
        "randomness",
        "email os.urandom random secrets statistics.NormalDist statistics.kde_random tempfile \
         uuid.getnode uuid.uuid1 uuid.uuid4 uuid.uuid6 uuid.uuid7 uuid.uuid8",
    ),
    (
        "evaluating text",
        "eval exec doctest functools.singledispatch functools.singledispatchmethod inspect \
         logging.config pickle timeit typing",
    ),
    (
        "printing",
        "input open print argparse asyncio calendar doctest io.open logging os.write pprint re \
         sys.__stderr__ sys.__stdout__ sys.stderr sys.stdout traceback.print_exc \
         traceback.print_exception traceback.print_list traceback.print_stack traceback.print_tb \
         unittest warnings.warn warnings.warn_explicit",
    ),
    ("importing its own files", "open"),
    ("files and stdin", FILES),
    ("stdin", "input sys.__stdin__ sys.stdin"),
];

/// Any of them opens the run's files to every granted module, and stdin as descriptor 0.
const FILES: &str = "open bz2 filecmp fileinput glob gzip io.FileIO io.open lzma os os.path pathlib \
    shutil tarfile tempfile zipfile";

/// Walks every object that a snippet can reach under `allowlist` without calling anything.
///
/// # Errors
///
/// If the allowlist grants something that needs Docker: the walk runs on the embedded interpreter.
pub fn audit(allowlist: &Allowlist) -> Result<Audit, Error> {
    allowlist.require_embedded()?;
    let grants = allowlist.grants();
    let reach = walk(grants.clone(), |_| {}).map_err(|reason| Error::Interpreter { reason })?;
    let findings = reach
        .findings
        .into_iter()
        .map(|(path, reaches)| Exposure { path, reaches });
    Ok(Audit {
        objects_visited: reach.objects,
        findings: findings.collect(),
        implied_types: reach.implied_types.into_iter().collect(),
        implications: implications(&grants),
    })
}

fn walk(grants: Grants, prepare: fn(&mut Engine)) -> Result<Reach, String> {
    let (report, reach) = mpsc::channel();
    let limits = Limits::default();
    let spawned = Stack::new(&limits).spawn(move || match Engine::boot(&grants, limits) {
        Ok(mut engine) => {
            prepare(&mut engine);
            let _ = report.send(engine.audit());
        }
        Err(reason) => drop(report.send(Err(reason))),
    });
    spawned.map_err(|error| error.to_string())?;
    // A thread that the interpreter has had to give up never answers.
    reach
        .recv_timeout(Duration::from_secs(300))
        .map_err(|error| error.to_string())?
}

fn implications(grants: &Grants) -> Vec<Implication> {
    let is_granted = |name: &&str| match (catalogue::module(name), name.rsplit_once('.')) {
        (Some(module), _) => module
            .provided
            .iter()
            .any(|member| grants.gives_member(name, member)),
        (None, Some((module, member))) => grants.gives_member(module, member),
        (None, None) => grants.has_builtin(name),
    };
    let all = IMPLICATIONS.iter().map(|(what, sources)| Implication {
        what: (*what).to_owned(),
        granted_by: sources
            .split_ascii_whitespace()
            .filter(is_granted)
            .map(str::to_owned)
            .collect(),
    });
    all.filter(|implication| !implication.granted_by.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(preset: &str, prepare: fn(&mut Engine)) -> Vec<String> {
        let grants = Allowlist::preset(preset).unwrap().grants().clone();
        let findings = walk(grants, prepare).unwrap().findings;
        findings
            .into_iter()
            .map(|(path, reaches)| format!("{path} is {reaches}"))
            .collect()
    }

    #[track_caller]
    fn assert_found(paths: &[String], ending: &str) {
        assert!(
            paths.iter().any(|path| path.ends_with(ending)),
            "{ending} is not in {paths:#?}"
        );
    }

    #[test]
    fn finds_nothing_with_every_guard_on() {
        assert_eq!(paths("stdlib", |_| {}), [""; 0]);
    }

    #[test]
    fn files_and_stdin_are_implied_exactly_where_the_interpreter_gives_them() {
        let script = Allowlist::preset("script").unwrap();
        let builtins = script.builtins().map(|name| ("builtins", name));
        for (key, name) in builtins.chain(script.modules().map(|name| ("modules", name))) {
            let alone = Allowlist::from_toml(&format!("{key} = ['{name}']")).unwrap();
            let (grants, implied) = (alone.grants(), implications(&alone.grants()));
            let has = |word| implied.iter().any(|it| it.what.contains(word));
            assert_eq!(has("files and"), grants.reaches_files(), "{name}");
            assert_eq!(has("stdin"), grants.reaches_stdin(), "{name}");
        }
    }

    #[test]
    fn finds_eval_with_the_guard_on_self_off() {
        let paths = paths("minimal", |engine| engine.lift_guard("__self__"));
        assert_found(&paths, "len.__self__.eval is the builtin eval");
    }

    #[test]
    fn finds_frames_globals_and_code_with_their_guards_off() {
        assert_found(
            &paths("minimal", |engine| engine.lift_guard("gi_frame")),
            ".gi_frame is a frame",
        );
        assert_found(
            &paths("stdlib", |engine| engine.lift_guard("__globals__")),
            ".__globals__ is the globals of json",
        );
        assert_found(
            &paths("stdlib", |engine| engine.lift_guard("__code__")),
            "json.dumps.__code__ is library code, of dumps",
        );
    }
}
