use snipbox::{Allowlist, decode_source};

use super::folder;
use crate::support::assert_contains;

/// `text` as editors and shells save it.
fn savings(text: &str) -> Vec<Vec<u8>> {
    let mut all = Vec::new();
    for mark in ["", "\u{feff}"] {
        for ending in ["\n", "\r\n", "\r"] {
            let text = format!("{mark}{}", text.replace('\n', ending));
            all.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
            all.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
            all.push(
                text.chars()
                    .flat_map(|c| u32::from(c).to_le_bytes())
                    .collect(),
            );
            all.push(
                text.chars()
                    .flat_map(|c| u32::from(c).to_be_bytes())
                    .collect(),
            );
            all.push(text.into_bytes());
        }
    }
    all
}

#[test]
fn a_snippet_reads_the_same_however_it_was_saved() {
    for text in [
        "print('é € 日本 🐍')\nx = 1\n",
        "1",
        "größe = 1",
        "# coding: utf-8\n'é'",
        "# 这是一个很长的中文注释，说明下面的代码做什么\nx=1\n",
    ] {
        for bytes in savings(text) {
            assert_eq!(decode_source("a.py", &bytes).unwrap(), text, "{bytes:?}");
        }
    }
}

#[test]
fn an_allowlist_reads_the_same_however_it_was_saved() {
    let folder = folder(&[]);
    let path = folder.path().join("a.toml");
    let legacy = b"# coding: latin-1\ndescription = '''caf\xe9\nbar'''".to_vec();
    for bytes in savings("description = '''café\nbar'''")
        .into_iter()
        .chain([legacy])
    {
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(
            Allowlist::load(&path).unwrap().description(),
            Some("café\nbar")
        );
    }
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
            "a.py:1:8: this is a binary file",
        ),
        (b"\x89PNG\r\n\x1a\n", "a.py:1:1: this is a binary file"),
        (b"print(1)\0\n", "a.py:1:9: this is a binary file"),
        (b"\0\0\0\0", "a.py:1:1: this is a binary file"),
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
    let folder = folder(&[]);
    let path = folder.path().join("a.toml");
    for (bytes, description) in [
        (
            "# For vibe coding: a start\ndescription = 'é'".as_bytes(),
            "é",
        ),
        (
            "# Agents for coding: latin1 only\ndescription = 'é'".as_bytes(),
            "é",
        ),
        (b"# coding: cp1252\ndescription = '\x80'", "€"),
        (
            b"# coding: iso-2022-jp\ndescription = '\x1b$BF|\x1b(B'",
            "日",
        ),
    ] {
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(
            Allowlist::load(&path).unwrap().description(),
            Some(description)
        );
    }
    // In UTF-16 without a mark, ASCII is valid UTF-8 as well.
    for bytes in savings("description = 'plain'") {
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(Allowlist::load(&path).unwrap().description(), Some("plain"));
    }
}
