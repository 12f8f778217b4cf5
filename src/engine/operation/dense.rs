//! s = β ⊙ (W x + b), in either layout. `dense_gradient.rs` has the gradient by W and b.

use crate::engine::matrix::Matrix;
use crate::engine::panel::{Derivative, Panel};
use crate::engine::program::{Operation, Wiring};
use crate::engine::stages::{Model, Weights};
use crate::float::Float;
use crate::kernel::memory::prefetcher::Prefetcher;
use crate::kernel::simd::prefetch::prefetch_run;
use crate::kernel::{
    Epilogue, Grid, Layout, Left, Parameters, Product, Shape, Strided, kernels, padded,
};
use crate::layer::Layer;
use crate::sparse_rows::SparseRows;

/// The fewest inputs and outputs at which skipping zeros pays for transposing them.
const LARGE: usize = 112;

impl<T: Float> Panel<T> {
    /// Writes the net inputs. If `relu`, it may apply that too, and returns whether it did.
    #[inline(always)]
    pub fn dense(
        &mut self,
        (model, index): (&Model<T>, usize),
        (at, operation, wiring): (usize, &Operation, Wiring),
        in_place: Option<&Left<T>>,
        relu: bool,
    ) -> bool {
        let layer = &model.layers[index];
        let (parameters, grid, mut rectified) =
            (&layer.parameters, self.grid(layer.outputs()), false);
        let [input, output] =
            self.signals.get_disjoint_mut([wiring.from, wiring.to]).expect("two buffers");
        let mut net_grid = Grid::new::<T>(Layout::BySample, grid.samples, grid.units);
        if at == 0 && self.has_first_sums {
            net_grid = grid;
        } else if at == 0 && self.is_sparse {
            sparse_sums(parameters, &self.sparse, output.begin(net_grid), net_grid.stride);
        } else {
            let (x, layout) = match (at, in_place) {
                (0, Some(rows)) => (*rows, Layout::BySample),
                (0, None) => (Left::new(input.values(self.input_layout), false), self.input_layout),
                _ => hidden_inputs(layer, operation, input, grid.layout),
            };
            net_grid = Grid::new::<T>(layout, grid.samples, grid.units);
            let (net_inputs, weights) = (output.begin(net_grid), model.weights(index, parameters));
            let operands = (&parameters.shape, &weights, x);
            if let Some(mut product) = product(operands, true, net_grid, &self.prefetcher) {
                rectified = relu && layer.slopes.is_none();
                product.relu = rectified;
                multiply(&product, (&weights, layout), net_inputs);
            } else {
                kernels::<T>().gemv(parameters, true, x.matrix, net_grid, net_inputs);
            }
        }
        if net_grid.layout != grid.layout {
            output.transpose_to(grid.layout);
        }
        if let Some(slopes) = &layer.slopes {
            kernels::<T>().scale_units(slopes, grid, output.values_mut(grid.layout));
        }
        rectified
    }

    /// Takes the slopes β into the deltas, which are then by W x + b.
    #[inline(always)]
    pub fn slopes_back(&mut self, at: usize, layer: &Layer<T>) {
        if let Some(slopes) = &layer.slopes {
            let grid = self.grid(layer.outputs());
            kernels::<T>().scale_units(slopes, grid, self.deltas[at + 1].values_mut(grid.layout));
        }
    }

    /// The deltas below are Wᵀ δ, times the derivative there.
    #[inline(always)]
    pub fn dense_back(
        &mut self,
        at: usize,
        operation: &Operation,
        (model, index): (&Model<T>, usize),
    ) {
        let parameters = &model.layers[index].parameters;
        let (below, own) = self.deltas.split_at_mut(at + 1);
        let (grid, derivative) = (below[at].grid(self.layout), self.derivatives[at]);
        let (deltas, out) = (own[0].values(grid.layout), below[at].values_mut(grid.layout));
        let weights = model.weights(index, parameters);
        let operands = (&parameters.shape, &weights, Left::new(deltas, false));
        if let Some(mut product) = product(operands, false, grid, &self.prefetcher) {
            product.epilogue = derivative.epilogue(&self.signals[operation.kept.from], grid.layout);
            return multiply(&product, (&weights, grid.layout), out);
        }
        // The matrix-vector form always multiplies.
        if derivative == Derivative::One {
            out[..grid.len()].fill(T::one());
        }
        kernels::<T>().gemv(parameters, false, deltas, grid, out);
    }
}

/// A hidden layer's inputs, as it is to read them. With narrow vectors, a large layer after `Relu`
/// reads them by sample, so as to skip the zeros.
#[inline(always)]
fn hidden_inputs<'a, T: Float>(
    layer: &Layer<T>,
    operation: &Operation,
    inputs: &'a mut Matrix<T>,
    layout: Layout,
) -> (Left<'a, T>, Layout) {
    let has_zeros = layer.inputs().min(layer.outputs()) >= LARGE
        && operation.after_relu
        && !layer.parameters.shape.by_neuron
        && kernels::<T>().has_narrow_bands();
    let read_as = if has_zeros { Layout::BySample } else { layout };
    if read_as != layout {
        inputs.transpose_to(read_as);
    }
    (Left { has_zeros, ..Left::new(inputs.values(read_as), false) }, read_as)
}

/// Forward, the product that writes W x + b for each sample. Backward, the one that writes Wᵀ x.
/// `None` if the weights lie the wrong way for `grid`'s layout.
#[inline(always)]
fn product<'a, T: Float>(
    (shape, weights, x): (&Shape, &Weights<'a, T>, Left<'a, T>),
    forward: bool,
    grid: Grid,
    ahead: &'a Prefetcher,
) -> Option<Product<'a, T>> {
    let (biases, weights) =
        (weights.biases, Strided { values: weights.lines, stride: shape.stride });
    let lines_are_results = shape.by_neuron == forward;
    let (left, right, bias) = if grid.by_unit() {
        (Left::new(weights, !lines_are_results), x.matrix, Epilogue::RowBias(biases))
    } else if lines_are_results {
        return None;
    } else {
        (x, weights, Epilogue::ColumnBias(biases))
    };
    let (rows, columns) = if grid.by_unit() {
        (grid.units, grid.samples)
    } else {
        (grid.samples, padded::<T>(grid.units))
    };
    let (depth, epilogue) =
        if forward { (shape.inputs, bias) } else { (shape.outputs, Epilogue::Assign) };
    Some(Product {
        ahead,
        ..Product::new((rows, columns, depth), left, right, epilogue, grid.stride)
    })
}

#[inline(always)]
fn multiply<T: Float>(product: &Product<T>, weights: (&Weights<T>, Layout), out: &mut [T]) {
    if weights.0.earlier.is_empty() {
        kernels::<T>().multiply(product, out);
    } else {
        multiply_in_pieces(*product, *weights.0, weights.1, out);
    }
}

/// The same product, for weights that a team holds in pieces. Forward, a piece's lines are some of
/// the terms of each sum. Backward, they give some of the results.
#[inline(never)]
fn multiply_in_pieces<T: Float>(
    whole: Product<T>,
    weights: Weights<T>,
    layout: Layout,
    out: &mut [T],
) {
    let by_unit = layout == Layout::ByUnit;
    let (stride, mut first) =
        (if by_unit { whole.left.matrix.stride } else { whole.right.stride }, 0);
    for values in weights.earlier.iter().map(|piece| piece.values).chain([weights.lines]) {
        let (lines, piece) = (first..first + values.len() / stride, Strided { values, stride });
        first = lines.end;
        if !by_unit {
            kernels::<T>().multiply(&Product { right: piece, ..whole.terms(lines) }, out);
            continue;
        }
        let left = Left::new(piece, whole.left.transposed);
        if left.transposed {
            kernels::<T>().multiply(&Product { left, ..whole.terms(lines) }, out);
        } else {
            let out = &mut out[lines.start * whole.out_stride..];
            kernels::<T>().multiply(&Product { left, ..whole.rows(lines) }, out);
        }
    }
}

/// W x + b for sparse rows, by sample: the biases, plus the weights from each input that occurs.
fn sparse_sums<T: Float>(
    parameters: &Parameters<T>,
    x: &SparseRows<T>,
    out: &mut [T],
    stride: usize,
) {
    /// Each input's weights miss the cache, so they are asked for this many inputs early.
    const AHEAD: usize = 4;
    let (shape, (weights, biases)) = (&parameters.shape, parameters.split());
    let mut upcoming = x.indices().iter().skip(AHEAD);
    for ((indices, values), out) in x.rows().zip(out.chunks_mut(stride)) {
        let out = &mut out[..biases.len()];
        out.copy_from_slice(biases);
        for (&input, &value) in indices.iter().zip(values) {
            if shape.by_neuron {
                let column = weights[input as usize..].iter().step_by(shape.stride);
                out.iter_mut().zip(column).for_each(|(sum, &weight)| *sum += value * weight);
                continue;
            }
            if let Some(&next) = upcoming.next() {
                prefetch_run(weights, next as usize * shape.stride, out.len());
            }
            kernels::<T>().add_scaled(value, &weights[input as usize * shape.stride..], out);
        }
    }
}
