//! Binary and unary operators.

use std::mem;

use rustpython_vm::builtins::{PyDict, PyInt, PyList, PyStr};
use rustpython_vm::bytecode::{BinaryOperator, ConvertValueOparg, Opcode};
use rustpython_vm::common::wtf8::Wtf8Buf;
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, PyObject, PyResult, VirtualMachine};

use super::frame::{FastResult, Frame, OrSlowPath, SLOW_PATH, require};
use crate::interpreter::executor::program::op::{Binary, Source, Target, Unary};
use crate::interpreter::executor::values::numbers::{Number, operate};
use crate::interpreter::executor::values::string_builder::{MIN_BUILDER_BYTES, StringBuilder};
use crate::interpreter::executor::values::value::Value;
use crate::interpreter::limits::{estimate, memory};
use crate::interpreter::vm::code::UNPACK;

impl Frame<'_> {
    #[inline(never)]
    pub fn binary(&mut self, binary: &Binary) -> FastResult {
        let vm = self.runner.vm;
        let (left, right) = (self.get(binary.left), self.get(binary.right));
        let is_bool = |value: &Value| matches!(value, Value::True | Value::False);
        let result = match (Number::of(left, vm), Number::of(right, vm)) {
            // `True & True` is a bool, where the fast path would give an int.
            (Some(_), Some(_)) if is_bool(left) && is_bool(right) => return Err(SLOW_PATH),
            (Some(left), Some(right)) => operate(binary.operator, left, right).or_slow_path()?,
            _ => self.concatenate(binary)?,
        };
        self.release(binary.left);
        self.release(binary.right);
        self.set(binary.to.register, result);
        Ok(())
    }

    /// `+` on strings. A long result that is assigned to a variable becomes a `StringBuilder`.
    fn concatenate(&mut self, binary: &Binary) -> FastResult<Value> {
        let vm = self.runner.vm;
        require(matches!(
            binary.operator,
            BinaryOperator::Add | BinaryOperator::InplaceAdd
        ))?;
        let piece = self.get(binary.right).exact::<PyStr>(vm).or_slow_path()?;
        let mut text = match self.get(binary.left) {
            Value::Builder(_) if binary.is_assigned && binary.left == binary.to.register.into() => {
                let piece = piece.to_owned();
                if let Value::Builder(text) = self.slot(binary.to.register) {
                    text.append(&piece, vm)?;
                }
                return Ok(mem::take(self.slot(binary.to.register)));
            }
            Value::Builder(text) if binary.is_assigned => text.clone(),
            left => {
                let start = left.exact::<PyStr>(vm).or_slow_path()?;
                let length = start.as_bytes().len() + piece.as_bytes().len();
                if length >= MIN_BUILDER_BYTES {
                    require(binary.is_assigned)?;
                    Box::new(StringBuilder::new(start))
                } else {
                    let mut joined = Wtf8Buf::with_capacity(length);
                    joined.push_wtf8(start.as_wtf8());
                    joined.push_wtf8(piece.as_wtf8());
                    return Ok(Value::Object(vm.ctx().new_str(joined).into()));
                }
            }
        };
        text.append(piece, vm)?;
        Ok(Value::Builder(text))
    }

    pub fn slow_binary(&mut self, binary: &Binary, vm: &VirtualMachine) -> PyResult<()> {
        let operands = (
            self.take_object(binary.left),
            self.take_object(binary.right),
        );
        let result = apply(binary.operator, &operands.0, &operands.1, vm)?;
        drop(operands);
        self.put_object(binary.to, result);
        Ok(())
    }

    pub fn unary(&mut self, to: Target, from: Source, operator: Unary) -> FastResult {
        let (value, vm) = (self.get(from), self.runner.vm);
        let has_flag = |flag| {
            Some(Value::bool(
                value.class(vm)?.has_patma_collection_flag(flag),
            ))
        };
        let result = match (operator, value) {
            (Unary::Negative, Value::Float(float)) => Some(Value::float(-float.get())),
            (Unary::Negative, _) => value.int(vm).and_then(i64::checked_neg).map(Value::Int),
            (Unary::Invert, _) => value.int(vm).map(|int| Value::Int(!int)),
            (Unary::IsSequence, _) => has_flag(PyTypeFlags::SEQUENCE),
            (Unary::IsMapping, _) => has_flag(PyTypeFlags::MAPPING),
            (Unary::StoredItems, _) => value.exact::<PyDict>(vm).map(|_| value.copy()),
            (Unary::Delegate, Value::Object(object))
                if object.class().is(vm.ctx().types.generator_type) =>
            {
                Some(value.copy())
            }
            _ => None,
        };
        let result = result.or_slow_path()?;
        self.release(from);
        self.set(to.register, result);
        Ok(())
    }

    pub fn slow_unary(
        &mut self,
        to: Target,
        from: Source,
        operator: Unary,
        vm: &VirtualMachine,
    ) -> PyResult<()> {
        let object = self.take_object(from);
        let result = match operator {
            Unary::Negative => vm._neg(&object)?,
            Unary::Positive => vm._pos(&object)?,
            Unary::Invert => vm._invert(&object)?,
            Unary::Convert(ConvertValueOparg::None) => object.clone(),
            Unary::Convert(ConvertValueOparg::Str) => object.str(vm)?.into(),
            Unary::Convert(ConvertValueOparg::Repr) => object.repr(vm)?.into(),
            Unary::Convert(ConvertValueOparg::Ascii) => object.ascii(vm)?.into(),
            Unary::ListToTuple => vm
                .ctx
                .new_tuple(object.try_downcast_ref::<PyList>(vm)?.borrow_vec().to_vec())
                .into(),
            Unary::StoredItems => {
                vm.call_method(vm.ctx.ellipsis.as_object(), UNPACK, (object.clone(),))?
            }
            Unary::Length => vm.ctx.new_int(object.length(vm)?).into(),
            Unary::Delegate => self.runner.run_instruction(
                (Opcode::GetYieldFromIter, 0),
                None,
                vec![Some(object.clone())],
                1,
            )?,
            Unary::IsSequence | Unary::IsMapping => unreachable!("these always fit"),
        };
        drop(object);
        self.put_object(to, result);
        Ok(())
    }
}

fn apply(
    operator: BinaryOperator,
    left: &PyObject,
    right: &PyObject,
    vm: &VirtualMachine,
) -> PyResult {
    use BinaryOperator::*;
    // Without the counting allocator, memory is estimated from the variables of real frames. That
    // would miss an int that grows in a register.
    let is_int = |operand: &PyObject| operand.downcastable::<PyInt>();
    if matches!(operator, Multiply | InplaceMultiply) && is_int(left) && is_int(right) {
        memory::reserve(
            estimate::size_of(left, vm) + estimate::size_of(right, vm),
            vm,
        )?;
    }
    let none = vm.ctx.none.as_object();
    match operator {
        Add => vm._add(left, right),
        And => vm._and(left, right),
        FloorDivide => vm._floordiv(left, right),
        Lshift => vm._lshift(left, right),
        MatrixMultiply => vm._matmul(left, right),
        Multiply => vm._mul(left, right),
        Or => vm._or(left, right),
        Power => vm._pow(left, right, none),
        Remainder => vm._mod(left, right),
        Rshift => vm._rshift(left, right),
        Subscr => left.get_item(right, vm),
        Subtract => vm._sub(left, right),
        TrueDivide => vm._truediv(left, right),
        Xor => vm._xor(left, right),
        InplaceAdd => vm._iadd(left, right),
        InplaceAnd => vm._iand(left, right),
        InplaceFloorDivide => vm._ifloordiv(left, right),
        InplaceLshift => vm._ilshift(left, right),
        InplaceMatrixMultiply => vm._imatmul(left, right),
        InplaceMultiply => vm._imul(left, right),
        InplaceOr => vm._ior(left, right),
        InplacePower => vm._ipow(left, right, none),
        InplaceRemainder => vm._imod(left, right),
        InplaceRshift => vm._irshift(left, right),
        InplaceSubtract => vm._isub(left, right),
        InplaceTrueDivide => vm._itruediv(left, right),
        InplaceXor => vm._ixor(left, right),
    }
}
