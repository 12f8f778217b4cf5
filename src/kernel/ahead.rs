//! Loading a panel's next rows while it works on its present ones.
//!
//! A shuffled row misses the cache and the address translation too. A CPU overlaps only a few such
//! misses with other work, so each tile of a matrix product asks for only some.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::prefetch::Rows;

/// The rows still to be asked for.
#[derive(Debug, Default)]
pub struct Ahead {
    /// The inputs and the targets.
    arrays: [Rows; 2],
    picks: Vec<usize>,
    /// Atomic only because threads share a panel for its gradient; a race costs a repeated hint.
    left: AtomicUsize,
}

/// For a product that has no rows to load.
pub static NOTHING: Ahead =
    Ahead { arrays: [Rows::NONE; 2], picks: Vec::new(), left: AtomicUsize::new(0) };

impl Ahead {
    #[inline]
    pub fn set(&mut self, arrays: [Rows; 2], picks: &[usize]) {
        (self.arrays, *self.left.get_mut()) = (arrays, picks.len());
        self.picks.clear();
        self.picks.extend_from_slice(picks);
    }

    /// Asks for `count` more rows, or for one if they are long.
    #[inline(always)]
    pub fn advance(&self, count: usize) {
        let left = self.left.load(Ordering::Relaxed);
        if left > 0 {
            let rest = left.saturating_sub(if self.arrays[0].is_long() { 1 } else { count });
            self.left.store(rest, Ordering::Relaxed);
            let [inputs, targets] = self.arrays;
            for &pick in &self.picks[rest..left] {
                inputs.prefetch(pick);
                targets.prefetch(pick);
            }
        }
    }
}
