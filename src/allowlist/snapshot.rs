//! A resolved allowlist as text, so that the Python package can pickle one without its files.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Allowlist, AllowlistError, Entries, Place};
use crate::config::Limits;

/// All that decides what a snippet may do.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Snapshot {
    name: String,
    limits: Limits,
    unrestricted: Option<Place>,
    builtins: Entries,
    modules: Entries,
    denied_builtins: Entries,
    denied_modules: Entries,
}

impl Allowlist {
    /// Its name, grants and limits, in no stable format.
    #[doc(hidden)]
    pub fn to_snapshot(&self) -> String {
        let it = self.clone();
        let snapshot = Snapshot {
            name: it.name,
            limits: it.limits,
            unrestricted: it.unrestricted,
            builtins: it.builtins,
            modules: it.modules,
            denied_builtins: it.denied_builtins,
            denied_modules: it.denied_modules,
        };
        serde_json::to_string(&snapshot).expect("every key is text")
    }

    /// The reverse of [`to_snapshot`](Self::to_snapshot).
    #[doc(hidden)]
    pub fn from_snapshot(text: &str) -> Result<Self, AllowlistError> {
        let it: Snapshot = serde_json::from_str(text).map_err(|error| {
            let cause = format!("the allowlist was pickled by another version of snipbox: {error}");
            AllowlistError::new(None, cause)
        })?;
        Ok(Self {
            limits: it.limits,
            unrestricted: it.unrestricted,
            builtins: it.builtins,
            modules: it.modules,
            denied_builtins: it.denied_builtins,
            denied_modules: it.denied_modules,
            ..Self::empty(&it.name, Path::new(""))
        })
    }
}
