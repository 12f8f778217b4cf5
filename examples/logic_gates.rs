//! AND and OR on each kind of neuron, and the gate that no single neuron can learn.
//!
//! `cargo run --example logic_gates`, and with `--features plot` it draws the lines.

#[cfg(feature = "plot")]
mod pictures;

use feedforward::Result;
use feedforward::prelude::*;

fn main() -> Result<()> {
    let x = array![[0., 0.], [0., 1.], [1., 0.], [1., 1.]];
    let gates = [
        ("AND", array![0., 0., 0., 1.], McCullochPitts::and(2)),
        ("OR", array![0., 1., 1., 1.], McCullochPitts::or(2)),
    ];
    for (name, y, by_hand) in gates {
        println!("{name}");
        show(&by_hand, by_hand.predict(&x)?, &y);

        let mut perceptron = Perceptron::random(2, 1);
        PerceptronRule::new(0.1).fit(&mut perceptron, &x, &y)?;
        show(&perceptron, perceptron.predict(&x)?, &y);

        let mut sigmoid = SigmoidNeuron::new(2);
        DeltaRule::new(1.).epochs(1000).fit(&mut sigmoid, &x, &y)?;
        show(&sigmoid, sigmoid.predict(&x)?, &y);
        #[cfg(feature = "plot")]
        {
            draw(name, "perceptron", &perceptron, &x, &y)?;
            draw(name, "sigmoid", &sigmoid, &x, &y)?;
        }

        // These two write "false" as −1. With 0, Hebb's rule would learn nothing from it.
        let (x, y) = (2. * &x - 1., 2. * y - 1.);
        let mut adaline = Adaline::new(2);
        DeltaRule::new(0.01).epochs(200).fit(&mut adaline, &x, &y)?;
        show(&adaline, adaline.predict(&x)?.signum(), &y);

        let mut hebbian = Hebbian::random(2, 0);
        HebbRule::new(1.).fit_with_teacher(&mut hebbian, &x, &y)?;
        show(&hebbian, hebbian.predict(&x)?, &y);
    }

    println!("XOR");
    let (mut perceptron, y) = (Perceptron::random(2, 1), array![0., 1., 1., 0.]);
    let history = PerceptronRule::new(0.1).pocket().fit(&mut perceptron, &x, &y)?;
    println!("  One perceptron: {history}. Its best weights were:");
    show(&perceptron, perceptron.predict(&x)?, &y);
    println!("  AND(OR, NAND), three neurons: {}", McCullochPitts::xor(&x)?);
    #[cfg(feature = "plot")]
    draw("XOR", "perceptron", &perceptron, &x, &y)?;
    Ok(())
}

fn show(neuron: &impl std::fmt::Display, outputs: Array1<f64>, wanted: &Array1<f64>) {
    println!("  {neuron:.2}\n    gives {outputs:.2} for {wanted}");
}

#[cfg(feature = "plot")]
fn draw(
    gate: &str,
    kind: &str,
    neuron: &impl Neuron<f64>,
    x: &Array2<f64>,
    y: &Array1<f64>,
) -> Result<()> {
    let picture = feedforward::plot::separating_line(neuron, x, y)?;
    let title = format!("{gate}: the {kind}'s line");
    pictures::save(&format!("logic_gates_{gate}_{kind}"), picture.title(title))
}
