//! The files that a run wrote: a list for the model to read, and pictures for it to see.

use std::borrow::Cow;

use crate::escape::one_line;
use crate::outcome::OutputFile;
use crate::workspace::Workspace;

const MAX_LISTED: usize = 50;
const MAX_PICTURES: usize = 8;

/// 5 MB in Base64, past which some models refuse the whole request.
const MAX_PICTURE_SIZE: u64 = 3_750_000;

const SIGNATURES: [(&[u8], &str); 2] = [
    (b"\x89PNG\r\n\x1a\n", "image/png"),
    (b"\xff\xd8\xff", "image/jpeg"),
];

/// A picture in a [`Reply`](crate::Reply).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Picture {
    /// `image/png` or `image/jpeg`, by the file's first bytes.
    pub mime_type: &'static str,
    /// The file's bytes. The snippet wrote them, so they need not be a valid picture.
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub(super) struct WrittenFiles {
    pub lines: Vec<String>,
    pub pictures: Vec<Picture>,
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
        let too_large = || "too large to show".to_owned();
        if file.size() > MAX_PICTURE_SIZE {
            return is_named_as_picture(file).then(too_large);
        }
        let bytes = match file.contents() {
            Some(bytes) => Cow::Borrowed(bytes),
            None => Cow::Owned(
                workspace?
                    .read_up_to(file.path(), MAX_PICTURE_SIZE + 1)
                    .ok()?,
            ),
        };
        let &(_, mime_type) = SIGNATURES.iter().find(|it| bytes.starts_with(it.0))?;
        // Another session may have written to the file since the run ended.
        if bytes.len() as u64 > MAX_PICTURE_SIZE {
            return Some(too_large());
        } else if self.pictures.len() == MAX_PICTURES {
            return Some(format!("only {MAX_PICTURES} pictures are shown"));
        }
        let bytes = bytes.into_owned();
        self.pictures.push(Picture { mime_type, bytes });
        None
    }
}

fn is_named_as_picture(file: &OutputFile) -> bool {
    let path = file.path().to_ascii_lowercase();
    [".png", ".jpg", ".jpeg"]
        .iter()
        .any(|it| path.ends_with(it))
}
