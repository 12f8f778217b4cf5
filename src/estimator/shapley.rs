//! Why one row got its prediction.
//!
//! Few programs call these functions, so they are `#[inline]`: only those programs compile them.

use std::cmp::Reverse;
use std::fmt;

use ndarray::{Array1, Array2, Axis};
use rand::seq::SliceRandom;

use super::ensemble::Ensemble;
use super::rows::{BagShape, Rows, Term};
use crate::check;
use crate::error::Result;
use crate::random::Random;
use crate::sorting::sort_by_key;

/// The pairs of walks from a background row to the one explained: fewer if each has many steps.
const PAIRS: std::ops::RangeInclusive<usize> = 4..=256;
const MOST_STEPS: usize = 1 << 16;

/// How each column moves one prediction away from the average: its Shapley value.
///
/// A column's contribution is the change in the prediction when it takes the row's value, averaged
/// over background rows and over the orders in which the columns do so. Both are sampled. It tells
/// what the model does, which need not be what causes the target.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The mean prediction for the background rows.
    pub average: f64,
    /// The row's prediction: the average plus all the contributions.
    pub prediction: f64,
    /// Each column's name, or for an array its index, and its contribution; in the columns' order.
    pub contributions: Vec<(String, f64)>,
}

impl fmt::Display for Explanation {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let digits = f.precision().unwrap_or(4);
        let mut sorted: Vec<_> = self.contributions.iter().collect();
        sort_by_key(&mut sorted, |own| Reverse(own.1.abs()));
        writeln!(f, "{:14.digits$}  on average", self.average)?;
        sorted.iter().try_for_each(|(name, value)| writeln!(f, "{value:+14.digits$}  {name}"))?;
        write!(f, "{:14.digits$}  predicted", self.prediction)
    }
}

/// The rows on a walk from a background row to the one explained. Step k has that row's values for
/// the players whose turn is below k.
struct Walk<'a> {
    x: (&'a dyn Rows, usize),
    background: (&'a dyn Rows, usize),
    /// The player that each column belongs to, and each player's turn.
    players: &'a [usize],
    turns: &'a [usize],
    bags: &'a [BagShape],
}

impl Walk<'_> {
    #[inline]
    fn has_moved(&self, step: usize, column: usize) -> bool {
        self.turns[self.players[column]] < step
    }
}

impl Rows for Walk<'_> {
    #[inline]
    fn dim(&self) -> (usize, usize) {
        (self.turns.len() + 1, self.players.len())
    }

    #[inline]
    fn at(&self, step: usize, column: usize) -> f64 {
        let (rows, row) = if self.has_moved(step, column) { self.x } else { self.background };
        rows.at(row, column)
    }

    #[inline]
    fn terms(&self, step: usize, visit: &mut dyn FnMut(Term)) {
        for ((rows, row), has_moved) in [(self.x, true), (self.background, false)] {
            rows.terms(row, &mut |term| {
                if self.has_moved(step, self.bags[term.bag].column) == has_moved {
                    visit(term);
                }
            });
        }
    }
}

impl Ensemble {
    /// The user's columns, each with its name and the model's columns that it goes into. The gap
    /// between two dates is in both.
    #[inline]
    pub fn named_columns(&self, what: &str) -> Result<Vec<(String, Vec<usize>)>> {
        let Some(layout) = self.layout() else {
            return Ok(self
                .places(what)?
                .into_iter()
                .map(|at| (at.to_string(), vec![at]))
                .collect());
        };
        let fields =
            layout.fields.iter().map(|own| (own.name.to_owned(), own.columns.clone().collect()));
        let mut fields: Vec<(String, Vec<usize>)> = fields.collect();
        layout.gaps().into_iter().for_each(|(column, earlier)| fields[earlier].1.push(column));
        Ok(fields)
    }

    /// Explains each output, after `finish`, for one row of `x`.
    #[inline]
    pub fn explain(
        &self,
        x: (&dyn Rows, usize),
        background: &dyn Rows,
        seed: u64,
        finish: fn(&mut [f64]),
    ) -> Result<Vec<Explanation>> {
        check::not_empty("background rows", background.dim().0)?;
        let named = self.named_columns("contribution")?;
        // A gap is a player of its own, whose value its two dates share.
        let mut owners = vec![Vec::new(); self.features.columns()];
        for (at, (_, columns)) in named.iter().enumerate() {
            columns.iter().for_each(|&column| owners[column].push(at));
        }
        let mut teams = owners.clone();
        teams.sort();
        teams.dedup();
        let players: Vec<_> =
            owners.iter().map(|own| teams.partition_point(|team| team < own)).collect();

        let (mut random, bags) = (Random::new(seed), background.bags());
        let (mut rows, mut turns) =
            (Vec::from_iter(0..background.dim().0), Vec::from_iter(0..teams.len()));
        rows.shuffle(&mut random.generator);
        let pairs = (MOST_STEPS / 2 / teams.len()).clamp(*PAIRS.start(), *PAIRS.end());
        // Every background row is used equally often, if each can be.
        let pairs = if rows.len() < pairs { pairs - pairs % rows.len() } else { pairs };
        let (mut values, mut prediction) =
            (Array2::zeros((named.len(), self.outputs())), Array1::zeros(0));
        for &row in rows.iter().cycle().take(pairs) {
            turns.shuffle(&mut random.generator);
            // The reverse order cancels the error from every interaction of two columns.
            for turns in [turns.clone(), turns.iter().map(|turn| teams.len() - 1 - turn).collect()]
            {
                let walk = Walk {
                    x,
                    background: (background, row),
                    players: &players,
                    turns: &turns,
                    bags: &bags,
                };
                let outputs = self.predict::<f64>(&walk, finish)?;
                for (team, &turn) in teams.iter().zip(&turns) {
                    let (change, share) =
                        (&outputs.row(turn + 1) - &outputs.row(turn), 2 * pairs * team.len());
                    team.iter()
                        .for_each(|&at| values.row_mut(at).scaled_add(1. / share as f64, &change));
                }
                prediction = outputs.row(teams.len()).to_owned();
            }
        }

        let averages =
            self.predict::<f64>(background, finish)?.mean_axis(Axis(0)).expect("there are rows");
        let explain = |(output, values): (usize, ndarray::ArrayView1<f64>)| {
            let (average, prediction) = (averages[output], prediction[output]);
            // The sampled rows' average is a little off. The larger contributions make up for that.
            let sizes = values.mapv(|value| value.abs() + f64::MIN_POSITIVE);
            let values = &values + &sizes / sizes.sum() * (prediction - average - values.sum());
            let contributions = named.iter().map(|(name, _)| name.clone()).zip(values).collect();
            Explanation { average, prediction, contributions }
        };
        Ok(values.columns().into_iter().enumerate().map(explain).collect())
    }
}
