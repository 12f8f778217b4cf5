//! The unknown constants of an equation, which travel with the network that solves it.

use ndarray::{Array1, ArrayRef1, Axis, aview1};

use super::Network;
use crate::check;
use crate::error::Result;
use crate::float::Float;

impl<T: Float> Network<T> {
    /// The [unknown coefficients](crate::NetworkBuilder::coefficients), as learned so far.
    pub fn coefficients(&self) -> &[T] {
        &self.coefficients
    }

    /// Replaces the unknown coefficients by any number of others. If their number changes, a
    /// trainer that has state needs a `reset`.
    ///
    /// # Errors
    /// If one is not finite.
    pub fn set_coefficients(&mut self, values: &[T]) -> Result<()> {
        check::finite_list("coefficients", &aview1(values), values.len())?;
        values.clone_into(&mut self.coefficients);
        Ok(())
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
}
