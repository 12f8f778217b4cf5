//! Saved files, serde, ONNX and Rust source, through the public API.

#[cfg(all(unix, feature = "safetensors"))]
mod atomic;
#[cfg(feature = "safetensors")]
mod checkpoints;
mod common;
#[cfg(all(feature = "safetensors", feature = "onnx"))]
mod damaged;
#[cfg(all(feature = "safetensors", feature = "onnx"))]
mod exchange;
#[cfg(feature = "safetensors")]
mod format_1;
#[cfg(all(feature = "safetensors", feature = "csv", feature = "linalg", feature = "classic"))]
mod frozen;
mod nestings;
#[cfg(feature = "onnx")]
mod onnx;
mod packed;
mod rust_source;
#[cfg(feature = "safetensors")]
mod saved;
mod serde_forms;
#[cfg(feature = "safetensors")]
mod state_dicts;
