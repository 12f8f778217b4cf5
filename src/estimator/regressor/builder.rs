//! A regressor's settings, and fitting it.

use std::marker::PhantomData;

use ndarray::{ArrayRef, ArrayRef2, Dimension, Ix1};
use serde::{Deserialize, Serialize};

use super::Regressor;
use super::intervals::calibrate;
use super::targets::{checked_pair, scaled};
use crate::error::in_validation;
use crate::estimator::column::Column;
use crate::estimator::fit::EstimatorFit;
use crate::estimator::rows::{Examples, counted};
use crate::estimator::settings::{Settings, optional_setters, shared_setters};
use crate::estimator::training::{Data, train};
use crate::kernel::Source;
use crate::version::Version;
use crate::{Float, Loss, Result};

/// The loss when a target has wild values. Ordinary errors are within δ, and count as squares.
const ROBUST_LOSS: Loss = Loss::Huber(1.);

/// The settings of a [`Regressor`], from [`Regressor::builder`] or [`Regressor::fast`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
#[must_use]
pub struct RegressorBuilder<D = Ix1> {
    version: Version,
    settings: Settings,
    #[serde(skip)]
    dimension: PhantomData<D>,
}

impl<D: Dimension> RegressorBuilder<D> {
    pub(super) fn new(fast: bool) -> Self {
        Self {
            version: Version,
            settings: Settings { fast, ..Settings::default() },
            dimension: PhantomData,
        }
    }

    shared_setters!();

    optional_setters! {
        /// What training minimises, on targets scaled to a standard deviation of 1. Default:
        /// `MeanSquaredError`; or `Huber(1.)` if a few targets are wild, lying over ten times as
        /// far from the median as all the rest.
        loss(loss: Loss);
    }

    /// Fits a model to the rows of `x`, in which NaN is a missing value, and their targets `y`:
    /// `[rows]` or `[rows, targets]`.
    ///
    /// # Errors
    /// - If `x` is empty or has an infinite value, or `y` has other rows or is not finite.
    /// - If a setting is invalid, or training diverges under your own settings.
    pub fn fit<T: Float, U: Float>(
        &self,
        x: &ArrayRef2<T>,
        y: &ArrayRef<U, D>,
    ) -> Result<Regressor<D>> {
        self.prepare(x, y).run()
    }

    /// As [`fit`](Self::fit), but lets you add sample weights, validation data or observers first.
    pub fn prepare<'a, T: Float, U: Float>(
        &self,
        x: &'a ArrayRef2<T>,
        y: &'a ArrayRef<U, D>,
    ) -> EstimatorFit<'a, Self, T, ArrayRef<U, D>> {
        EstimatorFit::new(self.clone(), x, y)
    }
}

impl<D: Dimension, T: Float, U: Float> EstimatorFit<'_, RegressorBuilder<D>, T, ArrayRef<U, D>> {
    /// Fits the regressor.
    ///
    /// # Errors
    /// As [`RegressorBuilder::fit`], for the validation data too.
    pub fn run(self) -> Result<Regressor<D>> {
        let (x, y) = checked_pair(self.x, self.y, self.x.ncols(), None)?;
        let held = self
            .validation
            .map(|(own_x, own_y)| checked_pair(own_x, own_y, x.dim.1, Some(y.ncols())));
        let (held, weights) = (in_validation(held)?, self.checked_weights()?);
        let rows = counted(weights.as_deref(), y.nrows());

        let moments: Vec<_> =
            Column::all(&Source::new(&y), &rows).map(|column| column.moments()).collect();
        let (offsets, scales): (Vec<_>, Vec<_>) =
            moments.iter().map(|own| (own.mean, own.deviation)).unzip();
        let loss = if moments.iter().any(|own| own.has_wild) {
            ROBUST_LOSS
        } else {
            Loss::MeanSquaredError
        };
        let training = Examples { x: &x, answers: scaled(&y, &offsets, &scales), weights };
        let validation = held.as_ref().map(|(x, y)| Examples {
            x,
            answers: scaled(y, &offsets, &scales),
            weights: None,
        });

        let data = Data { training: &training, rows, validation: validation.as_ref() };
        let (mut ensemble, held_out) =
            train(&self.builder.settings, data, (y.ncols(), loss), self.run)?;
        (ensemble.offsets, ensemble.scales) = (offsets, scales);
        calibrate(&mut ensemble, &held_out);
        let mut model = Regressor::from_ensemble(ensemble)?;
        // A constant target has no scale to measure errors in, but the validation rows may give it one.
        if let Some((x, y)) = self.validation.filter(|_| model.ensemble.scales.contains(&0.)) {
            model.calibrate(x, y)?;
        }
        Ok(model)
    }
}
