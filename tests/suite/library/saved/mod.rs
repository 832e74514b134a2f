//! Saved runs as stored bytes: old ones, damaged ones and forged ones.

use std::path::Path;
use std::time::Duration;

use snipbox::{Allowlist, DateTime, Error, Limit, Sandbox, SandboxBuilder, Snippet, Status, Value};

use super::pausing::{ended, paused, reloaded, start};
use super::values::dates_and_their_like;
use super::{Level, repr};
use crate::support::assert_contains;

/// `version-1.py`, paused at its second `ask`. Never write it anew: users have bytes like these.
const VERSION_1: &[u8] = include_bytes!("version-1.bin");

/// `dates.py`, paused at its second `ask`, in each version. Never write them anew either. The first
/// is from the Python package, the only way to pass such values in then.
const DATES: [&[u8]; 2] = [
    include_bytes!("version-1-dates.bin"),
    include_bytes!("version-2-dates.bin"),
];

/// The answer to the first `ask` of `dates.py`.
fn next_day() -> Value {
    let day: DateTime = "2024-04-01T02:30[Europe/Oslo]".parse().unwrap();
    day.into()
}

/// What `dates.py` runs in.
fn dates_sandbox(level: &Level) -> Sandbox {
    let builder = level.script().function("echo", ["x"], |x: Value| Ok(x));
    builder
        .function("note", ["values"], |_: Vec<Value>| Ok(()))
        .build()
        .unwrap()
}

/// What `version-1.py` runs in.
fn sample_sandbox(level: &Level) -> SandboxBuilder {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/library/saved");
    let builder = level.script().mount(folder, "/data");
    builder
        .function("twice", ["x"], |x: Value| Ok((x.clone(), x)))
        .awaitable_function("fetch", ["n"], |n: u8| Ok(n + 1))
}

#[test]
#[ignore = "writes the sample for a new version of the format"]
fn write_a_sample() {
    let snippet = Snippet::new(include_str!("dates.py")).input("given", dates_and_their_like());
    let first = paused(start(&dates_sandbox(&Level::in_process()), snippet));
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("sample.bin");
    std::fs::write(&path, paused(first.resume(Ok(next_day()))).dump()).unwrap();
    println!("{path:?}");
}

/// The bytes with `old` changed to `new`, and a checksum to match.
fn forged(saved: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut bytes = saved.to_vec();
    let start = bytes.windows(old.len()).position(|it| it == old).unwrap();
    bytes[start..][..new.len()].copy_from_slice(new);
    resealed(bytes)
}

fn resealed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.truncate(bytes.len() - 4);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

#[track_caller]
fn refusal(sandbox: &Sandbox, bytes: &[u8]) -> String {
    match sandbox.load(bytes) {
        Err(Error::Saved { reason, .. }) => reason,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn divergence(sandbox: &Sandbox, bytes: &[u8]) -> String {
    match sandbox
        .load(bytes)
        .unwrap()
        .resume(Ok(Value::None))
        .until_pause()
    {
        Err(Error::Diverged { call, reason, .. }) => format!("{call}: {reason}"),
        other => panic!("{other:?}"),
    }
}

at_embedded_levels! {
    fn a_run_of_version_1_still_resumes(level) {
        let loaded = sample_sandbox(&level).build().unwrap().load(VERSION_1).unwrap();
        assert_eq!((&*loaded.call().name, loaded.stdout()), ("ask", "Oslo one given\n"));
        let outcome = ended(loaded.resume(Ok(true.into())));
        assert_eq!(outcome.file("out.txt"), Some(&b"made"[..]));
        assert_eq!(repr(Ok(outcome)), "(True, [None, True, 1000000000000000000000000000000, 0.5, 'é', b'\\xff', (1,), {2}, {'key': 3}], \
            'import os\\n', ['mod.rs'], 2, \"'no'\", (580382045, '2f3446f2'), 1798519578651634857, 'two', 199972611)");
    }

    fn saved_dates_keep_their_meaning_in_every_version(level) {
        let (sandbox, given) = (dates_sandbox(&level), Value::List(dates_and_their_like()));
        let saved_again = sandbox.load(DATES[0]).unwrap().dump();
        for saved in [DATES[0], DATES[1], &saved_again] {
            let loaded = sandbox.load(saved).unwrap();
            assert_eq!(loaded.call().args, std::slice::from_ref(&given));
            assert_eq!(loaded.call().kwargs, [("when".to_owned(), next_day())]);
            let expected = Value::Tuple(vec![true.into(), given.clone(), given.clone(), next_day()]);
            assert_eq!(ended(loaded.resume(Ok(true.into()))).value(), &expected);
        }
    }

    fn a_range_or_a_path_that_was_saved_as_its_repr_is_still_the_same_argument(level) {
        let loaded = level.script().build().unwrap().load(include_bytes!("version-2-opaque.bin"));
        assert_eq!(repr(Ok(ended(loaded.unwrap().resume(Ok(7.into()))))), "7");
    }

    fn a_replay_with_another_date_diverges(level) {
        let sandbox = dates_sandbox(&level);
        for saved in DATES {
            for (old, new) in [("(2024, 3, 31", "(2024, 3, 30"), ("gap.replace(fold=1", "gap.replace(fold=0"), ("\"1.5", "\"1.6"), ("hours=1", "hours=2")] {
                let forged = forged(saved, old.as_bytes(), new.as_bytes());
                assert_contains(&divergence(&sandbox, &forged), "this time it called note(");
            }
        }
    }

    fn a_replay_that_diverges_names_the_call(level) {
        let sandbox = level.script().function("pay", ["n"], |n: u8| Ok(n)).build().unwrap();
        let code = "import time\nprint('a'); pay(11); time.time() ; ask(22, to='x')";
        let saved = paused(start(&sandbox, Snippet::new(code))).dump();
        for (old, new, expected) in [
            ("pay(11)", "pay(12)", "pay(11): this time it called pay(12)"),
            ("ask(22", "ask(23", "ask(22, to='x'): this time it called ask(23, to='x')"),
            ("print('a", "print('b", "ask(22, to='x'): it printed something else than before"),
            ("print('a')", "input(   )", "pay(11): it read stdin in a way that it did not before"),
            ("; ask", "# ask", "ask(22, to='x'): this time it ended first"),
            ("pay(11)", "11 // 0", "pay(11): this time it ended on ZeroDivisionError"),
        ] {
            assert_contains(&divergence(&sandbox, &forged(&saved, old.as_bytes(), new.as_bytes())), expected);
        }
    }

    fn saved_bytes_widen_neither_the_allowlist_nor_the_limits(level) {
        let wide = level.script().build().unwrap();
        let save = |code| paused(start(&wide, Snippet::new(code))).dump();
        let narrow = level.builder().allowlist(Allowlist::preset("standard").unwrap());
        let narrow = narrow.max_output(10).max_host_calls(1).build().unwrap();
        let resume = |sandbox: &Sandbox, saved: &[u8]| ended(sandbox.load(saved).unwrap().resume(Ok(Value::None)));
        assert_contains(&divergence(&narrow, &save("open('x', 'w'); ask()")), "name 'open' is not defined");
        assert_eq!(resume(&narrow, &save("ask(); open('x', 'w')")).status(), Status::Denied);
        assert_eq!(resume(&narrow, &save("ask(); print('x' * 10)")).limit(), Some(Limit::MaxOutput));
        assert_eq!(resume(&narrow, &save("ask(); ask()")).limit(), Some(Limit::MaxHostCalls));
        let brief = level.builder().timeout(Duration::from_millis(200)).build().unwrap();
        assert_eq!(resume(&brief, &save("ask()\nwhile True: pass")).limit(), Some(Limit::Timeout));

        let own = paused(start(&narrow, Snippet::new("ask(); print('x' * 10)"))).dump();
        assert_eq!(resume(&wide, &own).limit(), Some(Limit::MaxOutput));
    }

    fn max_written_counts_across_pauses_and_a_lost_open_file_is_an_error(level) {
        let folder = tempfile::tempdir().unwrap();
        let sandbox = level.script().workspace(folder.path()).max_written(10).build().unwrap();
        let code = "file = open('f', 'wb', buffering=0)\nfile.write(bytes(6)); ask(); file.write(bytes(6))";
        let mut waiting = reloaded(&sandbox, start(&sandbox, Snippet::new(code)));
        let saved = waiting.dump();
        assert_eq!(ended(waiting.resume(Ok(Value::None))).limit(), Some(Limit::MaxWritten));
        std::fs::remove_file(folder.path().join("f")).unwrap();
        assert_eq!(divergence(&sandbox, &saved), "ask(): the file \"/sandbox/f\", which it had open, is gone or cannot be opened");
    }
}

#[test]
fn damaged_or_cut_off_bytes_are_refused() {
    let sandbox = sample_sandbox(&Level::in_process()).build().unwrap();
    for index in 0..VERSION_1.len() {
        assert_contains(&refusal(&sandbox, &VERSION_1[..index]), "cut off");
        let mut flipped = VERSION_1.to_vec();
        flipped[index] ^= 1 << (index % 8);
        refusal(&sandbox, &flipped);
    }
    assert_contains(&refusal(&sandbox, &[VERSION_1, b"\n"].concat()), "damaged");
    assert_contains(
        &refusal(&sandbox, b"print('hello')"),
        "not what dump() gave",
    );
    assert_contains(
        &refusal(&sandbox, &forged(VERSION_1, b"\0\x01\0", b"\0\x04\0")),
        "version 4",
    );
}

#[test]
fn forged_bytes_are_refused_or_load_as_a_run_that_saves_again() {
    let sandbox = sample_sandbox(&Level::in_process()).build().unwrap();
    let mut refused = 0;
    for (index, byte) in
        (0..VERSION_1.len()).flat_map(|index| [0, b'L', 0xff].map(|byte| (index, byte)))
    {
        let mut bytes = VERSION_1.to_vec();
        bytes[index] = byte;
        match sandbox.load(&resealed(bytes)) {
            Ok(mut loaded) => assert!(sandbox.load(&loaded.dump()).is_ok()),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > VERSION_1.len() / 2, "{refused}");

    let filler = "f".repeat(20_000);
    let saved = paused(start(
        &sandbox,
        Snippet::new("ask()").input("deep", &filler),
    ))
    .dump();
    let nested = forged(
        &saved,
        b"\x04deepS",
        &[&b"\x04deep"[..], &b"L\x01".repeat(10_000)].concat(),
    );
    assert_contains(&refusal(&sandbox, &nested), "damaged");
}

#[test]
fn forged_dates_are_refused_or_load_as_a_run_that_saves_again() {
    let sandbox = dates_sandbox(&Level::in_process());
    for saved in DATES {
        let mut refused = 0;
        for index in 0..saved.len() {
            let mut bytes = saved.to_vec();
            bytes[index] = b"9'X;\x7f"[index % 5];
            match sandbox.load(&resealed(bytes)) {
                Ok(mut loaded) => assert!(sandbox.load(&loaded.dump()).is_ok()),
                Err(_) => refused += 1,
            }
        }
        assert!(refused > saved.len() / 10, "{refused}");
    }
}

#[test]
fn a_repr_is_never_parsed_in_a_run_of_today() {
    let sandbox = Level::in_process().sandbox();
    let code = "class date:\n def __repr__(self): return 'datetime.date(2024, 1, 2)'\nask(date())";
    let loaded = reloaded(&sandbox, start(&sandbox, Snippet::new(code)));
    assert!(matches!(loaded.call().args[..], [Value::Other { .. }]));
}

#[test]
fn the_loading_sandbox_needs_the_run_s_closures_and_folders() {
    let level = Level::in_process();
    assert_contains(
        &refusal(&level.sandbox(), VERSION_1),
        "it had the folders [\"/data\"]",
    );
    let sandbox = level.builder().mount(".", "/data").build().unwrap();
    assert_contains(
        &refusal(&sandbox, VERSION_1),
        "it had the host function twice()",
    );
}

at_embedded_levels! {
    fn a_run_of_version_2_keeps_its_opaque_arguments(level) {
        // It passed a range, a path and a dict's view to its first `ask`, and waits at its second.
        let sandbox = level.script().build().unwrap();
        let mut loaded = sandbox.load(include_bytes!("version-2-arguments.bin")).unwrap();
        let saved_again = sandbox.load(&loaded.dump()).unwrap();
        for paused in [loaded, saved_again] {
            assert_eq!(repr(Ok(ended(paused.resume(Ok(2.into()))))), "({'a': 1}, 2)");
        }
    }
}
