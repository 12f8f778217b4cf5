//! A whole run of [`Backprop`].

use super::Backprop;
use crate::check;
use crate::engine::to_row_major;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::history::History;
use crate::inputs::{Inputs, Samples};
use crate::loss::Loss;
use crate::network::Network;
use crate::optimizer::Schedule;
use crate::train::epochs::{Aim, Outcome, StopRules};
use crate::train::fit::{Fit, loss_with};
use crate::train::network_run::{Data, NetworkRun};

/// Data whose rows are not contiguous is copied for shuffling, if it takes no more than this.
const COPY_LIMIT_BYTES: usize = 64 << 20;

impl<'a, T: Float> Fit<'a, Backprop<T>, Network<T>, T> {
    loss_with!();

    /// Trains the network.
    ///
    /// # Errors
    /// As [`Backprop::fit`].
    pub fn run(mut self) -> Result<History> {
        let own_loss = self.own_loss.take();
        let (loss, threads) = (self.trainer.loss_for(self.model), self.trainer.settings.threads);
        let jobs = self.jobs(loss, own_loss.as_deref(), threads)?;
        let ((mut job, validation), data, mut frame) = (jobs, Data::Rows(&jobs), self.into_frame());
        let (stop, batch_size) = frame.begin(data, job.rows(), job.objective.loss)?;

        let copy = row_major_copy(&job.x);
        job.x = copy.as_ref().map_or(job.x, Inputs::samples);
        let mut spare = frame.trainer.scratch.spare.take().map(Network::of_stages);
        let steps = job.rows().div_ceil(batch_size);
        let result = frame.repeat(&mut spare, data, (stop, Aim::Descend), |trainer, net, _| {
            let (loss, rate) = trainer.pass(
                net,
                &job,
                (batch_size, (0, steps)),
                |stepping, learner, job, plan| stepping.epoch(learner, job, batch_size, plan),
            );
            let validation_loss = validation.map(|job| trainer.scratch.loss(&net.stages, &job));
            let loss = loss.unwrap_or(f64::NAN);
            trainer.end_epoch(Outcome { loss, validation_loss, rate, converged: false })
        });
        frame.trainer.scratch.spare = spare.map(|net| net.stages);
        frame.trainer.end_run(result)
    }
}

impl<T: Float> Backprop<T> {
    /// Moves the schedule on, unless the epoch failed.
    pub(super) fn end_epoch(&mut self, outcome: Outcome) -> Outcome {
        let watched = outcome.validation_loss.unwrap_or(outcome.loss);
        if outcome.loss.is_finite() && watched.is_finite() {
            self.state.count_epoch(&self.settings, watched);
        }
        outcome
    }

    pub(super) fn end_run(&mut self, result: Result<History>) -> Result<History> {
        if matches!(result, Err(Error::Diverged { .. })) {
            self.forget_momentum();
        }
        result
    }
}

impl<T: Float> NetworkRun<'_, Backprop<T>, T> {
    /// Checks and admits a run on this many rows. Returns its rules and its batch size.
    pub(super) fn begin(
        &mut self,
        data: Data<T>,
        rows: usize,
        loss: Option<Loss>,
    ) -> Result<(StopRules, usize)> {
        let (stop, settings) = (self.stop_rules(), &self.trainer.settings);
        stop.validate(data.has_validation())?;
        let batch_size = settings.batch_size.min(rows as u64) as usize;
        check::at_least_one("batch size", batch_size)?;
        if settings.optimizer.needs_full_batch() && batch_size < rows {
            return Err(Error::setting("batch size", batch_size, "a full batch under Rprop"));
        }
        let done = self.taken_up().map_or(0, |run| run.history.epochs());
        self.trainer.check(self.model, loss, stop.epochs.saturating_sub(done))?;
        self.admit(data)?;
        self.trainer.claim(self.model)?;
        Ok((stop, batch_size))
    }

    /// A trainer that was copied in the middle of a run has no record of that run. Resumed under a
    /// schedule that has an end, it goes on to that end.
    fn stop_rules(&self) -> StopRules {
        let Backprop { settings, state, stop, .. } = &*self.trainer;
        match settings.schedule {
            Schedule::Cosine { epochs, .. }
                if self.resumes
                    && self.taken_up().is_none()
                    && (1..epochs).contains(&state.epochs) =>
            {
                StopRules { epochs: stop.epochs.min(epochs - state.epochs), ..*stop }
            }
            _ => *stop,
        }
    }
}

/// A copy of data whose rows are not contiguous, if it is small enough.
fn row_major_copy<T: Float>(x: &Samples<T>) -> Option<ndarray::Array2<T>> {
    let Samples::Dense(x) = x else { return None };
    let view = x.view().filter(|_| x.rows.is_none())?;
    (view.strides()[1] != 1 && view.len() <= COPY_LIMIT_BYTES / size_of::<T>())
        .then(|| to_row_major(x))
}
