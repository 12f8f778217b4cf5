//! A block of samples through one layer, in either layout and either direction.

use crate::kernel::ahead::Ahead;
use crate::kernel::sheet::Sheet;
use crate::kernel::{Ending, Grid, Layout, Left, Parameters, Product, Strided, padded};
use crate::{Activation, Float, Layer};

/// The fewest inputs and outputs at which skipping zeros pays for turning them.
const LARGE: usize = 112;

/// One layer's outputs in `grid`'s layout, from inputs in that layout or by sample.
#[inline(always)]
pub fn forward<T: Float>(
    (layer, activation): (&Layer<T>, Activation),
    (input, input_layout): (Left<T>, Layout),
    grid: Grid,
    output: &mut Sheet<T>,
    derivatives: Option<&mut [T]>,
    ahead: &Ahead,
) {
    let net_grid = Grid::new::<T>(input_layout, grid.samples, grid.units);
    let (parameters, net_inputs) = (&layer.parameters, output.begin(net_grid));
    let mut finished = activation == Activation::Linear && derivatives.is_none();
    if let Some(mut product) = product(parameters, true, input, net_grid, ahead) {
        product.rectify = derivatives.is_none() && is_gate(layer);
        finished |= product.rectify;
        T::kernels().multiply(&product, net_inputs);
    } else {
        T::kernels().through_rows(parameters, true, input.matrix, net_grid, net_inputs);
    }
    if input_layout != grid.layout {
        output.turn(grid.layout);
    }
    let values = output.values_mut(grid.layout);
    if let Some(slopes) = &layer.slopes {
        T::kernels().scale_units(slopes, grid, values);
    }
    if !finished {
        T::kernels().activate(activation, grid, values, derivatives);
    }
}

/// The outputs of the layer `below`, as `layer` is to read them. A large layer after `Relu` reads them
/// by sample, so as to skip the zeros.
#[inline(always)]
pub fn hidden_inputs<'a, T: Float>(
    [below, layer]: [&Layer<T>; 2],
    sheet: &'a mut Sheet<T>,
    grid: Grid,
) -> (Left<'a, T>, Layout) {
    let has_zeros = layer.inputs().min(layer.outputs()) >= LARGE
        && below.activation == Activation::Relu
        && !layer.parameters.shape.by_neuron
        && T::kernels().has_narrow_bands();
    let layout = if has_zeros { Layout::BySample } else { grid.layout };
    if layout != grid.layout {
        sheet.turn(layout);
    }
    (Left { has_zeros, ..Left::new(sheet.values(layout), false) }, layout)
}

/// Whether a layer is a plain `Relu`, which a product can apply as it stores its sums, and whose
/// derivatives can be read off its outputs.
#[inline(always)]
pub fn is_gate<T: Float>(layer: &Layer<T>) -> bool {
    layer.activation == Activation::Relu && layer.slopes.is_none()
}

/// Forward, the product that writes W x + b for each sample. Backward, the one that multiplies its
/// destination by Wᵀ x. `None` if the weights lie the wrong way for `grid`'s layout.
#[inline(always)]
pub fn product<'a, T: Float>(
    parameters: &'a Parameters<T>,
    forward: bool,
    x: Left<'a, T>,
    grid: Grid,
    ahead: &'a Ahead,
) -> Option<Product<'a, T>> {
    let (shape, (weights, biases)) = (&parameters.shape, parameters.split());
    let weights = Strided { values: weights, stride: shape.stride };
    let lines_are_results = shape.by_neuron == forward;
    let (left, right, bias) = if grid.by_unit() {
        (Left::new(weights, !lines_are_results), x.matrix, Ending::RowBias(biases))
    } else if lines_are_results {
        return None;
    } else {
        (x, weights, Ending::ColumnBias(biases))
    };
    let (rows, columns) = if grid.by_unit() {
        (grid.units, grid.samples)
    } else {
        (grid.samples, padded::<T>(grid.units))
    };
    let (depth, ending) =
        if forward { (shape.inputs, bias) } else { (shape.outputs, Ending::Multiply) };
    Some(Product {
        ahead,
        ..Product::new((rows, columns, depth), left, right, ending, grid.stride)
    })
}
