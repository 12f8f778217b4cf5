//! Predicting a label from a row of numbers.

mod builder;
mod update;

use std::fmt;
use std::ops::Range;

use ndarray::{Array1, Array2, ArrayRef2, Axis, aview1};
use serde::{Deserialize, Serialize};

pub use builder::ClassifierBuilder;

use super::ensemble::{Ensemble, shared_methods};
use super::explain::{importance, singly};
use super::prediction::EstimatorWorkspace;
use super::probability::softmax;
use super::rows::{checked, paired};
use crate::kernel::Source;
use crate::network::largest;
use crate::version::Version;
use crate::{Activation, Error, Float, Network, Result, check};

/// Predicts one of two or more labels of type `L` from a row of numbers, with no tuning.
///
/// It scales the features, fills in missing ones (NaN), and trains a few networks, each without
/// some of the rows. Those rows choose the best epoch and the temperature T in
/// p = softmax(mean logits / T). Calls take `f32` or `f64` features and answer in the same type;
/// the networks are `f32`.
///
/// ```
/// use feedforward::prelude::*;
///
/// let x = Array2::from_shape_fn((40, 1), |(row, _)| 1000. + row as f64);
/// let labels: Vec<_> = (0..40).map(|row| if row < 20 { "low" } else { "high" }).collect();
/// let model = Classifier::fast().seed(0).fit(&x, &labels)?;
/// assert_eq!(model.classes(), ["high", "low"]);
/// assert_eq!(model.predict(&array![[1003.], [1036.]])?, ["low", "high"]);
/// assert!(model.predict_proba(&array![[1036.]])?[[0, 0]] > 0.9);
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<L>", bound(deserialize = "L: Ord + Deserialize<'de>"))]
pub struct Classifier<L> {
    pub(crate) version: Version,
    /// Two or more, sorted.
    pub(crate) classes: Vec<L>,
    /// One for each class, or none.
    pub(crate) class_weights: Vec<f64>,
    pub(crate) ensemble: Ensemble,
}

impl<L: Ord + Clone> Classifier<L> {
    /// Starts from the defaults, which aim at the lowest error.
    pub fn builder() -> ClassifierBuilder<L> {
        ClassifierBuilder::new(false)
    }

    /// Starts from the fast preset: one small network on affinely scaled features, which
    /// [`to_network`](Self::to_network) can take out.
    pub fn fast() -> ClassifierBuilder<L> {
        ClassifierBuilder::new(true)
    }

    /// The labels that it can predict, sorted.
    pub fn classes(&self) -> &[L] {
        &self.classes
    }

    shared_methods!();

    /// The most probable label for each row of `x`.
    ///
    /// # Errors
    /// If `x` has another number of columns, or an infinite value.
    pub fn predict<T: Float>(&self, x: &ArrayRef2<T>) -> Result<Vec<L>> {
        let mut labels = Vec::new();
        self.ensemble.each_output(&checked(x, self.features())?, |_, logits| {
            labels.push(self.classes[largest(logits)].clone());
        })?;
        Ok(labels)
    }

    /// Calibrated probabilities, `[rows, classes]`, in the order of [`classes`](Self::classes).
    ///
    /// # Errors
    /// As [`predict`](Self::predict).
    pub fn predict_proba<T: Float>(&self, x: &ArrayRef2<T>) -> Result<Array2<T>> {
        self.ensemble.predict(&checked(x, self.features())?, softmax)
    }

    /// The most probable label for one row. It never allocates.
    ///
    /// # Errors
    /// As [`predict`](Self::predict), and if `workspace` was made for a model of another size.
    pub fn predict_row<T: Float>(
        &self,
        x: &[T],
        workspace: &mut EstimatorWorkspace<T>,
    ) -> Result<&L> {
        self.ensemble.predict_row(x, workspace)?;
        Ok(&self.classes[largest(&workspace.outputs)])
    }

    /// The probabilities for one row. It never allocates.
    ///
    /// # Errors
    /// As [`predict_row`](Self::predict_row).
    pub fn predict_proba_row<'w, T: Float>(
        &self,
        x: &[T],
        workspace: &'w mut EstimatorWorkspace<T>,
    ) -> Result<&'w [T]> {
        self.ensemble.predict_row(x, workspace)?;
        softmax(&mut workspace.outputs);
        Ok(workspace.answer())
    }

    /// The accuracy: the share of `labels` that it predicts.
    ///
    /// # Errors
    /// As [`predict`](Self::predict), and unless there are rows, with one label each.
    pub fn score<T: Float>(&self, x: &ArrayRef2<T>, labels: &[L]) -> Result<f64> {
        self.paired(x, labels)?;
        crate::metrics::accuracy(labels, &self.predict(x)?)
    }

    /// ∂probability/∂feature at one row, `[classes, features]`. It is 0 for a missing feature.
    ///
    /// # Errors
    /// As [`predict`](Self::predict).
    pub fn jacobian<T: Float>(&self, x: &[T]) -> Result<Array2<T>> {
        let (mut outputs, of_logits) = self.ensemble.jacobian(x)?;
        softmax(&mut outputs);
        let probabilities = aview1(&outputs);
        let centered = &of_logits - &probabilities.dot(&of_logits);
        Ok((centered * probabilities.insert_axis(Axis(1))).mapv(T::of))
    }

    /// For each feature, how much the log loss rises when its column is shuffled: the mean of
    /// `repeats` shuffles. Use rows that the model was not fitted on.
    ///
    /// # Errors
    /// As [`partial_fit`](Self::partial_fit), and if `repeats` is 0.
    pub fn permutation_importance<T: Float>(
        &self,
        x: &ArrayRef2<T>,
        labels: &[L],
        repeats: usize,
        seed: u64,
    ) -> Result<Array1<f64>> {
        self.group_importance(x, labels, &singly(self.features()), repeats, seed)
    }

    /// The same for groups of columns, each shuffled as one.
    pub(crate) fn group_importance<T: Float>(
        &self,
        x: &ArrayRef2<T>,
        labels: &[L],
        groups: &[Range<usize>],
        repeats: usize,
        seed: u64,
    ) -> Result<Array1<f64>> {
        let (x, indices, ensemble) =
            (self.paired(x, labels)?, indices(&self.classes, labels)?, &self.ensemble);
        importance(&x, groups, (repeats, seed), &|x| {
            let mut sum = 0.;
            ensemble.each_output(x, |row, outputs| {
                softmax(outputs);
                sum -= outputs[indices[row]].max(f64::EPSILON).ln();
            })?;
            Ok(sum / indices.len() as f64)
        })
    }

    /// The fast preset's network, with the scaling folded into its weights: features in, and
    /// probabilities out of a `Softmax` layer. It does not fill in missing values.
    ///
    /// In `f32` it loses digits where a column's mean is far larger than its spread.
    ///
    /// # Errors
    /// Unless the model is one network on affine features, or if a weight is too large for `T`.
    pub fn to_network<T: Float>(&self) -> Result<Network<T>> {
        self.ensemble.to_network(Activation::Softmax)
    }

    fn paired<'a, T: Float>(&self, x: &'a ArrayRef2<T>, labels: &[L]) -> Result<Source<'a, T>> {
        paired(x, self.features(), ("labels", labels.len()))
    }
}

/// Each label's place among the sorted `classes`.
fn indices<L: Ord>(classes: &[L], labels: &[L]) -> Result<Vec<usize>> {
    let unknown = |row| {
        Error::Incompatible(format!(
            "the label at row {row} is none of the model's {} classes: declare them all with the builder's `classes`",
            classes.len()
        ))
    };
    let labels = labels.iter().enumerate();
    labels.map(|(row, label)| classes.binary_search(label).map_err(|_| unknown(row))).collect()
}

impl<L> Classifier<L> {
    /// Checks the parts that the ensemble does not check itself.
    pub(crate) fn validated(self) -> Result<Self>
    where
        L: Ord,
    {
        check::count("classes", self.classes.len(), self.ensemble.outputs())?;
        if self.classes.len() < 2 || !self.classes.is_sorted_by(|a, b| a < b) {
            return Err(Error::Incompatible(
                "a classifier's classes must be two or more, sorted and distinct".into(),
            ));
        }
        if !self.class_weights.is_empty() {
            check::count("class weights", self.class_weights.len(), self.classes.len())?;
        }
        self.class_weights
            .iter()
            .try_for_each(|&weight| check::not_negative("class weight", weight))?;
        Ok(self)
    }
}

impl<L> fmt::Display for Classifier<L> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (features, classes) = (self.ensemble.features.columns(), self.classes.len());
        write!(f, "Classifier, {features} -> {classes} classes: {}", self.ensemble)
    }
}

#[derive(Deserialize)]
#[serde(rename = "Classifier")]
struct Unchecked<L> {
    version: Version,
    classes: Vec<L>,
    class_weights: Vec<f64>,
    ensemble: Ensemble,
}

impl<L: Ord> TryFrom<Unchecked<L>> for Classifier<L> {
    type Error = Error;

    fn try_from(
        Unchecked { version, classes, class_weights, ensemble }: Unchecked<L>,
    ) -> Result<Self> {
        Self { version, classes, class_weights, ensemble }.validated()
    }
}
