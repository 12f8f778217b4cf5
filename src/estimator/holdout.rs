//! Which cases each member holds out, and its outputs for them.

use std::cmp::Reverse;
use std::ops::Range;

use ndarray::Array2;
use rand::seq::SliceRandom;

use super::cases::Case;
use super::rivals::Rivals;
use super::rows::{Answers, Examples};
use crate::error::{Error, Result};
use crate::random::Random;
use crate::sorting::sort_by_key;

/// Errors that are close in time are alike, so the latest rows count as only this many groups.
const PERIODS: usize = 8;
const SHORTEST_PERIOD: usize = 10;
/// For the same reason, they tell no more than this many independent rows would.
pub const FORECAST_EVIDENCE: f64 = 32.;

/// The first few of k folds. All members share one list of cases, so that a long table costs
/// little memory.
pub struct Holdout {
    /// The cases of each fold in turn, then those that every member trains on.
    pub cases: Vec<Case>,
    /// Where each fold starts, and the last one ends.
    bounds: Vec<usize>,
}

impl Holdout {
    /// Up to `most` folds, each with about this `share` of the groups, and with a like share of each
    /// class or of each size of target.
    pub fn stratified(
        mut cases: Vec<Case>,
        answers: &Answers,
        (most, share): (usize, f64),
        random: &mut Random,
    ) -> Self {
        let mut groups = strata(&cases, answers);
        let count = (share.recip().round() as usize).min(groups.len());
        if share == 0. || count < 2 {
            return Self { cases, bounds: vec![0, 0] };
        }
        groups.shuffle(&mut random.generator);
        let limit = group_limit(&cases);
        let mut cells = vec![0; limit];
        cases.iter().for_each(|case| cells[case.group as usize] = case.cell);
        sort_by_key(&mut groups, |&(group, _)| u64::from(cells[group as usize]));
        drop(cells);
        sort_by_key(&mut groups, |&(_, stratum)| f64::from(stratum));
        let (used, mut turns) = (most.min(count), Vec::from_iter(0..count));
        let mut folds = vec![used as u32; limit];
        for alike in groups.chunks(count) {
            // Classes are dealt in a fixed turn, which keeps their counts within one of each other.
            if matches!(answers, Answers::Values(_)) {
                turns.shuffle(&mut random.generator);
            }
            for (&(group, _), &fold) in alike.iter().zip(&turns) {
                folds[group as usize] = fold.min(used) as u32;
            }
        }
        drop(groups);
        let fold = |case: &Case| folds[case.group as usize] as usize;
        sort_by_key(&mut cases, fold);
        let bounds = (0..=used).map(|end| cases.partition_point(|case| fold(case) < end)).collect();
        Self { cases, bounds }
    }

    /// One fold of about this `share` of the cases, all later than the others, then an empty one.
    pub fn latest(mut cases: Vec<Case>, times: &[f64], share: f64) -> Result<Self> {
        let time = |case: &Case| times[case.row()];
        sort_by_key(&mut cases, |case| Reverse(time(case)));
        let border = time(&cases[(share * cases.len() as f64) as usize]);
        let held = match cases.partition_point(|case| time(case) > border) {
            0 => cases.partition_point(|case| time(case) >= border),
            later => later,
        };
        if held == cases.len() {
            let message = "every row has the same time, so no later rows can be held out";
            return Err(Error::Incompatible(message.into()));
        }
        for (place, case) in cases[..held].iter_mut().enumerate() {
            case.group = (place / held.div_ceil(PERIODS).max(SHORTEST_PERIOD)) as u32;
        }
        Ok(Self { cases, bounds: vec![0, held, held] })
    }

    /// The cases that some member holds out.
    pub fn held(&self) -> &[Case] {
        &self.cases[..self.bounds[self.folds()]]
    }

    pub fn folds(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The places in `cases` of this fold. Past the last, the folds repeat.
    pub fn fold(&self, fold: usize) -> Range<usize> {
        let fold = fold % self.folds();
        self.bounds[fold]..self.bounds[fold + 1]
    }
}

fn group_limit(cases: &[Case]) -> usize {
    cases.iter().map(|case| case.group as usize + 1).max().unwrap_or(0)
}

/// The groups that may be held out, each with its highest first target or its rarest class.
fn strata(cases: &[Case], answers: &Answers) -> Vec<(u32, f32)> {
    let mut keys = vec![f32::NAN; group_limit(cases)];
    let mut raise = |group: u32, key| keys[group as usize] = keys[group as usize].max(key);
    match answers {
        Answers::Values(y) => cases.iter().for_each(|case| raise(case.group, y[[case.row(), 0]])),
        Answers::Classes(classes) => {
            let mut pairs: Vec<_> = cases.iter().map(|at| (classes[at.row()], at.group)).collect();
            sort_by_key(&mut pairs, |&(class, group)| (class as u64) << 32 | u64::from(group));
            pairs.dedup();
            let mut by_class: Vec<_> = pairs.chunk_by(|a, b| a.0 == b.0).collect();
            sort_by_key(&mut by_class, |groups| Reverse(groups.len()));
            for (rank, groups) in by_class.into_iter().enumerate() {
                // A class's only example is never held out: nothing could predict it.
                let key = if groups.len() == 1 { f32::INFINITY } else { rank as f32 };
                groups.iter().for_each(|&(_, group)| raise(group, key));
            }
        }
    }
    (0..).zip(keys).filter(|(_, key)| key.is_finite()).collect()
}

/// Cases with the mean outputs of the members that did not train on them.
pub struct HeldOut<'a> {
    pub examples: &'a Examples<'a>,
    pub cases: Vec<Case>,
    pub outputs: Array2<f32>,
    /// Whether they are the latest rows, so that their level may have drifted.
    pub is_forecast: bool,
    pub rivals: Option<Rivals>,
}

impl HeldOut<'_> {
    /// Each case's row, outputs and weight.
    pub fn each(&self) -> impl Iterator<Item = (usize, &[f32], f64)> + Clone {
        let outputs = self.outputs.as_slice().expect("a new array is contiguous");
        let cases = self.cases.iter().zip(outputs.chunks_exact(self.outputs.ncols()));
        cases.map(|(case, outputs)| (case.row(), outputs, f64::from(case.weight)))
    }

    /// The weighted mean over the cases of `value(row, outputs)`.
    pub fn mean(&self, mut value: impl FnMut(usize, &[f32]) -> f64) -> f64 {
        let (sum, total) = self.each().fold((0., 0.), |(sum, total), (row, outputs, weight)| {
            (sum + weight * value(row, outputs), total + weight)
        });
        sum / total
    }

    /// The number of independent, equally weighted observations that would tell as much (Kish).
    pub fn evidence(&self) -> f64 {
        let mut cases = self.cases.clone();
        sort_by_key(&mut cases, |case| u64::from(case.unit));
        let units = cases.chunk_by(|a, b| a.unit == b.unit);
        let weights = units.map(|unit| unit.iter().map(|case| f64::from(case.weight)).sum::<f64>());
        let (sum, squares) =
            weights.fold((0., 0.), |(a, b), weight| (a + weight, b + weight * weight));
        if squares > 0. { sum * sum / squares } else { 0. }
    }
}
