//! How much less the whole ensemble errs than the networks of one fold.
//!
//! Each held-out error is from one fold's networks, whose own noise the mean of all the folds removes.
//! That noise is measured on rows that two folds both trained on, where they agree more than on new
//! ones, so the gain is if anything underrated.

use ndarray::Array2;

use super::cases::Case;
use super::column::quantile;
use super::prediction::{Model, mean_outputs};
use super::rows::Rows;
use crate::error::Result;

/// Enough to measure how far two folds' networks disagree.
const MOST_CASES: usize = 2000;
/// The most of the squared error that averaging the folds is trusted to remove.
const MOST_REMOVED: f64 = 0.3;

/// The outputs of the second and third folds' networks for the first held-out cases.
pub struct Rivals {
    outputs: [Array2<f32>; 2],
    /// The folds in the whole ensemble.
    folds: usize,
}

impl Rivals {
    /// For the `cases` of the first of these many `folds`, each of which has `size` of the model's
    /// networks in turn. `None` with fewer than three folds.
    pub fn new(
        (features, networks, embeddings): Model,
        (folds, size): (usize, usize),
        x: &dyn Rows,
        cases: &[Case],
    ) -> Result<Option<Self>> {
        if folds < 3 {
            return Ok(None);
        }
        let rows: Vec<_> = cases.iter().take(MOST_CASES).map(Case::row).collect();
        let of_fold = |fold: usize| {
            let own = fold * size..(fold + 1) * size;
            mean_outputs((features, &networks[own.clone()], &embeddings[own]), x, &rows)
        };
        Ok(Some(Self { outputs: [of_fold(1)?, of_fold(2)?], folds }))
    }

    /// The size of the whole ensemble's errors in one target, as a share of the held-out `errors`.
    /// `linked` takes an output to the errors' scale.
    pub fn share_left(&self, target: usize, errors: &[f64], linked: impl Fn(f64) -> f64) -> f64 {
        let [a, b] = &self.outputs;
        // It is the large errors that set an interval's ends.
        let large_square = |size: &dyn Fn(usize) -> f64| {
            let mut squares: Vec<_> = (0..a.nrows()).map(|row| size(row).powi(2)).collect();
            squares.sort_unstable_by(f64::total_cmp);
            quantile(&squares, 0.9)
        };
        let gap = |row| linked(a[[row, target]].into()) - linked(b[[row, target]].into());
        let noise = large_square(&gap) / 2.;
        let removed = noise / large_square(&|row| errors[row]) * (1. - 1. / self.folds as f64);
        if removed > 0. { (1. - removed.min(MOST_REMOVED)).sqrt() } else { 1. }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Axis};
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::random::Random;

    /// The share that is estimated and the one that is true, if the targets have noise of deviation 1
    /// and each fold's outputs have their own of this `deviation`, after a link that doubles them.
    fn shares(folds: usize, deviation: f32) -> (f64, f64) {
        let (rows, mut random) = (20_000, Random::new(0));
        let mut normal = || random.generator.sample::<f32, _>(StandardNormal);
        let targets = Array1::from_shape_simple_fn(rows, &mut normal);
        let outputs = Array2::from_shape_simple_fn((rows, folds), || deviation / 2. * normal());
        let errors = |outputs: Array1<f32>| (&targets - 2. * outputs).mapv(f64::from);
        let own = errors(outputs.column(0).to_owned());
        let whole = errors(outputs.sum_axis(Axis(1)) / folds as f32);
        let rivals = Rivals { outputs: [1, 2].map(|fold| outputs.select(Axis(1), &[fold])), folds };
        (rivals.share_left(0, &own.to_vec(), |output| 2. * output), whole.std(0.) / own.std(0.))
    }

    #[test]
    fn the_share_is_that_of_the_mean_of_the_folds() {
        for (folds, deviation) in [(3, 0.), (3, 0.4), (3, 0.8), (5, 0.7)] {
            let (estimated, real) = shares(folds, deviation);
            assert!((estimated - real).abs() < 0.01, "{estimated} for {real}");
        }
    }

    #[test]
    fn errors_shrink_by_at_most_a_sixth() {
        let (estimated, real) = shares(5, 3.);
        assert!(real < 0.6 && (5. / 6. ..0.85).contains(&estimated), "{estimated} for {real}");
    }

    #[test]
    fn folds_that_are_exact_leave_the_errors_alone() {
        let rivals = Rivals { outputs: [Array2::ones((9, 1)), Array2::ones((9, 1))], folds: 3 };
        assert_eq!(rivals.share_left(0, &[0.; 9], |output| output), 1.);
    }
}
