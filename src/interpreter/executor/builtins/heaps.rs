//! `heappush` and `heappop`. Each does all its comparisons before it moves an item, so that it can
//! still bail out on one that needs Python code.

use rustpython_vm::builtins::PyList;
use rustpython_vm::{PyObject, PyObjectRef};

use crate::interpreter::executor::program::op::Source;
use crate::interpreter::executor::restricted_vm::RestrictedVm;
use crate::interpreter::executor::run::frame::{FastResult, Frame, OrSlowPath, SLOW_PATH};
use crate::interpreter::executor::values::known_builtin::KnownBuiltin;
use crate::interpreter::executor::values::order;
use crate::interpreter::executor::values::value::Value;

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn heap(
        &mut self,
        builtin: KnownBuiltin,
        heap: Source,
        arguments: &[Source],
    ) -> FastResult<Value> {
        let vm = self.runner.vm;
        match (builtin, arguments) {
            (KnownBuiltin::HeapPush, &[item]) if !self.is_cursor(item) => {
                let item = self.peek_object(item);
                push(
                    &mut self.receiver::<PyList>(heap)?.borrow_vec_mut(),
                    &item,
                    vm,
                )
                .or_slow_path()?;
                Ok(Value::None)
            }
            (KnownBuiltin::HeapPop, []) => {
                let least =
                    pop(&mut self.receiver::<PyList>(heap)?.borrow_vec_mut(), vm).or_slow_path()?;
                Ok(Value::from_object(least, vm))
            }
            _ => Err(SLOW_PATH),
        }
    }
}

fn is_less(one: &PyObject, other: &PyObject, vm: RestrictedVm<'_>) -> Option<bool> {
    order::of_objects(one, other, vm).map(|order| order.is_lt())
}

fn parent(position: usize) -> usize {
    (position - 1) / 2
}

fn push(heap: &mut Vec<PyObjectRef>, item: &PyObject, vm: RestrictedVm<'_>) -> Option<()> {
    let mut place = heap.len();
    while place > 0 && is_less(item, &heap[parent(place)], vm)? {
        place = parent(place);
    }
    let mut position = heap.len();
    heap.push(item.to_owned());
    while position > place {
        heap.swap(position, parent(position));
        position = parent(position);
    }
    Some(())
}

/// Makes CPython's moves, so that the list ends up the same: the lesser child moves up at each
/// level, and the last item then rises from the bottom.
fn pop(heap: &mut Vec<PyObjectRef>, vm: RestrictedVm<'_>) -> Option<PyObjectRef> {
    let (last, rest) = heap.split_last()?;
    let mut place = 0;
    while let Some(left) = rest.get(2 * place + 1) {
        let prefers_right = rest
            .get(2 * place + 2)
            .map_or(Some(false), |right| is_less(left, right, vm).map(|is| !is))?;
        place = 2 * place + 1 + usize::from(prefers_right);
    }
    while place > 0 && is_less(last, &rest[place], vm)? {
        place = parent(place);
    }
    let mut carried = heap.pop()?;
    while let Some(slot) = heap.get_mut(place) {
        carried = std::mem::replace(slot, carried);
        place = if place == 0 { break } else { parent(place) };
    }
    Some(carried)
}
