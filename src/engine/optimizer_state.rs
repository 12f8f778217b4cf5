//! What a trainer brings to a step, and what it gets back from one that fails.

use crate::float::Float;
use crate::kernel::formula::dropout::Dropout;
use crate::kernel::formula::update::Span;
use crate::kernel::{Parameters, Update};

/// The trainer's side of an epoch.
pub trait Plan {
    /// The next step's update. Draws a new `dropout_key` if there is dropout.
    fn next_step(&mut self, dropout_key: &mut u64) -> Update;

    /// Whether every step is the same as the first, so that it need not be asked again.
    fn is_steady(&self) -> bool;

    /// Whether each step only subtracts the rate times the gradient.
    fn is_plain_descent(&self) -> bool;
}

/// A step in which something stopped being finite. The parameters are finite even then.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Diverged {
    /// The step has changed nothing.
    BeforeUpdate,
    /// It has changed some parameters, and some of the optimizer's state.
    InUpdate,
}

/// The next step's update. It draws new masks for `dropout`.
#[inline(always)]
pub fn next_step(plan: &mut dyn Plan, dropout: &mut Option<Dropout>) -> Update {
    plan.next_step(dropout.as_mut().map_or(&mut 0, |dropout| &mut dropout.key))
}

/// Lets a step go on only if its loss is finite.
#[inline(always)]
pub fn finite(loss: f64) -> Result<f64, Diverged> {
    if loss.is_finite() { Ok(loss) } else { Err(Diverged::BeforeUpdate) }
}

/// What an optimizer remembers: for each tensor, as many like it as its formula needs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OptimizerState<T: Float>(pub Vec<Vec<Parameters<T>>>);

/// A tensor's values beside the optimizer's states for them.
#[inline(always)]
pub fn span<'a, T: Float>(weights: &'a mut [T], states: &'a mut [Parameters<T>]) -> Span<'a, T> {
    let states: [&mut [T]; 2] = match states {
        [] => [&mut [], &mut []],
        [only] => [&mut only.values, &mut []],
        [first, second, ..] => [&mut first.values, &mut second.values],
    };
    Span { weights, states }
}
