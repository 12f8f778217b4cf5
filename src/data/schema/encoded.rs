//! Rows as a model reads them, in memory that goes with the cells; and their dense forms.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

use super::role::MAX_INDICATORS;
use super::{Role, Schema};
use crate::check;
use crate::data::groups::{bits, first_equal};
use crate::error::{Error, Result};

/// The code of a missing cell in a column of categories.
pub const MISSING: u32 = u32::MAX;
/// The code of a category that training did not see.
pub const UNSEEN: u32 = u32::MAX - 1;
pub const WORD_BUCKETS: usize = 1 << 15;

/// Numbers, category codes and hashed words, row by row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Encoded {
    pub(super) rows: usize,
    pub(super) numbers: Vec<f64>,
    pub(super) codes: Vec<u32>,
    pub(super) words: Vec<u32>,
    /// Where the words of each cell of free text end.
    pub(super) word_ends: Vec<usize>,
}

/// Where a column of the table is among a row's numbers, codes or texts.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Numbers(Range<usize>),
    Code(usize),
    Words(usize),
}

/// A column's place in [`Encoded`] rows, and its inputs and its tail in a packed matrix.
#[derive(Clone)]
pub struct Span {
    pub place: Place,
    pub inputs: Range<usize>,
    pub tail: Range<usize>,
}

impl Encoded {
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// A row's numbers, with NaN where one is missing, and its code in each column of categories: an
    /// index among the column's, [`MISSING`] or [`UNSEEN`].
    #[inline]
    pub fn row(&self, row: usize) -> (&[f64], &[u32]) {
        let [numbers, codes] = [self.numbers.len(), self.codes.len()].map(|len| len / self.rows);
        (&self.numbers[row * numbers..][..numbers], &self.codes[row * codes..][..codes])
    }

    /// The distinct buckets, below [`WORD_BUCKETS`], of a row's words in one column of free text.
    pub fn words(&self, row: usize, text: usize) -> &[u32] {
        let cell = row * (self.word_ends.len() / self.rows) + text;
        let start = cell.checked_sub(1).map_or(0, |before| self.word_ends[before]);
        &self.words[start..self.word_ends[cell]]
    }

    pub(super) fn push_words(&mut self, words: impl IntoIterator<Item = u32>) {
        self.words.extend(words);
        self.word_ends.push(self.words.len());
    }

    /// For each row, the number of the first one that equals it.
    pub fn copies(&self) -> Vec<usize> {
        first_equal((0..self.rows).map(|row| {
            let texts = (0..self.word_ends.len() / self.rows).map(|text| self.words(row, text));
            let (numbers, codes) = self.row(row);
            (Vec::from_iter(numbers.iter().copied().map(bits)), codes, Vec::from_iter(texts))
        }))
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let mut selected = Self { rows: rows.len(), ..Self::default() };
        for &row in rows {
            let (numbers, codes) = self.row(row);
            selected.numbers.extend(numbers);
            selected.codes.extend(codes);
            for text in 0..self.word_ends.len() / self.rows {
                selected.push_words(self.words(row, text).iter().copied());
            }
        }
        selected
    }

    pub(super) fn append(&mut self, other: Self) {
        self.rows += other.rows;
        self.numbers.extend(other.numbers);
        self.codes.extend(other.codes);
        self.word_ends.extend(other.word_ends.iter().map(|end| self.words.len() + end));
        self.words.extend(other.words);
    }
}

/// The columns that a column of the table has in a packed matrix, after the schema's inputs.
fn tail(role: &Role) -> usize {
    match role {
        Role::Categories(all) => usize::from(all.len() > MAX_INDICATORS),
        Role::Words(most) => *most,
        _ => 0,
    }
}

impl Schema {
    /// The name, role and place of each column that is read.
    pub(crate) fn places(&self) -> impl Iterator<Item = (&str, &Role, Place)> {
        let (mut numbers, mut codes, mut texts) = (0, 0, 0);
        let next = |used: &mut usize, count| std::mem::replace(used, *used + count);
        self.columns().filter(|(_, role)| role.is_read()).map(move |(name, role)| {
            let place = match role {
                Role::Categories(_) => Place::Code(next(&mut codes, 1)),
                Role::Words(_) => Place::Words(next(&mut texts, 1)),
                _ => Place::Numbers(next(&mut numbers, role.inputs())..numbers),
            };
            (name, role, place)
        })
    }

    /// Where each column that is read lies.
    pub(crate) fn layout(&self) -> &[Span] {
        self.layout.get_or_init(|| {
            let (mut inputs, mut tails) = (0..0, 0..self.inputs());
            let spans = self.places().map(|(_, role, place)| {
                inputs = inputs.end..inputs.end + role.inputs();
                tails = tails.end..tails.end + tail(role);
                Span { place, inputs: inputs.clone(), tail: tails.clone() }
            });
            spans.collect()
        })
    }

    pub(crate) fn packed_width(&self) -> usize {
        self.layout().last().expect("a column is read").tail.end
    }

    /// A dense matrix that loses nothing. It has the schema's inputs, and after them what those
    /// have no room for: the code of a rarer category, and each word's bucket plus one.
    ///
    /// An unseen category is all zeros as a missing one is, but the first of them is −0.
    pub(crate) fn pack(&self, rows: &Encoded) -> Result<Array2<f64>> {
        self.dense(rows, self.packed_width())
    }

    /// The first `width` columns of the packed matrix.
    pub(super) fn dense(&self, rows: &Encoded, width: usize) -> Result<Array2<f64>> {
        let layout = self.layout();
        let mut matrix = check::zeros(rows.rows, width)?;
        let cells = matrix.as_slice_mut().expect("a new array is contiguous");
        for (row, out) in cells.chunks_exact_mut(width.max(1)).enumerate() {
            let (numbers, codes) = rows.row(row);
            let mut set =
                |column: usize, value| out.get_mut(column).into_iter().for_each(|out| *out = value);
            for Span { place, inputs, tail } in layout {
                match *place {
                    Place::Numbers(ref own) => {
                        let columns = inputs.clone().zip(own.clone());
                        columns.for_each(|(to, from)| set(to, numbers[from]));
                    }
                    Place::Code(own) => match codes[own] {
                        MISSING => {}
                        UNSEEN => set(inputs.start, -0.),
                        code if (code as usize) < inputs.len() => {
                            set(inputs.start + code as usize, 1.)
                        }
                        code => set(tail.start, code.into()),
                    },
                    Place::Words(own) => {
                        let words = tail.clone().zip(rows.words(row, own));
                        words.for_each(|(to, &word)| set(to, f64::from(word) + 1.));
                    }
                }
            }
        }
        Ok(matrix)
    }

    /// The rows that [`pack`](Self::pack) made `x` from.
    #[inline]
    pub(crate) fn unpack(&self, x: ArrayView2<f64>) -> Result<Encoded> {
        check::count("feature columns", x.ncols(), self.packed_width())?;
        let (layout, mut rows) = (self.layout(), Encoded { rows: x.nrows(), ..Encoded::default() });
        for (row, values) in x.rows().into_iter().enumerate() {
            let filled = |columns: &Range<usize>| columns.clone().filter(|&at| values[at] != 0.);
            let whole = |column: usize, valid: Range<usize>| {
                let found = values[column];
                let is_valid =
                    found.fract() == 0. && found > 0. && valid.contains(&(found as usize));
                let wanted = || "a category or a word as the model's `encode` writes it".into();
                let error =
                    || Error::Value { what: "features", row, column, found, wanted: wanted() };
                is_valid.then_some(found as u32).ok_or_else(error)
            };
            for ((_, role, _), Span { inputs, tail, .. }) in self.places().zip(layout) {
                match role {
                    Role::Categories(all) => {
                        let mut code =
                            if values[inputs.start].is_sign_negative() { UNSEEN } else { MISSING };
                        for column in filled(inputs).chain(filled(tail)) {
                            code = match code {
                                ..UNSEEN => whole(column, 0..0)?,
                                _ if tail.contains(&column) => {
                                    whole(column, inputs.len()..all.len())?
                                }
                                _ => whole(column, 1..2).map(|_| (column - inputs.start) as u32)?,
                            };
                        }
                        rows.codes.push(code);
                    }
                    Role::Words(_) => {
                        let words = filled(tail).map(|at| Ok(whole(at, 1..WORD_BUCKETS + 1)? - 1));
                        rows.push_words(words.collect::<Result<Vec<_>>>()?);
                    }
                    _ => rows.numbers.extend(inputs.clone().map(|column| values[column])),
                }
            }
        }
        Ok(rows)
    }
}
