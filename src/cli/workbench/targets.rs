//! The allowlists that `test` and `audit` are given: presets, files and folders.

use std::path::PathBuf;

use snipbox::Allowlist;

use super::folders::files_in;
use crate::cli::failure::Failure;

pub struct Target {
    pub allowlist: Allowlist,
    is_from_folder: bool,
}

impl Target {
    /// Outside Docker, an allowlist that needs it is skipped if a folder search found it, unless it
    /// needs Docker only because of a misspelling.
    pub fn may_skip(&self) -> bool {
        let is_misspelling =
            |warning: &String| Some(&**warning) != self.allowlist.extends_warning();
        self.is_from_folder
            && self.allowlist.needs_docker()
            && !self.allowlist.warnings().iter().any(is_misspelling)
    }
}

/// Loads every allowlist before any is used, so that an invalid one fails at once.
pub fn load(given: &[PathBuf]) -> Result<Vec<Target>, Failure> {
    let mut targets = Vec::new();
    for path in given {
        let is_preset = Allowlist::PRESETS
            .iter()
            .any(|preset| path.as_os_str() == *preset);
        if is_preset || !path.is_dir() {
            targets.push(Target {
                allowlist: Allowlist::load(path)?,
                is_from_folder: false,
            });
            continue;
        }
        for file in files_in(path, "toml")? {
            targets.push(Target {
                allowlist: Allowlist::from_path(file)?,
                is_from_folder: true,
            });
        }
    }
    Ok(targets)
}
