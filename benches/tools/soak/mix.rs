//! The mixed runs. Each prints its own number, so that a swapped answer shows.

use std::time::Duration;

use snipbox::{Allowlist, CancelHandle, Isolation, Limit, Outcome};
use snipbox::{Sandbox, SandboxBuilder, Snippet, Status};

use crate::Result;

const SPIN: &str = "while True: pass";

/// What follows a run's first line, and how it ends.
const COMMON: [(&str, Status); 10] = [
    ("left = [n * n for n in range(20)]", Status::Ok),
    ("class Node: pass\na = Node()\na.next = a", Status::Ok),
    ("assert double(number) == 2 * number", Status::Ok),
    (
        "import json\nassert json.loads(json.dumps([number])) == [number]",
        Status::Ok,
    ),
    (
        "import re\nassert re.sub(r'\\d+', '', f'a{number}') == 'a'",
        Status::Ok,
    ),
    ("open('data.csv')", Status::Denied),
    ("import socket", Status::Denied),
    ("len.__self__", Status::Denied),
    ("def f(): return {}[number]\nf()", Status::Error),
    // An error, unless it sees the variable of an earlier run.
    ("left", Status::Error),
];

pub fn builder(isolation: Isolation, preset: &str) -> Result<SandboxBuilder> {
    Ok(Sandbox::builder()
        .allowlist(Allowlist::preset(preset)?)
        .isolation(isolation)
        .timeout(Duration::from_secs(30)))
}

pub fn expect(outcome: &Outcome, status: Status, stdout: &str) -> Result<()> {
    if (outcome.status(), outcome.stdout()) == (status, stdout) {
        return Ok(());
    }
    Err(format!("expected {status} and {stdout:?}, but got {outcome:?}").into())
}

pub struct Mix {
    roomy: Sandbox,
    hurried: Sandbox,
}

impl Mix {
    pub fn new(isolation: Isolation) -> Result<Self> {
        let roomy = builder(isolation, "stdlib")?
            .max_memory(32 << 20)
            .max_output(100)
            .function("double", ["n"], |n: u64| Ok(2 * n));
        let hurried = builder(isolation, "minimal")?.timeout(Duration::from_millis(20));
        Ok(Self {
            roomy: roomy.build()?,
            hurried: hurried.build()?,
        })
    }

    /// One run in fifty is stopped; few of those by time or memory, which take longest.
    pub fn run(&self, number: u64) -> Result<()> {
        let snippet = |rest| Snippet::new(format!("print(number)\n{rest}")).input("number", number);
        let line = format!("{number}\n");
        let (outcome, limit) = match number % 1000 {
            0 => (self.hurried.run(snippet(SPIN))?, Limit::Timeout),
            1 => {
                let hoard = snippet("x = []\nwhile True: x.append(bytes(1 << 20))");
                (self.roomy.run(hoard)?, Limit::MaxMemory)
            }
            2 | 3 => {
                let cancel = CancelHandle::new();
                let spin = snippet(SPIN).cancel_handle(cancel.clone());
                let outcome = self
                    .roomy
                    .run(spin.on_output(move |_, _| cancel.cancel()))?;
                return expect_stopped(&outcome, Status::Cancelled, None, &line);
            }
            4..20 => {
                let flood = snippet("while True: print('flood' * 9)");
                (self.roomy.run(flood)?, Limit::MaxOutput)
            }
            _ => {
                let (rest, status) = COMMON[number as usize % COMMON.len()];
                return expect(&self.roomy.run(snippet(rest))?, status, &line);
            }
        };
        expect_stopped(&outcome, Status::Limit, Some(limit), &line)
    }
}

fn expect_stopped(
    outcome: &Outcome,
    status: Status,
    limit: Option<Limit>,
    line: &str,
) -> Result<()> {
    // A deadline or a cancel can come before the first line is complete.
    let may_be_early = matches!(limit, None | Some(Limit::Timeout));
    let stdout = outcome.stdout();
    let is_own = stdout.starts_with(line) || may_be_early && line.starts_with(stdout);
    if is_own && (outcome.status(), outcome.limit()) == (status, limit) {
        return Ok(());
    }
    Err(format!("expected {status}, {limit:?} and {line:?}, but got {outcome:?}").into())
}
