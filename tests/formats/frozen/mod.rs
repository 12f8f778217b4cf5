//! What each format version saved loads for ever, and gives the numbers that it gave.
//!
//! `tests/fixtures/format-N/AREA.tsv` has a line for each case: its name, its numbers, its JSON and
//! its postcard bytes. A released version's files are never changed or made again. This rewrites
//! those of the current version, for one area:
//!
//! ```sh
//! FEEDFORWARD_FREEZE=1 cargo test --all-features --test formats frozen::AREA
//! ```

mod classic;
mod estimators;
mod harness;
mod network;
mod packed;
mod tables;
mod trainers;

use feedforward::prelude::*;

/// Twelve rows of three inputs, and two targets. No generator makes them, so they never change.
fn data<T: Float>() -> (Array2<T>, Array2<T>) {
    let value = |(row, column): (usize, usize), step: usize| {
        T::from((row * step + column * (row + 3)) % 17).unwrap() / T::from(8).unwrap() - T::one()
    };
    let matrix = |columns, step| Array2::from_shape_fn((12, columns), |at| value(at, step));
    (matrix(3, 5), matrix(2, 7))
}

/// A layer whose weights are eighths, which are short in JSON.
fn layer<T: Float>(inputs: usize, outputs: usize, activation: Activation) -> Layer<T> {
    let weight = |(neuron, input): (usize, usize)| {
        T::from(((neuron * 5 + input * 3 + inputs) % 11) as f64 / 8. - 0.625).unwrap()
    };
    let matrix = Array2::from_shape_fn((outputs, inputs + 1), weight);
    Layer::from_augmented(&matrix, LastColumn::Bias, activation).unwrap()
}

fn network<T: Float>(output: Activation) -> Network<T> {
    Network::from_layers([layer(3, 2, Activation::Tanh), layer(2, 2, output)]).unwrap()
}

fn numbers<'a, T: Float>(values: impl IntoIterator<Item = &'a T>) -> Vec<f64> {
    values.into_iter().map(|value| value.to_f64().unwrap()).collect()
}

/// A trainer and its model after one `fit`. Their numbers are the losses and weights of another.
macro_rules! going_on {
    ($frozen:ident, $name:expr, $pair:expr, |$trainer:ident, $model:ident| $fit:expr, $weights:expr) => {{
        let make = || {
            let (mut $trainer, mut $model) = $pair;
            $fit.map(|_| ($trainer, $model))
        };
        $frozen.case($name, make, |(mut $trainer, mut $model)| {
            Ok([$fit?.losses, numbers(&$weights)].concat())
        });
    }};
}
use going_on;
