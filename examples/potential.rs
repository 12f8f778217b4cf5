//! The potential of a molecule of three atoms, learned from 60 energies, with and without the forces
//! that a quantum chemistry program gives along with each.
//!
//! `cargo run --release --features linalg,plot --example potential`

mod pictures;

use feedforward::{plot, prelude::*};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// The energy of two bond lengths and the angle between them, and its gradient: minus the forces.
/// The bonds are Morse's, and the angle is a spring that softens as they stretch.
fn energy([a, b, angle]: [f64; 3]) -> (f64, [f64; 3]) {
    let [near_a, near_b] = [a, b].map(|length| (-2. * (length - 1.)).exp());
    let (bend, spring) = (angle - 1.8, 0.5 * near_a * near_b);
    let bending = spring * bend * bend;
    let by_length = |near: f64| 4. * (1. - near) * near - 2. * bending;
    let total = (1. - near_a).powi(2) + (1. - near_b).powi(2) + bending;
    (total, [by_length(near_a), by_length(near_b), 2. * spring * bend])
}

fn shapes(count: usize, seed: u64) -> Vec<[f64; 3]> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..count)
        .map(|_| [0.7..1.8, 0.7..1.8, 1.0..2.6].map(|range| random.random_range(range)))
        .collect()
}

fn main() -> feedforward::Result<()> {
    let (x, tests) = (shapes(60, 0), shapes(500, 1));
    let (energies, gradients): (Vec<_>, Vec<_>) = x.iter().copied().map(energy).unzip();
    let truth = Array1::from_iter(tests.iter().map(|&shape| energy(shape).0));

    let mut plain = Network::builder(3)
        .standardize(&[1.25, 1.25, 1.8], &[0.55, 0.55, 0.8])
        .layer(30, Activation::Tanh)
        .layer(1, Activation::Linear)
        .seed(0)
        .build()?;
    let mut with_forces = plain.clone();
    let solver = || LevenbergMarquardt::new().epochs(300);
    solver().fit(&mut plain, &x, &energies)?;
    solver().fit_with_gradients(&mut with_forces, &x, &energies, &gradients)?;

    let mut errors = Vec::new();
    for (name, net) in [("energies", plain), ("forces", with_forces)] {
        let error = net.loss(&tests, &truth, Loss::MeanSquaredError)?.sqrt();
        let title = format!("Trained on {name}: an error of {error:.1e} on new shapes");
        println!("{title}");
        let picture = plot::predicted_against_actual(&truth, &net.predict(&tests)?.column(0))?;
        pictures::save(&format!("potential_{name}"), picture.title(title))?;
        errors.push(error);
    }
    println!("Forces make the error {:.0} times smaller.", errors[0] / errors[1]);
    Ok(())
}
