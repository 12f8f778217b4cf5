//! `Lbfgs` and `LevenbergMarquardt`, and training on derivatives.

#[macro_use]
mod shared;

mod coefficients;
mod conditions;
mod derivatives;
mod lbfgs;
#[cfg(feature = "linalg")]
mod levenberg_marquardt;
