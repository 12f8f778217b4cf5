//! Reading a table's cells by a schema.

use ndarray::{Array1, Array2};

use super::{DatePart, Encoded, Field, MISSING, Matching, Role, Schema, Surprise, UNSEEN};
use crate::data::cell::{Lookup, Missing, Problem, word_buckets};
use crate::data::parallel;
use crate::data::table::{BLOCK_ROWS, Notation, Table};
use crate::error::Result;

/// A schema in the form that is quick to look things up in.
#[derive(Clone)]
pub struct Index {
    pub names: Lookup,
    pub missing: Missing,
    /// For each field; empty unless it has categories.
    categories: Vec<Lookup>,
    /// Whether there are several columns of dates, and so may be gaps.
    has_gaps: bool,
}

impl Schema {
    pub(in crate::data) fn index(&self) -> &Index {
        self.index.get_or_init(|| Index {
            names: Lookup::of_names(self.columns().map(|(name, _)| name)),
            missing: self.missing.as_ref().map(Missing::new).unwrap_or_default(),
            categories: self.fields.iter().map(|field| Lookup::new(field.hashes())).collect(),
            has_gaps: self.columns().filter(|(_, role)| matches!(role, Role::Date(_))).count() > 1,
        })
    }

    /// The rows of `table` as a matrix `[rows, inputs]` that any network can learn from.
    ///
    /// It has each number, with NaN for a missing one, the parts of each date, and a 0 or 1 for
    /// each of a column's 100 commonest categories. It has no room for rarer ones or for free text,
    /// which estimators read as well.
    ///
    /// Columns are matched by name in any order, and others are ignored. Names and categories that
    /// have no exact match may differ in case and spacing. If either table has no header, the
    /// columns are matched by position, and the target may be absent.
    ///
    /// # Errors
    /// If a column is missing, a cell cannot be of its column's kind or is ambiguous, or the matrix
    /// would not fit in memory.
    pub fn encode(&self, table: &Table) -> Result<Array2<f64>> {
        self.dense(&self.read(table)?, self.inputs())
    }

    /// For each row of `table`, the number of the first one that a model cannot tell it from. See
    /// [`copies`](crate::data::copies).
    ///
    /// # Errors
    /// As [`encode`](Self::encode).
    pub fn copies(&self, table: &Table) -> Result<Vec<usize>> {
        Ok(self.read(table)?.copies())
    }

    /// One row for each of the table's. An error is for the first bad cell in the file.
    pub(crate) fn read(&self, table: &Table) -> Result<Encoded> {
        let columns = self.columns_in(table)?;
        let blocks = parallel::map(table.work(), (0..table.rows()).step_by(BLOCK_ROWS), |first| {
            let mut encoder = Encoder::new(self);
            for row in first..table.rows().min(first + BLOCK_ROWS) {
                encoder.push_row(table, &columns, row, |_, _| {})?;
            }
            Ok(encoder.rows)
        });
        blocks.into_iter().try_fold(Encoded::default(), |mut all, block: Result<_>| {
            all.append(block?);
            Ok(all)
        })
    }

    pub(super) fn columns_in<'a>(&'a self, table: &'a Table) -> Result<Vec<Source<'a>>> {
        let source = |(field, column): (usize, usize)| {
            let notation = table.notation_by(column, self, &self.fields[field].reading);
            Source { field, column, notation }
        };
        Ok(table.positions(self, Role::is_read)?.into_iter().map(source).collect())
    }

    /// The target's field, and its column in `table`.
    pub(super) fn target_in(&self, table: &Table) -> Result<(&Field, usize)> {
        let (field, column) = table.positions(self, |role| *role == Role::Target)?[0];
        Ok((&self.fields[field], column))
    }

    /// The target as numbers, with NaN where a row has none.
    pub(crate) fn amounts(&self, table: &Table) -> Result<Array1<f64>> {
        let (field, column) = self.target_in(table)?;
        let notation = table.notation_by(column, self, &field.reading);
        Ok(table.read_column(column, |cell| notation.number(cell))?.into())
    }

    /// The target as labels, in the spellings of the `known` classes if there are any yet.
    pub(crate) fn labels<'a>(
        &self,
        table: &'a Table,
        known: &'a [String],
    ) -> Result<Vec<Option<&'a str>>> {
        let (field, column) = self.target_in(table)?;
        if known.is_empty() {
            return table.labels_at(column);
        }
        let notation = table.notation_by(column, self, &field.reading);
        let matching = Matching::of(known.iter().map(String::as_str));
        let classes = Lookup::new(known.iter().map(|label| matching.hashes(label)));
        table.read_column(column, |cell| {
            Ok(match code(cell, &notation, &classes, matching)?.0 {
                MISSING => None,
                UNSEEN => Some(cell),
                class => Some(&*known[class as usize]),
            })
        })
    }
}

/// The column of a table that holds a field.
pub struct Source<'a> {
    field: usize,
    pub column: usize,
    notation: Notation<'a>,
}

/// Takes cells in the order of the fields that are read.
pub struct Encoder<'a> {
    schema: &'a Schema,
    pub rows: Encoded,
    /// The date in each field of the current row, if gaps need it.
    days: Vec<f64>,
}

impl<'a> Encoder<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        Self { schema, rows: Encoded::default(), days: Vec::new() }
    }

    /// Passes the column of each cell that is unlike the training table's to `note`.
    pub fn push_row(
        &mut self,
        table: &Table,
        columns: &[Source],
        row: usize,
        mut note: impl FnMut(usize, Surprise),
    ) -> Result<()> {
        for &Source { field, column, ref notation } in columns {
            let outcome = self.push(field, table.columns[column].cell(row), notation);
            let surprise = outcome.map_err(|problem| table.bad_cell(row, column, problem))?;
            surprise.into_iter().for_each(|surprise| note(column, surprise));
        }
        self.rows.rows += 1;
        Ok(())
    }

    pub fn push(
        &mut self,
        field: usize,
        cell: &str,
        notation: &Notation,
    ) -> Result<Option<Surprise>, Problem> {
        let Field { role, reading, .. } = &self.schema.fields[field];
        let missing = reading.is_complete.then_some(Surprise::Missing);
        let number = match role {
            Role::Date(parts) => self.push_date(field, parts, cell, notation)?,
            Role::Categories(_) => {
                let categories = &self.schema.index().categories[field];
                let (code, surprise) = code(cell, notation, categories, reading.matching)?;
                self.rows.codes.push(code);
                return Ok(if code == MISSING { missing } else { surprise });
            }
            Role::Words(most) => {
                let words = (!notation.is_missing(cell)).then(|| word_buckets(cell));
                self.rows.push_words(words.iter().flatten().copied().take(*most));
                let too_long = |words: Vec<_>| (words.len() > *most).then_some(Surprise::TooLong);
                return Ok(words.map_or(missing, too_long));
            }
            _ => notation.number(cell).inspect(|&number| self.rows.numbers.push(number))?,
        };
        let is_far = reading.bounds.is_some_and(|(low, high)| number < low || number > high);
        Ok(if number.is_nan() { missing } else { is_far.then_some(Surprise::OutOfRange) })
    }

    /// Returns the date in days.
    fn push_date(
        &mut self,
        field: usize,
        parts: &[DatePart],
        cell: &str,
        notation: &Notation,
    ) -> Result<f64, Problem> {
        let offset = self.schema.fields[field].reading.offset;
        let moment = notation.moment(cell)?.map(|moment| moment.on_clock(offset));
        if moment.is_some_and(|moment| !moment.has_date && parts.contains(&DatePart::Time)) {
            return Err("wanted a date, as the column's other cells have".into());
        }
        let days = moment.map_or(f64::NAN, |moment| moment.days());
        if self.schema.index().has_gaps {
            self.days.resize(self.schema.fields.len(), f64::NAN);
            self.days[field] = days;
        }
        // A sine and its cosine together take no longer than one of them.
        let (mut day, mut year) = (None, None);
        for &part in parts {
            self.rows.numbers.push(match (part, moment) {
                (_, None) | (DatePart::Time, _) => days,
                (DatePart::Since(other), _) => days - self.days[other],
                (DatePart::DaySine, Some(moment)) => day.insert(moment.day_cycle()).0,
                (DatePart::YearSine, Some(moment)) => year.insert(moment.year_cycle()).0,
                (DatePart::DayCosine, Some(at)) => day.unwrap_or_else(|| at.day_cycle()).1,
                (DatePart::YearCosine, Some(at)) => year.unwrap_or_else(|| at.year_cycle()).1,
                (_, Some(moment)) => moment.part(part),
            });
        }
        Ok(days)
    }
}

/// A cell's index among the `categories`, [`MISSING`] or [`UNSEEN`].
fn code(
    cell: &str,
    notation: &Notation,
    categories: &Lookup,
    matching: Matching,
) -> Result<(u32, Option<Surprise>), Problem> {
    // What was a category in training is one now, even if it is spelled NA.
    let [own, _] = notation.missing;
    let is_missing =
        if matching == Matching::Format1 { own.matches(cell) } else { own.is_given(cell) };
    if let Some(code) = categories.exact(cell).filter(|_| !is_missing) {
        return Ok((code as u32, None));
    }
    if notation.is_missing(cell) || notation.missing.iter().any(|words| words.is_number_in(cell)) {
        return Ok((MISSING, None));
    }
    Ok(match categories.alike(cell, matching)? {
        Some(code) => (code as u32, Some(Surprise::OtherSpelling)),
        None => (UNSEEN, Some(Surprise::Unseen)),
    })
}
