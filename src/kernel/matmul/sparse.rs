//! Sums of lines, each times a factor, that skip the factors that are zero, as half are after `Relu`.
//!
//! Each multiply-add needs a load of its own here, where a dense tile shares them. So this pays only
//! while the lines are in the first cache and under about two thirds of the factors count.

use fearless_simd::{Simd, SimdMask};

use super::product::{Left, Product};
use crate::kernel::formula::activation::relu;
use crate::kernel::formula::merge::Epilogue;
use crate::kernel::memory::strided::{Strided, lines_mut};
use crate::kernel::simd::lanes::{Lanes, Vectors};
use crate::kernel::simd::vector::Vector;

/// The most factors that [`Terms`] takes.
pub const MOST_TERMS: usize = u64::BITS as usize;

/// The narrowest product that gains from skipping.
pub const FEWEST_COLUMNS: usize = 64;

/// Sums of up to this many vectors are taken two at a time.
const PAIRED: usize = 6;

/// The terms of a sum that are still to be added.
#[derive(Clone, Copy)]
pub struct Terms<'a, V: Vector> {
    isa: V::Isa,
    /// A bit for each factor that is not zero.
    left: u64,
    factors: &'a [V::Scalar],
    lines: Strided<'a, V::Scalar>,
}

impl<'a, V: Vector> Terms<'a, V> {
    #[inline(always)]
    pub fn new(isa: V::Isa, factors: &'a [V::Scalar], lines: Strided<'a, V::Scalar>) -> Self {
        Self { isa, left: nonzero::<V>(isa, factors), factors, lines }
    }

    #[inline(always)]
    fn add_next<const N: usize>(&mut self, sums: Vectors<V, N>) -> Vectors<V, N> {
        let line = self.left.trailing_zeros() as usize;
        self.left &= self.left - 1;
        let at = line * self.lines.stride;
        // One check in place of two.
        assert!(at <= self.lines.values[Vectors::<V, N>::LEN..].len());
        let vectors = Vectors::load(self.isa, &self.lines.values[at..at + Vectors::<V, N>::LEN], 0);
        Vectors::splat(self.isa, self.factors[line]).mul_add(vectors, sums)
    }

    /// Adds them all, in order.
    #[inline(always)]
    pub fn add_to<const N: usize>(mut self, mut sums: Vectors<V, N>) -> Vectors<V, N> {
        while self.left != 0 {
            sums = self.add_next(sums);
        }
        sums
    }
}

/// Takes two sums in step. A lone sum of a few vectors would wait on its own last result.
#[inline(always)]
pub fn add_both<V: Vector, const N: usize>(
    [mut first, mut second]: [Terms<V>; 2],
    mut sums: [Vectors<V, N>; 2],
) -> [Vectors<V, N>; 2] {
    while first.left != 0 && second.left != 0 {
        sums = [first.add_next(sums[0]), second.add_next(sums[1])];
    }
    [first.add_to(sums[0]), second.add_to(sums[1])]
}

/// A bit for each of `factors`, cleared for the zeros that lie in whole vectors.
#[inline(always)]
pub fn nonzero<V: Vector>(isa: V::Isa, factors: &[V::Scalar]) -> u64 {
    let mut bits = u64::MAX.unbounded_shr((MOST_TERMS - factors.len()) as u32);
    for at in (0..MOST_TERMS / V::LEN).map(|vector| vector * V::LEN) {
        if let Some(vector) = factors.get(at..at + V::LEN) {
            bits ^= V::from_slice(isa, vector).simd_eq(V::of(isa, 0.)).to_bitmask() << at;
        }
    }
    bits
}

/// Writes the [`nonzero`] bits of `width` terms of each row. Returns whether enough are zero
/// for skipping to pay.
#[inline(always)]
pub fn find_zeros<V: Vector>(
    isa: V::Isa,
    left: &Left<V::Scalar>,
    width: usize,
    bits: &mut [u64],
) -> bool {
    let (lines, mut count) = (left.matrix.lines(left.first_row, bits.len()), 0);
    for (bits, line) in bits.iter_mut().zip(lines) {
        *bits = nonzero::<V>(isa, &line[left.first_term..][..width]);
        count += bits.count_ones() as usize;
    }
    3 * count < 2 * bits.len() * width
}

/// Computes `N` vectors of every row of a product that only assigns, adds or has column biases,
/// and returns `N`. The depth is at most [`MOST_TERMS`].
#[inline(always)]
pub fn band<V: Vector, const N: usize>(
    isa: V::Isa,
    product: &Product<V::Scalar>,
    out: &mut [V::Scalar],
    column: usize,
) -> usize {
    isa.vectorize(
        #[inline(always)]
        move || {
            let Product { rows, left, right, epilogue, out_stride, ahead, .. } = *product;
            let lines = Strided { values: &right.values[product.first_column + column..], ..right };
            let factors = left.matrix.lines(left.first_row, rows);
            let factors = factors.map(|line| &line[left.first_term..]).zip(left.nonzero);
            let mut rows = factors.zip(lines_mut(out, out_stride, 0, rows));
            while let Some(((factors, &left), out)) = rows.next() {
                ahead.advance(1);
                let terms = Terms::<V> { isa, left, factors, lines };
                if const { N <= PAIRED }
                    && let Some(((factors, &left), other_out)) = rows.next()
                {
                    let other = Terms { left, factors, ..terms };
                    let sums = add_both(
                        [terms, other],
                        [
                            start::<V, N>(isa, epilogue, out, column),
                            start(isa, epilogue, other_out, column),
                        ],
                    );
                    finish(sums[0], product, out, column);
                    finish(sums[1], product, other_out, column);
                } else {
                    finish(
                        terms.add_to(start::<V, N>(isa, epilogue, out, column)),
                        product,
                        out,
                        column,
                    );
                }
            }
        },
    );
    N
}

#[inline(always)]
fn start<V: Vector, const N: usize>(
    isa: V::Isa,
    epilogue: Epilogue<V::Scalar>,
    out: &[V::Scalar],
    column: usize,
) -> Vectors<V, N> {
    match epilogue {
        Epilogue::Add => Vectors::load(isa, out, column),
        Epilogue::ColumnBias(biases) => Vectors::load(isa, biases, column),
        _ => Vectors([V::of(isa, 0.); N]),
    }
}

#[inline(always)]
fn finish<V: Vector, const N: usize>(
    sums: Vectors<V, N>,
    product: &Product<V::Scalar>,
    out: &mut [V::Scalar],
    column: usize,
) {
    (if product.relu { relu(sums).0 } else { sums }).store(out, column);
}
