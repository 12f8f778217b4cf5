//! A value in the graph, constant or not: a row, and the shape that it has there.

use ndarray::{ArrayViewD, Axis};

use super::row::{Row, Term};
use super::{malformed, unsupported};
use crate::error::Result;
use crate::format::onnx::proto;

/// Stands in for a batch size that the graph leaves open. It is a prime that no layer is as wide
/// as, so it can be told apart in any shape that is computed from it. Exporters write "to the end"
/// as 2³¹ − 1, so it is the prime before that.
pub const OPEN_BATCH: i64 = (1 << 31) - 19;

const MOST_DIMENSIONS: usize = 8;

pub fn check_rank(rank: usize) -> Result<()> {
    if rank <= MOST_DIMENSIONS {
        return Ok(());
    }
    Err(unsupported(format!("found {rank} dimensions, wanted at most {MOST_DIMENSIONS}")))
}

/// An index into `len` things, where a negative one counts from the end.
pub fn position(index: i64, len: usize) -> Result<usize> {
    let from_start = if index < 0 { index + len as i64 } else { index };
    let valid = usize::try_from(from_start).ok().filter(|&index| index < len);
    valid.ok_or_else(|| malformed(format!("the index {index} is out of range for {len}")))
}

#[derive(Clone, Default, PartialEq)]
pub struct Shape {
    pub sizes: Vec<i64>,
    /// The axis that runs over the samples, unless there is only one.
    pub batch: Option<usize>,
}

impl Shape {
    /// Its batch is the axis of open size, if it has one.
    pub fn new(sizes: Vec<i64>) -> Self {
        Self { batch: sizes.iter().position(|&size| size == OPEN_BATCH), sizes }
    }

    pub fn rank(&self) -> usize {
        self.sizes.len()
    }

    /// The sizes for a single sample.
    pub fn of_sample(&self) -> Vec<usize> {
        let size = |(axis, &size)| match Some(axis) == self.batch {
            true => 1,
            false => usize::try_from(size).unwrap_or(usize::MAX),
        };
        self.sizes.iter().enumerate().map(size).collect()
    }

    /// Refuses a choice of axes that does not run over exactly one sample's values.
    pub fn check_spanned_by(&self, is_chosen: impl Fn(usize) -> bool) -> Result<()> {
        let mut sizes = self.of_sample().into_iter().enumerate();
        if self.batch.is_some_and(&is_chosen) || sizes.any(|(at, size)| size > 1 && !is_chosen(at))
        {
            return Err(unsupported("it does not take all of each sample's values as one row"));
        }
        Ok(())
    }

    /// Puts axes of these `sizes` in the place of one that is not the batch's.
    pub fn replace_axis(&mut self, axis: usize, sizes: &[i64]) {
        self.sizes.splice(axis..=axis, sizes.iter().copied());
        self.batch = self.batch.map(|at| if at > axis { at + sizes.len() - 1 } else { at });
    }

    /// The same with axes of size 1 in front, up to `rank`.
    fn padded(&self, rank: usize) -> Self {
        let added = rank.saturating_sub(self.rank());
        let sizes = [&vec![1; added], &self.sizes[..]].concat();
        Self { sizes, batch: self.batch.map(|axis| axis + added) }
    }

    /// The shape that both broadcast to, if they do.
    pub fn union(&self, other: &Self) -> Self {
        let (a, b) = (self.padded(other.rank()), other.padded(self.rank()));
        let sizes = a.sizes.iter().zip(b.sizes).map(|(&a, b)| a.max(b)).collect();
        Self { sizes, batch: a.batch.or(b.batch) }
    }
}

#[derive(Clone)]
pub enum Value<'m> {
    /// A constant that is not decoded until it is used. A classifier's labels never are.
    Stored(&'m proto::Tensor),
    /// The transpose of such a matrix. As a [`Tensor`] it would take 24 bytes for each weight.
    Transposed(&'m proto::Tensor),
    Tensor(Tensor),
    /// Values packed for output: as a map, or with all samples in one column.
    Packed(Row),
    /// The classes that are chosen from these scores.
    Labels(Row),
}

#[derive(Clone)]
pub struct Tensor {
    /// One sample's values, in row-major order.
    pub row: Row,
    pub shape: Shape,
    /// Otherwise it holds sizes, indices or flags.
    pub is_float: bool,
}

impl Tensor {
    pub fn list(values: impl IntoIterator<Item = f64>, is_float: bool) -> Self {
        let row = Row::constant(values);
        Self { shape: Shape { sizes: vec![row.len() as i64], batch: None }, row, is_float }
    }

    pub fn scalar(value: f64) -> Self {
        Self { row: Row::constant([value]), shape: Shape::default(), is_float: true }
    }

    pub fn view(&self) -> ArrayViewD<'_, Term> {
        let view = self.row.terms.view().into_shape_with_order(self.shape.of_sample());
        view.expect("its row is as long as its shape says")
    }

    /// As many other values, in this shape.
    pub fn with(&self, row: Row) -> Self {
        Self { row, shape: self.shape.clone(), ..*self }
    }

    /// Some of its own terms, in another shape.
    pub fn rearranged(&self, shape: Shape, terms: ArrayViewD<Term>) -> Self {
        Self { row: Row::new(self.row.link, terms.iter().copied()), shape, ..*self }
    }

    pub fn scaled(&self, factor: f64, offset: f64) -> Self {
        self.with(self.row.scaled(factor, offset))
    }

    /// A constant's values after `function`.
    pub fn map(&self, function: impl Fn(f64) -> f64) -> Self {
        self.with(Row::constant(self.row.offsets().map(function)))
    }

    /// Its terms, each combined with the one that `other` has in the same place.
    pub fn combined(&self, other: &Self, combine: impl Fn(&Term, &Term) -> Term) -> Result<Self> {
        let row = Row::new(self.row.link, self.row.pairs(&other.row).map(|(a, b)| combine(a, b)));
        let mut numbers = row.terms.iter().flat_map(|term| [term.factor, term.offset]);
        match numbers.find(|number| !number.is_finite()) {
            Some(found) => {
                Err(malformed(format!("its constant is {found}, wanted a finite number")))
            }
            None => Ok(self.with(row)),
        }
    }

    pub fn permuted(&self, order: &[usize]) -> Self {
        let sizes = order.iter().map(|&axis| self.shape.sizes[axis]).collect();
        let batch = order.iter().position(|&axis| Some(axis) == self.shape.batch);
        self.rearranged(Shape { sizes, batch }, self.view().permuted_axes(order))
    }

    /// Its values repeated to fill `shape`, which has at least its rank.
    pub fn broadcast(&self, shape: &Shape) -> Result<Self> {
        let own = Self { shape: self.shape.padded(shape.rank()), ..self.clone() };
        let mut terms = own.view();
        // A constant may have values for each sample of a fixed batch, if they are all the same.
        if let Some(axis) = shape.batch.map(Axis)
            && terms.len_of(axis) > 1
            && terms.axis_iter(axis).all(|sample| sample == terms.index_axis(axis, 0))
        {
            terms.collapse_axis(axis, 0);
        }
        let is_aligned = own.shape.batch.is_none() || own.shape.batch == shape.batch;
        let (found, wanted) = (self.shape.of_sample(), shape.of_sample());
        match terms.broadcast(&*wanted) {
            _ if !is_aligned => Err(unsupported("it mixes the samples of a batch")),
            Some(terms) => Ok(self.rearranged(shape.clone(), terms)),
            None => Err(unsupported(format!("found values of shape {found:?}, wanted {wanted:?}"))),
        }
    }

    /// Refuses to compute with a size of batch that is left open.
    pub fn check_fixed(&self) -> Result<()> {
        if !self.is_float && self.row.offsets().any(|value| value == OPEN_BATCH as f64) {
            return Err(unsupported("it makes the outputs depend on the size of the batch"));
        }
        Ok(())
    }
}
