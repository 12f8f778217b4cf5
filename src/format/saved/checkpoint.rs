//! Saving a run as it goes, and taking it up again.

use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use super::header::FileKind;
use super::reader::{Numbers, Reader};
use super::trainer::Resumable;
use super::writer::Writer;
use crate::check;
use crate::condition::Condition;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::format::forms::{Form, v1::trainers as v1, v2::trainers as v2};
use crate::history::History;
use crate::inputs::Inputs;
use crate::network::Network;
use crate::targets::Targets;
use crate::train::resume::{Unfinished, weights_of};
use crate::train::{Backprop, Control, Epoch, Fit, Observer, Solve};

/// A trainer and its network, in the middle of a run or between two.
///
/// [`Autosave`] writes one as a run goes on, and [`new`](Self::new) makes one of a run that an
/// observer or the time limit has stopped. Resumed, it ends with the same bits and the same
/// [`History`] as a run that was never interrupted, under patience too. A time limit starts again.
///
/// ```
/// use feedforward::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("run.safetensors");
/// let (x, y) = (array![[0.], [1.], [2.]], array![1., 3., 5.]);
/// let mut net = Network::<f32>::builder(1).layer(1, Activation::Linear).build()?;
/// Backprop::new(Adam::new(0.1))
///     .epochs(50)
///     .prepare(&mut net, &x, &y)
///     .observer(Autosave::new(&path).every(20))
///     .on_epoch(|epoch| if epoch.number < 33 { Control::Continue } else { Control::Stop })
///     .run()?;
///
/// let mut run = Checkpoint::<Backprop>::load(&path)?;
/// assert_eq!(run.history().epochs(), 33);
/// assert_eq!(run.resume(&x, &y).run()?.epochs(), 50);
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Checkpoint<R = Backprop, T: Float = f32> {
    /// The trainer, with its settings and state, and its record of the unfinished run.
    pub trainer: R,
    /// The network. From [`Autosave`] it has its latest weights, and after a run those that the run
    /// left it with.
    pub network: Network<T>,
}

impl<R: Resumable<T>, T: Float> Checkpoint<R, T> {
    /// The trainer's latest run if that was stopped early, and otherwise one that has not started.
    pub fn new(trainer: R, network: Network<T>) -> Self {
        Self { trainer, network }
    }

    /// The epochs of the unfinished run. There are none once [`resume`](Self::resume) has ended it.
    pub fn history(&self) -> &History {
        self.trainer.unfinished().map_or(const { &History::EMPTY }, |run| &run.history)
    }

    /// As the trainer's `prepare`, for the rest of the run. Add the same sample weights and
    /// validation data as before, and any observers; then call `run`, which refuses other data.
    pub fn resume<'a>(
        &'a mut self,
        x: &'a (impl Inputs<T> + ?Sized),
        y: impl Into<Targets<'a, T>>,
    ) -> Fit<'a, R, Network<T>, T> {
        Fit { resumes: true, ..Fit::new(&mut self.trainer, &mut self.network, x, Some(y.into())) }
    }

    /// As [`resume`](Self::resume), for a run on conditions. It refuses other points, data or
    /// weights, but cannot tell whether an expression has changed.
    pub fn resume_conditions<'a>(&'a mut self, conditions: &'a [Condition<'a>]) -> Solve<'a, R, T> {
        Solve::new(&mut self.trainer, &mut self.network, conditions, true)
    }

    /// Saves it, as safely as [`Network::save`].
    ///
    /// # Errors
    /// If the file cannot be written, or a setting of the trainer is not finite.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Writer::save(path.as_ref(), FileKind::Checkpoint, |writer| {
            writer.checkpoint(self.trainer.clone(), &self.network)
        })
    }

    /// Loads a file made by [`Autosave`] or [`save`](Self::save).
    ///
    /// # Errors
    /// As [`Network::load`], and if it holds another type of trainer.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Reader::load(path.as_ref(), FileKind::Checkpoint, |_: IgnoredAny, reader| {
            let loaded = match reader.about.version()? {
                1 => Self::read_version_1(reader)?,
                _ => Self::read(reader)?,
            };
            loaded.trainer.unfinished().map_or(Ok(()), |run| run.validate(&loaded.network))?;
            Ok(loaded)
        })
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        Self::check_type(reader.content::<v2::Checkpoint<IgnoredAny>>()?.trainer_type)?;
        let v2::Checkpoint::<R> { mut trainer, network, .. } = reader.content()?;
        trainer.take_tensors("trainer.", reader)?;
        Ok(Self { trainer, network: reader.network("network.", network)? })
    }

    /// Version 1 kept the unfinished run beside the trainer.
    fn read_version_1(reader: &mut Reader) -> Result<Self> {
        Self::check_type(reader.content::<v1::Checkpoint<IgnoredAny>>()?.trainer_type)?;
        let v1::Checkpoint::<R> { mut trainer, network, best, best_epoch, .. } =
            reader.content()?;
        trainer.take_tensors("trainer.", reader)?;
        let network = reader.network("network.", network)?;
        let best = best.map(|plan| reader.network::<T>("best.", plan)).transpose()?;
        let history = History {
            losses: reader.list("losses", Numbers::Finite)?,
            validation_losses: reader.list("validation_losses", Numbers::Finite)?,
            best_epoch: best_epoch.into_live()?,
            ..History::EMPTY
        };
        let best = best.as_ref().map(weights_of);
        let run = Unfinished { history, best, latest: None, converged: false, data: None };
        *trainer.unfinished_mut() = (run.history != History::EMPTY).then(|| Box::new(run));
        Ok(Self { trainer, network })
    }

    fn check_type(found: String) -> Result<()> {
        if found == R::NAME {
            Ok(())
        } else {
            Err(Error::setting("type of trainer", found, R::NAME))
        }
    }
}

impl<'a> Writer<'a> {
    fn checkpoint<R: Resumable<T>, T: Float>(
        &mut self,
        trainer: R,
        network: &'a Network<T>,
    ) -> Result<v2::Checkpoint<R>> {
        Ok(v2::Checkpoint {
            trainer_type: R::NAME.into(),
            trainer: self.owned_trainer("trainer.", trainer)?,
            network: self.network("network.", network),
        })
    }
}

/// An observer that keeps a [`Checkpoint`] of a run in one file, replacing it in one step each time.
///
/// A file that cannot be written is found before the first epoch. If that changes later, the run
/// ends with [`Error::Interrupted`], and the network and the history are as if it had been stopped.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Autosave {
    path: PathBuf,
    every: usize,
}

impl Autosave {
    /// Saves to `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), every: 1 }
    }

    /// Saves after each this many epochs, 1 or more, and after the last. Each save waits for the disk.
    /// Default: 1.
    pub fn every(self, epochs: usize) -> Self {
        Self { every: epochs, ..self }
    }

    fn save<R: Resumable<T>, T: Float>(&self, epoch: &Epoch<R, Network<T>>) -> Result<()> {
        let mut trainer = epoch.trainer.clone();
        *trainer.unfinished_mut() = Some(Box::new(Unfinished {
            history: epoch.history.clone(),
            best: epoch.best_model.map(weights_of),
            latest: None,
            converged: epoch.converged,
            data: epoch.data.0(),
        }));
        Writer::save(&self.path, FileKind::Checkpoint, |writer| {
            writer.checkpoint(trainer, epoch.model)
        })
    }
}

impl<R: Resumable<T>, T: Float> Observer<R, Network<T>> for Autosave {
    fn on_start(&mut self, trainer: &R, network: &Network<T>) -> Result<()> {
        check::at_least_one("number of epochs between checkpoints", self.every)?;
        // A save that is called off once its draft is open leaves any older file as it is.
        let mut possible = false;
        let rehearsal = Writer::save::<()>(&self.path, FileKind::Checkpoint, |writer| {
            writer.checkpoint(trainer.clone(), network)?;
            possible = true;
            Err(Error::Incompatible("it was a rehearsal".into()))
        });
        if possible { Ok(()) } else { rehearsal }
    }

    fn on_epoch(&mut self, epoch: &Epoch<R, Network<T>>) -> Result<Control> {
        if epoch.number.is_multiple_of(self.every) {
            self.save(epoch)?;
        }
        Ok(Control::Continue)
    }

    fn on_last_epoch(&mut self, epoch: &Epoch<R, Network<T>>) -> Result<()> {
        if epoch.number.is_multiple_of(self.every) { Ok(()) } else { self.save(epoch) }
    }
}
