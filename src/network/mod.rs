//! Stages that feed one another.

mod backward;
mod builder;
mod coefficients;
mod derivatives;
mod display;
mod forward;
mod jacobian;
mod surgery;
mod tape;
mod textbook;
mod trace;

use ndarray::{Array1, ArrayRef1, ArrayRef2};

pub use builder::NetworkBuilder;
pub(crate) use forward::largest;
pub use tape::Backward;
pub use trace::{LayerTrace, Trace};

use crate::activation::Activation;
use crate::check;
use crate::engine::{OwnedStage, Stage, Stages};
use crate::error::Result;
use crate::float::Float;
use crate::kernel::Parameters;
use crate::layer::{Features, Layer, LayerNorm, Standardization};

/// A multilayer feedforward network: each [`Layer`]'s outputs are the next one's inputs. Between
/// the layers, the [builder](NetworkBuilder) can put other stages, such as norms and residual blocks.
///
/// `{}` prints a table of its stages, and `{:#}` or `{:#.3}` every weight too.
///
/// ```
/// use feedforward::prelude::*;
///
/// let net = Network::<f32>::builder(2).layer(4, Activation::Tanh).layer(1, Activation::Sigmoid).seed(1).build()?;
/// assert_eq!(net.parameter_count(), (2 + 1) * 4 + (4 + 1));
/// assert_eq!(net.predict(&array![[0., 0.]])?, array![[0.5]]); // biases start at zero
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Debug)]
pub struct Network<T: Float = f32> {
    pub(crate) stages: Stages<T>,
    pub(crate) coefficients: Vec<T>,
    /// Trainers see each coefficient divided by its unit, which gives it the size of a weight.
    pub(crate) coefficient_units: Vec<f64>,
    pub(crate) seed: Option<u64>,
}

impl<T: Float> Network<T> {
    /// Starts describing a network with this many inputs.
    pub fn builder(inputs: usize) -> NetworkBuilder<T> {
        NetworkBuilder::new(inputs)
    }

    /// A network of layers made by hand.
    ///
    /// # Errors
    /// If there is none, or one's inputs do not match the outputs of the one before.
    pub fn from_layers(layers: impl IntoIterator<Item = Layer<T>>) -> Result<Self> {
        Self::from_stages(layers.into_iter().map(Stage::Dense))
    }

    pub(crate) fn from_stages(stages: impl IntoIterator<Item = OwnedStage<T>>) -> Result<Self> {
        Stages::new(stages).map(Self::of_stages)
    }

    /// A network of all its parts, which are checked.
    pub(crate) fn assemble(
        stages: Vec<OwnedStage<T>>,
        coefficients: Vec<T>,
        seed: Option<u64>,
    ) -> Result<Self> {
        let mut network = Self { seed, ..Self::from_stages(stages)? };
        network.set_coefficients(&coefficients)?;
        Ok(network)
    }

    pub(crate) fn of_stages(stages: Stages<T>) -> Self {
        Self { stages, coefficients: Vec::new(), coefficient_units: Vec::new(), seed: None }
    }

    /// A copy of each stage, from which [`from_stages`](Self::from_stages) makes another network.
    pub(crate) fn to_stages(&self) -> impl Iterator<Item = OwnedStage<T>> {
        self.stages.iter().map(|stage| {
            stage.map(Layer::clone, LayerNorm::clone, Standardization::clone, Features::clone)
        })
    }

    /// The number of inputs.
    #[inline]
    pub fn inputs(&self) -> usize {
        self.stages.program().inputs
    }

    /// The number of outputs.
    #[inline]
    pub fn outputs(&self) -> usize {
        self.stages.program().outputs
    }

    /// The dense layers, from the first hidden one to the output layer, with those inside blocks.
    pub fn layers(&self) -> &[Layer<T>] {
        &self.stages.layers
    }

    #[inline]
    pub(crate) fn output_activation(&self) -> Activation {
        self.stages.program().output_activation()
    }

    /// The seed that the builder drew the first weights from. It plays no part in `==`.
    pub fn seed(&self) -> Option<u64> {
        self.seed
    }

    fn layer_mut(&mut self, index: usize) -> Result<&mut Layer<T>> {
        check::index("layer", index, self.stages.layers.len())?;
        Ok(&mut self.stages.layers[index])
    }

    /// Sets one layer's `[outputs, inputs]` weights.
    ///
    /// # Errors
    /// If there is no such layer, and as [`Layer::set_weights`].
    pub fn set_weights(&mut self, layer: usize, weights: &ArrayRef2<T>) -> Result<()> {
        self.layer_mut(layer)?.set_weights(weights)
    }

    /// Sets one layer's biases.
    ///
    /// # Errors
    /// If there is no such layer, and as [`Layer::set_biases`].
    pub fn set_biases(&mut self, layer: usize, biases: &ArrayRef1<T>) -> Result<()> {
        self.layer_mut(layer)?.set_biases(biases)
    }

    /// Sets the slopes of one layer's neurons.
    ///
    /// # Errors
    /// If there is no such layer, and as [`Layer::set_slopes`].
    pub fn set_slopes(&mut self, layer: usize, slopes: &ArrayRef1<T>) -> Result<()> {
        self.layer_mut(layer)?.set_slopes(slopes)
    }

    /// The number of weights and biases, with the gains and biases of layer norms.
    pub fn parameter_count(&self) -> usize {
        self.stages.model().tensors().map(Parameters::count).sum()
    }

    /// All parameters in PyTorch's order, stage by stage: a layer's weights row by row and then its
    /// biases, or a norm's gains and then its biases.
    pub fn parameters(&self) -> Array1<T> {
        let (model, mut flat) = (self.stages.model(), vec![T::zero(); self.parameter_count()]);
        let mut rest = &mut flat[..];
        for tensor in model.program.tensor_order().map(|index| model.tensor(index)) {
            tensor.write_flat(rest.split_off_mut(..tensor.count()).unwrap_or_default());
        }
        flat.into()
    }

    /// Sets all parameters, in the order of [`parameters`](Self::parameters). Removed
    /// connections stay at zero.
    ///
    /// # Errors
    /// If their number is not [`parameter_count`](Self::parameter_count), or one is not finite.
    pub fn set_parameters(&mut self, parameters: &ArrayRef1<T>) -> Result<()> {
        check::finite_list("parameters", parameters, self.parameter_count())?;
        let parameters = parameters.as_standard_layout();
        self.stages.read_flat(parameters.as_slice().expect("in standard layout"));
        Ok(())
    }

    /// Moves each weight and bias this `share` τ of the way to `other`'s: w ← (1 − τ) w + τ w′.
    ///
    /// This is the soft update of a target network, or a running average of weights; `clone_from`
    /// is the hard update. Neither allocates. Removed connections stay at zero.
    ///
    /// # Errors
    /// If the layers or norms differ in number or size, or `share` is not from 0 to 1.
    pub fn move_towards(&mut self, other: &Self, share: f64) -> Result<()> {
        check::closed_fraction("share", share)?;
        check::count(
            "layers in the other network",
            other.stages.layers.len(),
            self.stages.layers.len(),
        )?;
        check::count("inputs of the other network", other.inputs(), self.inputs())?;
        for (own, other) in self.stages.layers.iter().zip(&other.stages.layers) {
            check::count(
                "neurons in a layer of the other network",
                other.outputs(),
                own.outputs(),
            )?;
        }
        check::count(
            "layer norms in the other network",
            other.stages.norms.len(),
            self.stages.norms.len(),
        )?;
        for (own, other) in self.stages.norms.iter().zip(&other.stages.norms) {
            check::count("units in a layer norm of the other network", other.units(), own.units())?;
        }
        let (keep, share) = (T::of(1. - share), T::of(share));
        for (own, other) in self.stages.tensors_mut().0.zip(other.stages.model().tensors()) {
            for (weight, &goal) in own.values.iter_mut().zip(&*other.values) {
                // The two factors are rounded, so their sum could carry a weight to infinity.
                *weight = (keep * *weight + share * goal).min(T::max_value()).max(T::min_value());
            }
        }
        self.stages.enforce_masks();
        Ok(())
    }

    /// The same network in another float type.
    ///
    /// # Errors
    /// If a value is too large for that type.
    pub fn cast<U: Float>(&self) -> Result<Network<U>> {
        let stages = self.stages.iter().map(|stage| {
            stage.try_map(Layer::cast, LayerNorm::cast, Standardization::cast, Features::cast)
        });
        let coefficients = self.coefficients.iter().map(|value| U::of(value.wide())).collect();
        Network::assemble(stages.collect::<Result<_>>()?, coefficients, self.seed)?
            .with_coefficient_units(self.coefficient_units.clone())
    }
}

impl<T: Float> Clone for Network<T> {
    fn clone(&self) -> Self {
        Self {
            stages: self.stages.clone(),
            coefficients: self.coefficients.clone(),
            coefficient_units: self.coefficient_units.clone(),
            ..*self
        }
    }

    /// Does not allocate if the shapes are the same.
    fn clone_from(&mut self, source: &Self) {
        self.stages.clone_from(&source.stages);
        self.coefficients.clone_from(&source.coefficients);
        self.coefficient_units.clone_from(&source.coefficient_units);
        self.seed = source.seed;
    }
}

impl<T: Float> PartialEq for Network<T> {
    fn eq(&self, other: &Self) -> bool {
        self.stages == other.stages
            && self.coefficients == other.coefficients
            && self.coefficient_units == other.coefficient_units
    }
}
