//! Sums and checks over long runs of values.

use fearless_simd::prelude::*;

use crate::float::Sealed;
use crate::kernel::memory::buffer::padded;
use crate::kernel::memory::strided::Strided;
use crate::kernel::simd::lanes::Vectors;
use crate::kernel::simd::prefetch::LINE_BYTES;
use crate::kernel::simd::vector::Vector;

/// Writes, or adds to `out`, the sum of the first `lines` lines, taken in order.
#[inline(always)]
pub fn sum_lines<V: Vector>(
    isa: V::Isa,
    from: Strided<V::Scalar>,
    (lines, width): (usize, usize),
    add: bool,
    out: &mut [V::Scalar],
) {
    if !add {
        out.fill(Sealed::of(0.));
    }
    let mut column = 0;
    let width = padded::<V::Scalar>(width);
    while column < width {
        column += if width - column > 3 * V::LEN {
            sum_band::<V, 4>(isa, from, lines, column, out)
        } else if width - column > V::LEN {
            sum_band::<V, 2>(isa, from, lines, column, out)
        } else {
            sum_band::<V, 1>(isa, from, lines, column, out)
        };
    }
}

#[inline(always)]
fn sum_band<V: Vector, const N: usize>(
    isa: V::Isa,
    from: Strided<V::Scalar>,
    lines: usize,
    column: usize,
    out: &mut [V::Scalar],
) -> usize {
    let mut sums = Vectors::<V, N>::load(isa, out, column);
    // Four lines are added to each other first, which shortens the chain of dependent sums.
    for values in (Strided { stride: 4 * from.stride, ..from }).lines(0, lines / 4) {
        let mut four = [sums; 4];
        for (pack, line) in four.iter_mut().zip(Strided { values, ..from }.lines(0, 4)) {
            *pack = Vectors::load(isa, line, column);
        }
        sums = sums + ((four[0] + four[1]) + (four[2] + four[3]));
    }
    for line in from.lines(lines - lines % 4, lines % 4) {
        sums = sums + Vectors::load(isa, line, column);
    }
    sums.store(out, column);
    N * V::LEN
}

/// Adds a block that lies by unit to `sums`, which have a cache line for each unit. A sample goes
/// to the lane that it has in its own cache line, so no sum depends on where threads cut a batch.
#[inline(always)]
pub fn add_lanes<V: Vector>(
    isa: V::Isa,
    from: Strided<V::Scalar>,
    samples: usize,
    sums: &mut [V::Scalar],
) {
    let step = padded::<V::Scalar>(1);
    for (sums, line) in sums.chunks_exact_mut(step).zip(from.values.chunks_exact(from.stride)) {
        for first in (0..step / V::LEN).map(|vector| vector * V::LEN) {
            let (mut sum, mut at) = (V::load(isa, sums, first), first);
            while at + V::LEN <= samples {
                (sum, at) = (sum + V::load(isa, line, at), at + step);
            }
            if at < samples {
                sum += V::load(isa, line, at).first_lanes(samples - at);
            }
            sum.store(sums, first);
        }
    }
}

/// Writes, or adds to each of `out`, the sum of a run of `values`. A run is one value or a cache line.
#[inline(always)]
pub fn sum_runs<V: Vector>(
    isa: V::Isa,
    values: &[V::Scalar],
    run: usize,
    add: bool,
    out: &mut [V::Scalar],
) {
    for (out, run) in out.iter_mut().zip(values.chunks_exact(run)) {
        let mut sum = V::of(isa, 0.);
        for vector in run.chunks_exact(V::LEN) {
            sum += V::from_slice(isa, vector);
        }
        let sum = if let [only] = run { *only } else { sum.reduce_sum() };
        *out = if add { *out + sum } else { sum };
    }
}

/// The Euclidean length of `values`, which fill whole vectors. It does not overflow.
#[inline(always)]
pub fn norm<V: Vector>(isa: V::Isa, values: &[V::Scalar]) -> f64 {
    let mut squares = V::of(isa, 0.);
    for vector in values.chunks_exact(V::LEN) {
        let vector = V::from_slice(isa, vector);
        squares = vector.mul_add(vector, squares);
    }
    let norm = squares.reduce_sum().wide().sqrt();
    if norm.is_finite() {
        norm
    } else {
        values.iter().fold(0., |norm, value| value.wide().hypot(norm))
    }
}

#[inline(always)]
pub fn all_finite<V: Vector>(isa: V::Isa, values: &[V::Scalar]) -> bool {
    // Two streams of whole cache lines draw the most from main memory.
    const STREAMS: usize = 2;
    let head = if values.len() < 1 << 12 { 0 } else { values.as_ptr().align_offset(LINE_BYTES) };
    let (head, values) = values.split_at(head.min(values.len()));
    let (len, mut finite) = (values.len() / (STREAMS * V::LEN) * V::LEN, V::first(isa, V::LEN));
    for at in (0..len).step_by(V::LEN) {
        for stream in 0..STREAMS {
            finite &= V::load(isa, values, stream * len + at).is_finite();
        }
    }
    let each = |values: &[V::Scalar]| {
        values.iter().fold(true, |finite, value| finite & value.wide().is_finite())
    };
    finite.all_true() && each(head) && each(&values[STREAMS * len..])
}
