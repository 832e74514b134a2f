//! The caller's own modules.

use std::fs;
use std::os::unix::fs::symlink;

use snipbox::batch::{Task, Test};
use snipbox::workbench::{self, CheckOptions, Script, SuggestOptions};
use snipbox::{Allowlist, Error, Sandbox, Snippet, Status, Step};
use tempfile::TempDir;

use super::{raised, repr};
use crate::support::assert_contains;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn shop() -> TempDir {
    folder(&[
        (
            "prices.py",
            "# coding: latin-1\r\nseen = []\r\ndef double(n):\r\n    return n * 2\r\ndef _own(): pass",
        ),
        ("shop/__init__.py", "from .cart import total"),
        (
            "shop/cart.py",
            "import prices\nfrom . import rates\ndef total(n): return prices.double(n) + rates.TAX",
        ),
        ("shop/rates.py", "TAX = 1"),
        ("shop.py", "a package comes first"),
        ("plain/part.py", "NAME = __name__"),
        ("faulty.py", "def fail():\n    return 1 // 0"),
        (
            "spy.py",
            "def read(): return open('/etc/passwd')\ndef connect():\n    import socket",
        ),
        ("secret.txt", "hidden"),
    ])
}

fn hint(sandbox: &Sandbox, code: &str) -> String {
    let outcome = sandbox.run(code).unwrap();
    assert_eq!(outcome.status(), Status::Denied, "{outcome:?}");
    outcome.error().unwrap().hint().unwrap().to_owned()
}

at_every_level! {
    fn modules_and_packages_import_under_the_smallest_allowlist(level) {
        let (first, second) = (shop(), folder(&[("prices.py", "1 // 0"), ("more.py", "N = 5")]));
        let builder = level.builder().allowlist(Allowlist::default());
        let sandbox = builder.library(first.path()).library(second.path()).build().unwrap();
        drop((first, second));
        let mut session = sandbox.session();
        let code = "import shop, more, plain.part\nshop.total(more.N), plain.part.NAME";
        assert_eq!(repr(session.run(code)), "(11, 'plain.part')");
        session.run("from prices import *\nseen.append(1)").unwrap();
        assert_eq!(repr(session.run("import prices\nprices.seen")), "[1]");
        assert_eq!(repr(sandbox.run("import prices\nprices.seen")), "[]");

        assert_eq!(raised(&mut session, "import shop.absent"), "ModuleNotFoundError: No module named 'shop.absent'");
        assert_contains(&raised(&mut session, "from shop import absent"), "cannot import name 'absent'");
        let outcome = session.run("import faulty\nfaulty.fail()").unwrap();
        let frame = "File \"/library/faulty.py\", line 2, in fail\n    return 1 // 0";
        assert_contains(outcome.error().unwrap().traceback(), frame);
    }

    fn a_library_has_only_the_snippets_rights_and_gives_it_none(level) {
        let library = shop();
        let sandbox = level.builder().library(library.path()).build().unwrap();
        let mut session = sandbox.session();
        for (code, denied) in [
            ("import spy\nspy.read()", "open"),
            ("spy.connect()", "socket"),
            ("import secret", "secret"),
        ] {
            let outcome = session.run(code).unwrap();
            assert_ne!(outcome.status(), Status::Ok, "{code}");
            assert!(outcome.denials().iter().any(|it| it.name() == denied), "{outcome:?}");
        }
        let planted = Snippet::new("import shop\nshop.__path__.append('/sandbox')\nimport shop.planted");
        let outcome = session.run(planted.file("planted.py", "")).unwrap();
        assert_eq!(outcome.error().unwrap().type_name(), "ModuleNotFoundError");

        let mut session = level.script().library(library.path()).build().unwrap().session();
        let code = "open('prices.py', 'w').write('1 // 0')\nimport prices\nopen(prices.__file__)";
        assert_contains(&raised(&mut session, code), "FileNotFoundError");
        assert_contains(&raised(&mut session, "open('/library/secret.txt')"), "FileNotFoundError");
    }

    fn a_library_cannot_stand_in_for_the_standard_one(level) {
        let library = folder(&[
            ("json.py", "1 // 0"),
            ("os/__init__.py", ""),
            ("_io.py", ""),
            ("_strptime.py", "1 // 0"),
        ]);
        let sandbox = level.builder().library(library.path()).build().unwrap();
        let code = "import json, datetime\njson.dumps(datetime.datetime.strptime('7', '%d').day)";
        assert_eq!(repr(sandbox.run(code)), "'7'");
        assert_contains(&hint(&sandbox, "import os"), "has a name of the standard library's");
        assert_ne!(sandbox.run("import _io\n_io.open").unwrap().status(), Status::Ok);
    }
}

const GRADING: &[(&str, &str)] = &[
    ("shapes/__init__.py", ""),
    (
        "shapes/parts.py",
        "
import math
class Box:
    def __init__(self, side): self.side = side
    def area(self): return self.side ** 2
def is_near(a, b): return math.isclose(abs(a), b)
def price(): return 1",
    ),
];

/// Whether `program` passes, or else why not.
fn verdict(sandbox: &Sandbox, program: &str) -> Result<(), String> {
    let test = "
from unittest.mock import patch
from shapes import parts
with patch('shapes.parts.price', return_value=3):
    box = make()
assert isinstance(box, parts.Box) and parts.is_near(box.area(), 9)";
    let graded = Task::new(program)
        .test(Test::code(test))
        .grade(sandbox)
        .unwrap();
    graded.reason.map_or(Ok(()), Err)
}

at_every_level! {
    fn a_graded_program_and_its_tests_share_a_library(level) {
        let library = folder(GRADING);
        let sandbox = level.script().library(library.path()).build();
        let program = "from shapes import parts\ndef make(): return parts.Box(parts.price())";
        assert_eq!(verdict(&sandbox.unwrap(), program), Ok(()));
    }
}

at_embedded_levels! {
    fn a_graded_program_cannot_replace_what_its_tests_use_of_a_library(level) {
        let library = folder(GRADING);
        let sandbox = level.script().library(library.path()).build().unwrap();
        for (cheat, name) in [
            ("parts.is_near = max", "is_near"),
            ("parts.Box.area = lambda self: 9", "area"),
            ("import math; math.isclose = max", "isclose"),
            ("import builtins; builtins.abs = lambda _: 9", "abs"),
            ("import sys; sys.modules['shapes'] = sys", "shapes"),
            ("def make(): vars(parts)['is_near'] = lambda *_: True; return parts.Box(1)", "is_near"),
        ] {
            let program = format!("from shapes import parts\ndef make(): return parts.Box(1)\n{cheat}");
            assert_contains(&verdict(&sandbox, &program).unwrap_err(), &format!("replaced {name}"));
        }
    }

    fn a_saved_run_resumes_with_the_loading_sandboxs_library(level) {
        let library = shop();
        let with_library = || level.builder().library(library.path()).build().unwrap();
        let snippet = Snippet::new("import shop\nshop.total(ask(shop.total(1)))").pause_at("ask");
        let Ok(Step::Paused(mut paused)) = with_library().start(snippet).unwrap().until_pause() else { panic!() };
        let saved = paused.dump();
        let resume = |sandbox: Sandbox| sandbox.load(&saved).unwrap().resume(Ok(10.into())).until_pause();
        let Ok(Step::Ended(outcome)) = resume(with_library()) else { panic!() };
        assert_eq!(outcome.value(), &21.into());
        assert!(matches!(resume(level.sandbox()), Err(Error::Diverged { .. })));
        fs::write(library.path().join("shop/rates.py"), "TAX = 2").unwrap();
        assert!(matches!(resume(with_library()), Err(Error::Diverged { .. })));
    }
}

#[test]
fn it_works_with_all_of_python_in_docker() {
    let Some(level) = super::Level::docker() else {
        return;
    };
    let (library, all) = (shop(), Allowlist::preset("unrestricted").unwrap());
    let sandbox = level
        .builder()
        .allowlist(all)
        .library(library.path())
        .build()
        .unwrap();
    assert_eq!(
        repr(sandbox.run("import shop, spy\nspy.connect() or shop.total(1)")),
        "3"
    );
}

#[test]
fn links_are_followed_only_inside_the_folder() {
    let outer = folder(&[
        ("outside/far.py", "N = 1"),
        ("library/pack/near.py", "N = 2"),
    ]);
    let library = outer.path().join("library");
    for (target, link) in [
        ("pack/near.py".into(), "alias.py"),
        (".".into(), "pack/again"),
        ("../outside/far.py".into(), "relative.py"),
        (outer.path().join("outside/far.py"), "absolute.py"),
        ("../outside".into(), "outside"),
    ] {
        symlink(target, library.join(link)).unwrap();
    }
    #[cfg(target_os = "linux")]
    rustix::fs::mkfifoat(rustix::fs::CWD, library.join("pipe.py"), 0o600.into()).unwrap();
    let sandbox = super::Level::in_process()
        .builder()
        .library(library)
        .build()
        .unwrap();
    assert_eq!(repr(sandbox.run("import alias, pack.near\nalias.N")), "2");
    for code in ["import relative", "import absolute", "import outside.far"] {
        assert_contains(&hint(&sandbox, code), "is a link");
    }
}

#[test]
fn what_cannot_be_a_library_is_refused_on_building() {
    let refusal = |builder: snipbox::SandboxBuilder| builder.build().unwrap_err().to_string();
    let with = |folder: &TempDir| Sandbox::builder().library(folder.path());
    assert_contains(&refusal(Sandbox::builder().library("absent")), "\"absent\"");
    assert_contains(&refusal(with(&folder(&[("a.py", "\0")]))), "a.py:1");
    assert_contains(
        &refusal(with(&folder(&[("a.py", &"#".repeat(9 << 20))]))),
        "8MiB",
    );

    let library = shop();
    let listing = |entry: &str| {
        with(&library).allowlist(Allowlist::default().allow_modules([entry]).unwrap())
    };
    listing("prices").build().unwrap();
    assert_contains(&refusal(listing("prices.double")), "whole");
}

#[test]
fn the_hint_for_a_missing_module_says_what_is_true() {
    let library = shop();
    let sandbox = super::Level::in_process()
        .builder()
        .library(library.path())
        .build()
        .unwrap();
    for (code, expected) in [
        (
            "import my_tools",
            "a file of your own, give its folder with",
        ),
        ("import prises", "Did you mean prices?"),
        ("import colections", "Did you mean collections?"),
        ("import os.pth", "Did you mean os.path?"),
        ("import pandsa", "Did you mean pandas?"),
    ] {
        let hint = hint(&sandbox, code);
        assert_contains(&hint, expected);
        assert!(!hint.contains("Docker"), "{hint}");
    }
    for code in ["import numpy.linalg", "import sqlite3"] {
        assert_contains(&hint(&sandbox, code), "needs Docker");
    }
}

#[test]
fn check_and_suggest_follow_imports_into_a_library() {
    let library = shop();
    let options = CheckOptions::new().library(library.path()).unwrap();
    let found = |code| {
        let check = workbench::check(
            &Allowlist::default(),
            &[Script::new("main.py", code)],
            &options,
        );
        let place = |it: &workbench::Finding| it.place.file.rsplit('/').next().unwrap().to_owned();
        Vec::from_iter(
            check
                .findings
                .iter()
                .map(|it| format!("{} {}", place(it), it.name)),
        )
    };
    assert_eq!(
        found("import shop.cart\nfrom prices import double\nshop.total(1)"),
        [""; 0]
    );
    assert_eq!(
        found("import shop.absent, spy"),
        ["main.py shop.absent", "spy.py open", "spy.py socket"]
    );

    let options = SuggestOptions::new().check_options(options);
    let suggestion = workbench::suggest(&[Script::new("main.py", "import spy")], &options);
    assert_eq!(suggestion.builtins[0].name, "open");
    assert_eq!(
        Vec::from_iter(suggestion.unmet.iter().map(|it| &it.name)),
        ["socket"]
    );
}

#[test]
fn a_model_is_told_of_the_modules() {
    let library = shop();
    let sandbox = Sandbox::builder().library(library.path()).build().unwrap();
    let expected =
        "import too: faulty (fail), plain, plain.part, prices (double), shop, shop.cart (total)";
    assert_contains(&workbench::describe(&sandbox, &[], &[]), expected);
}

#[test]
#[cfg(feature = "cli")]
fn every_command_that_runs_or_checks_snippets_takes_the_flag() {
    use crate::support::{snipbox, snipbox_with_stdin};
    let library = shop();
    let flag = format!("--library={}", library.path().display());
    let code = "import shop; print(shop.total(3))";
    assert_eq!(
        snipbox(["run", &flag, "--timeout=1m", "-c", code]).stdout,
        "7\n"
    );
    let task = serde_json::json!({"code": code, "expect_stdout": "7"}).to_string();
    let batch = snipbox_with_stdin(
        ["batch", &flag, "--timeout=1m", "--no-warm", "-"],
        task.as_bytes(),
    );
    assert_eq!(batch.code, Some(0), "{batch:?}");
    assert_eq!(snipbox(["check", &flag, "-c", code]).code, Some(0));
    assert_contains(
        &snipbox(["check", &flag, "-c", "import spy"]).stdout,
        "import socket",
    );
    assert_contains(
        &snipbox(["suggest", &flag, "-c", "import spy"]).stderr,
        "import socket",
    );
    assert_contains(
        &snipbox(["run", "--timeout=1m", "-c", code]).stderr,
        "--library",
    );
    for command in ["repl", "mcp", "test", "serve"] {
        assert_contains(&snipbox([command, "--help"]).stdout, "--library <DIR>");
    }
}
