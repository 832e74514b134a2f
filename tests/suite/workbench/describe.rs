//! What a model is told of a sandbox.

use snipbox::workbench::describe;
use snipbox::{Allowlist, Sandbox};

use super::{allowlist, sandbox};
use crate::support::assert_contains;

#[test]
fn it_says_what_a_model_needs_and_no_more() {
    let stdlib = sandbox(&Allowlist::preset("stdlib").unwrap());
    let text = describe(&stdlib, &["price(item)"], &["orders (list)"]);
    let version = stdlib
        .run("import sys\n'Python %d.%d,' % sys.version_info[:2]")
        .unwrap();
    for part in [
        version.value().as_str().unwrap(),
        "UTC",
        "no files, network",
        "Limits: 5s and 1MiB of output for each call, 256MiB of memory.",
        "price(item)",
        "orders (list)",
        " collections.abc,",
        "Parts of modules: io, sys, time,",
        "Builtins: all but ",
        " open,",
        "Exception types: all.",
    ] {
        assert_contains(&text, part);
    }
    for part in ["/sandbox", "SEEK_CUR", "ZeroDivisionError"] {
        assert!(!text.contains(part), "{text}");
    }
}

#[test]
fn under_script_it_offers_files_and_await_and_cuts_no_list() {
    let text = describe(&sandbox(&Allowlist::preset("script").unwrap()), &[], &[]);
    for part in ["/sandbox", "Top-level await", " unittest,", " zoneinfo."] {
        assert_contains(&text, part);
    }
    assert!(!text.contains(" more."), "{text}");
}

#[test]
fn a_narrow_allowlist_is_spelt_out() {
    let toml = "builtins = ['sum', 'KeyError']\nmodules = ['json', 'math.e', 'math.pi', 'math.tau', 'math.inf']\ndeny = ['json.load']";
    let expected = "\
Only the names below are available. The class statement is not allowed.
Modules: json.
Parts of modules: math.e, math.inf, math.pi, math.tau.
Builtins: sum.
Exception types: KeyError.
Denied: json.load.";
    assert_contains(&describe(&sandbox(&allowlist(toml)), &[], &[]), expected);
}

#[test]
fn in_docker_it_names_the_image_s_python_and_files_only_with_open() {
    let Some(options) = crate::docker::options() else {
        return;
    };
    let in_docker = |toml: &str| {
        let builder = Sandbox::builder()
            .allowlist(allowlist(toml))
            .docker(options.clone());
        builder.timeout(crate::support::PATIENCE).build().unwrap()
    };
    let unrestricted = in_docker("extends = 'unrestricted'");
    let planted = "print('planted')\nraise SystemExit";
    unrestricted
        .workspace()
        .unwrap()
        .write("pkgutil.py", planted)
        .unwrap();
    let text = describe(&unrestricted, &[], &[]);
    for part in [
        "Python 3.",
        "Files in /sandbox",
        "Third-party packages: six.",
    ] {
        assert_contains(&text, part);
    }
    for toml in [
        "extends = 'stdlib'",
        "extends = 'unrestricted'\ndeny = ['open', 'six']",
    ] {
        let text = describe(&in_docker(toml), &[], &[]);
        assert_contains(&text, "Python 3.");
        assert_contains(&text, "There are no files");
        assert!(
            !text.contains("/sandbox") && !text.contains("packages: six"),
            "{text}"
        );
    }
}
