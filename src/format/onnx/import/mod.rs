//! Reading a dense network from an ONNX graph.
//!
//! The graph is parsed without its weights (`outline.rs`) and run symbolically (`interpreter.rs`).
//! Constants and shapes are computed outright, while each operation on the input adds a link to a
//! chain (`chain.rs`). The chain that reaches the output is then folded into layers (`fold.rs`).
//! Whatever fits neither is refused, naming its node.

mod activations;
mod arithmetic;
mod chain;
mod constants;
mod files;
mod fold;
mod graph;
mod interpreter;
mod node;
mod outline;
mod shapes;
mod weights;

use std::io::{BufReader, Cursor};
use std::path::Path;

use self::constants::Store;
use self::files::{Files, Input};
use self::interpreter::Interpreter;
use crate::error::in_file;
use crate::format::bytes;
use crate::{Error, Float, Network, Result};

/// The versions whose specifications this reader follows, up to ONNX 1.24.
const IR_VERSIONS: std::ops::RangeInclusive<i64> = 3..=14;
const OPSETS: std::ops::RangeInclusive<i64> = 6..=29;

impl<T: Float> Network<T> {
    /// Loads a dense network from an ONNX file, as PyTorch, Keras, scikit-learn and MATLAB write them.
    ///
    /// The network takes and gives a row for each sample, whatever the shapes in the graph: a sample
    /// is flattened in row-major order. Scaling and batch normalisation are folded into the weights.
    /// Of a classifier, it gives the probabilities and not the labels. It computes in `T`, whatever
    /// the file's float type. `docs/deploying.md` lists the operators and the limits.
    ///
    /// # Errors
    /// - If a node cannot be represented exactly. The message names it.
    /// - If the file cannot be read, is cut off, is of a newer version or is past a size limit.
    /// - If it has external data outside its own folder.
    pub fn load_onnx(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        in_file(path, || {
            let (file, len) = bytes::open(path)?;
            import(&mut BufReader::new(file), len, std::path::absolute(path)?.parent())
        })
    }

    /// As [`load_onnx`](Self::load_onnx), from a file's bytes: for `include_bytes!` and downloads.
    ///
    /// # Errors
    /// As [`load_onnx`](Self::load_onnx), and if the model has any external data.
    pub fn from_onnx(bytes: &[u8]) -> Result<Self> {
        import(&mut Cursor::new(bytes), bytes.len() as u64, None)
    }
}

fn import<T: Float>(file: &mut dyn Input, len: u64, folder: Option<&Path>) -> Result<Network<T>> {
    super::check_size(len)?;
    let model = outline::parse(file, len)?;
    let missing = |what| malformed(format!("it is cut off or not ONNX: it has no {what}"));
    let graph = model.graph.as_ref().ok_or_else(|| missing("graph"))?;
    let standard = model.opset_import.iter().find(|set| node::is_standard(&set.domain));
    let opset = standard.ok_or_else(|| missing("standard operator set"))?.version;
    for (name, found, known) in
        [("ONNX IR version", model.ir_version, IR_VERSIONS), ("ONNX opset", opset, OPSETS)]
    {
        if !known.contains(&found) {
            let (first, last) = known.into_inner();
            return Err(unsupported(format!("{name}: found {found}, wanted {first} to {last}")));
        }
    }

    let nodes = graph::in_order(graph)?;
    let (name, readings) = graph::input(graph)?;
    let mut refusal = None;
    for input in readings {
        let store = Store::new(Files::new(file, len, folder));
        match Interpreter::new(graph, opset, store).run(name, input, &nodes) {
            Ok(network) => return Ok(network),
            Err(error) => refusal = refusal.or(Some(error)),
        }
    }
    Err(refusal.expect("an input has at least one reading"))
}

fn malformed(problem: impl Into<String>) -> Error {
    Error::Malformed(problem.into())
}

fn unsupported(problem: impl Into<String>) -> Error {
    Error::Unsupported(problem.into())
}

/// Puts `place` before an error's message.
fn at(place: impl std::fmt::Display, error: Error) -> Error {
    match error {
        Error::Unsupported(_) | Error::Incompatible(_) => unsupported(format!("{place}: {error}")),
        _ => malformed(format!("{place}: {error}")),
    }
}
