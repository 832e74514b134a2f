//! Allowlists that are wider than any sandbox here could be built with.

use super::{Image, MAX_LENGTH, compose};
use crate::{Allowlist, Limits};

#[test]
fn all_that_an_ordinary_script_imports_fits_without_a_cut() {
    let modules = "os os.path io.open pathlib shutil tempfile glob fnmatch stat errno fileinput \
        zipfile tarfile gzip bz2 lzma unittest unittest.mock doctest timeit asyncio contextvars \
        queue threading concurrent.futures xml.etree.ElementTree xml.dom.minidom configparser email \
        email.message email.parser email.policy email.utils email.header email.headerregistry \
        email.generator email.encoders email.errors email.charset email.iterators email.mime.text \
        email.mime.base email.mime.multipart email.mime.image email.mime.application codecs shlex \
        mimetypes pickle http logging logging.config logging.handlers argparse zoneinfo locale \
        types weakref reprlib builtins ast inspect re.Scanner json.encoder calendar.mdays sys.stdin \
        sys.argv json.__version__";
    let allowlist = Allowlist::preset("stdlib")
        .and_then(|stdlib| stdlib.allow(["open", "input", "eval", "exec", "exit", "quit"]))
        .and_then(|allowlist| allowlist.allow_modules(modules.split(' ')))
        .unwrap();
    let text = compose(
        &allowlist.grants(),
        Limits::default(),
        None,
        &["price(item) -> float"],
        &["orders (list)"],
    );
    assert!(
        text.len() <= MAX_LENGTH && !text.contains(" more."),
        "{text}"
    );
    for part in [
        "/sandbox",
        " asyncio,",
        " zoneinfo.",
        "price(item)",
        "orders",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
}

#[test]
fn long_lists_share_the_room_and_say_what_they_leave_out() {
    let names: Vec<_> = (0..5000).map(|number| format!("näme{number}")).collect();
    let shown: Vec<_> = names.iter().map(String::as_str).collect();
    let grants = Allowlist::default().allow_modules(&names).unwrap().grants();
    let image = Image {
        version: None,
        packages: Some(names.clone()),
    };
    let text = compose(
        &grants,
        Limits::default(),
        Some(&image),
        &shown,
        &[&"x".repeat(5000)],
    );
    assert!(
        (MAX_LENGTH - 50..=MAX_LENGTH).contains(&text.len()),
        "{text}"
    );
    assert_eq!(text.matches(" more.").count(), 4, "{text}");
    assert!(text.contains("Builtins: dict, float, int, len, list, print, range, str."));
}
