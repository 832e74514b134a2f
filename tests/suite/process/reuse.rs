//! Workers that serve several runs.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::time::Duration;

use snipbox::{Allowlist, Limit, Sandbox, SandboxBuilder, Snippet, Status};

use super::rig::{Rig, eventually};

/// With no spares, every fork is one that has run a snippet.
fn reusing(rig: &Rig, runs: u32) -> SandboxBuilder {
    let options = rig.options().warm(false);
    rig.builder()
        .allowlist(Allowlist::preset("script").unwrap())
        .process(options.runs_per_worker(NonZeroU32::new(runs).unwrap()))
}

/// Runs `code`, and gives the id of the process that ran it.
#[track_caller]
fn worker_of(sandbox: &Sandbox, rig: &Rig, code: &str) -> i32 {
    let snippet = Snippet::new(format!("{code}\nworker()")).function("worker", [], || {
        eventually("the others are reaped", || rig.forks().len() == 1);
        Ok(rig.forks()[0].id)
    });
    let outcome = sandbox.run(snippet).unwrap();
    assert_eq!(outcome.status(), Status::Ok, "{outcome:?}");
    outcome.value().to_string().parse().unwrap()
}

#[test]
fn a_worker_serves_just_its_number_of_runs() {
    for cpu_time in [None, Some(Duration::from_secs(60))] {
        let rig = Rig::new();
        let builder = cpu_time
            .into_iter()
            .fold(reusing(&rig, 3), SandboxBuilder::cpu_time);
        let sandbox = builder.build().unwrap();
        let workers = [(); 7].map(|()| worker_of(&sandbox, &rig, ""));
        let shares = workers.chunk_by(PartialEq::eq).map(<[_]>::len);
        assert_eq!(Vec::from_iter(shares), [3, 3, 1]);
    }
}

#[test]
fn a_run_finds_nothing_of_the_last() {
    let rig = Rig::new();
    let sandbox = reusing(&rig, 100).build().unwrap();
    let code = "
import json, os, random
assert 'left' not in globals() and not hasattr(json.JSONEncoder, 'left') and not os.listdir()
left = json.JSONEncoder.left = open('left', 'w')
print(random.random())
random.seed(1)";
    let first = worker_of(&sandbox, &rig, code);
    let printed = [(); 3].map(|()| sandbox.run(code).unwrap().stdout().to_owned());
    assert_eq!(BTreeSet::from(printed).len(), 3);
    assert_eq!(sandbox.run("1 / 0").unwrap().status(), Status::Error);
    assert_eq!(worker_of(&sandbox, &rig, code), first);
}

#[test]
fn a_limit_a_death_or_a_change_that_stays_ends_a_worker() {
    let rig = Rig::new();
    let sandbox = reusing(&rig, 100).max_output(10).build().unwrap();
    let mut workers = vec![worker_of(&sandbox, &rig, "")];

    let outcome = sandbox.run("print('x' * 99)").unwrap();
    assert_eq!(outcome.limit(), Some(Limit::MaxOutput));
    workers.push(worker_of(&sandbox, &rig, ""));

    let idle = rig.forks()[0];
    idle.kill();
    eventually("it dies", || idle.is_dead());
    workers.push(worker_of(&sandbox, &rig, "import difflib"));

    worker_of(
        &sandbox,
        &rig,
        "import difflib\ndifflib.Match.size.__doc__ = 'left'",
    );
    let check = "import difflib\nassert difflib.Match.size.__doc__ != 'left'";
    worker_of(&sandbox, &rig, check);
    assert_eq!(BTreeSet::from_iter(&workers).len(), 3);
}

#[test]
fn a_session_has_a_worker_of_its_own() {
    let rig = Rig::new();
    let sandbox = reusing(&rig, 100).build().unwrap();
    let veteran = worker_of(&sandbox, &rig, "");
    let mut session = sandbox.session();
    session.run("kept = 1").unwrap();
    assert_eq!(rig.forks().len(), 2);
    assert_eq!(session.run("kept").unwrap().into_value(), 1.into());
    drop(session);
    assert_eq!(worker_of(&sandbox, &rig, ""), veteran);
}

#[test]
fn each_run_has_all_of_its_memory_and_processor_time() {
    let rig = Rig::new();
    let builder = reusing(&rig, 1000).max_memory(16 << 20);
    let sandbox = builder.cpu_time(Duration::from_secs(1)).build().unwrap();
    let code = "
import time
held = [bytes(1000) for _ in range(9_000)]
held.append(held.append)
until = time.process_time() + 0.15
while time.process_time() < until: pass";
    for _ in 0..10 {
        let outcome = sandbox.run(code).unwrap();
        assert_eq!(outcome.status(), Status::Ok, "{outcome:?}");
    }
}

/// A template that fails to load a granted module goes on without the rest, and cannot be reset.
#[test]
fn a_warm_worker_has_loaded_all_of_script() {
    let rig = Rig::new();
    let options = rig.options().runs_per_worker(NonZeroU32::MAX);
    let sandbox = reusing(&rig, 1).process(options).build().unwrap();
    eventually("the spares wait", || rig.forks().len() == 2);
    let first = BTreeSet::from_iter(rig.forks().iter().map(|fork| fork.id));
    for module in ["asyncio", "unittest.mock", "zoneinfo", "random"] {
        let outcome = sandbox.run(format!("import {module}")).unwrap();
        assert_eq!(outcome.status(), Status::Ok, "{outcome:?}");
    }
    let living = rig.forks().into_iter().filter(|fork| !fork.is_dead());
    assert_eq!(BTreeSet::from_iter(living.map(|fork| fork.id)), first);
}
