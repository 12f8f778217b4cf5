//! One sample's gradient, delta ⊗ input, and the step against it.

use fearless_simd::Simd;

use crate::float::Sealed;
use crate::kernel::formula::update::{Span, Update, apply};
use crate::kernel::memory::buffer::padded;
use crate::kernel::memory::parameters::Shape;
use crate::kernel::simd::lanes::{Lanes, Vectors};
use crate::kernel::simd::vector::Vector;

/// The scratch that [`Outer::apply`] needs for any layer whose lines are shorter.
pub const STAGE: usize = 1024;

/// The gradient of a layer for one sample. `x` and `deltas` are padded with zeros.
pub struct Outer<'a, V: Vector> {
    pub isa: V::Isa,
    pub shape: &'a Shape,
    pub x: &'a [V::Scalar],
    pub deltas: &'a [V::Scalar],
}

impl<V: Vector> Outer<'_, V> {
    /// The factor of each line, and the values that it multiplies.
    #[inline(always)]
    fn factors(&self) -> (&[V::Scalar], &[V::Scalar]) {
        let (down, across) =
            if self.shape.by_neuron { (self.deltas, self.x) } else { (self.x, self.deltas) };
        (&down[..self.shape.lines], across)
    }

    /// Plain descent, with the gradient never stored. A result may overflow.
    #[inline(always)]
    pub fn descend(&self, rate: V, values: &mut [V::Scalar]) {
        let (weights, biases) = values.split_at_mut(self.shape.weights_len);
        match self.shape.stride / V::LEN {
            1 if const { V::BYTES == 64 } => self.short_lines::<1>(rate, weights),
            2 if const { V::BYTES > 16 } => self.short_lines::<2>(rate, weights),
            4 => self.short_lines::<4>(rate, weights),
            8 if const { V::BYTES < 64 } => self.short_lines::<8>(rate, weights),
            _ => self.long_lines(rate, weights),
        }
        add_line(-rate, self.deltas, biases);
    }

    /// Lines of `N` vectors, whose common factor stays in registers.
    #[inline(always)]
    fn short_lines<const N: usize>(&self, rate: V, weights: &mut [V::Scalar]) {
        let (down, across) = self.factors();
        let across = Vectors::<V, N>::load(self.isa, across, 0) * Vectors([-rate; N]);
        for (line, &factor) in weights.chunks_exact_mut(N * V::LEN).zip(down) {
            across
                .mul_add(Vectors::splat(self.isa, factor), Vectors::load(self.isa, line, 0))
                .store(line, 0);
        }
    }

    #[inline(always)]
    fn long_lines(&self, rate: V, weights: &mut [V::Scalar]) {
        let ((down, across), width) = (self.factors(), padded::<V::Scalar>(self.shape.width));
        for (line, &factor) in weights.chunks_mut(self.shape.stride).zip(down) {
            add_line(-rate * factor, across, &mut line[..width]);
        }
    }

    /// Any update, through a `stage` of at least one line. Returns whether every result was finite.
    #[inline(always)]
    pub fn apply(
        &self,
        update: &Update,
        mut span: Span<V::Scalar>,
        stage: &mut [V::Scalar],
    ) -> bool {
        let Shape { stride, width, outputs, .. } = *self.shape;
        let (lines, (down, across)) = ((STAGE / stride).max(1), self.factors());
        self.isa.vectorize(
            #[inline(always)]
            move || {
                let (mut finite, mut factors) = (true, down.iter());
                while !span.weights.is_empty() {
                    let part = span.take(lines * stride);
                    let gradient = &mut stage[..part.weights.len()];
                    for line in gradient.chunks_mut(stride) {
                        let (factor, values) = match factors.next() {
                            Some(&factor) => (factor, &across[..padded::<V::Scalar>(width)]),
                            None => (Sealed::of(1.), &self.deltas[..padded::<V::Scalar>(outputs)]),
                        };
                        let mut values = values.chunks_exact(V::LEN);
                        for out in line.chunks_exact_mut(V::LEN) {
                            let value = if let Some(value) = values.next() {
                                V::from_slice(self.isa, value)
                            } else {
                                V::of(self.isa, 0.)
                            };
                            (value * factor).store_slice(out);
                        }
                    }
                    finite &= apply::<V>(self.isa, update, gradient, part);
                }
                finite
            },
        )
    }
}

#[inline(always)]
fn add_line<V: Vector>(factor: V, values: &[V::Scalar], line: &mut [V::Scalar]) {
    let isa = factor.token();
    for (sums, values) in line.chunks_exact_mut(V::LEN).zip(values.chunks_exact(V::LEN)) {
        Lanes::mul_add(V::from_slice(isa, values), factor, V::from_slice(isa, sums))
            .store_slice(sums);
    }
}
