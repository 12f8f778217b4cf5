//! The trainers, and the epoch loop that they share.

mod backprop;
mod delta_rule;
pub(crate) mod epochs;
mod fit;
mod hebb_rule;
mod observer;
mod perceptron_rule;
mod pocket;
mod rule;
mod sizes;
mod solver;

pub use backprop::Backprop;
pub use delta_rule::DeltaRule;
pub use fit::Fit;
pub(crate) use fit::fit_methods;
pub use hebb_rule::HebbRule;
pub(crate) use observer::Callback;
pub use observer::{Control, Epoch, Observer};
pub use perceptron_rule::PerceptronRule;
pub use solver::*;
