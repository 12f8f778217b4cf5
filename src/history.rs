//! The record of a training run.

use std::fmt;

/// Why a training run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// It ran all its epochs.
    #[default]
    Epochs,
    /// The training loss fell to the target.
    TargetLoss,
    /// The time limit passed.
    TimeLimit,
    /// An observer asked for it, or failed.
    Observer,
    /// The validation loss stopped improving.
    Patience,
    /// There was nothing left to learn: for a perceptron, an epoch had no mistake.
    Converged,
    /// The perceptron rule ran all its epochs and still made mistakes.
    NotConverged,
    /// It ran out of epochs or time with a higher loss than in its first epoch.
    Worsened,
    /// The loss or the weights stopped being finite; seen in [`Error::Diverged`](crate::Error::Diverged).
    Diverged,
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Epochs => "ran all epochs",
            Self::TargetLoss => "reached the target loss",
            Self::TimeLimit => "reached the time limit",
            Self::Observer => "stopped by an observer",
            Self::Patience => "the validation loss stopped improving",
            Self::Converged => "converged",
            Self::NotConverged => "did not converge",
            Self::Worsened => "ended worse than it began",
            Self::Diverged => "diverged",
        })
    }
}

/// What one call of a trainer's `fit` did.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct History {
    /// Each epoch's training loss. Each trainer says how it measures it.
    pub losses: Vec<f64>,
    /// The loss on the validation data after each epoch; empty if there was none.
    pub validation_losses: Vec<f64>,
    /// The epoch, from 1, with the lowest validation loss.
    pub best_epoch: Option<usize>,
    /// Why the run ended.
    pub stop_reason: StopReason,
    /// After a run on [conditions](crate::Condition), a history for each, whose losses are its mean
    /// squared residual before its weight.
    pub conditions: Vec<History>,
    /// For a condition that [redraws](crate::Condition::redraw) its points: the rows of the latest draw.
    pub drawn: Vec<usize>,
    /// The message of [`Error::Diverged`](crate::Error::Diverged), where the learning rate is not
    /// to blame. It is not saved.
    pub(crate) diagnosis: Option<String>,
}

impl History {
    #[cfg(feature = "safetensors")]
    pub(crate) const EMPTY: Self = Self {
        losses: Vec::new(),
        validation_losses: Vec::new(),
        best_epoch: None,
        stop_reason: StopReason::Epochs,
        conditions: Vec::new(),
        drawn: Vec::new(),
        diagnosis: None,
    };

    /// How many epochs ran.
    pub fn epochs(&self) -> usize {
        self.losses.len()
    }

    /// The last epoch's training loss, or NaN if none was finished.
    pub fn final_loss(&self) -> f64 {
        self.losses.last().copied().unwrap_or(f64::NAN)
    }

    /// The validation loss of [`best_epoch`](Self::best_epoch).
    pub fn best_validation_loss(&self) -> Option<f64> {
        self.validation_losses.get(self.best_epoch?.checked_sub(1)?).copied()
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let plural = if self.epochs() == 1 { "" } else { "s" };
        write!(f, "{} epoch{plural}, loss {:.3e}", self.epochs(), self.final_loss())?;
        if let (Some(epoch), Some(loss)) = (self.best_epoch, self.best_validation_loss()) {
            write!(f, ", best validation loss {loss:.3e} in epoch {epoch}")?;
        }
        write!(f, ": {}", self.stop_reason)
    }
}
