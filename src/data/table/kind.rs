//! Telling numbers from text, and classes from amounts.

use super::column::Counts;
use super::notation::Problem;
use super::{Column, Table};
use crate::data::LeftOut;
use crate::{Error, Result};

/// More distinct values than this are not a short list of choices.
pub const FEW: usize = 20;

/// What the cells of a column that are not missing hold.
pub enum Values<'a> {
    Numbers,
    Text(Counts<'a>),
}

/// What a column is to be taken for, whatever it looks like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Number,
    Category,
    /// Categories in which every spelling is its own.
    Verbatim,
    LeftOut(LeftOut),
}

impl Table {
    /// Whether a column looks like classes to tell apart rather than amounts to estimate.
    ///
    /// Text is classes. So are two distinct numbers, and up to 20 whole numbers with five or more
    /// rows each on average.
    ///
    /// # Errors
    /// If there is no such column, it is numbers but for a bad cell, or it is text that seldom
    /// repeats, which is neither.
    pub fn holds_classes(&self, column: &str) -> Result<bool> {
        let index = self.position(column)?;
        let column = &self.columns[index];
        if column.is_set_to_text() {
            return Ok(true);
        }
        let counts = match self.values(index)? {
            Values::Text(counts) => counts,
            Values::Numbers => {
                let numbers = column.numbers();
                let distinct = count_distinct(&numbers);
                let are_codes = numbers.iter().all(|number| number.fract() == 0.)
                    && distinct <= FEW.min(numbers.len() / 5);
                return Ok(column.kind != Some(Kind::Number) && (distinct == 2 || are_codes));
            }
        };
        let (distinct, present) = (counts.len(), counts.values().sum::<usize>());
        if distinct <= FEW.max(present / 2) {
            return Ok(true);
        }
        Err(self.locate(Error::Incompatible(format!(
            "the column {:?} is text with {distinct} different values in {present} rows, so neither \
             numbers nor classes: choose another, or set the option `categories` for it",
            column.name
        ))))
    }

    /// An error if the column is numbers but for a bad cell.
    pub(super) fn values(&self, index: usize) -> Result<Values<'_>> {
        let column = &self.columns[index];
        if column.is_set_to_text() {
            return Ok(Values::Text(column.counts()));
        }
        let Err((row, problem)) = column.read_numbers(0..column.rows(), drop) else {
            return Ok(Values::Numbers);
        };
        let counts = (column.kind != Some(Kind::Number)).then(|| column.counts());
        let text = counts.filter(|counts| is_text(column, counts)).map(Values::Text);
        text.ok_or_else(|| self.bad_cell(row, index, problem))
    }
}

impl Column {
    fn is_set_to_text(&self) -> bool {
        matches!(self.kind, Some(Kind::Category | Kind::Verbatim))
    }
}

/// Whether a column with some words is text, and not numbers with bad cells.
fn is_text(column: &Column, counts: &Counts) -> bool {
    let is_word = |cell| column.notation.read(cell) == Err(Problem::NotANumber);
    let present: usize = counts.values().sum();
    // So many different words rule out both cases below, and a column of keys has millions.
    let enough = (present / 10).max(9) + 1;
    let word_counts = counts.iter().filter(|(cell, _)| is_word(cell)).take(enough);
    let (words, distinct_words) =
        word_counts.fold((0, 0), |(all, distinct), (_, count)| (all + count, distinct + 1));
    let numbers = present - words;
    let distinct_numbers = counts.len() - distinct_words;
    // Typing errors are rare, and stand-ins such as "-" are a few words among many numbers.
    let are_rare = words <= numbers && words <= (numbers / 10).max(9);
    let are_stand_ins = distinct_numbers > FEW && distinct_numbers >= 10 * distinct_words;
    !are_rare && !are_stand_ins
}

pub fn count_distinct(numbers: &[f64]) -> usize {
    let mut sorted = numbers.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.dedup();
    sorted.len()
}
