//! Caches the numbers and other simple values in instances' dicts, between two write-backs.
//!
//! Reaching into such a dict takes six atomic operations. Reads are cached at once. Writes go to
//! the dict, until an attribute is written twice: then the cache holds on to the dict, and later
//! writes wait for [`InstanceCache::write_back`].
//!
//! Other code may read or change a dict, or put a new instance at a freed one's address, so a
//! write-back also forgets everything. The cache keeps nothing alive whose late freeing could be
//! noticed.

use std::cell::{Cell, RefCell};

use rustpython_vm::builtins::{PyDict, PyDictRef, PyStr};
use rustpython_vm::{AsObject, Py, PyObject};

use super::op::Name;
use crate::interpreter::executor::restricted_vm::{Downcast, RestrictedVm};
use crate::interpreter::executor::values::known_builtin::KnownBuiltin;
use crate::interpreter::executor::values::value::Value;

const FIRST_RECORDS: usize = 8;
const MAX_RECORDS: usize = 2048;
const MAX_FIELDS: usize = 16;

/// What an instance's dict has under a name. It owns no object.
#[derive(Clone, Copy)]
pub enum CachedValue {
    Absent,
    None,
    False,
    True,
    Int(i64),
    Float(f64),
    Builtin(KnownBuiltin),
}

impl CachedValue {
    /// `None` for a value that needs its object, and so cannot be cached.
    #[inline(always)]
    pub fn of(value: &Value) -> Option<Self> {
        Some(match value {
            Value::None => Self::None,
            Value::False => Self::False,
            Value::True => Self::True,
            Value::Int(int) => Self::Int(*int),
            Value::Float(float) if !float.get().is_nan() => Self::Float(float.get()),
            Value::Builtin(builtin) => Self::Builtin(*builtin),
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
            Self::Builtin(builtin) => Value::Builtin(builtin),
        }
    }
}

#[derive(Default)]
pub struct InstanceCache {
    /// A direct-mapped table, indexed by the instance's address. Its length is a power of two.
    records: RefCell<Vec<Record>>,
    /// Goes up at each write-back, which invalidates all records at once.
    epoch: Cell<u64>,
    /// The indexes of the records that may hold a dict.
    holding_dicts: RefCell<Vec<usize>>,
    /// How often a live record was evicted since the table last grew.
    collisions: Cell<usize>,
}

/// The cached attributes of one instance. Only the instance refers to its dict.
#[derive(Default)]
struct Record {
    /// The instance's address, or zero.
    owner: usize,
    epoch: u64,
    fields: Vec<Field>,
    /// While this is set, writes may be deferred. The dict has only values that are trivial to
    /// drop, so it may outlive its instance.
    dict: Option<PyDictRef>,
    cannot_hold_dict: bool,
    /// The record is in `holding_dicts`.
    is_listed: bool,
}

struct Field {
    name: Name,
    cached: CachedValue,
    was_written: bool,
    /// The dict does not have this value yet.
    is_dirty: bool,
}

#[inline(always)]
fn index(owner: &PyObject, records: &[Record]) -> usize {
    // No instance takes less than 64 bytes.
    (owner.get_id() >> 6) & records.len().wrapping_sub(1)
}

impl InstanceCache {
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

    /// The cached attribute. `owner` must be of a class whose instances have a dict.
    #[inline(always)]
    pub fn get(&self, owner: &PyObject, name: Name) -> Option<CachedValue> {
        self.with_record(owner, |record| Some(record.field(name)?.cached))
    }

    /// Takes a write in the dict's place, if it can, and says whether it did.
    #[inline(always)]
    pub fn defer(&self, owner: &PyObject, name: Name, cached: CachedValue) -> bool {
        let defer = |record: &mut Record| {
            record.dict.as_ref()?;
            let field = record.field(name).filter(|field| field.was_written)?;
            (field.cached, field.is_dirty) = (cached, true);
            Some(())
        };
        self.with_record(owner, defer).is_some()
    }

    /// Caches what was just read from `dict`, or what is about to be written to it. The caller must
    /// hold exactly one reference to the dict.
    pub fn remember(
        &self,
        (owner, dict): (&PyObject, &Py<PyDict>),
        name: Name,
        (cached, is_written): (CachedValue, bool),
        vm: RestrictedVm<'_>,
    ) {
        let mut records = self.records.borrow_mut();
        if records.len() < MAX_RECORDS && self.collisions.get() >= 4 * records.len() {
            self.grow(&mut records, vm);
        }
        let index = index(owner, &records);
        let record = &mut records[index];
        let is_live = record.epoch == self.epoch.get() && record.owner != 0;
        if !is_live || record.owner != owner.get_id() {
            // One reference is the instance's and one the caller's. With a third, the dict could be
            // used behind the cache's back.
            if dict.as_object().strong_count() != 2 {
                return;
            }
            self.collisions.update(|count| count + usize::from(is_live));
            record.release_dict(vm);
            record.fields.clear();
            (record.owner, record.epoch) = (owner.get_id(), self.epoch.get());
            record.cannot_hold_dict = false;
        }
        let new = Field {
            name,
            cached,
            was_written: is_written,
            is_dirty: false,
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
        if is_rewritten && !record.cannot_hold_dict && record.dict.is_none() {
            self.try_to_hold_dict(record, index, dict, vm);
        }
    }

    /// Starts to defer writes, if the dict is small and has nothing whose late freeing would show.
    #[inline(never)]
    fn try_to_hold_dict(
        &self,
        record: &mut Record,
        index: usize,
        dict: &Py<PyDict>,
        vm: RestrictedVm<'_>,
    ) {
        let mut next = 0;
        while let Some((after, key, value)) = dict.next_entry(next) {
            let is_plain = key.exact::<PyStr>(vm).is_some();
            if after > MAX_FIELDS
                || !is_plain
                || !Value::from_object(value, vm).is_trivial_to_drop(vm)
            {
                record.cannot_hold_dict = true;
                return;
            }
            next = after;
        }
        record.dict = Some(dict.to_owned());
        if !std::mem::replace(&mut record.is_listed, true) {
            self.holding_dicts.borrow_mut().push(index);
        }
    }

    #[cold]
    fn grow(&self, records: &mut Vec<Record>, vm: RestrictedVm<'_>) {
        self.release_all_dicts(records, vm);
        let length = (4 * records.len()).max(FIRST_RECORDS);
        records.clear();
        records.resize_with(length, Record::default);
        self.collisions.set(0);
    }

    /// Call this before writing a value that cannot be cached.
    #[inline]
    pub fn forget_field(&self, owner: &PyObject, name: Name, vm: RestrictedVm<'_>) {
        self.with_record(owner, |record| {
            record.release_dict(vm);
            record.cannot_hold_dict = true;
            record
                .fields
                .retain(|field| !std::ptr::eq(field.name, name));
            Some(())
        });
    }

    /// Call this after making an instance, which may have a freed instance's address.
    #[inline]
    pub fn forget(&self, owner: &PyObject) {
        self.with_record(owner, |record| {
            (record.owner, record.dict) = (0, None);
            Some(())
        });
    }

    /// Brings the dicts up to date, and empties the cache.
    #[inline]
    pub fn write_back(&self, vm: RestrictedVm<'_>) {
        self.epoch.update(|epoch| epoch + 1);
        if !self.holding_dicts.borrow().is_empty() {
            self.release_all_dicts(&mut self.records.borrow_mut(), vm);
        }
    }

    #[inline(never)]
    fn release_all_dicts(&self, records: &mut [Record], vm: RestrictedVm<'_>) {
        for index in self.holding_dicts.borrow_mut().drain(..) {
            records[index].is_listed = false;
            records[index].release_dict(vm);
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

    /// Writes the dirty fields to the dict, and stops deferring.
    #[inline]
    fn release_dict(&mut self, vm: RestrictedVm<'_>) {
        let Some(dict) = self.dict.take() else { return };
        for field in self.fields.iter_mut().filter(|field| field.is_dirty) {
            field.is_dirty = false;
            // All keys are strings, so this runs no code and cannot fail.
            let _ = vm.set_by_str(&dict, field.name, field.cached.value().into_object(vm));
        }
    }
}
