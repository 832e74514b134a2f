//! The supervisor's count of processor time, and the line on which it stops a run.

use std::time::Duration;

use snipbox::{Limit, Snippet};

use super::harness::{builder, eventually, options_or_skip, printed};

#[test]
fn processor_time_is_each_runs_own_and_covers_processes_that_have_gone() {
    let sandbox = builder(options_or_skip!().cpus(1.0)).cpu_time(Duration::from_secs(1));
    let mut session = sandbox.build().unwrap().session();
    let define = "
import os, signal, time
def work(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until: pass
time.sleep(1.2)";
    printed(session.run(define));
    for _ in 0..3 {
        printed(session.run("work(0.4)"));
    }
    // The kernel credits an ignored child's time to no process.
    let code = "
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
while True:
    if not os.fork():
        work(0.02)
        os._exit(0)
    time.sleep(0.04)";
    assert_eq!(session.run(code).unwrap().limit(), Some(Limit::CpuTime));
}

#[test]
fn a_run_names_its_line_even_from_inside_a_native_call() {
    let sandbox = builder(options_or_skip!().cpus(1.0)).cpu_time(Duration::from_millis(300));
    let sandbox = sandbox.build().unwrap();
    let code = "def spin():\n    return sum(range(10**15))\nspin()";
    // On a busy machine it may be killed before it has had its say.
    eventually("it named its line", || {
        let outcome = sandbox
            .run(Snippet::new(code).filename("\"é€\".py"))
            .unwrap();
        assert_eq!(outcome.limit(), Some(Limit::CpuTime));
        outcome.line() == Some(2)
    });
}
