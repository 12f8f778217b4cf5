//! Factorisations, from faer.
//!
//! Every call names its parallelism. faer's shorter calls and its operator `*` on matrices read a
//! global setting that belongs to the user's program, and panic if that has turned it off.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt;
use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::triangular::matmul;
use faer::linalg::qr::no_pivoting::factor as qr;
use faer::linalg::svd;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::linalg::zip::Diag;
use faer::prelude::default;
use faer::{Accum, Col, ColMut, ColRef, Mat, MatRef, Par, unzip, zip};
use ndarray::{Array1, Array2, ArrayRef1};

use crate::error::{Error, Result};
use crate::threads;

/// The shortest w that minimises |A w − B|, where `fill` gives `[A B]` by row and column.
///
/// Rows are folded into a triangular factor a block at a time, so memory does not grow with them.
/// Directions whose singular value is below `noise` count as absent.
pub fn least_squares(
    (rows, unknowns, targets): (usize, usize, usize),
    noise: f64,
    fill: impl Fn(usize, usize) -> f64,
) -> Result<Array2<f64>> {
    let columns = unknowns + targets;
    let block = (4 * columns).max(1024);
    let mut factor = Mat::<f64>::zeros(0, columns);
    for first in (0..rows).step_by(block) {
        let kept = factor.nrows();
        let stacked = Mat::from_fn(kept + block.min(rows - first), columns, |row, column| {
            if row < kept { factor[(row, column)] } else { fill(first + row - kept, column) }
        });
        factor = triangular_factor(stacked);
    }
    let (a, b): (MatRef<f64>, MatRef<f64>) = factor.as_ref().split_at_col(unknowns);
    let (u, singular, v) = thin_svd(a)?;
    let mut projected = product(u.transpose(), b);
    for (mut row, &value) in projected.row_iter_mut().zip(singular.iter()) {
        row *= if value > noise { value.recip() } else { 0. };
    }
    let solution = product(v.as_ref(), projected.as_ref());
    Ok(Array2::from_shape_fn((unknowns, targets), |index| solution[index]))
}

/// The R of A = Q R.
fn triangular_factor(mut a: Mat<f64>) -> Mat<f64> {
    let (rows, columns) = a.shape();
    let (size, block) = (rows.min(columns), qr::recommended_block_size::<f64>(rows, columns));
    let needed = qr::qr_in_place_scratch::<f64>(rows, columns, block, Par::Seq, default());
    let (mut scratch, mut reflections) = (MemBuffer::new(needed), Mat::zeros(block, size));
    let stack = MemStack::new(&mut scratch);
    qr::qr_in_place(a.as_mut(), reflections.as_mut(), Par::Seq, stack, default());
    Mat::from_fn(size, columns, |row, column| if row <= column { a[(row, column)] } else { 0. })
}

/// U, S and V, with A = U S Vᵀ.
fn thin_svd(a: MatRef<f64>) -> Result<(Mat<f64>, Col<f64>, Mat<f64>)> {
    let ((rows, columns), thin) = (a.shape(), svd::ComputeSvdVectors::Thin);
    let size = rows.min(columns);
    let (mut u, mut s, mut v) =
        (Mat::zeros(rows, size), Col::zeros(size), Mat::zeros(columns, size));
    let needed = svd::svd_scratch::<f64>(rows, columns, thin, thin, Par::Seq, default());
    let mut scratch = MemBuffer::new(needed);
    let (stack, diagonal) = (MemStack::new(&mut scratch), s.as_diagonal_mut());
    svd::svd(a, diagonal, Some(u.as_mut()), Some(v.as_mut()), Par::Seq, stack, default()).map_err(
        |_| Error::Incompatible("the least-squares problem overflowed: scale the data".into()),
    )?;
    Ok((u, s, v))
}

fn product(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(a.nrows(), b.ncols());
    faer::linalg::matmul::matmul(&mut product, Accum::Replace, a, b, 1., Par::Seq);
    product
}

/// The rows of A that are the first `count` columns of `transposed`.
fn rows_of(transposed: &Array2<f64>, count: usize) -> MatRef<'_, f64> {
    let values = transposed.as_slice().expect("the block is contiguous");
    MatRef::from_column_major_slice(values, transposed.ncols(), transposed.nrows())
        .subrows(0, count)
}

/// A matrix J that is kept whole.
pub struct Jacobian(Mat<f64>);

impl Jacobian {
    pub fn new(rows: usize, columns: usize) -> Result<Self> {
        zeros(rows, columns).map(Self)
    }

    /// Sets `count` rows from `first` on, from a block of `[J r]` that is `transposed`.
    pub fn set_rows(&mut self, first: usize, transposed: &Array2<f64>, count: usize) {
        let rows = rows_of(transposed, count).subcols(0, self.0.ncols());
        self.0.subrows_mut(first, count).copy_from(rows);
    }

    /// The largest entry of JᵀJ.
    pub fn largest_square(&self) -> f64 {
        self.0.col_iter().map(|column| column.squared_norm_l2()).fold(0., f64::max)
    }

    pub fn times(&self, x: &ArrayRef1<f64>) -> Array1<f64> {
        times(self.0.as_ref(), x)
    }

    pub fn transpose_times(&self, x: &ArrayRef1<f64>) -> Array1<f64> {
        times(self.0.transpose(), x)
    }
}

fn times(a: MatRef<f64>, x: &ArrayRef1<f64>) -> Array1<f64> {
    let x = ColRef::from_slice(x.as_slice().expect("the list is contiguous"));
    product(a, x.as_mat()).col(0).iter().copied().collect()
}

/// AᵀA for a matrix `[J r]` that arrives by blocks of rows, or else J Jᵀ. Only its lower triangle
/// is kept.
pub struct Gram(Mat<f64>);

impl Gram {
    /// Zeros, for this many columns of J and r together.
    pub fn new(columns: usize) -> Result<Self> {
        zeros(columns, columns).map(Self)
    }

    pub fn clear(&mut self) {
        zip!(&mut self.0).for_each_triangular_lower(Diag::Include, |unzip!(sum)| *sum = 0.);
    }

    /// Adds the rows of A that are the first `count` columns of `transposed`.
    pub fn add_columns(&mut self, transposed: &Array2<f64>, count: usize) {
        let (a, sum) = (rows_of(transposed, count), &mut self.0);
        let (add, left) = (Accum::Add, a.transpose());
        matmul(sum, TriangularLower, add, left, Rectangular, a, Rectangular, 1., Par::Seq);
    }

    /// Becomes J Jᵀ, by bands of rows that are the same on any number of threads.
    pub fn set_to_outer(&mut self, Jacobian(j): &Jacobian, threads: usize) {
        const BAND: usize = 256;
        let (mut bands, mut rest) = (Vec::new(), self.0.as_mut());
        // The longest go first, so that no thread is left with one at the end.
        for first in (0..j.nrows()).step_by(BAND).rev() {
            let (above, band) = rest.split_at_row_mut(first);
            bands.push((first, band));
            rest = above;
        }
        threads::share(&mut vec![(); threads], bands.into_iter(), |_, (first, band)| {
            let (own, set) = (j.subrows(first, band.nrows()), Accum::Replace);
            let (left, right) = band.split_at_col_mut(first);
            faer::linalg::matmul::matmul(
                left,
                set,
                own,
                j.subrows(0, first).transpose(),
                1.,
                Par::Seq,
            );
            let corner = right.subcols_mut(0, own.nrows());
            matmul(
                corner,
                TriangularLower,
                set,
                own,
                Rectangular,
                own.transpose(),
                Rectangular,
                1.,
                Par::Seq,
            );
        });
    }

    pub fn add(&mut self, other: &Self) {
        zip!(&mut self.0, &other.0)
            .for_each_triangular_lower(Diag::Include, |unzip!(sum, part)| *sum += part);
    }

    /// No entry is larger than the largest on the diagonal, so only those need looking at.
    pub fn is_finite(&self) -> bool {
        self.0.diagonal().column_vector().is_all_finite()
    }

    /// The largest entry of JᵀJ.
    pub fn largest(&self) -> f64 {
        (0..self.0.nrows() - 1).map(|index| self.0[(index, index)]).fold(0., f64::max)
    }

    /// Jᵀr
    pub fn last_column(&self) -> Array1<f64> {
        let last = self.0.nrows() - 1;
        Array1::from_shape_fn(last, |column| self.0[(last, column)])
    }
}

/// The lower triangle L with L Lᵀ = JᵀJ + shift · I.
pub struct Cholesky(Mat<f64>);

impl Cholesky {
    /// Room for this many columns of J.
    pub fn new(columns: usize) -> Result<Self> {
        zeros(columns, columns).map(Self)
    }

    pub fn size(&self) -> usize {
        self.0.nrows()
    }

    /// Finds L. False if, after rounding, the matrix is not positive definite.
    pub fn factorize(&mut self, gram: &Gram, shift: f64) -> bool {
        let size = self.0.nrows();
        self.0.copy_from_triangular_lower(gram.0.submatrix(0, 0, size, size));
        (0..size).for_each(|index| self.0[(index, index)] += shift);
        let needed = llt::factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, default());
        let mut scratch = MemBuffer::new(needed);
        let stack = MemStack::new(&mut scratch);
        llt::factor::cholesky_in_place(self.0.as_mut(), default(), Par::Seq, stack, default())
            .is_ok()
    }

    /// The x with L Lᵀ x = b.
    pub fn solve(&self, mut b: Array1<f64>) -> Array1<f64> {
        let values = b.as_slice_mut().expect("the list is contiguous");
        let column = ColMut::from_slice_mut(values).as_mat_mut();
        llt::solve::solve_in_place(self.0.as_ref(), column, Par::Seq, MemStack::new(&mut []));
        b
    }

    /// The trace of (L Lᵀ)⁻¹: the sum of the squares in L⁻¹, found a band of columns at a time.
    pub fn trace_of_inverse(&self) -> f64 {
        const BAND: usize = 64;
        let squares_from = |first| {
            let corner = self.0.get(first.., first..);
            let mut band = Mat::<f64>::identity(corner.nrows(), corner.nrows().min(BAND));
            solve_lower_triangular_in_place(corner, band.as_mut(), Par::Seq);
            band.squared_norm_l2()
        };
        (0..self.0.nrows()).step_by(BAND).map(squares_from).sum()
    }
}

/// A matrix of zeros, if there is that much memory.
fn zeros(rows: usize, columns: usize) -> Result<Mat<f64>> {
    let mut matrix = Mat::new();
    let too_large = |_| Error::TooLarge(format!("a matrix of {rows} by {columns}"));
    matrix.try_reserve(rows, columns).map_err(too_large)?;
    matrix.resize_with(rows, columns, |_, _| 0.);
    Ok(matrix)
}
