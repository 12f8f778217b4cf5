//! Dealing a network's parameters out into lots of equal work.

use super::neurons::NeuronGroup;
use crate::engine::job::Frozen;
use crate::engine::operation::dense_gradient::strip_lines;
use crate::engine::operation::transposed_gradient::skips_deltas;
use crate::engine::optimizer_state::{OptimizerState, span};
use crate::engine::panel::Panel;
use crate::engine::program::Program;
use crate::engine::stages::{Piece, Stages};
use crate::engine::strip::{Strip, UPDATE_ROWS};
use crate::float::Float;
use crate::kernel::formula::update::Span;
use crate::kernel::matmul::sparse::FEWEST_COLUMNS;
use crate::kernel::{Buffer, Parameters, Shape, Update};
use crate::threads::Slot;

/// Tensors are cut at multiples of this many lines, which are whole vectors in a transposed gradient.
const CUT_LINES: usize = 16;

/// The parameters that one task updates, with the optimizer's state for them.
pub struct Lot<'a, T: Float> {
    pub group: Option<&'a mut NeuronGroup<T>>,
    parts: Vec<(Strip<'a>, Span<'a, T>)>,
}

impl<T: Float> Lot<'_, T> {
    pub fn pieces(&self) -> impl Iterator<Item = Piece<'_, T>> {
        self.parts.iter().map(|(strip, span)| Piece { tensor: strip.tensor, values: span.weights })
    }

    /// Takes a step against the panels' gradient. Returns whether every result was finite.
    pub fn update(
        &mut self,
        (program, panels): (&Program, &[&Panel<T>]),
        (update, frozen): (&Update, Frozen),
        room: &mut [Buffer<T>; 2],
    ) -> bool {
        let mut finite = true;
        for (first, span) in &mut self.parts {
            if frozen.trains(program, first.tensor) {
                let part = (*first, span.part(0, span.weights.len()));
                finite &= descend(part, (program, panels), update, room);
            }
        }
        if let Some(group) = &mut self.group {
            let (pass, whole) = group.take_deltas(panels);
            finite &= descend(whole, (pass.0, &pass.1), update, room);
        }
        finite
    }
}

fn descend<T: Float>(
    (first, span): (Strip, Span<T>),
    pass: (&Program, &[&Panel<T>]),
    update: &Update,
    room: &mut [Buffer<T>; 2],
) -> bool {
    let strips = first.cut(strip_lines::<T>(first.shape, 1), span);
    strips.fold(true, |finite, (strip, span)| strip.descend(pass, (update, span), room) & finite)
}

/// Gives each of `count` lots one of the `groups`, while they last, and then the next lines of the
/// other tensors. Cutting them in order makes the fewest pieces.
pub fn deal<'a, T: Float>(
    (stages, state): (&'a mut Stages<T>, &'a mut OptimizerState<T>),
    groups: &'a mut [NeuronGroup<T>],
    (frozen, rows): (Frozen, usize),
    count: usize,
) -> Vec<Slot<Lot<'a, T>>> {
    let ((tensors, program), dealt) = (stages.tensors_mut(), usize::from(!groups.is_empty()));
    let tensors: Vec<_> = tensors.zip(&mut state.0).enumerate().skip(dealt).collect();
    let costs = |tensor: usize, shape: &Shape| Costs::new(program, (tensor, shape), frozen, rows);
    let total: usize = tensors
        .iter()
        .map(|(tensor, (own, _))| costs(*tensor, &own.shape).line_work * own.shape.lines)
        .sum();
    let lot_work = total.div_ceil(count).max(1);

    let mut groups = groups.iter_mut();
    let mut lots: Vec<_> =
        (0..count).map(|_| Lot { group: groups.next(), parts: vec![] }).collect();
    let mut work_so_far = 0;
    for (tensor, (Parameters { shape, values }, states)) in tensors {
        let Costs { line_work, fewest_lines } = costs(tensor, shape);
        let (mut rest, mut first_line) = (span(values, states), 0);
        while first_line < shape.lines {
            let left = shape.lines - first_line;
            // A piece goes to the lot where at least half of its smallest size would lie.
            let lot = (work_so_far + line_work * fewest_lines.min(left) / 2) / lot_work;
            let fitting = ((lot + 1) * lot_work - work_so_far) / line_work.max(1);
            let lines = ((fitting + CUT_LINES / 2) / CUT_LINES * CUT_LINES).max(fewest_lines);
            let lines = if lines + fewest_lines > left { left } else { lines };
            let piece = rest.take(if lines == left { usize::MAX } else { lines * shape.stride });
            lots[lot.min(count - 1)].parts.push((Strip { tensor, shape, first_line }, piece));
            (first_line, work_so_far) = (first_line + lines, work_so_far + lines * line_work);
        }
    }
    lots.into_iter().map(Slot::new).collect()
}

/// What it takes to update a tensor.
struct Costs {
    /// For one line, in multiply-adds.
    line_work: usize,
    /// The smallest piece that is not slower for each line.
    fewest_lines: usize,
}

impl Costs {
    fn new(
        program: &Program,
        (tensor, shape): (usize, &Shape),
        frozen: Frozen,
        rows: usize,
    ) -> Self {
        if !frozen.trains(program, tensor) {
            return Self { line_work: 0, fewest_lines: shape.lines };
        }
        let operation = &program.operations[program.tensors[tensor].operation];
        let is_transposed = skips_deltas(operation, shape);
        let skips_zeros = is_transposed || operation.after_relu && shape.width >= FEWEST_COLUMNS;
        let terms = if skips_zeros { rows * 2 / 3 } else { rows };
        Self {
            line_work: (terms + UPDATE_ROWS) * shape.width,
            fewest_lines: match shape.by_neuron {
                // Going back, its lines are the terms of sums that cannot be taken in parts.
                true => shape.lines,
                false if is_transposed => FEWEST_COLUMNS,
                false => CUT_LINES,
            },
        }
    }
}
