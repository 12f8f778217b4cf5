//! The walk of a group of points through the steps, forward and back.

use super::activation::Slopes;
use super::channels::Channels;
use super::lanes::{ByLanes, LANES, Lanes, Line};
use super::steps::{Rule, Step, lower};
use super::{dense, rules};
use crate::engine::gradient::Gradient;
use crate::engine::stages::Model;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::kernel::{Buffer, padded};

/// Scratch for [`LANES`] points of one network. Each unit has a line of its channels.
pub struct Jets<T: Float> {
    pub(super) steps: Vec<Step>,
    /// Each buffer's units.
    pub(super) units: Vec<usize>,
    pub(super) channels: usize,
    pub(super) signals: Vec<Buffer<T>>,
    /// The gradient by each buffer of `signals`.
    pub(super) deltas: Vec<Buffer<T>>,
    /// Whether the backward pass has written each of `deltas` yet.
    pub(super) reached: Vec<bool>,
    /// For each step that is a function of one value.
    pub(super) slopes: Vec<Slopes<T>>,
    pub(super) spare: Buffer<T>,
}

/// The most memory for a group's signals. Their gradients take as much again.
const MOST_BYTES: usize = 1 << 30;

impl<T: Float> Jets<T> {
    pub fn new(model: Model<T>) -> Self {
        let steps = lower(model);
        let units: Vec<_> =
            [model.program.inputs].into_iter().chain(steps.iter().map(|step| step.units)).collect();
        let buffers = vec![Buffer::default(); units.len()];
        Self {
            slopes: steps.iter().map(|_| Slopes::default()).collect(),
            reached: vec![false; units.len()],
            signals: buffers.clone(),
            deltas: buffers,
            channels: 1,
            spare: Buffer::default(),
            steps,
            units,
        }
    }

    /// Refuses more channels than there is room for.
    pub fn check_size(&self, channels: &Channels) -> Result<()> {
        let (units, count) = (self.units.iter().sum::<usize>(), channels.count());
        if units.saturating_mul(count) <= MOST_BYTES / size_of::<[T; LANES]>() {
            return Ok(());
        }
        Err(Error::TooLarge(format!(
            "a pass with {} derivatives of {units} values (the limit is 1 GB)",
            count - 1
        )))
    }

    /// Takes points through the model. `point` gives a lane's value of an input.
    pub fn forward(
        &mut self,
        model: Model<T>,
        channels: &Channels,
        point: impl Fn(usize, usize) -> T,
    ) {
        self.forward_from(model, channels, |input, channel| match channel {
            0 => Lanes(std::array::from_fn(|lane| point(lane, input))),
            _ => Lanes::of(f64::from(channels.is_along(channel, input))),
        });
    }

    /// As [`forward`](Self::forward), where `start` gives each channel of each input.
    pub fn forward_from(
        &mut self,
        model: Model<T>,
        channels: &Channels,
        start: impl Fn(usize, usize) -> Lanes<T>,
    ) {
        self.channels = channels.count();
        let inputs = lines_mut(&mut self.signals[0], self.units[0], self.channels);
        for (input, line) in inputs.chunks_exact_mut(self.channels).enumerate() {
            (0..self.channels).for_each(|channel| line.set(channel, start(input, channel)));
        }
        (0..self.steps.len()).for_each(|at| self.step(model, channels, at));
    }

    /// After `forward`: one channel of one output.
    #[inline]
    pub fn output(&self, output: usize, channel: usize) -> Lanes<T> {
        self.signals[self.steps.len()].as_chunks().0.at(output * self.channels + channel)
    }

    /// Finds the gradient by every buffer that follows a tensor. `seeds` are the terms of that by
    /// the outputs, each with its output and channel.
    pub fn backward(
        &mut self,
        model: Model<T>,
        channels: &Channels,
        seeds: impl Iterator<Item = (usize, usize, Lanes<T>)>,
    ) {
        let last = self.steps.len();
        self.reached.fill(false);
        let deltas = lines_mut(&mut self.deltas[last], self.units[last], self.channels);
        deltas.fill([T::zero(); LANES]);
        seeds
            .for_each(|(output, channel, seed)| deltas.add(output * self.channels + channel, seed));
        let lowest = self.steps.iter().position(|step| step.tensor(model.layers.len()).is_some());
        for at in (lowest.unwrap_or(0) + 1..last).rev() {
            self.step_back(model, channels, at);
        }
    }

    /// After `backward`: adds the gradient by the parameters, summed over the points.
    pub fn add_gradient(&mut self, model: Model<T>, gradient: &mut Gradient<T>) {
        let (mut spare, tensors) = (std::mem::take(&mut self.spare), gradient.dense_sums(model));
        for (at, step) in self.steps.iter().enumerate() {
            let Some(tensor) = step.tensor(model.layers.len()) else { continue };
            let (sums, factors @ [x, deltas]) = (&mut tensors[tensor], self.factors(at));
            if let Rule::Dense(_) = step.rule {
                dense::add_gradient(factors, self.channels, sums, &mut spare);
                continue;
            }
            let biases = sums.values.len() - padded::<T>(step.units);
            let units = x.chunks_exact(self.channels).zip(deltas.chunks_exact(self.channels));
            for (unit, (x, deltas)) in units.enumerate() {
                sums.values[unit] += rules::dot(x, deltas).total();
                sums.values[biases + unit] += deltas.at(0).total();
            }
        }
        self.spare = spare;
    }

    /// After `backward`: writes each point's own gradient by some parameters of a tensor, each
    /// given as its neuron and its input, or `None` for a bias.
    #[cfg(feature = "linalg")]
    pub fn write_gradients<'o>(
        &self,
        (model, tensor): (Model<T>, usize),
        parameters: impl Iterator<Item = ((usize, Option<usize>), &'o mut [f64; LANES])>,
    ) {
        let is_own = |step: &Step| step.tensor(model.layers.len()) == Some(tensor);
        let at = self.steps.iter().position(is_own).expect("each tensor has a step");
        let ([x, deltas], count) = (self.factors(at), self.channels);
        super::lanes::vectorized!(for ((neuron, input), out) in parameters {
            let deltas = &deltas[neuron * count..][..count];
            let gradients = match input {
                Some(input) => rules::dot(&x[input * count..][..count], deltas),
                None => deltas.at(0),
            };
            *out = gradients.0.map(T::wide);
        });
    }

    /// A step's operand, and the gradient by its result.
    fn factors(&self, at: usize) -> [&Line<T>; 2] {
        let Step { from, units, .. } = self.steps[at];
        let x = lines(&self.signals[from], self.units[from], self.channels);
        [x, lines(&self.deltas[at + 1], units, self.channels)]
    }
}

#[inline]
pub fn lines<T>(buffer: &Buffer<T>, units: usize, channels: usize) -> &Line<T> {
    &buffer.as_chunks().0[..units * channels]
}

#[inline]
pub fn lines_mut<T: Float>(buffer: &mut Buffer<T>, units: usize, channels: usize) -> &mut Line<T> {
    buffer.scratch(units * channels * LANES).as_chunks_mut().0
}
