//! A dense layer's gradient: the sum of delta ⊗ input over the samples of some panels.
//!
//! Dense or skipping zeros, each weight's sum has the same terms in the same
//! order. So the choice, which depends on how a batch was cut into panels, changes no result.

use std::borrow::Borrow;

use super::transposed_gradient::skips_deltas;
use crate::engine::matrix::Matrix;
use crate::engine::panel::Panel;
use crate::engine::program::{Operation, Wiring};
use crate::engine::strip::Strip;
use crate::float::Float;
use crate::kernel::matmul::sparse::FEWEST_COLUMNS;
use crate::kernel::{Epilogue, Layout, Left, Product, Shape, kernels, padded};

/// The most neurons whose gradient is best taken as dot products along the samples.
const NARROW: usize = 4;
/// A sum over fewer samples would not pay for looking for its zeros.
const FEWEST_SAMPLES: usize = 32;

/// The lines in a strip: whole tiles, few enough to stay in cache until they are used, and few
/// enough for each thread to get two strips.
#[inline]
pub fn strip_lines<T: Float>(shape: &Shape, threads: usize) -> usize {
    /// The size of a first cache.
    const STRIP_BYTES: usize = 48 << 10;
    if shape.len::<T>() * size_of::<T>() <= STRIP_BYTES / 3
        || shape.by_neuron && shape.outputs <= NARROW
    {
        return shape.lines + 1;
    }
    // In a transposed gradient a strip's lines become columns. Those go fastest in bands of eight
    // vectors of 8 values, or of six vectors of 16.
    let (fewest, step) = if kernels::<T>().has_narrow_bands() { (64, 64) } else { (96, 48) };
    let cached = (STRIP_BYTES / (shape.stride * size_of::<T>()) / step * step).max(fewest);
    // A short remainder would be too narrow to skip zeros in.
    if threads == 1 && shape.lines < cached + FEWEST_COLUMNS {
        return shape.lines + 1;
    }
    cached
        .min(shape.lines.div_ceil(if threads > 1 { 2 * threads } else { 1 }))
        .next_multiple_of(step)
}

/// Writes, or adds to a strip, the gradient of operation `at`, after the panels' `ready_gradient`.
#[inline(always)]
pub fn dense_gradient<T: Float>(
    panels: &[impl Borrow<Panel<T>>],
    (at, operation): (usize, &Operation),
    (strip, values): (Strip, &mut [T]),
    add: bool,
) {
    let (Strip { shape, first_line, .. }, from) = (strip, operation.kept.from);
    let lines = strip.lines::<T>(values.len());
    for (index, panel) in panels.iter().map(Borrow::borrow).enumerate() {
        let (inputs, deltas, add) = (&panel.signals[from], &panel.deltas[at + 1], add || index > 0);
        if panel.is_narrow(shape) {
            let (inputs, deltas) = (inputs.values(panel.layout), deltas.values(panel.layout));
            kernels::<T>().narrow_gradient(shape, inputs, deltas, add, values);
            continue;
        }
        let (weights, biases) = values.split_at_mut(lines * shape.stride);
        let (down, across) = if shape.by_neuron {
            ((deltas, panel.layout), inputs)
        } else {
            ((inputs, panel.layout_into(at)), deltas)
        };
        let mut product = panel.outer_products(down, across, add);
        (product.left.first_row, product.rows) = (first_line, lines);
        product.left.nonzero = product.left.nonzero.get(first_line..).unwrap_or_default();
        product.out_stride = shape.stride;
        kernels::<T>().multiply(&product, weights);
        if !biases.is_empty() {
            let size = (panel.samples, shape.outputs);
            kernels::<T>().sum_lines(deltas.values(Layout::BySample), size, add, biases);
        }
    }
}

impl<T: Float> Panel<T> {
    fn is_narrow(&self, shape: &Shape) -> bool {
        self.lanes_add_up && shape.by_neuron && shape.outputs <= NARROW
    }

    /// After `backward`: lays out by sample what [`dense_gradient`] reads by vectors, and looks for
    /// zeros in what it reads by scalars.
    #[inline]
    pub fn ready_gradient(&mut self, at: usize, operation: &Operation, shape: &Shape) {
        let is_sparse = at == 0 && self.is_sparse;
        if self.layout == Layout::BySample || self.is_narrow(shape) && !is_sparse {
            return;
        }
        let Wiring { from, to } = operation.kept;
        let [inputs, outputs] = self.signals.get_disjoint_mut([from, to]).expect("two buffers");
        let deltas = &mut self.deltas[at + 1];
        let skips_deltas = skips_deltas(operation, shape) && !is_sparse;
        if !skips_deltas {
            deltas.transpose_to(Layout::BySample);
        }
        // The first layer's inputs came by sample.
        if at > 0 && (shape.by_neuron || skips_deltas) {
            inputs.transpose_to(Layout::BySample);
        }
        if self.samples < FEWEST_SAMPLES || is_sparse || shape.by_neuron {
        } else if skips_deltas && !outputs.nonzero.is_empty() {
            // The layer above has found the zeros among these outputs, whose deltas are zero too.
            deltas.nonzero.clone_from(&outputs.nonzero);
        } else if skips_deltas {
            deltas.look_for_zeros();
        } else if operation.after_relu && shape.outputs >= FEWEST_COLUMNS {
            inputs.look_for_zeros();
        }
    }

    /// The sum over the samples of each unit of `down` times each unit of `across`.
    #[inline(always)]
    pub(super) fn outer_products<'a>(
        &'a self,
        (down, layout): (&'a Matrix<T>, Layout),
        across: &'a Matrix<T>,
        add: bool,
    ) -> Product<'a, T> {
        let left = Left::new(down.values(layout), layout == Layout::BySample);
        let left = Left { nonzero: &down.nonzero, ..left };
        let right = across.values(Layout::BySample);
        let size = (down.units(), padded::<T>(across.units()), self.samples);
        let epilogue = if add { Epilogue::Add } else { Epilogue::Assign };
        Product {
            ahead: &self.prefetcher,
            ..Product::new(size, left, right, epilogue, right.stride)
        }
    }
}
