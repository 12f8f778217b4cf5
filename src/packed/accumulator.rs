//! A first layer's sums, kept up to date as single inputs change.

use std::fmt;
use std::sync::Arc;

use super::floats::{add_input, apply_slopes};
use super::quantized::MOST_LOAD;
use super::{Layers, Packed};
use crate::check;
use crate::engine::Workspace;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::kernel::{Buffer, Strided};

/// The whole factor of the input that weighs most. Rounding the others then costs far less than
/// rounding their weights did, and [`MOST_LOAD`] allows over 4,000 of them.
const LARGEST_FACTOR: f64 = 4096.;

/// The first layer's sums for one sparse row that changes a little at a time, as a position in a game
/// does. Changing an input costs one row of weights, however many inputs the network has.
///
/// Quantised, the sums are integers: the outputs depend only on which inputs are on, and not on the
/// way there. With floats each change rounds the sums, so after very many, [`clear`](Self::clear)
/// them and add the inputs again.
///
/// To take a move back, undo its changes, or restore a copy: `clone_from` does not allocate.
///
/// ```
/// use feedforward::prelude::*;
///
/// let net = Network::<f32>::builder(768).layer(32, Activation::Clamp(0., 1.)).layer(1, Activation::Linear).build()?;
/// let mut positions = SparseRows::new(768);
/// for square in 12..64 {
///     positions.push_row([(square, 1.), (500, 1.)])?;
/// }
/// let packed = net.quantize(&positions)?;
///
/// let (mut position, mut workspace) = (packed.accumulator()?, packed.workspace());
/// position.add(12)?;
/// position.add(500)?;
/// let before = position.predict(&mut workspace)?[0];
/// assert!((before - net.predict(&positions)?[[0, 0]]).abs() < 0.01);
///
/// position.remove(12)?; // a move
/// position.add(28)?;
/// position.remove(28)?; // and back
/// position.add(12)?;
/// assert_eq!(position.predict(&mut workspace)?[0], before);
/// # Ok::<(), feedforward::Error>(())
/// ```
pub struct Accumulator<T: Float = f32> {
    packed: Packed<T>,
    /// Of the two kinds of sums, the one that the network has no use for is empty.
    floats: Buffer<T>,
    integers: Buffer<i32>,
    /// What makes an input's factor a whole number.
    unit: f64,
    /// The sum of the sizes of those numbers.
    load: i64,
}

impl<T: Float> Packed<T> {
    /// An accumulator whose inputs are all zero.
    ///
    /// # Errors
    /// Unless the network starts with a dense layer, or with scaling that was folded into one.
    pub fn accumulator(&self) -> Result<Accumulator<T>> {
        if !self.plan.network.stages.program().starts_dense() {
            let message = "an accumulator needs a network whose first stage is a dense layer";
            return Err(Error::Incompatible(message.into()));
        }
        let (mut floats, mut integers, mut unit) = Default::default();
        match &self.plan.layers {
            Layers::Float(_) => floats = Buffer::zeros(self.first_biases().len()),
            Layers::Quantized(layers) => {
                let sizes = layers[0].factors.iter().map(|factor| factor.wide().abs());
                integers = Buffer::zeros(layers[0].width());
                unit = LARGEST_FACTOR / sizes.fold(f32::MIN_POSITIVE.into(), f64::max);
            }
        }
        let mut accumulator = Accumulator { packed: self.clone(), floats, integers, unit, load: 0 };
        accumulator.clear();
        Ok(accumulator)
    }

    fn first_biases(&self) -> &[T] {
        self.plan.network.layers()[0].parameters.split().1
    }
}

impl<T: Float> Accumulator<T> {
    /// Raises an input by 1.
    ///
    /// # Errors
    /// If there is no such input.
    #[inline]
    pub fn add(&mut self, input: usize) -> Result<()> {
        self.change(input, 1)
    }

    /// Takes back an [`add`](Self::add) of that input. It subtracts 1, so an input that was off
    /// becomes −1: the accumulator keeps only sums, and does not know which inputs are on.
    ///
    /// # Errors
    /// If there is no such input.
    #[inline]
    pub fn remove(&mut self, input: usize) -> Result<()> {
        self.change(input, -1)
    }

    #[inline(always)]
    fn change(&mut self, input: usize, sign: i32) -> Result<()> {
        if input >= self.packed.inputs() {
            return check::index("input", input, self.packed.inputs());
        }
        if let Layers::Quantized(layers) = &self.packed.plan.layers {
            let factor = layers[0].factors[input].wide() * self.unit;
            let factor = (factor + 0.5f64.copysign(factor)) as i32;
            self.load += i64::from(sign * factor.abs());
            layers[0].add_input(input, sign * factor, &mut self.integers);
            return Ok(());
        }
        let parameters = &self.packed.plan.network.layers()[0].parameters;
        add_input(parameters, input, T::of(sign.into()), &mut self.floats);
        Ok(())
    }

    /// Sets every input to zero.
    pub fn clear(&mut self) {
        self.integers.fill(0);
        self.load = 0;
        if !self.floats.is_empty() {
            self.floats.copy_from_slice(self.packed.first_biases());
        }
    }

    /// The network's outputs for the current inputs. It allocates no more than
    /// [`predict_row`](Packed::predict_row) does.
    ///
    /// # Errors
    /// If so many inputs are on that a quantised sum might have overflowed, which takes over 4,000.
    /// Removing some puts that right.
    #[inline]
    pub fn predict<'w>(&self, workspace: &'w mut Workspace<T>) -> Result<&'w [T]> {
        if self.load.abs() > MOST_LOAD {
            let message =
                "the accumulator holds too many inputs for its 32-bit sums: use `predict`";
            return Err(Error::Incompatible(message.into()));
        }
        let (packed, no_row) = (&self.packed, Strided { values: &[], stride: 0 });
        Ok(match &packed.plan.layers {
            Layers::Float(layers) => packed.float_row(layers, no_row, workspace, |out| {
                out[..self.floats.len()].copy_from_slice(&self.floats);
                apply_slopes(&packed.plan.network.layers()[0], out);
                Some(false)
            }),
            Layers::Quantized(layers) => {
                let outputs = packed.panel(layers, (no_row, 1), workspace, 0..0, |_, out| {
                    Some(layers[0].finish_sums(&self.integers, T::of(self.unit.recip()), out))
                });
                &outputs.values[..packed.outputs()]
            }
        })
    }
}

impl<T: Float> Clone for Accumulator<T> {
    fn clone(&self) -> Self {
        let (floats, integers) = (self.floats.clone(), self.integers.clone());
        Self { packed: self.packed.clone(), floats, integers, ..*self }
    }

    /// Does not allocate if both are of one network.
    fn clone_from(&mut self, source: &Self) {
        // Threads that all counted their references to the network would contend for the count.
        if !Arc::ptr_eq(&self.packed.plan, &source.packed.plan) {
            (self.packed, self.unit) = (source.packed.clone(), source.unit);
        }
        self.floats.clone_from(&source.floats);
        self.integers.clone_from(&source.integers);
        self.load = source.load;
    }
}

impl<T: Float> fmt::Debug for Accumulator<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Accumulator").field("packed", &self.packed).finish_non_exhaustive()
    }
}
