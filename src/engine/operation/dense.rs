//! s = β ⊙ (W x + b), in either layout. `dense_gradient.rs` has the gradient by W and b.

use crate::engine::panel::{Derivative, Panel};
use crate::engine::program::{Operation, Wiring};
use crate::engine::stages::{Model, Weights};
use crate::float::Float;
use crate::kernel::simd::prefetch::prefetch_run;
use crate::kernel::{Epilogue, Grid, Layout, Left, Parameters, Product, Strided, kernels, padded};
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
        let mut net_grid = grid;
        if at == 0 && self.has_first_sums {
            // They are in the output already.
        } else if at == 0 && self.is_sparse {
            net_grid = Grid::new::<T>(Layout::BySample, grid.samples, grid.units);
            sparse_sums(parameters, &self.sparse, output.begin(net_grid), net_grid.stride);
        } else {
            let has_zeros = skips_zeros(layer, operation);
            let layout = match at {
                0 => self.input_layout,
                _ if has_zeros => Layout::BySample,
                _ => grid.layout,
            };
            if has_zeros && grid.by_unit() {
                input.transpose_to(layout);
            }
            net_grid = Grid::new::<T>(layout, grid.samples, grid.units);
            let (out, weights) = (output.begin(net_grid), model.weights(index, parameters));
            let (shape, ahead) = (&parameters.shape, &self.prefetcher);
            let relu = relu && layer.slopes.is_none();
            let lines = Strided { values: weights.lines, stride: shape.stride };
            if layout == Layout::ByUnit {
                let (size, biases) =
                    ((grid.units, grid.samples, shape.inputs), Epilogue::RowBias(weights.biases));
                let (left, x) = (Left::new(lines, !shape.by_neuron), input.values(layout));
                let product =
                    Product { relu, ahead, ..Product::new(size, left, x, biases, net_grid.stride) };
                multiply(&product, (&weights, layout), out);
            } else if !shape.by_neuron {
                let size = (grid.samples, padded::<T>(grid.units), shape.inputs);
                let own = Left { has_zeros, ..Left::new(input.values(layout), false) };
                let (left, biases) = (
                    *in_place.filter(|_| at == 0).unwrap_or(&own),
                    Epilogue::ColumnBias(weights.biases),
                );
                let product = Product {
                    relu,
                    ahead,
                    ..Product::new(size, left, lines, biases, net_grid.stride)
                };
                multiply(&product, (&weights, layout), out);
            } else {
                kernels::<T>().gemv(parameters, true, input.values(layout), net_grid, out);
            }
            rectified = relu && (layout == Layout::ByUnit || !shape.by_neuron);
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
        let out = below[at].values_mut(grid.layout);
        let (shape, weights) = (&parameters.shape, model.weights(index, parameters));
        let (deltas, ahead) = (own[0].values(grid.layout), &self.prefetcher);
        let lines = Strided { values: weights.lines, stride: shape.stride };
        let epilogue = derivative.epilogue(&self.signals[operation.kept.from], grid.layout);
        if grid.by_unit() {
            let (size, left) =
                ((grid.units, grid.samples, shape.outputs), Left::new(lines, shape.by_neuron));
            let product =
                Product { ahead, ..Product::new(size, left, deltas, epilogue, grid.stride) };
            return multiply(&product, (&weights, grid.layout), out);
        } else if shape.by_neuron {
            let (size, left) =
                ((grid.samples, padded::<T>(grid.units), shape.outputs), Left::new(deltas, false));
            let product =
                Product { ahead, ..Product::new(size, left, lines, epilogue, grid.stride) };
            return kernels::<T>().multiply(&product, out);
        }
        // The matrix-vector form always multiplies.
        if derivative == Derivative::One {
            out[..grid.len()].fill(T::one());
        }
        kernels::<T>().gemv(parameters, false, own[0].values(grid.layout), grid, out);
    }
}

/// A large layer after `Relu` reads its inputs by sample, so as to skip the zeros.
#[inline(always)]
fn skips_zeros<T: Float>(layer: &Layer<T>, operation: &Operation) -> bool {
    operation.after_relu
        && layer.inputs().min(layer.outputs()) >= LARGE
        && !layer.parameters.shape.by_neuron
}

#[inline(always)]
fn multiply<T: Float>(product: &Product<T>, weights: (&Weights<T>, Layout), out: &mut [T]) {
    if weights.0.earlier.is_empty() {
        kernels::<T>().multiply(product, out);
    } else {
        multiply_in_pieces(product, weights.0, weights.1, out);
    }
}

/// The same product, for weights that a team holds in pieces. Forward, a piece's lines are some of
/// the terms of each sum. Backward, they give some of the results.
#[inline(never)]
fn multiply_in_pieces<T: Float>(
    whole: &Product<T>,
    weights: &Weights<T>,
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
