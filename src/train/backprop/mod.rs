//! Backpropagation: the delta rule carried back through the layers.
//!
//! This file has the setters, and `run.rs` and `fit.rs` do the training. `network/textbook.rs` has
//! the algorithm in plain ndarray, and `engine` has it arranged for speed.

mod fit;
mod own_loop;
mod run;
pub(crate) mod settings;
mod solve;
pub(crate) mod state;
mod steps;

use self::settings::Settings;
use self::state::State;
use super::epochs::{StopRules, stop_setters};
use super::resume::{Unfinished, keeps_run};
use crate::engine::{OptimizerState, Stepping};
use crate::float::Float;
use crate::loss::Loss;
use crate::optimizer::{Optimizer, Schedule};
use crate::random::Random;

/// Trains a [`Network`](crate::Network) by gradient descent, finding the gradient layer by layer.
///
/// For each batch of rows:
/// 1. Forward: y = f(W x + b), from the first layer to the last.
/// 2. Back: the last layer's δ = −∂L/∂y · f′(s), and each earlier one's δ = (Wᵀ δ of the next) · f′(s).
/// 3. The gradient of each layer's weights is the mean of −δ xᵀ, and the optimizer steps against it.
///
/// To read these steps as plain code, see
/// [`network/textbook.rs`](../src/feedforward/network/textbook.rs.html), which
/// [`Network::trace`](crate::Network::trace) runs.
///
/// An epoch's loss is the mean over its batches, each taken before its step, with dropout and label
/// smoothing but without penalties. The trainer keeps the optimizer's state, so a second
/// [`fit`](Self::fit) goes on as if the first had never stopped.
///
/// ```
/// use feedforward::prelude::*;
///
/// let x = array![[0., 0.], [0., 1.], [1., 0.], [1., 1.]];
/// let mut net = Network::<f32>::builder(2).layer(4, Activation::Tanh).layer(2, Activation::Softmax).seed(1).build()?;
/// Backprop::new(Adam::new(0.05)).epochs(300).fit(&mut net, &x, &[0, 1, 1, 0])?;
/// assert_eq!(net.classify(&x)?, [0, 1, 1, 0]);
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Backprop<T: Float = f32> {
    pub(crate) settings: Settings,
    pub(crate) stop: StopRules,
    pub(crate) state: State,
    pub(crate) memory: OptimizerState<T>,
    pub(crate) unfinished: Option<Box<Unfinished>>,
    pub(crate) scratch: Stepping<T>,
}

keeps_run!([T: Float] Backprop<T>);

impl<T: Float> Backprop<T> {
    /// With this optimizer: [`Sgd`](crate::Sgd), [`Adam`](crate::Adam), [`AdamW`](crate::AdamW),
    /// [`RmsProp`](crate::RmsProp) or [`Rprop`](crate::Rprop).
    pub fn new(optimizer: impl Into<Optimizer>) -> Self {
        let settings = Settings::new(optimizer.into());
        let (stop, state) = (StopRules::after(100), State::new(Random::fresh()));
        Self {
            settings,
            stop,
            state,
            memory: OptimizerState::default(),
            unfinished: None,
            scratch: Stepping::default(),
        }
    }

    fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self.scratch.checked = None;
        self
    }

    /// Default: `CrossEntropy` for a `Softmax` or `LogSoftmax` output, otherwise `HalfSquaredError`.
    pub fn loss(self, loss: Loss) -> Self {
        self.with(|settings| settings.loss = Some(loss))
    }

    /// The rows in each step; 1 is online learning. An epoch's last batch may be smaller.
    /// Default: 32, or all the rows under `Rprop`.
    pub fn batch_size(self, rows: usize) -> Self {
        self.with(|settings| settings.batch_size = rows as u64)
    }

    /// Takes one step per epoch, on all the rows.
    pub fn full_batch(self) -> Self {
        self.with(|settings| settings.batch_size = u64::MAX)
    }

    /// Whether each epoch takes the rows in a new random order. Default: yes.
    pub fn shuffle(self, shuffle: bool) -> Self {
        self.with(|settings| settings.shuffle = shuffle)
    }

    /// Replaces the optimizer's learning rate and keeps its state, for a schedule of your own.
    /// `Rprop` uses its rate only for its first step.
    pub fn set_rate(&mut self, rate: f64) {
        *self.settings.optimizer.rate_mut() = rate;
    }

    /// How the learning rate changes. Default: it does not. `Rprop` takes no other.
    pub fn schedule(self, schedule: Schedule) -> Self {
        self.with(|settings| settings.schedule = schedule)
    }

    /// How many calls of [`step`](Self::step) or its relatives make one epoch of the schedule, 1 or
    /// more. A loop of your own needs this to follow a schedule; `fit` counts for itself.
    ///
    /// ```
    /// use feedforward::prelude::*;
    ///
    /// let mut net = Network::<f64>::from_layers([Layer::new(1, 1, Activation::Linear)?])?;
    /// let mut trainer = Backprop::new(Sgd::new(1.)).schedule(Schedule::Exponential(0.5)).steps_per_epoch(2);
    /// for _ in 0..3 {
    ///     trainer.step_with_gradient(&mut net, &array![[0.]], &array![[-1.]])?;
    /// }
    /// assert_eq!(net.layers()[0].biases()[0], 1. + 1. + 0.5);
    /// # Ok::<(), feedforward::Error>(())
    /// ```
    pub fn steps_per_epoch(self, steps: usize) -> Self {
        self.with(|settings| settings.steps_per_epoch = Some(steps))
    }

    /// The textbook's forgetting factor: each step is w ← (1 − γ) w + the optimizer's change, for
    /// weights and biases alike, whatever the learning rate. γ is from 0 to below 1. Default: 0.
    ///
    /// For weight decay, which is scaled by the rate, see [`AdamW`](crate::AdamW) and [`l2`](Self::l2).
    pub fn forgetting(self, gamma: f64) -> Self {
        self.with(|settings| settings.forgetting = gamma)
    }

    /// Adds ½ λ Σ w² over weights and biases to the loss, as PyTorch's `weight_decay` does outside
    /// AdamW. Default: 0.
    pub fn l2(self, lambda: f64) -> Self {
        self.with(|settings| settings.l2 = lambda)
    }

    /// Adds λ Σ |w| over weights and biases to the loss. Default: 0.
    pub fn l1(self, lambda: f64) -> Self {
        self.with(|settings| settings.l1 = lambda)
    }

    /// In training, zeroes each output of a hidden layer with this probability, from 0 to below 1,
    /// and scales up the others to match. A hidden softmax is left whole. For a rate of each layer's
    /// own, build [dropout](crate::NetworkBuilder::dropout) into the network. Default: 0.
    pub fn dropout(self, rate: f64) -> Self {
        self.with(|settings| settings.dropout = rate)
    }

    /// Moves each target this share of the way to an even split between the classes, from 0 to
    /// below 1. For the two cross-entropies only. Default: 0.
    pub fn label_smoothing(self, share: f64) -> Self {
        self.with(|settings| settings.label_smoothing = share)
    }

    /// Scales down any gradient whose Euclidean length is over `max_norm`, before penalties are
    /// added. Default: none.
    pub fn clip_gradient(self, max_norm: f64) -> Self {
        self.with(|settings| settings.clip_norm = Some(max_norm))
    }

    /// Leaves exactly these layers unchanged; the first hidden layer is 0. A layer norm goes with the
    /// dense layer before it, or with layer 0 if there is none. Default: none.
    pub fn freeze(self, layers: impl IntoIterator<Item = usize>) -> Self {
        self.with(|settings| settings.frozen = layers.into_iter().collect())
    }

    /// Uses at most this many threads. The results are the same for any number. Default: as many of
    /// the current rayon pool's as the work pays for, or one without the `parallel` feature.
    pub fn threads(self, limit: usize) -> Self {
        self.with(|settings| settings.threads = Some(limit))
    }

    stop_setters!(100, patience);

    /// Makes shuffling and dropout the same on every run. Default: a fresh seed.
    pub fn seed(mut self, seed: u64) -> Self {
        self.state.random = Random::new(seed);
        self
    }

    /// The seed that was given or drawn.
    pub fn get_seed(&self) -> u64 {
        self.state.random.seed
    }

    /// Forgets all training, so that it can start on another network. Settings and seed stay.
    pub fn reset(&mut self) {
        (self.state, self.memory) =
            (State::new(Random::new(self.get_seed())), OptimizerState::default());
        (self.unfinished, self.scratch.checked) = (None, None);
    }
}
