//! Each step on all the units of its buffer, forward and back.

use super::channels::Channels;
use super::lanes::{ByLanes, LANES, Lanes, Line, vectorized};
use super::steps::{Factors, Rule, Step};
use super::walk::{Jets, lines, lines_mut};
use super::{dense, rules};
use crate::engine::stages::Model;
use crate::float::Float;
use crate::kernel::Epilogue;

impl<T: Float> Jets<T> {
    pub(super) fn step(&mut self, model: Model<T>, channels: &Channels, at: usize) {
        let (Step { rule, from, units }, count) = (self.steps[at], self.channels);
        let (before, own) = self.signals.split_at_mut(at + 1);
        let read = |buffer: usize| lines(&before[buffer], self.units[buffer], count);
        let (x, out) = (read(from), lines_mut(&mut own[0], units, count));
        let xs = x.chunks_exact(count);
        match rule {
            Rule::Dense(layer) => dense::forward(&model.layers[layer].parameters, x, count, out),
            Rule::Project(index) => {
                dense::forward(&model.features[index].layer().parameters, x, count, out)
            }
            Rule::Map(function) => {
                let slopes = &mut self.slopes[at];
                slopes.find(function, x, count);
                vectorized!(
                    for (unit, (x, out)) in xs.zip(out.chunks_exact_mut(count)).enumerate() {
                        rules::chain(channels, slopes.of_unit(unit), x, out);
                    }
                );
            }
            Rule::Scale(factors) => vectorized!(for (unit, (x, out)) in
                xs.zip(out.chunks_exact_mut(count)).enumerate()
            {
                let [centre, factor, shift] =
                    scaling(model, factors, unit).map(|value| Lanes([value; _]));
                out.set(0, (x.at(0) - centre) * factor + shift);
                for channel in channels.derivatives() {
                    out.set(channel, x.at(channel) * factor);
                }
            }),
            Rule::Sum(factor) => {
                out.fill([T::zero(); LANES]);
                add_lines(factor, x, count, out);
            }
            Rule::Add(other, factor) => {
                out.copy_from_slice(x);
                add_lines(factor, read(other), count, out);
            }
            Rule::Multiply(other) => {
                let other = read(other);
                vectorized!(for (x, out) in xs.zip(out.chunks_exact_mut(count)) {
                    rules::product(channels, [x, other], out);
                });
            }
            Rule::Lower => {
                let largest = xs.fold(x.at(0), |largest, x| largest.zip(x.at(0), T::max));
                out.copy_from_slice(x);
                out.chunks_exact_mut(count).for_each(|out| out.add(0, -largest));
            }
        }
    }

    /// Adds a step's part to the gradients by its operands. Its own is complete, as only later
    /// steps read its result.
    pub(super) fn step_back(&mut self, model: Model<T>, channels: &Channels, at: usize) {
        let (Step { rule, from, units }, count) = (self.steps[at], self.channels);
        let (before, own) = self.deltas.split_at_mut(at + 1);
        let above = lines(&own[0], units, count);
        let read = |buffer: usize| lines(&self.signals[buffer], self.units[buffer], count);
        // Most buffers have one reader, whose part is written with no need to clear them first.
        let is_first = !std::mem::replace(&mut self.reached[from], true);
        let below = lines_mut(&mut before[from], self.units[from], count);
        if is_first && !matches!(rule, Rule::Dense(_) | Rule::Project(_) | Rule::Map(_)) {
            below.fill([T::zero(); LANES]);
        }
        let (aboves, epilogue) =
            (above.chunks_exact(count), if is_first { Epilogue::Assign } else { Epilogue::Add });
        let mut dense_back =
            |parameters| dense::multiply((parameters, false), (above, count), epilogue, below);
        match rule {
            Rule::Dense(layer) => dense_back(&model.layers[layer].parameters),
            Rule::Project(index) => dense_back(&model.features[index].layer().parameters),
            Rule::Map(_) => {
                let (slopes, x) = (&self.slopes[at], read(from));
                let part =
                    if is_first { &mut *below } else { lines_mut(&mut self.spare, units, count) };
                vectorized!(for (unit, (above, part)) in
                    aboves.zip(part.chunks_exact_mut(count)).enumerate()
                {
                    rules::chain_back(
                        channels,
                        (slopes.of_unit(unit), &x[unit * count..][..count]),
                        above,
                        part,
                    );
                });
                if !is_first {
                    add_lines(1., lines(&self.spare, units, count), count, below);
                }
            }
            Rule::Scale(factors) => vectorized!(for (unit, (above, below)) in
                aboves.zip(below.chunks_exact_mut(count)).enumerate()
            {
                rules::add_scaled(scaling(model, factors, unit)[1], above, below);
            }),
            Rule::Sum(factor) => add_lines(factor, above, count, below),
            Rule::Add(..) | Rule::Lower => add_lines(1., above, count, below),
            Rule::Multiply(other) => {
                let other = read(other);
                vectorized!(for (above, below) in aboves.zip(below.chunks_exact_mut(count)) {
                    rules::product_back(channels, other, above, below);
                });
            }
        }

        let (Rule::Add(other, _) | Rule::Multiply(other)) = rule else { return };
        let below = lines_mut(&mut before[other], self.units[other], count);
        if !std::mem::replace(&mut self.reached[other], true) {
            below.fill([T::zero(); LANES]);
        }
        if let Rule::Add(_, factor) = rule {
            return add_lines(factor, above, count, below);
        }
        let pairs = read(from).chunks_exact(count).zip(above.chunks_exact(count));
        vectorized!(for (x, above) in pairs {
            rules::product_back(channels, x, above, below);
        });
    }
}

/// Adds `factor` times `terms` to `sums`. If either has only one unit, it meets all of the other's.
fn add_lines<T: Float>(factor: f64, terms: &Line<T>, channels: usize, sums: &mut Line<T>) {
    let [term_step, sum_step] =
        [terms.len(), sums.len()].map(|len| if len > channels { channels } else { 0 });
    vectorized!(for unit in 0..terms.len().max(sums.len()) / channels {
        let sum = &mut sums[unit * sum_step..][..channels];
        rules::add_scaled(T::of(factor), &terms[unit * term_step..][..channels], sum);
    });
}

/// The c, f and s of one unit's (x − c) f + s.
#[inline(always)]
fn scaling<T: Float>(model: Model<T>, factors: Factors, unit: usize) -> [T; 3] {
    let zero = T::zero();
    match factors {
        Factors::Slopes(layer) => {
            [zero, model.layers[layer].slopes.as_ref().map_or(T::one(), |all| all[unit]), zero]
        }
        Factors::Norm(norm) => {
            let (gains, biases) = model.norms[norm].parameters.split();
            [zero, gains[unit], biases[unit]]
        }
        Factors::Standardization(scaling) => {
            let [means, factors] = model.scalings[scaling].padded();
            [means[unit], factors[unit], zero]
        }
    }
}
