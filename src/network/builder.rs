//! Describing a network before it has weights.

use std::cell::RefCell;

use ndarray::{Array1, ArrayView1};

use super::Network;
use crate::activation::Activation;
use crate::engine::Stage;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::init::Init;
use crate::kernel::Shape;
use crate::layer::{Layer, LayerNorm, Standardization, Waves};
use crate::random::{Random, fresh_seed};

/// The description of a network, from [`Network::builder`]. Each call adds a stage after the last.
///
/// ```
/// use feedforward::prelude::*;
///
/// let net = Network::<f32>::builder(2)
///     .standardize(&[170., 70.], &[10., 15.])
///     .layer(16, Activation::Linear)
///     .residual(|block| block.layer_norm().layer(64, Activation::Gelu).layer(16, Activation::Linear))
///     .layer_norm()
///     .activation(Activation::Relu)
///     .dropout(0.1)
///     .layer(3, Activation::Softmax)
///     .build()?;
/// assert_eq!(net.layers().len(), 4); // the dense layers, in order
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct NetworkBuilder<T> {
    inputs: usize,
    /// A norm is described by its ε, and a standardisation by its means and deviations.
    stages: Vec<Stage<Dense, f64, [Array1<T>; 2], Waves>>,
    coefficients: Vec<T>,
    init: Init,
    seed: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
struct Dense {
    neurons: usize,
    activation: Activation,
    init: Option<Init>,
}

impl<T: Float> NetworkBuilder<T> {
    pub(super) fn new(inputs: usize) -> Self {
        Self { inputs, stages: Vec::new(), coefficients: Vec::new(), init: Init::Auto, seed: None }
    }

    fn with(mut self, stage: Stage<Dense, f64, [Array1<T>; 2], Waves>) -> Self {
        self.stages.push(stage);
        self
    }

    /// Adds a dense layer of `neurons`. The last one added is the output layer.
    pub fn layer(self, neurons: usize, activation: Activation) -> Self {
        self.with(Stage::Dense(Dense { neurons, activation, init: None }))
    }

    /// Adds a dense layer whose weights are drawn by an `init` of its own.
    pub fn layer_with(self, neurons: usize, activation: Activation, init: Init) -> Self {
        self.with(Stage::Dense(Dense { neurons, activation, init: Some(init) }))
    }

    /// Adds a residual block, h + block(h), of the stages that `block` adds. They must end as wide
    /// as they start, and may hold blocks of their own.
    pub fn residual(self, block: impl FnOnce(Self) -> Self) -> Self {
        block(self.with(Stage::BlockStart)).with(Stage::BlockEnd)
    }

    /// Adds PyTorch's `LayerNorm`: each row's values get a mean of 0 and a variance of 1, and then
    /// each unit a gain and a bias that are learned.
    pub fn layer_norm(self) -> Self {
        self.layer_norm_with(LayerNorm::<T>::EPSILON)
    }

    /// Adds a layer norm that adds this ε to the variance, in place of 1e-5.
    pub fn layer_norm_with(self, epsilon: f64) -> Self {
        self.with(Stage::LayerNorm(epsilon))
    }

    /// Adds an activation by itself, as after a norm or a block.
    pub fn activation(self, activation: Activation) -> Self {
        self.with(Stage::Activation(activation))
    }

    /// Adds fixed scaling, (x − mean) / deviation, with a mean and a deviation for each value. No
    /// trainer changes it. A deviation of 0, from a constant column, counts as 1.
    pub fn standardize<'a>(
        self,
        means: impl Into<ArrayView1<'a, T>>,
        deviations: impl Into<ArrayView1<'a, T>>,
    ) -> Self {
        self.with(Stage::Standardize([means.into().to_owned(), deviations.into().to_owned()]))
    }

    /// Adds the inverse of [`standardize`](Self::standardize): x · deviation + mean. As the last
    /// stage, it gives the outputs their own units while the layers work with sizes near 1.
    ///
    /// ```
    /// use feedforward::prelude::*;
    ///
    /// let net = Network::<f64>::builder(1).layer(1, Activation::Sigmoid).unstandardize(&[300.], &[8.]).build()?;
    /// assert_eq!(net.predict(&[[0.]])?, array![[0.5 * 8. + 300.]]);
    /// # Ok::<(), feedforward::Error>(())
    /// ```
    pub fn unstandardize<'a>(
        self,
        means: impl Into<ArrayView1<'a, T>>,
        deviations: impl Into<ArrayView1<'a, T>>,
    ) -> Self {
        // An invalid deviation stays as it is, for `build` to name.
        let invert =
            |value: T| if value > T::zero() && value.is_finite() { value.recip() } else { value };
        let (mut means, inverses) = (-means.into().to_owned(), deviations.into().mapv(invert));
        let valid = means.iter_mut().zip(&inverses).filter(|(_, inverse)| inverse.is_normal());
        valid.for_each(|(mean, &inverse)| *mean *= inverse);
        self.with(Stage::Standardize([means, inverses]))
    }

    /// Adds fixed random Fourier features, which help a network to learn fine detail: the `count`
    /// values sin(2π B x), then their cosines. Each entry of B is drawn from a normal distribution
    /// whose deviation is `scale`, in cycles per unit of input. No trainer changes them.
    pub fn fourier_features(self, count: usize, scale: f64) -> Self {
        self.with(Stage::Features(Waves::Fourier { count, scale }))
    }

    /// Makes the network exactly periodic in some inputs, each given as `(index, period)`. The other
    /// inputs pass as they are, and come first. Then come sin(2π k x / period) for each periodic
    /// input and each k from 1 to `harmonics`, and then their cosines.
    ///
    /// ```
    /// use feedforward::prelude::*;
    ///
    /// let net = Network::<f64>::builder(2).periodic_features(&[(0, 5.)], 3).layer(1, Activation::Tanh).build()?;
    /// let y = net.predict(&[[1., 0.5], [6., 0.5]])?;
    /// assert!((y[[0, 0]] - y[[1, 0]]).abs() < 1e-12);
    /// # Ok::<(), feedforward::Error>(())
    /// ```
    pub fn periodic_features(self, periods: &[(usize, f64)], harmonics: usize) -> Self {
        self.with(Stage::Features(Waves::Periodic { periods: periods.to_vec(), harmonics }))
    }

    /// Gives the network the unknown coefficients of an equation, at these first guesses. They play
    /// no part in its outputs. Conditions read them, and they are learned and saved with the weights.
    ///
    /// Each is learned in units of about the size of its guess, or of 1 if that is 0. So a guess
    /// should have the right order of magnitude.
    pub fn coefficients(self, guesses: &[T]) -> Self {
        Self { coefficients: guesses.to_vec(), ..self }
    }

    /// Adds dropout: under [`Backprop`](crate::Backprop) or on a [`Tape`](crate::Tape), each value
    /// is zeroed with this probability, from 0 to below 1, and the others are scaled up to match.
    /// After a layer it takes the place of the [trainer's rate](crate::Backprop::dropout).
    pub fn dropout(self, rate: f64) -> Self {
        self.with(Stage::Dropout(rate))
    }

    /// How the weights are drawn in every layer that has no `init` of its own. Default:
    /// [`Init::Auto`], which also divides the last weights of each of n residual blocks by √n, so
    /// that their sum does not grow with the depth.
    pub fn init(self, init: Init) -> Self {
        Self { init, ..self }
    }

    /// Makes the weights the same on every run. Default: a fresh seed, which [`Network::seed`] tells.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Draws the weights.
    ///
    /// # Errors
    /// If there is no dense layer, a size is zero or does not fit the stage before, a setting is
    /// invalid, or the network is too large to allocate.
    pub fn build(&self) -> Result<Network<T>> {
        self.check_memory()?;
        let seed = self.seed.unwrap_or_else(fresh_seed);
        let (random, mut stages) = (RefCell::new(Random::new(seed)), Vec::new());
        for (at, (inputs, stage)) in self.widths().zip(&self.stages).enumerate() {
            stages.push(stage.clone().try_map(
                |dense| self.draw(at, inputs, dense, &mut random.borrow_mut()),
                |epsilon| LayerNorm::new(inputs, epsilon),
                |[means, deviations]| {
                    crate::check::count("means", means.len(), inputs)?;
                    let column = deviations.view().insert_axis(ndarray::Axis(1));
                    crate::check::each("deviations", &column, "0 or more", |value| {
                        value >= T::zero()
                    })?;
                    Standardization::new(&means, &deviations)
                },
                |waves| waves.build(inputs, &mut random.borrow_mut()),
            )?);
        }
        Network::assemble(stages, self.coefficients.clone(), Some(seed))
    }

    /// The number of values that each stage gets.
    fn widths(&self) -> impl Iterator<Item = usize> + Clone {
        self.stages.iter().scan(self.inputs, |width, stage| {
            let outputs = match stage {
                Stage::Dense(dense) => dense.neurons,
                Stage::Features(waves) => waves.outputs(*width),
                _ => *width,
            };
            Some(std::mem::replace(width, outputs))
        })
    }

    /// Asked for all at once, the system refuses what it would promise layer by layer.
    fn check_memory(&self) -> Result<()> {
        let sizes = self.widths().zip(&self.stages).filter_map(|(inputs, stage)| match stage {
            Stage::Dense(dense) => Some((inputs, dense.neurons)),
            Stage::Features(waves) => Some((inputs, waves.outputs(inputs))),
            _ => None,
        });
        let values = sizes.clone().try_fold(0usize, |sum, (inputs, neurons)| {
            sum.checked_add(Shape::new::<T>(inputs, neurons)?.len::<T>())
        });
        let mut probe = Vec::<T>::new();
        if values.is_none_or(|values| probe.try_reserve_exact(values).is_err()) {
            let count: f64 =
                sizes.map(|(inputs, neurons)| (inputs as f64 + 1.) * neurons as f64).sum();
            return Err(Error::TooLarge(format!("a network of {count:.3e} parameters")));
        }
        drop(std::hint::black_box(probe));
        Ok(())
    }

    /// The layer at place `at` of the stages.
    fn draw(
        &self,
        at: usize,
        inputs: usize,
        dense: Dense,
        random: &mut Random,
    ) -> Result<Layer<T>> {
        let init = dense.init.unwrap_or(self.init);
        let mut following =
            self.stages[at + 1..].iter().take_while(|stage| !matches!(stage, Stage::Dense(_)));
        // The weights are drawn to suit the activation that their sums will meet.
        let met = match following.clone().find(|stage| !matches!(stage, Stage::LayerNorm(_))) {
            Some(&Stage::Activation(later)) if dense.activation == Activation::Linear => later,
            _ => dense.activation,
        };
        let index =
            self.stages[..at].iter().filter(|stage| matches!(stage, Stage::Dense(_))).count();
        let mut layer = Layer::<T>::drawn(
            inputs,
            dense.neurons,
            met,
            init.at_layer(index, inputs, met),
            random,
        )?;
        layer.activation = dense.activation;
        if init == Init::Auto && following.any(|stage| matches!(stage, Stage::BlockEnd)) {
            let blocks =
                self.stages.iter().filter(|stage| matches!(stage, Stage::BlockEnd)).count();
            layer
                .parameters
                .weights_mut()
                .mapv_inplace(|weight: T| weight / T::of((blocks as f64).sqrt()));
        }
        Ok(layer)
    }
}
