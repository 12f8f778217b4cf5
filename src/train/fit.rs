//! A run with more than inputs and targets.

use ndarray::ArrayRef1;

use super::epochs::Run;
use super::network_run::{Jobs, NetworkRun};
use super::observer::{Callback, Control, Epoch, Observer};
use crate::check;
use crate::engine::Job;
use crate::engine::RowLoss;
use crate::error::{Result, in_validation};
use crate::float::Float;
use crate::inputs::{Inputs, Samples};
use crate::loss::Loss;
use crate::network::Network;
use crate::targets::Targets;

/// A run of trainer `R` on model `M` that has not started, from a trainer's `prepare`.
///
/// Add observers, and for a network sample weights or validation data; then call `run`.
///
/// ```
/// use feedforward::prelude::*;
///
/// let (x, y) = (array![[0.], [1.], [2.]], array![1., 3., 5.]);
/// let (held_x, held_y) = (array![[3.]], array![7.]);
/// let mut net = Network::<f64>::builder(1).layer(1, Activation::Linear).seed(0).build()?;
/// let history = Backprop::new(Sgd::new(0.2))
///     .epochs(1000)
///     .patience(20)
///     .prepare(&mut net, &x, &y)
///     .validation(&held_x, &held_y)
///     .on_epoch(|epoch| if epoch.loss < 1e-12 { Control::Stop } else { Control::Continue })
///     .run()?;
/// assert!(history.best_validation_loss() < Some(1e-9));
/// # Ok::<(), feedforward::Error>(())
/// ```
#[must_use = "nothing is trained until `run` is called"]
pub struct Fit<'a, R, M, T> {
    pub(crate) trainer: &'a mut R,
    pub(crate) model: &'a mut M,
    pub(crate) x: Samples<'a, T>,
    pub(crate) y: Option<Targets<'a, T>>,
    pub(crate) own_loss: Option<Box<RowLoss<'a, T>>>,
    pub(crate) weights: Option<&'a ArrayRef1<T>>,
    pub(crate) validation: Option<(Samples<'a, T>, Targets<'a, T>)>,
    pub(crate) run: Run<'a, R, M>,
    /// Whether it takes up the trainer's unfinished run, if there is one.
    pub(crate) resumes: bool,
}

impl<'a, R, M, T: Float> Fit<'a, R, M, T> {
    pub(crate) fn new(
        trainer: &'a mut R,
        model: &'a mut M,
        x: &'a (impl Inputs<T> + ?Sized),
        y: Option<Targets<'a, T>>,
    ) -> Self {
        Self {
            trainer,
            model,
            x: x.samples(),
            y,
            own_loss: None,
            weights: None,
            validation: None,
            run: Run::default(),
            resumes: false,
        }
    }

    /// Adds an observer. Pass `&mut observer` to keep it.
    pub fn observer(mut self, observer: impl Observer<R, M> + 'a) -> Self {
        self.run.observers.push(Box::new(observer));
        self
    }

    /// Calls `callback` after each epoch. It returns nothing, or a [`Control`] that may stop the run.
    pub fn on_epoch<C: Into<Control>>(self, callback: impl FnMut(&Epoch<R, M>) -> C + 'a) -> Self {
        self.observer(Callback(callback))
    }
}

impl<'a, R, T: Float> Fit<'a, R, Network<T>, T> {
    /// Makes the loss a weighted mean over the rows: a weight of 2 counts as the row given twice.
    /// Weights are finite, 0 or more, and not all 0.
    pub fn sample_weights(self, weights: &'a ArrayRef1<T>) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Data that is scored after each epoch but not learned from. Its loss has no dropout, label
    /// smoothing or penalty.
    pub fn validation(
        self,
        x: &'a (impl Inputs<T> + ?Sized),
        y: impl Into<Targets<'a, T>>,
    ) -> Self {
        Self { validation: Some((x.samples(), y.into())), ..self }
    }

    /// The run, once its data has been checked.
    pub(super) fn into_frame(self) -> NetworkRun<'a, R, T> {
        let Self { trainer, model, run, resumes, .. } = self;
        NetworkRun { trainer, model, run, resumes }
    }

    /// The checked training data and validation data, under `own_loss` if there is one.
    pub(crate) fn jobs<'j>(
        &self,
        loss: Loss,
        own_loss: Option<&'j RowLoss<'j, T>>,
        threads: Option<usize>,
    ) -> Result<Jobs<'j, T>>
    where
        'a: 'j,
    {
        let thread_limit = threads.unwrap_or(usize::MAX);
        check::at_least_one("number of threads", thread_limit)?;
        let checked = |(x, y): (Samples<'a, T>, _)| {
            x.check_on(thread_limit, self.model.inputs())?;
            let job = match own_loss {
                Some(own_loss) => self.model.job_by_row(x, y, own_loss),
                None => self.model.job_on_checked(x, y, Some(loss)),
            };
            job.map(|job| Job { thread_limit, ..job })
        };
        let mut job = checked((self.x, self.y.expect("networks are prepared with targets")))?;
        job.weights =
            self.weights.map(|weights| check::sample_weights(weights, job.rows())).transpose()?;
        Ok((job, in_validation(self.validation.map(checked))?))
    }
}

/// The `loss_with` of a [`Fit`] whose trainer can follow any gradient.
macro_rules! loss_with {
    () => {
        /// Trains on a loss of your own, in place of the trainer's. For one row, `loss` gets the
        /// outputs, the targets, and zeros in which to write its gradient by the outputs. It returns
        /// the row's loss, and the mean of these is minimised. It also scores the validation data.
        ///
        /// A row may have any number of targets, so they can carry masks, weights or the answers
        /// for several heads. `loss` may be called from several threads at once.
        ///
        /// ```
        /// use feedforward::prelude::*;
        ///
        /// // Each row's targets are a range, and only an output outside it is an error.
        /// let (x, ranges) = ([[0.], [1.]], [[1., 2.], [5., 6.]]);
        /// let mut net = Network::<f32>::builder(1).layer(1, Activation::Linear).seed(0).build()?;
        /// Backprop::new(Adam::new(0.1))
        ///     .epochs(300)
        ///     .prepare(&mut net, &x, &ranges)
        ///     .loss_with(|outputs, range, gradient| {
        ///         let excess = outputs[0] - outputs[0].clamp(range[0], range[1]);
        ///         gradient[0] = 2. * excess;
        ///         excess * excess
        ///     })
        ///     .run()?;
        /// assert!((4.99..6.01).contains(&net.predict(&[[1.]])?[[0, 0]]));
        /// # Ok::<(), feedforward::Error>(())
        /// ```
        pub fn loss_with(mut self, loss: impl Fn(&[T], &[T], &mut [T]) -> T + Sync + 'a) -> Self {
            self.own_loss = Some(Box::new(loss));
            self
        }
    };
}
pub(crate) use loss_with;

/// The `fit` and `prepare` of a trainer that learns from targets. It takes the errors of `fit`,
/// the methods' type parameters, and the model's name and type.
macro_rules! fit_methods {
    ($(#[$doc:meta])* <$($parameter:ident: $bound:path),*> $model:ident: $type:ty) => {
        #[doc = concat!("Trains `", stringify!($model), "` on the rows of `x` and their targets `y`.")]
        ///
        $(#[$doc])*
        pub fn fit<'a, $($parameter: $bound),*>(
            &'a mut self,
            $model: &'a mut $type,
            x: &'a (impl crate::inputs::Inputs<T> + ?Sized),
            y: impl Into<crate::targets::Targets<'a, T>>,
        ) -> crate::error::Result<crate::history::History> {
            self.prepare($model, x, y).run()
        }

        /// As [`fit`](Self::fit), but lets you add to the run first: observers, and for a
        /// [`Network`](crate::Network) sample weights or validation data.
        pub fn prepare<'a, $($parameter: $bound),*>(
            &'a mut self,
            $model: &'a mut $type,
            x: &'a (impl crate::inputs::Inputs<T> + ?Sized),
            y: impl Into<crate::targets::Targets<'a, T>>,
        ) -> crate::train::Fit<'a, Self, $type, T> {
            crate::train::Fit::new(self, $model, x, Some(y.into()))
        }
    };
}
pub(crate) use fit_methods;
