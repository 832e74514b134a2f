//! Replaces a `zip`, `zip_longest` or `map` of very many iterables.

use rustpython_vm::builtins::PyTypeRef;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::protocol::{PyIter, PyIterReturn};
use rustpython_vm::{AsObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::are_many;
use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};
use crate::interpreter::limits::stop::checkpoint;
use crate::interpreter::vm::wrappers::slot_wrapper;

#[derive(Debug)]
struct Columns {
    rows: Vec<PyIter>,
    /// The function, for a `map`.
    function: Option<PyObjectRef>,
    /// The fill value, for a `zip_longest`.
    fill: Option<PyObjectRef>,
    is_strict: bool,
}

native_class!(
    Columns,
    ClassBuilder::new("zip", define),
    holds
        | it
        | (it.rows.iter().map(|row| row.as_object()))
            .chain(it.function.as_deref())
            .chain(it.fill.as_deref())
);

slot_wrapper!(new_columns, one, |class: PyTypeRef, arguments: FuncArgs; vm, original| -> PyObjectRef {
    if !are_many(&arguments) || class.heaptype_ext().is_some() {
        return original(class, arguments, vm);
    }
    // Let the real class validate the keywords.
    let (iterables, keywords) = (arguments.args, arguments.kwargs);
    let nothing = vec![PyObjectRef::from(vm.ctx.empty_tuple.clone()); 2];
    original(class.clone(), FuncArgs::new(nothing, keywords.clone()), vm)?;
    let mut iterables = iterables.into_iter();
    let function = class.is(vm.ctx.types.map_type).then(|| iterables.next()).flatten();
    let is_longest = function.is_none() && !class.is(vm.ctx.types.zip_type);
    let columns = Columns {
        rows: iterables.map(|it| checkpoint(vm).and_then(|()| it.get_iter(vm))).collect::<PyResult<_>>()?,
        function,
        fill: is_longest.then(|| vm.unwrap_or_none(keywords.get("fillvalue").cloned())),
        is_strict: keywords.get("strict").map_or(Ok(false), |it| it.try_to_bool(vm))?,
    };
    Ok(columns.into_pyobject(vm))
});

fn define(class: Members) {
    class.slots().iter.store(Some(|columns, _| Ok(columns)));
    class.slots().iternext.store(Some(|columns, vm| {
        let column = columns.try_downcast_ref::<Columns>(vm)?.next(vm)?;
        Ok(column.unwrap_or(PyIterReturn::StopIteration(None)))
    }));
}

impl Columns {
    fn next(&self, vm: &VirtualMachine) -> PyResult<Option<PyIterReturn>> {
        let (mut column, mut has_item) = (Vec::with_capacity(self.rows.len()), false);
        for row in &self.rows {
            match (row.next(vm)?, &self.fill) {
                (PyIterReturn::Return(item), _) => {
                    has_item = true;
                    column.push(item);
                }
                (_, Some(fill)) => column.push(fill.clone()),
                _ if self.is_strict => return self.require_even(column.len(), vm).map(|()| None),
                _ => return Ok(None),
            }
        }
        let result = has_item.then(|| match &self.function {
            Some(function) => PyIterReturn::from_pyresult(function.call(column, vm), vm),
            None => Ok(PyIterReturn::Return(vm.ctx.new_tuple(column).into())),
        });
        result.transpose()
    }

    /// For `strict=True`, after the iterable at index `ended` has run out: raises unless all have.
    fn require_even(&self, ended: usize, vm: &VirtualMachine) -> PyResult<()> {
        let refuse = |index: usize, how: &str| {
            let name = if self.function.is_some() {
                "map"
            } else {
                "zip"
            };
            let earlier = if index == 1 { " " } else { "s 1-" };
            let number = index + 1;
            let message =
                format!("{name}() argument {number} is {how} than argument{earlier}{index}");
            Err(vm.new_value_error(message))
        };
        if ended > 0 {
            return refuse(ended, "shorter");
        }
        for (index, row) in self.rows.iter().enumerate().skip(1) {
            if let PyIterReturn::Return(_) = row.next(vm)? {
                return refuse(index, "longer");
            }
        }
        Ok(())
    }
}
