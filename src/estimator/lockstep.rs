//! Taking an ensemble's members through the epochs side by side.
//!
//! The ensemble so has one history, one best epoch chosen on all the held-out rows together, and one
//! place for observers and the time limit.

use std::slice::from_ref;
use std::time::{Duration, Instant};

use ndarray::Axis;

use super::cases::Case;
use super::embedding::Embeddings;
use super::holdout::HeldOut;
use super::member::{Learner, Member, Stretch};
use super::prediction::Reader;
use super::recipe::{Descent, fading_dropout, fading_smoothing, rate_factor};
use super::selection::{Blend, Selection};
use crate::error::{Error, Result};
use crate::network::Network;
use crate::threads::share;
use crate::train::epochs::Outcome;

/// The steps that each member takes between two looks at the clock.
const STRETCH: usize = 64;
/// The share of the steps so far that a network is averaged over, while the rate is at its highest.
///
/// A high rate leaves the weights jittering, so an early epoch would be judged and kept at its worst.
/// Averaging calms them as a lower rate would, and is needed less as the rate does fall.
const AVERAGED_SHARE: f64 = 0.25;
/// The share of a run that is always done, as the sparse style needs time to fade out the noise.
const SHORTEST_RUN: f64 = 1. / 3.;

/// What observers see as the model.
pub type Networks = Vec<Network<f32>>;

/// The state of a run.
pub struct Lockstep<'a, 'data> {
    pub members: Vec<Member<'a>>,
    pub selection: Selection<'data>,
    pub descent: Descent,
    pub early_dropout: f64,
    /// One for each thread.
    pub readers: Vec<Reader>,
    /// Of each member: in an epoch, in the run, and so far.
    pub epoch_steps: usize,
    pub all_steps: f64,
    pub taken: f64,
    /// Whether labels may be smoothed, and whether the classes have proved separable enough for that.
    pub may_smooth: bool,
    pub smooths: bool,
    /// Whether the run may end once it has overfitted.
    pub may_give_up: bool,
    pub clock: Option<(Instant, Duration)>,
}

impl<'data> Lockstep<'_, 'data> {
    /// The share of the time limit that is used.
    fn time_used(&self) -> f64 {
        self.clock.map_or(0., |(start, limit)| start.elapsed().div_duration_f64(limit).min(1.))
    }

    pub fn epoch(&mut self, networks: &mut Networks) -> Outcome {
        self.members.iter_mut().for_each(|member| member.loss = Ok(0.));
        let (mut steps, mut rates) = (0, Vec::new());
        while steps < self.epoch_steps && (steps == 0 || self.time_used() < 1.) {
            let time_used = self.time_used();
            rates.clear();
            for _ in 0..STRETCH.min(self.epoch_steps - steps) {
                let progress = ((self.taken + 0.5) / self.all_steps).max(time_used);
                rates.push(self.descent.rate * rate_factor(progress));
                (steps, self.taken) = (steps + 1, self.taken + 1.);
            }
            let progress = (self.taken / self.all_steps).max(time_used);
            let smoothing =
                if self.smooths { fading_smoothing(progress, networks[0].outputs()) } else { 0. };
            let stretch = Stretch {
                loss: self.descent.loss,
                rates: &rates,
                dropout: self.descent.dropout + self.early_dropout * fading_dropout(progress),
                smoothing,
                averaged_steps: AVERAGED_SHARE * self.taken * rate_factor(progress),
            };
            let tasks = self.members.iter_mut().zip(&mut *networks);
            share(&mut self.readers, tasks, |_, (member, network)| member.learn(network, &stretch));
        }
        let losses = self.members.iter().map(|member| *member.loss.as_ref().unwrap_or(&f64::NAN));
        let loss = losses.sum::<f64>() / (steps * self.members.len()) as f64;
        self.predict_held_out(networks);
        let validation_loss = self.selection.choose().1;
        self.selection.losses.extend(validation_loss);
        self.smooths |= self.may_smooth
            && validation_loss.is_some_and(|loss| self.selection.is_separable(loss));
        Outcome {
            loss,
            validation_loss,
            rate: rates.pop().filter(|_| matches!(self.members[0].learner, Learner::Descent(_))),
            converged: self.has_overfitted() || self.members.iter().all(|member| member.converged),
        }
    }

    /// Whether the rest of the run would be wasted. Under smoothing, a rising loss does not show that.
    pub fn has_overfitted(&self) -> bool {
        self.may_give_up
            && !self.smooths
            && self.taken >= SHORTEST_RUN * self.all_steps
            && self.selection.keeps_doing_worse()
    }

    pub fn embeddings(&self) -> Vec<Embeddings> {
        self.members.iter().map(|member| member.embeddings.clone()).collect()
    }

    /// Drops the scouts, and the networks whose style does not help. Gives the styles that are
    /// kept, and their embeddings and held-out outputs.
    pub fn finish(
        mut self,
        networks: &mut Networks,
    ) -> Result<(Blend, Vec<Embeddings>, HeldOut<'data>)> {
        self.predict_held_out(networks);
        let blend = self.selection.choose().0;
        let is_kept = |member: &Member| blend.has(member.style) && !member.is_scout;
        let mut members = self.members.iter();
        networks.retain(|_| members.next().is_some_and(is_kept));
        let kept = self.members.iter_mut().filter(|member| is_kept(member));
        let embeddings = kept.map(|member| std::mem::take(&mut member.embeddings)).collect();
        // To the epoch loop any failure looks like divergence, so a member's own error comes first.
        let mut errors = self.members.into_iter().filter_map(|member| member.loss.err());
        let error = errors.find(|error| !matches!(error, Error::Diverged { .. }));
        error.map_or(Ok((blend, embeddings, self.selection.held_out)), Err)
    }

    fn predict_held_out(&mut self, networks: &Networks) {
        let Selection { by_style, held_out: HeldOut { examples, cases, .. }, .. } =
            &mut self.selection;
        share(
            &mut self.readers,
            self.members.iter_mut().zip(networks),
            |reader, (member, network)| {
                let outputs = member.outputs.as_slice_mut().expect("a new array is contiguous");
                let model = (member.features, from_ref(network), from_ref(&member.embeddings));
                let rows: Vec<_> = cases[member.held.clone()].iter().map(Case::row).collect();
                reader.predict(model, examples.x, &rows, outputs);
            },
        );
        by_style.iter_mut().for_each(|outputs| outputs.fill(0.));
        for member in &self.members {
            let alike =
                |other: &&Member| (other.style, &other.held) == (member.style, &member.held);
            let mut own =
                by_style[member.style].slice_axis_mut(Axis(0), member.held.clone().into());
            own.scaled_add(1. / self.members.iter().filter(alike).count() as f32, &member.outputs);
        }
    }
}
