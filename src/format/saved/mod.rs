//! Our own files, which are safetensors. `docs/file-format.md` describes them.

mod checkpoint;
mod estimator;
mod header;
mod network;
mod packed;
mod reader;
mod state_dict;
mod trainer;
mod writer;

pub use checkpoint::{Autosave, Checkpoint};
pub use header::FileKind;
pub use state_dict::StateDict;
pub use trainer::Resumable;
