//! The description of a matrix product: its operands, and what becomes of its result.

use std::ops::Range;

use crate::kernel::formula::merge::Epilogue;
use crate::kernel::memory::prefetcher::{NOTHING, Prefetcher};
use crate::kernel::memory::strided::Strided;

/// The operand that is read one scalar at a time.
#[derive(Clone, Copy)]
pub struct Left<'a, T> {
    pub matrix: Strided<'a, T>,
    /// Whether `matrix` is `[depth, rows]` rather than `[rows, depth]`.
    pub transposed: bool,
    /// The row of this operand that gives the product's row 0.
    pub first_row: usize,
    /// The column of this operand, if it is not transposed, that gives the first term of a sum.
    pub first_term: usize,
    /// Unless empty, the rows of `matrix` that make up this operand, which is not transposed.
    pub picks: &'a [usize],
    /// Whether many of its values may be zero, as after `Relu`. It is then neither transposed nor
    /// picked.
    pub has_zeros: bool,
    /// Unless empty, a bit for each term that is not zero, for each row of the product: see
    /// [`sparse::band`].
    pub nonzero: &'a [u64],
}

impl<'a, T> Left<'a, T> {
    #[inline(always)]
    pub fn new(matrix: Strided<'a, T>, transposed: bool) -> Self {
        Self {
            matrix,
            transposed,
            first_row: 0,
            first_term: 0,
            picks: &[],
            has_zeros: false,
            nonzero: &[],
        }
    }
}

/// `[rows, depth] × [depth, columns]`. The rows of `right` and of the destination are padded to
/// whole vectors, and the padding is computed too.
#[derive(Clone, Copy)]
pub struct Product<'a, T> {
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub left: Left<'a, T>,
    pub right: Strided<'a, T>,
    /// The column of `right` that gives the product's column 0.
    pub first_column: usize,
    pub epilogue: Epilogue<'a, T>,
    /// Whether negative results become zero, as under `Relu`.
    pub relu: bool,
    pub out_stride: usize,
    /// Rows of the data to load meanwhile.
    pub ahead: &'a Prefetcher,
}

impl<'a, T: Copy> Product<'a, T> {
    #[inline(always)]
    pub fn new(
        (rows, columns, depth): (usize, usize, usize),
        left: Left<'a, T>,
        right: Strided<'a, T>,
        epilogue: Epilogue<'a, T>,
        out_stride: usize,
    ) -> Self {
        let (first_column, relu, ahead) = (0, false, &NOTHING);
        Self { rows, columns, depth, left, right, first_column, epilogue, relu, out_stride, ahead }
    }

    /// The part that adds these terms to each sum. It takes up the sums where the part before left
    /// them, so the result is the same. An epilogue that multiplies cannot be cut in this way.
    #[inline]
    pub fn terms(&self, terms: Range<usize>) -> Self {
        let from_first_term = |matrix: Strided<'a, T>| Strided {
            values: matrix.values.get(terms.start * matrix.stride..).unwrap_or_default(),
            ..matrix
        };
        let mut left = self.left;
        if left.transposed {
            left.matrix = from_first_term(left.matrix);
        } else {
            left.first_term += terms.start;
        }
        Self {
            depth: terms.len(),
            left,
            right: from_first_term(self.right),
            epilogue: if terms.start > 0 { Epilogue::Add } else { self.epilogue },
            relu: self.relu && terms.end == self.depth,
            ..*self
        }
    }

    /// The part that writes these rows, to a destination that starts with the first of them.
    #[inline]
    pub fn rows(&self, rows: Range<usize>) -> Self {
        let epilogue = match self.epilogue {
            Epilogue::RowBias(biases) => Epilogue::RowBias(&biases[rows.start..]),
            Epilogue::ReluMask(mask) => Epilogue::ReluMask(&mask[rows.start * self.out_stride..]),
            other => other,
        };
        let left = Left { first_row: self.left.first_row + rows.start, ..self.left };
        Self { rows: rows.len(), left, epilogue, ..*self }
    }
}
