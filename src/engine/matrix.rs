//! A block of samples in scratch memory, in either layout or both.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, ShapeBuilder};

use crate::float::Float;
use crate::kernel::simd::prefetch::prefetch_run;
use crate::kernel::{Buffer, Grid, Layout, Left, Source, Strided, kernels};
use crate::sparse_rows::SparseRows;

/// Up to this many columns, gathering straight into lanes beats gathering rows and transposing them.
const FEW_COLUMNS: usize = 12;

/// `[samples, units]` values. Each layout has its own memory, taken on first use.
#[derive(Clone, Debug, Default)]
pub struct Matrix<T: Float> {
    samples: usize,
    units: usize,
    /// For each unit, a bit for each sample that is not zero; empty unless `look_for_zeros` found many.
    pub nonzero: Vec<u64>,
    /// For each layout, the distance between its lines and the values that it takes.
    extents: [(usize, usize); 2],
    buffers: [Buffer<T>; 2],
}

impl<T: Float> Matrix<T> {
    #[inline]
    pub fn grid(&self, layout: Layout) -> Grid {
        let (stride, _) = self.extents[layout as usize];
        Grid { layout, samples: self.samples, units: self.units, stride }
    }

    /// Gives the matrix a shape, and returns the memory to fill.
    #[inline]
    pub fn begin(&mut self, grid: Grid) -> &mut [T] {
        if (self.samples, self.units) != (grid.samples, grid.units) {
            self.reshape(grid.samples, grid.units);
        }
        self.nonzero.clear();
        self.buffers[grid.layout as usize].scratch(self.extents[grid.layout as usize].1)
    }

    /// A step of a small network would spend a few percent of its time on working this out again.
    #[cold]
    fn reshape(&mut self, samples: usize, units: usize) {
        let grids =
            [Layout::BySample, Layout::ByUnit].map(|layout| Grid::new::<T>(layout, samples, units));
        (self.samples, self.units) = (samples, units);
        self.extents = grids.map(|grid| (grid.stride, grid.len()));
    }

    #[inline]
    pub fn values(&self, layout: Layout) -> Strided<'_, T> {
        Strided { values: &self.buffers[layout as usize], stride: self.grid(layout).stride }
    }

    #[inline]
    pub fn values_mut(&mut self, layout: Layout) -> &mut [T] {
        &mut self.buffers[layout as usize]
    }

    #[inline]
    pub fn units(&self) -> usize {
        self.units
    }

    /// For a matrix filled `ByUnit`.
    pub fn look_for_zeros(&mut self) {
        let mut bits = std::mem::take(&mut self.nonzero);
        bits.resize(self.units, 0);
        if !kernels::<T>().find_zeros(
            &Left::new(self.values(Layout::ByUnit), false),
            self.samples,
            &mut bits,
        ) {
            bits.clear();
        }
        self.nonzero = bits;
    }

    pub fn view(&self, layout: Layout) -> ArrayView2<'_, T> {
        let shape = (self.samples, self.units).strides(self.grid(layout).strides());
        ArrayView2::from_shape(shape, self.values(layout).values).expect("sized by `begin`")
    }

    pub fn view_mut(&mut self, layout: Layout) -> ArrayViewMut2<'_, T> {
        let shape = (self.samples, self.units).strides(self.grid(layout).strides());
        ArrayViewMut2::from_shape(shape, self.values_mut(layout)).expect("sized by `begin`")
    }

    /// Each sample's values, for a matrix filled `BySample`.
    #[inline]
    pub fn rows(&self) -> impl Iterator<Item = &[T]> {
        self.values(Layout::BySample).lines(0, self.samples).map(|line| &line[..self.units])
    }

    /// Copies what `layout` holds to `out`, row after row.
    #[inline]
    pub fn write_rows(&mut self, layout: Layout, out: &mut [T]) {
        if self.units == 1 && layout == Layout::ByUnit {
            return out.copy_from_slice(&self.values(layout).values[..self.samples]);
        } else if layout == Layout::ByUnit {
            self.transpose_to(Layout::BySample);
        }
        kernels::<T>().unpad(self.values(Layout::BySample), self.units, out);
    }

    /// Fills `BySample`, and `layout` too, with some sparse rows and their zeros.
    pub fn write_out(
        &mut self,
        x: &SparseRows<T>,
        picks: impl Iterator<Item = usize>,
        samples: usize,
        layout: Layout,
    ) {
        let grid = Grid::new::<T>(Layout::BySample, samples, x.ncols());
        let values = self.begin(grid);
        values.fill(T::zero());
        picks.zip(values.chunks_mut(grid.stride)).for_each(|(pick, line)| x.add_row_to(pick, line));
        if layout == Layout::ByUnit {
            self.transpose_to(layout);
        }
    }

    /// Fills layout `to` from the other one.
    pub fn transpose_to(&mut self, to: Layout) {
        let grid = self.grid(to);
        let (width, lines) = grid.lines_and_width();
        let stride =
            self.grid(if grid.by_unit() { Layout::BySample } else { Layout::ByUnit }).stride;
        let [by_sample, by_unit] = &mut self.buffers;
        let (values, out) =
            if grid.by_unit() { (by_sample, by_unit) } else { (by_unit, by_sample) };
        kernels::<T>().transpose(
            Strided { values, stride },
            (lines, width),
            out.scratch(self.extents[to as usize].1),
            grid.stride,
        );
    }

    /// Fills `BySample`, and `layout` too, with the picked rows.
    pub fn gather(&mut self, source: &Source<T>, picks: &[usize], layout: Layout) {
        let grid = Grid::new::<T>(Layout::BySample, picks.len(), source.dim.1);
        kernels::<T>().gather(source, picks, self.begin(grid), grid.stride);
        if layout == Layout::ByUnit {
            self.transpose_to(layout);
        }
    }

    /// Fills `layout` alone with the picked rows.
    pub fn gather_only(&mut self, source: &Source<T>, picks: &[usize], layout: Layout) {
        match (source.rows, source.dim.1, layout) {
            (Some(rows), units @ ..=FEW_COLUMNS, Layout::ByUnit) => {
                let grid = Grid::new::<T>(layout, picks.len(), units);
                kernels::<T>().gather_transposed(
                    (rows, units),
                    picks,
                    self.begin(grid),
                    grid.stride,
                );
            }
            _ => self.gather(source, picks, layout),
        }
    }

    /// Fills both layouts with consecutive rows of a source that lies by column.
    pub fn load_columns(&mut self, source: &Source<T>, first: usize, samples: usize) {
        self.load_by_unit(source, first, samples);
        self.transpose_to(Layout::BySample);
    }

    /// Fills `ByUnit` with consecutive rows.
    pub fn load_by_unit(&mut self, source: &Source<T>, first: usize, samples: usize) {
        let grid = Grid::new::<T>(Layout::ByUnit, samples, source.dim.1);
        let out = self.begin(grid);
        if let Some(rows) = source.rows {
            let from = Strided { values: &rows[first * grid.units..], stride: grid.units };
            return kernels::<T>().transpose(from, (samples, grid.units), out, grid.stride);
        }
        let Some(view) = source.view() else {
            for (sample, row) in (first..first + samples).map(|row| source.row(row)).enumerate() {
                out[sample..]
                    .iter_mut()
                    .step_by(grid.stride)
                    .zip(row)
                    .for_each(|(slot, &value)| *slot = value);
            }
            return;
        };
        for (column, line) in view.columns().into_iter().zip(out.chunks_mut(grid.stride)) {
            match column.to_slice() {
                Some(values) => {
                    line[..samples].copy_from_slice(&values[first..first + samples]);
                    prefetch_run(values, first + samples, samples);
                }
                None => column
                    .slice_axis(Axis(0), (first..first + samples).into())
                    .assign_to(&mut line[..samples]),
            }
        }
    }
}

/// A copy of `source` whose values lie row after row, for one that lies column after column.
pub fn to_row_major<T: Float>(source: &Source<T>) -> Array2<T> {
    const BLOCK_ROWS: usize = 128;
    let (mut values, mut matrix) =
        (vec![T::zero(); source.dim.0 * source.dim.1], Matrix::default());
    for (block, out) in values.chunks_mut(BLOCK_ROWS * source.dim.1).enumerate() {
        matrix.load_by_unit(source, block * BLOCK_ROWS, out.len() / source.dim.1);
        matrix.write_rows(Layout::ByUnit, out);
    }
    Array2::from_shape_vec(source.dim, values).expect("sized for this shape")
}
