//! Times feedforward on one workload through its public API, and prints nanoseconds per row.
//!
//! usage: ours MODE SIZES HIDDEN LOSS OPTIMIZER BATCH [OPTION...]
//!
//! The first six are the peers' arguments; MODE may also be `step`, or `tape` for the user's own
//! loop. It predicts through `pack`, and in the mode `int8` through `quantize`.
//!
//! Options: `plain` to predict with the network itself, `show` to print the packed one, `f64`,
//! `dropout`, `own-loss` for a squared error in a closure, `sparse=N` for rows
//! of N ones, `column-major`, `epochs=N` in each call of `fit`, `after=N` calls before timing, and `millis=N`
//! to time for.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use feedforward::Optimizer;
use feedforward::ndarray::{ShapeBuilder, Zip};
use feedforward::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let time = if arguments.contains(&"f64") { time::<f64> } else { time::<f32> };
    println!("{:.1}", time(&arguments)?);
    Ok(())
}

fn time<T: Float + From<f32>>(arguments: &[&str]) -> Outcome<f64> {
    let &[mode, sizes, hidden, loss, optimizer, batch, ref options @ ..] = arguments else {
        return Err("usage: ours MODE SIZES HIDDEN LOSS OPTIMIZER BATCH [OPTION...]".into());
    };
    let sizes = sizes.split('-').map(str::parse).collect::<Result<Vec<usize>, _>>()?;
    let (inputs, outputs, batch) = (sizes[0], sizes[sizes.len() - 1], batch.parse::<usize>()?);
    let option = |name: &str, default: usize| {
        options.iter().find_map(|option| option.strip_prefix(name)).map_or(Ok(default), str::parse)
    };
    let (loss, ones) = (loss_named(loss)?, option("sparse=", 0)?);
    let mut builder = Network::builder(inputs);
    for (index, &units) in sizes[1..sizes.len() - 1].iter().enumerate() {
        builder = match (hidden, index) {
            ("block", 0) => builder.layer(units, Activation::Linear),
            ("block", _) => {
                builder.residual(|block| block.layer_norm().layer(units, Activation::Relu))
            }
            _ => builder.layer(units, activation_named(hidden)?),
        };
    }
    let mut net: Network<T> = builder.layer(outputs, Activation::Linear).seed(0).build()?;

    // As many rows as the Python peers take.
    let weights: usize = sizes.windows(2).map(|pair| pair[0] * pair[1]).sum();
    let rows =
        batch * if ones > 0 { 20 } else { (1_000_000_000 / (weights * batch)).clamp(4, 2000) };
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut sparse = SparseRows::new(inputs);
    for _ in (0..rows).filter(|_| ones > 0) {
        sparse.push_row((0..ones).map(|_| (random.random_range(0..inputs as u32), T::one())))?;
    }
    let mut uniform = |low: f32| <T as From<f32>>::from(random.random_range(low..1.));
    let x = Array2::from_shape_simple_fn(
        (if ones > 0 { 0 } else { rows }, inputs).set_f(options.contains(&"column-major")),
        || uniform(-1.),
    );
    let y = Array2::from_shape_simple_fn((rows, outputs), || uniform(0.));
    let labels: Vec<usize> = (0..rows).map(|_| random.random_range(0..outputs)).collect();
    let targets: feedforward::Targets<T> =
        if loss == Loss::CrossEntropy { (&labels).into() } else { (&y).into() };

    let epochs = if mode == "train" { option("epochs=", 1)? } else { 1 };
    let dropout = if options.contains(&"dropout") { 0.1 } else { 0. };
    let mut trainer = Backprop::new(optimizer_named(optimizer)?)
        .loss(loss)
        .batch_size(batch)
        .dropout(dropout)
        .epochs(epochs)
        .seed(0);
    if optimizer == "rprop" {
        trainer = trainer.full_batch();
    }
    for _ in 0..option("after=", 0)? {
        trainer.fit(&mut net, &x, targets)?;
    }

    let packed = match mode {
        "int8" if ones > 0 => net.quantize(&sparse)?,
        "int8" => net.quantize(&x.slice_axis(Axis(0), (..rows.min(1000)).into()))?,
        _ => net.pack(),
    };
    if options.contains(&"show") {
        eprintln!("{packed}");
    }
    let plain = options.contains(&"plain");
    let mut workspace = if plain { net.workspace() } else { packed.workspace() };
    let (mut tape, mut gradient) = (Tape::new(), Gradient::new());
    let (mut by_outputs, share) =
        (Array2::zeros((batch, outputs)), <T as From<f32>>::from(1. / outputs as f32));
    let batches = || x.axis_chunks_iter(Axis(0), batch).zip(y.axis_chunks_iter(Axis(0), batch));
    // A network and its packed form have the same calls.
    macro_rules! predict {
        ($model:ident) => {
            match x.as_slice() {
                _ if ones > 0 => drop(black_box($model.predict(&sparse)?)),
                Some(values) if batch == 1 => {
                    for row in values.chunks_exact(inputs) {
                        black_box($model.predict_row(row, &mut workspace)?);
                    }
                }
                _ => {
                    for block in x.axis_chunks_iter(Axis(0), batch) {
                        black_box($model.predict(&block)?);
                    }
                }
            }
        };
    }
    let seconds = best_round(option("millis=", 700)?, || {
        match mode {
            "train" if ones > 0 => drop(trainer.fit(&mut net, &sparse, targets)?),
            "train" if options.contains(&"own-loss") => {
                let squared_error = |outputs: &[T], targets: &[T], gradient: &mut [T]| {
                    let mut loss = T::zero();
                    for ((&y, &d), slope) in outputs.iter().zip(targets).zip(gradient) {
                        (loss, *slope) = (loss + (y - d) * (y - d), (y - d) * (share + share));
                    }
                    loss * share
                };
                trainer.prepare(&mut net, &x, &y).loss_with(squared_error).run()?;
            }
            "train" => drop(trainer.fit(&mut net, &x, targets)?),
            "step" => batches().try_for_each(|(x, y)| trainer.step(&mut net, &x, &y).map(drop))?,
            "tape" => {
                let scale = share * <T as From<f32>>::from(2. / batch as f32);
                for (x, y) in batches() {
                    let pairs = Zip::from(&mut by_outputs).and(net.forward(&x, &mut tape)?).and(y);
                    pairs.for_each(|slope, &y, &d| *slope = (y - d) * scale);
                    net.backpropagate(&mut tape, &by_outputs, &mut gradient)?;
                    trainer.apply(&mut net, &gradient)?;
                    gradient.clear();
                }
            }
            "predict" if plain => predict!(net),
            "predict" | "int8" => predict!(packed),
            _ => return Err(format!("unknown mode {mode}").into()),
        }
        Ok(())
    })?;
    Ok(seconds * 1e9 / (rows * epochs) as f64)
}

/// As for the peers: a warm-up, then the best of at least three rounds.
fn best_round(millis: usize, mut round: impl FnMut() -> Outcome<()>) -> Outcome<f64> {
    round()?;
    let (mut best, mut rounds, begun) = (f64::MAX, 0, Instant::now());
    while rounds < 3 || begun.elapsed().as_millis() < millis as u128 {
        let start = Instant::now();
        round()?;
        best = best.min(start.elapsed().as_secs_f64());
        rounds += 1;
    }
    Ok(best)
}

fn activation_named(name: &str) -> Outcome<Activation> {
    Ok(match name {
        "linear" => Activation::Linear,
        "sigmoid" => Activation::Sigmoid,
        "tanh" => Activation::Tanh,
        "relu" => Activation::Relu,
        "leaky_relu" => Activation::LeakyRelu(0.01),
        "elu" => Activation::Elu(1.),
        "selu" => Activation::Selu,
        "silu" => Activation::Silu,
        "gelu" => Activation::Gelu,
        "softplus" => Activation::Softplus,
        "sine" => Activation::Sine,
        "softmax" => Activation::Softmax,
        "log_softmax" => Activation::LogSoftmax,
        _ => return Err(format!("unknown activation {name}").into()),
    })
}

fn loss_named(name: &str) -> Outcome<Loss> {
    Ok(match name {
        "mse" => Loss::MeanSquaredError,
        "half" => Loss::HalfSquaredError,
        "mae" => Loss::MeanAbsoluteError,
        "huber" => Loss::Huber(1.),
        "quantile" => Loss::Quantile(0.9),
        "ce" => Loss::CrossEntropy,
        "bce" => Loss::BinaryCrossEntropy,
        _ => return Err(format!("unknown loss {name}").into()),
    })
}

fn optimizer_named(name: &str) -> Outcome<Optimizer> {
    Ok(match name {
        "sgd" => Sgd::new(1e-3).into(),
        "momentum" => Sgd::new(1e-3).momentum(0.9).into(),
        "nesterov" => Sgd::new(1e-3).momentum(0.9).nesterov().into(),
        "adam" => Adam::new(1e-3).into(),
        "adamw" => AdamW::new(1e-3).into(),
        "rmsprop" => RmsProp::new(1e-3).into(),
        "rprop" => Rprop::new(1e-3).into(),
        _ => return Err(format!("unknown optimizer {name}").into()),
    })
}
