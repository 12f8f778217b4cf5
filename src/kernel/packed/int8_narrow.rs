//! A batch through a narrow layer of 8-bit weights, with a row in each lane.
//!
//! A short row would spend most of its time finding its step across the lanes of a vector. Here a
//! whole vector of rows finds its steps at once. Each value meets the same operations as in
//! [`codes`](super::codes), so the bits are the same.

use fearless_simd::prelude::*;

use super::codes::{HALF_BITS, Precision, rounder, share};
use super::int8::{Ahead, GROUP, Weights, add_products};
use super::int8_layer::Int8Layer;
use crate::float::Sealed;
use crate::kernel::memory::buffer::Buffer;
use crate::kernel::memory::strided::Strided;
use crate::kernel::simd::prefetch::{LINE_BYTES, hint};
use crate::kernel::simd::shuffle::transposed;
use crate::kernel::simd::vector::Vector;

/// With more inputs or more neurons than these, transposing them costs more than it saves.
const WIDEST: (usize, usize) = (56, 128);
/// The neurons that are summed together. Every band holds a multiple of this.
const NEURONS: usize = 8;

type Words<V> = <<V as Vector>::Isa as Simd>::i32s;

/// Whether [`rows`] can take these rows, and is the quicker way.
#[inline(always)]
pub fn suits<V: Vector>(layer: &Int8Layer<V::Scalar>, samples: usize) -> bool {
    let Weights { inputs, outputs, .. } = *layer.weights;
    let repeated = samples.next_multiple_of(V::LEN) - samples;
    samples >= V::LEN
        && (8 * repeated <= samples || inputs.max(outputs) <= V::LEN)
        && inputs <= WIDEST.0
        && outputs <= WIDEST.1
}

/// Fills `out`, whose rows are as wide as the padded weights. It is only for `f32`, which has as many
/// lanes as the sums have.
#[inline(always)]
pub fn rows<V: Vector, const PLANES: usize>(
    isa: V::Isa,
    layer: &Int8Layer<V::Scalar>,
    (x, samples): (Strided<V::Scalar>, usize),
    (lines, codes): (&mut Buffer<V::Scalar>, &mut Buffer<i32>),
    ahead: &mut Ahead,
    out: &mut [V::Scalar],
) {
    let Weights { inputs: columns, outputs: neurons, depth, width, .. } = *layer.weights;
    let (inputs, outputs) = lines.scratch((depth + width) * V::LEN).split_at_mut(depth * V::LEN);
    let len = columns.div_ceil(GROUP) * PLANES * V::LEN;
    let codes = &mut codes.scratch(len)[..len];
    outputs[neurons.next_multiple_of(NEURONS) * V::LEN..].fill(Sealed::of(0.));
    for block in 0..samples.div_ceil(V::LEN) {
        // The last block overlaps the one before it.
        let first = (block * V::LEN).min(samples - V::LEN);
        let x = Strided { values: &x.values[first * x.stride..], stride: x.stride };
        // The narrowest rows gain from a constant stride, which needs no checks of bounds.
        if x.stride == V::LEN && columns <= V::LEN {
            load::<V>(isa, Strided { stride: V::LEN, ..x }, columns.min(V::LEN), inputs);
        } else {
            load::<V>(isa, x, columns, inputs);
        }
        let scale = encode::<V, PLANES>(isa, layer, inputs, codes, ahead);
        multiply::<V, PLANES>(isa, layer, codes, scale, outputs, ahead);
        let out = &mut out[first * width..];
        if width == V::LEN {
            store::<V>(isa, outputs, V::LEN, &mut out[..V::LEN * V::LEN]);
        } else {
            store::<V>(isa, outputs, width, &mut out[..V::LEN * width]);
        }
    }
}

/// Starts to load some vectors of the next rows. A few at a time do not stall.
#[inline(always)]
fn prefetch<V: Vector>(ahead: &mut Ahead, vectors: usize) {
    let lines = (vectors * V::BYTES).div_ceil(LINE_BYTES);
    if ahead.start < ahead.end {
        (0..lines).for_each(|line| hint::<false>(ahead.start + line * LINE_BYTES));
        ahead.start += lines * LINE_BYTES;
    }
}

/// Writes a vector for each input, and vectors of zeros after them.
#[inline(always)]
fn load<V: Vector>(isa: V::Isa, x: Strided<V::Scalar>, inputs: usize, lines: &mut [V::Scalar]) {
    for first in (0..inputs.div_ceil(V::LEN)).map(|square| square * V::LEN) {
        let (values, count) = (&x.values[first..], inputs - first);
        let lines = &mut lines[first * V::LEN..][..V::LEN * V::LEN];
        let mut square = [V::of(isa, 0.); 16];
        if values.len() >= (V::LEN - 1) * x.stride + V::LEN {
            for (row, own) in square[..V::LEN].iter_mut().enumerate() {
                *own = V::load(isa, values, row * x.stride).first_lanes(count);
            }
        } else {
            // Going through `lines` lets the square stay in registers.
            for row in 0..V::LEN {
                V::load_first(isa, &values[row * x.stride..], count).store(lines, row * V::LEN);
            }
            for (row, own) in square[..V::LEN].iter_mut().enumerate() {
                *own = V::load(isa, lines, row * V::LEN);
            }
        }
        for (input, own) in transposed(square)[..V::LEN].iter().enumerate() {
            own.store(lines, input * V::LEN);
        }
    }
}

/// Writes a vector of codes for each group of inputs and each plane. Returns the steps and the zeros.
#[inline(always)]
fn encode<V: Vector, const PLANES: usize>(
    isa: V::Isa,
    layer: &Int8Layer<V::Scalar>,
    lines: &mut [V::Scalar],
    codes: &mut [i32],
    ahead: &mut Ahead,
) -> (V, Words<V>) {
    let (precision, zero) = (Precision::of_planes(PLANES), V::of(isa, 0.));
    let lines = &mut lines[..layer.weights.inputs.next_multiple_of(GROUP) * V::LEN];
    let (mut low, mut high, mut spoilt) = (zero, zero, zero);
    let factors = layer.factors.as_chunks::<GROUP>().0;
    for (group, (lines, factors)) in lines.chunks_exact_mut(GROUP * V::LEN).zip(factors).enumerate()
    {
        prefetch::<V>(ahead, GROUP / 2);
        let mut four = [zero; GROUP];
        for (input, value) in four.iter_mut().enumerate() {
            *value = V::load(isa, lines, input * V::LEN);
            if let Some(centres) = layer.centres {
                *value -= V::splat(isa, centres.as_chunks::<GROUP>().0[group][input]);
            }
            *value *= V::splat(isa, factors[input]);
            value.store(lines, input * V::LEN);
        }
        let [a, b, c, d] = four;
        (low, high) = (low.min(a.min(b).min(c.min(d))), high.max(a.max(b).max(c.max(d))));
        spoilt += a.mul_add(zero, b.mul_add(zero, c.mul_add(zero, d * zero)));
    }
    let step = (high - low) * V::of(isa, share(precision)) + V::of(isa, V::TINY) + spoilt;
    let inverse = V::of(isa, 1.) / step;
    let shift = rounder::<V>(isa) - low * inverse;

    let largest = i32::from(precision.largest_byte());
    for (lines, codes) in
        lines.chunks_exact(GROUP * V::LEN).zip(codes.chunks_exact_mut(PLANES * V::LEN))
    {
        for plane in 0..PLANES {
            let mut word = Words::<V>::splat(isa, 0);
            for input in 0..GROUP {
                let code: Words<V> =
                    (V::load(isa, lines, input * V::LEN) * inverse + shift).bitcast();
                let byte = (code >> (HALF_BITS * (PLANES - 1 - plane) as u32)) & largest;
                word |= byte << (u8::BITS * input as u32);
            }
            word.store_slice(&mut codes[plane * V::LEN..][..V::LEN]);
        }
    }
    (step, shift.bitcast::<Words<V>>() & 0xffff)
}

/// Writes a vector of outputs for each neuron.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]
fn multiply<V: Vector, const PLANES: usize>(
    isa: V::Isa,
    layer: &Int8Layer<V::Scalar>,
    codes: &[i32],
    (step, zero): (V, Words<V>),
    lines: &mut [V::Scalar],
    ahead: &mut Ahead,
) {
    let decoding = &layer.decoding;
    let (lowest, highest) = (V::splat(isa, decoding.limits[0]), V::splat(isa, decoding.limits[1]));
    let zeros =
        if PLANES == 1 { [zero; 2] } else { [zero >> HALF_BITS, zero & ((1 << HALF_BITS) - 1)] };
    for first in (0..layer.weights.outputs.div_ceil(NEURONS)).map(|run| run * NEURONS) {
        prefetch::<V>(ahead, NEURONS / 2);
        let (weights, stride) = layer.weights.starting_at(first);
        let mut sums = [[Words::<V>::splat(isa, 0); PLANES]; NEURONS];
        for (group, codes) in codes.chunks_exact(PLANES * V::LEN).enumerate() {
            let weights = &weights[group * stride..][..NEURONS * GROUP];
            for neuron in 0..NEURONS {
                let four = weights.as_chunks::<GROUP>().0[neuron];
                let four = [four[0] as u8, four[1] as u8, four[2] as u8, four[3] as u8];
                let four = Words::<V>::splat(isa, i32::from_le_bytes(four)).bitcast();
                for plane in 0..PLANES {
                    let codes = Words::<V>::from_slice(isa, &codes[plane * V::LEN..][..V::LEN]);
                    let sum = &mut sums[neuron][plane];
                    *sum = add_products::<V::Isa>(*sum, codes.bitcast(), four);
                }
            }
        }
        let totals = &decoding.totals[first..][..NEURONS];
        let scales = &decoding.scales[first..][..NEURONS];
        let biases = &decoding.biases[first..][..NEURONS];
        let lines = &mut lines[first * V::LEN..][..NEURONS * V::LEN];
        for neuron in 0..NEURONS {
            let mut net = V::of(isa, 0.);
            for plane in 0..PLANES {
                let centred = sums[neuron][plane] - zeros[plane] * totals[neuron];
                let own: V = <V::Isa as Simd>::f32s::float_from(centred).bitcast();
                net =
                    if plane == 0 { own } else { net * V::of(isa, (1 << HALF_BITS).into()) + own };
            }
            let y = net * (V::splat(isa, scales[neuron]) * step) + V::splat(isa, biases[neuron]);
            y.at_least(lowest).at_most(highest).store(lines, neuron * V::LEN);
        }
    }
}

/// Turns a vector for each neuron back into rows.
#[inline(always)]
fn store<V: Vector>(isa: V::Isa, lines: &[V::Scalar], width: usize, out: &mut [V::Scalar]) {
    for first in (0..width / V::LEN).map(|square| square * V::LEN) {
        let (lines, mut square) =
            (&lines[first * V::LEN..][..V::LEN * V::LEN], [V::of(isa, 0.); 16]);
        for (neuron, own) in square[..V::LEN].iter_mut().enumerate() {
            *own = V::load(isa, lines, neuron * V::LEN);
        }
        for (row, own) in transposed(square)[..V::LEN].iter().enumerate() {
            own.store(out, row * width + first);
        }
    }
}
