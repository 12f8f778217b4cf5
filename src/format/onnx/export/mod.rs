//! Writing a network as an ONNX graph.

mod columns;
mod estimator;
mod file;
mod graph;
mod strings;

use std::f64::consts::FRAC_1_SQRT_2;
use std::path::Path;

use self::graph::{Graph, float, integer};
use crate::activation::{Activation, GELU_TANH_CUBIC, GELU_TANH_SCALE};
use crate::engine::Stage;
use crate::error::Result;
use crate::float::Float;
use crate::format::bytes::Precision;
use crate::layer::{Features, Layer};
use crate::network::Network;

impl<T: Float> Network<T> {
    /// Saves the network as an ONNX model of opset 17, from `input`, `[batch, inputs]`, to `output`,
    /// `[batch, outputs]`, in the network's float type. The file is replaced in one step and synced.
    ///
    /// ONNX Runtime has no `f64` kernels for `Elu`, `Selu`, `Gelu`, `Softplus` and `Mish`, so the graph
    /// computes those in `f32`. ONNX holds the parameters of `LeakyRelu` and `Elu` as `f32`.
    ///
    /// ```
    /// use feedforward::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("net.onnx");
    /// let net = Network::<f32>::builder(2).layer(4, Activation::Gelu).layer(3, Activation::Softmax).build()?;
    /// net.save_onnx(&path)?;
    /// assert_eq!(Network::<f32>::load_onnx(&path)?, net);
    /// # Ok::<(), feedforward::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be written, or would be over ONNX's limit of 2 GiB, or an activation is
    /// [your own](Activation::custom).
    pub fn save_onnx(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut graph = Graph::default();
        let input = graph.input::<T>(self.inputs(), String::new());
        graph.network("", self, input);
        graph.output::<T>("output", self.outputs());
        graph.save(path.as_ref())
    }
}

impl<'a> Graph<'a> {
    fn network<T: Float>(&mut self, prefix: &str, network: &'a Network<T>, x: String) -> String {
        let (mut layers, mut skipped) = (0, Vec::new());
        network.stages.iter().enumerate().fold(x, |x, (index, stage)| {
            let name = |part: &str| format!("{prefix}stage_{index}.{part}");
            match stage {
                Stage::Dense(layer) => {
                    layers += 1;
                    self.layer(&format!("{prefix}layer_{}", layers - 1), layer, &x)
                }
                Stage::LayerNorm(norm) => {
                    let gains = self.list(name("weight"), &norm.gains().to_vec());
                    let biases = self.list(name("bias"), &norm.biases().to_vec());
                    let epsilon = vec![float("epsilon", norm.epsilon)];
                    self.node_with("LayerNormalization", &[x, gains, biases], epsilon)
                }
                Stage::Standardize(scaling) => {
                    let (means, deviations) = (scaling.means(), scaling.deviations());
                    let centred = self.with_list("Sub", &x, &name("mean"), &means.to_vec());
                    self.with_list("Div", &centred, &name("deviation"), &deviations.to_vec())
                }
                Stage::Features(features) => self.features(&name("features"), features, &x),
                Stage::Activation(activation) => self.activation::<T>(activation, &x),
                Stage::Dropout(_) => x,
                Stage::BlockStart => {
                    skipped.push(x.clone());
                    x
                }
                Stage::BlockEnd => self.node("Add", &[skipped.pop().expect("it has a start"), x]),
            }
        })
    }

    fn layer<T: Float>(&mut self, name: &str, layer: &'a Layer<T>, x: &str) -> String {
        let weights = self.weights(format!("{name}.weight"), &layer.parameters);
        let biases = self.list(format!("{name}.bias"), &layer.biases().to_vec());
        let mut s = self.node_with("Gemm", &[x, &weights, &biases], vec![integer("transB", 1)]);
        if let Some(slopes) = layer.slopes() {
            s = self.with_list("Mul", &s, &format!("{name}.slopes"), &slopes.to_vec());
        }

        self.activation::<T>(layer.activation, &s)
    }

    fn features<T: Float>(&mut self, name: &str, features: &'a Features<T>, x: &str) -> String {
        let sums = self.layer(name, features.layer(), x);
        let sines = self.node("Sin", &[&sums]);
        if features.plain() == 0 {
            return sines;
        }
        let [plain, waves] = [(sums, true), (sines, false)].map(|(values, is_plain)| {
            let keeps = |unit| T::of(f64::from((unit < features.plain()) == is_plain));
            let mask: Vec<_> = (0..features.layer().outputs()).map(keeps).collect();
            let part = if is_plain { "plain" } else { "waves" };
            self.with_list("Mul", &values, &format!("{name}.{part}"), &mask)
        });
        self.node("Add", &[plain, waves])
    }

    fn activation<T: Float>(&mut self, activation: Activation, s: &str) -> String {
        match activation {
            // ONNX Runtime has these operators only in `f32`.
            Activation::Elu(_)
            | Activation::Selu
            | Activation::Gelu
            | Activation::Softplus
            | Activation::Mish
                if Precision::of::<T>() == Precision::Double =>
            {
                let s = self.cast::<f32>(s);
                let y = self.activation::<f32>(activation, &s);
                self.cast::<T>(&y)
            }
            Activation::Linear => s.into(),
            // ONNX's Sign gives 0 at 0, where ours fires.
            Activation::Sign => {
                let sign = self.node("Sign", &[s]);
                let raised = self.with_scalar::<T>("Add", &sign, 0.5);
                self.node("Sign", &[&raised])
            }
            Activation::Step => {
                let sign = self.activation::<T>(Activation::Sign, s);
                self.node("Relu", &[&sign])
            }
            Activation::Sigmoid => self.node("Sigmoid", &[s]),
            Activation::Tanh => self.node("Tanh", &[s]),
            Activation::Relu => self.node("Relu", &[s]),
            Activation::LeakyRelu(slope) => {
                self.node_with("LeakyRelu", &[s], vec![float("alpha", slope)])
            }
            Activation::Elu(depth) => self.node_with("Elu", &[s], vec![float("alpha", depth)]),
            Activation::Selu => self.node("Selu", &[s]),
            // ONNX Runtime 1.19 to 1.23 fuses s · σ(s) into an operator that it has only in `f32`.
            Activation::Silu if Precision::of::<T>() == Precision::Double => {
                let (gate, negated) = (self.node("Sigmoid", &[s]), self.node("Neg", &[s]));
                let product = self.node("Mul", &[&negated, &gate]);
                self.node("Neg", &[&product])
            }
            Activation::Silu => {
                let gate = self.node("Sigmoid", &[s]);
                self.node("Mul", &[s, &gate])
            }
            Activation::Gelu => {
                let scaled = self.with_scalar::<T>("Mul", s, FRAC_1_SQRT_2);
                let erf = self.node("Erf", &[&scaled]);
                let twice = self.with_scalar::<T>("Add", &erf, 1.);
                let gate = self.with_scalar::<T>("Mul", &twice, 0.5);
                self.node("Mul", &[s, &gate])
            }
            Activation::Softplus => self.node("Softplus", &[s]),
            Activation::Sine => self.node("Sin", &[s]),
            Activation::Exp => self.node("Exp", &[s]),
            Activation::Clamp(low, high) => {
                let (low, high) = (self.scalar::<T>(low), self.scalar::<T>(high));
                self.node("Clip", &[s, &low, &high])
            }
            Activation::SquaredClamp(low, high) => {
                let clamped = self.activation::<T>(Activation::Clamp(low, high), s);
                self.node("Mul", &[&clamped, &clamped])
            }
            Activation::Mish => {
                let softplus = self.node("Softplus", &[s]);
                let gate = self.node("Tanh", &[&softplus]);
                self.node("Mul", &[s, &gate])
            }
            Activation::GeluTanh => {
                let square = self.node("Mul", &[s, s]);
                let cube = self.node("Mul", &[&square, s]);
                let term = self.with_scalar::<T>("Mul", &cube, GELU_TANH_CUBIC);
                let sum = self.node("Add", &[s, &term]);
                let argument = self.with_scalar::<T>("Mul", &sum, GELU_TANH_SCALE);
                let tanh = self.node("Tanh", &[&argument]);
                let twice = self.with_scalar::<T>("Add", &tanh, 1.);
                let gate = self.with_scalar::<T>("Mul", &twice, 0.5);
                self.node("Mul", &[s, &gate])
            }
            Activation::Custom(own) => {
                self.refusal.get_or_insert(own.refusal());
                s.into()
            }
            Activation::Softmax => self.node_with("Softmax", &[s], vec![integer("axis", 1)]),
            Activation::LogSoftmax => self.node_with("LogSoftmax", &[s], vec![integer("axis", 1)]),
        }
    }
}
