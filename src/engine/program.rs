//! A network lowered to a list of operations over numbered buffers.
//!
//! Each operation reads the result of the one before, computes net inputs by its [`Kind`], applies
//! an activation to them in place, and in training may drop some of them out.

use std::sync::Arc;

use super::stages::{Stage, StageRef};
use crate::activation::Activation;
use crate::check;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::kernel::{Grid, padded};

/// What an activation costs for one value, in multiply-adds.
const ACTIVATION_WORK: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// W x + b, of this dense layer.
    Dense(usize),
    /// By this layer norm.
    Normalize(usize),
    /// By this standardisation.
    Standardize(usize),
    /// W x + b, of these fixed features. Its activation is `Sine`, which their plain units skip.
    Features(usize),
    /// x itself, for an activation or a dropout that the operation before has no room for.
    Copy,
    /// The start of the residual block that ends in operation `add`. Forward it does nothing.
    Fork { add: usize },
    /// x plus the inputs of operation `fork`.
    Add { fork: usize },
}

/// The dropout that follows an operation in training.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dropped {
    Never,
    /// These are a hidden layer's outputs, so the trainer's rate applies.
    ByTrainer,
    Share(f64),
}

/// The buffers that an operation reads and writes. Buffer 0 holds the inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wiring {
    pub from: usize,
    pub to: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operation {
    pub kind: Kind,
    pub activation: Activation,
    pub dropped: Dropped,
    pub inputs: usize,
    pub outputs: usize,
    /// Whether its inputs come from `Relu`, so that about half are zero.
    pub after_relu: bool,
    /// For training, where every result is kept: operation i writes buffer i + 1.
    pub kept: Wiring,
    /// For prediction, where a few buffers take turns and so stay in cache.
    pub reused: Wiring,
}

/// Where a tensor is used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TensorUse {
    pub operation: usize,
    /// The dense layer that it is frozen with: itself, or for a norm the layer before it.
    pub layer: usize,
}

/// It depends on the stages' shapes alone, so copies of a network share it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub operations: Arc<[Operation]>,
    pub tensors: Arc<[TensorUse]>,
    pub inputs: usize,
    pub outputs: usize,
    /// Whether there are only dense layers.
    pub is_chain: bool,
    /// Whether there is a standardisation, and after it only dense layers.
    pub is_scaled_chain: bool,
    pub has_dropout: bool,
    /// The buffers that prediction needs.
    pub reused_buffers: usize,
    /// The work on one row, in multiply-adds of `f32`.
    pub row_work: usize,
    /// The values in one sample's inputs and in all its results, each padded, and the slack that a
    /// pass over the last of them may touch.
    pub signal_len: usize,
}

impl Program {
    pub fn lower<'a, T: Float>(
        stages: impl Iterator<Item = StageRef<'a, T>> + Clone,
    ) -> Result<Self> {
        let inputs = stages.clone().find_map(|stage| match stage {
            Stage::Dense(layer) => Some(layer.inputs()),
            Stage::LayerNorm(norm) => Some(norm.units()),
            Stage::Standardize(scaling) => Some(scaling.units()),
            Stage::Features(features) => Some(features.layer().inputs()),
            Stage::Activation(_) | Stage::Dropout(_) | Stage::BlockStart | Stage::BlockEnd => None,
        });
        let mut lowering = Lowering { width: inputs.unwrap_or(0), ..Lowering::default() };
        stages.clone().try_for_each(|stage| lowering.add(stage))?;
        let Lowering { mut operations, layers, norms, open_blocks, width, .. } = lowering;
        check::not_empty("layers", layers.len())?;
        check::count("residual blocks left open", open_blocks.len(), 0)?;
        if operations.last().is_some_and(|last| last.dropped != Dropped::Never) {
            let message = "dropout cannot be the last stage: it would drop the outputs themselves";
            return Err(Error::Incompatible(message.into()));
        }
        for hidden in &layers[..layers.len() - 1] {
            allow_dropout(&mut operations[hidden.operation..]);
        }

        let work = |operation: &Operation| {
            let has_weights = matches!(operation.kind, Kind::Dense(_) | Kind::Features(_));
            let products = if has_weights { operation.inputs } else { 0 };
            (products + ACTIVATION_WORK) * operation.outputs * (size_of::<T>() / 4)
        };
        let count = stages.count();
        let results = operations.iter().map(|operation| padded::<T>(operation.outputs));
        Ok(Self {
            inputs: operations[0].inputs,
            outputs: width,
            is_chain: count == layers.len(),
            is_scaled_chain: count == layers.len() + 1
                && operations[0].kind == Kind::Standardize(0),
            has_dropout: operations.iter().any(|each| matches!(each.dropped, Dropped::Share(_))),
            row_work: operations.iter().map(work).sum(),
            signal_len: padded::<T>(operations[0].inputs) + results.sum::<usize>() + Grid::RUN,
            reused_buffers: wire(&mut operations),
            tensors: layers.into_iter().chain(norms).collect(),
            operations: operations.into(),
        })
    }

    /// Whether both are copies of one lowering. It is quicker than `==`, and implies it.
    #[inline(always)]
    pub fn is_copy_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.operations, &other.operations)
    }

    /// The last activation, which a loss may take over.
    #[inline(always)]
    pub fn output_activation(&self) -> Activation {
        self.operations[self.operations.len() - 1].activation
    }

    /// The tensors in the order of the stages, which is that of flat parameters.
    pub fn tensor_order(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        let layers = self.tensors.iter().map(|tensor| tensor.layer + 1).max().unwrap_or(0);
        self.operations.iter().filter_map(move |operation| match operation.kind {
            Kind::Dense(layer) => Some(layer),
            Kind::Normalize(norm) => Some(layers + norm),
            Kind::Standardize(_) | Kind::Features(_) => None,
            Kind::Copy | Kind::Fork { .. } | Kind::Add { .. } => None,
        })
    }

    /// If operation `at` is a norm and the first in a block: the operation that ends the block. The
    /// inputs' own block is left out, as their gradient is worked out apart.
    #[inline]
    pub fn block_opened_by_norm(&self, at: usize) -> Option<usize> {
        match (self.operations[at.saturating_sub(1)].kind, self.operations[at].kind) {
            (Kind::Fork { add }, Kind::Normalize(_)) if at > 1 => Some(add),
            _ => None,
        }
    }

    /// Whether the first operation can take sparse rows as they are.
    #[inline(always)]
    pub fn starts_dense(&self) -> bool {
        self.operations[0].kind == Kind::Dense(0)
    }

    /// Refuses a threshold among the operations from `lowest` on.
    #[inline]
    pub fn check_differentiable(&self, lowest: usize) -> Result<()> {
        let found = self.operations[lowest..].iter().find(|each| each.activation.is_threshold());
        found.map_or(Ok(()), |operation| {
            Err(Error::Incompatible(format!(
                "{}, which has no derivative to follow: use Sigmoid or Tanh, or PerceptronRule on one layer",
                operation.name_activation()
            )))
        })
    }
}

impl Operation {
    /// The start of a message about its activation.
    #[cold]
    pub fn name_activation(&self) -> String {
        match self.kind {
            Kind::Dense(index) => format!("layer {index} is {}", self.activation),
            _ => format!("an activation is {}", self.activation),
        }
    }
}

#[derive(Default)]
struct Lowering {
    operations: Vec<Operation>,
    layers: Vec<TensorUse>,
    norms: Vec<TensorUse>,
    scalings: usize,
    features: usize,
    /// The forks that await their `Add`.
    open_blocks: Vec<usize>,
    /// The number of values that the next stage gets.
    width: usize,
}

impl Lowering {
    fn add<T: Float>(&mut self, stage: StageRef<T>) -> Result<()> {
        let (operation, layers) = (self.operations.len(), self.layers.len());
        match stage {
            Stage::Dense(layer) => {
                layer.check_usable()?;
                self.check_width(format_args!("layer {layers}"), layer.inputs())?;
                self.layers.push(TensorUse { operation, layer: layers });
                self.push(Kind::Dense(layers), layer.outputs()).activation = layer.activation;
            }
            Stage::LayerNorm(norm) => {
                self.check_width(format_args!("a layer norm"), norm.units())?;
                self.push(Kind::Normalize(self.norms.len()), self.width);
                self.norms.push(TensorUse { operation, layer: layers.saturating_sub(1) });
            }
            Stage::Standardize(scaling) => {
                self.check_width(format_args!("a standardization"), scaling.units())?;
                self.push(Kind::Standardize(self.scalings), self.width);
                self.scalings += 1;
            }
            Stage::Features(features) => {
                let layer = features.layer();
                self.check_width(format_args!("a stage of features"), layer.inputs())?;
                self.push(Kind::Features(self.features), layer.outputs()).activation =
                    Activation::Sine;
                self.features += 1;
            }
            Stage::Activation(activation) => {
                activation.validate(self.width)?;
                self.last_if(|last| last == Activation::Linear).activation = activation;
            }
            Stage::Dropout(rate) => {
                check::fraction("dropout", rate)?;
                // A softmax's backward pass needs its outputs whole.
                self.last_if(|last| !last.is_softmax()).dropped = Dropped::Share(rate);
            }
            Stage::BlockStart => {
                self.open_blocks.push(operation);
                self.push(Kind::Fork { add: operation }, self.width);
            }
            Stage::BlockEnd => self.end_block()?,
        }
        Ok(())
    }

    fn end_block(&mut self) -> Result<()> {
        let add = self.operations.len();
        let unopened = || Error::Incompatible("a residual block ends that never started".into());
        let fork = self.open_blocks.pop().ok_or_else(unopened)?;
        check::not_empty("stages in a residual block", add - fork - 1)?;
        let (found, wanted) = (self.width, self.operations[fork].inputs);
        if found != wanted {
            return Err(Error::Incompatible(format!(
                "the residual block that ends with layer {} has {found} outputs, wanted {wanted} to add to its inputs",
                self.layers.len().saturating_sub(1)
            )));
        }
        self.operations[fork].kind = Kind::Fork { add };
        self.push(Kind::Add { fork }, self.width);
        Ok(())
    }

    fn check_width(&self, stage: std::fmt::Arguments, found: usize) -> Result<()> {
        let wanted = self.width;
        let before = match self.layers.len() {
            _ if found == wanted => return Ok(()),
            0 => format!("the network has {wanted}"),
            count => format!("layer {} has {wanted} outputs", count - 1),
        };
        Err(Error::Incompatible(format!("{stage} has {found} inputs, but {before}")))
    }

    fn push(&mut self, kind: Kind, outputs: usize) -> &mut Operation {
        let inputs = std::mem::replace(&mut self.width, outputs);
        let after_relu =
            self.operations.last().is_some_and(|last| last.activation == Activation::Relu);
        let (activation, dropped, (kept, reused)) =
            (Activation::Linear, Dropped::Never, Default::default());
        self.operations.push(Operation {
            kind,
            activation,
            dropped,
            inputs,
            outputs,
            after_relu,
            kept,
            reused,
        });
        self.operations.last_mut().expect("just pushed")
    }

    /// The last operation, if it may do more after its activation; or else a new one that copies.
    fn last_if(&mut self, may_follow: impl Fn(Activation) -> bool) -> &mut Operation {
        let has_room = self.operations.last().is_some_and(|last| {
            !matches!(last.kind, Kind::Fork { .. } | Kind::Features(_))
                && last.dropped == Dropped::Never
                && may_follow(last.activation)
        });
        if !has_room {
            self.push(Kind::Copy, self.width);
        }
        self.operations.last_mut().expect("there is one now")
    }
}

/// Lets the trainer's dropout follow the hidden layer that `operations` start with. If its
/// activation comes only after a norm, so does the dropout.
fn allow_dropout(operations: &mut [Operation]) {
    let is_postponed = operations[0].activation == Activation::Linear
        && matches!(operations[1].kind, Kind::Normalize(_))
        && operations[1].activation != Activation::Linear;
    let site = &mut operations[usize::from(is_postponed)];
    if site.dropped == Dropped::Never && !site.activation.is_softmax() {
        site.dropped = Dropped::ByTrainer;
    }
}

/// Numbers each operation's buffers. Returns how many prediction needs.
fn wire(operations: &mut [Operation]) -> usize {
    // `holders` counts the open blocks that will still read each reused buffer.
    let (mut kept, mut reused, mut holders) = (0, 0, vec![0]);
    for at in 0..operations.len() {
        let (from_kept, from_reused) = (kept, reused);
        if let Kind::Fork { .. } = operations[at].kind {
            holders[reused] += 1;
        } else {
            let free = (1..holders.len()).find(|&other| other != reused && holders[other] == 0);
            (kept, reused) = (at + 1, free.unwrap_or(holders.len()));
            holders.resize(holders.len().max(reused + 1), 0);
        }
        if let Kind::Add { fork } = operations[at].kind {
            holders[operations[fork].reused.from] -= 1;
        }
        operations[at].kept = Wiring { from: from_kept, to: kept };
        operations[at].reused = Wiring { from: from_reused, to: reused };
    }
    holders.len()
}
