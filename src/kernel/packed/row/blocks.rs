//! One row through a layer norm, or through several kernels in turn. Only a dense layer
//! takes inputs that are not padded.

use std::sync::Arc;

use super::RowKernel;
use crate::kernel::formula::activation::Activation;
use crate::kernel::formula::norm::inverse_deviation;
use crate::kernel::matmul::row::fused;
use crate::kernel::memory::strided::in_step;
use crate::kernel::simd::lanes::{Lanes, Vectors};
use crate::kernel::simd::vector::{Vector, on};

/// Kernels that feed one another, each with the padded number of its outputs.
pub struct Chain<T>(pub Vec<(Arc<dyn RowKernel<T>>, usize)>);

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

/// x + chain(x). The chain's own results lie after the outputs.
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

/// The engine's norm takes any layout, and spends most of a single row's time on that.
pub struct Norm<V: Vector> {
    /// The gain and the bias of each vector of units.
    pub parameters: Box<[Vectors<V, 2>]>,
    pub units: usize,
    /// One over the units.
    pub share: V,
    pub epsilon: f64,
    pub activation: Activation,
}

impl<V: Vector> RowKernel<V::Scalar> for Norm<V> {
    fn run(&self, x: &[V::Scalar], out: &mut [V::Scalar], _: bool) {
        let (isa, share) = (self.share.token(), self.share);
        on!(isa, {
            let (whole, rest) = x.split_at(self.units / V::LEN * V::LEN);
            let [mut sum, mut squares] = [V::of(isa, 0.); 2];
            for x in x.chunks_exact(V::LEN) {
                sum += V::from_slice(isa, x);
            }
            let mean = V::splat(isa, sum.reduce_sum()) * share;
            for x in whole.chunks_exact(V::LEN) {
                let centred = V::from_slice(isa, x) - mean;
                squares += centred * centred;
            }
            if !rest.is_empty() {
                let centred = (V::load(isa, rest, 0) - mean).first_lanes(self.units % V::LEN);
                squares += centred * centred;
            }
            let squares = V::splat(isa, squares.reduce_sum());
            let factor = inverse_deviation(squares, share, self.epsilon);
            let mut left = self.units;
            let lines = in_step(x.chunks_exact(V::LEN), out.chunks_exact_mut(V::LEN));
            for ((x, out), &Vectors([gain, bias])) in in_step(lines, self.parameters.iter()) {
                let centred = V::from_slice(isa, x) - mean;
                let net = Vectors([Lanes::mul_add(centred * gain, factor, bias)]);
                fused(&self.activation, net).0.first_lanes(left).store(out, 0);
                left = left.saturating_sub(V::LEN);
            }
        })
    }
}
