//! Times public calls on a usual input and on one ten times the size. A ratio far over 10 marks a
//! call that grows faster than its job, and one near 1 a call that is all overhead.
//!
//! A result of many megabytes, such as the larger `trace`, also pays for its pages: the allocator
//! gives them back to the system after each call. With glibc, `MALLOC_TRIM_THRESHOLD_=1000000000
//! MALLOC_MMAP_THRESHOLD_=33000000` leaves that cost out.
//!
//! `cargo bench --all-features --bench calls -- [WORD]` times the calls whose name has the word.

use std::hint::black_box;
use std::time::{Duration, Instant};

use feedforward::data::{self, Folds, Split, StandardScaler};
use feedforward::metrics::{self, Average, ConfusionMatrix};
use feedforward::{Result, prelude::*};

const LOSS: Loss = Loss::HalfSquaredError;

/// What grows, and its usual size.
#[derive(Clone, Copy)]
enum Size {
    Inputs(usize),
    Rows(usize),
    Hidden(usize),
    #[cfg(feature = "plot")]
    Epochs(usize),
}

/// Everything that a call may need. No line separates the two classes.
struct Bench {
    x: Array2<f64>,
    row: Vec<f64>,
    y: Array1<f64>,
    classes: Vec<usize>,
    guesses: Vec<usize>,
    outputs: Array2<f64>,
    perceptron: Perceptron,
    sigmoid: SigmoidNeuron,
    net: Network<f64>,
    other: Network<f64>,
    parameters: Array1<f64>,
    trainer: Backprop<f64>,
    workspace: feedforward::Workspace<f64>,
    #[cfg(feature = "plot")]
    history: History,
    #[cfg(feature = "safetensors")]
    file: tempfile::TempPath,
}

fn network(inputs: usize, hidden: usize, seed: u64) -> Result<Network<f64>> {
    let builder = Network::builder(inputs).layer(hidden, Activation::Tanh);
    builder.layer(3, Activation::Linear).seed(seed).build()
}

fn noise(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(row, column)| {
        ((row * columns + column) as f64).powi(2).sin()
    })
}

impl Bench {
    fn new(size: Size, factor: usize) -> Result<Self> {
        let (rows, inputs, hidden) = match size {
            Size::Inputs(inputs) => (1, inputs * factor, 32),
            Size::Rows(rows) => (rows * factor, 8, 32),
            Size::Hidden(hidden) => (1, 8, hidden * factor),
            #[cfg(feature = "plot")]
            Size::Epochs(epochs) => (epochs * factor, 1, 1),
        };
        let (x, net) = (noise(rows, inputs), network(inputs, hidden, 0)?);
        let classes: Vec<_> = (0..rows).map(|row| row % 2).collect();
        let bench = Self {
            row: x.row(0).to_vec(),
            y: classes.iter().map(|&class| class as f64).collect(),
            guesses: x.column(0).iter().map(|&x| usize::from(x > 0.)).collect(),
            outputs: noise(rows, 3),
            perceptron: Perceptron::random(inputs, 0),
            sigmoid: SigmoidNeuron::random(inputs, 0),
            other: network(inputs, hidden, 1)?,
            parameters: net.parameters(),
            trainer: Backprop::new(Sgd::new(1e-9)),
            workspace: net.workspace(),
            #[cfg(feature = "plot")]
            history: {
                let mut history =
                    DeltaRule::new(0.1).fit(&mut Adaline::new(1), &noise(1, 1), &[1])?;
                history.losses = x.column(0).iter().map(|x| x.exp()).collect();
                history
            },
            #[cfg(feature = "safetensors")]
            file: tempfile::NamedTempFile::new()?.into_temp_path(),
            classes,
            net,
            x,
        };
        #[cfg(feature = "safetensors")]
        bench.net.save(&bench.file)?;
        Ok(bench)
    }
}

/// The time of one call, from the fastest of five rounds of at least 2 ms.
fn time<R>(mut call: impl FnMut() -> Result<R>) -> Result<Duration> {
    let mut round = |calls: u32| -> Result<Duration> {
        let start = Instant::now();
        (0..calls).try_for_each(|_| black_box(call()).map(drop))?;
        Ok(start.elapsed())
    };
    let mut calls = 1;
    while round(calls)? < Duration::from_millis(2) {
        calls *= 2;
    }
    Ok((0..5).try_fold(Duration::MAX, |best, _| round(calls).map(|time| best.min(time)))? / calls)
}

fn compare<R>(name: &str, size: Size, call: impl Fn(&mut Bench) -> Result<R>) -> Result<()> {
    if std::env::args().skip(1).any(|word| !word.starts_with("--") && !name.contains(&word)) {
        return Ok(());
    }
    let at = |factor| {
        let mut bench = Bench::new(size, factor)?;
        time(|| call(black_box(&mut bench)))
    };
    let (usual, large) = (at(1)?, at(10)?);
    let (count, unit) = match size {
        Size::Inputs(count) => (count, "inputs"),
        Size::Rows(count) => (count, "rows"),
        Size::Hidden(count) => (count, "hidden"),
        #[cfg(feature = "plot")]
        Size::Epochs(count) => (count, "epochs"),
    };
    let ratio = large.div_duration_f64(usual);
    println!("{name:28} {count:>6} {unit:6} {usual:>10.1?} {large:>10.1?} {ratio:>6.1}");
    Ok(())
}

fn main() -> Result<()> {
    println!("{:28} {:>13} {:>10} {:>10} {:>6}", "call", "usual size", "usual", "× 10", "ratio");
    neurons()?;
    networks()?;
    tables()?;
    #[cfg(feature = "safetensors")]
    {
        compare("save", Size::Hidden(1000), |b| b.net.save(&b.file))?;
        compare("load", Size::Hidden(1000), |b| Network::<f64>::load(&b.file))?;
    }
    #[cfg(feature = "plot")]
    compare("learning_curves", Size::Epochs(10_000), |b| {
        Ok(feedforward::plot::learning_curves(&b.history)?.to_string())
    })?;
    Ok(())
}

/// Each rule runs for one epoch.
fn neurons() -> Result<()> {
    let (inputs, rows) = (Size::Inputs(8), Size::Rows(1000));
    let perceptron_rule = || PerceptronRule::new(0.1).epochs(1);
    let delta_rule = || DeltaRule::new(0.1).epochs(1);
    compare("neuron net_input", inputs, |b| b.sigmoid.net_input(&b.row))?;
    compare("perceptron predict_row", inputs, |b| b.perceptron.predict_row(&b.row))?;
    compare("sigmoid predict_row", inputs, |b| b.sigmoid.predict_row(&b.row))?;
    compare("perceptron predict", rows, |b| b.perceptron.predict(&b.x))?;
    compare("sigmoid predict", rows, |b| b.sigmoid.predict(&b.x))?;
    compare("layer net_inputs", Size::Hidden(32), |b| b.net.layers()[0].net_inputs(&b.x))?;
    compare("layer net_inputs", rows, |b| b.net.layers()[0].net_inputs(&b.x))?;
    compare("perceptron rule", rows, |b| perceptron_rule().fit(&mut b.perceptron, &b.x, &b.y))?;
    compare("perceptron rule, pocket", rows, |b| {
        perceptron_rule().pocket().fit(&mut b.perceptron, &b.x, &b.y)
    })?;
    compare("delta rule", inputs, |b| delta_rule().fit(&mut b.sigmoid, &b.x, &b.y))?;
    compare("delta rule", rows, |b| delta_rule().fit(&mut b.sigmoid, &b.x, &b.y))?;
    compare("Hebb's rule", rows, |b| HebbRule::new(0.1).fit(&mut b.perceptron, &b.x))
}

/// The networks are 8-32-3 at the usual size.
fn networks() -> Result<()> {
    let (hidden, rows) = (Size::Hidden(32), Size::Rows(1000));
    compare("predict_row", hidden, |b| Ok(b.net.predict_row(&b.row, &mut b.workspace)?[0]))?;
    compare("step_row", hidden, |b| b.trainer.step_row(&mut b.net, &b.row, &[0., 1., 0.]))?;
    compare("jacobian", hidden, |b| b.net.jacobian(&b.row))?;
    for size in [hidden, rows] {
        compare("predict", size, |b| b.net.predict(&b.x))?;
        compare("loss", size, |b| b.net.loss(&b.x, &b.outputs, LOSS))?;
        compare("step", size, |b| b.trainer.step(&mut b.net, &b.x, &b.outputs))?;
        compare("gradient", size, |b| b.net.gradient(&b.x, &b.outputs, LOSS))?;
        compare("input_gradient", size, |b| b.net.input_gradient(&b.x, &b.outputs))?;
        compare("trace", size, |b| b.net.trace(&b.x, &b.outputs, LOSS))?;
    }
    compare("classify", rows, |b| b.net.classify(&b.x))?;
    compare("build", hidden, |b| network(8, b.net.layers()[0].outputs(), 0))?;
    compare("parameters", hidden, |b| Ok(b.net.parameters()))?;
    compare("set_parameters", hidden, |b| b.net.set_parameters(&b.parameters))?;
    compare("move_towards", hidden, |b| b.other.move_towards(&b.net, 1e-9))?;
    compare("prune", hidden, |b| b.net.clone().prune(0.5))?;
    compare("restore every connection", hidden, |b| {
        let neurons = b.net.prune_layer(0, 1.)? / 8;
        (0..8 * neurons).try_for_each(|place| b.net.restore_connection(0, place / 8, place % 8))
    })?;
    compare("clone_from", hidden, |b| {
        b.other.clone_from(&b.net);
        Ok(())
    })
}

fn tables() -> Result<()> {
    let rows = Size::Rows(10_000);
    compare("accuracy", rows, |b| metrics::accuracy(&b.classes, &b.guesses))?;
    compare("f1", rows, |b| metrics::f1(&b.classes, &b.guesses, Average::Macro))?;
    compare("confusion matrix", rows, |b| ConfusionMatrix::new(&b.classes, &b.guesses))?;
    compare("roc_auc", rows, |b| metrics::roc_auc(&b.classes, &b.x.column(0), &1))?;
    compare("r2", rows, |b| metrics::r2(&b.y, &b.x.column(0)))?;
    compare("random split", rows, |b| Split::random(b.x.nrows(), 0.2, 0)?.arrays(&b.x))?;
    compare("stratified split", rows, |b| Split::stratified(&b.classes, 0.2, 0))?;
    compare("stratified folds", rows, |b| Folds::stratified(&b.classes, 5, 0))?;
    compare("scaler", rows, |b| StandardScaler::fit(&b.x)?.transform(&b.x))?;
    compare("encode_labels", rows, |b| Ok(data::encode_labels(&b.guesses)))?;
    compare("one_hot", rows, |b| data::one_hot::<f64>(&b.guesses, 2))
}
