//! From a matrix or sparse rows, as the user gives them, to the rows that a model reads.

use ndarray::{ArrayView2, CowArray, Ix2};

use super::embedding::Bag;
use super::ensemble::Ensemble;
use super::layout::{Layout, TableRows};
use super::rows::{BagShape, Rows, Term};
use crate::check;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::inputs::Samples;

/// Sparse rows of up to this many columns are read as a matrix, which learns more from each.
const WIDEST_AS_DENSE: usize = 256;

pub type AnyRows<'a> = Box<dyn Rows + 'a>;

/// What a model is fitted to, and so how it reads the rows that it is asked about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Matrix,
    /// A matrix as its schema packs it. A column with more categories than this is a bag.
    Table {
        most_indicators: usize,
    },
    /// Rows of this many columns, which all make one bag.
    Sparse {
        columns: usize,
    },
}

impl Origin {
    pub fn of<T: Float>(x: &Samples<T>) -> Self {
        match x {
            Samples::Sparse(rows) if rows.ncols() > WIDEST_AS_DENSE => {
                Self::Sparse { columns: rows.ncols() }
            }
            _ => Self::Matrix,
        }
    }

    /// Checks that `x` has this many columns and nothing infinite, and reads it without a schema.
    pub fn read<'a, T: Float>(self, x: Samples<'a, T>, columns: usize) -> Result<AnyRows<'a>> {
        Ok(match (self, x) {
            (Self::Sparse { .. }, Samples::Sparse(rows)) => {
                check::count("feature columns", rows.ncols(), columns)?;
                Box::new(OneBag(x))
            }
            (Self::Sparse { .. }, _) => checked(x, columns).map(|_| Box::new(OneBag(x)))?,
            _ => Box::new(checked(x, columns)?),
        })
    }
}

fn checked<T: Float>(x: Samples<'_, T>, columns: usize) -> Result<CowArray<'_, T, Ix2>> {
    check::count("feature columns", x.dim().1, columns)?;
    let x = x.matrix()?;
    check::each("features", &x, "a finite number, or NaN for a missing one", |x| !x.is_infinite())?;
    Ok(x)
}

/// Checks that there are rows and columns, and as many rows as there are `targets`.
pub fn check_paired(
    (rows, columns): (usize, usize),
    (what, targets): (&'static str, usize),
) -> Result<()> {
    check::not_empty("rows of data", rows)?;
    check::not_empty("feature columns", columns)?;
    check::count(what, targets, rows)
}

/// Rows whose values other than 0 are the terms of one bag. Its column counts them.
struct OneBag<'a, T>(Samples<'a, T>);

impl<T: Float> Rows for OneBag<'_, T> {
    fn dim(&self) -> (usize, usize) {
        (self.0.dim().0, 1)
    }

    fn at(&self, row: usize, _: usize) -> f64 {
        let mut count = 0f64;
        self.terms(row, &mut |_| count += 1.);
        count.ln_1p()
    }

    fn bags(&self) -> Vec<BagShape> {
        vec![BagShape { column: 0, is_category: false }]
    }

    fn terms(&self, row: usize, visit: &mut dyn FnMut(Term)) {
        let visit = |(index, value): (u32, &T)| {
            if value.wide().abs() > 0. {
                visit(Term { bag: 0, index, value: value.wide() });
            }
        };
        match &self.0 {
            Samples::Sparse(rows) => {
                rows.row(row).0.iter().copied().zip(rows.row(row).1).for_each(visit)
            }
            Samples::Dense(rows) => (0..).zip(&rows.row(row)).for_each(visit),
        }
    }
}

impl Ensemble {
    /// The number of columns that it is asked about.
    #[inline]
    pub fn given_columns(&self) -> usize {
        match (self.origin, &self.schema) {
            (Origin::Sparse { columns }, _) => columns,
            (Origin::Table { .. }, Some(schema)) => schema.packed_width(),
            _ => self.features.columns(),
        }
    }

    pub fn layout(&self) -> Option<Layout<'_>> {
        let Origin::Table { most_indicators } = self.origin else { return None };
        Some(Layout::new(self.schema.as_ref()?, most_indicators))
    }

    /// Checks `x`, and reads it as the training rows were read.
    pub fn read<'a, T: Float>(&'a self, x: Samples<'a, T>) -> Result<AnyRows<'a>> {
        let columns = self.given_columns();
        let Some(schema) = self.schema.as_ref().filter(|_| !self.features.bags.is_empty()) else {
            return self.origin.read(x, columns);
        };
        let encoded = schema.unpack(checked(x, columns)?.mapv(T::wide).view())?;
        Ok(Box::new(TableRows { layout: self.layout().expect("it has a schema"), encoded }))
    }

    /// The same for one row.
    pub fn read_row<R, T: Float>(
        &self,
        x: &[T],
        then: impl FnOnce(&dyn Rows) -> Result<R>,
    ) -> Result<R> {
        check::count("features", x.len(), self.given_columns())?;
        let x = ArrayView2::from_shape((1, x.len()), x).expect("one row");
        then(&*self.read(crate::inputs::Inputs::samples(&x))?)
    }

    /// For each of the model's columns, the given one where it is or starts.
    #[inline]
    pub fn places(&self, what: &str) -> Result<Vec<usize>> {
        match self.layout() {
            Some(layout) => Ok(layout.packed_columns().collect()),
            None if self.features.bags.is_empty() => Ok((0..self.features.columns()).collect()),
            None => Err(Error::Unsupported(format!(
                "a model of sparse rows with over {WIDEST_AS_DENSE} columns has no {what} for each column"
            ))),
        }
    }

    /// Checks that its origin gives the columns and bags that its features read.
    #[inline]
    pub fn validate_origin(&self) -> Result<()> {
        let (columns, bags) = match (self.origin, self.layout(), &self.schema) {
            (Origin::Table { most_indicators: ..=100 }, Some(layout), _) => {
                (layout.columns(), layout.bags())
            }
            (Origin::Matrix, _, None) => (self.features.columns(), Vec::new()),
            (Origin::Sparse { .. }, _, None) => {
                (1, vec![BagShape { column: 0, is_category: false }])
            }
            _ => {
                return Err(Error::Incompatible(
                    "an estimator's schema does not suit its origin".into(),
                ));
            }
        };
        check::count("inputs in the schema", columns, self.features.columns())?;
        let (own, pairs) = self.features.bags.split_at(bags.len().min(self.features.bags.len()));
        let is_category = |bag: usize| own.get(bag).is_some_and(|bag| bag.is_category);
        let is_pair = |bag: &Bag| bag.pair.is_some_and(|(a, b)| is_category(a) && is_category(b));
        let shapes = own.iter().filter(|bag| bag.pair.is_none());
        let shapes =
            shapes.map(|bag| BagShape { column: bag.column, is_category: bag.is_category });
        let message =
            || Error::Incompatible("an estimator's embeddings do not suit its columns".into());
        (shapes.eq(bags) && pairs.iter().all(is_pair)).then_some(()).ok_or_else(message)
    }
}
