//! A fit with more than features and targets.

use ndarray::{ArrayRef1, ArrayRef2};

use super::training::Networks;
use crate::train::Callback;
use crate::train::epochs::Run;
use crate::{Control, Epoch, Float, Network, Observer, Result, check};

/// A fit of an estimator that has not started, from a builder's `prepare`.
///
/// Add sample weights, validation data or observers; then call `run`.
///
/// ```
/// use feedforward::prelude::*;
///
/// let x = Array2::from_shape_fn((40, 1), |(row, _)| row as f64);
/// let (held_x, held_y) = (array![[4.5], [30.5]], array![9., 61.]);
/// let model = Regressor::fast()
///     .seed(0)
///     .prepare(&x, &(&x.column(0) * 2.))
///     .validation(&held_x, &held_y)
///     .on_epoch(|epoch| if epoch.number < 100 { Control::Continue } else { Control::Stop })
///     .run()?;
/// assert_eq!(model.history().epochs(), 100);
/// assert!(model.validation_score() > Some(0.99));
/// # Ok::<(), feedforward::Error>(())
/// ```
#[must_use = "nothing is trained until `run` is called"]
pub struct EstimatorFit<'a, B, T, Y: ?Sized> {
    pub(super) builder: B,
    pub(super) x: &'a ArrayRef2<T>,
    pub(super) y: &'a Y,
    weights: Option<&'a ArrayRef1<T>>,
    pub(super) validation: Option<(&'a ArrayRef2<T>, &'a Y)>,
    pub(super) run: Run<'a, (), Networks>,
}

impl<'a, B, T: Float, Y: ?Sized> EstimatorFit<'a, B, T, Y> {
    pub(super) fn new(builder: B, x: &'a ArrayRef2<T>, y: &'a Y) -> Self {
        Self { builder, x, y, weights: None, validation: None, run: Run::default() }
    }

    /// Makes the loss, the calibration and the validation score weighted means over the rows.
    /// Weights are finite, 0 or more, and not all 0. A row of weight 0 plays no part at all.
    pub fn sample_weights(self, weights: &'a ArrayRef1<T>) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Your own rows for choosing the best epoch, and for the validation score, calibration and
    /// intervals. Every network then trains on all the other rows. Use it where random rows would
    /// leak, as in a time series.
    pub fn validation(self, x: &'a ArrayRef2<T>, y: &'a Y) -> Self {
        Self { validation: Some((x, y)), ..self }
    }

    /// Adds an observer. Pass `&mut observer` to keep it.
    ///
    /// It is called on this thread, once all the networks have finished an epoch.
    pub fn observer(mut self, observer: impl Observer<(), Vec<Network<f32>>> + 'a) -> Self {
        self.run.observers.push(Box::new(observer));
        self
    }

    /// Calls `callback` after each epoch.
    pub fn on_epoch(
        self,
        callback: impl FnMut(&Epoch<(), Vec<Network<f32>>>) -> Control + 'a,
    ) -> Self {
        self.observer(Callback(callback))
    }

    /// The checked sample weights, with a mean of 1.
    pub(super) fn checked_weights(&self) -> Result<Option<Vec<f32>>> {
        let Some(weights) = self.weights else { return Ok(None) };
        check::sample_weights(weights, self.x.nrows())?;
        super::rows::normalized(weights.iter().map(|weight| weight.wide())).map(Some)
    }
}
