//! What a regressor's errors on held-out rows give: its intervals and its validation score.

use ndarray::{Array, Array1, Array2, ArrayRef, ArrayRef2, Dimension};

use super::Regressor;
use super::targets::shaped;
use crate::estimator::ensemble::Ensemble;
use crate::estimator::holdout::HeldOut;
use crate::estimator::rows::{Answers, Examples, checked};
use crate::{Error, Float, Result, check};

impl<D: Dimension> Regressor<D> {
    /// The lower and upper ends of intervals that hold the share `coverage` of the true targets,
    /// such as 0.9, on rows like those it was fitted on.
    ///
    /// They are conformal: the prediction ± the kth smallest of n held-out errors, where
    /// k = ⌈c (n + 1)⌉ + ⌊√(n c (1 − c))⌋ for coverage c. The second term is one standard error, so
    /// that most fits reach the coverage, not only half. Intervals are equally wide for all rows,
    /// and take no account of sample weights.
    ///
    /// # Errors
    /// As [`predict`](Self::predict); if `coverage` is not between 0 and 1, or needs more rows than
    /// were held out; and after [`partial_fit`](Self::partial_fit), until
    /// [`calibrate`](Self::calibrate) is called.
    pub fn predict_interval<T: Float>(
        &self,
        x: &ArrayRef2<T>,
        coverage: f64,
    ) -> Result<(Array<T, D>, Array<T, D>)> {
        let Ensemble { misses, scales, .. } = &self.ensemble;
        check::open_fraction("coverage", coverage)?;
        let held = misses.first().map_or(0, Vec::len);
        // Round-off must not lift a whole number, such as 0.55 × 100, to the next.
        let rank = (coverage * (held + 1) as f64 * (1. - 1e-12)).ceil() as usize;
        if rank > held {
            let needed = (coverage / (1. - coverage) * (1. - 1e-12)).ceil();
            return Err(Error::Incompatible(format!(
                "intervals of coverage {coverage} need the errors of {needed} held-out rows, found {held} (partial_fit drops them): call `calibrate` with rows that the model has not seen"
            )));
        }
        let rank = held.min(rank + (held as f64 * coverage * (1. - coverage)).sqrt() as usize);
        let widths =
            misses.iter().zip(scales).map(|(misses, scale)| scale * f64::from(misses[rank - 1]));
        let widths = Array1::from_iter(widths);
        let middle: Array2<f64> = self.ensemble.predict(&checked(x, self.features())?, |_| ())?;
        Ok((shaped((&middle - &widths).mapv(T::of)), shaped((middle + widths).mapv(T::of))))
    }

    /// Renews the intervals and the validation score from rows that it was not fitted on.
    ///
    /// # Errors
    /// As [`score`](Self::score).
    pub fn calibrate<T: Float, U: Float>(
        &mut self,
        x: &ArrayRef2<T>,
        y: &ArrayRef<U, D>,
    ) -> Result<()> {
        let (x, y) = self.paired(x, y)?;
        let answers = self.later_answers(&y);
        let examples = Examples { x: &x, answers, weights: None };
        let held_out = self.ensemble.held_out(&examples)?;
        calibrate(&mut self.ensemble, &held_out);
        Ok(())
    }
}

/// Sets the held-out errors and the validation score.
pub fn calibrate(ensemble: &mut Ensemble, held_out: &HeldOut) {
    let (Answers::Values(y), false) = (&held_out.examples.answers, held_out.rows.is_empty()) else {
        return;
    };
    let mut score = 0.;
    ensemble.misses.clear();
    for (target, &scale) in ensemble.scales.iter().enumerate() {
        // A constant target's prediction is its offset, whatever the networks say.
        let miss =
            |row, outputs: &[f32]| if scale > 0. { y[[row, target]] - outputs[target] } else { 0. };
        let mut misses: Vec<_> = held_out
            .each()
            .map(|(row, outputs, _)| miss(row, outputs).abs().min(f32::MAX))
            .collect();
        misses.sort_unstable_by(f32::total_cmp);
        ensemble.misses.push(misses);

        let mean = held_out.mean(|row, _| y[[row, target]].into());
        let variance = held_out.mean(|row, _| (f64::from(y[[row, target]]) - mean).powi(2));
        let error = held_out.mean(|row, outputs| f64::from(miss(row, outputs)).powi(2));
        score += if variance > 0. { 1. - error / variance } else { f64::from(error == 0.) };
    }
    ensemble.score = Some(score / ensemble.outputs() as f64).filter(|score| score.is_finite());
}
