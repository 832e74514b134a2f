use snipbox::{Allowlist, Sandbox};

use super::folder;
use crate::support::assert_contains;

#[test]
fn a_bad_file_is_told_the_place_and_the_cause() {
    for (toml, message) in [
        (
            "builtin = []",
            "1:1: unknown key 'builtin'; did you mean 'builtins'?",
        ),
        (
            "allow = []",
            "1:1: unknown key 'allow'; the keys here are version,",
        ),
        (
            "timeout = '1s'",
            "1:1: unknown key 'timeout'; it belongs under [limits]",
        ),
        (
            "[limits]\nmodules = []",
            "2:1: unknown key 'modules'; it belongs at the top",
        ),
        (
            "[limits]\nmax-memory = 1",
            "2:1: unknown key 'max-memory'; did you mean 'max_memory'?",
        ),
        (
            "novelty = 1\nversion = 2",
            "2:11: this snipbox reads version 1 of the format, not version 2",
        ),
        (
            "version = '1'",
            "1:11: version must be the number 1, not a string",
        ),
        ("builtins = 'sum'", "1:12: builtins must be a list"),
        (
            "builtins = ['sum', 1]",
            "1:20: each entry of builtins must be a string, not an integer",
        ),
        (
            "builtins = [\n 'prnt']",
            "2:2: unknown builtin 'prnt'; did you mean 'print'?",
        ),
        (
            "builtins = ['valueerror']",
            "1:13: unknown builtin 'valueerror'; did you mean 'ValueError'?",
        ),
        (
            "builtins = ['math']",
            "1:13: unknown builtin 'math'; it belongs in `modules`",
        ),
        (
            "builtins = ['*']",
            "1:13: unknown builtin '*'; there are no wildcards",
        ),
        ("builtins = [“sum”]", "use straight quotes"),
        (
            "modules = ['math.*']",
            "1:12: 'math.*' is not a Python name; did you mean 'math'?",
        ),
        ("modules = ['']", "1:12: '' is not a Python name"),
        (
            "modules = [\"a\\u001b\\n\"]",
            "1:12: 'a\\u{1b}\\n' is not a Python name",
        ),
        (
            "deny = ['pritn']",
            "1:9: unknown builtin or module 'pritn' in deny; did you mean 'print'?",
        ),
        (
            "modules = ['math']\ndeny = ['math.factoral']",
            "2:9: unknown builtin or module 'math.factoral' in deny; did you mean 'math.factorial'?",
        ),
        (
            "modules = ['pandas']\ndeny = ['panda']",
            "did you mean 'pandas'?",
        ),
        ("deny = ['requests']", "in deny, so it takes nothing away"),
        ("deny = ['None']", "None cannot be denied"),
        (
            "extends = 'standart'",
            "1:11: there is no preset or file 'standart'; did you mean 'standard'?",
        ),
        (
            "extends = 'gone/base.toml'",
            "1:11: cannot read the allowlist gone/base.toml: no such file",
        ),
        (
            "extends = 'unrestricted'\nunrestricted = false",
            "2:16: this file extends an unrestricted",
        ),
        (
            "limits.timeout = 5",
            "1:18: timeout: '5' has no unit; for seconds, write 5s",
        ),
        (
            "limits.timeout = 'soon'",
            "timeout: 'soon' is not a duration",
        ),
        ("limits.timeout = '-1s'", "timeout: '-1s' is not a duration"),
        ("limits.timeout = '0s'", "timeout cannot be zero"),
        ("limits.timeout = '5M'", "timeout must be at most 7days"),
        (
            "limits.max_memory = 'lots'",
            "max_memory: 'lots' is not a size",
        ),
        (
            "limits.max_memory = '64m'",
            "'64m' is ambiguous; write 64MiB for powers of 1024, or 64MB",
        ),
        (
            "limits.max_memory = 256",
            "max_memory must be at least 64KiB, not 256B",
        ),
        (
            "limits.max_memory = '99999999999EiB'",
            "max_memory must be at most 1TiB",
        ),
        ("limits.max_output = 0", "max_output cannot be zero"),
        ("limits.max_source = -1", "max_source: '-1' is not a size"),
        (
            "limits.max_recursion = 10001",
            "max_recursion must be at most 10000",
        ),
        ("[case]\ncode = ''", "1:1: case must be written [[case]]"),
        (
            "\n[[case]]\nname = 'a'",
            "2:1: this case needs `code` or `file`",
        ),
        (
            "[[case]]\ncode = ''\nfile = 'a.py'",
            "1:1: this case has both",
        ),
        (
            "[[case]]\ncode = ''\nexpect = 'denid'",
            "3:10: expect cannot be 'denid'; did you mean 'denied'?",
        ),
        (
            "[[case]]\ncode = ''\ninputs = { 'a b' = 1 }",
            "3:12: 'a b' is not a Python name",
        ),
        (
            "builtins = []\nbuiltins = []",
            "2:1: invalid TOML: duplicate key",
        ),
        (&format!("a = {}", "[".repeat(100_000)), "invalid TOML"),
    ] {
        let error = Allowlist::from_toml(toml).expect_err(toml);
        assert_contains(&error.to_string(), message);
        assert_eq!(error.place().unwrap().file, "<toml>");
    }
}

#[test]
fn a_cycle_is_named_however_its_paths_are_spelt() {
    let folder = folder(&[
        ("a.toml", "extends = 'inner/b.toml'"),
        ("inner/b.toml", "\nextends = '../inner/../a.toml'"),
    ]);
    let message = Allowlist::load(folder.path().join("a.toml"))
        .unwrap_err()
        .to_string();
    let message = message.replace(&format!("{}/", folder.path().display()), "");
    assert_eq!(
        message,
        "inner/b.toml:2:11: extends forms a cycle: a.toml -> inner/b.toml -> a.toml"
    );
}

#[test]
fn what_is_not_a_text_file_is_refused() {
    let folder = folder(&[
        ("picture.toml", "GIF89a\x01\0\x01\0\0\0\0"),
        ("agent.toml", ""),
    ]);
    for (name, message) in [
        (
            "picture.toml",
            "picture.toml:1:8: the file holds a NUL byte, so it is a binary file",
        ),
        ("gone.toml", "gone.toml: no such file"),
        ("", "it is a directory"),
    ] {
        assert_contains(
            &Allowlist::load(folder.path().join(name))
                .unwrap_err()
                .to_string(),
            message,
        );
    }
}

#[test]
fn what_needs_docker_loads_and_then_fails_to_build() {
    for (toml, message, is_likely_a_mistake) in [
        (
            "builtins = ['compile']",
            "1:13: the builtin 'compile' needs Docker isolation",
            false,
        ),
        (
            "modules = ['socket']",
            "1:12: 'socket' needs Docker isolation",
            false,
        ),
        (
            "modules = ['sys.settrace']",
            "'sys.settrace' needs Docker isolation",
            false,
        ),
        (
            "modules = ['urllib']",
            "without it, grant urllib.parse",
            false,
        ),
        (
            "modules = ['numpy']",
            "unknown module 'numpy'; a third-party package needs Docker",
            false,
        ),
        (
            "extends = 'unrestricted'",
            "grants the whole of Python, so it needs Docker",
            false,
        ),
        (
            "modules = ['maths']",
            "unknown module 'maths'; did you mean 'math'?",
            true,
        ),
        (
            "modules = ['jsno.dumps']",
            "did you mean 'json.dumps'?",
            true,
        ),
        (
            "modules = ['urllib.prase']",
            "did you mean 'urllib.parse'?",
            true,
        ),
        (
            "modules = ['math.sqr']",
            "math has no public name 'sqr'; did you mean 'math.sqrt'?",
            true,
        ),
        (
            "modules = ['sum']",
            "'sum' is a builtin, not a module",
            true,
        ),
    ] {
        let allowlist = Allowlist::from_toml(toml).unwrap();
        assert!(allowlist.needs_docker(), "{toml}");
        assert_eq!(
            allowlist.warnings().len(),
            usize::from(is_likely_a_mistake),
            "{toml}"
        );
        let Err(error) = Sandbox::builder().allowlist(allowlist).build() else {
            panic!("{toml} built");
        };
        assert_contains(&error.to_string(), message);
    }
}

#[test]
fn a_misspelt_denial_that_could_be_a_package_is_a_warning() {
    let allowlist =
        Allowlist::from_toml("unrestricted = true\ndeny = ['subproces', 'requests']").unwrap();
    assert_eq!(
        allowlist.warnings(),
        ["<toml>:2:9: unknown builtin or module 'subproces' in deny; did you mean 'subprocess'?"]
    );
}
