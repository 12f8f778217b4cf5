//! Bringing the user's rows into a panel, in the form that the first operation reads best.

use super::layout::reads_rows;
use super::panel::{PANEL_ROWS, Panel};
use super::stages::Model;
use crate::float::Float;
use crate::inputs::Samples;
use crate::kernel::memory::prefetcher::RowAddresses;
use crate::kernel::simd::prefetch::{line, prefetch_run};
use crate::kernel::{Layout, Left, Strided};
use crate::sparse_rows::SparseRows;

impl<T: Float> Panel<T> {
    /// For training: takes the picked rows. Returns them if the first layer is to read them where
    /// they lie; [`keep_inputs`](Self::keep_inputs) then follows the forward pass.
    #[inline]
    pub(super) fn load_picked<'a>(
        &mut self,
        model: Model<T>,
        x: &Samples<'a, T>,
        picks: &'a [usize],
    ) -> Option<Left<'a, T>> {
        let as_rows = self.choose_input_layout(model);
        match x {
            Samples::Sparse(rows) => self.load_sparse(model, rows, picks.iter().copied()),
            Samples::Dense(x) => match x.rows {
                Some(values) if as_rows => {
                    return Some(Left {
                        picks,
                        ..Left::new(Strided { values, stride: x.dim.1 }, false)
                    });
                }
                // The gradient of a layer that lies by neuron reads its inputs by sample too.
                _ if model.layers[0].parameters.shape.by_neuron => {
                    self.signals[0].gather(x, picks, self.input_layout);
                }
                _ => self.signals[0].gather_only(x, picks, self.input_layout),
            },
        }
        None
    }

    /// Copies rows that were read in place, now that they are in cache, for the gradient.
    #[inline]
    pub(super) fn keep_inputs(&mut self, x: &Samples<T>, picks: &[usize]) {
        if let Samples::Dense(x) = x {
            self.signals[0].gather(x, picks, self.input_layout);
        }
    }

    /// For prediction: takes the rows from `first` on. Returns them if they are read where they lie.
    #[inline]
    pub(super) fn load_consecutive<'a>(
        &mut self,
        model: Model<T>,
        x: &Samples<'a, T>,
        first: usize,
    ) -> Option<Left<'a, T>> {
        let as_rows = self.choose_input_layout(model);
        let x = match x {
            Samples::Dense(x) => x,
            Samples::Sparse(rows) => {
                self.load_sparse(model, rows, first..first + self.samples);
                return None;
            }
        };
        if let Some(rows) = x.rows {
            let stride = x.dim.1;
            let rows = Strided { values: &rows[first * stride..], stride };
            if as_rows {
                return Some(Left::new(rows, false));
            }
            // Long rows load a few at a time, if there is enough work to spread them over.
            let has_time = self.samples == PANEL_ROWS && model.program.row_work > 16 * stride;
            if has_time && x.addresses().is_long() {
                let next = first + PANEL_ROWS..first + 2 * PANEL_ROWS;
                self.prefetcher.set([x.addresses(), RowAddresses::NONE], next);
            } else if self.layout == Layout::ByUnit {
                prefetch_run(rows.values, self.samples * stride, (self.samples * stride).min(1024));
            }
        }
        if self.layout == Layout::ByUnit {
            self.input_layout = Layout::ByUnit;
            self.signals[0].load_by_unit(x, first, self.samples);
        } else if self.samples > line::<T>() && x.lies_by_column() {
            self.signals[0].load_columns(x, first, self.samples);
        } else {
            let picks: [usize; PANEL_ROWS] = std::array::from_fn(|offset| first + offset);
            self.signals[0].gather(x, &picks[..self.samples], self.layout);
        }
        None
    }

    /// Returns whether the first operation could read the user's rows where they lie.
    #[inline(always)]
    fn choose_input_layout(&mut self, model: Model<T>) -> bool {
        let as_rows = reads_rows(model, self.layout);
        self.input_layout = if as_rows { Layout::BySample } else { self.layout };
        self.is_sparse = false;
        as_rows
    }

    /// Only a dense layer takes sparse rows as they are; for another stage they are written out.
    fn load_sparse(
        &mut self,
        model: Model<T>,
        x: &SparseRows<T>,
        picks: impl Iterator<Item = usize>,
    ) {
        self.is_sparse = model.program.starts_dense();
        if self.is_sparse {
            self.sparse.gather(x, picks);
        } else {
            self.signals[0].write_out(x, picks, self.samples, self.layout);
        }
    }
}
