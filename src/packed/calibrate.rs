//! Choosing a layer's whole weights and their scaling, from its weights and its typical inputs.
//!
//! The inputs of a row share one step, and so do the weights of a neuron. An input with a wide range
//! would therefore coarsen all the others, as would one with large weights. So each input is centred,
//! and gets a factor that its weights are divided by, which splits its importance between the two.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::fold::Affine;
use super::quantized::{QuantizedLayer, Scaling};
use crate::error::Result;
use crate::float::Float;
use crate::kernel::packed::codes::Precision;
use crate::kernel::packed::int8::reach;
use crate::layer::Layer;

/// A smaller neuron usually matters less, but it may as well be an output in other units. So none
/// counts for less than this share of the largest.
const LEAST_NEURON: f64 = 1. / 4.;
/// The steps that are tried for a neuron of up to so many inputs. With more, all are about as good.
const TRIES: (usize, usize) = (12, 1024);
/// The farthest from zero that an input may be left, in a neuron's largest typical terms.
const FARTHEST_MEAN: f64 = 4.;
/// One in this many values at each end of a column is taken for an outlier.
const OUTLIERS: usize = 100;

/// What a layer reads.
#[derive(Clone, Copy, PartialEq)]
pub enum Reads {
    Rows,
    /// Their values are not rounded to bytes.
    SparseRows,
    HiddenOutputs,
}

pub fn quantize_layer<T: Float>(
    layer: &Layer<f64>,
    (typical, reads): (ArrayView2<T>, Reads),
    precision: Precision,
) -> Result<QuantizedLayer<T>> {
    let Affine { weights, mut biases } = Affine::of(layer);
    let columns = Vec::from_iter(typical.columns().into_iter().map(Column::of));
    let influences = influences(&weights, &Vec::from_iter(columns.iter().map(|own| own.spread)));
    let inputs = || columns.iter().zip(&influences);
    // A zero that is not centred has an exact code, and can be skipped.
    let keeps_zeros = 4 * typical.iter().filter(|x| x.is_zero()).count() > typical.len()
        && inputs().all(|(own, influence)| own.low >= 0. && own.mean * influence <= FARTHEST_MEAN);
    // The finer the inputs are, the more of each one's importance they can carry.
    let weights_share = match precision {
        _ if reads == Reads::SparseRows => |_| 1.,
        Precision::Coarse => f64::sqrt,
        Precision::Fine => |importance: f64| importance.sqrt().sqrt(),
    };
    let scaling = |(own, influence): (&Column, &f64)| {
        let (centre, offset) = if keeps_zeros { (0., own.mean) } else { (own.mean, 0.) };
        // An input that hardly varied may yet vary later, and its weights must keep their digits.
        // That is likelier of the user's columns, and costs nothing where it did not vary at all.
        let least = match reads {
            _ if own.spread == 0. => 1. / 4.,
            Reads::Rows | Reads::SparseRows => 1. / 8.,
            Reads::HiddenOutputs => 1. / 64.,
        };
        let importance = (influence * own.spread).hypot(influence * offset).max(least);
        (T::of(centre), T::of(influence / weights_share(importance)))
    };
    let (centres, factors): (Vec<T>, Vec<T>) = inputs().map(scaling).unzip();

    let spreads =
        Vec::from_iter(columns.iter().zip(&factors).map(|(own, f)| own.spread * f.wide()));
    let (mut whole, mut scales) = (Array2::zeros(weights.dim()), Vec::new());
    for (neuron, own) in weights.rows().into_iter().enumerate() {
        let divided = |(weight, factor): (&f64, &T)| match factor.wide() {
            0. => 0.,
            factor => weight / factor,
        };
        let (rounded, scale) =
            round(&own.iter().zip(&factors).map(divided).collect(), &spreads, precision);
        // The bias makes the net input exact for the mean row.
        for (input, Column { mean, .. }) in columns.iter().enumerate() {
            let equalized = (mean - centres[input].wide()) * factors[input].wide();
            biases[neuron] += own[input] * mean - scale * rounded[input] * equalized;
        }
        whole.row_mut(neuron).assign(&rounded.mapv(T::of));
        scales.push(T::of(scale));
    }
    let whole = Layer::from_weights(&whole, &biases.mapv(T::of), layer.activation)?;
    QuantizedLayer::new(&whole, &Scaling { centres, factors, scales }, precision)
}

/// One input's typical values, with its outliers drawn in to the nearest other value.
struct Column {
    low: f64,
    mean: f64,
    /// The standard deviation.
    spread: f64,
}

impl Column {
    fn of<T: Float>(column: ArrayView1<T>) -> Self {
        let given = column.mapv(T::wide);
        let (mut sorted, last) = (given.to_vec(), given.len() - 1);
        // Among a very few values, none stands out.
        let outliers = if last < 8 { 0 } else { last.div_ceil(OUTLIERS) };
        let [low, high] = [outliers, last - outliers]
            .map(|at| *sorted.select_nth_unstable_by(at, f64::total_cmp).1);
        let (above, count) =
            (given.mapv(|value| value.max(low).min(high) - low), given.len() as f64);
        let mean = above.sum() / count;
        let squares = above.fold(0., |sum, value| sum + (value - mean) * (value - mean));
        Self { low, mean: low + mean, spread: (squares / count).sqrt() }
    }
}

/// For each input, the most that a change of 1 moves any neuron, as a share of the largest typical
/// term in any sum.
#[inline]
fn influences(weights: &Array2<f64>, spreads: &[f64]) -> Vec<f64> {
    let least = spreads.iter().copied().filter(|&spread| spread > 0.).reduce(f64::min);
    let largest_terms = weights.map_axis(Axis(1), |own| {
        let terms = own.iter().zip(spreads).map(|(w, s)| w.abs() * s.max(least.unwrap_or(1.)));
        terms.fold(f64::MIN_POSITIVE, f64::max)
    });
    let (largest, mut influences) =
        (largest_terms.fold(0., |a, &b| b.max(a)), vec![0.; spreads.len()]);
    for (own, term) in weights.rows().into_iter().zip(largest_terms) {
        let unit = largest.min(term / LEAST_NEURON);
        for (influence, weight) in influences.iter_mut().zip(own) {
            *influence = (weight.abs() / unit).max(*influence);
        }
    }
    influences
}

/// One neuron's weights in whole steps, and the step. Of the finest few at which all its sums are
/// exact, it is the one with the least error on inputs of these `spreads`.
#[inline]
fn round(weights: &Array1<f64>, spreads: &[f64], precision: Precision) -> (Array1<f64>, f64) {
    let reach = |weights: &Array1<f64>| reach(weights.iter().copied(), precision.largest_byte());
    let finest = reach(weights).max(f64::MIN_POSITIVE);
    let steps = std::iter::successors(Some(finest), |step| Some(step * (1. + 1. / 127.)));
    let choices = steps.map(|step| (weights.mapv(|weight| (weight / step).round()), step));
    // Rounding can carry a pair of weights, or their sum, just past its limit.
    let exact = choices.filter(|(whole, _)| reach(whole) <= 1.);
    let with_error = |(whole, step): (Array1<f64>, f64)| {
        let errors = weights.iter().zip(&whole).zip(spreads).map(|((w, q), s)| (w - q * step) * s);
        (errors.map(|error| error * error).sum::<f64>(), (whole, step))
    };
    let tried = exact.take(if weights.len() <= TRIES.1 { TRIES.0 } else { 1 }).map(with_error);
    tried.min_by(|a, b| a.0.total_cmp(&b.0)).expect("the steps never end").1
}
