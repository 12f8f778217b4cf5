//! Layer normalisation. The formulas are in `kernel/formula/norm.rs`.

use std::borrow::Borrow;

use crate::engine::panel::{PANEL_ROWS, Panel};
use crate::engine::program::{Operation, Wiring};
use crate::engine::stages::Model;
use crate::float::Float;
use crate::kernel::formula::norm::{Denormalizing, Normalizing};
use crate::kernel::{Buffer, Layout, kernels, padded};

impl<T: Float> Panel<T> {
    /// By norm `index`. If it `keeps`, a backward pass may follow.
    pub fn normalize(&mut self, model: &Model<T>, index: usize, wiring: Wiring, keeps: bool) {
        let norm = &model.norms[index];
        let weights = model.weights(model.layers.len() + index, &norm.parameters);
        let grid = self.grid(norm.units());
        let [input, output] =
            self.signals.get_disjoint_mut([wiring.from, wiring.to]).expect("two buffers");
        let kept = keeps.then(|| {
            let (normals, factors) = &mut self.normalized[index];
            // The last sample's factor is stored as a whole vector.
            (normals.begin(grid), factors.scratch(padded::<T>(PANEL_ROWS + 1)))
        });
        kernels::<T>().normalize(Normalizing {
            grid,
            parameters: (weights.lines, weights.biases),
            epsilon: norm.epsilon,
            inputs: input.values(grid.layout).values,
            outputs: output.begin(grid),
            kept,
        });
    }

    /// If the norm opens the block that operation `add` ends, it does the work of the block's start
    /// too, which saves a pass.
    pub fn normalize_back(
        &mut self,
        (at, operation): (usize, &Operation),
        (model, index): (&Model<T>, usize),
        add: Option<usize>,
    ) {
        let norm = &model.norms[index];
        let (grid, (normals, factors)) = (self.grid(norm.units()), &self.normalized[index]);
        let ((below, above), place) =
            (self.deltas.split_at_mut(at + 1), at - usize::from(add.is_some()));
        let deltas = |of: usize| above[of - at].values(grid.layout).values;
        kernels::<T>().normalize_backward(Denormalizing {
            grid,
            gains: model.weights(model.layers.len() + index, &norm.parameters).lines,
            kept: (normals.values(grid.layout).values, factors),
            deltas: deltas(at),
            skipped: add.map(deltas),
            epilogue: self.derivatives[place]
                .epilogue(&self.signals[operation.kept.from], grid.layout),
            below: below[place].values_mut(grid.layout),
        });
    }
}

/// Writes, or adds to `out`, the gradient by the gains and biases of norm `index`, which is
/// operation `at`.
pub fn norm_gradient<T: Float>(
    panels: &[impl Borrow<Panel<T>>],
    (at, index): (usize, usize),
    out: &mut [T],
    add: bool,
    spare: &mut Buffer<T>,
) {
    let first = panels[0].borrow();
    let (layout, units) = (first.layout, first.deltas[at + 1].units());
    let lanes = if layout == Layout::ByUnit { padded::<T>(1) } else { 1 };
    let sums = spare.scratch(2 * padded::<T>(units) * lanes);
    sums.fill(T::zero());
    for panel in panels.iter().map(Borrow::borrow) {
        let blocks = [&panel.normalized[index].0, &panel.deltas[at + 1]];
        let blocks = blocks.map(|matrix| matrix.values(layout).values);
        kernels::<T>().add_norm_gradient(panel.grid(units), blocks, sums);
    }
    let (gains, biases) = out.split_at_mut(out.len() - padded::<T>(units));
    for (out, sums) in [gains, biases].into_iter().zip(sums.chunks(sums.len() / 2)) {
        kernels::<T>().sum_runs(sums, lanes, add, &mut out[..padded::<T>(units)]);
    }
}
