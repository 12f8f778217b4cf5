//! Poisson's equation on the unit square: −Δu = 2π² sin(πx) sin(πy), with u = 0 on the edge.
//!
//! `cargo run --release --features linalg,plot --example poisson`

mod pictures;

use std::f64::consts::PI;

use feedforward::{plot, prelude::*};

fn exact(x: &[f64]) -> f64 {
    (PI * x[0]).sin() * (PI * x[1]).sin()
}

fn main() -> feedforward::Result<()> {
    let inside = scattered_points(900, &[0.0..=1., 0.0..=1.])?;
    let side = (0..=30).map(|step| f64::from(step) / 30.);
    let edge = Vec::from_iter(side.flat_map(|s| [[s, 0.], [s, 1.], [0., s], [1., s]]));
    let equation = Condition::at(&inside, |p| p.laplacian() + 2. * PI * PI * exact(p.x()));
    let boundary = Condition::at(&edge, |p| p.value());

    let hidden = Network::builder(2).layer(32, Activation::Tanh);
    let mut net = hidden.layer(1, Activation::Linear).seed(0).build()?;
    let history = LevenbergMarquardt::new().epochs(100).solve(&mut net, &[equation, boundary])?;

    let along = Array1::linspace(0., 1., 41);
    let found = net.predict(&Vec::from_iter(along.iter().map(|&x| [x, x])))?.remove_axis(Axis(1));
    let wanted = along.mapv(|x| exact(&[x, x]));
    let worst = (&found - &wanted).fold(0f64, |worst, error| worst.max(error.abs()));
    println!("{history}\nthe largest error on the diagonal is {worst:.1e}");

    let picture = plot::fitted_curve(&along, &wanted, &along, &found, None)?;
    pictures::save("poisson", picture.title("Poisson's equation").x_label("x = y").y_label("u"))?;
    pictures::save("poisson_loss", plot::learning_curves(&history)?)
}
