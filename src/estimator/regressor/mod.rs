//! Predicting numbers from a row of numbers.

mod builder;

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use ndarray::{Array, Array1, Array2, ArrayRef, ArrayRef2, ArrayView2, Axis, Dimension, Ix1};
use serde::{Deserialize, Serialize};

pub use builder::RegressorBuilder;

use super::ensemble::{Ensemble, shared_methods};
use super::explain::{importance, singly};
use super::features::LIMIT;
use super::holdout::HeldOut;
use super::prediction::EstimatorWorkspace;
use super::rows::{Answers, Examples, Rows, checked, paired};
use crate::kernel::Source;
use crate::version::Version;
use crate::{Activation, Error, Float, Network, Result, check};

/// Predicts one or more numbers from a row of numbers, with no tuning.
///
/// It scales the features and targets, fills in missing features (NaN), and trains a few networks,
/// each without some of the rows. Those rows choose the best epoch and the width of the intervals.
///
/// `D` is the targets' dimension: fitted on an `Array1` it predicts an `Array1`, and on an `Array2`
/// of `[rows, targets]` an `Array2`. Calls take `f32` or `f64` features and answer in the same type;
/// the networks are `f32`.
///
/// ```
/// use feedforward::prelude::*;
///
/// let x = Array2::from_shape_fn((100, 1), |(row, _)| row as f64);
/// let model = Regressor::fast().seed(0).fit(&x, &x.column(0).mapv(|x| 5000. + x * x))?;
/// assert!((model.predict(&array![[50.]])?[0] - 7500f64).abs() < 50.);
/// assert!((model.jacobian(&[50.])?[[0, 0]] - 100f64).abs() < 10.);
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked", bound(serialize = "", deserialize = "D: Dimension"))]
pub struct Regressor<D = Ix1> {
    pub(crate) version: Version,
    pub(crate) ensemble: Ensemble,
    #[serde(skip)]
    pub(crate) dimension: PhantomData<D>,
}

impl<D: Dimension> Regressor<D> {
    /// Starts from the defaults, which aim at the lowest error.
    pub fn builder() -> RegressorBuilder<D> {
        RegressorBuilder::new(false)
    }

    /// Starts from the fast preset: one small network on affinely scaled features, which
    /// [`to_network`](Self::to_network) can take out.
    pub fn fast() -> RegressorBuilder<D> {
        RegressorBuilder::new(true)
    }

    /// Wraps a valid ensemble, if `D` can hold its outputs.
    pub(crate) fn from_ensemble(ensemble: Ensemble) -> Result<Self> {
        match (D::NDIM, ensemble.outputs()) {
            (Some(1), 1) | (Some(2), _) => {
                Ok(Self { version: Version, ensemble, dimension: PhantomData })
            }
            (_, targets) => Err(Error::Incompatible(format!(
                "a model of {targets} targets is a Regressor<Ix2>"
            ))),
        }
    }

    /// The number of targets.
    pub fn targets(&self) -> usize {
        self.ensemble.outputs()
    }

    shared_methods!();

    /// The prediction for each row of `x`, in the targets' units.
    ///
    /// # Errors
    /// If `x` has another number of columns, or an infinite value.
    pub fn predict<T: Float>(&self, x: &ArrayRef2<T>) -> Result<Array<T, D>> {
        Ok(shaped(self.ensemble.predict(&checked(x, self.features())?, |_| ())?))
    }

    /// The lower and upper ends of intervals that hold the share `coverage` of the true targets,
    /// such as 0.9, on rows like those it was fitted on.
    ///
    /// They are conformal: the prediction ± the kth smallest of n held-out errors, where
    /// k = ⌈c (n + 1)⌉ + ⌊√(n c (1 − c))⌋ for coverage c. The second term is one standard error, so
    /// that most fits reach the coverage, not only half. Intervals are equally wide for all rows,
    /// and take no account of sample weights.
    ///
    /// # Errors
    /// As [`predict`](Self::predict); if `coverage` is not between 0 and 1, or needs more rows than
    /// were held out; and after [`partial_fit`](Self::partial_fit), until
    /// [`calibrate`](Self::calibrate) is called.
    pub fn predict_interval<T: Float>(
        &self,
        x: &ArrayRef2<T>,
        coverage: f64,
    ) -> Result<(Array<T, D>, Array<T, D>)> {
        let Ensemble { misses, scales, .. } = &self.ensemble;
        check::open_fraction("coverage", coverage)?;
        let held = misses.first().map_or(0, Vec::len);
        // Round-off must not lift a whole number, such as 0.55 × 100, to the next.
        let rank = (coverage * (held + 1) as f64 * (1. - 1e-12)).ceil() as usize;
        if rank > held {
            let needed = (coverage / (1. - coverage) * (1. - 1e-12)).ceil();
            return Err(Error::Incompatible(format!(
                "intervals of coverage {coverage} need the errors of {needed} held-out rows, found {held} (partial_fit drops them): call `calibrate` with rows that the model has not seen"
            )));
        }
        let rank = held.min(rank + (held as f64 * coverage * (1. - coverage)).sqrt() as usize);
        let widths =
            misses.iter().zip(scales).map(|(misses, scale)| scale * f64::from(misses[rank - 1]));
        let widths = Array1::from_iter(widths);
        let middle: Array2<f64> = self.ensemble.predict(&checked(x, self.features())?, |_| ())?;
        Ok((shaped((&middle - &widths).mapv(T::of)), shaped((middle + widths).mapv(T::of))))
    }

    /// The prediction of each target for one row. It never allocates.
    ///
    /// # Errors
    /// As [`predict`](Self::predict), and if `workspace` was made for a model of another size.
    pub fn predict_row<'w, T: Float>(
        &self,
        x: &[T],
        workspace: &'w mut EstimatorWorkspace<T>,
    ) -> Result<&'w [T]> {
        self.ensemble.predict_row(x, workspace)?;
        Ok(workspace.answer())
    }

    /// R², averaged over the targets: 1 is perfect, and 0 no better than their mean.
    ///
    /// # Errors
    /// As [`predict`](Self::predict), and unless there are rows, each with finite targets, as many
    /// as in `fit`.
    pub fn score<T: Float, U: Float>(&self, x: &ArrayRef2<T>, y: &ArrayRef<U, D>) -> Result<f64> {
        let (x, y) = self.paired(x, y)?;
        self.r2(&x, &y.mapv(U::wide))
    }

    fn r2(&self, x: &dyn Rows, y: &Array2<f64>) -> Result<f64> {
        crate::metrics::r2(y, &self.ensemble.predict::<f64>(x, |_| ())?)
    }

    /// ∂target/∂feature at one row, `[targets, features]`, in your units. It is 0 for a missing
    /// feature. Bins make it jump at their edges; for a smooth one, fit with
    /// [`bins(0)`](RegressorBuilder::bins).
    ///
    /// # Errors
    /// As [`predict`](Self::predict).
    pub fn jacobian<T: Float>(&self, x: &[T]) -> Result<Array2<T>> {
        Ok(self.ensemble.jacobian(x)?.1.mapv(T::of))
    }

    /// For each feature, how much R² falls when its column is shuffled: the mean of `repeats`
    /// shuffles. Use rows that the model was not fitted on.
    ///
    /// # Errors
    /// As [`score`](Self::score), and if `repeats` is 0.
    pub fn permutation_importance<T: Float, U: Float>(
        &self,
        x: &ArrayRef2<T>,
        y: &ArrayRef<U, D>,
        repeats: usize,
        seed: u64,
    ) -> Result<Array1<f64>> {
        self.group_importance(x, y, &singly(self.features()), repeats, seed)
    }

    /// The same for groups of columns, each shuffled as one.
    pub(crate) fn group_importance<T: Float, U: Float>(
        &self,
        x: &ArrayRef2<T>,
        y: &ArrayRef<U, D>,
        groups: &[Range<usize>],
        repeats: usize,
        seed: u64,
    ) -> Result<Array1<f64>> {
        let (x, y) = self.paired(x, y)?;
        let y = y.mapv(U::wide);
        importance(&x, groups, (repeats, seed), &|x| Ok(-self.r2(x, &y)?))
    }

    /// Learns from one more batch, in one pass of AdamW at a tenth of the learning rate.
    ///
    /// The scaling stays as it is. The intervals and the validation score, which would be stale, are
    /// dropped; [`calibrate`](Self::calibrate) renews them.
    ///
    /// # Errors
    /// As [`score`](Self::score).
    pub fn partial_fit<T: Float, U: Float>(
        &mut self,
        x: &ArrayRef2<T>,
        y: &ArrayRef<U, D>,
    ) -> Result<()> {
        let (x, y) = self.paired(x, y)?;
        let answers = self.later_answers(&y);
        self.ensemble.partial_fit(&Examples { x: &x, answers, weights: None })
    }

    /// Renews the intervals and the validation score from rows that it was not fitted on.
    ///
    /// # Errors
    /// As [`score`](Self::score).
    pub fn calibrate<T: Float, U: Float>(
        &mut self,
        x: &ArrayRef2<T>,
        y: &ArrayRef<U, D>,
    ) -> Result<()> {
        let (x, y) = self.paired(x, y)?;
        let answers = self.later_answers(&y);
        let examples = Examples { x: &x, answers, weights: None };
        let held_out = self.ensemble.held_out(&examples)?;
        calibrate(&mut self.ensemble, &held_out);
        Ok(())
    }

    /// The targets of a batch that comes after `fit`, in the networks' units.
    fn later_answers<U: Float>(&mut self, y: &ArrayRef2<U>) -> Answers {
        self.ensemble.wake_targets(&Source::new(y));
        scaled(y, &self.ensemble.offsets, &self.ensemble.scales)
    }

    /// The fast preset's network, with the scaling folded into its weights: features in and targets
    /// out, both in your units. It does not fill in missing values.
    ///
    /// In `f32` it loses digits where a column's mean is far larger than its spread.
    ///
    /// # Errors
    /// Unless the model is one network on affine features, or if a weight is too large for `T`.
    pub fn to_network<T: Float>(&self) -> Result<Network<T>> {
        self.ensemble.to_network(Activation::Linear)
    }

    fn paired<'a, T: Float, U: Float>(
        &self,
        x: &'a ArrayRef2<T>,
        y: &'a ArrayRef<U, D>,
    ) -> Result<(Source<'a, T>, ArrayView2<'a, U>)> {
        checked_pair(x, y, self.features(), Some(self.targets()))
    }
}

/// Checked features, and their targets as `[rows, targets]`.
fn checked_pair<'a, T: Float, U: Float, D: Dimension>(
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
fn shaped<T, D: Dimension>(matrix: Array2<T>) -> Array<T, D> {
    let matrix = matrix.into_dyn();
    let array = if D::NDIM == Some(1) { matrix.remove_axis(Axis(1)) } else { matrix };
    array.into_dimensionality().expect("a regressor's D has one or two axes")
}

/// Targets in the networks' scale. One that was constant is 0.
fn scaled<U: Float>(y: &ArrayRef2<U>, offsets: &[f64], scales: &[f64]) -> Answers {
    Answers::Values(Array2::from_shape_fn(y.dim(), |(row, target)| {
        let z = (y[[row, target]].wide() - offsets[target]) / scales[target];
        if scales[target] > 0. { z.clamp(-LIMIT, LIMIT) as f32 } else { 0. }
    }))
}

/// Sets the held-out errors and the validation score.
fn calibrate(ensemble: &mut Ensemble, held_out: &HeldOut) {
    let (Answers::Values(y), false) = (&held_out.examples.answers, held_out.rows.is_empty()) else {
        return;
    };
    let mut score = 0.;
    ensemble.misses.clear();
    for (target, &scale) in ensemble.scales.iter().enumerate() {
        // A constant target's prediction is its offset, whatever the networks say.
        let miss =
            |row, outputs: &[f32]| if scale > 0. { y[[row, target]] - outputs[target] } else { 0. };
        let mut misses: Vec<_> = held_out
            .each()
            .map(|(row, outputs, _)| miss(row, outputs).abs().min(f32::MAX))
            .collect();
        misses.sort_unstable_by(f32::total_cmp);
        ensemble.misses.push(misses);

        let mean = held_out.mean(|row, _| y[[row, target]].into());
        let variance = held_out.mean(|row, _| (f64::from(y[[row, target]]) - mean).powi(2));
        let error = held_out.mean(|row, outputs| f64::from(miss(row, outputs)).powi(2));
        score += if variance > 0. { 1. - error / variance } else { f64::from(error == 0.) };
    }
    ensemble.score = Some(score / ensemble.outputs() as f64).filter(|score| score.is_finite());
}

impl<D> fmt::Display for Regressor<D> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (features, targets) = (self.ensemble.features.columns(), self.ensemble.outputs());
        write!(f, "Regressor, {features} -> {targets}: {}", self.ensemble)
    }
}

#[derive(Deserialize)]
#[serde(rename = "Regressor")]
struct Unchecked {
    version: Version,
    ensemble: Ensemble,
}

impl<D: Dimension> TryFrom<Unchecked> for Regressor<D> {
    type Error = Error;

    fn try_from(Unchecked { version, ensemble }: Unchecked) -> Result<Self> {
        Ok(Self { version, ..Self::from_ensemble(ensemble)? })
    }
}
