//! The operators that rearrange values, or compute a shape to rearrange them to.

use ndarray::Array1;

use super::chain::{OPEN_BATCH, Signal, Step};
use super::constants::{Constant, check_rank};
use super::interpreter::{Interpreter, Value};
use super::node::Node;
use super::{malformed, unsupported};
use crate::Result;

/// An index into `len` things, where a negative one counts from the end.
pub fn axis(index: i64, len: usize) -> Result<usize> {
    let from_start = if index < 0 { index + len as i64 } else { index };
    let valid = usize::try_from(from_start).ok().filter(|&index| index < len);
    valid.ok_or_else(|| malformed(format!("the index {index} is out of range for {len}")))
}

/// `list[start..end]` as Python cuts it.
fn cut<T>(list: &[T], start: i64, end: i64) -> &[T] {
    let len = list.len() as i64;
    let [start, end] =
        [start, end].map(|at| if at < 0 { at + len } else { at }.clamp(0, len) as usize);
    &list[start..end.max(start)]
}

fn product(sizes: &[u64]) -> u64 {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size))
}

impl<'m> Interpreter<'m> {
    /// A list of at most a shape's length: an attribute in older opsets, an input in newer ones.
    fn integers(&mut self, node: Node, attribute: &str, input: usize) -> Result<Option<Vec<i64>>> {
        let list = match (node.integers(attribute)?, node.input(input)) {
            (Some(list), _) => list.to_vec(),
            (None, Some(_)) => {
                self.constant(node, input)?.values.iter().map(|&v| v as i64).collect()
            }
            (None, None) => return Ok(None),
        };
        check_rank(list.len()).map(|()| Some(list))
    }

    fn shape_of(&mut self, node: Node) -> Result<Vec<u64>> {
        if self.is_constant(node, 0) {
            let values = self.constant(node, 0)?.values;
            return Ok(values.shape().iter().map(|&size| size as u64).collect());
        }
        Ok(self.signal(node, 0)?.shape)
    }

    /// Reshape, Flatten, Squeeze and Unsqueeze, none of which changes the order of the values.
    pub fn reshape(&mut self, node: Node<'m>) -> Result<Value<'m>> {
        let old = self.shape_of(node)?;
        let shape = self.new_shape(node, &old)?;
        check_rank(shape.len())?;
        if product(&shape) != product(&old) || shape.contains(&0) {
            let fixed = if old.contains(&OPEN_BATCH) { " for every size of batch" } else { "" };
            return Err(unsupported(format!("the new shape does not fit its input{fixed}")));
        }
        if self.is_constant(node, 0) {
            let shape: Vec<_> = shape.iter().map(|&size| size as usize).collect();
            return self.constant(node, 0)?.reshaped(&shape).map(Value::Constant);
        }
        let signal = self.signal(node, 0)?;
        let Some(batch) = signal.batch else {
            return Ok(Value::Signal(Signal { shape, ..signal }));
        };
        let (samples, before) = (old[batch], product(&old[..batch]));
        match (0..shape.len()).find(|&k| shape[k] == samples && product(&shape[..k]) == before) {
            batch @ Some(_) => Ok(Value::Signal(Signal { shape, batch, ..signal })),
            // skl2onnx puts all the outputs of a regressor in one column.
            None if before == 1 && matches!(shape[..], [_] | [_, 1]) => Ok(Value::Packed(signal)),
            None => Err(unsupported("it mixes the samples of a batch")),
        }
    }

    fn new_shape(&mut self, node: Node, old: &[u64]) -> Result<Vec<u64>> {
        let rank = old.len();
        if node.operator() == "Flatten" {
            let split = node.integer("axis", 1)?;
            let (before, after) =
                old.split_at(if split == rank as i64 { rank } else { axis(split, rank)? });
            return Ok(vec![product(before), product(after)]);
        }
        let axes = |list: Vec<i64>, rank| -> Result<Vec<_>> {
            list.into_iter().map(|index| axis(index, rank)).collect()
        };
        match (node.operator(), self.integers(node, "axes", 1)?) {
            ("Squeeze", None) => Ok(old.iter().copied().filter(|&size| size != 1).collect()),
            ("Squeeze", Some(list)) => {
                let gone = axes(list, rank)?;
                Ok((0..rank).filter(|axis| !gone.contains(axis)).map(|axis| old[axis]).collect())
            }
            ("Unsqueeze", Some(list)) => {
                let (rank, mut old) = (rank + list.len(), old.iter().copied());
                let added = axes(list, rank)?;
                let size = |axis| if added.contains(&axis) { 1 } else { old.next().unwrap_or(0) };
                Ok((0..rank).map(size).collect())
            }
            (_, Some(sizes)) => {
                let copies_zeros = node.integer("allowzero", 0)? == 0;
                let inferred = sizes.iter().position(|&size| size == -1);
                let size = |(axis, &size): (usize, &i64)| match size {
                    0 if copies_zeros => old.get(axis).copied().unwrap_or(0),
                    _ if Some(axis) == inferred => 1,
                    _ => size.max(0) as u64,
                };
                let mut shape: Vec<_> = sizes.iter().enumerate().map(size).collect();
                if let Some(axis) = inferred {
                    shape[axis] = product(old) / product(&shape).max(1);
                }
                Ok(shape)
            }
            (_, None) => Err(malformed("it has no input 1")),
        }
    }

    pub fn transpose(&mut self, node: Node<'m>) -> Result<Value<'m>> {
        let rank = self.rank(node, 0)?;
        let order: Vec<_> = match self.integers(node, "perm", 1)? {
            Some(order) => {
                order.into_iter().map(|index| axis(index, rank)).collect::<Result<_>>()?
            }
            None => (0..rank).rev().collect(),
        };
        if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            return Err(malformed(format!("{order:?} is not an order of {rank} axes")));
        }
        if self.is_constant(node, 0) {
            let Constant { values, is_float } = self.constant(node, 0)?;
            return Ok(Value::Constant(Constant { values: values.permuted_axes(order), is_float }));
        }
        self.permute(node, self.signal(node, 0)?, &order).map(Value::Signal)
    }

    pub fn permute(&mut self, node: Node<'m>, signal: Signal, order: &[usize]) -> Result<Signal> {
        let places =
            Array1::from_iter(0..signal.width()).into_shape_with_order(signal.sample_shape());
        let picks =
            places.expect("as many as its width").permuted_axes(order).into_iter().collect();
        let shape = order.iter().map(|&axis| signal.shape[axis]).collect();
        let batch = order.iter().position(|&axis| Some(axis) == signal.batch);
        self.then(node, Signal { shape, batch, ..signal }, Step::Pick(picks))
    }

    /// Shape, and Gather, Slice and Concat on lists: how `x.view(x.size(0), -1)` finds its shape.
    pub fn sizes(&mut self, node: Node<'m>) -> Result<Constant> {
        if node.operator() == "Shape" {
            let shape = self.shape_of(node)?;
            let sizes = cut(&shape, node.integer("start", 0)?, node.integer("end", i64::MAX)?);
            return Ok(Constant::list(sizes.iter().map(|&size| size as f64), false));
        }
        let mut list = |index| {
            let Constant { values, is_float } = self.constant(node, index)?;
            let list = values.into_dimensionality().map_err(|_| unsupported("it is not on a list"));
            list.map(|list: ndarray::ArcArray1<f64>| (list, is_float))
        };
        let (values, is_float) = list(0)?;
        axis(node.integer("axis", 0)?, 1)?;
        match node.operator() {
            "Concat" => {
                let mut all = values.to_vec();
                for index in 1..node.proto.input.len() {
                    let (more, more_is_float) = list(index)?;
                    if more_is_float != is_float {
                        return Err(malformed("its inputs are of different types"));
                    }
                    all.extend(&more);
                }
                Ok(Constant::list(all, is_float))
            }
            "Gather" => {
                let indices = self.constant(node, 1)?.values;
                let picks = indices.iter().map(|&index| axis(index as i64, values.len()));
                let picked: Result<Vec<_>> = picks.map(|pick| Ok(values[pick?])).collect();
                Constant::list(picked?, is_float).reshaped(indices.shape())
            }
            _ => {
                let (starts, ends) =
                    (self.integers(node, "starts", 1)?, self.integers(node, "ends", 2)?);
                match (
                    starts.as_deref(),
                    ends.as_deref(),
                    self.integers(node, "steps", 4)?.as_deref(),
                ) {
                    (Some(&[start]), Some(&[end]), None | Some([1])) => {
                        Ok(Constant::list(cut(&values.to_vec(), start, end).to_vec(), is_float))
                    }
                    _ => Err(unsupported("only a plain range of a list can be taken")),
                }
            }
        }
    }
}
