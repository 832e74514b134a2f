//! Recognises a denial in an exception.

use rustpython_vm::builtins::PyBaseException;
use rustpython_vm::bytecode::Instruction;
use rustpython_vm::{AsObject, Py, VirtualMachine};

use super::denial::DENIED_IMPORT;
use super::imports::is_withheld;
use super::views::Views;
use crate::allowlist::{Denial, Grants, catalogue, guarded};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::{frames, text};

/// What the allowlist refused, if that is what `raised` is about.
pub fn denial_behind(raised: &Py<PyBaseException>, vm: &VirtualMachine) -> Option<Denial> {
    let views = Views::current()?;
    let (class, exceptions) = (raised.class(), &vm.ctx.exceptions);
    let field = |name: &'static str| raised.as_object().get_attr(name, vm).ok();
    let text = |name| text::of(&*field(name)?).filter(|text| text.len() < 200);
    if class.is(exceptions.import_error) {
        text(DENIED_IMPORT).map(Denial::Module)
    } else if class.is(exceptions.name_error) {
        missing_name(text("name")?, &views.policy.grants).filter(|_| !is_about_a_variable(raised))
    } else if class.is(exceptions.attribute_error) {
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
        let modules = views.modules.items_vec();
        let module = text::of(&modules.iter().find(|(_, known)| known.is(&view))?.0)?;
        is_withheld(&module, &name, &views, vm).then(|| Denial::Module(format!("{module}.{name}")))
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

/// No grant would mend `del max`, or a local `max` that has no value yet.
fn is_about_a_variable(raised: &Py<PyBaseException>) -> bool {
    frames::entries(raised).last().is_some_and(|entry| {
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
