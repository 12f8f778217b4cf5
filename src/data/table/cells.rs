//! Many short texts in two allocations.

use std::ops::Range;

/// Consecutive cells of a column or of a row.
#[derive(Clone)]
pub struct Cells {
    /// The cells, one after another.
    text: String,
    /// Where each cell starts in `text`, and where the last one ends.
    bounds: Vec<u32>,
}

impl Cells {
    pub fn new(text: String, bounds: Vec<u32>) -> Self {
        Self { text, bounds }
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &str {
        &self.text[self.bounds[index] as usize..self.bounds[index + 1] as usize]
    }

    /// Where the cells at these `indices` are in [`bytes`](Self::bytes).
    #[inline]
    pub fn spans(&self, indices: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let bounds = self.bounds[indices.start..=indices.end].windows(2);
        bounds.map(|bounds| bounds[0] as usize..bounds[1] as usize)
    }

    #[inline]
    pub fn iter(&self, indices: Range<usize>) -> impl Iterator<Item = &str> {
        self.spans(indices).map(|span| &self.text[span])
    }

    /// Unicode has spaces of its own, so any text outside ASCII may.
    pub fn may_have_spaces(&self) -> bool {
        // Not stopping early lets this be vectorised.
        self.text.bytes().fold(false, |any, byte| any | !byte.is_ascii_graphic())
    }

    /// Without the spaces around each cell.
    pub fn trimmed(self) -> Self {
        let is_trimmed = |span| is_surely_trimmed(&self.bytes()[span]);
        if !self.may_have_spaces() || self.spans(0..self.len()).all(is_trimmed) {
            return self;
        }
        self.iter(0..self.len()).map(str::trim).collect()
    }

    /// Removes the last cell.
    pub fn pop(&mut self) {
        self.bounds.pop();
        self.text.truncate(self.bounds[self.len()] as usize);
    }
}

/// A quick test, which text that begins or ends outside ASCII fails.
#[inline]
pub fn is_surely_trimmed(cell: &[u8]) -> bool {
    matches!(cell, [] | [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~'])
}

impl<'a> FromIterator<&'a str> for Cells {
    fn from_iter<I: IntoIterator<Item = &'a str>>(cells: I) -> Self {
        let mut text = String::new();
        let ends = cells.into_iter().map(|cell| {
            text.push_str(cell);
            text.len() as u32
        });
        let bounds = [0].into_iter().chain(ends).collect();
        Self { text, bounds }
    }
}
