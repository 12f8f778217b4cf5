//! What the solvers minimise: a loss on rows of data, or that of some conditions.

use ndarray::{Array1, ArrayRef1, Axis};

use crate::engine::{Gradient, Job, RowLoss, Scratch};
use crate::error::Result;
use crate::float::Float;
use crate::history::History;
use crate::loss::Loss;
use crate::network::Network;
use crate::train::Fit;
use crate::train::epochs::Outcome;
use crate::train::network_run::Jobs;
use crate::train::solve::Equations;

/// A gradient is by [`Network::learned_in_units`]. A loss that cannot be found is NaN.
pub trait Problem<T: Float> {
    /// The rows or points in use.
    fn rows(&self) -> usize;

    /// The loss and its gradient.
    fn gradient(&mut self, net: &Network<T>) -> (f64, Array1<f64>);

    /// Returns whether the loss has become another function since the last epoch, or `None` if it
    /// cannot be found.
    fn prepare(&mut self, _net: &Network<T>, _conditions: &mut Vec<History>) -> Option<bool> {
        Some(false)
    }

    /// The report on an epoch that left `net` with this training loss.
    fn outcome(&mut self, net: &Network<T>, loss: f64, conditions: &mut [History]) -> Outcome;
}

/// Checked data.
pub struct Rows<'a, T: Float> {
    pub job: Job<'a, T>,
    #[cfg(feature = "linalg")]
    pub outputs: usize,
    validation: Option<Job<'a, T>>,
    pub scratch: Scratch<T>,
}

impl<'a, T: Float> Rows<'a, T> {
    pub fn new<'f: 'a, R>(
        fit: &Fit<'f, R, Network<T>, T>,
        (loss, own_loss): (Loss, Option<&'a RowLoss<'a, T>>),
        threads: Option<usize>,
    ) -> Result<Self> {
        let (job, validation) = fit.jobs(loss, own_loss, threads)?;
        fit.model.stages.program().check_differentiable(0)?;
        Ok(Self {
            job,
            #[cfg(feature = "linalg")]
            outputs: fit.model.outputs(),
            validation,
            scratch: Scratch::default(),
        })
    }

    pub fn jobs(&self) -> Jobs<'a, T> {
        (self.job, self.validation)
    }
}

impl<T: Float> Problem<T> for Rows<'_, T> {
    fn rows(&self) -> usize {
        self.job.rows()
    }

    fn gradient(&mut self, net: &Network<T>) -> (f64, Array1<f64>) {
        gradient(net, &self.job, &mut self.scratch)
    }

    fn outcome(&mut self, net: &Network<T>, loss: f64, _: &mut [History]) -> Outcome {
        let validation_loss =
            self.validation.map(|job| self.scratch.loss(net.stages.model(), &job));
        Outcome { loss, validation_loss, ..Outcome::default() }
    }
}

impl<T: Float> Equations<'_, T> {
    /// The loss of `net`, and a gradient from its residuals and the derivatives of `slopes_of`.
    pub fn gradient_through(
        &mut self,
        net: &Network<T>,
        slopes_of: &Network<T>,
    ) -> (f64, Array1<f64>) {
        let Some(sums) = self.pass(net, None, Some(slopes_of)) else {
            return (f64::NAN, Array1::zeros(net.learned_count()));
        };
        let gradient = flat(&sums.by_parameters, sums.by_coefficients.iter().copied());
        (self.loss(), gradient)
    }
}

impl<T: Float> Problem<T> for Equations<'_, T> {
    fn rows(&self) -> usize {
        self.picks.iter().map(Vec::len).sum()
    }

    fn gradient(&mut self, net: &Network<T>) -> (f64, Array1<f64>) {
        self.gradient_through(net, net)
    }

    fn prepare(&mut self, net: &Network<T>, conditions: &mut Vec<History>) -> Option<bool> {
        self.begin_epoch(net, conditions)
    }

    fn outcome(&mut self, net: &Network<T>, loss: f64, conditions: &mut [History]) -> Outcome {
        // The latest pass was usually, but not always, of the step that was taken.
        if self.loss() != loss && self.pass(net, None, None).is_none() {
            return Outcome::FAILED;
        }
        self.end_epoch(net, conditions)
    }
}

/// The loss over all the job's rows, and its gradient. No coefficient plays a part in it.
pub fn gradient<T: Float>(
    net: &Network<T>,
    job: &Job<T>,
    scratch: &mut Scratch<T>,
) -> (f64, Array1<f64>) {
    let (loss, gradient) = scratch.gradient(net.stages.model(), job);
    (loss, flat(gradient, net.coefficients().iter().map(|_| 0.)))
}

fn flat<T: Float>(
    gradient: &Gradient<T>,
    by_coefficients: impl Iterator<Item = f64>,
) -> Array1<f64> {
    gradient.to_array().iter().map(|slope| slope.wide()).chain(by_coefficients).collect()
}

/// Gives a trial network these values, and returns them as it holds them: rounded, and zero for
/// removed connections. `None` if one is not finite.
pub fn try_out<T: Float>(trial: &mut Network<T>, learned: &ArrayRef1<f64>) -> Option<Array1<f64>> {
    trial.set_learned_in_units(learned).ok()?;
    Some(trial.learned_in_units())
}

/// The values that a penalty applies to: all that `net` learns, with zeros for its coefficients.
pub fn penalized<T: Float>(net: &Network<T>, learned: &ArrayRef1<f64>) -> Array1<f64> {
    let mut weights = learned.to_owned();
    weights.slice_axis_mut(Axis(0), (learned.len() - net.coefficients().len()..).into()).fill(0.);
    weights
}

/// ½ λ Σ w², which is 0 without a penalty even if the sum overflows.
pub fn penalty(l2: f64, weights: &ArrayRef1<f64>) -> f64 {
    if l2 == 0. { 0. } else { 0.5 * l2 * weights.dot(weights) }
}
