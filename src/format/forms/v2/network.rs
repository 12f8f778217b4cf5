//! Networks, the choices that go into them, and the content of their files. All but `Network` and
//! its stages serve version 1 too.

use crate::float::Float;
use crate::format::forms::declare::form;
use crate::layer::Layer;
use crate::{activation, init, loss};

form! {
    versioned struct Network<T> {
        layers: Vec<Layer<T>>,
        /// `None` if there are only the layers.
        stages: Option<Vec<Stage<T>>>,
        seed: Option<u64>,
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields, bound = "")]
pub enum Stage<T: Float> {
    /// The next of the layers.
    Dense,
    LayerNorm {
        gains: Vec<T>,
        biases: Vec<T>,
        epsilon: f64,
    },
    Standardize {
        means: Vec<T>,
        deviations: Vec<T>,
    },
    Activation(activation::Activation),
    Dropout(f64),
    BlockStart,
    BlockEnd,
    Features {
        layer: Layer<T>,
        plain: u64,
    },
    /// The network's unknown coefficients, which come last if it has any.
    Coefficients {
        values: Vec<T>,
        units: Vec<f64>,
    },
}

form! {
    /// Version 1 ends at `LogSoftmax`. A new variant goes last.
    enum Activation for activation::Activation {
        Linear,
        Step,
        Sign,
        Sigmoid,
        Tanh,
        Relu,
        LeakyRelu(slope: f64),
        Elu(alpha: f64),
        Selu,
        Silu,
        Gelu,
        Softplus,
        Sine,
        Softmax,
        LogSoftmax,
        Clamp(low: f64, high: f64),
        SquaredClamp(low: f64, high: f64),
        Mish,
        GeluTanh,
        Exp,
    } refuse { Custom(own) => own.refusal() }
}

form! {
    /// Version 1 ends at `BinaryCrossEntropy`. A new variant goes last.
    enum Loss for loss::Loss {
        HalfSquaredError,
        MeanSquaredError,
        MeanAbsoluteError,
        Huber(delta: f64),
        Quantile(share: f64),
        CrossEntropy,
        BinaryCrossEntropy,
        Poisson,
        Gamma,
        Tweedie(power: f64),
        Gaussian,
    }
}

form! {
    /// Version 1 ends at `Normal`. A new variant goes last.
    enum Init for init::Init {
        Auto,
        He,
        Glorot,
        LeCun,
        NguyenWidrow,
        Uniform(limit: f64),
        Normal(deviation: f64),
        Orthogonal(gain: f64),
        Siren(frequency: f64),
    }
}

#[cfg(feature = "safetensors")]
form! {
    /// All of a network but its tensors. It is only ever JSON, so a new key needs just a default.
    struct Architecture {
        layers: Vec<Outline>,
        /// Absent if there are only the layers.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stages: Option<Vec<StageOutline>>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        coefficients: Vec<f64>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        coefficient_units: Vec<f64>,
        seed: Option<u64>,
    }
}

#[cfg(feature = "safetensors")]
#[derive(Clone, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub enum StageOutline {
    /// The next of the layers.
    Dense,
    LayerNorm {
        epsilon: f64,
    },
    Standardize,
    Features {
        plain: u64,
    },
    Activation(activation::Activation),
    Dropout(f64),
    BlockStart,
    BlockEnd,
}

#[cfg(feature = "safetensors")]
form! {
    struct Outline {
        inputs: u64,
        outputs: u64,
        activation: activation::Activation,
        /// A bit for each weight, in hexadecimal. As a tensor, it would trip PyTorch's strict loading.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        connections: Option<String>,
    }
}
