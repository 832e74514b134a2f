//! Inputs that once broke a promise of the security table, at both embedded levels.

use std::process::Command;

use crate::support::{BINARY, Ran, command, is_available, snipbox};

const LEVELS: &[&str] = &[
    "in-process",
    #[cfg(target_os = "linux")]
    "process",
];

/// Runs an allowlist's cases, in a process of their own.
#[track_caller]
fn assert_cases_pass(allowlist: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cases.toml");
    std::fs::write(&path, allowlist).unwrap();
    for level in LEVELS {
        let ran = snipbox(["test", "--isolation", level, path.to_str().unwrap()]);
        assert_eq!(ran.code, Some(0), "{level}: {}{}", ran.stdout, ran.stderr);
    }
}

#[test]
fn growing_a_shared_table_past_the_limit_holds_up_no_later_run() {
    let hog = |number| {
        format!(
            "[[case]]\nexpect = 'limit'\ncode = \"\"\"\nclass A: pass\nfor i in range(10**6):\n    \
             setattr(A, 'n{number}_%d' % i, 0)\n    delattr(A, 'n{number}_%d' % i)\"\"\"\n"
        )
    };
    let hogs: String = (0..40).map(hog).collect();
    let limits = "limits = { max_memory = '1MiB', timeout = '1min' }";
    assert_cases_pass(&format!(
        "extends = 'standard'\n{limits}\n{hogs}[[case]]\ncode = 'class B: pass'"
    ));
}

#[test]
fn a_failed_copy_of_arguments_earns_no_credit() {
    assert_cases_pass(
        r#"
extends = "standard"
limits.max_memory = "16MiB"
[[case]]
functions = { f = 0 }
expect = "limit"
limit = "max_memory"
code = """
class Bad(dict):
    def __iter__(self): raise ValueError
    def keys(self): raise ValueError
big, kept = b'x' * 4_000_000, []
for _ in range(10):
    try: f(big, Bad(a=1))
    except ValueError: pass
    kept.append(b'y' * 4_000_000)
"""
"#,
    );
}

#[test]
fn a_session_is_not_charged_for_its_earlier_errors() {
    let sandbox = snipbox::Sandbox::builder().max_memory(2 << 20).build();
    let mut session = sandbox.unwrap().session();
    for _ in 0..200 {
        let outcome = session.run("{}['x' * 16000]").unwrap();
        assert_eq!(outcome.status(), snipbox::Status::Error);
    }
}

#[test]
fn the_hosts_time_zone_does_not_show() {
    let code = "\
from datetime import *
import time
epoch = datetime(1970, 1, 1)
print(datetime.fromtimestamp(0) == epoch, date.fromtimestamp(86399), epoch.timestamp())
print(epoch.astimezone(), epoch.astimezone(timezone(timedelta(hours=1))))
print(abs(datetime.now().astimezone() - datetime.now(UTC)) < timedelta(hours=1))
print(abs(datetime.today() - datetime.now(UTC).replace(tzinfo=None)) < timedelta(hours=1))
print(time.strftime('%Z %z'), time.strftime('%s %Z', (1970, 1, 2, 0, 0, 0, 4, 2, 0)), epoch.strftime('%s'))";
    let expected = "True 1970-01-01 0.0\n1970-01-01 00:00:00+00:00 1970-01-01 01:00:00+01:00\n\
                    True\nTrue\nUTC +0000 86400 UTC 0\n";
    for level in LEVELS {
        let mut run = command(["run", "-a", "stdlib", "--isolation", level, "-c", code]);
        let ran = Ran::from(run.env("TZ", "JST-9").output().unwrap());
        assert_eq!(ran.stdout, expected, "{ran:?}");
    }
}

#[test]
fn each_module_works_when_it_alone_is_granted() {
    let catalogue = include_str!("../../src/allowlist/catalogue.txt");
    let headers = catalogue
        .lines()
        .filter_map(|line| line.strip_prefix('[')?.strip_suffix(']'));
    let modules: Vec<_> = headers.filter(|name| *name != "(builtins)").collect();
    assert!(modules.len() > 50);
    for module in modules.into_iter().filter(|name| *name != "__future__") {
        // In-process the first is cold, and the second finds the module loaded.
        let case = |name| format!("[[case]]\nname = '{name}'\ncode = 'from {module} import *'\n");
        assert_cases_pass(&format!(
            "modules = ['{module}']\n{}{}",
            case("cold"),
            case("warm")
        ));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_engine_starts_under_any_roomy_limit_on_address_space() {
    for kibibytes in (800_000..=1_900_000).step_by(100_000) {
        let script = format!("ulimit -v {kibibytes} && exec \"$0\" run -c 'print(1)'");
        let ran = Ran::from(
            Command::new("sh")
                .args(["-c", &script, BINARY])
                .output()
                .unwrap(),
        );
        assert_eq!(ran.stdout, "1\n", "{kibibytes}: {ran:?}");
    }
}

/// glibc 2.42 changed how it makes a thread's guard area, on Linux 6.13 and later.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn freeing_a_long_chain_spares_the_host_on_a_new_glibc() {
    let libraries = std::env::var("SNIPBOX_NEW_GLIBC").unwrap_or_default();
    let loader = || Command::new(format!("{libraries}/ld-linux-x86-64.so.2"));
    if !is_available(
        "SNIPBOX_NEW_GLIBC, from scripts/fetch-new-glibc",
        loader().arg("--version"),
    ) {
        return;
    }
    let code = "g = [1]\nfor _ in range(100_000):\n    g = (x for x in g)\ng = None\nprint('done')";
    let arguments = [
        "--library-path",
        &libraries,
        BINARY,
        "run",
        "--timeout",
        "2min",
        "-c",
        code,
    ];
    let ran = Ran::from(loader().args(arguments).output().unwrap());
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(0), "done\n"));
}
