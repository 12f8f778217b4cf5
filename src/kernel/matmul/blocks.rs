//! Cutting a long product into blocks whose operands stay in cache while its bands return to them.

use super::product::{Left, Product};
use super::sparse::MOST_TERMS;
use crate::float::Float;
use crate::kernel::formula::merge::Epilogue;
use crate::kernel::simd::vector::Vector;

/// Whole tiles of any height.
const ROWS: usize = 96;

/// Whether bands are so narrow that they need blocks. Those of 512-bit vectors are four cache lines
/// wide, and seldom return to the same values.
pub const fn are_narrow<V: Vector>() -> bool {
    V::BYTES < 64
}

/// The most terms of each sum in a block.
#[inline(always)]
fn most_terms<T>(product: &Product<T>) -> usize {
    // Each term of a transposed operand may lie on a page of its own.
    if product.left.transposed { 64 } else { 1600 / size_of::<T>() }
}

/// Whether the sums are long, and there are enough rows to use a block several times.
#[inline(always)]
pub fn pay<T>(product: &Product<T>) -> bool {
    2 * product.depth > 3 * most_terms(product) && product.rows > 6
}

/// Calls `multiply` with each block and its part of `out`.
#[inline(never)]
pub fn each<T: Float>(
    product: &Product<T>,
    out: &mut [T],
    find_zeros: &dyn Fn(&Product<T>, &mut [u64]) -> bool,
    multiply: &dyn Fn(&Product<T>, &mut [T]),
) {
    let Product { rows, depth, left, epilogue, out_stride, .. } = *product;
    let terms = match epilogue {
        // These apply to a finished sum.
        Epilogue::Multiply | Epilogue::ReluMask(_) => depth,
        _ if left.has_zeros => MOST_TERMS,
        _ => depth.div_ceil(depth.div_ceil(most_terms(product))).next_multiple_of(16),
    };
    for term in (0..depth).step_by(terms) {
        let part = product.terms(term..depth.min(term + terms));
        for row in (0..rows).step_by(ROWS) {
            let block = part.rows(row..rows.min(row + ROWS));
            let mut bits = [0; ROWS];
            let bits = &mut bits[..block.rows];
            let skips = left.has_zeros && find_zeros(&block, bits);
            let left = Left { nonzero: if skips { bits } else { &[] }, ..block.left };
            multiply(&Product { left, ..block }, &mut out[row * out_stride..]);
        }
    }
}
