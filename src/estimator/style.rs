//! The ways in which an ensemble's members differ.
//!
//! No one prior suits every table: bins help where the target bends along single columns and hurt
//! where it follows their combinations, and dropping weak columns helps only if some are noise. Neurons
//! that read few columns each find the rules that a tree would, but are slow to add up many small
//! effects. So members come in a few styles, and the held-out rows decide which of those are kept.

use rand::RngExt;

use super::features::Features;
use crate::activation::Activation;
use crate::network::Network;
use crate::random::Random;

/// The most that a faint column is shrunk, relative to an average one.
const STRONGEST_SHRINK: f32 = 30.;
/// The columns that a focused neuron reads at first.
const FIRST_COLUMNS: usize = 2;
/// Pruning stops here, as a running average of 0 would sink into subnormal numbers, which are slow.
const FAINTEST_WEIGHT: f32 = 1e-6;

#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// Whether it reads the ramps.
    pub ramps: bool,
    /// The standard deviation of the noise that training adds to its inputs.
    pub noise: f32,
    /// The decay of first-layer weights in [`shrink_faint_columns`], per unit of learning rate.
    pub sparsity: f64,
    /// If above 0, each first-layer neuron starts on a few columns, and [`prune`] takes this much
    /// from its weights per unit of learning rate.
    pub focus: f64,
    pub activation: Activation,
    /// What `Display` calls it.
    pub name: &'static str,
}

/// Leaves each first-layer neuron only its weights from a few random columns, scaled up to make up
/// for the others. Like a tree's node, it then starts with a simple rule, which few rows can mend.
pub fn focus_neurons(network: &mut Network<f32>, features: &Features, random: &mut Random) {
    let sources: Vec<_> = features.sources().collect();
    for mut weights in network.stages.layers[0].parameters.weights_mut().rows_mut() {
        let columns =
            [(); FIRST_COLUMNS].map(|()| random.generator.random_range(0..features.columns()));
        let kept = sources.iter().filter(|source| columns.contains(source)).count();
        let factor = (sources.len() as f32 / kept as f32).sqrt();
        for (weight, source) in weights.iter_mut().zip(&sources) {
            *weight *= if columns.contains(source) { factor } else { 0. };
        }
    }
}

/// The lasso: moves each first-layer weight towards 0 by `amount`, so that a neuron takes up
/// another input only if the loss keeps asking for it.
pub fn prune(network: &mut Network<f32>, amount: f32) {
    let mut weights = network.stages.layers[0].parameters.weights_mut();
    weights.mapv_inplace(|weight| (weight.abs() - amount).max(FAINTEST_WEIGHT).copysign(weight));
}

/// Automatic relevance determination: decays the weights from each column by `amount`, divided by
/// their mean square relative to all the first layer's. Columns that the loss does not hold up fade
/// ever faster. A column's ramps are judged apart from the column itself.
pub fn shrink_faint_columns(network: &mut Network<f32>, features: &Features, amount: f64) {
    let mut weights = network.stages.layers[0].parameters.weights_mut();
    let squares: Vec<f32> = weights.columns().into_iter().map(|input| input.dot(&input)).collect();
    let mean = |squares: &[f32]| squares.iter().sum::<f32>() / squares.len() as f32;
    let (usual, mut start) = (mean(&squares), 0);
    let single = std::iter::repeat_n(1, features.first_ramp() - features.embedded());
    for size in features
        .bags
        .iter()
        .map(|bag| bag.width)
        .chain(single)
        .chain(features.ramps.counts.iter().copied())
    {
        let group = start..start + size;
        start = group.end;
        // Past this point more shrinking would only lead to subnormal numbers, which are slow.
        if mean(&squares[group.clone()]) > 1e-12 {
            let faintness = (usual / mean(&squares[group.clone()])).min(STRONGEST_SHRINK);
            let factor = (1. + amount as f32 * faintness).recip();
            group
                .for_each(|input| weights.column_mut(input).mapv_inplace(|weight| weight * factor));
        }
    }
}
