//! Images of particular kinds: without `.pyc` files, with an old Python, and the manual's recipe.

use snipbox::{Allowlist, Sandbox};

use super::harness::{builder, printed};
use super::options_for;
use crate::support::assert_contains;

fn sandbox_on(tag: &str) -> Option<snipbox::SandboxBuilder> {
    options_for(&format!("snipbox-test-python:{tag}")).map(|options| builder(options.cpus(1.0)))
}

#[test]
fn a_container_compiles_little_of_the_library() {
    // The modules that have come from source files since Python's own start-up.
    let code = "
import os, sys
names = list(sys.modules)
added = names[names.index('_snipbox'):]
files = {name: getattr(sys.modules[name], '__file__', '') for name in added if name != '__main__'}
print(*sorted(name for name, file in files.items() if file.endswith('.py')))
print(os.path.exists(os.path.dirname(os.__file__) + '/__pycache__'))";
    let small = [
        "__future__",
        "_opcode_metadata",
        "io",
        "opcode",
        "struct",
        "types",
    ];
    for tag in ["3.9-no-pyc", "3.14-no-pyc"] {
        let Some(builder) = sandbox_on(tag) else {
            return;
        };
        let all_but_one = Allowlist::from_toml("extends = 'unrestricted'\ndeny = ['socket']");
        let stdout = printed(
            builder
                .allowlist(all_but_one.unwrap())
                .build()
                .unwrap()
                .run(code),
        );
        let (compiled, has_cache) = stdout.split_once('\n').unwrap();
        assert!(
            compiled.split(' ').all(|name| small.contains(&name)),
            "{compiled}"
        );
        assert_eq!(has_cache, "False\n");
    }
}

#[test]
fn what_an_old_python_lacks_is_put_down_to_it() {
    let hint = |sandbox: &Sandbox| {
        let mut session = sandbox.session();
        move |code| {
            session
                .run(code)
                .unwrap()
                .error()
                .unwrap()
                .hint()
                .map(String::from)
        }
    };
    let (Some(old), Some(new)) = (sandbox_on("3.9"), sandbox_on("3.14")) else {
        return;
    };
    let mut hint_of = hint(&old.build().unwrap());
    for (code, cause) in [
        (
            "match 1:\n    case 1: pass",
            "`match` statement on Python 3.9",
        ),
        ("def f[T](x: T): pass", "added in Python 3.12"),
        ("def f(x: int | None): pass", "with | came with Python 3.10"),
        ("import tomllib", "tomllib came with Python 3.11"),
        (
            "from compression import zstd",
            "compression came with Python 3.14",
        ),
        (
            "from itertools import pairwise",
            "itertools.pairwise came with a later",
        ),
        (
            "import datetime\ndatetime.UTC",
            "datetime.UTC came with a later",
        ),
    ] {
        let hint = hint_of(code).unwrap_or_else(|| panic!("{code}"));
        assert_contains(&hint, "The image has Python 3.9.");
        assert_contains(&hint, cause);
    }
    for mistake in [
        "x = = 1",
        "match 1:\n    case",
        "import absent",
        "datetime.absent",
        "1.5 | 2",
    ] {
        assert_eq!(hint_of(mistake), None, "{mistake}");
    }
    assert_eq!(
        hint(&new.build().unwrap())("raise ModuleNotFoundError(\"No module named 'tomllib'\")"),
        None
    );
}

#[test]
fn the_manuals_image_draws_a_plot_of_a_table() {
    let Some(builder) = sandbox_on("data") else {
        return;
    };
    let sandbox = builder.build().unwrap();
    let workspace = sandbox.workspace().unwrap();
    workspace
        .write("sales.csv", "month,total\n1,3\n2,4\n")
        .unwrap();
    let outcome = sandbox
        .run(include_str!("../../../examples/data-image/plot.py"))
        .unwrap();
    assert_eq!(outcome.stderr(), "");
    assert_eq!(printed(Ok(outcome)), "3.5\n");
    assert!(workspace.read("sales.png").unwrap().starts_with(b"\x89PNG"));
}
