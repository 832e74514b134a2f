//! Reads the stack that Python's `faulthandler` writes for a run that is stopped.

/// The innermost line of the file `filename`.
pub(super) fn line_in(stack: &[u8], filename: &str) -> Option<u32> {
    let start = format!("  File \"{}\", line ", escaped(filename));
    let stack = String::from_utf8_lossy(stack);
    let rest = stack.lines().find_map(|line| line.strip_prefix(&start))?;
    rest.split(' ').next()?.parse().ok()
}

/// Escapes a file's name as `faulthandler` does.
fn escaped(filename: &str) -> String {
    let escape = |character: char| match u32::from(character) {
        0x20..=0x7e => character.to_string(),
        code @ ..=0xff => format!("\\x{code:02x}"),
        code @ ..=0xffff => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    };
    filename.chars().map(escape).collect()
}
