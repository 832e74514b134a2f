//! Decodes bytes whose encoding is known, and says where they are invalid.

use encoding_rs::{DecoderResult, Encoding, UTF_8};

pub(super) struct Undecodable {
    /// The text up to the fault.
    pub before: String,
    pub cause: String,
}

impl Undecodable {
    pub fn nul_byte(before: &str) -> Self {
        Self {
            before: before.to_owned(),
            cause:
                "the file holds a NUL byte, so it is a binary file, or UTF-16 or UTF-32 without \
                    a byte order mark; save it as UTF-8 text"
                    .to_owned(),
        }
    }
}

/// `None` if there is no byte order mark.
pub(super) fn decode_marked(bytes: &[u8]) -> Option<Result<String, Undecodable>> {
    Some(match bytes {
        // `encoding_rs` lacks UTF-32, and would take this mark for that of UTF-16.
        [0xff, 0xfe, 0, 0, rest @ ..] => decode_utf32(rest, u32::from_le_bytes),
        [0, 0, 0xfe, 0xff, rest @ ..] => decode_utf32(rest, u32::from_be_bytes),
        _ => {
            let (encoding, mark_length) = Encoding::for_bom(bytes)?;
            decode_as(encoding, &bytes[mark_length..])
        }
    })
}

pub(super) fn decode_as(encoding: &'static Encoding, bytes: &[u8]) -> Result<String, Undecodable> {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let capacity = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(capacity.unwrap_or_default());
    let (result, read) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    let offset = match result {
        DecoderResult::InputEmpty => return Ok(text),
        DecoderResult::Malformed(bad, after) => read.saturating_sub(usize::from(bad + after)),
        DecoderResult::OutputFull => read,
    };
    if encoding == UTF_8 && bytes.contains(&0) {
        let before = text.split('\0').next().unwrap_or_default();
        return Err(Undecodable::nul_byte(before));
    }
    let (byte, name) = (bytes.get(offset).unwrap_or(&0), encoding.name());
    Err(Undecodable {
        before: text,
        cause: format!("byte 0x{byte:02X} is not valid {name}; save the file as UTF-8"),
    })
}

pub(super) fn decode_utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Result<String, Undecodable> {
    let mut text = String::new();
    for chunk in bytes.chunks(4) {
        let Some(character) = chunk.try_into().ok().map(unit).and_then(char::from_u32) else {
            return Err(Undecodable {
                before: text,
                cause: "this is not valid UTF-32; save the file as UTF-8".to_owned(),
            });
        };
        text.push(character);
    }
    Ok(text)
}
