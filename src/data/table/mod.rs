//! Named columns of cells.

mod cells;
mod column;
mod inputs;
mod kind;
mod matrix;
mod missing;
mod names;
mod notation;
mod number;
mod plain;
mod roles;
mod spelling;
mod totals;

use std::fmt;
use std::path::{Path, PathBuf};

use ndarray::{Array1, Array2, Axis};

pub(super) use cells::{Cells, is_surely_trimmed};
pub(super) use column::Column;
pub(super) use kind::Kind;
pub(super) use missing::Missing;
pub(super) use number::{Mark, is_number};

use super::{CsvReader, Role, Split, parallel};
use crate::{Error, Result};
use names::{list, quoted};
use notation::Problem;

/// The cells of a delimited file, in named columns.
///
/// Calls take a column by its name, or by its position from 1, such as `"3"`. Cells stay text until
/// a call needs numbers, so a bad cell is reported then, and only in a column that is used.
///
/// ```
/// use feedforward::data::{Schema, Table};
/// use feedforward::prelude::*;
///
/// let table = Table::parse("id,colour,size,price\n7,red,1.5,10\n8,blue,2,20\n9,red,3,30\n")?;
/// assert_eq!(table.numbers("price")?, array![10., 20., 30.]);
///
/// let schema = Schema::learn(&table, "price")?;
/// assert_eq!(schema.input_names(), ["colour=blue", "colour=red", "size"]);
/// assert_eq!(schema.encode(&Table::parse("size;colour\n2,5;red\n")?)?, array![[0., 1., 2.5]]);
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone)]
pub struct Table {
    /// At least one, with distinct names, and all cut into runs at the same rows.
    pub(super) columns: Vec<Column>,
    /// The line of the file on which each row starts.
    pub(super) lines: Vec<u32>,
    pub(super) has_header: bool,
    pub(super) path: Option<PathBuf>,
}

impl Table {
    /// Reads a file with the default options.
    ///
    /// # Errors
    /// As [`CsvReader::read`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        CsvReader::new().read(path)
    }

    /// Reads the contents of a file with the default options.
    ///
    /// # Errors
    /// As [`CsvReader::parse`].
    pub fn parse(contents: impl AsRef<[u8]>) -> Result<Self> {
        CsvReader::new().parse(contents)
    }

    /// The number of rows, without the header.
    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    /// The columns' names, which are distinct. Those that the file does not name are `column 1`
    /// and so on.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// Whether the names come from the file.
    pub fn has_header(&self) -> bool {
        self.has_header
    }

    /// Each row's cells as they were written, without quotes and surrounding spaces.
    pub fn records(&self) -> impl ExactSizeIterator<Item = impl Iterator<Item = &str>> {
        let places = (0..self.rows()).map(|row| self.columns[0].place(row));
        places.map(|place| self.columns.iter().map(move |column| column.at(place)))
    }

    /// A column as numbers, with NaN where a cell is missing.
    ///
    /// # Errors
    /// If there is no such column, or a cell is not a finite number or is ambiguous.
    pub fn numbers(&self, column: &str) -> Result<Array1<f64>> {
        self.numbers_at(self.position(column)?)
    }

    pub(crate) fn numbers_at(&self, index: usize) -> Result<Array1<f64>> {
        Ok(self.matrix(&[(index, &Role::Number)])?.remove_axis(Axis(1)))
    }

    /// All columns as `[rows, columns]` numbers, with NaN where a cell is missing.
    ///
    /// # Errors
    /// If a cell is not a finite number, or is ambiguous.
    pub fn to_array(&self) -> Result<Array2<f64>> {
        self.matrix(&Vec::from_iter((0..self.columns.len()).map(|index| (index, &Role::Number))))
    }

    /// The multiply-adds that take about as long as a pass over this many columns.
    fn work(&self, columns: usize) -> usize {
        (self.rows() * columns).saturating_mul(100)
    }

    /// The result of `task` for each column's index, on several threads if it is worth them.
    fn map_columns<R: Send>(&self, task: impl Fn(usize) -> R + Sync) -> Vec<R> {
        parallel::map(self.work(self.columns.len()), 0..self.columns.len(), task)
    }

    /// The training rows and the test rows. In both, a column is numbers, categories or left out as
    /// it is in the whole table.
    ///
    /// # Errors
    /// If another number of rows was split.
    pub fn split(&self, split: &Split) -> Result<(Self, Self)> {
        split.check_rows(self.rows())?;
        let kinds = self.map_columns(|index| self.kind(index));
        Ok((self.select(split.train(), &kinds), self.select(split.test(), &kinds)))
    }

    fn select(&self, rows: &[usize], kinds: &[Kind]) -> Self {
        let places: Vec<_> = rows.iter().map(|&row| self.columns[0].place(row)).collect();
        let columns = self.map_columns(|index| self.columns[index].select(&places, kinds[index]));
        let lines = rows.iter().map(|&row| self.lines[row]).collect();
        Self { columns, lines, has_header: self.has_header, path: self.path.clone() }
    }

    pub(super) fn set_kind(&mut self, column: &str, kind: Kind) -> Result<()> {
        let index = self.position(column)?;
        self.columns[index].kind = Some(kind);
        Ok(())
    }

    #[cold]
    fn bad_cell(&self, row: usize, index: usize, problem: Problem) -> Error {
        let column = &self.columns[index];
        let wanted = match problem {
            Problem::NotANumber => "wanted a finite number: correct the cell, or set the option \
                 `missing` for this word, or `categories` or `ignore` for this column"
                .to_owned(),
            Problem::Ambiguous(point, comma) => {
                format!("which could be {point} or {comma}: set the option `decimal`")
            }
            Problem::OtherUnit => "wanted the unit that the other cells have".to_owned(),
        };
        let problem =
            format!("found {} in {}, {wanted}", quoted(column.cell(row)), quoted(&column.name));
        self.locate(Error::Cell { line: self.lines[row] as usize, column: index + 1, problem })
    }

    /// Names the file in an error that is found after reading it.
    pub(crate) fn locate(&self, error: Error) -> Error {
        match &self.path {
            Some(path) => Error::File { path: path.clone(), cause: Box::new(error) },
            None => error,
        }
    }
}

/// Tables are equal if their names and cells are, wherever those stood in a file.
impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.names().eq(other.names()) && self.records().flatten().eq(other.records().flatten())
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} rows of {}", self.rows(), list(self.names()))
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Table({self})")
    }
}
