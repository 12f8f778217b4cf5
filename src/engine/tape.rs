//! A forward pass that is kept until the user has a gradient for its outputs.

use ndarray::ArrayView2;

use super::chunk::{Batch, Chunk};
use super::gradient::Gradient;
use super::job::Frozen;
use super::program::Program;
use super::stages::Model;
use crate::float::Float;
use crate::inputs::Samples;
use crate::kernel::formula::dropout::Dropout;
use crate::kernel::memory::prefetcher::RowAddresses;
use crate::kernel::{Order, Source};
use crate::random::Random;

/// The record of one [`Network::forward`](crate::Network::forward), from which
/// [`backpropagate`](crate::Network::backpropagate) works out gradients.
///
/// Keep one for each pass that is open at a time, and use it again and again: it allocates only
/// when a batch is larger than any before.
#[derive(Clone, Debug)]
pub struct Tape<T: Float = f32> {
    chunk: Chunk<T>,
    batch: Batch,
    program: Program,
    /// Whether a backward pass may follow. One uses up the derivatives that it multiplies.
    is_recorded: bool,
    /// The outputs, and later the gradient by the inputs, row after row.
    answer: Vec<T>,
    random: Random,
    thread_limit: usize,
    threads: usize,
}

impl<T: Float> Default for Tape<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Float> Tape<T> {
    /// An empty tape, for any network.
    pub fn new() -> Self {
        let (chunk, batch, program, answer) = Default::default();
        let random = Random::fresh();
        Self {
            chunk,
            batch,
            program,
            is_recorded: false,
            answer,
            random,
            thread_limit: 1,
            threads: 1,
        }
    }

    /// Makes the network's dropout the same on every run. Default: a fresh seed.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { random: Random::new(seed), ..self }
    }

    /// Shares large passes between at most this many threads, at the price of some small
    /// allocations. The results are the same for any number. Default: 1.
    #[must_use]
    pub fn threads(self, limit: usize) -> Self {
        Self { thread_limit: limit.max(1), ..self }
    }

    /// If a backward pass may follow: its program, its rows, and whether it reads them as sparse.
    pub(crate) fn recorded(&self) -> Option<(&Program, usize, bool)> {
        self.is_recorded.then(|| (&self.program, self.rows(), self.chunk.panels()[0].is_sparse))
    }

    fn rows(&self) -> usize {
        self.batch.places.len()
    }

    pub(crate) fn forward(&mut self, model: Model<T>, x: &Samples<T>) -> ArrayView2<'_, T> {
        let (program, rows) = (model.program, x.dim().0);
        if self.program != *program {
            self.program = program.clone();
        }
        (self.batch, self.is_recorded) = (Batch::new(program, x, 0..rows), true);
        self.threads = self.batch.threads(rows, self.thread_limit);
        let dropout = program.has_dropout.then(|| Dropout { rate: 0., key: self.random.key() });
        self.chunk.each_panel(
            (&Order::as_given(rows), &self.batch),
            0..rows,
            self.threads,
            |panel, share| {
                panel.record(&model, (x, [RowAddresses::NONE; 2]), (dropout, false), share);
            },
        );
        self.answer.resize(rows * program.outputs, T::zero());
        self.chunk.write_outputs(program, &mut self.answer);
        self.view()
    }

    pub(crate) fn backward(
        &mut self,
        model: Model<T>,
        by_outputs: &Source<T>,
        gradient: Option<&mut Gradient<T>>,
    ) {
        let (rows, by_parameters) = (self.rows(), gradient.is_some());
        self.is_recorded = false;
        self.chunk.each_panel(
            (&Order::as_given(rows), &self.batch),
            0..rows,
            self.threads,
            |panel, share| {
                panel.take_output_gradient(model.program, by_outputs, share.picks);
                panel.backward(&model, 0);
                if by_parameters {
                    panel.ready_gradients(&model, Frozen::NONE);
                }
            },
        );
        if let Some(gradient) = gradient {
            gradient.add(model, &self.chunk, Frozen::NONE, self.threads);
            gradient.finish(model);
        }
    }

    /// Follows `backward`, once. `None` if there is no memory for it.
    pub(crate) fn input_gradient(&mut self, model: Model<T>) -> Option<ArrayView2<'_, T>> {
        let len = self.rows().checked_mul(model.program.inputs)?;
        self.answer.try_reserve(len.saturating_sub(self.answer.len())).ok()?;
        self.answer.resize(len, T::zero());
        self.chunk.write_input_gradient(model, model.program.inputs, &mut self.answer);
        Some(self.view())
    }

    fn view(&self) -> ArrayView2<'_, T> {
        let shape = (self.rows(), self.answer.len() / self.rows());
        ArrayView2::from_shape(shape, &self.answer).expect("sized by the rows")
    }
}
