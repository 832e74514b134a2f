//! Has RustPython run one instruction, in a tiny function assembled for it. A rare instruction thus
//! needs no copy here, and its errors are RustPython's own.

use rustpython_vm::builtins::{PyDict, PyFunction, PyList, PyStr, PyTuple};
use rustpython_vm::bytecode::{CodeFlags, Opcode, UnpackExArgs};
use rustpython_vm::{AsObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use super::exceptions::hide_own_frame;
use super::frame::{FastResult, Frame, OrSlowPath, Runner, SLOW_PATH, require};
use crate::interpreter::executor::program::assembler::{self, Assembler};
use crate::interpreter::executor::program::op::{Fallback, Name, Op, Source, Target, Usage};
use crate::interpreter::executor::values::known_builtin::KnownBuiltin;
use crate::interpreter::executor::values::value::Value;

impl Frame<'_> {
    pub fn run_fallback(&mut self, fallback: &Fallback) -> PyResult<()> {
        let input = |(index, input): (usize, &Option<Source>)| match index < fallback.peeked {
            true => input.map(|input| self.peek_object(input)),
            false => input.map(|input| self.take_object(input)),
        };
        let inputs = fallback.inputs.iter().enumerate().map(input).collect();
        let results = self.runner.run_instruction(
            fallback.instruction,
            fallback.name,
            inputs,
            fallback.outputs.len(),
        )?;
        if self
            .body
            .ops
            .get(self.position + 1)
            .is_some_and(|next| self.makes_key_function(fallback, next))
        {
            fallback.key_function.get_or_init(|| results.clone());
        }
        self.store_results(results, &fallback.outputs);
        Ok(())
    }

    /// Stores what [`Runner::run_instruction`] gave. `targets` go from the top of the stack down.
    pub fn store_results(&mut self, results: PyObjectRef, targets: &[Target]) {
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

    /// Whether the instruction makes a function that goes straight to `min`, `max` or a sort as its
    /// `key`. Those only call it, so one function object can serve every time.
    fn makes_key_function(&self, fallback: &Fallback, following: &Op) -> bool {
        use KnownBuiltin::{Max, Min, Sort, Sorted};
        let ((Opcode::MakeFunction, _), [to], Op::Call { call, .. }) =
            (fallback.instruction, &*fallback.outputs, following)
        else {
            return false;
        };
        matches!(
            self.get(call.callee),
            Value::Builtin(Max | Min | Sort | Sorted)
        ) && to.usage == Usage::Argument
            && call.arguments.last() == Some(&to.register.into())
            && call
                .keywords
                .last()
                .and_then(|it| it.downcast_ref::<PyStr>())
                .is_some_and(|it| it.as_bytes() == b"key")
    }

    /// Avoids the fallback for a key function that was made before, and for the common cases of `a,
    /// *b = c` and `f(*args, **kwargs)`.
    pub fn fast_fallback(&mut self, fallback: &Fallback, following: &Op) -> FastResult {
        let (runner, vm) = (self.runner, self.runner.vm);
        let is_empty_dict = |source| {
            self.get(source)
                .exact::<PyDict>(vm)
                .is_some_and(|dict| dict.is_empty())
        };
        match (
            fallback.instruction.0,
            &*fallback.inputs,
            &*fallback.outputs,
        ) {
            (Opcode::MakeFunction, &[Some(code)], &[to]) => {
                let key = fallback
                    .key_function
                    .get()
                    .filter(|_| self.makes_key_function(fallback, following))
                    .or_slow_path()?;
                self.release(code);
                self.set(to.register, Value::Object(key.clone()));
            }
            (Opcode::UnpackEx, &[Some(from)], targets) => {
                let before = UnpackExArgs::from(fallback.instruction.1).before;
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
                    .or_slow_path()?
                    .as_slice();
                let function = self.get(callee).object().or_slow_path()?;
                let result = runner.call_with_objects(
                    function,
                    (items.len(), &[]),
                    &mut items.iter().cloned(),
                )?;
                fallback
                    .inputs
                    .iter()
                    .flatten()
                    .for_each(|input| self.release(*input));
                self.put(to, result);
            }
            _ => return Err(SLOW_PATH),
        }
        Ok(())
    }
}

impl Runner<'_> {
    /// Runs one instruction on a stack of `inputs`, where `None` is a null. Gives the top of the
    /// stack if `results` is one, and otherwise a tuple of that many values, lowest first.
    pub fn run_instruction(
        self,
        instruction: (Opcode, u32),
        name: Option<Name>,
        inputs: Vec<Option<PyObjectRef>>,
        results: usize,
    ) -> PyResult {
        let fallback_function = self.fallback_function(instruction, name, &inputs, results)?;
        let arguments: Vec<_> = inputs.into_iter().flatten().collect();
        let result =
            self.without_counting_a_frame(|vm| fallback_function.invoke(arguments.into(), vm));
        result.inspect_err(|raised| hide_own_frame(raised))
    }

    /// Runs `work`, which involves a real frame that only the executor needs, without charging that
    /// frame to the recursion limit. Writes back before and after.
    pub fn without_counting_a_frame<T>(self, work: impl FnOnce(&VirtualMachine) -> T) -> T {
        self.state.frameless_calls.update(|depth| depth - 1);
        let result = work(self.write_back());
        self.state.frameless_calls.update(|depth| depth + 1);
        self.write_back();
        result
    }

    fn fallback_function(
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
        if let Some(fallback_function) = self.state.fallback_functions.borrow().get(&key) {
            return Ok(fallback_function.clone());
        }
        let (mut assembler, mut arguments) = (Assembler::default(), 0);
        for input in inputs {
            match input {
                Some(_) => assembler.add(Opcode::LoadFastAndClear, arguments),
                None => assembler.add(Opcode::PushNull, 0),
            }
            arguments += u32::from(input.is_some());
        }
        assembler.add(opcode, argument);
        if results != 1 {
            assembler.add(Opcode::BuildTuple, results as u32);
        }
        assembler.add(Opcode::ReturnValue, 0);
        // With no flags, the frame's locals are the globals, as `del name` in a module needs.
        let sizes = (arguments as usize, inputs.len() + results + 2);
        let vm = self.write_back();
        let code = assembler.finish(CodeFlags::empty(), sizes, name, vm);
        let fallback_function = assembler::function(code, &self.state.globals.dict, vm)?;
        self.state
            .fallback_functions
            .borrow_mut()
            .insert(key, fallback_function.clone());
        Ok(fallback_function)
    }

    /// `[*items]`. The inputs are the list being built, and the items.
    pub fn extend(self, inputs: Vec<Option<PyObjectRef>>) -> PyResult<()> {
        let vm = self.vm;
        if let [Some(list), Some(more)] = &inputs[..]
            && let Some(list) = list.downcast_ref::<PyList>()
            && self.extend_list(list, &Value::of(more, vm)).is_some()
        {
            return Ok(());
        }
        self.run_instruction((Opcode::ListExtend, 1), None, inputs, 0)
            .map(drop)
    }

    /// The fast path, for an exact list or tuple.
    pub fn extend_list(self, list: &rustpython_vm::Py<PyList>, more: &Value) -> Option<()> {
        let more = match more.exact::<PyTuple>(self.vm) {
            Some(tuple) => tuple.as_slice().to_vec(),
            None => more.exact::<PyList>(self.vm)?.borrow_vec().to_vec(),
        };
        list.borrow_vec_mut().extend(more);
        Some(())
    }
}
