//! A saved run's header and checksum, alike in every version: magic bytes, the version, the length
//! of the body, the body, and a CRC-32 of all that. The numbers are little-endian.

use crate::value::codec::Writer;

const MAGIC: &[u8; 8] = b"snipbox\0";
const VERSION: u16 = 3;
const HEAD: usize = MAGIC.len() + size_of::<u16>() + size_of::<u64>();

pub fn seal(put_body: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut out = Writer::default();
    put_body(out.raw(MAGIC).raw(&VERSION.to_le_bytes()).raw(&[0; 8]));
    let mut bytes = out.0;
    let length = (bytes.len() - HEAD) as u64;
    bytes[HEAD - 8..HEAD].copy_from_slice(&length.to_le_bytes());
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
