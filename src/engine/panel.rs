//! A block of samples that stays in cache through all the operations.

use ndarray::ArrayView2;

use super::matrix::Matrix;
use super::program::{Kind, Program};
use crate::float::Float;
use crate::inputs::Samples;
use crate::kernel::memory::prefetcher::Prefetcher;
use crate::kernel::{Buffer, Epilogue, Grid, Layout, padded};
use crate::sparse_rows::SparseRows;

/// The most samples in a panel: one band of the widest tile.
pub const PANEL_ROWS: usize = 64;
/// The most values in a panel's signals, unless a single sample has more.
const PANEL_VALUES: usize = 1 << 24;
/// A stored value of a sparse row misses the cache, and costs about as much as this many dense ones.
const SPARSE_COST: usize = 8;

/// How to cut up the work of a program on some rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sizing {
    /// The samples in a panel: a power of two.
    pub panel_rows: usize,
    /// The work on one row, in multiply-adds of `f32`.
    pub row_work: usize,
}

impl Sizing {
    #[inline]
    pub fn new<T: Float>(program: &Program, x: &Samples<T>) -> Self {
        match x {
            Samples::Sparse(x) if program.starts_dense() => Self::reading::<T>(
                program,
                SPARSE_COST * x.indices().len().div_ceil(x.nrows().max(1)),
            ),
            _ => Self::dense(program),
        }
    }

    #[inline]
    pub fn dense(program: &Program) -> Self {
        Self { panel_rows: panel_rows(program.signal_len), row_work: program.row_work }
    }

    /// For a first layer that reads only this many of its inputs.
    pub fn reading<T: Float>(program: &Program, inputs: usize) -> Self {
        let input_work = program.operations[0].outputs * (size_of::<T>() / 4);
        Self {
            panel_rows: panel_rows(program.signal_len - padded::<T>(program.inputs)),
            row_work: (program.row_work - program.inputs * input_work)
                .saturating_add(inputs.saturating_mul(input_work)),
        }
    }
}

#[inline]
fn panel_rows(signal_len: usize) -> usize {
    1 << (PANEL_VALUES / signal_len).clamp(1, PANEL_ROWS).ilog2()
}

/// Which samples of a batch a panel takes.
#[derive(Clone, Copy)]
pub struct Share<'a> {
    /// Its rows of the data.
    pub picks: &'a [usize],
    /// The rows that will be wanted next, to be loaded meanwhile.
    pub ahead: &'a [usize],
    /// What the gradient is divided by.
    pub batch_rows: usize,
    /// The panel's first place in the batch.
    pub offset: usize,
    pub layout: Layout,
    /// Whether the samples that share a panel could differ with the number of threads.
    pub recut: bool,
}

/// Where the forward pass left the derivative f′ of an operation's activation and dropout.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Derivative {
    /// Nowhere: it is 1.
    #[default]
    One,
    /// In its deltas, for the backward pass to multiply.
    Stored,
    /// In its outputs, which are from `Relu`: it is 1 where they are above zero.
    OfRelu,
}

impl Derivative {
    /// How the gradient by an operation's `outputs` becomes its deltas.
    #[inline(always)]
    pub fn epilogue<T: Float>(self, outputs: &Matrix<T>, layout: Layout) -> Epilogue<'_, T> {
        match self {
            Self::One => Epilogue::Assign,
            Self::Stored => Epilogue::Multiply,
            Self::OfRelu => Epilogue::ReluMask(outputs.values(layout).values),
        }
    }
}

/// Scratch for a block of samples.
///
/// Place 0 of `deltas` and `derivatives` is for the inputs, and place i + 1 for operation i.
#[derive(Clone, Debug, Default)]
pub struct Panel<T: Float> {
    pub(super) layout: Layout,
    pub(super) samples: usize,
    /// How the first operation reads its inputs.
    pub(super) input_layout: Layout,
    /// Whether a sum may run across lanes: they are all full, and hold the same samples on any
    /// number of threads.
    pub(super) lanes_add_up: bool,
    /// Whether the last activation was left to the loss.
    pub(super) logits: bool,
    /// The program's numbered buffers.
    pub(super) signals: Vec<Matrix<T>>,
    /// The gradient by the net inputs, +∂L/∂s: the textbook's deltas with the other sign.
    pub(super) deltas: Vec<Matrix<T>>,
    pub(super) derivatives: Vec<Derivative>,
    /// For each layer norm, x̂ and each sample's 1 / √(variance + ε).
    pub(super) normalized: Vec<(Matrix<T>, Buffer<T>)>,
    /// The sums of fixed features, kept for those that take no sine.
    pub(super) plain_features: Matrix<T>,
    /// The inputs, in place of buffer 0, if `is_sparse`.
    pub(super) sparse: SparseRows<T>,
    pub(super) is_sparse: bool,
    /// Whether a team works out the first layer's sums apart, and puts them in buffer 1.
    pub(super) has_first_sums: bool,
    pub(super) targets: Matrix<T>,
    /// The gradient by the outputs, from a loss that is taken row by row.
    pub(super) by_outputs: Matrix<T>,
    pub(super) prefetcher: Prefetcher,
    /// What each sample counts for in the loss of its batch.
    pub(super) scales: Buffer<T>,
    pub(super) losses: Buffer<T>,
}

impl<T: Float> Panel<T> {
    #[inline(always)]
    pub(super) fn grid(&self, units: usize) -> Grid {
        Grid::new::<T>(self.layout, self.samples, units)
    }

    /// How operation `at` reads its inputs.
    #[inline(always)]
    pub(super) fn layout_into(&self, at: usize) -> Layout {
        if at == 0 { self.input_layout } else { self.layout }
    }

    /// After a pass on dense rows: the outputs, `[samples, outputs]`.
    #[cfg_attr(not(feature = "linalg"), expect(dead_code))]
    pub fn outputs(&self, program: &Program) -> ArrayView2<'_, T> {
        self.signals[program.operations.len()].view(self.layout)
    }

    /// After a pass on dense rows: what a tensor's weights multiply, and its deltas, both
    /// `[samples, units]`. A sample's gradient by a weight is the product of one from each.
    #[cfg_attr(not(feature = "linalg"), expect(dead_code))]
    pub fn gradient_factors(&self, program: &Program, tensor: usize) -> [ArrayView2<'_, T>; 2] {
        let at = program.tensors[tensor].operation;
        let operation = &program.operations[at];
        let inputs = if let Kind::Normalize(norm) = operation.kind {
            self.normalized[norm].0.view(self.layout)
        } else {
            self.signals[operation.kept.from].view(self.layout_into(at))
        };
        [inputs, self.deltas[at + 1].view(self.layout)]
    }
}
