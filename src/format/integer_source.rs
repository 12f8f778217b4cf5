//! A quantised network as Rust source that computes in integers.

use std::fmt::{self, Display, Formatter};

use ndarray::ArrayView1;

use super::rust_source::{Literal, write_head, write_in_place, write_stage};
use crate::activation::Activation;
use crate::engine::{Stage, StageRef};
use crate::float::Float;
use crate::layer::Layer;
use crate::network::Network;
use crate::packed::{Packed, Quantization, Scaling};

/// The integer that stands for 1.
const ONE: f64 = (1u64 << 32) as f64;
/// A signal that varies by less than this would have under ten bits.
const FAINTEST: f64 = 1024. / ONE;

/// The arithmetic that every such file has.
const FUNCTIONS: &str = "
/// m and e stand for m times 2 to the power of e.
type Factor = (i32, i32);

fn times(x: i64, (m, e): Factor) -> Option<i64> {
    let (product, power) = (i128::from(x) * i128::from(m), e.unsigned_abs().min(100));
    let scaled = if e < 0 { (product + (1 << (power - 1))) >> power } else { product.checked_mul(1 << power)? };
    i64::try_from(scaled).ok()
}

/// Each row of inputs is rounded to 15 bits, in steps that fit its own range.
fn dense<const I: usize, const O: usize>(
    x: &[i64; I],
    (centres, factors): (&[i64; I], &[Factor; I]),
    weights: &[[i8; I]; O],
    (scales, biases): (&[Factor; O], &[i64; O]),
) -> Option<[i64; O]> {
    let equalized = |at: usize| times(x[at].checked_sub(centres[at])?, factors[at]);
    let bits = (0..I).try_fold(0, |bits, at| Some(bits | equalized(at)?.unsigned_abs()))?;
    let shift = (64 - bits.leading_zeros()).saturating_sub(14) as i32;
    let mut codes = [0; I];
    for (at, code) in codes.iter_mut().enumerate() {
        *code = times(equalized(at)?, (1, -shift))? as i16;
    }
    let mut y = *biases;
    for ((y, weights), &(m, e)) in y.iter_mut().zip(weights).zip(scales) {
        let mut sum = 0;
        // This many products fit in 32 bits.
        for (codes, weights) in codes.chunks(1024).zip(weights.chunks(1024)) {
            sum += i64::from(codes.iter().zip(weights).map(|(&x, &w)| i32::from(x) * i32::from(w)).sum::<i32>());
        }
        *y = y.checked_add(times(sum, (m, e + shift))?)?;
    }
    Some(y)
}
";

impl<T: Float> Packed<T> {
    /// The network as the text of one Rust file, which needs neither `std` nor an allocator. Unless it
    /// is quantised, this is as [`Network::to_rust_source`].
    ///
    /// Quantised, the file has the weights as `i8`, and a function
    /// `predict(&[i64; INPUTS]) -> Option<[i64; OUTPUTS]>` on fixed-point numbers, in which the
    /// constant `ONE` = 2³² stands for 1. It gives `None` if a value would pass ±2³¹. It rounds each
    /// layer's inputs to 15 bits, so its outputs are a little nearer the original's than this one's are.
    ///
    /// Layers, fixed scaling, residual blocks, `Relu`, `LeakyRelu`, the clamps, `Step` and `Sign` use no
    /// floating point. Any other stage or activation is computed in `f64`, with the `libm` crate. If the
    /// network's typical values are too large or too fine for the fixed point, the file has a
    /// `compile_error!` that says so.
    ///
    /// ```
    /// use feedforward::prelude::*;
    ///
    /// let net = Network::<f32>::builder(2).layer(8, Activation::Relu).layer(1, Activation::Linear).seed(0).build()?;
    /// let typical_rows = Array2::from_shape_fn((100, 2), |(row, column)| (row * (column + 1)) as f32).sin();
    /// let source = net.quantize(&typical_rows)?.to_rust_source();
    /// assert!(source.contains("static WEIGHTS_0: [[i8; 2]; 8]"));
    /// assert!(!source.contains("f64"));
    /// # Ok::<(), feedforward::Error>(())
    /// ```
    pub fn to_rust_source(&self) -> String {
        match self.to_parts() {
            (network, None) => network.to_rust_source(),
            (whole, Some(quantization)) => {
                let whole = whole.cast().expect("an f64 holds any float");
                Source { packed: self, whole, quantization }.to_string()
            }
        }
    }
}

struct Source<'a, T: Float> {
    packed: &'a Packed<T>,
    whole: Network<f64>,
    quantization: Quantization<T>,
}

impl<T: Float> Display for Source<'_, T> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write_head(f, self.packed, &self.whole)?;
        writeln!(f, "/// The input or output that stands for 1.\npub const ONE: i64 = 1 << 32;")?;
        writeln!(f, "{FUNCTIONS}")?;
        let deviation = self.quantization.error.deviation;
        write_unless(f, deviation == 0. || deviation >= FAINTEST, "the outputs vary too little")?;
        writeln!(f, "/// The outputs for one row of inputs, or `None` if a value overflows.")?;
        writeln!(
            f,
            "#[rustfmt::skip]\n#[allow(clippy::approx_constant, clippy::excessive_precision)]"
        )?;
        writeln!(f, "pub fn predict(x: &[i64; INPUTS]) -> Option<[i64; OUTPUTS]> {{")?;
        let (mut layers, mut depth) = (0, 0);
        for (index, stage) in self.whole.stages.iter().enumerate() {
            match stage {
                Stage::Dense(layer) => {
                    write_layer(f, layers, layer, &self.quantization.scalings[layers])?;
                    write_activation(f, index, layer.activation())?;
                    layers += 1;
                }
                Stage::Standardize(scaling) => {
                    writeln!(f, "    // Fixed scaling.")?;
                    write_numbers(f, &format!("MEANS_{index}"), scaling.means())?;
                    write_factors(
                        f,
                        &format!("GAINS_{index}"),
                        scaling.deviations().recip().view(),
                    )?;
                    let each = format!(
                        "for ((y, &mean), &gain) in y.iter_mut().zip(&MEANS_{index}).zip(&GAINS_{index})"
                    );
                    writeln!(
                        f,
                        "    let mut y = *x;\n    {each} {{ *y = times(y.checked_sub(mean)?, gain)?; }}"
                    )?;
                    writeln!(f, "    let x = &y;\n")?;
                }
                Stage::Activation(activation) => write_activation(f, index, activation)?,
                Stage::Dropout(_) | Stage::BlockStart => {
                    write_stage(f, index, stage, (&mut layers, &mut depth))?;
                }
                Stage::BlockEnd => {
                    let each = format!("for (y, &x) in y.iter_mut().zip(skipped_{depth})");
                    let add = format!("{each} {{ *y = y.checked_add(x)?; }}");
                    write_in_place(f, "The block's inputs are added", [add])?;
                    depth -= 1;
                }
                Stage::LayerNorm(_) | Stage::Features(_) => write_in_floats(f, index, stage)?,
            }
        }
        writeln!(f, "    Some(*x)\n}}")
    }
}

fn write_layer<T: Float>(
    f: &mut Formatter,
    index: usize,
    whole: &Layer<f64>,
    Scaling { centres, factors, scales }: &Scaling<T>,
) -> fmt::Result {
    writeln!(f, "    // Layer {index}, with a row of weights for each neuron.")?;
    writeln!(f, "    static WEIGHTS_{index}: [[i8; {}]; {}] = [", whole.inputs(), whole.outputs())?;
    for weights in whole.weights().rows() {
        writeln!(f, "        {},", Literal(weights.mapv(|weight| weight as i8).view()))?;
    }
    writeln!(f, "    ];")?;
    let is_resolved = factors.iter().all(|factor| factor.wide().abs() * FAINTEST <= 1.);
    write_unless(f, is_resolved, &format!("the inputs of layer {index} vary too little"))?;
    write_numbers(f, &format!("CENTRES_{index}"), centres.into())?;
    write_factors(f, &format!("FACTORS_{index}"), factors.into())?;
    write_factors(f, &format!("SCALES_{index}"), scales.into())?;
    write_numbers(f, &format!("BIASES_{index}"), whole.biases())?;
    let inputs = format!("(&CENTRES_{index}, &FACTORS_{index})");
    writeln!(
        f,
        "    let x = &dense(x, {inputs}, &WEIGHTS_{index}, (&SCALES_{index}, &BIASES_{index}))?;\n"
    )
}

#[inline]
fn write_activation(f: &mut Formatter, index: usize, activation: Activation) -> fmt::Result {
    let clamp = |low, high| format!("s.clamp({}, {})", fixed(low), fixed(high));
    let formula = match activation {
        Activation::Linear => return Ok(()),
        Activation::Step => "if s >= 0 { ONE } else { 0 }".into(),
        Activation::Sign => "if s >= 0 { ONE } else { -ONE }".into(),
        Activation::Relu => "s.max(0)".into(),
        Activation::LeakyRelu(slope) => {
            format!("if s > 0 {{ s }} else {{ times(s, {:?})? }}", factor(slope))
        }
        Activation::Clamp(low, high) => clamp(low, high),
        Activation::SquaredClamp(low, high) => {
            format!("i64::try_from(i128::from({}).pow(2) >> 32).ok()?", clamp(low, high))
        }
        // Floats are right for any other.
        _ => return write_in_floats(f, index, Stage::Activation(activation)),
    };
    let each = format!("for y in &mut y {{ let s = *y; *y = {formula}; }}");
    write_in_place(f, "An activation", [each])
}

#[inline]
fn write_in_floats(f: &mut Formatter, index: usize, stage: StageRef<f64>) -> fmt::Result {
    writeln!(f, "    let x = &x.map(|x| x as f64 / ONE as f64);")?;
    write_stage(f, index, stage, (&mut 0, &mut 0))?;
    writeln!(f, "    x.iter().all(|x| x.abs() < (ONE / 2) as f64).then_some(())?;")?;
    writeln!(f, "    let x = &x.map(|x| (x * ONE as f64) as i64);\n")
}

fn write_numbers<T: Float>(f: &mut Formatter, name: &str, values: ArrayView1<T>) -> fmt::Result {
    let fits = values.iter().all(|value| value.wide().abs() < ONE / 2.);
    write_unless(f, fits, &format!("a value of {name} is too large"))?;
    let numbers = values.mapv(|value| fixed(value.wide()));
    writeln!(f, "    static {name}: [i64; {}] = {};", values.len(), Literal(numbers.view()))
}

fn write_factors<T: Float>(f: &mut Formatter, name: &str, values: ArrayView1<T>) -> fmt::Result {
    let factors = values.mapv(|value| factor(value.wide()));
    writeln!(f, "    static {name}: [Factor; {}] = {};", values.len(), Literal(factors.view()))
}

#[inline]
fn write_unless(f: &mut Formatter, is_fine: bool, problem: &str) -> fmt::Result {
    let message = format!("{problem} for fixed point with 32 bits on each side");
    if is_fine { Ok(()) } else { writeln!(f, "compile_error!({message:?});") }
}

/// The nearest fixed-point number.
#[inline]
fn fixed(value: f64) -> i64 {
    (value * ONE).round() as i64
}

/// The m and e for which m 2ᵉ is `value` to 30 bits.
#[inline]
fn factor(value: f64) -> (i32, i32) {
    let exponent = value.abs().log2().ceil().clamp(-200., 200.) as i32 - 30;
    ((value / 2f64.powi(exponent)).round() as i32, exponent)
}
