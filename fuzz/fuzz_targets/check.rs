//! Any bytes can be decoded and checked, and each finding points into the snippet.
#![no_main]

use std::sync::LazyLock;

use snipbox::workbench::{CheckOptions, Script, check};
use snipbox::{Allowlist, decode_source};

static ALLOWLIST: LazyLock<Allowlist> = LazyLock::new(|| {
    Allowlist::from_toml("extends = 'minimal'\nmodules = ['math', 'json.dumps']").unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(code) = decode_source("fuzz.py", bytes) else {
        return;
    };
    let scripts = [Script::new("fuzz.py", &code)];
    let lines = scripts[0].code().split('\n').count();
    for finding in check(&ALLOWLIST, &scripts, &CheckOptions::new()).findings {
        assert!((1..=lines).contains(&(finding.place.line as usize)));
    }
});
