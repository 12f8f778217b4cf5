//! The answers of a layer by itself.

use ndarray::Array2;

use super::predict::predict;
use super::program::Program;
use super::stages::{Model, Stage};
use crate::activation::Activation;
use crate::check;
use crate::error::Result;
use crate::float::Float;
use crate::inputs::{Inputs, Samples};
use crate::layer::{Layer, Signal};

/// From about this many rows, a matrix product pays for a copy of the weights.
const PRODUCT_ROWS: usize = 16;

impl<T: Float> Layer<T> {
    /// The outputs for each row of `x`: `[rows, inputs]` in, `[rows, outputs]` out.
    ///
    /// # Errors
    /// If `x` has another number of columns.
    pub fn predict(&self, x: &(impl Inputs<T> + ?Sized)) -> Result<Array2<T>> {
        self.answers(x.samples(), Signal::Output, self.activation.is_threshold())
    }

    /// The net inputs s = W x + b for each row of `x`.
    ///
    /// # Errors
    /// If `x` has another number of columns.
    pub fn net_inputs(&self, x: &(impl Inputs<T> + ?Sized)) -> Result<Array2<T>> {
        let x = x.samples();
        self.answers(
            x,
            Signal::NetInput,
            x.dim().0 < PRODUCT_ROWS || self.activation.is_threshold(),
        )
    }

    fn answers(&self, x: Samples<T>, signal: Signal, row_by_row: bool) -> Result<Array2<T>> {
        self.check_usable()?;
        x.check_columns(self.inputs())?;
        let mut answers = check::zeros(x.dim().0, self.outputs())?;
        let out = answers.as_slice_mut().expect("a new array is contiguous");
        match (x, signal) {
            (Samples::Dense(x), _) if row_by_row => self.row_by_row(&x, signal, out),
            (_, Signal::NetInput) => {
                return Self::plain(self.parameters.clone(), Activation::Linear).answers(
                    x,
                    Signal::Output,
                    false,
                );
            }
            (_, Signal::Output) => {
                let program = &Program::lower([Stage::Dense(self)].into_iter())?;
                predict(
                    Model {
                        program,
                        layers: std::slice::from_ref(self),
                        norms: &[],
                        scalings: &[],
                        features: &[],
                        pieces: &[],
                    },
                    &x,
                    out,
                );
            }
        }
        Ok(answers)
    }
}
