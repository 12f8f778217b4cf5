//! Optimizers, histories and trainers.

use crate::format::forms::declare::form;
use crate::format::forms::v1::common::{Random, StopRules};
use crate::format::forms::v1::network::Parameters;
use crate::format::forms::v1::trainers as v1;
use crate::loss::Loss;
use crate::train::{backprop, resume};
use crate::{history, optimizer, train};

form! {
    /// Version 1 ends at `Rprop`. A new variant goes last.
    enum Optimizer for optimizer::Optimizer {
        Sgd(sgd: v1::Sgd),
        Adam(adam: v1::Adam),
        AdamW(adam: v1::AdamW),
        RmsProp(rms: v1::RmsProp),
        Rprop(rprop: v1::Rprop),
    }
}

form! {
    /// Version 1 ends at `ReduceOnPlateau`. A new variant goes last.
    enum Schedule for optimizer::Schedule {
        Constant,
        Step { every: u64, factor: f64 },
        Exponential(factor: f64),
        Cosine { epochs: u64, warm_up: f64 },
        ReduceOnPlateau { patience: u64, factor: f64 },
    }
}

form! {
    /// Version 1 ends at `Diverged`. A new variant goes last.
    enum StopReason for history::StopReason {
        Epochs,
        TargetLoss,
        TimeLimit,
        Observer,
        Patience,
        Converged,
        NotConverged,
        Worsened,
        Diverged,
    }
}

form! {
    /// Version 1 had the same fields, and a `StopReason` as the last.
    struct History {
        losses: Vec<f64>,
        validation_losses: Vec<f64>,
        best_epoch: Option<u64>,
        stop_reason: Ending,
    }
}

/// Why a run stopped. A `History` has no version and so cannot gain a field: what a run on
/// conditions adds to it goes in one more variant.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Ending {
    Epochs,
    TargetLoss,
    TimeLimit,
    Observer,
    Patience,
    Converged,
    NotConverged,
    Worsened,
    Diverged,
    /// With the losses and the latest draw of each condition.
    OnConditions {
        reason: history::StopReason,
        conditions: Vec<(Vec<f64>, Vec<u64>)>,
    },
}

form! {
    struct Unfinished for resume::Unfinished {
        history: history::History,
        best: Option<Vec<f64>>,
        latest: Option<Vec<f64>>,
        converged: bool,
        data: Option<Fingerprint>,
    }
}

form! {
    struct Fingerprint for resume::Fingerprint {
        inputs: u32,
        targets: u32,
        weights: u32,
        validation: Option<(u32, u32)>,
    }
}

form! {
    versioned struct Backprop<T> {
        settings: BackpropSettings,
        stop: StopRules,
        state: BackpropState,
        /// For each tensor of the network's parameters, as many of its shape as the optimizer needs.
        optimizer_state: Vec<Vec<Parameters<T>>>,
        unfinished: Option<Unfinished>,
    }
}

form! {
    struct BackpropSettings for backprop::settings::Settings {
        optimizer: optimizer::Optimizer,
        schedule: optimizer::Schedule,
        steps_per_epoch: Option<u64>,
        loss: Option<Loss>,
        batch_size: u64,
        shuffle: bool,
        forgetting: f64,
        l1: f64,
        l2: f64,
        dropout: f64,
        label_smoothing: f64,
        clip_norm: Option<f64>,
        frozen: Vec<u64>,
        threads: Option<u64>,
    }
}

form! {
    struct BackpropState for backprop::state::State {
        random: Random,
        sizes: Vec<u64>,
        epochs: u64,
        partial: PartialEpoch,
        powers: (f64, f64),
        plateau: v1::Plateau,
    }
}

form! { struct PartialEpoch for backprop::state::PartialEpoch { steps: u64, rows: u64, loss: f64 } }

form! {
    versioned struct Lbfgs for train::Lbfgs {
        loss: Option<Loss>,
        memory: Option<u64>,
        l2: f64,
        threads: Option<u64>,
        stop: StopRules,
        sizes: Vec<u64>,
        steps: Vec<v1::Step>,
        unfinished: Option<Unfinished>,
    }
}

#[cfg(feature = "linalg")]
form! {
    versioned struct LevenbergMarquardt for train::LevenbergMarquardt {
        l2: f64,
        bayesian: bool,
        threads: Option<u64>,
        stop: StopRules,
        sizes: Vec<u64>,
        state: LevenbergMarquardtState,
        unfinished: Option<Unfinished>,
    }
}

#[cfg(feature = "linalg")]
form! {
    struct LevenbergMarquardtState for train::solver::levenberg_marquardt::State {
        damping: Option<f64>,
        evidence: Option<v1::Evidence>,
        interpolates: bool,
    }
}

/// The content of a checkpoint's file. The trainer holds the unfinished run.
#[cfg(feature = "safetensors")]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint<R> {
    pub trainer_type: String,
    pub trainer: R,
    pub network: super::network::Architecture,
}
