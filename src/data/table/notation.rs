//! Telling how a column's numbers and dates are written, from its cells and from what a model
//! remembers of its training table.

use super::{Column, Table};
use crate::data::cell::{
    Mark, Missing, Moment, Problem, date_orders, parse_number, read_date, read_number,
};
use crate::data::schema::{Reading, Schema};

/// This many cells that agree, or are not numbers, settle a column.
const ENOUGH: usize = 100;

/// All that it takes to read one of a column's cells.
#[derive(Clone, Copy)]
pub struct Notation<'a> {
    /// The table's, and the training table's.
    pub missing: [&'a Missing; 2],
    /// None if each cell must show its own.
    pub mark: Option<Mark>,
    pub unit: &'a str,
    pub day_first: Option<bool>,
}

impl Notation<'_> {
    pub fn is_missing(&self, cell: &str) -> bool {
        self.missing.iter().any(|missing| missing.matches(cell))
    }

    /// NaN if the number is a stand-in.
    fn unless_missing(&self, number: f64) -> f64 {
        if self.missing.iter().any(|missing| missing.has_number(number)) {
            f64::NAN
        } else {
            number
        }
    }

    /// NaN if the cell is missing.
    pub fn number(&self, cell: &str) -> Result<f64, Problem> {
        // Most cells are plain numbers, which need none of the checks below.
        if self.unit.is_empty()
            && (self.mark == Some(Mark::Point) || !cell.bytes().any(|byte| byte == b'.'))
            && let Some(number) = cell.parse().ok().filter(|number: &f64| number.is_finite())
        {
            return Ok(self.unless_missing(number));
        }
        if self.is_missing(cell) {
            return Ok(f64::NAN);
        }
        let number = read_number(cell, self.mark)?;
        if self.unless_missing(number.value).is_nan() {
            Ok(f64::NAN)
        } else {
            number.in_unit(self.unit)
        }
    }

    pub fn moment(&self, cell: &str) -> Result<Option<Moment>, Problem> {
        (!self.is_missing(cell)).then(|| read_date(cell, self.day_first)).transpose()
    }
}

impl Reading {
    /// Whether the day came first in training, if that holds for a `date` that is written so.
    /// Dates with points put the day first nearly everywhere.
    pub fn order_for(&self, date: &str) -> Option<bool> {
        self.day_first.filter(|&day_first| day_first || date.matches('.').count() < 2)
    }
}

/// What a column's own cells show.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    /// The only decimal mark that explains numbers such as 0.125 and 1,234.5.
    mark: Option<Mark>,
    is_mostly_numbers: bool,
    /// It has points as in 1.234, and no commas or numbers such as 987 to cast doubt on them.
    suggests_point: bool,
    day_first: Option<bool>,
}

impl Evidence {
    fn of<'a>(column: &Column, cells: impl Iterator<Item = &'a str> + Clone) -> Self {
        let (mut points, mut commas, mut words, mut doubts) = (0, 0, 0, 0);
        let has_marks = column.contains('.') || column.contains(',');
        for cell in cells.clone().take_while(|_| has_marks) {
            match [Mark::Point, Mark::Comma].map(|mark| parse_number(cell, mark).is_some()) {
                [true, false] => points += 1,
                [false, true] => commas += 1,
                [false, false] => words += 1,
                [true, true] => doubts += usize::from(cell.contains(',') || cell.len() == 3),
            }
            if points.max(commas).max(words) >= ENOUGH {
                break;
            }
        }
        let mark = if commas > points { Mark::Comma } else { Mark::Point };
        let has_order = |cell| matches!(date_orders(cell), [a, b] if a != b);
        // A sorted column may begin with many rows of 01/01.
        let mut previous = "";
        let changes = cells.filter(move |&cell| {
            let day = cell.split([' ', 'T']).next().unwrap_or(cell);
            std::mem::replace(&mut previous, day) != day
        });
        let may_have_order = column.contains('/') || column.contains('-') || has_marks;
        let day_first = (may_have_order && changes.clone().take(ENOUGH).any(has_order))
            .then(|| changes.map(date_orders).find(|[a, b]| a.is_some() != b.is_some()))
            .flatten();
        Self {
            mark: (points + commas > 0).then_some(mark),
            is_mostly_numbers: points + commas > words,
            suggests_point: has_marks && doubts == 0,
            day_first: day_first.map(|[day_first, _]| day_first.is_some()),
        }
    }
}

impl Table {
    pub(in crate::data) fn settle_notation(&mut self, day_first: Option<bool>) {
        let all = self.map_columns(|index| Evidence::of(&self.columns[index], self.present(index)));
        let is_shown = |mark| all.iter().any(|own| own.is_mostly_numbers && own.mark == Some(mark));
        let (points, commas) = (is_shown(Mark::Point), is_shown(Mark::Comma));
        self.shown_mark =
            (points != commas).then_some(if points { Mark::Point } else { Mark::Comma });
        // Semicolons are the custom where 1.234 is a thousand and more.
        let may_be_thousands = commas || self.dialect.separator == Some(';');
        for (column, own) in self.columns.iter_mut().zip(all) {
            let suggests_point = own.suggests_point && !may_be_thousands;
            column.evidence =
                Evidence { suggests_point, day_first: day_first.or(own.day_first), ..own };
        }
    }

    /// The cells of a column that are not missing.
    pub(in crate::data) fn present(&self, index: usize) -> impl Iterator<Item = &str> + Clone {
        self.columns[index].cells().filter(|cell| !self.dialect.missing.matches(cell))
    }

    /// How a column is written, by this table alone.
    pub(in crate::data) fn notation(&self, index: usize) -> Notation<'_> {
        let Evidence { mark, suggests_point, day_first, .. } = self.columns[index].evidence;
        let mark = self.dialect.mark.or(mark).or(self.shown_mark);
        let mark = mark.or(suggests_point.then_some(Mark::Point));
        let numbers = self.present(index).take(ENOUGH);
        let numbers = numbers.filter_map(|cell| parse_number(cell, mark.unwrap_or(Mark::Point)));
        let missing = &self.dialect.missing;
        // A zero or a stand-in is often written without the unit.
        let mut units: Vec<_> = numbers
            .filter(|n| !n.unit.is_empty() || (n.value != 0. && !missing.has_number(n.value)))
            .map(|number| number.unit)
            .collect();
        units.sort_unstable();
        let unit = units.get(units.len() / 2).copied().unwrap_or("");
        Notation { missing: [missing; 2], mark, unit, day_first }
    }

    /// How a column is written, given its `reading` in training. That settles what this table
    /// leaves open, unless there is a sign that it comes from another source.
    pub(in crate::data) fn notation_by<'a>(
        &'a self,
        index: usize,
        schema: &'a Schema,
        reading: &'a Reading,
    ) -> Notation<'a> {
        let (own, column) = (self.notation(index), &self.columns[index]);
        let is_same_source = self.dialect.separator.is_none_or(|own| schema.separator == Some(own));
        let mark = match reading.mark {
            Some(known) if self.dialect.mark.is_none() && is_same_source => {
                let shown = column.evidence.mark.or(self.shown_mark);
                shown.is_none_or(|shown| shown == known).then_some(known)
            }
            Some(Mark::Comma) if column.evidence.mark.or(self.shown_mark).is_none() => {
                self.dialect.mark
            }
            _ => own.mark,
        };
        let known_order = reading.order_for(self.present(index).next().unwrap_or(""));
        Notation {
            missing: [&self.dialect.missing, &schema.index().missing],
            mark,
            unit: reading.unit.as_deref().unwrap_or(own.unit),
            day_first: own.day_first.or(known_order),
        }
    }
}
