//! "Did you mean", as CPython adds it to a traceback. It offers only what the snippet could use.

use rustpython_vm::builtins::{PyBaseException, PyDict};
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, VirtualMachine};

use crate::allowlist::guarded;
use crate::interpreter::executor;
use crate::interpreter::guards::{self, Views};
use crate::interpreter::library::corrections::messages::{self, spelling::nearest};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::{frames, text};

/// The text to append to the exception's message. There is none for a denial, which has its own
/// hint.
pub fn advice(raised: &Py<PyBaseException>, vm: &VirtualMachine) -> Option<String> {
    let exceptions = &vm.ctx.exceptions;
    let field = |name: &'static str| raised.as_object().get_attr(name, vm).ok();
    let name = |field_name| text::of(&*field(field_name)?).filter(|name| name.len() <= 200);
    let views = Views::current()?;
    let (meant, module) = if raised.fast_isinstance(exceptions.name_error) {
        let wrong = name("name")?;
        let is_module = views.policy.grants.can_import(&wrong);
        (variable(&wrong, raised, vm), is_module.then_some(wrong))
    } else if raised.fast_isinstance(exceptions.attribute_error) {
        // A guard may have replaced `obj` with `None`, so trust `None` only if the message is about
        // it.
        let is_about_none = messages::of(raised).is_some_and(|it| it.starts_with("'NoneType'"));
        let owner = field("obj").filter(|owner| is_about_none || !vm.is_none(owner))?;
        (attribute(&name("name")?, &owner, raised, vm), None)
    } else if raised.fast_isinstance(exceptions.import_error) {
        let view = views
            .modules
            .get_item_opt(name("name")?.as_str(), vm)
            .ok()??;
        (attribute(&name("name_from")?, &view, raised, vm), None)
    } else {
        return None;
    };
    guards::denial_behind(raised, vm).is_none().then_some(())?;
    Some(match (meant, module) {
        (Some(meant), None) => format!(". Did you mean: '{meant}'?"),
        (Some(meant), Some(module)) => {
            format!(". Did you mean: '{meant}'? Or did you forget to import '{module}'?")
        }
        (None, module) => format!(". Did you forget to import '{}'?", module?),
    })
}

fn names(objects: Vec<PyObjectRef>) -> impl Iterator<Item = String> {
    objects.into_iter().filter_map(|object| text::of(&object))
}

/// `self` in the frame that raised, unless that is the library's.
fn own_object(raised: &Py<PyBaseException>, vm: &VirtualMachine) -> Option<PyObjectRef> {
    let frame = frames::entries(raised).last()?.frame.clone();
    (!frame.iframe().builtins().is(&vm.builtins.dict())).then_some(())?;
    let index = frame
        .iframe()
        .code()
        .varnames
        .iter()
        .position(|name| name.as_str() == "self")?;
    executor::kept_variable(&frame, index, vm)
        .or_else(|| frame.locals(vm).ok()?.obj().get_item("self", vm).ok())
}

fn variable(wrong: &str, raised: &Py<PyBaseException>, vm: &VirtualMachine) -> Option<String> {
    let entry = frames::entries(raised).last()?;
    let frame = entry.frame.iframe();
    (!frame.builtins().is(&vm.builtins.dict())).then_some(())?;
    if own_object(raised, vm).is_some_and(|own| own.get_attr(&vm.ctx.new_str(wrong), vm).is_ok()) {
        return Some(format!("self.{wrong}"));
    }
    let mut known: Vec<_> = frame
        .code()
        .varnames
        .iter()
        .map(|it| it.to_string())
        .collect();
    known.extend(names(frame.globals().keys_vec()));
    known.extend(names(frame.builtins().downcast_ref::<PyDict>()?.keys_vec()));
    nearest(wrong, &known).map(str::to_owned)
}

fn attribute(
    wrong: &str,
    owner: &PyObject,
    raised: &Py<PyBaseException>,
    vm: &VirtualMachine,
) -> Option<String> {
    let sees_private =
        wrong.starts_with('_') || own_object(raised, vm).is_some_and(|it| it.is(owner));
    let is_offered = |name: &String| {
        (sees_private || !name.starts_with('_')) && guarded::guarded(name).is_none()
    };
    let listed = vm.dir(Some(owner.to_owned())).ok()?.borrow_vec().to_vec();
    let known: Vec<_> = names(listed).filter(is_offered).collect();
    nearest(wrong, &known).map(str::to_owned)
}
