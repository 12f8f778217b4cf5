//! The panels that go forward and back together, before their gradient is summed.

use std::ops::Range;

use super::job::{Frozen, Job};
use super::layout::layout_for;
use super::panel::{Panel, Share, Sizing};
use super::picks::Picks;
use super::program::Program;
use super::stages::Model;
use crate::float::Float;
use crate::inputs::Samples;
use crate::kernel::memory::buffer::at_least;
use crate::kernel::simd::prefetch::line;
use crate::kernel::{Layout, Order};
use crate::threads::{could_share, share, worth};

/// Up to this much work on a row, the gradient is so small that each panel may add to it.
const SMALL_ROW_WORK: usize = 4096;

/// A batch, as places in the job's order, and how it is laid out.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub places: Range<usize>,
    pub layout: Layout,
    /// Long enough to pay for reading and writing the gradient, if that is large.
    pub chunk_rows: usize,
    panel_rows: usize,
    pub row_work: usize,
}

impl Batch {
    #[inline]
    pub fn new<T: Float>(program: &Program, x: &Samples<T>, places: Range<usize>) -> Self {
        let Sizing { panel_rows, row_work } = Sizing::new(program, x);
        let chunk_rows = panel_rows * if row_work <= SMALL_ROW_WORK { 1 } else { 4 };
        let layout = layout_for::<T>(places.len().min(panel_rows));
        Self { places, layout, chunk_rows, panel_rows, row_work }
    }

    /// Moves on to the next batch of the same size, or of what is left of `rows`.
    #[inline]
    pub fn advance<T: Float>(&mut self, rows: usize) {
        self.places =
            self.places.end..self.places.end + self.places.len().min(rows - self.places.end);
        self.layout = layout_for::<T>(self.places.len().min(self.panel_rows));
    }

    /// The rows of its longest chunk.
    #[inline(always)]
    fn chunk_len(&self) -> usize {
        self.places.len().min(self.chunk_rows)
    }

    /// Whether its panels are made smaller if that gives more threads one each.
    #[inline(always)]
    pub fn is_recut(&self) -> bool {
        could_share(self.chunk_len().saturating_mul(self.row_work))
    }

    /// The size of the panels, when `threads` share `rows` of this batch.
    #[inline(always)]
    pub fn panel_rows<T: Float>(&self, rows: usize, threads: usize) -> usize {
        if threads > 1 && self.is_recut() {
            rows.div_ceil(threads).next_multiple_of(line::<T>()).min(self.panel_rows)
        } else {
            self.panel_rows
        }
    }

    /// The threads worth using on `rows` of this batch at once.
    #[inline]
    pub fn threads(&self, rows: usize, limit: usize) -> usize {
        worth(rows.saturating_mul(self.row_work), limit)
    }
}

/// The scratch for one chunk at a time.
#[derive(Clone, Debug, Default)]
pub struct Chunk<T: Float> {
    panels: Vec<Panel<T>>,
    used: usize,
    picks: Picks,
}

impl<T: Float> Chunk<T> {
    /// Cuts the rows at `offsets` of the batch into panels, and calls `run` with each.
    #[inline(always)]
    pub fn each_panel(
        &mut self,
        (order, batch): (&Order, &Batch),
        offsets: Range<usize>,
        threads: usize,
        run: impl Fn(&mut Panel<T>, &Share) + Sync,
    ) {
        let (size, recut) = (batch.panel_rows::<T>(offsets.len(), threads), batch.is_recut());
        self.used = offsets.len().div_ceil(size);
        let (panels, first) = (at_least(&mut self.panels, self.used), batch.places.start);
        let (start, chunk_len) = (first + offsets.start, batch.chunk_len());
        let picks = self.picks.starting::<T>(order, start..start + chunk_len);
        let workers = &mut vec![(); threads.min(panels.len())];
        share(workers, panels.iter_mut().enumerate(), |_, (index, panel)| {
            let (skipped, places, layout) = (index * size, &batch.places, batch.layout);
            let (samples, offset) = (size.min(offsets.len() - skipped), offsets.start + skipped);
            let ahead = picks.get(skipped + chunk_len..).unwrap_or_default();
            let (picks, ahead) = (&picks[skipped..][..samples], &ahead[..samples.min(ahead.len())]);
            run(panel, &Share { picks, ahead, batch_rows: places.len(), offset, layout, recut });
        });
    }

    /// Takes the rows at `offsets` of the batch forward, and back if `backward`; adds their loss.
    pub fn pass(
        &mut self,
        (model, job, batch): (&Model<T>, &Job<T>, &Batch),
        offsets: Range<usize>,
        backward: bool,
        threads: usize,
        loss: &mut f64,
    ) {
        let lowest = backward.then(|| job.frozen.lowest_trained(model.program)).flatten();
        self.each_panel((&job.order, batch), offsets, threads, |panel, share| {
            panel.forward(model, job, share);
            if let Some(lowest) = lowest {
                panel.backward(model, lowest);
                panel.ready_gradients(model, job.frozen);
            }
        });
        self.panels().iter().for_each(|panel| panel.add_loss(loss));
    }

    /// The panels of the last pass.
    #[inline(always)]
    pub fn panels(&self) -> &[Panel<T>] {
        &self.panels[..self.used]
    }

    #[inline(always)]
    pub fn panels_mut(&mut self) -> &mut [Panel<T>] {
        &mut self.panels[..self.used]
    }

    /// After a pass back to operation 0: writes the gradient by the inputs to `out`, row after row,
    /// for the first `columns` inputs.
    pub fn write_input_gradient(&mut self, model: Model<T>, columns: usize, mut out: &mut [T]) {
        for panel in self.panels_mut() {
            let gradient = panel.input_gradient(model, columns);
            let rows = out.split_off_mut(..gradient.len()).unwrap_or_default();
            gradient.assign_to(
                ndarray::ArrayViewMut2::from_shape(gradient.dim(), rows).expect("sized for it"),
            );
        }
    }

    /// After a forward pass: writes the outputs to `out`, row after row.
    pub fn write_outputs(&mut self, program: &Program, mut out: &mut [T]) {
        for panel in self.panels_mut() {
            let rows = out.split_off_mut(..panel.samples * program.outputs).unwrap_or_default();
            panel.signals[program.operations.len()].write_rows(panel.layout, rows);
        }
    }
}

impl<T: Float> Panel<T> {
    /// After `backward`: prepares for the gradient of each layer that is trained. It starts at the
    /// top, as a layer can use the zeros that the next has found.
    #[inline]
    pub(super) fn ready_gradients(&mut self, model: &Model<T>, frozen: Frozen) {
        let layers = model.layers.iter().zip(&*model.program.tensors);
        for (index, (layer, tensor)) in layers.enumerate().rev() {
            if frozen.trains_layer(index) && !(index == 0 && self.has_first_sums) {
                let at = tensor.operation;
                self.ready_gradient(at, &model.program.operations[at], &layer.parameters.shape);
            }
        }
    }
}
