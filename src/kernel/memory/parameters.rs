//! One value for each weight and bias of a layer, laid out for vectors.

use ndarray::{ArrayView1, ArrayView2, ArrayViewMut1, ArrayViewMut2, ShapeBuilder};

use super::buffer::{Buffer, padded, stride};
use super::strided::WIDEST;
use crate::float::Float;
use crate::kernel::simd::prefetch::line;

/// How a layer's weights lie in memory: `lines` padded lines, then the biases as one more.
///
/// A line holds the weights from one input, unless the layer is so narrow that most of such a line
/// would be padding. Then it holds the weights of one neuron. The padding of weights is always zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub inputs: usize,
    pub outputs: usize,
    pub by_neuron: bool,
    pub lines: usize,
    /// The weights on each line.
    pub width: usize,
    pub stride: usize,
    /// The values in all the lines, which is where the biases start.
    pub weights_len: usize,
}

impl Shape {
    /// `None` if the layer's size overflows, or if it has over a billion inputs or outputs.
    pub fn new<T>(inputs: usize, outputs: usize) -> Option<Self> {
        if inputs.max(outputs) > WIDEST {
            return None;
        }
        inputs.checked_add(32)?.checked_mul(outputs.checked_add(32)?)?.checked_mul(8)?;
        let by_neuron = inputs > outputs
            && 5 * outputs * padded::<T>(inputs) < 4 * inputs * padded::<T>(outputs);
        Some(Self::laid_out::<T>(inputs, outputs, by_neuron))
    }

    /// For sizes that are known to fit.
    pub fn laid_out<T>(inputs: usize, outputs: usize, by_neuron: bool) -> Self {
        let (lines, width) = if by_neuron { (outputs, inputs) } else { (inputs, outputs) };
        let stride = stride::<T>(width);
        Self { inputs, outputs, by_neuron, lines, width, stride, weights_len: lines * stride }
    }

    pub fn len<T>(&self) -> usize {
        self.weights_len + padded::<T>(self.outputs)
    }

    /// The steps from neuron to neuron and from input to input.
    fn strides(&self) -> (usize, usize) {
        if self.by_neuron { (self.stride, 1) } else { (1, self.stride) }
    }
}

/// A layer's weights and biases, or their gradient, or an optimizer's memory of them.
#[derive(Debug)]
pub struct Parameters<T> {
    pub shape: Shape,
    pub values: Buffer<T>,
}

impl<T: Float> Parameters<T> {
    /// `None` if there is not that much memory.
    pub fn try_zeros(inputs: usize, outputs: usize) -> Option<Self> {
        let shape = Shape::new::<T>(inputs, outputs)?;
        Some(Self { shape, values: Buffer::try_zeros(shape.len::<T>())? })
    }

    pub fn zeros(shape: Shape) -> Self {
        Self { shape, values: Buffer::zeros(shape.len::<T>()) }
    }

    /// The same values, with a gap after each line if a band down the lines would otherwise fall in an
    /// eighth of a cache's sets. In training, updating the gaps would cost as much as they gain.
    pub fn spaced(&self) -> Option<Self> {
        let Shape { by_neuron, lines, stride, .. } = self.shape;
        if by_neuron || !stride.is_multiple_of(8 * line::<T>()) {
            return None;
        }
        let stride = stride + line::<T>();
        let mut spaced = Self::zeros(Shape { stride, weights_len: lines * stride, ..self.shape });
        let pairs = spaced.values.chunks_mut(stride).zip(self.values.chunks(self.shape.stride));
        pairs.for_each(|(to, from)| to[..from.len()].copy_from_slice(from));
        Some(spaced)
    }

    /// The padded lines of weights, and the padded biases.
    #[inline(always)]
    pub fn split(&self) -> (&[T], &[T]) {
        self.values.split_at(self.shape.weights_len)
    }

    /// `[outputs, inputs]`
    pub fn weights(&self) -> ArrayView2<'_, T> {
        let shape = (self.shape.outputs, self.shape.inputs).strides(self.shape.strides());
        ArrayView2::from_shape(shape, &self.values).expect("the buffer was sized for this shape")
    }

    pub fn biases(&self) -> ArrayView1<'_, T> {
        ArrayView1::from(&self.split().1[..self.shape.outputs])
    }

    pub fn weights_mut(&mut self) -> ArrayViewMut2<'_, T> {
        let shape = (self.shape.outputs, self.shape.inputs).strides(self.shape.strides());
        ArrayViewMut2::from_shape(shape, &mut self.values)
            .expect("the buffer was sized for this shape")
    }

    pub fn biases_mut(&mut self) -> ArrayViewMut1<'_, T> {
        let start = self.shape.weights_len;
        ArrayViewMut1::from(&mut self.values[start..start + self.shape.outputs])
    }

    /// How many weights and biases there are.
    pub fn count(&self) -> usize {
        (self.shape.inputs + 1) * self.shape.outputs
    }

    /// wⱼᵢ ×= factorⱼ, and biasⱼ too if `biases`.
    pub fn scale_neurons(&mut self, factors: &[T], biases: bool) {
        let Shape { by_neuron, lines, width, stride, .. } = self.shape;
        for (index, line) in
            self.values.chunks_mut(stride).enumerate().take(lines + usize::from(biases))
        {
            if by_neuron && index < lines {
                line[..width].iter_mut().for_each(|value| *value *= factors[index]);
            } else {
                line.iter_mut().zip(factors).for_each(|(value, &factor)| *value *= factor);
            }
        }
    }

    /// wⱼᵢ += stepⱼ · xᵢ, and biasⱼ += stepⱼ · `bias_input`.
    pub fn add_outer(&mut self, steps: &[T], x: &[T], bias_input: T) {
        let add = |line: &mut [T], factor: T, values: &[T]| {
            line.iter_mut().zip(values).for_each(|(sum, &value)| *sum += factor * value);
        };
        let Shape { by_neuron, lines, stride, .. } = self.shape;
        let (down, across) = if by_neuron { (steps, x) } else { (x, steps) };
        let (weights, biases) = self.values.split_at_mut(lines * stride);
        for (line, &factor) in down.iter().enumerate() {
            add(&mut weights[line * stride..], factor, across);
        }
        add(biases, bias_input, steps);
    }
}

impl<T: Float> Clone for Parameters<T> {
    fn clone(&self) -> Self {
        Self { shape: self.shape, values: self.values.clone() }
    }

    fn clone_from(&mut self, source: &Self) {
        self.shape = source.shape;
        self.values.clone_from(&source.values);
    }
}

impl<T: Float> PartialEq for Parameters<T> {
    fn eq(&self, other: &Self) -> bool {
        self.weights() == other.weights() && self.biases() == other.biases()
    }
}
