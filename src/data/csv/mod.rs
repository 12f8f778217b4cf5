//! Reading delimited text.
//!
//! `separator` picks the separator that makes the first lines rectangular, and `start` finds the
//! table among them. Then `rows` has each thread take the text from the `source` piece by piece,
//! and pass it through its own `parser`, which is the `csv` crate's engine.

mod lines;
mod parser;
mod record;
mod rows;
mod sample;
mod separator;
mod source;
mod start;
mod tidy;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::table::{Kind, Mark, Missing};
use super::{LeftOut, Table};
use crate::error::in_file;
use crate::{Error, Result};
use separator::Separator;
use source::{Source, check_size};

const MAX_COLUMNS: usize = 100_000;

/// Options for reading a [`Table`], for the files that do not speak for themselves.
///
/// [`Table::read`] uses the defaults, and its errors name the option that is needed.
///
/// ```
/// use feedforward::data::CsvReader;
///
/// let text = "Harvest of 2024\n\nfield;tonnes\nnorth;1,250\nsouth;-\n";
/// let table = CsvReader::new().decimal(',').missing(["-"]).parse(text)?;
/// assert_eq!(table.numbers("tonnes")?[0], 1.25);
/// assert!(table.numbers("tonnes")?[1].is_nan());
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct CsvReader {
    encoding: Option<String>,
    separator: Option<char>,
    decimal: Option<char>,
    skip_lines: Option<usize>,
    header: Option<bool>,
    missing: Arc<Missing>,
    kinds: Vec<(String, Kind)>,
}

impl CsvReader {
    /// With the defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The encoding of a file without a byte-order mark, by a label of the WHATWG Encoding
    /// Standard, such as `windows-1252`, `shift_jis` or `utf-16le`. Default: UTF-8.
    pub fn encoding(self, label: &str) -> Self {
        Self { encoding: Some(label.to_owned()), ..self }
    }

    /// The ASCII character between cells; a space stands for any run of spaces and tabs. Default:
    /// whichever of comma, semicolon, tab, `|` and space makes the table rectangular.
    pub fn separator(self, separator: char) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// The decimal mark, `.` or `,`. The other may group thousands. Default: as the numbers show.
    pub fn decimal(self, mark: char) -> Self {
        Self { decimal: Some(mark), ..self }
    }

    /// Starts the table after exactly this many lines. Default: after any title.
    pub fn skip_lines(self, lines: usize) -> Self {
        Self { skip_lines: Some(lines), ..self }
    }

    /// Whether the table's first row holds names. Default: if it is unlike the rows below.
    pub fn header(self, header: bool) -> Self {
        Self { header: Some(header), ..self }
    }

    /// The words that, like an empty cell, mean that a value is missing. They replace the default:
    /// `NA`, `N/A`, `n/a`, `#N/A`, `NaN`, `nan`, `NAN`, `NULL`, `null` and `?`.
    pub fn missing(self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { missing: Arc::new(Missing::new(words)), ..self }
    }

    /// Has models take this column as categories, even if it looks like numbers or identifiers,
    /// and with each spelling its own.
    pub fn categories(self, column: &str) -> Self {
        self.kind(column, Kind::Verbatim)
    }

    /// Has models take this column as numbers, even if it looks like identifiers.
    pub fn numbers(self, column: &str) -> Self {
        self.kind(column, Kind::Number)
    }

    /// Has models leave this column out.
    pub fn ignore(self, column: &str) -> Self {
        self.kind(column, Kind::LeftOut(LeftOut::Ignored))
    }

    fn kind(mut self, column: &str, kind: Kind) -> Self {
        self.kinds.push((column.to_owned(), kind));
        self
    }

    /// Reads a file.
    ///
    /// # Errors
    /// If it cannot be read, and as [`parse`](Self::parse).
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Table> {
        let path = path.as_ref();
        let mut table = in_file(path, || {
            let mut file = File::open(path)?;
            check_size(file.metadata()?.len())?;
            self.read_from(&mut file)
        })?;
        table.path = Some(path.to_owned());
        Ok(table)
    }

    /// Reads the contents of a file.
    ///
    /// # Errors
    /// If an option is invalid; if the bytes are not text in the encoding, hold no rows, rows of
    /// different lengths or a quote that is not closed; if the separator, the start or the header
    /// is ambiguous; or beyond 2 GiB, 16 MiB in a line or 100,000 columns.
    pub fn parse(&self, contents: impl AsRef<[u8]>) -> Result<Table> {
        let mut contents = contents.as_ref();
        check_size(contents.len() as u64)?;
        self.read_from(&mut contents)
    }

    fn read_from(&self, input: &mut (dyn Read + Send)) -> Result<Table> {
        let separator = self.separator.map(Separator::new).transpose()?;
        let mark = self.decimal.map(Mark::new).transpose()?;
        let encoding = self.encoding.as_deref().unwrap_or("utf-8");
        let source = Source::new(input, encoding, self.skip_lines.unwrap_or(0))?;

        let sample = separator::choose(source.lines().head(), separator, &self.missing)?;
        let start = start::find(&sample, self.header, self.skip_lines.is_none())?;
        let mut table = rows::read(source, &sample, start, &self.missing)?;
        table.settle_notation(mark, sample.separator == Separator::Byte(b';'));
        table.drop_totals();
        for (column, kind) in &self.kinds {
            table.set_kind(column, *kind)?;
        }
        Ok(table)
    }
}

fn no_rows() -> Error {
    Error::Empty { what: "rows of data" }
}
