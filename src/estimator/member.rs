//! One network of an ensemble, while it trains.

use std::ops::Range;

use ndarray::Array2;
use rand::Rng;

use super::batches::{Batch, Batches, Lesson};
use super::embedding::{Embeddings, Statistics};
use super::features::Features;
use super::link::Link;
use super::recipe::Recipe;
use super::rows::Answers;
use super::solver::Solver;
use super::style::{Style, prune, shrink_faint_columns};
use crate::error::Result;
use crate::history::{History, StopReason};
use crate::loss::Loss;
use crate::network::Network;
use crate::random::Random;
use crate::sorting::sort_by_key;
use crate::train::Backprop;

/// L-BFGS's iterations in an epoch; each is so cheap that validating it would double its cost.
const LBFGS_ITERATIONS: usize = 5;
/// The steps between two shrinkings of the first layer, and two updates of the running average.
const INTERVAL: usize = 8;

/// An iteration of a solver on the whole lesson.
type Iteration<'a> = Box<dyn FnMut(&mut Network<f32>) -> Result<History> + Send + 'a>;

/// What a stretch of AdamW's steps is like.
pub struct Stretch<'a> {
    pub loss: Loss,
    /// One for each step.
    pub rates: &'a [f64],
    pub dropout: f64,
    pub smoothing: f32,
    /// About how many of the latest steps the member's network is the average of.
    pub averaged_steps: f64,
}

/// AdamW, with the network that it moves. The member's own network is a running average of that one.
pub struct Stepper<'a> {
    trainer: Backprop<f32>,
    batches: Batches<'a>,
    moving: Option<Network<f32>>,
    style: Style,
}

pub enum Learner<'a> {
    Descent(Box<Stepper<'a>>),
    Whole(Iteration<'a>),
}

impl<'a> Learner<'a> {
    /// Gives the member's first embeddings too.
    pub fn new(
        solver: &Solver,
        (recipe, style): (&Recipe, Style),
        lesson: Lesson<'a>,
        outputs: usize,
        random: &mut Random,
    ) -> Result<(Self, Embeddings)> {
        let descent = &recipe.descent;
        let multiply = matches!(lesson.examples.answers, Answers::Classes(_))
            || Link::of(descent.loss) != Link::Identity;
        let (statistics, embeddings) =
            Statistics::new(&lesson, outputs, multiply, random.generator.next_u64());
        macro_rules! whole {
            ($trainer:expr) => {{
                let mut trainer = $trainer;
                trainer.reset();
                let all = whole(&lesson, outputs, (&embeddings, Some(&statistics)))?;
                Self::Whole(Box::new(move |network| {
                    let fit = trainer.prepare(network, &all.inputs, &all.targets);
                    match &all.weights {
                        Some(weights) => fit.sample_weights(weights).run(),
                        None => fit.run(),
                    }
                }))
            }};
        }
        let learner = match solver {
            Solver::AdamW => {
                let trainer = descent.trainer(recipe.members, random.generator.next_u64());
                let mut batches =
                    Batches::new(lesson, descent.batch_size, outputs, random.generator.next_u64())?;
                batches.statistics = Some(statistics);
                let batches = batches.with_noise(style.noise);
                Self::Descent(Box::new(Stepper { trainer, batches, moving: None, style }))
            }
            Solver::Lbfgs(own) => whole!(own.clone().loss(descent.loss).epochs(LBFGS_ITERATIONS)),
            #[cfg(feature = "linalg")]
            Solver::LevenbergMarquardt(own) => whole!(own.clone().epochs(1)),
        };
        Ok((learner, embeddings))
    }
}

/// All the lesson's rows, with their weights if those differ. The parts of a row are one again.
fn whole(
    lesson: &Lesson,
    outputs: usize,
    embedded: (&Embeddings, Option<&Statistics>),
) -> Result<Batch> {
    let mut cases: Vec<_> = (0..lesson.len()).map(|place| lesson.case(place)).collect();
    sort_by_key(&mut cases, |case| case.row());
    let (cases, weights): (Vec<_>, Vec<f32>) = cases
        .chunk_by(|a, b| a.row() == b.row())
        .map(|parts| (parts[0], parts.iter().map(|part| part.weight).sum::<f32>()))
        .unzip();
    let mut all = Batch::new(lesson, cases.len(), outputs)?;
    all.load(lesson, &cases, embedded);
    all.weights = weights.iter().any(|&weight| weight != weights[0]).then(|| weights.into());
    Ok(all)
}

pub struct Member<'a> {
    pub learner: Learner<'a>,
    pub embeddings: Embeddings,
    pub features: &'a Features,
    /// Its place among the recipe's styles.
    pub style: usize,
    /// Whether it is trained only to be judged, and then dropped.
    pub is_scout: bool,
    /// Its places among the held-out cases, and its outputs for them.
    pub held: Range<usize>,
    pub outputs: Array2<f32>,
    /// The sum of this epoch's losses.
    pub loss: Result<f64>,
    pub converged: bool,
}

impl Member<'_> {
    pub fn learn(&mut self, network: &mut Network<f32>, stretch: &Stretch) {
        let Ok(sum) = self.loss else { return };
        self.loss = match &mut self.learner {
            Learner::Descent(stepper) => {
                let Stepper { trainer, batches, moving, style } = &mut **stepper;
                let moving = moving.get_or_insert_with(|| network.clone());
                (trainer.settings.dropout, batches.smoothing) =
                    (stretch.dropout, stretch.smoothing);
                stretch.rates.chunks(INTERVAL).try_fold(sum, |sum, rates| {
                    let length: f64 = rates.iter().sum();
                    if style.sparsity > 0. {
                        shrink_faint_columns(moving, self.features, style.sparsity * length);
                    }
                    if style.focus > 0. {
                        prune(moving, (style.focus * length) as f32);
                    }
                    let learner = (&mut *trainer, &mut *moving, &mut self.embeddings);
                    let loss = batches.descend(learner, stretch.loss, rates.iter().copied())?;
                    let share = rates.len() as f64 / stretch.averaged_steps;
                    network.move_towards(moving, share.min(1.))?;
                    Ok(sum + loss)
                })
            }
            Learner::Whole(iterate) => iterate(network).map(|history| {
                self.converged = history.stop_reason == StopReason::Converged;
                history.final_loss()
            }),
        };
    }
}
