//! Several conditions together: their loss, and its gradient.

use super::Condition;
use super::group::{Evaluator, Group, PerPoint};
use crate::check;
use crate::engine::{Frozen, Gradient, LANES, Lanes};
use crate::error::Result;
use crate::float::Float;
use crate::kernel::memory::buffer::at_least;
use crate::network::Network;
use crate::threads;

/// A shard is some groups with sums of their own. Their number depends on the points alone, so the
/// bits do not depend on the threads.
const MOST_SHARDS: usize = 16;
const FEWEST_GROUPS: usize = 16;
/// A pass forward and back with a few derivatives costs about this many predictions.
const PASS_WORK: usize = 8;

/// For each condition, some rows of its points.
pub type Picks = [Vec<usize>];

/// Checked conditions, and the scratch to evaluate them on networks of one shape.
pub struct System<'a, T: Float> {
    pub conditions: &'a [Condition<'a>],
    /// The residuals at a point of each condition.
    pub widths: Vec<usize>,
    pub thread_limit: usize,
    pub(super) evaluators: Vec<Evaluator<T>>,
    shards: Vec<Sums<T>>,
}

/// What a pass finds.
#[derive(Default)]
pub struct Sums<T: Float> {
    /// Each condition's mean squared residual.
    pub means: Vec<f64>,
    pub by_parameters: Gradient<T>,
    /// By each coefficient in its unit.
    pub by_coefficients: Vec<f64>,
}

impl<'a, T: Float> System<'a, T> {
    /// Tries every point, so that a fault shows before anything changes.
    pub fn new(
        conditions: &'a [Condition<'a>],
        net: &Network<T>,
        thread_limit: usize,
    ) -> Result<Self> {
        check::not_empty("conditions", conditions.len())?;
        net.stages.program().check_smooth(0, true)?;
        let (mut evaluator, mut widths) = (Evaluator::new(net, conditions.len()), Vec::new());
        for (index, condition) in conditions.iter().enumerate() {
            condition.validate(net).map_err(|cause| condition.blame(index, None, cause))?;
            let mut width = None;
            for rows in condition.all_rows().chunks(LANES) {
                evaluator.evaluate(net, Group { index, condition, rows, width }, true)?;
                width = Some(evaluator.residuals.len());
            }
            widths.extend(width);
        }
        Ok(Self {
            conditions,
            widths,
            thread_limit,
            evaluators: vec![evaluator],
            shards: Vec::new(),
        })
    }

    /// The groups of the picked points, each with what a squared residual counts for in its
    /// condition's mean.
    pub fn groups<'p>(&self, picks: &'p Picks) -> impl Iterator<Item = (Group<'p>, f64)>
    where
        'a: 'p,
    {
        self.conditions.iter().zip(picks).enumerate().flat_map(|(index, (condition, all))| {
            let width = self.widths[index];
            let share = 1. / (all.len() * width) as f64;
            all.chunks(LANES)
                .map(move |rows| (Group { index, condition, rows, width: Some(width) }, share))
        })
    }

    /// The weighted sum of the conditions' `means`.
    pub fn loss(conditions: &[Condition], means: &[f64]) -> f64 {
        conditions.iter().zip(means).map(|(condition, mean)| condition.weight * mean).sum()
    }

    /// Finds the mean squares on `net`. Given a network `slopes_of`, it also finds the gradient of
    /// the loss, from the residuals of `net` and the derivatives of that one, which may be the same.
    pub fn pass(
        &mut self,
        net: &Network<T>,
        picks: &Picks,
        slopes_of: Option<&Network<T>>,
    ) -> Result<&Sums<T>> {
        let (groups, count) = (Vec::from_iter(self.groups(picks)), self.conditions.len());
        let shards = groups.chunks(groups.len().div_ceil(MOST_SHARDS).max(FEWEST_GROUPS));
        let work = net.stages.program().row_work.saturating_mul(PASS_WORK * LANES * groups.len());
        let threads = threads::worth(work, self.thread_limit.min(shards.len()));
        if self.evaluators.len() < threads {
            self.evaluators.resize_with(threads, || Evaluator::new(net, count));
        }
        let sums = at_least(&mut self.shards, shards.len());
        let mut results = Vec::from_iter(sums.iter().map(|_| Ok(())));
        let tasks = shards.zip(sums.iter_mut()).zip(&mut results);
        threads::share(
            &mut self.evaluators[..threads],
            tasks,
            |evaluator, ((groups, sums), result)| {
                sums.clear(count, net.coefficients().len());
                *result = groups
                    .iter()
                    .try_for_each(|&group| sums.add_group(evaluator, group, net, slopes_of));
            },
        );
        results.into_iter().collect::<Result<()>>()?;

        let (total, rest) = sums.split_first_mut().expect("there is a point");
        let add = |sums: &mut [f64], parts: &[f64]| {
            sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part)
        };
        rest.iter().for_each(|part| add(&mut total.means, &part.means));
        if let Some(net) = slopes_of {
            for part in rest {
                add(&mut total.by_coefficients, &part.by_coefficients);
                total.by_parameters.add_other(&part.by_parameters, Frozen::NONE);
            }
            total.by_parameters.finish(net.stages.model());
        }
        Ok(total)
    }
}

impl<T: Float> Sums<T> {
    fn clear(&mut self, conditions: usize, coefficients: usize) {
        for (sums, len) in
            [(&mut self.means, conditions), (&mut self.by_coefficients, coefficients)]
        {
            sums.clear();
            sums.resize(len, 0.);
        }
        self.by_parameters.clear();
    }

    fn add_group(
        &mut self,
        evaluator: &mut Evaluator<T>,
        (group, share): (Group, f64),
        net: &Network<T>,
        slopes_of: Option<&Network<T>>,
    ) -> Result<()> {
        let is_own = slopes_of.is_some_and(|other| std::ptr::eq(other, net));
        evaluator.evaluate(net, group, is_own)?;
        let squares = evaluator.residuals.as_flattened().iter().map(|residual| residual * residual);
        self.means[group.index] += share * squares.sum::<f64>();
        let Some(start) = slopes_of else { return Ok(()) };

        let factor = 2. * share * group.condition.weight;
        let factors: Vec<PerPoint> =
            evaluator.residuals.iter().map(|&residuals| (Lanes(residuals) * factor).0).collect();
        if !is_own {
            evaluator.evaluate(start, group, true)?;
        }
        evaluator.pull_back(start, group, factors.into_iter().enumerate());
        evaluator.jets.add_gradient(start.stages.model(), &mut self.by_parameters);
        for (index, sum) in self.by_coefficients.iter_mut().enumerate() {
            *sum += Lanes(evaluator.by_coefficient(start, group, index)).total();
        }
        Ok(())
    }
}

impl Condition<'_> {
    #[inline]
    pub(crate) fn all_rows(&self) -> Vec<usize> {
        (0..self.points.nrows()).collect()
    }
}
