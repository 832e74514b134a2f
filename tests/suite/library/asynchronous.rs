//! Awaited runs and async host functions.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use snipbox::{CancelHandle, Event, Limit, Sandbox, Snippet};
use tokio::runtime::Handle;
use tokio::sync::{Barrier, Notify, mpsc};

use super::repr;

/// One thread, so that a run which blocked the runtime would hang the test's other tasks.
pub fn block_on<F: Future>(future: F) -> F::Output {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    runtime.unwrap().block_on(future)
}

at_every_level! {
    fn an_awaited_run_leaves_the_runtime_free(level) {
        let signal = Arc::new(Notify::new());
        let awaited = Arc::clone(&signal);
        let sandbox = level.builder().function("wait", ["n"], move |n: u32| {
            let signal = Arc::clone(&awaited);
            async move {
                signal.notified().await;
                tokio::time::sleep(Duration::from_millis(1)).await;
                Ok(n + 1)
            }
        });
        let run = sandbox.build().unwrap().run_async("wait(41)");
        let outcome = block_on(async {
            let task = tokio::spawn(run);
            tokio::task::yield_now().await;
            signal.notify_one();
            task.await.unwrap()
        });
        assert_eq!(repr(outcome), "42");
    }

    fn dropping_the_future_stops_the_run(level) {
        let mut session = level.sandbox().session();
        let handle = CancelHandle::new();
        let (printed, mut prints) = mpsc::unbounded_channel();
        let snippet = Snippet::new("x = 1\nprint()\nwhile True: pass")
            .cancel_handle(handle.clone())
            .on_output(move |_, _| printed.send(()).unwrap());
        let next = block_on(async {
            tokio::select! {
                outcome = session.run_async(snippet) => panic!("{outcome:?}"),
                _ = prints.recv() => {}
            }
            let patience = crate::support::PATIENCE / 2;
            tokio::time::timeout(patience, session.run_async("x")).await.unwrap().unwrap()
        });
        assert!(!next.state_lost());
        assert_eq!(repr(Ok(next)), "1");
        assert!(!handle.is_cancelled());
    }

    fn runs_hold_no_blocking_thread_while_they_await_their_functions(level) {
        let everyone = Arc::new(Barrier::new(3));
        let sandbox = level.builder().function("meet", [], move || {
            let (everyone, not_send) = (everyone.clone(), Rc::new(1));
            async move {
                everyone.wait().await;
                Ok(tokio::task::spawn_blocking(|| 2).await? + *not_send)
            }
        });
        let sandbox = sandbox.build().unwrap();
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.max_blocking_threads(1).build().unwrap();
        for outcome in runtime.block_on(join_all([(); 3].map(|()| sandbox.run_async("meet()")))) {
            assert_eq!(repr(outcome), "3");
        }
    }

    fn callbacks_of_an_awaited_run_may_block(level) {
        // Each of these panics on a thread of the runtime.
        let wait = || Handle::current().block_on(tokio::time::sleep(Duration::from_millis(1)));
        let (printed, mut prints) = mpsc::channel(99);
        let snippet = Snippet::new("print(blocking(), awaited())")
            .function("blocking", [], move || { wait(); Ok(()) })
            .function("awaited", [], move || async move { wait(); Ok(()) })
            .on_output(move |_, text| printed.blocking_send(text.to_owned()).unwrap());
        assert_eq!(repr(block_on(level.sandbox().run_async(snippet))), "None");
        assert_eq!(std::iter::from_fn(|| prints.try_recv().ok()).collect::<String>(), "None None\n");
    }

    fn dropping_the_future_drops_its_function_s_future(level) {
        let mut session = level.sandbox().session();
        let (called, mut calls) = mpsc::unbounded_channel();
        let snippet = Snippet::new("x = 1\nnever()").function("never", [], move || {
            let called = called.clone();
            async move {
                called.send(())?;
                Ok(std::future::pending::<u8>().await)
            }
        });
        block_on(async {
            tokio::select! {
                outcome = session.run_async(snippet) => panic!("{outcome:?}"),
                _ = calls.recv() => {}
            }
        });
        assert_eq!(calls.blocking_recv(), None);
        assert_eq!(repr(session.run("x")), "1");
    }

    fn an_async_function_is_dropped_at_the_deadline(level) {
        let held = Arc::new(());
        let for_future = Arc::downgrade(&held);
        let snippet = Snippet::new("never()").function("never", [], move || {
            let held = for_future.upgrade();
            async move {
                std::future::pending::<()>().await;
                Ok(held.is_some())
            }
        });
        let sandbox = level.builder().timeout(Duration::from_secs(1)).build().unwrap();
        let outcome = block_on(sandbox.run_async(snippet)).unwrap();
        assert_eq!(outcome.limit(), Some(Limit::Timeout));
        assert_eq!(Arc::strong_count(&held), 1);
    }
}

#[test]
fn an_awaited_run_needs_no_runtime() {
    let sandbox = Sandbox::builder().function("two", [], || async { Ok(2) });
    let run = sandbox.build().unwrap().run_async("two() + 1");
    assert_eq!(repr(futures::executor::block_on(run)), "3");
}

#[test]
fn an_async_function_that_blocks_holds_up_no_other_run() {
    const RUNS: usize = 8;
    let everyone = Arc::new(std::sync::Barrier::new(RUNS));
    let sandbox = Sandbox::builder().timeout(crate::support::PATIENCE);
    let sandbox = sandbox.function("meet", [], move || {
        let everyone = everyone.clone();
        async move { Ok(everyone.wait().is_leader()) }
    });
    let sandbox = sandbox.build().unwrap();
    let outcomes = block_on(join_all([(); RUNS].map(|()| sandbox.run_async("meet()"))));
    let leaders = outcomes.into_iter().map(repr).filter(|it| it == "True");
    assert_eq!(leaders.count(), 1);
}

#[test]
fn a_task_that_has_used_up_its_budget_can_still_wait_for_a_run() {
    let sandbox = Sandbox::new().unwrap();
    block_on(async {
        while tokio::task::coop::has_budget_remaining() {
            tokio::task::coop::consume_budget().await;
        }
        let mut sessions = [(); 40].map(|()| sandbox.session());
        // More than there are idle interpreters, so some wait for a permit to boot one.
        for session in &mut sessions {
            let mut run = session.start("1").unwrap();
            let event = run.next_event_within(crate::support::PATIENCE).unwrap();
            assert!(matches!(event, Some(Event::Ended(_))), "{event:?}");
        }
    });
}

#[test]
fn a_closure_may_own_a_runtime() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    let snippet =
        Snippet::new("two()").function("two", [], move || Ok(runtime.block_on(async { 2 })));
    assert_eq!(
        repr(block_on(Sandbox::new().unwrap().run_async(snippet))),
        "2"
    );
}

#[test]
fn runs_that_block_their_steps_delay_no_other_run_s_deadline() {
    const BLOCKED: usize = 8;
    let sandbox = Sandbox::new().unwrap();
    let (entered, mut entries) = mpsc::unbounded_channel();
    let released = Arc::new(std::sync::Barrier::new(BLOCKED + 1));
    let blocked = [(); BLOCKED].map(|()| {
        let (entered, released) = (entered.clone(), released.clone());
        sandbox.run_async(Snippet::new("print()").on_output(move |_, _| {
            entered.send(()).unwrap();
            released.wait();
        }))
    });
    let mut brief = sandbox.limits();
    brief.timeout = Duration::from_millis(100);
    let runaway = async {
        for _ in 0..BLOCKED {
            entries.recv().await;
        }
        let outcome = sandbox.run_async(Snippet::new("while True: pass").limits(brief));
        let outcome = outcome.await;
        released.wait();
        outcome
    };
    let (_, outcome) = block_on(futures::future::join(join_all(blocked), runaway));
    assert_eq!(outcome.unwrap().limit(), Some(Limit::Timeout));
}
