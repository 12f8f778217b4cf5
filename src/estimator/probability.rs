//! From logits to probabilities that mean what they say.

use super::holdout::HeldOut;
use crate::Loss;
use crate::network::largest;

pub fn softmax(logits: &mut [f64]) {
    let top = logits[largest(logits)];
    logits.iter_mut().for_each(|logit| *logit = (*logit - top).exp());
    let sum: f64 = logits.iter().sum();
    logits.iter_mut().for_each(|power| *power /= sum);
}

/// The factor β on the logits, or inverse temperature, that best explains held-out classes.
///
/// A standard normal prior on ln β keeps it finite when no held-out row is wrong, and near its
/// usual value when there are few.
#[derive(Clone, Copy)]
pub struct Sharpness {
    usual: f64,
    /// ln(β / usual)
    shift: f64,
}

impl Sharpness {
    /// For networks trained on this loss.
    pub fn new(loss: Loss) -> Self {
        // Under the squared error, outputs run from 0 to 1, a far narrower range than logits'.
        Self { usual: if loss == Loss::CrossEntropy { 1. } else { 6. }, shift: 0. }
    }

    pub fn value(self) -> f64 {
        self.usual * self.shift.exp()
    }

    /// Takes one step of Newton's method, and returns the mean log loss from before it.
    pub fn improve(&mut self, held_out: &HeldOut, classes: &[usize]) -> f64 {
        const LONGEST_STEP: f64 = 0.5;
        let beta = self.value() as f32;
        let [mut total, mut loss, mut slope, mut curvature] = [0.; 4];
        for (row, logits, weight) in held_out.each() {
            let top = logits[largest(logits)];
            let [mut sum, mut first, mut second] = [0f32; 3];
            for score in logits.iter().map(|logit| beta * (logit - top)) {
                let power = score.exp();
                (sum, first, second) =
                    (sum + power, first + power * score, second + power * score * score);
            }
            // The derivatives by ln β are made of the scores' mean and variance under the softmax.
            let (own, mean) = (beta * (logits[classes[row]] - top), first / sum);
            total += weight;
            loss += weight * f64::from(sum.ln() - own);
            slope += weight * f64::from(mean - own);
            curvature += weight * f64::from(second / sum - mean * mean);
        }
        let scale = held_out.rows.len() as f64 / total;
        let step = (scale * slope + self.shift) / (scale * (curvature + slope.abs()) + 1.);
        if step.is_finite() {
            self.shift -= step.clamp(-LONGEST_STEP, LONGEST_STEP);
        }
        loss / total
    }
}
