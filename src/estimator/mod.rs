//! Models that take a table as it is: [`Classifier`] and [`Regressor`].
//!
//! Both wrap an `ensemble`: `features` turn a row into inputs, several networks answer, and their
//! mean is scaled back. `settings` holds what the user chose, `recipe` fills in the rest from the
//! table's size, `training` takes each `member` through the epochs, and `selection` keeps those
//! whose `style` suits the table.

mod batches;
mod classifier;
mod column;
pub(crate) mod ensemble;
mod explain;
pub(crate) mod features;
mod fit;
mod holdout;
mod member;
mod online;
mod prediction;
mod probability;
mod recipe;
mod regressor;
mod rows;
mod selection;
mod settings;
mod solver;
mod style;
#[cfg(feature = "csv")]
mod table;
mod training;

pub use classifier::{Classifier, ClassifierBuilder};
pub use fit::EstimatorFit;
pub use prediction::EstimatorWorkspace;
pub use regressor::{Regressor, RegressorBuilder};
pub use solver::Solver;
