//! Takes rows through a network, forward and back. `docs/architecture.md` explains how the parts
//! fit. Each group of modules builds on those before it.
//!
//! Only `program` reports errors; callers check all other shapes and values.

// What is to be computed.
mod job;
mod program;
mod stages;

// One panel of samples.
mod layout;
mod load;
mod matrix;
mod operation;
mod panel;
mod score;
mod walk;

// Any number of rows.
mod batch;
mod chunk;
mod gradient;
mod optimizer_state;
mod picks;
mod predict;
mod sparse_gradient;
mod strip;

// Steps, the loops for one row, and derivatives by the inputs.
mod arrays;
mod chain;
mod jet;
mod layer;
#[cfg(feature = "classic")]
mod padded_matrix;
#[cfg(feature = "classic")]
mod responder;
mod step;
mod tape;
#[cfg(feature = "parallel")]
mod team;

pub use arrays::{activate, loss_gradient};
pub use batch::Scratch;
pub use chain::jacobian;
pub use gradient::Gradient;
pub use jet::{Channels, Jets, LANES, Lanes};
pub use job::{Frozen, Job};
pub use matrix::to_row_major;
pub use optimizer_state::{Diverged, OptimizerState, Plan, span};
#[cfg(feature = "classic")]
pub use padded_matrix::PaddedMatrix;
pub use panel::{Panel, Sizing};
pub use predict::{Workspace, goes_row_by_row, predict};
pub use program::{Kind, Program};
#[cfg(feature = "classic")]
pub use responder::Responder;
pub use stages::{Model, OwnedStage, Stage, StageRef, Stages};
pub use step::{Learner, Stepping};
pub use tape::Tape;

pub use crate::kernel::formula::loss::RowLoss;
