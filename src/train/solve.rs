//! A run on conditions, in place of inputs and targets.

use super::diagnosis::explain;
use super::epochs::Outcome;
use super::network_run::{Data, NetworkRun};
use super::observer::{Callback, Control, Epoch, Observer};
use crate::check;
use crate::condition::Condition;
use crate::condition::system::{Picks, Sums, System};
use crate::error::{Error, Result, in_validation};
use crate::float::Float;
use crate::history::History;
use crate::loss::Loss;
use crate::network::Network;

/// A run of trainer `R` on [`Condition`]s that has not started, from a trainer's
/// `prepare_conditions`. Add observers or validation; then call `run`.
#[must_use = "nothing is trained until `run` is called"]
pub struct Solve<'a, R, T: Float> {
    pub(super) frame: NetworkRun<'a, R, T>,
    conditions: &'a [Condition<'a>],
    validation: Option<&'a [Condition<'a>]>,
}

impl<'a, R, T: Float> Solve<'a, R, T> {
    /// If it `resumes`, it takes up the trainer's unfinished run.
    pub(crate) fn new(
        trainer: &'a mut R,
        model: &'a mut Network<T>,
        conditions: &'a [Condition<'a>],
        resumes: bool,
    ) -> Self {
        let frame = NetworkRun { trainer, model, run: Default::default(), resumes };
        Self { frame, conditions, validation: None }
    }

    /// Adds an observer. Pass `&mut observer` to keep it.
    pub fn observer(mut self, observer: impl Observer<R, Network<T>> + 'a) -> Self {
        self.frame.run.observers.push(Box::new(observer));
        self
    }

    /// Calls `callback` after each epoch. It returns nothing, or a [`Control`] that may stop the run.
    pub fn on_epoch<C: Into<Control>>(
        self,
        callback: impl FnMut(&Epoch<R, Network<T>>) -> C + 'a,
    ) -> Self {
        self.observer(Callback(callback))
    }

    /// Conditions that are scored at all their points after each epoch, but not learned from: the
    /// same equation at other points, say, or [known values](Condition::values).
    pub fn validation(self, conditions: &'a [Condition<'a>]) -> Self {
        Self { validation: Some(conditions), ..self }
    }

    /// The checked conditions, for a trainer that has these settings.
    pub(super) fn equations(
        &self,
        loss: Option<Loss>,
        threads: Option<usize>,
    ) -> Result<Equations<'a, T>> {
        if let Some(loss) = loss.filter(|&loss| loss != Loss::MeanSquaredError) {
            return Err(Error::setting(
                "loss",
                loss,
                "MeanSquaredError or none, as conditions square their residuals",
            ));
        }
        let thread_limit = threads.unwrap_or(usize::MAX);
        check::at_least_one("number of threads", thread_limit)?;
        let system = |conditions| System::new(conditions, self.frame.model, thread_limit);
        let in_use = |condition: &Condition| match condition.redraw {
            Some((count, _)) => (0..count).collect(),
            None => condition.all_rows(),
        };
        let with_rows =
            |held: System<'a, T>| (held.conditions.iter().map(Condition::all_rows).collect(), held);
        Ok(Equations {
            system: system(self.conditions)?,
            validation: in_validation(self.validation.map(system))?.map(with_rows),
            picks: self.conditions.iter().map(in_use).collect(),
            means: vec![f64::NAN; self.conditions.len()],
            fault: None,
        })
    }
}

/// Conditions in the course of a run.
pub struct Equations<'a, T: Float> {
    pub system: System<'a, T>,
    /// The points in use.
    pub picks: Vec<Vec<usize>>,
    /// Each condition's mean square in the latest pass.
    pub means: Vec<f64>,
    validation: Option<(Vec<Vec<usize>>, System<'a, T>)>,
    /// Why the latest pass failed, if it did, or why an earlier one did if that [`is_fatal`].
    fault: Option<Error>,
}

impl<'a, T: Float> Equations<'a, T> {
    pub fn data(&self) -> Data<'a, T> {
        Data::Conditions(
            self.system.conditions,
            self.validation.as_ref().map(|(_, held)| held.conditions),
        )
    }

    /// The loss that goes with `means`.
    pub fn loss(&self) -> f64 {
        System::<T>::loss(self.system.conditions, &self.means)
    }

    /// [`System::pass`] on a `batch`, or on all the points in use. `None` if a residual fails.
    pub fn pass(
        &mut self,
        net: &Network<T>,
        batch: Option<&Picks>,
        slopes_of: Option<&Network<T>>,
    ) -> Option<&Sums<T>> {
        let result = self.system.pass(net, batch.unwrap_or(&self.picks), slopes_of);
        let sums = note(result, &mut self.fault)?;
        self.means.clone_from(&sums.means);
        Some(sums)
    }

    /// Takes up the points of the conditions' `histories`, and draws those that are due. Returns
    /// whether any were drawn, or `None` if a residual fails.
    pub fn begin_epoch(&mut self, net: &Network<T>, histories: &mut Vec<History>) -> Option<bool> {
        let (conditions, mut has_drawn) = (self.system.conditions, false);
        histories.resize_with(conditions.len(), History::default);
        for (index, (condition, history)) in conditions.iter().zip(histories).enumerate() {
            let Some((count, every)) = condition.redraw else { continue };
            let (epochs, drawn) = (history.epochs(), &mut history.drawn);
            // They may have been read from a file.
            let fits =
                drawn.len() == count && drawn.iter().all(|&row| row < condition.points.nrows());
            if epochs.is_multiple_of(every) || !fits {
                let seed = (epochs as u64) << 16 | index as u64;
                *drawn = note(self.system.draw(net, index, count, seed), &mut self.fault)?;
                has_drawn = true;
            }
            self.picks[index].clone_from(drawn);
        }
        Some(has_drawn)
    }

    /// The report on an epoch that left `net` with `means`, which go into the `histories`.
    pub fn end_epoch(&mut self, net: &Network<T>, histories: &mut [History]) -> Outcome {
        if is_fatal(&self.fault) {
            return Outcome::FAILED;
        }
        let validation_loss = self.validation.as_mut().map(|(rows, held)| {
            let conditions = held.conditions;
            let result =
                held.pass(net, rows, None).map_err(|error| Error::Validation(Box::new(error)));
            note(result, &mut self.fault)
                .map_or(f64::NAN, |sums| System::<T>::loss(conditions, &sums.means))
        });
        let loss = self.loss();
        if loss.is_finite() && validation_loss.is_none_or(f64::is_finite) {
            histories
                .iter_mut()
                .zip(&self.means)
                .for_each(|(history, &mean)| history.losses.push(mean));
        }
        Outcome { loss, validation_loss, ..Outcome::default() }
    }

    /// Gives a divergence the condition and the point at which it showed.
    pub fn explain(&mut self, error: Error) -> Error {
        match self.fault.take() {
            Some(fault) => explain(error, || Some(format!("training broke down: {fault}"))),
            None => error,
        }
    }
}

/// A solver steps around a residual that is not finite, but a wrong index is a mistake to report.
#[inline]
fn is_fatal(fault: &Option<Error>) -> bool {
    matches!(fault, Some(Error::Condition { not_finite: false, .. }))
}

/// The value of `result`. Its error, or that it has none, goes to `fault`.
fn note<V>(result: Result<V>, fault: &mut Option<Error>) -> Option<V> {
    if is_fatal(fault) {
        return None;
    }
    *fault = None;
    result.map_err(|error| *fault = Some(error)).ok()
}

/// The methods by which a trainer takes conditions. It takes their type parameters.
macro_rules! solve_methods {
    (<$($parameter:ident: $bound:path),*>) => {
        /// Trains `net`, and its [coefficients](crate::NetworkBuilder::coefficients), to meet the
        /// `conditions`. The loss is the sum of their mean squared residuals, each times its weight.
        /// Penalties leave the coefficients alone.
        ///
        /// # Errors
        /// - If a [condition](crate::Error::Condition) has bad points or data, reads an index that is
        ///   out of range or a derivative that the network cannot give, or has a residual that is
        ///   not finite at the first weights.
        /// - If a setting is invalid or has no meaning for conditions, such as another loss.
        /// - As [`fit`](Self::fit), if the trainer is of another network or training diverges.
        pub fn solve<$($parameter: $bound),*>(
            &mut self,
            net: &mut crate::network::Network<T>,
            conditions: &[crate::condition::Condition],
        ) -> crate::error::Result<crate::history::History> {
            self.prepare_conditions(net, conditions).run()
        }

        /// As [`solve`](Self::solve), but lets you add observers or validation to the run first.
        pub fn prepare_conditions<'a, $($parameter: $bound),*>(
            &'a mut self,
            net: &'a mut crate::network::Network<T>,
            conditions: &'a [crate::condition::Condition<'a>],
        ) -> crate::train::Solve<'a, Self, T> {
            crate::train::Solve::new(self, net, conditions, false)
        }

        /// Trains `net` on targets `y` and on their derivatives by the inputs. A row of `jacobians`
        /// has those of output 0 by each input, then those of output 1, and so on.
        ///
        /// It solves [`Condition::values`](crate::Condition::values) and
        /// [`Condition::gradients`](crate::Condition::gradients), in that order.
        ///
        /// # Errors
        /// As [`solve`](Self::solve).
        pub fn fit_with_gradients<'a, $($parameter: $bound),*>(
            &mut self,
            net: &mut crate::network::Network<T>,
            x: &(impl crate::inputs::Inputs<T> + ?Sized),
            y: impl Into<crate::targets::Targets<'a, T>>,
            jacobians: impl Into<crate::targets::Targets<'a, T>>,
        ) -> crate::error::Result<crate::history::History> {
            use crate::condition::Condition;
            let values = Condition::values(x, y).name("values");
            self.solve(net, &[values, Condition::gradients(x, jacobians).name("gradients")])
        }
    };
}
pub(super) use solve_methods;
