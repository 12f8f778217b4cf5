//! Predicting numbers from a row of numbers.

mod builder;
mod intervals;
mod targets;

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use ndarray::{Array, Array1, Array2, ArrayRef, ArrayRef2, ArrayView2, Dimension, Ix1};
use serde::{Deserialize, Serialize};

pub use builder::RegressorBuilder;

use self::targets::{checked_pair, scaled, shaped};
use super::ensemble::{Ensemble, shared_methods};
use super::explain::{importance, singly};
use super::prediction::EstimatorWorkspace;
use super::rows::{Answers, Examples, Rows, checked};
use crate::kernel::Source;
use crate::version::Version;
use crate::{Activation, Error, Float, Network, Result};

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
