//! A run of [`Backprop`] on conditions.

use ndarray::aview1;

use super::Backprop;
use super::steps::Steps;
use crate::engine::{Frozen, Learner, Plan, span};
use crate::error::{Error, Result};
use crate::float::Float;
use crate::history::History;
use crate::kernel::{Adjustments, Parameters, Update, kernels};
use crate::network::Network;
use crate::train::epochs::{Aim, Outcome};
use crate::train::solve::{Equations, Solve, solve_methods};

impl<T: Float> Backprop<T> {
    solve_methods!(<>);

    /// The steps of one epoch, which leave each condition's mean loss in `equations`. Returns the
    /// last one's rate, or `None` if one fails.
    fn descend(
        &mut self,
        net: &mut Network<T>,
        equations: &mut Equations<T>,
        batch_size: usize,
    ) -> Option<f64> {
        let Self { settings, state, memory, scratch, .. } = self;
        let shuffled = |rows: &Vec<usize>| {
            let order = state.random.order(rows.len(), settings.shuffle && batch_size < rows.len());
            order.rows().map(|place| rows[place]).collect()
        };
        let orders: Vec<Vec<_>> = equations.picks.iter().map(shuffled).collect();
        let count = orders.iter().map(Vec::len).max()?.div_ceil(batch_size);
        let mut steps = Steps::new(settings, state, (0, count), false);
        let limits = (Frozen(&settings.frozen), equations.system.thread_limit);
        let (mut batch, mut means) = (vec![Vec::new(); orders.len()], vec![0.; orders.len()]);
        for step in 0..count {
            // Every condition is in every step, so one with fewer points starts over.
            for (rows, order) in batch.iter_mut().zip(&orders) {
                let size = batch_size.min(order.len());
                rows.clear();
                rows.extend(order.iter().cycle().skip(step * size % order.len()).take(size));
            }
            let (sums, update) =
                (equations.pass(net, Some(&batch), Some(net))?, steps.next_step(&mut 0));
            means.iter_mut().zip(&sums.means).for_each(|(mean, part)| *mean += part / count as f64);
            let learner = &mut Learner {
                stages: &mut net.stages,
                state: memory,
                clip_norm: settings.clip_norm,
            };
            scratch.apply(learner, &sums.by_parameters, limits, update).ok()?;
            if !net.coefficients.is_empty() {
                let gradient = (&sums.by_coefficients[..], settings.clip_norm);
                update_coefficients(net, memory.0.last_mut()?, gradient, update)?;
            }
        }
        equations.means = means;
        steps.rate
    }
}

/// A step for the coefficients in their units, with no penalty or decay. Their gradient is clipped
/// by itself.
fn update_coefficients<T: Float>(
    net: &mut Network<T>,
    memories: &mut [Parameters<T>],
    (gradient, clip_norm): (&[f64], Option<f64>),
    update: Update,
) -> Option<()> {
    let scale = clip_norm
        .map_or(1., |limit| (limit / gradient.iter().copied().fold(0., f64::hypot)).min(1.));
    let update = Update { adjustments: Some(Adjustments { scale, ..Adjustments::NONE }), ..update };
    let units = aview1(&net.coefficient_units);
    let mut values = Parameters::try_zeros(1, units.len())?;
    let mut slopes = values.clone();
    values.biases_mut().assign(&(aview1(&net.coefficients).mapv(T::wide) / units).mapv(T::of));
    slopes.biases_mut().assign(&aview1(gradient).mapv(T::of));
    let is_finite =
        kernels::<T>().update(&update, &slopes.values, span(&mut values.values, memories));
    let stepped = (values.biases().mapv(T::wide) * units).mapv(T::of);
    (is_finite && stepped.iter().all(|value| value.is_finite()))
        .then(|| stepped.assign_to(&mut net.coefficients[..]))
}

impl<T: Float> Solve<'_, Backprop<T>, T> {
    /// Trains the network. Each step takes a batch from every condition, and an epoch is one pass
    /// over the condition that has the most points.
    ///
    /// # Errors
    /// As [`Backprop::solve`].
    pub fn run(self) -> Result<History> {
        let settings = &self.frame.trainer.settings;
        if settings.dropout > 0. || self.frame.model.stages.program().has_dropout {
            let message = "conditions cannot be trained with dropout: they would hold for other networks than the one that predicts";
            return Err(Error::Incompatible(message.into()));
        }
        let mut equations = self.equations(settings.loss, settings.threads)?;
        let most_points = equations.picks.iter().map(Vec::len).max().unwrap_or(0);
        let (mut frame, data) = (self.frame, equations.data());
        let (stop, batch_size) = frame.begin(data, most_points, None)?;
        let result =
            frame.repeat(&mut None, data, (stop, Aim::Descend), |trainer, net, histories| {
                let rate = equations
                    .begin_epoch(net, histories)
                    .and_then(|_| trainer.descend(net, &mut equations, batch_size));
                let outcome = rate.map_or(Outcome::FAILED, |_| equations.end_epoch(net, histories));
                // Even a failed epoch has a rate, so that the error speaks of it.
                trainer.end_epoch(Outcome { rate: rate.or(Some(f64::NAN)), ..outcome })
            });
        frame.trainer.end_run(result).map_err(|error| equations.explain(error))
    }
}
