//! The one epoch loop.

use std::time::Instant;

use super::observer::{Control, Epoch, Observer};
use super::resume::LazyFingerprint;
pub(crate) use super::stop::{StopRules, stop_setters};
use crate::error::{Error, Result};
use crate::history::{History, StopReason};

/// What a trainer reports of one epoch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    /// Not finite if the loss or the weights are not.
    pub loss: f64,
    pub validation_loss: Option<f64>,
    pub rate: Option<f64>,
    /// Whether more epochs would change nothing.
    pub converged: bool,
}

impl Outcome {
    /// Of an epoch that could not be finished.
    pub const FAILED: Self =
        Self { loss: f64::NAN, validation_loss: None, rate: None, converged: false };

    pub fn of(loss: f64, rate: f64) -> Self {
        Self { loss, rate: Some(rate), ..Self::default() }
    }
}

/// What it means for a trainer to use up its epochs or its time.
#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    /// The loss should have fallen.
    Descend,
    /// It should have converged before.
    Converge,
    /// Nothing: its loss is only a gauge.
    Adapt,
}

/// A run, and who watches it. It starts empty unless it takes up an unfinished one.
pub struct Run<'a, R, M> {
    pub observers: Vec<Box<dyn Observer<R, M> + 'a>>,
    pub history: History,
    /// The model at `history.best_epoch`, under patience.
    pub best: Option<M>,
    /// Whether the latest epoch found that more would change nothing.
    pub converged: bool,
    /// The first error of an observer.
    pub failure: Option<Error>,
}

impl<R, M> Default for Run<'_, R, M> {
    fn default() -> Self {
        let (observers, history) = Default::default();
        Self { observers, history, best: None, converged: false, failure: None }
    }
}

impl<R, M: Clone> Run<'_, R, M> {
    /// Calls `epoch` until a rule says to stop. `rules` have been validated.
    pub fn repeat(
        mut self,
        (trainer, model): (&mut R, &mut M),
        (rules, aim): (StopRules, Aim),
        mut epoch: impl FnMut(&mut R, &mut M) -> Outcome,
    ) -> Result<History> {
        self.start(trainer, model)?;
        let data = LazyFingerprint(&|| None);
        let epoch = |trainer: &mut R, model: &mut M, _: &mut _| epoch(trainer, model);
        let reason = self.until_stopped(&mut None, (trainer, model), (rules, data), epoch);
        self.finish(model, reason, aim)
    }

    /// Lets the observers refuse the run.
    pub(super) fn start(&mut self, trainer: &R, model: &M) -> Result<()> {
        self.observers.iter_mut().try_for_each(|observer| observer.on_start(trainer, model))
    }

    /// The last finite model is kept in `spare`, whose memory can serve run after run.
    pub(super) fn until_stopped(
        &mut self,
        spare: &mut Option<M>,
        (trainer, model): (&mut R, &mut M),
        (rules, data): (StopRules, LazyFingerprint),
        mut epoch: impl FnMut(&mut R, &mut M, &mut Vec<History>) -> Outcome,
    ) -> StopReason {
        let converged = self.converged.then_some(StopReason::Converged);
        if let Some(reason) = converged.or(rules.due(&self.history)) {
            return reason;
        }
        let clock = rules.time_limit.map(|limit| (Instant::now(), limit));
        loop {
            let last_finite = keep(spare, model);
            let Outcome { loss, validation_loss, rate, converged } =
                epoch(trainer, model, &mut self.history.conditions);
            if !loss.is_finite() || validation_loss.is_some_and(|loss| !loss.is_finite()) {
                model.clone_from(last_finite);
                return StopReason::Diverged;
            }

            let history = &mut self.history;
            history.losses.push(loss);
            if let Some(loss) = validation_loss {
                if history.best_validation_loss().is_none_or(|best| loss < best) {
                    history.best_epoch = Some(history.epochs());
                    if rules.patience.is_some() {
                        keep(&mut self.best, model);
                    }
                }
                history.validation_losses.push(loss);
            }
            self.converged = converged;

            let seen = Epoch {
                number: history.epochs(),
                limit: rules.epochs,
                loss,
                validation_loss,
                rate,
                history,
                model,
                best_model: self.best.as_ref(),
                trainer,
                converged,
                data,
            };
            let mut stopped = false;
            for observer in &mut self.observers {
                let control = observer.on_epoch(&seen).unwrap_or_else(|error| {
                    self.failure.get_or_insert(error);
                    Control::Stop
                });
                stopped |= control == Control::Stop;
            }

            let reason = if converged {
                StopReason::Converged
            } else if stopped {
                StopReason::Observer
            } else if let Some(reason) = rules.due(seen.history) {
                reason
            } else if clock.is_some_and(|(start, limit)| start.elapsed() >= limit) {
                StopReason::TimeLimit
            } else {
                continue;
            };
            for observer in &mut self.observers {
                if let Err(error) = observer.on_last_epoch(&seen) {
                    self.failure.get_or_insert(error);
                }
            }
            return reason;
        }
    }

    /// Tells the observers, and gives the model its best weights.
    pub(super) fn finish(mut self, model: &mut M, reason: StopReason, aim: Aim) -> Result<History> {
        let mut history = self.history;
        let worse = history.losses.first().is_some_and(|&first| history.final_loss() > first);
        history.stop_reason = match (reason, aim) {
            (StopReason::Epochs, Aim::Converge) => StopReason::NotConverged,
            (StopReason::Epochs | StopReason::TimeLimit, Aim::Descend) if worse => {
                StopReason::Worsened
            }
            _ => reason,
        };
        history.conditions.iter_mut().for_each(|own| own.stop_reason = history.stop_reason);
        self.observers.iter_mut().for_each(|observer| observer.on_end(&history));
        if let Some(best) = self.best {
            *model = best;
        }
        if let Some(cause) = self.failure {
            Err(Error::Interrupted { cause: Box::new(cause), history: Box::new(history) })
        } else if reason == StopReason::Diverged {
            Err(Error::Diverged { epoch: history.epochs() + 1, history: Box::new(history) })
        } else {
            Ok(history)
        }
    }
}

/// Copies `model` into `slot`, reusing its memory.
fn keep<'a, M: Clone>(slot: &'a mut Option<M>, model: &M) -> &'a M {
    match slot {
        Some(kept) => {
            kept.clone_from(model);
            kept
        }
        None => slot.insert(model.clone()),
    }
}
