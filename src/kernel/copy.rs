//! Moving samples between the user's arrays and scratch memory.

use std::hint::black_box;

use fearless_simd::{Select, SimdBase};
use ndarray::{ArrayRef1, ArrayRef2, ArrayView2, Axis};

use super::buffer::{self, padded};
use super::lines::{Strided, lines_mut};
use super::prefetch::Rows;
use super::shuffle::{block, transposed, transposed_blocks};
use super::vector::Vector;
use crate::Float;

/// A user's `[samples, columns]` matrix, of any strides.
///
/// It holds references rather than a view, whose lifetime could not shrink.
#[derive(Clone, Copy)]
pub struct Source<'a, T> {
    array: Array<'a, T>,
    /// Its values, if they lie row after row.
    pub rows: Option<&'a [T]>,
    pub dim: (usize, usize),
}

#[derive(Clone, Copy)]
enum Array<'a, T> {
    Matrix(&'a ArrayRef2<T>),
    Column(&'a ArrayRef1<T>),
}

impl<'a, T: Float> Source<'a, T> {
    #[inline]
    pub fn new(matrix: &'a ArrayRef2<T>) -> Self {
        Self { array: Array::Matrix(matrix), rows: matrix.as_slice(), dim: matrix.dim() }
    }

    #[inline]
    pub fn column(column: &'a ArrayRef1<T>) -> Self {
        Self { array: Array::Column(column), rows: column.as_slice(), dim: (column.len(), 1) }
    }

    /// Where its rows are, if they lie one after the other.
    #[inline(always)]
    pub fn places(&self) -> Rows {
        self.rows.map_or(Rows::NONE, |values| Rows::new(values, self.dim.1))
    }

    #[inline]
    pub fn view(&self) -> ArrayView2<'a, T> {
        match self.array {
            Array::Matrix(matrix) => matrix.view(),
            Array::Column(column) => column.view().insert_axis(Axis(1)),
        }
    }
}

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
    let last = padded::<V::Scalar>(width) - buffer::line::<V::Scalar>();
    let mut at = 0;
    while at < last {
        // The mask is all ones: it keeps this from being compiled into a call of `memcpy`.
        V::load(isa, values, at).first_lanes(width - at).store(line, at);
        at += V::LEN;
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
    if let (Some(rows), true) = (source.rows, stride == buffer::line::<V::Scalar>()) {
        // The same copy with a constant stride and one cache line to fill, free of branches.
        let width = source.dim.1.clamp(1, buffer::line::<V::Scalar>());
        for (line, &pick) in lines.chunks_exact_mut(buffer::line::<V::Scalar>()).zip(picks) {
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
pub fn gather_turned<V: Vector>(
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
    source.view().row(pick).assign_to(values);
    padding.fill(T::zero());
}

/// Writes the transpose of the first `lines` × `width` values of `from`, whose lines need no
/// padding. The lines of `to` are padded with zeros. Both slices must hold a whole stride for each
/// of their lines.
#[inline(always)]
pub fn transpose<V: Vector>(
    isa: V::Isa,
    from: Strided<V::Scalar>,
    (lines, width): (usize, usize),
    to: &mut [V::Scalar],
    to_stride: usize,
) {
    for line in (0..padded::<V::Scalar>(lines) / V::LEN).map(|square| square * V::LEN) {
        for column in (0..width.div_ceil(V::LEN)).map(|square| square * V::LEN) {
            // Otherwise the compiler works out every line's address in advance, and spills them all.
            let (stride, to_stride) = (black_box(from.stride), black_box(to_stride));
            let (from, height) = (Strided { stride, ..from }, lines.saturating_sub(line));
            let mut square = [V::of(isa, 0.); 16];
            if height >= V::LEN && column + V::LEN <= stride {
                for (vector, line) in square.iter_mut().zip(from.lines(line, V::LEN)) {
                    *vector = V::load(isa, line, column);
                }
            } else if height >= V::LEN && from.values.len() >= (line + V::LEN) * stride + V::LEN {
                // Each vector runs on into the next line.
                let mut rest = &from.values[line * stride + column..];
                for vector in &mut square[..V::LEN] {
                    (*vector, rest) = (V::load(isa, rest, 0), &rest[stride..]);
                }
            } else {
                let mut part = square;
                for (i, vector) in part[..V::LEN.min(height)].iter_mut().enumerate() {
                    *vector =
                        V::load_first(isa, &from.values[(line + i) * stride + column..], V::LEN);
                }
                square = part;
            }
            let (out, wanted) = ((&mut to[column * to_stride..], line), width - column);
            // The shuffles that only unwanted lines need are compiled away.
            if wanted >= V::LEN {
                store_turned(square, V::LEN, out, to_stride);
            } else if wanted > V::LEN / 2 {
                store_turned(square, wanted, out, to_stride);
            } else {
                store_turned(square, wanted.min(V::LEN / 2), out, to_stride);
            }
        }
    }
}

/// Stores the first `count` columns of a square as lines.
#[inline(always)]
fn store_turned<V: Vector>(
    square: [V; 16],
    count: usize,
    (lines, at): (&mut [V::Scalar], usize),
    stride: usize,
) {
    let mut lines = lines_mut(lines, stride, 0, count);
    for vector in &transposed(square)[..V::LEN] {
        if let Some(line) = lines.next() {
            vector.store(line, at);
        }
    }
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
