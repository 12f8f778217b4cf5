//! Many short texts in two allocations.

use std::ops::Range;
use std::sync::Arc;

/// Consecutive cells of a column or of a row.
#[derive(Clone)]
pub struct Cells {
    /// Shared by the columns of one piece of a file.
    store: Arc<Store>,
    own: Range<usize>,
}

struct Store {
    /// The cells, one after another.
    text: String,
    /// Where each cell starts in `text`, and where the last one ends.
    bounds: Vec<u32>,
}

impl Cells {
    pub fn new(text: String, bounds: Vec<u32>) -> Self {
        Self { own: 0..bounds.len() - 1, store: Arc::new(Store { text, bounds }) }
    }

    pub fn len(&self) -> usize {
        self.own.len()
    }

    #[inline]
    fn bounds(&self) -> &[u32] {
        &self.store.bounds[self.own.start..=self.own.end]
    }

    /// The text of these cells.
    pub fn bytes(&self) -> &[u8] {
        &self.all_bytes()[self.bounds()[0] as usize..self.bounds()[self.len()] as usize]
    }

    /// The text that they are part of.
    #[inline]
    pub fn all_bytes(&self) -> &[u8] {
        self.store.text.as_bytes()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &str {
        &self.store.text[self.bounds()[index] as usize..self.bounds()[index + 1] as usize]
    }

    /// Where the cells at these `indices` are in [`all_bytes`](Self::all_bytes).
    #[inline]
    pub fn spans(&self, indices: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let bounds = self.bounds()[indices.start..=indices.end].windows(2);
        bounds.map(|bounds| bounds[0] as usize..bounds[1] as usize)
    }

    #[inline]
    pub fn iter(&self, indices: Range<usize>) -> impl Iterator<Item = &str> {
        let text = self.store.text.as_str();
        self.spans(indices).map(move |span| &text[span])
    }

    /// Unicode has spaces of its own, so any text outside ASCII may.
    pub fn may_have_spaces(&self) -> bool {
        // Not stopping early lets this be vectorised.
        self.bytes().iter().fold(false, |any, byte| any | !byte.is_ascii_graphic())
    }

    /// Cuts the cells into `count` equal runs, and takes away the spaces around each cell.
    pub fn into_trimmed_runs(self, count: usize) -> Vec<Self> {
        let runs = self.runs(count);
        if runs.iter().all(Self::is_trimmed) {
            return runs;
        }
        Self::from_iter(self.iter(0..self.len()).map(str::trim)).runs(count)
    }

    fn runs(&self, count: usize) -> Vec<Self> {
        let start = |run| self.own.start + run * (self.len() / count);
        (0..count).map(|run| Self { own: start(run)..start(run + 1), ..self.clone() }).collect()
    }

    fn is_trimmed(&self) -> bool {
        let is_trimmed = |cell: &str| is_surely_trimmed(cell.as_bytes()) || cell.trim() == cell;
        !self.may_have_spaces() || self.iter(0..self.len()).all(is_trimmed)
    }

    /// Removes the last cell.
    pub fn pop(&mut self) {
        self.own.end -= 1;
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
        Self::new(text, bounds)
    }
}
