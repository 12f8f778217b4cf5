//! Serde for optimizers, histories and trainers.

use super::declare::{unversioned, versioned};
use super::v2::trainers::Ending;
use super::version::Version;
use super::{Form, v1::trainers as v1, v2::trainers as v2};
use crate::engine::OptimizerState;
use crate::error::Result;
use crate::float::Float;
use crate::history::{History, StopReason};
use crate::optimizer::{Adam, AdamW, Optimizer, RmsProp, Rprop, Schedule, Sgd};
use crate::train::resume::Unfinished;
use crate::train::sizes::Sizes;
use crate::train::solver::lbfgs::steps::Steps;
use crate::train::{Backprop, DeltaRule, HebbRule, Lbfgs, PerceptronRule};

unversioned!(Sgd: v1::Sgd);
unversioned!(Adam: v1::Adam);
unversioned!(AdamW: v1::AdamW);
unversioned!(RmsProp: v1::RmsProp);
unversioned!(Rprop: v1::Rprop);
unversioned!(Optimizer: v2::Optimizer);
unversioned!(Schedule: v2::Schedule);
unversioned!(StopReason: v2::StopReason);
unversioned!(History: v2::History);
versioned!(PerceptronRule: v1::PerceptronRule);
versioned!(DeltaRule: v1::DeltaRule);
versioned!(HebbRule: v1::HebbRule);
versioned!([T: Float] Backprop<T>: v1::Backprop<T> => v2::Backprop<T>);
versioned!(Lbfgs: v1::Lbfgs => v2::Lbfgs);
#[cfg(feature = "linalg")]
versioned!(crate::train::LevenbergMarquardt: v1::LevenbergMarquardt => v2::LevenbergMarquardt);

/// Turns a variant of one enum into the other's of the same name.
macro_rules! same_reason {
    ($value:expr, $From:ident => $To:ident $(, $other:pat => $result:expr)?) => {
        match $value {
            $From::Epochs => $To::Epochs,
            $From::TargetLoss => $To::TargetLoss,
            $From::TimeLimit => $To::TimeLimit,
            $From::Observer => $To::Observer,
            $From::Patience => $To::Patience,
            $From::Converged => $To::Converged,
            $From::NotConverged => $To::NotConverged,
            $From::Worsened => $To::Worsened,
            $From::Diverged => $To::Diverged,
            $($other => $result,)?
        }
    };
}

impl Form<History> for v2::History {
    #[inline]
    fn of(history: &History) -> Result<Self> {
        let History {
            losses, validation_losses, best_epoch, stop_reason: reason, conditions, ..
        } = history.clone();
        let stop_reason = if conditions.is_empty() {
            same_reason!(reason, StopReason => Ending)
        } else {
            let condition = |own: History| Ok((own.losses, Form::of(&own.drawn)?));
            Ending::OnConditions {
                reason,
                conditions: conditions.into_iter().map(condition).collect::<Result<_>>()?,
            }
        };
        Ok(Self { losses, validation_losses, best_epoch: Form::of(&best_epoch)?, stop_reason })
    }

    #[inline]
    fn into_live(self) -> Result<History> {
        let Self { losses, validation_losses, best_epoch, stop_reason } = self;
        let mut history = History {
            losses,
            validation_losses,
            best_epoch: best_epoch.into_live()?,
            ..History::default()
        };
        history.stop_reason = same_reason!(stop_reason, Ending => StopReason, Ending::OnConditions { reason, conditions } => {
            for (losses, drawn) in conditions {
                history.conditions.push(History { losses, drawn: drawn.into_live()?, ..History::default() });
            }
            reason
        });
        Ok(history)
    }
}

impl Form<Sizes> for Vec<u64> {
    fn of(sizes: &Sizes) -> Result<Self> {
        Form::of(&sizes.0)
    }

    fn into_live(self) -> Result<Sizes> {
        self.into_live().map(Sizes)
    }
}

impl Form<Steps> for Vec<v1::Step> {
    #[inline]
    fn of(steps: &Steps) -> Result<Self> {
        steps.0.iter().map(Form::of).collect()
    }

    #[inline]
    fn into_live(self) -> Result<Steps> {
        self.into_iter().map(Form::into_live).collect::<Result<_>>().map(Steps)
    }
}

impl Form<Box<Unfinished>> for v2::Unfinished {
    #[inline]
    fn of(run: &Box<Unfinished>) -> Result<Self> {
        Form::<Unfinished>::of(run)
    }

    #[inline]
    fn into_live(self) -> Result<Box<Unfinished>> {
        Form::<Unfinished>::into_live(self).map(Box::new)
    }
}

impl<T: Float> Form<Backprop<T>> for v2::Backprop<T> {
    fn of(trainer: &Backprop<T>) -> Result<Self> {
        Ok(Self {
            version: Version,
            settings: Form::of(&trainer.settings)?,
            stop: Form::of(&trainer.stop)?,
            state: Form::of(&trainer.state)?,
            optimizer_state: Form::of(&trainer.memory.0)?,
            unfinished: Form::of(&trainer.unfinished)?,
        })
    }

    fn into_live(self) -> Result<Backprop<T>> {
        Ok(Backprop {
            settings: self.settings.into_live()?,
            stop: self.stop.into_live()?,
            state: self.state.into_live()?,
            memory: OptimizerState(self.optimizer_state.into_live()?),
            unfinished: self.unfinished.into_live()?,
            scratch: Default::default(),
        })
    }
}

impl<T: Float> From<v1::Backprop<T>> for v2::Backprop<T> {
    fn from(v1::Backprop { version, settings, stop, state, memory }: v1::Backprop<T>) -> Self {
        let settings = v2::BackpropSettings {
            optimizer: settings.optimizer,
            schedule: settings.schedule,
            // In version 1 each single step was an epoch of the schedule.
            steps_per_epoch: (settings.schedule != Schedule::Constant).then_some(1),
            loss: settings.loss,
            batch_size: settings.batch_size,
            shuffle: settings.shuffle,
            forgetting: settings.weight_decay,
            l1: settings.l1,
            l2: settings.l2,
            dropout: settings.dropout,
            label_smoothing: settings.label_smoothing,
            clip_norm: settings.clip_norm,
            frozen: settings.frozen,
            threads: settings.threads,
        };
        let v1::BackpropState { random, sizes, epochs, powers, plateau } = state;
        let partial = v2::PartialEpoch { steps: 0, rows: 0, loss: 0. };
        let state = v2::BackpropState { random, sizes, epochs, partial, powers, plateau };
        Self { version, settings, stop, state, optimizer_state: memory, unfinished: None }
    }
}

impl From<v1::Lbfgs> for v2::Lbfgs {
    #[inline]
    fn from(old: v1::Lbfgs) -> Self {
        let v1::Lbfgs { version, loss, memory, l2, threads, stop, sizes, steps } = old;
        Self { version, loss, memory, l2, threads, stop, sizes, steps, unfinished: None }
    }
}

#[cfg(feature = "linalg")]
impl From<v1::LevenbergMarquardt> for v2::LevenbergMarquardt {
    fn from(old: v1::LevenbergMarquardt) -> Self {
        let v1::LevenbergMarquardt { version, l2, bayesian, threads, stop, sizes, state } = old;
        let v1::LevenbergMarquardtState { damping, evidence } = state;
        let state = v2::LevenbergMarquardtState { damping, evidence, interpolates: false };
        Self { version, l2, bayesian, threads, stop, sizes, state, unfinished: None }
    }
}
