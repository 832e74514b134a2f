use std::time::Duration;

use snipbox::{Allowlist, Limits, Sandbox, Status};

use super::folder;

fn words<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.collect::<Vec<_>>().join(" ")
}

/// The builtins, modules and exceptions of `child` on top of `parent`.
fn chain(parent: &str, child: &str) -> [String; 3] {
    let folder = folder(&[
        ("parent.toml", parent),
        ("child.toml", &format!("extends = 'parent.toml'\n{child}")),
    ]);
    let allowlist = Allowlist::load(folder.path().join("child.toml")).unwrap();
    [
        words(allowlist.builtins()),
        words(allowlist.modules()),
        words(allowlist.denied()),
    ]
}

#[test]
fn the_default_is_exactly_eight_builtins() {
    let allowlist = Allowlist::default();
    assert_eq!(
        words(allowlist.builtins()),
        "dict float int len list print range str"
    );
    assert_eq!(
        (allowlist.name(), allowlist.modules().count()),
        ("minimal", 0)
    );
}

#[test]
fn an_empty_file_grants_nothing() {
    let allowlist = Allowlist::from_toml("").unwrap();
    assert_eq!(allowlist.builtins().chain(allowlist.modules()).count(), 0);
    assert_eq!(allowlist.limits(), Limits::default());
}

#[test]
fn deny_comes_last_within_a_file() {
    let child =
        "deny = ['sum', 'len', 'json']\nbuiltins = ['sum', 'abs']\nmodules = ['json.loads']";
    assert_eq!(chain("builtins = ['len']", child), ["abs", "", ""]);
}

#[test]
fn a_denial_lasts_down_the_chain_until_it_is_granted_again() {
    let parent = "builtins = ['print']\nmodules = ['math']\ndeny = ['print', 'math.pi', 'math.e']";
    assert_eq!(chain(parent, ""), ["", "math", "math.e math.pi"]);
    assert_eq!(
        chain(parent, "builtins = ['print']\nmodules = ['math.pi']"),
        ["print", "math math.pi", "math.e"]
    );
    assert_eq!(chain(parent, "modules = ['math']"), ["", "math", ""]);

    let allowlist = Allowlist::from_toml(parent)
        .unwrap()
        .allow(["print"])
        .unwrap();
    let allowlist = allowlist.allow_modules(["math.e"]).unwrap();
    assert_eq!(
        [words(allowlist.builtins()), words(allowlist.denied())],
        ["print", "math.pi"]
    );
}

#[test]
fn denying_a_package_takes_its_submodules_but_granting_it_leaves_them() {
    let parent = "modules = ['collections', 'collections.abc']\ndeny = ['collections.abc.Set']";
    assert_eq!(chain(parent, "deny = ['collections']"), ["", "", ""]);
    assert_eq!(
        chain(parent, "modules = ['collections']")[2],
        "collections.abc.Set"
    );
}

#[test]
fn a_denied_name_goes_as_a_builtin_and_as_a_module() {
    assert_eq!(
        chain(
            "builtins = ['filter']\nmodules = ['filter.kalman']",
            "deny = ['filter']"
        ),
        ["", "", ""]
    );
}

#[test]
fn denying_what_python_has_but_the_list_does_not_grant_is_harmless() {
    assert_eq!(
        chain(
            "builtins = ['len']",
            "deny = ['open', 'os', 'os.system', 'math.pi']"
        ),
        ["len", "", ""]
    );
}

#[test]
fn limits_are_inherited_key_by_key_and_descriptions_are_not() {
    let folder = folder(&[
        (
            "shared/base.toml",
            "description = 'base'\n[limits]\ntimeout = '1.5s'\nmax_memory = '64MB'",
        ),
        (
            "shared/team.toml",
            "extends = 'base.toml'\n[limits]\nmax_memory = '64MiB'\nmax_output = 4096",
        ),
        (
            "app/agent.toml",
            "extends = '../shared/team.toml'\nlimits.max_recursion = 10_000",
        ),
    ]);
    let allowlist = Allowlist::from_path(folder.path().join("app/agent.toml")).unwrap();
    let mut expected = Limits::default();
    expected.timeout = Duration::from_millis(1500);
    (
        expected.max_memory,
        expected.max_output,
        expected.max_recursion,
    ) = (64 << 20, 4096, 10_000);
    assert_eq!(
        (allowlist.limits(), allowlist.description()),
        (expected, None)
    );
}

#[test]
fn a_preset_wins_over_a_file_of_its_name() {
    let folder = folder(&[
        ("minimal", "builtins = ['eval']"),
        ("a.toml", "extends = 'minimal'"),
        ("b.toml", "extends = './minimal'"),
    ]);
    let has_eval = |name| {
        Allowlist::load(folder.path().join(name))
            .unwrap()
            .builtins()
            .any(|name| name == "eval")
    };
    assert_eq!((has_eval("a.toml"), has_eval("b.toml")), (false, true));
}

#[cfg(unix)]
#[test]
fn a_linked_file_extends_from_where_it_lies() {
    let folder = folder(&[
        ("real/a.toml", "extends = 'b.toml'"),
        ("real/b.toml", "builtins = ['abs']"),
        ("b.toml", "builtins = ['eval']"),
    ]);
    let link = folder.path().join("link.toml");
    std::os::unix::fs::symlink("real/a.toml", &link).unwrap();
    assert_eq!(words(Allowlist::load(link).unwrap().builtins()), "abs");
}

#[test]
fn sizes_are_read_and_written_exactly() {
    for (text, bytes, written) in [
        ("64MB", 64_000_000, "64MB"),
        ("64 mib", 64 << 20, "64MiB"),
        ("1.5GiB", 3 << 29, "1536MiB"),
        ("1025", 1025, "1025B"),
    ] {
        assert_eq!(Limits::parse_size(text).unwrap(), bytes);
        assert_eq!(Limits::format_size(bytes), written);
        assert_eq!(Limits::parse_size(written).unwrap(), bytes);
    }
}

#[test]
fn a_run_gets_what_the_file_grants() {
    let toml = "extends = 'minimal'\nbuiltins = ['sum']\nmodules = ['math', 'json.dumps']\ndeny = ['print', 'math.factorial']";
    let sandbox = Sandbox::builder()
        .allowlist(Allowlist::from_toml(toml).unwrap())
        .build()
        .unwrap();
    for (code, status) in [
        ("import math, json\njson.dumps(sum([math.pi]))", Status::Ok),
        ("print(1)", Status::Denied),
        ("import math\nmath.factorial(3)", Status::Denied),
        ("from json import loads", Status::Denied),
    ] {
        assert_eq!(sandbox.run(code).unwrap().status(), status, "{code}");
    }
}
