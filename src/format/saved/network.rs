//! A network as tensors, named as in the `nn.Sequential` of the same stages.

use std::path::Path;

use ndarray::{Array1, Array2, ArrayView1};

use super::header::FileKind;
use super::reader::{Numbers, Reader, in_tensor};
use super::writer::Writer;
use crate::activation::Activation;
use crate::check;
use crate::engine::Stage;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::format::forms::Form;
use crate::format::forms::v2::network::{Architecture, Outline, StageOutline};
use crate::layer::{Features, Layer, LayerNorm, Standardization};
use crate::network::Network;

const NORM_TENSORS: [&str; 2] = ["weight", "bias"];
const SCALING_TENSORS: [&str; 2] = ["mean", "deviation"];

impl<T: Float> Network<T> {
    /// Saves the network as a safetensors file, which PyTorch can load too.
    ///
    /// The file is replaced in one step and synced: a crash or a full disk leaves the old one whole.
    ///
    /// ```
    /// use feedforward::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("net.safetensors");
    /// let net = Network::<f32>::builder(2).layer(4, Activation::Tanh).layer(1, Activation::Sigmoid).build()?;
    /// net.save(&path)?;
    /// assert_eq!(Network::<f32>::load(&path)?, net);
    /// # Ok::<(), feedforward::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Writer::save(path.as_ref(), FileKind::Network, |writer| Ok(writer.network("", self)))
    }

    /// Loads a file made by [`save`](Self::save). Weights of the other float type are converted.
    ///
    /// # Errors
    /// If the file cannot be read, is cut off or corrupted, holds something else or is of a newer
    /// format, or a weight is too large for `T`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Reader::load(path.as_ref(), FileKind::Network, |plan, reader| reader.network("", plan))
    }
}

/// Names the stages' modules in turn. A dense layer is two modules, a linear one and its activation.
/// A residual block is one, with its stages numbered inside it.
struct ModuleNames {
    prefix: String,
    next: usize,
    /// For each open block, the length of the prefix outside it, and the number that follows it.
    outside: Vec<(usize, usize)>,
}

impl ModuleNames {
    fn new(prefix: &str) -> Self {
        Self { prefix: prefix.into(), next: 0, outside: Vec::new() }
    }

    fn next(&mut self) -> String {
        self.next += 1;
        format!("{}{}", self.prefix, self.next - 1)
    }

    /// For a stage without tensors.
    fn pass(&mut self, stage: &StageOutline) {
        match stage {
            StageOutline::BlockStart => {
                self.outside.push((self.prefix.len(), self.next + 1));
                self.prefix += &format!("{}.", std::mem::take(&mut self.next));
            }
            StageOutline::BlockEnd => {
                let (len, next) = self.outside.pop().unwrap_or((self.prefix.len(), self.next));
                self.prefix.truncate(len);
                self.next = next;
            }
            _ => self.next += 1,
        }
    }
}

impl<'a> Writer<'a> {
    pub fn network<T: Float>(&mut self, prefix: &str, network: &'a Network<T>) -> Architecture {
        let (mut names, mut layers, mut stages) =
            (ModuleNames::new(prefix), Vec::new(), Vec::new());
        for stage in network.stages.iter() {
            let mut passed = |outline| {
                names.pass(&outline);
                outline
            };
            stages.push(match stage {
                Stage::Dense(layer) => {
                    layers.push(self.layer([names.next(), names.next()], layer));
                    StageOutline::Dense
                }
                Stage::LayerNorm(norm) => {
                    self.lists(&names.next(), NORM_TENSORS, [norm.gains(), norm.biases()]);
                    StageOutline::LayerNorm { epsilon: norm.epsilon }
                }
                Stage::Standardize(scaling) => {
                    self.lists(
                        &names.next(),
                        SCALING_TENSORS,
                        [scaling.means(), scaling.deviations()],
                    );
                    StageOutline::Standardize
                }
                Stage::Features(features) => {
                    self.parameters::<T>(&names.next(), &features.layer().parameters);
                    StageOutline::Features { plain: features.plain() as u64 }
                }
                Stage::Activation(activation) => passed(StageOutline::Activation(activation)),
                Stage::Dropout(rate) => passed(StageOutline::Dropout(rate)),
                Stage::BlockStart => passed(StageOutline::BlockStart),
                Stage::BlockEnd => passed(StageOutline::BlockEnd),
            });
        }
        Architecture {
            stages: (stages.len() > layers.len()).then_some(stages),
            layers,
            coefficients: network.coefficients().iter().map(|value| value.wide()).collect(),
            coefficient_units: network.coefficient_units.clone(),
            seed: network.seed,
        }
    }

    fn layer<T: Float>(
        &mut self,
        [linear, activation]: [String; 2],
        layer: &'a Layer<T>,
    ) -> Outline {
        self.layer_parameters(&linear, &layer.parameters);
        if let Some(values) = layer.slopes() {
            self.list(format!("{activation}.slopes"), values.to_vec());
        }
        Outline {
            inputs: layer.inputs() as u64,
            outputs: layer.outputs() as u64,
            activation: layer.activation,
            connections: layer.mask.as_ref().map(|_| to_digits(&layer.connections())),
        }
    }

    fn lists<T: Float>(&mut self, module: &str, names: [&str; 2], lists: [ArrayView1<T>; 2]) {
        for (name, values) in names.into_iter().zip(lists) {
            self.list(format!("{module}.{name}"), values.to_vec());
        }
    }
}

impl Reader {
    pub fn network<T: Float>(&mut self, prefix: &str, plan: Architecture) -> Result<Network<T>> {
        let outlines = plan.stages.unwrap_or_else(|| vec![StageOutline::Dense; plan.layers.len()]);
        let dense = outlines.iter().filter(|stage| matches!(stage, StageOutline::Dense)).count();
        check::count("dense stages", dense, plan.layers.len())?;
        let (mut names, mut layers) =
            (ModuleNames::new(prefix), plan.layers.into_iter().enumerate());
        let mut stages = Vec::new();
        for outline in &outlines {
            let mut passed = |stage| {
                names.pass(outline);
                stage
            };
            stages.push(match *outline {
                StageOutline::Dense => {
                    let layer = layers.next().expect("counted above");
                    Stage::Dense(self.layer([names.next(), names.next()], layer)?)
                }
                StageOutline::LayerNorm { epsilon } => {
                    let [gains, biases] = self.lists(&names.next(), NORM_TENSORS)?;
                    Stage::LayerNorm(LayerNorm::from_values(&gains, &biases, epsilon)?)
                }
                StageOutline::Standardize => {
                    let [means, deviations] = self.lists(&names.next(), SCALING_TENSORS)?;
                    Stage::Standardize(Standardization::new(&means, &deviations)?)
                }
                StageOutline::Features { plain } => {
                    let parameters = self.parameters(&names.next(), Numbers::Finite)?;
                    let layer = Layer::plain(parameters, Activation::Linear);
                    Stage::Features(Features::new(layer, plain.into_live()?)?)
                }
                StageOutline::Activation(activation) => passed(Stage::Activation(activation)),
                StageOutline::Dropout(rate) => passed(Stage::Dropout(rate)),
                StageOutline::BlockStart => passed(Stage::BlockStart),
                StageOutline::BlockEnd => passed(Stage::BlockEnd),
            });
        }
        Network::assemble(stages, plan.coefficients.into_iter().map(T::of).collect(), plan.seed)?
            .with_coefficient_units(plan.coefficient_units)
    }

    fn layer<T: Float>(
        &mut self,
        [linear, module]: [String; 2],
        (index, outline): (usize, Outline),
    ) -> Result<Layer<T>> {
        let Outline { inputs, outputs, activation, connections } = outline;
        let (inputs, outputs): (usize, usize) = (inputs, outputs).into_live()?;
        let mut layer = Layer::plain(self.parameters(&linear, Numbers::Finite)?, activation);
        let (weight, slopes) = (format!("{linear}.weight"), format!("{module}.slopes"));
        in_tensor(&weight, check::count("rows", layer.outputs(), outputs))?;
        in_tensor(&weight, check::count("columns", layer.inputs(), inputs))?;
        activation.validate(outputs)?;
        if self.has(&slopes) {
            let values = self.list(&slopes, Numbers::Finite)?;
            in_tensor(&slopes, layer.set_slopes(&ArrayView1::from(&values)))?;
        }
        if let Some(digits) = connections {
            let bad = || format!("the connections of layer {index} do not fit its weights");
            let kept = from_digits(&digits, outputs, inputs);
            layer.set_connections(&kept.ok_or_else(|| Error::Malformed(bad()))?)?;
        }
        Ok(layer)
    }

    fn lists<T: Float>(&mut self, module: &str, names: [&str; 2]) -> Result<[Array1<T>; 2]> {
        let [first, second] =
            names.map(|name| self.list(&format!("{module}.{name}"), Numbers::Finite));
        Ok([first?.into(), second?.into()])
    }
}

/// Four connections to a digit, the first in its highest bit.
#[inline]
fn to_digits(connections: &Array2<bool>) -> String {
    let digit = |four: &[bool]| {
        let bits = four.iter().zip([8, 4, 2, 1]).map(|(&kept, bit)| u32::from(kept) * bit);
        char::from_digit(bits.sum(), 16).expect("four bits are below 16")
    };
    connections.iter().copied().collect::<Vec<_>>().chunks(4).map(digit).collect()
}

#[inline]
fn from_digits(digits: &str, outputs: usize, inputs: usize) -> Option<Array2<bool>> {
    let digits: Vec<_> =
        digits.chars().map(|digit| Some(digit.to_digit(16)? as u8)).collect::<Option<_>>()?;
    (digits.len() == (outputs * inputs).div_ceil(4)).then(|| {
        Array2::from_shape_fn((outputs, inputs), |(neuron, input)| {
            let at = neuron * inputs + input;
            digits[at / 4] & (8 >> (at % 4)) != 0
        })
    })
}
