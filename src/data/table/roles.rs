//! Which columns a model takes as numbers or as categories, and which would teach it nothing.

use std::cmp::Reverse;

use super::column::Counts;
use super::kind::{FEW, Values, count_distinct};
use super::spelling::folded;
use super::{Column, Kind, Table};
use crate::Result;
use crate::data::{LeftOut, Role};

/// Each category is an input, and rarer ones than these would add more time than knowledge.
const MAX_CATEGORIES: usize = 100;

impl Table {
    /// What a column is to a model that does not predict it.
    pub(super) fn role(&self, index: usize) -> Result<Role> {
        let column = &self.columns[index];
        if let Some(Kind::LeftOut(reason)) = column.kind {
            return Ok(Role::LeftOut(reason));
        }
        let (rows, is_key) = (column.rows(), self.is_named_as_key(index));
        let values = self.values(index).or_else(|bad_cell| {
            // Keys such as 1001 and 1001b are no numbers with a bad cell.
            let keys = (is_key && column.kind.is_none()).then(|| column.counts());
            keys.filter(|keys| 2 * keys.len() > rows).map(Values::Text).ok_or(bad_cell)
        })?;
        let reason = match &values {
            _ if column.kind.is_some() => None,
            Values::Numbers => why_not_numbers(column, is_key, index == 0),
            Values::Text(counts) => why_not_categories(column, counts),
        };
        Ok(match (reason, values) {
            (Some(reason), _) => Role::LeftOut(reason),
            (None, Values::Numbers) => Role::Number,
            (None, Values::Text(counts)) => categories(column, counts),
        })
    }

    /// The kind that gives any of a column's rows the role that they have among all.
    pub(super) fn kind(&self, index: usize) -> Kind {
        self.columns[index].kind.unwrap_or_else(|| match self.role(index) {
            Ok(Role::Categories(_)) => Kind::Category,
            Ok(Role::LeftOut(reason)) => Kind::LeftOut(reason),
            // A bad cell is left for the call that needs it to report.
            _ => Kind::Number,
        })
    }

    /// Such as `id`, `Customer ID`, `PassengerId`, or no name above the first column.
    pub(super) fn is_named_as_key(&self, index: usize) -> bool {
        let name = &self.columns[index].name;
        let lower = name.to_lowercase();
        let last_word = lower.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or("");
        let is_camel_case = ["Id", "ID"].iter().any(|end| {
            name.strip_suffix(end).is_some_and(|rest| rest.ends_with(char::is_lowercase))
        });
        let names =
            ["#", "index", "key", "no", "no.", "nr", "row", "rowid", "rownames", "unnamed: 0"];
        let is_unnamed = index == 0 && *name == Column::default_name(0);
        self.has_header
            && (last_word == "id" || is_camel_case || is_unnamed || names.contains(&&*lower))
    }
}

/// The most frequent categories, sorted.
fn categories(column: &Column, spellings: Counts) -> Role {
    let mut counts = Counts::default();
    for (category, count) in column.usual_spellings(spellings, folded).into_values() {
        *counts.entry(category).or_default() += count;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable_by_key(|&(category, count)| (Reverse(count), category));
    counts.truncate(MAX_CATEGORIES);
    counts.sort_unstable();
    if counts.is_empty() {
        return Role::LeftOut(LeftOut::Empty);
    }
    Role::Categories(counts.into_iter().map(|(category, _)| category.to_owned()).collect())
}

fn why_not_numbers(column: &Column, is_key: bool, is_first: bool) -> Option<LeftOut> {
    let Some(first) = column.present().next() else { return Some(LeftOut::Empty) };
    let first = column.number(first);
    if column.cells().all(|cell| column.number(cell) == first) {
        return Some(LeftOut::Constant);
    }
    let numbers = (is_key || is_first).then(|| column.numbers())?;
    if numbers.iter().any(|number| number.fract() != 0.) {
        return None;
    }
    let (rows, distinct) = (column.rows(), count_distinct(&numbers));
    // Row numbers, in any order and perhaps with some rows removed.
    let counts_rows = rows >= 10
        && distinct == rows
        && numbers.iter().all(|number| (0.0..=1.5 * rows as f64).contains(number));
    (counts_rows || (is_key && 2 * distinct > rows)).then_some(LeftOut::Identifier)
}

fn why_not_categories(column: &Column, counts: &Counts) -> Option<LeftOut> {
    let (distinct, present) = (counts.len(), counts.values().sum::<usize>());
    let words = || counts.keys().map(|cell| cell.split_whitespace().count()).sum::<usize>();
    let seen_once = counts.values().filter(|&&count| count == 1).count();
    if distinct == 1 {
        (present == column.rows()).then_some(LeftOut::Constant)
    } else if seen_once >= (distinct / 3).max(3)
        && column.may_have_spaces()
        && words() >= 4 * distinct
    {
        Some(LeftOut::FreeText)
    } else {
        (distinct == present || distinct > FEW.max(present / 2)).then_some(LeftOut::Identifier)
    }
}
