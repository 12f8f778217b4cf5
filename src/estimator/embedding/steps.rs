//! Gradient descent on the learned part of the vectors.

use ndarray::Array2;

use super::{Bag, Embeddings, Entries, add};

/// The length of a step relative to AdamW's, for a category and for a word.
const CATEGORY_PACE: f32 = 4.;
const WORD_PACE: f32 = 16.;
/// The decay of a vector on each occurrence, times the term's count: a normal prior.
/// A category's is the stronger, as its counted targets already tell most of what few rows can.
const CATEGORY_PRIOR: f32 = 8.;
const WORD_PRIOR: f32 = 2.;

impl Embeddings {
    /// Moves the vectors of the `entries` against the gradient by the first inputs, `[rows, inputs]`.
    ///
    /// One scale serves a whole bag, in place of Adam's for each weight. That needs no memory, and
    /// a rare term moves little unless its rows are far off.
    pub fn descend(
        &mut self,
        bags: &[Bag],
        entries: &mut Entries,
        gradient: &Array2<f32>,
        rate: f32,
    ) {
        let (width, mut start) = (gradient.ncols(), 0);
        let gradient = gradient.as_slice().expect("a new array is contiguous");
        for ((bag, table), entries) in bags.iter().zip(&mut self.tables).zip(&mut entries.0) {
            let first = start;
            start += bag.width;
            let of_row = |row: usize| &gradient[row * width + first..][..bag.learned];
            let rows = gradient.len() / width;
            let squares: f32 = (0..rows).flat_map(of_row).map(|slope| slope * slope).sum();
            let size = (squares / (rows * bag.learned) as f32).sqrt();
            if !size.is_normal() {
                continue;
            }
            let (pace, prior) = if bag.is_category {
                (CATEGORY_PACE, CATEGORY_PRIOR)
            } else {
                (WORD_PACE, WORD_PRIOR)
            };
            entries.sort_unstable_by_key(|entry| (entry.place, entry.row));
            for own in entries.chunk_by(|a, b| a.place == b.place) {
                let (place, times) = (own[0].place as usize, own.len() as f32);
                // The noise in a sum of gradients grows as the root of their number.
                let step = rate * pace / times.sqrt();
                let vector = &mut table[place * bag.width..][..bag.learned];
                let kept = (1. + step * prior * times / bag.counts[place]).recip();
                vector.iter_mut().for_each(|number| *number *= kept);
                own.iter()
                    .for_each(|at| add(vector, -step * at.value / size, of_row(at.row as usize)));
            }
        }
    }
}
