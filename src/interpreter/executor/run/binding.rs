//! Matches a call's arguments with a function's parameters. RustPython reports any mismatch.

use std::rc::Rc;

use rustpython_vm::builtins::{PyDict, PyFunction, PyStr};
use rustpython_vm::bytecode::CodeFlags;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, VirtualMachine};

use crate::interpreter::executor::program::body::Body;
use crate::interpreter::executor::program::functions::tuple_of;
use crate::interpreter::executor::values::value::Value;
use crate::interpreter::vm::ownership::{Part, part_of};

pub enum Binding {
    /// Each argument goes to the register of its position.
    InOrder,
    /// The same, and the rest take the last of these.
    WithDefaults(Rc<[Value]>),
    Arranged(Box<Arrangement>),
}

pub struct Arrangement {
    positional: usize,
    /// For each keyword: its register, or its name if it goes to `**kwargs`.
    keywords: Vec<Result<usize, PyObjectRef>>,
    defaults: Vec<(usize, PyObjectRef)>,
}

impl Binding {
    #[inline(always)]
    pub fn plan(
        body: &Body,
        function: &Py<PyFunction>,
        count: usize,
        keywords: &[PyObjectRef],
        vm: &VirtualMachine,
    ) -> Option<Self> {
        match keywords.is_empty() && body.plain_arguments == Some(count) {
            true => Some(Self::InOrder),
            false => Self::plan_any(body, function, count, keywords, vm),
        }
    }

    #[inline(never)]
    fn plan_any(
        body: &Body,
        function: &Py<PyFunction>,
        count: usize,
        keywords: &[PyObjectRef],
        vm: &VirtualMachine,
    ) -> Option<Self> {
        if keywords.is_empty()
            && let Some(missing) = body.plain_arguments.and_then(|all| all.checked_sub(count))
            && let Some(defaults) =
                inert_defaults(body, function, vm).filter(|it| it.len() >= missing)
        {
            return Some(Self::WithDefaults(defaults));
        }
        Arrangement::plan(body, function, count - keywords.len(), keywords, vm).map(Self::Arranged)
    }

    #[inline(always)]
    pub fn apply(
        self,
        body: &Body,
        mut arguments: impl Iterator<Item = Value>,
        slots: &mut [Value],
        vm: &VirtualMachine,
    ) {
        match self {
            Self::InOrder => slots
                .iter_mut()
                .zip(arguments)
                .for_each(|(slot, argument)| slot.replace(argument)),
            Self::WithDefaults(defaults) => {
                let mut slots = slots[..body.code.arg_count as usize].iter_mut();
                arguments
                    .zip(&mut slots)
                    .for_each(|(argument, slot)| slot.replace(argument));
                slots
                    .rev()
                    .zip(defaults.iter().rev())
                    .for_each(|(slot, default)| slot.replace(default.copy()));
            }
            Self::Arranged(arrangement) => arrangement.apply(body, &mut arguments, slots, vm),
        }
    }
}

impl Arrangement {
    fn plan(
        body: &Body,
        function: &Py<PyFunction>,
        positional: usize,
        names: &[PyObjectRef],
        vm: &VirtualMachine,
    ) -> Option<Box<Self>> {
        let code = &body.code;
        let by_position = code.arg_count as usize;
        let named = by_position + code.kwonlyarg_count as usize;
        (positional <= by_position || code.flags.contains(CodeFlags::VARARGS)).then_some(())?;
        let given = positional.min(by_position);
        let mut keywords = Vec::with_capacity(names.len());
        for name in names {
            let text = name.downcast_ref_if_exact::<PyStr>(vm)?.as_bytes();
            let is_it = |index: &usize| code.varnames[*index].as_bytes() == text;
            keywords.push(match (code.posonlyarg_count as usize..named).find(is_it) {
                Some(index) => Ok((index >= given).then_some(index)?),
                None => Err(code
                    .flags
                    .contains(CodeFlags::VARKEYWORDS)
                    .then(|| name.clone())?),
            });
        }
        let is_missing = |index: &usize| {
            !keywords
                .iter()
                .any(|it| it.as_ref().is_ok_and(|it| it == index))
        };
        let mut by_default = None;
        let default = |index: usize| {
            let value = if index < by_position {
                let defaults =
                    by_default.get_or_insert_with(|| tuple_of(function, Part::Defaults, vm));
                let defaults = defaults.as_ref()?.as_slice();
                defaults[index.checked_sub(by_position.checked_sub(defaults.len())?)?].clone()
            } else {
                keyword_default(function.as_object(), code.varnames[index], vm)?
            };
            Some((index, value))
        };
        let defaults = (given..named)
            .filter(is_missing)
            .map(default)
            .collect::<Option<_>>()?;
        Some(Box::new(Self {
            positional,
            keywords,
            defaults,
        }))
    }

    fn apply(
        self,
        body: &Body,
        arguments: &mut dyn Iterator<Item = Value>,
        slots: &mut [Value],
        vm: &VirtualMachine,
    ) {
        let code = &body.code;
        let given = self.positional.min(code.arg_count as usize);
        slots[..given]
            .iter_mut()
            .zip(&mut *arguments)
            .for_each(|(slot, argument)| slot.replace(argument));
        let mut next = (code.arg_count + code.kwonlyarg_count) as usize;
        if code.flags.contains(CodeFlags::VARARGS) {
            let rest = arguments
                .take(self.positional - given)
                .map(|it| it.into_object(vm));
            slots[next] = Value::Object(vm.ctx.new_tuple(rest.collect()).into());
            next += 1;
        }
        let others = code
            .flags
            .contains(CodeFlags::VARKEYWORDS)
            .then(|| vm.ctx.new_dict());
        for (place, argument) in self.keywords.into_iter().zip(arguments) {
            match (place, &others) {
                (Ok(index), _) => slots[index] = argument,
                // The key is a string, in a new dict.
                (Err(name), Some(others)) => {
                    drop(others.inner_setitem(&*name, argument.into_object(vm), vm))
                }
                (Err(_), None) => {}
            }
        }
        if let Some(others) = others {
            slots[next] = Value::Object(others.into());
        }
        for (index, default) in self.defaults {
            slots[index] = Value::from_object(default, vm);
        }
    }
}

/// Setting a function's defaults changes its version.
fn inert_defaults(
    body: &Body,
    function: &Py<PyFunction>,
    vm: &VirtualMachine,
) -> Option<Rc<[Value]>> {
    let (version, mut known) = (function.func_version(), body.defaults.borrow_mut());
    if known.0 != version || version == 0 {
        let inert =
            |default: &PyObjectRef| Some(Value::of(default, vm)).filter(|it| it.is_inert(vm));
        let defaults = tuple_of(function, Part::Defaults, vm);
        *known = (
            version,
            defaults.and_then(|it| it.as_slice().iter().map(inert).collect()),
        );
    }
    known.1.clone()
}

fn keyword_default(
    function: &PyObject,
    name: &Py<PyStr>,
    vm: &VirtualMachine,
) -> Option<PyObjectRef> {
    let defaults = part_of(function, Part::KeywordDefaults, vm)?;
    defaults
        .downcast_ref_if_exact::<PyDict>(vm)?
        .inner_getitem_opt(name, vm)
        .ok()?
}
