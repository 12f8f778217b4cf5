//! From a row of floats to 8-bit codes, and from their sums back to floats.
//!
//! Each row gets the step that fits its own range, so no value saturates. Nothing here fuses a
//! multiplication with an addition, and so every instruction set gives the same bits.

use fearless_simd::prelude::*;

use crate::float::Sealed;
use crate::kernel::simd::lanes::Vectors;
use crate::kernel::simd::prefetch::LINE_BYTES;
use crate::kernel::simd::vector::Vector;

/// The bits in each half of a fine code.
pub const HALF_BITS: u32 = 7;

/// How many bits a layer's inputs are rounded to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precision {
    /// 8 bits.
    Coarse,
    /// 14 bits, as a row of high halves and a row of low ones.
    Fine,
}

impl Precision {
    #[inline(always)]
    pub fn of_planes(planes: usize) -> Self {
        if planes == 1 { Self::Coarse } else { Self::Fine }
    }

    /// The rows of bytes for one row of floats.
    #[inline(always)]
    pub fn planes(self) -> usize {
        if self == Self::Fine { 2 } else { 1 }
    }

    #[inline(always)]
    pub fn largest_byte(self) -> u8 {
        if self == Self::Fine { (1 << HALF_BITS) - 1 } else { u8::MAX }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        if self == Self::Fine { 2 * HALF_BITS } else { u8::BITS }
    }
}

/// A code stands for (code − zero) · step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scale<T> {
    pub step: T,
    pub zero: i32,
}

/// The share of a row's range that one step takes. One code is kept in hand, as the zero is rounded too.
#[inline(always)]
pub fn share(precision: Precision) -> f64 {
    1. / f64::from((1 << precision.bits()) - 2)
}

/// Adding this rounds a number to an integer, and leaves that integer in the lowest bits.
#[inline(always)]
pub fn rounder<V: Vector>(isa: V::Isa) -> V {
    V::of(isa, 1.5 * (1u64 << V::MANTISSA_BITS) as f64)
}

/// Writes (x − centre) · factor to `line`, and returns the step between its codes and its lowest
/// value. Without factors it only measures `x`. The lists are padded with zeros, and `x` may go on
/// past its `inputs`.
#[inline(always)]
pub fn equalize<V: Vector>(
    isa: V::Isa,
    (x, inputs): (&[V::Scalar], usize),
    [centres, factors]: [Option<&[V::Scalar]>; 2],
    precision: Precision,
    line: &mut [V::Scalar],
) -> [V::Scalar; 2] {
    let zero = V::of(isa, 0.);
    let (mut low, mut high, mut spoilt, mut at) = (zero, zero, zero, 0);
    let len = inputs.next_multiple_of(V::LEN);
    let (factors, line) = (factors.map(|factors| &factors[..len]), &mut line[..len]);
    macro_rules! put {
        ($n:literal, $x:expr) => {
            let mut values: Vectors<V, $n> = $x;
            if let Some(centres) = centres {
                values = values - Vectors::load(isa, centres, at);
            }
            if let Some(factors) = factors {
                values = values * Vectors::load(isa, factors, at);
                values.store(line, at);
            }
            let [mut least, mut most] = [values.0[0]; 2];
            let mut zeros = values.0[0] * zero;
            for value in &values.0[1..] {
                (least, most) = (least.min(*value), most.max(*value));
                zeros = value.mul_add(zero, zeros);
            }
            (low, high, spoilt) = (low.min(least), high.max(most), spoilt + zeros);
            at += $n * V::LEN;
        };
    }
    // Four at a time, as each extreme would wait on its own last result.
    while at + 4 * V::LEN <= inputs {
        put!(4, Vectors::load(isa, x, at));
    }
    while at < inputs {
        put!(1, Vectors([V::load_first(isa, &x[at..], inputs - at)]));
    }
    let (low, high) = (low.reduce_min(), high.reduce_max());
    // The tiny term spares a row of zeros a division by zero.
    let step = (high - low) * V::Scalar::of(share(precision)) + V::Scalar::of(V::TINY);
    // The minimum and maximum may pass over a NaN, which a product with zero does not.
    [if spoilt.simd_eq(zero).all_true() { step } else { Sealed::of(f64::NAN) }, low]
}

/// Rounds an [`equalize`]d line, padded to whole cache lines of codes, into each plane of `codes`.
#[inline(always)]
pub fn encode<V: Vector>(
    isa: V::Isa,
    line: &[V::Scalar],
    [step, low]: [V::Scalar; 2],
    precision: Precision,
    codes: &mut [u8],
) -> Scale<V::Scalar> {
    let inverse = V::splat(isa, V::Scalar::of(1.) / step);
    let shift = rounder::<V>(isa) - V::splat(isa, low) * inverse;
    let (high, low) = codes.split_at_mut(line.len());
    for (run, values) in line.chunks_exact(V::BYTES).enumerate() {
        let mut words = [<V::Isa as Simd>::u32s::splat(isa, 0); 4];
        for (index, word) in words.iter_mut().enumerate() {
            let at = index * V::BYTES / 4;
            let first = V::load(isa, values, at) * inverse + shift;
            *word = if V::DOUBLE {
                let second = V::load(isa, values, at + V::LEN) * inverse + shift;
                first.bitcast::<<V::Isa as Simd>::u64s>().narrow(second.bitcast())
            } else {
                first.bitcast()
            };
        }
        let (first, second) = (words[0].narrow(words[1]), words[2].narrow(words[3]));
        let place = run * V::BYTES..(run + 1) * V::BYTES;
        if precision == Precision::Fine {
            (first >> HALF_BITS).narrow(second >> HALF_BITS).store_slice(&mut high[place.clone()]);
            (first.narrow(second) & precision.largest_byte()).store_slice(&mut low[place]);
        } else {
            first.narrow(second).store_slice(&mut high[place]);
        }
    }
    let lowest_word = usize::from(V::DOUBLE && cfg!(target_endian = "big"));
    Scale { step, zero: shift.bitcast::<<V::Isa as Simd>::i32s>()[lowest_word] & 0xffff }
}

/// The codes that a row of `inputs` takes in each plane.
#[inline(always)]
pub fn stride(inputs: usize) -> usize {
    inputs.next_multiple_of(LINE_BYTES)
}

/// What turns the sums of some neurons into outputs. The lists are padded as the weights are.
#[derive(Clone, Copy)]
pub struct Decoding<'a, T> {
    /// The sum of each neuron's weights.
    pub totals: &'a [i32],
    pub scales: &'a [T],
    pub biases: &'a [T],
    /// The lowest and highest output.
    pub limits: [T; 2],
}

/// Writes the outputs of the neurons from `first` on, as many as `out` has room for. With `low`, the
/// two sums are those of the halves of fine codes.
#[inline(always)]
pub fn decode<V: Vector>(
    isa: V::Isa,
    (sums, low): (&[i32], Option<&[i32]>),
    Scale { step, zero }: Scale<V::Scalar>,
    (decoding, first): (&Decoding<V::Scalar>, usize),
    out: &mut [V::Scalar],
) {
    // After `Relu` the zero is 0, and a loop that knows it need not read the totals.
    if zero == 0 && low.is_none() {
        decode_run::<V>(isa, (sums, None), Scale { step, zero: 0 }, (decoding, first), out);
    } else {
        decode_run::<V>(isa, (sums, low), Scale { step, zero }, (decoding, first), out);
    }
}

#[inline(always)]
fn decode_run<V: Vector>(
    isa: V::Isa,
    (sums, low): (&[i32], Option<&[i32]>),
    Scale { step, zero }: Scale<V::Scalar>,
    (decoding, first): (&Decoding<V::Scalar>, usize),
    out: &mut [V::Scalar],
) {
    let (lanes, len) = (V::BYTES / 4, out.len());
    let [scales, biases] = [decoding.scales, decoding.biases].map(|own| &own[first..][..len]);
    let [step, lowest, highest] = [step, decoding.limits[0], decoding.limits[1]];
    let lists = scales.chunks_exact(lanes).zip(biases.chunks_exact(lanes));
    let ends = sums[..len].chunks_exact(lanes).zip(out.chunks_exact_mut(lanes));
    for (vector, ((scales, biases), (sums, out))) in lists.zip(ends).enumerate() {
        let totals = (decoding.totals, first + vector * lanes);
        let net = if let Some(low) = low {
            let (high_zero, low_zero) = (zero >> HALF_BITS, zero % (1 << HALF_BITS));
            centred(isa, sums, totals, high_zero) * (1 << HALF_BITS) as f32
                + centred(isa, &low[vector * lanes..], totals, low_zero)
        } else {
            centred(isa, sums, totals, zero)
        };
        let parts: [V; 2] = if V::DOUBLE {
            let (first, second) = net.widen();
            [first.bitcast(), second.bitcast()]
        } else {
            [net.bitcast(); 2]
        };
        for (part, net) in parts.into_iter().enumerate().take(lanes / V::LEN) {
            let at = part * V::LEN;
            let y = net * (V::load(isa, scales, at) * step) + V::load(isa, biases, at);
            y.at_least(V::splat(isa, lowest)).at_most(V::splat(isa, highest)).store(out, at);
        }
    }
}

/// Σ weight · (code − zero), for the first vector of `sums`, whose totals are from `at` on.
#[inline(always)]
fn centred<S: Simd>(isa: S, sums: &[i32], (totals, at): (&[i32], usize), zero: i32) -> S::f32s {
    let mut sums = S::i32s::from_slice(isa, &sums[..S::i32s::LEN]);
    if zero != 0 {
        sums -= S::i32s::from_slice(isa, &totals[at..at + S::i32s::LEN]) * zero;
    }
    S::f32s::float_from(sums)
}
