//! The dot products of a matrix's lines with several samples.
//!
//! One sample needs two loads for each multiply-add. Here four lines and two samples share theirs, and
//! the lines stay in the first cache for the other samples. Each sum has the order that `gemv.rs` gives it.

use fearless_simd::Select;

use super::gemv::{Destination, Merge, Sink};
use crate::kernel::memory::buffer::padded;
use crate::kernel::memory::grid::Grid;
use crate::kernel::memory::parameters::Parameters;
use crate::kernel::memory::strided::{Strided, in_step};
use crate::kernel::simd::lanes::{Lanes, Vectors};
use crate::kernel::simd::shuffle::sum_each;
use crate::kernel::simd::vector::Vector;

/// For each sample, writes W x + b if the layer lies by neuron, and otherwise multiplies `out` by Wᵀ x.
/// The samples are padded with zeros.
#[inline(always)]
pub fn dot_samples<V: Vector>(
    isa: V::Isa,
    parameters: &Parameters<V::Scalar>,
    x: Strided<V::Scalar>,
    grid: Grid,
    out: &mut [V::Scalar],
) {
    let (shape, (weights, biases)) = (&parameters.shape, parameters.split());
    let (len, group) = (shape.width.next_multiple_of(V::LEN), V::LEN.min(4));
    let merge = if shape.by_neuron { Merge::Assign } else { Merge::Multiply };
    // Past the last line or sample, the last is taken again.
    let line = |line: usize| &weights[line.min(shape.lines - 1) * shape.stride..][..len];
    let row = |sample: usize| &x.values[sample.min(grid.samples - 1) * x.stride..][..len];
    for first in (0..padded::<V::Scalar>(shape.lines) / V::LEN).map(|vector| vector * V::LEN) {
        for sample in (0..grid.samples.div_ceil(2)).map(|pair| 2 * pair) {
            let (rows, mut dots, mut lane) =
                ([row(sample), row(sample + 1)], [V::of(isa, 0.); 2], 0);
            while lane < V::LEN && first + lane < shape.lines {
                let at = first + lane;
                let sums =
                    products::<V>(isa, [line(at), line(at + 1), line(at + 2), line(at + 3)], rows);
                for (dots, sums) in dots.iter_mut().zip(sums) {
                    *dots = V::first(isa, lane).select(*dots, sum_each(sums));
                }
                lane += group;
            }
            for (sample, mut dots) in in_step(sample..grid.samples, dots.into_iter()) {
                if shape.by_neuron {
                    dots += V::load(isa, biases, first);
                }
                let values = &mut out[sample * grid.stride..];
                Destination { merge, len: shape.lines, values }.take(first, Vectors([dots]));
            }
        }
    }
}

/// For each row and line, the sum of their products, lane by lane.
#[inline(always)]
fn products<V: Vector>(
    isa: V::Isa,
    lines: [&[V::Scalar]; 4],
    rows: [&[V::Scalar]; 2],
) -> [[V; 4]; 2] {
    let (mut sums, mut at) = ([[V::of(isa, 0.); 4]; 2], 0);
    while at + V::LEN <= rows[0].len() {
        for line in 0..V::LEN.min(4) {
            let weights = V::load(isa, lines[line], at);
            for (sums, row) in sums.iter_mut().zip(rows) {
                sums[line] = Lanes::mul_add(weights, V::load(isa, row, at), sums[line]);
            }
        }
        at += V::LEN;
    }
    sums
}
