//! Changing a fitted classifier: more batches, and its calibration.

use super::{Classifier, indices};
use crate::error::Result;
use crate::estimator::cases::{each_row, observed};
use crate::estimator::ensemble::Ensemble;
use crate::estimator::holdout::HeldOut;
use crate::estimator::probability::Calibration;
use crate::estimator::rows::{Answers, Examples};
use crate::estimator::surgery::adjust_outputs;
use crate::float::Float;
use crate::inputs::Inputs;
use crate::loss::Loss;
use crate::network::largest;

impl<L: Ord + Clone> Classifier<L> {
    /// Learns from one more batch, in one pass of AdamW at a tenth of the learning rate.
    ///
    /// The scaling makes room for values far outside those seen so far. The validation score is
    /// dropped; [`calibrate`](Self::calibrate) renews it. Labels that the first batch lacks must
    /// have been [declared](super::ClassifierBuilder::classes).
    ///
    /// # Errors
    /// As [`score`](Self::score), and if a label is not among the [`classes`](Self::classes).
    pub fn partial_fit<T: Float>(
        &mut self,
        x: &(impl Inputs<T> + ?Sized),
        labels: &[L],
    ) -> Result<()> {
        self.ensemble = self.with_examples(x, labels, |examples| self.updated(examples))?;
        Ok(())
    }

    /// A copy of the ensemble that has learned from the examples, so that a failure changes nothing.
    fn updated(&self, examples: &Examples) -> Result<Ensemble> {
        // They keep the scale that they had in `fit`: a batch of one class would lose its own.
        let weight = weight_of(examples, &self.class_weights);
        let cases = each_row(examples.x.dim().0, |row| weight(row) as f32)?;
        let mut ensemble = self.ensemble.clone();
        if cases.is_empty() {
            return Ok(ensemble);
        }
        let Ensemble { networks, offsets, scales, descent, .. } = &mut ensemble;
        // The log loss goes on calibrating what it trains, but would leave stale what comes after it.
        if descent.loss == Loss::CrossEntropy && descent.label_smoothing == 0. {
            let change = |class: usize| (scales[class], offsets[class]);
            networks.iter_mut().try_for_each(|network| adjust_outputs(network, change))?;
            scales.fill(1.);
            offsets.fill(0.);
        }
        ensemble.partial_fit(examples, &cases)?;
        Ok(ensemble)
    }

    /// Renews the calibration and the validation score from rows that it was not fitted on. The
    /// classes should be as frequent among them as they will be in use.
    ///
    /// # Errors
    /// As [`partial_fit`](Self::partial_fit).
    pub fn calibrate<T: Float>(
        &mut self,
        x: &(impl Inputs<T> + ?Sized),
        labels: &[L],
    ) -> Result<()> {
        let calibrated = self.with_examples(x, labels, |examples| {
            let cases = observed(examples, None, &weight_of(examples, &self.class_weights))?;
            let held_out = self.ensemble.held_out(examples, cases)?;
            Ok(Calibrated::on(&held_out, self.ensemble.descent.loss))
        })?;
        calibrated.apply_to(&mut self.ensemble);
        Ok(())
    }

    /// Checks the rows and their labels, and passes them to `then`.
    fn with_examples<T: Float, R>(
        &self,
        x: &(impl Inputs<T> + ?Sized),
        labels: &[L],
        then: impl FnOnce(&Examples) -> Result<R>,
    ) -> Result<R> {
        let x = self.paired(x, labels)?;
        then(&Examples { x: &*x, answers: Answers::Classes(indices(&self.classes, labels)?) })
    }
}

/// The weight of each row's class.
pub fn weight_of(examples: &Examples, class_weights: &[f64]) -> impl Fn(usize) -> f64 {
    move |row| match &examples.answers {
        Answers::Classes(classes) if !class_weights.is_empty() => class_weights[classes[row]],
        _ => 1.,
    }
}

/// The inverse temperature and the offsets that suit held-out rows, and the accuracy that they give.
pub struct Calibrated {
    scale: f64,
    offsets: Vec<f64>,
    score: Option<f64>,
}

impl Calibrated {
    /// For networks trained on this loss.
    #[inline]
    pub fn on(held_out: &HeldOut, loss: Loss) -> Self {
        let Answers::Classes(classes) = &held_out.examples.answers else {
            unreachable!("a classifier's answers are classes")
        };
        let calibration = Calibration::settled(loss, held_out, classes);
        let (scale, offsets) = (calibration.scale(), calibration.offsets());
        let mut logits = Vec::new();
        let accuracy = held_out.mean(|row, means| {
            logits.clear();
            logits.extend(means.iter().zip(&offsets).map(|(&y, b)| scale * f64::from(y) + b));
            f64::from(largest(&logits) == classes[row])
        });
        Self { scale, offsets, score: (!held_out.cases.is_empty()).then_some(accuracy) }
    }

    pub fn apply_to(self, ensemble: &mut Ensemble) {
        ensemble.scales.fill(self.scale);
        (ensemble.offsets, ensemble.score) = (self.offsets, self.score);
    }
}
