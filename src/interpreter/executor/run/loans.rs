//! Has RustPython run one instruction, in a function made for it.

use rustpython_vm::builtins::{PyDict, PyFunction, PyList, PyStr, PyTuple};
use rustpython_vm::bytecode::{CodeFlags, Opcode, UnpackExArgs};
use rustpython_vm::{AsObject, PyObjectRef, PyRef, PyResult};

use super::exceptions::hide_own_frame;
use super::frame::{Frame, OrUnfit, Quick, Runner, UNFIT, require};
use crate::interpreter::executor::program::assembly::{self, Assembly};
use crate::interpreter::executor::program::op::{Loan, Name, Op, Source, Target, Usage};
use crate::interpreter::executor::values::shortcut::Shortcut;
use crate::interpreter::executor::values::value::Value;

impl Frame<'_> {
    pub fn lend(&mut self, loan: &Loan) -> PyResult<()> {
        let input = |(index, input): (usize, &Option<Source>)| match index < loan.peeked {
            true => input.map(|input| self.peek_object(input)),
            false => input.map(|input| self.take_object(input)),
        };
        let inputs = loan.inputs.iter().enumerate().map(input).collect();
        let results = self
            .runner
            .lend(loan.instruction, loan.name, inputs, loan.outputs.len())?;
        if self
            .body
            .ops
            .get(self.position + 1)
            .is_some_and(|next| self.makes_a_key(loan, next))
        {
            loan.made.get_or_init(|| results.clone());
        }
        self.deliver(results, &loan.outputs);
        Ok(())
    }

    pub fn deliver(&mut self, results: PyObjectRef, targets: &[Target]) {
        match (targets, results.downcast_ref::<PyTuple>()) {
            ([to], _) => self.put_object(*to, results),
            (_, Some(results)) => {
                let results = results.as_slice().iter().rev();
                targets
                    .iter()
                    .zip(results)
                    .for_each(|(to, result)| self.put_object(*to, result.clone()));
            }
            (_, None) => {}
        }
    }

    /// Whether it makes a function that goes straight to a builtin, which will only call it.
    fn makes_a_key(&self, loan: &Loan, following: &Op) -> bool {
        use Shortcut::{Max, Min, Sort, Sorted};
        let ((Opcode::MakeFunction, _), [to], Op::Call { call, .. }) =
            (loan.instruction, &*loan.outputs, following)
        else {
            return false;
        };
        matches!(
            self.get(call.callee),
            Value::Shortcut(Max | Min | Sort | Sorted)
        ) && to.usage == Usage::Argument
            && call.arguments.last() == Some(&to.register.into())
            && call
                .keywords
                .last()
                .and_then(|it| it.downcast_ref::<PyStr>())
                .is_some_and(|it| it.as_bytes() == b"key")
    }

    /// A key that was made before, and the common cases of `a, *b = c` and `f(*args, **kwargs)`.
    pub fn avoid_loan(&mut self, loan: &Loan, following: &Op) -> Quick {
        let (runner, vm) = (self.runner, self.runner.vm);
        let is_empty_dict = |source| {
            self.get(source)
                .exact::<PyDict>(vm)
                .is_some_and(|dict| dict.is_empty())
        };
        match (loan.instruction.0, &*loan.inputs, &*loan.outputs) {
            (Opcode::MakeFunction, &[Some(code)], &[to]) => {
                let key = loan
                    .made
                    .get()
                    .filter(|_| self.makes_a_key(loan, following))
                    .or_unfit()?;
                self.release(code);
                self.set(to.register, Value::Object(key.clone()));
            }
            (Opcode::UnpackEx, &[Some(from)], targets) => {
                let before = UnpackExArgs::from(loan.instruction.1).before;
                self.unpack_with_star(from, targets, before.into())?;
            }
            (Opcode::DictMerge, &[.., Some(source)], []) => {
                require(is_empty_dict(source))?;
                self.release(source);
            }
            (Opcode::CallFunctionEx, &[Some(callee), None, Some(arguments), keywords], &[to]) => {
                require(keywords.is_none_or(is_empty_dict))?;
                let items = self
                    .get(arguments)
                    .exact::<PyTuple>(vm)
                    .or_unfit()?
                    .as_slice();
                let function = self.get(callee).object().or_unfit()?;
                let result = runner.call_with_objects(
                    function,
                    (items.len(), &[]),
                    &mut items.iter().cloned(),
                )?;
                loan.inputs
                    .iter()
                    .flatten()
                    .for_each(|input| self.release(*input));
                self.put(to, result);
            }
            _ => return Err(UNFIT),
        }
        Ok(())
    }
}

impl Runner<'_> {
    /// Gives the one result, or a tuple of the top so many, lowest first.
    pub fn lend(
        self,
        instruction: (Opcode, u32),
        name: Option<Name>,
        inputs: Vec<Option<PyObjectRef>>,
        results: usize,
    ) -> PyResult {
        let lender = self.lender(instruction, name, &inputs, results)?;
        let arguments: Vec<_> = inputs.into_iter().flatten().collect();
        let result = self.without_counting_a_frame(|| lender.invoke(arguments.into(), self.vm));
        result.inspect_err(|raised| hide_own_frame(raised))
    }

    /// For `work` that has a real frame which RustPython alone would not have had.
    pub fn without_counting_a_frame<T>(self, work: impl FnOnce() -> T) -> T {
        self.machine.hidden_depth.update(|depth| depth - 1);
        self.publish();
        let result = work();
        self.machine.hidden_depth.update(|depth| depth + 1);
        self.publish();
        result
    }

    fn lender(
        self,
        (opcode, argument): (Opcode, u32),
        name: Option<Name>,
        inputs: &[Option<PyObjectRef>],
        results: usize,
    ) -> PyResult<PyRef<PyFunction>> {
        let nulls = inputs
            .iter()
            .fold(0, |nulls, input| nulls << 1 | u64::from(input.is_none()));
        let key = (
            opcode.into(),
            argument,
            name.map_or(0, |name| name.get_id()),
            nulls,
        );
        if let Some(lender) = self.machine.lenders.borrow().get(&key) {
            return Ok(lender.clone());
        }
        let (mut assembly, mut arguments) = (Assembly::default(), 0);
        for input in inputs {
            match input {
                Some(_) => assembly.add(Opcode::LoadFastAndClear, arguments),
                None => assembly.add(Opcode::PushNull, 0),
            }
            arguments += u32::from(input.is_some());
        }
        assembly.add(opcode, argument);
        if results != 1 {
            assembly.add(Opcode::BuildTuple, results as u32);
        }
        assembly.add(Opcode::ReturnValue, 0);
        // With no flag, its frame has the globals for its locals, as a module's does.
        let sizes = (arguments as usize, inputs.len() + results + 2);
        let code = assembly.finish(CodeFlags::empty(), sizes, name, self.vm);
        let lender = assembly::function(code, &self.machine.globals.dict, self.vm)?;
        self.machine
            .lenders
            .borrow_mut()
            .insert(key, lender.clone());
        Ok(lender)
    }

    /// The inputs are a new list, and what a `*` adds to it.
    pub fn extend(self, inputs: Vec<Option<PyObjectRef>>) -> PyResult<()> {
        let vm = self.vm;
        if let [Some(list), Some(more)] = &inputs[..]
            && let Some(list) = list.downcast_ref::<PyList>()
            && self.extend_list(list, &Value::of(more, vm)).is_some()
        {
            return Ok(());
        }
        self.lend((Opcode::ListExtend, 1), None, inputs, 0)
            .map(drop)
    }

    pub fn extend_list(self, list: &rustpython_vm::Py<PyList>, more: &Value) -> Option<()> {
        let more = match more.exact::<PyTuple>(self.vm) {
            Some(tuple) => tuple.as_slice().to_vec(),
            None => more.exact::<PyList>(self.vm)?.borrow_vec().to_vec(),
        };
        list.borrow_vec_mut().extend(more);
        Some(())
    }
}
