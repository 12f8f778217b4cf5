//! Plasticity: changing which connections and neurons a network has.

use ndarray::{Array1, ArrayRef2, Axis, concatenate};

use super::Network;
use crate::check;
use crate::engine::{OwnedStage, Stage, StageRef, Stages};
use crate::error::{Error, Result};
use crate::float::Float;
use crate::init::Init;
use crate::layer::Layer;

impl<T: Float> Network<T> {
    /// The number of connections that have not been removed. Biases are not connections.
    pub fn connection_count(&self) -> usize {
        self.layers().iter().flat_map(Layer::connections).filter(|&kept| kept).count()
    }

    /// Keeps exactly those of one layer's `[outputs, inputs]` connections that are marked `true`.
    ///
    /// # Errors
    /// If there is no such layer, and as [`Layer::set_connections`].
    pub fn set_connections(&mut self, layer: usize, connections: &ArrayRef2<bool>) -> Result<()> {
        self.layer_mut(layer)?.set_connections(connections)
    }

    /// Removes the connection to `neuron` of `layer` from that layer's `input`. Its weight is then
    /// zero, and stays zero under every trainer and setter.
    ///
    /// # Errors
    /// If there is no such layer, neuron or input.
    pub fn remove_connection(&mut self, layer: usize, neuron: usize, input: usize) -> Result<()> {
        self.layer_mut(layer)?.connect(neuron, input, false)
    }

    /// Lets a removed connection learn again, from a weight of zero. Any other is left as it is.
    ///
    /// # Errors
    /// If there is no such layer, neuron or input.
    pub fn restore_connection(&mut self, layer: usize, neuron: usize, input: usize) -> Result<()> {
        self.layer_mut(layer)?.connect(neuron, input, true)
    }

    /// Removes the connections of smallest |w|, over all layers together, until this `share` of
    /// them is gone. Those removed before count towards it. Returns how many this call removed.
    ///
    /// ```
    /// use feedforward::prelude::*;
    ///
    /// let layer = Layer::from_weights(&array![[3., -0.1, 0.2, -4.]], &array![0.], Activation::Linear)?;
    /// let mut net = Network::from_layers([layer])?;
    /// assert_eq!(net.prune(0.5)?, 2);
    /// assert_eq!(net.layers()[0].weights(), array![[3., 0., 0., -4.]]);
    /// # Ok::<(), feedforward::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless `share` is from 0 to 1.
    pub fn prune(&mut self, share: f64) -> Result<usize> {
        prune(&mut self.stages.layers, share)
    }

    /// As [`prune`](Self::prune), within one layer.
    ///
    /// # Errors
    /// If there is no such layer, or `share` is not from 0 to 1.
    pub fn prune_layer(&mut self, layer: usize, share: f64) -> Result<usize> {
        prune(std::slice::from_mut(self.layer_mut(layer)?), share)
    }

    /// Adds `count` neurons at the end of a hidden layer. Their incoming weights are drawn by
    /// [`Init::Auto`], so that they can learn. Their outgoing weights are zero, so the network's
    /// outputs stay as they are, but for rounding. A trainer that has state needs a `reset`.
    ///
    /// # Errors
    /// If `layer` is not a hidden layer, or is a softmax, whose other outputs would change; if a
    /// norm, scaling or the edge of a residual block follows it; or if `count` is zero or too large.
    pub fn add_neurons(&mut self, layer: usize, count: usize, seed: u64) -> Result<()> {
        let (own, next) = self.hidden_and_next(layer)?;
        let later = self.stages_after(layer).filter_map(|stage| match stage {
            Stage::Activation(activation) => Some(activation),
            _ => None,
        });
        if let Some(softmax) = later.chain([own.activation]).find(|each| each.is_softmax()) {
            return Err(Error::Incompatible(format!(
                "layer {layer} is {softmax}, so a new neuron would change the outputs of the others"
            )));
        }
        check::at_least_one("number of neurons to add", count)?;
        let total = own.outputs().saturating_add(count);
        let init = Init::Auto.at_layer(layer, own.inputs(), own.activation);
        let mut grown = Layer::random(own.inputs(), total, own.activation, init, seed)?;
        let mut widened = Layer::new(total, next.outputs(), next.activation)?;
        grown.inherit(own)?;
        widened.inherit(next)?;
        self.replace_layers(layer, [grown, widened])
    }

    /// Removes a hidden neuron with all its connections; those after it move up one place. A trainer
    /// that has state needs a `reset`.
    ///
    /// # Errors
    /// If `layer` is not a hidden layer, has no such neuron, or would be left with too few; or if
    /// a norm, scaling or the edge of a residual block follows it.
    pub fn remove_neuron(&mut self, layer: usize, neuron: usize) -> Result<()> {
        let (own, next) = self.hidden_and_next(layer)?;
        check::index("neuron", neuron, own.outputs())?;
        let kept: Vec<_> = (0..own.outputs()).filter(|&other| other != neuron).collect();
        let all = |count| (0..count).collect::<Vec<_>>();
        let pair = [own.part(&kept, &all(own.inputs()))?, next.part(&all(next.outputs()), &kept)?];
        self.replace_layers(layer, pair)
    }

    fn hidden_and_next(&self, layer: usize) -> Result<(&Layer<T>, &Layer<T>)> {
        check::index("hidden layer", layer, self.layers().len() - 1)?;
        let fixed = self.stages_after(layer).find_map(|stage| match stage {
            Stage::LayerNorm(_) => Some("a layer norm"),
            Stage::Standardize(_) => Some("a standardization"),
            Stage::Features(_) => Some("a stage of features"),
            Stage::BlockStart | Stage::BlockEnd => Some("the sum of a residual block"),
            Stage::Dense(_) | Stage::Activation(_) | Stage::Dropout(_) => None,
        });
        if let Some(stage) = fixed {
            return Err(Error::Incompatible(format!(
                "the outputs of layer {layer} go into {stage}, which fixes how many there are"
            )));
        }
        Ok((&self.layers()[layer], &self.layers()[layer + 1]))
    }

    /// The stages between a layer and the next.
    fn stages_after(&self, layer: usize) -> impl Iterator<Item = StageRef<'_, T>> {
        let mut seen = 0;
        self.stages.iter().filter(move |stage| {
            let is_dense = matches!(stage, Stage::Dense(_));
            seen += usize::from(is_dense);
            seen == layer + 1 && !is_dense
        })
    }

    /// Replaces the layers from `first` on by some that may have other sizes or activations.
    pub(crate) fn replace_layers<const N: usize>(
        &mut self,
        first: usize,
        layers: [Layer<T>; N],
    ) -> Result<()> {
        let mut replacements = (0..first).map(|_| None).chain(layers.map(Some));
        let replace = |stage: OwnedStage<T>| match stage {
            Stage::Dense(old) => Stage::Dense(replacements.next().flatten().unwrap_or(old)),
            other => other,
        };
        self.stages = Stages::new(self.to_stages().map(replace))?;
        Ok(())
    }
}

fn prune<T: Float>(layers: &mut [Layer<T>], share: f64) -> Result<usize> {
    check::closed_fraction("share to prune", share)?;
    let mut connections: Vec<_> = layers.iter().map(Layer::connections).collect();
    let total: usize = connections.iter().map(|kept| kept.len()).sum();
    let mut present = Vec::with_capacity(total);
    for (layer, kept) in layers.iter().zip(&mut connections) {
        let sizes = layer.weights().into_iter().map(|weight| weight.wide().abs());
        present.extend(sizes.zip(kept).filter(|(_, kept)| **kept));
    }
    let count = ((share * total as f64).round() as usize).saturating_sub(total - present.len());
    // Of equal weights, the first go.
    let mut order = Vec::from_iter(present.iter().map(|(size, _)| size.to_bits()).zip(0..));
    if count < order.len() {
        order.select_nth_unstable(count);
    }
    order[..count].iter().for_each(|&(_, place)| *present[place].1 = false);
    for (layer, kept) in layers.iter_mut().zip(&connections) {
        layer.set_connections(kept)?;
    }
    Ok(count)
}

impl<T: Float> Layer<T> {
    fn connect(&mut self, neuron: usize, input: usize, kept: bool) -> Result<()> {
        check::index("neuron", neuron, self.outputs())?;
        check::index("input", input, self.inputs())?;
        let at = [neuron, input];
        match &mut self.mask {
            None if kept => {}
            None => {
                let mut connections = self.connections();
                connections[at] = false;
                self.set_connections(&connections)?;
            }
            // In place, so that a loop over many connections does not copy the layer for each.
            Some(mask) => {
                mask.weights_mut()[at] = T::of(kept.into());
                let (factors, count) = (mask.weights(), mask.shape.outputs);
                let is_whole = |row| factors.row(row % count).iter().all(|&one| one != T::zero());
                // Outward from this neuron, as such a loop has its next gap nearby.
                let mut outward =
                    (0..=count / 2).flat_map(|far| [neuron + far, neuron + count - far]);
                if !kept {
                    self.parameters.weights_mut()[at] = T::zero();
                } else if outward.all(is_whole) {
                    self.mask = None;
                }
            }
        }
        Ok(())
    }

    /// Makes its first neurons and inputs those of a `smaller` layer.
    fn inherit(&mut self, smaller: &Self) -> Result<()> {
        let corner =
            |axis: ndarray::AxisDescription| (..smaller.weights().len_of(axis.axis)).into();
        self.parameters.weights_mut().slice_each_axis_mut(corner).assign(&smaller.weights());
        self.parameters.biases_mut().slice_each_axis_mut(corner).assign(&smaller.biases());
        if let Some(slopes) = smaller.slopes() {
            let added = Array1::ones(self.outputs() - smaller.outputs());
            self.set_slopes(&concatenate(Axis(0), &[slopes.view(), added.view()]).expect("lists"))?;
        }
        let mut connections = self.connections();
        connections.slice_each_axis_mut(corner).assign(&smaller.connections());
        self.set_connections(&connections)
    }

    /// The layer of only these neurons and inputs.
    fn part(&self, neurons: &[usize], inputs: &[usize]) -> Result<Self> {
        let weights = self.weights().select(Axis(0), neurons).select(Axis(1), inputs);
        let biases = self.biases().select(Axis(0), neurons);
        let mut part = Self::from_weights(&weights, &biases, self.activation)?;
        if let Some(slopes) = self.slopes() {
            part.set_slopes(&slopes.select(Axis(0), neurons))?;
        }
        part.set_connections(&self.connections().select(Axis(0), neurons).select(Axis(1), inputs))?;
        Ok(part)
    }
}
