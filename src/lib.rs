#![doc = include_str!("../docs/overview.md")]
#![forbid(unsafe_code)]

mod activation;
mod check;
#[cfg(feature = "classic")]
pub mod classic;
mod condition;
pub mod data;
mod derivative;
mod engine;
mod error;
mod estimator;
mod float;
mod format;
pub mod guide;
mod history;
mod init;
mod inputs;
mod kernel;
mod labels;
mod layer;
#[cfg(feature = "linalg")]
mod linalg;
mod loss;
pub mod metrics;
mod network;
mod neuron;
mod optimizer;
mod packed;
#[cfg(feature = "plot")]
pub mod plot;
#[cfg(feature = "progress")]
mod progress;
mod random;
mod sorting;
mod sparse_rows;
mod targets;
mod threads;
mod train;

pub use ndarray;

pub use activation::{Activation, CustomActivation};
pub use condition::{Condition, Dual, Point, scattered_points};
#[cfg(feature = "csv")]
pub use data::{CsvReader, Table};
pub use derivative::Derivative;
pub use engine::{Gradient, Tape, Workspace};
pub use error::{Error, Result};
#[cfg(feature = "csv")]
pub use estimator::TableFit;
pub use estimator::{
    Classifier, ClassifierBuilder, EstimatorFit, EstimatorWorkspace, Explanation, Regressor,
    RegressorBuilder, Solver,
};
pub use float::Float;
#[cfg(feature = "safetensors")]
pub use format::{Autosave, Checkpoint, FileKind, Resumable, StateDict};
pub use history::{History, StopReason};
pub use init::Init;
pub use inputs::Inputs;
pub use kernel::instruction_set;
pub use layer::{LastColumn, Layer};
pub use loss::Loss;
pub use network::{Backward, LayerTrace, Network, NetworkBuilder, Trace};
pub use neuron::{
    Adaline, Hebbian, Hyperplane, McCullochPitts, Neuron, Perceptron, SigmoidNeuron, SingleLayer,
};
pub use optimizer::{Adam, AdamW, Optimizer, RmsProp, Rprop, Schedule, Sgd};
pub use packed::{Accumulator, Packed, QuantizationError};
#[cfg(feature = "progress")]
pub use progress::Progress;
pub use sparse_rows::SparseRows;
pub use targets::Targets;
#[cfg(feature = "linalg")]
pub use train::LevenbergMarquardt;
pub use train::{
    Backprop, Control, DeltaRule, Epoch, Fit, HebbRule, Lbfgs, Observer, PerceptronRule, Solve,
};

/// The names that most programs need. [`Error`] and [`Result`] are left out, as they would clash.
pub mod prelude {
    pub use ndarray::{Array1, Array2, Axis, array};

    #[cfg(feature = "linalg")]
    pub use crate::LevenbergMarquardt;
    #[cfg(feature = "progress")]
    pub use crate::Progress;
    #[cfg(feature = "csv")]
    pub use crate::Table;
    pub use crate::{Activation, Float, Init, LastColumn, Layer, Loss, Network};
    pub use crate::{
        Adaline, Hebbian, McCullochPitts, Neuron, Perceptron, SigmoidNeuron, SingleLayer,
    };
    pub use crate::{Adam, AdamW, RmsProp, Rprop, Schedule, Sgd};
    #[cfg(feature = "safetensors")]
    pub use crate::{Autosave, Checkpoint, StateDict};
    pub use crate::{Backprop, DeltaRule, HebbRule, Lbfgs, PerceptronRule};
    pub use crate::{Classifier, Regressor};
    pub use crate::{Condition, Derivative, scattered_points};
    pub use crate::{Control, Epoch, History, Observer, StopReason};
    pub use crate::{Gradient, Packed, SparseRows, Tape, Workspace};
}
