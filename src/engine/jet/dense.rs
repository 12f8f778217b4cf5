//! A dense layer on jets: the kernel's matrix product, with a column for each channel of each point.

use super::lanes::{ByLanes, LANES, Lanes, Line, vectorized};
use crate::float::Float;
use crate::kernel::memory::buffer::stride;
use crate::kernel::{Buffer, Epilogue, Left, Parameters, Product, Strided, kernels, padded};

fn matrix<T>(lines: &Line<T>, channels: usize) -> Strided<'_, T> {
    Strided { values: lines.as_flattened(), stride: channels * LANES }
}

/// Forward, W x. Backward, Wᵀ x.
pub fn multiply<T: Float>(
    (parameters, forward): (&Parameters<T>, bool),
    (x, channels): (&Line<T>, usize),
    epilogue: Epilogue<T>,
    out: &mut Line<T>,
) {
    let (shape, x) = (&parameters.shape, matrix(x, channels));
    let weights = Strided { values: parameters.split().0, stride: shape.stride };
    let (rows, depth) =
        if forward { (shape.outputs, shape.inputs) } else { (shape.inputs, shape.outputs) };
    let left = Left::new(weights, shape.by_neuron != forward);
    let product = Product::new((rows, x.stride, depth), left, x, epilogue, x.stride);
    kernels::<T>().multiply(&product, out.as_flattened_mut());
}

/// W x + b. A bias has no derivative, so it goes to the values alone.
pub fn forward<T: Float>(
    parameters: &Parameters<T>,
    x: &Line<T>,
    channels: usize,
    out: &mut Line<T>,
) {
    multiply((parameters, true), (x, channels), Epilogue::Assign, out);
    let biases = &parameters.split().1[..parameters.shape.outputs];
    vectorized!(for (unit, &bias) in biases.iter().enumerate() {
        out.add(unit * channels, Lanes([bias; _]));
    });
}

/// Adds the gradient by W and b, summed over the points.
pub fn add_gradient<T: Float>(
    [x, deltas]: [&Line<T>; 2],
    channels: usize,
    gradient: &mut Parameters<T>,
    spare: &mut Buffer<T>,
) {
    let (shape, depth) = (gradient.shape, channels * LANES);
    let (down, across) = if shape.by_neuron { (deltas, x) } else { (x, deltas) };
    let stride = stride::<T>(shape.width);
    let transposed = spare.scratch(depth * stride);
    kernels::<T>().transpose(matrix(across, channels), (shape.width, depth), transposed, stride);
    let (left, right) =
        (Left::new(matrix(down, channels), false), Strided { values: transposed, stride });
    let size = (shape.lines, padded::<T>(shape.width), depth);
    let (weights, biases) = gradient.values.split_at_mut(shape.weights_len);
    kernels::<T>().multiply(&Product::new(size, left, right, Epilogue::Add, shape.stride), weights);
    if shape.by_neuron {
        for (unit, bias) in biases[..shape.outputs].iter_mut().enumerate() {
            *bias += deltas.at(unit * channels).total();
        }
    } else {
        kernels::<T>().sum_lines(right, (LANES, shape.outputs), true, biases);
    }
}
