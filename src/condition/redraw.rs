//! Drawing points where the residual is large.

use rand::RngExt;

use super::group::Group;
use super::system::System;
use crate::engine::LANES;
use crate::error::Result;
use crate::float::Float;
use crate::network::Network;
use crate::random::Random;

impl<T: Float> System<'_, T> {
    /// `count` different rows of the points of condition `index`, in rising order. Each one's
    /// chance goes with the size of its residual plus the mean size.
    pub fn draw(
        &mut self,
        net: &Network<T>,
        index: usize,
        count: usize,
        seed: u64,
    ) -> Result<Vec<usize>> {
        let (condition, evaluator) = (&self.conditions[index], &mut self.evaluators[0]);
        let (mut rows, mut sizes) = (condition.all_rows(), Vec::new());
        for rows in rows.chunks(LANES) {
            evaluator.evaluate(
                net,
                Group { index, condition, rows, width: Some(self.widths[index]) },
                false,
            )?;
            let size = |lane: usize| {
                evaluator.residuals.iter().map(|residual| residual[lane]).fold(0., f64::hypot)
            };
            sizes.extend((0..rows.len()).map(size));
        }
        let mean = (sizes.iter().sum::<f64>() / sizes.len() as f64).max(f64::MIN_POSITIVE);

        // Each point waits for an exponential time whose rate is its chance, and the first are taken.
        let mut generator = Random::new(seed).generator;
        let wait = |size: &f64| -(1. - generator.random::<f64>()).ln() / (size / mean + 1.);
        let waits: Vec<_> = sizes.iter().map(wait).collect();
        rows.select_nth_unstable_by(count - 1, |&a, &b| waits[a].total_cmp(&waits[b]));
        rows.truncate(count);
        rows.sort_unstable();
        Ok(rows)
    }
}
