//! The kernels, each compiled for every instruction set and float type.

use super::dispatch::table;
use super::formula::activation::Activation;
use super::formula::dropout::Dropout;
use super::formula::loss::{Objective, Scoring};
use super::formula::merge::{self, Epilogue};
use super::formula::norm::{self, Denormalizing, Normalizing};
use super::formula::update::{Span, Update};
use super::formula::{activation, dropout, loss, reduce, scale, softmax, update};
use super::matmul::product::{Left, Product};
use super::matmul::row::Neurons;
use super::matmul::{blocks, dots, gemv, row, sparse, tile};
use super::memory::grid::Grid;
use super::memory::order::Order;
use super::memory::parameters::{Parameters, Shape};
use super::memory::source::Source;
use super::memory::strided::Strided;
use super::memory::{gather, transpose};
use super::simd::vector::on;

table! { Kernels, kernels, isa, V, T;
    fn multiply(product: &Product<T>, out: &mut [T]) { tile::multiply::<V>(isa, product, out) }

    fn has_narrow_bands() -> bool { let _ = isa; blocks::are_narrow::<V>() }

    fn activate(function: Activation, grid: Grid, values: &mut [T], derivatives: Option<&mut [T]>) {
        activation::activate::<V>(isa, function, grid, values, derivatives)
    }

    fn softmax_backward(function: Activation, grid: Grid, outputs: &[T], gradient: &mut [T]) {
        softmax::softmax_backward::<V>(isa, function, grid, outputs, gradient)
    }

    fn scale_units(factors: &[T], grid: Grid, values: &mut [T]) {
        scale::scale_units::<V>(isa, factors, grid, values)
    }

    fn standardize(lists: [&[T]; 2], grid: Grid, inputs: &[T], out: &mut [T]) {
        on!(isa, scale::standardize::<V>(isa, lists, grid, inputs, out))
    }

    fn normalize(blocks: Normalizing<T>) { on!(isa, norm::normalize::<V>(isa, blocks)) }

    fn normalize_backward(blocks: Denormalizing<T>) { on!(isa, norm::normalize_backward::<V>(isa, blocks)) }

    fn add_norm_gradient(grid: Grid, blocks: [&[T]; 2], sums: &mut [T]) {
        on!(isa, norm::add_norm_gradient::<V>(isa, grid, blocks, sums))
    }

    fn merge(first: &[T], second: Option<&[T]>, epilogue: Epilogue<T>, out: &mut [T]) {
        on!(isa, merge::merge::<V>(isa, first, second, epilogue, out))
    }

    fn add_scaled(factor: T, line: &[T], out: &mut [T]) { on!(isa, merge::add_scaled::<V>(isa, factor, line, out)) }

    fn drop_units(dropout: Dropout, place: (usize, usize), grid: Grid, outputs: &mut [T], derivatives: &mut [T]) {
        dropout::drop_units::<V>(isa, dropout, place, grid, outputs, derivatives)
    }

    fn score(objective: &Objective, blocks: Scoring<T>, scales: &[T], losses: &mut [T]) { loss::score::<V>(isa, objective, blocks, scales, losses) }

    fn update(step: &Update, gradient: &[T], span: Span<T>) -> bool {
        update::apply::<V>(isa, step, gradient, span)
    }

    fn pick(order: &Order, first: usize, picks: &mut [usize]) { on!(isa, order.fill(first, picks)) }

    /// Copies the picked rows into padded lines.
    fn gather(source: &Source<T>, picks: &[usize], out: &mut [T], stride: usize) {
        on!(isa, gather::gather::<V>(isa, source, picks, out, stride))
    }

    /// Copies the picked ones of `rows`, each of `width` values, into a line for each column.
    fn gather_transposed(rows: (&[T], usize), picks: &[usize], out: &mut [T], stride: usize) {
        on!(isa, gather::gather_transposed::<V>(isa, rows, picks, out, stride))
    }

    /// Copies padded lines into rows of `width` values, as many as `out` has room for.
    fn unpad(from: Strided<T>, width: usize, out: &mut [T]) { on!(isa, gather::unpad::<V>(isa, from, width, out)) }

    fn transpose(from: Strided<T>, size: (usize, usize), to: &mut [T], to_stride: usize) {
        on!(isa, transpose::transpose::<V>(isa, from, size, to, to_stride))
    }

    fn sum_lines(from: Strided<T>, size: (usize, usize), add: bool, out: &mut [T]) {
        on!(isa, reduce::sum_lines::<V>(isa, from, size, add, out))
    }

    fn add_lanes(from: Strided<T>, samples: usize, sums: &mut [T]) { on!(isa, reduce::add_lanes::<V>(isa, from, samples, sums)) }

    fn sum_runs(values: &[T], run: usize, add: bool, out: &mut [T]) { on!(isa, reduce::sum_runs::<V>(isa, values, run, add, out)) }

    /// Zeroes the values whose entry in `mask` is zero.
    fn apply_mask(mask: &[T], values: &mut [T]) {
        let keep = |(value, &kept): (&mut T, &T)| *value = if kept == T::zero() { kept } else { *value };
        on!(isa, values.iter_mut().zip(mask).for_each(keep))
    }

    /// Writes, or adds to `out`, the gradient of a layer laid out by neuron, from blocks by unit.
    fn narrow_gradient(shape: &Shape, inputs: Strided<T>, deltas: Strided<T>, add: bool, out: &mut [T]) {
        on!(isa, row::narrow_gradient::<V>(isa, shape, inputs, deltas, add, out))
    }

    fn find_zeros(left: &Left<T>, width: usize, bits: &mut [u64]) -> bool { on!(isa, sparse::find_zeros::<V>(isa, left, width, bits)) }

    fn norm(values: &[T]) -> f64 { on!(isa, reduce::norm::<V>(isa, values)) }

    fn all_finite(values: &[T]) -> bool { on!(isa, reduce::all_finite::<V>(isa, values)) }

    /// For each sample: forward, writes W x + b; backward, multiplies `out` by Wᵀ x.
    fn gemv(parameters: &Parameters<T>, forward: bool, x: Strided<T>, grid: Grid, out: &mut [T]) {
        let shape = &parameters.shape;
        if shape.by_neuron == forward && grid.samples.min(shape.lines) > 1 {
            return on!(isa, dots::dot_samples::<V>(isa, parameters, x, grid, out));
        }
        for sample in 0..grid.samples {
            let (x, out) = (&x.values[sample * x.stride..], &mut out[sample * grid.stride..]);
            gemv::weighted_sums::<V>(isa, parameters, forward, x, out);
        }
    }

    /// The outputs and their derivatives for one sample. All three are padded, and the last two
    /// have `Grid::RUN` values to spare.
    fn respond(neurons: Neurons<T>, x: &[T], out: &mut [T], derivatives: &mut [T]) {
        row::forward_in_stages::<V>(isa, neurons, x, out, Some(derivatives))
    }
}
