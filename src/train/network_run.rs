//! The frame that every trainer of a [`Network`] puts around the epoch loop.

use std::sync::LazyLock;

use super::diagnosis::{explain, huge_value, solver_overflow, validation_overflow};
use super::epochs::{Aim, Outcome, Run, StopRules};
use super::resume::{Fingerprint, KeepsRun, LazyFingerprint, Unfinished, weights_of};
use crate::condition::Condition;
use crate::engine::{Job, Scratch};
use crate::error::Result;
use crate::float::Float;
use crate::history::{History, StopReason};
use crate::network::Network;

/// The checked training data and validation data.
pub type Jobs<'a, T> = (Job<'a, T>, Option<Job<'a, T>>);

/// What a run learns from, and what it is validated on.
#[derive(Clone, Copy)]
pub enum Data<'a, T> {
    Rows(&'a Jobs<'a, T>),
    Conditions(&'a [Condition<'a>], Option<&'a [Condition<'a>]>),
}

impl<T: Float> Data<'_, T> {
    pub fn has_validation(self) -> bool {
        matches!(self, Self::Rows((_, Some(_))) | Self::Conditions(_, Some(_)))
    }

    fn fingerprint(self, outputs: usize) -> Fingerprint {
        match self {
            Self::Rows((job, validation)) => Fingerprint::of(job, validation.as_ref(), outputs),
            Self::Conditions(own, validation) => Fingerprint::of_conditions(own, validation),
        }
    }
}

/// A run that has not started, apart from its data.
pub struct NetworkRun<'a, R, T: Float> {
    pub trainer: &'a mut R,
    pub model: &'a mut Network<T>,
    pub run: Run<'a, R, Network<T>>,
    /// Whether it takes up the trainer's unfinished run, if there is one.
    pub resumes: bool,
}

impl<R: KeepsRun, T: Float> NetworkRun<'_, R, T> {
    /// The run that this one takes up, if any.
    pub(super) fn taken_up(&self) -> Option<&Unfinished> {
        self.trainer.unfinished().filter(|_| self.resumes)
    }

    /// The last checks before anything changes: that a resumed run has its old data, and that no
    /// observer objects.
    pub(super) fn admit(&mut self, data: Data<T>) -> Result<()> {
        if let Some(unfinished) = self.taken_up() {
            unfinished.validate(self.model)?;
            unfinished.check_data(data.fingerprint(self.model.outputs()))?;
        }
        self.run.start(self.trainer, self.model)
    }

    /// Calls `epoch` until a rule says to stop, once the run is admitted. The network may have other
    /// weights by the first call, if it is resumed. `spare` is memory for a copy of the network.
    ///
    /// `epoch` also gets the conditions' histories, which it keeps itself.
    pub(super) fn repeat(
        &mut self,
        spare: &mut Option<Network<T>>,
        data: Data<T>,
        (rules, aim): (StopRules, Aim),
        mut epoch: impl FnMut(&mut R, &mut Network<T>, &mut Vec<History>) -> Outcome,
    ) -> Result<History> {
        let (trainer, model) = (&mut *self.trainer, &mut *self.model);
        let mut run = std::mem::take(&mut self.run);
        if let Some(unfinished) = trainer.unfinished_mut().take().filter(|_| self.resumes) {
            unfinished.restore(&mut run, model);
        }
        let outputs = model.outputs();
        let fingerprint = LazyLock::new(|| data.fingerprint(outputs));
        let jobs = if let Data::Rows(jobs) = data { Some(jobs) } else { None };

        let (mut has_rate, mut only_validation_overflowed) = (false, false);
        let watched = |trainer: &mut R, net: &mut Network<T>, conditions: &mut _| {
            let outcome = epoch(trainer, net, conditions);
            has_rate = outcome.rate.is_some();
            if outcome.loss.is_finite() && outcome.validation_loss.is_some_and(|l| !l.is_finite()) {
                only_validation_overflowed = jobs.is_some_and(|(job, _)| is_sound(net, job));
            }
            outcome
        };
        let lazy = LazyFingerprint(&|| Some(*fingerprint));
        let reason = run.until_stopped(spare, (trainer, model), (rules, lazy), watched);

        if matches!(reason, StopReason::Observer | StopReason::TimeLimit) {
            *trainer.unfinished_mut() = Some(Box::new(Unfinished {
                history: run.history.clone(),
                best: run.best.as_ref().map(weights_of),
                latest: run.best.as_ref().map(|_| weights_of(model)),
                converged: false,
                data: Some(*fingerprint),
            }));
        }
        run.finish(model, reason, aim).map_err(|error| {
            explain(error, || match jobs {
                Some((_, Some(held))) if only_validation_overflowed => {
                    Some(validation_overflow((held.x, Some(held.targets))))
                }
                _ => jobs
                    .and_then(|(job, _)| huge_value((job.x, Some(job.targets))))
                    .or_else(|| (!has_rate).then(solver_overflow::<T>)),
            })
        })
    }
}

/// Whether the loss on the training data is far from overflowing. An epoch's own loss cannot tell,
/// as it is taken before the last step.
#[cold]
fn is_sound<T: Float>(net: &Network<T>, job: &Job<T>) -> bool {
    Scratch::default().loss(net.stages.model(), job) < T::max_value().wide().sqrt()
}
