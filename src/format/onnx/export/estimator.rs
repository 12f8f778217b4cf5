//! Writing a whole estimator as an ONNX graph: features, networks, their mean and its scaling.

use std::path::Path;

use ndarray::Dimension;

use super::columns::Columns;
use super::graph::{Graph, integer};
use crate::activation::Activation;
use crate::error::Result;
use crate::estimator::embedding::Bag;
use crate::estimator::embedding::pairs::STRIDE;
use crate::estimator::ensemble::Ensemble;
use crate::estimator::features::{Features, LIMIT, SOFT_LIMIT, TAME_LIMIT};
use crate::estimator::link::Link;
use crate::estimator::{Classifier, Regressor};
use crate::float::Float;

impl<L> Classifier<L> {
    /// Saves the whole model as ONNX of opset 17, with its scaling and all its networks. It goes from
    /// `input`, `[batch, features]`, to `probabilities`, whose columns are in the order of
    /// [`classes`](Self::classes). Both are `f32`, and a NaN is a missing value.
    ///
    /// A model fitted on a table takes what its `encode` gives. The input's description
    /// [names](crate::data::Schema::input_names) the first of those columns, one to a line.
    ///
    /// # Errors
    /// As [`Network::save_onnx`](crate::Network::save_onnx), for a model of wide sparse rows, and for
    /// a column that needs [`f64`](Self::save_onnx_as).
    pub fn save_onnx(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_onnx_as::<f32>(path)
    }

    /// As [`save_onnx`](Self::save_onnx), with input and output of type `T`. `f32` is refused for a
    /// column whose values it cannot tell apart, such as timestamps.
    ///
    /// # Errors
    /// As [`save_onnx`](Self::save_onnx).
    pub fn save_onnx_as<T: Float>(&self, path: impl AsRef<Path>) -> Result<()> {
        save::<T>(&self.ensemble, Activation::Softmax, "probabilities", path.as_ref())
    }
}

impl<D: Dimension> Regressor<D> {
    /// Saves the whole model as ONNX of opset 17, with its scaling and all its networks. It goes from
    /// `input`, `[batch, features]`, to `output`, `[batch, targets]`. Both are `f32`, and a NaN is a
    /// missing value.
    ///
    /// A model fitted on a table takes what its `encode` gives. The input's description
    /// [names](crate::data::Schema::input_names) the first of those columns, one to a line.
    ///
    /// # Errors
    /// As [`Network::save_onnx`](crate::Network::save_onnx), for a model of wide sparse rows, and for
    /// a column that needs [`f64`](Self::save_onnx_as).
    pub fn save_onnx(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_onnx_as::<f32>(path)
    }

    /// As [`save_onnx`](Self::save_onnx), with input and output of type `T`. `f32` is refused for a
    /// column whose values it cannot tell apart, such as timestamps.
    ///
    /// # Errors
    /// As [`save_onnx`](Self::save_onnx).
    pub fn save_onnx_as<T: Float>(&self, path: impl AsRef<Path>) -> Result<()> {
        save::<T>(&self.ensemble, Activation::Linear, "output", path.as_ref())
    }
}

#[cfg(feature = "csv")]
impl Classifier<String> {
    /// Saves a model of a table as ONNX that needs no `encode`. Each column that the model reads is
    /// an input of its name, `[batch, 1]`: numbers of type `T`, with NaN for a missing one; or strings,
    /// in their commonest spelling in the training table, and empty for a missing one. Any other string
    /// is an unseen category.
    ///
    /// The outputs are `probabilities`, as for [`save_onnx`](Self::save_onnx), and `predicted_label`,
    /// a string `[batch, 1]` that takes any [costs](Self::set_costs) into account.
    ///
    /// As in any saved model, a category that fewer than ten rows share is kept only as a hash. A
    /// graph with such categories needs ONNX Runtime, whose operator `MurmurHash3` finds them.
    ///
    /// # Errors
    /// As `save_onnx`; if the model was fitted to an array; and, by its name, for a column of dates
    /// or of free text.
    pub fn save_onnx_raw<T: Float>(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut graph = Graph::default();
        let columns = Columns::raw::<T>(&mut graph, &self.ensemble);
        add::<T>(&mut graph, &self.ensemble, columns, Activation::Softmax, "probabilities");
        let mut stakes = graph.cast::<f64>("probabilities");
        if !self.costs.is_empty() {
            stakes = graph.with_list("Mul", &stakes, "class_costs", &self.costs);
        }
        let best = graph.node_with("ArgMax", &[stakes], vec![integer("axis", 1)]);
        graph.output_labels("predicted_label", &best, &self.classes);
        graph.check_names();
        graph.save(path.as_ref())
    }
}

#[cfg(feature = "csv")]
impl Regressor {
    /// As [`Classifier::save_onnx_raw`], with the one output `prediction`, `[batch, 1]`.
    ///
    /// # Errors
    /// As [`Classifier::save_onnx_raw`].
    pub fn save_onnx_raw<T: Float>(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut graph = Graph::default();
        let columns = Columns::raw::<T>(&mut graph, &self.ensemble);
        add::<T>(&mut graph, &self.ensemble, columns, Activation::Linear, "prediction");
        graph.check_names();
        graph.save(path.as_ref())
    }
}

fn save<T: Float>(ensemble: &Ensemble, last: Activation, name: &str, path: &Path) -> Result<()> {
    let mut graph = Graph::default();
    let columns = Columns::encoded::<T>(&mut graph, ensemble);
    add::<T>(&mut graph, ensemble, columns, last, name);
    graph.save(path)
}

/// Scales in `f64` and runs the networks in `f32`, as the estimator does.
fn add<'a, T: Float>(
    graph: &mut Graph<'a>,
    ensemble: &'a Ensemble,
    columns: Columns,
    last: Activation,
    name: &str,
) {
    refuse_lost_digits::<T>(graph, ensemble);
    let shared = features(graph, &ensemble.features, &columns.numbers);
    let mut slots = columns.bags;
    for bag in &ensemble.features.bags {
        if let Some((first, second)) = bag.pair {
            slots.push((
                pair_slot(graph, bag, [&slots[first].0, &slots[second].0]),
                bag.known.len(),
            ));
        }
    }
    let mut outputs = Vec::new();
    for (member, (network, embeddings)) in
        ensemble.networks.iter().zip(&ensemble.embeddings).enumerate()
    {
        let bags = ensemble.features.bags.iter().zip(&embeddings.tables).zip(&slots);
        let mut parts = Vec::new();
        for (at, ((bag, vectors), (slots, terms))) in bags.enumerate() {
            let table = graph.matrix(
                format!("member_{member}.embedding_{at}"),
                &by_slot(bag, vectors, *terms),
                bag.width,
            );
            let vectors = graph.node("Gather", &[&table, slots]);
            parts.push(graph.sum_rows(&vectors, false));
        }
        parts.push(shared.clone());
        let inputs = graph.node_with("Concat", &parts, vec![integer("axis", 1)]);
        outputs.push(graph.network(&format!("member_{member}."), network, inputs));
    }
    let mean = graph.node("Mean", &outputs);
    let mean = graph.cast::<f64>(&mean);
    let mean = linked(graph, ensemble, mean);
    let scaled = graph.with_list("Mul", &mean, "scales", &ensemble.scales);
    let shifted = graph.with_list("Add", &scaled, "offsets", &ensemble.offsets);
    let output = graph.activation::<f64>(last, &shifted);
    graph.cast::<T>(&output);
    graph.output::<T>(name, ensemble.outputs());
}

/// Refuses a column that lies so far from 0 that `T` would round it by a thousandth of its spread.
fn refuse_lost_digits<T: Float>(graph: &mut Graph, ensemble: &Ensemble) {
    let Features { centers, factors, .. } = &ensemble.features;
    let rounding = |column: usize| centers[column].abs() * factors[column] * T::epsilon().wide();
    let Some(column) = (0..centers.len()).find(|&at| size_of::<T>() < 8 && rounding(at) > 1e-3)
    else {
        return;
    };
    let layout = ensemble.layout();
    let field = layout.iter().flat_map(|own| &own.fields).find(|own| own.columns.contains(&column));
    let name = field.map_or(column.to_string(), |field| format!("{:?}", field.name));
    graph.refusal.get_or_insert(format!("f32 cannot tell the values of column {name} apart: export with f64, as in `save_onnx_as::<f64>`"));
}

/// The place among the bag's known pairs, from 1, of the categories in two slots; or 0.
fn pair_slot(graph: &mut Graph, bag: &Bag, slots: [&str; 2]) -> String {
    let [first, second] = slots.map(|slot| graph.cast::<f64>(slot));
    // No known pair has a second slot this high, which is as one of 0.
    let second = graph.with_scalar::<f64>("Min", &second, STRIDE.into());
    let high = graph.with_scalar::<f64>("Mul", &first, STRIDE.into());
    let term = graph.node("Add", &[&high, &second]);
    let term = graph.cast_to_integers(&term);
    graph.number_keys(&term, bag.known.iter().map(|&term| term.into()))
}

/// A vector of zeros, then that of each of these many `terms`, times its factor.
fn by_slot(bag: &Bag, vectors: &[f32], terms: usize) -> Vec<f32> {
    let mut table = vec![0.; (terms + 1) * bag.width];
    for (index, out) in (0..).zip(table.chunks_exact_mut(bag.width).skip(1)) {
        if let Some(place) =
            if bag.pair.is_some() { Some(index as usize) } else { bag.place(index) }
        {
            let vector = &vectors[place * bag.width..];
            out.iter_mut().zip(vector).for_each(|(out, number)| *out = bag.factors[place] * number);
        }
    }
    table
}

/// `Link::apply`, node by node.
fn linked(graph: &mut Graph, ensemble: &Ensemble, mean: String) -> String {
    match ensemble.link() {
        Link::Identity => mean,
        Link::Logit => graph.activation::<f64>(Activation::Sigmoid, &mean),
        Link::Log => {
            let bounded = graph.with_scalar::<f64>("Min", &mean, ensemble.ceiling);
            let (power, excess) =
                (graph.node("Exp", &[&bounded]), graph.node("Sub", &[&mean, &bounded]));
            let growth = graph.with_scalar::<f64>("Add", &excess, 1.);
            graph.node("Mul", &[&power, &growth])
        }
    }
}

/// The inputs that the tails make of `z`, in their order.
fn tail_inputs(graph: &mut Graph, features: &Features, z: &str) -> String {
    let tails = &features.tails;
    let z = graph.columns(z, "tails.columns", tails.iter().map(|tail| tail.column));
    let scales: Vec<_> = tails.iter().map(|tail| tail.scale).collect();
    let linear = graph.with_list("Mul", &z, "tails.scales", &scales);
    if !features.soften {
        return linear;
    }
    let linear = graph.clip::<f32>(&linear, TAME_LIMIT.into());
    let third = graph.with_scalar::<f32>("Div", &z, SOFT_LIMIT.into());
    let arc = graph.node("Asinh", &[&third]);
    let logarithmic = graph.with_scalar::<f32>("Mul", &arc, 0.5);
    let both = graph.node_with("Concat", &[linear, logarithmic], vec![integer("axis", 1)]);
    graph.columns(&both, "tails.order", (0..tails.len()).flat_map(|at| [at, tails.len() + at]))
}

/// `Features::encode`, node by node.
fn features(graph: &mut Graph, features: &Features, x: &str) -> String {
    let Features { centers, factors, soften, flagged, tails, ramps, .. } = features;
    let wide = graph.cast::<f64>(x);
    let centred = graph.with_list("Sub", &wide, "centers", centers);
    let z = graph.with_list("Mul", &centred, "factors", factors);
    let (undefined, zero) = (graph.node("IsNaN", &[&z]), graph.scalar::<f64>(0.));
    let z = graph.node("Where", &[&undefined, &zero, &z]);
    let z = graph.clip::<f64>(&z, LIMIT);
    let mut z = graph.cast::<f32>(&z);
    let of_tails = (!tails.is_empty()).then(|| tail_inputs(graph, features, &z));
    if !*soften && of_tails.is_some() {
        let mut limits = vec![f32::MAX; centers.len()];
        tails.iter().for_each(|tail| limits[tail.column] = TAME_LIMIT);
        z = graph.with_list("Min", &z, "tails.highs", &limits);
        z = graph.with_list(
            "Max",
            &z,
            "tails.lows",
            &Vec::from_iter(limits.iter().map(|limit| -limit)),
        );
    }
    if *soften {
        let square = graph.node("Mul", &[&z, &z]);
        let share = graph.with_scalar::<f32>("Div", &square, SOFT_LIMIT.powi(2).into());
        let sum = graph.with_scalar::<f32>("Add", &share, 1.);
        let root = graph.node("Sqrt", &[&sum]);
        z = graph.node("Div", &[&z, &root]);
    }

    let mut parts = vec![z.clone()];
    if !flagged.is_empty() {
        let columns = graph.columns(x, "flagged", flagged.iter().copied());
        let missing = graph.node("IsNaN", &[&columns]);
        parts.push(graph.cast::<f32>(&missing));
    }
    parts.extend(of_tails);
    if !ramps.slopes.is_empty() {
        let columns = graph.columns(&z, "ramps.columns", ramps.columns());
        let sloped = graph.with_list("Mul", &columns, "ramps.slopes", &ramps.slopes);
        let lines = graph.with_list("Add", &sloped, "ramps.offsets", &ramps.offsets);
        parts.push(graph.clip::<f32>(&lines, ramps.height.into()));
    }
    graph.node_with("Concat", &parts, vec![integer("axis", 1)])
}
