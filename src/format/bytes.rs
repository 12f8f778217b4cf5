//! What the binary formats share: opening a file, and floats as little-endian bytes.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::float::Float;

/// A file and its length. Anything else is refused, as a pipe or a device might never end.
pub fn open(path: &Path) -> io::Result<(File, u64)> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
    }
    let file = File::open(path)?;
    let len = file.metadata()?.len();
    Ok((file, len))
}

/// The types of number that files hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precision {
    /// `i8`, for a quantised layer's whole weights.
    #[cfg(feature = "safetensors")]
    Byte,
    #[cfg(feature = "half")]
    Half,
    /// bfloat16: the upper half of an `f32`.
    #[cfg(feature = "half")]
    Brain,
    Single,
    Double,
}

impl Precision {
    pub const fn of<T: Float>() -> Self {
        if size_of::<T>() == 4 { Self::Single } else { Self::Double }
    }

    pub const fn bytes(self) -> usize {
        match self {
            #[cfg(feature = "safetensors")]
            Self::Byte => 1,
            #[cfg(feature = "half")]
            Self::Half | Self::Brain => 2,
            Self::Single => 4,
            Self::Double => 8,
        }
    }

    /// Fills `values` from `bytes` of this precision, rounding if `T` is narrower.
    pub fn decode<T: Float>(self, bytes: &[u8], values: &mut [T]) {
        fn each<T: Float, const N: usize>(
            bytes: &[u8],
            values: &mut [T],
            read: impl Fn([u8; N]) -> f64,
        ) {
            values
                .iter_mut()
                .zip(bytes.as_chunks().0)
                .for_each(|(value, &bytes)| *value = T::of(read(bytes)));
        }
        match self {
            #[cfg(feature = "safetensors")]
            Self::Byte => each(bytes, values, |bytes| i8::from_le_bytes(bytes).into()),
            #[cfg(feature = "half")]
            Self::Half => each(bytes, values, |bytes| half::f16::from_le_bytes(bytes).into()),
            #[cfg(feature = "half")]
            Self::Brain => each(bytes, values, |bytes| half::bf16::from_le_bytes(bytes).into()),
            Self::Single => each(bytes, values, |bytes| f32::from_le_bytes(bytes).into()),
            Self::Double => each(bytes, values, f64::from_le_bytes),
        }
    }
}

/// Appends `values` to `bytes`, in their own precision.
pub fn encode<T: Float>(values: &[T], bytes: &mut Vec<u8>) {
    let start = bytes.len();
    bytes.resize(start + size_of_val(values), 0);
    if Precision::of::<T>() == Precision::Single {
        (bytes[start..].as_chunks_mut().0.iter_mut().zip(values))
            .for_each(|(bytes, value)| *bytes = (value.wide() as f32).to_le_bytes());
    } else {
        (bytes[start..].as_chunks_mut().0.iter_mut().zip(values))
            .for_each(|(bytes, value)| *bytes = value.wide().to_le_bytes());
    }
}
