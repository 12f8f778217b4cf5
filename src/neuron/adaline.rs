//! Widrow and Hoff's adaptive linear neuron.

use super::{neuron, random_unit, unit};
use crate::activation::Activation;
use crate::check;
use crate::error::Result;
use crate::float::Float;
use crate::inputs::Inputs;
use crate::layer::Layer;

/// A neuron that learns on its linear output y = w·x + b, and classifies by that output's sign.
///
/// [`DeltaRule`](crate::DeltaRule) trains it; [`Neuron`](crate::Neuron) has its other methods.
///
/// ```
/// use feedforward::prelude::*;
///
/// let x = array![[0., 0.], [0., 1.], [1., 0.], [1., 1.]];
/// let or = [0, 1, 1, 1];
/// let mut adaline = Adaline::new(2);
/// DeltaRule::new(0.1).epochs(100).fit(&mut adaline, &x, &or)?;
/// assert_eq!(adaline.classify(&x)?, or);
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Adaline<T: Float = f64> {
    pub(crate) layer: Layer<T>,
}

neuron!(Adaline, [Activation::Linear]);

impl<T: Float> Adaline<T> {
    /// With its weights and bias at zero.
    pub fn new(inputs: usize) -> Self {
        Self { layer: unit(inputs, Activation::Linear) }
    }

    /// With its weights and bias uniform within ±0.5.
    pub fn random(inputs: usize, seed: u64) -> Self {
        Self { layer: random_unit(inputs, Activation::Linear, 0.5, seed) }
    }

    /// The adaline with the least squared error on this data, in closed form.
    ///
    /// # Errors
    /// As [`Layer::least_squares`], which also says what collinear inputs give.
    #[cfg(feature = "linalg")]
    pub fn least_squares(x: &ndarray::ArrayRef2<T>, y: &ndarray::ArrayRef1<T>) -> Result<Self> {
        Ok(Self { layer: Layer::least_squares(x, &y.view().insert_axis(ndarray::Axis(1)))? })
    }

    /// For each row of `x`, class 1 if the output is 0 or more, and otherwise class 0, as
    /// [`Network::classify`](crate::Network::classify) gives them. In training, those classes stand
    /// for the targets 1 and −1.
    ///
    /// # Errors
    /// If `x` has another number of columns, or an output is NaN.
    pub fn classify(&self, x: &(impl Inputs<T> + ?Sized)) -> Result<Vec<usize>> {
        let outputs = self.layer.predict(x)?;
        check::each("outputs", &outputs, "a number", |y| !y.is_nan())?;
        Ok(outputs.iter().map(|&y| usize::from(y >= T::zero())).collect())
    }
}
