//! The gradient of a `Relu` layer whose inputs have no zeros. It is summed neuron by neuron, so that
//! the zeros among its deltas can be skipped, and then transposed to lie as the weights do.

use std::borrow::Borrow;

use crate::activation::Activation;
use crate::engine::panel::Panel;
use crate::engine::program::Operation;
use crate::engine::strip::Strip;
use crate::float::Float;
use crate::kernel::formula::update::Span;
use crate::kernel::matmul::sparse::FEWEST_COLUMNS;
use crate::kernel::memory::buffer::stride;
use crate::kernel::{Buffer, Layout, Product, Shape, Strided, Update, kernels, padded};

/// The lines that are transposed and used at a time, which then stay in the first cache.
const PIECE_LINES: usize = 16;

/// Whether a layer's gradient is made in this way, from panels that lie by unit.
#[inline(always)]
pub fn skips_deltas(operation: &Operation, shape: &Shape) -> bool {
    shape.inputs >= FEWEST_COLUMNS
        && matches!(operation.activation, Activation::Relu)
        && !operation.after_relu
        && !shape.by_neuron
}

/// Writes, or adds to a strip's `values`, the gradient of operation `at`.
pub fn write<T: Float>(
    panels: &[impl Borrow<Panel<T>>],
    (at, operation): (usize, &Operation),
    (strip, values): (Strip, &mut [T]),
    add: bool,
    spare: &mut Buffer<T>,
) {
    let (shape, lines) = (strip.shape, strip.lines::<T>(values.len()));
    let (weights, biases) = values.split_at_mut(lines * shape.stride);
    let sums =
        sums_by_neuron(panels, (at, operation), (strip, lines), add.then_some(weights), spare);
    kernels::<T>().transpose(sums, (shape.outputs, lines), weights, shape.stride);
    bias_gradient(panels, at, biases, add, spare);
}

/// Takes a step against that gradient. Returns whether every result was finite.
pub fn descend<T: Float>(
    panels: &[impl Borrow<Panel<T>>],
    (at, operation): (usize, &Operation),
    (strip, mut span): (Strip, Span<T>),
    update: &Update,
    [buffer, spare]: &mut [Buffer<T>; 2],
) -> bool {
    let (shape, lines) = (strip.shape, strip.lines::<T>(span.weights.len()));
    let sums = sums_by_neuron(panels, (at, operation), (strip, lines), None, spare);
    let (values, mut finite) = (strip.room(buffer, PIECE_LINES * shape.stride), true);
    for first in (0..lines).step_by(PIECE_LINES) {
        let (sums, count) =
            (Strided { values: &sums.values[first..], ..sums }, PIECE_LINES.min(lines - first));
        let values = &mut values[..count * shape.stride];
        kernels::<T>().transpose(sums, (shape.outputs, count), values, shape.stride);
        finite &= kernels::<T>().update(update, values, span.take(values.len()));
    }
    let biases = &mut values[..span.weights.len()];
    bias_gradient(panels, at, biases, false, spare);
    finite & kernels::<T>().update(update, biases, span)
}

/// The gradient by a strip's weights, with a line for each neuron. It starts from `so_far`, which
/// lies as the weights do.
fn sums_by_neuron<'a, T: Float>(
    panels: &[impl Borrow<Panel<T>>],
    (at, operation): (usize, &Operation),
    (Strip { shape, first_line, .. }, lines): (Strip, usize),
    so_far: Option<&[T]>,
    spare: &'a mut Buffer<T>,
) -> Strided<'a, T> {
    // With a line to spare, the sums can be read from any column on.
    let stride = stride::<T>(lines);
    let sums = spare.scratch((shape.outputs + 1) * stride);
    if let Some(values) = so_far {
        let so_far = Strided { values, stride: shape.stride };
        kernels::<T>().transpose(so_far, (lines, shape.outputs), sums, stride);
    }
    for (index, panel) in panels.iter().map(Borrow::borrow).enumerate() {
        let (deltas, inputs) = (&panel.deltas[at + 1], &panel.signals[operation.kept.from]);
        let product =
            panel.outer_products((deltas, Layout::ByUnit), inputs, so_far.is_some() || index > 0);
        let (first_column, columns) = (first_line, padded::<T>(lines));
        kernels::<T>()
            .multiply(&Product { first_column, columns, out_stride: stride, ..product }, sums);
    }
    Strided { values: sums, stride }
}

/// The gradient by the biases, unless the strip has none.
fn bias_gradient<T: Float>(
    panels: &[impl Borrow<Panel<T>>],
    at: usize,
    biases: &mut [T],
    add: bool,
    spare: &mut Buffer<T>,
) {
    let (lanes, units) = (padded::<T>(1), panels[0].borrow().deltas[at + 1].units());
    let sums = spare.scratch(biases.len() * lanes);
    sums.fill(T::zero());
    for panel in panels.iter().map(Borrow::borrow) {
        let sums = sums.get_mut(..units * lanes).unwrap_or_default();
        kernels::<T>().add_lanes(panel.deltas[at + 1].values(Layout::ByUnit), panel.samples, sums);
    }
    kernels::<T>().sum_runs(sums, lanes, add, biases);
}
