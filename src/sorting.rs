//! One stable sort for every kind of item.
//!
//! The standard library compiles some 8 KB of code for each closure that it sorts by. Thirty of
//! those would add several seconds to every user's first build.

use std::cmp::Reverse;

/// What can be sorted by.
pub trait Key {
    /// A number that has the same order.
    fn rank(self) -> u64;
}

impl Key for u64 {
    fn rank(self) -> u64 {
        self
    }
}

impl Key for usize {
    fn rank(self) -> u64 {
        self as u64
    }
}

/// In the order of `total_cmp`.
impl Key for f64 {
    fn rank(self) -> u64 {
        if self.is_sign_negative() { !self.to_bits() } else { self.to_bits() | 1 << 63 }
    }
}

impl<K: Key> Key for Reverse<K> {
    fn rank(self) -> u64 {
        !self.0.rank()
    }
}

/// Sorts `items` by `key`, which it calls once for each. Equal items keep their order.
pub fn sort_by_key<Item, K: Key>(items: &mut [Item], mut key: impl FnMut(&Item) -> K) {
    let mut ranks = Vec::with_capacity(items.len());
    for (place, item) in items.iter().enumerate() {
        ranks.push((key(item).rank(), place));
    }
    arrange(&mut ranks, &mut |a, b| items.swap(a, b));
}

/// Sorts pairs of a rank and a place, and swaps the items at those places into the same order.
fn arrange(ranks: &mut [(u64, usize)], swap: &mut dyn FnMut(usize, usize)) {
    ranks.sort_unstable();
    // Following each cycle to its end would wait on one cache miss after another.
    for place in 0..ranks.len() {
        // A place that is settled tells where its item went.
        let mut source = ranks[place].1;
        while source < place {
            source = ranks[source].1;
        }
        ranks[place].1 = source;
        swap(place, source);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn sorts_as_the_standard_library_does(choices: Vec<u8>) {
            let values = [f64::NEG_INFINITY, -2.5, -1e-320, -0., 0., 1., 3e300, f64::NAN];
            let pairs = choices.iter().map(|&choice| values[usize::from(choice % 8)]).zip(0..);
            let (mut ours, mut theirs): (Vec<_>, Vec<_>) = pairs.map(|pair| (pair, pair)).unzip();
            sort_by_key(&mut ours, |pair| Reverse(pair.0));
            theirs.sort_by(|a, b| b.0.total_cmp(&a.0));
            assert!(ours.iter().map(|pair| pair.1).eq(theirs.iter().map(|pair| pair.1)));
        }
    }
}
