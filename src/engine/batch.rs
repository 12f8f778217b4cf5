//! The loss and gradient of a batch of any size, in pieces that fit the cache and suit threads.
//!
//! A batch is cut into *shards*, each with its own gradient; a shard into *chunks*, one after the
//! other; and a chunk into *panels*. A chunk's panels go forward and back independently, then its
//! gradient is made in *strips* of lines, each summed over the samples in order. Only the shards
//! change the order of a sum, and their number depends on the shapes alone, so the bits do not
//! depend on the threads.

use super::chunk::{Batch, Chunk};
use super::gradient::Gradient;
use super::job::Job;
use super::stages::Model;
use crate::float::Float;
use crate::inputs::Samples;
use crate::kernel::memory::buffer::at_least;
use crate::threads::share;

/// The most values that all the shards' gradients may take.
const SHARDS_BUDGET: usize = 1 << 20;
const MOST_SHARDS: usize = 64;
/// The fewest rows that pay for a shard's own gradient.
const SHARD_ROWS: usize = 256;

#[derive(Default)]
struct Shard<T: Float> {
    gradient: Gradient<T>,
    loss: f64,
}

/// What a pass needs besides the data and the parameters. It grows on first use, and not with the
/// number of rows.
#[derive(Default)]
pub struct Scratch<T: Float> {
    pub(super) chunks: Vec<Chunk<T>>,
    shards: Vec<Shard<T>>,
}

impl<T: Float> Scratch<T> {
    /// The mean loss over all the job's rows.
    pub fn loss(&mut self, model: Model<T>, job: &Job<T>) -> f64 {
        self.accumulate(model, job, &Batch::new(model.program, &job.x, 0..job.rows()), false)
    }

    /// The mean loss over all the job's rows, and its gradient.
    pub fn gradient(&mut self, model: Model<T>, job: &Job<T>) -> (f64, &Gradient<T>) {
        self.batch_gradient(model, job, &Batch::new(model.program, &job.x, 0..job.rows()))
    }

    /// A batch's mean loss and its gradient, which is not written for frozen layers.
    pub(super) fn batch_gradient(
        &mut self,
        model: Model<T>,
        job: &Job<T>,
        batch: &Batch,
    ) -> (f64, &Gradient<T>) {
        let loss = self.accumulate(model, job, batch, true);
        self.shards[0].gradient.finish(model);
        (loss, &self.shards[0].gradient)
    }

    fn accumulate(&mut self, model: Model<T>, job: &Job<T>, batch: &Batch, backward: bool) -> f64 {
        let rows = batch.places.len();
        let size: usize = model.tensors().map(|tensor| tensor.values.len()).sum();
        let most = match job.x {
            // Adding up sparse gradients would cost as much as making them.
            Samples::Sparse(_) if backward => 1,
            _ => (SHARDS_BUDGET / size).clamp(1, MOST_SHARDS),
        };
        let shard_rows = rows.div_ceil(most).max(SHARD_ROWS).next_multiple_of(batch.chunk_rows);
        let shards = at_least(&mut self.shards, rows.div_ceil(shard_rows));
        let threads = batch.threads(rows, job.thread_limit);
        let outer = threads.min(shards.len());
        let inner = batch.threads(rows.min(batch.chunk_rows), threads / outer);

        share(
            at_least(&mut self.chunks, outer),
            shards.iter_mut().enumerate(),
            |chunk, (index, shard)| {
                let (first, end, mut loss) =
                    (index * shard_rows, rows.min((index + 1) * shard_rows), 0.);
                shard.gradient.clear();
                for start in (first..end).step_by(batch.chunk_rows) {
                    let offsets = start..end.min(start + batch.chunk_rows);
                    chunk.pass((&model, job, batch), offsets, backward, inner, &mut loss);
                    if backward {
                        shard.gradient.add(model, chunk, job.frozen, inner);
                    }
                }
                shard.loss = loss;
            },
        );

        let (total, rest) = shards.split_first_mut().expect("a batch has a row");
        for shard in rest {
            total.loss += shard.loss;
            if backward {
                total.gradient.add_other(&shard.gradient, job.frozen);
            }
        }
        total.loss
    }
}
