use std::fs::File;
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use snipbox::{Sandbox, Status};

use super::{allowlist, findings, suggestion};
use crate::support::PATIENCE;

fn programs() -> Option<Vec<(String, String)>> {
    let path = crate::support::humaneval()?;
    let program = |line: std::io::Result<String>| {
        let task: serde_json::Value = serde_json::from_str(&line.unwrap()).unwrap();
        let [id, prompt, solution, test, entry] = [
            "task_id",
            "prompt",
            "canonical_solution",
            "test",
            "entry_point",
        ]
        .map(|key| task[key].as_str().unwrap());
        (
            id.to_owned(),
            format!("{prompt}{solution}\n{test}\ncheck({entry})"),
        )
    };
    Some(
        BufReader::new(GzDecoder::new(File::open(path).unwrap()))
            .lines()
            .map(program)
            .collect(),
    )
}

#[test]
fn every_program_runs_under_what_suggest_printed() {
    let Some(programs) = programs() else {
        return;
    };
    assert_eq!(programs.len(), 164);
    let mut failures = Vec::new();
    for (id, code) in programs {
        let allowlist = allowlist(&suggestion(&code).to_toml());
        failures.extend(
            findings(&allowlist, &code)
                .iter()
                .map(|finding| format!("{id}: {}", finding.message)),
        );
        let outcome = Sandbox::builder()
            .allowlist(allowlist)
            .timeout(PATIENCE)
            .build()
            .unwrap()
            .run(code)
            .unwrap();
        if outcome.status() != Status::Ok {
            failures.push(format!("{id}: {}", outcome.summary()));
        }
    }
    assert_eq!(failures, [""; 0]);
}
