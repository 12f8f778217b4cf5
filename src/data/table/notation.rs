//! Telling from a table's cells how its numbers are written.

use super::number::{Mark, Number, parse};
use super::{Column, Table};

/// This many cells that agree or are not numbers settle a column.
const ENOUGH: usize = 100;

/// How a column's numbers are written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Notation {
    /// None if the table does not show it.
    mark: Option<Mark>,
    unit: Option<char>,
}

/// Why a cell gives no number.
#[derive(Clone, Copy, PartialEq)]
pub enum Problem {
    NotANumber,
    /// Its values with a decimal point and with a decimal comma.
    Ambiguous(f64, f64),
    OtherUnit,
}

impl Notation {
    /// The decimal mark, if with it a cell of bare digits is simply that number.
    pub fn plain_mark(self) -> Option<u8> {
        self.mark.filter(|_| self.unit != Some('%')).map(|mark| mark.characters().0 as u8)
    }

    pub fn read(self, cell: &str) -> Result<f64, Problem> {
        let number = match self.mark {
            Some(mark) => parse(cell, mark),
            None => match (parse(cell, Mark::Point), parse(cell, Mark::Comma)) {
                (Some(a), Some(b)) if a != b => return Err(Problem::Ambiguous(a.value, b.value)),
                (point, comma) => point.or(comma),
            },
        };
        let Number { value, unit } = number.ok_or(Problem::NotANumber)?;
        // Among percentages, a bare 13 could be 13% or 1300%. Among prices it is a price.
        let is_in_unit = match (unit, self.unit) {
            (Some('%'), None) | (None, Some('%')) => value == 0.,
            (Some(own), Some(usual)) => own == usual,
            _ => true,
        };
        if is_in_unit { Ok(value) } else { Err(Problem::OtherUnit) }
    }
}

/// What a column's cells say about the decimal mark.
#[derive(Default)]
struct Evidence {
    has_marks: bool,
    /// Numbers that only a decimal point explains, such as 0.125 and 1,234.5.
    points: usize,
    commas: usize,
    /// Numbers such as 1,234.
    unclear_commas: usize,
    /// Numbers such as 987, beside which 1.234 may well be a larger one.
    hundreds: usize,
    words: usize,
}

impl Evidence {
    fn of(column: &Column) -> Self {
        let mut evidence = Self { has_marks: column.has_marks(), ..Self::default() };
        if !evidence.has_marks {
            return evidence;
        }
        for cell in column.present() {
            let is_number = |mark| parse(cell, mark).is_some();
            let fits = if fits_either_mark(cell) {
                (true, true)
            } else {
                (is_number(Mark::Point), is_number(Mark::Comma))
            };
            match fits {
                (true, false) => evidence.points += 1,
                (false, true) => evidence.commas += 1,
                (false, false) => evidence.words += 1,
                _ if cell.contains(',') => evidence.unclear_commas += 1,
                _ => evidence.hundreds += usize::from(cell.len() == 3),
            }
            if evidence.points.max(evidence.commas).max(evidence.words) >= ENOUGH {
                break;
            }
        }
        evidence
    }

    fn mark(&self) -> Option<Mark> {
        let mark = if self.commas > self.points { Mark::Comma } else { Mark::Point };
        (self.points + self.commas > 0).then_some(mark)
    }
}

/// A quick test for cells such as 12 and -12.345, which may fill a column without settling it.
fn fits_either_mark(cell: &str) -> bool {
    let are_digits = |bytes: &[u8]| bytes.iter().all(u8::is_ascii_digit);
    match cell.strip_prefix('-').unwrap_or(cell).as_bytes() {
        &[b'1'..=b'9', ref whole @ .., b'.' | b',', a, b, c] => {
            whole.len() < 3 && are_digits(whole) && are_digits(&[a, b, c])
        }
        digits => !digits.is_empty() && are_digits(digits),
    }
}

impl Table {
    /// Gives each column the `given` decimal mark, or the one that its own numbers show, or the one
    /// that the other columns agree on.
    pub(in crate::data) fn settle_notation(&mut self, given: Option<Mark>, has_semicolons: bool) {
        let evidence = self.map_columns(|index| Evidence::of(&self.columns[index]));
        let is_shown = |mark| {
            evidence
                .iter()
                .any(|own| own.mark() == Some(mark) && own.points + own.commas > own.words)
        };
        let shown = (is_shown(Mark::Point), is_shown(Mark::Comma));
        for (column, own) in self.columns.iter_mut().zip(&evidence) {
            let usual = match shown {
                _ if !own.has_marks => Some(Mark::Point),
                (true, false) => Some(Mark::Point),
                (false, true) => Some(Mark::Comma),
                // Semicolons are the custom where 1.234 is a thousand and more.
                (false, false) if !has_semicolons && own.unclear_commas + own.hundreds == 0 => {
                    Some(Mark::Point)
                }
                _ => None,
            };
            let mark = given.or(own.mark()).or(usual);
            column.notation =
                Notation { mark, unit: usual_unit(column, mark.unwrap_or(Mark::Point)) };
        }
    }
}

/// The unit of most of a column's first numbers.
fn usual_unit(column: &Column, mark: Mark) -> Option<char> {
    let numbers = column.present().take(ENOUGH).filter_map(|cell| parse(cell, mark));
    let mut units: Vec<_> =
        numbers.filter(|n| n.value != 0. || n.unit.is_some()).map(|n| n.unit).collect();
    units.sort_unstable();
    units.get(units.len() / 2).copied().flatten()
}
