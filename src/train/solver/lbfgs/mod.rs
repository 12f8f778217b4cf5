//! Limited-memory BFGS: gradient descent, bent by what the latest steps showed of the curvature.

mod line_search;
pub(crate) mod steps;

use ndarray::Array1;

use self::line_search::Probe;
use self::steps::Steps;
use super::problem::{Problem, Rows, penalized, penalty, try_out};
use crate::check;
use crate::error::Result;
use crate::float::Float;
use crate::history::History;
use crate::loss::Loss;
use crate::network::Network;
use crate::train::epochs::{Aim, Outcome, StopRules, stop_setters};
use crate::train::fit::loss_with;
use crate::train::network_run::{Data, NetworkRun};
use crate::train::resume::{Unfinished, keeps_run};
use crate::train::sizes::Sizes;
use crate::train::solve::{Solve, solve_methods};
use crate::train::{Fit, fit_methods};

/// Trains a [`Network`] by limited-memory BFGS, on any loss. There is no learning rate to choose.
///
/// An epoch is one step on all the rows:
/// 1. The latest steps s, and the changes y that they made in the gradient g, give an estimate B of
///    the inverse Hessian.
/// 2. A search along −B g finds a point that meets the strong Wolfe conditions: the loss has fallen
///    by at least 1e-4 of what the slope promised, and the slope has flattened to 0.9 of what it was.
///
/// An epoch's loss is taken after its step. The run has [converged](crate::StopReason::Converged)
/// when no step along −g lowers the loss. That comes early at kinks, such as those of `Relu` and
/// `MeanAbsoluteError`, and in `f32` when the gain of a step is lost in rounding. The trainer keeps
/// its steps, so a second [`fit`](Self::fit) goes on as if the first had never stopped.
///
/// ```
/// use feedforward::prelude::*;
///
/// let (x, y) = (array![[0.], [1.], [2.]], array![1., 3., 5.]);
/// let mut net = Network::<f64>::builder(1).layer(1, Activation::Linear).seed(0).build()?;
/// Lbfgs::new().target_loss(1e-20).fit(&mut net, &x, &y)?;
/// approx::assert_abs_diff_eq!(net.parameters(), array![2., 1.], epsilon = 1e-9);
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Lbfgs {
    pub(crate) loss: Option<Loss>,
    pub(crate) memory: Option<usize>,
    pub(crate) l2: f64,
    pub(crate) threads: Option<usize>,
    pub(crate) stop: StopRules,
    pub(crate) sizes: Sizes,
    pub(crate) steps: Steps,
    pub(crate) unfinished: Option<Box<Unfinished>>,
}

keeps_run!([] Lbfgs);

impl Default for Lbfgs {
    fn default() -> Self {
        Self::new()
    }
}

impl Lbfgs {
    /// With the default settings.
    pub fn new() -> Self {
        Self {
            loss: None,
            memory: None,
            l2: 0.,
            threads: None,
            stop: StopRules::after(1000),
            sizes: Sizes::default(),
            steps: Steps::default(),
            unfinished: None,
        }
    }

    /// Default: `CrossEntropy` for a `Softmax` or `LogSoftmax` output, otherwise `HalfSquaredError`.
    pub fn loss(self, loss: Loss) -> Self {
        Self { loss: Some(loss), ..self }
    }

    /// How many of the latest steps to remember, 1 or more. Each takes 16 bytes per parameter.
    /// Default: one for every 20 rows, from 10 to 100, and above 10 only as many as fit in 128 MiB.
    pub fn memory(self, steps: usize) -> Self {
        Self { memory: Some(steps), ..self }
    }

    stop_setters!(1000, patience);
    solver_setters!();

    fit_methods! {
        /// # Errors
        /// - If the data is empty, not finite or of the wrong shape, or a label is out of range.
        /// - If a setting is invalid, the loss does not suit the output layer, or a layer is `Step` or
        ///   `Sign`.
        /// - If the trainer has been used on a network of another shape and not [`reset`](Self::reset).
        /// - If the loss or its gradient [overflows](crate::Error::Diverged) at the first weights.
        <T: Float> net: Network<T>
    }

    solve_methods!(<T: Float>);

    /// Forgets all training, so that it can start on another network. Settings stay.
    pub fn reset(&mut self) {
        (self.sizes, self.steps, self.unfinished) = Default::default();
    }

    /// Each remembered step's s and y, oldest first, which a checkpoint stores as tensors.
    #[cfg(feature = "safetensors")]
    pub(crate) fn lists_mut(&mut self) -> impl Iterator<Item = &mut Array1<f64>> {
        self.steps.lists_mut()
    }

    /// A lower point than `here`, if one can be found.
    fn step<T: Float>(
        &mut self,
        (problem, trial): (&mut impl Problem<T>, &mut Network<T>),
        here: &Point,
    ) -> Option<Point> {
        let mut search = |direction: Array1<f64>| {
            let probe = |length, point: &Point| Probe {
                length,
                value: point.value,
                slope: point.gradient.dot(&direction),
            };
            line_search::strong_wolfe(probe(0., here), T::epsilon().wide(), |length| {
                let parameters = try_out(trial, &(&direction * length + &here.parameters))?;
                let point = Point::of(problem, trial, parameters, self.l2)?;
                Some((probe(length, &point), point))
            })
        };
        let next = self.steps.direction(&here.gradient).and_then(&mut search).or_else(|| {
            self.steps = Steps::default();
            search(here.steepest_descent())
        })?;

        // Using a step costs about what the gradient of five rows does.
        let affordable = (problem.rows() / 20).min((1 << 23) / here.parameters.len());
        self.steps.remember(
            &next.parameters - &here.parameters,
            &next.gradient - &here.gradient,
            self.memory.unwrap_or(affordable.clamp(10, 100)),
        );
        Some(next)
    }
}

impl<'a, T: Float> Fit<'a, Lbfgs, Network<T>, T> {
    loss_with!();

    /// Trains the network.
    ///
    /// # Errors
    /// As [`Lbfgs::fit`].
    pub fn run(mut self) -> Result<History> {
        let loss = self.trainer.loss.unwrap_or(Loss::default_for(self.model.output_activation()));
        let own_loss = self.own_loss.take();
        let mut rows = Rows::new(&self, (loss, own_loss.as_deref()), self.trainer.threads)?;
        self.into_frame().minimize(Data::Rows(&rows.jobs()), &mut rows)
    }
}

impl<T: Float> Solve<'_, Lbfgs, T> {
    /// Trains the network.
    ///
    /// # Errors
    /// As [`Lbfgs::solve`].
    pub fn run(self) -> Result<History> {
        let mut equations = self.equations(self.frame.trainer.loss, self.frame.trainer.threads)?;
        let result = self.frame.minimize(equations.data(), &mut equations);
        result.map_err(|error| equations.explain(error))
    }
}

impl<T: Float> NetworkRun<'_, Lbfgs, T> {
    fn minimize(mut self, data: Data<T>, problem: &mut impl Problem<T>) -> Result<History> {
        let Lbfgs { memory, l2, stop, .. } = *self.trainer;
        stop.validate(data.has_validation())?;
        check::not_negative("L2 penalty", l2)?;
        memory.map_or(Ok(()), |steps| check::at_least_one("number of remembered steps", steps))?;
        self.admit(data)?;
        self.trainer.sizes.claim(self.model)?;
        self.trainer.steps.validate(self.model.learned_count())?;

        // Steps are tried on a copy, so that the user's network only ever holds accepted ones.
        let (mut here, mut trial) = (None, self.model.clone());
        self.repeat(&mut None, data, (stop, Aim::Adapt), |trainer, net, conditions| {
            let Some(has_changed) = problem.prepare(net, conditions) else {
                return Outcome::FAILED;
            };
            if here.is_none() || has_changed {
                here = Point::of(problem, net, net.learned_in_units(), l2);
            }
            let Some(here) = &mut here else { return Outcome::FAILED };
            let next = trainer.step((problem, &mut trial), here);
            let converged = next.is_none();
            if let Some(next) = next {
                net.set_learned_in_units(&next.parameters).expect("they were tried out");
                *here = next;
            }
            Outcome { converged, ..problem.outcome(net, here.loss, conditions) }
        })
    }
}

struct Point {
    parameters: Array1<f64>,
    loss: f64,
    /// The loss and the penalty: what is minimised.
    value: f64,
    gradient: Array1<f64>,
}

impl Point {
    /// Of `net`, which has these parameters. `None` if anything overflows there.
    fn of<T: Float>(
        problem: &mut impl Problem<T>,
        net: &Network<T>,
        parameters: Array1<f64>,
        l2: f64,
    ) -> Option<Self> {
        let ((loss, mut gradient), weights) = (problem.gradient(net), penalized(net, &parameters));
        gradient.scaled_add(l2, &weights);
        let value = loss + penalty(l2, &weights);
        let finite = value.is_finite() && gradient.dot(&gradient).is_finite();
        finite.then_some(Self { parameters, loss, value, gradient })
    }

    /// A first step against the gradient. It has length 1, unless the slope then promises to remove
    /// more than the whole loss, or less than a thousandth of it.
    fn steepest_descent(&self) -> Array1<f64> {
        let square = self.gradient.dot(&self.gradient);
        let whole = self.value.abs() / square;
        &self.gradient * -square.sqrt().recip().min(whole).max(1e-3 * whole)
    }
}
