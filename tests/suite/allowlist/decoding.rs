use snipbox::{Allowlist, decode_source, decode_text};

use super::folder;
use crate::support::assert_contains;

/// `text` in UTF-16 and UTF-32, in both byte orders.
fn wide(text: &str) -> [Vec<u8>; 4] {
    let (utf16, utf32) = (text.encode_utf16(), text.chars().map(u32::from));
    [
        utf16.clone().flat_map(u16::to_le_bytes).collect(),
        utf16.flat_map(u16::to_be_bytes).collect(),
        utf32.clone().flat_map(u32::to_le_bytes).collect(),
        utf32.flat_map(u32::to_be_bytes).collect(),
    ]
}

/// `text` in UTF-8, and in each encoding that has a byte order mark.
fn in_known_encodings(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{text}");
    let mut all = Vec::from(wide(&marked));
    all.extend([marked.into_bytes(), text.into()]);
    all
}

fn with_each_line_ending(text: &str) -> [String; 3] {
    ["\n", "\r\n", "\r"].map(|ending| text.replace('\n', ending))
}

fn description(file: &[u8]) -> Result<String, String> {
    let folder = folder(&[]);
    let path = folder.path().join("a.toml");
    std::fs::write(&path, file).unwrap();
    let allowlist = Allowlist::load(&path).map_err(|error| error.to_string())?;
    Ok(allowlist.description().unwrap().to_owned())
}

#[test]
fn a_snippet_is_utf8_or_what_its_mark_says() {
    for text in [
        "print('é € 日本 🐍')\nx = 1\n",
        "1",
        "größe = 1",
        "# coding: utf-8\n'é'",
    ] {
        for saved in with_each_line_ending(text) {
            for bytes in in_known_encodings(&saved) {
                assert_eq!(decode_source("a.py", &bytes).unwrap(), text, "{bytes:?}");
            }
        }
    }
}

#[test]
fn data_is_utf8_or_what_its_mark_says_and_is_otherwise_unchanged() {
    let text = "# coding: latin-1\r\n\"é\r🐍\",\0\n\x1a";
    for bytes in in_known_encodings(text) {
        assert_eq!(decode_text("a.csv", bytes).unwrap(), text);
    }
    let error = decode_text("a.csv", b"# coding: latin-1\n\xe9".into()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "a.csv:2:1: byte 0xE9 is not valid UTF-8; save the file as UTF-8"
    );
}

#[test]
fn no_encoding_is_guessed_for_a_snippet_or_for_data() {
    for bytes in ["x = 1", "x = 'é'", "Имя,Город\r\nИван,Москва\r\n"]
        .into_iter()
        .flat_map(wide)
    {
        for result in [decode_source("a", &bytes), decode_text("a", bytes)] {
            let message = result.unwrap_err().to_string();
            assert_contains(&message, "without a byte order mark; save it as UTF-8");
        }
    }
}

/// Every release so far has opened these, so none may stop opening.
#[test]
fn a_stored_allowlist_opens_in_every_encoding_of_version_1() {
    for start in ["", "\n", "#日本\n", "#\u{100}\n", "version = 1\n"] {
        for end in ["", "\n\x1a"] {
            let text = format!("{start}description = '''café\n🐍'''{end}");
            for saved in with_each_line_ending(&text) {
                for bytes in in_known_encodings(&saved).into_iter().chain(wide(&saved)) {
                    assert_eq!(description(&bytes).unwrap(), "café\n🐍", "{bytes:?}");
                }
            }
        }
    }
    // These are valid UTF-8 as well.
    for bytes in wide("description = 'plain'") {
        assert_eq!(description(&bytes).unwrap(), "plain");
    }
    for (bytes, expected) in [
        (&b"# coding: latin-1\ndescription = 'caf\xe9'"[..], "café"),
        (
            b"# \x93ours\x94\r# coding: cp1252\rdescription = '\x80'",
            "€",
        ),
        (b"# coding: cp932\ndescription = '\x93\xfa'", "日"),
        (
            b"# coding: iso-2022-jp\ndescription = '\x1b$BF|\x1b(B'",
            "日",
        ),
    ] {
        assert_eq!(description(bytes).unwrap(), expected);
    }
}

#[test]
fn an_allowlist_in_an_encoding_that_it_does_not_name_is_refused() {
    assert_contains(
        &description(b"# caf\xe9\ndescription = ''").unwrap_err(),
        "a.toml:1:6: byte 0xE9 is not valid UTF-8; save the file as UTF-8",
    );
}

#[test]
fn a_coding_comment_names_the_encoding() {
    for (bytes, last_line) in [
        (&b"# -*- coding: latin-1 -*-\n\xe9\x80"[..], "é\u{80}"),
        (
            b"#!/usr/bin/python\r\n# vim: set fileencoding=cp1252 :\r\n\xe9\x80",
            "é€",
        ),
        (b"# coding=Shift_JIS\n\x93\xfa\x96\x7b", "日本"),
        (b"# coding: iso8859_15\n\xa4", "€"),
        (b"\xef\xbb\xbf# coding: latin-1\n\xc3\xa9", "é"),
        (b"x = 1\n# coding: latin-1\n\xc3\xa9", "é"),
        (b"\n\n# coding: latin-1\n\xc3\xa9", "é"),
    ] {
        assert_eq!(
            decode_source("a.py", bytes).unwrap().lines().last(),
            Some(last_line)
        );
    }
}

#[test]
fn what_cannot_be_decoded_is_told_the_place_and_the_cause() {
    for (bytes, message) in [
        (
            &b"x = 1\r\ny = 'caf\xe9'"[..],
            "a.py:2:9: byte 0xE9 is not valid UTF-8; save the file as UTF-8",
        ),
        (
            b"\n# coding: klingon\n",
            "a.py:2:11: unknown encoding 'klingon'",
        ),
        (
            b"\x7fELF\x02\x01\x01\0\0\0\0\0",
            "a.py:1:8: the file holds a NUL byte, so it is a binary file",
        ),
        (
            b"\x89PNG\r\n\x1a\n\0\0\0\r",
            "a.py:1:1: the file holds a NUL byte, so it is a binary file",
        ),
        (
            b"print(1)\0\n",
            "a.py:1:9: the file holds a NUL byte, so it is a binary file",
        ),
        (
            b"\0\0\0\0",
            "a.py:1:1: the file holds a NUL byte, so it is a binary file",
        ),
        (b"\xff\xfex\0y", "a.py:1:2: byte 0x79 is not valid UTF-16LE"),
    ] {
        assert_contains(
            &decode_source("a.py", bytes).unwrap_err().to_string(),
            message,
        );
    }
}

#[test]
fn an_allowlist_that_is_valid_utf8_is_utf8_whatever_it_says() {
    for comment in ["For vibe coding: a start", "Agents for coding: latin1 only"] {
        let file = format!("# {comment}\ndescription = 'é'");
        assert_eq!(description(file.as_bytes()).unwrap(), "é");
    }
}
