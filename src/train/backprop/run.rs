//! Running [`Backprop`]: its checks, its single steps and one pass over the rows.

use ndarray::{ArrayRef2, Axis, aview1};

use super::Backprop;
use super::steps::Steps;
use crate::check;
use crate::engine::{Diverged, Frozen, Job, Learner, Plan, Program, Stepping};
use crate::error::{Error, Result};
use crate::float::Float;
use crate::inputs::Inputs;
use crate::kernel::formula::dropout::Dropout;
use crate::kernel::{Parameters, Shape};
use crate::loss::Loss;
use crate::network::Network;
use crate::optimizer::Schedule;
use crate::random::Random;
use crate::targets::Targets;
use crate::train::diagnosis::{explain, huge_value};
use crate::train::fit_methods;
use crate::train::sizes::Sizes;

/// The generator and Adam's powers.
type Before = (Random, (f64, f64));

impl<T: Float> Backprop<T> {
    fit_methods! {
        /// # Errors
        /// - If the data is empty, not finite or of the wrong shape, or a label is out of range.
        /// - If a setting is invalid, the loss does not suit the output layer, or the gradient would
        ///   have to pass a `Step` or `Sign` layer.
        /// - If the trainer has been used on a network of another shape and not [`reset`](Self::reset).
        /// - If training [diverges](Error::Diverged). The network then has the weights from the start
        ///   of that epoch, or under patience the best ones, and the optimizer starts afresh.
        <> net: Network<T>
    }

    /// Takes one step on all the rows of `x`, and returns their loss from before it.
    ///
    /// On one thread it allocates only when a batch is larger than any before.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), and under a schedule without
    /// [`steps_per_epoch`](Self::steps_per_epoch). If it diverges, the network is as it was. So
    /// is the trainer, unless the optimizer's own numbers overflowed: then it starts afresh.
    pub fn step<'a>(
        &mut self,
        net: &mut Network<T>,
        x: &'a (impl Inputs<T> + ?Sized),
        y: impl Into<Targets<'a, T>>,
    ) -> Result<T> {
        let job = net.job(x.samples(), y.into(), Some(self.loss_for(net)))?;
        self.single_step(net, &job).map(T::of)
    }

    /// Takes one step on the inputs `x` and targets `y` of one row, and returns its loss from
    /// before it. It stays on the calling thread, and only the first call allocates.
    ///
    /// # Errors
    /// As [`step`](Self::step).
    pub fn step_row(&mut self, net: &mut Network<T>, x: &[T], y: &[T]) -> Result<T> {
        let (x, y) = (aview1(x).insert_axis(Axis(0)), aview1(y).insert_axis(Axis(0)));
        let job = net.job(x.samples(), (&y).into(), Some(self.loss_for(net)))?;
        self.single_step(net, &Job { thread_limit: 1, ..job }).map(T::of)
    }

    /// Takes one step on a loss of your own, given its gradient by the outputs, `[rows, outputs]`.
    /// As in [`Network::backward`], the rows' parts are summed.
    ///
    /// # Errors
    /// As [`step`](Self::step), and under a setting that needs the loss itself: dropout, label
    /// smoothing or `ReduceOnPlateau`.
    pub fn step_with_gradient(
        &mut self,
        net: &mut Network<T>,
        x: &(impl Inputs<T> + ?Sized),
        output_gradient: &ArrayRef2<T>,
    ) -> Result<()> {
        self.check_needs_no_loss()?;
        let job = net.job(x.samples(), output_gradient.into(), None)?;
        self.single_step(net, &job).map(drop)
    }

    /// As [`step_with_gradient`](Self::step_with_gradient), for a gradient by the net inputs of the
    /// last activation.
    #[cfg(feature = "classic")]
    pub(crate) fn step_with_logit_gradient(
        &mut self,
        net: &mut Network<T>,
        x: &ArrayRef2<T>,
        gradient: &ArrayRef2<T>,
    ) -> Result<()> {
        self.check_needs_no_loss()?;
        let job = Job { logits: true, ..net.job(x.samples(), gradient.into(), None)? };
        self.single_step(net, &job).map(drop)
    }

    pub(super) fn check_needs_no_loss(&self) -> Result<()> {
        if self.settings.dropout > 0.
            || matches!(self.settings.schedule, Schedule::ReduceOnPlateau { .. })
        {
            return Err(Error::Incompatible(
                "the trainer's dropout and ReduceOnPlateau need the loss itself, not only its gradient".into(),
            ));
        }
        Ok(())
    }

    #[inline]
    fn single_step(&mut self, net: &mut Network<T>, job: &Job<T>) -> Result<f64> {
        // The user's gradient is of a pass without dropout.
        let drops = job.objective.loss.is_some();
        self.step_by(net, job, |stepping, learner, job, plan| {
            job.dropout.take_if(|_| !drops);
            stepping.step(learner, job, plan)
        })
    }

    /// A step for the estimators, which discard a network that diverges and so need no undoing.
    /// The weights are taken as they are. It also writes the gradient by the first inputs, as many
    /// as `by_inputs` has columns, unless the trainer clips gradients or freezes layers.
    pub(crate) fn weighted_step(
        &mut self,
        net: &mut Network<T>,
        (x, y, loss): (&ArrayRef2<T>, &ArrayRef2<T>, Loss),
        weights: Option<&ndarray::ArrayRef1<T>>,
        by_inputs: Option<&mut ndarray::Array2<T>>,
    ) -> Result<f64> {
        let job = Job::plain(x.samples(), Targets::from(y).0, Some(loss));
        let job = Job { weights: weights.map(|weights| (weights, 1.)), ..job };
        self.step_by(net, &job, |stepping, learner, job, plan| match by_inputs {
            Some(out) => {
                let out = (out.ncols(), out.as_slice_mut().expect("a new array is contiguous"));
                stepping.step_with_input_gradient(learner, job, plan, out)
            }
            None => stepping.unguarded_step(learner, job, plan),
        })
    }

    #[inline(always)]
    fn step_by(
        &mut self,
        net: &mut Network<T>,
        job: &Job<T>,
        step: impl FnOnce(
            &mut Stepping<T>,
            &mut Learner<T>,
            &mut Job<T>,
            &mut dyn Plan,
        ) -> Result<f64, Diverged>,
    ) -> Result<f64> {
        let (place, before) = self.start_step(net, job.objective.loss)?;
        let result = self.pass(net, job, (job.rows(), place), step).0;
        let diagnosis = || job.objective.loss.and_then(|_| huge_value((job.x, Some(job.targets))));
        self.end_step(result, job.rows(), before).map_err(|error| explain(error, diagnosis))
    }

    /// Checks a single step. Returns its place in the epoch, and what it changes before it can fail.
    #[inline]
    pub(super) fn start_step(
        &mut self,
        net: &Network<T>,
        loss: Option<Loss>,
    ) -> Result<((usize, usize), Before)> {
        let is_checked = |(program, own): &(Program, _)| {
            program.is_copy_of(net.stages.program()) && *own == loss
        };
        if self.scratch.checked.as_ref().is_some_and(is_checked) {
            // Only these change between steps.
            check::positive("learning rate", self.settings.optimizer.rate())?;
            self.settings.schedule.validate(self.state.epochs.saturating_add(1))?;
        } else {
            self.check(net, loss, 1)?;
            self.settings.check_single_steps()?;
            self.claim(net)?;
            self.scratch.checked = Some((net.stages.program().clone(), loss));
        }
        let place = (self.state.partial.steps, self.settings.steps_per_epoch.unwrap_or(1));
        Ok((place, (self.state.random.clone(), self.state.powers)))
    }

    /// Counts a step on this many rows, or undoes what it can of a failed one.
    #[inline]
    pub(super) fn end_step(
        &mut self,
        loss: Result<f64, Diverged>,
        rows: usize,
        before: Before,
    ) -> Result<f64> {
        match loss {
            Ok(loss) => {
                self.state.count_step(&self.settings, loss, rows);
                self.unfinished = None;
            }
            Err(Diverged::BeforeUpdate) => (self.state.random, self.state.powers) = before,
            Err(Diverged::InUpdate) => self.forget_momentum(),
        }
        loss.map_err(|_| Error::step_diverged())
    }

    pub(super) fn loss_for(&self, net: &Network<T>) -> Loss {
        self.settings.loss.unwrap_or(Loss::default_for(net.output_activation()))
    }

    /// Checks everything but the data for `epochs` more.
    #[inline]
    pub(super) fn check(&self, net: &Network<T>, loss: Option<Loss>, epochs: usize) -> Result<()> {
        let (settings, layers) = (&self.settings, net.layers());
        settings.validate(loss)?;
        settings.schedule.validate(self.state.epochs.saturating_add(epochs))?;
        settings
            .frozen
            .iter()
            .try_for_each(|&layer| check::index("frozen layer", layer, layers.len()))?;
        let (program, all_frozen) =
            (net.stages.program(), || Error::Empty { what: "layers that are not frozen" });
        program.check_differentiable(
            Frozen(&settings.frozen).lowest_trained(program).ok_or_else(all_frozen)?,
        )
    }

    /// Makes the optimizer's state for the first network, and refuses a later one that it does not fit.
    #[inline]
    pub(super) fn claim(&mut self, net: &Network<T>) -> Result<()> {
        let (settings, model) = (&self.settings, net.stages.model());
        // Any coefficients are as the biases of one more tensor.
        let coefficients =
            Shape::new::<T>(1, net.coefficients.len()).filter(|shape| shape.outputs > 0);
        let shapes = || model.tensors().map(|tensor| tensor.shape).chain(coefficients);
        let memories = settings.optimizer.memories();
        if self.state.sizes == Sizes::default() {
            let zeros = |shape: Shape| {
                (0..memories).map(|_| Parameters::try_zeros(shape.inputs, shape.outputs)).collect()
            };
            let memory: Option<_> = shapes().map(zeros).collect();
            self.memory.0 =
                memory.ok_or_else(|| Error::TooLarge("the optimizer's state".into()))?;
        }
        self.state.sizes.claim(net)?;
        let fits = |(own, shape): (&Vec<Parameters<T>>, _)| {
            own.len() == memories && own.iter().all(|memory| memory.shape == shape)
        };
        if self.memory.0.len() != shapes().count() || !self.memory.0.iter().zip(shapes()).all(fits)
        {
            return Err(Error::Incompatible(
                "the saved optimizer state does not match its network: reset the trainer".into(),
            ));
        }
        Ok(())
    }

    /// Applies the settings to the job, and lets the engine `run` it from `place`: the steps taken in
    /// this epoch, and all that it has. Also returns the last step's rate.
    #[inline(always)]
    pub(super) fn pass<R>(
        &mut self,
        net: &mut Network<T>,
        job: &Job<T>,
        (batch_size, place): (usize, (usize, usize)),
        run: impl FnOnce(&mut Stepping<T>, &mut Learner<T>, &mut Job<T>, &mut dyn Plan) -> R,
    ) -> (R, Option<f64>) {
        let Self { settings, state, memory, scratch, .. } = self;
        let has_dropout = settings.dropout > 0. || net.stages.program().has_dropout;
        let job = &mut Job {
            frozen: Frozen(&settings.frozen),
            thread_limit: settings.threads.unwrap_or(usize::MAX).min(job.thread_limit),
            dropout: has_dropout.then_some(Dropout { rate: settings.dropout, key: 0 }),
            order: state.random.order(job.rows(), settings.shuffle && batch_size < job.rows()),
            ..*job
        };
        job.objective.label_smoothing = settings.label_smoothing;
        let mut steps = Steps::new(settings, state, place, has_dropout);
        let learner =
            &mut Learner { stages: &mut net.stages, state: memory, clip_norm: settings.clip_norm };
        (run(scratch, learner, job, &mut steps), steps.rate)
    }

    /// After divergence, what the optimizer remembers would only repeat it.
    pub(super) fn forget_momentum(&mut self) {
        self.memory.0.iter_mut().flatten().for_each(|memory| memory.values.fill(T::zero()));
        self.state.powers = (1., 1.);
    }
}
