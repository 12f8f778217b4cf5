//! The user's data, where it lies.

use ndarray::{Array2, ArrayRef1, ArrayRef2, ArrayView1, ArrayView2, Axis, CowArray, Ix2, aview1};

use super::prefetcher::RowAddresses;
use crate::float::Float;

/// A user's `[samples, columns]` matrix, of any strides.
///
/// It holds references rather than a view, whose lifetime could not shrink.
#[derive(Clone, Copy)]
pub struct Source<'a, T> {
    storage: Storage<'a, T>,
    /// Its values, if they lie row after row.
    pub rows: Option<&'a [T]>,
    pub dim: (usize, usize),
}

#[derive(Clone, Copy)]
enum Storage<'a, T> {
    Matrix(&'a ArrayRef2<T>),
    Column(&'a ArrayRef1<T>),
    Flat(&'a [T]),
    Nested(&'a [Vec<T>]),
}

impl<'a, T: Float> Source<'a, T> {
    #[inline]
    pub fn new(matrix: &'a ArrayRef2<T>) -> Self {
        Self { storage: Storage::Matrix(matrix), rows: matrix.as_slice(), dim: matrix.dim() }
    }

    #[inline]
    pub fn column(column: &'a ArrayRef1<T>) -> Self {
        Self { storage: Storage::Column(column), rows: column.as_slice(), dim: (column.len(), 1) }
    }

    /// `values` lie row after row, and fill `dim`.
    #[inline]
    pub fn flat(values: &'a [T], dim: (usize, usize)) -> Self {
        Self { storage: Storage::Flat(values), rows: Some(values), dim }
    }

    /// It may be read only once [`ragged_row`](Self::ragged_row) has found none.
    pub fn nested(rows: &'a [Vec<T>]) -> Self {
        let dim = (rows.len(), rows.first().map_or(0, Vec::len));
        Self { storage: Storage::Nested(rows), rows: None, dim }
    }

    /// The first row that is not as long as row 0, and its length.
    #[inline]
    pub fn ragged_row(&self) -> Option<(usize, usize)> {
        let Storage::Nested(rows) = self.storage else { return None };
        rows.iter().map(Vec::len).enumerate().find(|&(_, len)| len != self.dim.1)
    }

    /// Where its rows are, if they lie one after the other.
    #[inline(always)]
    pub fn addresses(&self) -> RowAddresses {
        self.rows.map_or(RowAddresses::NONE, |values| RowAddresses::new(values, self.dim.1))
    }

    #[inline]
    pub fn row(&self, row: usize) -> ArrayView1<'a, T> {
        match self.storage {
            Storage::Matrix(matrix) => matrix.row(row),
            Storage::Column(column) => aview1(std::slice::from_ref(&column[row])),
            Storage::Flat(values) => aview1(&values[row * self.dim.1..][..self.dim.1]),
            Storage::Nested(rows) => aview1(&rows[row]),
        }
    }

    /// `None` if each row lies by itself.
    #[inline]
    pub fn view(&self) -> Option<ArrayView2<'a, T>> {
        match self.storage {
            Storage::Matrix(matrix) => Some(matrix.view()),
            Storage::Column(column) => Some(column.view().insert_axis(Axis(1))),
            Storage::Flat(values) => ArrayView2::from_shape(self.dim, values).ok(),
            Storage::Nested(_) => None,
        }
    }

    /// Whether each column's values lie one after the other.
    #[inline]
    pub fn lies_by_column(&self) -> bool {
        self.view().is_some_and(|view| view.strides()[0] == 1)
    }

    /// Its view, or else a copy.
    pub fn matrix(&self) -> CowArray<'a, T, Ix2> {
        let copy = || Array2::from_shape_fn(self.dim, |(row, column)| self.row(row)[column]).into();
        self.view().map_or_else(copy, CowArray::from)
    }
}
