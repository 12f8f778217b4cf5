//! A large first layer, dealt out by neuron.
//!
//! Nothing is passed back through a first layer's weights. So a thread that owns some of its neurons
//! can work out their sums for the whole batch, and later their gradient, and no other thread reads
//! those weights. Only the sums and the deltas move between caches.

use std::ops::Range;

use crate::engine::chunk::{Batch, Chunk};
use crate::engine::job::Job;
use crate::engine::matrix::Matrix;
use crate::engine::optimizer_state::{OptimizerState, span};
use crate::engine::panel::{Panel, Share};
use crate::engine::program::Program;
use crate::engine::stages::{Stage, Stages};
use crate::engine::strip::Strip;
use crate::float::Float;
use crate::kernel::formula::update::Span;
use crate::kernel::memory::buffer::at_least;
use crate::kernel::{Grid, Layout, Parameters, Shape, padded};
use crate::layer::Layer;

/// Copying the layer out and back costs as much as a step or two.
const FEWEST_STEPS: usize = 32;

/// Some neurons of the first layer, as a network of their own.
pub struct NeuronGroup<T: Float> {
    neurons: Range<usize>,
    stages: Stages<T>,
    states: Vec<Parameters<T>>,
    /// The whole batch.
    chunk: Chunk<T>,
}

/// Copies the first layer into at most `most` groups, or into none if that would not pay.
pub fn split<T: Float>(
    (stages, state): (&Stages<T>, &OptimizerState<T>),
    (job, rows): (&Job<T>, usize),
    most: usize,
    groups: &mut Vec<NeuronGroup<T>>,
) {
    let (layer, states) = (&stages.layers[0], &state.0[0]);
    let Shape { inputs, outputs, by_neuron, .. } = layer.parameters.shape;
    let activation = stages.program().operations[0].activation;
    // Otherwise each thread would fetch all its weights. They must outnumber that thread's share of
    // the sums and deltas, each of which is written and fetched.
    let pays = inputs * most > 4 * rows && job.rows() / rows >= FEWEST_STEPS;
    let suits = stages.program().starts_dense()
        && job.frozen.trains_layer(0)
        && layer.slopes.is_none()
        && !activation.is_softmax()
        && !by_neuron;
    let size = padded::<T>(outputs.div_ceil(most));
    let count = if pays && suits && size < outputs { outputs.div_ceil(size) } else { 0 };

    let mut earlier = std::mem::take(groups).into_iter();
    for neurons in (0..count).map(|index| index * size..outputs.min((index + 1) * size)) {
        let shape = Shape::laid_out::<T>(inputs, neurons.len(), false);
        let fits = |group: &NeuronGroup<T>| {
            let own = &group.stages.layers[0];
            (own.parameters.shape, own.activation, group.states.len())
                == (shape, activation, states.len())
        };
        let mut group = earlier.next().filter(fits).unwrap_or_else(|| {
            let own = Layer::plain(Parameters::zeros(shape), activation);
            NeuronGroup {
                neurons: 0..0,
                stages: Stages::new([Stage::Dense(own)]).expect("part of a valid layer"),
                states: vec![Parameters::zeros(shape); states.len()],
                chunk: Chunk::default(),
            }
        });
        let own = [&mut group.stages.layers[0].parameters].into_iter().chain(&mut group.states);
        for (part, whole) in own.zip([&layer.parameters].into_iter().chain(states)) {
            copy_neurons((whole, neurons.start), (part, 0), neurons.len());
        }
        groups.push(NeuronGroup { neurons, ..group });
    }
}

/// Copies the groups back into the first layer.
pub fn join<T: Float>(
    (stages, state): (&mut Stages<T>, &mut OptimizerState<T>),
    groups: &[NeuronGroup<T>],
) {
    for NeuronGroup { neurons, stages: own, states, .. } in groups {
        let wholes = [&mut stages.layers[0].parameters].into_iter().chain(&mut state.0[0]);
        for (whole, part) in wholes.zip([&own.layers[0].parameters].into_iter().chain(states)) {
            copy_neurons((part, 0), (whole, neurons.start), neurons.len());
        }
    }
}

/// Copies the weights and biases of `count` neurons, from a first one in each tensor.
fn copy_neurons<T: Float>(
    (from, from_first): (&Parameters<T>, usize),
    (to, to_first): (&mut Parameters<T>, usize),
    count: usize,
) {
    let lines = from.values.chunks(from.shape.stride).zip(to.values.chunks_mut(to.shape.stride));
    for (from, to) in lines {
        to[to_first..][..count].copy_from_slice(&from[from_first..][..count]);
    }
}

impl<T: Float> NeuronGroup<T> {
    /// Works out W x + b for the batch.
    pub fn sum_inputs(&mut self, job: &Job<T>, batch: &Batch) {
        let (model, offsets) = (self.stages.model(), 0..batch.places.len());
        self.chunk.each_panel((&job.order, batch), offsets, 1, |panel, share| {
            panel.record(&model, (&job.x, job.addresses()), (None, true), share);
        });
    }

    /// Collects its deltas from the whole network's panels. Returns what its gradient is made from,
    /// and its parameters.
    pub fn take_deltas(&mut self, panels: &[&Panel<T>]) -> (Pass<'_, T>, (Strip<'_>, Span<'_, T>)) {
        let (mut tensors, program) = self.stages.tensors_mut();
        let Parameters { shape, values } = tensors.next().expect("it has one layer");
        let mut first_sample = 0;
        for own in self.chunk.panels_mut() {
            let deltas = panels.iter().map(|panel| &panel.deltas[1]);
            copy_block(
                deltas,
                (self.neurons.start, 0),
                (&mut own.deltas[1], first_sample),
                shape.outputs,
            );
            own.ready_gradient(0, &program.operations[0], shape);
            first_sample += own.samples;
        }
        let whole = (Strip { tensor: 0, shape, first_line: 0 }, span(values, &mut self.states));
        ((program, self.chunk.panels().iter().collect()), whole)
    }
}

type Pass<'a, T> = (&'a Program, Vec<&'a Panel<T>>);

impl<T: Float> Panel<T> {
    /// If there are groups, collects their sums for its own samples, for the next forward pass.
    pub(super) fn take_first_sums(
        &mut self,
        groups: &[&NeuronGroup<T>],
        units: usize,
        share: &Share,
    ) {
        self.has_first_sums = !groups.is_empty();
        if groups.is_empty() {
            return;
        }
        let own = &mut at_least(&mut self.signals, 2)[1];
        own.begin(Grid::new::<T>(Layout::ByUnit, share.picks.len(), units));
        for NeuronGroup { neurons, chunk, .. } in groups {
            let sums = chunk.panels().iter().map(|panel| &panel.signals[1]);
            copy_block(sums, (0, neurons.start), (own, share.offset), neurons.len());
        }
    }
}

/// Copies `count` units, from a first one on each side, out of the matrices that make up a batch.
/// `to` holds that batch's samples from `first_sample` on. All lie by unit.
fn copy_block<'a, T: Float>(
    batch: impl Iterator<Item = &'a Matrix<T>>,
    (from_unit, to_unit): (usize, usize),
    (to, first_sample): (&mut Matrix<T>, usize),
    count: usize,
) {
    let (Grid { samples, stride, .. }, mut start) = (to.grid(Layout::ByUnit), 0);
    for from in batch {
        let end = start + from.grid(Layout::ByUnit).samples;
        let shared = start.max(first_sample)..end.min(first_sample + samples);
        if !shared.is_empty() {
            let lines = to.values_mut(Layout::ByUnit)[to_unit * stride..].chunks_mut(stride);
            for (from, to) in from.values(Layout::ByUnit).lines(from_unit, count).zip(lines) {
                to[shared.start - first_sample..][..shared.len()]
                    .copy_from_slice(&from[shared.start - start..][..shared.len()]);
            }
        }
        start = end;
    }
}
