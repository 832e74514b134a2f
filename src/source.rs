//! Turns the bytes of a file into text.

/// Why a file's bytes are not text.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SourceError(String);

/// Decodes a Python file as people save it. `name` labels it in an error.
pub fn decode_source(name: &str, bytes: &[u8]) -> Result<String, SourceError> {
    String::from_utf8(bytes.to_vec()).map_err(|error| SourceError(format!("{name}: {error}")))
}
