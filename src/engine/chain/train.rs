//! Training on one sample at a time, with the update fused into the gradient.

use super::predict::signal_len;
use crate::activation::Activation;
use crate::engine::job::Job;
use crate::engine::optimizer_state::{Diverged, OptimizerState, Plan, finite, span};
use crate::float::{Float, Sealed};
use crate::inputs::Samples;
use crate::kernel::formula::dropout::drop_units;
use crate::kernel::formula::loss::{Scoring, score_row};
use crate::kernel::formula::optimizer::Formula;
use crate::kernel::formula::scale::scale_units;
use crate::kernel::formula::softmax::softmax_backward;
use crate::kernel::matmul::outer::{Outer, STAGE};
use crate::kernel::matmul::row::{forward, pass_back, row_grid};
use crate::kernel::memory::gather::load_row;
use crate::kernel::simd::vector::Vector;
use crate::kernel::{Buffer, Neurons, Parameters, Update, kernels, padded};
use crate::layer::Layer;
use crate::targets::Wanted;

/// One step for each of the job's rows. Returns the sum of their losses.
///
/// A lone row under plain descent is refused before anything changes, if its step could overflow.
#[inline(always)]
pub fn train<V: Vector>(
    isa: V::Isa,
    (layers, state): (&mut [Layer<V::Scalar>], &mut OptimizerState<V::Scalar>),
    job: &Job<V::Scalar>,
    plan: &mut dyn Plan,
    scratch: &mut Buffer<V::Scalar>,
) -> Result<f64, Diverged> {
    let Samples::Dense(x) = &job.x else { unreachable!("sparse rows take the general walk") };
    let (len, depth) = (signal_len(layers), layers.len());
    let first_trained = (0..depth).find(|&layer| job.frozen.trains_layer(layer)).unwrap_or(depth);
    let (inputs, outputs) = (
        padded::<V::Scalar>(layers[0].inputs()),
        row_grid::<V::Scalar>(layers[depth - 1].outputs()),
    );
    let (signals, rest) = scratch.scratch(3 * len + outputs.stride + STAGE).split_at_mut(len);
    let (deltas, rest) = rest.split_at_mut(len);
    let (targets, stage) = rest.split_at_mut(outputs.stride);
    let (scale, mut dropout) =
        (job.objective.scale(1, outputs.units), job.dropout.unwrap_or_default());
    let last_activation =
        if job.logits { Activation::Linear } else { layers[depth - 1].activation };
    let activation_of = |index: usize, layer: &Layer<V::Scalar>| {
        if index + 1 == depth { last_activation } else { layer.activation }
    };

    let (mut update, steady) = (plan.next_step(&mut dropout.key), plan.is_steady());
    let plain = matches!(update, Update { formula: Formula::Sgd(_), adjustments: None, .. })
        && job.frozen.0.is_empty()
        && layers.iter().enumerate().all(|(index, layer)| {
            layer.slopes.is_none()
                && layer.mask.is_none()
                && !activation_of(index, layer).is_softmax()
        });

    let (rows, is_weighted, even_weight) = (job.rows(), job.weights.is_some(), V::of(isa, scale));
    let mut rate = V::of(isa, update.rate);

    // Summing across lanes is slow, so recent losses wait in a vector.
    let (mut total, mut recent, mut picks) = (0., V::of(isa, 0.), [0; 32]);
    for place in 0..rows {
        if place % picks.len() == 0 && rows > 1 {
            pick_rows(job, place, &mut picks);
            (total, recent) = (total + recent.reduce_sum().wide(), V::of(isa, 0.));
            if !total.is_finite() {
                return Err(Diverged::InUpdate);
            }
        }
        if !steady && place > 0 {
            update = plan.next_step(&mut dropout.key);
            rate = V::of(isa, update.rate);
        }
        let pick = picks[place % picks.len()];
        load_row::<V>(isa, x, pick, signals);
        match &job.targets {
            Wanted::Values(values) => load_row::<V>(isa, values, pick, targets),
            classes => classes.write_row(pick, &mut targets[..outputs.units]),
        }

        // A layer's inputs lie at `start..end` of the signals, and its outputs follow.
        let (mut start, mut end) = (0, inputs);
        for (index, layer) in layers.iter().enumerate() {
            let ((x, out), derivatives) = (signals.split_at_mut(end), &mut deltas[end..]);
            let activation = if index + 1 == depth { &last_activation } else { &layer.activation };
            forward::<V>(
                isa,
                Neurons { activation, ..layer.neurons() },
                &x[start..],
                out,
                Some(derivatives),
            );
            if !steady && dropout.rate > 0. && index + 1 < depth && !activation.is_softmax() {
                drop_units::<V>(
                    isa,
                    dropout,
                    (index, 0),
                    row_grid::<V::Scalar>(layer.outputs()),
                    out,
                    derivatives,
                );
            }
            (start, end) = (end, end + padded::<V::Scalar>(layer.outputs()));
        }

        let weight = if is_weighted { V::of(isa, job.weight(pick) * scale) } else { even_weight };
        let blocks = Scoring {
            grid: outputs,
            outputs: &signals[start..],
            targets,
            deltas: &mut deltas[start..],
        };
        recent = score_row(&job.objective, weight, blocks).mul_add(weight, recent);

        let (last, all) = (start, end);
        for index in (first_trained..depth).rev() {
            let layer = &layers[index];
            (start, end) = (start - padded::<V::Scalar>(layer.inputs()), start);
            let (below, own) = deltas.split_at_mut(end);
            if !plain {
                finish_deltas::<V>(isa, (layer, activation_of(index, layer)), &signals[end..], own);
            }
            if index > first_trained {
                pass_back::<V>(isa, &layer.parameters, own, &mut below[start..]);
            }
        }

        if rows == 1 {
            // A change of under half an ulp of the largest number cannot carry a weight past it.
            let largest_change = (1. + size::<V>(isa, &signals[..last]))
                * size::<V>(isa, &deltas[inputs..all])
                * update.rate.max(1.);
            let is_safe = largest_change < if V::DOUBLE { 1e290 } else { 1e30 };
            finite(recent.reduce_sum().wide())?;
            if !is_safe && plan.is_plain_descent() {
                return Err(Diverged::BeforeUpdate);
            }
        }
        // The first layer goes first, as the next row waits for it.
        let mut start = 0;
        for (index, layer) in layers.iter_mut().enumerate() {
            let end = start + padded::<V::Scalar>(layer.inputs());
            let (x, deltas) = (&signals[start..], &deltas[end..]);
            if plain {
                let Parameters { shape, values } = &mut layer.parameters;
                Outer::<V> { isa, shape, x, deltas }.descend(rate, values);
            } else if job.frozen.trains_layer(index) {
                let learner = (&mut *layer, &mut state.0[index][..]);
                update_layer::<V>(isa, learner, (x, deltas), &update, stage)?;
            }
            start = end;
        }
    }
    // Plain descent checks no weight on the way, as one that overflows never comes back.
    let are_finite = |layer: &Layer<_>| kernels().all_finite(&layer.parameters.values);
    let total = total + recent.reduce_sum().wide();
    let is_finite = total.is_finite() && (rows == 1 || !plain || layers.iter().all(are_finite));
    if is_finite { Ok(total) } else { Err(Diverged::InUpdate) }
}

/// Takes a softmax and the slopes β into a layer's deltas, if it has them.
#[inline(never)]
fn finish_deltas<V: Vector>(
    isa: V::Isa,
    (layer, activation): (&Layer<V::Scalar>, Activation),
    outputs: &[V::Scalar],
    deltas: &mut [V::Scalar],
) {
    let grid = row_grid::<V::Scalar>(layer.outputs());
    if activation.is_softmax() {
        softmax_backward::<V>(isa, activation, grid, outputs, deltas);
    }
    if let Some(slopes) = &layer.slopes {
        scale_units::<V>(isa, slopes, grid, deltas);
    }
}

/// Any update of a layer, from its inputs and deltas.
#[inline(never)]
fn update_layer<V: Vector>(
    isa: V::Isa,
    (layer, states): (&mut Layer<V::Scalar>, &mut [Parameters<V::Scalar>]),
    (x, deltas): (&[V::Scalar], &[V::Scalar]),
    update: &Update,
    stage: &mut [V::Scalar],
) -> Result<(), Diverged> {
    let Parameters { shape, values } = &mut layer.parameters;
    let is_finite = Outer::<V> { isa, shape, x, deltas }.apply(update, span(values, states), stage);
    layer.enforce_mask();
    if is_finite { Ok(()) } else { Err(Diverged::InUpdate) }
}

/// The sum of the sizes of padded values.
#[inline(always)]
fn size<V: Vector>(isa: V::Isa, values: &[V::Scalar]) -> f64 {
    let mut sum = V::of(isa, 0.);
    for vector in values.chunks_exact(V::LEN) {
        sum += V::from_slice(isa, vector).abs();
    }
    sum.reduce_sum().wide()
}

/// The next rows to visit, which it starts to load.
#[inline(never)]
fn pick_rows<T: Float>(job: &Job<T>, place: usize, picks: &mut [usize]) {
    let count = picks.len().min(job.rows() - place);
    kernels::<T>().pick(&job.order, place, &mut picks[..count]);
    for rows in job.addresses() {
        picks[..count].iter().for_each(|&pick| rows.prefetch(pick));
    }
}
