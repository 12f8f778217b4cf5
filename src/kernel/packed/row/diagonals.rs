//! One row through a layer of only a few neurons.

use super::{RowKernel, Unpacked};
use crate::float::Sealed;
use crate::kernel::formula::activation::Activation;
use crate::kernel::matmul::row::fused;
use crate::kernel::memory::strided::in_step;
use crate::kernel::simd::lanes::{Lanes, Vectors};
use crate::kernel::simd::prefetch::line;
use crate::kernel::simd::vector::{Vector, on};

/// For up to `R` neurons, which would leave most lanes of a band empty. Each vector of inputs meets
/// `R` vectors of weights, and in the r-th of them lane l is for neuron (l − r) mod `R`. So the sums
/// need one rotation each to line up, where dot products would each need a sum over their lanes.
pub struct Diagonals<V: Vector, const R: usize> {
    isa: V::Isa,
    biases: Vectors<V, R>,
    lines: Box<[Vectors<V, R>]>,
    activation: Activation,
    units: usize,
}

impl<V: Vector, const R: usize> Diagonals<V, R> {
    pub(super) fn new(layer: &Unpacked<V>) -> Self {
        let weight = |first: usize, turn, lane| layer.weight((lane + R - turn) % R, first + lane);
        let line = |first| layer.vectors(|place| weight(first, place / V::LEN, place % V::LEN));
        Self {
            isa: layer.isa,
            biases: layer.vectors(|neuron| layer.biases.get(neuron).copied()),
            lines: (0..layer.weights.ncols()).step_by(V::LEN).map(line).collect(),
            activation: layer.activation,
            units: layer.biases.len(),
        }
    }
}

impl<V: Vector, const R: usize> RowKernel<V::Scalar> for Diagonals<V, R> {
    fn run(&self, x: &[V::Scalar], out: &mut [V::Scalar], _: bool) {
        let isa = self.isa;
        on!(isa, {
            let Self { biases, lines, activation, units, .. } = self;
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
    if const { BY < V::LEN } {
        for at in (0..R.div_ceil(2 * BY)).map(|pair| 2 * BY * pair) {
            let other = sums[(at + BY) % R];
            sums[at] += other.slide::<BY>(other);
        }
    }
    sums
}
