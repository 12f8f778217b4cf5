//! A trainer as JSON, with what grows with the network taken out as tensors.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::reader::{Numbers, Reader};
use super::writer::Writer;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::train::resume::{KeepsRun, Unfinished};
use crate::train::{Backprop, Lbfgs};

/// A trainer of a `Network<T>` that a [`Checkpoint`](crate::Checkpoint) can hold: [`Backprop`],
/// [`Lbfgs`] or `LevenbergMarquardt`. It cannot be implemented for other types.
pub trait Resumable<T: Float>: Stored {}

pub trait Stored: KeepsRun + Clone + PartialEq + Serialize + DeserializeOwned {
    #[doc(hidden)]
    const NAME: &str;

    /// Moves the large parts of this type's own state to `writer`.
    #[doc(hidden)]
    fn give_state(&mut self, _prefix: &str, _writer: &mut Writer) {}

    /// Gets them back.
    #[doc(hidden)]
    fn take_state(&mut self, _prefix: &str, _reader: &mut Reader) -> Result<()> {
        Ok(())
    }

    /// Gets back all that [`Writer::trainer`] took out.
    #[doc(hidden)]
    fn take_tensors(&mut self, prefix: &str, reader: &mut Reader) -> Result<()> {
        for (name, list) in self.unfinished_mut().as_deref_mut().into_iter().flat_map(lists) {
            *list = reader.list(&format!("{prefix}{name}"), Numbers::Finite)?;
        }
        self.take_state(prefix, reader)
    }
}

/// The lists of an unfinished run, by their tensors' names.
fn lists(run: &mut Unfinished) -> impl Iterator<Item = (String, &mut Vec<f64>)> {
    let lists = [
        ("losses", Some(&mut run.history.losses)),
        ("validation_losses", Some(&mut run.history.validation_losses)),
        ("best", run.best.as_mut()),
        ("latest", run.latest.as_mut()),
    ];
    let conditions = run.history.conditions.iter_mut().enumerate();
    let conditions =
        conditions.map(|(index, own)| (format!("condition_{index}_losses"), &mut own.losses));
    lists.into_iter().filter_map(|(name, list)| Some((name.into(), list?))).chain(conditions)
}

impl Writer<'_> {
    /// Adds a trainer's tensors, and returns the rest of it.
    pub fn trainer<R: Stored>(&mut self, prefix: &str, trainer: &R) -> Result<R> {
        self.owned_trainer(prefix, trainer.clone())
    }

    /// As [`trainer`](Self::trainer), without a copy.
    pub fn owned_trainer<R: Stored>(&mut self, prefix: &str, mut rest: R) -> Result<R> {
        for (name, list) in rest.unfinished_mut().as_deref_mut().into_iter().flat_map(lists) {
            self.list(format!("{prefix}{name}"), std::mem::take(list));
        }
        rest.give_state(prefix, self);
        // JSON writes NaN and infinity as null, and settings are not checked before a run.
        match serde_json::to_vec(&rest).and_then(|json| serde_json::from_slice::<R>(&json)) {
            Ok(read) if read == rest => Ok(rest),
            _ => Err(Error::Unsupported("a setting of the trainer is not finite".into())),
        }
    }
}

impl<T: Float> Resumable<T> for Backprop<T> {}

impl<T: Float> Stored for Backprop<T> {
    const NAME: &str = "Backprop";

    fn give_state(&mut self, prefix: &str, writer: &mut Writer) {
        for (tensor, memories) in self.memory.0.iter_mut().enumerate() {
            for (index, memory) in memories.drain(..).enumerate() {
                writer.parameters::<T>(&format!("{prefix}{tensor}.{index}"), memory);
            }
        }
    }

    fn take_state(&mut self, prefix: &str, reader: &mut Reader) -> Result<()> {
        for (tensor, memories) in self.memory.0.iter_mut().enumerate() {
            for name in (0..).map(|index| format!("{prefix}{tensor}.{index}")) {
                if !reader.has(&format!("{name}.weight")) {
                    break;
                }
                memories.push(reader.parameters(&name, Numbers::Any)?);
            }
        }
        Ok(())
    }
}

impl<T: Float> Resumable<T> for Lbfgs {}

impl Stored for Lbfgs {
    const NAME: &str = "Lbfgs";

    #[inline]
    fn give_state(&mut self, prefix: &str, writer: &mut Writer) {
        for (index, list) in self.lists_mut().enumerate() {
            writer.list(format!("{prefix}{index}"), std::mem::take(list).to_vec());
        }
    }

    #[inline]
    fn take_state(&mut self, prefix: &str, reader: &mut Reader) -> Result<()> {
        for (index, list) in self.lists_mut().enumerate() {
            *list = reader.list(&format!("{prefix}{index}"), Numbers::Finite)?.into();
        }
        Ok(())
    }
}

#[cfg(feature = "linalg")]
impl<T: Float> Resumable<T> for crate::train::LevenbergMarquardt {}

#[cfg(feature = "linalg")]
impl Stored for crate::train::LevenbergMarquardt {
    const NAME: &str = "LevenbergMarquardt";
}
