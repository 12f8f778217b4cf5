//! What the user has chosen. `recipe.rs` decides the rest.

use std::time::Duration;

use super::solver::Solver;
use crate::activation::Activation;
use crate::check;
use crate::error::{Error, Result};
use crate::loss::Loss;

const MOST_MEMBERS: usize = 256;
const MOST_BINS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub fast: bool,
    pub solver: Solver,
    pub layers: Option<Vec<usize>>,
    pub activation: Option<Activation>,
    pub members: Option<usize>,
    pub affine: Option<bool>,
    pub bins: Option<usize>,
    pub loss: Option<Loss>,
    pub rate: Option<f64>,
    pub weight_decay: Option<f64>,
    pub dropout: Option<f64>,
    pub label_smoothing: Option<f64>,
    pub batch_size: Option<usize>,
    pub epochs: Option<usize>,
    pub patience: Option<usize>,
    pub time_limit: Option<Duration>,
    pub validation_fraction: Option<f64>,
    pub seed: Option<u64>,
}

impl Settings {
    /// Whether the defaults are those of one small network.
    pub fn is_single(&self) -> bool {
        self.fast || self.solver != Solver::AdamW
    }

    /// Checks what the networks and trainers do not check themselves.
    pub fn validate(&self) -> Result<()> {
        self.solver.validate()?;
        let within = |name, value: Option<usize>, least, most| match value {
            Some(value) if value < least || value > most => {
                Err(Error::setting(name, value, format_args!("from {least} to {most}")))
            }
            _ => Ok(()),
        };
        within("number of members", self.members, 1, MOST_MEMBERS)?;
        within("number of bins", self.bins, 0, MOST_BINS)?;
        self.batch_size.map_or(Ok(()), |rows| check::at_least_one("batch size", rows))?;
        self.rate.map_or(Ok(()), |rate| check::positive("learning rate", rate))?;
        self.validation_fraction.map_or(Ok(()), |share| {
            check::setting(
                "validation fraction",
                share,
                (0.0..=0.5).contains(&share),
                "from 0 to 0.5",
            )
        })?;
        if self.affine == Some(true) && self.bins.is_some_and(|bins| bins > 1) {
            return Err(Error::Incompatible("bins are not affine: choose one or the other".into()));
        }
        let of_adam = [
            ("rate", self.rate.is_some()),
            ("weight_decay", self.weight_decay.is_some()),
            ("dropout", self.dropout.is_some()),
            ("label_smoothing", self.label_smoothing.is_some()),
            ("batch_size", self.batch_size.is_some()),
        ];
        let unused = of_adam.iter().find(|(_, set)| *set && self.solver != Solver::AdamW);
        if let Some((name, _)) = unused {
            let message = format!("{name} is a setting of AdamW, but another solver was chosen");
            return Err(Error::Incompatible(message));
        }
        match self.loss {
            None | Some(Loss::MeanSquaredError) => Ok(()),
            Some(loss @ Loss::Gaussian) => Err(Error::setting(
                "loss",
                loss,
                "a loss with one output for each target; `predict_interval` gives each row's spread",
            )),
            Some(loss) if self.solver.needs_squared_error() => {
                Err(Error::setting("loss", loss, "MeanSquaredError under Levenberg-Marquardt"))
            }
            Some(loss @ Loss::CrossEntropy) => {
                Err(Error::setting("loss", loss, "a loss for regression"))
            }
            Some(loss) => loss.validate(Activation::Linear, 1),
        }
    }
}

/// Setters that put `Some(value)` in a builder's field `settings`.
macro_rules! optional_setters {
    ($($(#[$doc:meta])* $name:ident($value:ident: $type:ty);)+) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $value: $type) -> Self {
            self.settings.$name = Some($value);
            self
        }
    )+};
}
pub(super) use optional_setters;

/// The setters that both builders have.
macro_rules! shared_setters {
    () => {
        /// The neurons in each hidden layer; none makes a linear model. Default: two or three
        /// layers, by the table's size.
        pub fn layers(mut self, neurons: impl IntoIterator<Item = usize>) -> Self {
            self.settings.layers = Some(neurons.into_iter().collect());
            self
        }

        /// How the networks are trained: pass a [`Lbfgs`](crate::Lbfgs) or a `LevenbergMarquardt`.
        /// Default: [`Solver::AdamW`](crate::Solver::AdamW).
        pub fn solver(mut self, solver: impl Into<crate::estimator::Solver>) -> Self {
            self.settings.solver = solver.into();
            self
        }

        crate::estimator::settings::optional_setters! {
            /// The hidden layers' function. Default: `Gelu`, but `Relu` in the focused style.
            activation(activation: crate::activation::Activation);
            /// How many networks are trained, from 1 to 256. They take turns at three styles, and
            /// those whose style does not help on the held-out rows are dropped; in the fast preset
            /// all are alike, and kept. Default: from 15 for short tables to 6 for long ones.
            members(networks: usize);
            /// Whether features are only shifted and scaled, with no softening of outliers and no
            /// bins. Default: no, but yes in the fast preset.
            affine(affine: bool);
            /// The most quantile bins in each feature's piecewise-linear code, up to 256; 0 or 1
            /// leaves the code out. Default: by the table's size.
            bins(bins: usize);
            /// AdamW's highest learning rate, above 0. The rate warms up to it, then falls to 0.
            /// Default: 0.006, or 0.01 in the fast preset.
            rate(rate: f64);
            /// AdamW's λ, 0 or more. Default: 0.1; less in runs of over 7,000 steps, and more for a rare class.
            weight_decay(lambda: f64);
            /// As [`Backprop::dropout`](crate::Backprop::dropout). Default: 0.05 for a classifier. A
            /// regressor's falls from 0.1 to 0 during the run, and the fast preset has none.
            dropout(rate: f64);
            /// The rows in each of AdamW's steps, 1 or more. Default: by the table's size.
            batch_size(rows: usize);
            /// The passes over the table, 1 or more. The networks of the epoch with the lowest
            /// validation loss are kept; or, for several networks on the model's own folds, the last
            /// ones if they are within a standard error of that. Default: by the table's size, and
            /// fewer if the networks clearly overfit.
            epochs(epochs: usize);
            /// Stops after this many epochs in a row without a new lowest validation loss.
            /// Default: none. Unless you set this or `epochs`, a run ends once a third of it is done and
            /// the later half of its epochs were all clearly worse than the best.
            patience(epochs: usize);
            /// Ends training after about this long. The learning rate falls sooner to suit, so the
            /// result depends on the machine's speed. Default: none, and no clock is read.
            time_limit(limit: std::time::Duration);
            /// The share of the rows, from 0 to 0.5, that each network is scored on instead of
            /// trained on; it is rounded to 1/k, for k folds. With 0 there is no validation score,
            /// calibration or interval. Your own [validation data](crate::EstimatorFit::validation)
            /// replaces it. Default: less for longer tables, and 0 below 10 rows.
            validation_fraction(share: f64);
            /// Makes the model the same on every run, for any number of threads. Default: a fresh
            /// seed, which the model's `seed` tells.
            seed(seed: u64);
        }
    };
}
pub(super) use shared_setters;
