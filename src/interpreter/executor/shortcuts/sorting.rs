//! `sorted` and `list.sort`.

use std::cmp::Ordering;
use std::mem;

use rustpython_vm::builtins::{PyBoundMethod, PyList, PyStr, PyTuple};
use rustpython_vm::function::{FuncArgs, KwArgs};
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use crate::interpreter::executor::program::op::Source;
use crate::interpreter::executor::run::frame::{Frame, OrUnfit, Quick, Runner, require};
use crate::interpreter::executor::values::numbers::Number;
use crate::interpreter::executor::values::order;
use crate::interpreter::executor::values::shortcut::Shortcut;
use crate::interpreter::executor::values::value::Value;

/// Our own sort has no checkpoint.
const MAX_ITEMS: usize = 1 << 20;

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn sort(
        &mut self,
        shortcut: Shortcut,
        items: Source,
        options: &[Source],
        names: &[PyObjectRef],
    ) -> Quick<Value> {
        let (runner, vm) = (self.runner, self.runner.vm);
        let [key, reverse] = self.options(["key", "reverse"], options, names)?;
        let is_reversed = match reverse.map(|reverse| self.get(reverse)) {
            None | Some(Value::False) => false,
            Some(reverse) => matches!(reverse, Value::True).then_some(true).or_unfit()?,
        };
        // The size check on a range must see the call.
        let is_range = self
            .get(items)
            .object()
            .is_some_and(|it| it.class().is(vm.ctx.types.range_type));
        let length = runner.length(self.get(items)).unwrap_or(0);
        require(self.is_plainly_iterable(items) && !is_range && length <= MAX_ITEMS)?;
        let key = key
            .map(|key| self.take_object(key))
            .filter(|key| !vm.is_none(key));
        if shortcut == Shortcut::Sorted {
            let mut sorted = self.collect(items)?;
            runner.sort(&mut sorted, key.as_deref(), is_reversed)?;
            return Ok(Value::Object(vm.ctx.new_list(sorted).into()));
        }
        // As in CPython, the list is empty meanwhile.
        let list = self.receiver::<PyList>(items)?;
        let mut sorted = mem::take(&mut *list.borrow_vec_mut());
        let result = runner.sort(&mut sorted, key.as_deref(), is_reversed);
        let meanwhile = mem::replace(&mut *list.borrow_vec_mut(), sorted);
        result?;
        match meanwhile.capacity() {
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
        let rank = |item: &PyObjectRef| match key {
            Some(key) => self.call_key(key, item),
            None => Ok(Value::unboxed(item, vm)),
        };
        let ranks = items.iter().map(rank).collect::<PyResult<Vec<_>>>()?;
        let Some(order) = order_of(&ranks, is_reversed, vm) else {
            return self.sort_natively(items, key.map(|_| ranks), is_reversed);
        };
        let mut unsorted: Vec<_> = items.drain(..).map(Some).collect();
        items.extend(
            order
                .into_iter()
                .filter_map(|index| unsorted[index as usize].take()),
        );
        self.checkpoint()
    }

    /// The key function has run, and must not run again. So the ranks are handed out in turn.
    fn sort_natively(
        self,
        items: &mut Vec<PyObjectRef>,
        ranks: Option<Vec<Value>>,
        is_reversed: bool,
    ) -> PyResult<()> {
        let vm = self.vm;
        let mut options = vec![("reverse".to_owned(), vm.ctx.new_bool(is_reversed).into())];
        if let Some(ranks) = ranks {
            let ranks: PyObjectRef = vm
                .ctx
                .new_list(ranks.into_iter().map(|it| it.into_object(vm)).collect())
                .into();
            // The item comes as `next`'s default.
            let key = PyBoundMethod::new(
                ranks.get_iter(vm)?.into(),
                vm.builtins.get_attr("next", vm)?,
            );
            options.push(("key".to_owned(), key.into_pyobject(vm)));
        }
        let list = vm.ctx.new_list(mem::take(items));
        self.publish();
        let result = vm.call_method(
            list.as_object(),
            "sort",
            FuncArgs::new(Vec::new(), KwArgs::from_iter(options)),
        );
        *items = mem::take(&mut *list.borrow_vec_mut());
        result.map(drop)
    }
}

/// The positions of the ranks in order, if all are of one plain shape. Only then can the way of
/// sorting make no difference.
fn order_of(ranks: &[Value], is_reversed: bool, vm: &VirtualMachine) -> Option<Vec<u32>> {
    (ranks.len() <= MAX_ITEMS).then_some(())?;
    if let Some(ints) = ranks.iter().map(|rank| rank.int(vm)).collect() {
        return Some(arrange(ints, is_reversed, i64::cmp));
    }
    let float = |rank| {
        Number::of(rank, vm)?
            .to_exact_float()
            .filter(|it| !it.is_nan())
    };
    if let Some(floats) = ranks.iter().map(float).collect() {
        return Some(arrange(floats, is_reversed, |one: &f64, other| {
            one.partial_cmp(other).unwrap_or(Ordering::Equal)
        }));
    }
    if let Some(texts) = ranks
        .iter()
        .map(|rank| Some(rank.exact::<PyStr>(vm)?.as_bytes()))
        .collect()
    {
        return Some(arrange(texts, is_reversed, |one: &&[u8], other| {
            order::of_bytes(one, other)
        }));
    }
    let model = ranks.first()?.exact::<PyTuple>(vm)?.as_slice();
    let tuples: Vec<_> = ranks
        .iter()
        .map(|rank| Some(rank.exact::<PyTuple>(vm)?.as_slice()))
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
    Some(arrange(rows, is_reversed, |one: &&[Field], other| {
        one.partial_cmp(other).unwrap_or(Ordering::Equal)
    }))
}

fn arrange<T>(ranks: Vec<T>, is_reversed: bool, compare: impl Fn(&T, &T) -> Ordering) -> Vec<u32> {
    let mut pairs: Vec<_> = ranks.into_iter().zip(0..).collect();
    match is_reversed {
        true => pairs.sort_by(|one, other| compare(&other.0, &one.0)),
        false => pairs.sort_by(|one, other| compare(&one.0, &other.0)),
    }
    pairs.into_iter().map(|(_, index)| index).collect()
}

/// A part of a rank that is a tuple.
#[derive(PartialEq, PartialOrd)]
enum Field<'a> {
    Number(f64),
    Text(&'a [u8]),
}

impl<'a> Field<'a> {
    const MAX: usize = 8;

    fn of(item: &'a PyObject, vm: &VirtualMachine) -> Option<Self> {
        match item.downcast_ref_if_exact::<PyStr>(vm) {
            Some(text) => Some(Self::Text(text.as_bytes())),
            None => Number::of(&Value::unboxed(item, vm), vm)?
                .to_exact_float()
                .filter(|it| !it.is_nan())
                .map(Self::Number),
        }
    }
}
