//! The normal equations (JᵀJ + s I) x = Jᵀr + v, in whichever form is smaller.
//!
//! With more residuals than unknowns, JᵀJ is summed by blocks, and J is never whole in memory. With
//! fewer, J is kept, and x = v/s + Jᵀ (J Jᵀ + s I)⁻¹ (r − J v/s) is the same x.
//!
//! So the equations take the residuals as Jᵀr in the first form, and as r itself in the second.
//! Either is called their *pull* here.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayRef1, Axis};

use super::residuals::{BLOCK_ROWS, Residuals};
use super::unknowns::Unknowns;
use crate::check;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::linalg::{Cholesky, Gram, Jacobian};
use crate::network::Network;
use crate::threads;

/// The most rows of the matrix that is factorised.
const MOST_EQUATIONS: usize = 8192;
/// The most values in a J that is kept, which then takes 1 GB.
const MOST_VALUES: usize = 1 << 27;
/// The extra cache line keeps a block's lines from competing for the same sets.
const BLOCK_STRIDE: usize = BLOCK_ROWS + 8;

pub struct Normal<T: Float, P: Residuals<T>> {
    pub unknowns: Unknowns,
    /// The largest entry of JᵀJ.
    pub largest: f64,
    /// Their number depends on the shapes alone, so the bits do not depend on the threads.
    shards: Vec<Shard<P::Scratch>>,
    /// J, in the second form.
    jacobian: Option<Jacobian>,
    factor: Cholesky,
    shift: f64,
}

/// The sums over some blocks.
struct Shard<Scratch> {
    blocks: Range<usize>,
    /// Of `[J r]`, so it holds JᵀJ and Jᵀr; or in the second form J Jᵀ.
    gram: Gram,
    block: Array2<f64>,
    scratch: Scratch,
}

impl<T: Float, P: Residuals<T>> Normal<T, P> {
    pub fn new(problem: &P, net: &Network<T>) -> Result<Self> {
        let (residuals, unknowns, blocks) =
            (problem.count(), Unknowns::count_of(net), problem.blocks());
        let (size, keeps_jacobian) = (residuals.min(unknowns), residuals < unknowns);
        if size > MOST_EQUATIONS
            || keeps_jacobian && unknowns.saturating_mul(size.max(BLOCK_STRIDE)) > MOST_VALUES
        {
            return Err(Error::TooLarge(format!(
                "Levenberg-Marquardt's matrix for {unknowns} parameters and {residuals} residuals (the limit is {MOST_EQUATIONS} of one or the other, in 1 GB: use Lbfgs or Backprop)"
            )));
        }
        let most_shards =
            if keeps_jacobian { 1 } else { ((1 << 23) / (size + 1).pow(2)).clamp(2, 16) };
        let step = blocks.div_ceil(most_shards).max(4);
        let shard = |first: usize| {
            Ok(Shard {
                blocks: first..blocks.min(first + step),
                gram: Gram::new(size + usize::from(!keeps_jacobian))?,
                block: check::zeros(unknowns + 1, BLOCK_STRIDE)?,
                scratch: problem.scratch(net),
            })
        };
        Ok(Self {
            shards: (0..blocks).step_by(step).map(shard).collect::<Result<_>>()?,
            jacobian: keeps_jacobian.then(|| Jacobian::new(residuals, unknowns)).transpose()?,
            factor: Cholesky::new(size)?,
            unknowns: Unknowns::of(net),
            largest: 0.,
            shift: 0.,
        })
    }

    /// Sets up the equations at `net`, and returns its pull. `None` if anything overflows.
    pub fn linearize(&mut self, problem: &P, net: &Network<T>) -> Option<Array1<f64>> {
        let (at, size) = ((net, &self.unknowns), self.factor.size());
        let work = problem.count().saturating_mul(self.unknowns.count()).saturating_mul(size);
        let threads = threads::worth(work, problem.thread_limit());
        if let Some(jacobian) = &mut self.jacobian {
            let (Shard { blocks, gram, block, scratch }, mut residuals) =
                (&mut self.shards[0], Vec::new());
            let keep = |block: &Array2<f64>, count| {
                jacobian.set_rows(residuals.len(), block, count);
                residuals.extend(last_line(block, count));
            };
            problem.linearize(at, blocks.clone(), (scratch, block), keep).ok()?;
            gram.set_to_outer(jacobian, threads);
            self.largest = jacobian.largest_square();
            return (gram.is_finite() && self.largest.is_finite()).then(|| residuals.into());
        }
        let mut sound = vec![true; threads.min(self.shards.len())];
        threads::share(
            &mut sound,
            self.shards.iter_mut(),
            |sound, Shard { blocks, gram, block, scratch }| {
                gram.clear();
                let add = |block: &Array2<f64>, count| gram.add_columns(block, count);
                *sound &= problem.linearize(at, blocks.clone(), (scratch, block), add).is_ok();
            },
        );
        let (total, rest) = self.shards.split_first_mut().expect("there is a row");
        rest.iter().for_each(|shard| total.gram.add(&shard.gram));
        self.largest = total.gram.largest();
        (!sound.contains(&false) && total.gram.is_finite()).then(|| total.gram.last_column())
    }

    /// The loss of `trial`, and the pull of its residuals in the equations at `start`.
    pub fn measure(
        &mut self,
        problem: &mut P,
        trial: &Network<T>,
        start: &Network<T>,
    ) -> (f64, Array1<f64>) {
        if self.jacobian.is_none() {
            let (loss, projected) = problem.project(trial, start);
            return (loss, self.unknowns.select(&projected));
        }
        let (Shard { blocks, scratch, .. }, mut residuals) = (&mut self.shards[0], Vec::new());
        let (at, block) = ((trial, &Unknowns::default()), &mut Array2::zeros((1, BLOCK_ROWS)));
        let keep = |block: &Array2<f64>, count| residuals.extend(last_line(block, count));
        let found = problem.linearize(at, blocks.clone(), (scratch, block), keep);
        let residuals = Array1::from(residuals);
        if found.is_err() {
            // This pass fails too, and notes why.
            return (problem.gradient(trial).0, residuals);
        }
        (residuals.dot(&residuals), residuals)
    }

    /// Jᵀr
    pub fn slope(&self, pull: &ArrayRef1<f64>) -> Array1<f64> {
        self.jacobian
            .as_ref()
            .map_or_else(|| pull.to_owned(), |jacobian| jacobian.transpose_times(pull))
    }

    /// Sets s. False if, after rounding, the equations are singular.
    pub fn factorize(&mut self, shift: f64) -> bool {
        self.shift = shift;
        self.factor.factorize(&self.shards[0].gram, shift)
    }

    /// After `factorize`: x.
    pub fn solve(&self, pull: &ArrayRef1<f64>, v: Array1<f64>) -> Array1<f64> {
        let Some(jacobian) = &self.jacobian else { return self.factor.solve(v + pull) };
        let direct = v / self.shift;
        jacobian.transpose_times(&self.factor.solve(pull - jacobian.times(&direct))) + direct
    }

    /// After `factorize`: the sum of e / (e + s) over the eigenvalues e of JᵀJ. Those that are not
    /// zero are also the eigenvalues of J Jᵀ.
    pub fn determined(&self) -> f64 {
        self.factor.size() as f64 - self.shift * self.factor.trace_of_inverse()
    }
}

/// The residuals in a block.
fn last_line(block: &Array2<f64>, count: usize) -> impl Iterator<Item = f64> {
    block.index_axis(Axis(0), block.nrows() - 1).into_iter().copied().take(count)
}
