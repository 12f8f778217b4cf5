//! Points that fill a box evenly without forming a grid.

use std::ops::RangeInclusive;

use ndarray::Array2;

use crate::check;
use crate::error::{Error, Result};

/// `count` points spread evenly over a box, which has a range for each input. A range of one value
/// fixes that input, which gives a side of the box.
///
/// They suit a [`Condition`](crate::Condition) better than a grid does, between whose lines a
/// network can hide waves. No two share a coordinate that varies, and they are the same on every call.
///
/// ```
/// let start = feedforward::scattered_points(4, &[0.0..=8., 0.0..=0.])?;
/// assert_eq!(start, feedforward::ndarray::array![[1., 0.], [3., 0.], [5., 0.], [7., 0.]]);
/// # Ok::<(), feedforward::Error>(())
/// ```
///
/// # Errors
/// If a range is not finite or ends before it starts, or the points are too many to allocate.
#[inline]
pub fn scattered_points(count: usize, ranges: &[RangeInclusive<f64>]) -> Result<Array2<f64>> {
    let width = |range: &RangeInclusive<f64>| range.end() - range.start();
    if let Some(range) = ranges.iter().find(|range| !(0.0..f64::INFINITY).contains(&width(range))) {
        return Err(Error::setting(
            "range of the points",
            format_args!("{range:?}"),
            "finite, from low to high",
        ));
    }
    // The first input that varies takes equal steps. The other d go round by steps of 1/φ, 1/φ², …,
    // where φ^(d + 1) = φ + 1. For one, φ is the golden ratio, whose multiples are the most even.
    let varying = ranges.iter().filter(|range| width(range) > 0.).count();
    let ratio = (0..64).fold(2., |ratio: f64, _| (ratio + 1.).powf(1. / varying.max(2) as f64));
    let (mut points, mut power) = (check::zeros(count, ranges.len())?, 0);
    for (mut column, range) in points.columns_mut().into_iter().zip(ranges) {
        let step = if power == 0 { 1. / count as f64 } else { ratio.powi(-power) };
        for (row, value) in column.iter_mut().enumerate() {
            *value = range.start() + width(range) * ((row as f64 + 0.5) * step).fract();
        }
        power += i32::from(width(range) > 0.);
    }
    Ok(points)
}
