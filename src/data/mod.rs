//! Preparing data, and finding out how well a model does on rows that it has not seen.
//!
//! | to | use |
//! |---|---|
//! | hold rows out | [`Split`], [`Folds`], [`copies`] |
//! | score and compare settings | [`cross_validate`], [`search`] |
//! | make a network's inputs and targets | [`StandardScaler`], [`encode_labels`], [`one_hot`], [`lagged_windows`] |
//! | read a delimited file (feature `csv`) | `Table`, `CsvReader` |

#[cfg(feature = "csv")]
pub(crate) mod cell;
#[cfg(feature = "csv")]
mod csv;
mod encode;
mod folds;
mod groups;
mod parallel;
mod scale;
pub(crate) mod schema;
mod search;
mod split;
#[cfg(feature = "csv")]
mod table;
mod windows;

#[cfg(feature = "csv")]
pub use self::csv::CsvReader;
pub use encode::{encode_labels, one_hot};
pub use folds::Folds;
pub use groups::copies;
pub use scale::StandardScaler;
pub use schema::{DatePart, LeftOut, Role, Schema};
#[cfg(feature = "csv")]
pub use schema::{Finding, Report, Surprise, Value};
pub use search::{FoldScores, Search, cross_validate, search};
pub use split::Split;
#[cfg(feature = "csv")]
pub use table::{Skipped, Table};
pub use windows::lagged_windows;
