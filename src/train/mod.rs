//! The trainers, and the epoch loop that they share.

pub(crate) mod backprop;
mod delta_rule;
mod diagnosis;
pub(crate) mod epochs;
mod fit;
mod hebb_rule;
mod network_run;
mod observer;
mod perceptron_rule;
mod pocket;
pub(crate) mod resume;
pub(crate) mod rule;
pub(crate) mod sizes;
mod solve;
pub(crate) mod solver;
pub(crate) mod stop;

pub use backprop::Backprop;
pub use delta_rule::DeltaRule;
pub use fit::Fit;
pub(crate) use fit::fit_methods;
pub use hebb_rule::HebbRule;
pub(crate) use observer::Callback;
pub use observer::{Control, Epoch, Observer};
pub use perceptron_rule::PerceptronRule;
pub use solve::Solve;
pub use solver::*;
