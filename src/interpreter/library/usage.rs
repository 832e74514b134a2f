//! Tracks which modules a run has used, so that a reset need check no others.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

#[derive(Default)]
pub struct ModuleUsage {
    used: RefCell<BTreeSet<String>>,
    /// The modules that are loading, outermost first.
    loading: RefCell<Vec<String>>,
    /// What each module imported while it loaded.
    imports: RefCell<HashMap<String, BTreeSet<String>>>,
}

impl ModuleUsage {
    pub(super) fn record(&self, module: &str) {
        if !self.used.borrow().contains(module) {
            self.used.borrow_mut().insert(module.to_owned());
        }
        if let Some(importer) = self.loading.borrow().last() {
            let mut imports = self.imports.borrow_mut();
            imports
                .entry(importer.clone())
                .or_default()
                .insert(module.to_owned());
        }
    }

    pub(super) fn while_loading<T>(&self, module: &str, load: impl FnOnce() -> T) -> T {
        self.loading.borrow_mut().push(module.to_owned());
        let loaded = load();
        self.loading.borrow_mut().pop();
        loaded
    }

    pub fn is_loading(&self) -> bool {
        !self.loading.borrow().is_empty()
    }

    pub(super) fn is_loading_now(&self, module: &str) -> bool {
        self.loading.borrow().iter().any(|name| name == module)
    }

    /// The modules that were asked for since the last call.
    pub fn take(&self) -> BTreeSet<String> {
        self.used.take()
    }

    /// `modules`, and all that they imported, directly or not, while they loaded.
    pub fn with_imports(&self, modules: &BTreeSet<String>) -> BTreeSet<String> {
        let (imports, mut all) = (self.imports.borrow(), BTreeSet::new());
        let mut pending: Vec<_> = modules.iter().collect();
        while let Some(module) = pending.pop() {
            if all.insert(module.clone()) {
                pending.extend(imports.get(module).into_iter().flatten());
            }
        }
        all
    }
}
