//! The one epoch loop, and its rules for stopping.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::observer::{Control, Epoch, Observer};
use crate::{Error, History, Result, StopReason, check};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StopRules {
    pub epochs: usize,
    pub target_loss: Option<f64>,
    pub time_limit: Option<Duration>,
    pub patience: Option<usize>,
}

impl StopRules {
    pub const fn after(epochs: usize) -> Self {
        Self { epochs, target_loss: None, time_limit: None, patience: None }
    }

    pub fn validate(&self, has_validation: bool) -> Result<()> {
        check::at_least_one("number of epochs", self.epochs)?;
        self.target_loss.map_or(Ok(()), |loss| check::not_negative("target loss", loss))?;
        self.patience.map_or(Ok(()), |patience| check::at_least_one("patience", patience))?;
        if self.patience.is_some() && !has_validation {
            return Err(Error::Incompatible(
                "patience needs validation data: use prepare(..).validation(..).run()".into(),
            ));
        }
        Ok(())
    }
}

/// The setters of a trainer's field `stop`, given its default number of epochs.
macro_rules! stop_setters {
    ($epochs:literal) => {
        #[doc = concat!("The most epochs in each call of `fit`, 1 or more. Default: ", $epochs, ".")]
        pub fn epochs(mut self, epochs: usize) -> Self {
            self.stop.epochs = epochs;
            self
        }

        /// Stops once an epoch's training loss is this low. Default: none.
        pub fn target_loss(mut self, loss: f64) -> Self {
            self.stop.target_loss = Some(loss);
            self
        }

        /// Stops after the first epoch that ends past this time. Default: none, and no clock is read.
        pub fn time_limit(mut self, limit: std::time::Duration) -> Self {
            self.stop.time_limit = Some(limit);
            self
        }
    };
    ($epochs:literal, patience) => {
        stop_setters!($epochs);

        /// Stops after this many epochs in a row without a new lowest loss on the
        /// [validation data](crate::Fit::validation). However the run ends, the network then gets
        /// back the weights of its best epoch. Default: none.
        pub fn patience(mut self, epochs: usize) -> Self {
            self.stop.patience = Some(epochs);
            self
        }
    };
}
pub(crate) use stop_setters;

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
}

impl<R, M> Default for Run<'_, R, M> {
    fn default() -> Self {
        Self { observers: Vec::new(), history: History::default(), best: None }
    }
}

impl<R, M: Clone> Run<'_, R, M> {
    /// Calls `epoch` until a rule says to stop. `rules` have been validated.
    pub fn repeat(
        self,
        pair: (&mut R, &mut M),
        rules: (StopRules, Aim),
        epoch: impl FnMut(&mut R, &mut M) -> Outcome,
    ) -> Result<History> {
        self.repeat_with_spare(&mut None, pair, rules, epoch)
    }

    /// As `repeat`. The last finite model is kept in `spare`, whose memory can serve run after run.
    pub fn repeat_with_spare(
        mut self,
        spare: &mut Option<M>,
        (trainer, model): (&mut R, &mut M),
        (rules, aim): (StopRules, Aim),
        epoch: impl FnMut(&mut R, &mut M) -> Outcome,
    ) -> Result<History> {
        let ending = self.until_stopped(spare, (trainer, model), rules, epoch);
        let worse =
            self.history.losses.first().is_some_and(|&first| self.history.final_loss() > first);
        self.history.stop_reason = match (*ending.as_ref().unwrap_or(&StopReason::Observer), aim) {
            (StopReason::Epochs, Aim::Converge) => StopReason::NotConverged,
            (StopReason::Epochs | StopReason::TimeLimit, Aim::Descend) if worse => {
                StopReason::Worsened
            }
            (reason, _) => reason,
        };
        self.observers.iter_mut().for_each(|observer| observer.on_end(&self.history));
        let ending = ending?;
        if let Some(best) = self.best {
            *model = best;
        }
        match ending {
            StopReason::Diverged => Err(Error::Diverged {
                epoch: self.history.epochs() + 1,
                history: Box::new(self.history),
            }),
            _ => Ok(self.history),
        }
    }

    fn until_stopped(
        &mut self,
        spare: &mut Option<M>,
        (trainer, model): (&mut R, &mut M),
        rules: StopRules,
        mut epoch: impl FnMut(&mut R, &mut M) -> Outcome,
    ) -> Result<StopReason> {
        let clock = rules.time_limit.map(|limit| (Instant::now(), limit));
        loop {
            if let Some(reason) = self.due(&rules) {
                return Ok(reason);
            }
            let last_finite = keep(spare, model);
            let Outcome { loss, validation_loss, rate, converged } = epoch(trainer, model);
            if !loss.is_finite() || validation_loss.is_some_and(|loss| !loss.is_finite()) {
                model.clone_from(last_finite);
                return Ok(StopReason::Diverged);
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

            let (number, limit, best_model) = (history.epochs(), rules.epochs, self.best.as_ref());
            let seen = Epoch {
                number,
                limit,
                loss,
                validation_loss,
                rate,
                history,
                model,
                best_model,
                trainer,
            };
            let mut stopped = false;
            for observer in &mut self.observers {
                stopped |= observer.on_epoch(&seen)? == Control::Stop;
            }
            if converged {
                return Ok(StopReason::Converged);
            } else if stopped {
                return Ok(StopReason::Observer);
            } else if clock.is_some_and(|(start, limit)| start.elapsed() >= limit) {
                return Ok(self.due(&rules).unwrap_or(StopReason::TimeLimit));
            }
        }
    }

    /// The rule, if any, that the history already meets.
    fn due(&self, rules: &StopRules) -> Option<StopReason> {
        let history = &self.history;
        let stale = history.best_epoch.map_or(0, |best| history.epochs().saturating_sub(best));
        if rules.target_loss.is_some_and(|target| history.final_loss() <= target) {
            Some(StopReason::TargetLoss)
        } else if rules.patience.is_some_and(|patience| stale >= patience) {
            Some(StopReason::Patience)
        } else {
            (history.epochs() >= rules.epochs).then_some(StopReason::Epochs)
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
