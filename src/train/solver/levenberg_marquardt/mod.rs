//! Levenberg-Marquardt: Gauss-Newton steps on the squared error, damped until they go downhill.
//!
//! This file has the settings, `step.rs` the method, `normal.rs` its equations and `evidence.rs`
//! Bayesian regularisation. `rows.rs` and `conditions.rs` give it the residuals of each kind of run.

mod conditions;
mod evidence;
mod normal;
mod residuals;
mod rows;
mod step;
mod unknowns;

use self::evidence::Sample;
use self::residuals::Residuals;
use self::step::Solver;
use super::problem::Rows;
use crate::check;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::history::History;
use crate::inputs::Inputs;
use crate::loss::Loss;
use crate::network::Network;
use crate::train::epochs::{Aim, Outcome, StopRules, stop_setters};
use crate::train::network_run::{Data, NetworkRun};
use crate::train::resume::{Unfinished, keeps_run};
use crate::train::sizes::Sizes;
use crate::train::solve::{Solve, solve_methods};
use crate::train::{Fit, fit_methods};

/// Trains a small [`Network`] to a precise fit. Its loss is the mean squared error.
///
/// With r the errors of every output on every row, and J their derivatives by the parameters, an
/// epoch is one step δ:
/// 1. Solve (JᵀJ + λ I) δ = −Jᵀr. A small damping λ gives the Gauss-Newton step, and a large one a
///    short step down the gradient.
/// 2. Bend δ along the valley of the loss: up to five times, solve the same equations for what the
///    errors at δ have left over. The first of these corrections is geodesic acceleration.
/// 3. If the loss has not fallen, raise λ and try again. If it has, adjust λ by how well the
///    equations foretold the gain.
///
/// For P parameters and N errors, an epoch takes about ½ P² (N + P / 3) multiply-adds. JᵀJ is summed
/// in `f64` by blocks of rows, so memory does not grow with them. If N is below P, it keeps J and
/// finds the same step from J Jᵀ, which swaps P and N in the cost. The smaller of the two is at most
/// 8,192, where it takes 1.6 GB, and a J that is kept at most 1 GB. Removed connections do not count.
///
/// An epoch's loss is taken after its step. The run has [converged](crate::StopReason::Converged)
/// when no damping lowers the loss. The trainer keeps its damping, so a second [`fit`](Self::fit)
/// goes on as if the first had never stopped.
///
/// ```
/// use feedforward::prelude::*;
///
/// let x = Array2::from_shape_fn((41, 1), |(row, _)| row as f64 / 20. - 1.);
/// let y = x.mapv(|x| (3. * x).sin());
/// let mut net = Network::builder(1).layer(8, Activation::Tanh).layer(1, Activation::Linear).seed(0).build()?;
/// let history = LevenbergMarquardt::new().target_loss(1e-10).fit(&mut net, &x, &y)?;
/// assert_eq!(history.stop_reason, StopReason::TargetLoss);
/// assert!((net.predict(&array![[0.123]])?[[0, 0]] - 0.369f64.sin()).abs() < 1e-4);
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct LevenbergMarquardt {
    pub(crate) l2: f64,
    pub(crate) bayesian: bool,
    pub(crate) threads: Option<usize>,
    pub(crate) stop: StopRules,
    pub(crate) sizes: Sizes,
    pub(crate) state: State,
    pub(crate) unfinished: Option<Box<Unfinished>>,
}

keeps_run!([] LevenbergMarquardt);

/// How far training has come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct State {
    /// λ for the next step.
    pub damping: Option<f64>,
    pub evidence: Option<Evidence>,
    /// Whether Bayesian regularisation has given up on too few rows, and keeps its least penalty.
    pub interpolates: bool,
}

/// What Bayesian regularisation has concluded so far.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evidence {
    pub l2: f64,
    pub effective_parameters: f64,
}

impl Default for LevenbergMarquardt {
    fn default() -> Self {
        Self::new()
    }
}

impl LevenbergMarquardt {
    /// With the default settings.
    pub fn new() -> Self {
        Self {
            l2: 0.,
            bayesian: false,
            threads: None,
            stop: StopRules::after(1000),
            sizes: Sizes::default(),
            state: State::default(),
            unfinished: None,
        }
    }

    /// Whether the data chooses the [L2 penalty](Self::l2), by MacKay's evidence rule. That keeps a
    /// network from fitting noise with no rows held out. Default: no.
    ///
    /// With n errors and the [effective number of parameters](Self::effective_parameters) γ, each
    /// epoch moves the penalty toward 2 γ · loss / ((n − γ) Σ w²). One penalty serves all weights, so
    /// give inputs and targets a spread near 1. Sample weights count as relative precisions: n
    /// includes each row whose weight is above 0 once.
    ///
    /// With a hidden layer and few rows, that rule can settle on a fit through every row. So there,
    /// n − γ is lessened by half of what γ has above 8, which keeps γ to about two thirds of n. On
    /// exact data with barely enough rows, the fit is more precise without regularisation.
    ///
    /// On 16 rows or fewer, a curve with no trend, such as XOR, cannot be told from noise. Where the
    /// rule would shrink a network with a hidden layer to a constant, it then fits the rows instead.
    pub fn bayesian_regularization(self, bayesian: bool) -> Self {
        Self { bayesian, ..self }
    }

    stop_setters!(1000, patience);
    solver_setters!();

    fit_methods! {
        /// # Errors
        /// - If the data is empty, not finite or of the wrong shape, or a label is out of range.
        /// - If a setting is invalid, or a layer is `Step` or `Sign`.
        /// - If there are [too many](Error::TooLarge) parameters and errors.
        /// - If the trainer has been used on a network of another shape and not [`reset`](Self::reset).
        /// - If the errors or their derivatives [overflow](Error::Diverged).
        <T: Float> net: Network<T>
    }

    solve_methods!(<T: Float>);

    /// γ: how many parameters the data determines, rather than the penalty. If it is close to the
    /// number that the network has, a larger network may fit better. If it is close to two thirds of
    /// the number of errors, more rows would. `None` before an epoch under
    /// [Bayesian regularisation](Self::bayesian_regularization).
    pub fn effective_parameters(&self) -> Option<f64> {
        Some(self.state.evidence?.effective_parameters)
    }

    /// The [L2 penalty](Self::l2) that was given, or that Bayesian regularisation has chosen.
    pub fn get_l2(&self) -> f64 {
        self.state.evidence.filter(|_| self.bayesian).map_or(self.l2, |evidence| evidence.l2)
    }

    /// Forgets all training, so that it can start on another network. Settings stay.
    pub fn reset(&mut self) {
        (self.sizes, self.state, self.unfinished) = Default::default();
    }

    fn validate(&self) -> Result<()> {
        check::not_negative("L2 penalty", self.get_l2())?;
        self.state.damping.map_or(Ok(()), |damping| check::not_negative("damping", damping))?;
        if self.bayesian && self.l2 != 0. {
            return Err(Error::Incompatible(
                "Bayesian regularisation chooses the L2 penalty: set one or the other".into(),
            ));
        }
        Ok(())
    }
}

impl<T: Float> Fit<'_, LevenbergMarquardt, Network<T>, T> {
    /// Trains the network.
    ///
    /// # Errors
    /// As [`LevenbergMarquardt::fit`].
    pub fn run(self) -> Result<History> {
        // Its derivatives are dense, so sparse rows would save nothing.
        let x = self.x.matrix()?;
        Fit { x: x.samples(), ..self }.run_on_matrix()
    }

    fn run_on_matrix(self) -> Result<History> {
        let mut rows = Rows::new(&self, (Loss::MeanSquaredError, None), self.trainer.threads)?;
        let sample = self.trainer.bayesian.then(|| Sample::of(&rows.job, rows.outputs));
        self.into_frame().minimize(Data::Rows(&rows.jobs()), &mut rows, sample)
    }
}

impl<T: Float> Solve<'_, LevenbergMarquardt, T> {
    /// Trains the network.
    ///
    /// # Errors
    /// As [`LevenbergMarquardt::solve`].
    pub fn run(self) -> Result<History> {
        if self.frame.trainer.bayesian {
            let message = "Bayesian regularisation reads the errors as noise of one size, which the residuals of conditions are not: set l2 instead";
            return Err(Error::Incompatible(message.into()));
        }
        let mut equations = self.equations(None, self.frame.trainer.threads)?;
        let result = self.frame.minimize(equations.data(), &mut equations, None);
        result.map_err(|error| equations.explain(error))
    }
}

impl<T: Float> NetworkRun<'_, LevenbergMarquardt, T> {
    /// There is a `sample` under Bayesian regularisation.
    fn minimize(
        mut self,
        data: Data<T>,
        problem: &mut impl Residuals<T>,
        sample: Option<Sample>,
    ) -> Result<History> {
        let stop = self.trainer.stop;
        stop.validate(data.has_validation())?;
        self.trainer.validate()?;
        let mut solver = Solver::new(problem, self.model, sample)?;
        self.admit(data)?;
        self.trainer.sizes.claim(self.model)?;
        self.repeat(&mut None, data, (stop, Aim::Adapt), |trainer, net, conditions| {
            solver.epoch(trainer, net, conditions).unwrap_or(Outcome::FAILED)
        })
    }
}
