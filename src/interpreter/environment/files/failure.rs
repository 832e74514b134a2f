//! Turns a failed file operation into Python's `OSError`.

use rustpython_vm::builtins::PyBaseExceptionRef;
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use crate::file_ops::Errno;

pub type Result<T> = std::result::Result<T, Failure>;

pub enum Failure {
    System(Errno),
    /// The allowlist grants no files or no stdin. Holds the name of the builtin that would.
    NotGranted(&'static str),
    Raised(PyBaseExceptionRef),
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self::System(errno)
    }
}

impl From<PyBaseExceptionRef> for Failure {
    fn from(raised: PyBaseExceptionRef) -> Self {
        Self::Raised(raised)
    }
}

impl Failure {
    /// `paths` are the one or two that the snippet gave, for the exception's `filename` and
    /// `filename2`.
    pub fn into_exception(self, paths: &[PyObjectRef], vm: &VirtualMachine) -> PyBaseExceptionRef {
        let (errno, own_message) = match self {
            Self::System(errno) => (errno, None),
            Self::NotGranted(name) => (
                Errno::Denied,
                Some(format!("The allowlist does not grant {name}")),
            ),
            Self::Raised(raised) => return raised,
        };
        let make = || {
            let (_, name, message) = Errno::ALL[errno as usize];
            let mut arguments = vec![
                number(name, vm)?,
                vm.new_pyobj(own_message.as_deref().unwrap_or(message)),
            ];
            match paths {
                [from, to] => arguments.extend([from.clone(), vm.ctx.none(), to.clone()]),
                _ => arguments.extend_from_slice(paths),
            }
            vm.invoke_exception(vm.ctx.exceptions.os_error, arguments)
        };
        make().unwrap_or_else(|raised| raised)
    }
}

fn number(name: &'static str, vm: &VirtualMachine) -> PyResult {
    vm.import("errno", 0)?.get_attr(name, vm)
}

/// `os.strerror`.
pub fn describe(code: PyObjectRef, vm: &VirtualMachine) -> PyResult<String> {
    for (_, name, message) in Errno::ALL {
        if vm.bool_eq(&*number(name, vm)?, &code)? {
            return Ok((*message).to_owned());
        }
    }
    Ok(format!("Unknown error {}", code.str(vm)?))
}
