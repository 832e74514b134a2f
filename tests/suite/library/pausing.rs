//! Runs that pause at a call, and go on in their worker or by replay.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use snipbox::{
    Call, CancelHandle, Context, Error, Event, HostError, Limit, Outcome, Paused, Run, Sandbox,
    Snippet, Status, Step, Value,
};

use super::driven::{WAITS, next_call};
use super::files::listed;
use super::{Level, repr};
use crate::support::assert_contains;

pub fn start(sandbox: &Sandbox, snippet: Snippet<'static>) -> Run {
    let snippet = snippet.pause_at("ask").pause_at_awaitable("later");
    sandbox.start(snippet).unwrap()
}

#[track_caller]
pub fn paused(run: Run) -> Paused {
    match run.until_pause().unwrap() {
        Step::Paused(paused) => paused,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
pub fn ended(run: Run) -> Outcome {
    match run.until_pause().unwrap() {
        Step::Ended(outcome) => outcome,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
pub fn reloaded(sandbox: &Sandbox, run: Run) -> Paused {
    sandbox.load(&paused(run).dump()).unwrap()
}

at_embedded_levels! {
    fn nothing_happens_twice_and_the_snippet_sees_what_it_saw(level) {
        let folder = tempfile::tempdir().unwrap();
        let calls = Arc::new(AtomicU32::new(0));
        let build = || {
            let calls = calls.clone();
            let builder = level.script().function("count", [], move || Ok(calls.fetch_add(1, SeqCst)));
            builder.workspace(folder.path()).build().unwrap()
        };
        let code = "
import os, random, time
log = open('draft', 'a', buffering=1)
seen = [count(), random.random(), os.urandom(4), time.time(), time.monotonic(), input(), open('given').read()]
print('before'); log.write('before\\n'); os.rename('draft', 'log')
same = ask(seen, why='check') == seen
print('after'); log.write('after\\n')
same, count(), input(), time.monotonic() > seen[4]";
        let stdin = format!("one\n{}\n", "2".repeat(300_000));
        let mut first = paused(start(&build(), Snippet::new(code).stdin(stdin).file("given", "old")));
        assert_eq!((first.stdout(), &*first.call().name), ("before\n", "ask"));
        let saved = first.dump();
        assert_eq!((first.dump(), first.stdout()), (saved.clone(), "before\n"));
        std::fs::write(folder.path().join("given"), "new").unwrap();

        let streamed = Arc::new(Mutex::new(String::new()));
        let kept = streamed.clone();
        let loaded = build().load(&saved).unwrap().on_output(move |_, text| kept.lock().unwrap().push_str(text));
        assert_eq!((&loaded.call().args, &loaded.call().kwargs), (&first.call().args, &first.call().kwargs));
        let outcome = ended(loaded.resume(Ok(first.call().args[0].clone())));
        assert_eq!((outcome.stdout(), &**streamed.lock().unwrap()), ("before\nafter\n", "after\n"));
        assert_eq!(listed(&outcome), [("log", 13)]);
        assert!(repr(Ok(outcome)) == format!("(True, 1, '{}', True)", "2".repeat(300_000)));
        let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
        assert_eq!((&*read("log"), &*read("given")), ("before\nafter\n", "new"));
    }

    fn a_run_pauses_once_its_other_calls_have_their_answers(level) {
        let sandbox = level.script().declare_awaitable_function("fetch").build().unwrap();
        let code = "import asyncio\nawait asyncio.gather(later(1), fetch(), later(2), return_exceptions=True)";
        for wait in WAITS {
            let mut run = start(&sandbox, Snippet::new(code));
            let call = next_call(&mut run, wait);
            assert!(run.next_event_within(Duration::from_millis(30)).unwrap().is_none());
            run.answer(call.id, Ok("fetched".into()));
            let Ok(Event::Paused(mut first)) = wait(&mut run) else { panic!() };
            assert!(matches!(wait(&mut run), Err(Error::RunEnded)));
            assert_eq!(first.call().args, [1.into()]);
            let mut run = sandbox.load(&first.dump()).unwrap().resume(Ok("one".into()));
            let Ok(Event::Paused(second)) = wait(&mut run) else { panic!() };
            let outcome = ended(second.resume(Err(HostError::new("KeyError", "two"))));
            assert_eq!(repr(Ok(outcome)), "['one', 'fetched', KeyError('two')]");
        }
    }

    fn a_pause_takes_none_of_the_timeout_and_gives_none_back(level) {
        let sandbox = level.sandbox();
        let mut brief = sandbox.limits();
        brief.timeout = Duration::from_secs(2);
        let waiting = paused(start(&sandbox, Snippet::new("await later()").limits(brief)));
        std::thread::sleep(brief.timeout);
        assert_eq!(repr(Ok(ended(waiting.resume(Ok(1.into()))))), "1");

        let code = "import time\nwhile True: time.sleep(0.7); ask()";
        let (mut run, mut pauses) = (start(&sandbox, Snippet::new(code).limits(brief)), 0);
        let outcome = loop {
            match run.until_pause().unwrap() {
                Step::Paused(mut it) if pauses < 2 => run = sandbox.load(&it.dump()).unwrap().resume(Ok(Value::None)),
                Step::Ended(outcome) => break outcome,
                other => panic!("{other:?}"),
            }
            pauses += 1;
        };
        assert_eq!(outcome.limit(), Some(Limit::Timeout));
    }

    fn a_loaded_run_takes_a_context_and_a_cancel_handle(level) {
        let sandbox = level.builder().function("user", [], |user: Context<&'static str>| Ok(*user)).build().unwrap();
        let saved = paused(start(&sandbox, Snippet::new("user(), ask(), user()").context("ada"))).dump();
        let run = sandbox.load(&saved).unwrap().context("bob").resume(Ok(1.into()));
        assert_eq!(repr(Ok(ended(run))), "('ada', 1, 'bob')");
        let cancel = CancelHandle::new();
        cancel.cancel();
        let run = sandbox.load(&saved).unwrap().cancel_handle(cancel).resume(Ok(1.into()));
        assert_eq!(ended(run).status(), Status::Cancelled);
    }

    fn the_journal_is_bounded_by_max_memory(level) {
        let sandbox = level.builder().max_memory(16 << 20).function("big", [], || Ok("x".repeat(1 << 20)));
        let outcome = ended(start(&sandbox.build().unwrap(), Snippet::new("while True: big()")));
        assert_eq!(outcome.limit(), Some(Limit::MaxMemory));
        assert_contains(outcome.summary(), "kept for its pauses");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_dumped_run_holds_no_worker() {
    let one = snipbox::ProcessOptions::new()
        .worker(crate::support::BINARY)
        .max_workers(NonZeroUsize::MIN);
    let sandbox = Level::process().builder().process(one).build().unwrap();
    let mut waiting = paused(start(&sandbox, Snippet::new("ask()")));
    let mut other = sandbox.start("2").unwrap();
    assert!(
        other
            .next_event_within(Duration::from_millis(100))
            .unwrap()
            .is_none()
    );
    waiting.dump();
    assert_eq!(repr(Ok(ended(other))), "2");
    assert_eq!(repr(Ok(ended(waiting.resume(Ok(1.into()))))), "1");
}

#[test]
fn pausing_is_refused_where_it_cannot_work() {
    let sandbox = Sandbox::new().unwrap();
    let snippet = || Snippet::new("ask()").pause_at("ask");
    let mut refusals = vec![
        sandbox.run(snippet()).err(),
        sandbox.session().run(snippet()).err(),
        sandbox.session().start(snippet()).err(),
        sandbox
            .start(snippet().stdin_reader(std::io::empty()))
            .err(),
    ];
    if let Some(docker) = Level::docker().map(|level| level.sandbox()) {
        refusals.extend([docker.start(snippet()).err(), docker.load(b"").err()]);
    }
    for refusal in refusals {
        assert!(
            matches!(
                refusal,
                Some(Error::Unsupported {
                    what: "pausing",
                    ..
                })
            ),
            "{refusal:?}"
        );
    }
}

/// What a random program is made of. Each line may change `state`, on which all later ones depend.
const STATEMENTS: &[&str] = &[
    "state.append(ask(len(state), key=state[-1]))",
    "state.append(ask({'set': {1, 'a'}, 2: (b'x', 10**30, -0.0, float('nan'), None)}))",
    "state.append(await later(state[-1]))",
    "state += await asyncio.gather(later(1), tool(len(state)), later(state[-1]))",
    "state.append(await asyncio.wait_for(later('in time'), 50))",
    "try: ask('fail')\nexcept ValueError as error: state.append(str(error))",
    "for n in range(random.randrange(3)): state.append(ask(n))",
    "state.append(plain(state[-1]))",
    "state.append((random.random(), secrets.token_hex(2), str(uuid.uuid4())))",
    "state.append(int(time.time()) // 3600)",
    "await asyncio.sleep(0.001); time.sleep(0.001)",
    "print(state[-1], end='é'); print(len(state), file=sys.stderr)",
    "state.append(sys.stdin.readline())",
    "log.write(f'{state[-1]}\\n'); log.flush()",
    "with open(f'file{len(state)}', 'w') as file: file.write(repr(state))",
    "state.append(sorted(os.listdir()))",
    "with tempfile.NamedTemporaryFile() as file: state.append(ask(file.name))",
    "try: import socket\nexcept ImportError: state.append('denied')",
];

fn answer(call: &Call) -> Result<Value, HostError> {
    match call.args.first().and_then(Value::as_str) {
        Some("fail") => Err(HostError::new("ValueError", "refused")),
        _ => Ok(format!("{:.20}", Value::List(call.args.clone()).to_string()).into()),
    }
}

/// Two sandboxes that a run moves between, and what they share.
struct Hosts {
    sandboxes: [Sandbox; 2],
    folder: tempfile::TempDir,
    calls: Arc<Mutex<Vec<String>>>,
}

impl Hosts {
    fn new(has_workspace: bool) -> Self {
        #[cfg(target_os = "linux")]
        let levels = [Level::in_process(), Level::process()];
        #[cfg(not(target_os = "linux"))]
        let levels = [Level::in_process(), Level::in_process()];
        let (folder, calls) = (
            tempfile::tempdir().unwrap(),
            Arc::new(Mutex::new(Vec::new())),
        );
        let note = |name: &'static str| {
            let calls = calls.clone();
            move |value: Value| {
                calls.lock().unwrap().push(format!("{name}({value})"));
                Ok(value)
            }
        };
        let sandboxes = levels.map(|level| {
            let mut builder = level.script().function("plain", ["x"], note("plain"));
            if has_workspace {
                builder = builder.workspace(folder.path());
            }
            builder
                .awaitable_function("tool", ["x"], note("tool"))
                .build()
                .unwrap()
        });
        Self {
            sandboxes,
            folder,
            calls,
        }
    }
}

/// All that the host sees of a run. With `pauses`, it moves to the other sandbox at each call.
fn witness(code: &str, hosts: &Hosts, pauses: bool) -> impl PartialEq + std::fmt::Debug + use<> {
    let Hosts {
        sandboxes,
        folder,
        calls,
    } = hosts;
    for entry in std::fs::read_dir(folder).unwrap() {
        std::fs::remove_file(entry.unwrap().path()).unwrap();
    }
    let snippet = Snippet::new(code)
        .seed(1)
        .now(std::time::UNIX_EPOCH)
        .stdin("a\nb\nc\n");
    let mut run = match pauses {
        true => start(&sandboxes[0], snippet),
        false => sandboxes[0]
            .start(
                snippet
                    .declare_function("ask")
                    .declare_awaitable_function("later"),
            )
            .unwrap(),
    };
    let (mut asked, mut streamed) = (Vec::new(), [String::new(), String::new()]);
    let outcome = loop {
        match run.next_event().unwrap() {
            Event::Output(stream, text) => streamed[stream as usize].push_str(&text),
            Event::Call(call) => {
                asked.push(format!("{:?}", (&call.name, &call.args, &call.kwargs)));
                run.answer(call.id, answer(&call));
            }
            Event::Paused(mut it) => {
                let loaded = sandboxes[(asked.len() + 1) % 2].load(&it.dump()).unwrap();
                let call = loaded.call().clone();
                asked.push(format!("{:?}", (&call.name, &call.args, &call.kwargs)));
                run = loaded.resume(answer(&call));
            }
            Event::Ended(outcome) => break outcome,
            other => panic!("{other:?}"),
        }
    };
    assert_eq!(outcome.status(), Status::Ok, "{outcome:?}");
    let json = crate::support::steady_json(&outcome);
    let contents = Vec::from_iter(outcome.files().iter().map(|file| match file.contents() {
        Some(contents) => contents.to_vec(),
        None => std::fs::read(folder.path().join(file.path())).unwrap(),
    }));
    let calls = std::mem::take(&mut *calls.lock().unwrap());
    (json, asked, calls, streamed, contents)
}

#[test]
fn a_run_that_is_saved_at_every_call_ends_as_one_that_never_paused() {
    let hosts = [Hosts::new(false), Hosts::new(true)];
    let config = Config {
        cases: 16,
        failure_persistence: None,
        max_shrink_iters: 16,
        ..Config::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let programs = (
        prop::collection::vec(prop::sample::select(STATEMENTS), 4..12),
        any::<bool>(),
    );
    let result = runner.run(&programs, |(statements, has_workspace)| {
        let head = "import asyncio, os, random, secrets, sys, tempfile, time, uuid\nstate = [0]; log = open('log', 'a')";
        let code = format!("{head}\n{}\nask(state)\nstate", statements.join("\n"));
        prop_assert_eq!(witness(&code, &hosts[usize::from(has_workspace)], true), witness(&code, &hosts[usize::from(has_workspace)], false));
        Ok(())
    });
    result.unwrap();
}
