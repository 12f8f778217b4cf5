//! Fixed sines and cosines of the inputs.

use std::f64::consts::{FRAC_PI_2, TAU};
use std::sync::Arc;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::Layer;
use crate::activation::Activation;
use crate::check;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::random::Random;

/// With s = W x + b, the first `plain` outputs are s itself and the others are sin s. A cosine is a
/// sine whose bias is a quarter turn. It never changes, so copies of a network share it.
#[derive(Clone, Debug, PartialEq)]
pub struct Features<T: Float> {
    layer: Arc<Layer<T>>,
    plain: usize,
}

impl<T: Float> Features<T> {
    /// Only the weights and biases of `layer` count.
    pub fn new(layer: Layer<T>, plain: usize) -> Result<Self> {
        check::index("number of plain features", plain, layer.outputs())?;
        Ok(Self { layer: Arc::new(Layer::plain(layer.parameters, Activation::Linear)), plain })
    }

    /// W and b.
    pub fn layer(&self) -> &Layer<T> {
        &self.layer
    }

    /// How many outputs take no sine.
    pub fn plain(&self) -> usize {
        self.plain
    }

    pub fn cast<U: Float>(&self) -> Result<Features<U>> {
        Features::new(self.layer.cast()?, self.plain)
    }
}

/// The description of [`Features`]: the inputs that pass, then the sines, then the cosines.
#[derive(Clone, Debug)]
pub enum Waves {
    Fourier { count: usize, scale: f64 },
    Periodic { periods: Vec<(usize, f64)>, harmonics: usize },
}

impl Waves {
    #[inline]
    fn plain_and_waves(&self, inputs: usize) -> (usize, usize) {
        match self {
            Self::Fourier { count, .. } => (0, *count),
            Self::Periodic { periods, harmonics } => {
                (inputs.saturating_sub(periods.len()), periods.len().saturating_mul(*harmonics))
            }
        }
    }

    #[inline]
    pub fn outputs(&self, inputs: usize) -> usize {
        let (plain, waves) = self.plain_and_waves(inputs);
        plain.saturating_add(waves.saturating_mul(2))
    }

    pub fn build<T: Float>(&self, inputs: usize, random: &mut Random) -> Result<Features<T>> {
        let (plain, waves) = self.plain_and_waves(inputs);
        check::at_least_one("number of frequencies", waves)?;
        let mut weights = check::zeros::<f64>(self.outputs(inputs), inputs)?;
        match self {
            Self::Fourier { scale, .. } => {
                check::positive("scale of the frequencies", *scale)?;
                for weight in weights.iter_mut().take(waves * inputs) {
                    *weight = TAU * scale * random.generator.sample::<f64, _>(StandardNormal);
                }
            }
            Self::Periodic { periods, harmonics } => {
                let mut passes = vec![true; inputs];
                for (place, &(input, period)) in periods.iter().enumerate() {
                    check::index("periodic input", input, inputs)?;
                    check::positive("period", period)?;
                    if !std::mem::take(&mut passes[input]) {
                        return Err(Error::Incompatible(format!("input {input} has two periods")));
                    }
                    for harmonic in 0..*harmonics {
                        let row = plain + place * harmonics + harmonic;
                        weights[[row, input]] = TAU * (harmonic + 1) as f64 / period;
                    }
                }
                let passed = (0..inputs).filter(|&input| passes[input]);
                passed.enumerate().for_each(|(row, input)| weights[[row, input]] = 1.);
            }
        }
        let mut biases = ndarray::Array1::zeros(weights.nrows());
        for sine in plain..plain + waves {
            let (sine_row, mut cosine_row) =
                (weights.row(sine).to_owned(), weights.row_mut(sine + waves));
            cosine_row.assign(&sine_row);
            biases[sine + waves] = T::of(FRAC_PI_2);
        }
        Features::new(
            Layer::from_weights(&weights.mapv(T::of), &biases, Activation::Linear)?,
            plain,
        )
    }
}
