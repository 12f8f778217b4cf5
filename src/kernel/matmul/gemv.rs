//! A matrix times one vector. For a small layer this is bound by latency and by bookkeeping rather
//! than by arithmetic, so lines of up to eight vectors get a loop without bounds checks.

use fearless_simd::{Select, Simd};

use super::sparse::{MOST_TERMS, Terms, add_both};
use crate::kernel::memory::buffer::padded;
use crate::kernel::memory::parameters::{Parameters, Shape};
use crate::kernel::memory::strided::Strided;
use crate::kernel::simd::lanes::{Lanes, Vectors};
use crate::kernel::simd::shuffle::sum_each;
use crate::kernel::simd::vector::Vector;

/// Receives a result while it is still in registers. Lanes past its end hold anything.
pub trait Sink<V: Vector> {
    fn take<const N: usize>(&mut self, at: usize, sums: Vectors<V, N>);
}

/// From this many vectors of weights on, it pays to skip the lines that a zero multiplies.
const LARGE: usize = 256;

/// Whether [`short_sums`] takes a layer: its lines are a few vectors, and not too many.
#[inline(always)]
pub fn is_short<V: Vector>(shape: &Shape) -> bool {
    let vectors = shape.stride / V::LEN;
    (matches!(vectors, 1 | 2 | 4) || V::BYTES < 64 && vectors == 8)
        && shape.weights_len < LARGE * V::LEN
}

/// W x + b if `forward`, otherwise Wᵀ x, for a layer that [`is_short`]. Where lines are results, `x`
/// is padded with zeros.
#[inline(always)]
pub fn short_sums<V: Vector>(
    isa: V::Isa,
    parameters: &Parameters<V::Scalar>,
    forward: bool,
    x: &[V::Scalar],
    sink: &mut impl Sink<V>,
) {
    let (shape, (weights, biases)) = (&parameters.shape, parameters.split());
    let biases = forward.then_some(biases);
    if shape.by_neuron == forward {
        return dot_lines(isa, shape, weights, biases, x, sink);
    }
    match shape.stride / V::LEN {
        1 if const { V::BYTES == 64 } => sum_short_lines::<V, 1, 4>(isa, weights, biases, x, sink),
        2 if const { V::BYTES > 16 } => sum_short_lines::<V, 2, 4>(isa, weights, biases, x, sink),
        8 if const { V::BYTES < 64 } => sum_short_lines::<V, 8, 1>(isa, weights, biases, x, sink),
        _ => sum_short_lines::<V, 4, 2>(isa, weights, biases, x, sink),
    }
}

/// What becomes of sums in their destination, which is left padded with zeros.
#[derive(Clone, Copy, PartialEq)]
pub enum Merge {
    Assign,
    Add,
    Multiply,
}

pub struct Destination<'a, T> {
    pub merge: Merge,
    pub len: usize,
    pub values: &'a mut [T],
}

impl<V: Vector> Sink<V> for Destination<'_, V::Scalar> {
    #[inline(always)]
    fn take<const N: usize>(&mut self, at: usize, mut sums: Vectors<V, N>) {
        if self.merge != Merge::Assign {
            let before = Vectors::load(sums.0[0].token(), self.values, at);
            sums = if self.merge == Merge::Add { sums + before } else { sums * before };
        }
        sums.first_lanes(self.len.saturating_sub(at)).store(self.values, at);
    }
}

/// For any layer: writes W x + b if `forward`, otherwise multiplies `values` by Wᵀ x.
#[inline(never)]
pub fn weighted_sums<V: Vector>(
    isa: V::Isa,
    parameters: &Parameters<V::Scalar>,
    forward: bool,
    x: &[V::Scalar],
    values: &mut [V::Scalar],
) {
    let (shape, (weights, biases)) = (&parameters.shape, parameters.split());
    let (merge, len) =
        if forward { (Merge::Assign, shape.outputs) } else { (Merge::Multiply, shape.inputs) };
    let (biases, mut sink) = (forward.then_some(biases), Destination { merge, len, values });
    if shape.by_neuron == forward {
        return dots::<V>(isa, shape, weights, biases, x, sink);
    }
    isa.vectorize(
        #[inline(always)]
        move || sum_long_lines::<V>(isa, shape, weights, biases, x, &mut sink),
    );
}

/// The dot product of each of `shape`'s lines with `x`.
#[inline(never)]
pub fn dots<V: Vector>(
    isa: V::Isa,
    shape: &Shape,
    lines: &[V::Scalar],
    biases: Option<&[V::Scalar]>,
    x: &[V::Scalar],
    mut sink: Destination<V::Scalar>,
) {
    isa.vectorize(
        #[inline(always)]
        || dot_lines::<V>(isa, shape, lines, biases, x, &mut sink),
    );
}

/// Σ factor · line for lines of `N` vectors, in `CHAINS` independent sums.
#[inline(always)]
fn sum_short_lines<V: Vector, const N: usize, const CHAINS: usize>(
    isa: V::Isa,
    weights: &[V::Scalar],
    biases: Option<&[V::Scalar]>,
    factors: &[V::Scalar],
    sink: &mut impl Sink<V>,
) {
    let (len, zero) = (N * V::LEN, Vectors([V::of(isa, 0.); N]));
    let mut sum = if let Some(biases) = biases { Vectors::load(isa, biases, 0) } else { zero };
    let (groups, rest) = factors[..weights.len() / len].as_chunks::<CHAINS>();
    let (grouped, ungrouped) = weights.split_at(groups.len() * CHAINS * len);
    for (&factor, line) in rest.iter().zip(ungrouped.chunks_exact(len)) {
        sum = Vectors::splat(isa, factor).mul_add(Vectors::load(isa, line, 0), sum);
    }
    if !groups.is_empty() {
        let mut chains = [zero; CHAINS];
        chains[0] = sum;
        for (factors, lines) in groups.iter().zip(grouped.chunks_exact(CHAINS * len)) {
            for chain in 0..CHAINS {
                chains[chain] = Vectors::splat(isa, factors[chain])
                    .mul_add(Vectors::load(isa, lines, chain * len), chains[chain]);
            }
        }
        // In another order, a saved network's `Step` could fall on the other side of a tie.
        for index in (1..CHAINS).rev() {
            chains[index & (index - 1)] = chains[index & (index - 1)] + chains[index];
        }
        sum = chains[0];
    }
    sink.take(0, sum);
}

/// Σ factor · line for lines of any length, a band of columns at a time.
#[inline(always)]
fn sum_long_lines<V: Vector>(
    isa: V::Isa,
    shape: &Shape,
    weights: &[V::Scalar],
    biases: Option<&[V::Scalar]>,
    factors: &[V::Scalar],
    sink: &mut impl Sink<V>,
) {
    let (factors, mut column) = (&factors[..shape.lines], 0);
    let width = padded::<V::Scalar>(shape.width);
    while column < width {
        macro_rules! band {
            ($n:literal) => {{
                let start = if let Some(biases) = biases {
                    Vectors::load(isa, biases, column)
                } else {
                    Vectors([V::of(isa, 0.); $n])
                };
                let sums = sum_band(isa, &weights[column..], shape.stride, factors, start);
                for n in 0..$n {
                    sink.take(column + n * V::LEN, Vectors([sums.0[n]]));
                }
                $n * V::LEN
            }};
        }
        column += match (width - column) / V::LEN {
            1 if const { V::BYTES == 64 } => band!(1),
            2 if const { V::BYTES > 16 } => band!(2),
            3 | 5 if const { V::BYTES == 64 } => band!(3),
            3..6 => band!(4),
            6 | 7 | 9..12 if const { V::BYTES > 16 } => band!(6),
            _ => band!(8),
        };
    }
}

/// Weights are finite, so a line whose factor is zero need not be read.
#[inline(always)]
fn sum_band<V: Vector, const N: usize>(
    isa: V::Isa,
    weights: &[V::Scalar],
    stride: usize,
    factors: &[V::Scalar],
    start: Vectors<V, N>,
) -> Vectors<V, N> {
    let mut sums = [start, Vectors([V::of(isa, 0.); N])];
    let size = if N > 4 { MOST_TERMS } else { 2 * MOST_TERMS };
    for (block, factors) in factors.chunks(size).enumerate() {
        let lines = Strided { values: &weights[block * size * stride..], stride };
        if const { N > 4 } {
            sums[0] = Terms::new(isa, factors, lines).add_to(sums[0]);
        } else {
            let (first, second) = factors.split_at(
                factors.len().div_ceil(2 * V::LEN).saturating_mul(V::LEN).min(factors.len()),
            );
            let rest = Strided {
                values: lines.values.get(first.len() * stride..).unwrap_or_default(),
                stride,
            };
            sums = add_both([Terms::new(isa, first, lines), Terms::new(isa, second, rest)], sums);
        }
    }
    if N > 4 { sums[0] } else { sums[0] + sums[1] }
}

#[inline(always)]
fn dot_lines<V: Vector>(
    isa: V::Isa,
    shape: &Shape,
    mut weights: &[V::Scalar],
    biases: Option<&[V::Scalar]>,
    x: &[V::Scalar],
    sink: &mut impl Sink<V>,
) {
    let (group, mut first) = (V::LEN.min(4), 0);
    while first < padded::<V::Scalar>(shape.lines) {
        let mut dots = V::of(isa, 0.);
        if shape.lines == 1 && first == 0 {
            dots = sum_into_first_lane(
                products::<V>(isa, weights, &x[..padded::<V::Scalar>(shape.width)]),
                shape.width,
            );
        } else {
            let mut lane = 0;
            while lane < V::LEN && first + lane < shape.lines {
                let lines;
                (lines, weights) = weights.split_at(weights.len().min(group * shape.stride));
                let sums = match shape.stride / V::LEN {
                    1 if const { V::BYTES == 64 } => {
                        line_products::<V>(isa, lines, V::LEN, &x[..V::LEN])
                    }
                    2 if const { V::BYTES > 16 } => {
                        line_products(isa, lines, 2 * V::LEN, &x[..2 * V::LEN])
                    }
                    4 => line_products(isa, lines, 4 * V::LEN, &x[..4 * V::LEN]),
                    8 if const { V::BYTES < 64 } => {
                        line_products(isa, lines, 8 * V::LEN, &x[..8 * V::LEN])
                    }
                    _ => line_products(
                        isa,
                        lines,
                        shape.stride,
                        &x[..padded::<V::Scalar>(shape.width)],
                    ),
                };
                dots = V::first(isa, lane).select(dots, sum_each(sums));
                lane += group;
            }
        }
        if let Some(biases) = biases {
            dots += V::load(isa, biases, first);
        }
        sink.take(first, Vectors([dots]));
        first += V::LEN;
    }
}

/// Lane by lane, the sum of `line` times `x`.
#[inline(always)]
fn products<V: Vector>(isa: V::Isa, line: &[V::Scalar], x: &[V::Scalar]) -> V {
    let (line, mut sum) = (&line[..x.len()], V::load(isa, line, 0) * V::load(isa, x, 0));
    for at in (1..x.len() / V::LEN).map(|vector| vector * V::LEN) {
        sum = Lanes::mul_add(V::load(isa, line, at), V::load(isa, x, at), sum);
    }
    sum
}

/// The sum of the first `count` lanes, the others being zero, in as few shuffles as that needs.
#[inline(always)]
fn sum_into_first_lane<V: Vector>(mut sum: V, count: usize) -> V {
    // `rotate_elements_left` would have every offset compiled.
    if const { V::LEN > 8 } && count > 8 {
        sum += sum.slide::<8>(sum);
    }
    if const { V::LEN > 4 } && count > 4 {
        sum += sum.slide::<4>(sum);
    }
    if const { V::LEN > 2 } && count > 2 {
        sum += if V::DOUBLE { sum.slide::<2>(sum) } else { sum.slide_within_blocks::<2>(sum) };
    }
    sum + sum.slide_within_blocks::<1>(sum)
}

/// The [`products`] of up to four lines.
#[inline(always)]
fn line_products<V: Vector>(
    isa: V::Isa,
    lines: &[V::Scalar],
    stride: usize,
    x: &[V::Scalar],
) -> [V; 4] {
    let mut sums = [V::of(isa, 0.); 4];
    for (index, sum) in sums[..V::LEN.min(4)].iter_mut().enumerate() {
        if let Some(line) = lines.get(index * stride..(index + 1) * stride) {
            *sum = products(isa, line, x);
        }
    }
    sums
}
