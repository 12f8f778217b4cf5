//! The operators that take some of a tensor's values: `Gather`, `Slice` and `Split`.

use ndarray::Axis;

use super::interpreter::Interpreter;
use super::tensor::{OPEN_BATCH, Tensor, Value, check_rank, position};
use super::{malformed, unsupported};
use crate::check;
use crate::error::Result;

impl<'m> Interpreter<'_, 'm> {
    pub fn gather(&mut self) -> Result<Tensor> {
        let (x, indices) = (self.tensor(0)?, self.constant(1)?);
        let axis = position(self.node.integer("axis", 0)?, x.shape.rank())?;
        let len = x.shape.sizes[axis] as usize;
        let picks = indices.row.offsets().map(|index| position(index as i64, len));
        self.take(&x, axis, picks.collect::<Result<Vec<_>>>()?, &indices.shape.sizes)
    }

    pub fn slice(&mut self) -> Result<Tensor> {
        let mut x = self.tensor(0)?;
        let starts = self.integers("starts", 1)?.unwrap_or_default();
        let ends = self.integers("ends", 2)?.unwrap_or_default();
        let axes = self.axes("axes", 3, x.shape.rank())?.unwrap_or((0..starts.len()).collect());
        let steps = self.integers("steps", 4)?.unwrap_or(vec![1; starts.len()]);
        for len in [ends.len(), axes.len(), steps.len()] {
            check::count("ends, axes or steps", len, starts.len())?;
        }
        for (index, &axis) in axes.iter().enumerate() {
            let (bounds, step) = ([starts[index], ends[index]], steps[index]);
            let len = x.shape.sizes[position(axis as i64, x.shape.rank())?];
            if step == 0 || axes[..index].contains(&axis) {
                return Err(malformed("it has a step of 0, or an axis twice"));
            } else if len != OPEN_BATCH && bounds.contains(&OPEN_BATCH) {
                return Err(unsupported("it makes the outputs depend on the size of the batch"));
            } else if bounds[0] != 0 || bounds[1] < len || step != 1 {
                let count = range(bounds, step, len).len() as i64;
                x = self.take(&x, axis, range(bounds, step, len), &[count])?;
            }
        }
        Ok(x)
    }

    /// A value for each of the node's outputs.
    pub fn split(&mut self) -> Result<Vec<Value<'m>>> {
        let (x, parts) = (self.tensor(0)?, self.node.proto.output.len() as i64);
        let axis = position(self.node.integer("axis", 0)?, x.shape.rank())?;
        let (len, mut end) = (x.shape.sizes[axis], 0);
        let even = (len + parts - 1) / parts;
        let even = || (0..parts).map(|part| even.min(len - part * even)).collect();
        let sizes: Vec<_> = self.integers("split", 1)?.unwrap_or_else(even);
        let fit = sizes.len() as i64 == parts && sizes.iter().all(|size| (0..=len).contains(size));
        if !fit || sizes.iter().sum::<i64>() != len {
            return Err(malformed(format!(
                "its sizes do not split {len} values into {parts} parts"
            )));
        }
        let parts = sizes.into_iter().map(|size| {
            end += size as usize;
            self.take(&x, axis, end - size as usize..end, &[size]).map(Value::Tensor)
        });
        parts.collect()
    }

    /// `x` at these `picks` along an axis, which is replaced by axes of these `sizes`.
    fn take(
        &mut self,
        x: &Tensor,
        axis: usize,
        picks: impl IntoIterator<Item = usize>,
        sizes: &[i64],
    ) -> Result<Tensor> {
        if x.shape.batch == Some(axis) {
            return Err(unsupported("it takes only some of the samples of a batch"));
        }
        let mut shape = x.shape.clone();
        shape.replace_axis(axis, sizes);
        check_rank(shape.rank())?;
        // Only a list may be empty.
        if self.store.spend(&shape.of_sample())? == 0 && shape.rank() > 1 {
            return Err(unsupported("it takes no values"));
        }
        Ok(x.rearranged(shape, x.view().select(Axis(axis), &Vec::from_iter(picks)).view()))
    }
}

/// The indices of `[start:end:step]` in a list of `len`, as ONNX cuts it.
pub fn range([start, end]: [i64; 2], step: i64, len: i64) -> impl ExactSizeIterator<Item = usize> {
    let [start, end] = [start, end].map(|at| if at < 0 { at + len } else { at }.max(-1));
    let (start, distance) = if step > 0 {
        (start.max(0), end.min(len) - start.max(0))
    } else {
        let start = start.max(0).min(len - 1);
        (start, start - end.min(len - 1))
    };
    let count = (distance.max(0) as u64).div_ceil(step.unsigned_abs()) as usize;
    (0..count).map(move |index| (start + index as i64 * step) as usize)
}
