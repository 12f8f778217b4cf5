//! Folding a chain into layers: all that is linear around a matrix goes into its weights.

use ndarray::{Array1, Array2, ArrayRef2, Axis, Zip};

use super::chain::{Link, Step};
use super::constants::Store;
use super::weights::Weights;
use super::{at, unsupported};
use crate::kernel::Parameters;
use crate::{Activation, Float, Layer, Network, Result, check};

/// The rounding error that folding may add to a net input before it is given up.
const MOST_ADDED_ERROR: f64 = 2e-6;

pub fn network<'m, T: Float>(
    path: &[&Link<'m>],
    inputs: usize,
    store: &mut Store<'m>,
) -> Result<Network<T>> {
    let mut folder =
        Folder { store, layers: Vec::new(), open: None, pending: Pending::identity(inputs) };
    for link in path {
        let folded = folder.add(&link.step);
        link.node.map_or(Ok(()), |node| folded.map_err(|error| at(node, error)))?;
    }
    if folder.open.is_some() || folder.layers.is_empty() || !folder.pending.is_identity() {
        folder.close(Activation::Linear).map_err(|error| at("the last layer", error))?;
    }
    Network::from_layers(folder.layers)
}

/// yᵢ = factorsᵢ · x at picksᵢ + offsetsᵢ, for an x of `inputs` values.
struct Pending {
    inputs: usize,
    picks: Array1<usize>,
    factors: Array1<f64>,
    offsets: Array1<f64>,
}

impl Pending {
    fn identity(inputs: usize) -> Self {
        let (factors, offsets) = (Array1::ones(inputs), Array1::zeros(inputs));
        Self { inputs, picks: (0..inputs).collect(), factors, offsets }
    }

    fn is_identity(&self) -> bool {
        self.only_shifts() && self.offsets.iter().all(|&offset| offset == 0.)
    }

    fn only_shifts(&self) -> bool {
        self.picks.iter().copied().eq(0..self.inputs) && self.factors.iter().all(|&f| f == 1.)
    }
}

struct Folder<'a, 'm, T> {
    store: &'a mut Store<'m>,
    layers: Vec<Layer<T>>,
    /// Weights that have not met their activation, and what was done to their inputs.
    open: Option<(Weights<'m>, Pending)>,
    /// What has been done since those, or else since the last layer.
    pending: Pending,
}

impl<'m, T: Float> Folder<'_, 'm, T> {
    fn add(&mut self, step: &Step<'m>) -> Result<()> {
        let pending = &mut self.pending;
        match step {
            Step::Input => {}
            Step::Scale { factors, offsets } => {
                pending.factors *= factors;
                pending.offsets = &pending.offsets * factors + offsets;
            }
            Step::Pick(picks) => {
                pending.picks = pending.picks.select(Axis(0), picks);
                pending.factors = pending.factors.select(Axis(0), picks);
                pending.offsets = pending.offsets.select(Axis(0), picks);
            }
            Step::Dense(weights) => self.open(weights.clone())?,
            Step::Activate(activation) => {
                if self.open.is_none() {
                    let identity = self.identity(self.pending.picks.len())?;
                    self.open(identity)?;
                }
                self.close(*activation)?;
            }
            Step::Piece(_) => return Err(unsupported("here it is no part of a known activation")),
        }
        Ok(())
    }

    /// The matrix of a layer that the graph gives none.
    fn identity(&mut self, units: usize) -> Result<Weights<'m>> {
        self.store.spend(&[units, units])?;
        Ok(Weights::InMemory(Array2::eye(units).into_shared()))
    }

    /// Starts a layer with these weights, taking in what is pending.
    fn open(&mut self, mut weights: Weights<'m>) -> Result<()> {
        if self.open.is_some() {
            self.close(Activation::Linear)?;
        } else if !self.pending.is_identity() {
            let values = weights.into_values(self.store)?;
            if self.would_cancel(&values) {
                let why = "its inputs lie so far from zero that f32 needs a layer to centre them";
                self.centre().map_err(|error| at(why, error))?;
            }
            weights = Weights::InMemory(values);
        }
        let before = std::mem::replace(&mut self.pending, Pending::identity(weights.dim().0));
        self.open = Some((weights, before));
        Ok(())
    }

    /// Whether an input is far from zero for its spread, as a year or a pressure is. W (x − mean)
    /// then loses its digits if it is computed as W x − W mean.
    fn would_cancel(&self, weights: &ArrayRef2<f64>) -> bool {
        let Pending { factors, offsets, .. } = &self.pending;
        let most = MOST_ADDED_ERROR / T::epsilon().wide();
        weights.columns().into_iter().zip(factors).zip(offsets).any(
            |((column, &factor), &offset)| {
                factor != 0. && offset != 0. && column.iter().any(|w| (w * offset).abs() > most)
            },
        )
    }

    /// Gives the subtraction of the means a layer of its own, which is exact.
    fn centre(&mut self) -> Result<()> {
        let mut rest = Pending::identity(self.pending.picks.len());
        std::mem::swap(&mut rest.factors, &mut self.pending.factors);
        for (unit, &factor) in rest.factors.iter().enumerate() {
            let offset = self.pending.offsets[unit];
            let shift = if factor == 0. { 0. } else { T::of(offset / factor).wide() };
            (self.pending.offsets[unit], rest.offsets[unit]) = (shift, offset - factor * shift);
        }
        self.close(Activation::Linear)?;
        self.pending = rest;
        Ok(())
    }

    /// Ends a layer, taking in what is pending. Without a matrix, its own is diagonal.
    fn close(&mut self, activation: Activation) -> Result<()> {
        let units = self.pending.picks.len();
        let (weights, before) = match self.open.take() {
            Some(open) => open,
            None => (self.identity(self.pending.inputs)?, Pending::identity(self.pending.inputs)),
        };
        let after = std::mem::replace(&mut self.pending, Pending::identity(units));

        let mut layer = Layer::new(before.inputs, units, activation)?;
        let biases = match weights {
            Weights::InFile(unread) if before.is_identity() && after.only_shifts() => {
                unread.read_into(&mut layer.parameters, self.store)?;
                after.offsets
            }
            weights => {
                let weights = weights.into_values(self.store)?;
                fold_weights(&before, &weights, &after, &mut layer.parameters)?;
                let sums = weights.dot(&before.offsets).select(Axis(0), &after.picks.to_vec());
                sums * after.factors + after.offsets
            }
        };
        layer.set_biases(&biases.mapv(T::of))?;
        self.layers.push(layer);
        Ok(())
    }
}

/// Sets a layer's weights to `weights`, with the picks and factors on either side of them.
fn fold_weights<T: Float>(
    before: &Pending,
    weights: &ArrayRef2<f64>,
    after: &Pending,
    layer: &mut Parameters<T>,
) -> Result<()> {
    let finite = layer.fill_weights::<crate::Error>(|first, rows| {
        for (unit, row) in (first..).zip(rows.chunks_mut(before.inputs)) {
            let (from, scale) = (weights.row(after.picks[unit]), after.factors[unit]);
            row.fill(T::zero());
            Zip::from(from)
                .and(&before.picks)
                .and(&before.factors)
                .for_each(|weight, &pick, factor| row[pick] += T::of(scale * (weight * factor)));
        }
        Ok(())
    })?;
    if finite { Ok(()) } else { check::finite("weights", &layer.weights()) }
}
