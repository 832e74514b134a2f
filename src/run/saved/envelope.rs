//! A saved run's header and checksum, alike in every version: magic bytes, the version, the length
//! of the body, the body, and a CRC-32 of all that. The numbers are little-endian.

const MAGIC: &[u8; 8] = b"snipbox\0";
const VERSION: u16 = 2;
const HEAD: usize = MAGIC.len() + size_of::<u16>() + size_of::<u64>();
const TAIL: usize = size_of::<u32>();

pub fn seal(body: &[u8]) -> Vec<u8> {
    let length = (body.len() as u64).to_le_bytes();
    let mut bytes = Vec::with_capacity(HEAD + body.len() + TAIL);
    for part in [MAGIC, &VERSION.to_le_bytes()[..], &length, body] {
        bytes.extend_from_slice(part);
    }
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// The version and the body, or what is wrong.
pub fn open(bytes: &[u8]) -> Result<(u16, &[u8]), String> {
    let size = bytes.len();
    let cut_off = || format!("it is cut off after {size} bytes; load all that dump() gave");
    let rest = match bytes.strip_prefix(MAGIC) {
        Some(rest) => rest,
        None if MAGIC.starts_with(bytes) => return Err(cut_off()),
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
    } else if !(1..=VERSION).contains(&version) {
        Err(format!(
            "it has version {version} of the format, and this release reads 1 to {VERSION}; upgrade snipbox"
        ))
    } else {
        Ok((version, body))
    }
}
