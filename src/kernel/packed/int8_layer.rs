//! Rows through a layer of 8-bit weights: they are encoded, multiplied and decoded.

use super::Family;
use super::codes::{self, Decoding, Precision, Scale};
use super::int8::{self, Ahead, TILE, Weights};
use super::int8_bands::{fills_tile, multiply_bands};
use super::int8_narrow;
use super::int8_skip::{self, Lines, Terms};
use crate::float::Float;
use crate::kernel::dispatch::Compiled;
use crate::kernel::memory::buffer::{Buffer, at_least};
use crate::kernel::memory::strided::Strided;
use crate::kernel::simd::vector::{Vector, on};

/// y = scale · Σ weight · (x − centre) · factor + bias, kept within two limits.
#[derive(Clone, Copy)]
pub struct Int8Layer<'a, T> {
    /// `None` if they are all zero.
    pub centres: Option<&'a [T]>,
    pub factors: &'a [T],
    /// Whether the centres and factors change nothing.
    pub is_equalized: bool,
    pub precision: Precision,
    pub weights: &'a Weights,
    pub lines: Option<&'a Lines>,
    pub decoding: Decoding<'a, T>,
}

#[derive(Clone, Debug, Default)]
pub struct Int8Scratch<T: Float> {
    line: Buffer<T>,
    codes: Buffer<u8>,
    scales: Vec<Scale<T>>,
    terms: Terms,
    /// The sums of a tile, or of a single row.
    pub sums: Buffer<i32>,
}

pub trait Int8Kernels<T: Float>: Sync {
    /// The neurons in a band of [`Weights`].
    fn band(&self) -> usize;

    /// The second copy of the weights that rows with many zeros read, if one would pay.
    fn lines(&self, weights: &Weights) -> Option<Lines>;

    /// Fills `out`, whose rows are as wide as the padded weights.
    fn forward(
        &self,
        layer: &Int8Layer<T>,
        x: (Strided<T>, usize),
        scratch: &mut Int8Scratch<T>,
        ahead: &mut Ahead,
        out: &mut [T],
    );

    /// See [`int8::add_input`].
    fn add_input(&self, weights: &Weights, input: usize, factor: i32, sums: &mut [i32]);

    /// Writes the outputs for sums that count in units of `step`.
    fn decode(&self, sums: &[i32], step: T, decoding: &Decoding<T>, out: &mut [T]);
}

pub struct Int8;

impl Family for Int8 {
    type Of<T: Float> = dyn Int8Kernels<T>;

    fn on<V: Vector>(isa: V::Isa) -> &'static Self::Of<V::Scalar> {
        Compiled::<V>::new(isa)
    }
}

impl<V: Vector> Int8Kernels<V::Scalar> for Compiled<V> {
    fn band(&self) -> usize {
        int8::band_neurons::<V::Isa>()
    }

    fn lines(&self, weights: &Weights) -> Option<Lines> {
        int8_skip::is_possible::<V::Isa>().then(|| Lines::new(weights))?
    }

    fn forward(
        &self,
        layer: &Int8Layer<V::Scalar>,
        x: (Strided<V::Scalar>, usize),
        scratch: &mut Int8Scratch<V::Scalar>,
        ahead: &mut Ahead,
        out: &mut [V::Scalar],
    ) {
        let isa = self.0;
        match (x, layer.precision) {
            ((x, 1), Precision::Coarse) => {
                on!(isa, row::<V, 1>(isa, layer, x.values, scratch, out))
            }
            ((x, 1), Precision::Fine) => on!(isa, row::<V, 2>(isa, layer, x.values, scratch, out)),
            (_, precision) if const { !V::DOUBLE } && int8_narrow::suits::<V>(layer, x.1) => {
                let scratch = (&mut scratch.line, &mut scratch.sums);
                if precision == Precision::Coarse {
                    on!(isa, int8_narrow::rows::<V, 1>(isa, layer, x, scratch, ahead, out))
                } else {
                    on!(isa, int8_narrow::rows::<V, 2>(isa, layer, x, scratch, ahead, out))
                }
            }
            _ => on!(isa, rows::<V>(isa, layer, x, scratch, ahead, out)),
        }
    }

    fn add_input(&self, weights: &Weights, input: usize, factor: i32, sums: &mut [i32]) {
        let isa = self.0;
        on!(isa, int8::add_input(isa, weights, input, factor, sums))
    }

    fn decode(
        &self,
        sums: &[i32],
        step: V::Scalar,
        decoding: &Decoding<V::Scalar>,
        out: &mut [V::Scalar],
    ) {
        let (isa, scale) = (self.0, Scale { step, zero: 0 });
        on!(isa, codes::decode::<V>(isa, (sums, None), scale, (decoding, 0), out))
    }
}

/// A single row is bound by latency, so it is decoded all at once, and its planes are a constant.
#[inline(always)]
fn row<V: Vector, const PLANES: usize>(
    isa: V::Isa,
    layer: &Int8Layer<V::Scalar>,
    x: &[V::Scalar],
    scratch: &mut Int8Scratch<V::Scalar>,
    out: &mut [V::Scalar],
) {
    let precision = Precision::of_planes(PLANES);
    let Weights { inputs, width, .. } = *layer.weights;
    let stride = codes::stride(inputs);
    let (line, codes) = (scratch.line.scratch(stride), scratch.codes.scratch(PLANES * stride));
    let (range, line) = if layer.is_equalized && x.len() >= stride {
        (codes::equalize::<V>(isa, (x, inputs), [None; 2], precision, line), &x[..stride])
    } else {
        let lists = [layer.centres, Some(layer.factors)];
        (codes::equalize::<V>(isa, (x, inputs), lists, precision, line), &*line)
    };
    let scale = codes::encode::<V>(isa, line, range, precision, codes);

    let sums = scratch.sums.scratch(PLANES * Lines::room(width));
    let mut first = 0;
    if const { PLANES == 1 && int8_skip::is_possible::<V::Isa>() }
        && let Some(lines) = layer.lines
        && int8_skip::multiply(isa, lines, codes, &mut scratch.terms, sums)
    {
        first = width;
    }
    while first < width {
        let (band, rows) = (layer.weights.band(first), Strided { values: &*codes, stride });
        int8::multiply(isa, band, (rows, PLANES), (&mut sums[first..], width), &mut (0..0));
        first += band.1;
    }
    let sums = (&*sums, (PLANES == 2).then(|| &sums[width..]));
    codes::decode::<V>(isa, sums, scale, (&layer.decoding, 0), &mut out[..width]);
}

#[inline(always)]
fn rows<V: Vector>(
    isa: V::Isa,
    layer: &Int8Layer<V::Scalar>,
    (x, samples): (Strided<V::Scalar>, usize),
    scratch: &mut Int8Scratch<V::Scalar>,
    ahead: &mut Ahead,
    out: &mut [V::Scalar],
) {
    let Int8Layer { centres, factors, precision, weights, decoding, .. } = *layer;
    let inputs = weights.inputs;
    let (stride, planes) = (codes::stride(inputs), precision.planes());
    let scales = at_least(&mut scratch.scales, samples);
    let (mut line, mut next_line) = scratch.line.scratch(2 * stride).split_at_mut(stride);
    let (codes, mut range) = (scratch.codes.scratch(samples * planes * stride), None);
    // A row is encoded one turn late, so that the next keeps the CPU busy while its step is found.
    for sample in 0..samples + 1 {
        let mut next_range = None;
        if sample < samples {
            let (row, lists) = ((&x.values[sample * x.stride..], inputs), [centres, Some(factors)]);
            next_range = Some(codes::equalize::<V>(isa, row, lists, precision, next_line));
        }
        if let Some(range) = range {
            let codes = &mut codes[(sample - 1) * planes * stride..];
            scales[sample - 1] = codes::encode::<V>(isa, line, range, precision, codes);
        }
        (line, next_line, range) = (next_line, line, next_range);
    }

    let (sums, mut first) = (scratch.sums.scratch(TILE.0 * TILE.1), 0);
    while first < weights.width {
        let (band, mut sample) = (weights.band(first), 0);
        let neurons = if const { fills_tile::<V::Isa>() } {
            band.1
        } else {
            TILE.1.min(weights.width - first)
        };
        while sample < samples {
            let rows = Strided { values: &codes[sample * planes * stride..], stride };
            let left = (samples - sample) * planes;
            let done = if const { fills_tile::<V::Isa>() } {
                int8::multiply(isa, band, (rows, left), (sums, TILE.1), ahead)
            } else {
                multiply_bands(isa, (weights, first), (rows, left), sums, ahead)
            };
            let mut row = 0;
            while row < done {
                let own =
                    (&sums[row * TILE.1..], (planes == 2).then(|| &sums[(row + 1) * TILE.1..]));
                let out = &mut out[sample * weights.width + first..][..neurons];
                codes::decode::<V>(isa, own, scales[sample], (&decoding, first), out);
                (row, sample) = (row + planes, sample + 1);
            }
        }
        first += neurons;
    }
}
