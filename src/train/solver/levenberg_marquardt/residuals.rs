//! What Levenberg-Marquardt needs of a problem: its residuals r, and their derivatives J by the
//! unknowns. Each residual is scaled by the root of its share in the loss, so r·r is the loss.

use std::ops::Range;

use ndarray::{Array1, Array2};

use super::unknowns::Unknowns;
use crate::error::Result;
use crate::float::Float;
use crate::network::Network;
use crate::train::solver::problem::Problem;

/// The rows or points in a block, and the most rows of J that are handed over at once.
pub const BLOCK_ROWS: usize = 256;

pub trait Residuals<T: Float>: Problem<T> + Sync {
    /// One thread's scratch.
    type Scratch: Send;

    fn scratch(&self, net: &Network<T>) -> Self::Scratch;

    fn thread_limit(&self) -> usize;

    /// How many residuals there are.
    fn count(&self) -> usize;

    /// How many blocks they come in.
    fn blocks(&self) -> usize;

    /// Writes `[J r]` of some blocks, transposed, to `out`, which has [`BLOCK_ROWS`] columns or
    /// more. Whenever it is full, and at the end, `take` gets it and how many columns count.
    fn linearize(
        &self,
        net: (&Network<T>, &Unknowns),
        blocks: Range<usize>,
        scratch: (&mut Self::Scratch, &mut Array2<f64>),
        take: impl FnMut(&Array2<f64>, usize),
    ) -> Result<()>;

    /// r·r and Jᵀr, with the residuals of `trial` but the derivatives of `start`. Jᵀr is by all
    /// that is learned.
    fn project(&mut self, trial: &Network<T>, start: &Network<T>) -> (f64, Array1<f64>);
}
