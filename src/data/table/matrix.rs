//! Columns as a matrix of numbers.

use std::ops::Range;

use ndarray::Array2;

use super::Table;
use super::notation::Problem;
use super::spelling::{Lookup, folded};
use crate::data::{Role, parallel};
use crate::{Error, Result};

/// The matrix is filled column by column, in blocks of rows that stay in cache.
const BLOCK_ROWS: usize = 1024;

/// A column of the table, and the columns of the matrix that it fills.
struct Input<'a> {
    index: usize,
    offset: usize,
    /// None for numbers.
    categories: Option<Lookup<'a>>,
}

impl Table {
    /// The inputs that the columns at these indices make in their roles, side by side. An error is
    /// for the first bad cell in the file.
    pub(super) fn matrix(&self, columns: &[(usize, &Role)]) -> Result<Array2<f64>> {
        let (mut inputs, mut width) = (Vec::new(), 0);
        for &(index, role) in columns {
            let categories = match role {
                Role::Categories(all) => Some(Lookup::new(all, folded as _)),
                _ => None,
            };
            inputs.push(Input { index, offset: width, categories });
            width += role.inputs();
        }
        let (rows, len) = (self.rows(), self.rows().saturating_mul(width));
        // Unlike `check::zeros`, this leaves it to the threads to touch the memory first.
        if Vec::<f64>::new().try_reserve_exact(len).is_err() {
            return Err(Error::TooLarge(format!("a matrix of {rows} by {width}")));
        }
        let mut values = vec![0.; len];

        let blocks = values.chunks_mut(BLOCK_ROWS * width).zip((0..rows).step_by(BLOCK_ROWS));
        let bad_cells = parallel::map(self.work(inputs.len()), blocks, |(block, first)| {
            let rows = first..first + block.len() / width;
            let bad_cells = inputs.iter().filter_map(|input| {
                let (row, problem) = self.fill(input, rows.clone(), block, width).err()?;
                Some((row, input.index, problem))
            });
            bad_cells.min_by_key(|&(row, index, _)| (row, index))
        });
        match bad_cells.into_iter().flatten().next() {
            Some((row, index, problem)) => Err(self.bad_cell(row, index, problem)),
            None => Ok(Array2::from_shape_vec((rows, width), values).expect("that many values")),
        }
    }

    /// Writes one input into the `block` that holds these `rows`. An error has its row.
    fn fill(
        &self,
        input: &Input,
        rows: Range<usize>,
        block: &mut [f64],
        width: usize,
    ) -> Result<(), (usize, Problem)> {
        let (column, mut place) = (&self.columns[input.index], input.offset);
        let Some(categories) = &input.categories else {
            return column.read_numbers(rows, |number| {
                block[place] = number;
                place += width;
            });
        };
        column.cells_in(rows).for_each(|cell| {
            if let Some(category) = column.value(cell).and_then(|value| categories.find(value)) {
                block[place + category] = 1.;
            }
            place += width;
        });
        Ok(())
    }
}
