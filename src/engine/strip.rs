//! A tensor's gradient, made and used a few lines at a time, while those are in cache.

use std::borrow::Borrow;

use super::operation::dense_gradient::dense_gradient;
use super::operation::normalize::norm_gradient;
use super::operation::transposed_gradient::{self, skips_deltas};
use super::panel::Panel;
use super::program::{Kind, Operation, Program};
use crate::float::Float;
use crate::kernel::formula::update::Span;
use crate::kernel::{Buffer, Layout, Shape, Update, kernels, padded};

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

    /// The lines of weights in it, if it has `len` values.
    #[inline(always)]
    pub fn lines<T>(self, len: usize) -> usize {
        let Self { shape, first_line, .. } = self;
        let is_last = len + first_line * shape.stride == shape.len::<T>();
        if is_last { shape.lines - first_line } else { len / shape.stride }
    }

    /// Room for `len` values of its gradient, with zeros between the lines, where no product writes.
    #[inline(always)]
    pub fn room<T: Float>(self, buffer: &mut Buffer<T>, len: usize) -> &mut [T] {
        let (values, written) = (buffer.scratch(len), padded::<T>(self.shape.width));
        if written < self.shape.stride {
            values
                .chunks_exact_mut(self.shape.stride)
                .for_each(|line| line[written..].fill(T::zero()));
        }
        values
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
        let (at, operation) = self.operation(program);
        if let Kind::Normalize(norm) = operation.kind {
            norm_gradient(panels, (at, norm), values, add, spare);
        } else if self.is_transposed(operation, panels[0].borrow()) {
            transposed_gradient::write(panels, (at, operation), (self, values), add, spare);
        } else {
            dense_gradient(panels, (at, operation), (self, values), add);
        }
    }

    /// Takes a step against that gradient. Returns whether every result was finite.
    #[inline(always)]
    pub fn descend<T: Float>(
        self,
        (program, panels): (&Program, &[impl Borrow<Panel<T>>]),
        (update, span): (&Update, Span<T>),
        room: &mut [Buffer<T>; 2],
    ) -> bool {
        let (at, operation) = self.operation(program);
        if self.is_transposed(operation, panels[0].borrow()) {
            return transposed_gradient::descend(
                panels,
                (at, operation),
                (self, span),
                update,
                room,
            );
        }
        let [buffer, spare] = room;
        let values = self.room(buffer, span.weights.len());
        self.gradient((program, panels), values, false, spare);
        kernels::<T>().update(update, values, span)
    }

    #[inline(always)]
    fn operation(self, program: &Program) -> (usize, &Operation) {
        let at = program.tensors[self.tensor].operation;
        (at, &program.operations[at])
    }

    #[inline(always)]
    fn is_transposed<T: Float>(self, operation: &Operation, panel: &Panel<T>) -> bool {
        skips_deltas(operation, self.shape) && panel.layout == Layout::ByUnit
    }
}
