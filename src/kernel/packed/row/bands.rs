//! One row through a layer whose neurons fill the lanes: the sum of each input times its line.

use super::{RowKernel, Unpacked, WIDEST};
use crate::kernel::formula::activation::Activation;
use crate::kernel::matmul::row::fused;
use crate::kernel::matmul::sparse::{MOST_TERMS, nonzero};
use crate::kernel::memory::buffer::padded;
use crate::kernel::memory::strided::in_step;
use crate::kernel::simd::lanes::{Lanes, Vectors, sum_by_pairs};
use crate::kernel::simd::vector::{Vector, on};

/// `N` vectors of neurons, with a line of weights for each input. The lines take turns among `CHAINS`
/// sums, as a lone sum of a few vectors would wait on its own last result.
pub struct Band<V: Vector, const N: usize, const CHAINS: usize> {
    isa: V::Isa,
    biases: Vectors<V, N>,
    lines: Box<[Vectors<V, N>]>,
    activation: Activation,
    /// The lanes that are neurons.
    units: usize,
}

impl<V: Vector, const N: usize, const CHAINS: usize> Band<V, N, CHAINS> {
    pub(super) fn new(layer: &Unpacked<V>, first: usize) -> Self {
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
        sum_by_pairs(sums)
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
pub struct Bands<V: Vector, const N: usize, const CHAINS: usize = 1> {
    isa: V::Isa,
    bands: Box<[Band<V, N, CHAINS>]>,
    may_skip: bool,
}

impl<V: Vector, const N: usize, const CHAINS: usize> Bands<V, N, CHAINS> {
    pub(super) fn new(layer: &Unpacked<V>, may_skip: bool) -> Self {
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
