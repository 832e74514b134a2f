//! `await` at the top level, and host calls that are awaited.

use snipbox::{Allowlist, Event, Run, Snippet, Value};

use crate::docker::harness::{builder, options_or_skip, printed, session_under, unrestricted};
use crate::library::driven::{next_call, to_the_end};
use crate::support::assert_contains;

#[test]
fn a_session_awaits_on_one_loop_and_no_task_outlives_its_run() {
    let mut session = session_under(options_or_skip!(), "extends = 'script'");
    let start =
        "import asyncio, contextvars\nqueue, name = asyncio.Queue(), contextvars.ContextVar('')";
    printed(session.run(start));
    let code = "
async def wait():
    try: await queue.get()
    finally: print('cancelled')
task = asyncio.ensure_future(wait())
asyncio.get_running_loop().call_later(0.05, print, 'late')
name.set('kept')
await asyncio.sleep(0)";
    assert_eq!(printed(session.run(code)), "cancelled\n");
    let code = "
asyncio.get_running_loop().call_later(0.1, queue.put_nowait, 7)
print(await queue.get(), name.get(), task.cancelled())";
    assert_eq!(printed(session.run(code)), "7 kept True\n");
    let outcome = session.run("await asyncio.sleep(0)\n1 / 0").unwrap();
    assert_eq!(
        (outcome.error().unwrap().line(), outcome.stderr()),
        (Some(2), "")
    );
    let outcome = session.run("await asyncio.sleep(0)\nexit()").unwrap();
    assert_eq!((outcome.error(), outcome.stderr()), (None, ""));
}

#[test]
fn a_call_is_awaited_without_asyncio_too() {
    let sandbox = builder(options_or_skip!()).allowlist(Allowlist::default());
    let sandbox = sandbox.awaitable_function("double", ["n"], |n: i64| Ok(2 * n));
    let outcome = sandbox
        .build()
        .unwrap()
        .run("[await double(n) for n in range(3)]");
    assert_eq!(outcome.unwrap().value().to_string(), "[0, 2, 4]");
}

#[test]
fn calls_overlap_up_to_the_cap_beside_blocking_ones_and_can_be_cancelled() {
    let code = "
import asyncio
tasks = [asyncio.ensure_future(fetch(n)) for n in range(66)]
await asyncio.sleep(0)
ask()
tasks[1].cancel()
done, _ = await asyncio.wait(tasks[2:], return_when=asyncio.FIRST_COMPLETED)
await tasks[0], done.pop().result()";
    let snippet = Snippet::new(code).declare_function("ask");
    let sandbox = unrestricted(options_or_skip!());
    let mut run = sandbox
        .start(snippet.declare_awaitable_function("fetch"))
        .unwrap();
    let open = [(); 65].map(|()| next_call(&mut run, Run::next_event));
    assert_eq!(open[64].name, "ask");
    run.answer(open[0].id, Ok("first".into()));
    run.answer(open[64].id, Ok(Value::None));
    let (mut withdrawn, mut queued) = (Vec::new(), Vec::new());
    while queued.len() < 2 {
        match run.next_event().unwrap() {
            Event::Withdrawn(id) => withdrawn.push(id),
            Event::Call(call) => queued.push(call.id),
            event => panic!("{event:?}"),
        }
    }
    assert_eq!(withdrawn, [open[1].id]);
    run.answer(queued[1], Ok("last".into()));
    let (outcome, events) = to_the_end(&mut run, Run::next_event);
    assert_eq!(outcome.value().to_string(), "('first', 'last')");
    assert_eq!((events.len(), outcome.stderr()), (63, ""));
}

#[test]
fn a_finish_gets_past_tasks_that_catch_everything_and_keeps_the_session() {
    let sandbox = unrestricted(options_or_skip!());
    let mut session = sandbox.session();
    let code = "
import asyncio
kept = 1
await asyncio.gather(done(), asyncio.sleep(99), return_exceptions=True)
kept = 2";
    let snippet = Snippet::new(code).declare_awaitable_function("done");
    let mut run = session.start(snippet).unwrap();
    let call = next_call(&mut run, Run::next_event);
    run.finish(call.id, 7.into());
    assert_eq!(
        to_the_end(&mut run, Run::next_event).0.into_value(),
        7.into()
    );
    drop(run);
    assert_eq!(session.run("kept").unwrap().into_value(), 1.into());
}

#[test]
fn a_coroutine_that_is_never_awaited_says_so_on_its_line() {
    let options = options_or_skip!();
    let outcome = session_under(options.clone(), "extends = 'minimal'")
        .run("async def main(): pass\n\nmain()")
        .unwrap();
    let warning = "RuntimeWarning: coroutine 'main' was never awaited";
    assert_contains(outcome.stderr(), &format!("<snippet-1>:3: {warning}"));
    let outcome = unrestricted(options).run("async def main(): pass\nheld = main()");
    assert_contains(outcome.unwrap().stderr(), warning);
}
