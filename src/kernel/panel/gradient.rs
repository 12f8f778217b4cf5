//! The gradient: the sum of delta ⊗ input over the samples of some panels.
//!
//! Dense or skipping zeros, straight or turned, each weight's sum has the same terms in the same
//! order. So the choice, which depends on how a batch was cut into panels, changes no result.

use super::Panel;
use crate::kernel::buffer::{Buffer, padded, stride};
use crate::kernel::sheet::Sheet;
use crate::kernel::sparse::FEWEST_COLUMNS;
use crate::kernel::{Ending, Layout, Left, Product, Shape, Strided};
use crate::{Activation, Float, Layer};

/// Some lines of a layer's gradient. The last strip has the biases too.
#[derive(Clone, Copy)]
pub struct Strip<'a> {
    pub layer: usize,
    pub shape: &'a Shape,
    pub first_line: usize,
}

/// Writes, or adds to a strip, the gradient of `panels`, after their `ready_gradient`.
#[inline(always)]
pub fn gradient<T: Float>(
    panels: &[Panel<T>],
    (strip, values): (Strip, &mut [T]),
    add: bool,
    spare: &mut Buffer<T>,
) {
    let Strip { layer, shape, first_line } = strip;
    let is_last = values.len() + first_line * shape.stride == shape.len::<T>();
    let lines = if is_last { shape.lines - first_line } else { values.len() / shape.stride };
    let mut turned = false;
    if layer == 0 && lines >= FEWEST_COLUMNS {
        // Taken whether or not there are zeros yet, so that only the first step allocates.
        let spare = spare.scratch(shape.outputs * stride::<T>(lines));
        turned = !panels[0].deltas[1].nonzero.is_empty();
        if turned {
            turned_gradient(panels, (strip, &mut values[..lines * shape.stride]), add, spare);
        }
    }
    for (index, panel) in panels.iter().enumerate() {
        let (inputs, deltas, add) =
            (&panel.signals[layer], &panel.deltas[layer + 1], add || index > 0);
        if panel.is_narrow(shape) {
            let (inputs, deltas) = (inputs.values(panel.layout), deltas.values(panel.layout));
            T::kernels().narrow_gradient(shape, inputs, deltas, add, values);
            continue;
        }
        let (weights, biases) = values.split_at_mut(lines * shape.stride);
        if !turned {
            let (down, across) = if shape.by_neuron {
                ((deltas, panel.layout), inputs)
            } else {
                ((inputs, panel.layout_of(layer)), deltas)
            };
            let mut product = panel.outer_products(down, across, add);
            (product.left.first_row, product.rows) = (first_line, lines);
            product.left.nonzero = product.left.nonzero.get(first_line..).unwrap_or_default();
            product.out_stride = shape.stride;
            T::kernels().multiply(&product, weights);
        }
        if is_last {
            let size = (panel.samples, shape.outputs);
            T::kernels().sum_lines(deltas.values(Layout::BySample), size, add, biases);
        }
    }
}

/// The first layer's weights, summed neuron by neuron so that zero deltas can be skipped.
fn turned_gradient<T: Float>(
    panels: &[Panel<T>],
    (Strip { shape, first_line, .. }, values): (Strip, &mut [T]),
    add: bool,
    by_neuron: &mut [T],
) {
    let lines = values.len() / shape.stride;
    let stride = stride::<T>(lines);
    if add {
        let from = Strided { values, stride: shape.stride };
        T::kernels().transpose(from, (lines, shape.outputs), by_neuron, stride);
    }
    for (index, panel) in panels.iter().enumerate() {
        let (down, across) = ((&panel.deltas[1], panel.layout), &panel.signals[0]);
        let product = panel.outer_products(down, across, add || index > 0);
        let product = Product {
            first_column: first_line,
            columns: padded::<T>(lines),
            out_stride: stride,
            ..product
        };
        T::kernels().multiply(&product, by_neuron);
    }
    let from = Strided { values: by_neuron, stride };
    T::kernels().transpose(from, (shape.outputs, lines), values, shape.stride);
}

impl<T: Float> Panel<T> {
    /// Whether a layer has so few neurons that its gradient is best taken across the lanes.
    fn is_narrow(&self, shape: &Shape) -> bool {
        self.lanes_add_up && shape.by_neuron && shape.outputs <= 4
    }

    /// After `backward`: lays out by sample what [`gradient`] reads by vectors, and looks for zeros
    /// in what it reads by scalars.
    #[inline]
    pub fn ready_gradient(&mut self, layers: &[Layer<T>], index: usize) {
        let shape = &layers[index].parameters.shape;
        if self.layout == Layout::BySample || self.is_narrow(shape) {
            return;
        }
        self.deltas[index + 1].turn(Layout::BySample);
        if shape.by_neuron && index > 0 {
            self.signals[index].turn(Layout::BySample);
            return;
        }
        // A shorter sum would not pay for starting it.
        if self.samples >= 32 && layers[index.saturating_sub(1)].activation == Activation::Relu {
            if index > 0 && shape.outputs >= FEWEST_COLUMNS {
                self.signals[index].look_for_zeros();
            } else if index == 0 && !shape.by_neuron && shape.inputs >= FEWEST_COLUMNS {
                self.deltas[1].look_for_zeros();
            }
        }
    }

    /// The sum over the samples of each unit of `down` times each unit of `across`.
    #[inline(always)]
    fn outer_products<'a>(
        &'a self,
        (down, layout): (&'a Sheet<T>, Layout),
        across: &'a Sheet<T>,
        add: bool,
    ) -> Product<'a, T> {
        let left = Left::new(down.values(layout), layout == Layout::BySample);
        let left = Left { nonzero: &down.nonzero, ..left };
        let right = across.values(Layout::BySample);
        let size = (down.units(), padded::<T>(across.units()), self.samples);
        let ending = if add { Ending::Add } else { Ending::Assign };
        Product { ahead: &self.ahead, ..Product::new(size, left, right, ending, right.stride) }
    }
}
