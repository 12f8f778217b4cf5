//! The linear operators: products with a matrix, and scaling by constants.

use ndarray::{ArcArray, Array1, ArrayRefD, Axis, IxDyn, Zip, arr0};

use super::chain::{Signal, Step};
use super::constants::Constant;
use super::interpreter::{Interpreter, Value};
use super::node::Node;
use super::weights::Weights;
use super::{malformed, unsupported};
use crate::{Result, check};

pub type Floats = ArcArray<f64, IxDyn>;

pub fn scalar(value: f64) -> Floats {
    arr0(value).into_dyn().into_shared()
}

impl<'m> Interpreter<'m> {
    pub fn floats(&mut self, node: Node, index: usize) -> Result<Floats> {
        let Constant { values, is_float } = self.constant(node, index)?;
        is_float.then_some(values).ok_or_else(|| unsupported("it computes with integers"))
    }

    /// factors ⊙ x + offsets, with both broadcast to the signal's shape.
    pub fn scale(
        &mut self,
        node: Node<'m>,
        mut x: Signal,
        factors: &ArrayRefD<f64>,
        offsets: &ArrayRefD<f64>,
    ) -> Result<Signal> {
        while x.shape.len() < factors.ndim().max(offsets.ndim()) {
            x.shape.insert(0, 1);
            x.batch = x.batch.map(|axis| axis + 1);
        }
        let spread = |values: &ArrayRefD<f64>| {
            let (found, wanted) = (values.shape(), x.sample_shape());
            let misfit =
                || unsupported(format!("found a constant of shape {found:?}, wanted {wanted:?}"));
            let values =
                Array1::from_iter(values.broadcast(&*wanted).ok_or_else(misfit)?.iter().copied());
            check::finite_list("constant", &values, values.len()).map(|()| values)
        };
        let step = Step::Scale { factors: spread(factors)?, offsets: spread(offsets)? };
        self.then(node, x, step)
    }

    pub fn times(&mut self, node: Node<'m>, x: Signal, factor: f64) -> Result<Signal> {
        if factor == 1. { Ok(x) } else { self.scale(node, x, &scalar(factor), &scalar(0.)) }
    }

    /// Add, Sum, Sub, Mul and Div.
    pub fn binary(&mut self, node: Node<'m>) -> Result<Value<'m>> {
        let (operator, first) = (node.operator(), self.is_constant(node, 0));
        match (first, self.is_constant(node, 1)) {
            (true, true) => return self.of_constants(node).map(Value::Constant),
            (false, false) => {
                let (a, b) = (self.signal(node, 0)?, self.signal(node, 1)?);
                return self.of_signals(node, a, b).map(Value::Signal);
            }
            _ => {}
        }
        let (x, constant) = (self.signal(node, first.into())?, self.floats(node, (!first).into())?);
        let (factors, offsets) = match (operator, first) {
            ("Sub", false) => (scalar(1.), -constant),
            ("Sub", true) => (scalar(-1.), constant),
            ("Mul", _) => (constant, scalar(0.)),
            ("Div", false) => (constant.mapv_into(f64::recip), scalar(0.)),
            ("Div", true) => return Err(unsupported("it divides by the network's values")),
            _ => (scalar(1.), constant),
        };
        self.scale(node, x, &factors, &offsets).map(Value::Signal)
    }

    fn of_constants(&mut self, node: Node) -> Result<Constant> {
        let (a, b) = (self.floats(node, 0)?, self.floats(node, 1)?);
        let size =
            |array: &Floats, back| array.shape().iter().rev().nth(back).copied().unwrap_or(1);
        let rank = a.ndim().max(b.ndim());
        let shape: Vec<_> =
            (0..rank).rev().map(|back| size(&a, back).max(size(&b, back))).collect();
        self.store.spend(&shape)?;
        let (Some(a), Some(b)) = (a.broadcast(&*shape), b.broadcast(&*shape)) else {
            return Err(malformed(format!(
                "shapes {:?} and {:?} do not match",
                a.shape(),
                b.shape()
            )));
        };
        let apply: fn(&f64, &f64) -> f64 = match node.operator() {
            "Sub" => |a, b| a - b,
            "Mul" => |a, b| a * b,
            "Div" => |a, b| a / b,
            _ => |a, b| a + b,
        };
        Ok(Constant::floats(Zip::from(a).and(b).map_collect(apply)))
    }

    /// Neg, Sqrt and Reciprocal. The last two are of constants, in a normalisation written out.
    pub fn unary(&mut self, node: Node<'m>) -> Result<Value<'m>> {
        let apply: fn(f64) -> f64 = match node.operator() {
            "Neg" if !self.is_constant(node, 0) => {
                return self.times(node, self.signal(node, 0)?, -1.).map(Value::Signal);
            }
            "Neg" => |value| -value,
            "Sqrt" => f64::sqrt,
            _ => f64::recip,
        };
        Ok(Value::Constant(Constant::floats(self.floats(node, 0)?.mapv(apply))))
    }

    /// The input `index`, which is `[inputs, outputs]` if `transposed`. A vector is one neuron's.
    fn weights(&mut self, node: Node, index: usize, transposed: bool) -> Result<Weights<'m>> {
        if let Value::Stored(tensor) = self.value(node, index)?
            && let Some(weights) = Weights::in_file(tensor, transposed, &mut self.store)?
        {
            return Ok(weights);
        }
        let values = self.floats(node, index)?;
        let values = match values.ndim() {
            1 => values.insert_axis(Axis(0)),
            2 if transposed => values.reversed_axes(),
            2 => values,
            rank => {
                return Err(unsupported(format!("found weights of {rank} dimensions, wanted 2")));
            }
        };
        let matrix = values.into_dimensionality().expect("it has two dimensions");
        check::finite("weights", &matrix).map(|()| Weights::InMemory(matrix))
    }

    /// Replaces the values along `axis` by their product with `weights`.
    fn dense(
        &mut self,
        node: Node<'m>,
        mut x: Signal,
        axis: usize,
        weights: Weights<'m>,
    ) -> Result<Signal> {
        if !x.lies_along(axis) {
            return Err(unsupported("it does not take each sample's values as one row"));
        }
        let (outputs, inputs) = weights.dim();
        check::count("inputs of its weights", inputs, x.width())?;
        x.shape[axis] = outputs as u64;
        self.then(node, x, Step::Dense(weights))
    }

    /// The operand that is the signal, and the index of the other one.
    fn operands(&self, node: Node) -> Result<(Signal, usize)> {
        let constant = usize::from(!self.is_constant(node, 0));
        Ok((self.signal(node, 1 - constant)?, constant))
    }

    /// α A′ B′ + β C, where ′ transposes if its attribute says so.
    pub fn gemm(&mut self, node: Node<'m>) -> Result<Signal> {
        let (mut x, side) = self.operands(node)?;
        check::count("dimensions of its input", x.shape.len(), 2)?;
        check::count("dimensions of its weights", self.rank(node, side)?, 2)?;
        let turned = [node.integer("transA", 0)? != 0, node.integer("transB", 0)? != 0];
        if turned[1 - side] {
            x = self.permute(node, x, &[1, 0])?;
        }
        // On the right, a matrix is `[inputs, outputs]` unless it is turned.
        let weights = self.weights(node, side, (side == 1) != turned[side])?;
        let product = self.dense(node, x, side, weights)?;
        let biases = node.input(2).map_or(Ok(scalar(0.)), |_| self.floats(node, 2))?;
        let (alpha, beta) = (node.float("alpha", 1.)?, node.float("beta", 1.)?);
        self.scale(node, product, &scalar(alpha), &(biases * beta))
    }

    /// As `numpy.matmul`, where a vector on either side loses the axis that it is summed over.
    pub fn matmul(&mut self, node: Node<'m>) -> Result<Signal> {
        let (x, side) = self.operands(node)?;
        check::not_empty("dimensions in its input", x.shape.len())?;
        let axis = x.shape.len().saturating_sub(if side == 0 { 2 } else { 1 });
        let weights = self.weights(node, side, side == 1)?;
        let mut y = self.dense(node, x, axis, weights)?;
        if self.rank(node, side)? != 1 {
            return Ok(y);
        }
        y.shape.remove(axis);
        y.batch = y.batch.map(|batch| batch - usize::from(batch > axis));
        Ok(y)
    }

    /// scale ⊙ (x − mean) / √(variance + ε) + bias, with one of each for every channel on axis 1.
    pub fn batch_normalization(&mut self, node: Node<'m>) -> Result<Signal> {
        let gives_statistics = node.proto.output.iter().skip(1).any(|name| !name.is_empty());
        self.check_inference(node, gives_statistics || node.integer("training_mode", 0)? != 0)?;
        let x = self.signal(node, 0)?;
        let mut shape = x.sample_shape().into_iter().skip(1).collect::<Vec<_>>();
        if node.integer("spatial", 1)? != 0 {
            shape.iter_mut().skip(1).for_each(|size| *size = 1);
        }
        let mut input = |index| {
            let values = self.floats(node, index)?;
            Constant { values, is_float: true }.reshaped(&shape).map(|constant| constant.values)
        };
        let (scale, bias, mean, variance) = (input(1)?, input(2)?, input(3)?, input(4)?);
        let factors = scale / (variance + node.float("epsilon", 1e-5)?).sqrt();
        self.scale(node, x, &factors, &(bias - mean * &factors))
    }

    /// (x − offset) ⊙ scale
    pub fn scaler(&mut self, node: Node<'m>) -> Result<Signal> {
        let list = |name, default| {
            let values = node.floats(name)?.unwrap_or(default).iter().map(|&value| value.into());
            Ok::<_, crate::Error>(Constant::list(values, true).values)
        };
        let centred =
            self.scale(node, self.signal(node, 0)?, &scalar(1.), &-list("offset", &[0.])?)?;
        self.scale(node, centred, &list("scale", &[1.])?, &scalar(0.))
    }
}
