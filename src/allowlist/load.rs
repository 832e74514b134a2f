//! Finds presets and files, and follows `extends`.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::file::File;
use super::names::closest;
use super::reader::Result;
use super::{Allowlist, AllowlistError};
use crate::escape::quoted;
use crate::source::{Place, decode_allowlist, normalize};

/// In the order of [`Allowlist::PRESETS`].
const PRESET_TEXTS: [&str; Allowlist::PRESETS.len()] = [
    include_str!("../../allowlists/minimal.toml"),
    include_str!("../../allowlists/standard.toml"),
    include_str!("../../allowlists/stdlib.toml"),
    include_str!("../../allowlists/script.toml"),
    include_str!("../../allowlists/unrestricted.toml"),
];

const MAX_FILE_SIZE: u64 = 16 << 20;

/// One parsed file in a chain of `extends`, and where it came from.
pub(super) struct Layer {
    name: String,
    /// What its paths are relative to.
    folder: PathBuf,
    /// The canonical path, which detects a cycle of `extends`.
    identity: Option<PathBuf>,
    file: File,
}

impl Layer {
    pub fn text(name: &str, text: &str) -> Result<Self> {
        let file = File::parse(name, &normalize(text))?;
        Ok(Self {
            name: name.to_owned(),
            folder: PathBuf::new(),
            identity: None,
            file,
        })
    }

    pub fn preset(name: &str, asked_at: Option<&Place>) -> Result<Self> {
        match Allowlist::PRESETS.iter().position(|preset| *preset == name) {
            Some(index) => Self::text(name, PRESET_TEXTS[index]),
            None => {
                let cause = format!(
                    "there is no preset {}; {}",
                    quoted(name),
                    preset_advice(name)
                );
                Err(AllowlistError::new(asked_at, cause))
            }
        }
    }

    pub fn path(path: &Path, asked_at: Option<&Place>) -> Result<Self> {
        // Reports and suggested files repeat the name, where it must not pass for the preset.
        let name = match path.display().to_string() {
            name if Allowlist::PRESETS.contains(&&*name) => format!("./{name}"),
            name => name,
        };
        let text = decode_allowlist(&name, &read_file(path, "allowlist", asked_at)?)?;
        let identity = fs::canonicalize(path).ok();
        // A linked file's paths are relative to the link's target, and a pipe's to the current
        // directory.
        let home = match &identity {
            _ if !path.is_file() => Path::new(""),
            Some(real) if path.is_symlink() => real,
            _ => path,
        };
        let folder = home.parent().map(Path::to_owned).unwrap_or_default();
        let file = File::parse(&name, &text)?;
        Ok(Self {
            name,
            folder,
            identity,
            file,
        })
    }

    /// A preset's name means the preset, so that no stray file can stand in for one.
    pub fn named(target: &Path, folder: &Path, asked_at: Option<&Place>) -> Result<Self> {
        let path = folder.join(target);
        let Some(name) = target.to_str() else {
            return Self::path(&path, asked_at);
        };
        if Allowlist::PRESETS.contains(&name) {
            return Self::preset(name, asked_at);
        }
        if name.is_empty() || (!name.contains(['/', '\\', '.']) && !path.exists()) {
            let advice = match path.with_extension("toml").is_file() {
                true => format!("did you mean '{name}.toml'?"),
                false => preset_advice(name),
            };
            let cause = format!("there is no preset or file {}; {advice}", quoted(name));
            return Err(AllowlistError::new(asked_at, cause));
        }
        Self::path(&path, asked_at)
    }

    pub fn resolve(self) -> Result<Allowlist> {
        let mut allowlist = Allowlist::empty(&self.name, &self.folder);
        let mut chain = vec![self];
        while let Some(child) = chain.last()
            && let Some(extends) = &child.file.extends
        {
            let parent = Self::named(extends.text.as_ref(), &child.folder, Some(&extends.place))?;
            let is_parent =
                |layer: &Self| layer.identity.is_some() && layer.identity == parent.identity;
            if let Some(start) = chain.iter().position(is_parent) {
                let cycle = chain[start..].iter().chain([&chain[start]]);
                let names: Vec<_> = cycle.map(|layer| layer.name.as_str()).collect();
                let cause = format!("extends forms a cycle: {}", names.join(" -> "));
                return Err(AllowlistError::new(Some(&extends.place), cause));
            }
            chain.push(parent);
        }
        allowlist.extends = chain[1..].iter().map(|layer| layer.name.clone()).collect();
        allowlist.extends_warning = chain.iter().find_map(Self::extends_warning);
        for layer in chain.into_iter().rev() {
            allowlist.apply(layer.file)?;
        }
        Ok(allowlist)
    }

    /// The author of `extends = "script"` may have meant the file of that name beside it.
    fn extends_warning(&self) -> Option<String> {
        let extends = self.file.extends.as_ref()?;
        let name = &*extends.text;
        let is_preset = |name: &str| Allowlist::PRESETS.contains(&name);
        (is_preset(name) && !is_preset(&self.name) && self.folder.join(name).is_file()).then(|| {
            let cause = format!(
                "'{name}' is the preset, and not the file of that name; to extend the file, \
                 write './{name}'"
            );
            AllowlistError::new(Some(&extends.place), cause).to_string()
        })
    }
}

fn preset_advice(name: &str) -> String {
    match closest(name, Allowlist::PRESETS.iter().copied()) {
        Some(meant) => format!("did you mean '{meant}'?"),
        None => format!("the presets are {}", Allowlist::PRESETS.join(", ")),
    }
}

/// Reads a file of bounded size. `what` names the kind of file in an error.
pub(crate) fn read_file(path: &Path, what: &str, asked_at: Option<&Place>) -> Result<Vec<u8>> {
    let read = || {
        let (file, mut bytes) = (fs::File::open(path)?, Vec::new());
        // A pipe does not tell its size.
        let is_too_large = file.metadata()?.len() > MAX_FILE_SIZE
            || file.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_SIZE;
        match is_too_large {
            true => Err(io::Error::other(format!(
                "it is larger than {}MiB",
                MAX_FILE_SIZE >> 20
            ))),
            false => Ok(bytes),
        }
    };
    read().map_err(|error| {
        let name = path.display();
        let reason = match error.kind() {
            io::ErrorKind::NotFound => "no such file".to_owned(),
            io::ErrorKind::IsADirectory => "it is a directory, not a file".to_owned(),
            _ => error.to_string(),
        };
        AllowlistError::new(asked_at, format!("cannot read the {what} {name}: {reason}"))
    })
}
