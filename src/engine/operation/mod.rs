//! Each kind of operation on a panel, with its forward and backward side by side.
//!
//! Forward, operation `at` reads and writes the buffers of its wiring. Backward, it turns its own
//! deltas, at place `at + 1`, into those at place `at`.

pub mod activate;
mod dense;
pub mod dense_gradient;
mod features;
pub mod normalize;
mod residual;
mod standardize;
pub mod transposed_gradient;
