//! An estimator as JSON, with its networks, optimizers and held-out errors as tensors.

use std::path::Path;

use ndarray::Dimension;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::header::FileKind;
use super::reader::{Numbers, Reader};
use super::trainer::Stored;
use super::writer::Writer;
use crate::error::Result;
use crate::estimator::ensemble::Ensemble;
use crate::estimator::{Classifier, Regressor};
use crate::format::forms::Form;
use crate::format::forms::v1::estimators as v1;
use crate::format::forms::v2::estimators as v2;
use crate::format::forms::v2::network::Architecture;

/// The content of a regressor's file, whose `ensemble` lacks what is in the tensors.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Members<Stored = v2::Ensemble> {
    members: Vec<Architecture>,
    ensemble: Stored,
}

/// The content of a classifier's file.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Labelled<Classes> {
    classes: Classes,
    class_weights: Vec<f64>,
    costs: Vec<f64>,
    model: Members,
}

/// The same in format 1.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OldLabelled<Classes> {
    classes: Classes,
    class_weights: Vec<f64>,
    model: Members<v1::Ensemble>,
}

impl From<Members<v1::Ensemble>> for Members {
    #[inline]
    fn from(Members { members, ensemble }: Members<v1::Ensemble>) -> Self {
        Self { members, ensemble: ensemble.into() }
    }
}

impl<L> Classifier<L> {
    /// Saves the whole model as a safetensors file, with its scaling, labels and column names.
    ///
    /// The file is replaced in one step and synced: a crash or a full disk leaves the old one whole.
    ///
    /// # Errors
    /// If the file cannot be written, or the labels cannot be written as JSON.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()>
    where
        L: Serialize,
    {
        Writer::save(path.as_ref(), FileKind::Classifier, |writer| {
            let (classes, class_weights) = (&self.classes, self.class_weights.clone());
            let model = writer.ensemble(&self.ensemble)?;
            Ok(Labelled { classes, class_weights, costs: self.costs.clone(), model })
        })
    }

    /// Loads a file made by [`save`](Self::save). Labels saved as `&str` load as `String`.
    ///
    /// # Errors
    /// As [`Network::load`](crate::Network::load), and if the labels are of another type.
    pub fn load(path: impl AsRef<Path>) -> Result<Self>
    where
        L: Ord + DeserializeOwned,
    {
        Reader::load(path.as_ref(), FileKind::Classifier, |_: IgnoredAny, reader| {
            let Labelled { classes, class_weights, costs, model } = if reader.about.version()? == 1
            {
                let OldLabelled { classes, class_weights, model } = reader.content()?;
                Labelled { classes, class_weights, costs: Vec::new(), model: model.into() }
            } else {
                reader.content()?
            };
            let ensemble = reader.ensemble(model)?;
            Self { classes, class_weights, costs, ensemble }.validated()
        })
    }
}

impl<D: Dimension> Regressor<D> {
    /// Saves the whole model as a safetensors file, with its scaling and column names.
    ///
    /// The file is replaced in one step and synced: a crash or a full disk leaves the old one whole.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Writer::save(path.as_ref(), FileKind::Regressor, |writer| writer.ensemble(&self.ensemble))
    }

    /// Loads a file made by [`save`](Self::save).
    ///
    /// # Errors
    /// As [`Network::load`](crate::Network::load), and if it has several targets and `D` is `Ix1`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Reader::load(path.as_ref(), FileKind::Regressor, |_: IgnoredAny, reader| {
            let members = match reader.about.version()? {
                1 => reader.content::<Members<v1::Ensemble>>()?.into(),
                _ => reader.content()?,
            };
            Self::from_ensemble(reader.ensemble(members)?)
        })
    }
}

// Being inline, these and their serde code are compiled only by programs that save or load.
impl<'a> Writer<'a> {
    #[inline]
    fn ensemble(&mut self, whole: &'a Ensemble) -> Result<Members> {
        let mut ensemble = v2::Ensemble::of(whole)?;
        ensemble.networks.clear();
        for (index, trainer) in ensemble.trainers.iter_mut().enumerate() {
            *trainer = self.trainer(&format!("trainers.{index}."), trainer)?;
        }
        for (target, misses) in
            ensemble.errors.iter_mut().flat_map(|own| &mut own.scores).enumerate()
        {
            self.list(format!("misses.{target}"), std::mem::take(misses));
        }
        for (member, embeddings) in ensemble.embeddings.iter_mut().enumerate() {
            for (bag, table) in embeddings.tables.iter_mut().enumerate() {
                self.list(format!("embeddings.{member}.{bag}"), std::mem::take(table));
            }
        }
        let networks = whole.networks.iter().enumerate();
        let members = networks.map(|(index, net)| self.network(&format!("members.{index}."), net));
        Ok(Members { members: members.collect(), ensemble })
    }
}

impl Reader {
    #[inline]
    fn ensemble(&mut self, Members { members, ensemble }: Members) -> Result<Ensemble> {
        let mut ensemble = ensemble.into_live()?;
        for (index, plan) in members.into_iter().enumerate() {
            ensemble.networks.push(self.network(&format!("members.{index}."), plan)?);
        }
        for (index, trainer) in ensemble.trainers.iter_mut().enumerate() {
            trainer.take_tensors(&format!("trainers.{index}."), self)?;
        }
        for (target, misses) in
            ensemble.errors.iter_mut().flat_map(|own| &mut own.scores).enumerate()
        {
            *misses = self.list(&format!("misses.{target}"), Numbers::Finite)?;
        }
        // Format 1 has no embeddings, and lists no networks to count empty ones by.
        if ensemble.features.bags.is_empty() && ensemble.embeddings.is_empty() {
            ensemble.embeddings.resize_with(ensemble.networks.len(), Default::default);
        }
        for (member, embeddings) in ensemble.embeddings.iter_mut().enumerate() {
            for (bag, table) in embeddings.tables.iter_mut().enumerate() {
                *table = self.list(&format!("embeddings.{member}.{bag}"), Numbers::Finite)?;
            }
        }
        ensemble.validate().map(|()| ensemble)
    }
}
