//! Serde for layers and networks: plain lists, whatever the layout in memory, checked when read.

use ndarray::{ArrayView1, ArrayView2, aview1};

use super::declare::{unversioned, versioned};
use super::version::Version;
use super::{Form, v1::network as v1, v2::network as v2};
use crate::activation::Activation;
use crate::check;
use crate::engine::Stage;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::init::Init;
use crate::kernel::Parameters;
use crate::layer::{Features, Layer, LayerNorm, Standardization};
use crate::loss::Loss;
use crate::network::Network;

unversioned!(Activation: v2::Activation);
unversioned!(Init: v2::Init);
unversioned!(Loss: v2::Loss);
versioned!([T: Float] Layer<T>: v1::Layer<T>);
versioned!([T: Float] Network<T>: v1::Network<T> => v2::Network<T>);

impl<T: Float> Form<Parameters<T>> for v1::Parameters<T> {
    fn of(parameters: &Parameters<T>) -> Result<Self> {
        let (outputs, inputs) = parameters.weights().dim();
        let mut weights = vec![T::zero(); parameters.count()];
        parameters.write_flat(&mut weights);
        // An optimizer's memory can overflow, and JSON would write it as null.
        if !weights.iter().all(|value| value.is_finite()) {
            let message = "a weight or an optimizer's memory of it is not finite";
            return Err(Error::Unsupported(message.into()));
        }
        let biases = weights.split_off(weights.len() - outputs);
        Ok(Self { inputs: inputs as u64, outputs: outputs as u64, weights, biases })
    }

    fn into_live(self) -> Result<Parameters<T>> {
        let (outputs, inputs): (usize, usize) = (self.outputs, self.inputs).into_live()?;
        // Before anything is allocated, so that a size cannot claim more than the data holds.
        check::count("biases", self.biases.len(), outputs)?;
        check::count("weights", self.weights.len(), inputs.saturating_mul(outputs))?;
        check::at_least_one("number of neurons in a layer", outputs)?;
        let weights = ArrayView2::from_shape((outputs, inputs), &self.weights).expect("counted");
        let biases = ArrayView1::from(&self.biases);
        Ok(Layer::from_weights(&weights, &biases, Activation::Linear)?.parameters)
    }
}

impl<T: Float> Form<Layer<T>> for v1::Layer<T> {
    fn of(layer: &Layer<T>) -> Result<Self> {
        Ok(Self {
            version: Version,
            activation: layer.activation,
            parameters: Form::of(&layer.parameters)?,
            slopes: layer.slopes().map(|slopes| slopes.to_vec()),
            connections: layer.mask.as_ref().map(|_| layer.connections().iter().copied().collect()),
        })
    }

    fn into_live(self) -> Result<Layer<T>> {
        let mut layer = Layer::plain(self.parameters.into_live()?, self.activation);
        self.activation.validate(layer.outputs())?;
        self.slopes.map_or(Ok(()), |slopes| layer.set_slopes(&ArrayView1::from(&slopes)))?;
        if let Some(connections) = self.connections {
            check::count("connections", connections.len(), layer.weights().len())?;
            let kept = ArrayView2::from_shape(layer.weights().dim(), &connections);
            layer.set_connections(&kept.expect("counted"))?;
        }
        Ok(layer)
    }
}

impl<T: Float> From<v1::Network<T>> for v2::Network<T> {
    fn from(v1::Network { version, layers, seed }: v1::Network<T>) -> Self {
        Self { version, layers, stages: None, seed }
    }
}

impl<T: Float> Form<Network<T>> for v2::Network<T> {
    fn of(network: &Network<T>) -> Result<Self> {
        let stages = network.stages.iter().map(|stage| match stage {
            Stage::Dense(_) => v2::Stage::Dense,
            Stage::LayerNorm(norm) => {
                let (gains, biases) = (norm.gains().to_vec(), norm.biases().to_vec());
                v2::Stage::LayerNorm { gains, biases, epsilon: norm.epsilon }
            }
            Stage::Standardize(scaling) => v2::Stage::Standardize {
                means: scaling.means().to_vec(),
                deviations: scaling.deviations().to_vec(),
            },
            Stage::Features(features) => v2::Stage::Features {
                layer: features.layer().clone(),
                plain: features.plain() as u64,
            },
            Stage::Activation(activation) => v2::Stage::Activation(activation),
            Stage::Dropout(rate) => v2::Stage::Dropout(rate),
            Stage::BlockStart => v2::Stage::BlockStart,
            Stage::BlockEnd => v2::Stage::BlockEnd,
        });
        let coefficients = (!network.coefficients.is_empty()).then(|| v2::Stage::Coefficients {
            values: network.coefficients.clone(),
            units: network.coefficient_units.clone(),
        });
        let stages = (!network.stages.program().is_chain || coefficients.is_some())
            .then(|| stages.chain(coefficients).collect());
        Ok(Self { version: Version, layers: network.layers().to_vec(), stages, seed: network.seed })
    }

    fn into_live(self) -> Result<Network<T>> {
        let Some(mut stages) = self.stages else {
            return Ok(Network { seed: self.seed, ..Network::from_layers(self.layers)? });
        };
        let (coefficients, units) =
            match stages.pop_if(|last| matches!(last, v2::Stage::Coefficients { .. })) {
                Some(v2::Stage::Coefficients { values, units }) => (values, units),
                _ => Default::default(),
            };
        let dense = stages.iter().filter(|stage| matches!(stage, v2::Stage::Dense)).count();
        check::count("dense stages", dense, self.layers.len())?;
        let mut layers = self.layers.into_iter();
        let live = |stage| {
            Ok(match stage {
                v2::Stage::Dense => Stage::Dense(layers.next().expect("counted above")),
                v2::Stage::LayerNorm { gains, biases, epsilon } => Stage::LayerNorm(
                    LayerNorm::from_values(&aview1(&gains), &aview1(&biases), epsilon)?,
                ),
                v2::Stage::Standardize { means, deviations } => {
                    Stage::Standardize(Standardization::new(&aview1(&means), &aview1(&deviations))?)
                }
                v2::Stage::Features { layer, plain } => {
                    Stage::Features(Features::new(layer, plain.into_live()?)?)
                }
                v2::Stage::Coefficients { .. } => {
                    return Err(Error::Malformed("a stage follows the coefficients".into()));
                }
                v2::Stage::Activation(activation) => Stage::Activation(activation),
                v2::Stage::Dropout(rate) => Stage::Dropout(rate),
                v2::Stage::BlockStart => Stage::BlockStart,
                v2::Stage::BlockEnd => Stage::BlockEnd,
            })
        };
        let stages: Vec<_> = stages.into_iter().map(live).collect::<Result<_>>()?;
        Network::assemble(stages, coefficients, self.seed)?.with_coefficient_units(units)
    }
}
