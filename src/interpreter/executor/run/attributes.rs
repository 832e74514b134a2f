//! Attributes and methods.

use rustpython_vm::builtins::{PyDict, PyFunction, PyType};
use rustpython_vm::function::PySetterValue;
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult};

use super::frame::{Frame, OrUnfit, Quick, Runner, UNFIT, require};
use crate::interpreter::executor::program::attributes::{Access, Attribute};
use crate::interpreter::executor::program::fields::Fact;
use crate::interpreter::executor::program::functions::getter_of;
use crate::interpreter::executor::program::op::{Inherited, Name, Register, Source, Target, Usage};
use crate::interpreter::executor::values::value::Value;
use crate::interpreter::vm::descriptors;

impl Frame<'_> {
    #[inline(never)]
    pub fn load_attribute(&mut self, to: Target, owner: Source, attribute: &Attribute) -> Quick {
        let (runner, object) = (self.runner, self.get(owner).object().or_unfit()?);
        let value = match runner.reading(attribute, object.class()) {
            Access::Instance => runner
                .own_attribute(object, attribute.name, to.usage)?
                .or_unfit()?,
            access => runner.attribute(object, attribute.name, access, to.usage)?,
        };
        self.release(owner);
        self.set(to.register, value);
        Ok(())
    }

    #[inline(never)]
    pub fn load_method(&mut self, to: Register, owner: Source, attribute: &Attribute) -> Quick {
        let (runner, name, receiver) = (self.runner, attribute.name, self.get(owner));
        let method = match runner.reading(attribute, receiver.class(runner.vm).or_unfit()?) {
            Access::Native(_, Some(shortcut)) => Value::Shortcut(shortcut),
            Access::Native(method, None) => Value::Native(method),
            Access::Pinned(pin) => Value::PinnedMethod(pin),
            Access::Function(function) => Value::Method(function),
            Access::Shared if let Some(function) = runner.shared_function(receiver, name) => {
                Value::Method(function)
            }
            access => {
                let callee =
                    runner.attribute(receiver.object().or_unfit()?, name, access, Usage::Callee)?;
                self.release(owner);
                self.set(to, callee);
                return Ok(());
            }
        };
        if let Value::Object(object) = receiver {
            require(runner.own_attribute(object, name, Usage::Kept)?.is_none())?;
        }
        self.set(to, method);
        Ok(())
    }

    #[inline(never)]
    pub fn store_attribute(&mut self, owner: Source, from: Source, attribute: &Attribute) -> Quick {
        let (runner, vm) = (self.runner, self.runner.vm);
        let object = self.get(owner).object().or_unfit()?;
        let class = object.class();
        match attribute.access(class, || attribute.for_writing(class, vm)) {
            Access::Field(descriptor) => {
                let (object, value) = (self.take_object(owner), self.take_object(from));
                return Ok(descriptors::write(
                    &descriptor,
                    object,
                    PySetterValue::Assign(value),
                    vm,
                )?);
            }
            Access::Instance => {}
            Access::Shared => require(!is_data_descriptor(
                &*class.get_attr(attribute.name).or_unfit()?,
            ))?,
            _ => return Err(UNFIT),
        }
        let (fields, name) = (&runner.machine.fields, attribute.name);
        let fact = runner.fact_to_store(self.get(from));
        if has_dict(object) && fact.is_some_and(|fact| fields.defer(object, name, fact)) {
            self.release(from);
            self.release(owner);
            return Ok(());
        }
        let dict = object
            .dict()
            .filter(|dict| runner.is_plain_dict(dict))
            .or_unfit()?;
        // Freeing the old value may run other code, so this goes first.
        match fact {
            Some(fact) => fields.note((object, &dict), name, (fact, true), vm),
            None => fields.forget_field(object, name, vm),
        }
        dict.inner_setitem(name, self.take_object(from), vm)?;
        drop(dict);
        self.release(owner);
        Ok(())
    }

    pub fn load_inherited(&mut self, to: Register, inherited: &Inherited) -> Quick {
        let (vm, [owner, class, instance]) = (self.runner.vm, inherited.inputs);
        let object = |source| self.get(source).object().or_unfit();
        require(inherited.is_method && object(owner)?.is(vm.ctx.types.super_type))?;
        let (after, own) = (object(class)?, object(instance)?.class());
        require(!own.is_subtype(vm.ctx.types.type_type))?;
        let after = after.downcast_ref::<PyType>().or_unfit()?;
        let attribute = &inherited.attribute;
        let study = || attribute.for_super(own, after.as_object(), &self.runner.machine.pins, vm);
        let method = match attribute.access_after(own, after, study) {
            Access::Pinned(pin) => Value::PinnedMethod(pin),
            Access::Function(function) => Value::Method(function),
            _ => return Err(UNFIT),
        };
        self.release(owner);
        self.release(class);
        self.set(to, method);
        Ok(())
    }

    pub fn any_inherited(&mut self, to: Register, inherited: &Inherited) -> PyResult<()> {
        let vm = self.runner.vm;
        let [owner, class, instance] = inherited.inputs.map(|input| self.take_object(input));
        // With no arguments, `super` would look for these in a real frame.
        let proxy = match inherited.names_class || owner.is(vm.ctx.types.super_type) {
            true => owner.call((class, instance), vm)?,
            false => owner.call((), vm)?,
        };
        self.set_object(to, proxy.get_attr(inherited.attribute.name, vm)?);
        Ok(())
    }
}

impl Runner<'_> {
    #[inline(always)]
    fn reading(self, attribute: &Attribute, class: &Py<PyType>) -> Access {
        attribute.access(class, || {
            attribute.for_reading(class, &self.machine.natives, &self.machine.pins, self.vm)
        })
    }

    #[inline(always)]
    fn is_plain_dict(self, dict: &Py<PyDict>) -> bool {
        dict.class().is(self.vm.ctx.types.dict_type) && !self.is_globals(dict.as_object())
    }

    #[inline(always)]
    fn own_attribute(self, owner: &PyObject, name: Name, usage: Usage) -> Quick<Option<Value>> {
        if !has_dict(owner) {
            return Ok(None);
        }
        let fact = self
            .machine
            .fields
            .get(owner, name)
            .filter(|fact| match fact {
                Fact::Int(_) | Fact::Float(_) => {
                    usage == Usage::Operand || !self.machine.keeps_identity.get()
                }
                Fact::Shortcut(_) => usage == Usage::Callee,
                _ => true,
            });
        match fact {
            Some(Fact::Absent) => Ok(None),
            Some(fact) => Ok(Some(fact.value())),
            None => self.look_in_dict(owner, name, usage),
        }
    }

    #[inline(never)]
    fn look_in_dict(self, owner: &PyObject, name: Name, usage: Usage) -> Quick<Option<Value>> {
        let (Some(dict), vm) = (owner.dict(), self.vm) else {
            return Ok(None);
        };
        require(self.is_plain_dict(&dict))?;
        let value = dict
            .inner_getitem_opt(name, vm)?
            .map(|it| self.adopt_attribute(it, usage));
        let fact = match &value {
            Some(value) => self.fact_of(value),
            None => Some(Fact::Absent),
        };
        if let Some(fact) = fact {
            self.machine
                .fields
                .note((owner, &dict), name, (fact, false), vm);
        }
        Ok(value)
    }

    #[inline(always)]
    fn fact_of(self, value: &Value) -> Option<Fact> {
        match value {
            Value::Object(object) => Fact::of(&Value::number(object, self.vm)?),
            _ => Fact::of(value),
        }
    }

    /// A number that waits outside the dict loses its identity.
    #[inline(always)]
    fn fact_to_store(self, value: &Value) -> Option<Fact> {
        self.fact_of(value)
            .filter(|_| !self.machine.keeps_identity.get())
    }

    #[inline(always)]
    fn adopt_attribute(self, value: PyObjectRef, usage: Usage) -> Value {
        match usage {
            Usage::Callee
                if let Some(shortcut) = self.machine.natives.recognise(&value, self.vm) =>
            {
                Value::Shortcut(shortcut)
            }
            _ => self.adopt(value, usage),
        }
    }

    fn shared_function(self, receiver: &Value, name: Name) -> Option<PyObjectRef> {
        receiver
            .class(self.vm)?
            .get_attr(name)
            .filter(|found| found.downcastable::<PyFunction>())
    }

    #[inline(never)]
    fn attribute(self, owner: &PyObject, name: Name, access: Access, usage: Usage) -> Quick<Value> {
        let (class, vm) = (owner.class(), self.vm);
        let value = match access {
            Access::Instance => return self.own_attribute(owner, name, usage)?.or_unfit(),
            Access::Field(descriptor) => {
                let get = descriptor.class().slots().descr_get.load().or_unfit()?;
                get(&descriptor, Some(owner), Some(class.as_object()), vm)
                    .ok()
                    .or_unfit()?
            }
            Access::Property => return self.property(owner, name),
            Access::Function(_) | Access::Pinned(_) | Access::Native(..) | Access::Shared => {
                let shared = class
                    .get_attr(name)
                    .filter(|it| !is_data_descriptor(it))
                    .or_unfit()?;
                match self.own_attribute(owner, name, usage)? {
                    Some(own) => return Ok(own),
                    None => self.bind(shared, Some(owner), class)?,
                }
            }
            Access::OfClass => {
                let class = owner.downcast_ref::<PyType>().or_unfit()?;
                self.bind(class.get_attr(name).or_unfit()?, None, class)?
            }
            Access::Other => return Err(UNFIT),
        };
        Ok(self.adopt_attribute(value, usage))
    }

    /// Only where that runs no Python code.
    fn bind(
        self,
        shared: PyObjectRef,
        instance: Option<&PyObject>,
        class: &Py<PyType>,
    ) -> Quick<PyObjectRef> {
        let (kind, types) = (shared.class(), &self.vm.ctx.types);
        let Some(get) = kind.slots().descr_get.load() else {
            return Ok(shared);
        };
        let natives = [
            types.function_type,
            types.method_descriptor_type,
            types.staticmethod_type,
        ];
        require(natives.iter().any(|native| kind.is(*native)))?;
        Ok(get(&shared, instance, Some(class.as_object()), self.vm)?)
    }

    fn property(self, owner: &PyObject, name: Name) -> Quick<Value> {
        let vm = self.vm;
        let property = owner.class().get_attr(name).or_unfit()?;
        let getter = getter_of(&property, vm).or_unfit()?;
        self.call_directly(&getter, || Value::Object(owner.to_owned()))
            .inspect_err(|detour| {
                if let Some(raised) = &detour.0 {
                    vm.set_attribute_error_context(raised, owner.to_owned(), name.to_owned());
                }
            })
    }
}

fn is_data_descriptor(object: &PyObject) -> bool {
    object.class().slots().descr_set.load().is_some()
}

#[inline(always)]
fn has_dict(object: &PyObject) -> bool {
    object
        .class()
        .slots()
        .flags
        .has_feature(PyTypeFlags::HAS_DICT)
}
