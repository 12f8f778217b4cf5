//! Running a graph's nodes on symbolic values.

use std::collections::HashMap;

use half::{bf16, f16};

use super::chain::{Chain, Step};
use super::node::Node;
use super::row::{Row, Term};
use super::store::{self, Store, in_tensor, precision};
use super::tensor::{Shape, Tensor, Value, check_rank, position};
use super::{at, malformed, unsupported};
use crate::check;
use crate::error::Result;
use crate::format::onnx::proto::{Graph, attribute_type, data_type};

/// One node being run. The operators are its methods, here and in the files beside this one.
pub struct Interpreter<'a, 'm> {
    pub node: Node<'m>,
    pub opset: i64,
    values: &'a HashMap<&'m str, Value<'m>>,
    pub store: &'a mut Store<'m>,
    pub chain: &'a mut Chain<'m>,
}

/// Runs `nodes` on all the `inputs`, one after another in one row. Returns the `outputs`' row.
pub fn run<'m>(
    graph: &'m Graph,
    opset: i64,
    inputs: Vec<(&'m str, Shape)>,
    nodes: &[Node<'m>],
    outputs: &[&str],
    store: &mut Store<'m>,
) -> Result<(Chain<'m>, Row)> {
    let stored = graph.initializer.iter().map(|tensor| (&*tensor.name, Value::Stored(tensor)));
    let (mut values, mut width) = (HashMap::from_iter(stored), 0);
    for (name, shape) in inputs {
        let start = width;
        width += store.spend(&shape.of_sample()).map_err(|error| at("its input", error))?;
        let row = Row::new(0, (start..width).map(Term::of));
        values.insert(name, Value::Tensor(Tensor { row, shape, is_float: true }));
    }
    let mut chain = Chain::new(width);
    for &node in nodes {
        chain.node = Some(node);
        let mut interpreter =
            Interpreter { node, opset, values: &values, store, chain: &mut chain };
        let results = match node.operator() {
            "Split" => interpreter.split(),
            _ => interpreter.evaluate().map(|value| vec![value]),
        };
        for (name, value) in node.proto.output.iter().zip(results.map_err(|e| at(node, e))?) {
            if !name.is_empty() && values.insert(name, value).is_some() {
                return Err(at(node, malformed("its output has no name of its own")));
            }
        }
    }

    let row = output(&chain, &values, outputs)?;
    Ok((chain, row))
}

/// The row of the one output that is numbers, or else of what the labels are chosen from.
fn output(chain: &Chain, values: &HashMap<&str, Value>, names: &[&str]) -> Result<Row> {
    let (mut numbers, mut labels) = (Vec::new(), Vec::new());
    for name in names {
        match values.get(name) {
            Some(Value::Tensor(Tensor { row, is_float: true, .. }) | Value::Packed(row)) => {
                numbers.push(row)
            }
            Some(Value::Labels(row)) => labels.push(row),
            _ => {
                return Err(malformed(format!("its output {name:?} does not come from its input")));
            }
        }
    }
    let &row = numbers.iter().chain(&labels).next().ok_or_else(|| malformed("it has no output"))?;
    check::not_empty("values in its output", row.len())?;
    // Labels may be chosen before or after a softmax, but those of another head are an output too.
    let is_related = |other| chain.leads_to(row, other) || chain.leads_to(other, row);
    let agree = numbers.iter().all(|&other| other == row) && labels.into_iter().all(is_related);
    agree.then(|| row.clone()).ok_or_else(|| unsupported("its outputs differ"))
}

impl<'m> Interpreter<'_, 'm> {
    fn evaluate(&mut self) -> Result<Value<'m>> {
        let operator = self.node.operator();
        let passed_on = match operator {
            "Cast" | "Reshape" | "Flatten" | "Squeeze" | "Unsqueeze" => Some(self.value(0)?),
            "ArrayFeatureExtractor" | "Gather" => Some(self.value(1)?),
            _ => None,
        };
        if let Some(labels @ Value::Labels(_)) = passed_on {
            return Ok(labels);
        }
        let tensor = match operator {
            "Constant" => return self.literal(),
            "Identity" => return self.value(0),
            "Dropout" => {
                let mode = self.integers("training_mode", 2)?.unwrap_or_default();
                self.check_inference(mode.iter().any(|&flag| flag != 0))?;
                return self.value(0);
            }
            "ZipMap" => return Ok(Value::Packed(self.tensor(0)?.row)),
            "Binarizer" => return Ok(Value::Labels(self.tensor(0)?.row)),
            "ArgMax" => {
                let Tensor { row, shape, .. } = self.tensor(0)?;
                let axis = position(self.node.integer("axis", 0)?, shape.rank())?;
                return shape.check_spanned_by(|other| other == axis).map(|()| Value::Labels(row));
            }
            "Reshape" | "Flatten" | "Squeeze" | "Unsqueeze" => return self.reshape(),
            "Cast" => self.cast(self.node.integer("to", 0)?),
            "CastLike" => match self.value(1)? {
                Value::Stored(like) | Value::Transposed(like) => self.cast(like.data_type.into()),
                Value::Tensor(Tensor { is_float: true, .. }) => self.cast(data_type::DOUBLE.into()),
                _ => Err(unsupported("the type to cast to is not known")),
            },
            "Transpose" => return self.transpose(),
            "Shape" => self.sizes(),
            "Expand" | "ConstantOfShape" => self.expand(),
            "Concat" => self.concat(),
            "Gather" => self.gather(),
            "Slice" => self.slice(),
            "Add" | "Sum" | "Sub" | "Mul" | "Div" | "Pow" | "Min" | "Max" => self.binary(),
            "Gemm" => self.gemm(),
            "MatMul" => self.matmul(),
            "Conv" => self.conv(),
            "BatchNormalization" => self.batch_normalization(),
            "LayerNormalization" => self.layer_normalization(),
            "Scaler" => self.scaler(),
            _ => self.activation(),
        };
        tensor.map(Value::Tensor)
    }

    pub fn value(&self, index: usize) -> Result<Value<'m>> {
        let missing = || malformed(format!("it has no input {index}"));
        let name = self.node.input(index).ok_or_else(missing)?;
        let unknown = || malformed(format!("its input {name:?} is no constant or first output"));
        self.values.get(name).cloned().ok_or_else(unknown)
    }

    pub fn tensor(&mut self, index: usize) -> Result<Tensor> {
        self.store.read(self.value(index)?)
    }

    /// An input that is the same for every sample.
    pub fn constant(&mut self, index: usize) -> Result<Tensor> {
        let tensor =
            Some(self.tensor(index)?).filter(|x| x.row.is_constant() && x.shape.batch.is_none());
        tensor.ok_or_else(|| unsupported(format!("its input {index} is not a constant")))
    }

    /// An input that may be left out.
    pub fn constant_or(&mut self, index: usize, default: f64) -> Result<Tensor> {
        self.node.input(index).map_or(Ok(Tensor::scalar(default)), |_| self.constant(index))
    }

    /// An input's shape. A stored one is not read for it.
    pub fn shape(&mut self, index: usize) -> Result<Shape> {
        match self.value(index)? {
            Value::Stored(tensor) => in_tensor(tensor, || store::shape(tensor)),
            Value::Transposed(matrix) => {
                Ok(Shape { sizes: vec![matrix.dims[1], matrix.dims[0]], batch: None })
            }
            Value::Tensor(tensor) => Ok(tensor.shape),
            other => self.store.read(other).map(|tensor| tensor.shape),
        }
    }

    /// A list that is an attribute in older opsets, and an input in newer ones.
    pub fn integers(&mut self, attribute: &str, index: usize) -> Result<Option<Vec<i64>>> {
        Ok(match (self.node.integers(attribute)?, self.node.input(index)) {
            (Some(list), _) => Some(list.to_vec()),
            (None, Some(_)) => {
                Some(self.constant(index)?.row.offsets().map(|v| v as i64).collect())
            }
            (None, None) => None,
        })
    }

    /// The same for a list of axes, of a tensor of this `rank`.
    pub fn axes(
        &mut self,
        attribute: &str,
        index: usize,
        rank: usize,
    ) -> Result<Option<Vec<usize>>> {
        let Some(axes) = self.integers(attribute, index)? else { return Ok(None) };
        check_rank(axes.len())?;
        axes.into_iter().map(|axis| position(axis, rank)).collect::<Result<_>>().map(Some)
    }

    /// The tensors, broadcast to one shape.
    pub fn broadcast<const N: usize>(&mut self, tensors: [&Tensor; N]) -> Result<[Tensor; N]> {
        let shape = tensors.iter().fold(Shape::default(), |all, next| all.union(&next.shape));
        tensors.iter().try_for_each(|tensor| tensor.check_fixed())?;
        let mut tensors = tensors.map(Tensor::clone);
        for tensor in tensors.iter_mut().filter(|tensor| tensor.shape != shape) {
            self.store.spend(&shape.of_sample())?;
            *tensor = tensor.broadcast(&shape)?;
        }
        Ok(tensors)
    }

    /// A step that gives a value for each of its operands'.
    pub fn apply<const N: usize>(&mut self, step: Step, operands: [&Tensor; N]) -> Result<Tensor> {
        let operands = self.broadcast(operands)?;
        check::not_empty("values in its input", operands[0].row.len())?;
        let row = self.chain.apply(step, operands.iter().map(|x| x.row.clone()).collect());
        Ok(Tensor { is_float: true, ..operands[0].with(row) })
    }

    pub fn check_inference(&self, training: bool) -> Result<()> {
        if training || self.opset < 7 && self.node.integer("is_test", 0)? == 0 {
            return Err(unsupported("it is in training mode: export the model for inference"));
        }
        Ok(())
    }

    /// Rounds a constant. The network's own values stay in its own float type.
    fn cast(&mut self, to: i64) -> Result<Tensor> {
        let refuse = || unsupported(format!("a cast to data type {to} cannot be represented"));
        let (x, to) = (self.tensor(0)?, i32::try_from(to).map_err(|_| refuse())?);
        let is_float = precision(to).is_some();
        let round: fn(f64) -> f64 = match to {
            _ if !x.row.is_constant() => return is_float.then_some(x).ok_or_else(refuse),
            data_type::FLOAT16 => |value| f16::from_f64(value).into(),
            data_type::BFLOAT16 => |value| bf16::from_f64(value).into(),
            data_type::FLOAT => |value| (value as f32).into(),
            data_type::DOUBLE => |value| value,
            data_type::INT32 | data_type::INT64 => f64::trunc,
            _ => return Err(refuse()),
        };
        if is_float {
            x.check_fixed()?;
        }
        Ok(Tensor { is_float, ..x.map(round) })
    }

    /// The value in the node's one attribute.
    pub fn literal(&self) -> Result<Value<'m>> {
        let found =
            self.node.proto.attribute.first().ok_or_else(|| malformed("it has no value"))?;
        Ok(Value::Tensor(match (found.r#type, &found.t) {
            (attribute_type::TENSOR, Some(tensor)) => return Ok(Value::Stored(tensor)),
            (attribute_type::FLOAT, _) => Tensor::scalar(found.f().into()),
            (attribute_type::INT, _) => {
                Tensor { is_float: false, ..Tensor::scalar(found.i() as f64) }
            }
            (attribute_type::FLOATS, _) => {
                Tensor::list(found.floats.iter().map(|&v| v.into()), true)
            }
            (attribute_type::INTS, _) => Tensor::list(found.ints.iter().map(|&v| v as f64), false),
            _ => return Err(malformed("its value is of the wrong type")),
        }))
    }
}
