//! The defaults, which depend on the table's size, and on how rare its classes are.

use super::column::ROWS_PER_BIN;
use super::features::Coding;
use super::settings::Settings;
use super::solver::Solver;
use super::style::Style;
use crate::activation::Activation;
use crate::error::{Error, Result};
use crate::init::Init;
use crate::loss::Loss;
use crate::network::Network;
use crate::optimizer::AdamW;
use crate::train::Backprop;

/// With fewer rows, none can be spared for validation.
const FEWEST_TO_VALIDATE: usize = 10;
const EPOCHS: f64 = 50.;
/// Past this many rows the epochs fall, so that the work grows only with the root of the rows.
const LONG_TABLE: f64 = 16_000.;
/// A short table gets more epochs, to make up this many steps.
const FEWEST_STEPS: usize = 1000;
/// With fewer rows than this for each input, a third hidden layer only helps to learn them by heart.
const ROWS_PER_INPUT_FOR_DEPTH: usize = 100;
const MOST_BINS: usize = 48;
/// Of all columns together. More would take most of the time, and overfit.
const MOST_RAMPS: usize = 256;
/// The first layers together may have this many weights, or half as many as the table has cells.
const AFFORDABLE_WEIGHTS: usize = 1 << 22;
/// A focused neuron keeps a weight whose gradient over all the rows is this many standard errors.
const FOCUS: f64 = 1.2;
const NARROWEST_LAYER: usize = 8;
/// Each weight is also in the optimizer twice, in the running average, and in the latest, the best and
/// the last epoch's copy of that.
const COPIES: usize = 7;

/// What is to be learned.
#[derive(Clone, Copy)]
pub struct Task {
    /// Copies of a row count as one.
    pub rows: usize,
    /// What is held out as a whole: the user's groups, or else the rows.
    pub groups: usize,
    /// How many rows tell as much as one would, if a quarter of them were not of the commonest class.
    pub scarcity: f64,
    /// About how many inputs there are besides the ramps, and how many columns may get ramps.
    pub inputs: usize,
    pub measurements: usize,
    /// Whether any column is no number: a category or a text.
    pub is_mixed: bool,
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
    pub members: usize,
    /// No more than there are members.
    pub styles: Vec<Style>,
    /// The share of the rows that each member holds out.
    pub held_share: f64,
    pub epochs: usize,
    pub descent: Descent,
    /// The dropout that is added to the descent's at the start; see [`fading_dropout`].
    pub early_dropout: f64,
    /// Whether there are fewer or narrower networks than usual, to save memory.
    pub is_reduced: bool,
}

/// How AdamW steps. It stays in the model, for `partial_fit`.
#[derive(Clone, Copy, Debug, PartialEq)]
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

/// The label smoothing for classes that hardly overlap, when this share of the run is over.
///
/// There the log loss soon has nothing left to teach, and smoothing keeps the networks learning.
/// But it also puts a floor under every probability, which is high unless there are many classes.
/// So with few it fades out while the rate is still high enough to unlearn that floor.
pub fn fading_smoothing(progress: f64, classes: usize) -> f32 {
    const FADE: std::ops::Range<f64> = 0.4..0.6;
    let left = (FADE.end - progress) / (FADE.end - FADE.start);
    0.1 * if classes >= 10 { 1. } else { left.clamp(0., 1.) as f32 }
}

/// The share of the early dropout that is left when this share of the run is over.
///
/// Dropout holds overfitting back. But a network that learned with its noise is biased without it, which
/// a classifier's temperature mends and nothing in a regressor does. So a regressor finishes without.
pub fn fading_dropout(progress: f64) -> f64 {
    const END: f64 = 0.8;
    (1. - progress / END).max(0.)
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
        // A batch without a row of the rare class is a step of pure noise.
        let longer = task.scarcity.sqrt().min(4.);
        let batch_size = (rows / 8).min((128. * longer) as usize).next_multiple_of(16).max(16);
        let batch_size = settings.batch_size.unwrap_or(batch_size);
        let epoch_steps = rows.div_ceil(batch_size);
        let passes = (EPOCHS * (LONG_TABLE / size).sqrt().min(1.) / longer).ceil() as usize;
        let passes = passes.max(FEWEST_STEPS / epoch_steps);
        let depth = if rows / ROWS_PER_INPUT_FOR_DEPTH < task.inputs { 2 } else { 3 };
        let (mut layers, activation, epochs) = match settings.solver {
            Solver::AdamW if settings.fast => (vec![128, 64], Activation::Gelu, passes),
            Solver::AdamW => (vec![width; depth], Activation::Gelu, passes),
            _ => (vec![16, 16], Activation::Tanh, 500),
        };
        let epochs = settings.epochs.unwrap_or(epochs);
        let steps = epoch_steps as f64 * epochs as f64;

        let mut styles = styles(settings, task, activation, (epoch_steps, steps));
        let affordable = AFFORDABLE_WEIGHTS.max(rows.saturating_mul(task.inputs) / 2) / task.inputs;
        let usual = (if settings.is_single() { 1 } else { folds }, layers[0]);
        let folds = (affordable / (layers[0] * styles.len())).clamp(1, usual.0);
        let members = settings.members.unwrap_or(folds * styles.len());
        layers[0] = (affordable / members).clamp(NARROWEST_LAYER, layers[0]);
        let is_reduced = (settings.members.is_none() && folds < usual.0)
            || (settings.layers.is_none() && layers[0] < usual.1);
        styles.truncate(members);
        let most = if settings.is_single() { (0.1 * longer).min(0.25) } else { 0.2 };
        let share = (6. / (task.groups as f64).min(size / task.scarcity).sqrt()).min(most);
        let held_share = if rows < FEWEST_TO_VALIDATE { 0. } else { share };
        let fades = !settings.is_single() && settings.dropout.is_none() && !task.has_classes();
        Self {
            coding: coding(settings, task),
            layers: settings.layers.clone().unwrap_or(layers),
            members,
            styles,
            held_share: settings.validation_fraction.unwrap_or(held_share),
            epochs,
            descent: descent(settings, task, batch_size, steps),
            early_dropout: if fades { 0.1 } else { 0. },
            is_reduced,
        }
    }

    /// Refuses networks for which there is no room, before a copy of them would end the process.
    pub fn check_memory(&self, inputs: usize, outputs: usize) -> Result<()> {
        let sizes = [&[inputs], &self.layers[..], &[outputs]].concat();
        let each: f64 = sizes.windows(2).map(|pair| pair[0] as f64 * pair[1] as f64).sum();
        let mut trial = Vec::<f32>::new();
        let reserved = trial.try_reserve_exact((each * (COPIES * self.members) as f64) as usize);
        std::hint::black_box(&trial);
        reserved.map_err(|_| {
            Error::TooLarge(format!("training {} networks of sizes {sizes:?}", self.members))
        })
    }

    /// An untrained member.
    pub fn network(
        &self,
        style: Style,
        (inputs, outputs): (usize, usize),
        seed: u64,
    ) -> Result<Network<f32>> {
        // `Sine`'s own start suits images, and is far too wavy for a table.
        let init = if style.activation == Activation::Sine { Init::Siren(1.) } else { Init::Auto };
        let builder = Network::builder(inputs).init(init).seed(seed);
        let hidden = self
            .layers
            .iter()
            .fold(builder, |builder, &neurons| builder.layer(neurons, style.activation));
        hidden.layer(outputs, Activation::Linear).build()
    }
}

fn coding(settings: &Settings, task: Task) -> Coding {
    let binned = settings.bins.is_some_and(|bins| bins > 1);
    let soften = !settings.affine.unwrap_or(settings.is_single() && !binned);
    let affordable =
        (task.rows / ROWS_PER_BIN).min(MOST_RAMPS / task.measurements.max(1)).min(MOST_BINS);
    let bins = if settings.is_single() || !soften { 0 } else { affordable };
    // A label tells less about where a column bends than a number does.
    let height = if task.has_classes() { 0.5 } else { 1. };
    let bins = settings.bins.unwrap_or(bins);
    // Mixed tables are full of counts that are mostly 0. On others the further ramps seldom repay their time.
    Coding { soften, bins, unties: task.is_mixed && bins > 1, height }
}

/// The styles for a run of this many steps, in an epoch and in all.
fn styles(
    settings: &Settings,
    task: Task,
    activation: Activation,
    (epoch_steps, steps): (usize, f64),
) -> Vec<Style> {
    let activation = settings.activation.unwrap_or(activation);
    let usual =
        Style { ramps: true, noise: 0., sparsity: 0., focus: 0., activation, name: "binned" };
    if settings.is_single() {
        return vec![usual];
    }
    // Measurements often act through their combinations, and unlike columns through rules on a few.
    // Those who turn the ramps off want no kinks.
    let second = if task.is_mixed && coding(settings, task).bins > 1 {
        // AdamW's steps are in units of one batch's noise, which an epoch averages down by this root.
        let focus = FOCUS / (epoch_steps as f64).sqrt();
        let activation = settings.activation.unwrap_or(Activation::Relu);
        Style { focus, activation, name: "focused", ..usual }
    } else {
        Style { ramps: false, name: "smooth", ..usual }
    };
    vec![
        Style { noise: if task.has_classes() { 0.2 } else { 0. }, ..usual },
        second,
        Style { sparsity: 60. / steps.max(FEWEST_STEPS as f64).sqrt(), name: "sparse", ..usual },
    ]
}

fn descent(settings: &Settings, task: Task, batch_size: usize, steps: f64) -> Descent {
    let (single, squared) = (settings.is_single(), settings.solver.needs_squared_error());
    // Decay adds up over the steps, and a long run has the rows to need less of it. A few rows of a
    // rare class are soon learned by heart, and need far more.
    let decay = 0.1 * (7000. / steps).sqrt().min(1.) * task.scarcity.powf(0.75).min(20.);
    Descent {
        loss: if squared { Loss::MeanSquaredError } else { settings.loss.unwrap_or(task.loss) },
        rate: settings.rate.unwrap_or(if single { 0.01 } else { 0.006 }),
        weight_decay: settings.weight_decay.unwrap_or(decay),
        dropout: settings.dropout.unwrap_or(if single || !task.has_classes() { 0. } else { 0.05 }),
        label_smoothing: settings.label_smoothing.unwrap_or(0.),
        batch_size,
    }
}
