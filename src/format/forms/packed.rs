//! Serde for packed networks. Nothing of one CPU's layout is stored.

use super::declare::versioned;
use super::version::Version;
use super::{Form, v1::network as v1, v2::network::Network as NetworkForm, v2::packed as v2};
use crate::check;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::kernel::packed::codes::Precision;
use crate::layer::Layer;
use crate::packed::{Packed, Quantization, QuantizationError, Scaling};

versioned!([T: Float] Packed<T>: v2::Packed<T>);

impl Form<(Precision, QuantizationError)> for v2::Rounding {
    #[inline]
    fn of((precision, error): &(Precision, QuantizationError)) -> Result<Self> {
        Ok(Self { input_bits: precision.bits(), error: Form::of(error)? })
    }

    #[inline]
    fn into_live(self) -> Result<(Precision, QuantizationError)> {
        let mut known = [Precision::Coarse, Precision::Fine].into_iter();
        let unknown = || Error::setting("bits of a layer's inputs", self.input_bits, "8 or 14");
        let precision = known.find(|own| own.bits() == self.input_bits).ok_or_else(unknown)?;
        let error: QuantizationError = self.error.into_live()?;
        let sizes = [error.rms, error.deviation, error.largest, error.range];
        sizes.into_iter().try_for_each(|size| check::not_negative("quantisation error", size))?;
        Ok((precision, error))
    }
}

impl<T: Float> Form<Packed<T>> for v2::Packed<T> {
    fn of(packed: &Packed<T>) -> Result<Self> {
        let (network, quantization) = packed.to_parts();
        let Some(Quantization { scalings, precision, error }) = quantization else {
            return Ok(Self { version: Version, weights: v2::Weights::Float(network) });
        };
        let layer = |(whole, scaling): (&Layer<T>, Scaling<T>)| v2::QuantizedLayer {
            activation: whole.activation(),
            centres: scaling.centres,
            factors: scaling.factors,
            weights: whole.weights().iter().map(|weight| weight.wide() as i8).collect(),
            scales: scaling.scales,
            biases: whole.biases().to_vec(),
        };
        let weights = v2::Weights::Quantized {
            layers: network.layers().iter().zip(scalings).map(layer).collect(),
            stages: NetworkForm::of(&network)?.stages,
            rounding: Form::of(&(precision, error))?,
        };
        Ok(Self { version: Version, weights })
    }

    fn into_live(self) -> Result<Packed<T>> {
        let (layers, stages, rounding) = match self.weights {
            v2::Weights::Float(network) => return Packed::from_parts(network, None),
            v2::Weights::Quantized { layers, stages, rounding } => (layers, stages, rounding),
        };
        let split = |own: v2::QuantizedLayer<T>| {
            let v2::QuantizedLayer { activation, centres, factors, weights, scales, biases } = own;
            let (inputs, outputs) = (centres.len() as u64, biases.len() as u64);
            let weights = weights.into_iter().map(|weight| T::of(weight.into())).collect();
            let parameters = v1::Parameters { inputs, outputs, weights, biases };
            let (version, slopes, connections) = (Version, None, None);
            let whole = v1::Layer { version, activation, parameters, slopes, connections };
            Ok((whole.into_live()?, Scaling { centres, factors, scales }))
        };
        let (layers, scalings) = layers.into_iter().map(split).collect::<Result<_>>()?;
        let network = NetworkForm { version: Version, layers, stages, seed: None }.into_live()?;
        let (precision, error) = rounding.into_live()?;
        Packed::from_parts(network, Some(Quantization { scalings, precision, error }))
    }
}
