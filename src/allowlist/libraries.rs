//! The caller's own modules, which snippets may import.
//!
//! They are read once, and travel with the grants as text. No worker ever has their folder, so a
//! snippet has nothing to read through it, to write to or to leave.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};

use super::names::{is_dotted_name, is_module, within};
use crate::config::Limits;
use crate::error::Error;
use crate::source::decode_source;

/// Where tracebacks and `__file__` place the modules. No folder is there.
pub(crate) const ROOT: &str = "/library";

/// Every worker holds a copy of the text.
const MAX_BYTES: u64 = 8 << 20;
const MAX_ENTRIES: usize = 100_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Libraries {
    /// By dotted name. No name lies in the standard library.
    modules: BTreeMap<String, LibraryModule>,
    /// Why a name that a folder seems to have is no module, as the rest of a sentence about it.
    #[serde(skip)]
    left_out: BTreeMap<String, &'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LibraryModule {
    /// As a snippet sees it. A package's ends with `/__init__.py`, even if it has no such file.
    pub path: String,
    pub source: String,
    #[serde(skip)]
    pub host_path: PathBuf,
}

impl LibraryModule {
    /// Its folder, if it is a package.
    pub fn package(&self) -> Option<&str> {
        self.path.strip_suffix("/__init__.py")
    }
}

impl Libraries {
    /// Adds the modules and packages in `folder`, but for those that an earlier folder has.
    pub fn read(&mut self, folder: &Path) -> Result<(), Error> {
        let root = Dir::open_ambient_dir(folder, ambient_authority());
        let used: usize = self.modules.values().map(|it| it.source.len()).sum();
        let mut reader = Reader {
            root: root.map_err(|cause| unusable(folder.into(), cause))?,
            folder,
            libraries: self,
            bytes_left: MAX_BYTES.saturating_sub(used as u64),
            entries_left: MAX_ENTRIES,
            open_folders: Vec::new(),
        };
        reader.read_folder("")
    }

    pub fn is_empty(&self) -> bool {
        self.modules.is_empty() && self.left_out.is_empty()
    }

    pub fn module(&self, name: &str) -> Option<&LibraryModule> {
        self.modules.get(name)
    }

    /// Whether the first name of a dotted path is a library's, so that nothing else may serve it.
    pub fn covers(&self, path: &str) -> bool {
        self.modules.contains_key(top_level(path))
    }

    pub fn modules(&self) -> impl Iterator<Item = (&String, &LibraryModule)> {
        self.modules.iter()
    }

    /// `name`, and all that lies inside it.
    pub fn modules_in(&self, name: &str) -> impl Iterator<Item = (&String, &LibraryModule)> {
        self.modules.range(within(name))
    }

    pub fn why_left_out(&self, name: &str) -> Option<&'static str> {
        self.left_out.get(name).copied()
    }
}

pub(crate) fn top_level(path: &str) -> &str {
    path.split_once('.').map_or(path, |(top, _)| top)
}

fn unusable(path: PathBuf, cause: io::Error) -> Error {
    Error::Folder { path, cause }
}

/// Its paths are relative to `root`, which follows a link only as far as it stays inside.
struct Reader<'a> {
    root: Dir,
    folder: &'a Path,
    libraries: &'a mut Libraries,
    bytes_left: u64,
    entries_left: usize,
    /// Those that are being read, since a link may lead back to one.
    open_folders: Vec<PathBuf>,
}

impl Reader<'_> {
    /// `prefix` is empty, or ends with `/`.
    fn read_folder(&mut self, prefix: &str) -> Result<(), Error> {
        let (host_path, path) = (self.folder.join(prefix), format!("./{prefix}"));
        let failed = |cause| unusable(host_path.clone(), cause);
        let real = self.root.canonicalize(&path).map_err(failed)?;
        if self.open_folders.contains(&real) {
            return Ok(());
        }
        let mut stems = Vec::new();
        for entry in self.root.read_dir(&path).map_err(failed)? {
            let too_many = || self.too_large(&format!("{MAX_ENTRIES} files"));
            self.entries_left = self.entries_left.checked_sub(1).ok_or_else(too_many)?;
            let name = entry
                .map_err(failed)?
                .file_name()
                .into_string()
                .unwrap_or_default();
            let stem = name.strip_suffix(".py").unwrap_or(&name);
            if is_dotted_name(stem)
                && !stem.contains('.')
                && !["__init__", "__pycache__"].contains(&stem)
            {
                stems.push(format!("{prefix}{stem}"));
            }
        }
        stems.sort_unstable();
        stems.dedup();
        self.open_folders.push(real);
        stems.iter().try_for_each(|stem| self.read_module(stem))?;
        self.open_folders.pop();
        Ok(())
    }

    /// As Python does, prefers a package to a file, and a file to a folder with no `__init__.py`.
    fn read_module(&mut self, stem: &str) -> Result<(), Error> {
        let (name, init, file) = (
            stem.replace('/', "."),
            format!("{stem}/__init__.py"),
            format!("{stem}.py"),
        );
        let found = [&init, &file]
            .into_iter()
            .find(|path| self.root.is_file(path));
        let is_package = found != Some(&file) && self.root.is_dir(stem);
        let is_link = |path: &str| {
            self.root
                .symlink_metadata(path)
                .is_ok_and(|it| it.is_symlink())
        };
        let fault = match found {
            _ if self.libraries.modules.contains_key(&name) => return Ok(()),
            None if !is_package && !is_link(stem) && !is_link(&file) => return Ok(()),
            _ if is_module(&name) => Some("has a name of the standard library's; rename it"),
            None if !is_package || is_link(&init) => {
                Some("is a link that leads to no file inside its folder; copy the file there")
            }
            _ => None,
        };
        if let Some(fault) = fault {
            self.libraries.left_out.insert(name, fault);
            return Ok(());
        }
        if is_package {
            self.read_folder(&format!("{stem}/"))?;
        }
        let source = match found {
            Some(path) => self.read_source(path)?,
            None if self.libraries.modules_in(&name).next().is_some() => String::new(),
            None => return Ok(()),
        };
        let path = found.unwrap_or(&init);
        let module = LibraryModule {
            path: format!("{ROOT}/{path}"),
            source,
            host_path: self.folder.join(path),
        };
        self.libraries.modules.insert(name, module);
        Ok(())
    }

    fn read_source(&mut self, path: &str) -> Result<String, Error> {
        let (host_path, mut bytes) = (self.folder.join(path), Vec::new());
        let file = self.root.open(path);
        let read = file.and_then(|file| file.take(self.bytes_left + 1).read_to_end(&mut bytes));
        let size = read.map_err(|error| {
            let cause = io::Error::new(error.kind(), format!("{path}: {error}"));
            unusable(self.folder.into(), cause)
        })?;
        let too_large = || self.too_large(&format!("{} of Python", Limits::format_size(MAX_BYTES)));
        self.bytes_left = self
            .bytes_left
            .checked_sub(size as u64)
            .ok_or_else(too_large)?;
        Ok(decode_source(&host_path.display().to_string(), &bytes)?)
    }

    fn too_large(&self, most: &str) -> Error {
        let cause = format!(
            "libraries may hold {most}; name a folder that has only the modules for snippets"
        );
        unusable(self.folder.into(), io::Error::other(cause))
    }
}
