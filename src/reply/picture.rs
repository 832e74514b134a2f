//! Pictures that the model APIs accept. One that they refuse fails every later request of its chat.

use std::io::Cursor;
use std::panic::catch_unwind;

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, ImageDecoder, ImageError, ImageFormat, ImageReader};
use memchr::memmem::rfind;

/// 5 MB in Base64.
pub(super) const MAX_BYTES: u64 = 3_750_000;
const MAX_SIDE: u32 = 8000;
/// A small file can unpack to gigabytes, and that happens in the caller's process.
const MAX_DECODED_BYTES: u64 = 128 << 20;

/// A picture that decodes, and is small enough for the model APIs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Picture {
    /// `image/png`, `image/jpeg`, `image/gif` or `image/webp`, by the first bytes.
    pub mime_type: &'static str,
    /// The file's bytes.
    pub bytes: Vec<u8>,
}

/// Why some bytes are not sent to a model as a [`Picture`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PictureError {
    /// They do not start as one of the four formats does.
    #[error("not shown, since it is no PNG, JPEG, GIF or WebP")]
    Format,
    /// They are cut off or damaged.
    #[error("not shown, since it does not decode")]
    Damaged,
    /// There are more than 3.75 MB of them.
    #[error("too large to show; the most is 3.75 MB")]
    TooManyBytes,
    /// A side has more than 8,000 pixels, or all of them take more than 128 MiB.
    #[error("too large to show; the most is 8,000 pixels a side, and 128 MiB decoded")]
    TooManyPixels,
    /// It is a GIF with several frames.
    #[error("not shown, since it is animated")]
    Animated,
}

impl Picture {
    /// Decodes `bytes` to check them, which can take a second.
    pub fn new(bytes: Vec<u8>) -> Result<Self, PictureError> {
        let format = format(&bytes).ok_or(PictureError::Format)?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(PictureError::TooManyBytes);
        }
        // A snippet chose these bytes, so a decoder's panic must not reach the caller.
        catch_unwind(|| check(&bytes, format)).unwrap_or(Err(PictureError::Damaged))?;
        let mime_type = format.to_mime_type();
        Ok(Self { mime_type, bytes })
    }
}

/// The format that `bytes` start as, if the model APIs take it.
pub(super) fn format(bytes: &[u8]) -> Option<ImageFormat> {
    use ImageFormat::{Gif, Jpeg, Png, WebP};
    let format = image::guess_format(bytes).ok();
    format.filter(|format| matches!(format, Png | Jpeg | Gif | WebP))
}

fn limits() -> image::Limits {
    let mut limits = image::Limits::default();
    (limits.max_image_width, limits.max_image_height) = (Some(MAX_SIDE), Some(MAX_SIDE));
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    limits
}

fn cause(error: ImageError) -> PictureError {
    match error {
        ImageError::Limits(_) => PictureError::TooManyPixels,
        _ => PictureError::Damaged,
    }
}

fn check(bytes: &[u8], format: ImageFormat) -> Result<(), PictureError> {
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits());
    reader.decode().map_err(cause)?;
    // These two decoders accept a file that lacks its end, which stricter ones refuse.
    let is_whole = match format {
        ImageFormat::Png => rfind(bytes, b"IEND\xaeB`\x82").is_some(),
        ImageFormat::Jpeg => rfind(bytes, b"\xff\xd9") > rfind(bytes, b"\xff\xda"),
        _ => true,
    };
    match is_whole {
        false => Err(PictureError::Damaged),
        true if format == ImageFormat::Gif => require_one_frame(bytes),
        true => Ok(()),
    }
}

fn require_one_frame(gif: &[u8]) -> Result<(), PictureError> {
    let mut decoder = GifDecoder::new(Cursor::new(gif)).map_err(cause)?;
    decoder.set_limits(limits()).map_err(cause)?;
    match decoder.into_frames().nth(1).transpose().map_err(cause)? {
        None => Ok(()),
        Some(_) => Err(PictureError::Animated),
    }
}

#[cfg(test)]
mod tests {
    use image::codecs::gif::GifEncoder;
    use image::{Frame, RgbImage, RgbaImage};

    use super::*;

    fn encode(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
        let image = RgbImage::from_fn(width, height, |x, y| [x as u8, y as u8, 7].into());
        let mut bytes = Cursor::new(Vec::new());
        image.write_to(&mut bytes, format).unwrap();
        bytes.into_inner()
    }

    fn verdict(bytes: &[u8]) -> Result<&'static str, PictureError> {
        Picture::new(bytes.to_vec()).map(|picture| picture.mime_type)
    }

    #[test]
    fn each_format_is_taken_whole_and_within_its_size() {
        use ImageFormat::{Gif, Jpeg, Png, WebP};
        for format in [Png, Jpeg, Gif, WebP] {
            let whole = encode(16, 12, format);
            assert_eq!(verdict(&whole), Ok(format.to_mime_type()));
            for length in [16, whole.len() / 2, whole.len() - 4] {
                let cut = verdict(&whole[..length]);
                assert_eq!(cut, Err(PictureError::Damaged), "{format:?} at {length}");
            }
            assert!(verdict(&encode(MAX_SIDE, 1, format)).is_ok());
            for (width, height) in [(MAX_SIDE + 1, 1), (1, MAX_SIDE + 1)] {
                let long = verdict(&encode(width, height, format));
                assert_eq!(long, Err(PictureError::TooManyPixels), "{format:?}");
            }
        }
    }

    #[test]
    fn other_bytes_are_refused_with_their_cause() {
        assert_eq!(verdict(b"BM is a bitmap"), Err(PictureError::Format));
        assert_eq!(verdict(b""), Err(PictureError::Format));

        let mut png = encode(16, 12, ImageFormat::Png);
        png.resize(MAX_BYTES as usize, 0);
        assert!(verdict(&png).is_ok());
        png.push(0);
        assert_eq!(verdict(&png), Err(PictureError::TooManyBytes));

        // The header claims 8,000 by 8,000 pixels of three bytes.
        let mut bomb = encode(1, 1, ImageFormat::Png);
        bomb[16..24].copy_from_slice(&[MAX_SIDE.to_be_bytes(); 2].concat());
        let checksum = crc32fast::hash(&bomb[12..29]);
        bomb[29..33].copy_from_slice(&checksum.to_be_bytes());
        assert_eq!(verdict(&bomb), Err(PictureError::TooManyPixels));

        let mut gif = Vec::new();
        let frames = [(); 2].map(|()| Frame::new(RgbaImage::new(2, 2)));
        GifEncoder::new(&mut gif).encode_frames(frames).unwrap();
        assert_eq!(verdict(&gif), Err(PictureError::Animated));
    }
}
