//! What a regressor learns from its own errors: its level, their sizes and its validation score.

use ndarray::{Array2, Axis, aview1, stack};

use super::targets::aims_at_mean;
use crate::check;
use crate::error::{Error, Result};
use crate::estimator::cases::Case;
use crate::estimator::ensemble::Ensemble;
use crate::estimator::holdout::{FORECAST_EVIDENCE, HeldOut};
use crate::estimator::link::Link;
use crate::estimator::probability::Calibration;
use crate::estimator::rows::{Answers, Examples};
use crate::estimator::spread::Spread;
use crate::estimator::surgery::adjust_outputs;
use crate::loss::Loss;
use crate::sorting::sort_by_key;

/// With fewer held-out rows, nothing can be learned of how their errors differ.
const FEWEST_FOR_SPREAD: f64 = 50.;

/// The errors on held-out rows, in the scaled targets' units.
#[derive(Clone, Debug, PartialEq)]
pub struct Errors {
    /// For each target, a sorted score for each independent row: the error as the spread scores it,
    /// or without a spread, its size.
    pub scores: Vec<Vec<f32>>,
    pub spread: Option<Spread>,
    /// The variance that an interval allows for in its coverage, relative to that of independent rows.
    pub caution: f64,
}

impl Errors {
    #[inline]
    pub fn validate(&self, columns: usize, targets: usize) -> Result<()> {
        check::count("lists of held-out errors", self.scores.len(), targets)?;
        for scores in &self.scores {
            check::finite_list("held-out errors", &aview1(scores), self.scores[0].len())?;
            let is_size = |first: f32| first >= 0. || self.spread.is_some();
            if !scores.is_sorted() || !scores.first().is_some_and(|&first| is_size(first)) {
                return Err(Error::Incompatible("the held-out errors are not sorted sizes".into()));
            }
        }
        check::not_negative("caution of the intervals", self.caution)?;
        self.spread.iter().try_for_each(|spread| spread.validate(columns, targets))
    }
}

/// Makes the mean prediction for the training cases equal to their mean target, as it would be at
/// the loss's minimum. Dropout moves it, since the networks predict without the noise that they
/// learned with. Early stopping, and Adam's damping of rare large errors, leave it lower for a skewed
/// target. Yes-or-no labels are calibrated on the held-out cases instead, as classes are.
pub fn match_means(
    ensemble: &mut Ensemble,
    (examples, cases): (&Examples, Vec<Case>),
    held_out: &mut HeldOut,
) -> Result<()> {
    let (Answers::Values(y), true) = (&examples.answers, aims_at_mean(ensemble.descent.loss))
    else {
        return Ok(());
    };
    let changes: Vec<_> = if ensemble.link() == Link::Logit {
        (0..y.ncols()).map(|label| label_calibration(held_out, label)).collect()
    } else {
        let seen = ensemble.held_out(examples, cases)?;
        let change = |target: usize| {
            let truth = seen.mean(|row, _| y[[row, target]].into());
            let guess = seen.mean(|_, means| ensemble.linked(means[target].into()));
            (1., ensemble.link().shift(guess, truth))
        };
        (0..y.ncols()).map(change).collect()
    };
    for (mut means, &(factor, term)) in held_out.outputs.columns_mut().into_iter().zip(&changes) {
        means.mapv_inplace(|mean| mean * factor as f32 + term as f32);
    }
    ensemble.networks.iter_mut().try_for_each(|network| adjust_outputs(network, |at| changes[at]))
}

/// The factor and the term that calibrate one label's logit, found as for two classes.
fn label_calibration(held_out: &HeldOut, label: usize) -> (f64, f64) {
    let Answers::Values(y) = &held_out.examples.answers else { return (1., 0.) };
    if y.column(label).iter().any(|&y| y != 0. && y != 1.) {
        return (1., 0.);
    }
    let classes: Vec<_> = y.column(label).iter().map(|&y| y as usize).collect();
    let half = &held_out.outputs.column(label) / 2.;
    let outputs = stack![Axis(1), -&half, half].as_standard_layout().into_owned();
    let pair = HeldOut { cases: held_out.cases.clone(), outputs, rivals: None, ..*held_out };
    let calibration = Calibration::settled(Loss::CrossEntropy, &pair, &classes);
    let offsets = calibration.offsets();
    (calibration.scale(), offsets[1] - offsets[0])
}

/// Sets the held-out errors and the validation score.
pub fn calibrate(ensemble: &mut Ensemble, held_out: &HeldOut) -> Result<()> {
    let (Answers::Values(y), false) = (&held_out.examples.answers, held_out.cases.is_empty())
    else {
        return Ok(());
    };
    let error = |row, means: &[f32], target: usize| {
        let error = f64::from(y[[row, target]]) - ensemble.linked(means[target].into());
        // A constant target's prediction is its offset, whatever the networks say.
        if ensemble.scales[target] > 0. && !error.is_nan() { error.clamp(-1e30, 1e30) } else { 0. }
    };
    let r2 = |target| {
        let mean = held_out.mean(|row, _| y[[row, target]].into());
        let variance = held_out.mean(|row, _| (f64::from(y[[row, target]]) - mean).powi(2));
        let error = held_out.mean(|row, means| error(row, means, target).powi(2));
        if variance > 0. { 1. - error / variance } else { f64::from(error == 0.) }
    };
    let score = (0..y.ncols()).map(r2).sum::<f64>() / y.ncols() as f64;

    let mut scores = Array2::zeros(held_out.outputs.dim());
    for (mut scores, (row, means, _)) in scores.rows_mut().into_iter().zip(held_out.each()) {
        scores.indexed_iter_mut().for_each(|(target, score)| *score = error(row, means, target));
    }
    if let Some(rivals) = &held_out.rivals {
        for (target, mut errors) in scores.columns_mut().into_iter().enumerate() {
            errors *= rivals.share_left(target, &errors.to_vec(), |mean| ensemble.linked(mean));
        }
    }
    let evidence = held_out.evidence();
    let spread = if evidence >= FEWEST_FOR_SPREAD {
        // The next drift may go either way, so only the size of this one is to be learned.
        if held_out.is_forecast {
            let rows = scores.rows_mut().into_iter().enumerate();
            rows.filter(|(place, _)| place.count_ones() % 2 == 1)
                .for_each(|(_, mut row)| row *= -1.);
        }
        Some(Spread::learn(held_out, &mut scores, ensemble.seed)?)
    } else {
        scores.mapv_inplace(f64::abs);
        None
    };
    let count = evidence.round().max(1.) as usize;
    let scores = scores.columns().into_iter().map(|scores| {
        evenly_weighted(
            scores.iter().zip(held_out.each()).map(|(&own, at)| (own, at.2)).collect(),
            count,
        )
    });
    // Several networks together err less than those of one fold did, which is caution enough.
    let caution = if held_out.is_forecast {
        (evidence / FORECAST_EVIDENCE).max(1.)
    } else {
        f64::from(spread.is_none() || ensemble.networks.len() == 1)
    };
    ensemble.errors = Some(Errors { scores: scores.collect(), spread, caution });
    ensemble.score = Some(score).filter(|score| score.is_finite());
    Ok(())
}

/// `count` sorted values of equal weight that stand for the weighted `values`.
fn evenly_weighted(mut values: Vec<(f64, f64)>, count: usize) -> Vec<f32> {
    sort_by_key(&mut values, |own| own.0);
    let mut total = 0.;
    for (_, weight) in &mut values {
        total += *weight;
        *weight = total;
    }
    let at = |rank: usize| {
        let place =
            values.partition_point(|own| own.1 < (rank as f64 + 0.5) / count as f64 * total);
        values[place].0.clamp(-1e30, 1e30) as f32
    };
    (0..count).map(at).collect()
}
