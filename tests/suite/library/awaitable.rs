//! Host functions that a snippet awaits, so that their calls overlap.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::time::Duration;

use snipbox::{Event, Finish, HostError, Limit, Snippet, Value};

use super::asynchronous::block_on;
use super::driven::{WAITS, next_call, to_the_end};
use super::repr;

const GATHER: &str = "import asyncio\nsum(await asyncio.gather(*map(meet, range(20))))";

at_every_level! {
    // No call returns until all twenty have begun.
    fn twenty_gathered_calls_overlap(level) {
        let sandbox = level.script().build().unwrap();
        let everyone = Barrier::new(20);
        let blocking = Snippet::new(GATHER).awaitable_function("meet", ["n"], move |n: u32| {
            everyone.wait();
            Ok(n)
        });
        assert_eq!(repr(sandbox.run(blocking)), "190");

        let everyone = Arc::new(tokio::sync::Barrier::new(20));
        let sandbox = level.script().awaitable_dynamic_function("meet", ["n"], move |mut values: Vec<Value>| {
            let everyone = everyone.clone();
            async move {
                everyone.wait().await;
                Ok(values.remove(0))
            }
        });
        let sandbox = sandbox.build().unwrap();
        assert_eq!(repr(block_on(sandbox.run_async(GATHER))), "190");
        assert_eq!(repr(sandbox.run(GATHER)), "190");
    }

    fn a_driver_answers_in_any_order_and_hears_of_a_cancelled_task(level) {
        let sandbox = level.script().declare_awaitable_function("ask").build().unwrap();
        let code = "
import asyncio
tasks = [asyncio.create_task(ask(n)) for n in range(3)]
done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
tasks[1].cancel()
try: await tasks[0]
except KeyError: done = done.pop().result()
done";
        for wait in WAITS {
            let mut run = sandbox.start(code).unwrap();
            let calls = [(); 3].map(|()| next_call(&mut run, wait));
            run.answer(calls[2].id, Ok("last".into()));
            assert!(matches!(wait(&mut run), Ok(Event::Withdrawn(id)) if id == calls[1].id));
            run.answer(calls[0].id, Err(HostError::new("KeyError", "")));
            assert_eq!(repr(Ok(to_the_end(&mut run, wait).0)), "'last'");
        }
    }

    fn cancelling_a_task_drops_its_future_and_leaves_a_blocking_call_behind(level) {
        let held = Arc::new(());
        let (for_future, for_count) = (Arc::downgrade(&held), Arc::downgrade(&held));
        let (_release, released) = mpsc::channel::<()>();
        let released = Mutex::new(released);
        let sandbox = level.script()
            .awaitable_function("never", [], move || {
                let held = for_future.upgrade();
                async move { Ok((std::future::pending::<u8>().await, held.is_some())) }
            })
            .awaitable_function("stuck", [], move || Ok(released.lock().unwrap().recv().is_ok()))
            .function("futures", [], move || Ok(for_count.strong_count() - 1));
        let code = "
import asyncio
task = asyncio.create_task(never())
while futures() == 0: await asyncio.sleep(0.001)
task.cancel()
await asyncio.wait([task])
try: await asyncio.wait_for(stuck(), 0.05)
except asyncio.TimeoutError: left = futures()
left";
        assert_eq!(repr(sandbox.build().unwrap().run(code)), "0");
    }

    fn calls_past_the_cap_wait_their_turn(level) {
        let (in_flight, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
        let (counted, seen) = (in_flight.clone(), most.clone());
        let sandbox = level.script().awaitable_function("meet", ["n"], move |n: u32| {
            seen.fetch_max(counted.fetch_add(1, SeqCst) + 1, SeqCst);
            crate::support::eventually(|| seen.load(SeqCst) >= 64);
            counted.fetch_sub(1, SeqCst);
            Ok(n)
        });
        assert_eq!(repr(sandbox.build().unwrap().run(GATHER.replace("20", "300"))), "44850");
        assert_eq!((most.load(SeqCst), in_flight.load(SeqCst)), (64, 0));
    }

    fn an_awaited_call_can_finish_the_run_and_the_timeout_holds(level) {
        let sandbox = level.script()
            .awaitable_function("never", [], || async { Ok(std::future::pending::<u8>().await) })
            .awaitable_function("done", ["n"], |n: u8| Ok(Finish(n)));
        let sandbox = sandbox.build().unwrap();
        let mut session = sandbox.session();
        assert_eq!(repr(session.run("kept = 1\nawait done(2)")), "2");
        assert_eq!(repr(session.run("import asyncio\nawait asyncio.gather(never(), done(3))")), "3");
        let code = "
async def linger():
    try: await never()
    finally: print('late'); await done(0)
async def main():
    await asyncio.gather(linger(), linger(), linger(), done(4))
asyncio.run(main())";
        assert_eq!(repr(session.run(code)), "4");
        let next = session.run("asyncio.run(asyncio.sleep(0)); garbage = [[] for _ in range(100_000)]\nkept").unwrap();
        assert_eq!((next.stdout(), next.stderr()), ("", ""));
        assert_eq!(repr(Ok(next)), "1");
        assert_eq!(repr(session.run("await asyncio.sleep(0)\nlen(asyncio.all_tasks())")), "1");
        let mut brief = sandbox.limits();
        brief.timeout = Duration::from_millis(300);
        let code = "while True:\n    try: await never()\n    except BaseException: pass";
        assert_eq!(session.run(Snippet::new(code).limits(brief)).unwrap().limit(), Some(Limit::Timeout));
    }
}
