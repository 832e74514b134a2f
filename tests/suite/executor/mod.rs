//! Runs code with and without the executor. Only the time that it takes may differ.

mod generator;
mod limits;

use std::fs;
use std::path::Path;

use serde_json::Value as Json;
use snipbox::{Allowlist, Sandbox, SandboxBuilder};

use crate::support::{PATIENCE, snipbox};
use generator::Generator;

fn builder(executor: bool) -> SandboxBuilder {
    let builtins = ["dir", "globals", "id", "locals", "vars"];
    let allowlist = Allowlist::preset("script")
        .unwrap()
        .allow(builtins)
        .unwrap();
    Sandbox::builder()
        .allowlist(allowlist)
        .timeout(PATIENCE)
        .executor(executor)
}

fn here(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/suite/executor")
        .join(name)
}

struct BothWays([Sandbox; 2]);

impl BothWays {
    fn new() -> Self {
        Self([true, false].map(|executor| builder(executor).build().unwrap()))
    }

    /// The outcome, which is the same both ways, or else the first difference.
    fn run(&self, code: &str) -> Result<Json, String> {
        let [on, off] = self
            .0
            .each_ref()
            .map(|sandbox| crate::support::steady_json(&sandbox.run(code).unwrap()));
        let [ours, theirs] = [&on, &off].map(|outcome| format!("{outcome:#}").replace("\\n", "\n"));
        let mut lines = ours.lines().zip(theirs.lines());
        match lines.find(|(ours, theirs)| ours != theirs) {
            Some((ours, theirs)) => Err(format!("  on: {ours}\n off: {theirs}")),
            None => Ok(on),
        }
    }
}

/// Each `# --- title` in a file starts a run. The title of one that must fail ends in `(fails)`.
#[test]
fn cases_end_the_same_both_ways() {
    let (both, mut faults, mut count) = (BothWays::new(), Vec::new(), 0);
    for entry in fs::read_dir(here("cases")).unwrap() {
        for case in fs::read_to_string(entry.unwrap().path())
            .unwrap()
            .split("# --- ")
            .skip(1)
        {
            let (title, code) = case.split_once('\n').unwrap();
            count += 1;
            match both.run(code) {
                Ok(outcome) if (outcome["status"] == "ok") != title.ends_with("(fails)") => {}
                Ok(outcome) => faults.push(format!("{title}: {}", outcome["error"]["traceback"])),
                Err(difference) => faults.push(format!("{title}:\n{difference}")),
            }
        }
    }
    assert!(count >= 40, "cases were lost");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Every program must compile and run to its end. `SNIPBOX_SEEDS=1000..5000` runs other programs.
#[test]
fn generated_programs_end_the_same_both_ways() {
    let seeds = std::env::var("SNIPBOX_SEEDS").unwrap_or("0..150".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    let grammar = fs::read_to_string(here("grammar.txt")).unwrap();
    let prelude = fs::read_to_string(here("prelude.py")).unwrap();
    let seeds = first.parse::<u32>().unwrap()..end.parse().unwrap();
    let (both, mut faults) = (BothWays::new(), Vec::new());
    for seed in seeds {
        let program = prelude.clone() + &Generator::new(&grammar, seed).program();
        let fault = match both.run(&program) {
            Ok(outcome) if outcome["status"] == "ok" => continue,
            Ok(outcome) => outcome["error"]["traceback"].to_string(),
            Err(difference) => difference,
        };
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seed_{seed}.py"));
        fs::write(&path, program).unwrap();
        faults.push(format!("{}\n{fault}", path.display()));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_session_keeps_functions_and_generators_between_runs() {
    let sandbox = builder(true).build().unwrap();
    let mut session = sandbox.session();
    let mut stdout = |code: &str| session.run(code).unwrap().stdout().to_owned();
    stdout("step = 1\ndef count():\n n = 0\n while True:\n  n += step\n  yield n\nsteps = count()");
    assert_eq!(stdout("for _ in range(2): print(next(steps))"), "1\n2\n");
    // Enough dead code that the executor forgets some.
    for number in 0..200 {
        assert_eq!(
            stdout(&format!("print((lambda: {number})())")),
            format!("{number}\n")
        );
    }
    assert_eq!(stdout("step = 10\nprint(next(steps))"), "12\n");
    assert_eq!(
        stdout("def own(look):\n a = 1\n return look()\nprint(own(locals)['a'])"),
        "1\n"
    );
    assert_eq!(stdout("print(next(steps))"), "22\n");
}

/// RustPython holds the old string and the new one at once. The executor appends in place.
#[test]
fn the_flag_turns_it_off() {
    let code = "text = ''\nfor _ in range(12): text += 'x' * 2**20";
    for isolation in ["in-process", "process"] {
        let limit = |flags: &[&str]| {
            let common = [
                "run",
                "--json",
                "--max-memory=20MiB",
                "--isolation",
                isolation,
                "-c",
                code,
            ];
            snipbox(common.iter().chain(flags)).json()["limit"].clone()
        };
        assert_eq!(limit(&[]), Json::Null);
        assert_eq!(limit(&["--no-executor"]), "max_memory");
    }
}
