use std::time::Duration;

use snipbox::{Limit, Status};

use super::{builder, run};

const MIB: u64 = 1 << 20;

#[test]
fn timeout_stops_a_long_sleep_and_keeps_the_output() {
    let code = "import time\nprint('before')\ntime.sleep(0.05)\nprint('after')";
    assert_eq!(run(builder(), code).stdout(), "before\nafter\n");
    let stopped = run(
        builder().timeout(Duration::from_secs(2)),
        "import time\nprint('before')\ntime.sleep(600)",
    );
    assert_eq!(
        (stopped.limit(), stopped.stdout()),
        (Some(Limit::Timeout), "before\n")
    );
}

#[test]
fn max_memory_counts_the_total() {
    let blocks = |count| {
        run(
            builder().max_memory(32 * MIB),
            &format!("kept = [bytes(1 << 20) for _ in range({count})]"),
        )
    };
    assert_eq!(blocks(31).status(), Status::Ok);
    assert_eq!(blocks(33).limit(), Some(Limit::MaxMemory));
}

#[test]
fn max_memory_does_not_count_what_was_freed() {
    let code = "for _ in range(200):\n    block = bytes(8 << 20)";
    assert_eq!(
        run(builder().max_memory(32 * MIB), code).status(),
        Status::Ok
    );
}

#[test]
fn max_memory_does_not_count_garbage_in_cycles() {
    let code = "for _ in range(3000):\n    cycle = [bytes(100_000)]\n    cycle.append(cycle)";
    assert_eq!(
        run(builder().max_memory(32 * MIB), code).status(),
        Status::Ok
    );
}

#[test]
fn max_memory_counts_what_a_session_keeps() {
    let sandbox = builder().max_memory(32 * MIB).build().unwrap();
    let mut session = sandbox.session();
    assert_eq!(
        session.run("first = bytes(20 << 20)").unwrap().status(),
        Status::Ok
    );
    assert_eq!(
        session.run("second = bytes(20 << 20)").unwrap().limit(),
        Some(Limit::MaxMemory)
    );
}

#[test]
fn max_output_counts_both_streams() {
    let code = "import sys\nprint('1234')\nsys.stderr.write('56789')";
    assert_eq!(run(builder().max_output(10), code).status(), Status::Ok);
    let stopped = run(builder().max_output(9), code);
    assert_eq!(
        (stopped.limit(), stopped.stdout(), stopped.stderr()),
        (Some(Limit::MaxOutput), "1234\n", "5678")
    );
}

#[test]
fn max_source_counts_bytes() {
    assert_eq!(run(builder().max_source(4), "'é'").status(), Status::Ok);
    assert_eq!(
        run(builder().max_source(3), "'é'").limit(),
        Some(Limit::MaxSource)
    );
}

#[test]
fn max_recursion_counts_the_top_level_and_raises() {
    let dive = |depth| {
        run(
            builder().max_recursion(50),
            &format!("def dive(n):\n    n > 1 and dive(n - 1)\ndive({depth})"),
        )
    };
    assert_eq!(dive(49).status(), Status::Ok);
    assert_eq!(dive(50).error().unwrap().type_name(), "RecursionError");
}

#[test]
fn a_snippet_cannot_raise_max_recursion() {
    let code = "import sys\nsys.setrecursionlimit(10**6)\nprint(sys.getrecursionlimit())";
    assert_eq!(run(builder().max_recursion(200), code).stdout(), "200\n");
}

#[test]
fn the_stack_has_room_for_max_recursion_calls_through_native_code() {
    let code = "class Node:\n    def __init__(self, n):\n        n and list(map(Node, [n - 1]))\nNode(9990)";
    assert_eq!(
        run(builder().max_recursion(10_000), code).summary(),
        "Code executed successfully"
    );
}
