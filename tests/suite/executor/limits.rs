//! The limits hold in the executor's frames as in RustPython's.

use std::time::Duration;

use snipbox::Limit;

use super::builder;
use crate::support::snipbox;

#[test]
fn recursion_reaches_the_limit_and_no_further() {
    let ways = [
        "def down(n):\n global depth\n depth = n\n down(n + 1)",
        "def down(n):\n global depth\n depth = n\n list(map(down, [n + 1]))",
        "def down(n):\n global depth\n depth = n\n sum(down(n + 1) for _ in 'a')",
        "def down(n):\n global depth\n depth = n\n max([n + 1], key=down)",
        "def down(n):\n global depth\n depth = n\n down(*[n + 1], **{})",
        "def down(n):\n global depth\n depth = n\n a, = map(down, [n + 1])",
        "def steps(n):\n global depth\n depth = n\n yield from steps(n + 1)\ndef down(n): next(steps(n))",
        "def steps(n):\n global depth\n depth = n\n yield steps(n + 1).send(None)\ndef down(n): next(steps(n))",
        "class down:\n def __init__(self, n):\n  global depth\n  depth = n\n  down(n + 1)",
    ];
    for max_recursion in [50, 10_000] {
        let sandboxes =
            [true, false].map(|on| builder(on).max_recursion(max_recursion).build().unwrap());
        for way in ways {
            let code = format!(
                "{way}\nfor _ in 'a':\n try: down(0)\n except RecursionError: print(depth)"
            );
            let [on, off] = sandboxes
                .each_ref()
                .map(|it| it.run(&*code).unwrap().stdout().to_owned());
            assert_eq!(on, off, "{way}");
            assert!(
                on.trim().parse::<u32>().unwrap() >= max_recursion / 2 - 2,
                "{way}: {on}"
            );
        }
    }
}

#[test]
fn a_timeout_stops_every_kind_of_loop_and_no_handler_runs() {
    let sandbox = builder(true)
        .timeout(Duration::from_millis(100))
        .build()
        .unwrap();
    for body in [
        "while True: pass",
        "for _ in range(10**18): pass",
        "sum(0 for _ in range(10**18))",
        "max(range(10**18))",
        "def both(n): return n and both(n - 1) + both(n - 1)\n  both(99)",
        "items = [0]\n  for item in items: items.append(items.pop(0)); items.append(0)",
    ] {
        let code = format!("def main():\n try:\n  {body}\n finally:\n  print('ran')\nmain()");
        let outcome = sandbox.run(code).unwrap();
        assert_eq!(
            (outcome.limit(), outcome.stdout()),
            (Some(Limit::Timeout), ""),
            "{body}"
        );
    }
}

#[test]
fn a_stopped_run_names_the_same_line() {
    let sandboxes = [true, false].map(|on| {
        builder(on)
            .max_output(100)
            .max_memory(16 << 20)
            .build()
            .unwrap()
    });
    for (code, line) in [
        ("for _ in range(99):\n pass\n print('flood')", 3),
        (
            "def inner():\n print('flood')\ndef outer():\n sum(inner() or 0 for _ in range(99))\nouter()",
            2,
        ),
        ("def grow(text):\n while True:\n  text *= 2\ngrow('x')", 3),
    ] {
        let lines = sandboxes.each_ref().map(|it| it.run(code).unwrap().line());
        assert_eq!(lines, [Some(line); 2], "{code}");
    }
}

#[test]
fn memory_is_bounded_on_every_fast_path() {
    let sandbox = builder(true).max_memory(16 << 20).build().unwrap();
    for step in [
        "text += 'x' * 999",
        "text += text",
        "text = f'{text}{text}'",
        "text = ''.join([text, text])",
        "items.extend(items)",
        "items = [*items, *items]",
        "items.append((text, text))",
        "items = sorted(range(10**12))",
        "items = list(n for n in range(10**12))",
        "number *= number",
        "items.append(list(range(2**20)))",
        "items = set(map(str, range(10**12)))",
        "items = (text * 2**22).split('x') + items",
    ] {
        let code = format!(
            "def main(text, items, number):\n while True: {step}\nmain('x', [0], 3 << 2**22)"
        );
        assert_eq!(
            sandbox.run(code).unwrap().limit(),
            Some(Limit::MaxMemory),
            "{step}"
        );
    }
}

#[test]
fn cycles_through_generators_are_collected() {
    let code = "class Holder:\n def steps(self, ballast):\n  for _ in (self for _ in 'ab'): yield\n\
        for _ in range(40):\n holder = Holder()\n holder.own = holder.steps('x' * 5 * 2**20)\n next(holder.own)";
    // In a process of its own: RustPython skips a collection while another thread has one.
    let ran = snipbox([
        "run",
        "-a",
        "stdlib",
        "--max-memory=32MiB",
        "--timeout=1min",
        "-c",
        code,
    ]);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
}
