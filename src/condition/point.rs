//! What a residual can read.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::Range;

use super::dual::Dual;
use crate::check;
use crate::derivative::Derivative;
use crate::engine::LANES;
use crate::error::Error;

/// Something that a residual reads and that training changes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    /// Of this output, or of the only one.
    Output(Option<usize>, Derivative),
    Coefficient(usize),
}

/// What a residual asked for and could not be given.
#[derive(Default)]
pub struct Misses {
    /// These have yet to be carried through the network.
    pub quantities: Vec<Quantity>,
    pub bad_index: Option<Error>,
}

/// All that is known at one point.
pub struct Known<'a> {
    pub x: &'a [f64],
    pub data: &'a [f64],
    pub quantities: &'a [Quantity],
    /// Each quantity's values at a group of points, of which this one has `lane`.
    pub values: &'a [[f64; LANES]],
    pub lane: usize,
    /// The quantity that the first slope of a [`Dual`] is by.
    pub first_slope: usize,
    /// The quantity that is likely to be read next: they are listed as they were first read.
    pub next: Cell<usize>,
    pub misses: &'a RefCell<Misses>,
}

/// One point of a [`Condition`](crate::Condition), with the network's output u and its derivatives
/// there. Inputs, outputs, data and coefficients all count from 0.
///
/// An index that is out of range ends the run with an error that names the condition and the point.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub(super) known: &'a Known<'a>,
    pub(super) output: Option<usize>,
}

impl<'a> Point<'a> {
    /// Its coordinates, which are the network's inputs.
    #[inline]
    pub fn x(self) -> &'a [f64] {
        self.known.x
    }

    /// One of its coordinates.
    #[inline]
    pub fn input(self, index: usize) -> f64 {
        self.entry("input", self.known.x, index)
    }

    /// One column of its row of the condition's [data](crate::Condition::data).
    #[inline]
    pub fn data(self, column: usize) -> f64 {
        if self.known.data.is_empty() {
            return self.lacks_data(column);
        }
        self.entry("column of the data", self.known.data, column)
    }

    /// Records the mistake, and gives a number with which the residual can finish.
    #[cold]
    #[inline]
    fn lacks_data(self, column: usize) -> f64 {
        let message = format!(
            "it reads column {column} of its data, but has none: give it some with `Condition::data`"
        );
        self.known.misses.borrow_mut().bad_index = Some(Error::Incompatible(message));
        0.
    }

    /// The same point with this output as u. A network of several outputs needs it:
    /// `p.output(1).first(0)`.
    #[inline]
    #[must_use]
    pub fn output(self, index: usize) -> Self {
        Self { output: Some(index), ..self }
    }

    /// u
    #[inline]
    pub fn value(self) -> Dual {
        self.derivative(Derivative::Value)
    }

    /// ∂u/∂xᵢ
    #[inline]
    pub fn first(self, i: usize) -> Dual {
        self.derivative(Derivative::First(i))
    }

    /// ∂²u/∂xᵢ∂xⱼ
    #[inline]
    pub fn second(self, i: usize, j: usize) -> Dual {
        self.derivative(Derivative::Second(i.min(j), i.max(j)))
    }

    /// Σ ∂²u/∂xᵢ² over all the inputs. It costs less than its terms would.
    #[inline]
    pub fn laplacian(self) -> Dual {
        self.derivative(Derivative::Laplacian)
    }

    /// The Laplacian over some of the inputs, such as all but the time.
    #[inline]
    pub fn laplacian_over(self, inputs: Range<usize>) -> Dual {
        self.derivative(Derivative::LaplacianOver(inputs.start, inputs.end))
    }

    /// One of the network's [unknown coefficients](crate::NetworkBuilder::coefficients).
    #[inline]
    pub fn coefficient(self, index: usize) -> Dual {
        self.quantity(Quantity::Coefficient(index))
    }

    #[inline]
    fn derivative(self, derivative: Derivative) -> Dual {
        self.quantity(Quantity::Output(self.output, derivative))
    }

    #[inline]
    fn quantity(self, wanted: Quantity) -> Dual {
        let Known { quantities, values, lane, first_slope, misses, .. } = *self.known;
        let guess =
            Some(self.known.next.get()).filter(|&next| quantities.get(next) == Some(&wanted));
        let Some(place) = guess.or_else(|| quantities.iter().position(|&known| known == wanted))
        else {
            misses.borrow_mut().quantities.push(wanted);
            return Dual::default();
        };
        self.known.next.set(place + 1);
        let slopes = std::array::from_fn(|slope| f64::from(first_slope + slope == place));
        Dual { value: values[place][lane], slopes }
    }

    #[inline]
    fn entry(self, name: &'static str, values: &[f64], index: usize) -> f64 {
        values.get(index).copied().unwrap_or_else(|| {
            self.known.misses.borrow_mut().bad_index =
                check::index(name, index, values.len()).err();
            0.
        })
    }
}

impl fmt::Debug for Point<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Point").field("x", &self.known.x).field("data", &self.known.data).finish()
    }
}
