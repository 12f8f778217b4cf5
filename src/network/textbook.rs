//! Backpropagation as a textbook has it, on plain arrays with a row for each sample.
//!
//! [`Network::trace`](super::Network::trace) runs this. Training runs the same mathematics in
//! `engine`, rearranged for speed, and the tests hold the two to each other.
//!
//! A neuron's *error* is −∂L/∂y, by its output. Its *delta* δ is −∂L/∂s, by its net input. The
//! errors start at the outputs, and each stage hands them back to the one before.

use ndarray::{Array1, Array2, Axis, Zip};

use super::trace::LayerTrace;
use crate::activation::Activation;
use crate::engine::{Stage, StageRef, activate, loss_gradient};
use crate::float::Float;
use crate::layer::LayerNorm;
use crate::loss::Loss;

/// What the forward pass remembers of one stage.
struct Pass<'a, T: Float> {
    stage: StageRef<'a, T>,
    activation: Activation,
    /// x
    inputs: Array2<T>,
    /// s
    net_inputs: Array2<T>,
    /// y = f(βs)
    outputs: Array2<T>,
    /// f′(βs)
    derivatives: Array2<T>,
}

/// Takes `x` forward and the errors back. Returns each dense layer's numbers, and the gradient of
/// the mean loss by all the parameters.
pub fn backpropagate<'a, T: Float>(
    stages: impl Iterator<Item = StageRef<'a, T>>,
    x: Array2<T>,
    targets: &Array2<T>,
    loss: Loss,
) -> (Vec<LayerTrace<T>>, Array1<T>) {
    let rows = T::of(x.nrows() as f64);
    let passes = forward(stages, x);
    let last = passes.last().expect("a network has a layer");
    let (mut errors, mut output_deltas) = output_errors(last, targets, loss);

    // `changes` are what gradient descent adds to the parameters, times the learning rate.
    let (mut layers, mut changes, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
    for pass in passes.into_iter().rev() {
        let deltas = output_deltas.take().unwrap_or_else(|| deltas_of(&pass, &errors));
        errors = match pass.stage {
            Stage::Dense(layer) => {
                let deltas = with_slopes(pass.stage, deltas);
                // Δw = δ x and Δb = δ, summed over the rows.
                changes.push(deltas.sum_axis(Axis(0)));
                changes.push(deltas.t().dot(&pass.inputs).into_iter().collect());
                // Each input's error is the sum of the deltas that it feeds, weighted.
                let below = deltas.dot(&layer.weights());
                let Pass { net_inputs, outputs, .. } = pass;
                layers.push(LayerTrace { net_inputs, outputs, errors, deltas });
                below
            }
            Stage::LayerNorm(norm) => {
                let (normal, deviation) = normalized(norm, &pass.inputs);
                changes.push(deltas.sum_axis(Axis(0)));
                changes.push((&deltas * &normal).sum_axis(Axis(0)));
                // Every input moves the mean and the variance, and so every output.
                let errors = deltas * norm.gains();
                (&errors - row_means(&errors) - &normal * row_means(&(&errors * &normal)))
                    / deviation
            }
            Stage::Standardize(scaling) => deltas / scaling.deviations(),
            Stage::Features(features) => deltas.dot(&features.layer().weights()),
            Stage::Activation(_) | Stage::Dropout(_) => deltas,
            // The errors of a sum go to both its terms: through the block, and around it.
            Stage::BlockEnd => {
                skipped.push(deltas.clone());
                deltas
            }
            Stage::BlockStart => deltas + skipped.pop().expect("each block has an end"),
        };
    }
    layers.reverse();
    (layers, changes.into_iter().rev().flatten().map(|change| -change / rows).collect())
}

fn forward<'a, T: Float>(
    stages: impl Iterator<Item = StageRef<'a, T>>,
    mut x: Array2<T>,
) -> Vec<Pass<'a, T>> {
    let (mut passes, mut skipped) = (Vec::new(), Vec::new());
    for stage in stages {
        let mut activation = Activation::Linear;
        let net_inputs = match stage {
            Stage::Dense(layer) => {
                activation = layer.activation();
                x.dot(&layer.weights().t()) + layer.biases()
            }
            Stage::LayerNorm(norm) => normalized(norm, &x).0 * norm.gains() + norm.biases(),
            Stage::Standardize(scaling) => (&x - &scaling.means()) / scaling.deviations(),
            Stage::Features(features) => {
                activation = Activation::Sine;
                x.dot(&features.layer().weights().t()) + features.layer().biases()
            }
            Stage::Activation(own) => {
                activation = own;
                x.clone()
            }
            // Only training drops anything.
            Stage::Dropout(_) => x.clone(),
            Stage::BlockStart => {
                skipped.push(x.clone());
                x.clone()
            }
            Stage::BlockEnd => &x + skipped.pop().expect("each block has a start"),
        };
        let (mut outputs, mut derivatives) =
            activate(activation, &with_slopes(stage, net_inputs.clone()));
        if let Stage::Features(features) = stage {
            for plain in 0..features.plain() {
                outputs.column_mut(plain).assign(&net_inputs.column(plain));
                derivatives.column_mut(plain).fill(T::one());
            }
        }
        let inputs = std::mem::replace(&mut x, outputs.clone());
        passes.push(Pass { stage, activation, inputs, net_inputs, outputs, derivatives });
    }
    passes
}

/// δ = error · f′. A softmax's outputs depend on all its net inputs, so its deltas mix the errors.
fn deltas_of<T: Float>(pass: &Pass<T>, errors: &Array2<T>) -> Array2<T> {
    let y = &pass.outputs;
    match pass.activation {
        Activation::Softmax => y * (errors - row_sums(&(errors * y))),
        Activation::LogSoftmax => errors - y.exp() * row_sums(errors),
        _ => errors * &pass.derivatives,
    }
}

/// The errors of the outputs: d − y, under `HalfSquaredError`. A loss that reads the net inputs
/// gives the deltas too, as error · f′ would be ∞ · 0 for an output that has saturated.
fn output_errors<T: Float>(
    last: &Pass<T>,
    targets: &Array2<T>,
    loss: Loss,
) -> (Array2<T>, Option<Array2<T>>) {
    if !loss.reads_logits() {
        return (-loss_gradient(loss, &last.outputs, targets), None);
    }
    let deltas = -loss_gradient(loss, &with_slopes(last.stage, last.net_inputs.clone()), targets);
    let (pairs, units) = (Zip::from(targets).and(&last.outputs), T::of(targets.ncols() as f64));
    let ratio = |d: T, p: T| if d == T::zero() { d } else { d / p };
    let errors = match last.activation {
        Activation::Softmax => pairs.map_collect(|&d, &p| ratio(d, p)),
        Activation::LogSoftmax => targets.clone(),
        Activation::Sigmoid => {
            pairs.map_collect(|&d, &p| (ratio(d, p) - ratio(T::one() - d, T::one() - p)) / units)
        }
        _ => &deltas / &last.derivatives,
    };
    (errors, Some(deltas))
}

/// Multiplies each neuron's values by its slope β, if it has one.
fn with_slopes<T: Float>(stage: StageRef<T>, values: Array2<T>) -> Array2<T> {
    match stage {
        Stage::Dense(layer) => {
            layer.slopes().into_iter().fold(values, |values, slopes| values * slopes)
        }
        _ => values,
    }
}

/// x̂ = (x − mean) / √(variance + ε) for each row, and that divisor.
fn normalized<T: Float>(norm: &LayerNorm<T>, x: &Array2<T>) -> (Array2<T>, Array2<T>) {
    let centred = x - row_means(x);
    let deviation = (row_means(&centred.pow2()) + T::of(norm.epsilon)).sqrt();
    (centred / &deviation, deviation)
}

/// As a column, so that it repeats along each row.
fn row_sums<T: Float>(values: &Array2<T>) -> Array2<T> {
    values.sum_axis(Axis(1)).insert_axis(Axis(1))
}

fn row_means<T: Float>(values: &Array2<T>) -> Array2<T> {
    row_sums(values) / T::of(values.ncols() as f64)
}
