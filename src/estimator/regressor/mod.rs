//! Predicting numbers from a row of numbers.

mod builder;
mod errors;
mod intervals;
mod targets;

use std::fmt;
use std::marker::PhantomData;

use ndarray::{Array, Array1, Array2, ArrayRef, ArrayView2, Dimension, Ix1};

pub use builder::RegressorBuilder;
pub use errors::Errors;

use self::targets::{checked, shaped};
use super::cases::each_row;
use super::column::mean_and_deviation;
use super::ensemble::{Ensemble, shared_methods};
use super::prediction::EstimatorWorkspace;
use super::reading::{AnyRows, check_paired};
use super::rows::{Examples, Rows};
use super::shapley::Explanation;
use crate::activation::Activation;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::inputs::Inputs;
use crate::network::Network;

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
#[derive(Clone, Debug, PartialEq)]
pub struct Regressor<D = Ix1> {
    pub(crate) ensemble: Ensemble,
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
            (Some(1), 1) | (Some(2), _) => Ok(Self { ensemble, dimension: PhantomData }),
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

    /// The prediction for each row of `x`, in the targets' units: their mean for such a row, unless
    /// you chose a [loss](RegressorBuilder::loss) that aims at something else.
    ///
    /// # Errors
    /// If `x` has another number of columns, or an infinite value.
    pub fn predict<T: Float>(&self, x: &(impl Inputs<T> + ?Sized)) -> Result<Array<T, D>> {
        Ok(shaped(self.ensemble.predict(&*self.ensemble.read(x.samples())?, |_| ())?))
    }

    /// The prediction of each target for one row. It never allocates, unless the model has embeddings.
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
    pub fn score<T: Float, U: Float>(
        &self,
        x: &(impl Inputs<T> + ?Sized),
        y: &ArrayRef<U, D>,
    ) -> Result<f64> {
        let (x, y) = self.paired(x, y)?;
        self.r2(&*x, &y.mapv(U::wide))
    }

    pub(super) fn r2(&self, x: &dyn Rows, y: &Array2<f64>) -> Result<f64> {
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
        x: &(impl Inputs<T> + ?Sized),
        y: &ArrayRef<U, D>,
        repeats: usize,
        seed: u64,
    ) -> Result<Array1<f64>> {
        let (x, y) = self.paired(x, y)?;
        self.ensemble.by_column(|groups| self.group_importance(&*x, &y, groups, repeats, seed))
    }

    /// Why the row `x` gets its prediction, rather than the average over the `background`, which
    /// should be typical rows. There is an explanation for each target.
    ///
    /// ```
    /// use feedforward::prelude::*;
    ///
    /// let x = Array2::from_shape_fn((121, 2), |(row, column)| [row % 11, row / 11][column] as f64);
    /// let model = Regressor::fast().seed(0).fit(&x, &x.dot(&array![3., -1.]))?;
    /// let why = &model.explain(&[7., 9.], &x, 0)?[0];
    /// // Both columns average 5, so the first adds 3 × 2 and the second −1 × 4.
    /// assert!((why.contributions[0].1 - 6.).abs() < 0.1 && (why.contributions[1].1 + 4.).abs() < 0.1);
    /// # Ok::<(), feedforward::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`predict`](Self::predict), and if there is no background row.
    pub fn explain<T: Float>(
        &self,
        x: &[T],
        background: &(impl Inputs<T> + ?Sized),
        seed: u64,
    ) -> Result<Vec<Explanation>> {
        let background = self.ensemble.read(background.samples())?;
        self.ensemble.read_row(x, |x| self.ensemble.explain((x, 0), &*background, seed, |_| ()))
    }

    /// The importance of groups of columns, each shuffled as one.
    pub(crate) fn group_importance(
        &self,
        x: &dyn Rows,
        y: &dyn Rows,
        groups: &[Vec<usize>],
        repeats: usize,
        seed: u64,
    ) -> Result<Array1<f64>> {
        let (rows, targets) = y.dim();
        let deviation = |target| {
            let values = (0..rows).map(|row| (y.at(row, target), 1.));
            let reach =
                values.clone().map(|(own, _)| (own - y.at(0, target)).abs()).fold(0., f64::max);
            mean_and_deviation(values, y.at(0, target), reach.min(f64::MAX)).1
        };
        let deviations: Vec<_> = (0..targets).map(deviation).collect();
        self.ensemble.importance(x, groups, (repeats, seed), &|row, outputs| {
            let varied = (0..targets).filter(|&target| deviations[target] > 0.);
            let errors = varied.map(|at| (y.at(row, at) - outputs[at]) / deviations[at]);
            errors.map(|error| error * error).sum::<f64>() / targets as f64
        })
    }

    /// Learns from one more batch, in one pass of AdamW at a tenth of the learning rate.
    ///
    /// The scaling makes room for values far outside those seen so far. The intervals and the
    /// validation score, which would be stale, are dropped; [`calibrate`](Self::calibrate) renews them.
    ///
    /// # Errors
    /// As [`score`](Self::score), and if a target is outside what the model's link can predict.
    pub fn partial_fit<T: Float, U: Float>(
        &mut self,
        x: &(impl Inputs<T> + ?Sized),
        y: &ArrayRef<U, D>,
    ) -> Result<()> {
        self.ensemble = self.paired(x, y).and_then(|(x, y)| self.updated(&*x, &y))?;
        Ok(())
    }

    /// A copy of the ensemble that has learned from the rows, so that a failure changes nothing.
    fn updated(&self, x: &dyn Rows, y: &dyn Rows) -> Result<Ensemble> {
        targets::check_range(self.ensemble.descent.loss, y)?;
        let mut ensemble = self.ensemble.clone();
        ensemble.wake_targets(y)?;
        ensemble.stretch_targets(x, y)?;
        let answers = targets::scaled(y, &ensemble.offsets, &ensemble.scales);
        ensemble.partial_fit(&Examples { x, answers }, &each_row(y.dim().0, |_| 1.)?)?;
        Ok(ensemble)
    }

    /// The fast preset's network, after a stage that scales the features: features in and targets
    /// out, both in your units. It does not fill in missing values.
    ///
    /// # Errors
    /// Unless the model is one network on affine features without embeddings, or if a weight is too large for `T`.
    pub fn to_network<T: Float>(&self) -> Result<Network<T>> {
        self.ensemble.to_network(Activation::Linear)
    }

    fn paired<'a, T: Float, U: Float>(
        &'a self,
        x: &'a (impl Inputs<T> + ?Sized),
        y: &'a ArrayRef<U, D>,
    ) -> Result<(AnyRows<'a>, ArrayView2<'a, U>)> {
        let y = checked(y, Some(self.targets()))?;
        check_paired(x.samples().dim(), ("target rows", y.nrows()))?;
        Ok((self.ensemble.read(x.samples())?, y))
    }
}

impl<D> fmt::Display for Regressor<D> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (features, targets) = (self.ensemble.given_columns(), self.ensemble.outputs());
        write!(f, "Regressor, {features} -> {targets}: {}", self.ensemble)
    }
}
