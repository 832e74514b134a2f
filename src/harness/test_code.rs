//! A test's code, read once for all the programs that it tests.

use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{Stmt, StmtFunctionDef};
use ruff_text_size::Ranged;

use super::marks::Marks;
use super::names::Names;
use super::{plain_name, runners_named_in, table, texts, with_statements};
use crate::allowlist::catalogue;
use crate::request::{HarnessKind, HarnessRequest};
use crate::value::Value;

/// Through these modules, tests see nothing that a program did.
const INERT_MODULES: &[&str] = &["__future__", "math", "pytest", "typing", "unittest"];
/// Through these builtins they may.
const READING_BUILTINS: &[&str] = &["__import__", "input", "open"];

/// These give the variables of the tests' module.
const VARIABLE_READERS: &[&str] = &["dir", "globals", "locals", "vars"];

#[derive(Debug)]
pub(crate) struct TestCode(HarnessRequest);

impl TestCode {
    /// An error says why no program could pass.
    pub(crate) fn new(code: &str, entry_point: Option<&str>) -> Result<Self, String> {
        let entry_point = entry_point.map(plain_name);
        with_statements(code, |code, statements| read(code, statements, entry_point))
            .map_err(|why| format!("the test code is not valid Python: {why}"))?
            .map(Self)
    }

    pub(super) fn request(&self) -> HarnessRequest {
        self.0.clone()
    }
}

fn read(
    code: &str,
    statements: &[Stmt],
    entry_point: Option<&str>,
) -> Result<HarnessRequest, String> {
    let names = Names::of(statements);
    let mut collected = Vec::new();
    for function in module_functions(statements) {
        if let Some(takes_candidate) = how_to_call(function, code, &names, entry_point)? {
            collected.push((function, takes_candidate));
        }
    }
    let (mut marks, mut has_checks) = (Marks::new(&names), false);
    for statement in statements {
        let before = marks.checks;
        marks.visit_stmt(statement);
        let can_run = statement.as_function_def_stmt().is_none_or(|function| {
            names.read.contains(function.name.as_str())
                || !function.decorator_list.is_empty()
                || collected.iter().any(|(it, _)| it.name == function.name)
                // It may be found by its name, in `globals()`.
                || reads_variables(&names)
        });
        has_checks |= can_run && marks.checks > before;
    }
    if !has_checks {
        let fix = "give it an assert that runs, a check(candidate), test_* functions or a TestCase";
        return Err(format!("the test code checks nothing; {fix}"));
    }
    let functions = collected.iter().map(|(function, takes_candidate)| {
        let facts = vec![function.is_async.into(), (*takes_candidate).into()];
        (function.name.as_str().into(), Value::Tuple(facts))
    });
    Ok(HarnessRequest {
        kind: HarnessKind::Test,
        settings: settings(code, &names, entry_point, Value::Dict(functions.collect())),
        tests: code.to_owned(),
        marked_tests: marks.apply(code),
    })
}

/// The keys are described in `python/_harness/settings.py`.
fn settings(code: &str, names: &Names, entry_point: Option<&str>, functions: Value) -> Value {
    let known = catalogue::builtins();
    let is_builtin =
        |name: &&str| known.provided.contains(name) || known.docker_only.contains(name);
    let (builtins, others): (Vec<_>, Vec<_>) = names.free().partition(is_builtin);
    let (modules, wanted): (Vec<_>, Vec<_>) = others
        .into_iter()
        .filter(|name| !name.starts_with("__"))
        .partition(|name| names.attributes.contains_key(name) && catalogue::module(name).is_some());
    let imports = || names.modules.iter().chain(&modules);
    let sees_effects = imports().any(|module| !INERT_MODULES.contains(module))
        || names.free().any(|name| READING_BUILTINS.contains(&name))
        || reads_variables(names);
    let unimported = modules
        .iter()
        .map(|name| ((*name).into(), texts(&names.attributes[name])));
    let quoted = reads_variables(names).then(|| texts(&names.quoted));
    table([
        ("entry_point", entry_point.map_or(Value::None, Value::from)),
        ("functions", functions),
        ("builtins", texts(builtins)),
        (
            "imports",
            texts(imports().copied().chain(names.nonstandard_paths())),
        ),
        ("unimported", Value::Dict(unimported.collect())),
        ("quoted_names", quoted.unwrap_or_default()),
        ("wants_names", (!wanted.is_empty()).into()),
        ("sees_effects", sees_effects.into()),
        runners_named_in(code),
    ])
}

fn reads_variables(names: &Names) -> bool {
    names.free().any(|name| VARIABLE_READERS.contains(&name))
}

/// The functions that are defined at the top level, or under an `if` there.
fn module_functions(statements: &[Stmt]) -> Vec<&StmtFunctionDef> {
    let functions = statements.iter().flat_map(|statement| match statement {
        Stmt::FunctionDef(function) => vec![function],
        Stmt::If(branch) => module_functions(&branch.body),
        _ => Vec::new(),
    });
    functions.collect()
}

/// If `function` is to be run when the tests have not run it, whether it takes the entry point.
fn how_to_call(
    function: &StmtFunctionDef,
    code: &str,
    names: &Names,
    entry_point: Option<&str>,
) -> Result<Option<bool>, String> {
    let name = function.name.as_str();
    if name != "check" && !name.starts_with("test") {
        return Ok(None);
    }
    let decorators = Vec::from_iter(function.decorator_list.iter().map(|it| &code[it.range()]));
    let is_decorated_by = |word| decorators.iter().any(|text| text.contains(word));
    let parameters = function.parameters.iter_non_variadic_params();
    let required = Vec::from_iter(parameters.filter(|it| it.default.is_none()));
    let is_named = names.read.contains(name);
    let takes_candidate = match required[..] {
        _ if is_decorated_by("fixture") => return Ok(None),
        [] => return Ok(Some(false)),
        // `mock.patch` and its like supply the arguments.
        _ if !decorators.is_empty() && !is_decorated_by("parametrize") => return Ok(Some(false)),
        [only] => only.name() == "candidate" || (name == "check" && !is_named),
        _ => false,
    };
    match (takes_candidate, entry_point) {
        (true, Some(_)) => Ok(Some(true)),
        _ if is_named => Ok(None),
        (true, None) => Err(format!(
            "the test code's {name}() takes the function to test; name that in entry_point"
        )),
        _ if name.starts_with("test_") => Err(format!(
            "the test code's {name}() takes arguments, and nothing calls it; pytest's fixtures \
             and parameters are not supplied, so call it in the test code"
        )),
        _ => Ok(None),
    }
}
