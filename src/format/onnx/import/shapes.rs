//! The operators that rearrange all of a tensor's values, or compute a shape for that.

use super::interpreter::Interpreter;
use super::slices::range;
use super::tensor::{OPEN_BATCH, Shape, Tensor, Value, check_rank, position};
use super::{malformed, unsupported};
use crate::error::Result;

fn product(sizes: &[i64]) -> i64 {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size))
}

impl<'m> Interpreter<'_, 'm> {
    /// Reshape, Flatten, Squeeze and Unsqueeze, none of which changes the order of the values.
    pub fn reshape(&mut self) -> Result<Value<'m>> {
        let x = self.tensor(0)?;
        let (old, sizes) = (&x.shape.sizes, self.new_sizes(&x.shape.sizes)?);
        check_rank(sizes.len())?;
        if product(&sizes) != product(old) || sizes.iter().any(|&size| size < 1) {
            let fixed = if old.contains(&OPEN_BATCH) { " for every size of batch" } else { "" };
            return Err(unsupported(format!("the new shape does not fit its input{fixed}")));
        }
        let mut batch = None;
        if let Some(axis) = x.shape.batch {
            let before = product(&old[..axis]);
            batch =
                (0..sizes.len()).find(|&k| sizes[k] == old[axis] && product(&sizes[..k]) == before);
            // skl2onnx puts all the outputs of a regressor in one column.
            if batch.is_none() && before == 1 && matches!(sizes[..], [_] | [_, 1]) {
                return Ok(Value::Packed(x.row));
            }
            batch.ok_or_else(|| unsupported("it mixes the samples of a batch"))?;
        }
        Ok(Value::Tensor(Tensor { shape: Shape { sizes, batch }, ..x }))
    }

    fn new_sizes(&mut self, old: &[i64]) -> Result<Vec<i64>> {
        let rank = old.len();
        Ok(match self.node.operator() {
            "Flatten" => {
                let axis = self.node.integer("axis", 1)?;
                let split = if axis == rank as i64 { rank } else { position(axis, rank)? };
                vec![product(&old[..split]), product(&old[split..])]
            }
            "Squeeze" => {
                let gone = self.axes("axes", 1, rank)?;
                let stays = |axis: &usize| {
                    gone.as_ref().map_or(old[*axis] != 1, |gone| !gone.contains(axis))
                };
                (0..rank).filter(stays).map(|axis| old[axis]).collect()
            }
            "Unsqueeze" => {
                let rank = rank + self.integers("axes", 1)?.map_or(0, |axes| axes.len());
                let (added, mut old) =
                    (self.axes("axes", 1, rank)?.unwrap_or_default(), old.iter());
                let size = |axis| if added.contains(&axis) { 1 } else { *old.next().unwrap_or(&0) };
                (0..rank).map(size).collect()
            }
            _ => {
                let mut sizes =
                    self.integers("shape", 1)?.ok_or_else(|| malformed("it has no shape"))?;
                if self.node.integer("allowzero", 0)? == 0 {
                    let copied = sizes.iter_mut().zip(old).filter(|(size, _)| **size == 0);
                    copied.for_each(|(size, old)| *size = *old);
                }
                if let Some(inferred) = sizes.iter().position(|&size| size == -1) {
                    sizes[inferred] = 1;
                    sizes[inferred] = product(old) / product(&sizes).max(1);
                }
                sizes
            }
        })
    }

    pub fn transpose(&mut self) -> Result<Value<'m>> {
        let rank = self.shape(0)?.rank();
        let order = self.axes("perm", 1, rank)?.unwrap_or((0..rank).rev().collect());
        if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            return Err(malformed(format!("{order:?} is not an order of {rank} axes")));
        }
        Ok(match self.value(0)? {
            Value::Stored(matrix) if order == [1, 0] => Value::Transposed(matrix),
            other => Value::Tensor(self.store.read(other)?.permuted(&order)),
        })
    }

    /// The operator Shape.
    pub fn sizes(&mut self) -> Result<Tensor> {
        let sizes = self.shape(0)?.sizes;
        let bounds = [self.node.integer("start", 0)?, self.node.integer("end", i64::MAX)?];
        Ok(Tensor::list(range(bounds, 1, sizes.len() as i64).map(|axis| sizes[axis] as f64), false))
    }

    /// Expand, and ConstantOfShape, which expands the value in its attribute.
    pub fn expand(&mut self) -> Result<Tensor> {
        let (x, sizes) = match self.node.operator() {
            "Expand" => (self.tensor(0)?, self.integers("shape", 1)?),
            _ if self.node.proto.attribute.is_empty() => {
                (Tensor::scalar(0.), self.integers("shape", 0)?)
            }
            _ => (self.store.read(self.literal()?)?, self.integers("shape", 0)?),
        };
        let sizes = sizes.filter(|sizes| sizes.iter().all(|&size| size > 0));
        let wanted = Shape::new(sizes.ok_or_else(|| malformed("it has no sizes of 1 or more"))?);
        check_rank(wanted.rank())?;
        let shape = x.shape.union(&wanted);
        if self.store.spend(&shape.of_sample())? > x.row.len() && !x.row.is_constant() {
            return Err(unsupported("it repeats values, which no stage does"));
        }
        x.broadcast(&shape)
    }

    /// Concat, along an axis that leaves each part's values together.
    pub fn concat(&mut self) -> Result<Tensor> {
        let parts = (0..self.node.proto.input.len().max(1)).map(|index| self.tensor(index));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let Tensor { mut shape, is_float, .. } = parts[0].clone();
        let axis = position(self.node.integer("axis", 1)?, shape.rank())?;
        if let [only] = &parts[..] {
            return Ok(only.clone());
        }
        for part in &parts {
            shape.sizes[axis] = part.row.len() as i64;
            part.shape.check_spanned_by(|other| other == axis)?;
            if part.shape != shape || part.is_float != is_float {
                return Err(unsupported("its parts differ in shape or in type"));
            }
        }
        let rows = Vec::from_iter(parts.into_iter().map(|part| part.row));
        let row = match self.chain.two_classes(&rows) {
            Some(probabilities) => probabilities,
            None => self.chain.concatenate(rows, self.store)?,
        };
        shape.sizes[axis] = row.len() as i64;
        Ok(Tensor { row, shape, is_float })
    }
}
