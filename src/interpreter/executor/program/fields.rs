//! Remembers the numbers in instances' dicts, for as long as no other code can look.
//!
//! Reaching into such a dict takes six atomic operations. Whoever is about to run code that is not
//! ours must [`flush`](Fields::flush) first, since that code may read or change a dict, or put a
//! new instance at an old address. Nothing here keeps alive what could be seen to die late.

use std::cell::{Cell, RefCell};

use rustpython_vm::builtins::{PyDict, PyDictRef, PyStr};
use rustpython_vm::{AsObject, Py, PyObject, VirtualMachine};

use super::op::Name;
use crate::interpreter::executor::values::shortcut::Shortcut;
use crate::interpreter::executor::values::value::Value;

const FIRST_RECORDS: usize = 8;
const MAX_RECORDS: usize = 2048;
const MAX_FIELDS: usize = 16;

/// What an instance's dict has under a name.
#[derive(Clone, Copy)]
pub enum Fact {
    Absent,
    None,
    False,
    True,
    Int(i64),
    Float(f64),
    Shortcut(Shortcut),
}

impl Fact {
    /// `None` for a value that needs its object.
    #[inline(always)]
    pub fn of(value: &Value) -> Option<Self> {
        Some(match value {
            Value::None => Self::None,
            Value::False => Self::False,
            Value::True => Self::True,
            Value::Int(int) => Self::Int(*int),
            Value::Float(float) if !float.get().is_nan() => Self::Float(float.get()),
            Value::Shortcut(shortcut) => Self::Shortcut(*shortcut),
            _ => return None,
        })
    }

    #[inline(always)]
    pub fn value(self) -> Value {
        match self {
            Self::Absent => Value::Unbound,
            Self::None => Value::None,
            Self::False => Value::False,
            Self::True => Value::True,
            Self::Int(int) => Value::Int(int),
            Self::Float(float) => Value::float(float),
            Self::Shortcut(shortcut) => Value::Shortcut(shortcut),
        }
    }
}

#[derive(Default)]
pub struct Fields {
    /// By the owner's address. Their number is a power of two.
    records: RefCell<Vec<Record>>,
    /// Records of an earlier one count for nothing.
    epoch: Cell<u64>,
    /// The records that may hold a dict.
    holders: RefCell<Vec<usize>>,
    collisions: Cell<usize>,
}

/// Only of an instance whose dict no one else has.
#[derive(Default)]
struct Record {
    owner: usize,
    epoch: u64,
    fields: Vec<Field>,
    /// While it is held, new values may wait. It has only inert values, so it may outlive its owner.
    dict: Option<PyDictRef>,
    is_unfit_to_hold: bool,
    is_listed: bool,
}

struct Field {
    name: Name,
    fact: Fact,
    was_written: bool,
    is_waiting: bool,
}

#[inline(always)]
fn index(owner: &PyObject, records: &[Record]) -> usize {
    // No instance takes less than 64 bytes.
    (owner.get_id() >> 6) & records.len().wrapping_sub(1)
}

impl Fields {
    #[inline(always)]
    fn with_record<T>(
        &self,
        owner: &PyObject,
        work: impl FnOnce(&mut Record) -> Option<T>,
    ) -> Option<T> {
        let mut records = self.records.borrow_mut();
        let index = index(owner, &records);
        let record = records.get_mut(index)?;
        (record.owner == owner.get_id() && record.epoch == self.epoch.get())
            .then(|| work(record))?
    }

    /// The owner must be of a class whose instances have a dict.
    #[inline(always)]
    pub fn get(&self, owner: &PyObject, name: Name) -> Option<Fact> {
        self.with_record(owner, |record| Some(record.field(name)?.fact))
    }

    /// Takes a new value in place of the dict, and says whether it did.
    #[inline(always)]
    pub fn defer(&self, owner: &PyObject, name: Name, fact: Fact) -> bool {
        let defer = |record: &mut Record| {
            record.dict.as_ref()?;
            let field = record.field(name).filter(|field| field.was_written)?;
            (field.fact, field.is_waiting) = (fact, true);
            Some(())
        };
        self.with_record(owner, defer).is_some()
    }

    /// Notes what was just read from `dict`, or what is about to be written to it. The caller has
    /// one reference to the dict.
    pub fn note(
        &self,
        (owner, dict): (&PyObject, &Py<PyDict>),
        name: Name,
        (fact, is_written): (Fact, bool),
        vm: &VirtualMachine,
    ) {
        let mut records = self.records.borrow_mut();
        if records.len() < MAX_RECORDS && self.collisions.get() >= 4 * records.len() {
            self.grow(&mut records, vm);
        }
        let index = index(owner, &records);
        let record = &mut records[index];
        let is_live = record.epoch == self.epoch.get() && record.owner != 0;
        if !is_live || record.owner != owner.get_id() {
            if dict.as_object().strong_count() != 2 {
                return;
            }
            self.collisions.update(|count| count + usize::from(is_live));
            record.let_go(vm);
            record.fields.clear();
            (record.owner, record.epoch) = (owner.get_id(), self.epoch.get());
            record.is_unfit_to_hold = false;
        }
        let new = Field {
            name,
            fact,
            was_written: is_written,
            is_waiting: false,
        };
        let is_rewritten = match record.field(name) {
            Some(field) => {
                let was_written = std::mem::replace(field, new).was_written;
                was_written && is_written
            }
            None => {
                if record.fields.len() < MAX_FIELDS {
                    record.fields.push(new);
                }
                false
            }
        };
        if is_rewritten && !record.is_unfit_to_hold && record.dict.is_none() {
            self.try_to_hold(record, index, dict, vm);
        }
    }

    #[inline(never)]
    fn try_to_hold(
        &self,
        record: &mut Record,
        index: usize,
        dict: &Py<PyDict>,
        vm: &VirtualMachine,
    ) {
        let mut next = 0;
        while let Some((after, key, value)) = dict.next_entry(next) {
            let is_plain = key.downcast_ref_if_exact::<PyStr>(vm).is_some();
            if after > MAX_FIELDS || !is_plain || !Value::from_object(value, vm).is_inert(vm) {
                record.is_unfit_to_hold = true;
                return;
            }
            next = after;
        }
        record.dict = Some(dict.to_owned());
        if !std::mem::replace(&mut record.is_listed, true) {
            self.holders.borrow_mut().push(index);
        }
    }

    #[cold]
    fn grow(&self, records: &mut Vec<Record>, vm: &VirtualMachine) {
        self.let_all_go(records, vm);
        let length = (4 * records.len()).max(FIRST_RECORDS);
        records.clear();
        records.resize_with(length, Record::default);
        self.collisions.set(0);
    }

    /// Goes before a value that needs its object is written.
    #[inline]
    pub fn forget_field(&self, owner: &PyObject, name: Name, vm: &VirtualMachine) {
        self.with_record(owner, |record| {
            record.let_go(vm);
            record.is_unfit_to_hold = true;
            record
                .fields
                .retain(|field| !std::ptr::eq(field.name, name));
            Some(())
        });
    }

    /// Goes after an instance has been made, perhaps where another was.
    #[inline]
    pub fn forget(&self, owner: &PyObject) {
        self.with_record(owner, |record| {
            (record.owner, record.dict) = (0, None);
            Some(())
        });
    }

    /// Brings the dicts up to date, and forgets all.
    #[inline]
    pub fn flush(&self, vm: &VirtualMachine) {
        self.epoch.update(|epoch| epoch + 1);
        if !self.holders.borrow().is_empty() {
            self.let_all_go(&mut self.records.borrow_mut(), vm);
        }
    }

    #[inline(never)]
    fn let_all_go(&self, records: &mut [Record], vm: &VirtualMachine) {
        for index in self.holders.borrow_mut().drain(..) {
            records[index].is_listed = false;
            records[index].let_go(vm);
        }
    }
}

impl Record {
    #[inline(always)]
    fn field(&mut self, name: Name) -> Option<&mut Field> {
        self.fields
            .iter_mut()
            .find(|field| std::ptr::eq(field.name, name))
    }

    #[inline]
    fn let_go(&mut self, vm: &VirtualMachine) {
        let Some(dict) = self.dict.take() else { return };
        for field in self.fields.iter_mut().filter(|field| field.is_waiting) {
            field.is_waiting = false;
            // All keys are strings, so this runs no code and cannot fail.
            let _ = dict.inner_setitem(field.name, field.fact.value().into_object(vm), vm);
        }
    }
}
