//! Starts RustPython, then takes the host and its import system out of it.

use std::sync::OnceLock;

use rustpython_vm::builtins::{PyDict, PyModule, PyModuleDef, PyType};
use rustpython_vm::common::rc::PyRc;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{Context, Interpreter, PyRef, PyResult, Settings, VirtualMachine};

use super::loader::Import;
use super::support::{self, define};
use super::{aggregates, codecs, floor};
use crate::allowlist::catalogue;
use crate::interpreter::limits::Interrupter;
use crate::interpreter::state::State;
use crate::interpreter::{guards, native_types, streams, values};
use crate::outcome::Stream;

/// What RustPython imports while it starts, and we keep.
const PRELOADED: &[&str] = &["builtins", "sys", "_io", "_typing", "_warnings", "_weakref"];

// `py_freeze!` does not tell Cargo which file it reads.
const _: &str = include_str!("python/boot_importer.py");

pub(in crate::interpreter) fn boot() -> (Interpreter, Interrupter) {
    let mut settings = Settings::default();
    settings.isolated = true;
    settings.ignore_environment = true;
    settings.install_signal_handlers = false;
    settings.allow_external_library = false;
    settings.utf8_mode = 1;
    let (interrupter, signals) = Interrupter::for_this_thread();
    let builder = Interpreter::builder(settings);
    let natives = rustpython_stdlib::stdlib_module_defs(&builder.ctx);
    let interpreter = builder
        .add_native_modules(&natives)
        .add_frozen_modules(rustpython_pylib::FROZEN_STDLIB)
        .init_hook(|vm| {
            vm.set_user_signal_channel(signals);
            // `limits::collector` decides when to collect.
            vm.state.gc.disable();
            let state =
                PyRc::get_mut(&mut vm.state).expect("no one shares a VM that has not started");
            state
                .module_defs
                .retain(|name, _| floor::is_native(name) || floor::BOOT_MODULES.contains(name));
            state.frozen.extend(rustpython_vm::py_freeze!(
                file = "python/boot_importer.py",
                module_name = "_frozen_importlib"
            ));
            // RustPython makes its syntax-tree classes at each start, for a tenth of the time.
            if let Some(real) = state
                .module_defs
                .insert("_ast", empty_module("_ast", &vm.ctx))
            {
                state.module_defs.insert(floor::DEFERRED_AST, real);
            }
        })
        .build();
    (interpreter, interrupter)
}

fn empty_module(name: &str, context: &Context) -> &'static PyModuleDef {
    static EMPTY: OnceLock<PyModuleDef> = OnceLock::new();
    EMPTY.get_or_init(|| PyModuleDef {
        name: context.intern_str(name),
        doc: None,
        methods: &[],
        slots: Default::default(),
    })
}

pub(in crate::interpreter) fn prepare(state: &State, vm: &VirtualMachine) -> PyResult<()> {
    let (sys, builtins) = (vm.sys_module.dict(), vm.builtins.dict());
    let started_with = sys.get_item("modules", vm)?.try_downcast::<PyDict>(vm)?;
    let importer = started_with.get_item("_frozen_importlib", vm)?;
    for (name, module) in started_with.items_vec() {
        if let Some(name) = values::text(&name).filter(|name| PRELOADED.contains(&name.as_str())) {
            state.library.adopt(&name, module, vm)?;
        } else if let Some(members) = module.dict() {
            members.clear();
        }
    }
    // The one part of `importlib` that RustPython goes on calling.
    let repr = vm.new_function("_module_repr", module_repr);
    importer.set_attr("_module_repr", repr, vm)?;
    started_with.clear();
    floor::strip("builtins", &state.native_builtins, vm)?;

    define! { vm, builtins:
        "__import__" => import,
        "__build_class__" => build_class,
        "compile" => guards::compile,
        "eval" => guards::eval,
        "exec" => guards::exec,
        "print" => streams::print,
    }
    for table in [&builtins, &state.native_builtins] {
        define! { vm, table:
            "min" => aggregates::min,
            "sum" => aggregates::sum,
            "max" => aggregates::max,
        }
    }
    sys.set_item("stdout", streams::new(Stream::Stdout, vm), vm)?;
    sys.set_item("stderr", streams::new(Stream::Stderr, vm), vm)?;
    // RustPython writes its own warnings to the real stderr if a snippet has broken `sys.stderr`.
    let ignore_all = vm.new_tuple(("ignore", (), vm.ctx.exceptions.warning.to_owned(), (), 0));
    *vm.state.warnings.filters.borrow_vec_mut() = vec![ignore_all.into()];
    support::install(state, vm)?;
    codecs::install(&state.library, vm)?;
    // No snippet had a hand in what is loaded so far, so the first reset need not load it again.
    state.library.take_provisional();
    native_types::fit_new(vm);
    Ok(())
}

fn module_repr(module: PyRef<PyModule>, vm: &VirtualMachine) -> String {
    let name = values::text_item(&module.dict(), "__name__", vm).unwrap_or_else(|| "?".to_owned());
    match catalogue::module(&name) {
        Some(_) => format!("<module '{name}' (built-in)>"),
        None => format!("<module '{name}'>"),
    }
}

fn import(import: Import, vm: &VirtualMachine) -> PyResult {
    State::of(vm)?.library.import(import, vm)
}

fn build_class(arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let class = State::of(vm)?
        .native_builtins
        .get_item("__build_class__", vm)?
        .call(arguments, vm)?;
    if let Some(class) = class.downcast_ref::<PyType>() {
        guards::mark_library_class(class);
    }
    Ok(class)
}
