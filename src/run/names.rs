//! Which names the caller may give to inputs, host functions and parameters.

use crate::error::Error;

const KEYWORDS: &str = "False None True and as assert async await break class continue def del \
    elif else except finally for from global if import in is lambda nonlocal not or pass raise \
    return try while with yield";

pub fn refusal(name: &str, what: &'static str, reason: &'static str) -> Error {
    Error::Name {
        name: name.to_owned(),
        what,
        reason,
    }
}

/// Checks a parameter's name. It may be a keyword, such as `from`, and still be given by position.
pub fn check_identifier(name: &str, what: &'static str) -> Result<(), Error> {
    let starts_well = name.starts_with(|c: char| c == '_' || c.is_alphabetic());
    if starts_well && name.chars().all(|c| c == '_' || c.is_alphanumeric()) {
        return Ok(());
    }
    let reason = "use letters, digits and underscores, and do not start with a digit";
    Err(refusal(name, what, reason))
}

/// Checks a name that goes into a snippet's globals.
pub fn check_global(name: &str, what: &'static str) -> Result<(), Error> {
    check_identifier(name, what)?;
    if KEYWORDS.split(' ').any(|keyword| keyword == name) {
        return Err(refusal(name, what, "it is a Python keyword"));
    }
    if name.starts_with("__") && name.ends_with("__") {
        let reason = "Python reserves names that start and end with two underscores";
        return Err(refusal(name, what, reason));
    }
    Ok(())
}
