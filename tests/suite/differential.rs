//! A short run of `tests/differential`, which compares snipbox with CPython on generated calls.

use std::env;
use std::process::Command;

#[test]
fn generated_calls_give_what_cpython_gives() {
    let Some(cpython) = env::var_os("SNIPBOX_CPYTHON") else {
        let what = "the differential test: set SNIPBOX_CPYTHON to CPython 3.14";
        assert!(env::var_os("CI").is_none(), "CI may not skip {what}");
        return eprintln!("skipped {what}");
    };
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/differential");
    let ran = Command::new(cpython)
        .args([
            "-B",
            folder,
            env!("CARGO_BIN_EXE_snipbox"),
            "--cases",
            "6000",
        ])
        .output()
        .unwrap();
    let [stdout, stderr] = [&ran.stdout, &ran.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(ran.status.success(), "{stdout}{stderr}");
}
