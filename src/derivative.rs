//! Which derivative of a network's outputs is meant.

use std::ops::Range;

use crate::check;
use crate::error::{Error, Result};

/// A derivative of the outputs by the inputs, which count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Derivative {
    /// The outputs u themselves.
    Value,
    /// ∂u/∂xᵢ
    First(usize),
    /// ∂²u/∂xᵢ∂xⱼ
    Second(usize, usize),
    /// Σ ∂²u/∂xᵢ² over all the inputs. The sum costs less than its terms would.
    Laplacian,
    /// The same sum over the inputs from the first of these up to, but not including, the second.
    LaplacianOver(usize, usize),
}

impl Derivative {
    /// For a second derivative, the pairs of inputs whose mixed derivatives it sums.
    #[inline]
    pub(crate) fn pairs(self, inputs: usize) -> Vec<[usize; 2]> {
        let squares = |range: Range<usize>| range.map(|input| [input; 2]).collect();
        match self {
            Self::Value | Self::First(_) => Vec::new(),
            Self::Second(a, b) => vec![[a, b]],
            Self::Laplacian => squares(0..inputs),
            Self::LaplacianOver(start, end) => squares(start..end),
        }
    }

    /// How many times it differentiates.
    #[inline]
    pub(crate) fn order(self) -> usize {
        match self {
            Self::Value => 0,
            Self::First(_) => 1,
            Self::Second(..) | Self::Laplacian | Self::LaplacianOver(..) => 2,
        }
    }

    /// Checks it for a network of this many inputs.
    #[inline]
    pub(crate) fn validate(self, inputs: usize) -> Result<()> {
        match self {
            Self::Value | Self::Laplacian => Ok(()),
            Self::First(input) => check::index("input", input, inputs),
            Self::Second(a, b) => check::index("input", a.max(b), inputs),
            Self::LaplacianOver(start, end) if start < end && end <= inputs => Ok(()),
            Self::LaplacianOver(start, end) => Err(Error::setting(
                "inputs of a Laplacian",
                format_args!("{start}..{end}"),
                format_args!("one or more within 0..{inputs}"),
            )),
        }
    }
}
