//! Runs that their caller steps and answers.

use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::executor::block_on;
use snipbox::{
    Call, CancelHandle, Error, Event, HostError, Limit, Outcome, Run, Sandbox, Snippet, Status,
    Stream, Value,
};

use super::{raised, repr};
use crate::support::assert_contains;

pub type Wait = fn(&mut Run) -> Result<Event, Error>;

/// Each way to wait for an event.
pub const WAITS: [Wait; 3] = [Run::next_event, briefly_again_and_again, by_polling];

fn briefly_again_and_again(run: &mut Run) -> Result<Event, Error> {
    loop {
        if let Some(event) = run.next_event_within(Duration::from_millis(1))? {
            return Ok(event);
        }
    }
}

/// It hangs unless the run wakes its waker.
fn by_polling(run: &mut Run) -> Result<Event, Error> {
    block_on(poll_fn(|context| run.poll_event(context)))
}

#[track_caller]
pub fn next_call(run: &mut Run, wait: Wait) -> Call {
    match wait(run).unwrap() {
        Event::Call(call) => call,
        other => panic!("{other:?}"),
    }
}

/// The outcome, and the events before it.
pub fn to_the_end(run: &mut Run, wait: Wait) -> (Outcome, Vec<Event>) {
    let mut events = Vec::new();
    loop {
        match wait(run).unwrap() {
            Event::Ended(outcome) => return (outcome, events),
            event => events.push(event),
        }
    }
}

at_every_level! {
    fn a_caller_answers_calls_and_gets_output_as_events(level) {
        let sandbox = level.builder().declare_function("ask").function("twice", ["n"], |n: u8| Ok(n * 2));
        let sandbox = sandbox.build().unwrap();
        let code = "
first = ask(twice(1), key='k')
try: ask()
except KeyError as error: print(first, error)
try: ask()
except TypeError: stop(3)";
        for wait in WAITS {
            let streamed = Arc::new(Mutex::new(String::new()));
            let seen = streamed.clone();
            let snippet = Snippet::new(code).declare_function("stop");
            let snippet = snippet.on_output(move |_, text| seen.lock().unwrap().push_str(text));
            let mut run = sandbox.start(snippet).unwrap();
            let call = next_call(&mut run, wait);
            assert_eq!((&*call.name, &*call.args), ("ask", &[2.into()][..]));
            assert_eq!(call.kwargs, [("key".into(), "k".into())]);
            assert!(run.answer(call.id, Ok("yes".into())));
            assert!(!run.answer(call.id, Ok("twice".into())));

            let call = next_call(&mut run, wait);
            run.answer(call.id, Err(HostError::new("KeyError", "no")));
            let mut printed = String::new();
            let call = loop {
                match wait(&mut run).unwrap() {
                    Event::Output(Stream::Stdout, text) => printed.push_str(&text),
                    Event::Call(call) => break call,
                    other => panic!("{other:?}"),
                }
            };
            assert_eq!((&*printed, &**streamed.lock().unwrap()), ("yes 'no'\n", "yes 'no'\n"));
            run.answer(call.id, Ok(Value::Set(vec![Value::List(vec![])])));

            let mut call = next_call(&mut run, wait);
            run.finish(call.id, call.args.remove(0));
            let (outcome, _) = to_the_end(&mut run, wait);
            assert_eq!((outcome.finished_by(), outcome.stdout()), (Some("stop"), &*printed));
            assert_eq!(outcome.into_value(), 3.into());
            assert!(matches!(wait(&mut run), Err(Error::RunEnded)));
        }
    }

    fn the_deadline_and_a_cancel_end_a_run_that_waits_or_computes(level) {
        let sandbox = level.builder().declare_function("ask").build().unwrap();
        let mut brief = sandbox.limits();
        brief.timeout = Duration::from_millis(500);
        for wait in WAITS {
            let mut run = sandbox.start(Snippet::new("ask()").limits(brief)).unwrap();
            let call = next_call(&mut run, wait);
            let (outcome, events) = to_the_end(&mut run, wait);
            assert_eq!(outcome.limit(), Some(Limit::Timeout));
            assert!(matches!(events[..], [Event::Withdrawn(id)] if id == call.id), "{events:?}");
            assert!(!run.answer(call.id, Ok(Value::None)));

            let cancel = CancelHandle::new();
            let snippet = Snippet::new("print()\nwhile True: pass").cancel_handle(cancel.clone());
            let mut run = sandbox.start(snippet).unwrap();
            assert!(matches!(wait(&mut run), Ok(Event::Output(..))));
            assert!(run.next_event_within(Duration::from_millis(20)).unwrap().is_none());
            std::thread::spawn(move || cancel.cancel());
            assert_eq!(to_the_end(&mut run, wait).0.status(), Status::Cancelled);
        }
    }

    fn one_thread_polls_many_runs_with_large_values(level) {
        let echo = |values: Vec<Value>| async { Ok(Value::List(values)) };
        let sandbox = level.builder().dynamic_function("echo", ["text"], echo).build().unwrap();
        let run_with = async |letter: &str| {
            let text = Value::Str(letter.repeat(1 << 20));
            let snippet = Snippet::new("echo(text)[0]").input_value("text", text.clone());
            let mut run = sandbox.start(snippet).unwrap();
            let event = poll_fn(|context| run.poll_event(context)).await.unwrap();
            assert!(matches!(event, Event::Ended(outcome) if *outcome.value() == text));
        };
        block_on(futures::future::join_all(["a", "b", "c"].map(run_with)));
    }

    fn a_session_has_one_run_at_a_time_and_a_dropped_one_keeps_its_state(level) {
        let mut session = level.builder().declare_function("ask").build().unwrap().session();
        let mut run = session.start("x = ask()").unwrap();
        let call = next_call(&mut run, by_polling);
        assert!(matches!(session.run("x"), Err(Error::SessionBusy)));
        std::thread::spawn(move || {
            run.answer(call.id, Ok(1.into()));
            assert!(!to_the_end(&mut run, by_polling).0.state_lost());
        })
        .join()
        .unwrap();
        drop(session.start("x = 2").unwrap());
        assert_eq!(repr(session.run("x")), "1");
        assert_contains(&raised(&mut session, "ask()"), "RuntimeError: ask() is only declared");

        for wait in WAITS {
            let mut run = session.start("x = 1\nask()").unwrap();
            next_call(&mut run, wait);
            drop(run);
            let next = session.run("x").unwrap();
            assert_eq!((next.state_lost(), next.status()), (false, Status::Ok));
        }
    }
}

#[test]
fn a_run_can_move_to_another_thread() {
    fn movable<T: Send + 'static>() {}
    movable::<(Run, Event)>();
    let refused = Sandbox::new()
        .unwrap()
        .start(Snippet::new("").declare_function("no name"));
    assert!(matches!(refused, Err(Error::Name { .. })));
}
