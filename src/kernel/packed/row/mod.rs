//! One row through a layer of floats.
//!
//! A small layer is bound by latency and bookkeeping, and a large one by reading its weights. So each
//! gets a loop of constant shape, and a copy of its weights as the very vectors that the loop takes.

mod bands;
mod blocks;
mod diagonals;

use std::array::from_fn;

use ndarray::{ArrayView1, ArrayView2};

use self::bands::{Band, Bands};
pub use self::blocks::{Chain, Link};
use self::blocks::{Norm, Residual};
use self::diagonals::Diagonals;
use super::Family;
use crate::float::Float;
use crate::kernel::dispatch::Compiled;
use crate::kernel::formula::activation::Activation;
use crate::kernel::memory::buffer::padded;
use crate::kernel::memory::parameters::Parameters;
use crate::kernel::simd::lanes::Vectors;
use crate::kernel::simd::prefetch::line;
use crate::kernel::simd::vector::Vector;

/// The most vectors in a band.
const WIDEST: usize = 8;
/// From this many vectors of weights on, skipping zeros pays for the branches that it mispredicts.
const WORTH_SKIPPING: usize = 256;
/// A band of up to this many bytes has a chance to stay in the first cache while other layers run.
const CACHED_BYTES: usize = 24 << 10;

pub trait RowKernel<T>: Send + Sync {
    /// Writes the outputs, padded with zeros, and may overwrite [`OVERRUN`] values after them. If `x`
    /// is padded, it is with zeros.
    ///
    /// `backwards` changes only the order of the bands. If it alternates from row to row, the band
    /// that was read last is wanted first, and may still be in cache.
    fn run(&self, x: &[T], out: &mut [T], backwards: bool);
}

/// The bands of a layer are equally wide, so the last may reach past its outputs.
pub const OVERRUN: usize = WIDEST * line::<f32>();

pub trait RowKernels<T> {
    /// The kernel for a layer, with an activation that is [`fused`](crate::kernel::matmul::row::fused).
    fn pack(&self, layer: &Parameters<T>, activation: Activation) -> Box<dyn RowKernel<T>>;

    /// The same for a layer norm and its ε. Its weights are its gains: see [`Norm`].
    fn norm(
        &self,
        norm: (&Parameters<T>, f64),
        measured: usize,
        activation: Activation,
    ) -> Box<dyn RowKernel<T>>;

    fn residual(&self, chain: Chain<T>) -> Box<dyn RowKernel<T>>;
}

pub struct Rows;

impl Family for Rows {
    type Of<T: Float> = dyn RowKernels<T>;

    fn on<V: Vector>(isa: V::Isa) -> &'static Self::Of<V::Scalar> {
        Compiled::<V>::new(isa)
    }
}

impl<V: Vector> RowKernels<V::Scalar> for Compiled<V> {
    fn pack(
        &self,
        layer: &Parameters<V::Scalar>,
        activation: Activation,
    ) -> Box<dyn RowKernel<V::Scalar>> {
        let (weights, biases) = (layer.weights(), layer.biases());
        let (own, (outputs, inputs)) =
            (Unpacked { isa: self.0, weights, biases, activation }, weights.dim());
        let (vectors, turns) = (padded::<V::Scalar>(outputs) / V::LEN, outputs.next_power_of_two());
        // Both sides count loads and shuffles.
        if turns <= V::LEN && turns * (inputs.div_ceil(V::LEN) + 2) + 8 < inputs * (vectors + 1) {
            return match turns {
                16 if const { V::LEN >= 16 } => Box::new(Diagonals::<V, 16>::new(&own)),
                8 if const { V::LEN >= 8 } => Box::new(Diagonals::<V, 8>::new(&own)),
                4 if const { V::LEN >= 4 } => Box::new(Diagonals::<V, 4>::new(&own)),
                2 => Box::new(Diagonals::<V, 2>::new(&own)),
                _ => Box::new(Diagonals::<V, 1>::new(&own)),
            };
        }
        let is_large = inputs * vectors >= WORTH_SKIPPING;
        let is_halved = is_large
            && vectors == WIDEST
            && (inputs * vectors * V::BYTES).div_ceil(CACHED_BYTES) == 2;
        match vectors.div_ceil(vectors.div_ceil(WIDEST) + usize::from(is_halved)) {
            1 if const { V::BYTES == 64 } => Box::new(Band::<V, 1, 4>::new(&own, 0)),
            2 if const { V::BYTES > 16 } && is_large => Box::new(Bands::<V, 2, 4>::new(&own, true)),
            2 if const { V::BYTES > 16 } => Box::new(Band::<V, 2, 4>::new(&own, 0)),
            3 if const { V::BYTES == 64 } && !is_large => Box::new(Band::<V, 3, 2>::new(&own, 0)),
            ..=4 if !is_large => Box::new(Band::<V, 4, 2>::new(&own, 0)),
            ..=4 => Box::new(Bands::<V, 4, 2>::new(&own, is_large)),
            5 | 6 => Box::new(Bands::<V, 6>::new(&own, is_large)),
            7 if const { V::BYTES == 64 } => Box::new(Bands::<V, 7>::new(&own, is_large)),
            _ => Box::new(Bands::<V, WIDEST>::new(&own, is_large)),
        }
    }

    fn norm(
        &self,
        norm: (&Parameters<V::Scalar>, f64),
        measured: usize,
        activation: Activation,
    ) -> Box<dyn RowKernel<V::Scalar>> {
        let fills_runs = |units| padded::<V::Scalar>(units).is_multiple_of(4 * V::LEN);
        if fills_runs(norm.0.shape.outputs) && fills_runs(measured) {
            Box::new(Norm::<V, 4>::new(self.0, norm, measured, activation))
        } else {
            Box::new(Norm::<V, 1>::new(self.0, norm, measured, activation))
        }
    }

    fn residual(&self, chain: Chain<V::Scalar>) -> Box<dyn RowKernel<V::Scalar>> {
        Box::new(Residual::<V> { isa: self.0, chain })
    }
}

/// A layer as it comes. Past its edges it has zeros.
struct Unpacked<'a, V: Vector> {
    isa: V::Isa,
    weights: ArrayView2<'a, V::Scalar>,
    biases: ArrayView1<'a, V::Scalar>,
    activation: Activation,
}

impl<V: Vector> Unpacked<'_, V> {
    /// `N` vectors of what `value` gives for each place in them.
    fn vectors<const N: usize>(&self, value: impl Fn(usize) -> Option<V::Scalar>) -> Vectors<V, N> {
        let lane = |place| value(place).unwrap_or_default();
        Vectors(from_fn(|vector| V::from_fn(self.isa, |at| lane(vector * V::LEN + at))))
    }

    fn weight(&self, neuron: usize, input: usize) -> Option<V::Scalar> {
        self.weights.get((neuron, input)).copied()
    }
}
