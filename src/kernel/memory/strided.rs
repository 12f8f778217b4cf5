//! Matrices as slices of lines, and walking them without a bounds check for each.

use std::slice::{ChunksExact, ChunksExactMut};

/// A matrix whose lines start `stride` values apart.
#[derive(Clone, Copy)]
pub struct Strided<'a, T> {
    pub values: &'a [T],
    pub stride: usize,
}

impl<'a, T> Strided<'a, T> {
    /// `count` lines from `first` on.
    #[inline]
    pub fn lines(self, first: usize, count: usize) -> ChunksExact<'a, T> {
        let (count, stride) = (bounded(count), bounded(self.stride));
        self.values[first * stride..][..count * stride].chunks_exact(stride)
    }
}

/// `count` lines of `values` from `first` on.
#[inline]
pub fn lines_mut<T>(
    values: &mut [T],
    stride: usize,
    first: usize,
    count: usize,
) -> ChunksExactMut<'_, T> {
    let (count, stride) = (bounded(count), bounded(stride));
    values[first * stride..][..count * stride].chunks_exact_mut(stride)
}

/// `zip` for two walks over chunks. The compiler may leave the standard one as a call that divides
/// to find their lengths, which takes as long as a small layer does.
#[inline(always)]
pub fn in_step<A: Iterator, B: Iterator>(
    mut a: A,
    mut b: B,
) -> impl Iterator<Item = (A::Item, B::Item)> {
    std::iter::from_fn(
        #[inline(always)]
        move || Some((a.next()?, b.next()?)),
    )
}

/// The most units in a layer: four of its lines, taken as one, must be [`bounded`].
pub const WIDEST: usize = 1_000_000_000;

/// Shows the compiler that a product of two sizes cannot overflow. It then sees how many lines
/// there are, without dividing.
#[inline(always)]
fn bounded(size: usize) -> usize {
    debug_assert!(u32::try_from(size).is_ok());
    size as u32 as usize
}
