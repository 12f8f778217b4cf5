//! The residuals of conditions, and their derivatives.

use std::ops::Range;

use ndarray::{Array1, Array2};

use super::residuals::{BLOCK_ROWS, Residuals};
use super::unknowns::Unknowns;
use crate::condition::group::{Evaluator, PerPoint};
use crate::engine::{LANES, Lanes};
use crate::error::Result;
use crate::float::Float;
use crate::network::Network;
use crate::train::solve::Equations;

const BLOCK_GROUPS: usize = BLOCK_ROWS / LANES;

impl<T: Float> Residuals<T> for Equations<'_, T> {
    type Scratch = Evaluator<T>;

    fn scratch(&self, net: &Network<T>) -> Evaluator<T> {
        Evaluator::new(net, self.picks.len())
    }

    fn thread_limit(&self) -> usize {
        self.system.thread_limit
    }

    fn count(&self) -> usize {
        self.picks.iter().zip(&self.system.widths).map(|(rows, width)| rows.len() * width).sum()
    }

    fn blocks(&self) -> usize {
        self.system.groups(&self.picks).count().div_ceil(BLOCK_GROUPS)
    }

    fn linearize(
        &self,
        (net, unknowns): (&Network<T>, &Unknowns),
        blocks: Range<usize>,
        (evaluator, out): (&mut Evaluator<T>, &mut Array2<f64>),
        mut take: impl FnMut(&Array2<f64>, usize),
    ) -> Result<()> {
        let (groups, stride, mut filled) = (self.system.groups(&self.picks), out.ncols(), 0);
        let has_unknowns = unknowns.count() > 0;
        for (group, share) in
            groups.take(blocks.end * BLOCK_GROUPS).skip(blocks.start * BLOCK_GROUPS)
        {
            let scale = (share * group.condition.weight).sqrt();
            evaluator.evaluate(net, group, has_unknowns)?;
            for residual in 0..evaluator.residuals.len() {
                if filled + LANES > BLOCK_ROWS {
                    take(out, std::mem::take(&mut filled));
                }
                if has_unknowns {
                    evaluator.pull_back(net, group, [(residual, [scale; LANES])].into_iter());
                }
                // A short group's spare lanes are written too, and then overwritten by the next.
                let lines = out.as_slice_mut().expect("it is contiguous").chunks_exact_mut(stride);
                let mut slots = lines.filter_map(|line| line[filled..].first_chunk_mut());
                for own in unknowns.by_tensor() {
                    let parameters =
                        own.iter().map(|parameter| (parameter.neuron, parameter.input));
                    evaluator.jets.write_gradients(
                        (net.stages.model(), own[0].tensor),
                        parameters.zip(&mut slots),
                    );
                }
                let by_coefficients = (0..unknowns.coefficients)
                    .map(|index| evaluator.by_coefficient(net, group, index));
                let rest =
                    by_coefficients.chain([(Lanes(evaluator.residuals[residual]) * scale).0]);
                rest.zip(slots)
                    .for_each(|(values, slot): (PerPoint, &mut PerPoint)| *slot = values);
                filled += group.rows.len();
            }
        }
        take(out, filled);
        Ok(())
    }

    fn project(&mut self, trial: &Network<T>, start: &Network<T>) -> (f64, Array1<f64>) {
        let (loss, gradient) = self.gradient_through(trial, start);
        (loss, gradient * 0.5)
    }
}
