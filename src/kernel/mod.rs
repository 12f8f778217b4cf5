//! The arithmetic that has to be fast: slices in, slices out. `docs/architecture.md` explains how
//! the parts fit. Each module below builds on those before it.
//!
//! Callers check shapes and values; nothing here reports an error.

pub mod simd;

pub mod memory;

pub mod formula;

pub mod matmul;

pub mod dispatch;
mod flat;
mod table;

pub mod packed;

pub use dispatch::instruction_set;
#[cfg(any(feature = "safetensors", feature = "onnx"))]
pub use flat::BLOCK_BYTES;
pub use formula::activation::Activation;
pub use formula::activation::{GELU_TANH_CUBIC, GELU_TANH_SCALE, SELU_ALPHA, SELU_SCALE};
pub use formula::custom::CustomActivation;
pub use formula::loss::Link;
pub use formula::loss::Loss;
pub use formula::merge::Epilogue;
pub use formula::optimizer;
pub use formula::update::{Adjustments, Update};
pub use matmul::product::{Left, Product};
pub use matmul::row::Neurons;
pub use memory::buffer::{Buffer, padded};
pub use memory::grid::{Grid, Layout};
pub use memory::order::Order;
pub use memory::parameters::{Parameters, Shape};
pub use memory::source::Source;
pub use memory::strided::Strided;
pub use table::kernels;
