//! A packed network as tensors: those of a network, and if it is quantised each layer's scaling.

use std::path::Path;

use super::header::FileKind;
use super::reader::{Numbers, Reader};
use super::writer::Writer;
use crate::error::Result;
use crate::float::Float;
use crate::format::forms::Form;
use crate::format::forms::v2::packed::{PackedContent, Rounding};
use crate::packed::{Packed, Quantization, Scaling};

fn tensor_names(layer: usize) -> [String; 3] {
    ["centres", "factors", "scales"].map(|list| format!("scaling.{layer}.{list}"))
}

impl<T: Float> Packed<T> {
    /// Saves it as a safetensors file, which any CPU can load. Quantised, a weight takes one byte.
    ///
    /// The file is replaced in one step and synced: a crash or a full disk leaves the old one whole.
    ///
    /// ```
    /// use feedforward::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("small.safetensors");
    /// let net = Network::<f32>::builder(2).layer(4, Activation::Tanh).layer(1, Activation::Sigmoid).build()?;
    /// let typical_rows = Array2::from_shape_fn((100, 2), |(row, column)| (row * (column + 1)) as f32).sin();
    /// let small = net.quantize(&typical_rows)?;
    /// small.save(&path)?;
    /// assert_eq!(Packed::<f32>::load(&path)?, small);
    /// # Ok::<(), feedforward::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (network, quantization) = self.to_parts();
        Writer::save(path.as_ref(), FileKind::Packed, |writer| {
            writer.layers_as_bytes = quantization.is_some();
            let network = writer.network("", &network);
            let Some(Quantization { scalings, precision, error }) = &quantization else {
                return Ok(PackedContent { network, rounding: None });
            };
            for (layer, Scaling { centres, factors, scales }) in scalings.iter().enumerate() {
                for (name, list) in tensor_names(layer).into_iter().zip([centres, factors, scales])
                {
                    writer.list(name, list);
                }
            }
            Ok(PackedContent { network, rounding: Some(Rounding::of(&(*precision, *error))?) })
        })
    }

    /// Loads a file made by [`save`](Self::save), and lays it out for this CPU. Values of the other
    /// float type are converted.
    ///
    /// # Errors
    /// As [`Network::load`](crate::Network::load).
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Reader::load(path.as_ref(), FileKind::Packed, |content: PackedContent, reader| {
            reader.takes_bytes = content.rounding.is_some();
            let network = reader.network("", content.network)?;
            let Some((precision, error)) = content.rounding.into_live()? else {
                return Self::from_parts(network, None);
            };
            let scaling = |layer| {
                let [centres, factors, scales] =
                    tensor_names(layer).map(|name| reader.list(&name, Numbers::Finite));
                Ok(Scaling { centres: centres?, factors: factors?, scales: scales? })
            };
            let scalings = (0..network.layers().len()).map(scaling).collect::<Result<_>>()?;
            Self::from_parts(network, Some(Quantization { scalings, precision, error }))
        })
    }
}
