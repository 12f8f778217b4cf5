//! Getting models in and out: serde, saved files, ONNX and plain Rust source.

#[cfg(any(feature = "safetensors", feature = "onnx", feature = "plot"))]
pub(crate) mod atomic;
#[cfg(any(feature = "safetensors", feature = "onnx"))]
mod bytes;
pub(crate) mod forms;
mod integer_source;
#[cfg(feature = "onnx")]
mod onnx;
mod rust_source;
#[cfg(feature = "safetensors")]
mod saved;

#[cfg(feature = "safetensors")]
pub use saved::{Autosave, Checkpoint, FileKind, Resumable, StateDict};
