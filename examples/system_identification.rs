//! Learns a plant's dynamics from a noisy record of its input and output, then simulates it.
//!
//! The plant is a mass on a stiffening spring: y″ + 0.6 y′ + y + y³ = u. The model gives the next
//! position from the latest forces and positions. Its real test is a free run, in which it is fed its
//! own predictions.
//!
//! `cargo run --release --features linalg --example system_identification`

#[cfg(feature = "plot")]
mod pictures;

use feedforward::Result;
use feedforward::data::lagged_windows;
use feedforward::metrics::rmse;
use feedforward::ndarray::s;
use feedforward::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const LAGS: usize = 4;
const SAMPLE_SECONDS: f64 = 0.4;
const SENSOR_NOISE: f64 = 0.005;
const FORCE: usize = 0;
const POSITION: usize = 1;

/// A row for each sample: the force from then on, and the measured position.
fn experiment(samples: usize, seed: u64) -> Array2<f64> {
    const SUBSTEPS: u8 = 100;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let (mut force, mut position, mut speed) = (0., 0f64, 0.);
    let mut record = Array2::zeros((samples, 2));
    for mut row in record.rows_mut() {
        if random.random_bool(0.15) {
            force = random.random_range(-2.0..2.);
        }
        row[FORCE] = force;
        row[POSITION] = position + SENSOR_NOISE * random.sample::<f64, _>(StandardNormal);
        for _ in 0..SUBSTEPS {
            let step = SAMPLE_SECONDS / f64::from(SUBSTEPS);
            speed += step * (force - 0.6 * speed - position - position.powi(3));
            position += step * speed;
        }
    }
    record
}

/// The positions that a model gives from the record's forces and its first few positions alone.
fn free_run(net: &Network<f64>, record: &Array2<f64>) -> Result<Array1<f64>> {
    let (mut run, mut workspace) = (record.clone(), net.workspace());
    for now in LAGS..run.nrows() {
        let window = run.slice(s![now - LAGS..now, ..]);
        let window = window.as_slice().expect("whole rows are contiguous");
        run[[now, POSITION]] = net.predict_row(window, &mut workspace)?[0];
    }
    Ok(run.column(POSITION).to_owned())
}

fn main() -> Result<()> {
    let (x, next) = lagged_windows(&experiment(2000, 0), LAGS, 1)?;
    let y = next.slice(s![.., POSITION..]);

    let linear = Network::from_layers([Layer::least_squares(&x, &y)?])?;
    let hidden = Network::builder(x.ncols()).layer(10, Activation::Tanh);
    let mut net = hidden.layer(1, Activation::Linear).seed(0).build()?;
    let mut solver = LevenbergMarquardt::new().bayesian_regularization(true).epochs(200);
    println!("{}", solver.fit(&mut net, &x, &y)?);
    if let Some(effective) = solver.effective_parameters() {
        println!("the data determines {effective:.0} of {} parameters", net.parameter_count());
    }

    let record = experiment(200, 1);
    let measured = record.column(POSITION);
    println!("error of a free run on a new record, with sensor noise of {SENSOR_NOISE}:");
    for (name, model) in [("linear model", &linear), ("network", &net)] {
        println!("  {name:<12} {:.4}", rmse(&measured, &free_run(model, &record)?)?);
    }

    #[cfg(feature = "plot")]
    {
        let time = Array1::from_shape_fn(record.nrows(), |sample| sample as f64 * SAMPLE_SECONDS);
        let run = free_run(&net, &record)?;
        let picture = feedforward::plot::fitted_curve(&time, &measured, &time, &run, None)?;
        let picture = picture.title("A free run on a new record");
        pictures::save("system_identification", picture.x_label("time (s)").y_label("position"))?;
    }
    Ok(())
}
