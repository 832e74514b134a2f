//! Several calls at once, as a snippet's threads make them.

use snipbox::{Event, Limit, Run, Snippet, Value};

use crate::docker::harness::{builder, options_or_skip, unrestricted};
use crate::library::driven::{next_call, to_the_end};

#[test]
fn open_calls_are_answered_in_any_order() {
    let code = "
from concurrent.futures import ThreadPoolExecutor, as_completed
pool = ThreadPoolExecutor(4)
for future in as_completed([pool.submit(ask, n) for n in range(4)]):
    ask(future.result())";
    let sandbox = unrestricted(options_or_skip!());
    let mut run = sandbox
        .start(Snippet::new(code).declare_function("ask"))
        .unwrap();
    let open = [(); 4].map(|()| next_call(&mut run, Run::next_event));
    for index in [2, 3, 0, 1] {
        let answer = Value::Str(open[index].args[0].to_string());
        run.answer(open[index].id, Ok(answer.clone()));
        let passed_on = next_call(&mut run, Run::next_event);
        assert_eq!(passed_on.args, [answer]);
        run.answer(passed_on.id, Ok(Value::None));
    }
    assert!(to_the_end(&mut run, Run::next_event).0.error().is_none());
}

#[test]
fn an_interrupted_call_is_withdrawn_and_a_late_answer_goes_unheard() {
    let code = "
import signal
def interrupt(*_): raise TimeoutError
signal.signal(signal.SIGALRM, interrupt)
def impatiently():
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    try: ask()
    except TimeoutError: print()
impatiently()
impatiently()
ask()";
    let sandbox = unrestricted(options_or_skip!());
    let mut run = sandbox
        .start(Snippet::new(code).declare_function("ask"))
        .unwrap();
    let first = next_call(&mut run, Run::next_event);
    // The run has not seen that the snippet has given up, and so sends this.
    std::thread::sleep(std::time::Duration::from_millis(700));
    run.answer(first.id, Ok("late".into()));
    let (mut calls, mut withdrawn) = (Vec::new(), Vec::new());
    while calls.len() < 2 {
        match run.next_event().unwrap() {
            Event::Call(call) => calls.push(call.id),
            Event::Withdrawn(id) => withdrawn.push(id),
            event => assert!(matches!(event, Event::Output(..)), "{event:?}"),
        }
    }
    assert_eq!(withdrawn, calls[..1]);
    run.answer(calls[1], Ok("in time".into()));
    assert_eq!(
        to_the_end(&mut run, Run::next_event).0.into_value(),
        "in time".into()
    );
}

#[test]
fn open_calls_are_capped_and_a_finish_ends_them_all() {
    let code = "
import threading
def call():
    try: ask()
    except RuntimeError as error: print(error)
threads = [threading.Thread(target=call) for _ in range(257)]
for thread in threads: thread.start()
for thread in threads: thread.join()";
    let sandbox = builder(options_or_skip!().max_processes(300)).declare_function("ask");
    let mut run = sandbox.build().unwrap().start(code).unwrap();
    let open = [(); 256].map(|()| next_call(&mut run, Run::next_event));
    let refusal = run.next_event().unwrap();
    assert!(
        matches!(&refusal, Event::Output(_, text) if text.starts_with("256 host calls are open")),
        "{refusal:?}"
    );
    run.finish(open[7].id, 7.into());
    let (outcome, events) = to_the_end(&mut run, Run::next_event);
    assert_eq!(outcome.into_value(), 7.into());
    assert_eq!(
        events
            .iter()
            .filter(|it| matches!(it, Event::Withdrawn(_)))
            .count(),
        255
    );
}

#[test]
fn open_calls_and_unread_replies_count_toward_max_memory() {
    let sandbox = builder(options_or_skip!())
        .max_memory(64 << 20)
        .declare_function("ask");
    let sandbox = sandbox
        .function("fetch", [], || Ok("x".repeat(1 << 20)))
        .build()
        .unwrap();
    // It writes to the line itself, and reads nothing.
    let asks_on = "
import itertools, struct
def varint(n): return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)
def blob(data): return varint(len(data)) + data
line = open(901, 'wb')
for number in itertools.count():
    arguments = varint(bool(size)) + (b'Y' + blob(bytes(size))) * bool(size) + varint(0)
    call = b'q' + varint(number) + b'c' + blob(name.encode()) + arguments
    line.write(struct.pack('<Q', len(call)) + call)
    line.flush()";
    for (name, size) in [("ask", 1 << 20), ("fetch", 0)] {
        let snippet = Snippet::new(asks_on)
            .input("name", name)
            .input("size", size);
        let (outcome, events) = to_the_end(&mut sandbox.start(snippet).unwrap(), Run::next_event);
        assert_eq!(outcome.limit(), Some(Limit::MaxMemory), "{outcome:?}");
        assert!(events.len() <= 2 * 64);
    }
}
