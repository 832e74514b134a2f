//! Matches a call's arguments to a function's parameters. On a mismatch the call is left to
//! RustPython, which raises the error.

use std::rc::Rc;

use rustpython_vm::builtins::{PyDict, PyFunction, PyStr, PyStrRef};
use rustpython_vm::bytecode::CodeFlags;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef};

use crate::interpreter::executor::program::body::Body;
use crate::interpreter::executor::program::functions::tuple_of;
use crate::interpreter::executor::restricted_vm::{Downcast, RestrictedVm};
use crate::interpreter::executor::values::value::Value;
use crate::interpreter::vm::ownership::Part;

/// A plan for filling the callee's registers. Making one changes nothing, so the call can still
/// bail out.
pub enum Binding {
    /// Each argument goes to the register of its position.
    InOrder,
    /// The same, and the remaining parameters take the last of these defaults.
    WithDefaults(Rc<[Value]>),
    /// Keywords, `*args`, `**kwargs`, or defaults that are not cached.
    Complex(Box<ComplexBinding>),
}

pub struct ComplexBinding {
    positional: usize,
    /// For each keyword: its register, or its name if it goes to `**kwargs`.
    keywords: Vec<Result<usize, PyStrRef>>,
    /// For each parameter that has no argument: its register and its default.
    defaults: Vec<(usize, PyObjectRef)>,
}

impl Binding {
    #[inline(always)]
    pub fn plan(
        body: &Body,
        function: &Py<PyFunction>,
        count: usize,
        keywords: &[PyObjectRef],
        vm: RestrictedVm<'_>,
    ) -> Option<Self> {
        match keywords.is_empty() && body.plain_arguments == Some(count) {
            true => Some(Self::InOrder),
            false => Self::plan_slowly(body, function, count, keywords, vm),
        }
    }

    #[inline(never)]
    fn plan_slowly(
        body: &Body,
        function: &Py<PyFunction>,
        count: usize,
        keywords: &[PyObjectRef],
        vm: RestrictedVm<'_>,
    ) -> Option<Self> {
        if keywords.is_empty()
            && let Some(missing) = body.plain_arguments.and_then(|all| all.checked_sub(count))
            && let Some(defaults) =
                trivial_defaults(body, function, vm).filter(|it| it.len() >= missing)
        {
            return Some(Self::WithDefaults(defaults));
        }
        ComplexBinding::plan(body, function, count - keywords.len(), keywords, vm)
            .map(Self::Complex)
    }

    #[inline(always)]
    pub fn apply(
        self,
        body: &Body,
        mut arguments: impl Iterator<Item = Value>,
        slots: &mut [Value],
        vm: RestrictedVm<'_>,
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
            Self::Complex(complex) => complex.apply(body, &mut arguments, slots, vm),
        }
    }
}

impl ComplexBinding {
    fn plan(
        body: &Body,
        function: &Py<PyFunction>,
        positional: usize,
        names: &[PyObjectRef],
        vm: RestrictedVm<'_>,
    ) -> Option<Box<Self>> {
        let code = &body.code;
        let by_position = code.arg_count as usize;
        let named = by_position + code.kwonlyarg_count as usize;
        (positional <= by_position || code.flags.contains(CodeFlags::VARARGS)).then_some(())?;
        let given = positional.min(by_position);
        let mut keywords = Vec::with_capacity(names.len());
        for name in names {
            let name = name.exact::<PyStr>(vm)?;
            let is_it = |index: &usize| code.varnames[*index].as_bytes() == name.as_bytes();
            keywords.push(match (code.posonlyarg_count as usize..named).find(is_it) {
                Some(index) => Ok((index >= given).then_some(index)?),
                None => Err(code
                    .flags
                    .contains(CodeFlags::VARKEYWORDS)
                    .then(|| name.to_owned())?),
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
        vm: RestrictedVm<'_>,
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
            slots[next] = Value::Object(vm.ctx().new_tuple(rest.collect()).into());
            next += 1;
        }
        let others = code
            .flags
            .contains(CodeFlags::VARKEYWORDS)
            .then(|| vm.ctx().new_dict());
        for (place, argument) in self.keywords.into_iter().zip(arguments) {
            match (place, &others) {
                (Ok(index), _) => slots[index] = argument,
                // This cannot fail: the key is a string, and the dict is new.
                (Err(name), Some(others)) => {
                    drop(vm.set_by_str(others, &name, argument.into_object(vm)))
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

/// The function's defaults, if all are trivial to drop and so may be cached. Setting them changes
/// the function's version, which invalidates the cache.
fn trivial_defaults(
    body: &Body,
    function: &Py<PyFunction>,
    vm: RestrictedVm<'_>,
) -> Option<Rc<[Value]>> {
    let (version, mut known) = (function.func_version(), body.defaults.borrow_mut());
    if known.0 != version || version == 0 {
        let trivial = |default: &PyObjectRef| {
            Some(Value::of(default, vm)).filter(|it| it.is_trivial_to_drop(vm))
        };
        let defaults = tuple_of(function, Part::Defaults, vm);
        *known = (
            version,
            defaults.and_then(|it| it.as_slice().iter().map(trivial).collect()),
        );
    }
    known.1.clone()
}

fn keyword_default(
    function: &PyObject,
    name: &Py<PyStr>,
    vm: RestrictedVm<'_>,
) -> Option<PyObjectRef> {
    let defaults = vm.part_of(function, Part::KeywordDefaults)?;
    vm.get_by_str(defaults.exact::<PyDict>(vm)?, name).ok()?
}
