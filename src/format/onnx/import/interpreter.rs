//! Running a graph's nodes on symbolic values.

use std::collections::HashMap;

use super::chain::{Chain, OPEN_BATCH, Piece, Signal, Step};
use super::constants::{Constant, Store, check_rank};
use super::node::Node;
use super::{at, fold, malformed, shapes, unsupported};
use crate::format::onnx::proto::{Graph, Tensor, attribute_type, data_type};
use crate::{Activation, Float, Network, Result};

#[derive(Clone)]
pub enum Value<'m> {
    /// A constant that is not decoded until it is used. A classifier's labels never are.
    Stored(&'m Tensor),
    Constant(Constant),
    Signal(Signal),
    /// A signal packed for output: as a map, or with all samples in one column.
    Packed(Signal),
    /// The classes that are chosen from a signal.
    Labels(Signal),
}

pub struct Interpreter<'m> {
    graph: &'m Graph,
    values: HashMap<&'m str, Value<'m>>,
    pub opset: i64,
    pub store: Store<'m>,
    pub chain: Chain<'m>,
}

impl<'m> Interpreter<'m> {
    pub fn new(graph: &'m Graph, opset: i64, store: Store<'m>) -> Self {
        let stored = graph.initializer.iter().map(|tensor| (&*tensor.name, Value::Stored(tensor)));
        Self { graph, values: stored.collect(), opset, store, chain: Chain::new() }
    }

    pub fn run<T: Float>(
        mut self,
        name: &'m str,
        input: Signal,
        nodes: &[Node<'m>],
    ) -> Result<Network<T>> {
        let inputs =
            self.store.spend(&input.sample_shape()).map_err(|error| at("its input", error))?;
        self.values.insert(name, Value::Signal(input));
        for &node in nodes {
            let value = self.evaluate(node).map_err(|error| at(node, error))?;
            let name = node.proto.output.first().filter(|name| !name.is_empty());
            if name.is_none_or(|name| self.values.insert(name, value).is_some()) {
                return Err(at(node, malformed("its output has no name of its own")));
            }
        }
        fold::network(&self.chain.path_to(self.output()?), inputs, &mut self.store)
    }

    /// The link of the one output that is numbers, or else of what the labels are chosen from.
    fn output(&self) -> Result<usize> {
        let (mut numbers, mut labels) = (Vec::new(), Vec::new());
        for output in &self.graph.output {
            match self.values.get(&*output.name) {
                Some(Value::Signal(signal) | Value::Packed(signal)) => numbers.push(signal.link),
                Some(Value::Labels(signal)) => labels.push(signal.link),
                _ => {
                    let name = &output.name;
                    return Err(malformed(format!(
                        "its output {name:?} does not come from its input"
                    )));
                }
            }
        }
        let mut links = if numbers.is_empty() { labels } else { numbers };
        links.dedup();
        match links[..] {
            [link] => Ok(link),
            _ => Err(unsupported(format!("found {} outputs, wanted one", links.len()))),
        }
    }

    fn evaluate(&mut self, node: Node<'m>) -> Result<Value<'m>> {
        let labels_at = |index| match self.value(node, index) {
            Ok(Value::Labels(signal)) => Some(Value::Labels(signal)),
            _ => None,
        };
        let labels = match node.operator() {
            "Cast" | "Reshape" | "Flatten" | "Squeeze" | "Unsqueeze" => labels_at(0),
            "ArrayFeatureExtractor" | "Gather" => labels_at(1),
            _ => None,
        };
        if let Some(labels) = labels {
            return Ok(labels);
        }
        match node.operator() {
            "Constant" => constant(node),
            "Identity" => self.value(node, 0),
            "Dropout" => self.dropout(node),
            "Cast" => self.cast(node, node.integer("to", 0)?),
            "CastLike" => match self.value(node, 1)? {
                Value::Signal(_) => self.cast(node, data_type::DOUBLE.into()),
                Value::Stored(tensor) => self.cast(node, tensor.data_type.into()),
                _ => Err(unsupported("the type to cast to is not known")),
            },
            "Reshape" | "Flatten" | "Squeeze" | "Unsqueeze" => self.reshape(node),
            "Transpose" => self.transpose(node),
            "Concat" if !self.is_constant(node, 0) => self.two_classes(node).map(Value::Signal),
            "Shape" | "Gather" | "Slice" | "Concat" => self.sizes(node).map(Value::Constant),
            "Add" | "Sum" | "Sub" | "Mul" | "Div" => self.binary(node),
            "Neg" | "Sqrt" | "Reciprocal" => self.unary(node),
            "Gemm" => self.gemm(node).map(Value::Signal),
            "MatMul" => self.matmul(node).map(Value::Signal),
            "BatchNormalization" => self.batch_normalization(node).map(Value::Signal),
            "Scaler" => self.scaler(node).map(Value::Signal),
            "ZipMap" => self.signal(node, 0).map(Value::Packed),
            "Binarizer" => self.signal(node, 0).map(Value::Labels),
            "ArgMax" => {
                let scores = self.signal(node, 0)?;
                let axis = shapes::axis(node.integer("axis", 0)?, scores.shape.len())?;
                let labels = scores.lies_along(axis).then_some(Value::Labels(scores));
                labels.ok_or_else(|| unsupported("it does not choose among one sample's outputs"))
            }
            _ => self.activation(node).map(Value::Signal),
        }
    }

    pub fn value(&self, node: Node, index: usize) -> Result<Value<'m>> {
        let name =
            node.input(index).ok_or_else(|| malformed(format!("it has no input {index}")))?;
        let unknown = || malformed(format!("its input {name:?} is no constant or first output"));
        self.values.get(name).cloned().ok_or_else(unknown)
    }

    pub fn is_constant(&self, node: Node, index: usize) -> bool {
        matches!(self.value(node, index), Ok(Value::Stored(_) | Value::Constant(_)))
    }

    /// An input's number of dimensions. A stored one is not read for it.
    pub fn rank(&self, node: Node, index: usize) -> Result<usize> {
        let rank = match self.value(node, index)? {
            Value::Stored(tensor) => tensor.dims.len(),
            Value::Constant(constant) => constant.values.ndim(),
            _ => self.signal(node, index)?.shape.len(),
        };
        check_rank(rank).map(|()| rank)
    }

    pub fn constant(&mut self, node: Node, index: usize) -> Result<Constant> {
        match self.value(node, index)? {
            Value::Stored(tensor) => self.store.read(tensor),
            Value::Constant(constant) => {
                self.store.spend(constant.values.shape()).map(|_| constant)
            }
            _ => Err(unsupported(format!("its input {index} is not a constant"))),
        }
    }

    pub fn signal(&self, node: Node, index: usize) -> Result<Signal> {
        match self.value(node, index)? {
            Value::Signal(signal) => Ok(signal),
            Value::Packed(_) => Err(unsupported("its input mixes the samples of a batch")),
            _ => Err(unsupported(format!("its input {index} is a constant or a label"))),
        }
    }

    /// `signal` after one more step, which keeps its shape.
    pub fn then(&mut self, node: Node<'m>, signal: Signal, step: Step<'m>) -> Result<Signal> {
        self.store.spend(&[signal.width()])?;
        Ok(Signal { link: self.chain.push(signal.link, step, node), ..signal })
    }

    fn dropout(&mut self, node: Node<'m>) -> Result<Value<'m>> {
        let mode = node.input(2).map(|_| self.constant(node, 2)).transpose()?;
        let training = mode.is_some_and(|mode| mode.values.iter().any(|&flag| flag != 0.));
        self.check_inference(node, training)?;
        self.value(node, 0)
    }

    pub fn check_inference(&self, node: Node, training: bool) -> Result<()> {
        if training || self.opset < 7 && node.integer("is_test", 0)? == 0 {
            return Err(unsupported("it is in training mode: export the model for inference"));
        }
        Ok(())
    }

    fn cast(&mut self, node: Node<'m>, to: i64) -> Result<Value<'m>> {
        let refuse = || unsupported(format!("a cast to data type {to} cannot be represented"));
        let to = i32::try_from(to).map_err(|_| refuse())?;
        let is_float = matches!(to, data_type::FLOAT | data_type::DOUBLE);
        if self.is_constant(node, 0) {
            let from = self.constant(node, 0)?;
            if is_float && !from.is_float && from.values.iter().any(|&v| v == OPEN_BATCH as f64) {
                return Err(unsupported("it makes the outputs depend on the size of the batch"));
            }
            let values = match to {
                data_type::FLOAT => from.values.mapv_into(|value| f64::from(value as f32)),
                data_type::DOUBLE => from.values,
                data_type::INT32 | data_type::INT64 => from.values.mapv_into(f64::trunc),
                _ => return Err(refuse()),
            };
            return Ok(Value::Constant(Constant { values, is_float }));
        }
        match self.value(node, 0)? {
            _ if !is_float => Err(refuse()),
            Value::Signal(signal) => match self.chain.0[signal.link].step {
                Step::Piece(Piece::NotNegative) => {
                    let link = self.chain.0[signal.link].parent;
                    self.activate(node, Signal { link, ..signal }, Activation::Step)
                        .map(Value::Signal)
                }
                _ => Ok(Value::Signal(signal)),
            },
            other => Ok(other),
        }
    }
}

fn constant(node: Node) -> Result<Value> {
    let name = node.proto.attribute.first().map_or("value", |attribute| &attribute.name);
    let constant = match name {
        "value_float" => {
            let value = node.attribute(name, attribute_type::FLOAT)?.map(|found| found.f().into());
            Constant::list(value, true).reshaped(&[])?
        }
        "value_int" => Constant::list([node.integer(name, 0)? as f64], false).reshaped(&[])?,
        "value_floats" => {
            Constant::list(node.floats(name)?.into_iter().flatten().map(|&v| v.into()), true)
        }
        "value_ints" => {
            Constant::list(node.integers(name)?.into_iter().flatten().map(|&v| v as f64), false)
        }
        _ => {
            let tensor = node.attribute(name, attribute_type::TENSOR)?.and_then(|a| a.t.as_deref());
            return tensor.map(Value::Stored).ok_or_else(|| malformed("it has no value"));
        }
    };
    Ok(Value::Constant(constant))
}
