//! Reading tensors.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use ndarray::{ArrayView1, Axis};
use safetensors::Dtype;
use safetensors::tensor::TensorInfo;
use serde::de::DeserializeOwned;

use super::header::{About, Checksum, FileKind, Header};
use crate::check;
use crate::error::{Error, Result, in_file};
use crate::float::Float;
use crate::format::bytes::{self, Precision};
use crate::kernel::{BLOCK_BYTES, Parameters};

/// An open file. Each tensor can be taken once, so what is allocated is bounded by the file's size.
pub struct Reader {
    file: BufReader<File>,
    data_start: u64,
    pub about: About,
    /// Those not yet taken.
    pub tensors: BTreeMap<String, TensorInfo>,
    /// Whether a tensor may be of `I8`, which means nothing without a quantised network's scaling.
    pub takes_bytes: bool,
    block: Vec<u8>,
    checksum: Checksum,
}

/// Which numbers a tensor may hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbers {
    Finite,
    /// An optimizer's mean of squares can overflow in a run that goes on.
    Any,
}

impl Reader {
    #[inline]
    pub fn open(path: &Path) -> Result<Self> {
        let (file, len) = bytes::open(path)?;
        let mut file = BufReader::new(file);
        let (Header { about, tensors }, data_start) = Header::read(&mut file, len)?;
        let (block, checksum) = Default::default();
        Ok(Self { file, data_start, about, tensors, takes_bytes: false, block, checksum })
    }

    /// Has `build` make something of a file's content and of all its tensors.
    pub fn load<C: DeserializeOwned, Built>(
        path: &Path,
        wanted: FileKind,
        build: impl FnOnce(C, &mut Self) -> Result<Built>,
    ) -> Result<Built> {
        in_file(path, || {
            let mut reader = Self::open(path)?;
            let found = reader.about.kind()?;
            let noun =
                if found == FileKind::Packed { "packed network".into() } else { found.to_string() };
            if found != wanted {
                // Each kind has the name of the type that loads it.
                return Err(Error::Incompatible(format!(
                    "it holds a {noun}, so open it with `{found:?}::load`, not `{wanted:?}::load`"
                )));
            }
            reader.checksum.begin(reader.about.content());
            let built = build(reader.content()?, &mut reader)?;
            if let Some(name) = reader.tensors.keys().next() {
                return Err(Error::Malformed(format!("tensor {name:?} is no part of its {noun}")));
            }
            match (reader.checksum.digits(), reader.about.checksum()) {
                (found, Some(wanted)) if found != *wanted => Err(Error::Malformed(format!(
                    "it changed after it was saved: found checksum {found:?}, wanted {wanted:?}"
                ))),
                _ => Ok(built),
            }
        })
    }

    pub fn content<C: DeserializeOwned>(&self) -> Result<C> {
        serde_json::from_str(self.about.content()).map_err(|error| {
            Error::Malformed(format!("its content is corrupted or of another type: {error}"))
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    /// Moves to a tensor of `RANK` dimensions.
    fn take<const RANK: usize>(&mut self, name: &str) -> Result<([usize; RANK], Precision)> {
        let missing = || Error::Malformed(format!("tensor {name:?} is missing"));
        let TensorInfo { dtype, shape, data_offsets } =
            self.tensors.remove(name).ok_or_else(missing)?;
        let precision = match dtype {
            Dtype::I8 if self.takes_bytes => Precision::Byte,
            Dtype::F32 => Precision::Single,
            Dtype::F64 => Precision::Double,
            #[cfg(feature = "half")]
            Dtype::F16 => Precision::Half,
            #[cfg(feature = "half")]
            Dtype::BF16 => Precision::Brain,
            _ => {
                let message = format!(
                    "tensor {name:?} holds {dtype}, wanted F32 or F64, or with the feature `half` F16 or BF16"
                );
                return Err(Error::Unsupported(message));
            }
        };
        let rank = shape.len();
        let shape = shape.try_into().map_err(|_| {
            Error::Malformed(format!("tensor {name:?} has {rank} dimensions, wanted {RANK}"))
        })?;
        self.file.seek(SeekFrom::Start(self.data_start + data_offsets.0 as u64))?;
        self.checksum.begin(name);
        Ok((shape, precision))
    }

    /// Fills `values` with the next ones of the current tensor.
    fn fill<T: Float>(&mut self, precision: Precision, values: &mut [T]) -> Result<()> {
        values.chunks_mut(BLOCK_BYTES / precision.bytes()).try_for_each(|values| {
            self.block.resize(values.len() * precision.bytes(), 0);
            self.file.read_exact(&mut self.block)?;
            self.checksum.update(&self.block);
            precision.decode(&self.block, values);
            Ok(())
        })
    }

    pub fn list<T: Float>(&mut self, name: &str, numbers: Numbers) -> Result<Vec<T>> {
        let ([len], precision) = self.take(name)?;
        let mut values = check::zeros(len, 1)?.into_raw_vec_and_offset().0;
        self.fill(precision, &mut values)?;
        if numbers == Numbers::Finite {
            let column = ArrayView1::from(&values).insert_axis(Axis(1));
            in_tensor(name, check::finite("value", &column))?;
        }
        Ok(values)
    }

    /// The tensor `{name}.weight`, with biases of zero.
    pub fn weights<T: Float>(&mut self, name: &str, numbers: Numbers) -> Result<Parameters<T>> {
        let name = format!("{name}.weight");
        let ([outputs, inputs], precision) = self.take(&name)?;
        // An empty tensor takes no bytes, whatever its other dimension claims.
        in_tensor(&name, check::not_empty("weights", inputs.min(outputs)))?;
        let too_large = || Error::TooLarge(format!("tensor {name:?}"));
        let mut parameters = Parameters::try_zeros(inputs, outputs).ok_or_else(too_large)?;
        let finite = parameters.fill_weights(|_, rows| self.fill(precision, rows))?;
        if !finite && numbers == Numbers::Finite {
            in_tensor(&name, check::finite("value", &parameters.weights()))?;
        }
        Ok(parameters)
    }

    /// The tensors `{name}.weight` and `{name}.bias`.
    pub fn parameters<T: Float>(&mut self, name: &str, numbers: Numbers) -> Result<Parameters<T>> {
        let mut parameters = self.weights(name, numbers)?;
        let name = format!("{name}.bias");
        let biases = self.list(&name, numbers)?;
        in_tensor(&name, check::count("biases", biases.len(), parameters.shape.outputs))?;
        parameters.biases_mut().assign(&ArrayView1::from(&biases));
        Ok(parameters)
    }
}

/// Names the tensor that failed a check.
pub fn in_tensor(name: &str, checked: Result<()>) -> Result<()> {
    checked.map_err(|error| Error::Malformed(format!("tensor {name:?}: {error}")))
}
