//! The dense layers of a packed network that keeps its floats.

use std::mem::{replace, take};
use std::sync::Arc;

use super::fold::through_norm;
use crate::activation::Activation;
use crate::engine::{Kind, Model};
use crate::float::Float;
use crate::kernel::matmul::row::{fuses, row_grid};
use crate::kernel::packed::chosen;
use crate::kernel::packed::row::{Chain, Link, OVERRUN, RowKernel, Rows};
use crate::kernel::{Parameters, Strided, kernels, padded};
use crate::layer::Layer;
use crate::network::Network;

/// A layer with more bytes of weights than this streams from a far cache in any order, so a second
/// copy of them would gain nothing.
const MOST_BYTES: usize = 1 << 22;

/// A block's kernel calls those within it, so blocks that nest further go to the walk.
const DEEPEST: usize = 8;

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

/// The kernels that take a row through the whole network, and the values in all their results. A
/// small row would spend as long in the general walk as in its layers. `None` unless the network
/// starts with a dense layer, and its kernels can do all the work.
pub fn chain<T: Float>(
    network: &Network<T>,
    layers: &[FloatLayer<T>],
) -> Option<(Chain<T>, usize)> {
    let (kernels, model) = (chosen::<Rows, T>(), network.stages.model());
    let (mut links, mut outer, mut room) = (Vec::new(), Vec::new(), 0);
    let mut operations = &*model.program.operations;
    if let Some([before, within]) = widening_start(model, layers) {
        // The block's own results come after room for all of its inputs.
        (operations, room) = (&operations[4..], 2 * before.1 + within.1);
        (outer, links) = (vec![vec![before]], vec![within]);
    }
    for operation in operations {
        let kernel = match operation.kind {
            Kind::Dense(index) if model.layers[index].activation == operation.activation => {
                layers[index].kernel.clone().filter(|_| layers[index].activates)?
            }
            _ if room == 0 => return None,
            Kind::Normalize(index) if fuses(&operation.activation) => {
                let norm = (&model.norms[index].parameters, model.norms[index].epsilon);
                kernels.norm(norm, operation.inputs, operation.activation).into()
            }
            Kind::Fork { .. } if outer.len() < DEEPEST => {
                outer.push(take(&mut links));
                continue;
            }
            Kind::Add { .. } if operation.activation == Activation::Linear => {
                kernels.residual(Chain(replace(&mut links, outer.pop()?))).into()
            }
            _ => return None,
        };
        links.push((kernel, padded::<T>(operation.outputs)));
        room += padded::<T>(operation.outputs);
    }
    Some((Chain(links), room + OVERRUN))
}

/// Two links in place of four operations: a `Linear` layer that at least doubles the width, and a
/// block that opens with a norm and a layer. A row then reads far fewer weights for that last layer.
fn widening_start<T: Float>(model: Model<T>, layers: &[FloatLayer<T>]) -> Option<[Link<T>; 2]> {
    let [first, fork, norm, second] = model.program.operations.first_chunk()?;
    let kinds = (first.kind, fork.kind, norm.kind, second.kind);
    let fits =
        matches!(kinds, (Kind::Dense(_), Kind::Fork { .. }, Kind::Normalize(_), Kind::Dense(_)))
            && [first.activation, norm.activation] == [Activation::Linear; 2]
            && 2 * first.inputs <= first.outputs
            && fuses(&second.activation)
            && layers[..2].iter().all(|layer| layer.kernel.is_some());
    fits.then_some(())?;
    let (both, rest) = through_norm(&model.layers[0], &model.norms[0], &model.layers[1])?;
    let kernels = chosen::<Rows, T>();
    let divide = kernels.norm((&rest.parameters, rest.epsilon), first.outputs, second.activation);
    Some([
        (kernels.pack(&both.parameters, Activation::Linear).into(), padded::<T>(both.outputs())),
        (divide.into(), padded::<T>(second.outputs)),
    ])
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
