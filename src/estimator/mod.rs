//! Models that take a table as it is: [`Classifier`] and [`Regressor`].
//!
//! Both wrap an `ensemble`: `features` and each member's `embedding` turn a row into inputs, several networks answer, and their
//! mean is scaled back. `settings` holds what the user chose, and `recipe` fills in the rest from the
//! table's size. `cases` decides what counts as one observation, and `holdout` which of those each
//! `member` goes without. `training` takes the members through the epochs in `lockstep`, and
//! `selection` keeps those whose `style` suits the table. The held-out rows then calibrate each
//! `probability`, or the `spread` of the errors, which holds within the model's `territory`.

mod batches;
mod cases;
mod classifier;
mod column;
pub(crate) mod embedding;
pub(crate) mod ensemble;
mod explain;
pub(crate) mod features;
mod fit;
mod holdout;
pub(crate) mod layout;
pub(crate) mod link;
mod lockstep;
mod member;
mod online;
mod prediction;
mod probability;
pub(crate) mod ramps;
pub(crate) mod reading;
pub(crate) mod recipe;
pub(crate) mod regressor;
mod rivals;
mod rows;
mod selection;
pub(crate) mod served;
pub(crate) mod settings;
mod shapley;
mod shuffle;
mod solver;
pub(crate) mod spread;
mod style;
mod surgery;
#[cfg(feature = "csv")]
mod table;
pub(crate) mod territory;
mod training;

pub use classifier::{Classifier, ClassifierBuilder};
pub use fit::EstimatorFit;
pub use prediction::EstimatorWorkspace;
pub use regressor::{Regressor, RegressorBuilder};
pub use shapley::Explanation;
pub use solver::Solver;
#[cfg(feature = "csv")]
pub use table::TableFit;
