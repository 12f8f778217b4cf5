//! What a classifier and a regressor both are: offsets + scales · link(the mean of some networks).

use std::fmt;

use ndarray::aview1;

use super::embedding::Embeddings;
use super::features::Features;
use super::link::Link;
use super::prediction::Model;
use super::reading::Origin;
use super::recipe::Descent;
use super::regressor::Errors;
use super::served::Served;
use super::territory::Territory;
use crate::activation::Activation;
use crate::check;
use crate::data::Schema;
use crate::error::{Error, Result};
use crate::history::History;
use crate::loss::Loss;
use crate::network::Network;
use crate::train::Backprop;

#[derive(Clone, Debug, PartialEq)]
pub struct Ensemble {
    pub features: Features,
    /// At least one, all of one shape, each with a `Linear` output layer.
    pub networks: Served,
    /// One for each network.
    pub embeddings: Vec<Embeddings>,
    pub offsets: Vec<f64>,
    /// For a regressor, each target's deviation; for a classifier, the inverse temperature.
    pub scales: Vec<f64>,
    pub origin: Origin,
    /// The columns of the table that it was fitted on, if it was.
    pub schema: Option<Schema>,
    /// Accuracy or R² on the held-out rows.
    pub score: Option<f64>,
    /// A regressor's errors on the held-out rows, and where those hold.
    pub errors: Option<Errors>,
    pub territory: Option<Territory>,
    /// For each output, whether no target has been below 0.
    pub never_negative: Vec<bool>,
    /// Under the logarithmic link, the mean of the networks past which the outputs grow linearly.
    pub ceiling: f64,
    /// What `fit` chose by itself, a line each.
    pub choices: Vec<String>,
    pub history: History,
    pub seed: u64,
    pub descent: Descent,
    /// Each network's optimizer, from the first `partial_fit` on.
    pub trainers: Vec<Backprop<f32>>,
    /// The calls of `partial_fit` so far.
    pub updates: u64,
}

impl Ensemble {
    pub fn new(
        features: Features,
        networks: Vec<Network<f32>>,
        descent: Descent,
        history: History,
        seed: u64,
    ) -> Self {
        let outputs = networks[0].outputs();
        Self {
            features,
            embeddings: vec![Embeddings::default(); networks.len()],
            networks: networks.into(),
            origin: Origin::Matrix,
            offsets: vec![0.; outputs],
            scales: vec![1.; outputs],
            schema: None,
            score: None,
            errors: None,
            territory: None,
            never_negative: vec![false; outputs],
            ceiling: 0.,
            choices: Vec::new(),
            history,
            seed,
            descent,
            trainers: Vec::new(),
            updates: 0,
        }
    }

    pub fn outputs(&self) -> usize {
        self.offsets.len()
    }

    pub fn model(&self) -> Model<'_> {
        (&self.features, &self.networks, &self.embeddings)
    }

    pub fn link(&self) -> Link {
        Link::of(self.descent.loss)
    }

    /// The scaled target for which the networks' `mean` stands.
    pub fn linked(&self, mean: f64) -> f64 {
        self.link().apply(mean, self.ceiling)
    }

    /// The largest gap between the scaled targets for which two rows of means stand.
    pub fn distance(&self, means: &[f32], others: &[f32]) -> f64 {
        let pairs = means.iter().zip(others).zip(&self.scales).filter(|(_, scale)| **scale > 0.);
        let gaps = pairs.map(|((&a, &b), _)| (self.linked(a.into()) - self.linked(b.into())).abs());
        gaps.fold(0., f64::max)
    }

    #[inline]
    pub fn validate(&self) -> Result<()> {
        self.features.validate()?;
        self.validate_origin()?;
        check::not_empty("networks", self.networks.len())?;
        check::count("sets of embeddings", self.embeddings.len(), self.networks.len())?;
        self.embeddings.iter().try_for_each(|own| own.validate(&self.features.bags))?;
        for network in self.networks.iter() {
            check::count("network inputs", network.inputs(), self.features.width())?;
            check::count("network outputs", network.outputs(), self.outputs())?;
            let sizes = |network: &Network| {
                network.layers().iter().map(|layer| layer.outputs()).collect::<Vec<_>>()
            };
            if network.output_activation() != Activation::Linear
                || network.stages.iter().count() != network.layers().len()
                || sizes(network) != sizes(&self.networks[0])
            {
                let message = "an estimator's networks must have one shape, and Linear outputs";
                return Err(Error::Incompatible(message.into()));
            }
        }
        check::finite_list("output offsets", &aview1(&self.offsets), self.outputs())?;
        check::finite_list("output scales", &aview1(&self.scales), self.outputs())?;
        self.scales.iter().try_for_each(|&scale| check::not_negative("output scale", scale))?;
        let (columns, outputs) = (self.features.columns(), self.outputs());
        self.errors.iter().try_for_each(|errors| errors.validate(columns, outputs))?;
        self.territory.iter().try_for_each(|territory| territory.validate(columns))?;
        check::count("signs of the targets", self.never_negative.len(), outputs)?;
        check::setting("ceiling", self.ceiling, self.ceiling.abs() < 100., "between -100 and 100")?;
        if !self.trainers.is_empty() {
            check::count("trainers", self.trainers.len(), self.networks.len())?;
        }
        check::at_least_one("batch size", self.descent.batch_size)?;
        if self.descent.loss == Loss::Gaussian {
            return Err(Error::setting(
                "loss",
                Loss::Gaussian,
                "a loss with one output for each target",
            ));
        }
        self.descent.loss.validate(Activation::Linear, self.outputs())
    }
}

impl fmt::Display for Ensemble {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (network, count) = (&self.networks[0], self.networks.len());
        write!(f, "{count} network{} of {}", if count == 1 { "" } else { "s" }, network.inputs())?;
        network.layers().iter().try_for_each(|layer| write!(f, "-{}", layer.outputs()))?;
        self.score.map_or(Ok(()), |score| write!(f, ", validation score {score:.4}"))?;
        self.choices.iter().try_for_each(|choice| write!(f, "\n{choice}"))?;
        let mut left_out = self.schema.iter().flat_map(Schema::left_out);
        left_out.try_for_each(|(name, reason)| write!(f, "\nleft out {name}: {reason}"))
    }
}

/// The methods that both estimators pass on to their field `ensemble`.
macro_rules! shared_methods {
    () => {
        /// The number of feature columns; for a table, of those that `encode` gives.
        pub fn features(&self) -> usize {
            self.ensemble.given_columns()
        }

        /// How the columns of its table became features; `None` if it was fitted on an array.
        pub fn schema(&self) -> Option<&crate::data::Schema> {
            self.ensemble.schema.as_ref()
        }

        /// The networks that are averaged. Their inputs and outputs are in the model's own scales.
        pub fn networks(&self) -> &[crate::network::Network<f32>] {
            &self.ensemble.networks
        }

        /// The record of `fit`, in the model's own scales. A training loss is the mean over all the
        /// networks; a validation loss is that of the best styles, after calibration.
        pub fn history(&self) -> &crate::history::History {
            &self.ensemble.history
        }

        /// The seed that was given or drawn.
        pub fn seed(&self) -> u64 {
            self.ensemble.seed
        }

        /// The [`score`](Self::score) on the rows that were held out in `fit`, or given to
        /// [`calibrate`](Self::calibrate). `None` if there were none, or after
        /// [`partial_fit`](Self::partial_fit).
        ///
        /// It is slightly optimistic, as the same rows chose the epoch and the styles, and
        /// slightly pessimistic, as each row is predicted only by the networks that did not train on it.
        pub fn validation_score(&self) -> Option<f64> {
            self.ensemble.score
        }

        /// Scratch memory for [`predict_row`](Self::predict_row).
        pub fn workspace<T: crate::float::Float>(&self) -> crate::estimator::EstimatorWorkspace<T> {
            self.ensemble.workspace()
        }
    };
}
pub(super) use shared_methods;
