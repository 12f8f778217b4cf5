//! Numbers as people write them.

use crate::{Error, Result};

const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

/// The character before the decimals. The other one may group thousands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Point,
    Comma,
}

impl Mark {
    pub fn new(mark: char) -> Result<Self> {
        match mark {
            '.' => Ok(Self::Point),
            ',' => Ok(Self::Comma),
            _ => Err(Error::setting("decimal mark", format_args!("{mark:?}"), "'.' or ','")),
        }
    }

    /// The decimal mark, and the mark for thousands.
    pub fn characters(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Number {
    /// Finite. A percentage has been divided by 100.
    pub value: f64,
    /// `%` or a currency's sign.
    pub unit: Option<char>,
}

/// Whether it is a number with either decimal mark.
pub fn is_number(cell: &str) -> bool {
    parse(cell, Mark::Point).is_some() || parse(cell, Mark::Comma).is_some()
}

pub fn parse(cell: &str, mark: Mark) -> Option<Number> {
    if cell.starts_with(char::is_alphabetic) || cell.ends_with(char::is_alphabetic) {
        return None;
    }
    let plain = match mark {
        Mark::Comma if cell.contains('.') => None,
        Mark::Comma if cell.contains(',') => cell.replace(',', ".").parse().ok(),
        _ => cell.parse().ok(),
    };
    let number = plain.map(|value| Number { value, unit: None });
    number.or_else(|| parse_formatted(cell, mark)).filter(|number| number.value.is_finite())
}

/// Such as `-$1,234.50`, `(12)`, `1 234,5 €` or `12%`.
fn parse_formatted(cell: &str, mark: Mark) -> Option<Number> {
    let bracketed = cell.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let (outer_minus, rest) = bracketed.map_or_else(|| strip_sign(cell), |rest| (true, rest));
    let (unit, rest) = strip_unit(rest);
    let (decimal, thousands) = mark.characters();
    // Accounts put the minus last. Without decimals, 2- is more likely a grade.
    let (negative, rest) = match rest.strip_suffix('-') {
        _ if outer_minus => (true, rest),
        Some(rest) if rest.contains(decimal) => (true, rest),
        _ => strip_sign(rest),
    };

    let (whole, decimals) = rest.split_once(decimal).unwrap_or((rest, ""));
    let groups = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’']);
    let is_grouped = groups.clone().nth(1).is_some();
    let is_valid = |(index, group): (usize, &str)| {
        let has_length = match index {
            0 => !is_grouped || ((1..=3).contains(&group.len()) && !group.starts_with('0')),
            _ => group.len() == 3,
        };
        has_length && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    if !groups.clone().enumerate().all(is_valid) {
        return None;
    }
    let exponent = if unit == Some('%') { "e-2" } else { "" };
    let value: f64 = groups.chain([".", decimals, exponent]).collect::<String>().parse().ok()?;
    Some(Number { value: if negative { -value } else { value }, unit })
}

/// Whether there was a minus, and the rest.
fn strip_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix(['-', '−', '–']) {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn strip_unit(text: &str) -> (Option<char>, &str) {
    if let Some(rest) = text.strip_prefix(CURRENCIES) {
        (text.chars().next(), rest.trim_start())
    } else if let Some(rest) = text.strip_suffix(CURRENCIES).or_else(|| text.strip_suffix('%')) {
        (text.chars().next_back(), rest.trim_end())
    } else {
        (None, text)
    }
}
