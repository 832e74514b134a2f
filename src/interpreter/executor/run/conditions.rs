//! Comparisons, truth, `is` and `in`.

use rustpython_vm::builtins::{PyDict, PyFrozenSet, PyList, PySet, PyStr, PyTuple, PyType};
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{AsObject, Py, PyObjectRef};

use super::frame::{FastResult, Frame, OrSlowPath, Runner, SLOW_PATH, require};
use crate::interpreter::executor::program::op::{Comparison, Source};
use crate::interpreter::executor::values::order;
use crate::interpreter::executor::values::value::Value;
use crate::interpreter::limits::sizes::operators::forget_iterated;

impl Frame<'_> {
    #[inline(never)]
    pub fn compare(&mut self, comparison: &Comparison) -> FastResult<bool> {
        let (left, right) = (self.get(comparison.left), self.get(comparison.right));
        let answer = match comparison.operator {
            PyComparisonOp::Eq => self.runner.are_equal(left, right),
            PyComparisonOp::Ne => self.runner.are_equal(left, right).map(|is_equal| !is_equal),
            _ => order::of_values(left, right, self.runner.vm).map(|it| comparison.accepts(it)),
        };
        let answer = answer.or_slow_path()?;
        self.release(comparison.left);
        self.release(comparison.right);
        Ok(answer)
    }

    #[inline(never)]
    pub fn truth(&mut self, from: Source) -> FastResult<bool> {
        let answer = self.runner.truth(self.get(from)).or_slow_path()?;
        self.release(from);
        Ok(answer)
    }

    pub fn is(&mut self, left: Source, right: Source) -> bool {
        let is_singleton =
            |value: &Value| matches!(value, Value::None | Value::True | Value::False);
        let answer = match (self.get(left), self.get(right)) {
            (Value::Object(left), Value::Object(right)) => left.is(right),
            (left, right) if is_singleton(left) || is_singleton(right) => {
                std::mem::discriminant(left) == std::mem::discriminant(right)
            }
            _ => self.peek_object(left).is(&self.peek_object(right)),
        };
        self.release(left);
        self.release(right);
        answer
    }

    pub fn contains(&mut self, container: Source, item: Source) -> FastResult<bool> {
        let answer = self.runner.contains(self.get(container), self.get(item))?;
        self.release(item);
        self.release(container);
        Ok(answer)
    }
}

impl Runner<'_> {
    #[inline]
    fn are_equal(self, left: &Value, right: &Value) -> Option<bool> {
        order::are_equal(left, right, self.vm).or_else(|| {
            let (left, right) = (left.object()?, right.object()?);
            let by_identity = self.class_info(left).compares_by_identity
                && self.class_info(right).compares_by_identity;
            by_identity.then(|| left.is(right))
        })
    }

    /// `None` if it would take Python code to tell.
    #[inline]
    pub fn truth(self, value: &Value) -> Option<bool> {
        match value {
            Value::True | Value::Builder(_) => Some(true),
            Value::False | Value::None => Some(false),
            Value::Int(int) => Some(*int != 0),
            Value::Float(float) => Some(float.get() != 0.0),
            _ if let Some(length) = self.length(value) => Some(length != 0),
            _ if let Some(int) = value.int(self.vm) => Some(int != 0),
            _ => self
                .class_info(value.object()?)
                .is_always_true
                .then_some(true),
        }
    }

    /// `len`. `None` if it would take Python code to tell, or if there is none.
    #[inline]
    pub fn length(self, value: &Value) -> Option<usize> {
        let vm = self.vm;
        match value {
            Value::Builder(text) => Some(text.characters()),
            _ if let Some(list) = value.exact::<PyList>(vm) => Some(list.borrow_vec().len()),
            _ if let Some(text) = value.exact::<PyStr>(vm) => Some(text.char_len()),
            _ if let Some(tuple) = value.exact::<PyTuple>(vm) => Some(tuple.as_slice().len()),
            _ => {
                let object = value.object()?;
                let proof = self.class_info(object).cache_safe?;
                // Otherwise the size check would take this `len` for the start of `list(object)`.
                forget_iterated();
                object.length_opt(vm.for_cache_safe(proof))?.ok()
            }
        }
    }

    /// `isinstance`, for a class whose metaclass is `type`. `None` if `__class__` may decide.
    pub fn is_instance(self, value: &Value, class: &Py<PyType>) -> Option<bool> {
        let own = value.class(self.vm)?;
        match own.is(class) || own.is_subtype(class) {
            true => Some(true),
            false => self
                .state
                .classes
                .info(own, self.vm.ctx())
                .shows_its_class
                .then_some(false),
        }
    }

    fn contains(self, container: &Value, item: &Value) -> FastResult<bool> {
        let (object, vm) = (container.object().or_slow_path()?, self.vm);
        if let Some(set) = container.exact::<PySet>(vm) {
            return self.with_key(item, |key, vm| set.contains(key, vm));
        }
        if let Some(text) = container.exact::<PyStr>(vm) {
            return match item.exact::<PyStr>(vm).or_slow_path()?.as_bytes() {
                [byte] => Ok(memchr::memchr(*byte, text.as_bytes()).is_some()),
                _ => Err(SLOW_PATH),
            };
        }
        if let Some(set) = container.exact::<PyFrozenSet>(vm) {
            return self.with_key(item, |key, vm| set.contains(key, vm));
        }
        if let Some(tuple) = container.exact::<PyTuple>(vm) {
            return self.is_among(item, tuple.as_slice());
        }
        if let Some(list) = container.exact::<PyList>(vm) {
            return self.is_among(item, &list.borrow_vec());
        }
        let dict: &Py<PyDict> = self.readable_dict(object).or_slow_path()?;
        Ok(self.look_up(dict, item)?.is_some())
    }

    fn is_among(self, wanted: &Value, items: &[PyObjectRef]) -> FastResult<bool> {
        // A longer search is left to the slow path, which ends with a checkpoint.
        const MAX_ITEMS: usize = 1 << 16;
        require(items.len() <= MAX_ITEMS)?;
        for item in items {
            if order::is_match(wanted, item, self.vm).or_slow_path()? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
