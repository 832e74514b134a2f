//! What a worker tells of a run beside its output and its ending. None of it is trusted.

use crate::allowlist::Denial;
use crate::file_ops::listing_cost;
use crate::outcome::OutputFile;
use crate::request::{MAX_DENIALS, Notice, Usage};
use crate::workspace::is_plain_path;

#[derive(Default)]
pub struct Notices {
    pub denials: Vec<Denial>,
    pub line: Option<u32>,
    pub exit_code: Option<i32>,
    pub usage: Option<Usage>,
    pub files: Vec<OutputFile>,
    pub kept_files: Vec<String>,
    pub is_unwinding: bool,
    /// Once a stopped run has unwound: whether its worker can take another snippet.
    pub is_usable: Option<bool>,
    /// What the paths and the contents of `files` take, and `kept_files`. Each may be up to
    /// `max_memory`.
    path_bytes: u64,
    content_bytes: u64,
    kept_bytes: u64,
}

impl Notices {
    pub fn add(&mut self, notice: Notice, max_memory: u64) {
        match notice {
            Notice::Denied(denial) => self.add_denial(denial),
            Notice::StoppedAt(line) => self.line = Some(line),
            Notice::Statement(_) | Notice::Library(_) => {}
            Notice::Exited(code) => self.exit_code = Some(code),
            Notice::Used(usage) => self.usage = Some(usage),
            Notice::Unwinding => self.is_unwinding = true,
            Notice::Unwound { is_usable } => self.is_usable = Some(is_usable),
            Notice::FileLeft { path, size } => _ = self.add_file(path, size, None, max_memory),
            Notice::File { path, piece } => self.add_piece(path, piece, max_memory),
            Notice::FileKept(path) => {
                self.kept_bytes += listing_cost(&path);
                self.kept_files
                    .extend((self.kept_bytes <= max_memory).then_some(path));
            }
        }
    }

    pub fn add_denial(&mut self, denial: Denial) {
        let denial = clipped(denial);
        if self.denials.len() < MAX_DENIALS && !self.denials.contains(&denial) {
            self.denials.push(denial);
        }
    }

    fn add_piece(&mut self, path: String, piece: Vec<u8>, max_memory: u64) {
        let is_new = self.files.last().is_none_or(|last| last.path != path);
        if is_new && !self.add_file(path, 0, Some(Vec::new()), max_memory) {
            return;
        }
        let Some(file) = self.files.last_mut() else {
            return;
        };
        file.size = file.size.saturating_add(piece.len() as u64);
        self.content_bytes += piece.len() as u64;
        match &mut file.contents {
            Some(contents) if self.content_bytes <= max_memory => contents.extend(piece),
            contents => *contents = None,
        }
    }

    fn add_file(
        &mut self,
        path: String,
        size: u64,
        contents: Option<Vec<u8>>,
        max_memory: u64,
    ) -> bool {
        self.path_bytes += listing_cost(&path);
        let is_taken = self.path_bytes <= max_memory && is_plain_path(&path);
        self.files.extend(is_taken.then_some(OutputFile {
            path,
            size,
            contents,
        }));
        is_taken
    }

    /// Whether files were left out for want of room.
    pub fn has_too_many_files(&self, max_memory: u64) -> bool {
        self.path_bytes > max_memory
    }

    pub fn into_files(mut self) -> Vec<OutputFile> {
        self.files.sort_by(|a, b| a.path.cmp(&b.path));
        self.files.dedup_by(|a, b| a.path == b.path);
        self.files
    }
}

pub fn name_of(denial: &mut Denial) -> &mut String {
    let (Denial::Builtin(name) | Denial::Module(name) | Denial::Attribute(name)) = denial;
    name
}

/// The snippet chooses the name, and its hint is written after the deadline.
pub fn clipped(mut denial: Denial) -> Denial {
    const LONGEST_NAME: usize = 500;
    let name = name_of(&mut denial);
    name.truncate(name.floor_char_boundary(LONGEST_NAME));
    name.shrink_to_fit();
    denial
}
