//! Turning a chain into stages.

use std::collections::HashMap;

use ndarray::{Array2, Axis};

use super::affine::{Affine, all_ones};
use super::chain::{Chain, Step};
use super::constants::Store;
use super::scaling::{fold_weights, is_safe_to_fold, take_slopes, take_standardization};
use super::weights::Weights;
use super::{at, unsupported};
use crate::activation::Activation;
use crate::engine::{OwnedStage, Stage};
use crate::error::Result;
use crate::float::Float;
use crate::layer::{Layer, LayerNorm};
use crate::network::Network;

/// The network from the input to the link `last`.
pub fn network<'m, T: Float>(
    chain: &Chain<'m>,
    last: usize,
    store: &mut Store<'m>,
) -> Result<Network<T>> {
    let mut path: Vec<_> = chain.ancestors(last).map(|index| (index, &chain.0[index])).collect();
    path.reverse();
    let mut blocks_from = HashMap::<usize, usize>::new();
    for (_, link) in &path {
        if let Step::Skip { from } = link.step {
            *blocks_from.entry(from).or_default() += 1;
        }
    }
    let mut folder = Folder {
        store,
        stages: Vec::new(),
        has_layer: false,
        has_weights: path.iter().any(|(_, link)| matches!(link.step, Step::Dense(_))),
        open_blocks: Vec::new(),
        open_norm: None,
        open_layer: None,
        pending: Affine::identity(chain.0[0].width),
    };
    for (index, link) in path {
        let blocks = blocks_from.get(&index).copied().unwrap_or(0);
        let added = folder.add(&link.step).and_then(|()| folder.start_blocks(index, blocks));
        added.map_err(|error| match link.node {
            Some(node) => at(node, error),
            None => at("its input", error),
        })?;
    }
    folder.finish().map_err(|error| at("the last layer", error))
}

struct Folder<'a, 'm, T: Float> {
    store: &'a mut Store<'m>,
    stages: Vec<OwnedStage<T>>,
    /// Whether `stages` has a dense layer yet, and whether the graph has any to give.
    has_layer: bool,
    has_weights: bool,
    /// The link that each open block starts from.
    open_blocks: Vec<usize>,
    /// The ε of a norm that has not met all of its gains and biases.
    open_norm: Option<f64>,
    /// Weights that have not met their activation, and what was done to their inputs.
    open_layer: Option<(Weights<'m>, Affine)>,
    /// What has been done since either of those, or else since the last stage.
    pending: Affine,
}

impl<'m, T: Float> Folder<'_, 'm, T> {
    fn add(&mut self, step: &Step<'m>) -> Result<()> {
        // A norm takes one list of factors as its gains, and any offsets as its biases.
        let has_no_gains = all_ones(&self.pending.factors);
        if !matches!(step, Step::Scale { factors, .. } if has_no_gains || all_ones(factors)) {
            self.close_norm()?;
        }
        match *step {
            Step::Input | Step::Scale { .. } | Step::Pick(_) => self.pending.then(step),
            Step::Dense(ref weights) => self.open(weights.clone())?,
            Step::Activate(activation) => self.settle(activation)?,
            Step::Normalize { epsilon } => {
                self.settle(Activation::Linear)?;
                self.open_norm = Some(LayerNorm::<T>::new(self.pending.inputs, epsilon)?.epsilon);
            }
            Step::Skip { from } => {
                if self.open_blocks.pop() != Some(from) {
                    return Err(unsupported("its skip crosses another, and blocks can only nest"));
                }
                self.settle(Activation::Linear)?;
                if matches!(self.stages.last(), Some(Stage::BlockStart)) {
                    self.stages.push(Stage::Activation(Activation::Linear));
                }
                self.stages.push(Stage::BlockEnd);
            }
            Step::Piece(piece) => return Err(unsupported(piece.refusal())),
        }
        Ok(())
    }

    fn start_blocks(&mut self, link: usize, count: usize) -> Result<()> {
        for _ in 0..count {
            self.store.spend(&[self.pending.picks.len()])?;
            self.settle(Activation::Linear)?;
            self.stages.push(Stage::BlockStart);
            self.open_blocks.push(link);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Network<T>> {
        self.settle(Activation::Linear)?;
        if !self.has_layer {
            self.open_identity()?;
            self.close_layer(Activation::Linear)?;
        }
        Network::from_stages(self.stages)
    }

    /// Makes stages of all that is open or pending, and applies `activation`.
    fn settle(&mut self, activation: Activation) -> Result<()> {
        self.close_norm()?;
        let activates = activation != Activation::Linear;
        if self.open_layer.is_none() {
            // The second has work only where a mean far from zero lost digits in the first.
            self.standardize(|_, _| true)?;
            self.standardize(|_, _| true)?;
            // Only a matrix can pick units or multiply by zero. And a network must have a layer.
            if !self.pending.is_identity() || activates && !self.has_weights && !self.has_layer {
                self.open_identity()?;
            } else if activates {
                self.stages.push(Stage::Activation(activation));
            }
        }
        self.close_layer(activation)
    }

    /// Moves the pending scaling into a fixed stage, for the units whose factor and offset are chosen.
    fn standardize(&mut self, is_chosen: impl Fn(f64, f64) -> bool) -> Result<()> {
        self.stages
            .extend(take_standardization(&mut self.pending, is_chosen)?.map(Stage::Standardize));
        Ok(())
    }

    fn take_pending(&mut self, next_width: usize) -> Affine {
        std::mem::replace(&mut self.pending, Affine::identity(next_width))
    }

    fn close_norm(&mut self) -> Result<()> {
        let Some(epsilon) = self.open_norm.take() else { return Ok(()) };
        let Affine { factors, offsets, .. } = self.take_pending(self.pending.inputs);
        let norm = LayerNorm::from_values(&factors.mapv(T::of), &offsets.mapv(T::of), epsilon)?;
        self.stages.push(Stage::LayerNorm(norm));
        Ok(())
    }

    fn open_identity(&mut self) -> Result<()> {
        let units = self.pending.picks.len();
        self.store.spend(&[units, units])?;
        self.open(Weights::InMemory(Array2::eye(units).into_shared()))
    }

    /// Starts a layer with these weights. The scaling of the network's inputs always stays fixed.
    fn open(&mut self, weights: Weights<'m>) -> Result<()> {
        self.close_layer(Activation::Linear)?;
        let is_first = !self.has_layer;
        self.standardize(|factor, offset| is_first || !is_safe_to_fold(factor, offset))?;
        let before = self.take_pending(weights.dim().0);
        self.open_layer = Some((weights, before));
        Ok(())
    }

    fn close_layer(&mut self, activation: Activation) -> Result<()> {
        let Some((weights, before)) = self.open_layer.take() else { return Ok(()) };
        let units = self.pending.picks.len();
        if before.inputs > before.picks.len() || units > self.pending.inputs {
            self.store.spend(&[units, before.inputs])?;
        }
        let mut layer = Layer::new(before.inputs, units, activation)?;
        let mut after = self.take_pending(units);
        let biases = match weights {
            Weights::InFile(unread) if before.is_identity() && after.only_shifts() => {
                unread.read_into(&mut layer.parameters, self.store)?;
                after.offsets
            }
            weights => {
                let weights = weights.into_values(self.store)?;
                let slopes = take_slopes(&weights, &mut after);
                if !all_ones(&slopes) {
                    layer.set_slopes(&slopes.mapv(T::of))?;
                }
                fold_weights(&before, &weights, &after, &mut layer)?;
                let sums = weights.dot(&before.offsets).select(Axis(0), &after.picks);
                sums * after.factors + after.offsets
            }
        };
        layer.set_biases(&biases.mapv(T::of))?;
        self.stages.push(Stage::Dense(layer));
        self.has_layer = true;
        Ok(())
    }
}
