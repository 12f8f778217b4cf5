//! A row of cells, and where it stands in the file.

use crate::data::table::Cells;

/// `C` is its trimmed cells, or where the [`Parser`](super::parser::Parser) holds them.
pub struct Record<C = Cells> {
    pub cells: C,
    pub len: usize,
    /// The number of cells up to the last one that is not empty.
    pub extent: usize,
    /// The lines on which it starts and ends.
    pub line: usize,
    pub last_line: usize,
}

impl<C> Record<C> {
    /// Whether it is a row of a table this wide. Empty cells may trail it.
    pub fn fits(&self, width: usize) -> bool {
        (self.extent..=self.len).contains(&width)
    }

    /// Whether an empty line lies between this and the `next` record.
    pub fn has_gap_before(&self, next: &Self) -> bool {
        self.last_line + 1 < next.line
    }
}

impl Record {
    /// Empty beyond the last one.
    pub fn cell(&self, column: usize) -> &str {
        if column < self.len { self.cells.get(column) } else { "" }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter(0..self.len)
    }

    pub fn filled_cells(&self) -> impl Iterator<Item = &str> {
        self.cells().filter(|cell| !cell.is_empty())
    }
}
