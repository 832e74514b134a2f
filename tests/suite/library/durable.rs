//! Durable sessions. `python/tests/test_replay.py` saves and loads random ones.

use snipbox::{Error, Event, Finish, Run, Sandbox, Session, Snippet, Value};

use super::driven::next_call;
use super::pausing::{ended, paused};
use super::{Level, repr};
use crate::support::assert_contains;

/// What [`write_a_sample`] saved. Never write it anew: users have bytes like these.
const VERSION_3: &[u8] = include_bytes!("saved/version-3.bin");

fn reloaded(sandbox: &Sandbox, session: &mut Session) -> Session {
    sandbox.load_session(&session.dump().unwrap()).unwrap()
}

/// A session with a turn of each kind, which is paused in another.
#[test]
#[ignore = "writes the sample for a new version of the format"]
fn write_a_sample() {
    let builder = Level::in_process().script().max_output(100).seed(3);
    let sandbox = builder.build().unwrap();
    let mut session = sandbox.durable_session().unwrap();
    session.write("in.txt", "written").unwrap();
    let first = "import random\nlog = [given, twice(2), random.randrange(1000), repr(object())]\n\
                 log += [open(name).read() for name in ('in.txt', 'given.txt')] + [input()]";
    let first = Snippet::new(first).input("given", 1).stdin("typed");
    let first = first.file("given.txt", "given");
    repr(session.run(first.function("twice", ["n"], |n: u8| Ok(n * 2))));
    let mut limits = sandbox.limits();
    limits.max_host_calls = Some(1);
    limits.cpu_time = Some(std::time::Duration::from_millis(500));
    for code in [
        "log.append('raised'); 1 / 0",
        "log.append('line')\nwhile True: pass",
        "log.append('output'); print('x' * 101); log.append('never')",
        "done(); log.append('question'); done(); log.append('never')",
    ] {
        let snippet = Snippet::new(code).function("done", [], || Ok(()));
        session.run(snippet.limits(limits)).unwrap();
    }
    let finished = Snippet::new("log.append('finished'); done(); log.append('never')");
    repr(session.run(finished.function("done", [], || Ok(Finish(0)))));
    let last = Snippet::new("print('asking')\nlog + [pay('ada', 5)]").declare_function("pay");
    let mut run = session.start(last.pausable()).unwrap();
    let call = loop {
        if let Event::Call(call) = run.next_event().unwrap() {
            break call;
        }
    };
    run.pause(call.id, "a note".into());
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("version-3.bin");
    std::fs::write(&path, paused(run).dump()).unwrap();
    println!("{path:?}");
}

at_embedded_levels! {
    fn a_session_of_version_3_still_resumes(level) {
        let loaded = level.script().build().unwrap().load(VERSION_3).unwrap();
        assert_eq!((loaded.note().as_str(), loaded.stdout()), (Some("a note"), "asking\n"));
        let mut session = loaded.session().unwrap();
        assert_eq!(repr(Ok(ended(loaded.resume(Ok(true.into()))))), "[1, 4, 466, '<object object at 0x7a0000000010>', 'written', 'given', 'typed', 'raised', 'line', 'output', 'question', 'finished', True]");
        assert_eq!(session.read("in.txt").unwrap(), b"written");
    }

    fn a_call_that_the_caller_paused_at_is_made_again_after_a_load(level) {
        let sandbox = level.sandbox();
        let mut session = sandbox.durable_session().unwrap();
        repr(session.run(Snippet::new("total = price()").function("price", [], || Ok(120))));
        let snippet = Snippet::new("paid = pay(total)").declare_function("pay").pausable();
        let mut run = session.start(snippet).unwrap();
        let call = next_call(&mut run, Run::next_event);
        assert!(run.pause(call.id, Value::None));
        assert!(!run.pause(call.id, Value::None));
        let mut waiting = paused(run);
        assert!(matches!(session.run("1"), Err(Error::SessionBusy)));

        let loaded = sandbox.load(&waiting.dump()).unwrap();
        let (mut session, mut run) = (loaded.session().unwrap(), loaded.retry());
        let again = next_call(&mut run, Run::next_event);
        assert_eq!((&again.name, &again.args), (&call.name, &call.args));
        run.answer(again.id, Ok("yes".into()));
        repr(Ok(ended(run)));
        assert_eq!(repr(reloaded(&sandbox, &mut session).run("total, paid")), "(120, 'yes')");
    }

    fn a_dropped_run_is_stopped_at_its_last_call(level) {
        let sandbox = level.sandbox();
        let mut session = sandbox.durable_session().unwrap();
        let snippet = Snippet::new("got = []\nwhile True: got.append(ask())");
        let mut run = session.start(snippet.declare_function("ask")).unwrap();
        let first = next_call(&mut run, Run::next_event);
        run.answer(first.id, Ok(1.into()));
        assert!(matches!(run.next_event(), Ok(Event::Call(_))));
        drop(run);
        for mut session in [reloaded(&sandbox, &mut session), session] {
            let outcome = session.run("got").unwrap();
            assert!(!outcome.state_lost());
            assert_eq!(repr(Ok(outcome)), "[1]");
        }
    }

    fn a_replay_leaves_randomness_and_the_clock_where_they_were(level) {
        let sandbox = level.script().seed(1).now(std::time::UNIX_EPOCH).build().unwrap();
        let code = "import os, random, time\nrandom.random(), os.urandom(4), time.time()";
        let (mut plain, mut durable) = (sandbox.session(), sandbox.durable_session().unwrap());
        for _ in 0..2 {
            assert!(durable.read("absent").is_err());
            assert_eq!(repr(durable.run(code)), repr(plain.run(code)));
            durable = reloaded(&sandbox, &mut durable);
        }
    }
}

#[test]
fn forged_sessions_are_refused_or_load_and_save_again() {
    let sandbox = Level::in_process().script().build().unwrap();
    let mut refused = 0;
    for (index, byte) in (0..VERSION_3.len() - 4).flat_map(|at| [0, 1, 0xff].map(|it| (at, it))) {
        let mut bytes = VERSION_3[..VERSION_3.len() - 4].to_vec();
        bytes[index] = byte;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        let Ok(mut loaded) = sandbox.load(&bytes) else {
            refused += 1;
            continue;
        };
        assert!(sandbox.load(&loaded.dump()).is_ok());
        let mut session = loaded.session().unwrap();
        drop(loaded);
        assert!(sandbox.load_session(&session.dump().unwrap()).is_ok());
    }
    assert!(refused > VERSION_3.len(), "{refused}");
}

#[test]
fn a_session_is_loaded_only_with_the_folders_that_it_had() {
    let level = Level::in_process();
    let mut session = level.sandbox().durable_session().unwrap();
    repr(session.run("1"));
    let other = level.builder().mount(".", "/data").build().unwrap();
    let error = other.load_session(&session.dump().unwrap()).unwrap_err();
    assert_contains(&error.to_string(), "the same workspace and mounts");
}
