//! Cells that hold no value.

use super::{Number, read_number, usual_key};

fn is_usual(cell: &str) -> bool {
    matches!(cell, "NA" | "N/A" | "n/a" | "#N/A" | "NaN" | "nan" | "NAN" | "NULL" | "null" | "?")
}

/// The words that stand in for a missing value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Missing {
    /// The user's, which replace the usual ones.
    pub given: Option<Vec<String>>,
    /// Those of them that are numbers, such as -999, which another file may write as -999.0.
    numbers: Vec<f64>,
}

impl Missing {
    pub fn new(words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let words: Vec<_> = words.into_iter().map(|word| word.as_ref().trim().to_owned()).collect();
        let numbers = words.iter().filter_map(|word| match read_number(word, None) {
            Ok(Number { value, unit: "" }) => Some(value),
            _ => None,
        });
        let numbers = numbers.collect();
        Self { given: Some(words), numbers }
    }

    pub fn matches(&self, cell: &str) -> bool {
        self.is_given(cell) || (self.given.is_none() && is_usual(cell))
    }

    /// Whether the cell is empty or one of the user's words, and so is missing beyond doubt.
    pub fn is_given(&self, cell: &str) -> bool {
        cell.is_empty() || self.given.iter().flatten().any(|word| word == cell)
    }

    #[inline]
    pub fn has_number(&self, number: f64) -> bool {
        self.numbers.contains(&number)
    }

    /// Whether a cell among categories is another spelling of a number that stands in.
    pub fn is_number_in(&self, cell: &str) -> bool {
        self.numbers.iter().any(|number| number.to_string() == usual_key(cell))
    }
}
