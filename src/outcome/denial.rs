//! What the allowlist refused.

use serde::Serialize;

/// Something that the allowlist refused a run, which may have caught the exception.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Denial {
    pub(crate) name: String,
    pub(crate) hint: String,
}

impl Denial {
    /// The builtin, module, member or attribute, such as `eval` or `os.system`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What was denied, and what would grant it.
    pub fn hint(&self) -> &str {
        &self.hint
    }
}
