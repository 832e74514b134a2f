//! The widest allowlists, in the room that there is.

use super::{Folders, Image, MAX_LENGTH, compose};
use crate::{Allowlist, Limits};

#[test]
fn all_that_an_ordinary_script_imports_fits_without_a_cut() {
    let allowlist = Allowlist::preset("script").unwrap();
    let text = compose(
        &allowlist.grants(),
        Limits::default(),
        None,
        &Folders {
            has_workspace: true,
            mounts: vec!["/data".to_owned()],
        },
        &["price(item) -> float"],
        &["orders (list)"],
    );
    assert!(
        text.len() <= MAX_LENGTH && !text.contains(" more."),
        "{text}"
    );
    for part in [
        "/sandbox",
        "/data",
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
        &Folders::default(),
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
