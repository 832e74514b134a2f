//! The files that a call wrote: a list for the model to read, and pictures for it to see.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::ContentBlock;
use snipbox::{OutputFile, Workspace};

use crate::cli::terminal::one_line;

const MAX_LISTED: usize = 50;
const MAX_PICTURES: usize = 8;

/// 5 MB in Base64, past which some models refuse the whole request.
const MAX_PICTURE_SIZE: u64 = 3_750_000;

const SIGNATURES: [(&[u8], &str); 2] = [
    (b"\x89PNG\r\n\x1a\n", "image/png"),
    (b"\xff\xd8\xff", "image/jpeg"),
];

#[derive(Default)]
pub struct Written {
    pub lines: Vec<String>,
    pub pictures: Vec<ContentBlock>,
}

impl Written {
    pub fn of(files: &[OutputFile], workspace: Option<&Workspace>) -> Self {
        let mut written = Self::default();
        let (listed, rest) = files.split_at(files.len().min(MAX_LISTED));
        for file in listed {
            let (path, size) = (one_line(file.path()), file.size());
            let note = written.show(file, workspace);
            let note = note.map_or_else(String::new, |note| format!("; {note}"));
            written.lines.push(format!("{path} ({size} bytes{note})"));
        }
        // Of thousands of files, few are worth reading.
        let likely = rest.iter().filter(|file| is_named_as_picture(file));
        for file in likely.take(MAX_PICTURES) {
            written.show(file, workspace);
        }
        if !rest.is_empty() {
            written.lines.push(format!("and {} more", rest.len()));
        }
        written
    }

    /// Adds the file if it is a picture, or says why that cannot be.
    fn show(&mut self, file: &OutputFile, workspace: Option<&Workspace>) -> Option<String> {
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
        let (_, mime_type) = SIGNATURES.iter().find(|it| bytes.starts_with(it.0))?;
        // Another session may have written to it since.
        if bytes.len() as u64 > MAX_PICTURE_SIZE {
            return Some(too_large());
        } else if self.pictures.len() == MAX_PICTURES {
            return Some(format!("only {MAX_PICTURES} pictures are shown"));
        }
        let picture = ContentBlock::image(BASE64_STANDARD.encode(bytes), *mime_type);
        self.pictures.push(picture);
        None
    }
}

fn is_named_as_picture(file: &OutputFile) -> bool {
    let path = file.path().to_ascii_lowercase();
    [".png", ".jpg", ".jpeg"]
        .iter()
        .any(|it| path.ends_with(it))
}
