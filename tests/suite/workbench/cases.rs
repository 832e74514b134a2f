use snipbox::workbench::{self, TestOptions, TestReport};
use snipbox::{Allowlist, CancelHandle, Isolation, ProcessOptions, Sandbox, SandboxBuilder};

use super::{allowlist, sandbox};
use crate::allowlist::folder;
use crate::support::{BINARY, assert_contains};

fn run(allowlist: &Allowlist) -> TestReport {
    workbench::test(&sandbox(allowlist), &TestOptions::new(), |_| {}).unwrap()
}

fn assert_presets_pass(presets: &[&str], builder: impl Fn() -> SandboxBuilder) {
    for preset in presets {
        let sandbox = builder()
            .allowlist(Allowlist::preset(preset).unwrap())
            .build()
            .unwrap();
        let report = workbench::test(&sandbox, &TestOptions::new(), |_| {}).unwrap();
        assert!(
            report.passed(),
            "{preset}: {:#?}",
            report.failures().collect::<Vec<_>>()
        );
    }
}

#[test]
fn the_presets_pass_in_process() {
    assert_presets_pass(&Allowlist::PRESETS[..4], Sandbox::builder);
}

#[cfg(target_os = "linux")]
#[test]
fn the_presets_pass_in_a_process() {
    let builder = || {
        Sandbox::builder()
            .isolation(Isolation::Process)
            .process(ProcessOptions::new().worker(BINARY))
    };
    assert_presets_pass(&Allowlist::PRESETS[..4], builder);
}

#[test]
fn the_presets_pass_in_docker() {
    let Some(options) = crate::docker::options() else {
        return;
    };
    let timeout = crate::support::PATIENCE;
    assert_presets_pass(Allowlist::PRESETS, || {
        Sandbox::builder()
            .isolation(Isolation::Docker)
            .docker(options.clone())
            .timeout(timeout)
    });
}

#[test]
fn each_expectation_can_pass_and_can_fail() {
    let table = [
        ("code = '1 / 0'", "status"),
        ("code = '1'\nexpect = 'denied'", "status"),
        (
            "code = '1 / 0'\nexpect = 'error'\nerror = 'ZeroDivisionError'",
            "",
        ),
        (
            "code = '1 / 0'\nexpect = 'error'\nerror = 'ArithmeticError'",
            "error",
        ),
        (
            "code = 'print(\"x\" * 99)'\nexpect = 'limit'\nlimit = 'max_output'",
            "",
        ),
        (
            "code = 'print(\"x\" * 99)'\nexpect = 'limit'\nlimit = 'timeout'",
            "limit",
        ),
        ("code = 'print(1)'\nstdout = \"1\\n\"", ""),
        ("code = 'print(1)'\nstdout = '1'\nvalue = 1", "stdout value"),
        ("code = '6 / 2'\nvalue = 3", ""),
        ("code = '3.5'\nvalue = 3", "value"),
        ("code = 'True'\nvalue = 1", "value"),
        ("code = '1'\nvalue = '1'", "value"),
        ("code = '2**53 + 1'\nvalue = 9007199254740992.0", "value"),
        ("code = '2**70'\nvalue = 1180591620717411303424", ""),
        (
            "code = '(1, {2, 3}, {\"b\": 1, 4: 2})'\nvalue = [1, [3, 2], { 4 = 2, b = 1 }]",
            "",
        ),
        ("code = '[1, 2]'\nvalue = [2, 1]", "value"),
        ("code = '{1, 2}'\nvalue = [1, 1]", "value"),
        ("code = 'range(2)'\nvalue = 'range(0, 2)'", ""),
        (
            "code = 'n * open(1, x=2)[0]'\ninputs = { n = 2 }\nfunctions = { open = [21] }\nvalue = 42",
            "",
        ),
        ("code = 'n'\nexpect = 'error'", ""),
    ];
    let cases: String = table
        .iter()
        .map(|(case, _)| format!("[[case]]\n{case}\n"))
        .collect();
    let report = run(&allowlist(&format!(
        "extends = 'minimal'\nlimits.max_output = 50\n{cases}"
    )));
    assert_eq!(report.cases.len(), table.len());
    for (result, (case, fields)) in report.cases.iter().zip(table) {
        let found: Vec<_> = result
            .mismatches
            .iter()
            .map(|mismatch| mismatch.field.as_str())
            .collect();
        assert_eq!(
            (found.join(" ").as_str(), result.passed),
            (fields, fields.is_empty()),
            "{case}"
        );
    }
}

#[test]
fn cases_are_not_inherited_and_having_none_is_no_pass() {
    let report = run(&allowlist("extends = 'minimal'"));
    assert!(report.no_cases && !report.passed());
}

#[test]
fn a_case_file_is_read_only_by_test_and_relative_to_the_allowlist() {
    let folder = folder(&[
        ("a.toml", "[[case]]\nfile = 'cases/a.py'\nvalue = 2"),
        ("cases/a.py", "\u{feff}x = 1\r\nx + 1"),
        ("b.toml", "[[case]]\nfile = 'gone.py'"),
    ]);
    assert!(run(&Allowlist::load(folder.path().join("a.toml")).unwrap()).passed());
    let sandbox = sandbox(&Allowlist::load(folder.path().join("b.toml")).unwrap());
    let error = workbench::test(&sandbox, &TestOptions::new(), |_| {}).unwrap_err();
    assert_contains(&error.to_string(), "b.toml:2:8: cannot read the case file");
}

#[test]
fn cases_call_the_host_functions_of_the_sandbox() {
    let builder =
        Sandbox::builder().allowlist(allowlist("[[case]]\ncode = 'double(4)'\nvalue = 8"));
    let sandbox = builder
        .function("double", ["n"], |n: i64| Ok(n * 2))
        .build()
        .unwrap();
    assert!(
        workbench::test(&sandbox, &TestOptions::new(), |_| {})
            .unwrap()
            .passed()
    );
}

#[test]
fn cancelling_leaves_out_the_rest() {
    let handle = CancelHandle::new();
    let options = TestOptions::new().cancel_handle(handle.clone());
    let report = workbench::test(&sandbox(&Allowlist::default()), &options, |_| {
        handle.cancel()
    })
    .unwrap();
    assert_eq!(
        (report.cases.len(), report.cancelled, report.passed()),
        (1, true, false)
    );
}

#[test]
fn junit_keeps_text_as_text() {
    let xml = workbench::junit(&[run(&allowlist(
        "[[case]]\nname = \"<a> & \\\"b\\\"\\u0000\\n\"\ncode = '\"]]></x>\"'\nvalue = 1",
    ))]);
    assert_contains(&xml, "name=\"&lt;a&gt; &amp; &quot;b&quot;\\u{0}&#10;\"");
    assert_contains(&xml, "]]&gt;&lt;/x&gt;");
}
