//! Steps against the gradient: an epoch of them, or one that changes nothing if it fails.

use std::sync::atomic::{AtomicBool, Ordering};

use super::batch::Scratch;
use super::chain::chain_loops;
use super::chunk::Batch;
use super::gradient::Gradient;
use super::job::{Frozen, Job};
use super::operation::dense_gradient::strip_lines;
use super::optimizer_state::{Diverged, OptimizerState, Plan, finite, next_step, span};
use super::panel::Sizing;
use super::program::Program;
use super::sparse_gradient::SparseGradient;
use super::stages::Stages;
use super::strip::{Strip, UPDATE_ROWS};
#[cfg(feature = "parallel")]
use super::team::Team;
use crate::float::Float;
use crate::inputs::Samples;
use crate::kernel::formula::update::Span;
use crate::kernel::memory::buffer::at_least;
use crate::kernel::{Adjustments, Buffer, Parameters, Update, kernels};
use crate::loss::Loss;
use crate::threads::{Queue, worth};

/// What a step changes, and the limit on its gradient's length.
pub struct Learner<'a, T: Float> {
    pub stages: &'a mut Stages<T>,
    pub state: &'a mut OptimizerState<T>,
    pub clip_norm: Option<f64>,
}

/// Everything that steps need besides the data and the parameters.
#[derive(Default)]
pub struct Stepping<T: Float> {
    scratch: Scratch<T>,
    /// For each thread, a strip of the gradient and a spare.
    strips: Vec<[Buffer<T>; 2]>,
    row: Buffer<T>,
    #[cfg(feature = "parallel")]
    team: Team<T>,
    /// The values that a step may have to put back.
    before: Vec<T>,
    /// Room for a copy of the network.
    pub spare: Option<Stages<T>>,
    /// The program and loss that the trainer has checked its settings against. On a small network
    /// those checks would take a sixth of each step.
    pub checked: Option<(Program, Option<Loss>)>,
}

/// Scratch is no part of its owner's value: a copy starts empty, and all are equal.
impl<T: Float> Clone for Stepping<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T: Float> PartialEq for Stepping<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T: Float> std::fmt::Debug for Stepping<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Scratch")
    }
}

impl<T: Float> Stepping<T> {
    /// The mean loss over all the job's rows.
    pub fn loss(&mut self, stages: &Stages<T>, job: &Job<T>) -> f64 {
        self.scratch.loss(stages.model(), job)
    }

    /// Takes a step for each batch of the job, and returns the mean loss.
    pub fn epoch(
        &mut self,
        learner: &mut Learner<T>,
        job: &mut Job<T>,
        batch_size: usize,
        plan: &mut dyn Plan,
    ) -> Result<f64, Diverged> {
        #[cfg(feature = "parallel")]
        if learner.fuses(job) {
            let learning = (&mut *learner.stages, &mut *learner.state);
            let done = self.team.steps(learning, (job, batch_size), plan)?;
            return self.steps(learner, job, (done, batch_size), plan);
        }
        self.steps(learner, job, ((0, 0.), batch_size), plan)
    }

    /// One step on all the job's rows. If it fails, the parameters may have changed.
    #[inline]
    pub fn unguarded_step(
        &mut self,
        learner: &mut Learner<T>,
        job: &mut Job<T>,
        plan: &mut dyn Plan,
    ) -> Result<f64, Diverged> {
        self.steps(learner, job, ((0, 0.), job.rows()), plan)
    }

    /// The rest of an epoch, after `done` rows whose losses came to `sum`.
    fn steps(
        &mut self,
        learner: &mut Learner<T>,
        job: &mut Job<T>,
        ((done, mut sum), batch_size): ((usize, f64), usize),
        plan: &mut dyn Plan,
    ) -> Result<f64, Diverged> {
        let (rows, program) = (job.rows(), learner.stages.program());
        if learner.takes_single_rows(job, batch_size) {
            let (layers, state) = (&mut learner.stages.layers, &mut *learner.state);
            return Ok(chain_loops::<T>().train_rows((layers, state), job, plan, &mut self.row)?
                / rows as f64);
        }
        let mut batch = Batch::new(program, &job.x, done..done + batch_size.min(rows - done));
        let fuses = learner.fuses(job);
        while !batch.places.is_empty() {
            let update = next_step(plan, &mut job.dropout);
            let loss = if fuses && batch.places.len() <= batch.chunk_rows {
                self.fused_step(learner, (job, &batch), &update, None)
            } else {
                let (loss, gradient) =
                    self.scratch.batch_gradient(learner.stages.model(), job, &batch);
                finite(loss).and_then(|loss| {
                    learner.apply(gradient, (job.frozen, job.thread_limit), update).map(|()| loss)
                })
            };
            sum += loss? * batch.places.len() as f64;
            batch.advance::<T>(rows);
        }
        Some(sum / rows as f64).filter(|mean| mean.is_finite()).ok_or(Diverged::InUpdate)
    }

    /// One step on all the job's rows. If it fails, the parameters are as they were.
    #[inline]
    pub fn step(
        &mut self,
        learner: &mut Learner<T>,
        job: &mut Job<T>,
        plan: &mut dyn Plan,
    ) -> Result<f64, Diverged> {
        // The loop for single rows can tell beforehand whether plain descent will stay finite.
        if plan.is_plain_descent() && learner.takes_single_rows(job, job.rows()) {
            return self.unguarded_step(learner, job, plan);
        }
        let sparse_inputs = match job.x {
            Samples::Sparse(rows) if learner.stages.program().starts_dense() => {
                Some(rows.indices())
            }
            _ => None,
        };
        self.undo_if_failed(learner, sparse_inputs, |stepping, learner| {
            stepping.unguarded_step(learner, job, plan)
        })
    }

    /// One step against a given gradient. If it fails, the parameters are as they were.
    pub fn apply(
        &mut self,
        learner: &mut Learner<T>,
        gradient: &Gradient<T>,
        limits: (Frozen, usize),
        update: Update,
    ) -> Result<(), Diverged> {
        let sparse_inputs = gradient.sparse_part().map(SparseGradient::inputs);
        self.undo_if_failed(learner, sparse_inputs, |_, learner| {
            learner.apply(gradient, limits, update)
        })
    }

    /// One step on all the job's dense rows, without clipping or frozen layers. It also writes the
    /// gradient by the first `columns` inputs, row after row.
    pub fn step_with_input_gradient(
        &mut self,
        learner: &mut Learner<T>,
        job: &mut Job<T>,
        plan: &mut dyn Plan,
        (columns, out): (usize, &mut [T]),
    ) -> Result<f64, Diverged> {
        let (update, batch) = (
            next_step(plan, &mut job.dropout),
            Batch::new(learner.stages.program(), &job.x, 0..job.rows()),
        );
        self.fused_step(learner, (job, &batch), &update, Some((columns, out)))
    }

    fn undo_if_failed<R>(
        &mut self,
        learner: &mut Learner<T>,
        sparse_inputs: Option<&[u32]>,
        step: impl FnOnce(&mut Self, &mut Learner<T>) -> Result<R, Diverged>,
    ) -> Result<R, Diverged> {
        self.before.clear();
        each_touched(learner.stages, sparse_inputs, |values| self.before.extend_from_slice(values));
        let result = step(self, learner);
        if let Err(Diverged::InUpdate) = result {
            let mut rest = &self.before[..];
            each_touched(learner.stages, sparse_inputs, |values| {
                values.copy_from_slice(rest.split_off(..values.len()).unwrap_or_default());
            });
        }
        result
    }

    /// For a batch of one chunk: each strip of the gradient is used while it is in cache.
    fn fused_step(
        &mut self,
        learner: &mut Learner<T>,
        (job, batch): (&Job<T>, &Batch),
        update: &Update,
        by_inputs: Option<(usize, &mut [T])>,
    ) -> Result<f64, Diverged> {
        let (chunk, model, mut loss) =
            (&mut at_least(&mut self.scratch.chunks, 1)[0], learner.stages.model(), 0.);
        let threads = batch.threads(batch.places.len(), job.thread_limit);
        chunk.pass((&model, job, batch), 0..batch.places.len(), true, threads, &mut loss);
        finite(loss)?;
        if let Some((columns, out)) = by_inputs {
            chunk.write_input_gradient(model, columns, out);
        }
        learner.each_strip(
            (job.frozen, false),
            at_least(&mut self.strips, threads),
            #[inline(always)]
            |room, program, strip, span| {
                strip.descend((program, chunk.panels()), (update, span), room)
            },
        )?;
        Ok(loss)
    }
}

impl<T: Float> Learner<'_, T> {
    /// Whether each strip of the gradient can be used as soon as it is made.
    #[inline(always)]
    fn fuses(&self, job: &Job<T>) -> bool {
        self.clip_norm.is_none() && matches!(job.x, Samples::Dense(_))
    }

    /// Whether the loop for single rows can take this job.
    #[inline(always)]
    fn takes_single_rows(&self, job: &Job<T>, batch_size: usize) -> bool {
        let is_plain = self.fuses(job) && job.row_loss.is_none() && self.stages.program().is_chain;
        is_plain && batch_size.min(job.rows()) == 1
    }

    fn apply(
        &mut self,
        gradient: &Gradient<T>,
        (frozen, thread_limit): (Frozen, usize),
        mut update: Update,
    ) -> Result<(), Diverged> {
        /// PyTorch adds this to the length before it divides.
        const CLIP_EPSILON: f64 = 1e-6;
        if let Some(limit) = self.clip_norm {
            let norm = gradient.trained_norm(frozen) + CLIP_EPSILON;
            if !norm.is_finite() {
                return Err(Diverged::BeforeUpdate);
            } else if norm > limit {
                update.adjustments.get_or_insert(Adjustments::NONE).scale = limit / norm;
            }
        }
        let (sparse, program) = (gradient.sparse_part(), self.stages.program());
        let work = sparse.map_or(program.row_work, |part| {
            Sizing::reading::<T>(program, part.inputs().len()).row_work
        });
        let workers = &mut vec![(); worth(work.saturating_mul(UPDATE_ROWS), thread_limit)];
        self.each_strip((frozen, sparse.is_some()), workers, |_, _, strip, span| match sparse {
            Some(sparse) if strip.tensor == 0 => sparse.update(&update, strip, span),
            _ => {
                let part = &gradient.values(strip.tensor)[strip.first_line * strip.shape.stride..];
                kernels::<T>().update(&update, &part[..span.weights.len()], span)
            }
        })
    }

    /// Calls `update` on every strip of the tensors that are trained. It returns whether it was finite.
    #[inline(always)]
    fn each_strip<W: Send>(
        &mut self,
        (frozen, is_sparse): (Frozen, bool),
        workers: &mut [W],
        update: impl Fn(&mut W, &Program, Strip, Span<T>) -> bool + Sync,
    ) -> Result<(), Diverged> {
        let ((tensors, program), threads) = (self.stages.tensors_mut(), workers.len());
        let all_finite = AtomicBool::new(true);
        let mut queue = Queue::new(
            workers,
            #[inline(always)]
            |worker, (strip, span)| {
                if !update(worker, program, strip, span) {
                    all_finite.store(false, Ordering::Relaxed);
                }
            },
        );
        for (tensor, (Parameters { shape, values }, states)) in
            tensors.zip(&mut self.state.0).enumerate()
        {
            let lines = match (tensor, is_sparse) {
                (0, true) => SparseGradient::<T>::strip_lines(shape, threads),
                _ => strip_lines::<T>(shape, threads),
            };
            if frozen.trains(program, tensor) {
                for task in
                    (Strip { tensor, shape, first_line: 0 }).cut(lines, span(values, states))
                {
                    queue.submit(task);
                }
            }
        }
        queue.finish();
        self.stages.enforce_masks();
        if all_finite.into_inner() { Ok(()) } else { Err(Diverged::InUpdate) }
    }
}

/// Visits every value that a step can change. On sparse rows, those in the first layer are its
/// biases and the weights from these inputs.
fn each_touched<T: Float>(
    stages: &mut Stages<T>,
    mut sparse_inputs: Option<&[u32]>,
    mut visit: impl FnMut(&mut [T]),
) {
    for Parameters { shape, values } in stages.tensors_mut().0 {
        let Some(inputs) = sparse_inputs.take() else {
            visit(values);
            continue;
        };
        let (weights, biases) = values.split_at_mut(shape.weights_len);
        for input in inputs.iter().map(|&input| input as usize) {
            if shape.by_neuron {
                weights.chunks_mut(shape.stride).for_each(|line| visit(&mut line[input..=input]));
            } else {
                visit(&mut weights[input * shape.stride..][..shape.outputs]);
            }
        }
        visit(biases);
    }
}
