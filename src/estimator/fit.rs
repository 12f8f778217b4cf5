//! A fit with more than features and targets.

use std::collections::BTreeMap;

use ndarray::{ArrayRef1, aview1};

use super::cases::{Case, observed};
use super::lockstep::Networks;
use super::reading::{AnyRows, Origin, check_paired};
use super::rows::Examples;
use crate::check;
use crate::error::{Error, Result, in_validation};
use crate::float::Float;
use crate::inputs::{Inputs, Samples};
use crate::train::epochs::Run;

/// The methods of a fit that add an observer to its field `extras`.
macro_rules! observer_methods {
    () => {
        /// Adds an observer. Pass `&mut observer` to keep it.
        ///
        /// It is called on this thread, once all the networks have finished an epoch.
        pub fn observer(
            mut self,
            observer: impl crate::train::Observer<(), Vec<crate::network::Network<f32>>> + 'a,
        ) -> Self {
            self.extras.run.observers.push(Box::new(observer));
            self
        }

        /// Calls `callback` after each epoch. It returns nothing, or a [`Control`](crate::Control)
        /// that may stop the run.
        pub fn on_epoch<C: Into<crate::train::Control>>(
            self,
            callback: impl FnMut(&crate::train::Epoch<(), Vec<crate::network::Network<f32>>>) -> C + 'a,
        ) -> Self {
            self.observer(crate::train::Callback(callback))
        }
    };
}
#[cfg(feature = "csv")]
pub(super) use observer_methods;

/// A fit of an estimator that has not started, from a builder's `prepare`.
///
/// Add sample weights, validation data, groups, times or observers; then call `run`.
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
    pub(super) x: Samples<'a, T>,
    pub(super) y: &'a Y,
    pub(super) validation: Option<(Samples<'a, T>, &'a Y)>,
    pub(super) extras: Extras<'a>,
}

impl<'a, B, T: Float, Y: ?Sized> EstimatorFit<'a, B, T, Y> {
    pub(super) fn new(builder: B, x: Samples<'a, T>, y: &'a Y) -> Self {
        Self { builder, x, y, validation: None, extras: Extras::default() }
    }

    /// How many times each row counts: the model is about what the rows, so repeated, would give.
    /// Weights are finite, 0 or more, and not all 0. A row of weight 0 plays no part at all.
    pub fn sample_weights(mut self, weights: &'a ArrayRef1<T>) -> Self {
        self.extras.counts = Some(weights.iter().map(|weight| weight.wide()).collect());
        self
    }

    /// The group of each row, such as its patient or its shop. A group is held out as a whole, so
    /// the validation score, calibration and intervals are those for new groups.
    pub fn groups<G: Ord>(mut self, groups: impl IntoIterator<Item = G>) -> Self {
        self.extras.set_groups(groups);
        self
    }

    /// The time of each row. The latest fifth of the rows is held out from a few networks, so the
    /// validation score, calibration and intervals are those of a forecast. The networks that are
    /// kept learn from all the rows.
    pub fn times(mut self, times: impl IntoIterator<Item = f64>) -> Self {
        self.extras.times = Some(times.into_iter().collect());
        self
    }

    /// Your own rows for choosing the best epoch, and for the validation score, calibration and
    /// intervals. Every network then trains on all the other rows.
    pub fn validation(self, x: &'a (impl Inputs<T> + ?Sized), y: &'a Y) -> Self {
        Self { validation: Some((x.samples(), y)), ..self }
    }

    observer_methods!();

    /// The checked features, and those of the validation rows, for these many targets of each.
    pub(super) fn read(
        &self,
        what: &'static str,
        rows: impl Fn(&Y) -> usize,
    ) -> Result<(AnyRows<'a>, Option<AnyRows<'a>>)> {
        let read = |(x, y): (Samples<'a, T>, &Y)| {
            check_paired(x.dim(), (what, rows(y)))?;
            Origin::of(&self.x).read(x, self.x.dim().1)
        };
        Ok((read((self.x, self.y))?, in_validation(self.validation.map(read))?))
    }
}

/// What a fit has besides its features and targets.
#[derive(Default)]
pub struct Extras<'a> {
    /// Each training row's weight, and each validation row's.
    pub counts: Option<Vec<f64>>,
    pub held_counts: Option<Vec<f64>>,
    groups: Option<Vec<u32>>,
    pub times: Option<Vec<f64>>,
    pub run: Run<'a, (), Networks>,
}

impl Extras<'_> {
    pub fn set_groups<G: Ord>(&mut self, groups: impl IntoIterator<Item = G>) {
        let mut numbers = BTreeMap::new();
        let number = |group| {
            let next = numbers.len() as u32;
            *numbers.entry(group).or_insert(next)
        };
        self.groups = Some(groups.into_iter().map(number).collect());
    }

    /// Checks them for this many training rows.
    pub fn validate(&self, rows: usize, has_validation: bool) -> Result<()> {
        self.counts
            .iter()
            .try_for_each(|own| check::sample_weights(&aview1(own), rows).map(drop))?;
        self.times
            .iter()
            .try_for_each(|times| check::finite_list("times", &aview1(times), rows))?;
        if let Some(groups) = &self.groups {
            check::count("groups", groups.len(), rows)?;
            if groups.iter().all(|&group| group == 0) {
                return Err(Error::setting("number of groups", 1, "2 or more, to hold one out"));
            }
        }
        let ways = [has_validation, self.groups.is_some(), self.times.is_some()];
        if ways.into_iter().filter(|&given| given).count() > 1 {
            let message = "validation rows, groups and times each decide what is held out: give only one of them";
            return Err(Error::Incompatible(message.into()));
        }
        Ok(())
    }

    pub fn count(&self, row: usize) -> f64 {
        self.counts.as_ref().map_or(1., |counts| counts[row])
    }

    /// The cases of the training examples, each row weighing `factor` times its count.
    pub fn cases(&self, examples: &Examples, factor: impl Fn(usize) -> f64) -> Result<Vec<Case>> {
        let mut cases = observed(examples, self.counts.as_deref(), &factor)?;
        if let Some(groups) = &self.groups {
            cases.iter_mut().for_each(|case| (case.group, case.cell) = (groups[case.row()], 0));
        }
        Ok(cases)
    }
}
