//! Which derivatives are carried, and where each lies.

use std::ops::Range;

use crate::derivative::Derivative;

/// Channel 0 is the value. The first derivatives follow, and then the second ones.
///
/// They are sorted, so sums over them take the same order whichever was asked for first.
#[derive(Clone, Debug)]
pub struct Channels {
    carried: Vec<Derivative>,
    /// Each second derivative's channel, with a pair of first derivatives' channels that it sums.
    pub(super) terms: Vec<(usize, [usize; 2])>,
}

impl Default for Channels {
    #[inline]
    fn default() -> Self {
        Self { carried: vec![Derivative::Value], terms: Vec::new() }
    }
}

impl Channels {
    /// For these valid derivatives, and those that they need.
    #[inline]
    pub fn new(wanted: impl Iterator<Item = Derivative>, inputs: usize) -> Self {
        let mut carried = vec![Derivative::Value];
        for derivative in wanted {
            carried.push(derivative);
            carried.extend(derivative.pairs(inputs).into_iter().flatten().map(Derivative::First));
        }
        carried.sort_unstable();
        carried.dedup();
        let mut channels = Self { carried, terms: Vec::new() };
        for (channel, derivative) in channels.carried.iter().enumerate() {
            for pair in derivative.pairs(inputs) {
                let pair = pair.map(|input| channels.place(Derivative::First(input)));
                channels.terms.push((channel, pair));
            }
        }
        channels
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.carried.len()
    }

    /// The channel of a derivative that is carried.
    #[inline]
    pub fn place(&self, derivative: Derivative) -> usize {
        self.carried.partition_point(|&other| other < derivative)
    }

    /// The channels of the derivatives.
    #[inline(always)]
    pub(super) fn derivatives(&self) -> Range<usize> {
        1..self.count()
    }

    /// Whether an input has the slope 1 in this channel.
    #[inline]
    pub(super) fn is_along(&self, channel: usize, input: usize) -> bool {
        self.carried[channel] == Derivative::First(input)
    }
}
