//! The values that a step may change.

use ndarray::{Array1, ArrayRef1};

use crate::float::Float;
use crate::network::Network;

/// A parameter that is free to change.
#[derive(Clone, Copy)]
pub struct Parameter {
    pub tensor: usize,
    pub neuron: usize,
    /// `None` for a bias. The gain of a norm has its own unit as its input.
    pub input: Option<usize>,
}

/// The weights of the connections that exist, the gains of norms and the biases; then the
/// coefficients. Each is a column of J.
#[derive(Default)]
pub struct Unknowns {
    pub parameters: Vec<Parameter>,
    pub coefficients: usize,
    /// Each one's place in [`Network::learned`], which has `all` values.
    places: Vec<usize>,
    all: usize,
}

impl Unknowns {
    /// How many `net` has.
    pub fn count_of<T: Float>(net: &Network<T>) -> usize {
        free(net).count() + net.coefficients().len()
    }

    pub fn of<T: Float>(net: &Network<T>) -> Self {
        let (mut places, parameters): (Vec<_>, _) = free(net).unzip();
        places.extend(net.parameter_count()..net.learned_count());
        Self {
            parameters,
            coefficients: net.coefficients().len(),
            places,
            all: net.learned_count(),
        }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.places.len()
    }

    /// The parameters of each tensor in turn.
    pub fn by_tensor(&self) -> impl Iterator<Item = &[Parameter]> {
        self.parameters.chunk_by(|a, b| a.tensor == b.tensor)
    }

    /// The free ones of all that is learned.
    pub fn select(&self, learned: &ArrayRef1<f64>) -> Array1<f64> {
        self.places.iter().map(|&place| learned[place]).collect()
    }

    /// All that is learned, from the free ones.
    pub fn spread(&self, free: &ArrayRef1<f64>) -> Array1<f64> {
        let mut learned = Array1::zeros(self.all);
        self.places.iter().zip(free).for_each(|(&place, &value)| learned[place] = value);
        learned
    }
}

/// Each free parameter, with its place among them all.
fn free<T: Float>(net: &Network<T>) -> impl Iterator<Item = (usize, Parameter)> {
    let model = net.stages.model();
    let all = model.program.tensor_order().flat_map(move |tensor| {
        let ((outputs, inputs), layer) =
            (model.tensor(tensor).weights().dim(), model.layers.get(tensor));
        let weights = ndarray::indices((outputs, inputs)).into_iter().map(move |(to, from)| {
            let mask = layer.and_then(|layer| layer.mask.as_ref());
            let kept = mask.is_none_or(|mask| mask.weights()[[to, from]] != T::zero());
            (to, Some(if layer.is_some() { from } else { to }), kept)
        });
        let biases = (0..outputs).map(|neuron| (neuron, None, true));
        weights
            .chain(biases)
            .map(move |(neuron, input, kept)| kept.then_some(Parameter { tensor, neuron, input }))
    });
    all.enumerate().filter_map(|(place, parameter)| Some((place, parameter?)))
}
