//! Serde for estimators and their builders.

use std::marker::PhantomData;

use ndarray::Dimension;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::Form;
use super::declare::{read_versioned, unversioned, versioned};
use super::v1::estimators as v1;
use super::v2::estimators as v2;
use super::version::Version;
use crate::error::Result;
use crate::estimator::served::Served;
use crate::estimator::{Classifier, ClassifierBuilder, Regressor, RegressorBuilder, Solver};
use crate::network::Network;

unversioned!(Solver: v1::Solver);
versioned!([D] RegressorBuilder<D>: v1::RegressorBuilder);
versioned!([D: Dimension] Regressor<D>: v1::Regressor => v2::Regressor);

impl Form<Served> for Vec<Network<f32>> {
    fn of(live: &Served) -> Result<Self> {
        Ok(live.to_vec())
    }

    fn into_live(self) -> Result<Served> {
        Ok(self.into())
    }
}

impl<D> Form<RegressorBuilder<D>> for v1::RegressorBuilder {
    fn of(live: &RegressorBuilder<D>) -> Result<Self> {
        Ok(Self { version: Version, settings: Form::of(&live.settings)? })
    }

    fn into_live(self) -> Result<RegressorBuilder<D>> {
        Ok(RegressorBuilder { settings: self.settings.into_live()?, dimension: PhantomData })
    }
}

impl<D: Dimension> Form<Regressor<D>> for v2::Regressor {
    fn of(live: &Regressor<D>) -> Result<Self> {
        Ok(Self { version: Version, ensemble: Form::of(&live.ensemble)? })
    }

    fn into_live(self) -> Result<Regressor<D>> {
        let ensemble = self.ensemble.into_live()?;
        ensemble.validate().and_then(|()| Regressor::from_ensemble(ensemble))
    }
}

impl<L: Serialize> Serialize for ClassifierBuilder<L> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self { settings, classes, class_weights, balanced } = self;
        let settings = Form::of(settings).map_err(ser::Error::custom)?;
        v1::ClassifierBuilder {
            version: Version,
            settings,
            classes,
            class_weights,
            balanced: *balanced,
        }
        .serialize(to)
    }
}

impl<'de, L: Deserialize<'de>> Deserialize<'de> for ClassifierBuilder<L> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        type Stored<L> = v1::ClassifierBuilder<Option<Vec<L>>, Vec<(L, f64)>>;
        let Stored { settings, classes, class_weights, balanced, .. } =
            read_versioned!(from, Stored<L> => Stored<L>)?;
        let settings = settings.into_live().map_err(de::Error::custom)?;
        Ok(Self { settings, classes, class_weights, balanced })
    }
}

impl<L: Serialize> Serialize for Classifier<L> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self { classes, class_weights, costs, ensemble } = self;
        let (class_weights, costs) = (class_weights.clone(), costs.clone());
        let ensemble = Form::of(ensemble).map_err(ser::Error::custom)?;
        v2::Classifier { version: Version, classes, class_weights, costs, ensemble }.serialize(to)
    }
}

impl<'de, L: Ord + Deserialize<'de>> Deserialize<'de> for Classifier<L> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let v2::Classifier { classes, class_weights, costs, ensemble, .. } =
            read_versioned!(from, v1::Classifier<Vec<L>> => v2::Classifier<Vec<L>>)?;
        let model = ensemble.into_live().and_then(|ensemble| {
            ensemble.validate()?;
            Self { classes, class_weights, costs, ensemble }.validated()
        });
        model.map_err(de::Error::custom)
    }
}
