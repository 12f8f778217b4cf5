//! A regressor's settings, and fitting it.

use std::marker::PhantomData;

use ndarray::{ArrayRef, Dimension, Ix1};

use super::Regressor;
use super::errors::{calibrate, match_means};
use super::targets::{Scaling, check_range, checked, scaled};
use crate::error::{Result, in_validation};
use crate::estimator::cases::{distinct_rows, observed};
use crate::estimator::fit::{EstimatorFit, Extras};
use crate::estimator::link::Link;
use crate::estimator::reading::Origin;
use crate::estimator::rows::{Examples, Rows};
use crate::estimator::settings::{Settings, optional_setters, shared_setters};
use crate::estimator::territory::Territory;
use crate::estimator::training::{Data, train};
use crate::float::Float;
use crate::inputs::Inputs;
use crate::loss::Loss;

/// The settings of a [`Regressor`], from [`Regressor::builder`] or [`Regressor::fast`].
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct RegressorBuilder<D = Ix1> {
    pub(crate) settings: Settings,
    pub(crate) dimension: PhantomData<D>,
}

impl<D: Dimension> RegressorBuilder<D> {
    pub(super) fn new(fast: bool) -> Self {
        Self { settings: Settings { fast, ..Settings::default() }, dimension: PhantomData }
    }

    shared_setters!();

    optional_setters! {
        /// What training minimises, on scaled targets. Every default estimates the mean:
        ///
        /// - `BinaryCrossEntropy` if all the targets are 0 or 1. Each column is then a yes-or-no
        ///   label, and the predictions are calibrated probabilities.
        /// - `Poisson`, on the logarithm of the mean, if all are counts or amounts that are skewed and
        ///   never negative; but not in the fast preset, or with another solver or affine features.
        /// - Otherwise `MeanSquaredError`.
        ///
        /// If some targets are mistakes, choose `Huber(1.)`, which all but ignores them.
        loss(loss: Loss);
    }

    /// Fits a model to the rows of `x`, a matrix or [`SparseRows`](crate::SparseRows) in which NaN is a missing value, and their targets `y`:
    /// `[rows]` or `[rows, targets]`.
    ///
    /// # Errors
    /// - If `x` is empty or has an infinite value, or `y` has other rows or is not finite.
    /// - If a setting is invalid, or training diverges under your own settings.
    pub fn fit<T: Float, U: Float>(
        &self,
        x: &(impl Inputs<T> + ?Sized),
        y: &ArrayRef<U, D>,
    ) -> Result<Regressor<D>> {
        self.prepare(x, y).run()
    }

    /// As [`fit`](Self::fit), but lets you add sample weights, validation data or observers first.
    pub fn prepare<'a, T: Float, U: Float>(
        &self,
        x: &'a (impl Inputs<T> + ?Sized),
        y: &'a ArrayRef<U, D>,
    ) -> EstimatorFit<'a, Self, T, ArrayRef<U, D>> {
        EstimatorFit::new(self.clone(), x.samples(), y)
    }
}

impl<D: Dimension, T: Float, U: Float> EstimatorFit<'_, RegressorBuilder<D>, T, ArrayRef<U, D>> {
    /// Fits the regressor.
    ///
    /// # Errors
    /// As [`RegressorBuilder::fit`], for the validation data too.
    pub fn run(self) -> Result<Regressor<D>> {
        let y = checked(self.y, None)?;
        let held_y = in_validation(self.validation.map(|(_, own)| checked(own, Some(y.ncols()))))?;
        let (x, held) = self.read("target rows", |y| y.shape()[0])?;
        let held = held.as_deref().zip(held_y.as_ref().map(|y| y as &dyn Rows));
        let mut model = self.builder.fit_rows((&*x, &y), held, self.extras)?;
        model.ensemble.origin = Origin::of(&self.x);
        Ok(model)
    }
}

impl<D: Dimension> RegressorBuilder<D> {
    /// Fits a model to checked rows and their targets.
    pub(in crate::estimator) fn fit_rows(
        &self,
        (x, y): (&dyn Rows, &dyn Rows),
        held: Option<(&dyn Rows, &dyn Rows)>,
        extras: Extras,
    ) -> Result<Regressor<D>> {
        let (rows, targets) = y.dim();
        self.settings.validate()?;
        extras.validate(rows, held.is_some())?;
        let largest = (0..rows).map(|row| extras.count(row)).fold(0., f64::max);
        let weights = (0..rows).map(|row| (row, extras.count(row) / largest));
        let Scaling { loss, offsets, scales, mut never_negative, ceiling } =
            Scaling::learn(&self.settings, y, &Vec::from_iter(weights.filter(|row| row.1 > 0.)));
        if self.settings.loss.is_some() {
            check_range(loss, y)?;
        }

        let training = Examples { x, answers: scaled(y, &offsets, &scales) };
        let cases = extras.cases(&training, |_| 1.)?;
        let examples = held.map(|(x, y)| Examples { x, answers: scaled(y, &offsets, &scales) });
        let validation = examples
            .as_ref()
            .map(|own| Ok((own, observed(own, extras.held_counts.as_deref(), &|_| 1.)?)));
        let (validation, times) = (in_validation(validation)?, extras.times.as_deref());
        let data = Data { training: &training, cases, validation, times };
        let (mut ensemble, mut held_out, cases) =
            train(&self.settings, data, (targets, loss), extras.run)?;

        for (row, target) in ndarray::indices(held.map_or((0, 0), |held| held.1.dim())) {
            never_negative[target] &= held.is_some_and(|(_, y)| y.at(row, target) >= 0.);
        }
        (ensemble.offsets, ensemble.scales) = (offsets, scales);
        (ensemble.never_negative, ensemble.ceiling) = (never_negative, ceiling);
        ensemble.choices.extend(match (self.settings.loss, ensemble.link()) {
            (None, Link::Log) => Some(
                "learned the logarithm of the mean, as the targets are skewed and never negative"
                    .into(),
            ),
            (None, Link::Logit) => Some("learned probabilities, as every target is 0 or 1".into()),
            _ => None,
        });
        let distinct = distinct_rows(&cases);
        match_means(&mut ensemble, (&training, cases), &mut held_out)?;
        calibrate(&mut ensemble, &held_out)?;
        if ensemble.errors.is_some() {
            ensemble.territory = Territory::survey(&ensemble, x, &distinct)?;
        }
        let mut model = Regressor::from_ensemble(ensemble)?;
        // A constant target has no scale to measure errors in, but the validation rows may give it one.
        if let Some((x, y)) = held.filter(|_| model.ensemble.scales.contains(&0.)) {
            model.ensemble = model.calibrated(x, y)?;
        }
        Ok(model)
    }
}
