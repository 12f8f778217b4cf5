//! Optimizers, histories and trainers.

use super::common::{Random, StopRules, Vector};
use super::network::Parameters;
use crate::format::forms::declare::form;
#[cfg(feature = "safetensors")]
use crate::format::forms::v2::network::Architecture;
use crate::loss::Loss;
use crate::train::solver::lbfgs;
#[cfg(feature = "linalg")]
use crate::train::solver::levenberg_marquardt;
use crate::{optimizer, train};

form! { struct Sgd for optimizer::Sgd { rate: f64, momentum: f64, nesterov: bool } }
form! { struct Adam for optimizer::Adam { rate: f64, betas: (f64, f64), epsilon: f64 } }
form! { struct AdamW for optimizer::AdamW { adam: Adam, weight_decay: f64 } }
form! { struct RmsProp for optimizer::RmsProp { rate: f64, alpha: f64, epsilon: f64 } }
form! {
    struct Rprop for optimizer::Rprop { rate: f64, factors: (f64, f64), step_limits: (f64, f64) }
}
form! { struct Plateau for optimizer::Plateau { best: Option<f64>, stale: u64, cuts: u64 } }

form! {
    struct Basics for train::rule::Basics { rate: f64, learn_bias: bool, shuffle: bool, random: Random }
}

form! {
    versioned struct PerceptronRule for train::PerceptronRule {
        basics: Basics,
        stop: StopRules,
        pocket: bool,
    }
}

form! {
    versioned struct DeltaRule for train::DeltaRule { basics: Basics, stop: StopRules, batch_size: u64 }
}

form! {
    versioned struct HebbRule for train::HebbRule {
        basics: Basics,
        stop: StopRules,
        forgetting: f64,
        oja: bool,
    }
}

form! {
    versioned struct Backprop<T> {
        settings: BackpropSettings,
        stop: StopRules,
        state: BackpropState,
        /// For each layer, as many as the optimizer needs.
        memory: Vec<Vec<Parameters<T>>>,
    }
}

form! {
    struct BackpropSettings {
        optimizer: optimizer::Optimizer,
        schedule: optimizer::Schedule,
        loss: Option<Loss>,
        batch_size: u64,
        shuffle: bool,
        /// The textbook's forgetting factor.
        weight_decay: f64,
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
    struct BackpropState {
        random: Random,
        sizes: Vec<u64>,
        /// Each single step counts as one.
        epochs: u64,
        powers: (f64, f64),
        plateau: Plateau,
    }
}

form! {
    versioned struct Lbfgs {
        loss: Option<Loss>,
        memory: Option<u64>,
        l2: f64,
        threads: Option<u64>,
        stop: StopRules,
        sizes: Vec<u64>,
        steps: Vec<Step>,
    }
}

form! { struct Step for lbfgs::steps::Step { s: Vector<f64>, y: Vector<f64>, curvature: f64 } }

#[cfg(feature = "linalg")]
form! {
    versioned struct LevenbergMarquardt {
        l2: f64,
        bayesian: bool,
        threads: Option<u64>,
        stop: StopRules,
        sizes: Vec<u64>,
        state: LevenbergMarquardtState,
    }
}

#[cfg(feature = "linalg")]
form! { struct LevenbergMarquardtState { damping: Option<f64>, evidence: Option<Evidence> } }

#[cfg(feature = "linalg")]
form! { struct Evidence for levenberg_marquardt::Evidence { l2: f64, effective_parameters: f64 } }

/// The content of a checkpoint's file.
#[cfg(feature = "safetensors")]
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint<R> {
    pub trainer_type: String,
    pub trainer: R,
    pub network: Architecture,
    pub best: Option<Architecture>,
    pub best_epoch: Option<u64>,
}
