//! A column of cells, kept as the text that the file had.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::notation::{Notation, Problem};
use super::{Cells, Kind, Missing, plain};

/// Each distinct cell that is not missing, and how often it occurs.
pub type Counts<'a> = HashMap<&'a str, usize>;

/// Where a row's cell is, in any column of a table.
#[derive(Clone, Copy)]
pub struct Place {
    run: usize,
    index: usize,
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    /// The cells in the runs that they were read in, each after the number of rows above it.
    runs: Vec<(usize, Cells)>,
    missing: Arc<Missing>,
    pub(super) notation: Notation,
    /// Set by the user, or by the table that these rows were split from.
    pub(super) kind: Option<Kind>,
}

impl Column {
    pub fn new(name: String, missing: &Arc<Missing>) -> Self {
        let (missing, notation) = (Arc::clone(missing), Notation::default());
        Self { name, runs: Vec::new(), missing, notation, kind: None }
    }

    pub fn default_name(index: usize) -> String {
        format!("column {}", index + 1)
    }

    pub fn append(&mut self, cells: Cells) {
        if cells.len() > 0 {
            self.runs.push((self.rows(), cells));
        }
    }

    /// Removes the last cell.
    pub fn pop(&mut self) {
        if let Some((_, mut cells)) = self.runs.pop() {
            cells.pop();
            self.append(cells);
        }
    }

    pub fn rows(&self) -> usize {
        self.runs.last().map_or(0, |(above, cells)| above + cells.len())
    }

    pub fn place(&self, row: usize) -> Place {
        let run = self.runs.partition_point(|&(above, _)| above <= row) - 1;
        Place { run, index: row - self.runs[run].0 }
    }

    #[inline]
    pub fn at(&self, place: Place) -> &str {
        self.runs[place.run].1.get(place.index)
    }

    /// One cell. For many, [`cells`](Self::cells) is faster.
    pub fn cell(&self, row: usize) -> &str {
        self.at(self.place(row))
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells_in(0..self.rows())
    }

    #[inline]
    pub fn cells_in(&self, rows: Range<usize>) -> impl Iterator<Item = &str> {
        self.runs_in(rows).flat_map(|(_, cells, indices)| cells.iter(indices))
    }

    /// Each run that holds some of these rows: the rows above it, its cells, and which of them.
    #[inline]
    fn runs_in(&self, rows: Range<usize>) -> impl Iterator<Item = (usize, &Cells, Range<usize>)> {
        let Range { start, end } = rows;
        let runs =
            self.runs[self.place(start).run..].iter().take_while(move |(above, _)| *above < end);
        runs.map(move |&(above, ref cells)| {
            (above, cells, start.saturating_sub(above)..cells.len().min(end - above))
        })
    }

    /// The cell, unless it is missing.
    #[inline]
    pub fn value<'a>(&self, cell: &'a str) -> Option<&'a str> {
        Some(cell).filter(|cell| !self.missing.matches(cell))
    }

    /// The cells that are not missing.
    pub fn present(&self) -> impl Iterator<Item = &str> {
        self.cells().filter_map(|cell| self.value(cell))
    }

    /// NaN if the cell is missing.
    #[inline]
    pub(super) fn number(&self, cell: &str) -> Result<f64, Problem> {
        self.value(cell).map_or(Ok(f64::NAN), |cell| self.notation.read(cell))
    }

    /// Passes each row's [`number`](Self::number) to `take`, up to the first row that has none.
    #[inline]
    pub(super) fn read_numbers(
        &self,
        rows: Range<usize>,
        mut take: impl FnMut(f64),
    ) -> Result<(), (usize, Problem)> {
        let mark = self.notation.plain_mark().filter(|_| !self.missing.has_numbers);
        for (above, cells, Range { mut start, end }) in self.runs_in(rows) {
            while start < end {
                if let Some(mark) = mark {
                    start += plain::read(cells, start..end, mark, &mut take);
                }
                if start < end {
                    take(
                        self.number(cells.get(start))
                            .map_err(|problem| (above + start, problem))?,
                    );
                    start += 1;
                }
            }
        }
        Ok(())
    }

    /// The numbers in the cells that are not missing, up to any bad cell.
    pub fn numbers(&self) -> Vec<f64> {
        let mut numbers = Vec::with_capacity(self.rows());
        self.read_numbers(0..self.rows(), |number| numbers.push(number)).ok();
        numbers.retain(|number| !number.is_nan());
        numbers
    }

    pub fn may_have_spaces(&self) -> bool {
        self.runs.iter().any(|(_, cells)| cells.may_have_spaces())
    }

    /// Whether a cell has a point or a comma.
    pub fn has_marks(&self) -> bool {
        self.runs.iter().any(|(_, cells)| memchr::memchr2(b'.', b',', cells.bytes()).is_some())
    }

    pub fn counts(&self) -> Counts<'_> {
        let mut counts = Counts::default();
        self.present().for_each(|cell| *counts.entry(cell).or_default() += 1);
        counts
    }

    pub fn select(&self, places: &[Place], kind: Kind) -> Self {
        let cells = places.iter().map(|&place| self.at(place)).collect();
        let empty = Self::new(self.name.clone(), &self.missing);
        Self { runs: vec![(0, cells)], notation: self.notation, kind: Some(kind), ..empty }
    }
}
