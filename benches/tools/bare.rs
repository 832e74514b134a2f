//! RustPython with no guard, no limit and no counting of memory: the baseline for their cost.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::c_char;
use std::sync::OnceLock;

use mimalloc::MiMalloc;
use rustpython_vm::compiler::Mode;
use rustpython_vm::{Interpreter, PyResult, Settings, VirtualMachine};

use crate::Result;

/// Whether `SNIPBOX_TOOLS_BARE` was set. It is read once, without allocating.
#[inline]
fn is_bare() -> bool {
    unsafe extern "C" {
        fn getenv(name: *const c_char) -> *const c_char;
    }
    static IS_BARE: OnceLock<bool> = OnceLock::new();
    // SAFETY: the name is a C string, and the first allocation comes before a second thread.
    *IS_BARE.get_or_init(|| !unsafe { getenv(c"SNIPBOX_TOOLS_BARE".as_ptr()) }.is_null())
}

/// `snipbox::Allocator`, or plain mimalloc in a process that is to run a bare interpreter.
pub struct Switch(snipbox::Allocator);

impl Switch {
    pub const fn new() -> Self {
        Self(snipbox::Allocator::new())
    }
}

macro_rules! forward {
    ($(fn $method:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)?;)*) => {$(
        #[inline]
        unsafe fn $method(&self, $($argument: $kind),*) $(-> $result)? {
            // SAFETY: the caller's promises are passed on unchanged.
            unsafe {
                if is_bare() {
                    MiMalloc.$method($($argument),*)
                } else {
                    self.0.$method($($argument),*)
                }
            }
        }
    )*};
}

// SAFETY: every call of a process goes to the same allocator.
unsafe impl GlobalAlloc for Switch {
    forward! {
        fn alloc(layout: Layout) -> *mut u8;
        fn alloc_zeroed(layout: Layout) -> *mut u8;
        fn realloc(block: *mut u8, layout: Layout, size: usize) -> *mut u8;
        fn dealloc(block: *mut u8, layout: Layout);
    }
}

pub struct Bare(Interpreter);

impl Bare {
    /// Guards change types for the whole process, so this one must never have had a sandbox.
    pub fn boot() -> Self {
        assert!(is_bare(), "set SNIPBOX_TOOLS_BARE");
        let builder = Interpreter::builder(Settings::default());
        let modules = rustpython_stdlib::stdlib_module_defs(&builder.ctx);
        let builder = builder.add_native_modules(&modules);
        Self(
            builder
                .add_frozen_modules(rustpython_pylib::FROZEN_STDLIB)
                .build(),
        )
    }

    /// Runs `code` in fresh globals, and returns what it printed.
    pub fn run(&self, code: &str) -> Result<String> {
        self.0.enter(|vm| {
            capture(vm, code).map_err(|exception| {
                let mut traceback = String::new();
                let _ = vm.write_exception(&mut traceback, &exception);
                traceback.into()
            })
        })
    }
}

fn capture(vm: &VirtualMachine, code: &str) -> PyResult<String> {
    let stdout = vm
        .import("_io", 0)?
        .get_attr("StringIO", vm)?
        .call((), vm)?;
    vm.sys_module.set_attr("stdout", stdout.clone(), vm)?;
    let scope = vm.new_scope_with_builtins();
    scope
        .globals
        .set_item("__name__", vm.new_pyobj("__main__"), vm)?;
    let compiled = vm.compile(code, Mode::Exec, "<bare>");
    let compiled = compiled.map_err(|error| vm.new_runtime_error(error.to_string()))?;
    vm.run_code_obj(compiled, scope)?;
    vm.call_method(&stdout, "getvalue", ())?.try_into_value(vm)
}
