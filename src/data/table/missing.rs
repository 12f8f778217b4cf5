//! Cells that hold no value.

use super::is_number;

/// The words that mean that a value is missing.
#[derive(Clone, Debug, PartialEq)]
pub struct Missing {
    words: Vec<String>,
    /// Rules out most cells at once.
    is_first_byte: [bool; 256],
    /// Whether one is a number, such as -999.
    pub(super) has_numbers: bool,
}

impl Missing {
    pub fn new(words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let words: Vec<_> = words.into_iter().map(|word| word.as_ref().trim().to_owned()).collect();
        let mut is_first_byte = [false; 256];
        for byte in words.iter().filter_map(|word| word.bytes().next()) {
            is_first_byte[usize::from(byte)] = true;
        }
        Self { has_numbers: words.iter().any(|word| is_number(word)), words, is_first_byte }
    }

    #[inline]
    pub fn matches(&self, cell: &str) -> bool {
        cell.bytes().next().is_none_or(|first| {
            self.is_first_byte[usize::from(first)] && self.words.iter().any(|word| word == cell)
        })
    }
}

impl Default for Missing {
    fn default() -> Self {
        Self::new(["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "?"])
    }
}
