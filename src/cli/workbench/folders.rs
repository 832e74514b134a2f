//! Finds the files of one kind in a folder.

use std::fs;
use std::path::{Path, PathBuf};

use crate::cli::failure::Failure;
use crate::cli::terminal::one_line;

/// Other tools' files, which a folder of allowlists may well hold.
const LEFT_OUT: &[&str] = &["Cargo.toml", "pyproject.toml", "ruff.toml", "taplo.toml"];

/// At least one file, in order of name. It leaves out what is hidden and Python's virtual
/// environments, and follows no link to a folder.
pub fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>, Failure> {
    let mut files = Vec::new();
    search(folder, extension, &mut files)?;
    if files.is_empty() {
        let folder = one_line(&folder.to_string_lossy());
        return Err(Failure::usage(format_args!(
            "{folder}: the folder holds no *.{extension} file"
        )));
    }
    Ok(files)
}

/// What could be imported from `folder`: its Python files, and its folders that hold some.
pub fn modules_in(folder: &Path) -> impl Iterator<Item = String> {
    let entries = |folder: &Path| {
        let entries = fs::read_dir(Path::new(".").join(folder));
        entries.into_iter().flatten().flatten().map(|it| it.path())
    };
    let is_python = |path: &PathBuf| path.extension().is_some_and(|it| it == "py");
    entries(folder).filter_map(move |path| {
        let name = match is_python(&path) {
            true => path.file_stem(),
            false => entries(&path).find(is_python).and(path.file_name()),
        };
        Some(name?.to_str()?.to_owned())
    })
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn search(folder: &Path, extension: &str, files: &mut Vec<PathBuf>) -> Result<(), Failure> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.map_err(|error| Failure::file(folder, error))?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let (path, name) = (entry.path(), entry.file_name());
        let name = name.to_string_lossy();
        if name.starts_with('.') || LEFT_OUT.contains(&name.as_ref()) {
            continue;
        }
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            if !path.join("pyvenv.cfg").exists() {
                search(&path, extension, files)?;
            }
        } else if has_extension(&path, extension) {
            files.push(path);
        }
    }
    Ok(())
}
