//! A classifier's settings, and fitting it.

use std::collections::BTreeSet;

use super::update::{Calibrated, weight_of};
use super::{Classifier, indices};
use crate::check;
use crate::error::{Error, Result, in_validation};
use crate::estimator::cases::observed;
use crate::estimator::fit::{EstimatorFit, Extras};
use crate::estimator::reading::Origin;
use crate::estimator::rows::{Answers, Examples, Rows};
use crate::estimator::settings::{Settings, optional_setters, shared_setters};
use crate::estimator::training::{Data, train};
use crate::float::Float;
use crate::inputs::Inputs;
use crate::loss::Loss;

const MOST_CLASSES: usize = 10_000;

/// The settings of a [`Classifier`], from [`Classifier::builder`] or [`Classifier::fast`].
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct ClassifierBuilder<L> {
    pub(crate) settings: Settings,
    pub(crate) classes: Option<Vec<L>>,
    pub(crate) class_weights: Vec<(L, f64)>,
    pub(crate) balanced: bool,
}

impl<L: Ord + Clone> ClassifierBuilder<L> {
    pub(super) fn new(fast: bool) -> Self {
        let settings = Settings { fast, ..Settings::default() };
        Self { settings, classes: None, class_weights: Vec::new(), balanced: false }
    }

    shared_setters!();

    optional_setters! {
        /// As [`Backprop::label_smoothing`](crate::Backprop::label_smoothing). Calibration mends
        /// the usual probabilities, but the smallest stay too high. Default: none, unless the
        /// held-out rows show that the classes hardly overlap; see the [guide](crate::guide::estimators).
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

    /// Fits a model to the rows of `x`, a matrix or [`SparseRows`](crate::SparseRows) in which NaN is a missing value, and their `labels`.
    ///
    /// # Errors
    /// - If `x` is empty or has an infinite value, or there is not one label for each row.
    /// - Unless there are from 2 to 10,000 classes, or if a label is not among those declared.
    /// - If a setting is invalid, or training diverges under your own settings.
    pub fn fit<T: Float>(
        &self,
        x: &(impl Inputs<T> + ?Sized),
        labels: &[L],
    ) -> Result<Classifier<L>> {
        self.prepare(x, labels).run()
    }

    /// As [`fit`](Self::fit), but lets you add sample weights, validation data or observers first.
    pub fn prepare<'a, T: Float>(
        &self,
        x: &'a (impl Inputs<T> + ?Sized),
        labels: &'a [L],
    ) -> EstimatorFit<'a, Self, T, [L]> {
        EstimatorFit::new(self.clone(), x.samples(), labels)
    }

    /// The weight of each class, with a mean of 1 over the rows; or nothing if all are equal.
    fn weights_of(&self, classes: &[L], indices: &[usize], extras: &Extras) -> Result<Vec<f64>> {
        if !self.balanced && self.class_weights.is_empty() {
            return Ok(Vec::new());
        }
        let mut shares = vec![0.; classes.len()];
        let counts = (0..indices.len()).map(|row| extras.count(row) / indices.len() as f64);
        let total: f64 = counts.clone().sum();
        for (count, &class) in counts.zip(indices) {
            shares[class] += count / total;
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
        let (x, held) = self.read("labels", <[L]>::len)?;
        let held = held.as_deref().zip(self.validation.map(|(_, y)| y));
        let mut model = self.builder.fit_rows((&*x, self.y), held, self.extras)?;
        model.ensemble.origin = Origin::of(&self.x);
        Ok(model)
    }
}

impl<L: Ord + Clone> ClassifierBuilder<L> {
    /// Fits a model to checked rows, each with a label.
    pub(in crate::estimator) fn fit_rows(
        &self,
        (x, y): (&dyn Rows, &[L]),
        held: Option<(&dyn Rows, &[L])>,
        extras: Extras,
    ) -> Result<Classifier<L>> {
        self.settings.validate()?;
        extras.validate(y.len(), held.is_some())?;
        let mut classes = BTreeSet::new();
        match &self.classes {
            Some(declared) => classes.extend(declared),
            None => classes.extend(y.iter().chain(held.map_or(&[][..], |(_, y)| y))),
        }
        if !(2..=MOST_CLASSES).contains(&classes.len()) {
            let wanted = format_args!("from 2 to {MOST_CLASSES} different labels");
            return Err(Error::setting("number of classes", classes.len(), wanted));
        }
        let classes: Vec<L> = classes.into_iter().cloned().collect();

        let labels = indices(&classes, y)?;
        let class_weights = self.weights_of(&classes, &labels, &extras)?;
        let training = Examples { x, answers: Answers::Classes(labels) };
        let cases = extras.cases(&training, weight_of(&training, &class_weights))?;
        let held =
            held.map(|(x, y)| Ok(Examples { x, answers: Answers::Classes(indices(&classes, y)?) }));
        let held = in_validation(held)?;
        let validation = in_validation(held.as_ref().map(|held| {
            Ok((
                held,
                observed(held, extras.held_counts.as_deref(), &weight_of(held, &class_weights))?,
            ))
        }))?;

        let data = Data { training: &training, cases, validation, times: extras.times.as_deref() };
        let (mut ensemble, held_out, _) =
            train(&self.settings, data, (classes.len(), Loss::CrossEntropy), extras.run)?;
        Calibrated::on(&held_out, ensemble.descent.loss).apply_to(&mut ensemble);
        Ok(Classifier { classes, class_weights, costs: Vec::new(), ensemble })
    }
}
