//! Columns brought to mean 0 and standard deviation 1.

use std::fmt;

use ndarray::{Array, ArrayRef, ArrayView2, Dimension, aview1};

use crate::check;
use crate::error::Result;
use crate::float::Float;
use crate::metrics::{as_columns, power_of_two_near};

/// z = (x − mean) / scale for each column, where the scale is the standard deviation, or 1 for a
/// column that is constant up to rounding.
///
/// Fit it to the training rows only. Arrays are `[rows, columns]`, or `[rows]` for one column.
/// Estimators scale for themselves.
///
/// ```
/// use feedforward::{data::StandardScaler, prelude::*};
///
/// let x = array![[1., 0.1], [5., 0.1]];
/// let scaler = StandardScaler::fit(&x)?;
/// assert_eq!(scaler.transform(&x)?, array![[-1., 0.], [1., 0.]]);
/// assert_eq!(scaler.inverse_transform(&array![[0.5, 0.]])?, array![[4., 0.1]]);
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct StandardScaler {
    means: Vec<f64>,
    scales: Vec<f64>,
}

impl StandardScaler {
    #[inline]
    pub(crate) fn checked(means: Vec<f64>, scales: Vec<f64>) -> Result<Self> {
        check::not_empty("columns", means.len())?;
        check::finite_list("means", &aview1(&means), scales.len())?;
        scales.iter().try_for_each(|&scale| check::positive("scale", scale))?;
        Ok(Self { means, scales })
    }

    /// Measures the columns of `x`.
    ///
    /// # Errors
    /// If `x` is empty, or a value is not finite.
    pub fn fit<T: Float, D: Dimension>(x: &ArrayRef<T, D>) -> Result<Self> {
        let x = as_columns(x)?;
        check::not_empty("columns", x.ncols())?;
        check::inputs(&x, x.ncols())?;
        let rows = x.nrows() as f64;
        // In units of its largest value, no column's squares overflow or vanish.
        let largest = fold_columns(&x, |largest, _, value| largest.max(value.abs()));
        let factors: Vec<_> = largest.iter().map(|&size| 1. / power_of_two_near(size)).collect();
        // Measured from one of the values, the mean of a constant column has no round-off.
        let mut means: Vec<_> = x.row(0).iter().zip(&factors).map(|(x, f)| x.wide() * f).collect();
        let offsets = fold_columns(&x, |sum, j, value| sum + (value * factors[j] - means[j]));
        means.iter_mut().zip(offsets).for_each(|(mean, offset)| *mean += offset / rows);
        let squares =
            fold_columns(&x, |sum, j, value| sum + (value * factors[j] - means[j]).powi(2));

        let scale = |j: usize| {
            let deviation = (squares[j] / rows).sqrt() / factors[j];
            if deviation > T::epsilon().wide() * largest[j] { deviation.min(f64::MAX) } else { 1. }
        };
        let scales = (0..x.ncols()).map(scale).collect();
        means.iter_mut().zip(&factors).for_each(|(mean, factor)| *mean /= factor);
        Ok(Self { means, scales })
    }

    /// Each column's mean.
    pub fn means(&self) -> &[f64] {
        &self.means
    }

    /// What each column is divided by.
    pub fn scales(&self) -> &[f64] {
        &self.scales
    }

    /// (x − mean) / scale
    ///
    /// # Errors
    /// If `x` has another number of columns, or a value is not finite before or after.
    pub fn transform<T: Float, D: Dimension>(&self, x: &ArrayRef<T, D>) -> Result<Array<T, D>> {
        self.map(x, |x, mean, scale, unit| (x * unit - mean * unit) / scale)
    }

    /// z · scale + mean
    ///
    /// # Errors
    /// As [`transform`](Self::transform).
    pub fn inverse_transform<T: Float, D: Dimension>(
        &self,
        z: &ArrayRef<T, D>,
    ) -> Result<Array<T, D>> {
        self.map(z, |z, mean, scale, unit| z * unit * scale + mean * unit)
    }

    /// The last argument of `formula` multiplies its result. A half avoids an overflow on the way.
    fn map<T: Float, D: Dimension>(
        &self,
        values: &ArrayRef<T, D>,
        formula: impl Fn(f64, f64, f64, f64) -> f64,
    ) -> Result<Array<T, D>> {
        let columns = as_columns(values)?;
        check::count("columns", columns.ncols(), self.means.len())?;
        check::finite("inputs", &columns)?;
        let mut mapped = values.as_standard_layout().into_owned();
        for row in mapped.as_slice_mut().expect("in standard layout").chunks_mut(self.means.len()) {
            for ((value, &mean), &scale) in row.iter_mut().zip(&self.means).zip(&self.scales) {
                let times = |unit| formula(value.wide(), mean, scale, unit);
                *value = T::of(if times(1.).is_finite() { times(1.) } else { 2. * times(0.5) });
            }
        }
        check::finite("scaled values", &as_columns(&mapped)?.view())?;
        Ok(mapped)
    }
}

/// Folds each column from 0 with `step(so_far, column, value)`, going through `x` row by row.
fn fold_columns<T: Float>(x: &ArrayView2<T>, step: impl Fn(f64, usize, f64) -> f64) -> Vec<f64> {
    let mut results = vec![0.; x.ncols()];
    for row in x.rows() {
        for (column, result) in results.iter_mut().enumerate() {
            *result = step(*result, column, row[column].wide());
        }
    }
    results
}

impl fmt::Display for StandardScaler {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "(x − {}) / {}", aview1(&self.means), aview1(&self.scales))
    }
}
