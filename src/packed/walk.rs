//! A network's operations, with the place of every result fixed in advance.

use ndarray::aview1;

use crate::activation::Activation;
use crate::engine::{Kind, Stages};
use crate::float::Float;
use crate::kernel::formula::norm::Normalizing;
use crate::kernel::packed::int8::GRAIN;
use crate::kernel::packed::row::OVERRUN;
use crate::kernel::{Grid, Layout, Strided, kernels};
use crate::layer::Features;

/// Each result lies by sample, after the one before it. Places count the values of one sample.
pub struct Walk {
    steps: Vec<Step>,
    /// The values in all of one sample's results.
    pub len: usize,
}

struct Step {
    kind: Kind,
    activation: Activation,
    /// Whether that is a stage of its own after a `Linear` layer, and so unknown to the layer.
    is_apart: bool,
    units: usize,
    /// Where its inputs start, and where its result does. The end of a block adds the block's inputs
    /// to the result before it, in place. Any other step's inputs end where its result starts.
    from: usize,
    to: usize,
}

#[inline(always)]
fn stride(units: usize) -> usize {
    units.next_multiple_of(GRAIN)
}

impl Walk {
    pub fn new<T: Float>(stages: &Stages<T>) -> Self {
        let program = stages.program();
        let (mut steps, mut open_blocks, mut len) = (Vec::<Step>::new(), Vec::new(), 0);
        // Only a dense layer reads rows that are not padded.
        let padding =
            (!program.starts_dense()).then_some((Kind::Copy, Activation::Linear, program.inputs));
        let operations =
            program.operations.iter().map(|own| (own.kind, own.activation, own.outputs));
        for (kind, activation, units) in padding.into_iter().chain(operations) {
            let last = steps.last().map_or(0, |last| last.to);
            let (from, to) = match kind {
                Kind::Fork { .. } => {
                    open_blocks.push(last);
                    continue;
                }
                Kind::Add { .. } => (open_blocks.pop().expect("blocks are balanced"), last),
                _ => (last, len),
            };
            let is_apart =
                matches!(kind, Kind::Dense(layer) if stages.layers[layer].activation != activation);
            steps.push(Step { kind, activation, is_apart, units, from, to });
            len = to + stride(units);
        }
        Self { steps, len }
    }

    /// The values that [`run`](Self::run) needs: its results, and what a pass may touch after them.
    #[inline(always)]
    pub fn room(&self, samples: usize) -> usize {
        self.len * samples + OVERRUN.max(Grid::RUN)
    }

    /// Takes some rows through every step, and returns their outputs.
    ///
    /// `dense` is given a layer's index and inputs. It writes the net inputs, or the outputs, and
    /// returns whether it wrote the outputs.
    #[inline(always)]
    pub fn run<'s, T: Float>(
        &self,
        stages: &Stages<T>,
        (x, samples): (Strided<T>, usize),
        signals: &'s mut [T],
        mut dense: impl FnMut(usize, Strided<T>, &mut [T]) -> bool,
    ) -> Strided<'s, T> {
        let mut last = 0;
        for step in &self.steps {
            let (earlier, out) = signals.split_at_mut(step.to * samples);
            let inputs = match step.to {
                0 => x,
                to => Strided { values: &earlier[step.from * samples..], stride: to - step.from },
            };
            if !matches!(step.kind, Kind::Dense(layer) if dense(layer, inputs, out))
                || step.is_apart
            {
                step.finish(stages, (inputs, samples), out);
            }
            last = step.to;
        }
        Strided { values: &signals[last * samples..], stride: self.len - last }
    }
}

impl Step {
    /// Does all of the step but a dense layer's sums.
    #[inline(never)]
    fn finish<T: Float>(
        &self,
        stages: &Stages<T>,
        (x, samples): (Strided<T>, usize),
        out: &mut [T],
    ) {
        let (kernels, model, units) = (kernels::<T>(), stages.model(), self.units);
        let grid = Grid { layout: Layout::BySample, samples, units, stride: stride(units) };
        let len = samples * grid.stride;
        match self.kind {
            Kind::Dense(_) | Kind::Fork { .. } => {}
            Kind::Normalize(norm) => kernels.normalize(Normalizing {
                grid,
                parameters: model.norms[norm].parameters.split(),
                epsilon: model.norms[norm].epsilon,
                inputs: x.values,
                outputs: out,
                kept: None,
            }),
            Kind::Standardize(scaling) => {
                kernels.standardize(model.scalings[scaling].padded(), grid, x.values, out);
            }
            Kind::Features(index) => return features(&model.features[index], grid, x, out),
            Kind::Copy => {
                for (sample, line) in out[..len].chunks_exact_mut(grid.stride).enumerate() {
                    line[..units].copy_from_slice(&x.values[sample * x.stride..][..units]);
                    line[units..].fill(T::zero());
                }
            }
            Kind::Add { .. } => kernels.add_scaled(T::one(), x.values, &mut out[..len]),
        }
        if self.activation != Activation::Linear {
            kernels.activate(self.activation, grid, out, None);
        }
    }
}

/// Fixed features stay in floats, as a sine would magnify the error in its argument.
fn features<T: Float>(features: &Features<T>, grid: Grid, x: Strided<T>, out: &mut [T]) {
    let layer = features.layer();
    kernels::<T>().gemv(&layer.parameters, true, x, grid, out);
    kernels::<T>().activate(Activation::Sine, grid, out, None);
    // The few sums that take no sine are found again.
    for (x, out) in x.lines(0, grid.samples).zip(out.chunks_mut(grid.stride)) {
        for (unit, out) in out[..features.plain()].iter_mut().enumerate() {
            *out =
                layer.weights().row(unit).dot(&aview1(&x[..layer.inputs()])) + layer.biases()[unit];
        }
    }
}
