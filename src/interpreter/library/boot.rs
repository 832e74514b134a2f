//! Starts RustPython, then removes its access to the host and its import system.

use std::rc::Rc;
use std::sync::OnceLock;

use rustpython_vm::builtins::{PyDict, PyModule, PyModuleDef, PyType, PyTypeRef};
use rustpython_vm::common::rc::PyRc;
use rustpython_vm::function::{FuncArgs, OptionalArg};
use rustpython_vm::signal::UserSignalReceiver;
use rustpython_vm::{Context, Interpreter, PyRef, PyResult, Settings, VirtualMachine};

use super::handle::Handle;
use super::import::Import;
use super::loader::{ApplyOverrides, Library};
use super::{abstract_classes, changes, codecs, hooks, native_modules, sys, xml, zones};
use crate::allowlist::catalogue;
use crate::interpreter::environment;
use crate::interpreter::vm::custom_types::define;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::{ownership, text};

/// The modules that RustPython imports while it starts, and that we keep.
const PRELOADED: &[&str] = &["builtins", "sys", "_io", "_typing", "_warnings", "_weakref"];

// Makes Cargo rebuild when the file changes: `py_freeze!` does not tell it which file it reads.
const _: &str = include_str!("python/boot_importer.py");
const _: &str = include_str!("../../harness/python/_harness/level.py");

pub fn boot(signals: UserSignalReceiver) -> Interpreter {
    let mut settings = Settings::default();
    settings.isolated = true;
    settings.ignore_environment = true;
    settings.install_signal_handlers = false;
    settings.allow_external_library = false;
    settings.utf8_mode = 1;
    // A run that is resumed in another process must find the same hashes.
    settings.hash_seed = Some(1);
    let builder = Interpreter::builder(settings);
    let natives = rustpython_stdlib::stdlib_module_defs(&builder.ctx);
    builder
        .add_native_modules(&natives)
        .add_frozen_modules(rustpython_pylib::FROZEN_STDLIB)
        .init_hook(|vm| {
            vm.set_user_signal_channel(signals);
            // `limits::collector` decides when to collect.
            vm.state.gc.disable();
            let state =
                PyRc::get_mut(&mut vm.state).expect("no one shares a VM that has not started");
            state.module_defs.retain(|name, _| {
                native_modules::is_native(name) || native_modules::BOOT_MODULES.contains(name)
            });
            state.frozen.extend(rustpython_vm::py_freeze!(
                file = "python/boot_importer.py",
                module_name = "_frozen_importlib"
            ));
            // Compiled ahead, since each new worker that grades a program loads it.
            (state.frozen).extend(rustpython_vm::py_freeze!(dir = "../../harness/python"));
            // RustPython sets up `_ast`'s classes at each start, which takes a tenth of the start.
            // Defer that to the first import.
            if let Some(real) = state
                .module_defs
                .insert("_ast", empty_module("_ast", &vm.ctx))
            {
                state.module_defs.insert(native_modules::DEFERRED_AST, real);
            }
        })
        .build()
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

/// Sets up the library for the engine on this thread.
pub fn install(apply_overrides: ApplyOverrides, vm: &VirtualMachine) -> PyResult<Rc<Library>> {
    let library = Library::new(apply_overrides, Handle::of, vm).install();
    keep_preloaded(&library, apply_overrides, vm)?;
    let builtins = vm.builtins.dict();
    define! { vm, builtins:
        "exit" => exit,
        "input" => |arguments: FuncArgs, vm: &VirtualMachine| Library::call("_files", "input", arguments, vm),
        "open" => |arguments: FuncArgs, vm: &VirtualMachine| Library::call("_files", "open", arguments, vm),
        "quit" => exit,
    }
    library
        .native_builtins
        .merge_object(builtins.clone().into(), vm)?;
    define! { vm, builtins:
        "__import__" => import,
        "__build_class__" => build_class,
    }
    let natives = library.snipbox_natives(vm)?;
    define! { vm, natives:
        "register_unflagged" => abstract_classes::register_unflagged,
        "is_snippet_class" => |class: PyTypeRef| ownership::is_snippet_class(&class),
        "at_end" => hooks::at_end,
        "this_run" => super::after_stop::this_run,
        "record_global" => changes::record_global,
        "compile_with_fast_path" => super::corrections::regex::compile_with_fast_path,
        "xml_events" => xml::events,
        "zone_data" => zones::data,
        "zone_names" => zones::names,
    }
    environment::define_natives(&natives, vm)?;
    super::corrections::decimal::install(&natives, vm)?;
    sys::install(vm)?;
    // RustPython writes its own warnings to the real stderr if a snippet has broken `sys.stderr`.
    let ignore_all = vm.new_tuple(("ignore", (), vm.ctx.exceptions.warning.to_owned(), (), 0));
    *vm.state.warnings.filters.borrow_vec_mut() = vec![ignore_all.into()];
    // `io` imports these two by name.
    let io = library.load("_io", vm)?;
    io.set_attr("open", builtins.get_item("open", vm)?, vm)?;
    io.set_attr("open_code", vm.ctx.none(), vm)?;
    codecs::install(&library, vm)?;
    // No snippet can have affected the modules loaded so far, so the first reset need not reload
    // them.
    library.take_provisional();
    library.usage.take();
    Ok(library)
}

/// Drops the library's modules, so that a collection can free them.
pub fn uninstall() {
    codecs::Finder::uninstall();
    Library::uninstall().inspect(|library| library.clear());
}

fn keep_preloaded(
    library: &Library,
    apply_overrides: ApplyOverrides,
    vm: &VirtualMachine,
) -> PyResult<()> {
    let started_with = vm.sys_module.dict().get_item("modules", vm)?;
    let started_with = started_with.try_downcast::<PyDict>(vm)?;
    let importer = started_with.get_item("_frozen_importlib", vm)?;
    for (name, module) in started_with.items_vec() {
        if let Some(name) = text::of(&name).filter(|name| PRELOADED.contains(&name.as_str())) {
            apply_overrides(module.try_downcast_ref(vm)?, vm)?;
            library.add_module(&name, module, vm)?;
        } else if let Some(members) = module.dict() {
            members.clear();
        }
    }
    started_with.clear();
    // The one part of `importlib` that RustPython goes on calling.
    importer.set_attr(
        "_module_repr",
        vm.new_function("_module_repr", module_repr),
        vm,
    )
}

fn exit(code: OptionalArg, vm: &VirtualMachine) -> PyResult<()> {
    Err(vm.invoke_exception(vm.ctx.exceptions.system_exit, vec![code.unwrap_or_none(vm)])?)
}

fn module_repr(module: PyRef<PyModule>, vm: &VirtualMachine) -> String {
    let name = text::item(&module.dict(), "__name__", vm).unwrap_or_else(|| "?".to_owned());
    match catalogue::module(&name) {
        Some(_) => format!("<module '{name}' (built-in)>"),
        None => format!("<module '{name}'>"),
    }
}

fn import(import: Import, vm: &VirtualMachine) -> PyResult {
    Library::of(vm)?.import(import, vm)
}

fn build_class(arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let class = Library::of(vm)?
        .native_builtins
        .get_item("__build_class__", vm)?
        .call(arguments, vm)?;
    if let Some(class) = class.downcast_ref::<PyType>() {
        ownership::mark_library_class(class);
    }
    Ok(class)
}
