//! A dense layer of 8-bit weights.

use ndarray::{Array2, aview1};

use crate::activation::Activation;
use crate::check;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::kernel::packed::chosen;
use crate::kernel::packed::codes::{Decoding, Precision};
use crate::kernel::packed::int8::{Ahead, Weights, reach};
use crate::kernel::packed::int8_layer::{Int8, Int8Kernels, Int8Layer, Int8Scratch};
use crate::kernel::packed::int8_skip::Lines;
use crate::kernel::{Buffer, Strided};
use crate::layer::Layer;

/// Whole factors may add up to this before a sum of their products with weights could overflow.
pub const MOST_LOAD: i64 = i32::MAX as i64 / 127;

/// What makes real numbers of a layer of whole weights q and of biases b. Its net inputs are
///
/// sⱼ = scaleⱼ · Σᵢ qⱼᵢ (xᵢ − centreᵢ) factorᵢ + bⱼ
#[derive(Clone, Debug, PartialEq)]
pub struct Scaling<T> {
    pub centres: Vec<T>,
    pub factors: Vec<T>,
    pub scales: Vec<T>,
}

pub struct QuantizedLayer<T: Float> {
    activation: Activation,
    pub precision: Precision,
    kernels: &'static dyn Int8Kernels<T>,
    weights: Weights,
    lines: Option<Lines>,
    centres: Buffer<T>,
    is_centred: bool,
    pub factors: Buffer<T>,
    is_equalized: bool,
    scales: Buffer<T>,
    biases: Buffer<T>,
    /// The net inputs where all inputs are zero, from which sparse rows start.
    origins: Buffer<T>,
    totals: Buffer<i32>,
    /// The limits that make up the activation, if any do.
    limits: Option<[T; 2]>,
}

impl<T: Float> QuantizedLayer<T> {
    pub fn new(whole: &Layer<T>, scaling: &Scaling<T>, precision: Precision) -> Result<Self> {
        let (Scaling { centres, factors, scales }, (outputs, inputs)) =
            (scaling, whole.weights().dim());
        check::finite_list("centres of a layer's inputs", &aview1(centres), inputs)?;
        check::finite_list("factors of a layer's inputs", &aview1(factors), inputs)?;
        check::finite_list("scales of a layer's neurons", &aview1(scales), outputs)?;
        let is_byte = |weight: T| weight == T::of((weight.wide() as i8).into());
        check::each("8-bit weights", &whole.weights(), "a whole number from -127 to 127", is_byte)?;
        if whole.slopes.is_some() || whole.mask.is_some() {
            let message = "a quantised layer cannot have slopes or removed connections";
            return Err(Error::Incompatible(message.into()));
        }

        let kernels = chosen::<Int8, T>();
        let mut weights = Weights::zeros(inputs, outputs, kernels.band());
        let (depth, width) = (weights.depth, weights.width);
        let (mut totals, mut origins) = (Buffer::zeros(width), Buffer::zeros(width));
        for (neuron, own) in whole.weights().rows().into_iter().enumerate() {
            let own = own.mapv(T::wide);
            let share = reach(own.iter().copied(), precision.largest_byte());
            let name = "share of the exact range that a neuron's 8-bit weights take";
            check::setting(name, share, share <= 1., "at most 1")?;
            let mut sum = 0.;
            for (input, &weight) in own.iter().enumerate() {
                weights.set(neuron, input, weight as i8);
                sum += weight * centres[input].wide() * factors[input].wide();
            }
            totals[neuron] = own.sum() as i32;
            origins[neuron] = T::of(whole.biases()[neuron].wide() - scales[neuron].wide() * sum);
        }
        let limits = match whole.activation {
            Activation::Linear => Some([f64::NEG_INFINITY, f64::INFINITY]),
            Activation::Relu => Some([0., f64::INFINITY]),
            // Other limits would not leave the padding at zero.
            Activation::Clamp(low, high) if low <= 0. && high >= 0. => Some([low, high]),
            _ => None,
        };
        // Only an input that is not centred has the code 0 when it is zero.
        let is_centred = !centres.iter().all(T::is_zero);
        let may_skip = precision == Precision::Coarse && !is_centred;
        Ok(Self {
            activation: whole.activation,
            precision,
            kernels,
            lines: may_skip.then(|| kernels.lines(&weights)).flatten(),
            weights,
            centres: padded(centres, depth),
            is_centred,
            factors: padded(factors, depth),
            is_equalized: !is_centred && factors.iter().all(T::is_one),
            scales: padded(scales, width),
            biases: padded(&whole.biases().to_vec(), width),
            origins,
            totals,
            limits: limits.map(|limits| limits.map(T::of)),
        })
    }

    /// The layer of whole weights that it was made from.
    pub fn whole(&self) -> Layer<T> {
        let Weights { inputs, outputs, .. } = self.weights;
        let weight = |(neuron, input)| T::of(self.weights.get(neuron, input).into());
        let weights = Array2::from_shape_fn((outputs, inputs), weight);
        Layer::from_weights(&weights, &aview1(&self.biases[..outputs]), self.activation)
            .expect("it was such a layer before")
    }

    pub fn scaling(&self) -> Scaling<T> {
        Scaling {
            centres: self.centres[..self.weights.inputs].to_vec(),
            factors: self.factors[..self.weights.inputs].to_vec(),
            scales: self.scales[..self.weights.outputs].to_vec(),
        }
    }

    /// Whether it can apply the factors of the `next` layer, which alone reads its outputs. `Relu`
    /// lets a factor through, and a single row then has a pass less to make.
    pub fn can_take_factors_of(&self, next: &Self) -> bool {
        self.activation == Activation::Relu && !next.is_centred
    }

    /// The same layer without its own factors if it `gives` them, and with those of `next`.
    pub fn with_factors_moved(&self, gives: bool, next: Option<&Self>) -> Result<Self> {
        let (mut whole, mut own) = (self.whole(), self.scaling());
        if gives {
            own.factors.fill(T::one());
        }
        let neurons = own.scales.iter_mut().zip(whole.parameters.biases_mut());
        for ((scale, bias), &factor) in neurons.zip(next.map_or(&[][..], |next| &next.factors)) {
            (*scale, *bias) = (*scale * factor, *bias * factor);
        }
        Self::new(&whole, &own, self.precision)
    }

    /// The number of neurons, padded.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.weights.width
    }

    #[inline(always)]
    fn decoding<'a>(&'a self, biases: &'a [T]) -> Decoding<'a, T> {
        let limits = self.limits.unwrap_or([T::neg_infinity(), T::infinity()]);
        Decoding { totals: &self.totals, scales: &self.scales, biases, limits }
    }

    /// Writes the net inputs or the outputs of some rows, and returns whether it wrote the outputs.
    #[inline(always)]
    pub fn forward(
        &self,
        x: (Strided<T>, usize),
        scratch: &mut Int8Scratch<T>,
        ahead: &mut Ahead,
        out: &mut [T],
    ) -> bool {
        let layer = Int8Layer {
            centres: self.is_centred.then_some(&self.centres),
            factors: &self.factors,
            is_equalized: self.is_equalized,
            precision: self.precision,
            weights: &self.weights,
            lines: self.lines.as_ref(),
            decoding: self.decoding(&self.biases),
        };
        self.kernels.forward(&layer, x, scratch, ahead, out);
        self.limits.is_some()
    }

    /// As [`forward`](Self::forward), for a sparse row. Its few values need not fit 8 bits: they are
    /// rounded to the finest step at which no sum can overflow.
    pub fn forward_sparse(
        &self,
        (indices, values): (&[u32], &[T]),
        scratch: &mut Int8Scratch<T>,
        out: &mut [T],
    ) -> bool {
        let entries = indices.iter().zip(values).map(|(&input, value)| {
            (input as usize, value.wide() * self.factors[input as usize].wide())
        });
        // Half of the load is left for rounding.
        let step = entries.clone().map(|(_, x)| x.abs()).sum::<f64>() / (MOST_LOAD / 2) as f64;
        let sums = scratch.sums.scratch(self.width());
        sums.fill(0);
        for (input, x) in entries {
            self.add_input(input, (x / step + 0.5f64.copysign(x)) as i32, sums);
        }
        self.finish_sums(sums, T::of(step), out)
    }

    /// Adds `factor` times the whole weights from one input to the neurons' `sums`.
    #[inline(always)]
    pub fn add_input(&self, input: usize, factor: i32, sums: &mut [i32]) {
        self.kernels.add_input(&self.weights, input, factor, sums);
    }

    /// As [`forward`](Self::forward), from sums whose factors counted in units of `step`.
    #[inline(always)]
    pub fn finish_sums(&self, sums: &[i32], step: T, out: &mut [T]) -> bool {
        self.kernels.decode(sums, step, &self.decoding(&self.origins), &mut out[..self.width()]);
        self.limits.is_some()
    }
}

fn padded<T: Float>(values: &[T], len: usize) -> Buffer<T> {
    let mut buffer = Buffer::zeros(len);
    buffer[..values.len()].copy_from_slice(values);
    buffer
}
