//! One sample through one layer, and through a network.

use super::activation::{activate, scale_units};
use super::buffer::padded;
use super::copy::pad_row;
use super::formula;
use super::grid::{Grid, Layout};
use super::lanes::Pack;
use super::lines::Strided;
use super::matvec::{Destination, Merge, Sink, dots, is_short, short_sums, weighted_sums};
use super::parameters::{Parameters, Shape};
use super::vector::Vector;
use crate::float::Sealed;
use crate::{Activation, Float, Layer};

/// The values in one sample's inputs and in all its outputs, each padded, and the slack that a
/// pass over the last of them may touch.
pub fn signal_len<T: Float>(layers: &[Layer<T>]) -> usize {
    let outputs = layers.iter().map(|layer| padded::<T>(layer.outputs()));
    padded::<T>(layers[0].inputs()) + outputs.sum::<usize>() + Grid::RUN
}

#[inline(always)]
pub fn grid<T>(units: usize) -> Grid {
    Grid { layout: Layout::BySample, samples: 1, units, stride: padded::<T>(units) }
}

/// Stores outputs, and their derivatives if there is a place for them.
struct Outputs<'a, T> {
    /// One of those that [`fuses`].
    activation: Activation,
    units: usize,
    values: &'a mut [T],
    derivatives: Option<&'a mut [T]>,
}

/// Whether an activation is applied while the sums are in registers. Each one adds code to every
/// loop, so this is kept to the usual ones.
#[inline(always)]
fn fuses(activation: Activation) -> bool {
    matches!(
        activation,
        Activation::Linear | Activation::Relu | Activation::Sigmoid | Activation::Tanh
    )
}

impl<V: Vector> Sink<V> for Outputs<'_, V::Scalar> {
    #[inline(always)]
    fn take<const N: usize>(&mut self, at: usize, sums: Pack<V, N>) {
        let (outputs, slopes) = match self.activation {
            Activation::Relu => formula::relu(sums),
            Activation::Sigmoid => formula::sigmoid(sums),
            Activation::Tanh => formula::tanh(sums),
            _ => formula::linear(sums),
        };
        outputs.first_lanes(self.units.saturating_sub(at)).store(self.values, at);
        if let Some(derivatives) = &mut self.derivatives {
            slopes.store(derivatives, at);
        }
    }
}

/// Multiplies the derivatives in `below` by Wᵀ `deltas`.
#[inline(always)]
pub fn pass_back<V: Vector>(
    isa: V::Isa,
    parameters: &Parameters<V::Scalar>,
    deltas: &[V::Scalar],
    below: &mut [V::Scalar],
) {
    if is_short::<V>(&parameters.shape) {
        let sink = &mut Destination {
            merge: Merge::Multiply,
            len: parameters.shape.inputs,
            values: below,
        };
        short_sums::<V>(isa, parameters, false, deltas, sink);
    } else {
        weighted_sums::<V>(isa, parameters, false, deltas, below);
    }
}

/// The gradient of a layer laid out by neuron, from blocks by unit whose lines are full. For a few
/// neurons, dot products along the samples cost less than transposing the blocks.
#[inline(always)]
pub fn narrow_gradient<V: Vector>(
    isa: V::Isa,
    shape: &Shape,
    inputs: Strided<V::Scalar>,
    deltas: Strided<V::Scalar>,
    add: bool,
    out: &mut [V::Scalar],
) {
    let (weights, biases) = out.split_at_mut(shape.lines * shape.stride);
    let (samples, lines) = (inputs.stride, &inputs.values[..shape.inputs * inputs.stride]);
    let block = Shape { lines: shape.inputs, width: samples, stride: samples, ..*shape };
    if !add {
        biases.fill(Sealed::of(0.));
    }
    for neuron in 0..shape.outputs {
        let deltas = &deltas.values[neuron * samples..][..samples];
        let sink = Destination {
            merge: if add { Merge::Add } else { Merge::Assign },
            len: shape.inputs,
            values: &mut weights[neuron * shape.stride..],
        };
        dots::<V>(isa, &block, lines, None, deltas, sink);
        let mut sum = V::of(isa, 0.);
        for vector in deltas.chunks_exact(V::LEN) {
            sum += V::from_slice(isa, vector);
        }
        biases[neuron] += sum.reduce_sum();
    }
}

/// One layer's outputs, and their derivatives if there is a place for them. It may overwrite the
/// [`Grid::RUN`] values after either.
#[inline(always)]
pub fn forward<V: Vector>(
    isa: V::Isa,
    (layer, activation): (&Layer<V::Scalar>, Activation),
    x: &[V::Scalar],
    values: &mut [V::Scalar],
    derivatives: Option<&mut [V::Scalar]>,
) {
    if fuses(activation) && layer.slopes.is_none() && is_short::<V>(&layer.parameters.shape) {
        let sink = &mut Outputs { activation, units: layer.outputs(), values, derivatives };
        short_sums::<V>(isa, &layer.parameters, true, x, sink);
    } else {
        forward_in_stages::<V>(isa, (layer, activation), x, values, derivatives);
    }
}

/// [`forward`] for any layer.
#[inline(never)]
pub fn forward_in_stages<V: Vector>(
    isa: V::Isa,
    (layer, activation): (&Layer<V::Scalar>, Activation),
    x: &[V::Scalar],
    values: &mut [V::Scalar],
    derivatives: Option<&mut [V::Scalar]>,
) {
    let grid = grid::<V::Scalar>(layer.outputs());
    weighted_sums::<V>(isa, &layer.parameters, true, x, values);
    if let Some(slopes) = &layer.slopes {
        scale_units::<V>(isa, slopes, grid, values);
    }
    if activation != Activation::Linear || derivatives.is_some() {
        activate::<V>(isa, activation, grid, values, derivatives);
    }
}

/// The network's outputs for `x`, within `signals`; `None` if that is under `signal_len`.
#[inline(always)]
pub fn predict<'a, V: Vector>(
    isa: V::Isa,
    layers: &[Layer<V::Scalar>],
    x: &[V::Scalar],
    signals: &'a mut [V::Scalar],
) -> Option<&'a [V::Scalar]> {
    let (line, mut free) = signals.split_at_mut_checked(padded::<V::Scalar>(x.len()))?;
    let mut input = x;
    if layers[0].parameters.shape.by_neuron {
        pad_row::<V>(isa, x, x.len(), line);
        input = line;
    }
    let mut answer: &[V::Scalar] = &[];
    for layer in layers {
        let len = padded::<V::Scalar>(layer.outputs());
        forward::<V>(isa, (layer, layer.activation), input, free.get_mut(..len + Grid::RUN)?, None);
        (answer, free) = {
            let (out, rest) = free.split_at_mut(len);
            (&*out, rest)
        };
        input = answer;
    }
    Some(&answer[..layers[layers.len() - 1].outputs()])
}
