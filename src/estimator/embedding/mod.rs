//! Inputs for categories, words and sparse columns, which are too many for an input each.
//!
//! Each member has a short vector for each *term*, and reads the sum of the vectors of a row's terms
//! in each *bag*. Part of a vector is learned with the network. The rest is counted: how the targets
//! of the term's training rows differ from the others. An unknown term adds nothing.

pub mod pairs;
mod statistics;
mod steps;

use ndarray::aview1;

pub use statistics::Statistics;

use super::column::rough;
use super::rows::{BagShape, Examples, Rows, Term};
use crate::check;
use crate::error::{Error, Result};
use crate::sorting::sort_by_key;

/// The learned numbers for each category, and for each word or sparse column.
const CATEGORY_DIMENSIONS: usize = 8;
const WORD_DIMENSIONS: usize = 32;
/// A word that fewer rows have can teach nothing about another row.
const FEWEST_ROWS_FOR_A_WORD: f32 = 2.;

/// The terms of one column of categories or of text, or of a whole sparse row.
#[derive(Clone, Debug, PartialEq)]
pub struct Bag {
    /// The column of numbers that stands for it.
    pub column: usize,
    /// The terms that have a vector, sorted.
    pub known: Vec<u32>,
    /// For each, the factor on its value, and roughly how many rows had it.
    pub factors: Vec<f32>,
    pub counts: Vec<f32>,
    /// The length of a vector, and of its learned part, which comes first.
    pub width: usize,
    pub learned: usize,
    pub is_category: bool,
    /// If its terms are pairs, the two earlier bags that they come from. Its column is the first one's.
    pub pair: Option<(usize, usize)>,
}

impl Bag {
    /// The bags of these distinct `rows`, with this many statistics of the targets.
    pub fn all(examples: &Examples, rows: &[usize], statistics: usize, learns: bool) -> Vec<Self> {
        let x = examples.x;
        let empty = |BagShape { column, is_category }| {
            let learned = if is_category { CATEGORY_DIMENSIONS } else { WORD_DIMENSIONS };
            let learned = if learns { learned } else { 0 };
            let width = learned + statistics + usize::from(is_category);
            Self {
                column,
                known: vec![],
                factors: vec![],
                counts: vec![],
                width,
                learned,
                is_category,
                pair: None,
            }
        };
        let mut bags: Vec<_> = x.bags().into_iter().map(empty).collect();
        for (first, second) in pairs::telling(&bags, examples, rows, statistics) {
            bags.push(Self {
                pair: Some((first, second)),
                width: statistics + 1,
                learned: 0,
                ..bags[first].clone()
            });
        }
        extend(&mut bags, &mut [], x, rows);
        bags
    }

    pub fn place(&self, index: u32) -> Option<usize> {
        let is_in_place = self.known.get(index as usize) == Some(&index);
        if is_in_place { Some(index as usize) } else { self.known.binary_search(&index).ok() }
    }

    pub fn validate(&self, columns: usize) -> Result<()> {
        check::index("column of an embedding", self.column, columns)?;
        check::index("length of an embedding", self.width.wrapping_sub(1), 1 << 16)?;
        check::index("learned part of an embedding", self.learned, self.width + 1)?;
        check::finite_list("factors of terms", &aview1(&self.factors), self.known.len())?;
        check::finite_list("counts of terms", &aview1(&self.counts), self.known.len())?;
        let is_valid =
            self.known.is_sorted_by(|a, b| a < b) && self.counts.iter().all(|&n| n >= 1.);
        is_valid
            .then_some(())
            .ok_or_else(|| Error::Incompatible("the terms are not sorted and counted".into()))
    }
}

/// Calls `visit` with each term of one row, then with its pairs. `latest` is scratch.
fn each_term(
    bags: &[Bag],
    (x, row): (&dyn Rows, usize),
    latest: &mut Vec<Option<u32>>,
    mut visit: impl FnMut(Term),
) {
    latest.clear();
    latest.resize(bags.len(), None);
    x.terms(row, &mut |term| {
        latest[term.bag] = Some(term.index);
        visit(term);
    });
    for (bag, own) in bags.iter().enumerate() {
        if let Some(index) =
            own.pair.and_then(|(first, second)| pairs::term(latest[first], latest[second]))
        {
            visit(Term { bag, index, value: 1. });
        }
    }
}

/// Makes the terms of these rows known. In each member's `embeddings` they start at 0.
pub fn extend(bags: &mut [Bag], embeddings: &mut [Embeddings], x: &dyn Rows, rows: &[usize]) {
    let (mut fresh, mut totals) = (vec![Vec::new(); bags.len()], vec![0.; bags.len()]);
    let mut latest = Vec::new();
    for &row in rows.iter().filter(|_| !bags.is_empty()) {
        each_term(bags, (x, row), &mut latest, |Term { bag, index, value }| {
            totals[bag] += 1.;
            if bags[bag].place(index).is_none() {
                fresh[bag].push((index, value));
            }
        });
    }
    for (at, (bag, mut fresh)) in bags.iter_mut().zip(fresh).enumerate() {
        sort_by_key(&mut fresh, |term| u64::from(term.0));
        let fewest =
            if bag.is_category || !embeddings.is_empty() { 1. } else { FEWEST_ROWS_FOR_A_WORD };
        let fresh =
            fresh.chunk_by(|a, b| a.0 == b.0).filter(|own| own.len() as f32 >= fewest).map(|own| {
                // A row's terms together then weigh about as much as one of value 1.
                let largest = own.iter().map(|term| term.1.abs()).fold(0., f64::max);
                let size = rough(largest * (totals[at] / rows.len() as f64).max(1.).sqrt());
                (
                    own[0].0,
                    size.recip().min(f32::MAX.into()) as f32,
                    rough(own.len() as f64) as f32,
                    None,
                )
            });
        let mut terms: Vec<_> = fresh.collect();
        if terms.is_empty() {
            continue;
        }
        terms.extend(
            (0..bag.known.len())
                .map(|old| (bag.known[old], bag.factors[old], bag.counts[old], Some(old))),
        );
        sort_by_key(&mut terms, |term| u64::from(term.0));
        for Embeddings { tables } in &mut *embeddings {
            let mut table = vec![0.; terms.len() * bag.width];
            for (vector, term) in table.chunks_exact_mut(bag.width).zip(&terms) {
                term.3.inspect(|old| {
                    vector.copy_from_slice(&tables[at][old * bag.width..][..bag.width])
                });
            }
            tables[at] = table;
        }
        (bag.known, bag.factors, bag.counts) =
            terms.into_iter().map(|own| (own.0, own.1, own.2)).collect();
    }
}

/// A known term of one row of a batch.
#[derive(Clone, Copy, Debug)]
struct Entry {
    row: u32,
    /// Its place among the bag's known terms.
    place: u32,
    value: f32,
}

/// For each bag, the known terms of some rows.
#[derive(Clone, Debug, Default)]
pub struct Entries(Vec<Vec<Entry>>);

impl Entries {
    pub fn load(&mut self, bags: &[Bag], x: &dyn Rows, rows: &[usize]) {
        /// Keeps a wild value from swamping the networks.
        const LIMIT: f64 = 100.;
        self.0.resize_with(bags.len(), Vec::new);
        self.0.iter_mut().for_each(Vec::clear);
        let mut latest = Vec::new();
        for (row, &source) in (0..).zip(rows).filter(|_| !bags.is_empty()) {
            each_term(bags, (x, source), &mut latest, |Term { bag, index, value }| {
                if let Some(place) = bags[bag].place(index) {
                    let value = (value * f64::from(bags[bag].factors[place])).clamp(-LIMIT, LIMIT);
                    self.0[bag].push(Entry { row, place: place as u32, value: value as f32 });
                }
            });
        }
    }
}

/// A member's vectors: for each bag, one after the other.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Embeddings {
    pub tables: Vec<Vec<f32>>,
}

impl Embeddings {
    /// Writes the first inputs of each row of `width` inputs.
    pub fn write(&self, bags: &[Bag], entries: &Entries, inputs: &mut [f32], width: usize) {
        sum_vectors(bags, entries, (inputs, width), |at, entry, sum| {
            add(sum, entry.value, &self.tables[at][entry.place as usize * sum.len()..]);
        });
    }

    pub fn validate(&self, bags: &[Bag]) -> Result<()> {
        check::count("embeddings of a network", self.tables.len(), bags.len())?;
        self.tables.iter().zip(bags).try_for_each(|(table, bag)| {
            check::finite_list(
                "numbers in an embedding",
                &aview1(table),
                bag.known.len().saturating_mul(bag.width),
            )
        })
    }
}

/// Clears the bags' inputs, then calls `visit` with each entry, its bag's index and its row's inputs
/// for that bag.
fn sum_vectors(
    bags: &[Bag],
    entries: &Entries,
    (inputs, width): (&mut [f32], usize),
    mut visit: impl FnMut(usize, &Entry, &mut [f32]),
) {
    let (all, mut start) = (bags.iter().map(|bag| bag.width).sum(), 0);
    inputs.chunks_exact_mut(width).for_each(|row| row[..all].fill(0.));
    for (at, (bag, entries)) in bags.iter().zip(&entries.0).enumerate() {
        for entry in entries {
            visit(at, entry, &mut inputs[entry.row as usize * width + start..][..bag.width]);
        }
        start += bag.width;
    }
}

#[inline]
fn add(sum: &mut [f32], factor: f32, vector: &[f32]) {
    sum.iter_mut().zip(vector).for_each(|(sum, number)| *sum += factor * number);
}
