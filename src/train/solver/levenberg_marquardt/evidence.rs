//! Bayesian regularisation: MacKay's rule for the penalty, and its guards for few rows.

use ndarray::{Array1, Axis};

use super::residuals::Residuals;
use super::step::Solver;
use super::{Evidence, State};
use crate::engine::Job;
use crate::float::Float;

/// γ counts the parameters of a linearised network, but hidden neurons also turn towards the noise.
/// Left alone, the evidence rule then sees ever less noise, until the fit passes through every row. So
/// each effective parameter counts for this much more, but for the few that any curve needs.
const SURCHARGE: f64 = 0.5;
const EXEMPT_PARAMETERS: f64 = 8.;
/// On up to this many rows, a curve with no trend, such as XOR, looks just like noise.
const FEW_ROWS: usize = 16;
/// A fit that leaves this share of the targets' variance is on its way to a constant.
const COLLAPSING: f64 = 0.75;
/// The first penalty, as a share of the largest entry of JᵀJ.
const FIRST_PENALTY: f64 = 1e-8;
/// From this share on, a poor fit is the penalty's doing, and not that of too few epochs.
const FELT_PENALTY: f64 = 1e-4;

/// What the rule needs to know of the data.
#[derive(Clone, Copy)]
pub struct Sample {
    /// How many errors count in the loss.
    errors: usize,
    /// The loss of the targets' mean, if there are few rows.
    constant_loss: Option<f64>,
}

impl Sample {
    pub fn of<T: Float>(job: &Job<T>, outputs: usize) -> Self {
        let rows = (0..job.rows()).filter(|&row| job.weight(row) > 0.).count();
        let targets = (rows <= FEW_ROWS).then(|| job.targets.to_matrix(outputs).ok()).flatten();
        let constant_loss = targets.map(|targets| {
            let targets = targets.mapv(T::wide);
            let shares =
                Array1::from_shape_fn(job.rows(), |row| job.weight(row) / job.rows() as f64);
            shares.dot(&(&targets - shares.dot(&targets)).pow2().sum_axis(Axis(1))) / outputs as f64
        });
        Self { errors: rows * outputs, constant_loss }
    }
}

impl<T: Float, P: Residuals<T>> Solver<'_, T, P> {
    /// Updates the penalty, at weights with this loss and this sum of squares.
    ///
    /// The rule reads all error as noise, so on an untrained network it would shrink every weight to
    /// zero for good. Hence the penalty starts tiny, and at most doubles in an epoch.
    pub fn weigh_evidence(&mut self, state: &mut State, sample: Sample, loss: f64, squares: f64) {
        let (largest, errors) = (self.normal.largest, sample.errors as f64);
        let least = 1e3 * self.least_damping();
        let first = FIRST_PENALTY * largest;
        let mut l2 = state.evidence.map_or(first, |before| before.l2).max(least);
        while !self.normal.factorize(0.5 * l2) && l2 < 1e300 {
            l2 *= 10.;
        }
        let gamma = self.normal.determined().max(0.).min(errors);
        let has_hidden_layer = self.trial.layers().len() > 1;
        let surcharge = if has_hidden_layer { SURCHARGE } else { 0. };
        let spent = gamma + surcharge * (gamma - EXEMPT_PARAMETERS).max(0.);
        let wanted = 2. * gamma * loss / ((errors - spent).max(0.) * squares);

        let is_felt = l2 > FELT_PENALTY * largest;
        let is_collapsing =
            sample.constant_loss.is_some_and(|constant| loss > COLLAPSING * constant);
        state.interpolates |= has_hidden_layer && is_felt && wanted > l2 && is_collapsing;
        // Beyond `most`, every weight is as good as zero.
        let most = if state.interpolates { l2.min(first) } else { 1e6 * largest };
        let l2 = wanted.min(2. * l2).min(most).max(least);
        state.evidence = Some(Evidence { l2, effective_parameters: gamma });
    }
}
