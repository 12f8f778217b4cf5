//! Moving samples between the user's arrays and scratch memory.

use std::hint::black_box;

use fearless_simd::{Select, SimdBase};

use super::buffer::padded;
use super::source::Source;
use super::strided::{Strided, in_step, lines_mut};
use crate::float::Float;
use crate::kernel::simd::prefetch::{LINE_BYTES, line};
use crate::kernel::simd::shuffle::{block, transposed_blocks};
use crate::kernel::simd::vector::Vector;

/// Copies row `pick` into `line`, padding it with zeros.
#[inline(always)]
pub fn load_row<V: Vector>(
    isa: V::Isa,
    source: &Source<V::Scalar>,
    pick: usize,
    line: &mut [V::Scalar],
) {
    let width = source.dim.1;
    match source.rows {
        Some(rows) => pad_row::<V>(isa, &rows[pick * width..], width, line),
        None => load_strided_row(source, pick, &mut line[..padded::<V::Scalar>(width)]),
    }
}

/// Copies the first `width` of `values` into `line`, padding it with zeros.
#[inline(always)]
pub fn pad_row<V: Vector>(isa: V::Isa, values: &[V::Scalar], width: usize, line: &mut [V::Scalar]) {
    let last = padded::<V::Scalar>(width) - LINE_BYTES / size_of::<V::Scalar>();
    let runs = in_step(values[..last].chunks_exact(V::LEN), line.chunks_exact_mut(V::LEN));
    for (values, out) in runs {
        // The mask is all ones: it keeps this from being compiled into a call of `memcpy`.
        V::from_slice(isa, values).first_lanes(width).store_slice(out);
    }
    for at in (0..64 / V::BYTES).map(|vector| last + vector * V::LEN) {
        let vector =
            if at < width { V::load_first(isa, &values[at..], width - at) } else { V::of(isa, 0.) };
        vector.store(line, at);
    }
}

/// Copies the picked rows into padded lines.
#[inline(always)]
pub fn gather<V: Vector>(
    isa: V::Isa,
    source: &Source<V::Scalar>,
    picks: &[usize],
    mut lines: &mut [V::Scalar],
    stride: usize,
) {
    if let (Some(rows), true) = (source.rows, stride == line::<V::Scalar>()) {
        // The same copy with a constant stride and one cache line to fill, free of branches.
        let width = source.dim.1.clamp(1, line::<V::Scalar>());
        for (line, &pick) in lines.chunks_exact_mut(line::<V::Scalar>()).zip(picks) {
            pad_row::<V>(isa, &rows[pick * width..], width, line);
        }
        return;
    }
    for &pick in picks {
        let line;
        (line, lines) = lines.split_at_mut(stride);
        load_row::<V>(isa, source, pick, line);
    }
}

/// Copies the picked ones of `rows`, each of `width` values, into a line for each column.
#[inline(always)]
pub fn gather_transposed<V: Vector>(
    isa: V::Isa,
    (rows, width): (&[V::Scalar], usize),
    picks: &[usize],
    lines: &mut [V::Scalar],
    stride: usize,
) {
    let (size, mut spare) = (block::<V>(), [0; 16]);
    if width < size {
        for column in 0..width {
            let (line, rows) = (&mut lines[column * stride..], &rows[column..]);
            line.iter_mut().zip(picks).for_each(|(value, pick)| *value = rows[pick * width]);
        }
        return;
    }
    for first in (0..picks.len().div_ceil(V::LEN)).map(|group| group * V::LEN) {
        let picks = picks[first..].get(..V::LEN).unwrap_or_else(|| {
            spare[..picks.len() - first].copy_from_slice(&picks[first..]);
            &spare[..V::LEN]
        });
        // The last block of columns overlaps the one before, rather than run past the row.
        for column in (0..width.div_ceil(size)).map(|group| (group * size).min(width - size)) {
            let (rows, picks) = (&rows[column..], &black_box(picks)[..V::LEN]);
            let (last, mut vectors) = (rows[size..].len(), [V::of(isa, 0.); 4]);
            for part in 0..V::LEN / size {
                for (vector, &pick) in vectors.iter_mut().zip(&picks[part * size..][..size]) {
                    let at = pick * width;
                    assert!(at <= last);
                    let values = V::block_splat(V::Block::from_slice(isa, &rows[at..at + size]));
                    *vector = V::first(isa, part * size).select(*vector, values);
                }
            }
            for (vector, line) in
                transposed_blocks(vectors).iter().zip(lines_mut(lines, stride, column, size))
            {
                vector.store(line, first);
            }
        }
    }
}

#[inline(never)]
fn load_strided_row<T: Float>(source: &Source<T>, pick: usize, line: &mut [T]) {
    let (values, padding) = line.split_at_mut(source.dim.1);
    source.row(pick).assign_to(values);
    padding.fill(T::zero());
}

/// Copies padded lines into rows of `width` values, as many as `out` has room for.
#[inline(always)]
pub fn unpad<V: Vector>(
    isa: V::Isa,
    from: Strided<V::Scalar>,
    width: usize,
    out: &mut [V::Scalar],
) {
    for row in 0..out.len() / width {
        let (line, out) = (&from.values[row * from.stride..], &mut out[row * width..]);
        if width <= V::LEN && V::LEN <= out.len() {
            // What spills into the next rows is overwritten in turn.
            V::load(isa, line, 0).store(out, 0);
        } else {
            out[..width].copy_from_slice(&line[..width]);
        }
    }
}
