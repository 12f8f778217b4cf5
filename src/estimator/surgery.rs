//! Changes to a member's first and last layers.

use std::ops::Range;

use ndarray::Axis;

use crate::check;
use crate::error::Result;
use crate::layer::Layer;
use crate::network::Network;

/// Gives a network new inputs at these places. They have no weight.
pub fn insert_inputs(network: &mut Network<f32>, places: Range<usize>) -> Result<()> {
    let first = &network.layers()[0];
    let mut weights = check::zeros(first.outputs(), first.inputs() + places.len())?;
    let (before, after) = first.weights().split_at(Axis(1), places.start);
    weights.slice_axis_mut(Axis(1), (..places.start).into()).assign(&before);
    weights.slice_axis_mut(Axis(1), (places.end..).into()).assign(&after);
    let first = Layer::from_weights(&weights, &first.biases(), first.activation())?;
    network.replace_layers(0, [first])
}

/// Multiplies the weights from one input by `factor`.
#[inline]
pub fn scale_input(network: &mut Network<f32>, input: usize, factor: f32) -> Result<()> {
    let mut weights = network.layers()[0].weights().to_owned();
    weights.column_mut(input).mapv_inplace(|weight| weight * factor);
    network.set_weights(0, &weights)
}

/// Multiplies each output by the factor that `change` gives for it, and adds the term.
pub fn adjust_outputs(
    network: &mut Network<f32>,
    change: impl Fn(usize) -> (f64, f64),
) -> Result<()> {
    let index = network.layers().len() - 1;
    let last = &network.layers()[index];
    let (mut weights, mut biases) = (last.weights().to_owned(), last.biases().to_owned());
    for (output, (mut weights, bias)) in weights.rows_mut().into_iter().zip(&mut biases).enumerate()
    {
        let (factor, term) = change(output);
        weights *= factor as f32;
        *bias = *bias * factor as f32 + term as f32;
    }
    network.set_weights(index, &weights)?;
    network.set_biases(index, &biases)
}
