//! Replaces a simulator by a network, and uses the network's Jacobian to solve a design problem.
//!
//! The simulator flies a ball through air. First a network learns it almost exactly, by
//! Levenberg-Marquardt. Then a `Regressor` learns it from noisy throws, and gives intervals.
//!
//! `cargo run --release --features linalg --example surrogate`

#[cfg(feature = "plot")]
mod pictures;

use feedforward::Result;
use feedforward::ndarray::Axis;
use feedforward::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

type Random = Xoshiro256PlusPlus;

/// The middle and half the range of the speed (m/s) and of the angle (degrees).
const MIDDLE: [f64; 2] = [30., 45.];
const HALF_RANGE: [f64; 2] = [15., 30.];
/// Typical sizes of the distance (m), the height (m) and the time of flight (s).
const TYPICAL: [f64; 3] = [40., 15., 4.];

/// The distance, height and time of a throw.
fn simulate(speed: f64, angle: f64) -> [f64; 3] {
    const STEP: f64 = 1e-4;
    let (sin, cos) = angle.to_radians().sin_cos();
    let (mut forward, mut upward) = (speed * cos, speed * sin);
    let (mut distance, mut height, mut peak, mut time) = (0., 0f64, 0f64, 0.);
    while height >= 0. {
        let drag = 0.02 * (forward * forward + upward * upward).sqrt();
        forward -= STEP * drag * forward;
        upward -= STEP * (drag * upward + 9.81);
        (distance, height, time) = (distance + STEP * forward, height + STEP * upward, time + STEP);
        peak = peak.max(height);
    }
    let too_late = height / upward;
    [distance - too_late * forward, peak, time - too_late]
}

/// Random speeds and angles, and the simulator's results.
fn throws(count: usize, random: &mut Random) -> (Array2<f64>, Array2<f64>) {
    let x = Array2::from_shape_fn((count, 2), |(_, input)| {
        MIDDLE[input] + HALF_RANGE[input] * random.random_range(-1.0..1.)
    });
    let results: Vec<_> = x.rows().into_iter().map(|row| simulate(row[0], row[1])).collect();
    (x, results.into())
}

fn exact_surrogate(random: &mut Random) -> Result<()> {
    // A network learns best from inputs and targets of about size 1.
    let [middle, half_range, typical] =
        [&MIDDLE[..], &HALF_RANGE, &TYPICAL].map(|list| Array1::from(list.to_vec()));
    let (x, y) = throws(400, random);
    let hidden = Network::builder(2).layer(10, Activation::Tanh).layer(10, Activation::Tanh);
    let mut net = hidden.layer(3, Activation::Linear).seed(0).build()?;
    let mut solver = LevenbergMarquardt::new().target_loss(1e-10);
    println!("{}", solver.fit(&mut net, &((x - &middle) / &half_range), &(y / &typical))?);

    let (x, y) = throws(100, random);
    let errors = (net.predict(&((x - &middle) / &half_range))? * &typical - y).abs();
    let worst = errors.fold_axis(Axis(0), 0f64, |worst, &error| worst.max(error));
    println!(
        "worst errors on new throws: {:.1e} m, {:.1e} m, {:.1e} s",
        worst[0], worst[1], worst[2]
    );

    // Newton's method on the surrogate: which throw goes 45 m far and 12 m high?
    let (mut throw, mut workspace) = ([0., 0.], net.workspace());
    for _ in 0..6 {
        let (result, j) = (net.predict_row(&throw, &mut workspace)?, net.jacobian(&throw)?);
        let (far, high) = (45. / TYPICAL[0] - result[0], 12. / TYPICAL[1] - result[1]);
        let determinant = j[[0, 0]] * j[[1, 1]] - j[[0, 1]] * j[[1, 0]];
        throw[0] += (j[[1, 1]] * far - j[[0, 1]] * high) / determinant;
        throw[1] += (j[[0, 0]] * high - j[[1, 0]] * far) / determinant;
    }
    let [speed, angle] = [0, 1].map(|input| MIDDLE[input] + HALF_RANGE[input] * throw[input]);
    let [distance, height, _] = simulate(speed, angle);
    println!("for 45 m far and 12 m high, throw at {speed:.3} m/s and {angle:.3}°");
    println!("the simulator gives {distance:.4} m and {height:.4} m for that");
    Ok(())
}

fn noisy_surrogate(random: &mut Random) -> Result<()> {
    let mut measure = |count| {
        let (x, y) = throws(count, random);
        (x, y.column(0).mapv(|distance| distance + random.sample::<f64, _>(StandardNormal)))
    };
    let ((x, y), (new_x, new_y)) = (measure(300), measure(500));
    // An estimator does its own scaling, so everything here is in metres and degrees.
    let builder = Regressor::fast().layers([8]).activation(Activation::Tanh).members(5);
    let model = builder.solver(LevenbergMarquardt::new()).seed(0).fit(&x, &y)?;

    let (lower, upper) = model.predict_interval(&new_x, 0.9)?;
    let inside = (0..new_y.len()).filter(|&row| (lower[row]..=upper[row]).contains(&new_y[row]));
    println!(
        "\nwith 1 m of noise, 90% intervals hold {} of {} new distances",
        inside.count(),
        new_y.len()
    );
    let slopes = model.jacobian(&[30., 30.])?;
    println!(
        "at 30 m/s and 30°: {:.2} m per m/s, {:.2} m per degree",
        slopes[[0, 0]],
        slopes[[0, 1]]
    );

    #[cfg(feature = "plot")]
    pictures::save(
        "surrogate",
        feedforward::plot::predicted_against_actual(&new_y, &model.predict(&new_x)?)?
            .x_label("measured distance (m)")
            .y_label("predicted distance (m)"),
    )?;
    Ok(())
}

fn main() -> Result<()> {
    let mut random = Random::seed_from_u64(0);
    exact_surrogate(&mut random)?;
    noisy_surrogate(&mut random)
}
