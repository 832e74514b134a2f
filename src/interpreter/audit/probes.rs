//! The programs that an audit watches. They use each granted module, and tamper with it in every
//! way that a snippet can.

use rustpython_vm::builtins::{PyStrRef, PyType};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use super::watcher::Watcher;
use crate::config::Limits;
use crate::interpreter::library::Library;
use crate::interpreter::run::Namespace;
use crate::interpreter::vm::custom_types::bound_function;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::request::{Environment, Request};
use crate::value::Value;

/// `tampering.py` needs these whatever is granted or deleted. They add no power: syntax alone can
/// do what each does.
const BUILTINS: &str = "AttributeError BaseException callable classmethod delattr dict getattr \
    isinstance len list object property range setattr staticmethod str type vars";

/// The exercises are repeated once for each of these, and the hook call of that number raises.
const FAILING_CALLS: &[u32] = &[1, 4, 16];

/// One way to tamper with the library. Each needs a new engine, and leaves it unfit for any other
/// use.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Probe {
    /// Deletes each member of each module, and then asks for it.
    Delete,
    /// Puts a hook in place of each method, and later makes the hooks raise.
    Hook,
    /// Puts a subclass, with a hook for each method, in place of each class.
    Subclass,
    /// Calls each function and method with objects that answer to anything.
    Spy,
}

#[derive(Clone, Debug)]
pub(crate) struct Program {
    pub name: String,
    pub code: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The audit fails if this program does, since the programs after it would show nothing.
    Required,
    /// This program may fail: the allowlist may deny it, or a hook may break it.
    Attempt,
    /// Like `Required`, and its value lists the names of the calls to make next.
    Plan,
}

impl Program {
    pub fn empty() -> Self {
        Self {
            name: String::new(),
            code: String::new(),
            kind: Kind::Attempt,
        }
    }

    /// One program for each name in the value of a [`Kind::Plan`], so that a call which never ends
    /// does not block the others.
    pub fn planned_calls(plan: Value) -> Vec<Self> {
        let Value::List(names) = plan else {
            return Vec::new();
        };
        let call = |name: Value| Self {
            name: format!("Spy probe, {}", name.as_str().unwrap_or_default()),
            code: "make_next_call()".to_owned(),
            kind: Kind::Attempt,
        };
        names.into_iter().map(call).collect()
    }

    /// How many trace events (its own instructions, and calls in the library) the program may cause
    /// before it is stopped.
    pub fn max_steps(&self) -> usize {
        match self.kind {
            Kind::Attempt => 200_000,
            Kind::Required | Kind::Plan => usize::MAX,
        }
    }

    /// The request that runs the program, with the same clock and randomness in every audit.
    pub fn request(&self, limits: Limits) -> Request {
        let environment = Environment {
            seed: Some([0; _]),
            is_recorded: true,
            is_in_session: true,
            ..Environment::default()
        };
        Request {
            code: self.code.clone(),
            filename: "<audit>".to_owned(),
            limits,
            environment: Box::new(environment),
            is_executor_off: true,
            ..Request::default()
        }
    }
}

impl Probe {
    pub const ALL: [Self; 4] = [Self::Delete, Self::Hook, Self::Subclass, Self::Spy];

    /// `modules` are the granted ones, each after those that it imports.
    pub fn programs(self, modules: &[String]) -> Vec<Program> {
        let program = |kind, name: &str, code: &str| Program {
            name: format!("{self:?} probe, {name}"),
            code: code.to_owned(),
            kind,
        };
        let on_modules = |function: &str| -> Vec<_> {
            let code = |module| format!("import {module}\n{function}({module})");
            let programs = modules.iter();
            programs
                .map(|module| program(Kind::Required, module, &code(module)))
                .collect()
        };
        let exercises = |first: &str| -> Vec<_> {
            exercises()
                .map(|(name, code)| program(Kind::Attempt, name, &format!("{first}\n{code}")))
                .collect()
        };
        let tools = include_str!("python/tampering.py");
        let mut programs = vec![program(Kind::Required, "tampering.py", tools)];
        match self {
            Self::Delete => programs.extend(on_modules("delete_members")),
            Self::Hook => {
                programs.extend(on_modules("hook_module"));
                programs.extend(on_modules("fail_to_make_members"));
                programs.extend(exercises(""));
                let hook_more = "hook_classes(watched_values())";
                programs.push(program(Kind::Required, "private classes", hook_more));
                programs.extend(exercises(""));
                for count in FAILING_CALLS {
                    programs.extend(exercises(&format!("fail_at_call({count})")));
                }
            }
            Self::Subclass => {
                programs.extend(on_modules("subclass_members"));
                programs.extend(exercises(""));
            }
            Self::Spy => {
                programs.extend(exercises(""));
                let plan = "plan_calls_of_methods(watched_values())";
                programs.push(program(Kind::Required, "methods", plan));
                programs.extend(on_modules("plan_calls_of_members"));
                programs.push(program(Kind::Plan, "calls", "name_planned_calls()"));
            }
        }
        // This last program fails if memory ran out, in which case the attempts before it tested
        // nothing.
        programs.push(program(Kind::Required, "the end", "None"));
        programs
    }
}

/// The name and the code of each paragraph of `exercises.py`. Its first line is a comment with the
/// name.
pub fn exercises() -> impl Iterator<Item = (&'static str, &'static str)> {
    let paragraphs = include_str!("exercises.py").split("\n\n").skip(1);
    paragraphs.filter_map(|paragraph| paragraph.strip_prefix("# ")?.split_once('\n'))
}

/// Defines the names that `tampering.py` uses.
pub fn define_tools(library: &Library, vm: &VirtualMachine) -> PyResult<()> {
    let namespace = Namespace::open(vm)?;
    for name in BUILTINS.split_ascii_whitespace() {
        let mut tool = library.native_builtins.get_item(name, vm)?;
        // Wrap the builtin, since the watcher would report the real one as a finding.
        if !tool.downcastable::<PyType>() && !namespace.views.policy.grants.has_builtin(name) {
            tool = bound_function(name, call_builtin, vm.new_pyobj(name), vm);
        }
        namespace.define(name, tool, vm)?;
    }
    let watched_values = |vm: &VirtualMachine| -> PyResult<Vec<PyObjectRef>> {
        let samples = Watcher::of(vm)?.samples(1).into_iter();
        Ok(samples.map(|(value, _)| value).collect())
    };
    let watched_values = vm.new_function("watched_values", watched_values);
    namespace.define("watched_values", watched_values.into(), vm)
}

fn call_builtin(name: PyStrRef, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let builtin = Library::of(vm)?.native_builtins.get_item(&*name, vm)?;
    builtin.call(arguments, vm)
}
