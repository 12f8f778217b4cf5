//! How far the truth tends to lie below and above the prediction, row by row.
//!
//! A few small networks learn the 5%, 50% and 95% quantiles of the held-out errors, each from its own
//! part of them. Each error is then scored by the mean of the networks that did not see it, so the
//! scores can calibrate intervals conformally, however well or badly the networks did.

use ndarray::{Array1, Array2, ArrayRef2, Axis};
use rand::RngExt;

use super::column::quantile;
use super::features::{Coding, Features};
use super::holdout::HeldOut;
use super::prediction::mean_outputs;
use super::rows::Rows;
use crate::activation::Activation;
use crate::check;
use crate::error::Result;
use crate::layer::Layer;
use crate::network::Network;
use crate::optimizer::AdamW;
use crate::random::Random;
use crate::sorting::sort_by_key;
use crate::train::Backprop;

/// The share of the errors beyond each outer knot.
const TAIL: f64 = 0.05;
/// A network's outputs for each target.
const OUTPUTS: usize = 4;
/// New rows get the mean of all the networks, and held-out ones that of all but one. With two parts
/// the first would be much the better, and the intervals wider than they need be.
const PARTS: usize = 4;
const NEURONS: usize = 16;
/// From a wider table, only the predictions are read.
const MOST_COLUMNS: usize = 512;
/// The predictions get ramps, since the errors often change abruptly along them.
const ROWS_PER_BIN: usize = 100;
const MOST_BINS: usize = 8;
const BATCH_ROWS: usize = 64;
const RATE: f64 = 0.02;
/// Each of the two stages has this many rounds of this many steps.
const ROUNDS: usize = 10;
const STEPS: usize = 20;
/// The fall in the loss for which a later round is preferred, times the root of the rows.
const WORTHWHILE: f64 = 0.25;

/// A row's typical size of error, and its three quantiles.
#[derive(Clone, Copy)]
pub struct Knots {
    size: f64,
    middle: f64,
    below: f64,
    above: f64,
}

impl Knots {
    /// Those under which an error is its own score.
    pub const PLAIN: Self = Self { size: 1., middle: 0., below: 1., above: 1. };

    /// The distances between the knots are exponentials, so that the knots never cross.
    pub fn of(outputs: &[f32], target: usize) -> Self {
        let own = |index: usize| f64::from(outputs[OUTPUTS * target + index]).clamp(-40., 40.);
        let size = own(0).exp();
        Self { size, middle: size * own(1), below: size * own(2).exp(), above: size * own(3).exp() }
    }

    /// −1, 0 and 1 at the knots, and straight between and beyond them.
    fn score(self, error: f64) -> f64 {
        (error - self.middle) / if error < self.middle { self.below } else { self.above }
    }

    /// The error that has this score.
    pub fn error(self, score: f64) -> f64 {
        self.middle + score * if score < 0. { self.below } else { self.above }
    }

    /// The sum of the three quantile losses.
    fn pinball(self, error: f64) -> f64 {
        let loss = |(score, q): (f64, f64)| {
            let over = error - self.error(score);
            (q * over).max((q - 1.) * over)
        };
        [(-1., TAIL), (0., 0.5), (1., 1. - TAIL)].into_iter().map(loss).sum()
    }

    /// Minus the log-likelihood, if that sum is exponential with the size for its mean. Unlike the
    /// sum itself, it lets a quiet row count as much as a noisy one.
    fn loss(self, error: f64) -> f64 {
        self.size.ln() + self.pinball(error) / self.size
    }

    /// The way in which each output should not move. It is bounded, so a wild error counts little.
    fn gradient(self, error: f64) -> [f64; OUTPUTS] {
        let under = |score| f64::from(error < self.error(score));
        let size = (1. - self.pinball(error) / self.size).max(-10.);
        [size, under(0.) - 0.5, 2. * (TAIL - under(-1.)), 2. * (under(1.) - (1. - TAIL))]
    }
}

/// Some rows of a table, each after the ensemble's outputs for it.
struct Joined<'a> {
    outputs: &'a ArrayRef2<f32>,
    x: &'a dyn Rows,
    rows: &'a [usize],
}

fn columns_read(outputs: usize, columns: usize) -> usize {
    outputs + if columns > MOST_COLUMNS { 0 } else { columns }
}

impl Rows for Joined<'_> {
    fn dim(&self) -> (usize, usize) {
        (self.rows.len(), columns_read(self.outputs.ncols(), self.x.dim().1))
    }

    fn at(&self, place: usize, column: usize) -> f64 {
        match column.checked_sub(self.outputs.ncols()) {
            Some(column) => self.x.at(self.rows[place], column),
            None => self.outputs[[place, column]].into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Spread {
    pub features: Features,
    pub networks: Vec<Network<f32>>,
}

impl Spread {
    /// Learns from the `errors` of the held-out cases, `[cases, targets]`, and turns them into scores.
    pub fn learn(held_out: &HeldOut, errors: &mut Array2<f64>, seed: u64) -> Result<Self> {
        let rows: Vec<_> = held_out.cases.iter().map(|case| case.row()).collect();
        let joined = Joined { outputs: &held_out.outputs, x: held_out.examples.x, rows: &rows };
        let all = Vec::from_iter(0..rows.len());
        let coding = Coding {
            soften: true,
            bins: (all.len() / ROWS_PER_BIN).min(MOST_BINS),
            unties: false,
            height: 0.5,
        };
        let mut features = Features::learn(&joined, &all, coding);
        features.ramps.truncate(errors.ncols());
        let mut inputs = check::zeros(all.len(), features.width())?;
        features.encode_rows(&joined, &all, inputs.as_slice_mut().expect("a new array"));
        let of_columns = features.sources().map(|column| f32::from(column >= errors.ncols()));
        let of_columns: Array1<f32> = of_columns.collect();

        let (parts, mut random) = (parts(held_out), Random::new(seed));
        let mut best = vec![untrained(errors, &of_columns, seed)?; parts.len()];
        let loss = |networks: &[Network<f32>]| -> Result<f64> {
            let mut sum = 0.;
            each_unseen(networks, &parts, &inputs, |place, target, knots| {
                sum +=
                    f64::from(held_out.cases[place].weight) * knots.loss(errors[[place, target]]);
            })?;
            Ok(sum / errors.ncols() as f64 / held_out.each().map(|case| case.2).sum::<f64>())
        };
        let (mut lowest, worthwhile) = (loss(&best)?, WORTHWHILE / held_out.evidence().sqrt());
        // The prediction tells the most, and would be lost among many columns, so it goes first.
        // In a forecast, the columns would only tell which of the latest days went badly.
        let all = (!held_out.is_forecast).then(|| Array1::ones(of_columns.len()));
        for read in [1. - &of_columns].into_iter().chain(all) {
            let (mut networks, mut bar) = (best.clone(), lowest - worthwhile);
            let mut trainers =
                vec![
                    Backprop::new(AdamW::new(RATE).weight_decay(0.1)).threads(1).seed(0);
                    parts.len()
                ];
            for round in 0..ROUNDS {
                for ((network, trainer), part) in networks.iter_mut().zip(&mut trainers).zip(&parts)
                {
                    trainer.set_rate(RATE * (1. - round as f64 / ROUNDS as f64));
                    for _ in 0..STEPS {
                        let draw =
                            |_| part[random.generator.random_range(0..part.len() as u32) as usize];
                        let places: Vec<_> = (0..BATCH_ROWS).map(draw).collect();
                        let x = inputs.select(Axis(0), &places) * &read;
                        let gradient = gradient(network.predict(&x)?, &places, errors, held_out);
                        trainer.step_with_gradient(network, &x, &gradient)?;
                    }
                }
                let now = loss(&networks)?;
                if now < bar {
                    (best, lowest, bar) = (networks.clone(), now, now);
                }
            }
        }
        each_unseen(&best, &parts, &inputs, |place, target, knots| {
            errors[[place, target]] = knots.score(errors[[place, target]]);
        })?;
        Ok(Self { features, networks: best })
    }

    /// What [`Knots::of`] reads, for each row of `x` and the ensemble's `outputs` for it.
    pub fn predict(&self, x: &dyn Rows, outputs: &ArrayRef2<f32>) -> Result<Array2<f32>> {
        let rows = Vec::from_iter(0..outputs.nrows());
        mean_outputs(
            (&self.features, &self.networks, &[]),
            &Joined { outputs, x, rows: &rows },
            &rows,
        )
    }

    pub fn validate(&self, columns: usize, targets: usize) -> Result<()> {
        self.features.validate()?;
        check::count(
            "columns of the spread",
            self.features.columns(),
            columns_read(targets, columns),
        )?;
        check::count("embeddings of the spread", self.features.bags.len(), 0)?;
        check::not_empty("networks of the spread", self.networks.len())?;
        self.networks.iter().try_for_each(|network| {
            check::count("inputs of the spread", network.inputs(), self.features.width())?;
            check::count("outputs of the spread", network.outputs(), OUTPUTS * targets)
        })
    }
}

/// The places of the cases in two or more parts, which share no group unless there is only one.
fn parts(held_out: &HeldOut) -> Vec<Vec<usize>> {
    let (mut places, group) =
        (Vec::from_iter(0..held_out.cases.len()), |place: usize| held_out.cases[place].group);
    sort_by_key(&mut places, |&place| u64::from(group(place)));
    let is_one = group(places[0]) == group(places[places.len() - 1]);
    let mut parts = vec![Vec::new(); PARTS];
    for (index, group) in places.chunk_by(|&a, &b| !is_one && group(a) == group(b)).enumerate() {
        parts[index % PARTS].extend(group);
    }
    parts.retain(|part| !part.is_empty());
    parts
}

/// Calls `visit` with each case's place, each target, and their knots by the other parts' networks.
fn each_unseen(
    networks: &[Network<f32>],
    parts: &[Vec<usize>],
    inputs: &Array2<f32>,
    mut visit: impl FnMut(usize, usize, Knots),
) -> Result<()> {
    for (own, places) in parts.iter().enumerate() {
        let inputs = inputs.select(Axis(0), places);
        let mut outputs = Array2::zeros((places.len(), networks[0].outputs()));
        for network in networks[..own].iter().chain(&networks[own + 1..]) {
            outputs.scaled_add(1. / (networks.len() - 1) as f32, &network.predict(&inputs)?);
        }
        for (&place, outputs) in places.iter().zip(outputs.rows()) {
            let outputs = outputs.as_slice().expect("a new array is contiguous");
            (0..outputs.len() / OUTPUTS).for_each(|at| visit(place, at, Knots::of(outputs, at)));
        }
    }
    Ok(())
}

/// Replaces the `outputs` for the cases at `places` with the gradient by them.
fn gradient(
    mut outputs: Array2<f32>,
    places: &[usize],
    errors: &Array2<f64>,
    held_out: &HeldOut,
) -> Array2<f32> {
    for (mut outputs, &place) in outputs.rows_mut().into_iter().zip(places) {
        let outputs = outputs.as_slice_mut().expect("a new array is contiguous");
        for (target, &error) in errors.row(place).iter().enumerate() {
            let gradient = Knots::of(outputs, target).gradient(error);
            let weighted = gradient.map(|slope| slope as f32 * held_out.cases[place].weight);
            outputs[OUTPUTS * target..][..OUTPUTS].copy_from_slice(&weighted);
        }
    }
    outputs
}

/// A network that gives every row the quantiles of all the errors, and reads only the predictions.
fn untrained(errors: &Array2<f64>, of_columns: &Array1<f32>, seed: u64) -> Result<Network<f32>> {
    let mut biases = Array1::zeros(OUTPUTS * errors.ncols());
    for (target, errors) in errors.columns().into_iter().enumerate() {
        let mut sorted = errors.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let [low, middle, high] = [TAIL, 0.5, 1. - TAIL].map(|share| quantile(&sorted, share));
        let plain = Knots { size: 1., middle, below: middle - low, above: high - middle };
        let size =
            errors.iter().map(|&error| plain.pinball(error)).sum::<f64>() / errors.len() as f64;
        let size = size.max(middle.abs() / 30.).max(1e-12);
        let ratio = |gap: f64| (gap / size).max(1e-3).ln();
        let own = ndarray::array![size.ln(), middle / size, ratio(plain.below), ratio(plain.above)];
        biases
            .slice_axis_mut(Axis(0), (OUTPUTS * target..OUTPUTS * (target + 1)).into())
            .assign(&own.mapv(|own| own as f32));
    }
    let mut random = Random::new(seed);
    let mut draw = || random.generator.random_range(-1f32..1.);
    let weights =
        Array2::from_shape_simple_fn((NEURONS, of_columns.len()), &mut draw) * (1. - of_columns);
    let hidden = Layer::from_weights(
        &weights,
        &Array1::from_shape_simple_fn(NEURONS, draw),
        Activation::Tanh,
    )?;
    let output =
        Layer::from_weights(&Array2::zeros((biases.len(), NEURONS)), &biases, Activation::Linear)?;
    Network::from_layers([hidden, output])
}
