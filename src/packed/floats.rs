//! The dense layers of a packed network that keeps its floats.

use std::sync::Arc;

use crate::activation::Activation;
use crate::float::Float;
use crate::kernel::matmul::row::{fuses, row_grid};
use crate::kernel::packed::chosen;
use crate::kernel::packed::row::{RowKernel, Rows};
use crate::kernel::{Parameters, Strided, kernels, padded};
use crate::layer::Layer;
use crate::network::Network;

/// A layer with more bytes of weights than this streams from a far cache in any order, so a second
/// copy of them would gain nothing.
const MOST_BYTES: usize = 1 << 22;

/// How one row goes through a layer. Larger batches are the engine's, which reads the layer itself.
pub struct FloatLayer<T> {
    kernel: Option<Arc<dyn RowKernel<T>>>,
    /// Whether the kernel applies the activation too.
    activates: bool,
}

impl<T: Float> FloatLayer<T> {
    pub fn new(layer: &Layer<T>) -> Self {
        let Layer { parameters, activation, slopes, .. } = layer;
        // A layer that lies by neuron could not read the user's row, which is not padded.
        let is_packed =
            parameters.count() * size_of::<T>() <= MOST_BYTES || parameters.shape.by_neuron;
        let activates = is_packed && slopes.is_none() && fuses(activation);
        let fused = if activates { *activation } else { Activation::Linear };
        Self {
            kernel: is_packed.then(|| chosen::<Rows, T>().pack(parameters, fused).into()),
            activates,
        }
    }

    /// Writes the net inputs or the outputs, and returns whether it wrote the outputs.
    #[inline(always)]
    pub fn forward<'a>(&self, layer: impl Fn() -> &'a Layer<T>, x: &[T], out: &mut [T]) -> bool {
        match &self.kernel {
            Some(kernel) => kernel.run(x, out, false),
            None => unpacked_sums(layer(), x, out),
        }
        if !self.activates {
            apply_slopes(layer(), out);
        }
        self.activates
    }
}

/// Layers that feed one another, and whose kernels do all the work. A small row spends as long in the
/// general walk as in a layer, so these have a loop of their own.
pub struct Chain<T>(Vec<(Arc<dyn RowKernel<T>>, usize)>);

impl<T: Float> Chain<T> {
    /// `None` unless the network is such a chain.
    pub fn of(network: &Network<T>, layers: &[FloatLayer<T>]) -> Option<Self> {
        let link = |(own, layer): (&FloatLayer<T>, &Layer<T>)| {
            Some((own.kernel.clone().filter(|_| own.activates)?, padded::<T>(layer.outputs())))
        };
        let links = layers.iter().zip(network.layers()).map(link);
        network.stages.program().is_chain.then(|| links.collect::<Option<_>>().map(Self))?
    }

    /// Returns the padded outputs, which lie in `signals`.
    #[inline(always)]
    pub fn run<'s>(&self, x: &[T], mut signals: &'s mut [T], backwards: bool) -> &'s [T] {
        let (mut inputs, mut outputs): (&[T], &[T]) = (x, &[]);
        for (kernel, len) in &self.0 {
            kernel.run(inputs, signals, backwards);
            let (own, rest) = signals.split_at_mut(*len);
            (inputs, outputs, signals) = (&*own, &*own, rest);
        }
        outputs
    }
}

/// W x + b, from the weights as they lie.
#[inline(never)]
pub fn unpacked_sums<T: Float>(layer: &Layer<T>, x: &[T], out: &mut [T]) {
    let (x, grid) = (Strided { values: x, stride: x.len() }, row_grid::<T>(layer.outputs()));
    kernels::<T>().gemv(&layer.parameters, true, x, grid, out);
}

/// Adds `value` times the weights from one input to the padded `sums`.
pub fn add_input<T: Float>(parameters: &Parameters<T>, input: usize, value: T, sums: &mut [T]) {
    let weights = parameters.weights();
    if parameters.shape.by_neuron {
        sums.iter_mut().zip(weights.column(input)).for_each(|(sum, &own)| *sum += value * own);
    } else {
        let line = &parameters.values[input * parameters.shape.stride..];
        kernels::<T>().add_scaled(value, line, sums);
    }
}

#[inline(never)]
pub fn apply_slopes<T: Float>(layer: &Layer<T>, sums: &mut [T]) {
    if let Some(slopes) = &layer.slopes {
        kernels::<T>().scale_units(slopes, row_grid::<T>(layer.outputs()), sums);
    }
}
