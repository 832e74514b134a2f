//! Loads the library's codecs on first use. UTF-8, ASCII and Latin-1 are native, and need none.

use rustpython_vm::builtins::PyStrRef;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::vm::PyGlobalState;
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use super::corrections::charmaps;
use super::loader::Library;
use crate::interpreter::vm::engine_local::{EngineLocal, engine_local};

/// The package of the codecs.
pub const PACKAGE: &str = "encodings";

/// RustPython implements these in Python, and would share one interpreter's functions with the
/// whole process.
const WRITTEN_IN_PYTHON: &[&str] = &[
    "charmap_build",
    "charmap_decode",
    "charmap_encode",
    "readbuffer_encode",
];

pub(super) struct Finder(PyObjectRef);

engine_local!(Finder);

pub(super) fn install(library: &Library, vm: &VirtualMachine) -> PyResult<()> {
    let native = library.load("_codecs", vm)?;
    for &name in WRITTEN_IN_PYTHON {
        let call = move |arguments: FuncArgs, vm: &VirtualMachine| {
            charmaps::fast_path(name, &arguments, vm)
                .map_or_else(|| Library::call("_pycodecs", name, arguments, vm), Ok)
        };
        native.set_attr(name, vm.new_function(name, call), vm)?;
    }
    let find = |name: PyStrRef, vm: &VirtualMachine| {
        Library::call(PACKAGE, "search_function", (name,), vm)
    };
    Finder(vm.new_function("find_codec", find).into()).install();
    register(vm)?;
    // Empty the cache of codecs, which holds `boot_importer.py`'s placeholders.
    unregister(&vm.state);
    register(vm)
}

/// Unregisters our search function, which empties the cache of codecs. After a run no VM may be
/// entered: a codec may be all that holds a snippet's object, whose `__del__` must not run.
pub fn unregister(interpreter: &PyGlobalState) {
    Finder::current().inspect(|finder| interpreter.codec_registry.unregister(&finder.0));
}

/// Registers our search function for codecs.
pub fn register(vm: &VirtualMachine) -> PyResult<()> {
    (vm.state.codec_registry).register(Finder::of(vm)?.0.clone(), vm)
}
