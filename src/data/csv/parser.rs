//! The `csv` crate's engine, run on a piece of text into buffers that serve again for the next.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use super::lines::Lines;
use super::record::Record;
use super::separator::Separator;
use super::tidy::{is_line_end, runaway_quote, tidy};
use crate::data::table::{Cells, is_surely_trimmed};

/// Most cells are no longer than this.
const SHORT: usize = 32;

const WHOLE: &str = "text that was cut at ASCII characters";

/// A record whose cells are the parser's, from this index on.
pub type Parsed = Record<usize>;

pub struct Parser {
    engine: Reader,
    separator: Separator,
    tidied: Vec<u8>,
    /// The cells one after another, and `SHORT` or more bytes to spare.
    text: Vec<u8>,
    /// Where each cell starts in `text`, and where the last one ends.
    bounds: Vec<u32>,
    /// Where the engine reports the ends of cells, some at a time.
    ends: [usize; 256],
}

impl Parser {
    pub fn new(separator: Separator) -> Self {
        let mut engine = ReaderBuilder::new().delimiter(separator.byte()).build();
        // Once under way, it keeps a byte-order mark as text, as the search for quotes does.
        engine.read_record(b"\n", &mut [0], &mut [0]);
        let (tidied, text, bounds) = Default::default();
        Self { engine, separator, tidied, text, bounds, ends: [0; _] }
    }

    /// Passes each record that is not empty to `take`, for as long as that returns true. Returns
    /// the line of a quote that would swallow the rows after it.
    pub fn parse(
        &mut self,
        piece: Lines,
        mut take: impl FnMut(&Self, Parsed) -> bool,
    ) -> Option<usize> {
        let mut buffer = std::mem::take(&mut self.tidied);
        let mut rest = tidy(piece.text.as_bytes(), self.separator, &mut buffer);
        self.text.resize(self.text.len().max(rest.len() + SHORT), 0);
        self.bounds.clear();
        self.bounds.push(0);
        self.engine.set_line(piece.first as u64);
        // Such a quote takes a line end with it, unless the text has none at its end.
        let mut may_run_away = !piece.text.ends_with('\n');
        while let Some(record) = self.next_record(&mut rest) {
            may_run_away |= record.last_line > record.line;
            if record.extent > 0 && !take(self, record) {
                break;
            }
        }
        self.tidied = buffer;
        let quote = may_run_away.then(|| runaway_quote(piece.text.as_bytes(), self.separator));
        quote.flatten().map(|offset| piece.number_at(offset))
    }

    #[inline]
    fn next_record(&mut self, rest: &mut &[u8]) -> Option<Parsed> {
        // The engine would pass over empty lines too, but not tell where the record starts.
        while let [byte, after @ ..] = *rest
            && is_line_end(*byte)
        {
            self.engine.set_line(self.engine.line() + u64::from(*byte == b'\n'));
            *rest = after;
        }
        let (first, line) = (self.bounds.len() - 1, self.engine.line() as usize);
        let start = self.bounds[first] as usize;
        let mut end = start;
        let last_byte = loop {
            let (outcome, read, written, cells) =
                self.engine.read_record(rest, &mut self.text[end..], &mut self.ends);
            let bytes = rest.split_off(..read)?;
            end += written;
            self.push_bounds(start, cells);
            match outcome {
                ReadRecordResult::Record => break bytes.last(),
                ReadRecordResult::End => return None,
                _ => {}
            }
        };
        let len = self.bounds.len() - 1 - first;
        let extent = (1..=len).rfind(|count| !self.cell(first + count - 1).is_empty()).unwrap_or(0);
        let last_line = self.engine.line() as usize - usize::from(last_byte == Some(&b'\n'));
        Some(Record { cells: first, len, extent, line, last_line })
    }

    /// Notes the `count` cells that the engine just ended, in a record that begins at `start`.
    #[inline]
    fn push_bounds(&mut self, start: usize, count: usize) {
        let known = self.bounds.len();
        self.bounds.extend(self.ends[..count].iter().map(|end| (start + end) as u32));
        if self.separator == Separator::Blanks {
            // A run of blanks makes empty cells. A branch on each would often be mispredicted.
            let bounds = &mut self.bounds[known - 1..];
            let (mut last, mut previous) = (0, bounds[0]);
            for index in 1..bounds.len() {
                last += usize::from(bounds[index] != previous);
                previous = bounds[index];
                bounds[last] = previous;
            }
            self.bounds.truncate(known + last);
        }
    }

    /// Without the spaces around it.
    #[inline]
    fn cell(&self, index: usize) -> &[u8] {
        let cell = &self.text[self.bounds[index] as usize..self.bounds[index + 1] as usize];
        if is_surely_trimmed(cell) { cell } else { as_text(cell).trim().as_bytes() }
    }

    /// Whether `record` is the same as `other` but for empty cells.
    pub fn repeats(&self, record: &Parsed, other: &Record) -> bool {
        let cells = (0..record.extent).map(|column| self.cell(record.cells + column));
        cells.filter(|cell| !cell.is_empty()).eq(other.filled_cells().map(str::as_bytes))
    }

    /// The record with a copy of its cells.
    pub fn copy(&self, record: &Parsed) -> Record {
        let Record { cells: first, len, extent, line, last_line } = *record;
        let cells = (first..first + len).map(|index| as_text(self.cell(index))).collect();
        Record { cells, len, extent, line, last_line }
    }

    /// A trimmed copy of the first `width` columns of the records whose cells start at `firsts`.
    pub fn columns(&self, firsts: &[usize], width: usize) -> Vec<Cells> {
        let (text, all_bounds) = (&self.text[..], &self.bounds[..]);
        let mut gathered = vec![0; all_bounds[all_bounds.len() - 1] as usize + SHORT];
        let (mut bounds, mut len) = (Vec::with_capacity(firsts.len() * width + 1), 0);
        bounds.push(0);
        for column in 0..width {
            bounds.extend(firsts.iter().map(|first| {
                let cell = &all_bounds[first + column..][..2];
                let (start, size) = (cell[0] as usize, (cell[1] - cell[0]) as usize);
                // Copying a fixed length takes no call, and the next cell overwrites the excess.
                gathered[len..len + SHORT].copy_from_slice(&text[start..start + SHORT]);
                if size > SHORT {
                    gathered[len..len + size].copy_from_slice(&text[start..start + size]);
                }
                len += size;
                len as u32
            }));
        }
        gathered.truncate(len);
        Cells::new(String::from_utf8(gathered).expect(WHOLE), bounds).into_trimmed_runs(width)
    }
}

fn as_text(cells: &[u8]) -> &str {
    str::from_utf8(cells).expect(WHOLE)
}
