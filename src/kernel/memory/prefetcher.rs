//! Loading a panel's next rows while it works on its present ones.
//!
//! A shuffled row misses the cache and the address translation too. A CPU overlaps only a few such
//! misses with other work, so each tile of a matrix product asks for only some.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::kernel::simd::prefetch::{LINE_BYTES, hint};

/// The rows still to be asked for.
#[derive(Debug, Default)]
pub struct Prefetcher {
    /// The inputs and the targets.
    arrays: [RowAddresses; 2],
    picks: Vec<usize>,
    /// Atomic only because threads share a panel for its gradient; a race costs a repeated hint.
    left: AtomicUsize,
}

/// For a product that has no rows to load.
pub static NOTHING: Prefetcher =
    Prefetcher { arrays: [RowAddresses::NONE; 2], picks: Vec::new(), left: AtomicUsize::new(0) };

/// Hints are no part of its owner's value.
impl Clone for Prefetcher {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Prefetcher {
    #[inline]
    pub fn set(&mut self, arrays: [RowAddresses; 2], picks: impl Iterator<Item = usize>) {
        self.picks.clear();
        self.picks.extend(picks);
        (self.arrays, *self.left.get_mut()) = (arrays, self.picks.len());
    }

    /// Asks for `count` more rows, or for one if they are long.
    #[inline(always)]
    pub fn advance(&self, count: usize) {
        let left = self.left.load(Ordering::Relaxed);
        if left > 0 {
            self.ask(left, count);
        }
    }

    #[inline(never)]
    fn ask(&self, left: usize, count: usize) {
        let rest = left.saturating_sub(if self.arrays[0].is_long() { 1 } else { count });
        self.left.store(rest, Ordering::Relaxed);
        let [inputs, targets] = self.arrays;
        for &pick in &self.picks[rest..left] {
            inputs.prefetch(pick);
            targets.prefetch(pick);
        }
    }
}

/// Where the rows of an array are.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowAddresses {
    start: usize,
    bytes: usize,
    /// The offset of the last byte to ask for, or 0 to ask only for the first.
    last: usize,
}

impl RowAddresses {
    pub const NONE: Self = Self { start: 0, bytes: 0, last: 0 };

    #[inline(always)]
    pub fn new<T>(values: &[T], width: usize) -> Self {
        let bytes = width * size_of::<T>();
        let last = match bytes {
            // A short row seldom crosses a line.
            ..=16 => 0,
            17..=48 => bytes - 1,
            // Whole vectors are read, past the end of the row. The CPU follows a very long one by itself.
            _ => bytes.min(32 * LINE_BYTES).next_multiple_of(LINE_BYTES) - 1,
        };
        Self { start: values.as_ptr().addr(), bytes, last }
    }

    /// Whether a row takes several cache lines.
    #[inline(always)]
    pub fn is_long(self) -> bool {
        self.bytes > LINE_BYTES
    }

    /// Asks for the first line of each row, and the last of one that is likely to cross a page.
    /// Their addresses are then translated side by side, where each would stall a product by itself.
    #[inline]
    pub fn open_pages(self, rows: &[usize]) {
        for row in rows.iter().filter(|_| self.bytes > 0) {
            let start = self.start + row * self.bytes;
            hint::<false>(start);
            if self.bytes > 16 * LINE_BYTES {
                hint::<false>(start + self.bytes - 1);
            }
        }
    }

    /// Starts loading the beginning of a row.
    #[inline(always)]
    pub fn prefetch(self, row: usize) {
        let (start, mut offset) = (self.start + row * self.bytes, self.last);
        if self.is_long() {
            // Hints for the second cache are dropped when they come this thick.
            hint::<true>(start);
            while offset > 0 {
                hint::<true>(start + offset);
                offset = offset.saturating_sub(LINE_BYTES);
            }
        } else if self.bytes > 0 {
            hint::<false>(start);
            if offset > 0 {
                hint::<false>(start + offset);
            }
        }
    }
}
