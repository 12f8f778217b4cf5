//! Taking fixed scaling, slopes and norms into the weights, and leaving dropout out.

use ndarray::{Array1, Array2, Axis, Zip, concatenate};

use super::FARTHEST_MEAN;
use crate::activation::Activation;
use crate::engine::Stage;
use crate::float::Float;
use crate::kernel::padded;
use crate::layer::{Layer, LayerNorm, Standardization};
use crate::network::Network;

/// The same function in fewer stages.
///
/// Once an input's mean is folded in, the sums cancel: a mean of 2ⁿ deviations costs n bits. So
/// scaling stays a stage if a mean is over `farthest_mean` deviations from zero.
pub fn folded<T: Float>(network: &Network<T>, farthest_mean: f64) -> Network<T> {
    let mut stages = Vec::new();
    for stage in network.to_stages() {
        match (stages.last_mut(), stage) {
            (_, Stage::Dense(mut layer)) => {
                if layer.slopes.is_some() {
                    layer = Affine::of(&layer).in_place_of(&layer).unwrap_or(layer);
                }
                while let Some(Stage::Standardize(scaling)) = stages.last()
                    && let Some(both) = scaled_before(&layer, scaling, farthest_mean)
                {
                    layer = both;
                    stages.pop();
                }
                stages.push(Stage::Dense(Layer { mask: None, ..layer }));
            }
            (Some(Stage::Dense(layer)), Stage::Standardize(scaling)) => {
                match scaled_after(layer, &scaling) {
                    Some(both) => *layer = both,
                    None => stages.push(Stage::Standardize(scaling)),
                }
            }
            (Some(Stage::Dense(layer)), Stage::Activation(activation))
                if layer.activation == Activation::Linear =>
            {
                layer.activation = activation;
            }
            // A block may not be empty.
            (Some(Stage::BlockStart), Stage::Dropout(_)) => {
                stages.push(Stage::Activation(Activation::Linear));
            }
            (_, Stage::Dropout(_)) => {}
            (_, stage) => stages.push(stage),
        }
    }
    Network::from_stages(stages).expect("folding keeps the stages' widths and their nesting")
}

/// A layer's net inputs as W x + b, with its slopes multiplied in.
pub struct Affine {
    pub weights: Array2<f64>,
    pub biases: Array1<f64>,
}

impl Affine {
    pub fn of<T: Float>(layer: &Layer<T>) -> Self {
        let mut own =
            Self { weights: layer.weights().mapv(T::wide), biases: layer.biases().mapv(T::wide) };
        if let Some(slopes) = layer.slopes() {
            own.scale_neurons(slopes.mapv(T::wide));
        }
        own
    }

    #[inline]
    fn scale_neurons(&mut self, factors: Array1<f64>) {
        self.biases *= &factors;
        self.weights *= &factors.insert_axis(Axis(1));
    }

    /// `None` if a weight would overflow, or fall below the normal numbers and so lose digits.
    fn in_place_of<T: Float>(&self, layer: &Layer<T>) -> Option<Layer<T>> {
        let weights = self.weights.mapv(T::of);
        let pairs = Zip::from(&weights).and(layer.weights());
        pairs.all(|new, old| new.is_normal() || !old.is_normal()).then_some(())?;
        Layer::from_weights(&weights, &self.biases.mapv(T::of), layer.activation).ok()
    }
}

fn scaled_before<T: Float>(
    layer: &Layer<T>,
    scaling: &Standardization<T>,
    farthest_mean: f64,
) -> Option<Layer<T>> {
    let (means, deviations) = (scaling.means().mapv(T::wide), scaling.deviations().mapv(T::wide));
    (&means / &deviations).iter().all(|mean| mean.abs() <= farthest_mean).then_some(())?;
    let mut both = Affine::of(layer);
    both.weights /= &deviations;
    both.biases -= &both.weights.dot(&means);
    both.in_place_of(layer)
}

fn scaled_after<T: Float>(layer: &Layer<T>, scaling: &Standardization<T>) -> Option<Layer<T>> {
    (layer.activation == Activation::Linear).then_some(())?;
    let mut both = Affine::of(layer);
    both.biases -= &scaling.means().mapv(T::wide);
    both.scale_neurons(scaling.deviations().mapv(|deviation| deviation.wide().recip()));
    both.in_place_of(layer)
}

/// A `Linear` layer, a norm and a second layer, as one layer and what is left of the norm.
///
/// But for its division, a norm is linear. So the second layer's sums can come straight from the
/// first's inputs, and be divided afterwards. They follow the first layer's own outputs, padded,
/// which still give the deviation.
pub fn through_norm<T: Float>(
    first: &Layer<T>,
    norm: &LayerNorm<T>,
    second: &Layer<T>,
) -> Option<(Layer<T>, LayerNorm<T>)> {
    let (first, second) = (Affine::of(first), Affine::of(second));
    // Large biases take back inputs that are far from zero, where the folded sums would lose digits.
    (first.biases.std(0.) <= FARTHEST_MEAN).then_some(())?;
    // The biases are the last column.
    let mut both = first.weights;
    both.push_column(first.biases.view()).ok()?;
    let centred = &both - &both.mean_axis(Axis(0))?;
    let sums = (&second.weights * &norm.gains().mapv(T::wide)).dot(&centred);
    sums.iter().all(|&weight| weight == 0. || T::of(weight).is_normal()).then_some(())?;
    let padding = Array2::zeros((padded::<T>(both.nrows()) - both.nrows(), both.ncols()));
    let both = concatenate(Axis(0), &[both.view(), padding.view(), sums.view()]).ok()?.mapv(T::of);
    let (weights, biases) = both.view().split_at(Axis(1), both.ncols() - 1);
    let layer = Layer::from_weights(&weights, &biases.column(0), Activation::Linear).ok()?;

    let biases = (second.weights.dot(&norm.biases().mapv(T::wide)) + second.biases).mapv(T::of);
    let rest = LayerNorm::from_values(&Array1::ones(biases.len()), &biases, norm.epsilon).ok()?;
    Some((layer, rest))
}
