//! The losses, with each one's value and its derivative by the outputs.

use fearless_simd::Simd;

use super::softmax::largest;
use crate::float::{Float, Sealed};
use crate::kernel::memory::grid::{Grid, Group};
use crate::kernel::simd::math;
use crate::kernel::simd::vector::Vector;

/// How far outputs y are from targets d, with e = d − y. Each is averaged over the rows.
///
/// Those that PyTorch has are defined as it defines them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Loss {
    /// ½ Σ e² over a row's outputs. Under plain `Sgd` at batch size 1, this is the textbook's
    /// w += η δ x.
    HalfSquaredError,
    /// The mean of e² over a row's outputs.
    MeanSquaredError,
    /// The mean of |e|.
    MeanAbsoluteError,
    /// The mean of ½ e² where |e| ≤ δ, and of δ (|e| − ½ δ) elsewhere. δ is above 0.
    Huber(f64),
    /// The mean of max(q e, (q − 1) e), which fits the quantile q, between 0 and 1.
    Quantile(f64),
    /// −Σ d ln p, for a `Softmax` or `LogSoftmax` output, or a `Linear` one read as logits.
    /// The targets are class indices, or probabilities.
    CrossEntropy,
    /// The mean of −d ln p − (1 − d) ln(1 − p), for a `Sigmoid` output, or a `Linear` one read as
    /// logits. The targets are from 0 to 1.
    BinaryCrossEntropy,
    /// The mean of μ − d ln μ, for counts, which are 0 or more. It fits their mean μ, which is an
    /// `Exp` output; a `Linear` one is read as ln μ. Like the next two, it is a negative
    /// log-likelihood without the terms that do not depend on μ, so it can be below 0.
    Poisson,
    /// The mean of d / μ + ln μ, for amounts above 0 whose spread grows with their size. The output
    /// is as for `Poisson`.
    Gamma,
    /// The mean of μ²⁻ᵖ / (2 − p) + d μ¹⁻ᵖ / (p − 1), for amounts that are often exactly 0, such as
    /// insurance claims. The power p lies between 1 (`Poisson`) and 2 (`Gamma`), and is usually 1.5.
    /// The output is as for `Poisson`.
    Tweedie(f64),
    /// The mean of ½ (ln σ² + e² / σ²), which learns each target's spread σ beside its mean. The
    /// output is `Linear`, and twice as wide as the targets: first their means, then each ln σ².
    /// It is PyTorch's `GaussianNLLLoss`, without a floor under σ².
    Gaussian,
}

/// What a loss takes the last layer's net inputs for. A loss that reads them does the work of that
/// layer's activation itself, where it cannot saturate.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    /// Nothing: it reads the outputs.
    Identity,
    /// The logits of probabilities.
    Logit,
    /// The logarithms of means.
    Log,
}

impl Loss {
    #[inline]
    pub(crate) fn link(self) -> Link {
        use Loss::*;
        match self {
            HalfSquaredError | MeanSquaredError | MeanAbsoluteError | Huber(_) | Quantile(_)
            | Gaussian => Link::Identity,
            CrossEntropy | BinaryCrossEntropy => Link::Logit,
            Poisson | Gamma | Tweedie(_) => Link::Log,
        }
    }

    /// Whether it is computed from the last layer's net inputs.
    #[inline]
    pub(crate) fn reads_logits(self) -> bool {
        self.link() != Link::Identity
    }

    /// Its function of a whole row, if it has no formula for each output by itself.
    #[inline]
    pub(crate) fn by_row<T: Float>(self) -> Option<&'static RowLoss<'static, T>> {
        if let Self::Gaussian = self { Some(&gaussian::<T>) } else { None }
    }
}

/// From a row's outputs and targets to its loss. It writes the gradient by the outputs.
pub type RowLoss<'a, T> = dyn Fn(&[T], &[T], &mut [T]) -> T + Sync + 'a;

fn gaussian<T: Float>(outputs: &[T], targets: &[T], gradient: &mut [T]) -> T {
    let (count, mut loss) = (targets.len(), T::zero());
    let half_share = T::of(0.5 / count as f64);
    for (index, &target) in targets.iter().enumerate() {
        let (error, log_variance) = (outputs[index] - target, outputs[count + index]);
        let scaled = error * (-log_variance).exp();
        gradient[index] = half_share * (scaled + scaled);
        gradient[count + index] = half_share * (T::one() - error * scaled);
        loss += half_share * (log_variance + error * scaled);
    }
    loss
}

/// What a backward pass descends.
#[derive(Clone, Copy)]
pub struct Objective {
    /// Without a loss, the targets are the gradient by the outputs itself.
    pub loss: Option<Loss>,
    pub label_smoothing: f64,
}

impl Objective {
    pub const GIVEN_GRADIENT: Self = Self { loss: None, label_smoothing: 0. };

    /// What one output's term counts for in the loss of a batch.
    #[inline(always)]
    pub fn scale(&self, rows: usize, outputs: usize) -> f64 {
        use Loss::*;
        match self.loss {
            None => 1.,
            Some(HalfSquaredError | CrossEntropy) => 1. / rows as f64,
            Some(
                MeanSquaredError | MeanAbsoluteError | Huber(_) | Quantile(_) | BinaryCrossEntropy
                | Poisson | Gamma | Tweedie(_) | Gaussian,
            ) => 1. / (rows as f64 * outputs as f64),
        }
    }
}

/// The blocks that [`score`] reads and writes.
pub struct Scoring<'a, T> {
    pub grid: Grid,
    pub outputs: &'a [T],
    pub targets: &'a [T],
    /// Holds f′, and is multiplied by the scaled derivative of the loss.
    pub deltas: &'a mut [T],
}

/// Takes each sample's factor on its gradient from `scales`, and writes its sum of losses over the
/// outputs to `losses`. Both are padded.
#[inline(never)]
pub fn score<V: Vector>(
    isa: V::Isa,
    objective: &Objective,
    mut blocks: Scoring<V::Scalar>,
    scales: &[V::Scalar],
    losses: &mut [V::Scalar],
) {
    isa.vectorize(
        #[inline(always)]
        || {
            for group in blocks.grid.groups::<V>() {
                let scale: V = group.of_samples(isa, scales);
                let terms = if objective.loss == Some(Loss::CrossEntropy) {
                    cross_entropy(objective.label_smoothing, group, scale, &mut blocks)
                } else {
                    each_output(
                        group,
                        scale,
                        &mut blocks,
                        #[inline(always)]
                        |y, target| compare(objective, y, target),
                    )
                };
                group.store_total(terms, losses);
            }
        },
    );
}

/// For a loop over single rows, which inlines it: writes one row's deltas, and returns the terms of
/// its loss. Only the usual losses are inlined, as each adds code to that loop.
#[inline(always)]
pub fn score_row<V: Vector>(objective: &Objective, scale: V, mut blocks: Scoring<V::Scalar>) -> V {
    let (isa, group) = (scale.token(), blocks.grid.first_group());
    let factor = match objective.loss {
        Some(Loss::HalfSquaredError) => 0.5,
        Some(Loss::MeanSquaredError) => 1.,
        Some(Loss::CrossEntropy) => {
            return cross_entropy(objective.label_smoothing, group, scale, &mut blocks);
        }
        _ => {
            let mut loss = [Sealed::of(0.)];
            score::<V>(isa, objective, blocks, &[scale[0]], &mut loss);
            return V::splat(isa, loss[0]).first_lanes(1);
        }
    };
    // The derivative's constant goes into the scale, which shortens the chain from y to the deltas.
    let factor = scale.constant(factor);
    each_output(
        group,
        (factor + factor) * scale,
        &mut blocks,
        #[inline(always)]
        |y, target| {
            let error = y - target;
            (factor * error * error, error)
        },
    )
}

/// Writes a group's deltas under a loss that is a sum over the outputs, and returns its terms.
#[inline(always)]
fn each_output<V: Vector>(
    group: Group,
    scale: V,
    blocks: &mut Scoring<V::Scalar>,
    compare: impl Fn(V, V) -> (V, V),
) -> V {
    let (isa, mut sum) = (scale.token(), scale.constant(0.));
    for cell in group.cells::<V>() {
        let (loss, slope) =
            compare(V::load(isa, blocks.outputs, cell.at), V::load(isa, blocks.targets, cell.at));
        cell.trim(V::load(isa, blocks.deltas, cell.at) * scale * slope)
            .store(blocks.deltas, cell.at);
        sum += cell.trim(loss);
    }
    sum
}

/// The loss of one output, and its derivative. The error here is y − d.
#[inline(always)]
fn compare<V: Vector>(objective: &Objective, y: V, target: V) -> (V, V) {
    let (error, half) = (y - target, y.constant(0.5));
    match objective.loss {
        // These two losses are not sums over the outputs, and are worked out elsewhere.
        None | Some(Loss::CrossEntropy | Loss::Gaussian) => (y.constant(0.), target),
        Some(Loss::HalfSquaredError) => (half * error * error, error),
        Some(Loss::MeanSquaredError) => (error * error, error + error),
        Some(Loss::MeanAbsoluteError) => (error.abs(), error.sign()),
        Some(Loss::Huber(delta)) => {
            let slope = error.at_least(y.constant(-delta)).at_most(y.constant(delta));
            (slope * (error - half * slope), slope)
        }
        Some(Loss::Quantile(q)) => {
            let slope = half.mul_add(error.sign(), y.constant(0.5 - q));
            (slope * error, slope)
        }
        Some(Loss::BinaryCrossEntropy) => {
            let target = smoothed(target, objective.label_smoothing, 2);
            let loss = (y.at_least(y.constant(0.)) - y * target)
                + math::ln_one_plus(math::exp_of_negative(-y.abs()));
            (loss, (math::sigmoid(y) - target).flushed())
        }
        Some(loss @ (Loss::Poisson | Loss::Gamma | Loss::Tweedie(_))) => {
            let limit = if matches!(loss, Loss::Poisson) { 1. } else { 2. };
            tweedie(if let Loss::Tweedie(power) = loss { power } else { limit }, y, target)
        }
    }
}

/// The Tweedie loss of a power p from 1 to 2, and its derivative μ²⁻ᵖ − d μ¹⁻ᵖ, at s = ln μ.
#[inline(always)]
fn tweedie<V: Vector>(power: f64, s: V, target: V) -> (V, V) {
    // μᵃ, and its integral over s.
    let mut terms = [(s, s); 2];
    for (term, exponent) in terms.iter_mut().zip([2. - power, 1. - power]) {
        *term = if exponent == 0. {
            (s.constant(1.), s)
        } else {
            let value = math::exp(s * s.constant(exponent));
            (value, value * s.constant(exponent.recip()))
        };
    }
    let [(first, first_integral), (second, second_integral)] = terms;
    (first_integral - target * second_integral, (first - target * second).flushed())
}

#[inline(always)]
fn smoothed<V: Vector>(target: V, smoothing: f64, classes: usize) -> V {
    target.mul_add(target.constant(1. - smoothing), target.constant(smoothing / classes as f64))
}

/// −Σ t ln softmax(s) from the logits s. Writes the deltas, and returns the terms of the loss.
#[inline(always)]
fn cross_entropy<V: Vector>(
    smoothing: f64,
    group: Group,
    scale: V,
    blocks: &mut Scoring<V::Scalar>,
) -> V {
    let (isa, classes) = (scale.token(), blocks.grid.units);
    let largest: V = largest(isa, group, blocks.outputs);
    let [mut exp_sum, mut target_sum, mut loss] = [V::of(isa, 0.); 3];
    for cell in group.cells::<V>() {
        let shifted_exp =
            cell.trim(math::exp_of_negative(V::load(isa, blocks.outputs, cell.at) - largest));
        shifted_exp.store(blocks.deltas, cell.at);
        exp_sum += shifted_exp;
        target_sum += cell.trim(V::load(isa, blocks.targets, cell.at));
    }
    let exp_sum = group.total(exp_sum);
    let (factor, log_sum) =
        (smoothed(group.total(target_sum), smoothing, 1) / exp_sum, math::ln(exp_sum));
    for cell in group.cells::<V>() {
        let target = cell.trim(smoothed(V::load(isa, blocks.targets, cell.at), smoothing, classes));
        loss = target.mul_add(largest - V::load(isa, blocks.outputs, cell.at) + log_sum, loss);
        (V::load(isa, blocks.deltas, cell.at).mul_sub(factor, target) * scale)
            .flushed()
            .store(blocks.deltas, cell.at);
    }
    loss
}
