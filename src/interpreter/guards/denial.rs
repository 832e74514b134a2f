//! Raises denials, and recognises them when they end a run.

use rustpython_vm::builtins::{PyBaseException, PyBaseExceptionRef};
use rustpython_vm::bytecode::Instruction;
use rustpython_vm::{AsObject, Py, PyObject, VirtualMachine};

use crate::allowlist::{Denial, catalogue, guarded};
use crate::interpreter::state::State;
use crate::interpreter::{report, values};

/// Holds the dotted path of what an `ImportError` refused. A snippet can forge it, like any other
/// sign of a denial, but gains only another status.
const DENIED_IMPORT: &str = "__denied__";
pub(super) const CLASS: &str = "class";

pub(super) fn import(
    path: &str,
    message: String,
    module: &str,
    vm: &VirtualMachine,
) -> PyBaseExceptionRef {
    let error = vm.new_import_error(message, vm.ctx.new_str(module));
    // Only a dict that a snippet has tampered with could refuse.
    let _ = error
        .as_object()
        .set_attr(DENIED_IMPORT, vm.ctx.new_str(path), vm);
    error
}

pub(super) fn attribute(
    object: &PyObject,
    name: &'static str,
    vm: &VirtualMachine,
) -> PyBaseExceptionRef {
    let message = format!(
        "attribute '{name}' of this '{}' object is not allowed",
        object.class().name()
    );
    let error = vm.new_attribute_error(message);
    let _ = error.as_object().set_attr("name", vm.ctx.new_str(name), vm);
    error
}

pub(super) fn builtin(name: &str, vm: &VirtualMachine) -> PyBaseExceptionRef {
    let message = match name {
        CLASS => "the class statement is not allowed".to_owned(),
        _ => format!("name '{name}' is not defined"),
    };
    vm.new_name_error(message, vm.ctx.new_str(name))
}

/// What the allowlist refused, if that is what `raised` is about.
pub(in crate::interpreter) fn denial_behind(
    raised: &Py<PyBaseException>,
    state: &State,
    vm: &VirtualMachine,
) -> Option<Denial> {
    let (class, exceptions) = (raised.class(), &vm.ctx.exceptions);
    let field = |name: &'static str| raised.as_object().get_attr(name, vm).ok();
    let text = |name| values::text(&*field(name)?).filter(|text| text.len() < 200);
    if class.is(exceptions.import_error) {
        text(DENIED_IMPORT).map(Denial::Module)
    } else if class.is(exceptions.name_error) {
        missing_name(text("name")?, state).filter(|_| !is_about_a_variable(raised))
    } else if class.is(exceptions.attribute_error) {
        let name = text("name")?;
        if guarded::guarded(&name).is_some()
            && raised
                .get_arg(0)
                .and_then(|message| values::text(&message))?
                .ends_with("is not allowed")
        {
            return Some(Denial::Attribute(name));
        }
        let view = field("obj")?;
        let modules = state.namespace()?.modules.items_vec();
        let module = values::text(&modules.iter().find(|(_, known)| known.is(&view))?.0)?;
        super::imports::is_withheld(&module, &name, state, vm)
            .then(|| Denial::Module(format!("{module}.{name}")))
    } else {
        None
    }
}

fn missing_name(name: String, state: &State) -> Option<Denial> {
    let builtins = catalogue::builtins();
    if name == "__builtins__" {
        Some(Denial::Attribute(name))
    } else if builtins
        .provided
        .iter()
        .chain(&builtins.docker_only)
        .any(|known| *known == name)
    {
        (!state.policy().grants.has_builtin(&name)).then_some(Denial::Builtin(name))
    } else {
        None
    }
}

/// No grant would mend `del max`, or a local `max` that has no value yet.
fn is_about_a_variable(raised: &Py<PyBaseException>) -> bool {
    report::entries(raised).last().is_some_and(|entry| {
        let instruction = entry
            .frame
            .iframe()
            .code()
            .instructions
            .get(entry.lasti as usize / 2);
        matches!(
            instruction.map(|unit| unit.op),
            Some(
                Instruction::DeleteName { .. }
                    | Instruction::DeleteGlobal { .. }
                    | Instruction::DeleteDeref { .. }
                    | Instruction::LoadDeref { .. }
                    | Instruction::LoadFromDictOrDeref { .. }
            )
        )
    })
}
