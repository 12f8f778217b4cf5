//! From inputs to a packed network's outputs.

use std::mem::take;

use ndarray::{Array2, ArrayRef2};

use super::floats::FloatLayer;
use super::quantized::QuantizedLayer;
use super::{Layers, Packed};
use crate::check;
use crate::engine::{self, Sizing, Workspace};
use crate::error::Result;
use crate::float::Float;
use crate::inputs::{Inputs, Samples};
use crate::kernel::memory::strided::in_step;
use crate::kernel::packed::int8::Ahead;
use crate::kernel::packed::int8_layer::Int8Scratch;
use crate::kernel::{Layout, Strided, kernels};
use crate::threads::{share, worth_waking};

/// The most rows that go through a quantised network together, which are whole tiles of any height.
const PANEL_ROWS: usize = 96;
/// The most values in their results, unless a single row has more.
const PANEL_VALUES: usize = 1 << 20;
/// The bytes of inputs that a panel may have in any case.
const CACHED_BYTES: usize = 1 << 17;
/// How many 8-bit products take as long as one of `f32`.
const INT8_GAIN: usize = 4;

impl<T: Float> Packed<T> {
    /// As [`Network::predict`](crate::Network::predict): `[rows, inputs]` in, `[rows, outputs]` out,
    /// on as many threads as that is worth.
    ///
    /// A row that holds a NaN gives NaNs. Once quantised, so does one that holds an infinity.
    ///
    /// # Errors
    /// If `x` has another number of columns.
    pub fn predict(&self, x: &(impl Inputs<T> + ?Sized)) -> Result<Array2<T>> {
        let (x, model) = (x.samples(), self.plan.network.stages.model());
        x.check_columns(self.inputs())?;
        let mut outputs = check::zeros(x.dim().0, self.outputs())?;
        let out = outputs.as_slice_mut().expect("a new array is contiguous");
        let work = x.dim().0.saturating_mul(Sizing::new(model.program, &x).row_work);
        let threads = worth_waking(work / INT8_GAIN);
        match &self.plan.layers {
            Layers::Float(_) if self.few_rows(&x).is_none() => engine::predict(model, &x, out),
            Layers::Quantized(layers) if threads > 1 => self.share_rows(layers, &x, out, threads),
            _ => self.write_outputs(&x, out, &mut Workspace::default()),
        }
        Ok(outputs)
    }

    /// As [`predict`](Self::predict), into an array of your own. It stays on the calling thread, and
    /// allocates only when `workspace` meets a larger batch than before, up to 96 rows.
    ///
    /// # Errors
    /// If `x` has another number of columns, or `out` is not `[rows, outputs]` in row-major order.
    pub fn predict_into(
        &self,
        x: &(impl Inputs<T> + ?Sized),
        out: &mut ArrayRef2<T>,
        workspace: &mut Workspace<T>,
    ) -> Result<()> {
        let x = x.samples();
        self.write_outputs(&x, self.plan.network.room_for_outputs(&x, out)?, workspace);
        Ok(())
    }

    /// As [`Network::classify`](crate::Network::classify): each row's largest output.
    ///
    /// # Errors
    /// If `x` has another number of columns, or an output is NaN, which is no class.
    pub fn classify(&self, x: &(impl Inputs<T> + ?Sized)) -> Result<Vec<usize>> {
        self.plan.network.classes_of(&self.predict(x)?)
    }

    /// Scratch memory for [`predict_row`](Self::predict_row) and [`predict_into`](Self::predict_into).
    /// Each thread needs its own.
    pub fn workspace(&self) -> Workspace<T> {
        let mut workspace = Workspace::default();
        // Choosing the kernels reads the environment, which may allocate.
        kernels::<T>();
        self.row(&vec![T::zero(); self.inputs()], &mut workspace);
        workspace
    }

    /// The outputs for one row. With this network's [`workspace`](Self::workspace), it never allocates.
    ///
    /// # Errors
    /// If `x` has another length.
    #[inline]
    pub fn predict_row<'w>(&self, x: &[T], workspace: &'w mut Workspace<T>) -> Result<&'w [T]> {
        check::count("inputs", x.len(), self.inputs())?;
        Ok(self.row(x, workspace))
    }

    #[inline(always)]
    fn row<'w>(&self, x: &[T], workspace: &'w mut Workspace<T>) -> &'w [T] {
        let Some((chain, room)) = &self.plan.chain else { return self.walk_row(x, workspace) };
        workspace.backwards = !workspace.backwards;
        &chain.run(x, workspace.signals.scratch(*room), workspace.backwards)[..self.outputs()]
    }

    #[inline(never)]
    fn walk_row<'w>(&self, x: &[T], workspace: &'w mut Workspace<T>) -> &'w [T] {
        let x = Strided { values: x, stride: x.len() };
        match &self.plan.layers {
            Layers::Float(_) if self.plan.has_threshold => {
                workspace.predict_any_row(self.plan.network.stages.model(), x.values)
            }
            Layers::Float(layers) => self.float_row(layers, x, workspace, |_| None),
            Layers::Quantized(layers) => {
                let outputs = self.panel(layers, (x, 1), workspace, 0..0, |_, _| None);
                &outputs.values[..self.outputs()]
            }
        }
    }

    /// One row through layers of floats. `first` may stand in for the first of them.
    #[inline(always)]
    pub(super) fn float_row<'w>(
        &self,
        layers: &[FloatLayer<T>],
        x: Strided<T>,
        workspace: &'w mut Workspace<T>,
        first: impl Fn(&mut [T]) -> Option<bool>,
    ) -> &'w [T] {
        let (walk, stages) = (&self.plan.walk, &self.plan.network.stages);
        let signals = workspace.signals.scratch(walk.room(1));
        let outputs = walk.run(stages, (x, 1), signals, |index, x, out| {
            let own = if index == 0 { first(out) } else { None };
            own.unwrap_or_else(|| layers[index].forward(|| &stages.layers[index], x.values, out))
        });
        &outputs.values[..self.outputs()]
    }

    /// Some rows through quantised layers. `first` may stand in for the first of them.
    #[inline(always)]
    pub(super) fn panel<'w>(
        &self,
        layers: &[QuantizedLayer<T>],
        (x, samples): (Strided<T>, usize),
        workspace: &'w mut Workspace<T>,
        mut ahead: Ahead,
        first: impl Fn(&mut Int8Scratch<T>, &mut [T]) -> Option<bool>,
    ) -> Strided<'w, T> {
        let (walk, scratch) = (&self.plan.walk, &mut workspace.int8);
        let signals = workspace.signals.scratch(walk.room(samples));
        walk.run(&self.plan.network.stages, (x, samples), signals, |index, x, out| {
            let own = if index == 0 { first(scratch, out) } else { None };
            own.unwrap_or_else(|| layers[index].forward((x, samples), scratch, &mut ahead, out))
        })
    }

    /// The rows of a batch of floats so small that they are quicker one by one.
    fn few_rows<'x>(&self, x: &Samples<'x, T>) -> Option<&'x [T]> {
        match x {
            Samples::Dense(x) if x.dim.0 <= self.plan.few_rows => x.rows,
            _ => None,
        }
    }

    fn write_outputs(&self, x: &Samples<T>, out: &mut [T], workspace: &mut Workspace<T>) {
        if let Layers::Quantized(layers) = &self.plan.layers {
            self.quantized_rows(layers, (x, 0), out, workspace);
        } else if let Some(rows) = self.few_rows(x) {
            for (row, out) in in_step(rows.chunks(self.inputs()), out.chunks_mut(self.outputs())) {
                out.copy_from_slice(self.row(row, workspace));
            }
        } else {
            workspace.predict(self.plan.network.stages.model(), x, out);
        }
    }

    fn share_rows(
        &self,
        layers: &[QuantizedLayer<T>],
        x: &Samples<T>,
        out: &mut [T],
        threads: usize,
    ) {
        // A few tasks for each thread even out their speeds.
        let rows = x.dim().0.div_ceil(threads).min(PANEL_ROWS.max(x.dim().0 / (8 * threads)));
        let tasks = out.chunks_mut(rows * self.outputs()).enumerate();
        share(&mut vec![Workspace::default(); threads], tasks, |workspace, (task, out)| {
            self.quantized_rows(layers, (x, task * rows), out, workspace);
        });
    }

    /// Writes the outputs for the rows of `x` from `first` on, as many as `out` has room for.
    fn quantized_rows(
        &self,
        layers: &[QuantizedLayer<T>],
        (x, mut first): (&Samples<T>, usize),
        out: &mut [T],
        workspace: &mut Workspace<T>,
    ) {
        let program = self.plan.network.stages.program();
        let (mut written, mut columns) =
            (take(&mut workspace.written), take(&mut workspace.columns));
        let (stride, outputs) = (program.inputs, program.outputs);
        let (sparse, rows) = match x {
            Samples::Sparse(rows) => (program.starts_dense().then_some(rows), None),
            Samples::Dense(source) => (None, source.rows),
        };
        let dense_inputs = if sparse.is_some() { 0 } else { stride };
        let row_values = self.plan.walk.len + dense_inputs;
        // A panel's inputs share the second cache with the next panel's, and with any weights that fit.
        let crowds =
            dense_inputs * size_of::<T>() * PANEL_ROWS > program.row_work.max(CACHED_BYTES);
        let size = (PANEL_VALUES / row_values).clamp(1, PANEL_ROWS >> u8::from(crowds));
        for out in out.chunks_mut(size * outputs) {
            let (samples, mut ahead) = (out.len() / outputs, 0..0);
            let inputs = if let Some(rows) = rows {
                let next = rows[(first + samples) * stride..].chunks(size * stride).next();
                let next = next.unwrap_or_default().as_ptr_range();
                ahead = next.start.addr()..next.end.addr();
                Strided { values: &rows[first * stride..], stride }
            } else if sparse.is_some() {
                Strided { values: &[], stride }
            } else if let Samples::Dense(x) = x
                && x.lies_by_column()
            {
                columns.load_columns(x, first, samples);
                columns.values(Layout::BySample)
            } else {
                written.resize(samples * stride, T::zero());
                (first..)
                    .zip(written.chunks_mut(stride))
                    .for_each(|(row, out)| x.write_row(row, out));
                Strided { values: &written, stride }
            };
            let results =
                self.panel(layers, (inputs, samples), workspace, ahead, |scratch, out| {
                    let (x, mut is_activated) = (sparse?, false);
                    for (row, out) in
                        (first..first + samples).zip(out.chunks_mut(layers[0].width()))
                    {
                        is_activated = layers[0].forward_sparse(x.row(row), scratch, out);
                    }
                    Some(is_activated)
                });
            kernels::<T>().unpad(results, outputs, out);
            first += samples;
        }
        (workspace.written, workspace.columns) = (written, columns);
    }
}
