//! Recognises a denial in an exception.

use rustpython_vm::builtins::PyBaseException;
use rustpython_vm::bytecode::Instruction;
use rustpython_vm::function::PySetterValue;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::denial::{DENIED_PATH, denied_import};
use super::policy::Policy;
use super::views::{TestViews, Views};
use crate::allowlist::{Denial, Grants, catalogue, guarded};
use crate::interpreter::environment::host::report_denial;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::{descriptors, frames, text};

/// What the allowlist refused, if that is what `raised` is about.
pub fn denial_behind(raised: &Py<PyBaseException>, vm: &VirtualMachine) -> Option<Denial> {
    let views = Views::current()?;
    let (class, exceptions) = (raised.class(), &vm.ctx.exceptions);
    let field = |name: &'static str| raised.as_object().get_attr(name, vm).ok();
    let text = |name| text::of(&*field(name)?).filter(|text| text.len() < 200);
    if class.is(denied_import(vm)) {
        text(DENIED_PATH).map(Denial::Module)
    } else if class.is(exceptions.name_error) {
        missing_name(text("name")?, &views.policy.grants)
            .filter(|_| !is_about_a_variable(raising_instruction(raised)))
    } else if class.is(exceptions.attribute_error) {
        if let Some(path) = text(DENIED_PATH) {
            return Some(Denial::Module(path));
        }
        let name = text("name")?;
        if guarded::guarded(&name).is_some()
            && raised
                .get_arg(0)
                .and_then(|message| text::of(&message))?
                .ends_with("is not allowed")
        {
            return Some(Denial::Attribute(name));
        }
        let view = field("obj")?;
        let mut modules = views.modules.items_vec();
        modules.extend(
            TestViews::current()
                .iter()
                .flat_map(|it| it.0.modules.items_vec()),
        );
        let module = text::of(&modules.iter().find(|(_, known)| known.is(&view))?.0)?;
        views
            .withholds(&module, &name, vm)
            .then(|| Denial::Module(format!("{module}.{name}")))
    } else {
        None
    }
}

fn missing_name(name: String, grants: &Grants) -> Option<Denial> {
    let builtins = catalogue::builtins();
    if name == "__builtins__" {
        Some(Denial::Attribute(name))
    } else if builtins
        .provided
        .iter()
        .chain(&builtins.docker_only)
        .any(|known| *known == name)
    {
        (!grants.has_builtin(&name)).then_some(Denial::Builtin(name))
    } else {
        None
    }
}

/// Writes `NameError.name`, which RustPython does as it raises one. That reports a denied builtin
/// even if the error is caught.
pub fn write_missing_name(
    real: &PyObject,
    error: PyObjectRef,
    name: PySetterValue,
    vm: &VirtualMachine,
) -> PyResult<()> {
    if let (PySetterValue::Assign(name), Some(policy)) = (&name, Policy::current())
        && let Some(denial) = text::of(name).and_then(|name| missing_name(name, &policy.grants))
        && !is_about_a_variable(frames::current_instruction(vm))
    {
        report_denial(denial);
    }
    descriptors::write(real, error, name, vm)
}

fn raising_instruction(raised: &Py<PyBaseException>) -> Option<Instruction> {
    let entry = frames::entries(raised).last()?;
    Some(
        entry
            .frame
            .iframe()
            .code()
            .instructions
            .get(entry.lasti as usize / 2)?
            .op,
    )
}

/// No grant would fix `del max`, or a local `max` that has no value yet.
fn is_about_a_variable(instruction: Option<Instruction>) -> bool {
    matches!(
        instruction,
        Some(
            Instruction::DeleteName { .. }
                | Instruction::DeleteGlobal { .. }
                | Instruction::DeleteDeref { .. }
                | Instruction::LoadDeref { .. }
                | Instruction::LoadFromDictOrDeref { .. }
        )
    )
}
