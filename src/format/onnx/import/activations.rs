//! The operators on one value: activations, and the pieces of those in `patterns.rs`.

use super::chain::Step;
use super::interpreter::Interpreter;
use super::node::shortest;
use super::row::{close, snapped};
use super::tensor::{Tensor, position};
use super::unsupported;
use crate::activation::{Activation, SELU_ALPHA, SELU_SCALE};
use crate::error::Result;

impl Interpreter<'_, '_> {
    pub fn activation(&mut self) -> Result<Tensor> {
        let (node, x) = (self.node, &self.tensor(0)?);
        let activation = match node.operator() {
            "Relu" => Activation::Relu,
            "Sigmoid" => Activation::Sigmoid,
            "Tanh" => Activation::Tanh,
            "Softplus" => Activation::Softplus,
            "Mish" => Activation::Mish,
            "Sin" => Activation::Sine,
            "LeakyRelu" => Activation::LeakyRelu(node.float("alpha", 0.01)?),
            "Elu" => Activation::Elu(node.float("alpha", 1.)?),
            "Softmax" => self.check_softmax(x).map(|()| Activation::Softmax)?,
            "LogSoftmax" => self.check_softmax(x).map(|()| Activation::LogSoftmax)?,
            "Gelu" => match node.text("approximate")? {
                None | Some(b"none") => Activation::Gelu,
                Some(b"tanh") => Activation::GeluTanh,
                Some(_) => return Err(unsupported("its approximation is not known")),
            },
            "Selu" => {
                let alpha = node.float("alpha", SELU_ALPHA)?;
                let scale = node.float("gamma", SELU_SCALE)?;
                if !(close(alpha, SELU_ALPHA) && close(scale, SELU_SCALE)) {
                    return Ok(self.activate(x, Activation::Elu(alpha))?.scaled(scale, 0.));
                }
                Activation::Selu
            }
            _ => return self.composed(x),
        };
        self.activate(x, activation)
    }

    /// The operators that are more, or less, than one of our activations.
    fn composed(&mut self, x: &Tensor) -> Result<Tensor> {
        let node = self.node;
        match node.operator() {
            "Clip" => {
                let (low, high) =
                    (self.limit("min", 1, f64::MIN)?, self.limit("max", 2, f64::MAX)?);
                self.clamp(x, low, high)
            }
            "HardSigmoid" => {
                self.clamp(&x.scaled(node.float("alpha", 0.2)?, node.float("beta", 0.5)?), 0., 1.)
            }
            "Swish" => self.stretched(x, Activation::Silu, node.float("alpha", 1.)?),
            "Celu" => match node.float("alpha", 1.)? {
                alpha if alpha > 0. => self.stretched(x, Activation::Elu(1.), alpha.recip()),
                alpha => Err(unsupported(format!("found an alpha of {alpha}, wanted one above 0"))),
            },
            "PRelu" => self.prelu(x),
            "GreaterOrEqual" => {
                let threshold = self.constant(1)?;
                let excess = self.add(x, &threshold.scaled(-1., 0.))?;
                self.activate(&excess, Activation::Step)
            }
            "Neg" => self.multiply(x, &Tensor::scalar(-1.)),
            "Exp" => self.function(Step::Activate(Activation::Exp), f64::exp, x),
            "Sqrt" => self.function(Step::Piece("Sqrt"), f64::sqrt, x),
            "Reciprocal" => self.reciprocal(x),
            "Log" => self.apply(Step::Piece("Log"), [x]),
            "Sign" => self.apply(Step::Piece("Sign"), [x]),
            "Erf" => self.apply(Step::Piece("Erf"), [x]),
            // It is not in the standard, but tf2onnx writes it for Keras's gelu.
            "Erfc" => Ok(self.apply(Step::Piece("Erf"), [x])?.scaled(-1., 1.)),
            "Greater" => {
                let threshold = self.constant(1)?;
                self.apply(Step::Piece("Greater"), [x, &threshold])
            }
            "Where" => {
                let (above, below) = (self.tensor(1)?, self.tensor(2)?);
                self.apply(Step::Piece("Where"), [x, &above, &below])
            }
            "ReduceMean" => self.reduce("ReduceMean", x.clone()),
            "ReduceLogSumExp" => self.reduce("ReduceLogSumExp", x.clone()),
            _ => Err(unsupported("it is no part of a classifier's choice of a label")),
        }
    }

    fn activate(&mut self, x: &Tensor, activation: Activation) -> Result<Tensor> {
        self.apply(Step::Activate(activation), [x])
    }

    /// f(`ratio` · x) / `ratio`
    fn stretched(&mut self, x: &Tensor, f: Activation, ratio: f64) -> Result<Tensor> {
        let y = self.activate(&x.scaled(snapped(ratio), 0.), f)?;
        self.multiply(&y, &Tensor::scalar(ratio.recip()))
    }

    fn prelu(&mut self, x: &Tensor) -> Result<Tensor> {
        let slopes = self.constant(1)?;
        if let Some(slope) = slopes.row.number() {
            return self.activate(x, Activation::LeakyRelu(slope));
        }
        // With a slope for each unit, it is the block x + (1 − slopes) ⊙ relu(−x).
        let below = self.activate(&x.scaled(-1., 0.), Activation::Relu)?;
        self.multiply(&below, &slopes.scaled(-1., 1.)).and_then(|block| self.add(x, &block))
    }

    /// A limit of a Clip, which is an attribute before opset 11 and then an input.
    fn limit(&mut self, name: &str, index: usize, default: f64) -> Result<f64> {
        let limit = self.constant_or(index, self.node.float(name, default)?)?;
        limit.row.number().ok_or_else(|| unsupported("a limit is not one number"))
    }

    pub fn clamp(&mut self, x: &Tensor, low: f64, high: f64) -> Result<Tensor> {
        let most = f64::from(f32::MAX);
        let [low, high] = [low, high].map(|limit| match limit.clamp(-most, most) {
            limit if limit.abs() < most && f64::from(limit as f32) == limit => {
                shortest(limit as f32)
            }
            limit => limit,
        });
        let is_relu = low == 0. && high == most;
        self.activate(x, if is_relu { Activation::Relu } else { Activation::Clamp(low, high) })
    }

    /// Refuses a softmax that is not over exactly one sample's values.
    fn check_softmax(&self, x: &Tensor) -> Result<()> {
        // Before opset 13, it is over all the axes from the given one on.
        let (shape, old) = (&x.shape, self.opset < 13);
        let axis = position(self.node.integer("axis", if old { 1 } else { -1 })?, shape.rank())?;
        shape.check_spanned_by(|other| other == axis || old && other > axis)
    }
}
