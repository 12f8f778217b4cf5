//! Learns to read handwritten digits of 8 by 8 pixels.
//!
//! `cargo run --release --example digits`

#[path = "data/digits.rs"]
mod data;

use std::time::Instant;

use feedforward::metrics::accuracy;
use feedforward::prelude::*;

const EPOCHS: usize = 60;

fn main() -> feedforward::Result<()> {
    let (training, held_out) = data::Digits::load().split();

    let mut net = Network::builder(64)
        .layer(128, Activation::Relu)
        .layer(10, Activation::Softmax)
        .seed(0)
        .build()?;
    println!("{net}\n");

    let mut trainer = Backprop::new(Adam::new(0.01))
        .schedule(Schedule::Cosine { epochs: EPOCHS, warm_up: 0.1 })
        .epochs(EPOCHS)
        .dropout(0.2)
        .label_smoothing(0.1)
        .seed(0);
    let start = Instant::now();
    let history = trainer.fit(&mut net, &training.pixels, &training.labels)?;
    println!("Trained on {} digits in {:.0?}. {history}", training.labels.len(), start.elapsed());

    let guesses = net.classify(&held_out.pixels)?;
    let share = accuracy(&held_out.labels, &guesses)?;
    println!("Read {:.1}% of {} held-out digits correctly.", 100. * share, guesses.len());
    let guesses = net.quantize(&training.pixels)?.classify(&held_out.pixels)?;
    println!("With weights of 8 bits, {:.1}%.", 100. * accuracy(&held_out.labels, &guesses)?);
    Ok(())
}
