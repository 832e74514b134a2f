//! The allowlist: its file format, and what it grants once resolved.

pub(crate) mod catalogue;
mod error;
mod file;
mod grants;
pub(crate) mod guarded;
mod hint;
pub(crate) mod libraries;
mod load;
mod missing_module;
pub(crate) mod names;
mod reader;
mod resolve;
mod snapshot;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use error::AllowlistError;
pub(crate) use file::{Case, CaseCode};
pub(crate) use grants::{Denial, Grants};
use libraries::Libraries;
use load::Layer;
pub(crate) use load::read_file;

use crate::config::{LimitKey, Limits};
pub use crate::source::Place;

/// Names, each with the place that first listed it. A name added by a call has no place.
pub(crate) type Entries = BTreeMap<String, Option<Place>>;

/// What a snippet may use, and its limits. The default is the preset `minimal`.
///
/// ```
/// use snipbox::Allowlist;
///
/// let allowlist = Allowlist::from_toml("extends = 'minimal'\nmodules = ['math']")?.allow(["sum"])?;
/// assert!(allowlist.builtins().any(|name| name == "sum"));
/// # Ok::<(), snipbox::AllowlistError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Allowlist {
    name: String,
    description: Option<String>,
    limits: Limits,
    /// What the `file` of a case is relative to.
    pub(crate) folder: PathBuf,
    /// The allowlists that this one builds on, nearest first.
    pub(crate) extends: Vec<String>,
    extends_warning: Option<String>,
    pub(crate) unrestricted: Option<Place>,
    pub(crate) builtins: Entries,
    pub(crate) modules: Entries,
    pub(crate) denied_builtins: Entries,
    pub(crate) denied_modules: Entries,
    pub(crate) limit_places: BTreeMap<LimitKey, Place>,
    pub(crate) cases: Vec<Case>,
    /// A sandbox's, or a check's. No file names them.
    pub(crate) libraries: Libraries,
}

impl Allowlist {
    /// The names of the presets, narrowest first.
    pub const PRESETS: &[&str] = &["minimal", "standard", "stdlib", "script", "unrestricted"];

    /// One of [`PRESETS`](Self::PRESETS).
    ///
    /// # Errors
    ///
    /// There is no such preset.
    pub fn preset(name: &str) -> Result<Self, AllowlistError> {
        Layer::preset(name, None)?.resolve()
    }

    /// The preset of this name, or else the file at this path. A file called `script` is `./script`.
    ///
    /// # Errors
    ///
    /// As for [`from_path`](Self::from_path).
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self, AllowlistError> {
        Layer::named(name_or_path.as_ref(), Path::new(""), None)?.resolve()
    }

    /// Reads an allowlist file, and the files that it extends.
    ///
    /// # Errors
    ///
    /// One of the files is unreadable or invalid.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self, AllowlistError> {
        Layer::path(path.as_ref(), None)?.resolve()
    }

    /// Reads the text of an allowlist file. Its paths are relative to the current directory.
    ///
    /// # Errors
    ///
    /// The text is invalid, or a file that it extends is unreadable or invalid.
    pub fn from_toml(text: &str) -> Result<Self, AllowlistError> {
        Layer::text("<toml>", text)?.resolve()
    }

    pub(crate) fn empty(name: &str, folder: &Path) -> Self {
        Self {
            name: name.to_owned(),
            description: None,
            limits: Limits::default(),
            folder: folder.to_owned(),
            extends: Vec::new(),
            extends_warning: None,
            unrestricted: None,
            builtins: Entries::new(),
            modules: Entries::new(),
            denied_builtins: Entries::new(),
            denied_modules: Entries::new(),
            limit_places: BTreeMap::new(),
            cases: Vec::new(),
            libraries: Libraries::default(),
        }
    }

    /// Grants these builtins too, even ones that a file denied.
    ///
    /// # Errors
    ///
    /// A name is not a builtin.
    pub fn allow(
        mut self,
        builtins: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, AllowlistError> {
        for name in builtins {
            self.grant_builtin(name.as_ref(), None)?;
        }
        Ok(self)
    }

    /// Grants these modules (`math`) or members (`json.dumps`) too, even ones that a file denied.
    ///
    /// # Errors
    ///
    /// A name is not a dotted Python name.
    pub fn allow_modules(
        mut self,
        modules: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, AllowlistError> {
        for path in modules {
            self.grant_module(path.as_ref(), None)?;
        }
        Ok(self)
    }

    /// The preset's name or the file's path.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file's `description`.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// The warning about an `extends` that names a preset beside a file of that name. It is the
    /// only one of [`warnings`](Self::warnings) that building a sandbox never turns into an error.
    #[doc(hidden)] // For the command and the Python package.
    pub fn extends_warning(&self) -> Option<&str> {
        self.extends_warning.as_deref()
    }

    /// The limits of each run.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Whether it grants the whole of Python, less [`denied`](Self::denied).
    pub fn is_unrestricted(&self) -> bool {
        self.unrestricted.is_some()
    }

    /// Whether it lists something that only Docker isolation can give.
    pub fn needs_docker(&self) -> bool {
        self.require_embedded().is_err()
    }

    /// The builtins that it lists, `class` among them, sorted.
    pub fn builtins(&self) -> impl Iterator<Item = &str> {
        self.builtins.keys().map(String::as_str)
    }

    /// The modules and members that it lists, sorted.
    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.modules.keys().map(String::as_str)
    }

    /// What it takes out of a wider grant, such as `math.factorial` out of `math`, sorted.
    pub fn denied(&self) -> impl Iterator<Item = &str> {
        self.exceptions().into_keys()
    }

    /// [`denied`](Self::denied), with places.
    pub(crate) fn exceptions(&self) -> BTreeMap<&str, &Option<Place>> {
        let in_wider_grant = |name: &str| {
            self.is_unrestricted()
                || names::ancestors(name)
                    .skip(1)
                    .any(|outer| self.modules.contains_key(outer))
        };
        let all = self.denied_builtins.iter().chain(&self.denied_modules);
        all.map(|(name, place)| (name.as_str(), place))
            .filter(|(name, _)| in_wider_grant(name))
            .collect()
    }

    /// Grants these modules too, so that an entry for one is not taken for a third-party package.
    pub(crate) fn with_libraries(mut self, libraries: Libraries) -> Self {
        self.modules
            .retain(|name, _| libraries.module(name).is_none());
        Self { libraries, ..self }
    }

    /// Refuses an entry that would keep part of a library from snippets, since none can.
    pub(crate) fn require_whole_libraries(&self) -> Result<(), AllowlistError> {
        let mut entries = self.modules.iter().chain(&self.denied_modules);
        let Some((name, place)) = entries.find(|(name, _)| self.libraries.covers(name)) else {
            return Ok(());
        };
        let cause =
            format!("'{name}' is in a library, whose modules snippets get whole; remove the entry");
        Err(AllowlistError::new(place.as_ref(), cause))
    }

    pub(crate) fn grants(&self) -> Grants {
        Grants {
            unrestricted: self.is_unrestricted(),
            builtins: self.builtins().map(str::to_owned).collect(),
            modules: self.modules().map(str::to_owned).collect(),
            denied: self.denied().map(str::to_owned).collect(),
            libraries: self.libraries.clone(),
        }
    }
}

impl Default for Allowlist {
    fn default() -> Self {
        Self::preset("minimal").expect("the presets are valid, as their tests show")
    }
}
