//! A classifier's settings, and fitting it.

use std::collections::BTreeSet;

use ndarray::ArrayRef2;
use serde::{Deserialize, Serialize};

use super::update::{calibrate, examples};
use super::{Classifier, indices};
use crate::error::in_validation;
use crate::estimator::fit::EstimatorFit;
use crate::estimator::rows::{counted, paired};
use crate::estimator::settings::{Settings, optional_setters, shared_setters};
use crate::estimator::training::{Data, train};
use crate::version::Version;
use crate::{Error, Float, Loss, Result, check};

const MOST_CLASSES: usize = 10_000;

/// The settings of a [`Classifier`], from [`Classifier::builder`] or [`Classifier::fast`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct ClassifierBuilder<L> {
    version: Version,
    settings: Settings,
    classes: Option<Vec<L>>,
    class_weights: Vec<(L, f64)>,
    balanced: bool,
}

impl<L: Ord + Clone> ClassifierBuilder<L> {
    pub(super) fn new(fast: bool) -> Self {
        let settings = Settings { fast, ..Settings::default() };
        Self {
            version: Version,
            settings,
            classes: None,
            class_weights: Vec::new(),
            balanced: false,
        }
    }

    shared_setters!();

    optional_setters! {
        /// As [`Backprop::label_smoothing`](crate::Backprop::label_smoothing). Calibration undoes
        /// its effect on the probabilities. Default: 0.1.
        label_smoothing(share: f64);
    }

    /// Declares all the labels, so that [`Classifier::partial_fit`] can bring some that `fit` does
    /// not see. Default: those given to `fit`.
    pub fn classes(self, classes: impl IntoIterator<Item = L>) -> Self {
        Self { classes: Some(classes.into_iter().collect()), ..self }
    }

    /// Multiplies the weight of each row that has one of these labels. The probabilities and the
    /// validation score are then those of a table with the classes so weighted. Weights are finite,
    /// and 0 or more. Default: 1.
    pub fn class_weights(self, weights: impl IntoIterator<Item = (L, f64)>) -> Self {
        Self { class_weights: weights.into_iter().collect(), ..self }
    }

    /// Weights the classes so that each counts equally, however rare, before any
    /// [`class_weights`](Self::class_weights).
    pub fn balanced(self) -> Self {
        Self { balanced: true, ..self }
    }

    /// Fits a model to the rows of `x`, in which NaN is a missing value, and their `labels`.
    ///
    /// # Errors
    /// - If `x` is empty or has an infinite value, or there is not one label for each row.
    /// - Unless there are from 2 to 10,000 classes, or if a label is not among those declared.
    /// - If a setting is invalid, or training diverges under your own settings.
    pub fn fit<T: Float>(&self, x: &ArrayRef2<T>, labels: &[L]) -> Result<Classifier<L>> {
        self.prepare(x, labels).run()
    }

    /// As [`fit`](Self::fit), but lets you add sample weights, validation data or observers first.
    pub fn prepare<'a, T: Float>(
        &self,
        x: &'a ArrayRef2<T>,
        labels: &'a [L],
    ) -> EstimatorFit<'a, Self, T, [L]> {
        EstimatorFit::new(self.clone(), x, labels)
    }

    /// The weight of each class, with a mean of 1 over the rows; or nothing if all are equal.
    fn weights_of(
        &self,
        classes: &[L],
        indices: &[usize],
        own: Option<&[f32]>,
    ) -> Result<Vec<f64>> {
        if !self.balanced && self.class_weights.is_empty() {
            return Ok(Vec::new());
        }
        let mut shares = vec![0.; classes.len()];
        for (row, &class) in indices.iter().enumerate() {
            shares[class] += own.map_or(1., |own| f64::from(own[row])) / indices.len() as f64;
        }
        let even = |&share: &f64| {
            if self.balanced && share > 0. { 1. / (share * classes.len() as f64) } else { 1. }
        };
        let mut weights: Vec<_> = shares.iter().map(even).collect();
        for (place, (label, weight)) in self.class_weights.iter().enumerate() {
            check::not_negative("class weight", *weight)?;
            let unknown = |_| {
                Error::Incompatible(format!(
                    "class weight {place} is for a label that is not among the classes"
                ))
            };
            weights[classes.binary_search(label).map_err(unknown)?] *= weight;
        }
        let mean: f64 = weights.iter().zip(&shares).map(|(weight, share)| weight * share).sum();
        check::setting(
            "mean of the class weights",
            mean,
            mean.is_normal(),
            "a finite number above 0",
        )?;
        Ok(weights.iter().map(|weight| (weight / mean).min(f32::MAX.into())).collect())
    }
}

impl<L: Ord + Clone, T: Float> EstimatorFit<'_, ClassifierBuilder<L>, T, [L]> {
    /// Fits the classifier.
    ///
    /// # Errors
    /// As [`ClassifierBuilder::fit`], for the validation data too.
    pub fn run(self) -> Result<Classifier<L>> {
        let (builder, columns) = (&self.builder, self.x.ncols());
        let x = paired(self.x, columns, ("labels", self.y.len()))?;
        let held_x =
            in_validation(self.validation.map(|(x, y)| paired(x, columns, ("labels", y.len()))))?;
        let mut classes = BTreeSet::new();
        match &builder.classes {
            Some(declared) => classes.extend(declared),
            None => {
                classes.extend(self.y.iter().chain(self.validation.map_or(&[][..], |(_, y)| y)))
            }
        }
        if !(2..=MOST_CLASSES).contains(&classes.len()) {
            let wanted = format_args!("from 2 to {MOST_CLASSES} different labels");
            return Err(Error::setting("number of classes", classes.len(), wanted));
        }
        let classes: Vec<L> = classes.into_iter().cloned().collect();

        let (labels, own) = (indices(&classes, self.y)?, self.checked_weights()?);
        let class_weights = builder.weights_of(&classes, &labels, own.as_deref())?;
        let training = examples(&x, labels, &class_weights, own)?;
        let validation = held_x.as_ref().zip(self.validation);
        let validation = in_validation(
            validation.map(|(x, (_, y))| examples(x, indices(&classes, y)?, &class_weights, None)),
        )?;

        let rows = counted(training.weights.as_deref(), self.y.len());
        let data = Data { training: &training, rows, validation: validation.as_ref() };
        let (mut ensemble, held_out) =
            train(&builder.settings, data, (classes.len(), Loss::CrossEntropy), self.run)?;
        calibrate(&mut ensemble, &held_out);
        Ok(Classifier { version: Version, classes, class_weights, ensemble })
    }
}
