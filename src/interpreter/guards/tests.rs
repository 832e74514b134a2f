//! Tests the second layer of guards: what a snippet can do with an object that it should never have
//! had, and to a module that is loading. Each needs a new engine.

use rustpython_vm::{PyResult, VirtualMachine};

use crate::Allowlist;
use crate::allowlist::Grants;
use crate::interpreter::library::{Handle, Library};
use crate::interpreter::run::Namespace;
use crate::interpreter::tests::{preset, run, with_new_engine};
use crate::request::Ending;
use crate::value::Value;

/// The value, or the exception's type and message.
fn shown(ending: Ending) -> String {
    match ending {
        Ending::Finished(Value::Str(text)) => text,
        Ending::Finished(value) => format!("{value:?}"),
        Ending::Raised { exception, .. } => {
            format!("{}: {}", exception.type_name(), exception.message())
        }
        other => panic!("{other:?}"),
    }
}

fn narrow() -> Grants {
    let modules = ["contextlib", "functools", "math.sqrt", "string", "types"];
    let standard = Allowlist::preset("standard").unwrap();
    standard.allow_modules(modules).unwrap().grants()
}

/// Runs each snippet with `leaked` among its variables.
#[track_caller]
fn assert_with_leak(
    leak: fn(&Library, &VirtualMachine) -> PyResult,
    cases: &'static [(&'static str, &'static str)],
) {
    let results: Vec<_> = with_new_engine(narrow(), move |engine| {
        let define = |vm: &_| Namespace::open(vm)?.define("leaked", leak(&engine.library, vm)?, vm);
        engine.inspect(define).unwrap();
        // `call` has library code make the call, and `fetch` read the attribute.
        let deputies = "import functools, string, types\n\
            call = lambda function, *rest: functools.partialmethod(function)._make_unbound_method()(*rest)\n\
            fetch = lambda owner, name: string.Formatter().get_field('0.' + name, [owner], {})[0]";
        assert!(matches!(run(engine, deputies), Ending::Finished(_)));
        let results = cases.iter().map(|(code, _)| shown(run(engine, code)));
        results.collect()
    });
    for ((code, expected), result) in cases.iter().zip(results) {
        assert!(result.starts_with(expected), "{code}: {result}");
    }
}

fn handle(name: &str, library: &Library, vm: &VirtualMachine) -> PyResult {
    Handle::of(name, library.load(name, vm)?, vm)
}

#[test]
fn a_leaked_module_answers_as_its_view_does() {
    const MISSING: &str = "AttributeError: module 'math' has no attribute";
    assert_with_leak(
        |library, vm| handle("math", library, vm),
        &[
            ("str(leaked.sqrt(4))", "2.0"),
            ("leaked.factorial", MISSING),
            (
                "for _ in range(99): hasattr(leaked, 'pi')\nleaked.pi",
                MISSING,
            ),
            ("fetch(leaked, 'factorial')", MISSING),
            (
                "object.__getattribute__(leaked, '__dict__')",
                "AttributeError",
            ),
            ("import math\nstr(vars(leaked) is vars(math))", "True"),
            ("str(fetch(leaked, '__dict__') is vars(math))", "True"),
            (
                "str(hasattr(functools.wraps(leaked)(lambda: 0), 'pi'))",
                "False",
            ),
            ("leaked.sqrt = 1\nstr(math.sqrt)", "1"),
        ],
    );
}

#[test]
fn a_leaked_module_that_is_not_granted_is_empty() {
    const MISSING: &str = "AttributeError: module 'os' has no attribute";
    assert_with_leak(
        |library, vm| handle("os", library, vm),
        &[
            ("leaked.__builtins__", MISSING),
            ("leaked.sys", MISSING),
            ("fetch(leaked, '__builtins__')", MISSING),
            ("fetch(leaked, 'urandom')", MISSING),
            ("str([it for it in dir(leaked) if '__' not in it])", "[]"),
            ("leaked.sep = 1\nleaked.sep", MISSING),
        ],
    );
}

#[test]
fn the_librarys_builtins_check_who_calls_them() {
    const NO_IMPORT: &str = "ImportError: import of '_snipbox' is not allowed";
    const NO_COMPILE: &str = "NameError: name 'compile' is not defined";
    const NO_EVAL: &str = "NameError: name 'eval' is not defined";
    assert_with_leak(
        |_, vm| Ok(vm.builtins.dict().into()),
        &[
            ("str(call(leaked['len'], 'ab'))", "2"),
            ("leaked['__import__']('_snipbox')", NO_IMPORT),
            ("call(leaked['__import__'], '_snipbox')", NO_IMPORT),
            ("leaked['__import__']('typing').sys", "AttributeError"),
            ("leaked['compile']('1', '', 'eval')", NO_COMPILE),
            ("call(leaked['compile'], '1', '', 'eval')", NO_COMPILE),
            ("leaked['eval']('1', {})", NO_EVAL),
            ("call(leaked['eval'], '1', {})", NO_EVAL),
            (
                "import contextlib\nwith contextlib.ExitStack() as it: it.callback(leaked['globals'])",
                "NameError: name 'globals' is not defined",
            ),
            ("leaked['open']('a', 'w')", "PermissionError"),
            // A function that has these builtins is still not the library's.
            (
                "def posing(): import _snipbox\ntypes.FunctionType(posing.__code__, {'__builtins__': leaked})()",
                NO_IMPORT,
            ),
            (
                "def posing(): compile('1', '', 'eval')\ntypes.FunctionType(posing.__code__, {'__builtins__': leaked})()",
                NO_COMPILE,
            ),
        ],
    );
}

#[test]
fn getframe_and_our_natives_check_who_calls_them() {
    const NO_FRAME: &str = "NameError: name '_getframe' is not defined";
    assert_with_leak(
        |_, vm| vm.sys_module.get_attr("_getframe", vm),
        &[("leaked(0)", NO_FRAME), ("call(leaked, 0)", NO_FRAME)],
    );
    assert_with_leak(
        |library, vm| Ok(library.snipbox_natives(vm)?.into()),
        &[
            ("leaked['urandom'](1)", "NameError: name 'urandom'"),
            ("leaked['at_end'](0, print)", "NameError: name 'at_end'"),
            ("leaked['__import__']('os')", "ImportError: import of 'os'"),
        ],
    );
}

#[test]
fn no_function_changes_a_table_that_outlasts_the_run() {
    assert_with_leak(
        |library, vm| {
            let members = |name| Ok(vm.new_pyobj(library.load(name, vm)?.dict()));
            Ok(vm.new_pyobj((members("_codecs")?, members("_csv")?)))
        },
        &[
            (
                "leaked[0]['register_error']('strict', print)\nleaked[0]['lookup_error']('strict').__name__",
                "strict_errors",
            ),
            (
                "leaked[0]['register'](lambda name: (1, 2, 3, 4))\nleaked[0]['lookup']('mine')",
                "LookupError",
            ),
            (
                "leaked[1]['field_size_limit'](7)\nstr(leaked[1]['field_size_limit']())",
                "None",
            ),
        ],
    );
}

fn on_a_cold_engine(code: &str) -> String {
    let code = code.to_owned();
    with_new_engine(preset("script"), move |engine| shown(run(engine, &code)))
}

#[test]
fn a_module_loads_as_if_the_snippet_had_changed_nothing() {
    for code in [
        "import os\nos.PathLike.register = seen.append\nimport pathlib\nos.PathLike.register(0)",
        "import abc\nabc.ABCMeta.register = lambda *given: seen.append(0)\nimport fractions\nabc.ABC.register(int)",
        "import enum\nenum.Enum.__init_subclass__ = classmethod(lambda _: seen.append(0))\nimport uuid\nclass Own(enum.Enum): pass",
        "import os\nos.urandom = seen.append\nimport random\nrandom.SystemRandom().random()\nos.urandom(0)",
        "import numbers\nclass Own(numbers.Number):\n __subclasshook__ = classmethod(lambda *_: seen.append(0) or NotImplemented)\nimport decimal\nissubclass(str, Own)",
        "import logging\nclass Own(logging.Logger):\n def __init__(self, name): super().__init__(name); seen.append(0)\nlogging.setLoggerClass(Own)\nimport asyncio\nlogging.getLogger('own')",
        "import abc, os\nclass Meta(abc.ABCMeta): register = staticmethod(seen.append)\nos.PathLike.__class__ = Meta\nimport pathlib\nos.PathLike.register(0)",
        "import numbers\nclass Meta(type):\n def __subclasscheck__(*_): seen.append(0)\nnumbers.Number.register(Meta('Own', (), {}))\nseen.clear()\nimport decimal\nissubclass(str, numbers.Number)",
        "import os\nos.environ.get = lambda *_: seen.append(0)\nimport zoneinfo\nos.getenv('a')",
        "import sys\nclass Own:\n def __getattribute__(self, name): seen.append(0)\nsys.modules['calendar'] = sys.modules['re'] = Own()\nimport textwrap\nOwn().name",
    ] {
        // The hook is called once: by the snippet itself, after the import.
        let program = format!("seen = []\n{code}\nstr(seen)");
        assert_eq!(on_a_cold_engine(&program), "[0]", "{code}");
    }
}

#[test]
fn a_hook_that_cannot_be_suspended_is_refused() {
    for hook in [
        "lambda name: seen.append(name)",
        "steps().send",
        "functools.partial(next, steps())",
        "functools.partial(eval, 'seen.append(0)', globals())",
    ] {
        let program = format!(
            "import functools, logging\nseen = []\ndef steps():\n seen.append(0)\n yield\n\
             logging.root.manager.getLogger = {hook}\n\
             try: import concurrent.futures\nexcept ImportError as error: seen.append(str(error)[:24])\n\
             del logging.root.manager.getLogger\nimport concurrent.futures\nstr(seen)"
        );
        assert_eq!(
            on_a_cold_engine(&program),
            "['a standard module cannot']",
            "{hook}"
        );
    }
}

/// RustPython specialises a call site that it has run often, and then bypasses the `call` slot.
#[test]
fn a_hook_is_refused_however_often_it_has_been_called() {
    let code = "import logging\nseen = []\ndef hook(name): seen.append(name)\n\
        logging.root.manager.getLogger = hook\nfor _ in range(999): logging.getLogger('warm')\n\
        seen.clear()\ntry: import concurrent.futures\nexcept ImportError: seen.append(0)\nstr(seen)";
    assert_eq!(on_a_cold_engine(code), "[0]");
}

#[test]
fn a_generator_that_a_loading_module_drops_runs_no_code() {
    let code = "import logging\nseen = []\ndef steps():\n try: yield\n finally: seen.append(0)\n\
        held = {'asyncio': steps()}\nnext(held['asyncio'])\nimport concurrent.futures\n\
        logging.root.manager.getLogger = held.__delitem__\n\
        import asyncio\nstr((held, seen))";
    assert_eq!(on_a_cold_engine(code), "({}, [])");
}

/// A native hook cannot be told from the library's own. This one also makes the import fail.
#[test]
fn no_class_holds_a_module_before_its_patch() {
    let code = "import os\nseen = {}\nvars(os.PathLike)['__subclasshook__'].__init__(seen.__setitem__)\n\
        try: import pathlib\nexcept Exception: pass\nstr(seen[os.PathLike].parser)";
    assert_eq!(on_a_cold_engine(code), "None");
}
