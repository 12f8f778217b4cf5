//! One row through a layer of floats.
//!
//! A small layer is bound by latency and bookkeeping, and a large one by reading its weights. So each
//! gets a loop of constant shape, and a copy of its weights as the very vectors that the loop takes.

use std::array::from_fn;

use ndarray::{ArrayView1, ArrayView2};

use super::Family;
use crate::float::{Float, Sealed};
use crate::kernel::dispatch::{Compiled, on};
use crate::kernel::formula::activation::Activation;
use crate::kernel::matmul::row::fused;
use crate::kernel::matmul::sparse::{MOST_TERMS, nonzero};
use crate::kernel::memory::buffer::padded;
use crate::kernel::memory::parameters::Parameters;
use crate::kernel::memory::strided::in_step;
use crate::kernel::simd::lanes::{Lanes, Vectors};
use crate::kernel::simd::prefetch::line;
use crate::kernel::simd::vector::Vector;

/// The most vectors in a band.
const WIDEST: usize = 8;
/// From this many vectors of weights on, skipping zeros pays for the branches that it mispredicts.
const WORTH_SKIPPING: usize = 256;
/// A band of up to this many bytes has a chance to stay in the first cache while other layers run.
const CACHED_BYTES: usize = 24 << 10;

pub trait RowKernel<T>: Send + Sync {
    /// Writes the outputs, padded with zeros, and may overwrite [`OVERRUN`] values after them. If `x`
    /// is padded, it is with zeros.
    ///
    /// `backwards` changes only the order of the bands. If it alternates from row to row, the band
    /// that was read last is wanted first, and may still be in cache.
    fn run(&self, x: &[T], out: &mut [T], backwards: bool);
}

/// The bands of a layer are equally wide, so the last may reach past its outputs.
pub const OVERRUN: usize = WIDEST * line::<f32>();

pub trait RowKernels<T> {
    /// The kernel for a layer, with an activation that is [`fused`].
    fn pack(&self, layer: &Parameters<T>, activation: Activation) -> Box<dyn RowKernel<T>>;
}

pub struct Rows;

impl Family for Rows {
    type Of<T: Float> = dyn RowKernels<T>;

    fn on<V: Vector>(isa: V::Isa) -> &'static Self::Of<V::Scalar> {
        Compiled::<V>::new(isa)
    }
}

impl<V: Vector> RowKernels<V::Scalar> for Compiled<V> {
    fn pack(
        &self,
        layer: &Parameters<V::Scalar>,
        activation: Activation,
    ) -> Box<dyn RowKernel<V::Scalar>> {
        let (weights, biases) = (layer.weights(), layer.biases());
        let (own, (outputs, inputs)) =
            (Unpacked { isa: self.0, weights, biases, activation }, weights.dim());
        let (vectors, turns) = (padded::<V::Scalar>(outputs) / V::LEN, outputs.next_power_of_two());
        // Both sides count loads and shuffles.
        if turns <= V::LEN && turns * (inputs.div_ceil(V::LEN) + 2) + 8 < inputs * (vectors + 1) {
            return match turns {
                16 if const { V::LEN >= 16 } => Box::new(Diagonals::<V, 16>::new(&own)),
                8 if const { V::LEN >= 8 } => Box::new(Diagonals::<V, 8>::new(&own)),
                4 if const { V::LEN >= 4 } => Box::new(Diagonals::<V, 4>::new(&own)),
                2 => Box::new(Diagonals::<V, 2>::new(&own)),
                _ => Box::new(Diagonals::<V, 1>::new(&own)),
            };
        }
        let is_large = inputs * vectors >= WORTH_SKIPPING;
        let is_halved =
            is_large && vectors == WIDEST && inputs * vectors * V::BYTES <= 2 * CACHED_BYTES;
        match vectors.div_ceil(vectors.div_ceil(WIDEST) + usize::from(is_halved)) {
            1 if const { V::BYTES == 64 } => Box::new(Band::<V, 1, 4>::new(&own, 0)),
            2 if const { V::BYTES > 16 } => Box::new(Band::<V, 2, 4>::new(&own, 0)),
            3 if const { V::BYTES == 64 } => Box::new(Band::<V, 3, 2>::new(&own, 0)),
            ..=4 if !is_large => Box::new(Band::<V, 4, 2>::new(&own, 0)),
            ..=4 => Box::new(Bands::<V, 4, 2>::new(&own, is_large)),
            5 | 6 => Box::new(Bands::<V, 6>::new(&own, is_large)),
            7 if const { V::BYTES == 64 } => Box::new(Bands::<V, 7>::new(&own, is_large)),
            _ => Box::new(Bands::<V, WIDEST>::new(&own, is_large)),
        }
    }
}

/// A layer as it comes. Past its edges it has zeros.
struct Unpacked<'a, V: Vector> {
    isa: V::Isa,
    weights: ArrayView2<'a, V::Scalar>,
    biases: ArrayView1<'a, V::Scalar>,
    activation: Activation,
}

impl<V: Vector> Unpacked<'_, V> {
    /// `N` vectors of what `value` gives for each place in them.
    fn vectors<const N: usize>(&self, value: impl Fn(usize) -> Option<V::Scalar>) -> Vectors<V, N> {
        let lane = |place| value(place).unwrap_or_default();
        Vectors(from_fn(|vector| V::from_fn(self.isa, |at| lane(vector * V::LEN + at))))
    }

    fn weight(&self, neuron: usize, input: usize) -> Option<V::Scalar> {
        self.weights.get((neuron, input)).copied()
    }
}

/// `N` vectors of neurons, with a line of weights for each input. The lines take turns among `CHAINS`
/// sums, as a lone sum of a few vectors would wait on its own last result.
struct Band<V: Vector, const N: usize, const CHAINS: usize> {
    isa: V::Isa,
    biases: Vectors<V, N>,
    lines: Box<[Vectors<V, N>]>,
    activation: Activation,
    /// The lanes that are neurons.
    units: usize,
}

impl<V: Vector, const N: usize, const CHAINS: usize> Band<V, N, CHAINS> {
    fn new(layer: &Unpacked<V>, first: usize) -> Self {
        let line = |input| layer.vectors(|neuron| layer.weight(first + neuron, input));
        Self {
            isa: layer.isa,
            biases: layer.vectors(|neuron| layer.biases.get(first + neuron).copied()),
            lines: (0..layer.weights.ncols()).map(line).collect(),
            activation: layer.activation,
            units: layer.biases.len().saturating_sub(first),
        }
    }

    #[inline(always)]
    fn sums(&self, x: &[V::Scalar]) -> Vectors<V, N> {
        let (lines, last_lines) = self.lines.as_chunks::<CHAINS>();
        let (x, last_x) = x[..self.lines.len()].as_chunks::<CHAINS>();
        let mut sums = [Vectors([V::of(self.isa, 0.); N]); CHAINS];
        sums[0] = self.biases;
        for (x, lines) in x.iter().zip(lines) {
            for chain in 0..CHAINS {
                sums[chain] = Vectors::splat(self.isa, x[chain]).mul_add(lines[chain], sums[chain]);
            }
        }
        for (chain, sum) in sums.iter_mut().enumerate().take(CHAINS - 1) {
            if let (Some(&x), Some(&line)) = (last_x.get(chain), last_lines.get(chain)) {
                *sum = Vectors::splat(self.isa, x).mul_add(line, *sum);
            }
        }
        for chain in (1..CHAINS).rev() {
            sums[chain & (chain - 1)] = sums[chain & (chain - 1)] + sums[chain];
        }
        sums[0]
    }

    /// Weights are finite, so a line whose input is zero need not be read.
    #[inline(always)]
    fn sums_skipping(&self, x: &[V::Scalar]) -> Vectors<V, N> {
        let (mut sums, mut others) = (self.biases, Vectors([V::of(self.isa, 0.); N]));
        let mut runs =
            in_step(x[..self.lines.len()].chunks(MOST_TERMS), self.lines.chunks(MOST_TERMS));
        macro_rules! add_next {
            ($sums:ident, $left:ident, $run:ident) => {
                let input = $left.trailing_zeros() as usize;
                $sums = Vectors::splat(self.isa, $run.0[input]).mul_add($run.1[input], $sums);
                $left &= $left - 1;
            };
        }
        while let Some(first) = runs.next() {
            let mut left = nonzero::<V>(self.isa, first.0);
            // A narrow band takes two runs in step.
            if N <= WIDEST / 2
                && let Some(second) = runs.next()
            {
                let mut right = nonzero::<V>(self.isa, second.0);
                while left != 0 && right != 0 {
                    add_next!(sums, left, first);
                    add_next!(others, right, second);
                }
                while right != 0 {
                    add_next!(others, right, second);
                }
            }
            while left != 0 {
                add_next!(sums, left, first);
            }
        }
        sums + others
    }

    #[inline(always)]
    fn store(&self, sums: Vectors<V, N>, out: &mut [V::Scalar]) {
        fused(&self.activation, sums).0.first_lanes(self.units).store(out, 0);
    }
}

impl<V: Vector, const N: usize, const CHAINS: usize> RowKernel<V::Scalar> for Band<V, N, CHAINS> {
    fn run(&self, x: &[V::Scalar], out: &mut [V::Scalar], _: bool) {
        let isa = self.isa;
        on!(isa, self.store(self.sums(x), out))
    }
}

/// A larger layer, in bands of one width.
struct Bands<V: Vector, const N: usize, const CHAINS: usize = 1> {
    isa: V::Isa,
    bands: Box<[Band<V, N, CHAINS>]>,
    may_skip: bool,
}

impl<V: Vector, const N: usize, const CHAINS: usize> Bands<V, N, CHAINS> {
    fn new(layer: &Unpacked<V>, may_skip: bool) -> Self {
        let firsts = (0..padded::<V::Scalar>(layer.biases.len())).step_by(N * V::LEN);
        Self {
            isa: layer.isa,
            bands: firsts.map(|first| Band::new(layer, first)).collect(),
            may_skip,
        }
    }
}

impl<V: Vector, const N: usize, const CHAINS: usize> RowKernel<V::Scalar> for Bands<V, N, CHAINS> {
    fn run(&self, x: &[V::Scalar], out: &mut [V::Scalar], backwards: bool) {
        let isa = self.isa;
        on!(isa, {
            let skips = self.may_skip && has_many_zeros::<V>(isa, x);
            for turn in 0..self.bands.len() {
                let index = if backwards { self.bands.len() - 1 - turn } else { turn };
                let band = &self.bands[index];
                let sums = if skips { band.sums_skipping(x) } else { band.sums(x) };
                band.store(sums, &mut out[index * N * V::LEN..]);
            }
        })
    }
}

/// Whether over a quarter of the values are zero, as after `Relu` or in a picture.
#[inline(always)]
fn has_many_zeros<V: Vector>(isa: V::Isa, x: &[V::Scalar]) -> bool {
    let mut others = 0;
    for run in x.chunks(MOST_TERMS) {
        others += nonzero::<V>(isa, run).count_ones() as usize;
    }
    4 * others < 3 * x.len()
}

/// For up to `R` neurons, which would leave most lanes of a band empty. Each vector of inputs meets
/// `R` vectors of weights, and in the r-th of them lane l is for neuron (l − r) mod `R`. So the sums
/// need one rotation each to line up, where dot products would each need a sum over their lanes.
struct Diagonals<V: Vector, const R: usize>(Band<V, R, 1>);

impl<V: Vector, const R: usize> Diagonals<V, R> {
    fn new(layer: &Unpacked<V>) -> Self {
        let weight = |first: usize, turn, lane| layer.weight((lane + R - turn) % R, first + lane);
        let line = |first| layer.vectors(|place| weight(first, place / V::LEN, place % V::LEN));
        Self(Band {
            isa: layer.isa,
            biases: layer.vectors(|neuron| layer.biases.get(neuron).copied()),
            lines: (0..layer.weights.ncols()).step_by(V::LEN).map(line).collect(),
            activation: layer.activation,
            units: layer.biases.len(),
        })
    }
}

impl<V: Vector, const R: usize> RowKernel<V::Scalar> for Diagonals<V, R> {
    fn run(&self, x: &[V::Scalar], out: &mut [V::Scalar], _: bool) {
        let isa = self.0.isa;
        on!(isa, {
            let Band { biases, lines, activation, units, .. } = &self.0;
            let (mut sums, whole) = (*biases, x.chunks_exact(V::LEN));
            let rest = whole.remainder();
            for (x, &line) in in_step(whole, lines.iter()) {
                sums = Vectors([V::from_slice(isa, x); R]).mul_add(line, sums);
            }
            if let Some(&line) = lines.get(x.len() / V::LEN) {
                sums = Vectors([V::load_first(isa, rest, V::LEN); R]).mul_add(line, sums);
            }
            let sums = line_up::<V, R, 1>(sums.0);
            let sums = line_up::<V, R, 8>(line_up::<V, R, 4>(line_up::<V, R, 2>(sums)));
            fused(activation, sums[0]).0.first_lanes(*units).store(out, 0);
            out[V::LEN..line::<V::Scalar>()].fill(Sealed::of(0.));
        })
    }
}

/// Adds the sums that are `BY` turns apart, or past the last turn the lanes that are.
#[inline(always)]
fn line_up<V: Vector, const R: usize, const BY: usize>(mut sums: [V; R]) -> [V; R] {
    if BY < V::LEN {
        for at in (0..R.div_ceil(2 * BY)).map(|pair| 2 * BY * pair) {
            sums[at] += sums[(at + BY) % R].rotate_elements_left::<BY>();
        }
    }
    sums
}
