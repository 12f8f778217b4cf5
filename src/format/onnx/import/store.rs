//! The tensors that a model stores, in its own file or beside it, and the limit on their size.

use std::collections::HashSet;
use std::io::{BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use ndarray::ArrayView1;

use super::tensor::{Shape, Tensor, Value, check_rank};
use super::{at, malformed, unsupported};
use crate::activation::Activation;
use crate::check;
use crate::error::Result;
use crate::float::Float;
use crate::format::bytes::{self, Precision};
use crate::format::onnx::proto::{self, data_type};
use crate::kernel::kernels;
use crate::layer::Layer;

/// How many numbers any model may make, besides one for each byte of its files.
const FREE_NUMBERS: u64 = 1 << 21;

/// A file, on disk or in memory.
pub trait Input: Read + Seek {}

impl<S: Read + Seek> Input for S {}

/// A layer's weights, which are read only when the layer is made.
pub struct Matrix<'m> {
    pub values: Value<'m>,
    pub inputs: usize,
    pub outputs: usize,
    /// Whether the values lie as `[inputs, outputs]`.
    pub is_transposed: bool,
}

/// Reads tensors, and keeps memory and time in proportion to the size of the files. Otherwise a
/// small file could use one tensor a thousand times, or claim an input of 10¹² columns.
pub struct Store<'m> {
    model: &'m mut dyn Input,
    folder: Option<&'m Path>,
    external: HashSet<PathBuf>,
    numbers_left: u64,
}

impl<'m> Store<'m> {
    pub fn new(model: &'m mut dyn Input, len: u64, folder: Option<&'m Path>) -> Self {
        Self { model, folder, external: HashSet::new(), numbers_left: FREE_NUMBERS + len }
    }

    /// Accounts for an array of this shape, before it is made or gone through. Returns its length.
    pub fn spend(&mut self, shape: &[usize]) -> Result<usize> {
        let len = shape.iter().try_fold(1, |len: usize, &size| len.checked_mul(size));
        let Some(len) = len.filter(|&len| len as u64 <= self.numbers_left) else {
            return Err(unsupported(format!(
                "with an array of shape {shape:?}, the network would be far larger than its file"
            )));
        };
        self.numbers_left -= len as u64;
        Ok(len)
    }

    pub fn read(&mut self, value: Value) -> Result<Tensor> {
        match value {
            Value::Stored(tensor) => in_tensor(tensor, || {
                let (len, mut file) = self.open(tensor)?;
                let mut values = vec![0.; len];
                decode(&mut file, tensor.data_type, &mut values)?;
                let is_float = precision(tensor.data_type).is_some();
                Ok(Tensor { shape: shape(tensor)?, ..Tensor::list(values, is_float) })
            }),
            Value::Transposed(matrix) => Ok(self.read(Value::Stored(matrix))?.permuted(&[1, 0])),
            Value::Tensor(tensor) => self.spend(&[tensor.row.len()]).map(|_| tensor),
            Value::Packed(_) => Err(unsupported("its input mixes the samples of a batch")),
            Value::Labels(_) => Err(unsupported("it computes with a classifier's labels")),
        }
    }

    /// A linear layer with these weights. Stored ones go straight into it, with no copy in between.
    pub fn layer<T: Float>(&mut self, matrix: &Matrix) -> Result<Layer<T>> {
        match &matrix.values {
            Value::Stored(tensor) if precision(tensor.data_type).is_some() => {
                in_tensor(tensor, || {
                    let (_, mut file) = self.open(tensor)?;
                    matrix.layer(|values| decode(&mut file, tensor.data_type, values))
                })
            }
            Value::Tensor(Tensor { row, is_float: true, .. }) if row.is_constant() => {
                self.spend(&[row.len()])?;
                let mut all = row.offsets();
                matrix.layer(|values| {
                    values.iter_mut().zip(&mut all).for_each(|(to, from)| *to = T::of(from));
                    Ok(())
                })
            }
            _ => Err(unsupported("its weights are not constant floats")),
        }
    }

    /// Checks a tensor and accounts for it. Returns its length, and a file at its first value.
    fn open(&mut self, tensor: &proto::Tensor) -> Result<(usize, Box<dyn Input + '_>)> {
        let (shape, size) = (shape(tensor)?.of_sample(), value_bytes(tensor.data_type)?);
        let wanted = shape.iter().fold(size, |bytes, &size| bytes.saturating_mul(size));
        if tensor.data_location != 0 {
            let file = self.open_external(tensor, wanted as u64)?;
            return Ok((self.spend(&shape)?, file));
        }
        let Some(span) = tensor.raw_data.filter(|span| span.len > 0) else {
            let bytes = listed_bytes(tensor, size);
            check::count("values", bytes.len() / size, wanted / size)?;
            return Ok((self.spend(&shape)?, Box::new(Cursor::new(bytes))));
        };
        check::count("bytes", span.len as usize, wanted)?;
        self.model.seek(SeekFrom::Start(span.offset))?;
        Ok((self.spend(&shape)?, Box::new(&mut *self.model)))
    }

    fn open_external(&mut self, tensor: &proto::Tensor, len: u64) -> Result<Box<dyn Input>> {
        let entry = |key| tensor.external_data.iter().find(|entry| entry.key == key);
        let number = |key, default: u64| match entry(key) {
            Some(entry) => (entry.value.parse())
                .map_err(|_| malformed(format!("its {key} {:?} is not a number", entry.value))),
            None => Ok(default),
        };
        let location = &entry("location").ok_or_else(|| malformed("it has no location"))?.value;
        let mut open = || {
            let path = self.within_folder(Path::new(location))?;
            let (mut file, file_len) = bytes::open(&path)?;
            if self.external.insert(path) {
                self.numbers_left = self.numbers_left.saturating_add(file_len);
            }
            let (offset, length) = (number("offset", 0)?, number("length", len)?);
            if length != len || offset.saturating_add(length) > file_len {
                return Err(malformed(format!(
                    "found {length} bytes from byte {offset} of {file_len}, wanted {len} within the file"
                )));
            }
            file.seek(SeekFrom::Start(offset))?;
            Ok(Box::new(BufReader::new(file)) as _)
        };
        open().map_err(|error| at(format_args!("external data {location:?}"), error))
    }

    /// The file at `location`, if it lies in the model's folder once symbolic links are followed.
    fn within_folder(&self, location: &Path) -> Result<PathBuf> {
        let no_folder = || unsupported("it needs load_onnx or load_onnx_output, with a path");
        let folder = self.folder.ok_or_else(no_folder)?.canonicalize()?;
        let goes_down = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        let path = location.components().all(goes_down).then(|| folder.join(location));
        let path = path.map(|path| path.canonicalize()).transpose()?;
        path.filter(|path| path.starts_with(folder))
            .ok_or_else(|| unsupported("it is outside the model's folder"))
    }
}

impl Matrix<'_> {
    /// `fill` gives the next values each time that it is called.
    fn layer<T: Float>(&self, mut fill: impl FnMut(&mut [T]) -> Result<()>) -> Result<Layer<T>> {
        let (mut layer, mut finite) =
            (Layer::new(self.inputs, self.outputs, Activation::Linear)?, true);
        if self.is_transposed {
            let mut values = vec![T::zero(); self.outputs];
            for column in layer.parameters.weights_mut().columns_mut() {
                fill(&mut values)?;
                finite &= kernels::<T>().all_finite(&values);
                ArrayView1::from(&values).assign_to(column);
            }
        } else {
            finite = layer.parameters.fill_weights(|_, rows| fill(rows))?;
        }
        if finite { Ok(layer) } else { check::finite("weights", &layer.weights()).map(|()| layer) }
    }
}

/// Runs `work`, and names `tensor` in its error.
pub fn in_tensor<R>(tensor: &proto::Tensor, work: impl FnOnce() -> Result<R>) -> Result<R> {
    work().map_err(|error| at(format_args!("tensor {:?}", tensor.name), error))
}

/// Only a list may be empty: other empty tensors could claim any size along their other axes.
pub fn shape(tensor: &proto::Tensor) -> Result<Shape> {
    let sizes = &tensor.dims;
    check_rank(sizes.len())?;
    if sizes[..] != [0] && sizes.iter().any(|&size| size < 1) {
        return Err(malformed(format!("found shape {sizes:?}, wanted sizes of 1 or more")));
    }
    Ok(Shape { sizes: sizes.clone(), batch: None })
}

/// `None` unless the type is a float.
pub fn precision(data_type: i32) -> Option<Precision> {
    match data_type {
        data_type::FLOAT16 => Some(Precision::Half),
        data_type::BFLOAT16 => Some(Precision::Brain),
        data_type::FLOAT => Some(Precision::Single),
        data_type::DOUBLE => Some(Precision::Double),
        _ => None,
    }
}

fn value_bytes(data_type: i32) -> Result<usize> {
    match data_type {
        data_type::BOOL => Ok(1),
        data_type::INT32 => Ok(4),
        data_type::INT64 => Ok(8),
        other => precision(other).map(Precision::bytes).ok_or_else(|| {
            unsupported(format!("found data type {other}, wanted floats of 16, 32 or 64 bits"))
        }),
    }
}

/// The raw data that a tensor would have, if it did not list its values of `size` bytes.
fn listed_bytes(tensor: &proto::Tensor, size: usize) -> Vec<u8> {
    match tensor.data_type {
        data_type::FLOAT => tensor.float_data.iter().flat_map(|v| v.to_le_bytes()).collect(),
        data_type::DOUBLE => tensor.double_data.iter().flat_map(|v| v.to_le_bytes()).collect(),
        data_type::INT64 => tensor.int64_data.iter().flat_map(|v| v.to_le_bytes()).collect(),
        _ => {
            tensor.int32_data.iter().flat_map(|v| v.to_le_bytes().into_iter().take(size)).collect()
        }
    }
}

/// Fills `values` with the next ones in `file`.
fn decode<T: Float>(file: &mut dyn Read, data_type: i32, values: &mut [T]) -> Result<()> {
    let size = value_bytes(data_type)?;
    let mut bytes = vec![0; values.len() * size];
    file.read_exact(&mut bytes)?;
    if let Some(precision) = precision(data_type) {
        precision.decode(&bytes, values);
        return Ok(());
    }
    for (value, bytes) in values.iter_mut().zip(bytes.chunks(size)) {
        // Shifting down from the top keeps the sign.
        let mut wide = [0; 8];
        wide[8 - size..].copy_from_slice(bytes);
        *value = T::of((i64::from_le_bytes(wide) >> (64 - 8 * size)) as f64);
    }
    Ok(())
}
