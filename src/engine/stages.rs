//! What a network is made of.

use super::program::Program;
use crate::activation::Activation;
use crate::error::Result;
use crate::float::Float;
use crate::kernel::{Parameters, padded};
use crate::layer::{Features, Layer, LayerNorm, Standardization};

/// One step on a network's way from inputs to outputs. Those with values of their own hold a `D`,
/// an `N`, an `S` or an `F`: the thing itself, a reference or an index to it, or a description.
///
/// The stages between a `BlockStart` and its `BlockEnd` are a residual block. The list stays flat
/// however deep they nest, so nothing that walks it needs to recurse.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage<D, N, S, F> {
    Dense(D),
    LayerNorm(N),
    Standardize(S),
    Features(F),
    Activation(Activation),
    /// The share of values to drop in training.
    Dropout(f64),
    BlockStart,
    /// Adds the values from the block's start.
    BlockEnd,
}

pub type OwnedStage<T> = Stage<Layer<T>, LayerNorm<T>, Standardization<T>, Features<T>>;
pub type StageRef<'a, T> =
    Stage<&'a Layer<T>, &'a LayerNorm<T>, &'a Standardization<T>, &'a Features<T>>;

impl<D, N, S, F> Stage<D, N, S, F> {
    /// The same stage, holding what one of the functions makes of its contents.
    pub fn try_map<D2, N2, S2, F2, E>(
        self,
        dense: impl FnOnce(D) -> Result<D2, E>,
        norm: impl FnOnce(N) -> Result<N2, E>,
        standardize: impl FnOnce(S) -> Result<S2, E>,
        features: impl FnOnce(F) -> Result<F2, E>,
    ) -> Result<Stage<D2, N2, S2, F2>, E> {
        Ok(match self {
            Self::Dense(held) => Stage::Dense(dense(held)?),
            Self::LayerNorm(held) => Stage::LayerNorm(norm(held)?),
            Self::Standardize(held) => Stage::Standardize(standardize(held)?),
            Self::Features(held) => Stage::Features(features(held)?),
            Self::Activation(activation) => Stage::Activation(activation),
            Self::Dropout(rate) => Stage::Dropout(rate),
            Self::BlockStart => Stage::BlockStart,
            Self::BlockEnd => Stage::BlockEnd,
        })
    }

    /// As [`try_map`](Self::try_map), for functions that cannot fail.
    pub fn map<D2, N2, S2, F2>(
        self,
        dense: impl FnOnce(D) -> D2,
        norm: impl FnOnce(N) -> N2,
        standardize: impl FnOnce(S) -> S2,
        features: impl FnOnce(F) -> F2,
    ) -> Stage<D2, N2, S2, F2> {
        let Ok(stage) = self.try_map::<_, _, _, _, std::convert::Infallible>(
            |held| Ok(dense(held)),
            |held| Ok(norm(held)),
            |held| Ok(standardize(held)),
            |held| Ok(features(held)),
        );
        stage
    }
}

/// A network's stages, checked and lowered to a [`Program`].
///
/// Its *tensors*, which trainers change, are numbered with the dense layers first and the norms
/// after them. Values in `layers` and `norms` may change, but not their shapes or activations.
#[derive(Debug)]
pub struct Stages<T: Float> {
    pub layers: Vec<Layer<T>>,
    pub norms: Vec<LayerNorm<T>>,
    scalings: Vec<Standardization<T>>,
    features: Vec<Features<T>>,
    order: Vec<Stage<usize, usize, usize, usize>>,
    program: Program,
}

/// What a walk reads: a program and its values. A lone layer can lend these too.
#[derive(Clone, Copy)]
pub struct Model<'a, T: Float> {
    pub program: &'a Program,
    pub layers: &'a [Layer<T>],
    pub norms: &'a [LayerNorm<T>],
    pub scalings: &'a [Standardization<T>],
    pub features: &'a [Features<T>],
    /// Unless empty, the tensors' values, in order, as the threads of a team hold them. The layers
    /// and norms then have none.
    pub pieces: &'a [Piece<'a, T>],
}

/// Some whole lines of a tensor. Its last piece ends with the biases.
#[derive(Clone, Copy)]
pub struct Piece<'a, T> {
    pub tensor: usize,
    pub values: &'a [T],
}

/// A tensor's values, wherever they are held.
#[derive(Clone, Copy)]
pub struct Weights<'a, T> {
    /// Empty, unless a team has cut the tensor.
    pub earlier: &'a [Piece<'a, T>],
    /// The lines that follow those pieces.
    pub lines: &'a [T],
    pub biases: &'a [T],
}

impl<T: Float> Stages<T> {
    pub fn new(stages: impl IntoIterator<Item = OwnedStage<T>>) -> Result<Self> {
        fn push<Item>(items: &mut Vec<Item>) -> impl FnOnce(Item) -> usize {
            |item| {
                items.push(item);
                items.len() - 1
            }
        }
        let (mut layers, mut norms, mut scalings, mut features) = Default::default();
        let index = |stage: OwnedStage<T>| {
            stage.map(push(&mut layers), push(&mut norms), push(&mut scalings), push(&mut features))
        };
        let order = stages.into_iter().map(index).collect();
        let mut stages =
            Self { layers, norms, scalings, features, order, program: Program::default() };
        stages.program = Program::lower(stages.iter())?;
        Ok(stages)
    }

    pub fn iter(&self) -> impl Iterator<Item = StageRef<'_, T>> + Clone {
        let order = self.order.iter();
        order.map(|stage| {
            stage.map(
                |at| &self.layers[at],
                |at| &self.norms[at],
                |at| &self.scalings[at],
                |at| &self.features[at],
            )
        })
    }

    #[inline(always)]
    pub fn program(&self) -> &Program {
        &self.program
    }

    #[inline(always)]
    pub fn model(&self) -> Model<'_, T> {
        let Self { layers, norms, scalings, features, program, .. } = self;
        Model { program, layers, norms, scalings, features, pieces: &[] }
    }

    /// Each tensor, and the program that says what it belongs to.
    #[inline(always)]
    pub fn tensors_mut(&mut self) -> (impl Iterator<Item = &mut Parameters<T>>, &Program) {
        let layers = self.layers.iter_mut().map(|layer| &mut layer.parameters);
        (layers.chain(self.norms.iter_mut().map(|norm| &mut norm.parameters)), &self.program)
    }

    /// A copy whose tensors have their shapes but no values.
    #[cfg(feature = "parallel")]
    pub fn without_values(&mut self) -> Self {
        let values: Vec<_> =
            self.tensors_mut().0.map(|own| std::mem::take(&mut own.values)).collect();
        let copy = self.clone();
        self.tensors_mut().0.zip(values).for_each(|(own, values)| own.values = values);
        copy
    }

    /// Sets the tensors from values in the order of the stages.
    pub fn read_flat(&mut self, mut flat: &[T]) {
        for tensor in self.program.tensor_order() {
            let own = match tensor.checked_sub(self.layers.len()) {
                None => &mut self.layers[tensor].parameters,
                Some(norm) => &mut self.norms[norm].parameters,
            };
            own.read_flat(flat.split_off(..own.count()).unwrap_or_default());
        }
        self.enforce_masks();
    }

    /// Puts the weights of removed connections back to zero.
    #[inline(always)]
    pub fn enforce_masks(&mut self) {
        self.layers.iter_mut().for_each(Layer::enforce_mask);
    }
}

impl<'a, T: Float> Model<'a, T> {
    #[inline(always)]
    pub fn tensors(self) -> impl Iterator<Item = &'a Parameters<T>> + Clone {
        let layers = self.layers.iter().map(|layer| &layer.parameters);
        layers.chain(self.norms.iter().map(|norm| &norm.parameters))
    }

    /// The values of `tensor`, whose parameters are `own`.
    #[inline(always)]
    pub fn weights(&self, tensor: usize, own: &'a Parameters<T>) -> Weights<'a, T> {
        let (earlier, last) = match self.pieces {
            [] => (self.pieces, &own.values[..]),
            all => pieces_of(all, tensor),
        };
        let (lines, biases) = last.split_at(last.len() - padded::<T>(own.shape.outputs));
        Weights { earlier, lines, biases }
    }

    pub fn tensor(self, tensor: usize) -> &'a Parameters<T> {
        match tensor.checked_sub(self.layers.len()) {
            None => &self.layers[tensor].parameters,
            Some(norm) => &self.norms[norm].parameters,
        }
    }
}

/// All but the last piece of a tensor, and the values of the last.
#[inline(never)]
fn pieces_of<'a, T>(all: &'a [Piece<'a, T>], tensor: usize) -> (&'a [Piece<'a, T>], &'a [T]) {
    let start = all.partition_point(|piece| piece.tensor < tensor);
    let last = all.partition_point(|piece| piece.tensor <= tensor) - 1;
    (&all[start..last], all[last].values)
}

impl<T: Float> Clone for Stages<T> {
    fn clone(&self) -> Self {
        Self {
            layers: self.layers.clone(),
            norms: self.norms.clone(),
            scalings: self.scalings.clone(),
            features: self.features.clone(),
            order: self.order.clone(),
            program: self.program.clone(),
        }
    }

    /// Does not allocate if the shapes are the same.
    fn clone_from(&mut self, source: &Self) {
        self.layers.clone_from(&source.layers);
        self.norms.clone_from(&source.norms);
        self.scalings.clone_from(&source.scalings);
        self.features.clone_from(&source.features);
        self.order.clone_from(&source.order);
        self.program.clone_from(&source.program);
    }
}

impl<T: Float> PartialEq for Stages<T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}
