//! Any text is an allowlist or an error that can be shown.
#![no_main]

use snipbox::Allowlist;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // An allowlist can name files. This keeps it to the working directory, which is empty.
    if text.contains('/') || ["\\u", "\\U", "\\x"].iter().any(|it| text.contains(it)) {
        return;
    }
    match Allowlist::from_toml(text) {
        Ok(allowlist) => {
            let limits = allowlist.limits();
            assert!(!limits.timeout.is_zero() && limits.max_memory > 0);
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
