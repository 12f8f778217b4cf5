//! The residuals of a fit to data: the errors of every output on every row.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayViewMut2, Axis, Zip};

use super::residuals::{BLOCK_ROWS, Residuals};
use super::unknowns::Unknowns;
use crate::engine::{Job, Panel, Program, Workspace};
use crate::error::Result;
use crate::float::Float;
use crate::inputs::Inputs;
use crate::network::Network;
use crate::targets::Targets;
use crate::train::solver::problem::{Rows, gradient};

/// The most errors that `project` holds at once.
const BLOCK_ERRORS: usize = 1 << 15;

impl<T: Float> Residuals<T> for Rows<'_, T> {
    type Scratch = Panel<T>;

    fn scratch(&self, _: &Network<T>) -> Panel<T> {
        Panel::default()
    }

    fn thread_limit(&self) -> usize {
        self.job.thread_limit
    }

    fn count(&self) -> usize {
        self.job.rows() * self.outputs
    }

    fn blocks(&self) -> usize {
        self.job.rows().div_ceil(BLOCK_ROWS)
    }

    fn linearize(
        &self,
        (net, unknowns): (&Network<T>, &Unknowns),
        blocks: Range<usize>,
        (panel, out): (&mut Panel<T>, &mut Array2<f64>),
        mut take: impl FnMut(&Array2<f64>, usize),
    ) -> Result<()> {
        let (job, all_x, outputs) = (&self.job, inputs_of(&self.job), net.outputs());
        let mut targets = vec![T::zero(); outputs];
        for first in blocks.map(|block| block * BLOCK_ROWS) {
            let rows = BLOCK_ROWS.min(job.rows() - first);
            let x = all_x.slice_axis(Axis(0), (first..first + rows).into());
            let scales = Array1::from_shape_fn(rows, |row| {
                T::of(share_of(first + row, job, outputs).sqrt())
            });
            let mut seeds = Array2::zeros((rows, outputs));
            for output in 0..outputs {
                // Sent back from one output, each row's scale becomes that error's deltas.
                seeds.column_mut(output).assign(&scales);
                let back = Job::plain(x.samples(), Targets::from(&seeds).0, None);
                panel.each_pass(net.stages.model(), &back, |rows, panel| {
                    // The coefficients' lines stay zero.
                    let part = out.slice_axis_mut(Axis(1), rows.clone().into());
                    let (derivatives, mut errors) = part.split_at(Axis(0), unknowns.count());
                    write_derivatives(unknowns, (panel, net.stages.program()), derivatives);
                    let answers = panel.outputs(net.stages.program());
                    for ((row, error), y) in rows.zip(&mut errors).zip(answers.column(output)) {
                        job.targets.write_row(first + row, &mut targets);
                        *error = scales[row].wide() * (y.wide() - targets[output].wide());
                    }
                });
                seeds.column_mut(output).fill(T::zero());
                take(out, rows);
            }
        }
        Ok(())
    }

    fn project(&mut self, trial: &Network<T>, start: &Network<T>) -> (f64, Array1<f64>) {
        let (job, x, outputs) = (&self.job, inputs_of(&self.job), trial.outputs());
        let block_rows = BLOCK_ERRORS.div_ceil(outputs);
        let (mut loss, mut sum) = (0., Array1::zeros(start.learned_count()));
        let (mut targets, mut workspace) = (vec![T::zero(); outputs], Workspace::default());
        for (block, x) in x.axis_chunks_iter(Axis(0), block_rows).enumerate() {
            let (first, mut errors) = (block * block_rows, Array2::zeros((x.nrows(), outputs)));
            let values = errors.as_slice_mut().expect("a new array is contiguous");
            workspace.predict(trial.stages.model(), &x.samples(), values);
            for (row, errors) in (first..).zip(values.chunks_mut(outputs)) {
                job.targets.write_row(row, &mut targets);
                let share = share_of(row, job, outputs);
                for (slot, target) in errors.iter_mut().zip(&targets) {
                    let error = slot.wide() - target.wide();
                    loss += share * error * error;
                    *slot = T::of(share * error);
                }
            }
            let back = Job::plain(x.samples(), Targets::from(&errors).0, None);
            let back = Job { thread_limit: job.thread_limit, ..back };
            sum += &gradient(start, &back, &mut self.scratch).1;
        }
        (loss, sum)
    }
}

fn inputs_of<'a, T: Float>(job: &Job<'a, T>) -> ndarray::CowArray<'a, T, ndarray::Ix2> {
    job.x.matrix().expect("the run starts by making its inputs a matrix")
}

/// What one of a row's squared errors counts for in the mean.
#[inline]
fn share_of<T: Float>(row: usize, job: &Job<T>, outputs: usize) -> f64 {
    job.weight(row) / (job.rows() as f64 * outputs as f64)
}

/// Fills `[unknowns, samples]`: the derivative by a weight is its neuron's delta times its input.
fn write_derivatives<T: Float>(
    unknowns: &Unknowns,
    (panel, program): (&Panel<T>, &Program),
    mut out: ArrayViewMut2<f64>,
) {
    let mut lines = out.rows_mut().into_iter();
    for own in unknowns.by_tensor() {
        let [inputs, deltas] = panel.gradient_factors(program, own[0].tensor);
        for (unknown, line) in own.iter().zip(&mut lines) {
            let pairs = Zip::from(line).and(deltas.column(unknown.neuron));
            match unknown.input {
                Some(input) => pairs
                    .and(inputs.column(input))
                    .for_each(|slot, delta, input| *slot = delta.wide() * input.wide()),
                None => pairs.for_each(|slot, delta| *slot = delta.wide()),
            }
        }
    }
}
