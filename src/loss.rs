//! How far a network's outputs are from their targets.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Activation, Error, Result, check};

/// How far outputs y are from targets d, with e = d − y. Each is averaged over the rows.
///
/// Those that PyTorch has are defined as it defines them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Loss {
    /// ½ Σ e² over a row's outputs. Under plain `Sgd` at batch size 1, this is the textbook's
    /// w += η δ x.
    HalfSquaredError,
    /// The mean of e² over a row's outputs.
    MeanSquaredError,
    /// The mean of |e|.
    MeanAbsoluteError,
    /// The mean of ½ e² where |e| ≤ δ, and of δ (|e| − ½ δ) elsewhere. δ is above 0.
    Huber(f64),
    /// The mean of max(q e, (q − 1) e), which fits the quantile q, between 0 and 1.
    Quantile(f64),
    /// −Σ d ln p, for a `Softmax` or `LogSoftmax` output, or a `Linear` one read as logits.
    /// Targets are class indices, or probabilities.
    CrossEntropy,
    /// The mean of −d ln p − (1 − d) ln(1 − p), for a `Sigmoid` output, or a `Linear` one read as
    /// logits. Targets are from 0 to 1.
    BinaryCrossEntropy,
}

impl Loss {
    /// The loss that a trainer uses unless told otherwise.
    pub(crate) fn default_for(output: Activation) -> Self {
        if output.is_softmax() { Self::CrossEntropy } else { Self::HalfSquaredError }
    }

    /// Whether it is computed from the last layer's net inputs, which cannot saturate.
    #[inline]
    pub(crate) fn reads_logits(self) -> bool {
        matches!(self, Self::CrossEntropy | Self::BinaryCrossEntropy)
    }

    /// Checks it for an output layer of `units` neurons.
    #[inline]
    pub(crate) fn validate(self, output: Activation, units: usize) -> Result<()> {
        let refuse = |wanted| {
            Err(Error::Incompatible(format!(
                "{self} needs a {wanted} output layer, found {output}"
            )))
        };
        match (self, output) {
            (Self::Huber(delta), _) => check::positive("Huber delta", delta),
            (Self::Quantile(q), _) => check::open_fraction("quantile", q),
            (Self::CrossEntropy, _) if units == 1 => Err(Error::Incompatible(
                "CrossEntropy of one output is constant: use two outputs, or BinaryCrossEntropy"
                    .into(),
            )),
            (
                Self::CrossEntropy,
                Activation::Softmax | Activation::LogSoftmax | Activation::Linear,
            ) => Ok(()),
            (Self::CrossEntropy, _) => refuse("Softmax, LogSoftmax or Linear"),
            (Self::BinaryCrossEntropy, Activation::Sigmoid | Activation::Linear) => Ok(()),
            (Self::BinaryCrossEntropy, _) => refuse("Sigmoid or Linear"),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}
