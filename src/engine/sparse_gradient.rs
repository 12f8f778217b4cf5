//! The gradient of a first layer that reads sparse rows, and the step against it. Both take time
//! only for the inputs that occur.

use super::panel::Panel;
use super::strip::Strip;
use crate::float::Float;
use crate::kernel::formula::update::Span;
use crate::kernel::simd::prefetch::prefetch_run;
use crate::kernel::{Layout, Parameters, Shape, Update, kernels, padded};

/// The weights that are gathered at once from a layer that lies by neuron.
const GATHERED: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct SparseGradient<T> {
    /// The inputs that occur. They are sorted, so that a step walks through memory in one direction.
    inputs: Vec<u32>,
    /// For each input, its line of `lines`, or 0 if it does not occur.
    slots: Vec<u32>,
    /// Padded lines with a value for each neuron. Line 0 is for the biases.
    pub lines: Vec<T>,
    width: usize,
}

impl<T: Float> SparseGradient<T> {
    /// Becomes zero, for a layer of this shape.
    pub fn reset(&mut self, shape: &Shape) {
        self.inputs.drain(..).for_each(|input| self.slots[input as usize] = 0);
        self.slots.resize(shape.inputs, 0);
        self.width = padded::<T>(shape.outputs);
        self.lines.clear();
        self.lines.resize(self.width, T::zero());
    }

    /// Adds each sample's deltas, times its value of an input, to that input's line.
    pub fn add(&mut self, panels: &[Panel<T>]) {
        for panel in panels {
            let deltas = panel.deltas[1].values(Layout::BySample);
            for ((inputs, values), deltas) in
                panel.sparse.rows().zip(deltas.lines(0, panel.samples))
            {
                kernels::<T>().add_scaled(T::one(), deltas, &mut self.lines[..self.width]);
                for (&input, &value) in inputs.iter().zip(values) {
                    kernels::<T>().add_scaled(value, deltas, self.line_mut(input));
                }
            }
        }
    }

    /// Follows the last `add`. `mask` has a 0 for each removed connection.
    pub fn finish(&mut self, mask: Option<&Parameters<T>>) {
        self.inputs.sort_unstable();
        let Some(mask) = mask.map(Parameters::weights) else { return };
        for &input in &self.inputs {
            let line = &mut self.lines[self.slots[input as usize] as usize * self.width..];
            line.iter_mut()
                .zip(mask.column(input as usize))
                .for_each(|(value, &kept)| *value *= kept);
        }
    }

    pub fn inputs(&self) -> &[u32] {
        &self.inputs
    }

    fn line(&self, input: u32) -> &[T] {
        &self.lines[self.slots[input as usize] as usize * self.width..][..self.width]
    }

    fn line_mut(&mut self, input: u32) -> &mut [T] {
        let slot = &mut self.slots[input as usize];
        if *slot == 0 {
            self.inputs.push(input);
            *slot = self.inputs.len() as u32;
            self.lines.resize(self.lines.len() + self.width, T::zero());
        }
        &mut self.lines[*slot as usize * self.width..][..self.width]
    }

    /// Writes it into zeros, in the order of flat parameters.
    pub fn write_flat(&self, shape: &Shape, flat: &mut [T]) {
        let (weights, biases) = flat.split_at_mut(shape.inputs * shape.outputs);
        biases.copy_from_slice(&self.lines[..shape.outputs]);
        for &input in &self.inputs {
            let column = weights[input as usize..].iter_mut().step_by(shape.inputs);
            column.zip(self.line(input)).for_each(|(out, &value)| *out = value);
        }
    }

    /// The lines in a strip of its step: two strips for each thread, unless it lies by neuron.
    pub fn strip_lines(shape: &Shape, threads: usize) -> usize {
        (shape.lines + 1).div_ceil(if shape.by_neuron { 1 } else { 2 * threads })
    }

    /// Takes a step on one strip. Returns false if it left out a result that was not finite.
    pub fn update(
        &self,
        update: &Update,
        Strip { shape, first_line, .. }: Strip,
        mut span: Span<T>,
    ) -> bool {
        let (weights, lazy) =
            (span.take((shape.lines - first_line) * shape.stride), update.for_sparse_rows());
        let finite = if shape.by_neuron {
            self.update_columns(&lazy, shape, weights)
        } else {
            self.update_lines(&lazy, (shape, first_line), weights)
        };
        finite & kernels::<T>().update(update, &self.lines[..span.weights.len()], span)
    }

    fn update_lines(
        &self,
        update: &Update,
        (shape, first_line): (&Shape, usize),
        mut span: Span<T>,
    ) -> bool {
        /// Each line misses the cache, so it is asked for this many lines early.
        const AHEAD: usize = 2;
        let place_of = |line: usize| self.inputs.partition_point(|&input| (input as usize) < line);
        let inputs = &self.inputs
            [place_of(first_line)..place_of(first_line + span.weights.len() / shape.stride)];
        let (start_of, mut finite) =
            (|input: u32| (input as usize - first_line) * shape.stride, true);
        for (place, &input) in inputs.iter().enumerate() {
            if let Some(&next) = inputs.get(place + AHEAD) {
                prefetch_run(self.line(next), 0, self.width);
                span.runs().for_each(|run| prefetch_run(run, start_of(next), self.width));
            }
            finite &= kernels::<T>().update(
                update,
                self.line(input),
                span.part(start_of(input), self.width),
            );
        }
        finite
    }

    /// A line holds one neuron's weights, so those that occur are gathered, updated and put back.
    fn update_columns(&self, update: &Update, shape: &Shape, mut span: Span<T>) -> bool {
        let mut finite = true;
        for (neuron, inputs) in (0..shape.outputs)
            .flat_map(|at| self.inputs.chunks(GATHERED).map(move |inputs| (at, inputs)))
        {
            let (mut line, len) =
                (span.part(neuron * shape.stride, shape.inputs), padded::<T>(inputs.len()));
            let (mut gradient, mut copies) = ([T::zero(); GATHERED], [[T::zero(); GATHERED]; 3]);
            for (place, &input) in inputs.iter().enumerate() {
                gradient[place] = self.line(input)[neuron];
                copies
                    .iter_mut()
                    .zip(line.runs())
                    .for_each(|(copy, run)| copy[place] = run[input as usize]);
            }
            let [weights, first, second] = &mut copies;
            finite &= kernels::<T>().update(
                update,
                &gradient[..len],
                Span { weights, states: [first, second] },
            );
            for (copy, run) in copies.iter().zip(line.runs()) {
                inputs.iter().zip(copy).for_each(|(&input, &value)| run[input as usize] = value);
            }
        }
        finite
    }
}
