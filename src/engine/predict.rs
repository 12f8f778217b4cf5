//! Outputs, with nothing kept for a backward pass.

use super::chain::chain_loops;
use super::layout::layout_to_predict;
use super::matrix::Matrix;
use super::panel::{Panel, Sizing};
use super::stages::Model;
use crate::float::Float;
use crate::inputs::Samples;
use crate::kernel::packed::int8_layer::Int8Scratch;
use crate::kernel::simd::prefetch::line;
use crate::kernel::{Buffer, Layout, Source};
use crate::threads::{share, worth_waking};

/// The least work, in multiply-adds, that is worth a place in the threads' queue.
const TASK_WORK: usize = 1 << 18;
/// The most tasks for each thread, so that the queue does not grow with the rows.
const MOST_TASKS: usize = 256;

/// Writes the outputs for every row of `x`, on as many threads as that is worth.
pub fn predict<T: Float>(model: Model<T>, x: &Samples<T>, out: &mut [T]) {
    let (rows, Sizing { panel_rows: most, row_work }) = (x.dim().0, Sizing::new(model.program, x));
    let threads = worth_waking(rows.saturating_mul(row_work));
    if threads == 1 || goes_row_by_row(model) {
        return Workspace::default().predict(model, x, out);
    }
    let outputs = model.program.outputs;
    let (layout, size) = (
        layout_to_predict(model, x, most),
        rows.div_ceil(threads).next_multiple_of(line::<T>()).min(most),
    );
    let task_panels =
        (TASK_WORK / (size * row_work)).max(rows.div_ceil(MOST_TASKS * size * threads));
    let mut panels: Vec<Panel<T>> = (0..threads).map(|_| Panel::default()).collect();
    let tasks = out.chunks_mut(task_panels * size * outputs).enumerate();
    share(&mut panels, tasks, |panel, (task, out)| {
        for (index, out) in out.chunks_mut(size * outputs).enumerate() {
            panel.predict(model, x, (task * task_panels + index) * size, layout, out);
        }
    });
}

/// A matrix product adds in another order than a single row does. Rounding could then put a net
/// input on the other side of a threshold, and a row's class would depend on its batch.
pub fn goes_row_by_row<T: Float>(model: Model<T>) -> bool {
    model.program.operations.iter().any(|operation| operation.activation.is_threshold())
}

/// Scratch memory for [`Network::predict_row`](crate::Network::predict_row) and
/// [`predict_into`](crate::Network::predict_into), from [`workspace`](crate::Network::workspace),
/// and for the same calls on a [`Packed`](crate::Packed) network.
///
/// It holds no weights, so it stays valid while the network trains, and serves any network of the
/// same size. Each thread needs its own.
#[derive(Clone, Debug, Default)]
pub struct Workspace<T: Float = f32> {
    pub(crate) signals: Buffer<T>,
    panel: Panel<T>,
    /// A row of inputs that has been standardised.
    row: Vec<T>,
    /// Rows of inputs that have been written out.
    pub(crate) written: Vec<T>,
    /// Rows of inputs that came column by column.
    pub(crate) columns: Matrix<T>,
    pub(crate) int8: Int8Scratch<T>,
    /// The order in which a packed chain took its bands for the last row.
    pub(crate) backwards: bool,
}

impl<T: Float> Workspace<T> {
    /// With all that single rows need, so that even the first allocates nothing.
    pub(crate) fn new(model: Model<T>) -> Self {
        let mut workspace =
            Self { signals: Buffer::zeros(model.program.signal_len), ..Self::default() };
        // Choosing the kernels reads the environment, which may allocate.
        chain_loops::<T>();
        crate::kernel::kernels::<T>();
        if !model.program.is_chain {
            workspace.predict_row(model, &vec![T::zero(); model.program.inputs]);
        }
        workspace
    }

    /// `None` if it was made for a smaller network.
    #[inline(always)]
    pub(crate) fn predict_row(&mut self, model: Model<T>, x: &[T]) -> Option<&[T]> {
        if model.program.is_chain {
            chain_loops::<T>().predict_row(model.layers, x, &mut self.signals)
        } else {
            self.walk_row(model, x)
        }
    }

    /// As `predict_row`, growing if it must.
    #[inline(never)]
    pub(crate) fn predict_any_row(&mut self, model: Model<T>, x: &[T]) -> &[T] {
        self.signals.scratch(model.program.signal_len);
        self.predict_row(model, x).expect("sized above")
    }

    #[inline(never)]
    fn walk_row(&mut self, model: Model<T>, x: &[T]) -> Option<&[T]> {
        if model.program.is_scaled_chain {
            let [means, factors] = model.scalings[0].padded();
            self.row.resize(x.len(), T::zero());
            let scaled =
                x.iter().zip(means).zip(factors).map(|((&x, &mean), &factor)| (x - mean) * factor);
            self.row.iter_mut().zip(scaled).for_each(|(slot, value)| *slot = value);
            return chain_loops::<T>().predict_row(model.layers, &self.row, &mut self.signals);
        }
        let out = &mut self.signals.get_mut(..model.program.signal_len)?[..model.program.outputs];
        self.panel.predict(
            model,
            &Samples::Dense(Source::flat(x, (1, x.len()))),
            0,
            Layout::BySample,
            out,
        );
        Some(out)
    }

    /// Writes the outputs for every row of `x`, on this thread.
    pub(crate) fn predict(&mut self, model: Model<T>, x: &Samples<T>, out: &mut [T]) {
        let (size, outputs) = (Sizing::new(model.program, x).panel_rows, model.program.outputs);
        if goes_row_by_row(model) {
            return self.each_alone(model, x, out);
        }
        let layout = layout_to_predict(model, x, size);
        for (index, out) in out.chunks_mut(size * outputs).enumerate() {
            self.panel.predict(model, x, index * size, layout, out);
        }
    }

    fn each_alone(&mut self, model: Model<T>, x: &Samples<T>, out: &mut [T]) {
        let mut inputs = std::mem::take(&mut self.written);
        inputs.resize(model.program.inputs, T::zero());
        for (row, out) in out.chunks_mut(model.program.outputs).enumerate() {
            x.write_row(row, &mut inputs);
            out.copy_from_slice(self.predict_any_row(model, &inputs));
        }
        self.written = inputs;
    }
}
