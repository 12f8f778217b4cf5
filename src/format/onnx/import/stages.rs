//! Making stages of the moves, and of the scaling between them.
//!
//! Scaling can go into the weights beside it, but that changes how they train. Folded in, a factor
//! of 1/1000 leaves weights a thousand times smaller with a gradient a thousand times larger, and
//! the first step of descent wrecks them. So a factor that shrinks values stays fixed: as a layer's
//! slopes after a matrix, and as a standardisation anywhere else.

use ndarray::{Array1, ArrayRef2, ArrayView1, Axis};

use super::chain::{Chain, Step};
use super::path::{self, Move, blame};
use super::row::{Row, Term, snapped};
use super::store::{Matrix, Store};
use crate::activation::Activation;
use crate::check;
use crate::engine::{OwnedStage, Stage};
use crate::error::{Error, Result};
use crate::float::Float;
use crate::layer::{Layer, LayerNorm, Standardization};
use crate::network::Network;

/// Folding a factor of at least this size makes a step of descent at most four times as long.
const LEAST_FOLDED_FACTOR: f64 = 0.5;
/// A larger offset centres values that lie far from zero. Weights on those values would have large
/// gradients, and W x − W mean would lose digits.
const MOST_FOLDED_OFFSET: f64 = 2.;

/// The network from the chain's input to `output`.
pub fn network<'m, T: Float>(
    chain: &Chain<'m>,
    output: Row,
    store: &mut Store<'m>,
) -> Result<Network<T>> {
    let mut moves = path::moves(chain, output)?;
    let has_weights = moves.iter().any(|found| matches!(found.step, Step::Dense(_)));
    let (matrices, width, stages) = (&chain.matrices, chain.links[0].width, Vec::new());
    let mut builder = Builder { matrices, store, stages, width, has_layer: false, has_weights };
    while let Some(Move { input, step, node }) = moves.pop() {
        builder.add(input, step, moves.last_mut()).map_err(|error| blame(node, error))?;
    }
    Network::from_stages(builder.stages)
}

struct Builder<'a, 'm, T: Float> {
    matrices: &'a [Matrix<'m>],
    store: &'a mut Store<'m>,
    stages: Vec<OwnedStage<T>>,
    /// How many values the stages give.
    width: usize,
    /// Whether the stages have a dense layer yet, and whether the graph has any to give.
    has_layer: bool,
    has_weights: bool,
}

impl<T: Float> Builder<'_, '_, T> {
    /// A layer or a norm also takes in what it can of the `next` move.
    fn add(&mut self, mut input: Row, step: Step, next: Option<&mut Move>) -> Result<()> {
        match (step, next) {
            (Step::Dense(matrix), Some(next)) => {
                // The scaling of the network's inputs always stays fixed.
                let has_layer = self.has_layer;
                self.standardize(&mut input, |term| {
                    !has_layer
                        || term.factor.abs() < LEAST_FOLDED_FACTOR
                        || term.offset.abs() > MOST_FOLDED_OFFSET
                })?;
                let activation = match &mut next.step {
                    Step::Activate(next) => std::mem::replace(next, Activation::Linear),
                    _ => Activation::Linear,
                };
                let layer = self.store.layer(&self.matrices[matrix])?;
                self.push_layer(&input, layer, next.input.take(), activation)?;
            }
            (Step::Normalize(epsilon), Some(next)) => {
                self.compute(input, Activation::Linear, false)?;
                let whole = Row::whole(next.input.link, self.width);
                let scaling =
                    if next.input.has_units_of(&whole) { next.input.take() } else { whole };
                let gains = scaling.terms.mapv(|term| T::of(term.factor));
                let biases = scaling.terms.mapv(|term| T::of(term.offset));
                let norm = LayerNorm::from_values(&gains, &biases, epsilon)?;
                self.stages.push(Stage::LayerNorm(norm));
            }
            // A network must have a layer.
            (Step::Activate(activation), _) => {
                self.compute(input, activation, !self.has_weights && !self.has_layer)?;
            }
            (boundary, _) => {
                self.compute(input, Activation::Linear, false)?;
                let stage = if boundary == Step::Add { Stage::BlockEnd } else { Stage::BlockStart };
                self.stages.push(stage);
            }
        }
        Ok(())
    }

    /// Adds the stages that give `activation` of `row`.
    fn compute(&mut self, mut row: Row, activation: Activation, needs_layer: bool) -> Result<()> {
        // The second has work only where a mean far from zero lost digits in the first.
        self.standardize(&mut row, |_| true)?;
        self.standardize(&mut row, |_| true)?;
        // Only a matrix can pick units or multiply by zero.
        if needs_layer || row != Row::whole(row.link, self.width) {
            let units = row.len();
            self.store.spend(&[units, units])?;
            let mut identity = Layer::new(units, units, Activation::Linear)?;
            identity.parameters.weights_mut().diag_mut().fill(T::one());
            self.push_layer(&row, identity, Row::whole(0, units), activation)?;
        } else if activation != Activation::Linear {
            self.stages.push(Stage::Activation(activation));
        }
        Ok(())
    }

    /// Moves the scaling of the chosen terms out of `row`, into a fixed stage.
    fn standardize(&mut self, row: &mut Row, is_chosen: impl Fn(&Term) -> bool) -> Result<()> {
        let (mut means, mut deviations) = (Array1::zeros(self.width), Array1::ones(self.width));
        let divisible = row.terms.iter().filter(|term| can_divide(term.factor, term.offset));
        for term in divisible.filter(|term| is_chosen(term)) {
            means[term.unit] = T::of(-term.offset / term.factor);
            deviations[term.unit] = T::of(term.factor.recip());
        }
        if means.iter().all(T::is_zero) && deviations.iter().all(T::is_one) {
            return Ok(());
        }
        for Term { unit, factor, offset } in &mut row.terms {
            let left = *offset + *factor * means[*unit].wide();
            // What rounding the mean leaves over matters only if the mean is many deviations.
            let is_rounding = left.abs() <= T::epsilon().wide() * offset.abs().min(8.);
            *offset = if is_rounding { 0. } else { left };
            *factor = snapped(*factor * deviations[*unit].wide());
        }
        self.stages.push(Stage::Standardize(Standardization::new(&means, &deviations)?));
        Ok(())
    }

    /// Adds `layer`, with the rows `before` and `after` its weights folded in.
    fn push_layer(
        &mut self,
        before: &Row,
        mut layer: Layer<T>,
        mut after: Row,
        activation: Activation,
    ) -> Result<()> {
        let only_shifts = after.has_units_of(&Row::whole(after.link, layer.outputs()))
            && after.terms.iter().all(|term| term.factor == 1.);
        if !only_shifts || *before != Row::whole(before.link, self.width) {
            if self.width > before.len() || after.len() > layer.outputs() {
                self.store.spend(&[after.len(), self.width.max(before.len())])?;
            }
            let weights = layer.weights().select(Axis(0), &Vec::from_iter(after.units()));
            layer = Layer::new(self.width, after.len(), Activation::Linear)?;
            if let Some(slopes) = take_slopes(&weights, &mut after) {
                layer.set_slopes(&slopes.mapv(T::of))?;
            }
            fold(before, &weights, &mut after, &mut layer)?;
        }
        layer.set_biases(&after.terms.mapv(|term| T::of(term.offset)))?;
        layer.activation = activation;
        (self.width, self.has_layer) = (after.len(), true);
        self.stages.push(Stage::Dense(layer));
        Ok(())
    }
}

/// Sets a layer's weights to `weights`, with the picks and factors on either side of them. The
/// offsets `before` them are added to those `after`.
fn fold<T: Float>(
    before: &Row,
    weights: &ArrayRef2<T>,
    after: &mut Row,
    layer: &mut Layer<T>,
) -> Result<()> {
    let inputs = layer.inputs();
    let finite = layer.parameters.fill_weights::<Error>(|first, rows| {
        rows.fill(T::zero());
        for (neuron, row) in (first..).zip(rows.chunks_mut(inputs)) {
            let Term { factor, offset, .. } = &mut after.terms[neuron];
            for (weight, input) in weights.row(neuron).iter().zip(&before.terms) {
                row[input.unit] += T::of(*factor * weight.wide() * input.factor);
                *offset += *factor * weight.wide() * input.offset;
            }
        }
        Ok(())
    })?;
    if !finite {
        return check::finite("weights", &layer.weights());
    }
    // An input that the graph leaves out has no scaling, so training must leave it out too.
    let mut is_used = Array1::from_elem(inputs, false);
    before.terms.iter().for_each(|term| is_used[term.unit] |= term.factor != 0.);
    layer.set_connections(&is_used.broadcast(layer.weights().dim()).expect("one for each column"))
}

/// Takes fixed slopes out of the scaling that comes `after` these weights, if any are needed.
///
/// A step of descent moves a net input by the square of slope × inputs. A batch norm after a layer
/// may be all that tames inputs in the thousands, so no slope may be much over one over their size.
fn take_slopes<T: Float>(weights: &ArrayRef2<T>, after: &mut Row) -> Option<Array1<f64>> {
    after.terms.iter().find(|term| term.factor != 1.)?;
    // Inputs of this size give a neuron the net inputs that its scaling brings to about 1.
    let length =
        |row: ArrayView1<T>| row.fold(0., |sum, weight| sum + weight.wide().powi(2)).sqrt();
    let sizes = (after.terms.iter().zip(weights.rows()))
        .map(|(term, row)| (1. + term.offset.abs()) / (term.factor.abs() * length(row)));
    let mut sizes: Vec<_> = sizes.filter(|size| size.is_finite()).collect();
    sizes.sort_by(f64::total_cmp);
    let steepest =
        sizes.get(sizes.len() / 2).map_or(1., |median| (median * LEAST_FOLDED_FACTOR).recip());
    let slopes = after.terms.map_mut(|Term { factor, offset, .. }| {
        let slope = factor.abs().min(steepest);
        if slope >= LEAST_FOLDED_FACTOR || !can_divide(slope, *offset) {
            return 1.;
        }
        (*factor, *offset) = (*factor / slope, *offset / slope);
        slope
    });
    slopes.iter().any(|&slope| slope != 1.).then_some(slopes)
}

/// Whether factor · x + offset can be written as factor · (x + shift), in either float type.
fn can_divide(factor: f64, offset: f64) -> bool {
    (1e-30..1e30).contains(&factor.abs()) && (offset / factor).abs() < 1e30
}
