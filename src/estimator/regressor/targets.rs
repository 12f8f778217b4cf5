//! A regressor's targets, between the user's shape and units and the networks'.

use ndarray::{Array, Array2, ArrayRef, ArrayRef2, ArrayView2, Axis, Dimension};

use crate::estimator::features::LIMIT;
use crate::estimator::rows::{Answers, paired};
use crate::kernel::Source;
use crate::{Error, Float, Result, check};

/// Checked features, and their targets as `[rows, targets]`.
pub fn checked_pair<'a, T: Float, U: Float, D: Dimension>(
    x: &'a ArrayRef2<T>,
    y: &'a ArrayRef<U, D>,
    features: usize,
    targets: Option<usize>,
) -> Result<(Source<'a, T>, ArrayView2<'a, U>)> {
    let y = match D::NDIM {
        Some(1) => y.view().into_dyn().insert_axis(Axis(1)),
        Some(2) => y.view().into_dyn(),
        _ => return Err(Error::Incompatible("targets must be an Array1 or an Array2".into())),
    };
    let y: ArrayView2<U> = y.into_dimensionality().expect("it has two axes");
    let x = paired(x, features, ("target rows", y.nrows()))?;
    check::not_empty("target columns", y.ncols())?;
    check::count("target columns", y.ncols(), targets.unwrap_or(y.ncols()))?;
    check::finite("targets", &y)?;
    Ok((x, y))
}

/// `[rows, targets]` in the shape that the targets had.
pub fn shaped<T, D: Dimension>(matrix: Array2<T>) -> Array<T, D> {
    let matrix = matrix.into_dyn();
    let array = if D::NDIM == Some(1) { matrix.remove_axis(Axis(1)) } else { matrix };
    array.into_dimensionality().expect("a regressor's D has one or two axes")
}

/// Targets in the networks' scale. One that was constant is 0.
pub fn scaled<U: Float>(y: &ArrayRef2<U>, offsets: &[f64], scales: &[f64]) -> Answers {
    Answers::Values(Array2::from_shape_fn(y.dim(), |(row, target)| {
        let z = (y[[row, target]].wide() - offsets[target]) / scales[target];
        if scales[target] > 0. { z.clamp(-LIMIT, LIMIT) as f32 } else { 0. }
    }))
}
