//! One network of an ensemble, while it trains.

use std::ops::Range;

use ndarray::Array2;
use rand::Rng;

use super::batches::{Batch, Batches, Lesson};
use super::features::Features;
use super::recipe::Recipe;
use super::solver::Solver;
use super::style::{Style, shrink_faint_columns};
use crate::random::Random;
use crate::{Backprop, History, Loss, Network, Result, StopReason};

/// L-BFGS's iterations in an epoch; each is so cheap that validating it would double its cost.
const LBFGS_ITERATIONS: usize = 5;
/// The steps between two shrinkings of the first layer.
const SHRINK_INTERVAL: usize = 8;

/// An iteration of a solver on the whole lesson.
type Iteration<'a> = Box<dyn FnMut(&mut Network<f32>) -> Result<History> + Send + 'a>;

pub enum Learner<'a> {
    Descent(Box<(Backprop<f32>, Batches<'a>)>),
    Whole(Iteration<'a>),
}

impl<'a> Learner<'a> {
    pub fn new(
        solver: &Solver,
        (recipe, style): (&Recipe, Style),
        lesson: Lesson<'a>,
        outputs: usize,
        random: &mut Random,
    ) -> Result<Self> {
        let descent = &recipe.descent;
        macro_rules! whole {
            ($trainer:expr) => {{
                let mut trainer = $trainer;
                trainer.reset();
                let mut all = Batch::new(&lesson, lesson.len(), outputs)?;
                all.load(&lesson, 0..lesson.len());
                Self::Whole(Box::new(move |network| {
                    let mut fit = trainer.prepare(network, &all.inputs, &all.targets);
                    fit.weights = all.weights.as_deref();
                    fit.run()
                }))
            }};
        }
        Ok(match solver {
            Solver::AdamW => Self::Descent(Box::new((
                descent.trainer(recipe.members, random.generator.next_u64()),
                Batches::new(lesson, descent.batch_size, outputs, random.generator.next_u64())?
                    .with_noise(style.noise),
            ))),
            Solver::Lbfgs(own) => whole!(own.clone().loss(descent.loss).epochs(LBFGS_ITERATIONS)),
            #[cfg(feature = "linalg")]
            Solver::LevenbergMarquardt(own) => whole!(own.clone().epochs(1)),
        })
    }
}

pub struct Member<'a> {
    pub learner: Learner<'a>,
    pub features: &'a Features,
    /// Its place among the recipe's styles.
    pub style: usize,
    pub sparsity: f64,
    /// Its places among the held-out rows, and its outputs for them.
    pub held: Range<usize>,
    pub outputs: Array2<f32>,
    /// The sum of this epoch's losses.
    pub loss: Result<f64>,
    pub converged: bool,
}

impl Member<'_> {
    pub fn learn(&mut self, network: &mut Network<f32>, loss: Loss, rates: &[f64]) {
        let Ok(sum) = self.loss else { return };
        self.loss = match &mut self.learner {
            Learner::Descent(descent) => {
                let (trainer, batches) = &mut **descent;
                rates.chunks(SHRINK_INTERVAL).try_fold(sum, |sum, rates| {
                    if self.sparsity > 0. {
                        shrink_faint_columns(
                            network,
                            self.features,
                            self.sparsity * rates.iter().sum::<f64>(),
                        );
                    }
                    Ok(sum + batches.descend((trainer, network), loss, rates.iter().copied())?)
                })
            }
            Learner::Whole(iterate) => iterate(network).map(|history| {
                self.converged = history.stop_reason == StopReason::Converged;
                history.final_loss()
            }),
        };
    }
}
