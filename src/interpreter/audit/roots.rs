//! Where the walk starts: what is granted, and one object of each kind that syntax can make.

use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::run::Namespace;
use crate::interpreter::vm::text;
use crate::request::Request;

/// Statements to run first, and an expression. One that is denied adds nothing, and one that
/// raises anything else adds its exception.
const MADE_BY_SYNTAX: &[(&str, &str)] = &[
    ("", "''"),
    ("", "b''"),
    ("", "(0)"),
    ("", "(0.0)"),
    ("", "(0j)"),
    ("", "True"),
    ("", "None"),
    ("", "(...)"),
    ("", "()"),
    ("", "[]"),
    ("", "{}"),
    ("", "{0}"),
    ("", "t'{0}'"),
    ("", "[].append"),
    ("", "[].__iter__()"),
    ("", "{}.keys()"),
    ("", "(lambda: 0)"),
    ("", "(lambda: 0).__get__(0)"),
    ("", "(lambda cell: lambda: cell)(0)"),
    ("", "(item for item in ())"),
    (
        "def annotated[T, *Ts, **P](value: T = 0, *, key=0) -> 0: ...",
        "annotated",
    ),
    ("async def coroutine(): ...", "coroutine()"),
    ("async def async_generator(): yield", "async_generator()"),
    ("type Alias = 0", "Alias"),
    ("class Class:\n def method(self): ...", "Class()"),
    ("", "1 / 0"),
    ("", "().missing"),
];

pub fn all(namespace: &Namespace, vm: &VirtualMachine) -> PyResult<Vec<(String, PyObjectRef)>> {
    let run = |code: String| {
        let request = Request {
            code,
            filename: "<audit>".to_owned(),
            is_executor_off: true,
            ..Request::default()
        };
        namespace.run(&request, vm)
    };
    let policy = &namespace.views.policy;
    let builtins = policy.visible_builtins(vm)?.items_vec().into_iter();
    let mut roots: Vec<_> = builtins
        .filter_map(|(name, builtin)| Some((text::of(&name)?, builtin)))
        .collect();
    let variables = namespace.globals.items_vec().into_iter();
    roots.extend(variables.filter_map(|(name, value)| Some((text::of(&name)?, value))));
    for module in policy.granted_modules() {
        let view = run(format!("import {module}\n{module}"))?;
        roots.push((module, view));
    }
    for (statements, expression) in MADE_BY_SYNTAX {
        match run(format!("{statements}\n{expression}")) {
            Ok(object) => roots.push(((*expression).to_owned(), object)),
            Err(raised) if statements.is_empty() => {
                roots.push((format!("<error from {expression}>"), raised.into()))
            }
            Err(_) => {}
        }
    }
    Ok(roots)
}
