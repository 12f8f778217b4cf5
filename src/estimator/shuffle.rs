//! An ensemble's outputs when one group of columns after another is taken from other rows.
//!
//! A group changes only a few inputs, so the first layer's net inputs are found once and then
//! corrected. The work thus grows with the columns, and not with their square.
//!
//! Few programs ask for importances, so those functions are `#[inline]`: only those programs compile them.

use ndarray::{Array1, Array2};
use rand::seq::SliceRandom;

use super::embedding::{Bag, Entries};
use super::ensemble::Ensemble;
use super::prediction::{block_rows, forward};
use super::rows::{Rows, Term};
use crate::activation::Activation;
use crate::check;
use crate::engine::Workspace;
use crate::error::Result;
use crate::layer::Layer;
use crate::network::Network;
use crate::random::Random;
use crate::threads::{share, worth_waking};

/// Each of `columns` as a group of its own.
pub fn singly(columns: usize) -> Vec<Vec<usize>> {
    (0..columns).map(|column| vec![column]).collect()
}

/// Scores a row's mean outputs before and after a shuffle.
pub type Change<'a> = &'a (dyn Fn(usize, &[f32], &[f32]) -> f64 + Sync);

/// A network in two parts, with the cut before its first activation.
struct Cut {
    linear: Network<f32>,
    /// `[inputs, neurons]`
    by_input: Array2<f32>,
    rest: Network<f32>,
}

impl Cut {
    fn new(network: &Network<f32>) -> Result<Self> {
        let (first, others) = network.layers().split_first().expect("a network has a layer");
        let (weights, neurons) = (first.weights(), first.outputs());
        let linear = Layer::from_weights(&weights, &first.biases(), Activation::Linear)?;
        let (same, zeros) = (Array2::eye(neurons), Array1::zeros(neurons));
        let activate = Layer::from_weights(&same, &zeros, first.activation())?;
        Ok(Self {
            linear: Network::from_layers([linear])?,
            by_input: weights.t().as_standard_layout().into_owned(),
            rest: Network::from_layers([activate].into_iter().chain(others.iter().cloned()))?,
        })
    }
}

/// Some rows, with one group of columns taken from their donors.
struct Swapped<'a> {
    x: &'a dyn Rows,
    bags: &'a [Bag],
    rows: &'a [usize],
    donors: &'a [usize],
    columns: &'a [usize],
}

impl Rows for Swapped<'_> {
    fn dim(&self) -> (usize, usize) {
        (self.rows.len(), self.x.dim().1)
    }

    fn at(&self, place: usize, column: usize) -> f64 {
        let sources = if self.columns.contains(&column) { self.donors } else { self.rows };
        self.x.at(sources[place], column)
    }

    fn terms(&self, place: usize, visit: &mut dyn FnMut(Term)) {
        for (row, is_donor) in [(self.rows[place], false), (self.donors[place], true)] {
            self.x.terms(row, &mut |term| {
                if self.columns.contains(&self.bags[term.bag].column) == is_donor {
                    visit(term);
                }
            });
        }
    }
}

pub struct Shuffler<'a> {
    ensemble: &'a Ensemble,
    cuts: Vec<Cut>,
    /// The columns of each group, and the inputs that they go into.
    columns: &'a [Vec<usize>],
    groups: Vec<Vec<usize>>,
}

impl<'a> Shuffler<'a> {
    /// For no more than the first `members` of the ensemble.
    pub fn new(ensemble: &'a Ensemble, members: usize, columns: &'a [Vec<usize>]) -> Result<Self> {
        let mut inputs = vec![Vec::new(); ensemble.features.columns()];
        ensemble.features.sources().enumerate().for_each(|(at, column)| inputs[column].push(at));
        let mut start = 0;
        for bag in &ensemble.features.bags {
            if let Some((_, second)) = bag.pair {
                inputs[ensemble.features.bags[second].column].extend(start..start + bag.width);
            }
            start += bag.width;
        }
        let groups = columns
            .iter()
            .map(|columns| columns.iter().flat_map(|&at| inputs[at].clone()).collect())
            .collect();
        let cuts = ensemble.networks.iter().take(members).map(Cut::new).collect::<Result<_>>()?;
        Ok(Self { ensemble, cuts, columns, groups })
    }

    /// For each group, the mean `change` of `rows` when they take that group from `donors`.
    pub fn mean(
        &self,
        x: &dyn Rows,
        rows: &[usize],
        donors: &[usize],
        change: Change,
    ) -> Array1<f64> {
        let size = block_rows(self.ensemble.features.width());
        let mut sums = Array2::zeros((rows.len().div_ceil(size), self.groups.len()));
        let each = self.cuts[0].rest.parameter_count() * self.cuts.len() * self.groups.len();
        let threads = worth_waking(each.saturating_mul(rows.len())).min(sums.nrows()).max(1);
        let mut workers: Vec<_> = (0..threads).map(|_| Workspace::default()).collect();
        let tasks = rows.chunks(size).zip(donors.chunks(size)).zip(sums.rows_mut());
        share(&mut workers, tasks, |workspace, (block, mut sums)| {
            self.add_block(workspace, x, block, change, sums.as_slice_mut().expect("a whole row"));
        });
        sums.sum_axis(ndarray::Axis(0)) / rows.len() as f64
    }

    fn add_block(
        &self,
        workspace: &mut Workspace<f32>,
        x: &dyn Rows,
        (rows, donors): (&[usize], &[usize]),
        change: Change,
        sums: &mut [f64],
    ) {
        let features = &self.ensemble.features;
        let (width, outputs) = (features.width(), self.ensemble.outputs());
        let neurons = self.cuts[0].linear.outputs();
        // Each member's inputs; or without bags, the ones that all have.
        let encode = |x: &dyn Rows, rows: &[usize]| {
            let (mut inputs, mut entries) = (vec![0.; rows.len() * width], Entries::default());
            features.encode_rows(x, rows, &mut inputs);
            entries.load(&features.bags, x, rows);
            let mut all = vec![inputs; if features.bags.is_empty() { 1 } else { self.cuts.len() }];
            for (inputs, embeddings) in all.iter_mut().zip(&self.ensemble.embeddings) {
                embeddings.write(&features.bags, &entries, inputs, width);
            }
            all
        };
        let (own, other) = (encode(x, rows), encode(x, donors));
        let mut net_inputs = vec![vec![0.; rows.len() * neurons]; self.cuts.len()];
        for ((cut, net_inputs), own) in
            self.cuts.iter().zip(&mut net_inputs).zip(own.iter().cycle())
        {
            forward(&cut.linear, own, net_inputs, workspace);
        }
        let (mut moved, mut answers) = (Vec::new(), vec![0.; rows.len() * outputs]);
        let mut mean_outputs = |inputs: &[usize], other: &[Vec<f32>]| {
            let mut means = vec![0.; answers.len()];
            for (member, (cut, net_inputs)) in self.cuts.iter().zip(&net_inputs).enumerate() {
                let (own, other) = (&own[member % own.len()], &other[member % own.len()]);
                moved.clone_from(net_inputs);
                let by_input = cut.by_input.as_slice().expect("made contiguous");
                for (place, moved) in moved.chunks_exact_mut(neurons).enumerate() {
                    let gap = |input| other[place * width + input] - own[place * width + input];
                    for &input in inputs.iter().filter(|&&input| gap(input) != 0.) {
                        let (gap, weights) = (gap(input), &by_input[input * neurons..]);
                        moved
                            .iter_mut()
                            .zip(weights)
                            .for_each(|(net, weight)| *net += gap * weight);
                    }
                }
                forward(&cut.rest, &moved, &mut answers, workspace);
                let share = 1. / self.cuts.len() as f32;
                means.iter_mut().zip(&answers).for_each(|(mean, y)| *mean += share * y);
            }
            means
        };
        let before = mean_outputs(&[], &other);
        let (bags, places) = (&features.bags, Vec::from_iter(0..rows.len()));
        let paired = bags
            .iter()
            .filter_map(|bag| bag.pair)
            .flat_map(|(a, b)| [bags[a].column, bags[b].column]);
        let paired: Vec<_> = paired.collect();
        for ((sum, inputs), columns) in sums.iter_mut().zip(&self.groups).zip(self.columns) {
            // A pair with one category from each row is neither row's own.
            let mixed = columns.iter().any(|column| paired.contains(column));
            let mixed = mixed.then(|| encode(&Swapped { x, bags, rows, donors, columns }, &places));
            let after = mean_outputs(inputs, mixed.as_ref().unwrap_or(&other));
            let pairs = before.chunks_exact(outputs).zip(after.chunks_exact(outputs));
            *sum = rows.iter().zip(pairs).map(|(&row, (a, b))| change(row, a, b)).sum();
        }
    }
}

impl Ensemble {
    /// What `measure` gives for each column by itself, at the column's place among those given.
    #[inline]
    pub fn by_column(
        &self,
        measure: impl FnOnce(&[Vec<usize>]) -> Result<Array1<f64>>,
    ) -> Result<Array1<f64>> {
        let (places, mut all) = (self.places("importance")?, Array1::zeros(self.given_columns()));
        places.iter().zip(measure(&singly(places.len()))?).for_each(|(&at, own)| all[at] = own);
        Ok(all)
    }

    /// The mean rise in a row's `loss` of its outputs, when each group of columns is shuffled.
    #[inline]
    pub fn importance(
        &self,
        x: &dyn Rows,
        groups: &[Vec<usize>],
        (repeats, seed): (usize, u64),
        loss: &(dyn Fn(usize, &mut [f64]) -> f64 + Sync),
    ) -> Result<Array1<f64>> {
        check::at_least_one("number of repeats", repeats)?;
        let loss = |row, means: &[f32]| {
            let mut outputs = vec![0.; means.len()];
            self.scale_back(means, &mut outputs);
            loss(row, &mut outputs)
        };
        let (shuffler, rows) =
            (Shuffler::new(self, usize::MAX, groups)?, Vec::from_iter(0..x.dim().0));
        let (mut donors, mut random) = (rows.clone(), Random::new(seed));
        let mut rises = Array1::zeros(groups.len());
        for _ in 0..repeats {
            donors.shuffle(&mut random.generator);
            let rise = |row, before: &[f32], after: &[f32]| loss(row, after) - loss(row, before);
            rises += &shuffler.mean(x, &rows, &donors, &rise);
        }
        Ok(rises / repeats as f64)
    }
}
