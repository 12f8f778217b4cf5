//! Pairs of categories, such as a manager and a resource, that tell more together than apart.
//!
//! A network would need many rows of each pair to learn it from two vectors. Counting its targets
//! takes only a few, so the most telling pairs of columns get a bag of their own.

use std::cmp::Reverse;

use super::Bag;
use crate::estimator::column::sample;
use crate::estimator::rows::{Answers, Examples};
use crate::sorting::sort_by_key;

/// A pair's term is its first category's index plus one, times this, plus the same for the second.
pub const STRIDE: u32 = 1 << 16;
const MOST_PAIRS: usize = 24;
/// Of the pairs times the rows times the numbers counted, which bounds the memory.
const MOST_COUNTS: usize = 1 << 21;
/// The columns that are tried, and the rows on which they are.
const MOST_COLUMNS: usize = 16;
const MOST_ROWS: usize = 1 << 15;
/// The share of the squared error that the best pair must remove, and that no other may add.
const LEAST_GAIN: f64 = 0.015;
/// An error below this share of the targets' variance is not worth a pair, whatever part of it goes.
const NEGLIGIBLE_SHARE: f64 = 0.01;
const PRIOR_ROWS: f64 = 3.;

/// The term for a category of each of two bags, unless one is too far down its list.
pub fn term(first: Option<u32>, second: Option<u32>) -> Option<u32> {
    let slot = |index: Option<u32>| Some(index? + 1).filter(|&slot| slot < STRIDE);
    Some(slot(first)? * STRIDE + slot(second)?)
}

/// The pairs of `bags` that best predict the first target, or the first row's class, of these rows.
pub fn telling(
    bags: &[Bag],
    Examples { x, answers }: &Examples,
    rows: &[usize],
    statistics: usize,
) -> Vec<(usize, usize)> {
    let most = (MOST_COUNTS / rows.len() / (statistics + 1)).min(MOST_PAIRS);
    if most == 0 || bags.iter().filter(|bag| bag.is_category).count() < 2 {
        return Vec::new();
    }
    let rows = sample(rows, MOST_ROWS);
    let mut terms = vec![vec![None; rows.len()]; bags.len()];
    for (place, &row) in rows.iter().enumerate() {
        x.terms(row, &mut |term| terms[term.bag][place] = Some(term.index));
    }
    let target = |&row: &usize| match answers {
        Answers::Values(values) => f64::from(values[[row, 0]]),
        Answers::Classes(classes) => f64::from(classes[row] == classes[rows[0]]),
    };
    let mean = rows.iter().map(target).sum::<f64>() / rows.len() as f64;
    let centered: Vec<_> = rows.iter().map(|row| target(row) - mean).collect();

    let squares = |errors: &[f64]| errors.iter().map(|error| error * error).sum::<f64>();
    // Shrinking leaves a part of a strong column's effect, which any pair with it would seem to explain.
    let unexplained = |bag: usize| {
        let once = left_over(&terms[bag], &centered);
        let twice = left_over(&terms[bag], &once);
        if squares(&twice) < squares(&once) { twice } else { once }
    };
    let singles = (0..bags.len()).filter(|&bag| bags[bag].is_category);
    let mut singles: Vec<_> = singles.map(|bag| (bag, unexplained(bag))).collect();
    sort_by_key(&mut singles, |(_, errors)| squares(errors));
    singles.truncate(MOST_COLUMNS);
    let (mut gains, negligible) = (Vec::new(), NEGLIGIBLE_SHARE * squares(&centered));
    for (rank, (first, errors)) in singles.iter().enumerate() {
        for (second, _) in &singles[rank + 1..] {
            let both: Vec<_> =
                terms[*first].iter().zip(&terms[*second]).map(|(&a, &b)| term(a, b)).collect();
            let before = squares(errors).min(squares(&left_over(&terms[*second], errors)));
            let removed = before - squares(&left_over(&both, errors));
            gains.push((removed / before.max(negligible), (*first, *second)));
        }
    }
    sort_by_key(&mut gains, |gain| Reverse(gain.0));
    // Where one pair tells much, even those that tell little by themselves add up.
    let matter = gains.first().is_some_and(|best| best.0 > LEAST_GAIN);
    gains.retain(|gain| matter && gain.0 > -LEAST_GAIN);
    gains.into_iter().take(most).map(|gain| gain.1).collect()
}

/// Each of the `errors`, less the shrunken mean of those of the other rows with its term.
fn left_over(terms: &[Option<u32>], errors: &[f64]) -> Vec<f64> {
    let (mut order, mut left) = (Vec::from_iter(0..terms.len()), errors.to_vec());
    sort_by_key(&mut order, |&row| terms[row].map_or(u64::MAX, u64::from));
    for alike in order.chunk_by(|&a, &b| terms[a] == terms[b] && terms[a].is_some()) {
        let sum: f64 = alike.iter().map(|&row| errors[row]).sum();
        let weight = (alike.len() - 1) as f64 + PRIOR_ROWS;
        alike.iter().for_each(|&row| left[row] -= (sum - errors[row]) / weight);
    }
    left
}
