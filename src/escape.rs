//! Keeps untrusted text from steering a terminal.

use std::borrow::Cow;
use std::fmt::Write;

/// Makes untrusted text safe to show on a terminal.
///
/// Control characters other than newline and tab, and the characters that reorder text, become
/// escapes such as `\x1b`. A carriage return stays only just before a newline.
///
/// ```
/// assert_eq!(snipbox::escape_controls("\x1b[2Jgone\n"), "\\x1b[2Jgone\n");
/// ```
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    let is_harmful = |c: char| {
        c.is_control() && !matches!(c, '\n' | '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_harmful) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for (index, c) in text.char_indices() {
        let _ = match u32::from(c) {
            _ if !is_harmful(c) || text[index..].starts_with("\r\n") => escaped.write_char(c),
            code @ ..=0xff => write!(escaped, "\\x{code:02x}"),
            code => write!(escaped, "\\u{code:04x}"),
        };
    }
    escaped.into()
}

/// Also escapes line breaks, so that an untrusted name cannot pass for a further line of ours.
pub(crate) fn one_line(text: &str) -> String {
    let escaped = escape_controls(text);
    escaped.replace('\r', "\\r").replace('\n', "\\n")
}

/// A user's text in quotes, short and on one line.
pub(crate) fn quoted(text: &str) -> String {
    const MOST: usize = 120;
    let mut shown = String::new();
    for character in text.chars().take(MOST) {
        match character {
            '\'' | '"' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    let more = if text.chars().nth(MOST).is_some() {
        "..."
    } else {
        ""
    };
    format!("'{shown}{more}'")
}
