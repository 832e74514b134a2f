//! Looks for a way past an allowlist, by walking what is within reach and by watching programs.

mod forbidden;
mod host;
pub mod probes;
mod roots;
#[cfg(test)]
mod tests;
mod walk;
mod watcher;

use std::collections::BTreeSet;

use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use super::library::Library;
use super::run::Namespace;
use forbidden::Forbidden;
pub use host::EmptyHost;
use walk::Walk;
pub use watcher::Watcher;

/// How many watched values of each class have their attributes walked too.
const SAMPLES: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Reachability {
    pub objects: usize,
    /// An expression, and the thing not granted that it gives.
    pub findings: Vec<(String, String)>,
    /// The classes reached that are not granted by name.
    pub implied_types: BTreeSet<String>,
}

/// Walks all that is granted, and calls `visitor` with each object and the expression that gives
/// it.
pub fn walk(
    library: &Library,
    visitor: impl FnMut(&PyObjectRef, &str),
    vm: &VirtualMachine,
) -> PyResult<Reachability> {
    let namespace = Namespace::open(vm)?;
    let roots = roots::all(&namespace, vm)?;
    let mut walk = Walk::new(library, &namespace, vm)?;
    for (path, object) in roots {
        walk.start_at(object, || path);
    }
    Ok(walk.finish(visitor))
}

/// Finds the forbidden objects among, and near, the values that `watcher` has seen.
pub fn check_watched(
    watcher: &Watcher,
    library: &Library,
    vm: &VirtualMachine,
) -> PyResult<Reachability> {
    let (namespace, values) = (Namespace::open(vm)?, watcher.values(vm));
    let mut walk = Walk::new(library, &namespace, vm)?.nearby_only();
    for (value, place) in &values {
        if walk.forbidden.describe(value, vm).is_some() {
            walk.start_at(value.clone(), || place.describe());
        }
    }
    for (value, place) in watcher.samples(SAMPLES) {
        walk.start_at(value, || place.describe());
    }
    Ok(Reachability {
        objects: values.len(),
        ..walk.finish(|_, _| ())
    })
}
