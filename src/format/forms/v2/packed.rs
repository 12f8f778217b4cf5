//! Packed networks, and the content of their files.

use super::network::Stage;
use crate::activation::Activation;
use crate::float::Float;
use crate::format::forms::declare::form;
use crate::network::Network;
use crate::packed;

form! {
    versioned struct Packed<T> {
        weights: Weights<T>,
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields, bound = "")]
pub enum Weights<T: Float> {
    Float(Network<T>),
    Quantized {
        layers: Vec<QuantizedLayer<T>>,
        /// `None` if there are only the layers.
        stages: Option<Vec<Stage<T>>>,
        rounding: Rounding,
    },
}

form! {
    /// It has an input for each centre, and a neuron for each bias.
    struct QuantizedLayer<T> {
        activation: Activation,
        centres: Vec<T>,
        factors: Vec<T>,
        /// Neuron by neuron.
        weights: Vec<i8>,
        scales: Vec<T>,
        biases: Vec<T>,
    }
}

form! {
    struct Rounding {
        /// What each layer's inputs are rounded to: 8 or 14.
        input_bits: u32,
        error: QuantizationError,
    }
}

form! {
    struct QuantizationError for packed::QuantizationError {
        rms: f64,
        deviation: f64,
        largest: f64,
        range: f64,
    }
}

#[cfg(feature = "safetensors")]
form! {
    struct PackedContent {
        network: super::network::Architecture,
        /// `None` unless it is quantised.
        rounding: Option<Rounding>,
    }
}
