//! Fast paths for reading and writing attributes, and for loading methods.

use rustpython_vm::builtins::{PyDict, PyFunction, PyType};
use rustpython_vm::function::PySetterValue;
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::frame::{FastResult, Frame, OrSlowPath, Runner, SLOW_PATH, require};
use crate::interpreter::executor::program::attributes::{Access, AttributeCache};
use crate::interpreter::executor::program::functions::getter_of;
use crate::interpreter::executor::program::instances::CachedValue;
use crate::interpreter::executor::program::op::{
    Name, Register, Source, SuperAttribute, Target, Usage,
};
use crate::interpreter::executor::values::value::Value;

impl Frame<'_> {
    #[inline(never)]
    pub fn load_attribute(
        &mut self,
        to: Target,
        owner: Source,
        attribute: &AttributeCache,
    ) -> FastResult {
        let (runner, object) = (self.runner, self.get(owner).object().or_slow_path()?);
        let value = match runner.reading(attribute, object.class()) {
            Access::Instance => runner
                .own_attribute(object, attribute.name, to.usage)?
                .or_slow_path()?,
            access => runner.attribute(object, attribute.name, access, to.usage)?,
        };
        self.release(owner);
        self.set(to.register, value);
        Ok(())
    }

    #[inline(never)]
    pub fn load_method(
        &mut self,
        to: Register,
        owner: Source,
        attribute: &AttributeCache,
    ) -> FastResult {
        let (runner, name, receiver) = (self.runner, attribute.name, self.get(owner));
        let method = match runner.reading(attribute, receiver.class(runner.vm).or_slow_path()?) {
            Access::Native(_, Some(builtin)) => Value::Builtin(builtin),
            Access::Native(method, None) => Value::Native(method),
            Access::Retained(index) => Value::RetainedMethod(index),
            Access::Function(function) => Value::Method(function),
            Access::Shared if let Some(function) = runner.shared_function(receiver, name) => {
                Value::Method(function)
            }
            access => {
                let callee = runner.attribute(
                    receiver.object().or_slow_path()?,
                    name,
                    access,
                    Usage::Callee,
                )?;
                self.release(owner);
                self.set(to, callee);
                return Ok(());
            }
        };
        // An attribute of the instance would hide the method.
        if let Value::Object(object) = receiver {
            require(
                runner
                    .own_attribute(object, name, Usage::Escaping)?
                    .is_none(),
            )?;
        }
        self.set(to, method);
        Ok(())
    }

    #[inline(never)]
    pub fn store_attribute(
        &mut self,
        owner: Source,
        from: Source,
        attribute: &AttributeCache,
    ) -> FastResult {
        let (runner, vm) = (self.runner, self.runner.vm);
        let object = self.get(owner).object().or_slow_path()?;
        let class = object.class();
        match attribute.access(class, || attribute.for_writing(class, vm)) {
            Access::Field(descriptor) => {
                let (object, value) = (self.take_object(owner), self.take_object(from));
                return Ok(vm.native_set(&descriptor, object, PySetterValue::Assign(value))?);
            }
            Access::Instance => {}
            Access::Shared => require(!is_data_descriptor(
                &*class.get_attr(attribute.name).or_slow_path()?,
            ))?,
            _ => return Err(SLOW_PATH),
        }
        let (instances, name) = (&runner.state.instances, attribute.name);
        let cached = runner.cacheable_for_store(self.get(from));
        if has_dict(object) && cached.is_some_and(|cached| instances.defer(object, name, cached)) {
            self.release(from);
            self.release(owner);
            return Ok(());
        }
        let dict = object
            .dict()
            .filter(|dict| runner.is_plain_dict(dict))
            .or_slow_path()?;
        // Update the cache first, since freeing the old value may run other code.
        match cached {
            Some(cached) => instances.remember((object, &dict), name, (cached, true), vm),
            None => instances.forget_field(object, name, vm),
        }
        vm.set_by_str(&dict, name, self.take_object(from))?;
        drop(dict);
        self.release(owner);
        Ok(())
    }

    pub fn load_super(&mut self, to: Register, lookup: &SuperAttribute) -> FastResult {
        let (vm, [owner, class, instance]) = (self.runner.vm, lookup.inputs);
        let object = |source| self.get(source).object().or_slow_path();
        require(lookup.is_method && object(owner)?.is(vm.ctx().types.super_type))?;
        let (after, own) = (object(class)?, object(instance)?.class());
        require(!own.is_subtype(vm.ctx().types.type_type))?;
        let after = after.downcast_ref::<PyType>().or_slow_path()?;
        let attribute = &lookup.attribute;
        let resolve =
            || attribute.for_super(own, after.as_object(), &self.runner.state.retained, vm);
        let method = match attribute.access_after(own, after, resolve) {
            Access::Retained(index) => Value::RetainedMethod(index),
            Access::Function(function) => Value::Method(function),
            _ => return Err(SLOW_PATH),
        };
        self.release(owner);
        self.release(class);
        self.set(to, method);
        Ok(())
    }

    pub fn slow_load_super(
        &mut self,
        to: Register,
        lookup: &SuperAttribute,
        vm: &VirtualMachine,
    ) -> PyResult<()> {
        let [owner, class, instance] = lookup.inputs.map(|input| self.take_object(input));
        // With no arguments, the real `super` would look for the class and the instance in a real
        // frame.
        let proxy = match lookup.names_class || owner.is(vm.ctx.types.super_type) {
            true => owner.call((class, instance), vm)?,
            false => owner.call((), vm)?,
        };
        self.set_object(to, proxy.get_attr(lookup.attribute.name, vm)?);
        Ok(())
    }
}

impl Runner<'_> {
    #[inline(always)]
    fn reading(self, attribute: &AttributeCache, class: &Py<PyType>) -> Access {
        attribute.access(class, || {
            attribute.for_reading(class, &self.state.registry, &self.state.retained, self.vm)
        })
    }

    #[inline(always)]
    fn is_plain_dict(self, dict: &Py<PyDict>) -> bool {
        dict.class().is(self.vm.ctx().types.dict_type) && !self.is_globals(dict.as_object())
    }

    /// The attribute in the instance's own dict, from the cache if possible.
    #[inline(always)]
    fn own_attribute(
        self,
        owner: &PyObject,
        name: Name,
        usage: Usage,
    ) -> FastResult<Option<Value>> {
        if !has_dict(owner) {
            return Ok(None);
        }
        let cached = self
            .state
            .instances
            .get(owner, name)
            .filter(|cached| match cached {
                CachedValue::Int(_) | CachedValue::Float(_) => {
                    usage == Usage::Operand || !self.state.keeps_identity.get()
                }
                CachedValue::Builtin(_) => usage == Usage::Callee,
                _ => true,
            });
        match cached {
            Some(CachedValue::Absent) => Ok(None),
            Some(cached) => Ok(Some(cached.value())),
            None => self.look_in_dict(owner, name, usage),
        }
    }

    #[inline(never)]
    fn look_in_dict(self, owner: &PyObject, name: Name, usage: Usage) -> FastResult<Option<Value>> {
        let (Some(dict), vm) = (owner.dict(), self.vm) else {
            return Ok(None);
        };
        require(self.is_plain_dict(&dict))?;
        let value = vm
            .get_by_str(&dict, name)?
            .map(|it| self.attribute_value(it, usage));
        let cached = match &value {
            Some(value) => self.cacheable(value),
            None => Some(CachedValue::Absent),
        };
        if let Some(cached) = cached {
            self.state
                .instances
                .remember((owner, &dict), name, (cached, false), vm);
        }
        Ok(value)
    }

    #[inline(always)]
    fn cacheable(self, value: &Value) -> Option<CachedValue> {
        match value {
            Value::Object(object) => CachedValue::of(&Value::number(object, self.vm)?),
            _ => CachedValue::of(value),
        }
    }

    /// A number whose write is deferred gets a new object, so none is if identity can be observed.
    #[inline(always)]
    fn cacheable_for_store(self, value: &Value) -> Option<CachedValue> {
        self.cacheable(value)
            .filter(|_| !self.state.keeps_identity.get())
    }

    #[inline(always)]
    fn attribute_value(self, value: PyObjectRef, usage: Usage) -> Value {
        match usage {
            Usage::Callee if let Some(builtin) = self.state.registry.recognise(&value, self.vm) => {
                Value::Builtin(builtin)
            }
            _ => self.owned_value(value, usage),
        }
    }

    fn shared_function(self, receiver: &Value, name: Name) -> Option<PyObjectRef> {
        receiver
            .class(self.vm)?
            .get_attr(name)
            .filter(|found| found.downcastable::<PyFunction>())
    }

    /// Reads an attribute by any access but a plain method call.
    #[inline(never)]
    fn attribute(
        self,
        owner: &PyObject,
        name: Name,
        access: Access,
        usage: Usage,
    ) -> FastResult<Value> {
        let (class, vm) = (owner.class(), self.vm);
        let value = match access {
            Access::Instance => return self.own_attribute(owner, name, usage)?.or_slow_path(),
            Access::Field(descriptor) => {
                let field = vm.native_get(&descriptor, Some(owner), Some(class));
                field.and_then(Result::ok).or_slow_path()?
            }
            Access::Property => return self.property(owner, name),
            Access::Function(_) | Access::Retained(_) | Access::Native(..) | Access::Shared => {
                let shared = class
                    .get_attr(name)
                    .filter(|it| !is_data_descriptor(it))
                    .or_slow_path()?;
                match self.own_attribute(owner, name, usage)? {
                    Some(own) => return Ok(own),
                    None => self.bind(shared, Some(owner), class)?,
                }
            }
            Access::OfClass => {
                let class = owner.downcast_ref::<PyType>().or_slow_path()?;
                self.bind(class.get_attr(name).or_slow_path()?, None, class)?
            }
            Access::Other => return Err(SLOW_PATH),
        };
        Ok(self.attribute_value(value, usage))
    }

    /// Applies `__get__` to a class's attribute. Bails out unless it is a function, a native
    /// method, a static method or no descriptor.
    fn bind(
        self,
        shared: PyObjectRef,
        instance: Option<&PyObject>,
        class: &Py<PyType>,
    ) -> FastResult<PyObjectRef> {
        let (kind, types) = (shared.class(), &self.vm.ctx().types);
        if kind.slots().descr_get.load().is_none() {
            return Ok(shared);
        }
        let natives = [
            types.function_type,
            types.method_descriptor_type,
            types.staticmethod_type,
        ];
        require(natives.iter().any(|native| kind.is(*native)))?;
        Ok(self
            .vm
            .native_get(&shared, instance, Some(class))
            .or_slow_path()??)
    }

    fn property(self, owner: &PyObject, name: Name) -> FastResult<Value> {
        let vm = self.vm;
        let property = owner.class().get_attr(name).or_slow_path()?;
        let getter = getter_of(&property, vm).or_slow_path()?;
        self.call_directly(&getter, || Value::Object(owner.to_owned()))
            .inspect_err(|bailout| {
                if let Some(raised) = &bailout.0 {
                    self.write_back().set_attribute_error_context(
                        raised,
                        owner.to_owned(),
                        name.to_owned(),
                    );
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
