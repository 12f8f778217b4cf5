//! A value for each parameter, summed over rows.

use ndarray::Array1;

use super::chunk::Chunk;
use super::job::Frozen;
use super::operation::dense_gradient::strip_lines;
use super::program::Program;
use super::sparse_gradient::SparseGradient;
use super::stages::Model;
use super::strip::Strip;
use crate::float::Float;
use crate::kernel::memory::buffer::at_least;
use crate::kernel::{Buffer, Parameters, Strided, kernels};
use crate::threads::share;

/// The gradient of a loss by a network's parameters.
///
/// [`Network::backpropagate`](crate::Network::backpropagate) adds to it,
/// [`Backprop::apply`](crate::Backprop::apply) takes a step against it, and [`clear`](Self::clear)
/// makes it zero again. It takes its memory, and its network's shape, on first use.
#[derive(Clone, Debug, Default)]
pub struct Gradient<T: Float = f32> {
    /// By tensor. The first has no values if `is_sparse`.
    tensors: Vec<Parameters<T>>,
    sparse: SparseGradient<T>,
    is_sparse: bool,
    /// If not, it counts as zero, whatever its memory holds.
    has_terms: bool,
    program: Program,
    /// Scratch for each thread.
    spares: Vec<Buffer<T>>,
}

impl<T: Float> Gradient<T> {
    /// A gradient of zero, for any network.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes it zero, and keeps its memory.
    pub fn clear(&mut self) {
        self.has_terms = false;
    }

    /// Its values, in the order of [`Network::parameters`](crate::Network::parameters). There are
    /// none before its first use.
    pub fn to_array(&self) -> Array1<T> {
        let mut flat = vec![T::zero(); self.tensors.iter().map(Parameters::count).sum()];
        let mut rest = &mut flat[..];
        for index in self.program.tensor_order().filter(|_| self.has_terms) {
            let tensor = &self.tensors[index];
            let own = rest.split_off_mut(..tensor.count()).unwrap_or_default();
            match self.sparse_part().filter(|_| index == 0) {
                Some(sparse) => sparse.write_flat(&tensor.shape, own),
                None => tensor.write_flat(own),
            }
        }
        flat.into()
    }

    /// Its Euclidean length.
    pub fn norm(&self) -> f64 {
        self.trained_norm(Frozen::NONE)
    }

    pub(super) fn trained_norm(&self, frozen: Frozen) -> f64 {
        let trained = (0..self.tensors.len())
            .filter(|&index| self.has_terms && frozen.trains(&self.program, index));
        trained.map(|index| kernels::<T>().norm(self.values(index))).fold(0., f64::hypot)
    }

    pub(super) fn values(&self, tensor: usize) -> &[T] {
        if tensor == 0 && self.is_sparse {
            &self.sparse.lines
        } else {
            &self.tensors[tensor].values
        }
    }

    pub(super) fn sparse_part(&self) -> Option<&SparseGradient<T>> {
        self.is_sparse.then_some(&self.sparse)
    }

    /// If it has terms, their program, and whether their rows were sparse.
    pub(crate) fn origin(&self) -> Option<(&Program, bool)> {
        self.has_terms.then_some((&self.program, self.is_sparse))
    }

    /// Adds the gradient of a chunk's last pass, except for frozen layers.
    pub(super) fn add(
        &mut self,
        model: Model<T>,
        chunk: &Chunk<T>,
        frozen: Frozen,
        threads: usize,
    ) {
        let (add, program) = (std::mem::replace(&mut self.has_terms, true), model.program);
        if !add {
            self.take_shape(model, chunk.panels()[0].is_sparse);
        }
        if self.is_sparse && frozen.trains_layer(0) {
            self.sparse.add(chunk.panels());
        }
        let tensors = self.tensors.iter_mut().enumerate();
        let strips = tensors.filter(|&(tensor, _)| frozen.trains(program, tensor)).flat_map(
            |(tensor, own)| {
                let (shape, lines) = (&own.shape, strip_lines::<T>(&own.shape, threads));
                let strips = own.values.chunks_mut(lines * shape.stride).enumerate();
                strips.map(move |(strip, values)| {
                    (Strip { tensor, shape, first_line: strip * lines }, values)
                })
            },
        );
        share(at_least(&mut self.spares, threads), strips, |spare, (strip, values)| {
            strip.gradient((program, chunk.panels()), values, add, spare);
        });
    }

    /// Its tensors, to which the caller adds terms of dense rows.
    pub(super) fn dense_sums(&mut self, model: Model<T>) -> &mut [Parameters<T>] {
        if !std::mem::replace(&mut self.has_terms, true) {
            self.take_shape(model, false);
            self.tensors.iter_mut().for_each(|tensor| tensor.values.fill(T::zero()));
        }
        &mut self.tensors
    }

    /// Adds another of the same program. Neither is sparse.
    pub(crate) fn add_other(&mut self, other: &Self, frozen: Frozen) {
        for (tensor, (sum, part)) in self.tensors.iter_mut().zip(&other.tensors).enumerate() {
            if frozen.trains(&other.program, tensor) {
                let part = Strided { values: &part.values, stride: part.values.len() };
                kernels::<T>().sum_lines(part, (1, part.stride), true, &mut sum.values);
            }
        }
    }

    /// Follows the last `add`: removed connections get no gradient.
    pub(crate) fn finish(&mut self, model: Model<T>) {
        for (layer, gradient) in model.layers.iter().zip(&mut self.tensors) {
            if let Some(mask) = &layer.mask {
                kernels::<T>().apply_mask(&mask.values, &mut gradient.values);
            }
        }
        if self.is_sparse {
            self.sparse.finish(model.layers[0].mask.as_ref());
        }
    }

    fn take_shape(&mut self, model: Model<T>, is_sparse: bool) {
        let shapes = model.tensors().map(|tensor| tensor.shape);
        if self.is_sparse != is_sparse
            || !shapes.clone().eq(self.tensors.iter().map(|own| own.shape))
        {
            let zeros = |(index, shape)| match (index, is_sparse) {
                (0, true) => Parameters { shape, values: Buffer::default() },
                _ => Parameters::zeros(shape),
            };
            (self.tensors, self.is_sparse) = (shapes.enumerate().map(zeros).collect(), is_sparse);
        }
        if self.program != *model.program {
            self.program = model.program.clone();
        }
        if is_sparse {
            self.sparse.reset(&self.tensors[0].shape);
        }
    }
}
