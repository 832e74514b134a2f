//! What an allowlist really exposes.

use std::sync::mpsc;
use std::time::Duration;

use serde::Serialize;

use crate::allowlist::{Allowlist, Grants, catalogue};
use crate::config::Limits;
use crate::error::Error;
use crate::interpreter::{Engine, Probe, Reachability, Stack};

/// What [`audit`] found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// How many objects the walk reached and the probes met.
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
    /// The expression, such as `len.__self__.eval`. One that a probe found starts with the place,
    /// in angle brackets.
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

/// Walks every object that a snippet can reach under `allowlist`. Then runs probes, which use and
/// modify all that is granted, and checks every value that enters their frames.
///
/// # Errors
///
/// If the allowlist grants something that needs Docker: the walk runs on the embedded interpreter.
pub fn audit(allowlist: &Allowlist) -> Result<Audit, Error> {
    allowlist.require_embedded_with("which an audit cannot examine")?;
    let grants = allowlist.grants();
    let reach =
        examine(&grants, &Probe::ALL, |_| {}).map_err(|reason| Error::Interpreter { reason })?;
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

fn examine(
    grants: &Grants,
    probes: &[Probe],
    prepare: fn(&mut Engine),
) -> Result<Reachability, String> {
    let walk = |engine: &mut Engine| Ok((engine.audit()?, engine.modules_in_order()));
    let (mut reach, modules) = start(grants, prepare, walk)?()?;
    let mut started = Vec::new();
    for probe in probes {
        let programs = probe.programs(&modules);
        started.push(start(grants, prepare, move |engine| {
            engine.watch(&programs)
        })?);
    }
    for wait in started {
        let watched = wait()?;
        reach.objects += watched.objects;
        // Every probe meets much the same objects.
        for finding in watched.findings {
            if reach.findings.iter().all(|(_, known)| *known != finding.1) {
                reach.findings.push(finding);
            }
        }
    }
    Ok(reach)
}

/// Starts `work` on an engine of its own, and returns a function that waits for it.
fn start<T: Send + 'static>(
    grants: &Grants,
    prepare: fn(&mut Engine),
    work: impl FnOnce(&mut Engine) -> Result<T, String> + Send + 'static,
) -> Result<impl FnOnce() -> Result<T, String>, String> {
    // A thread that the interpreter had to abandon never sends its result.
    const TIMEOUT: Duration = Duration::from_secs(600);
    let (report, result) = mpsc::channel();
    let (grants, mut limits) = (grants.clone(), Limits::default());
    let stack = Stack::new(&limits);
    // The watcher holds every value that it has seen.
    limits.max_memory = 2 << 30;
    let spawned = stack.spawn(move || match Engine::boot(&grants, limits) {
        Ok(mut engine) => {
            prepare(&mut engine);
            let _ = report.send(work(&mut engine));
        }
        Err(reason) => drop(report.send(Err(reason))),
    });
    spawned.map_err(|error| error.to_string())?;
    Ok(move || (result.recv_timeout(TIMEOUT)).map_err(|error| error.to_string())?)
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
        paths_with(&Allowlist::preset(preset).unwrap(), &[], prepare)
    }

    fn paths_with(
        allowlist: &Allowlist,
        probes: &[Probe],
        prepare: fn(&mut Engine),
    ) -> Vec<String> {
        let findings = examine(&allowlist.grants(), probes, prepare)
            .unwrap()
            .findings;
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

    fn only(modules: &[&str]) -> Allowlist {
        let standard = Allowlist::preset("standard").unwrap();
        standard.allow_modules(modules.iter().copied()).unwrap()
    }

    #[test]
    fn finds_nothing_under_any_preset() {
        for name in ["minimal", "standard", "stdlib", "script"] {
            let preset = Allowlist::preset(name).unwrap();
            assert_eq!(paths_with(&preset, &Probe::ALL, |_| {}), [""; 0], "{name}");
        }
    }

    /// The library then uses much that is not granted.
    #[test]
    fn finds_nothing_where_few_modules_are_granted() {
        let allowlist = only(&["doctest", "io", "logging", "pathlib", "tarfile", "unittest"]);
        assert_eq!(paths_with(&allowlist, &Probe::ALL, |_| {}), [""; 0]);
    }

    /// Without its patch, each would give a function that is not granted.
    #[test]
    fn finds_nothing_where_one_module_is_granted_alone() {
        for name in ["calendar", "email.policy", "enum", "pickle", "re", "typing"] {
            let alone = Allowlist::from_toml(&format!("modules = ['{name}']")).unwrap();
            assert_eq!(paths_with(&alone, &[Probe::Spy], |_| {}), [""; 0], "{name}");
        }
    }

    #[test]
    fn a_builtin_that_a_module_grants_is_no_finding() {
        assert_eq!(paths_with(&only(&["io.open"]), &[], |_| {}), [""; 0]);
    }

    #[test]
    fn finds_a_module_in_an_error_with_that_guard_off() {
        let lift = |engine: &mut Engine| engine.disable_guard("obj");
        let paths = paths_with(&only(&["tempfile"]), &[Probe::Delete], lift);
        assert_found(&paths, "is the module tempfile");
        let paths = paths_with(&only(&["typing"]), &[Probe::Hook], lift);
        assert_found(&paths, "is the module typing");
    }

    #[test]
    fn finds_what_a_hook_gets_from_a_loading_module_with_that_guard_off() {
        let lift = |engine: &mut Engine| engine.disable_guard("loading");
        let paths = paths_with(&only(&["os", "pathlib"]), &[Probe::Hook], lift);
        assert_found(&paths, "is the module posixpath");
    }

    #[test]
    fn finds_a_module_that_an_instance_keeps_without_its_substitute() {
        let lift = |engine: &mut Engine| engine.disable_guard("__substitutes__");
        let paths = paths_with(&only(&["io", "tarfile"]), &[Probe::Hook], lift);
        assert_found(&paths, "is the module zlib");
    }

    #[test]
    fn finds_the_globals_that_a_method_is_passed_with_that_guard_off() {
        let lift = |engine: &mut Engine| engine.disable_guard("__dict__");
        let paths = paths_with(&only(&["doctest", "warnings"]), &[Probe::Subclass], lift);
        assert_found(&paths, "is the globals of sys");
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
        let paths = paths("minimal", |engine| engine.disable_guard("__self__"));
        assert_found(&paths, "len.__self__.eval is the builtin eval");
    }

    #[test]
    fn finds_frames_globals_and_code_with_their_guards_off() {
        assert_found(
            &paths("minimal", |engine| engine.disable_guard("gi_frame")),
            ".gi_frame is a frame",
        );
        assert_found(
            &paths("stdlib", |engine| engine.disable_guard("__globals__")),
            ".__globals__ is the globals of json",
        );
        assert_found(
            &paths("stdlib", |engine| engine.disable_guard("__code__")),
            "json.dumps.__code__ is library code, of dumps",
        );
    }
}
