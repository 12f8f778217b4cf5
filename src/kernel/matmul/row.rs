//! One sample through one matrix of weights and its activation.

use super::gemv::{Destination, Merge, Sink, dots, is_short, short_sums, weighted_sums};
use crate::float::Sealed;
use crate::kernel::formula::activation;
use crate::kernel::formula::activation::{Activation, activate};
use crate::kernel::formula::scale::scale_units;
use crate::kernel::memory::buffer::{Buffer, padded};
use crate::kernel::memory::grid::{Grid, Layout};
use crate::kernel::memory::parameters::{Parameters, Shape};
use crate::kernel::memory::strided::Strided;
use crate::kernel::simd::lanes::{Lanes, Vectors};
use crate::kernel::simd::vector::Vector;

#[inline(always)]
pub fn row_grid<T>(units: usize) -> Grid {
    Grid { layout: Layout::BySample, samples: 1, units, stride: padded::<T>(units) }
}

/// What y = f(β ⊙ (W x + b)) is computed from.
#[derive(Clone, Copy)]
pub struct Neurons<'a, T> {
    pub parameters: &'a Parameters<T>,
    /// β, padded.
    pub slopes: &'a Option<Buffer<T>>,
    pub activation: &'a Activation,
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
pub fn fuses(activation: &Activation) -> bool {
    matches!(
        activation,
        Activation::Linear | Activation::Relu | Activation::Sigmoid | Activation::Tanh
    )
}

/// The outputs and derivatives of an activation that [`fuses`].
#[inline(always)]
pub fn fused<L: Lanes>(activation: &Activation, sums: L) -> (L, L) {
    match activation {
        Activation::Relu => activation::relu(sums),
        Activation::Sigmoid => activation::sigmoid(sums),
        Activation::Tanh => activation::tanh(sums),
        _ => activation::linear(sums),
    }
}

impl<V: Vector> Sink<V> for Outputs<'_, V::Scalar> {
    #[inline(always)]
    fn take<const N: usize>(&mut self, at: usize, sums: Vectors<V, N>) {
        let (outputs, slopes) = fused(&self.activation, sums);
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
    let (weights, biases) = out.split_at_mut(shape.weights_len);
    let (samples, lines) = (inputs.stride, &inputs.values[..shape.inputs * inputs.stride]);
    let block = Shape {
        lines: shape.inputs,
        width: samples,
        stride: samples,
        weights_len: lines.len(),
        ..*shape
    };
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
    Neurons { parameters, slopes, activation }: Neurons<V::Scalar>,
    x: &[V::Scalar],
    values: &mut [V::Scalar],
    derivatives: Option<&mut [V::Scalar]>,
) {
    if fuses(activation) && slopes.is_none() && is_short::<V>(&parameters.shape) {
        let sink = &mut Outputs {
            activation: *activation,
            units: parameters.shape.outputs,
            values,
            derivatives,
        };
        short_sums::<V>(isa, parameters, true, x, sink);
    } else {
        forward_in_stages::<V>(
            isa,
            Neurons { parameters, slopes, activation },
            x,
            values,
            derivatives,
        );
    }
}

/// [`forward`] for any layer.
#[inline(never)]
pub fn forward_in_stages<V: Vector>(
    isa: V::Isa,
    Neurons { parameters, slopes, activation }: Neurons<V::Scalar>,
    x: &[V::Scalar],
    values: &mut [V::Scalar],
    derivatives: Option<&mut [V::Scalar]>,
) {
    let grid = row_grid::<V::Scalar>(parameters.shape.outputs);
    weighted_sums::<V>(isa, parameters, true, x, values);
    if let Some(slopes) = slopes {
        scale_units::<V>(isa, slopes, grid, values);
    }
    if *activation != Activation::Linear || derivatives.is_some() {
        activate::<V>(isa, *activation, grid, values, derivatives);
    }
}
