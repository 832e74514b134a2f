//! What is around a saved run, alike in every version: a mark, the version, the length of the body,
//! the body, and a CRC-32 of all that. The numbers are little-endian.

const MARK: &[u8; 8] = b"snipbox\0";
const VERSION: u16 = 1;
const HEAD: usize = MARK.len() + size_of::<u16>() + size_of::<u64>();
const TAIL: usize = size_of::<u32>();

pub fn seal(body: &[u8]) -> Vec<u8> {
    let length = (body.len() as u64).to_le_bytes();
    let mut bytes = Vec::with_capacity(HEAD + body.len() + TAIL);
    for part in [MARK, &VERSION.to_le_bytes()[..], &length, body] {
        bytes.extend_from_slice(part);
    }
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// The body, or what is wrong.
pub fn open(bytes: &[u8]) -> Result<&[u8], String> {
    let cut_off = || {
        format!(
            "it is cut off after {} bytes; load all that dump() gave",
            bytes.len()
        )
    };
    let rest = match bytes.strip_prefix(MARK) {
        Some(rest) => rest,
        None if MARK.starts_with(bytes) => return Err(cut_off()),
        None => {
            return Err("these bytes are not what dump() gave, or their start is damaged".into());
        }
    };
    let (version, rest) = rest.split_first_chunk().ok_or_else(cut_off)?;
    let (length, rest) = rest.split_first_chunk().ok_or_else(cut_off)?;
    let (body, checksum) = rest.split_last_chunk().ok_or_else(cut_off)?;
    let version = u16::from_le_bytes(*version);
    if (body.len() as u64) < u64::from_le_bytes(*length) {
        Err(cut_off())
    } else if crc32fast::hash(&bytes[..HEAD + body.len()]) != u32::from_le_bytes(*checksum) {
        Err("it is damaged: its checksum does not match".into())
    } else if version != VERSION {
        Err(format!(
            "it has version {version} of the format, and this release reads {VERSION}; upgrade snipbox"
        ))
    } else {
        Ok(body)
    }
}
