//! An inverse problem: the friction c and the stiffness k of a damped oscillator, u″ + c u′ + k u = 0,
//! from noisy measurements of its position.
//!
//! `cargo run --release --features linalg,plot --example oscillator`

mod pictures;

use feedforward::{plot, prelude::*};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const FRICTION: f64 = 0.5;
const STIFFNESS: f64 = 4.;
const DURATION: f64 = 8.;
const NOISE: f64 = 0.02;

fn position(time: f64) -> f64 {
    let frequency = (STIFFNESS - FRICTION * FRICTION / 4.).sqrt();
    (-FRICTION / 2. * time).exp() * (frequency * time).cos()
}

fn times(count: usize) -> Array2<f64> {
    Array1::linspace(0., DURATION, count).insert_axis(Axis(1))
}

fn main() -> feedforward::Result<()> {
    let (mut random, sampled) = (Xoshiro256PlusPlus::seed_from_u64(0), times(200));
    let measured = sampled.mapv(|t| position(t) + NOISE * random.sample::<f64, _>(StandardNormal));
    let motion = Condition::at(&times(200), |p| {
        p.second(0, 0) + p.coefficient(0) * p.first(0) + p.coefficient(1) * p.value()
    });

    let mut net = Network::builder(1)
        .standardize(&[DURATION / 2.], &[DURATION / 4.])
        .layer(20, Activation::Tanh)
        .layer(1, Activation::Linear)
        .coefficients(&[0., 1.])
        .seed(0)
        .build()?;
    let conditions = [motion, Condition::values(&sampled, &measured)];
    let history = LevenbergMarquardt::new().epochs(100).solve(&mut net, &conditions)?;

    let truths = [("friction", FRICTION), ("stiffness", STIFFNESS)];
    for ((name, truth), found) in truths.into_iter().zip(net.coefficients()) {
        println!("{name} {found:.4}: {:+.2}% from the true {truth}", 100. * (found / truth - 1.));
    }
    let misfit = history.conditions[1].final_loss().sqrt();
    println!("the measurements lie {misfit:.4} from the curve, and their noise is {NOISE}");

    let (grid, curve) = (times(400), net.predict(&times(400))?);
    let [x, y, grid, curve] = [&sampled, &measured, &grid, &curve].map(|matrix| matrix.column(0));
    let picture =
        plot::fitted_curve(&x, &y, &grid, &curve, None)?.x_label("time").y_label("position");
    let title = format!("An oscillator with a friction of {:.3}", net.coefficients()[0]);
    pictures::save("oscillator", picture.title(title))
}
