//! The unknown constants of an equation, which travel with the network that solves it.

use std::f64::consts::SQRT_2;

use ndarray::{Array1, ArrayRef1, Axis, aview1};

use super::Network;
use crate::check;
use crate::error::{Error, Result};
use crate::float::Float;

impl<T: Float> Network<T> {
    /// The [unknown coefficients](crate::NetworkBuilder::coefficients), as learned so far.
    pub fn coefficients(&self) -> &[T] {
        &self.coefficients
    }

    /// Replaces the unknown coefficients by any number of others. Each value that differs is a new
    /// [first guess](crate::NetworkBuilder::coefficients). If their number changes, a trainer that
    /// has state needs a `reset`.
    ///
    /// # Errors
    /// If one is not finite.
    pub fn set_coefficients(&mut self, values: &[T]) -> Result<()> {
        check::finite_list("coefficients", &aview1(values), values.len())?;
        let unit = |(index, value): (usize, &T)| match self.coefficients.get(index) {
            Some(old) if old == value => self.coefficient_units[index],
            _ => unit_of(value.wide()),
        };
        self.coefficient_units = values.iter().enumerate().map(unit).collect();
        values.clone_into(&mut self.coefficients);
        Ok(())
    }

    /// Gives coefficients that may have left their first guesses the units of those guesses.
    pub(crate) fn with_coefficient_units(self, units: Vec<f64>) -> Result<Self> {
        check::count("units of coefficients", units.len(), self.coefficients.len())?;
        if let Some(unit) = units.iter().find(|&&unit| unit != unit_of(unit)) {
            return Err(Error::setting("unit of a coefficient", unit, "a power of two"));
        }
        Ok(Self { coefficient_units: units, ..self })
    }

    /// How many values [`learned`](Self::learned) has.
    pub(crate) fn learned_count(&self) -> usize {
        self.parameter_count() + self.coefficients.len()
    }

    /// All that a trainer may change: the parameters, then the coefficients.
    pub(crate) fn learned(&self) -> Array1<f64> {
        self.parameters().iter().chain(&self.coefficients).map(|value| value.wide()).collect()
    }

    /// The inverse of [`learned`](Self::learned), but for rounding and removed connections.
    pub(crate) fn set_learned(&mut self, values: &ArrayRef1<f64>) -> Result<()> {
        let values = values.mapv(T::of);
        check::finite_list("parameters", &values, self.learned_count())?;
        let (parameters, coefficients) = values.view().split_at(Axis(0), self.parameter_count());
        coefficients.assign_to(&mut self.coefficients[..]);
        self.set_parameters(&parameters)
    }

    /// [`learned`](Self::learned) as a solver sees it, with each coefficient in its unit.
    pub(crate) fn learned_in_units(&self) -> Array1<f64> {
        let mut values = self.learned();
        let coefficients = values.iter_mut().skip(self.parameter_count());
        coefficients.zip(&self.coefficient_units).for_each(|(value, unit)| *value /= unit);
        values
    }

    /// The inverse of [`learned_in_units`](Self::learned_in_units).
    pub(crate) fn set_learned_in_units(&mut self, values: &ArrayRef1<f64>) -> Result<()> {
        let mut values = values.to_owned();
        let coefficients = values.iter_mut().skip(self.parameter_count());
        coefficients.zip(&self.coefficient_units).for_each(|(value, unit)| *value *= unit);
        self.set_learned(&values)
    }
}

/// The power of two nearest the size of a guess, by which values scale exactly. It is 1 for 0.
#[inline]
fn unit_of(guess: f64) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    let size = (guess.abs() * SQRT_2).min(f64::MAX);
    if guess.is_normal() { f64::from_bits(size.to_bits() & EXPONENT) } else { 1. }
}
