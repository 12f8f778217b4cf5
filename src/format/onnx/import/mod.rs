//! Reading a dense network from an ONNX graph.
//!
//! The graph is parsed without its weights (`outline.rs`), and its nodes are run on symbolic values
//! (`interpreter.rs`). Scaling and rearranging only change a value's terms (`row.rs`). Any other
//! operator adds a link to a chain (`chain.rs`), in which activations and norms of several nodes are
//! recognised (`patterns.rs`). The links on the way to the output (`path.rs`) then become stages
//! (`stages.rs`). Whatever does not fit is refused, naming its node.

mod activations;
mod arithmetic;
mod chain;
mod graph;
mod interpreter;
mod node;
mod outline;
mod path;
mod patterns;
mod products;
mod row;
mod shapes;
mod slices;
mod stages;
mod store;
mod tensor;

use std::io::{BufReader, Cursor};
use std::path::Path;

use self::store::{Input, Store};
use crate::error::{Error, Result, in_file};
use crate::float::Float;
use crate::format::bytes;
use crate::network::Network;

/// The versions whose specifications this reader follows, up to ONNX 1.24.
const IR_VERSIONS: std::ops::RangeInclusive<i64> = 3..=14;
const OPSETS: std::ops::RangeInclusive<i64> = 6..=29;

/// The most outputs that a message names.
const MOST_LISTED: usize = 16;

impl<T: Float> Network<T> {
    /// Loads a dense network from an ONNX file, as PyTorch, Keras, scikit-learn and MATLAB write them.
    ///
    /// The network takes and gives a row for each sample, whatever the shapes in the graph: a sample
    /// is flattened in row-major order, and several inputs follow one another. The scaling of inputs
    /// stays a fixed stage, so the network is safe to train further. Of a classifier, it gives the
    /// probabilities and not the labels. It computes in `T`, whatever the file's float type.
    /// `docs/deploying.md` lists the operators and the limits.
    ///
    /// # Errors
    /// - If it has several outputs. The message lists those that
    ///   [`load_onnx_output`](Self::load_onnx_output) can read.
    /// - If a node cannot be represented exactly. The message names it.
    /// - If the file cannot be read, is cut off, is of a newer version or is past a size limit.
    /// - If it has external data outside its own folder.
    pub fn load_onnx(path: impl AsRef<Path>) -> Result<Self> {
        load(path.as_ref(), None)
    }

    /// As [`load_onnx`](Self::load_onnx), for one output of a model that has several, such as the
    /// actions of an actor-critic. The nodes and inputs that it does not depend on are ignored.
    ///
    /// `output` may also name a value inside the graph, such as a policy's logits.
    ///
    /// # Errors
    /// As [`load_onnx`](Self::load_onnx), and if nothing has that name. The message lists the outputs.
    pub fn load_onnx_output(path: impl AsRef<Path>, output: &str) -> Result<Self> {
        load(path.as_ref(), Some(output))
    }

    /// As [`load_onnx`](Self::load_onnx), from a file's bytes: for `include_bytes!` and downloads.
    ///
    /// # Errors
    /// As [`load_onnx`](Self::load_onnx), and if the model has any external data.
    pub fn from_onnx(bytes: &[u8]) -> Result<Self> {
        import(&mut Cursor::new(bytes), bytes.len() as u64, None, None)
    }

    /// As [`load_onnx_output`](Self::load_onnx_output), from a file's bytes.
    ///
    /// # Errors
    /// As [`load_onnx_output`](Self::load_onnx_output), and if the model has any external data.
    pub fn from_onnx_output(bytes: &[u8], output: &str) -> Result<Self> {
        import(&mut Cursor::new(bytes), bytes.len() as u64, None, Some(output))
    }
}

fn load<T: Float>(path: &Path, output: Option<&str>) -> Result<Network<T>> {
    in_file(path, || {
        let (file, len) = bytes::open(path)?;
        import(&mut BufReader::new(file), len, std::path::absolute(path)?.parent(), output)
    })
}

fn import<T: Float>(
    file: &mut dyn Input,
    len: u64,
    folder: Option<&Path>,
    output: Option<&str>,
) -> Result<Network<T>> {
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

    let mut read = |outputs: &[&str]| {
        let (inputs, nodes) = graph::needed(graph, outputs)?;
        let readings =
            inputs.iter().map(|input| graph::readings(input)).collect::<Result<Vec<_>>>()?;
        let mut attempt = |reading: usize| {
            let shapes = readings.iter().map(|ways| ways[reading.min(ways.len() - 1)].clone());
            let inputs = inputs.iter().map(|input| &*input.name).zip(shapes).collect();
            let store = &mut Store::new(file, len, folder);
            let (chain, row) = interpreter::run(graph, opset, inputs, &nodes, outputs, store)?;
            stages::network(&chain, row, store)
        };
        // If no reading works, the likeliest one's refusal is the one to show.
        let others = 1..readings.iter().map(Vec::len).max().unwrap_or(0);
        attempt(0).or_else(|error| others.map(attempt).find_map(Result::ok).ok_or(error))
    };
    let names: Vec<_> = graph.output.iter().map(|output| &*output.name).collect();
    let listed = &names[..names.len().min(MOST_LISTED)];
    if let Some(name) = output {
        let mut values = graph.node.iter().flat_map(|node| &node.output);
        if !(names.contains(&name) || values.any(|value| value == name)) {
            return Err(Error::setting(
                "output",
                format!("{name:?}"),
                format!("one of {listed:?}"),
            ));
        }
        return read(&[name]);
    }
    // A classifier's labels and probabilities count as one output.
    match (names.len() <= MOST_LISTED).then(|| read(&names)) {
        Some(result) if result.is_ok() || names.len() < 2 => return result,
        _ => {}
    }
    // Only what works is advised.
    let readable = Vec::from_iter(listed.iter().filter(|name| read(&[name]).is_ok()));
    let (outputs, first) = (format!("it has {} outputs, {listed:?}", names.len()), names[0]);
    if readable.is_empty() {
        let place = format!("{outputs}, and none can be read; for {first:?}");
        return read(&[first]).map_err(|error| at(place, error));
    }
    let call = if folder.is_some() { "load_onnx_output" } else { "from_onnx_output" };
    Err(unsupported(format!("{outputs}: call {call} with one of {readable:?}")))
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
