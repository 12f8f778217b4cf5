//! Scores for predicted probabilities and rankings.

use std::collections::BTreeMap;

use ndarray::{ArrayRef1, ArrayRef2, Axis};

use super::check_rows;
use crate::check;
use crate::error::{Error, Result};
use crate::float::Float;

/// The mean of −ln p, where p is the probability given to a row's true class.
///
/// `probabilities` is `[rows, classes]` with its columns in the order of `classes`, or for two
/// classes a single column, that of the second. p is kept from ε to 1 − ε, with the ε of its float
/// type, so the loss is finite.
///
/// # Errors
/// If the shapes do not match, a probability is not from 0 to 1, a class is listed twice or a
/// label is not listed.
pub fn log_loss<L: Ord, T: Float>(
    truth: &[L],
    probabilities: &ArrayRef2<T>,
    classes: &[L],
) -> Result<f64> {
    check_rows(truth.len(), probabilities.nrows())?;
    let second_only = classes.len() == 2 && probabilities.ncols() == 1;
    if !second_only {
        check::count("probability columns", probabilities.ncols(), classes.len())?;
    }
    check_probabilities(probabilities)?;
    let epsilon = T::epsilon().wide();
    let positions = class_positions("true", truth, classes)?;
    let losses = positions.into_iter().enumerate().map(|(row, class)| {
        let p = match (second_only, class) {
            (true, 0) => 1. - probabilities[[row, 0]].wide(),
            (true, _) => probabilities[[row, 0]].wide(),
            (false, _) => probabilities[[row, class]].wide(),
        };
        -p.clamp(epsilon, 1. - epsilon).ln()
    });
    Ok(losses.sum::<f64>() / truth.len() as f64)
}

/// The area under the ROC curve: the chance that a row of the `positive` class has a higher score
/// than a row of another, with a tie counting half.
///
/// It is NaN if all rows are positive or none is.
///
/// # Errors
/// If the lists are empty or differ in length, or a score is not finite.
pub fn roc_auc<L: PartialEq, T: Float>(
    truth: &[L],
    scores: &ArrayRef1<T>,
    positive: &L,
) -> Result<f64> {
    check_rows(truth.len(), scores.len())?;
    check::finite("scores", &scores.view().insert_axis(Axis(1)))?;
    let (mut positives, mut negatives) = (Vec::new(), Vec::new());
    for (label, score) in truth.iter().zip(scores) {
        let side = if label == positive { &mut positives } else { &mut negatives };
        side.push(sort_key(score.wide()));
    }
    Ok(share_of_pairs_won(positives, negatives))
}

/// The mean over the classes of [`roc_auc`] for that class against the rest.
///
/// `scores` is `[rows, classes]`, with its columns in the order of `classes`. The result is NaN if
/// a class has no rows.
///
/// # Errors
/// If the shapes do not match, a score is not finite, a class is listed twice or a label is not
/// listed.
pub fn roc_auc_one_vs_rest<L: Ord, T: Float>(
    truth: &[L],
    scores: &ArrayRef2<T>,
    classes: &[L],
) -> Result<f64> {
    check_rows(truth.len(), scores.nrows())?;
    check::count("score columns", scores.ncols(), classes.len())?;
    check::finite("scores", scores)?;
    let positions = class_positions("true", truth, classes)?;
    let areas = (0..classes.len()).map(|class| roc_auc(&positions, &scores.column(class), &class));
    Ok(areas.sum::<Result<f64>>()? / classes.len() as f64)
}

pub(super) fn check_probabilities<T: Float>(values: &ArrayRef2<T>) -> Result<()> {
    check::each("probabilities", values, "a probability from 0 to 1", |p| {
        p >= T::zero() && p <= T::one()
    })
}

/// An integer that is ordered as `score` is, and sorts faster.
fn sort_key(score: f64) -> i64 {
    let magnitude = score.abs().to_bits() as i64;
    if score < 0. { -magnitude } else { magnitude }
}

#[inline] // Its sort is large, and so only programs that call it compile it.
fn share_of_pairs_won(mut positives: Vec<i64>, mut negatives: Vec<i64>) -> f64 {
    positives.sort_unstable();
    negatives.sort_unstable();
    let (mut below, mut not_above, mut half_wins) = (0, 0, 0_u128);
    for &score in &positives {
        below += negatives[below..].iter().take_while(|&&other| other < score).count();
        not_above += negatives[not_above..].iter().take_while(|&&other| other <= score).count();
        half_wins += (below + not_above) as u128;
    }
    half_wins as f64 / (2. * positives.len() as f64 * negatives.len() as f64)
}

/// Where each label stands in `classes`.
pub(super) fn class_positions<L: Ord>(
    which: &str,
    labels: &[L],
    classes: &[L],
) -> Result<Vec<usize>> {
    let positions: BTreeMap<&L, usize> = classes.iter().zip(0..).collect();
    check::count("distinct classes in the list", positions.len(), classes.len())?;
    let position = |(row, label)| {
        positions.get(label).copied().ok_or_else(|| {
            Error::Incompatible(format!("the {which} label at row {row} is not among the classes"))
        })
    };
    labels.iter().enumerate().map(position).collect()
}
