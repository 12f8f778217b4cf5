//! The fast path. `docs/architecture.md` explains how the parts fit.
//!
//! Callers check shapes and values; nothing here reports an error.

// Formulas on vectors.
mod activation;
mod dropout;
mod formula;
mod lanes;
mod loss;
mod math;
pub mod optimizer;
mod shuffle;
mod update;
mod vector;

// Loops over slices.
mod blocks;
mod copy;
mod matvec;
mod online;
mod outer;
mod product;
mod reduce;
mod row;
mod sparse;

// Memory.
mod ahead;
mod buffer;
mod flat;
mod grid;
mod lines;
mod parameters;
mod prefetch;
mod sheet;

// Passes and steps, which reach the vectors through `dispatch`.
mod batch;
mod dispatch;
mod job;
mod order;
mod panel;
mod picks;
pub mod threads;
mod train;

pub use batch::{Batch, Scratch, predict};
pub use buffer::{Buffer, padded};
pub use copy::Source;
pub use dispatch::{InstructionSet, Kernels};
#[cfg(any(feature = "safetensors", feature = "onnx"))]
pub use flat::BLOCK_BYTES;
pub use grid::{Grid, Layout};
pub use job::Job;
pub use lines::Strided;
pub use order::Order;
pub use panel::{Panel, layout_for, panel_rows};
pub use parameters::{Parameters, Shape};
pub use product::{Ending, Left, Product};
pub use row::signal_len;
pub use sheet::to_row_major;
pub use train::{Memory, Plan};
pub use update::{Adjustments, Update};
