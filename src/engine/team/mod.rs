//! The steps of an epoch, taken by threads that stay together and keep their own parameters.
//!
//! Each tensor's lines, with the optimizer's state for them, are dealt out once into *lots*. A step
//! is then two rounds. In the first, each thread takes its panels forward and back, and reads all
//! the lots. In the second, it updates its own lots, and reads all the panels. A large first layer
//! is dealt out by neuron, so that its weights never leave their thread: see `neurons.rs`.
//!
//! Every sum has the same terms in the same order as on one thread.

mod lots;
mod neurons;

use std::sync::atomic::{AtomicBool, Ordering};

use self::lots::{Lot, deal};
use self::neurons::NeuronGroup;
use super::chunk::{Batch, Chunk};
use super::job::Job;
use super::optimizer_state::{Diverged, OptimizerState, Plan, finite, next_step};
use super::panel::Panel;
use super::stages::{Model, Stages};
use crate::float::Float;
use crate::kernel::formula::dropout::Dropout;
use crate::kernel::memory::buffer::at_least;
use crate::kernel::{Buffer, Layout, Update};
use crate::threads::{RunRound, Slot, with_team, worth_in_team};

/// With this much work for each, a thread has several lots, so that others can relieve it if its
/// core is slow.
const LOT_WORK: usize = 1 << 25;
const MOST_LOTS_EACH: usize = 8;

/// A team's scratch, which lasts from epoch to epoch.
#[derive(Default)]
pub struct Team<T: Float> {
    /// Each holds one panel of the batch.
    chunks: Vec<Slot<Chunk<T>>>,
    /// For each thread, a strip of the gradient and a spare.
    strips: Vec<Slot<[Buffer<T>; 2]>>,
    groups: Vec<NeuronGroup<T>>,
}

/// What the tasks of the next round are to do.
#[derive(Clone)]
enum Round {
    /// Take a panel of this batch forward and back.
    Panels(Batch, Option<Dropout>),
    /// Update a lot, if there is an update. Then work out its first-layer sums for this batch.
    Lots(Option<Update>, Option<Batch>),
}

/// What the threads share.
struct Table<'a, T: Float> {
    /// The network without its values, which the lots hold.
    model: Model<'a, T>,
    job: &'a Job<'a, T>,
    panel_rows: usize,
    round: Slot<Round>,
    lots: Vec<Slot<Lot<'a, T>>>,
    chunks: &'a [Slot<Chunk<T>>],
    strips: &'a [Slot<[Buffer<T>; 2]>],
    all_finite: AtomicBool,
}

impl<T: Float> Team<T> {
    /// The threads for a team, if one can take this job's batches and is worth forming.
    fn size(stages: &Stages<T>, job: &Job<T>, batch: &Batch) -> Option<usize> {
        let rows = batch.places.len();
        let suits = batch.is_recut()
            && rows <= batch.chunk_rows.min(job.rows() / 2)
            && batch.layout == Layout::ByUnit
            && stages.layers.iter().all(|layer| layer.mask.is_none());
        let threads = || worth_in_team(rows.saturating_mul(batch.row_work), job.thread_limit);
        suits.then(threads).filter(|&threads| threads > 1)
    }

    /// Takes a step for each full batch of the job's dense rows, if a team is worth forming.
    /// Returns how many rows it took, and the sum of their losses.
    #[inline(never)]
    pub fn steps(
        &mut self,
        (stages, state): (&mut Stages<T>, &mut OptimizerState<T>),
        (job, batch_size): (&Job<T>, usize),
        plan: &mut dyn Plan,
    ) -> Result<(usize, f64), Diverged> {
        let rows = batch_size.min(job.rows());
        let mut batch = Batch::new(stages.program(), &job.x, 0..rows);
        let Some(threads) = Self::size(stages, job, &batch) else { return Ok((0, 0.)) };
        let lots_each = rows.saturating_mul(batch.row_work) / threads / LOT_WORK;
        let lot_count = threads * lots_each.clamp(1, MOST_LOTS_EACH);
        let hollow = stages.without_values();
        neurons::split((stages, state), (job, rows), lot_count, &mut self.groups);
        let panel_rows = batch.panel_rows::<T>(rows, threads);
        let table = Table {
            model: hollow.model(),
            job,
            panel_rows,
            round: Slot::new(Round::Lots(None, None)),
            lots: deal((stages, state), &mut self.groups, (job.frozen, rows), lot_count),
            chunks: at_least(&mut self.chunks, rows.div_ceil(panel_rows)),
            strips: at_least(&mut self.strips, threads),
            all_finite: true.into(),
        };
        let mut sum = Ok(0.);
        with_team(threads, &|seat, task| table.run(seat, task), &mut |run| {
            sum = table.lead(&mut batch, plan, run);
        });
        drop(table);
        neurons::join((stages, state), &self.groups);
        Ok((batch.places.start, sum?))
    }
}

impl<T: Float> Table<'_, T> {
    fn lead(&self, batch: &mut Batch, plan: &mut dyn Plan, run: RunRound) -> Result<f64, Diverged> {
        let round = |round: Round, tasks: usize| {
            *self.round.write() = round;
            run(tasks);
        };
        let (rows, mut dropout, mut sum) = (batch.places.len(), self.job.dropout, 0.);
        round(Round::Lots(None, Some(batch.clone())), self.lots.len());
        while batch.places.len() == rows {
            let (update, mut loss) = (next_step(plan, &mut dropout), 0.);
            round(Round::Panels(batch.clone(), dropout), self.chunks.len());
            self.chunks.iter().for_each(|chunk| chunk.read().panels()[0].add_loss(&mut loss));
            sum += finite(loss)? * rows as f64;
            batch.advance::<T>(self.job.rows());
            let next = Some(batch.clone()).filter(|next| next.places.len() == rows);
            round(Round::Lots(Some(update), next), self.lots.len());
            if !self.all_finite.load(Ordering::Relaxed) {
                return Err(Diverged::InUpdate);
            }
        }
        Ok(sum)
    }

    fn run(&self, seat: usize, task: usize) {
        let round = self.round.read().clone();
        match round {
            Round::Panels(batch, dropout) => self.pass(task, &batch, &Job { dropout, ..*self.job }),
            Round::Lots(update, next) => {
                let mut lot = self.lots[task].write();
                if let Some(update) = update {
                    self.update(&mut lot, &update, seat);
                }
                if let (Some(group), Some(batch)) = (&mut lot.group, next) {
                    group.sum_inputs(self.job, &batch);
                }
            }
        }
    }

    /// Takes panel `index` of the batch forward and back.
    fn pass(&self, index: usize, batch: &Batch, job: &Job<T>) {
        let lots: Vec<_> = self.lots.iter().map(Slot::read).collect();
        let pieces: Vec<_> = lots.iter().flat_map(|lot| lot.pieces()).collect();
        let groups: Vec<_> = lots.iter().filter_map(|lot| lot.group.as_deref()).collect();
        let (model, first) = (Model { pieces: &pieces, ..self.model }, index * self.panel_rows);
        let offsets = first..batch.places.len().min(first + self.panel_rows);
        self.chunks[index].write().each_panel((&job.order, batch), offsets, 1, |panel, share| {
            panel.take_first_sums(&groups, model.layers[0].outputs(), share);
            panel.forward(&model, job, share);
            if let Some(lowest) = job.frozen.lowest_trained(model.program) {
                panel.backward(&model, lowest);
                panel.ready_gradients(&model, job.frozen);
            }
        });
    }

    fn update(&self, lot: &mut Lot<T>, update: &Update, seat: usize) {
        let chunks: Vec<_> = self.chunks.iter().map(Slot::read).collect();
        let panels: Vec<&Panel<T>> = chunks.iter().map(|chunk| &chunk.panels()[0]).collect();
        let (frozen, room) = (self.job.frozen, &mut *self.strips[seat].write());
        if !lot.update((self.model.program, &panels), (update, frozen), room) {
            self.all_finite.store(false, Ordering::Relaxed);
        }
    }
}
