//! Looking into a fitted ensemble: its derivatives and its plain network.
//!
//! Few programs call these functions, so they are `#[inline]`: only those programs compile them.

use ndarray::{Array1, Array2, Axis, aview1};

use super::embedding::Entries;
use super::ensemble::Ensemble;
use super::features::TAME_LIMIT;
use super::link::Link;
use crate::activation::Activation;
use crate::check;
use crate::engine::{OwnedStage, Stage};
use crate::error::{Error, Result};
use crate::float::Float;
use crate::layer::{Layer, Standardization};
use crate::network::Network;

/// Shrinks any input to within [`TAME_LIMIT`], so that it passes the layer that cuts others off.
const SHRINK: f64 = 1. / (1u64 << 32) as f64;

impl Ensemble {
    /// The outputs for one row, and their derivatives by it, `[outputs, features]`.
    pub fn jacobian<T: Float>(&self, x: &[T]) -> Result<(Vec<f64>, Array2<f64>)> {
        let (features, places) = (&self.features, self.places("derivative")?);
        let (mut row, mut entries) = (vec![0.; places.len()], Entries::default());
        let means = self.read_row(x, |x| {
            x.read(0, &mut row);
            entries.load(&features.bags, x, &[0]);
            Ok(self.means(x)?.into_raw_vec_and_offset().0)
        })?;
        let mut inputs = vec![0.; features.width()];
        features.encode(&row, &mut inputs);
        let mut by_inputs = check::zeros::<f64>(self.outputs(), inputs.len())?;
        for (network, embeddings) in self.networks.iter().zip(&self.embeddings) {
            embeddings.write(&features.bags, &entries, &mut inputs, features.width());
            by_inputs += &network.jacobian(&inputs)?.mapv(f64::from);
        }
        let mut jacobian = check::zeros(self.outputs(), x.len())?;
        for (output, gradient) in by_inputs.rows().into_iter().enumerate() {
            let bend = self.link().slope(means[output].into(), self.ceiling);
            let scale = bend * self.scales[output] / self.networks.len() as f64;
            let mut slopes = features.chain(&row, &inputs, &gradient);
            features.bags.iter().for_each(|bag| slopes[bag.column] = 0.);
            places
                .iter()
                .zip(slopes)
                .for_each(|(&at, slope)| jacobian[[output, at]] = scale * slope);
        }
        let mut outputs = vec![0.; means.len()];
        self.scale_back(&means, &mut outputs);
        Ok((outputs, jacobian))
    }

    /// The one network, after a stage that scales the features. The outputs' scaling is in its weights.
    pub fn to_network<T: Float>(&self, output: Activation) -> Result<Network<T>> {
        let ([network], false) = (&self.networks[..], self.features.soften) else {
            return Err(Error::Incompatible(
                "only one network on affine features can be taken out: fit with `fast()`, or with `members(1)` and `affine(true)`".into(),
            ));
        };
        if !self.features.bags.is_empty() {
            let message = "a plain network has no embeddings for free text, sparse rows or many categories: leave those columns out, or train on `Schema::encode`";
            return Err(Error::Incompatible(message.into()));
        }
        let mut layers = network.cast::<f64>()?.layers().to_vec();
        let last = layers.pop().expect("a network has a layer");
        let (scales, offsets) = (aview1(&self.scales), aview1(&self.offsets));
        layers.push(match self.link() {
            Link::Identity => {
                let weights = &last.weights() * &scales.insert_axis(Axis(1));
                Layer::from_weights(&weights, &(&last.biases() * &scales + offsets), output)?
            }
            Link::Log => {
                let biases =
                    &last.biases() + scales.mapv(|scale| scale.max(f64::MIN_POSITIVE).ln());
                Layer::from_weights(&last.weights(), &biases, Activation::Exp)?
            }
            Link::Logit => {
                Layer::from_weights(&last.weights(), &last.biases(), Activation::Sigmoid)?
            }
        });
        let stages = self
            .reading_columns(&layers[0])?
            .into_iter()
            .chain(layers.drain(1..).map(Stage::Dense));
        Network::from_stages(stages)?.cast()
    }

    /// What takes the place of the `first` layer, to read complete rows in the user's units.
    #[inline]
    fn reading_columns(&self, first: &Layer<f64>) -> Result<Vec<OwnedStage<f64>>> {
        let features = &self.features;
        let (columns, tails, factors) =
            (features.columns(), &features.tails, aview1(&features.factors));
        let deviations = factors.mapv(|factor| if factor == 0. { 1. } else { factor.recip() });
        let mut stages = vec![Stage::Standardize(Standardization::new(
            &aview1(&features.centers),
            &deviations,
        )?)];
        // The inputs that are left out flag missing values, and are 0 in a complete row.
        let inputs = Vec::from_iter((0..columns).chain(features.first_tail()..features.width()));
        let mut weights = first.weights().select(Axis(1), &inputs);
        (0..columns).filter(|&at| factors[at] == 0.).for_each(|at| weights.column_mut(at).fill(0.));
        if !tails.is_empty() {
            let mut shrinks = Array1::from_elem(inputs.len(), SHRINK);
            let mut copying = check::zeros(inputs.len(), columns)?;
            copying.diag_mut().fill(1.);
            for (input, tail) in (columns..).zip(tails) {
                (shrinks[tail.column], copying[[input, tail.column]]) = (1., tail.scale.into());
            }
            copying *= &shrinks.view().insert_axis(Axis(1));
            weights /= &shrinks;
            let cut_off = Activation::Clamp((-TAME_LIMIT).into(), TAME_LIMIT.into());
            stages.push(Stage::Dense(Layer::from_weights(
                &copying,
                &Array1::zeros(inputs.len()),
                cut_off,
            )?));
        }
        stages.push(Stage::Dense(Layer::from_weights(
            &weights,
            &first.biases(),
            first.activation(),
        )?));
        Ok(stages)
    }
}
