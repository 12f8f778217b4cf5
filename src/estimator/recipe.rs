//! The defaults, which depend on the table's size and nothing else about it.

use serde::{Deserialize, Serialize};

use super::features::Coding;
use super::settings::Settings;
use super::solver::Solver;
use super::style::Style;
use crate::{Activation, AdamW, Backprop, Loss, Network, Result};

/// With fewer rows, none can be spared for validation.
const FEWEST_TO_VALIDATE: usize = 10;
const EPOCHS: f64 = 50.;
/// Past this many rows the epochs fall, so that the work grows only with the root of the rows.
const LONG_TABLE: f64 = 16_000.;
/// A short table gets more epochs, to make up this many steps.
const FEWEST_STEPS: usize = 1000;
const ROWS_PER_BIN: usize = 16;
const MOST_BINS: usize = 48;
/// Of all columns together. More would take most of the time, and overfit.
const MOST_RAMPS: usize = 256;

/// What is to be learned.
#[derive(Clone, Copy)]
pub struct Task {
    pub rows: usize,
    pub columns: usize,
    /// The loss unless the user chose one; `CrossEntropy` for classes.
    pub loss: Loss,
}

impl Task {
    fn has_classes(self) -> bool {
        self.loss == Loss::CrossEntropy
    }
}

/// Every choice that training needs.
pub struct Recipe {
    pub coding: Coding,
    pub layers: Vec<usize>,
    pub activation: Activation,
    pub members: usize,
    /// No more than there are members.
    pub styles: Vec<Style>,
    /// The share of the rows that each member holds out.
    pub held_share: f64,
    pub epochs: usize,
    pub descent: Descent,
}

/// How AdamW steps. It stays in the model, for `partial_fit`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Descent {
    pub loss: Loss,
    pub rate: f64,
    pub weight_decay: f64,
    pub dropout: f64,
    pub label_smoothing: f64,
    pub batch_size: usize,
}

impl Descent {
    /// The trainer for one of `members` networks. Several networks share the threads between them.
    pub fn trainer(&self, members: usize, seed: u64) -> Backprop<f32> {
        let optimizer = AdamW::new(self.rate).betas(0.9, 0.95).weight_decay(self.weight_decay);
        let trainer = Backprop::new(optimizer).loss(self.loss).shuffle(false).seed(seed);
        let trainer = trainer.dropout(self.dropout).label_smoothing(self.label_smoothing);
        if members > 1 { trainer.threads(1) } else { trainer }
    }
}

/// The learning rate's factor when this share of the run is over: a warm-up, then half a cosine.
pub fn rate_factor(progress: f64) -> f64 {
    const WARM_UP: f64 = 0.05;
    let fall = 0.5 + 0.5 * (std::f64::consts::PI * progress.min(1.)).cos();
    (fall * (progress / WARM_UP).min(1.)).max(1e-4)
}

impl Recipe {
    pub fn new(settings: &Settings, task: Task) -> Self {
        let (rows, size) = (task.rows, task.rows as f64);
        // A short table's noise calls for many networks, a long one's detail for wide ones.
        let (folds, width) = match rows {
            ..1000 => (5, 64),
            1000..2500 => (5, 96),
            2500..6000 => (3, 128),
            _ => (2, 128),
        };
        let batch_size =
            settings.batch_size.unwrap_or((rows / 8).next_multiple_of(16).clamp(16, 128));
        let epoch_steps = rows.div_ceil(batch_size);
        let passes = (EPOCHS * (LONG_TABLE / size).sqrt().min(1.)).ceil() as usize;
        let passes = passes.max(FEWEST_STEPS / epoch_steps);
        let (layers, activation, epochs) = match settings.solver {
            Solver::AdamW if settings.fast => (vec![128, 64], Activation::Gelu, passes),
            Solver::AdamW => (vec![width; 3], Activation::Gelu, passes),
            _ => (vec![16, 16], Activation::Tanh, 500),
        };
        let epochs = settings.epochs.unwrap_or(epochs);
        let steps = epoch_steps as f64 * epochs as f64;

        let mut styles = styles(settings, task, steps);
        let members =
            settings.members.unwrap_or(if settings.is_single() { 1 } else { folds * styles.len() });
        styles.truncate(members);
        let share = (6. / size.sqrt()).min(if settings.is_single() { 0.1 } else { 0.2 });
        let held_share = if rows < FEWEST_TO_VALIDATE { 0. } else { share };
        Self {
            coding: coding(settings, task),
            layers: settings.layers.clone().unwrap_or(layers),
            activation: settings.activation.unwrap_or(activation),
            members,
            styles,
            held_share: settings.validation_fraction.unwrap_or(held_share),
            epochs,
            descent: descent(settings, task, batch_size, steps),
        }
    }

    /// An untrained member.
    pub fn network(&self, inputs: usize, outputs: usize, seed: u64) -> Result<Network<f32>> {
        let builder = Network::builder(inputs).seed(seed);
        let hidden = self
            .layers
            .iter()
            .fold(builder, |builder, &neurons| builder.layer(neurons, self.activation));
        hidden.layer(outputs, Activation::Linear).build()
    }
}

fn coding(settings: &Settings, task: Task) -> Coding {
    let binned = settings.bins.is_some_and(|bins| bins > 1);
    let soften = !settings.affine.unwrap_or(settings.is_single() && !binned);
    let affordable = (task.rows / ROWS_PER_BIN).min(MOST_RAMPS / task.columns).min(MOST_BINS);
    let bins = if settings.is_single() || !soften { 0 } else { affordable };
    // A label tells less about where a column bends than a number does.
    let height = if task.has_classes() { 0.5 } else { 1. };
    Coding { soften, bins: settings.bins.unwrap_or(bins), height }
}

/// The styles for a run of this many steps: all the inputs, no ramps, and few columns.
fn styles(settings: &Settings, task: Task, steps: f64) -> Vec<Style> {
    let usual = Style { ramps: true, noise: 0., sparsity: 0. };
    if settings.is_single() {
        return vec![usual];
    }
    vec![
        Style { noise: if task.has_classes() { 0.2 } else { 0. }, ..usual },
        Style { ramps: false, ..usual },
        Style { sparsity: 60. / steps.max(FEWEST_STEPS as f64).sqrt(), ..usual },
    ]
}

fn descent(settings: &Settings, task: Task, batch_size: usize, steps: f64) -> Descent {
    let (single, smooths) =
        (settings.is_single(), task.has_classes() && settings.solver == Solver::AdamW);
    let squared = settings.solver.needs_squared_error();
    Descent {
        loss: if squared { Loss::MeanSquaredError } else { settings.loss.unwrap_or(task.loss) },
        rate: settings.rate.unwrap_or(if single { 0.01 } else { 0.006 }),
        // Decay adds up over the steps, and a long run has the rows to need less of it.
        weight_decay: settings.weight_decay.unwrap_or(0.1 * (7000. / steps).sqrt().min(1.)),
        dropout: settings.dropout.unwrap_or(if single { 0. } else { 0.05 }),
        label_smoothing: settings.label_smoothing.unwrap_or(if smooths { 0.1 } else { 0. }),
        batch_size,
    }
}
