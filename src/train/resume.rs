//! What a run that was cut short leaves with its trainer, so that it can be taken up again.

use std::fmt;

use ndarray::aview1;

use super::epochs::Run;
use crate::check;
use crate::condition::Condition;
use crate::engine::Job;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::history::History;
use crate::inputs::Samples;
use crate::network::Network;

/// A trainer of networks, which keeps its unfinished run until it trains again.
pub trait KeepsRun {
    #[doc(hidden)]
    fn unfinished(&self) -> Option<&Unfinished>;

    #[doc(hidden)]
    fn unfinished_mut(&mut self) -> &mut Option<Box<Unfinished>>;
}

/// Implements [`KeepsRun`] for a trainer with the field `unfinished`.
macro_rules! keeps_run {
    ([$($generics:tt)*] $trainer:ty) => {
        impl<$($generics)*> crate::train::resume::KeepsRun for $trainer {
            fn unfinished(&self) -> Option<&Unfinished> {
                self.unfinished.as_deref()
            }

            fn unfinished_mut(&mut self) -> &mut Option<Box<Unfinished>> {
                &mut self.unfinished
            }
        }
    };
}
pub(super) use keeps_run;

/// How far a run has come. Weights are in the order of [`Network::parameters`], and any
/// coefficients follow them.
#[derive(Clone, Debug, PartialEq)]
pub struct Unfinished {
    pub history: History,
    /// Those of the best epoch, under patience.
    pub best: Option<Vec<f64>>,
    /// Those of the latest epoch, if the network has gone back to the best ones.
    pub latest: Option<Vec<f64>>,
    pub converged: bool,
    /// Format 1 did not record it.
    pub data: Option<Fingerprint>,
}

impl Unfinished {
    /// Refuses one, read from a file, that no run on `network` could have left.
    pub fn validate<T: Float>(&self, network: &Network<T>) -> Result<()> {
        let history = &self.history;
        let validated = history.best_epoch.map_or(0, |_| history.epochs());
        check::count("validation losses", history.validation_losses.len(), validated)?;
        if let Some(epoch) = history.best_epoch.filter(|epoch| !(1..=validated).contains(epoch)) {
            return Err(Error::setting("best epoch", epoch, format_args!("1 to {validated}")));
        }
        self.best.iter().chain(&self.latest).try_for_each(|weights| {
            let weights = aview1(weights).mapv(T::of);
            check::finite_list("weights of the unfinished run", &weights, network.learned_count())
        })
    }

    /// Refuses data other than that which the run began with.
    pub(super) fn check_data(&self, found: Fingerprint) -> Result<()> {
        let wanted = self.data.unwrap_or(found);
        let differences = [
            ("inputs", found.inputs != wanted.inputs),
            ("targets", found.targets != wanted.targets),
            ("sample weights", found.weights != wanted.weights),
            ("validation data", found.validation != wanted.validation),
            ("validation data", found.validation.is_some() != self.history.best_epoch.is_some()),
        ];
        let has_begun = self.history.epochs() > 0;
        differences.iter().find(|(_, differs)| has_begun && *differs).map_or(Ok(()), |(what, _)| {
            Err(Error::Incompatible(format!(
                "the {what} differ from those of the {} epochs that have run: resume with the same, or start a new run with the trainer's fit",
                self.history.epochs()
            )))
        })
    }

    /// Puts a validated run back as it was after its latest epoch.
    pub(super) fn restore<R, T: Float>(self, run: &mut Run<R, Network<T>>, net: &mut Network<T>) {
        // Weights that the user has set since are kept.
        if let Some(latest) = self.latest.filter(|_| self.best == Some(weights_of(net))) {
            *net = with_weights(net, &latest);
        }
        run.best = self.best.map(|best| with_weights(net, &best));
        (run.history, run.converged) = (self.history, self.converged);
    }
}

pub fn weights_of<T: Float>(net: &Network<T>) -> Vec<f64> {
    net.learned().to_vec()
}

fn with_weights<T: Float>(net: &Network<T>, weights: &[f64]) -> Network<T> {
    let mut copy = net.clone();
    copy.set_learned(&aview1(weights)).expect("they were validated");
    copy
}

/// The CRC-32s of a run's data, row by row as little-endian `f64`s, whatever its order in memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fingerprint {
    pub inputs: u32,
    pub targets: u32,
    pub weights: u32,
    /// Of its inputs, then its targets.
    pub validation: Option<(u32, u32)>,
}

impl Fingerprint {
    pub(super) fn of<T: Float>(job: &Job<T>, validation: Option<&Job<T>>, outputs: usize) -> Self {
        let inputs_and_targets = |job: &Job<T>| {
            let (mut inputs, mut targets) = (Digest::default(), Digest::default());
            match job.x {
                Samples::Dense(x) => (0..job.rows())
                    .flat_map(|row| x.row(row))
                    .for_each(|value| inputs.add(value.wide())),
                Samples::Sparse(x) => x.rows().for_each(|(indices, values)| {
                    inputs.add(indices.len() as f64);
                    indices.iter().for_each(|&index| inputs.add(index.into()));
                    values.iter().for_each(|value| inputs.add(value.wide()));
                }),
            }
            let mut values = vec![T::zero(); job.targets.columns(outputs)];
            for row in 0..job.rows() {
                job.targets.write_row(row, &mut values);
                values.iter().for_each(|value| targets.add(value.wide()));
            }
            (inputs.finish(), targets.finish())
        };
        let ((inputs, targets), mut weights) = (inputs_and_targets(job), Digest::default());
        (0..job.rows())
            .for_each(|row| weights.add(job.weights.map_or(1., |(all, _)| all[row].wide())));
        let validation = validation.map(inputs_and_targets);
        Self { inputs, targets, weights: weights.finish(), validation }
    }

    /// The points count as inputs, and the data as targets. An expression leaves no mark.
    #[inline]
    pub(super) fn of_conditions(
        conditions: &[Condition],
        validation: Option<&[Condition]>,
    ) -> Self {
        let digests = |conditions: &[Condition]| {
            let [mut points, mut data, mut weights] = [(); 3].map(|()| Digest::default());
            for condition in conditions {
                points.add(condition.points.nrows() as f64);
                condition.points.iter().for_each(|&value| points.add(value));
                condition.data.iter().for_each(|&value| data.add(value));
                weights.add(condition.weight);
            }
            [points, data, weights].map(Digest::finish)
        };
        let [inputs, targets, weights] = digests(conditions);
        let validation = validation.map(digests).map(|[points, data, _]| (points, data));
        Self { inputs, targets, weights, validation }
    }
}

/// A run's fingerprint, if it has one. It takes a pass over the data, so only a run that is saved or
/// cut short asks for it.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "safetensors"), allow(dead_code))]
pub struct LazyFingerprint<'a>(pub &'a (dyn Fn() -> Option<Fingerprint> + Sync));

impl fmt::Debug for LazyFingerprint<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("..")
    }
}

/// A CRC-32 that takes its numbers by blocks, which is many times faster than one by one.
#[derive(Default)]
struct Digest {
    hasher: crc32fast::Hasher,
    block: Vec<u8>,
}

impl Digest {
    #[inline]
    fn add(&mut self, value: f64) {
        // Adding zero makes −0 and 0 the same.
        self.block.extend((value + 0.).to_le_bytes());
        if self.block.len() >= 1 << 14 {
            self.hasher.update(&self.block);
            self.block.clear();
        }
    }

    fn finish(mut self) -> u32 {
        self.hasher.update(&self.block);
        self.hasher.finalize()
    }
}
