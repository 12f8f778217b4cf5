//! One row through a layer norm, or through several kernels in turn. Only a dense layer
//! takes inputs that are not padded.

use std::sync::Arc;

use super::RowKernel;
use crate::kernel::formula::activation::Activation;
use crate::kernel::formula::norm::inverse_deviation;
use crate::kernel::matmul::row::fused;
use crate::kernel::memory::buffer::padded;
use crate::kernel::memory::parameters::Parameters;
use crate::kernel::memory::strided::in_step;
use crate::kernel::simd::lanes::{Lanes, Vectors, sum_by_pairs};
use crate::kernel::simd::vector::{Vector, on};

/// A kernel, and the padded number of its outputs.
pub type Link<T> = (Arc<dyn RowKernel<T>>, usize);

/// Kernels that feed one another.
pub struct Chain<T>(pub Vec<Link<T>>);

impl<T> Chain<T> {
    /// Returns the padded outputs, which lie in `signals`.
    #[inline(always)]
    pub fn run<'s>(&self, x: &[T], mut signals: &'s mut [T], backwards: bool) -> &'s [T] {
        let (mut inputs, mut outputs): (&[T], &[T]) = (x, &[]);
        for (kernel, len) in &self.0 {
            kernel.run(inputs, signals, backwards);
            let (own, rest) = signals.split_at_mut(*len);
            (inputs, outputs, signals) = (&*own, &*own, rest);
        }
        outputs
    }
}

/// x + chain(x), for as many values as the chain gives. Its own results start where `x` would end.
pub struct Residual<V: Vector> {
    pub isa: V::Isa,
    pub chain: Chain<V::Scalar>,
}

impl<V: Vector> RowKernel<V::Scalar> for Residual<V> {
    fn run(&self, x: &[V::Scalar], out: &mut [V::Scalar], backwards: bool) {
        let (isa, (out, rest)) = (self.isa, out.split_at_mut(x.len()));
        on!(isa, {
            let inner = self.chain.run(x, rest, backwards).chunks_exact(V::LEN);
            let pairs = in_step(x.chunks_exact(V::LEN), inner);
            for ((x, inner), out) in in_step(pairs, out.chunks_exact_mut(V::LEN)) {
                (V::from_slice(isa, x) + V::from_slice(isa, inner)).store_slice(out);
            }
        })
    }
}

/// The engine's norm takes any layout, and spends most of a single row's time on that. This one
/// goes in runs of `N` vectors.
pub struct Norm<V: Vector, const N: usize> {
    /// The gains and the biases of each run.
    parameters: Box<[[Vectors<V, N>; 2]]>,
    units: usize,
    /// How many of the first inputs give the mean and deviation. If other inputs follow these, they
    /// are the ones that it scales, and they are centred already.
    measured: usize,
    /// One over those.
    share: V,
    epsilon: f64,
    activation: Activation,
}

impl<V: Vector, const N: usize> Norm<V, N> {
    /// Both numbers of units must make whole runs, once they are padded.
    pub fn new(
        isa: V::Isa,
        (norm, epsilon): (&Parameters<V::Scalar>, f64),
        measured: usize,
        activation: Activation,
    ) -> Self {
        let (units, (gains, biases)) = (norm.shape.outputs, norm.split());
        let pair = |at| [gains, biases].map(|values| Vectors::load(isa, values, at));
        let parameters = (0..biases.len()).step_by(N * V::LEN).map(pair).collect();
        let share = V::of(isa, 1. / measured as f64);
        Self { parameters, units, measured, share, epsilon, activation }
    }
}

impl<V: Vector, const N: usize> RowKernel<V::Scalar> for Norm<V, N> {
    fn run(&self, x: &[V::Scalar], out: &mut [V::Scalar], _: bool) {
        let (isa, share) = (self.share.token(), self.share);
        on!(isa, {
            let (x, centred) = x.split_at(padded::<V::Scalar>(self.measured));
            let runs = x.chunks_exact(N * V::LEN);
            let [mut sum, mut squares, zeros] = [Vectors([V::of(isa, 0.); N]); 3];
            for x in runs.clone() {
                sum = sum + Vectors::load(isa, x, 0);
            }
            let mean = Vectors([V::splat(isa, sum_by_pairs(sum.0).reduce_sum()) * share; N]);
            let mut left = self.measured;
            for x in runs {
                let centred = (Vectors::load(isa, x, 0) - mean).first_lanes(left);
                squares = centred.mul_add(centred, squares);
                left = left.saturating_sub(N * V::LEN);
            }
            let squares = V::splat(isa, sum_by_pairs(squares.0).reduce_sum());
            let factor = Vectors([inverse_deviation(squares, share, self.epsilon); N]);
            let mut left = self.units;
            let (x, mean) = if centred.is_empty() { (x, mean) } else { (centred, zeros) };
            let lines = in_step(x.chunks_exact(N * V::LEN), out.chunks_exact_mut(N * V::LEN));
            for ((x, out), &[gains, biases]) in in_step(lines, self.parameters.iter()) {
                let net = ((Vectors::load(isa, x, 0) - mean) * gains).mul_add(factor, biases);
                fused(&self.activation, net).0.first_lanes(left).store(out, 0);
                left = left.saturating_sub(N * V::LEN);
            }
        })
    }
}
