//! Writing tensors.

use std::borrow::Borrow;
use std::cmp::Reverse;
use std::io;
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::TensorInfo;
use serde::Serialize;

use super::header::{About, Checksum, FileKind, Header};
use crate::error::{Error, Result};
use crate::float::Float;
use crate::format::atomic::{self, Output};
use crate::format::bytes::{Precision, encode};
use crate::kernel::{BLOCK_BYTES, Parameters, Shape};
use crate::sorting::sort_by_key;

/// The tensors of a file to be. Each is only described until the header has been written.
#[derive(Default)]
pub struct Writer<'a> {
    tensors: Vec<Tensor<'a>>,
    /// Whether dense layers have whole weights, to be written as `I8`.
    pub layers_as_bytes: bool,
}

type Fill<'a> = Box<dyn FnOnce(&mut Sink) -> io::Result<()> + 'a>;

struct Tensor<'a> {
    name: String,
    precision: Precision,
    shape: Vec<usize>,
    fill: Fill<'a>,
}

impl<'a> Writer<'a> {
    fn push<T: Float>(&mut self, name: String, shape: Vec<usize>, fill: Fill<'a>) {
        self.tensors.push(Tensor { name, precision: Precision::of::<T>(), shape, fill });
    }

    pub fn list<T: Float>(&mut self, name: String, values: impl AsRef<[T]> + 'a) {
        let shape = vec![values.as_ref().len()];
        self.push::<T>(name, shape, Box::new(move |sink| sink.put(values.as_ref())));
    }

    /// Adds `{name}.bias` and the `[outputs, inputs]` tensor `{name}.weight`.
    pub fn parameters<T: Float>(&mut self, name: &str, values: impl Borrow<Parameters<T>> + 'a) {
        let Shape { inputs, outputs, .. } = values.borrow().shape;
        self.list(format!("{name}.bias"), values.borrow().biases().to_vec());
        let fill =
            Box::new(move |sink: &mut Sink| values.borrow().each_neuron(|row| sink.put(row)));
        self.push::<T>(format!("{name}.weight"), vec![outputs, inputs], fill);
    }

    /// As [`parameters`](Self::parameters), for a dense layer.
    pub fn layer_parameters<T: Float>(&mut self, name: &str, values: &'a Parameters<T>) {
        self.parameters::<T>(name, values);
        if self.layers_as_bytes {
            let weights = self.tensors.last_mut().expect("the weights come last");
            let put = |sink: &mut Sink, row: &[T]| {
                sink.block.extend(row.iter().map(|weight| (weight.wide() as i8).cast_unsigned()));
                sink.flush_if_full()
            };
            weights.precision = Precision::Byte;
            weights.fill = Box::new(move |sink| values.each_neuron(|row| put(sink, row)));
        }
    }

    /// Writes the tensors that `describe` adds, with what it returns as the file's content.
    pub fn save<C: Serialize>(
        path: &Path,
        kind: FileKind,
        describe: impl FnOnce(&mut Self) -> Result<C>,
    ) -> Result<()> {
        atomic::write(path, |out| {
            let mut writer = Self::default();
            let content = serde_json::to_string(&describe(&mut writer)?)
                .map_err(|error| Error::Unsupported(format!("it cannot be saved: {error}")))?;
            writer.write(About::new(kind, content), out)
        })
    }

    #[inline]
    fn write(mut self, about: About, out: &mut dyn Output) -> Result<()> {
        // With the wider ones first every tensor is aligned, for readers that map the file.
        sort_by_key(&mut self.tensors, |tensor| Reverse(tensor.precision.bytes()));
        let (mut header, mut end) = (Header { about, ..Header::default() }, 0);
        for Tensor { name, precision, shape, .. } in &self.tensors {
            let start = end;
            end += shape.iter().product::<usize>() * precision.bytes();
            let dtype = match precision.bytes() {
                1 => Dtype::I8,
                4 => Dtype::F32,
                _ => Dtype::F64,
            };
            let info = TensorInfo { dtype, shape: shape.clone(), data_offsets: (start, end) };
            header.tensors.insert(name.clone(), info);
        }

        let mut sink = Sink { out, block: Vec::new(), checksum: Checksum::default() };
        sink.checksum.begin(header.about.content());
        header.about.set_checksum(&sink.checksum);
        sink.out.write_all(&header.to_bytes()?)?;
        for tensor in self.tensors {
            sink.checksum.begin(&tensor.name);
            (tensor.fill)(&mut sink)?;
            sink.flush()?;
        }
        // Only now is the checksum known.
        header.about.set_checksum(&sink.checksum);
        sink.out.rewind()?;
        Ok(sink.out.write_all(&header.to_bytes()?)?)
    }
}

struct Sink<'a> {
    out: &'a mut dyn Output,
    block: Vec<u8>,
    checksum: Checksum,
}

impl Sink<'_> {
    fn put<T: Float>(&mut self, values: &[T]) -> io::Result<()> {
        values.chunks(BLOCK_BYTES / size_of::<T>()).try_for_each(|values| {
            encode(values, &mut self.block);
            self.flush_if_full()
        })
    }

    fn flush_if_full(&mut self) -> io::Result<()> {
        if self.block.len() >= BLOCK_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.checksum.update(&self.block);
        self.out.write_all(&self.block)?;
        self.block.clear();
        Ok(())
    }
}
