//! A row of neurons that share their inputs.

mod connections;
mod features;
#[cfg(feature = "linalg")]
mod least_squares;
mod norm;
mod rows;
mod standardization;

use std::fmt;

use ndarray::{Array2, ArrayRef1, ArrayRef2, ArrayView1, ArrayView2, Axis};

pub(crate) use self::features::{Features, Waves};
pub(crate) use self::norm::LayerNorm;
pub(crate) use self::rows::Signal;
pub(crate) use self::standardization::Standardization;
use crate::activation::Activation;
use crate::check;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::init::Init;
use crate::kernel::{Buffer, Neurons, Parameters, padded};
use crate::random::Random;

/// Neurons that share their inputs: y = f(β ⊙ (W x + b)).
///
/// W is `[outputs, inputs]`, so each row is one neuron. The slopes β are all 1 unless they are set.
/// Weights are always finite. `{}` prints its size, and `{:#}` or `{:#.3}` its weights too.
///
/// ```
/// use feedforward::prelude::*;
///
/// // AND and OR of the same two inputs.
/// let layer = Layer::from_weights(&array![[1., 1.], [1., 1.]], &array![-2., -1.], Activation::Step)?;
/// assert_eq!(layer.predict(&array![[0., 1.], [1., 1.]])?, array![[0., 1.], [1., 1.]]);
/// assert_eq!(layer.augmented(LastColumn::Threshold), array![[1., 1., 2.], [1., 1., 1.]]);
/// # Ok::<(), feedforward::Error>(())
/// ```
pub struct Layer<T = f32> {
    pub(crate) parameters: Parameters<T>,
    pub(crate) activation: Activation,
    /// Padded to whole cache lines.
    pub(crate) slopes: Option<Buffer<T>>,
    /// 0 for each removed connection, whose weight is always 0; 1 for the others and the biases.
    pub(crate) mask: Option<Parameters<T>>,
}

/// What the last column of an augmented weight matrix holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LastColumn {
    /// The bias: the weight of an input fixed at 1.
    Bias,
    /// The threshold: the weight of an input fixed at −1.
    Threshold,
}

impl LastColumn {
    fn input<T: Float>(self) -> T {
        if self == Self::Bias { T::one() } else { -T::one() }
    }
}

impl<T: Float> Layer<T> {
    /// A layer whose weights and biases are zero.
    ///
    /// # Errors
    /// If a size is zero or too large, or the activation is invalid for that many neurons.
    pub fn new(inputs: usize, outputs: usize, activation: Activation) -> Result<Self> {
        check::at_least_one("number of inputs", inputs)?;
        check::at_least_one("number of neurons in a layer", outputs)?;
        activation.validate(outputs)?;
        let too_large =
            || Error::TooLarge(format!("a layer of {inputs} inputs and {outputs} neurons"));
        Ok(Self::plain(Parameters::try_zeros(inputs, outputs).ok_or_else(too_large)?, activation))
    }

    /// A layer with no slopes and all its connections.
    pub(crate) fn plain(parameters: Parameters<T>, activation: Activation) -> Self {
        Self { parameters, activation, slopes: None, mask: None }
    }

    /// A layer whose weights are drawn by `init`.
    ///
    /// # Errors
    /// As [`new`](Self::new), and if `init` is invalid.
    pub fn random(
        inputs: usize,
        outputs: usize,
        activation: Activation,
        init: Init,
        seed: u64,
    ) -> Result<Self> {
        Self::drawn(inputs, outputs, activation, init, &mut Random::new(seed))
    }

    pub(crate) fn drawn(
        inputs: usize,
        outputs: usize,
        activation: Activation,
        init: Init,
        random: &mut Random,
    ) -> Result<Self> {
        init.validate()?;
        let mut layer = Self::new(inputs, outputs, activation)?;
        init.draw(activation, &mut layer.parameters, random);
        Ok(layer)
    }

    /// A layer with these `[outputs, inputs]` weights and a bias for each output.
    ///
    /// # Errors
    /// As [`new`](Self::new), and if the shapes differ or a value is not finite.
    pub fn from_weights(
        weights: &ArrayRef2<T>,
        biases: &ArrayRef1<T>,
        activation: Activation,
    ) -> Result<Self> {
        let mut layer = Self::new(weights.ncols(), weights.nrows(), activation)?;
        layer.set_weights(weights)?;
        layer.set_biases(biases)?;
        Ok(layer)
    }

    /// A layer from its augmented `[outputs, inputs + 1]` matrix.
    ///
    /// # Errors
    /// As [`from_weights`](Self::from_weights).
    pub fn from_augmented(
        matrix: &ArrayRef2<T>,
        last: LastColumn,
        activation: Activation,
    ) -> Result<Self> {
        check::not_empty("columns in the augmented matrix", matrix.ncols())?;
        check::finite("augmented matrix", matrix)?;
        let (weights, column) = matrix.view().split_at(Axis(1), matrix.ncols() - 1);
        Self::from_weights(&weights, &(&column.column(0) * last.input::<T>()), activation)
    }

    /// The number of inputs.
    #[inline(always)]
    pub fn inputs(&self) -> usize {
        self.parameters.shape.inputs
    }

    /// The number of neurons.
    #[inline(always)]
    pub fn outputs(&self) -> usize {
        self.parameters.shape.outputs
    }

    /// The function f.
    pub fn activation(&self) -> Activation {
        self.activation
    }

    /// W, `[outputs, inputs]`.
    pub fn weights(&self) -> ArrayView2<'_, T> {
        self.parameters.weights()
    }

    /// b. A neuron's threshold is minus its bias.
    pub fn biases(&self) -> ArrayView1<'_, T> {
        self.parameters.biases()
    }

    /// Each neuron's slope β, if they were set.
    pub fn slopes(&self) -> Option<ArrayView1<'_, T>> {
        self.slopes.as_ref().map(|slopes| ArrayView1::from(&slopes[..self.outputs()]))
    }

    /// W with the biases or the thresholds as one more column.
    pub fn augmented(&self, last: LastColumn) -> Array2<T> {
        let mut matrix = Array2::zeros((self.outputs(), self.inputs() + 1));
        matrix.slice_axis_mut(Axis(1), (..self.inputs()).into()).assign(&self.weights());
        matrix.column_mut(self.inputs()).scaled_add(last.input(), &self.biases());
        matrix
    }

    /// Sets W. Removed connections stay at zero.
    ///
    /// # Errors
    /// If it is not `[outputs, inputs]`, or a value is not finite.
    pub fn set_weights(&mut self, weights: &ArrayRef2<T>) -> Result<()> {
        check::count("rows of weights", weights.nrows(), self.outputs())?;
        check::count("columns of weights", weights.ncols(), self.inputs())?;
        check::finite("weights", weights)?;
        self.parameters.weights_mut().assign(weights);
        self.enforce_mask();
        Ok(())
    }

    /// Sets b.
    ///
    /// # Errors
    /// Unless there is one finite value for each neuron.
    pub fn set_biases(&mut self, biases: &ArrayRef1<T>) -> Result<()> {
        check::finite_list("biases", biases, self.outputs())?;
        self.parameters.biases_mut().assign(biases);
        Ok(())
    }

    /// Gives each neuron its own slope β, as in f(βs). Training leaves the slopes as they are.
    ///
    /// # Errors
    /// Unless there is one finite value for each neuron.
    pub fn set_slopes(&mut self, slopes: &ArrayRef1<T>) -> Result<()> {
        check::finite_list("slopes", slopes, self.outputs())?;
        let mut values = Buffer::zeros(padded::<T>(slopes.len()));
        slopes.assign_to(&mut values[..slopes.len()]);
        self.slopes = Some(values);
        Ok(())
    }

    /// The same layer in another float type.
    ///
    /// # Errors
    /// If a value is too large for that type.
    pub fn cast<U: Float>(&self) -> Result<Layer<U>> {
        let cast = |value: T| U::of(value.wide());
        let mut layer = Layer::from_weights(
            &self.weights().mapv(cast),
            &self.biases().mapv(cast),
            self.activation,
        )?;
        self.slopes().map_or(Ok(()), |slopes| layer.set_slopes(&slopes.mapv(cast)))?;
        if self.mask.is_some() {
            layer.set_connections(&self.connections())?;
        }
        Ok(layer)
    }

    /// The layer as the kernels for single rows take it.
    #[inline(always)]
    pub(crate) fn neurons(&self) -> Neurons<'_, T> {
        let (parameters, activation) = (&self.parameters, &self.activation);
        Neurons { parameters, slopes: &self.slopes, activation }
    }

    /// wⱼᵢ += stepⱼ · xᵢ, and biasⱼ += stepⱼ · `bias_input`.
    #[inline]
    pub(crate) fn learn(&mut self, steps: &[T], x: &[T], bias_input: T) {
        self.parameters.add_outer(steps, x, bias_input);
        self.enforce_mask();
    }

    /// Refuses the stand-in that a neuron's `new` makes when its size is impossible.
    pub(crate) fn check_usable(&self) -> Result<()> {
        let message = "the neuron was made with no inputs, or with too many to allocate";
        if self.inputs() > 0 { Ok(()) } else { Err(Error::Incompatible(message.into())) }
    }
}

impl<T: Float> Clone for Layer<T> {
    fn clone(&self) -> Self {
        Self {
            parameters: self.parameters.clone(),
            activation: self.activation,
            slopes: self.slopes.clone(),
            mask: self.mask.clone(),
        }
    }

    /// Does not allocate if the shapes are the same.
    fn clone_from(&mut self, source: &Self) {
        self.parameters.clone_from(&source.parameters);
        self.activation = source.activation;
        self.slopes.clone_from(&source.slopes);
        self.mask.clone_from(&source.mask);
    }
}

impl<T: Float> PartialEq for Layer<T> {
    fn eq(&self, other: &Self) -> bool {
        self.parameters == other.parameters
            && self.activation == other.activation
            && self.slopes() == other.slopes()
            && self.mask == other.mask
    }
}

impl<T: Float> fmt::Debug for Layer<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Layer")
            .field("activation", &self.activation)
            .field("weights", &format_args!("{}", self.weights()))
            .field("biases", &format_args!("{}", self.biases()))
            .field("slopes", &self.slopes().map(|slopes| slopes.to_vec()))
            .field("connections", &self.mask.as_ref().map(|_| self.connections()))
            .finish()
    }
}

impl<T: Float> fmt::Display for Layer<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (inputs, outputs, count) = (self.inputs(), self.outputs(), self.parameters.count());
        write!(f, "{inputs} -> {outputs} {}, {count} parameters", self.activation)?;
        if f.alternate() {
            for (neuron, weights) in self.weights().rows().into_iter().enumerate() {
                write!(f, "\n  neuron {neuron}: weights ")?;
                fmt::Display::fmt(&weights, f)?;
                f.write_str(", bias ")?;
                fmt::Display::fmt(&self.biases()[neuron], f)?;
            }
        }
        Ok(())
    }
}
