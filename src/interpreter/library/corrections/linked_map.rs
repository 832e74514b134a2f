//! A hash map whose keys are also in a circular linked list, as `lru_cache` and `OrderedDict` need.

use std::collections::HashMap;

use rustpython_vm::common::hash::PyHash;
use rustpython_vm::common::lock::PyMutex;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyResult, VirtualMachine};

/// An entry's index is valid only until the next change.
#[derive(Debug)]
pub struct LinkedMap<V> {
    /// In the linked list, the newest entry is followed by the oldest.
    entries: Vec<Entry<V>>,
    oldest: usize,
    /// For each hash, the first entry of its `same_hash` chain.
    by_hash: HashMap<PyHash, usize>,
    changes: u64,
}

#[derive(Debug)]
pub struct Entry<V> {
    pub key: PyObjectRef,
    pub value: V,
    hash: PyHash,
    same_hash: Option<usize>,
    older: usize,
    newer: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Oldest,
    Newest,
}

impl<V> Default for LinkedMap<V> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            oldest: 0,
            by_hash: HashMap::new(),
            changes: 0,
        }
    }
}

/// The index of `key`'s entry. Comparing keys runs Python, which may change the map, so no lock is
/// held meanwhile.
pub fn find<V>(
    shared: &PyMutex<LinkedMap<V>>,
    key: &PyObject,
    hash: PyHash,
    vm: &VirtualMachine,
) -> PyResult<Option<usize>> {
    let mut map = shared.lock();
    let mut next = map.by_hash.get(&hash).copied();
    while let Some(index) = next {
        if map.entries[index].key.is(key) {
            return Ok(Some(index));
        }
        let candidate = map.entries[index].key.clone();
        drop(map);
        let is_equal = vm.bool_eq(&candidate, key)?;
        map = shared.lock();
        let Some(entry) = map.entries.get(index).filter(|it| it.key.is(&candidate)) else {
            drop(map);
            return Ok(None);
        };
        if is_equal {
            return Ok(Some(index));
        }
        next = entry.same_hash;
    }
    Ok(None)
}

/// Freeing an entry can run Python, so removed entries are returned, to be dropped outside the
/// lock.
impl<V> LinkedMap<V> {
    /// In no order.
    pub fn entries(&self) -> &[Entry<V>] {
        &self.entries
    }

    pub fn changes(&self) -> u64 {
        self.changes
    }

    pub fn end(&self, end: End) -> Option<usize> {
        let oldest = self.entries.get(self.oldest)?;
        Some(if end == End::Oldest {
            self.oldest
        } else {
            oldest.older
        })
    }

    /// The entry after `index`, in an iteration that began at `start`.
    pub fn after(&self, index: usize, start: End) -> Option<usize> {
        let entry = &self.entries[index];
        let next = if start == End::Oldest {
            entry.newer
        } else {
            entry.older
        };
        (Some(next) != self.end(start)).then_some(next)
    }

    pub fn push(&mut self, key: PyObjectRef, hash: PyHash, value: V) {
        let index = self.entries.len();
        let same_hash = self.by_hash.insert(hash, index);
        self.entries.push(Entry {
            key,
            value,
            hash,
            same_hash,
            older: index,
            newer: index,
        });
        self.insert_before_oldest(index);
        self.changes += 1;
    }

    pub fn move_to(&mut self, end: End, index: usize) {
        if self.end(end) == Some(index) {
            return;
        }
        self.unlink(index);
        self.insert_before_oldest(index);
        if end == End::Oldest {
            self.oldest = index;
        }
        self.changes += 1;
    }

    pub fn remove(&mut self, index: usize) -> Entry<V> {
        self.unlink(index);
        self.redirect_hash(index, self.entries[index].same_hash);
        // `swap_remove` moves the last entry to `index`, so update the links to it.
        let last = self.entries.len() - 1;
        if last != index {
            self.redirect_hash(last, Some(index));
            let Entry { older, newer, .. } = self.entries[last];
            self.entries[older].newer = index;
            self.entries[newer].older = index;
            if self.oldest == last {
                self.oldest = index;
            }
        }
        self.changes += 1;
        self.entries.swap_remove(index)
    }

    pub fn clear(&mut self) -> Vec<Entry<V>> {
        let empty = Self {
            changes: self.changes + 1,
            ..Self::default()
        };
        std::mem::replace(self, empty).entries
    }

    /// Points the link to `index` in its `same_hash` chain at `target` instead.
    fn redirect_hash(&mut self, index: usize, target: Option<usize>) {
        let hash = self.entries[index].hash;
        let first = self.by_hash.get(&hash).copied();
        let mut chain = std::iter::successors(first, |&it| self.entries[it].same_hash);
        match (
            chain.find(|&it| self.entries[it].same_hash == Some(index)),
            target,
        ) {
            (Some(before), _) => self.entries[before].same_hash = target,
            (None, Some(target)) => drop(self.by_hash.insert(hash, target)),
            (None, None) => drop(self.by_hash.remove(&hash)),
        }
    }

    fn unlink(&mut self, index: usize) {
        let Entry { older, newer, .. } = self.entries[index];
        self.link(older, newer);
        if self.oldest == index {
            self.oldest = newer;
        }
    }

    fn insert_before_oldest(&mut self, index: usize) {
        self.link(self.entries[self.oldest].older, index);
        self.link(index, self.oldest);
    }

    fn link(&mut self, older: usize, newer: usize) {
        self.entries[older].newer = newer;
        self.entries[newer].older = older;
    }
}
