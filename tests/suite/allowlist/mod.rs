//! Allowlist files: what they mean, how they are decoded, and what a bad one is told.

mod decoding;
mod errors;
mod meaning;
mod released;

use std::fs;

use tempfile::TempDir;

/// A temporary folder that holds these files.
pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}
