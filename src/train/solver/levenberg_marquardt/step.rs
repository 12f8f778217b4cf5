//! One epoch of Levenberg-Marquardt.
//!
//! The errors r are scaled so that r·r is the mean squared error. What is minimised is
//! r·r + ½ l2 w·w, so half its gradient is Jᵀr + ½ l2 w, and half its curvature about JᵀJ + ½ l2 I.

use ndarray::Array1;

use super::LevenbergMarquardt;
use super::evidence::Sample;
use super::normal::Normal;
use super::residuals::Residuals;
use crate::error::Result;
use crate::float::Float;
use crate::history::History;
use crate::network::Network;
use crate::train::epochs::Outcome;
use crate::train::solver::problem::{penalized, penalty, try_out};

/// The first damping, as a share of the largest entry of JᵀJ.
const FIRST_DAMPING: f64 = 1e-3;
const MOST_CORRECTIONS: usize = 5;

pub struct Solver<'a, T: Float, P: Residuals<T>> {
    problem: &'a mut P,
    pub normal: Normal<T, P>,
    /// A copy of the network to try steps on, so that the user's only ever holds accepted ones.
    pub trial: Network<T>,
    sample: Option<Sample>,
    /// The network's loss, summed as that of a trial is, so that rounding cannot pass for a gain.
    /// The first epoch finds it.
    loss: Option<f64>,
}

/// Where an epoch starts. Its lists leave out removed connections.
struct Start<'a, T: Float> {
    net: &'a Network<T>,
    unknowns: Array1<f64>,
    /// Half the gradient of the penalty.
    decay: Array1<f64>,
    pull: Array1<f64>,
    l2: f64,
    /// The loss and the penalty.
    value: f64,
    /// Half the gradient of `value`.
    slope: Array1<f64>,
}

/// A step that went downhill.
struct Step {
    /// All of them, as the network holds them.
    parameters: Array1<f64>,
    loss: f64,
    /// The gain, as a share of what the equations foretold.
    quality: f64,
}

enum Miss {
    /// The equations were singular, or the step did not go downhill.
    TooBold,
    /// What the step promises would be lost in rounding.
    TooTimid,
}

impl<'a, T: Float, P: Residuals<T>> Solver<'a, T, P> {
    pub fn new(problem: &'a mut P, net: &Network<T>, sample: Option<Sample>) -> Result<Self> {
        Ok(Self {
            normal: Normal::new(problem, net)?,
            problem,
            trial: net.clone(),
            sample,
            loss: None,
        })
    }

    /// `None` if the residuals or their derivatives are not finite.
    pub fn epoch(
        &mut self,
        trainer: &mut LevenbergMarquardt,
        net: &mut Network<T>,
        conditions: &mut Vec<History>,
    ) -> Option<Outcome> {
        if self.problem.prepare(net, conditions)? {
            self.loss = None;
        }
        let loss = *self.loss.get_or_insert_with(|| self.normal.measure(self.problem, net, net).0);
        let Some(pull) = self.normal.linearize(self.problem, net) else {
            // This pass notes the point at which a condition fails, for the error.
            self.problem.gradient(net);
            return None;
        };
        let (unknowns, l2_before) =
            (self.normal.unknowns.select(&net.learned_in_units()), trainer.get_l2());
        let weights = penalized(net, &unknowns);
        match self.sample {
            Some(sample) => {
                self.weigh_evidence(&mut trainer.state, sample, loss, weights.dot(&weights))
            }
            None => trainer.state.evidence = None,
        }
        let l2 = trainer.get_l2();
        let (value, decay) = (loss + penalty(l2, &weights), weights * (0.5 * l2));
        let start = Start {
            net,
            slope: self.normal.slope(&pull) + &decay,
            unknowns,
            decay,
            pull,
            l2,
            value,
        };

        let Some((step, damping)) = self.search(&start, trainer.state.damping) else {
            let converged = (l2 - l2_before).abs() <= 1e-3 * l2;
            return Some(Outcome { converged, ..self.problem.outcome(net, loss, conditions) });
        };
        // Nielsen's rule: a third of the damping after a perfect step, twice after a poor one.
        trainer.state.damping =
            Some(damping * (1. - (2. * step.quality - 1.).powi(3)).max(1. / 3.));
        net.set_learned_in_units(&step.parameters).expect("they were tried out");
        self.loss = Some(step.loss);
        Some(self.problem.outcome(net, step.loss, conditions))
    }

    /// Less damping than this would be lost in the rounding of JᵀJ.
    pub fn least_damping(&self) -> f64 {
        (f64::EPSILON * self.normal.largest).max(f64::MIN_POSITIVE)
    }

    /// A step downhill and its damping, trying `usual` first.
    fn search(&mut self, start: &Start<T>, usual: Option<f64>) -> Option<(Step, f64)> {
        let least = self.least_damping();
        let usual = usual.unwrap_or(FIRST_DAMPING * self.normal.largest).max(least);
        // The usual damping can itself be too high, when inputs differ much in scale or the data has
        // changed. So before giving up, come at it from below.
        for (mut damping, limit) in [(usual, 1e300), (least, usual)] {
            let mut growth = 2f64;
            while damping < limit {
                match self.attempt(start, damping) {
                    Ok(step) => return Some((step, damping)),
                    Err(Miss::TooTimid) => break,
                    Err(Miss::TooBold) => damping *= growth,
                }
                growth = (2. * growth).min(32.);
            }
        }
        None
    }

    /// The step at one damping λ.
    ///
    /// The plain step solves Jᵀr(w + δ) + ½ l2 (w + δ) + λ δ = 0 as if r were linear in δ. Each
    /// correction puts the true r into that equation and solves for the remainder, with the same J
    /// and the same factor. That costs one pass over the data, and saves many a JᵀJ.
    fn attempt(&mut self, start: &Start<T>, damping: f64) -> Result<Step, Miss> {
        let shift = 0.5 * start.l2 + damping;
        if !self.normal.factorize(shift) {
            return Err(Miss::TooBold);
        }
        let mut delta = -self.normal.solve(&start.pull, start.decay.clone());
        let promise = damping * delta.dot(&delta) - start.slope.dot(&delta);
        if promise <= T::epsilon().wide() * start.value {
            return Err(Miss::TooTimid);
        }

        let (mut best, mut best_gain) = (None, f64::NEG_INFINITY);
        for _ in 0..=MOST_CORRECTIONS {
            let wanted = self.normal.unknowns.spread(&(&start.unknowns + &delta));
            let Some(parameters) = try_out(&mut self.trial, &wanted) else { break };
            let (loss, pull) = self.normal.measure(self.problem, &self.trial, start.net);
            let gain = start.value - (loss + penalty(start.l2, &penalized(start.net, &parameters)));
            if gain.is_nan() || gain <= best_gain {
                break;
            }
            let good_enough = gain > 0.9 * promise || gain - best_gain < 0.05 * gain;
            (best, best_gain) = (Some(Step { parameters, loss, quality: gain / promise }), gain);
            if good_enough {
                break;
            }
            delta -= &self.normal.solve(&pull, &delta * shift + &start.decay);
        }
        best.filter(|step| step.quality > 0.).ok_or(Miss::TooBold)
    }
}
