//! Python's `# coding: NAME` comment (PEP 263).

use encoding_rs::Encoding;

use super::decoder::{Undecodable, decode_as};

/// How many bytes are searched for the first two lines.
const MAX_HEAD: usize = 4096;

/// Decodes `bytes` as their `coding:` line says. `None` if they have none.
pub(super) fn decode(bytes: &[u8]) -> Option<Result<String, Undecodable>> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_HEAD)]);
    let head = head.replace("\r\n", "\n").replace('\r', "\n");
    let (offset, name) = find_name(&head)?;
    Some(decode_named(name, bytes).unwrap_or_else(|| {
        Err(Undecodable {
            before: head[..offset].to_owned(),
            cause: format!(
                "unknown encoding '{name}'; save the file as UTF-8, without the `coding` comment"
            ),
        })
    }))
}

/// The encoding's name and its offset: on line 1, or on line 2 below a comment or a blank line.
fn find_name(head: &str) -> Option<(usize, &str)> {
    let is_comment = |line: &&str| line.trim_start().starts_with('#') || line.trim().is_empty();
    let comments = head.split_inclusive('\n').take(2).take_while(is_comment);
    let comments = &head[..comments.map(str::len).sum()];
    comments.match_indices("coding").find_map(|(offset, word)| {
        let rest = comments[offset + word.len()..].strip_prefix([':', '='])?;
        let rest = rest.trim_start_matches([' ', '\t']);
        let ends_name = |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c);
        let name = rest.split(ends_name).next().filter(|it| !it.is_empty())?;
        Some((comments.len() - rest.len(), name))
    })
}

/// Translates Python's name for an encoding to the web's, which `encoding_rs` knows.
fn decode_named(name: &str, bytes: &[u8]) -> Option<Result<String, Undecodable>> {
    let name = name.to_ascii_lowercase().replace('_', "-");
    // Emacs appends the line ending.
    let name = ["-unix", "-dos", "-mac"]
        .iter()
        .fold(name.as_str(), |name, ending| name.trim_end_matches(ending));
    let without_dashes = name.replace('-', "");
    let label = match without_dashes.as_str() {
        // The web reads these labels as Windows-1252; Python does not.
        "latin1" | "latin" | "l1" | "iso88591" | "isolatin1" => {
            return Some(Ok(encoding_rs::mem::decode_latin1(bytes).into_owned()));
        }
        "ascii" | "usascii" | "utf8sig" | "u8" | "utf" => "utf-8",
        "cp874" => "windows-874",
        "cp932" | "shiftjis" => "shift_jis",
        "cp936" => "gbk",
        "cp949" | "euckr" => "euc-kr",
        "cp950" => "big5",
        "latin9" => "iso-8859-15",
        "macroman" => "macintosh",
        "maccyrillic" => "x-mac-cyrillic",
        "eucjp" => "euc-jp",
        _ => name,
    };
    let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    let encoding = known(label).or_else(|| known(&without_dashes))?;
    // This turns UTF-16 into UTF-8: a line that could be read as ASCII is not in UTF-16.
    Some(decode_as(encoding.output_encoding(), bytes))
}
