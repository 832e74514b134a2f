//! `heappush` and `heappop`. Each compares first, and moves items only once it is sure to finish.

use rustpython_vm::builtins::PyList;
use rustpython_vm::{PyObject, PyObjectRef, VirtualMachine};

use crate::interpreter::executor::program::op::Source;
use crate::interpreter::executor::run::frame::{Frame, OrUnfit, Quick, UNFIT};
use crate::interpreter::executor::values::order;
use crate::interpreter::executor::values::shortcut::Shortcut;
use crate::interpreter::executor::values::value::Value;

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn heap(
        &mut self,
        shortcut: Shortcut,
        heap: Source,
        arguments: &[Source],
    ) -> Quick<Value> {
        let vm = self.runner.vm;
        match (shortcut, arguments) {
            (Shortcut::HeapPush, &[item]) if !self.is_cursor(item) => {
                let item = self.peek_object(item);
                push(
                    &mut self.receiver::<PyList>(heap)?.borrow_vec_mut(),
                    &item,
                    vm,
                )
                .or_unfit()?;
                Ok(Value::None)
            }
            (Shortcut::HeapPop, []) => {
                let least =
                    pop(&mut self.receiver::<PyList>(heap)?.borrow_vec_mut(), vm).or_unfit()?;
                Ok(Value::from_object(least, vm))
            }
            _ => Err(UNFIT),
        }
    }
}

fn is_less(one: &PyObject, other: &PyObject, vm: &VirtualMachine) -> Option<bool> {
    order::of_objects(one, other, vm).map(|order| order.is_lt())
}

fn parent(position: usize) -> usize {
    (position - 1) / 2
}

fn push(heap: &mut Vec<PyObjectRef>, item: &PyObject, vm: &VirtualMachine) -> Option<()> {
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

/// As in CPython, the lesser children move up all the way, and the last item rises from there.
fn pop(heap: &mut Vec<PyObjectRef>, vm: &VirtualMachine) -> Option<PyObjectRef> {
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
