//! What the user can set in a [`Backprop`](super::Backprop), and which settings go together.

use serde::{Deserialize, Serialize};

use crate::kernel::Adjustments;
use crate::{Error, Loss, Optimizer, Result, Schedule, check};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub optimizer: Optimizer,
    pub schedule: Schedule,
    pub loss: Option<Loss>,
    /// 64 bits, so that a full batch reads back on any machine.
    pub batch_size: u64,
    pub shuffle: bool,
    pub weight_decay: f64,
    pub l1: f64,
    pub l2: f64,
    pub dropout: f64,
    pub label_smoothing: f64,
    pub clip_norm: Option<f64>,
    pub frozen: Vec<usize>,
    pub threads: Option<usize>,
}

impl Settings {
    pub fn new(optimizer: Optimizer) -> Self {
        Self {
            optimizer,
            schedule: Schedule::Constant,
            loss: None,
            batch_size: if matches!(optimizer, Optimizer::Rprop(_)) { u64::MAX } else { 32 },
            shuffle: true,
            weight_decay: 0.,
            l1: 0.,
            l2: 0.,
            dropout: 0.,
            label_smoothing: 0.,
            clip_norm: None,
            frozen: Vec::new(),
            threads: None,
        }
    }

    pub fn validate(&self, loss: Option<Loss>) -> Result<()> {
        self.optimizer.validate()?;
        check::fraction("weight decay", self.weight_decay)?;
        check::not_negative("L1 penalty", self.l1)?;
        check::not_negative("L2 penalty", self.l2)?;
        check::fraction("dropout", self.dropout)?;
        check::fraction("label smoothing", self.label_smoothing)?;
        self.clip_norm.map_or(Ok(()), |norm| check::positive("gradient norm limit", norm))?;
        self.threads.map_or(Ok(()), |threads| check::at_least_one("number of threads", threads))?;
        if self.label_smoothing > 0. && !loss.is_some_and(Loss::reads_logits) {
            return Err(Error::Incompatible(
                "label smoothing needs CrossEntropy or BinaryCrossEntropy".into(),
            ));
        }
        if matches!(self.optimizer, Optimizer::Rprop(_)) && self.schedule != Schedule::Constant {
            return Err(Error::Incompatible(
                "Rprop adapts its own steps: it takes no schedule".into(),
            ));
        }
        Ok(())
    }

    #[inline]
    pub fn adjustments(&self) -> Option<Adjustments> {
        let adjustments = Adjustments {
            l1: self.l1,
            l2: self.l2,
            keep: 1. - self.weight_decay,
            ..Adjustments::NONE
        };
        (adjustments != Adjustments::NONE).then_some(adjustments)
    }
}
