//! Choosing the styles whose mean predicts the held-out rows best.

use ndarray::{Array2, ArrayView1, Axis};

use super::holdout::{FORECAST_EVIDENCE, HeldOut};
use super::link::Link;
use super::probability::Calibration;
use super::rows::Answers;
use crate::loss::Loss;

/// Classes hardly overlap if the log loss is below this share of their entropy.
const SEPARABLE: f64 = 0.3;
/// Two epochs are judged on the same rows, so the gap between their losses is surer than either.
/// The last may be worse than the best by this share of a loss's standard error.
const LAST_EPOCH_LEEWAY: f64 = 0.3;

/// A set of styles, as one bit for each.
#[derive(Clone, Copy)]
pub struct Blend(usize);

impl Blend {
    pub fn has(self, style: usize) -> bool {
        self.0 >> style & 1 == 1
    }

    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }
}

pub struct Selection<'a> {
    /// Each style's mean outputs for the held-out rows.
    pub by_style: Vec<Array2<f32>>,
    /// With the outputs of the latest choice.
    pub held_out: HeldOut<'a>,
    loss: Loss,
    /// The independent rows that the held-out ones are worth.
    evidence: f64,
    /// The loss of each epoch so far.
    pub losses: Vec<f64>,
    /// Each blend, the whole ensemble first; for classes, with its temperature so far.
    blends: Vec<(Blend, Option<Calibration>)>,
}

impl<'a> Selection<'a> {
    pub fn new(held_out: HeldOut<'a>, styles: usize, loss: Loss) -> Self {
        let calibration = match &held_out.examples.answers {
            Answers::Classes(classes) => Some(Calibration::new(loss, &held_out, classes)),
            Answers::Values(_) => None,
        };
        let blends =
            (1..1 << styles).rev().map(|bits| (Blend(bits), calibration.clone())).collect();
        let by_style = vec![held_out.outputs.clone(); styles];
        let most = if held_out.is_forecast { FORECAST_EVIDENCE } else { f64::INFINITY };
        let evidence = held_out.evidence().min(most);
        Self { by_style, held_out, loss, evidence, losses: Vec::new(), blends }
    }

    /// The best blend and its loss. Without held-out rows, all the styles and `None`.
    ///
    /// Of several blends one is lowest by luck, and a small one has the fewest networks to average.
    /// So it must beat the whole ensemble by about the standard error of the gap between them.
    pub fn choose(&mut self) -> (Blend, Option<f64>) {
        if self.held_out.cases.is_empty() {
            return (self.blends[0].0, None);
        }
        let (mut whole, mut best) = (None, (self.blends[0].0, f64::NAN, f64::INFINITY));
        for index in 0..self.blends.len() {
            let (blend, loss) = (self.blends[index].0, self.loss_of(index));
            let handicap = match self.row_losses() {
                Some(own) => {
                    let whole = whole.get_or_insert_with(|| own.clone());
                    let gaps: Vec<_> = own.iter().zip(whole).map(|(own, all)| own - *all).collect();
                    self.mean_and_error(&gaps).1
                }
                None => loss * self.relative_error() / blend.count() as f64,
            };
            if loss + handicap < best.2 {
                best = (blend, loss, loss + handicap);
            }
        }
        self.mix(best.0);
        (best.0, Some(best.1))
    }

    /// In a regression, each held-out case's loss under the latest mix.
    fn row_losses(&self) -> Option<Vec<f64>> {
        let Answers::Values(targets) = &self.held_out.examples.answers else { return None };
        let cases = self.held_out.each();
        Some(cases.map(|(row, outputs, _)| of_row(self.loss, targets.row(row), outputs)).collect())
    }

    /// The weighted mean of a value for each held-out case, and its standard error.
    fn mean_and_error(&self, values: &[f64]) -> (f64, f64) {
        let moment = |power| {
            let mut values = values.iter();
            self.held_out.mean(|_, _| values.next().expect("one for each case").powi(power))
        };
        let mean = moment(1);
        (mean, ((moment(2) - mean * mean).max(0.) / self.evidence).sqrt())
    }

    /// The standard error of a loss as a share of it, if the errors are normal.
    fn relative_error(&self) -> f64 {
        (2. / self.evidence).sqrt()
    }

    /// Whether the last epoch's loss is about as low as the lowest.
    pub fn ended_well(&self) -> bool {
        let bar = self.bar(LAST_EPOCH_LEEWAY * self.relative_error());
        self.losses.last().is_some_and(|&last| last <= bar)
    }

    /// Whether every epoch in the later half of those so far was clearly worse than the best.
    pub fn keeps_doing_worse(&self) -> bool {
        let later = &self.losses[self.losses.len() / 2..];
        // Where a few rows make up most of the loss, it leaps from epoch to epoch.
        let measured = self.row_losses().map(|losses| self.mean_and_error(&losses));
        let bar =
            self.bar(measured.map_or(0., |(mean, error)| error / mean).max(self.relative_error()));
        later.iter().all(|&loss| loss > bar)
    }

    /// The lowest loss so far, raised by this share.
    fn bar(&self, error: f64) -> f64 {
        // Where no row is misclassified, losses near 0 differ by large factors that mean nothing.
        let has_classes = matches!(self.held_out.examples.answers, Answers::Classes(_));
        let lowest = self.losses.iter().copied().fold(f64::INFINITY, f64::min);
        lowest * (1. + error) + f64::from(has_classes) / self.evidence
    }

    /// Whether this log loss shows that the classes hardly overlap.
    pub fn is_separable(&self, loss: f64) -> bool {
        self.blends[0].1.as_ref().is_some_and(|own| loss < SEPARABLE * own.entropy())
    }

    /// Moves each period's outputs to the level of its targets. A drift that nothing foretold would
    /// otherwise favour whichever epoch happened to lean its way.
    fn level_periods(&mut self) {
        let HeldOut { examples, cases, outputs, .. } = &mut self.held_out;
        let (Answers::Values(y), link, mut start) = (&examples.answers, Link::of(self.loss), 0)
        else {
            return;
        };
        for period in cases.chunk_by(|a, b| a.group == b.group) {
            let mut outputs = outputs.slice_axis_mut(Axis(0), (start..start + period.len()).into());
            for (target, mut outputs) in outputs.columns_mut().into_iter().enumerate() {
                let truth: f64 = period.iter().map(|case| f64::from(y[[case.row(), target]])).sum();
                let guess: f64 = outputs.iter().map(|&own| link.apply(own.into(), f64::MAX)).sum();
                outputs +=
                    link.shift(guess / period.len() as f64, truth / period.len() as f64) as f32;
            }
            start += period.len();
        }
    }

    fn mix(&mut self, blend: Blend) {
        self.held_out.outputs.fill(0.);
        for (_, outputs) in self.by_style.iter().enumerate().filter(|&(style, _)| blend.has(style))
        {
            self.held_out.outputs.scaled_add(1. / blend.count() as f32, outputs);
        }
    }

    fn loss_of(&mut self, index: usize) -> f64 {
        self.mix(self.blends[index].0);
        if self.held_out.is_forecast {
            self.level_periods();
        }
        let held_out = &self.held_out;
        let targets = match &held_out.examples.answers {
            // Calibration will mend too much or too little confidence, so that must not count here.
            Answers::Classes(classes) => {
                let calibration = self.blends[index].1.as_mut().expect("classes have one");
                return calibration.improve_scale(held_out, classes);
            }
            Answers::Values(targets) => targets,
        };
        held_out.mean(|row, outputs| of_row(self.loss, targets.row(row), outputs))
    }
}

fn of_row(loss: Loss, targets: ArrayView1<f32>, outputs: &[f32]) -> f64 {
    let losses = targets.iter().zip(outputs).map(|(&d, &y)| of_output(loss, d.into(), y.into()));
    losses.sum::<f64>() / outputs.len() as f64
}

/// A regression loss of one output, less its least value.
fn of_output(loss: Loss, target: f64, output: f64) -> f64 {
    let (error, log_target) = (target - output, target.max(f64::MIN_POSITIVE).ln());
    // An odd row must not overflow an exponential, which would look like divergence.
    let output = if Link::of(loss) == Link::Log { output.clamp(-100., 100.) } else { output };
    match loss {
        Loss::BinaryCrossEntropy => {
            output.max(0.) - target * output + (-output.abs()).exp().ln_1p()
        }
        Loss::Poisson => output.exp() - target + target * (log_target - output),
        Loss::Gamma => (log_target - output).exp() - (log_target - output) - 1.,
        Loss::Tweedie(power) => {
            let grown = |log: f64, by: f64| (log * (by - power)).exp() / (by - power);
            let loss = |log| grown(log, 2.) - target * grown(log, 1.);
            loss(output) - if target > 0. { loss(log_target) } else { 0. }
        }
        Loss::MeanAbsoluteError => error.abs(),
        Loss::Huber(delta) if error.abs() > delta => delta * (error.abs() - 0.5 * delta),
        Loss::Huber(_) | Loss::HalfSquaredError => 0.5 * error * error,
        Loss::Quantile(q) => (q * error).max((q - 1.) * error),
        Loss::MeanSquaredError | Loss::CrossEntropy | Loss::Gaussian => error * error,
    }
}
