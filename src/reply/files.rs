//! The files that a run wrote: a list for the model to read, and pictures for it to see.

use std::borrow::Cow;

use super::picture::{self, Picture, PictureError};
use crate::escape::one_line;
use crate::outcome::OutputFile;
use crate::workspace::Workspace;

const MAX_LISTED: usize = 50;
const MAX_PICTURES: usize = 8;

/// Decoding takes the caller's time, also for a picture that turns out to be damaged.
const MAX_DECODED: usize = 2 * MAX_PICTURES;

#[derive(Default)]
pub(super) struct WrittenFiles {
    pub lines: Vec<String>,
    pub pictures: Vec<Picture>,
    decoded: usize,
}

impl WrittenFiles {
    pub fn new(files: &[OutputFile], workspace: Option<&Workspace>) -> Self {
        let mut written = Self::default();
        let (listed, rest) = files.split_at(files.len().min(MAX_LISTED));
        for file in listed {
            let (path, size) = (one_line(file.path()), file.size());
            let note = written.add_picture(file, workspace);
            let note = note.map_or_else(String::new, |note| format!("; {note}"));
            written.lines.push(format!("{path} ({size} bytes{note})"));
        }
        // There may be thousands more, so read only a few that are named as pictures.
        let likely = rest.iter().filter(|file| is_named_as_picture(file));
        for file in likely.take(MAX_PICTURES) {
            written.add_picture(file, workspace);
        }
        if !rest.is_empty() {
            written.lines.push(format!("and {} more", rest.len()));
        }
        written
    }

    /// Adds the file if it is a picture, or returns why it is left out.
    fn add_picture(&mut self, file: &OutputFile, workspace: Option<&Workspace>) -> Option<String> {
        if file.size() > picture::MAX_BYTES {
            return is_named_as_picture(file).then(|| PictureError::TooManyBytes.to_string());
        }
        let bytes = match file.contents() {
            Some(bytes) => Cow::Borrowed(bytes),
            // Another session may have written to the file since the run ended.
            None => Cow::Owned(
                workspace?
                    .read_up_to(file.path(), picture::MAX_BYTES + 1)
                    .ok()?,
            ),
        };
        if picture::format(&bytes).is_none() {
            return is_named_as_picture(file).then(|| PictureError::Format.to_string());
        } else if self.pictures.len() == MAX_PICTURES {
            return Some(format!("only {MAX_PICTURES} pictures are shown"));
        } else if self.decoded == MAX_DECODED {
            return Some(format!("only {MAX_DECODED} pictures are looked at"));
        }
        self.decoded += 1;
        let added = Picture::new(bytes.into_owned()).map(|it| self.pictures.push(it));
        added.err().map(|error| error.to_string())
    }
}

fn is_named_as_picture(file: &OutputFile) -> bool {
    let path = file.path().to_ascii_lowercase();
    [".png", ".jpg", ".jpeg", ".gif", ".webp"]
        .iter()
        .any(|it| path.ends_with(it))
}
