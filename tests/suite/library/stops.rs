//! A stop ends the snippet, and leaves its session and its files.

use std::time::Duration;

use snipbox::{CancelHandle, Finish, Limit, Outcome, Session, Snippet, Status};

use super::{Level, repr};

/// Runs `code` until it calls `stop()`, and cancels it as it goes on from there.
#[track_caller]
fn cancelled(session: &mut Session, code: &str) -> Outcome {
    let handle = CancelHandle::new();
    let for_later = handle.clone();
    let stop = move || {
        let handle = for_later.clone();
        std::thread::spawn(move || {
            // The tests hold wherever the cancel falls after the call.
            std::thread::sleep(Duration::from_millis(30));
            handle.cancel();
        });
        Ok(())
    };
    let snippet = Snippet::new(code).function("stop", [], stop);
    let never = snippet.awaitable_function("never", [], || async {
        Ok(std::future::pending::<u8>().await)
    });
    let outcome = session.run(never.cancel_handle(handle)).unwrap();
    assert_eq!(outcome.status(), Status::Cancelled, "{code}\n{outcome:?}");
    outcome
}

/// `code` must leave the session so that `check` is true, and prints only what it means to.
#[track_caller]
fn survives(session: &mut Session, code: &str, check: &str) {
    assert!(!cancelled(session, code).state_lost(), "{code}");
    let next = session.run(format!("print('next')\n{check}")).unwrap();
    assert_eq!((next.stdout(), next.stderr()), ("next\n", ""), "{code}");
    assert_eq!(repr(Ok(next)), "True", "{code}");
}

fn session(level: &Level) -> Session {
    level.script().build().unwrap().session()
}

at_every_level! {
    fn each_limit_leaves_the_variables_and_files(level) {
        let sandbox = level.script().build().unwrap();
        let mut session = sandbox.session();
        session.write("upload", "kept").unwrap();
        assert_eq!(repr(session.run("import time\nrows = 3")), "None");
        let short = Duration::from_millis(100);
        for (code, limit) in [
            ("while True: pass", Limit::Timeout),
            ("time.sleep(999)", Limit::Timeout),
            ("while True: pass", Limit::CpuTime),
            ("while True: print('x' * 999)", Limit::MaxOutput),
            ("while True: tool()", Limit::MaxHostCalls),
        ] {
            let mut limits = sandbox.limits();
            match limit {
                Limit::Timeout => limits.timeout = short,
                Limit::CpuTime => limits.cpu_time = Some(short),
                _ => limits.max_host_calls = Some(3),
            }
            let stopped = session.run(Snippet::new(code).limits(limits).function("tool", [], || Ok(1))).unwrap();
            assert_eq!((stopped.limit(), stopped.state_lost()), (Some(limit), false), "{code}");
            let next = session.run("rows, open('upload').read()").unwrap();
            assert_eq!((next.stdout(), next.state_lost()), ("", false));
            assert_eq!(repr(Ok(next)), "(3, 'kept')");
        }
    }

    fn a_stop_keeps_what_the_snippet_had_done(level) {
        let mut session = session(&level);
        for wait in [
            "while True: pass",
            "while True:\n    try:\n        while True: pass\n    except BaseException: pass",
            "class Body:\n    while True: pass",
            "async def spin():\n    while True: pass\nawait spin()",
            "await never()",
            "class Shown:\n    def __repr__(self):\n        while True: pass\nShown()",
        ] {
            survives(&mut session, &format!("done = 1\nstop()\n{wait}"), "done, was = 0, done\nwas == 1");
        }
        let outcome = cancelled(&mut session, "def work():
    with open('out', 'w') as out:
        out.write('so far'), stop()
        while True: pass
work()");
        assert_eq!(outcome.file("out"), Some(&b"so far"[..]));
        assert_eq!(session.read("out").unwrap(), b"so far");
    }

    fn no_task_outlives_a_stop(level) {
        let mut session = session(&level);
        let code = "import asyncio
log, lock, queue = [], asyncio.Lock(), asyncio.Queue()
async def hold():
    try:
        async with lock: await never()
    finally: print('spilt')
async def tick():
    while True:
        log.append(1)
        await asyncio.sleep(0.001)
tasks = [asyncio.create_task(it) for it in (hold(), hold(), tick(), queue.get())]
await asyncio.sleep(0.002)
stop()
await asyncio.gather(*tasks)";
        let check = "before = len(log)
queue.put_nowait(7)
async def take():
    async with lock: await asyncio.sleep(0.01)
await asyncio.gather(take(), take())
tasks_are_done = all(task.done() for task in tasks)
del tasks
tasks_are_done and len(log) == before and await queue.get() == 7";
        survives(&mut session, code, check);
        let code = "async def main():\n    stop()\n    await asyncio.sleep(999)\nasyncio.run(main())";
        survives(&mut session, code, "asyncio.run(asyncio.sleep(0, True))");
    }

    fn a_stop_leaves_no_with_block_in_force(level) {
        let mut session = session(&level);
        let code = "import contextlib, decimal, io, os, random, threading, warnings
from unittest import mock
lock, slots, earlier = threading.Lock(), threading.Semaphore(), threading.Lock()
earlier.acquire()";
        assert_eq!(repr(session.run(code)), "True");
        let code = "with lock, slots, contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
    with decimal.localcontext() as context, warnings.catch_warnings(), mock.patch('random.random', int):
        context.prec = 2
        warnings.simplefilter('error'), stop()
        while True: pass";
        let check = "all([
    lock.acquire(False), slots.acquire(False), earlier.locked(),
    decimal.getcontext().prec == 28, random.random is not int,
    warnings.warn('ignored', ImportWarning) is None,
])";
        survives(&mut session, code, check);
    }

    fn a_stop_leaves_no_stream_replaced_and_no_repr_under_way(level) {
        let code = "import dataclasses, io, sys
class Slow:
    def __repr__(self):
        if is_slow: stop()
        while is_slow: pass
        return 'slow'
@dataclasses.dataclass
class Box:
    held: Slow
box, is_slow, sys.stdout = Box(Slow()), True, io.StringIO()
repr(box)";
        survives(&mut session(&level), code, "is_slow = False\nrepr(box) == 'Box(held=slow)'");
    }

    fn a_stop_is_not_felt_by_the_next_run(level) {
        let sandbox = level.script().build().unwrap();
        let (mut session, mut limits) = (sandbox.session(), sandbox.limits());
        assert_eq!(repr(session.run("kept = 1")), "None");
        // Some of these end by themselves just as they are stopped.
        for microseconds in (1000..5000).step_by(250) {
            limits.timeout = Duration::from_micros(microseconds);
            assert!(!session.run(Snippet::new("sum(range(9999))").limits(limits)).unwrap().state_lost());
            assert_eq!(repr(session.run("sum(kept for _ in range(9999))")), "9999");
        }
    }
}

at_embedded_levels! {
    fn a_stop_during_an_import_leaves_it_whole(level) {
        let mut session = session(&level);
        let code = "stop()\nimport email.message, asyncio\nwhile True: pass";
        survives(&mut session, code, "import asyncio\nasyncio.run(asyncio.sleep(0, True))");
    }

    fn no_thread_outlives_a_stop(level) {
        let mut session = session(&level);
        let code = "import threading
from concurrent.futures import ThreadPoolExecutor
log, local, lock, pool = [], threading.local(), threading.RLock(), ThreadPoolExecutor(1)
local.name = 'main'
def spin():
    with lock:
        local.name = stop()
        while True: pass
threads = [threading.Thread(target=spin), threading.Thread(target=log.append, args=[1])]
for thread in threads: thread.start()
queued = pool.submit(log.append, 2)
threads[0].join()";
        let check = "pool.submit(int).result()
all([queued.cancelled(), local.name == 'main', lock.acquire(False), threading.current_thread() is threading.main_thread(),
    not any(thread.is_alive() for thread in threads), log == []])";
        survives(&mut session, code, check);
        assert_eq!(repr(session.run("log")), "[]");

        let code = "import asyncio\nlock.release()\nawait asyncio.to_thread(spin)";
        survives(&mut session, code, "await asyncio.to_thread(bool, 1)");

        let code = "threading.Thread(target=log.append, args=[3]).start()\nend()";
        let finished = session.run(Snippet::new(code).function("end", [], || Ok(Finish(1))));
        assert_eq!((repr(finished), repr(session.run("log"))), ("1".into(), "[]".into()));
    }

    fn tidying_up_runs_none_of_the_snippet_s_code(level) {
        let mut session = session(&level);
        let code = "import threading
class Slots(threading.Semaphore):
    def release(self): log.append('ran')
log = []
with Slots():
    stop()
    while True: pass";
        survives(&mut session, code, "log == []");
    }

    fn a_single_run_that_is_stopped_hands_back_its_files(level) {
        let sandbox = level.script().max_output(5).build().unwrap();
        let code = "def work():
    open('closed', 'w').close()
    out = open('open', 'w')
    out.write('buffered')
    print('too much')
work()";
        let outcome = sandbox.run(code).unwrap();
        assert_eq!(outcome.limit(), Some(Limit::MaxOutput));
        assert_eq!((outcome.file("closed"), outcome.file("open")), (Some(&b""[..]), Some(&b"buffered"[..])));
    }

    fn a_file_that_is_stopped_part_way_has_no_byte_twice(level) {
        let folder = tempfile::tempdir().unwrap();
        for builder in [level.script(), level.script().workspace(folder.path())] {
            let mut session = builder.build().unwrap().session();
            for _ in 0..5 {
                let code = "def work():
    out = open('out', 'wb', 16)
    stop()
    for n in range(10 ** 6): out.write(b'%07d\\n' % n)
    while True: pass
work()";
                assert!(!cancelled(&mut session, code).state_lost());
                let text = String::from_utf8(session.read("out").unwrap()).unwrap();
                assert!(text.lines().enumerate().all(|(n, line)| format!("{n:07}").starts_with(line)));
            }
        }
    }

    fn stops_use_up_no_descriptors(level) {
        let mut session = level.script().max_output(1).build().unwrap().session();
        let code = "def work():\n    files = [open('a', 'w+') for _ in range(100)]\n    print('too much')\nwork()";
        for _ in 0..4 {
            assert_eq!(session.run(code).unwrap().limit(), Some(Limit::MaxOutput));
        }
    }
}

#[test]
fn a_stop_in_docker_may_fall_anywhere_in_the_event_loop() {
    let Some(level) = Level::docker() else { return };
    let mut session = session(&level);
    let code = "import asyncio
async def turn():
    while True: await asyncio.sleep(0)
tasks = [asyncio.create_task(turn()) for _ in range(5)]
stop()
await asyncio.gather(*tasks)";
    for _ in 0..10 {
        survives(&mut session, code, "all(task.done() for task in tasks)");
    }
}

#[test]
fn a_session_that_does_not_stop_in_docker_is_killed() {
    let Some(level) = Level::docker() else { return };
    let unrestricted = snipbox::Allowlist::preset("unrestricted").unwrap();
    let mut session = level
        .builder()
        .allowlist(unrestricted)
        .build()
        .unwrap()
        .session();
    for code in [
        "import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\nstop()\nwhile True: pass",
        "import threading, time\nthreading.Thread(target=time.sleep, args=[999]).start()\nstop()\nwhile True: pass",
    ] {
        assert!(cancelled(&mut session, code).state_lost(), "{code}");
    }
    let code =
        "import subprocess\nchild = subprocess.Popen(['sleep', '999'])\nstop()\nwhile True: pass";
    survives(&mut session, code, "child.poll() is not None");
}

#[test]
#[cfg(target_os = "linux")]
fn a_worker_that_is_stuck_in_a_native_call_is_killed_and_the_reply_names_its_files() {
    let folder = tempfile::tempdir().unwrap();
    let in_memory = Level::process().script();
    for (builder, loses_files) in [
        (in_memory.clone(), true),
        (in_memory.workspace(folder.path()), false),
    ] {
        let sandbox = builder.build().unwrap();
        let (mut session, mut limits) = (sandbox.session(), sandbox.limits());
        session.write("upload", "a").unwrap();
        assert_eq!(repr(session.run("n = (1 << 10 ** 7) - 1")), "None");
        limits.cpu_time = Some(Duration::from_millis(200));
        let outcome = session
            .run(Snippet::new("pow(n, n, n + 2)").limits(limits))
            .unwrap();
        assert_eq!(
            (outcome.limit(), outcome.state_lost()),
            (Some(Limit::CpuTime), true)
        );
        let reply = snipbox::Reply::new(&sandbox, &outcome, &snipbox::ReplyOptions::new(1000));
        assert_eq!(
            reply.text.contains("files in /sandbox are gone"),
            loses_files
        );
        assert_eq!(session.read("upload").is_err(), loses_files);
    }
}

#[test]
#[cfg(feature = "tokio")]
fn no_blocking_function_waits_for_a_thread() {
    let everyone = std::sync::Barrier::new(3);
    let meet = move || Ok(everyone.wait().is_leader());
    let sandbox = Level::in_process()
        .builder()
        .function("meet", [], meet)
        .build()
        .unwrap();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.max_blocking_threads(1).build().unwrap();
    let runs = futures::future::join_all([(); 3].map(|()| sandbox.run_async("meet()")));
    let mut values = Vec::from_iter(runtime.block_on(runs).into_iter().map(repr));
    values.sort();
    assert_eq!(values, ["False", "False", "True"]);
}
