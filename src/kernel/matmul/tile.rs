//! The register-tiled matrix product that serves the forward pass, the backward pass and the
//! weight gradient.
//!
//! Every element is one chain of multiply-adds in the order of the depth, so the result does not
//! depend on how the work is cut into tiles or shared between threads.

use fearless_simd::Simd;

use super::product::Product;
use super::{blocks, sparse};
use crate::kernel::formula::activation::relu;
use crate::kernel::formula::merge::Epilogue;
use crate::kernel::memory::buffer::padded;
use crate::kernel::memory::strided::{Strided, lines_mut};
use crate::kernel::simd::lanes::{Lanes, Vectors};
use crate::kernel::simd::prefetch::{prefetch, prefetch_far};
use crate::kernel::simd::vector::Vector;

/// For a narrow tile, finding the next rows pays only if they have this many values.
const LONG_ROW: usize = 128;

#[inline(always)]
pub fn multiply<V: Vector>(isa: V::Isa, product: &Product<V::Scalar>, out: &mut [V::Scalar]) {
    if product.left.has_zeros || blocks::are_narrow::<V>() && blocks::pay(product) {
        let find_zeros = |block: &Product<V::Scalar>, bits: &mut [u64]| {
            isa.vectorize(
                #[inline(always)]
                move || sparse::find_zeros::<V>(isa, &block.left, block.depth, bits),
            )
        };
        blocks::each(product, out, &find_zeros, &|block, out| bands::<V>(isa, block, out));
    } else {
        bands::<V>(isa, product, out);
    }
}

/// Cuts the columns into bands. A tile of M × N vectors needs M·N + N + 1 registers.
#[inline(always)]
fn bands<V: Vector>(isa: V::Isa, product: &Product<V::Scalar>, out: &mut [V::Scalar]) {
    // Without a fused multiply-add a narrow band is so slow that the padding may as well be computed.
    let columns = if V::FUSED { product.columns } else { padded::<V::Scalar>(product.columns) };
    let (mut column, mut vectors) = (0, columns.div_ceil(V::LEN));
    let sparse = !product.left.transposed && !product.left.nonzero.is_empty();
    while vectors > 0 {
        // Five vectors go as three and two, because a band of one is bound by its loads.
        let width = match vectors {
            5 | 9 if const { V::BYTES == 64 } && sparse => {
                sparse::band::<V, 5>(isa, product, out, column)
            }
            7 if const { V::BYTES == 64 } && sparse => {
                sparse::band::<V, 7>(isa, product, out, column)
            }
            4 | 5 | 9 if sparse => sparse::band::<V, 4>(isa, product, out, column),
            6 | 7 | 10..=12 if const { V::FUSED } && sparse => {
                sparse::band::<V, 6>(isa, product, out, column)
            }
            8.. if sparse => sparse::band::<V, 8>(isa, product, out, column),
            4 | 6.. if const { V::REGISTERS == 32 } => band::<V, 6, 4>(isa, product, out, column),
            3 | 5 if const { V::REGISTERS == 32 } => band::<V, 8, 3>(isa, product, out, column),
            2 if const { V::REGISTERS == 32 } => band::<V, 8, 2>(isa, product, out, column),
            // Without a fused multiply-add there is no broadcasting load either: have few scalars.
            _ if const { !V::FUSED } => band::<V, 2, 4>(isa, product, out, column),
            // A narrower tile of one or two rows would wait on its few sums.
            4.. if const { V::REGISTERS == 16 } && product.rows <= 2 => {
                band::<V, 2, 4>(isa, product, out, column)
            }
            2.. if const { V::REGISTERS == 16 && V::FUSED } => {
                band::<V, 6, 2>(isa, product, out, column)
            }
            _ => band::<V, 8, 1>(isa, product, out, column),
        };
        column += width * V::LEN;
        vectors -= width;
    }
}

/// Computes `N` vectors of every row, and returns `N`.
#[inline(always)]
fn band<V: Vector, const M: usize, const N: usize>(
    isa: V::Isa,
    product: &Product<V::Scalar>,
    out: &mut [V::Scalar],
    column: usize,
) -> usize {
    isa.vectorize(
        #[inline(always)]
        move || {
            let mut row = 0;
            // A tile of very few sums only waits, so rows that would leave one go as two halves.
            let too_few = match (M, N) {
                (..4, _) => 0,
                (6, 2) => 2,
                _ => 1,
            };
            // Short sums go faster in lower tiles, whose stores come in smaller bursts.
            let is_short = const { M == 6 && N == 4 } && product.depth <= 64;
            while !is_short && (row + M == product.rows || row + M + too_few < product.rows) {
                tile::<V, M, N>(isa, product, out, row, column);
                row += M;
            }
            while row < product.rows {
                row += match product.rows - row {
                    5 if const { M > 5 && N > 1 } => {
                        tile::<V, 5, N>(isa, product, out, row, column)
                    }
                    4 | 6.. if const { M > 4 } => tile::<V, 4, N>(isa, product, out, row, column),
                    3 | 5 if const { M > 3 } => tile::<V, 3, N>(isa, product, out, row, column),
                    2.. if const { M > 2 } => tile::<V, 2, N>(isa, product, out, row, column),
                    _ => tile::<V, 1, N>(isa, product, out, row, column),
                };
            }
        },
    );
    N
}

/// Computes `N` vectors of `M` rows, and returns `M`.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]
fn tile<V: Vector, const M: usize, const N: usize>(
    isa: V::Isa,
    product: &Product<V::Scalar>,
    out: &mut [V::Scalar],
    row: usize,
    column: usize,
) -> usize {
    let Product { depth, left, right, epilogue, out_stride, ahead, .. } = *product;
    // A narrow tile is too short to hide a miss, so it starts many, which overlap each other.
    ahead.advance(if blocks::are_narrow::<V>() { 16 } else { (depth * M * N / 64).clamp(1, 4) });
    let mut sums = [Vectors([V::of(isa, 0.); N]); M];
    match epilogue {
        Epilogue::Assign | Epilogue::Multiply | Epilogue::ReluMask(_) => {}
        Epilogue::Add => {
            for (m, line) in (0..M).zip(lines_mut(out, out_stride, row, M)) {
                sums[m] = Vectors::load(isa, line, column);
            }
        }
        Epilogue::RowBias(biases) => {
            let biases = &biases[row..][..M];
            for m in 0..M {
                sums[m] = Vectors::splat(isa, biases[m]);
            }
        }
        Epilogue::ColumnBias(biases) => sums = [Vectors::load(isa, biases, column); M],
    }

    // A large tile has load slots to spare, and uses one in each round to ask for the left operand of
    // later tiles, which may be in memory or with another core.
    let has_spare_loads = M == 6 || M == 4 && N == 4;
    let (first, lefts) = (left.first_row + row, left.matrix);
    if left.transposed {
        // The range keeps the compiler from leaving `zip` as a call: see `in_step`.
        for ((_, line), scalars) in (0..depth).zip(right.lines(0, depth)).zip(lefts.lines(0, depth))
        {
            if has_spare_loads {
                prefetch(scalars, first + 24);
            }
            let (vectors, scalars) = (
                Vectors::<V, N>::load(isa, line, product.first_column + column),
                &scalars[first..][..M],
            );
            for m in 0..M {
                sums[m] = Vectors::splat(isa, scalars[m]).mul_add(vectors, sums[m]);
            }
        }
    } else {
        let (look_ahead, is_one_line) = (M == 6, V::BYTES == 32 && N == 2);
        // Slices of one common length keep bounds checks out of the inner loop.
        let (mut rows, mut next_rows, depth) =
            ([lefts.values; M], [0; 8], right.lines(0, depth).len());
        if left.picks.is_empty() {
            for (row, line) in rows.iter_mut().zip(lefts.lines(first, M)) {
                *row = &line[left.first_term..][..depth];
            }
        } else {
            for (row, pick) in rows.iter_mut().zip(&left.picks[first..][..M]) {
                *row = &lefts.values[pick * lefts.stride + left.first_term..][..depth];
            }
        }
        if look_ahead && (!is_one_line || depth >= LONG_ROW) {
            for m in 0..next_rows.len() {
                let row = first + M + m;
                next_rows[m] = left.picks.get(row).unwrap_or(&row) * lefts.stride + left.first_term;
            }
        }
        for (k, line) in (0..depth).zip(right.lines(0, depth)) {
            if look_ahead && is_one_line {
                // Hints for the first cache measure slower here.
                prefetch_far(lefts.values, next_rows[k % 8] + k);
            } else if look_ahead {
                prefetch(lefts.values, next_rows[k % 8] + k);
            }
            // A band one cache line wide leaves the CPU no run of lines to follow.
            if is_one_line {
                prefetch(line, product.first_column + column + 8 * right.stride);
            }
            let vectors = Vectors::<V, N>::load(isa, line, product.first_column + column);
            for m in 0..M {
                sums[m] = Vectors::splat(isa, rows[m][k]).mul_add(vectors, sums[m]);
            }
        }
    }

    if matches!(epilogue, Epilogue::Multiply) {
        for (m, line) in (0..M).zip(lines_mut(out, out_stride, row, M)) {
            sums[m] = sums[m] * Vectors::load(isa, line, column);
        }
    } else if let Epilogue::ReluMask(values) = epilogue {
        for (m, line) in (0..M).zip(Strided { values, stride: out_stride }.lines(row, M)) {
            sums[m] = sums[m] * relu(Vectors::load(isa, line, column)).1;
        }
    } else if product.relu {
        for m in 0..M {
            sums[m] = relu(sums[m]).0;
        }
    }
    for (m, line) in (0..M).zip(lines_mut(out, out_stride, row, M)) {
        sums[m].store(line, column);
    }
    M
}
