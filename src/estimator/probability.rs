//! From logits to probabilities that mean what they say.

use super::holdout::HeldOut;
use crate::loss::Loss;
use crate::network::largest;

const LONGEST_STEP: f64 = 0.5;
/// The variance of the normal prior on each class's bias.
const BIAS_VARIANCE: f64 = 0.5;
const MOST_STEPS: usize = 100;
const SMALL_STEP: f64 = 1e-3;

pub fn softmax(logits: &mut [f64]) {
    let top = logits[largest(logits)];
    logits.iter_mut().for_each(|logit| *logit = (*logit - top).exp());
    let sum: f64 = logits.iter().sum();
    logits.iter_mut().for_each(|power| *power /= sum);
}

/// The logarithm of each class's share of the weight. A class that is absent gets half a row.
pub fn log_shares(classes: usize, weights: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
    let (mut sums, mut rows) = (vec![0.; classes], 0.);
    for (class, weight) in weights {
        (sums[class], rows) = (sums[class] + weight, rows + 1.);
    }
    let total = sums.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    sums.iter().map(|sum| ((sum / total * rows + 0.5) / (rows + 0.5)).ln()).collect()
}

/// The factor β on the logits, or inverse temperature, and the offset for each class, that best
/// explain held-out classes.
///
/// A standard normal prior on ln β keeps it finite when no held-out row is wrong, and near its
/// usual value when there are few. As β falls below 1, the probabilities tend to the classes' shares
/// rather than to an even split, which would be far too much for a rare class.
#[derive(Clone)]
pub struct Calibration {
    usual: f64,
    /// ln(β / usual)
    shift: f64,
    log_shares: Vec<f64>,
    biases: Vec<f64>,
    /// What brings the cases' weights to a sum of their evidence.
    weight_scale: f64,
}

impl Calibration {
    /// For networks trained on this loss.
    pub fn new(loss: Loss, held_out: &HeldOut, classes: &[usize]) -> Self {
        let count = held_out.outputs.ncols();
        let weights = held_out.each().map(|(row, _, weight)| (classes[row], weight));
        Self {
            // Under the squared error, outputs run from 0 to 1, a far narrower range than logits'.
            usual: if loss == Loss::CrossEntropy { 1. } else { 6. },
            shift: 0.,
            weight_scale: held_out.evidence() / weights.clone().map(|own| own.1).sum::<f64>(),
            log_shares: log_shares(count, weights),
            biases: vec![0.; count],
        }
    }

    /// The log loss of always giving the classes' shares.
    pub fn entropy(&self) -> f64 {
        -self.log_shares.iter().map(|share| share * share.exp()).sum::<f64>()
    }

    pub fn scale(&self) -> f64 {
        self.usual * self.shift.exp()
    }

    pub fn offsets(&self) -> Vec<f64> {
        let pull = (1. - self.scale()).max(0.);
        self.log_shares.iter().zip(&self.biases).map(|(share, bias)| pull * share + bias).collect()
    }

    /// As [`new`](Self::new), with the scale and the offsets improved in turn until they settle.
    pub fn settled(loss: Loss, held_out: &HeldOut, classes: &[usize]) -> Self {
        let mut this = Self::new(loss, held_out, classes);
        for _ in 0..MOST_STEPS {
            let before = this.shift;
            this.improve_scale(held_out, classes);
            let step = this.improve_biases(held_out, classes);
            if step.max((this.shift - before).abs()) < SMALL_STEP {
                break;
            }
        }
        this
    }

    /// Takes one step of Newton's method, and returns the mean log loss from before it.
    pub fn improve_scale(&mut self, held_out: &HeldOut, classes: &[usize]) -> f64 {
        let beta = self.scale();
        let centers = self.log_shares.iter().map(|share| if beta < 1. { *share } else { 0. });
        let [mut total, mut loss, mut slope, mut curvature] = [0.; 4];
        self.each_row(held_out, |row, logits, probabilities, weight| {
            // The derivatives by ln β are made of the scores' mean and variance under the softmax.
            let scores = logits.iter().zip(centers.clone());
            let mut scores = scores.map(|(&logit, center)| beta * (f64::from(logit) - center));
            let pairs = scores.clone().zip(probabilities);
            let mean: f64 = pairs.clone().map(|(score, p)| p * score).sum();
            total += weight;
            loss -= weight * probabilities[classes[row]].max(f64::MIN_POSITIVE).ln();
            slope += weight * (mean - scores.nth(classes[row]).expect("a logit for each class"));
            curvature += weight * pairs.map(|(score, p)| p * (score - mean).powi(2)).sum::<f64>();
        });
        self.shift -= bounded((slope + self.shift) / (curvature + slope.abs() + 1.));
        loss / total
    }

    /// The same for each bias by itself. Returns the longest step.
    fn improve_biases(&mut self, held_out: &HeldOut, classes: &[usize]) -> f64 {
        let prior = |bias: &f64| (bias / BIAS_VARIANCE, BIAS_VARIANCE.recip());
        let mut derivatives: Vec<_> = self.biases.iter().map(prior).collect();
        self.each_row(held_out, |row, _, probabilities, weight| {
            derivatives[classes[row]].0 -= weight;
            for ((slope, curvature), p) in derivatives.iter_mut().zip(probabilities) {
                // All biases move at once, and twice the diagonal bounds the whole curvature.
                (*slope, *curvature) =
                    (*slope + weight * p, *curvature + 2. * weight * p * (1. - p));
            }
        });
        let steps = derivatives.iter().map(|(slope, curvature)| bounded(slope / curvature));
        self.biases.iter_mut().zip(steps.clone()).for_each(|(bias, step)| *bias -= step);
        steps.map(f64::abs).fold(0., f64::max)
    }

    /// Calls `visit` with each case's row, logits, probabilities and weight.
    fn each_row(&self, held_out: &HeldOut, mut visit: impl FnMut(usize, &[f32], &[f64], f64)) {
        let (beta, offsets, mut probabilities) = (self.scale(), self.offsets(), Vec::new());
        for (row, logits, weight) in held_out.each() {
            probabilities.clear();
            let scores = logits.iter().zip(&offsets);
            probabilities.extend(scores.map(|(&logit, offset)| beta * f64::from(logit) + offset));
            softmax(&mut probabilities);
            visit(row, logits, &probabilities, weight * self.weight_scale);
        }
    }
}

fn bounded(step: f64) -> f64 {
    if step.is_finite() { step.clamp(-LONGEST_STEP, LONGEST_STEP) } else { 0. }
}
