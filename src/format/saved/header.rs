//! The start of a file: a length, then JSON that lists the tensors and says what they are.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::reader::Reader;
use crate::error::{Error, Result, in_file};
use crate::format::forms::version;

/// The safetensors specification's limit on the JSON.
const MOST_BYTES: u64 = 100_000_000;

/// What a saved file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// From [`Network::save`](crate::Network::save).
    Network,
    /// From [`Classifier::save`](crate::Classifier::save).
    Classifier,
    /// From [`Regressor::save`](crate::Regressor::save).
    Regressor,
    /// From [`Autosave`](crate::Autosave) or [`Checkpoint::save`](crate::Checkpoint::save).
    Checkpoint,
    /// From [`Packed::save`](crate::Packed::save).
    Packed,
}

impl FileKind {
    /// Reads the kind from a file's header.
    ///
    /// # Errors
    /// If the file cannot be read, was not saved by this library, or is of a newer format.
    pub fn of(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        in_file(path, || Reader::open(path)?.about.kind())
    }
}

impl fmt::Display for FileKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A file's metadata, which can hold only strings. Other programs' files have none of our entries.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct About(BTreeMap<String, String>);

const VERSION: &str = "feedforward.version";
const KIND: &str = "feedforward.kind";
const CONTENT: &str = "feedforward.content";
const CHECKSUM: &str = "feedforward.checksum";
/// Python tools that write a file again add this to name their framework, which changes nothing.
const FRAMEWORK: &str = "format";

impl About {
    #[inline]
    pub fn new(kind: FileKind, content: String) -> Self {
        let entries =
            [(VERSION, version::CURRENT.to_string()), (KIND, kind.to_string()), (CONTENT, content)];
        Self(entries.map(|(key, value)| (key.into(), value)).into())
    }

    /// Everything but the tensors, as JSON.
    pub fn content(&self) -> &str {
        self.0.get(CONTENT).map_or("", String::as_str)
    }

    pub fn checksum(&self) -> Option<&String> {
        self.0.get(CHECKSUM)
    }

    #[inline]
    pub fn set_checksum(&mut self, checksum: &Checksum) {
        self.0.insert(CHECKSUM.into(), checksum.digits());
    }

    /// The format version, if we can read it.
    #[inline]
    pub fn version(&self) -> Result<u32> {
        let Some(found) = self.0.get(VERSION) else {
            return Err(Error::Malformed(
                "it has no feedforward metadata; for weights from PyTorch use Network::load_state_dict, or StateDict if it has more than linear layers"
                    .into(),
            ));
        };
        let not_number = |_| Error::setting("format version", format!("{found:?}"), "a number");
        version::check(found.parse().map_err(not_number)?)
    }

    /// The kind of file, if we can read its version and know all its entries.
    #[inline]
    pub fn kind(&self) -> Result<FileKind> {
        use FileKind::{Checkpoint, Classifier, Network, Packed, Regressor};
        self.version()?;
        let known = [VERSION, KIND, CONTENT, CHECKSUM, FRAMEWORK];
        if let Some(key) = self.0.keys().find(|key| !known.contains(&key.as_str())) {
            return Err(Error::Unsupported(format!("its metadata has an unknown key, {key:?}")));
        }
        let found = self.0.get(KIND).map_or("", String::as_str);
        [Network, Classifier, Regressor, Checkpoint, Packed]
            .into_iter()
            .find(|kind| kind.to_string() == found)
            .ok_or_else(|| Error::Unsupported(format!("it holds an unknown kind, {found:?}")))
    }
}

/// The sum of the CRC-32s of the content and of each tensor's name and bytes. As a sum, it does not
/// depend on the order in which they are stored or read.
#[derive(Default)]
pub struct Checksum {
    sum: u32,
    part: crc32fast::Hasher,
}

impl Checksum {
    /// Starts another part with this text.
    pub fn begin(&mut self, text: &str) {
        self.sum = self.sum.wrapping_add(std::mem::take(&mut self.part).finalize());
        self.update(text.as_bytes());
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.part.update(bytes);
    }

    /// Always eight digits, so that a header keeps its length when it gets its checksum.
    pub fn digits(&self) -> String {
        format!("{:08x}", self.sum.wrapping_add(self.part.clone().finalize()))
    }
}

#[derive(Default, Serialize)]
pub struct Header {
    #[serde(rename = "__metadata__")]
    pub about: About,
    #[serde(flatten)]
    pub tensors: BTreeMap<String, TensorInfo>,
}

impl Header {
    #[inline]
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut json = serde_json::to_vec(self).expect("it holds only strings and integers");
        json.resize(json.len().next_multiple_of(8), b' ');
        let len = json.len() as u64;
        if len > MOST_BYTES {
            return Err(Error::Unsupported(format!(
                "its header would take {len} bytes, and safetensors allows {MOST_BYTES}"
            )));
        }
        Ok([&len.to_le_bytes(), &json[..]].concat())
    }

    /// The header of a file of `file_len` bytes, and where its data starts. Every tensor that it
    /// lists lies within the file, and has the bytes that its shape calls for.
    pub fn read(file: &mut impl Read, file_len: u64) -> Result<(Self, u64)> {
        let bad = |problem: String| {
            Error::Malformed(format!("it is cut off, corrupted or not safetensors: {problem}"))
        };
        let room = file_len.checked_sub(8).ok_or_else(|| bad(format!("{file_len} bytes long")))?;
        let mut len = [0; 8];
        file.read_exact(&mut len)?;
        let (len, most) = (u64::from_le_bytes(len), room.min(MOST_BYTES));
        if len > most {
            return Err(bad(format!("its header claims {len} bytes, of at most {most}")));
        }
        let mut json = vec![0; len as usize];
        file.read_exact(&mut json)?;
        let header: Self = serde_json::from_slice(&json)
            .map_err(|error| bad(format!("in its header, {error}")))?;

        let mut tensors: Vec<_> = header.tensors.clone().into_iter().collect();
        tensors.sort_by_key(|(_, tensor)| tensor.data_offsets);
        let layout = Metadata::new(None, tensors).map_err(|error| bad(error.to_string()))?;
        let (claimed, found) = (layout.data_len() as u64, room - len);
        if claimed != found {
            return Err(bad(format!("its tensors claim {claimed} bytes, and it has {found}")));
        }
        Ok((header, 8 + len))
    }
}

/// A tensor's entry. Any other key might change what its bytes mean.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    dtype: Dtype,
    shape: Vec<usize>,
    data_offsets: (usize, usize),
}

// `flatten` would first buffer whatever a file holds, at up to 32 times its size.
impl<'de> Deserialize<'de> for Header {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Header {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map of tensors")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key::<String>()? {
            if name == "__metadata__" {
                self.about = map.next_value::<Option<_>>()?.unwrap_or_default();
            } else {
                let Entry { dtype, shape, data_offsets } = map.next_value()?;
                self.tensors.insert(name, TensorInfo { dtype, shape, data_offsets });
            }
        }
        Ok(self)
    }
}
