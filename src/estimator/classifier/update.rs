//! Changing a fitted classifier: more batches, and its temperature.

use ndarray::ArrayRef2;

use super::{Classifier, indices};
use crate::estimator::ensemble::Ensemble;
use crate::estimator::holdout::HeldOut;
use crate::estimator::probability::Sharpness;
use crate::estimator::rows::{Answers, Examples, Rows, normalized};
use crate::network::largest;
use crate::{Float, Result};

const CALIBRATION_STEPS: usize = 16;

impl<L: Ord + Clone> Classifier<L> {
    /// Learns from one more batch, in one pass of AdamW at a tenth of the learning rate.
    ///
    /// The scaling and the temperature stay as they are, and the validation score is dropped;
    /// [`calibrate`](Self::calibrate) renews the last two. Labels that the first batch lacks must
    /// have been [declared](super::ClassifierBuilder::classes).
    ///
    /// # Errors
    /// As [`score`](Self::score), and if a label is not among the [`classes`](Self::classes).
    pub fn partial_fit<T: Float>(&mut self, x: &ArrayRef2<T>, labels: &[L]) -> Result<()> {
        let (x, indices) = (self.paired(x, labels)?, indices(&self.classes, labels)?);
        // They keep the scale that they had in `fit`: a batch of one class would lose its own.
        let weigh = || indices.iter().map(|&class| self.class_weights[class] as f32).collect();
        let weights = (!self.class_weights.is_empty()).then(weigh);
        self.ensemble.partial_fit(&Examples { x: &x, answers: Answers::Classes(indices), weights })
    }

    /// Renews the temperature and the validation score from rows that it was not fitted on.
    ///
    /// # Errors
    /// As [`partial_fit`](Self::partial_fit).
    pub fn calibrate<T: Float>(&mut self, x: &ArrayRef2<T>, labels: &[L]) -> Result<()> {
        let x = self.paired(x, labels)?;
        let examples = examples(&x, indices(&self.classes, labels)?, &self.class_weights, None)?;
        let held_out = self.ensemble.held_out(&examples)?;
        calibrate(&mut self.ensemble, &held_out);
        Ok(())
    }
}

/// Rows whose weight is their class's times their own.
pub fn examples<'a>(
    x: &'a dyn Rows,
    indices: Vec<usize>,
    class_weights: &[f64],
    own: Option<Vec<f32>>,
) -> Result<Examples<'a>> {
    let weights = if class_weights.is_empty() {
        own
    } else {
        let own = |row| own.as_ref().map_or(1., |weights: &Vec<f32>| f64::from(weights[row]));
        Some(normalized(
            indices.iter().enumerate().map(|(row, &class)| class_weights[class] * own(row)),
        )?)
    };
    Ok(Examples { x, answers: Answers::Classes(indices), weights })
}

/// Sets the temperature and the validation score.
pub fn calibrate(ensemble: &mut Ensemble, held_out: &HeldOut) {
    let Answers::Classes(classes) = &held_out.examples.answers else { return };
    let mut sharpness = Sharpness::new(ensemble.descent.loss);
    for _ in 0..CALIBRATION_STEPS {
        sharpness.improve(held_out, classes);
    }
    ensemble.scales.fill(sharpness.value());
    let accuracy = || held_out.mean(|row, logits| f64::from(largest(logits) == classes[row]));
    ensemble.score = (!held_out.rows.is_empty()).then(accuracy);
}
