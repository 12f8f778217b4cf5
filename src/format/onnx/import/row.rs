//! A sample's values, each a line in one value of an earlier result.
//!
//! Scaling, shifting, picking and reordering only change such lines, however many nodes they take.
//! A constant is the line whose factor is 0.

use ndarray::ArcArray1;

/// Equal but for the rounding of constants to `f32`.
pub fn close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 2e-7 * a.abs().max(b.abs())
}

/// A factor that is 1 but for rounding, as √2 / √2 is, becomes exactly 1.
pub fn snapped(factor: f64) -> f64 {
    if factor.is_finite() && close(factor, 1.) { 1. } else { factor }
}

/// factor · (the value of `unit`) + offset
#[derive(Clone, Copy, PartialEq)]
pub struct Term {
    pub unit: usize,
    pub factor: f64,
    pub offset: f64,
}

impl Term {
    pub fn of(unit: usize) -> Self {
        Self { unit, factor: 1., offset: 0. }
    }

    pub fn scaled(self, factor: f64, offset: f64) -> Self {
        Self {
            factor: snapped(self.factor * factor),
            offset: self.offset * factor + offset,
            ..self
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Row {
    /// The link of the chain whose units the terms name.
    pub link: usize,
    pub terms: ArcArray1<Term>,
}

impl Row {
    pub fn new(link: usize, terms: impl IntoIterator<Item = Term>) -> Self {
        Self { link, terms: terms.into_iter().collect() }
    }

    /// All of a link's values, as they are.
    pub fn whole(link: usize, width: usize) -> Self {
        Self::new(link, (0..width).map(Term::of))
    }

    pub fn constant(values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(0, values.into_iter().map(|offset| Term { unit: 0, factor: 0., offset }))
    }

    /// Returns the row, and leaves one that passes on as many values as they are.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::whole(self.link, self.len()))
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    pub fn offsets(&self) -> impl Iterator<Item = f64> {
        self.terms.iter().map(|term| term.offset)
    }

    pub fn units(&self) -> impl Iterator<Item = usize> {
        self.terms.iter().map(|term| term.unit)
    }

    pub fn pairs<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a Term, &'a Term)> {
        self.terms.iter().zip(&other.terms)
    }

    pub fn scaled(&self, factor: f64, offset: f64) -> Self {
        Self::new(self.link, self.terms.iter().map(|term| term.scaled(factor, offset)))
    }

    pub fn is_constant(&self) -> bool {
        self.terms.iter().all(|term| term.factor == 0.)
    }

    /// The one number that all the values are, if there is one.
    pub fn number(&self) -> Option<f64> {
        let first = self.offsets().next().filter(|_| self.is_constant())?;
        self.offsets().all(|value| value == first).then_some(first)
    }

    /// Whether the two differ only in their factors and offsets.
    pub fn has_units_of(&self, other: &Self) -> bool {
        self.link == other.link && self.units().eq(other.units())
    }

    /// The ratio r, if this is r times `other`.
    pub fn ratio_to(&self, other: &Self) -> Option<f64> {
        let ratio = self.pairs(other).map(|(a, b)| a.factor / b.factor).find(|r| r.is_normal())?;
        let agree = |(a, b): (&Term, &Term)| {
            close(a.factor, ratio * b.factor) && close(a.offset, ratio * b.offset)
        };
        (self.has_units_of(other) && self.pairs(other).all(agree)).then_some(ratio)
    }
}
