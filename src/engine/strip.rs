//! A tensor's gradient, made and used a few lines at a time, while those are in cache.

use std::borrow::Borrow;

use super::operation::dense_gradient::dense_gradient;
use super::operation::normalize::norm_gradient;
use super::panel::Panel;
use super::program::{Kind, Program};
use crate::float::Float;
use crate::kernel::formula::update::Span;
use crate::kernel::{Buffer, Shape, Update, kernels, padded};

/// Updating a parameter costs about as much as its multiply-adds on this many rows.
pub const UPDATE_ROWS: usize = 16;

/// Some lines of a tensor's gradient. The last strip has the biases too.
#[derive(Clone, Copy)]
pub struct Strip<'a> {
    pub tensor: usize,
    pub shape: &'a Shape,
    pub first_line: usize,
}

impl Strip<'_> {
    /// Cuts the parameters from this strip's first line on into strips of `lines`.
    #[inline(always)]
    pub fn cut<T>(self, lines: usize, mut rest: Span<T>) -> impl Iterator<Item = (Self, Span<T>)> {
        let mut next = self;
        std::iter::from_fn(move || {
            let strip = next;
            next.first_line += lines;
            (!rest.weights.is_empty()).then(|| (strip, rest.take(lines * strip.shape.stride)))
        })
    }

    /// Writes, or adds to `values`, the gradient of the panels' last pass.
    #[inline(always)]
    pub fn gradient<T: Float>(
        self,
        (program, panels): (&Program, &[impl Borrow<Panel<T>>]),
        values: &mut [T],
        add: bool,
        spare: &mut Buffer<T>,
    ) {
        let at = program.tensors[self.tensor].operation;
        let operation = &program.operations[at];
        if let Kind::Normalize(norm) = operation.kind {
            norm_gradient(panels, (at, norm), values, add, spare);
        } else {
            dense_gradient(panels, (at, operation), (self, values), add, spare);
        }
    }

    /// Takes a step against that gradient. Returns whether every result was finite.
    #[inline(always)]
    pub fn descend<T: Float>(
        self,
        pass: (&Program, &[impl Borrow<Panel<T>>]),
        (update, span): (&Update, Span<T>),
        [buffer, spare]: &mut [Buffer<T>; 2],
    ) -> bool {
        let (values, Shape { width, stride, .. }) =
            (buffer.scratch(span.weights.len()), *self.shape);
        // No product writes what lies between the lines.
        if padded::<T>(width) < stride {
            values
                .chunks_exact_mut(stride)
                .for_each(|line| line[padded::<T>(width)..].fill(T::zero()));
        }
        self.gradient(pass, values, false, spare);
        kernels::<T>().update(update, values, span)
    }
}
