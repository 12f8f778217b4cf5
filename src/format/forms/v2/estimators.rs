//! Estimators and their builders.

use serde::{Deserialize, Serialize};

use crate::data::Schema;
use crate::estimator::{embedding, ensemble, features, reading, regressor, spread, territory};
use crate::format::forms::declare::form;
use crate::format::forms::v1::estimators::{self as v1, Descent, Ramps};
use crate::format::forms::version::Version;
use crate::history::History;
use crate::network::Network;
use crate::train::Backprop;

form! { struct Tail for features::Tail { column: u64, scale: f32 } }

form! {
    struct Features for features::Features {
        centers: Vec<f64>,
        factors: Vec<f64>,
        soften: bool,
        flagged: Vec<u64>,
        tails: Vec<Tail>,
        ramps: Ramps,
        bags: Vec<Bag>,
    }
}

form! {
    struct Bag for embedding::Bag {
        column: u64,
        known: Vec<u32>,
        factors: Vec<f32>,
        counts: Vec<f32>,
        width: u64,
        learned: u64,
        is_category: bool,
        pair: Option<(u64, u64)>,
    }
}

form! { struct Embeddings for embedding::Embeddings { tables: Vec<Vec<f32>> } }

form! { enum Origin for reading::Origin { Matrix, Table { most_indicators: u64 }, Sparse { columns: u64 } } }

form! { struct Spread for spread::Spread { features: Features, networks: Vec<Network<f32>> } }

form! { struct Errors for regressor::Errors { scores: Vec<Vec<f32>>, spread: Option<Spread>, caution: f64 } }

form! {
    struct Territory for territory::Territory {
        slopes: Vec<f32>,
        if_missing: Vec<f32>,
        lows: Vec<f32>,
        highs: Vec<f32>,
        margin: f32,
    }
}

form! {
    struct Ensemble for ensemble::Ensemble {
        features: Features,
        networks: Vec<Network<f32>>,
        embeddings: Vec<Embeddings>,
        offsets: Vec<f64>,
        scales: Vec<f64>,
        origin: Origin,
        schema: Option<Schema>,
        score: Option<f64>,
        errors: Option<Errors>,
        territory: Option<Territory>,
        never_negative: Vec<bool>,
        ceiling: f64,
        choices: Vec<String>,
        history: History,
        seed: u64,
        descent: Descent,
        trainers: Vec<Backprop<f32>>,
        updates: u64,
    }
}

form! { versioned struct Regressor { ensemble: Ensemble } }

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Classifier<Classes> {
    pub version: Version,
    pub classes: Classes,
    pub class_weights: Vec<f64>,
    pub costs: Vec<f64>,
    pub ensemble: Ensemble,
}

impl From<v1::Ensemble> for Ensemble {
    #[inline]
    fn from(old: v1::Ensemble) -> Self {
        let v1::Features { centers, factors, soften, flagged, ramps } = old.features;
        Self {
            features: Features {
                centers,
                factors,
                soften,
                flagged,
                tails: Vec::new(),
                ramps,
                bags: Vec::new(),
            },
            embeddings: old.networks.iter().map(|_| Embeddings { tables: Vec::new() }).collect(),
            origin: if old.schema.is_some() {
                Origin::Table { most_indicators: 100 }
            } else {
                Origin::Matrix
            },
            networks: old.networks,
            never_negative: vec![false; old.offsets.len()],
            offsets: old.offsets,
            scales: old.scales,
            schema: old.schema,
            score: old.score,
            errors: (!old.misses.is_empty()).then_some(Errors {
                scores: old.misses,
                spread: None,
                caution: 1.,
            }),
            territory: None,
            ceiling: 0.,
            choices: Vec::new(),
            history: old.history,
            seed: old.seed,
            descent: old.descent,
            trainers: old.trainers,
            updates: old.updates,
        }
    }
}

impl From<v1::Regressor> for Regressor {
    #[inline]
    fn from(v1::Regressor { version, ensemble }: v1::Regressor) -> Self {
        Self { version, ensemble: ensemble.into() }
    }
}

impl<Classes> From<v1::Classifier<Classes>> for Classifier<Classes> {
    fn from(
        v1::Classifier { version, classes, class_weights, ensemble }: v1::Classifier<Classes>,
    ) -> Self {
        Self { version, classes, class_weights, costs: Vec::new(), ensemble: ensemble.into() }
    }
}
