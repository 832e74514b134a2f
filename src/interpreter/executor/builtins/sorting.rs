//! `sorted` and `list.sort`.

use std::cmp::Ordering;
use std::mem;

use rustpython_vm::builtins::{PyBoundMethod, PyList, PyStr, PyTuple};
use rustpython_vm::function::{FuncArgs, KwArgs};
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyPayload, PyResult};

use crate::interpreter::executor::program::op::Source;
use crate::interpreter::executor::restricted_vm::{Downcast, RestrictedVm};
use crate::interpreter::executor::run::frame::{FastResult, Frame, OrSlowPath, Runner, require};
use crate::interpreter::executor::values::known_builtin::KnownBuiltin;
use crate::interpreter::executor::values::numbers::Number;
use crate::interpreter::executor::values::order;
use crate::interpreter::executor::values::value::Value;

/// The sort here has no checkpoint, so a longer list is left to RustPython's.
const MAX_ITEMS: usize = 1 << 20;

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn sort(
        &mut self,
        builtin: KnownBuiltin,
        items: Source,
        options: &[Source],
        names: &[PyObjectRef],
    ) -> FastResult<Value> {
        let (runner, vm) = (self.runner, self.runner.vm);
        let [key, reverse] = self.options(["key", "reverse"], options, names)?;
        let is_reversed = match reverse.map(|reverse| self.get(reverse)) {
            None | Some(Value::False) => false,
            Some(reverse) => matches!(reverse, Value::True)
                .then_some(true)
                .or_slow_path()?,
        };
        // A range is left to the slow path, where the size check sees the call.
        let is_range = self
            .get(items)
            .object()
            .is_some_and(|it| it.class().is(vm.ctx().types.range_type));
        let length = runner.length(self.get(items)).unwrap_or(0);
        require(self.is_plainly_iterable(items) && !is_range && length <= MAX_ITEMS)?;
        let key = key
            .map(|key| self.take_object(key))
            .filter(|key| !vm.is_none(key));
        if builtin == KnownBuiltin::Sorted {
            let mut sorted = self.collect(items)?;
            runner.sort(&mut sorted, key.as_deref(), is_reversed)?;
            return Ok(Value::Object(vm.ctx().new_list(sorted).into()));
        }
        // As in CPython, the list is empty while it is being sorted.
        let list = self.receiver::<PyList>(items)?;
        let mut sorted = mem::take(&mut *list.borrow_vec_mut());
        let result = runner.sort(&mut sorted, key.as_deref(), is_reversed);
        let added = mem::replace(&mut *list.borrow_vec_mut(), sorted);
        result?;
        match added.capacity() {
            0 => Ok(Value::None),
            _ => Err(vm.new_value_error("list modified during sort").into()),
        }
    }
}

impl Runner<'_> {
    fn sort(
        self,
        items: &mut Vec<PyObjectRef>,
        key: Option<&PyObject>,
        is_reversed: bool,
    ) -> PyResult<()> {
        let vm = self.vm;
        let sort_key = |item: &PyObjectRef| match key {
            Some(key) => self.call_key(key, item),
            None => Ok(Value::unboxed(item, vm)),
        };
        let sort_keys = items.iter().map(sort_key).collect::<PyResult<Vec<_>>>()?;
        let Some(order) = order_of(&sort_keys, is_reversed, vm) else {
            return self.sort_natively(items, key.map(|_| sort_keys), is_reversed);
        };
        let mut unsorted: Vec<_> = items.drain(..).map(Some).collect();
        items.extend(
            order
                .into_iter()
                .filter_map(|index| unsorted[index as usize].take()),
        );
        self.checkpoint()
    }

    /// Falls back on `list.sort`. The key function has already run and must not run again, so the
    /// sort gets a `key` that hands out the computed keys in turn.
    fn sort_natively(
        self,
        items: &mut Vec<PyObjectRef>,
        sort_keys: Option<Vec<Value>>,
        is_reversed: bool,
    ) -> PyResult<()> {
        let vm = self.write_back();
        let mut options = vec![("reverse".to_owned(), vm.ctx.new_bool(is_reversed).into())];
        if let Some(sort_keys) = sort_keys {
            let sort_keys: PyObjectRef = vm
                .ctx
                .new_list(
                    sort_keys
                        .into_iter()
                        .map(|it| it.into_object(self.vm))
                        .collect(),
                )
                .into();
            // This is `next(keys, item)`, which ignores the item.
            let key = PyBoundMethod::new(
                sort_keys.get_iter(vm)?.into(),
                vm.builtins.get_attr("next", vm)?,
            );
            options.push(("key".to_owned(), key.into_pyobject(vm)));
        }
        let list = vm.ctx.new_list(mem::take(items));
        let result = vm.call_method(
            list.as_object(),
            "sort",
            FuncArgs::new(Vec::new(), KwArgs::from_iter(options)),
        );
        *items = mem::take(&mut *list.borrow_vec_mut());
        result.map(drop)
    }
}

/// The items' positions in sorted order, if the keys are all numbers, all strings, or all tuples of
/// one shape. Their order is then total, so any stable sort gives the same result.
fn order_of(sort_keys: &[Value], is_reversed: bool, vm: RestrictedVm<'_>) -> Option<Vec<u32>> {
    (sort_keys.len() <= MAX_ITEMS).then_some(())?;
    if let Some(ints) = sort_keys.iter().map(|sort_key| sort_key.int(vm)).collect() {
        return Some(sorted_positions(ints, is_reversed, i64::cmp));
    }
    let float = |sort_key| {
        Number::of(sort_key, vm)?
            .to_exact_float()
            .filter(|it| !it.is_nan())
    };
    if let Some(floats) = sort_keys.iter().map(float).collect() {
        return Some(sorted_positions(floats, is_reversed, |one: &f64, other| {
            one.partial_cmp(other).unwrap_or(Ordering::Equal)
        }));
    }
    if let Some(texts) = sort_keys
        .iter()
        .map(|sort_key| Some(sort_key.exact::<PyStr>(vm)?.as_bytes()))
        .collect()
    {
        return Some(sorted_positions(
            texts,
            is_reversed,
            |one: &&[u8], other| order::of_bytes(one, other),
        ));
    }
    let model = sort_keys.first()?.exact::<PyTuple>(vm)?.as_slice();
    let tuples: Vec<_> = sort_keys
        .iter()
        .map(|sort_key| Some(sort_key.exact::<PyTuple>(vm)?.as_slice()))
        .collect::<Option<_>>()?;
    let mut fields = Vec::with_capacity(tuples.len() * model.len().min(Field::MAX));
    for tuple in &tuples {
        (tuple.len() == model.len() && (1..=Field::MAX).contains(&tuple.len())).then_some(())?;
        for (column, item) in tuple.iter().enumerate() {
            let field = Field::of(item, vm)?;
            fields
                .get(column)
                .is_none_or(|model| mem::discriminant(model) == mem::discriminant(&field))
                .then_some(())?;
            fields.push(field);
        }
    }
    let rows = fields.chunks(model.len()).collect();
    Some(sorted_positions(
        rows,
        is_reversed,
        |one: &&[Field], other| one.partial_cmp(other).unwrap_or(Ordering::Equal),
    ))
}

fn sorted_positions<T>(
    sort_keys: Vec<T>,
    is_reversed: bool,
    compare: impl Fn(&T, &T) -> Ordering,
) -> Vec<u32> {
    let mut pairs: Vec<_> = sort_keys.into_iter().zip(0..).collect();
    match is_reversed {
        true => pairs.sort_by(|one, other| compare(&other.0, &one.0)),
        false => pairs.sort_by(|one, other| compare(&one.0, &other.0)),
    }
    pairs.into_iter().map(|(_, index)| index).collect()
}

/// One item of a sort key that is a tuple.
#[derive(PartialEq, PartialOrd)]
enum Field<'a> {
    Number(f64),
    Text(&'a [u8]),
}

impl<'a> Field<'a> {
    const MAX: usize = 8;

    fn of(item: &'a PyObject, vm: RestrictedVm<'_>) -> Option<Self> {
        match item.exact::<PyStr>(vm) {
            Some(text) => Some(Self::Text(text.as_bytes())),
            None => Number::of(&Value::unboxed(item, vm), vm)?
                .to_exact_float()
                .filter(|it| !it.is_nan())
                .map(Self::Number),
        }
    }
}
