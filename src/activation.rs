//! Which activations a layer may have. The choices and their formulas are in `kernel/formula`.

use std::fmt;

use crate::check;
use crate::error::{Error, Result};
pub use crate::kernel::{Activation, CustomActivation};
pub(crate) use crate::kernel::{GELU_TANH_CUBIC, GELU_TANH_SCALE, SELU_ALPHA, SELU_SCALE};

/// Activations that call for the same kind of first weights.
pub(crate) enum Family {
    /// Those that pass about half of their net inputs.
    Rectifier,
    SelfNormalizing,
    Periodic,
    Other,
}

impl Activation {
    /// A `function` of your own, with its `derivative` by the net input. Both are called in `f64`,
    /// for one neuron at a time. [`check_gradient`](crate::Network::check_gradient) tells whether
    /// they agree.
    ///
    /// A file cannot hold a function, so a network with one refuses to be saved or exported. Keep
    /// its [`parameters`](crate::Network::parameters) instead.
    ///
    /// ```
    /// use feedforward::prelude::*;
    ///
    /// let softsign = Activation::custom("softsign", |s| s / (1. + s.abs()), |s| (1. + s.abs()).powi(-2));
    /// let net = Network::from_layers([Layer::from_weights(&array![[1.]], &array![0.], softsign)?])?;
    /// assert_eq!(net.predict(&array![[3.]])?, array![[0.75]]);
    /// assert!(net.check_gradient(&array![[3.]], &array![0.], Loss::HalfSquaredError)? < 1e-7);
    /// # Ok::<(), feedforward::Error>(())
    /// ```
    pub const fn custom(
        name: &'static str,
        function: fn(f64) -> f64,
        derivative: fn(f64) -> f64,
    ) -> Self {
        Self::Custom(CustomActivation { name, function, derivative })
    }

    pub(crate) fn family(self) -> Family {
        use Activation::*;
        match self {
            Relu | LeakyRelu(_) | Elu(_) | Silu | Gelu | GeluTanh | Mish | Softplus => {
                Family::Rectifier
            }
            Clamp(low, _) | SquaredClamp(low, _) if low >= 0. => Family::Rectifier,
            Selu => Family::SelfNormalizing,
            Sine => Family::Periodic,
            Linear | Step | Sign | Sigmoid | Tanh | Softmax | LogSoftmax => Family::Other,
            Clamp(..) | SquaredClamp(..) | Exp | Custom(_) => Family::Other,
        }
    }

    /// The outputs that stand for "not this class" and "this class" in a layer of `units` neurons.
    /// A single neuron's class is that of the nearer one.
    pub(crate) fn class_levels(self, units: usize) -> [f64; 2] {
        use Activation::*;
        const UNBOUNDED: f64 = f64::INFINITY;
        // The outputs that training can reach, or draw ever nearer to.
        let [low, high] = match self {
            Sign => return [-1., 1.],
            Step | Sigmoid | Softmax | LogSoftmax => [0., 1.],
            Tanh | Sine => [-1., 1.],
            Relu | Softplus | Exp => [0., UNBOUNDED],
            LeakyRelu(factor) | Elu(factor) if factor <= 0. => [0., UNBOUNDED],
            Linear | LeakyRelu(_) | Elu(_) | Selu => [-UNBOUNDED, UNBOUNDED],
            // These dip to only −0.17 or −0.31, and a row that is drawn to the bottom stays there.
            Silu | Gelu | GeluTanh | Mish if units == 1 => [-0.1, 0.1],
            Silu | Gelu | GeluTanh | Mish => [0., UNBOUNDED],
            Clamp(low, high) => [low, high],
            SquaredClamp(low, high) => {
                [0f64.max(low).min(high).powi(2), low.abs().max(high).powi(2)]
            }
            Custom(own) => {
                let outputs = [-1., 0., 1.].map(own.function).into_iter().filter(|y| y.is_finite());
                [
                    outputs.clone().reduce(f64::min).unwrap_or(0.),
                    outputs.reduce(f64::max).unwrap_or(1.),
                ]
            }
        };
        match (low, high) {
            (..=-1., 1.0..) if units == 1 => [-1., 1.],
            (..=0., 1.0..) => [0., 1.],
            _ => [low, high],
        }
    }

    /// Checks it for a layer of `units` neurons.
    pub(crate) fn validate(self, units: usize) -> Result<()> {
        let usable = |value: f64| (value as f32).is_finite();
        match self {
            Self::LeakyRelu(slope) => {
                check::setting("LeakyRelu slope", slope, usable(slope), "a finite number")
            }
            Self::Elu(alpha) => {
                check::setting("Elu alpha", alpha, usable(alpha), "a finite number")
            }
            Self::Softmax | Self::LogSoftmax if units == 1 => Err(Error::Incompatible(format!(
                "{self} of one unit is constant: use two units, or one Sigmoid unit"
            ))),
            Self::Clamp(low, high) | Self::SquaredClamp(low, high) => {
                check::setting("low limit of a clamp", low, usable(low), "a finite number")?;
                let ordered = usable(high) && high > low;
                check::setting(
                    "high limit of a clamp",
                    high,
                    ordered,
                    "finite, and above the low limit",
                )
            }
            // The others have no parameter to check.
            Self::Linear | Self::Step | Self::Sign | Self::Sigmoid | Self::Tanh | Self::Relu => {
                Ok(())
            }
            Self::Selu | Self::Silu | Self::Gelu | Self::Softplus | Self::Sine => Ok(()),
            Self::Softmax | Self::LogSoftmax | Self::Mish | Self::GeluTanh | Self::Exp => Ok(()),
            Self::Custom(_) => Ok(()),
        }
    }
}

impl CustomActivation {
    /// Why a network with it cannot be written in any format.
    pub(crate) fn refusal(self) -> String {
        format!(
            "the activation {:?} is a function of your own, which cannot be saved or exported: keep the network's parameters instead",
            self.name
        )
    }
}

impl fmt::Display for Activation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}
