//! How closely a network fits a curve, against its number of hidden units.
//!
//! `cargo run --release --example function_fit`, and with `--features plot` it draws the best fits.

#[cfg(feature = "plot")]
mod pictures;

use feedforward::ndarray::Axis;
use feedforward::prelude::*;

const POINTS: usize = 64;
const EPOCHS: usize = 3000;

/// Evenly spaced points from −1 to 1, and a wave that fades along them.
fn curve(points: usize) -> (Array2<f64>, Array2<f64>) {
    let x = Array1::linspace(-1f64, 1., points).insert_axis(Axis(1));
    let y = x.mapv(|x| (10. * x).sin() * (-x - 1.).exp());
    (x, y)
}

/// Trains a network. Its error is the root mean square on points that it has not seen.
fn fit(units: usize, seed: u64) -> feedforward::Result<(f64, Network<f64>)> {
    let mut net = Network::builder(1)
        .layer(units, Activation::Tanh)
        .layer(1, Activation::Linear)
        .init(Init::NguyenWidrow)
        .seed(seed)
        .build()?;
    let (x, y) = curve(POINTS);
    Backprop::new(Adam::new(0.05))
        .schedule(Schedule::Cosine { epochs: EPOCHS, warm_up: 0.05 })
        .epochs(EPOCHS)
        .full_batch()
        .fit(&mut net, &x, &y)?;

    let (x, y) = curve(1000);
    Ok((net.loss(&x, &y, Loss::MeanSquaredError)?.sqrt(), net))
}

fn main() -> feedforward::Result<()> {
    // Where descent ends depends on where it starts, so each size gets several starts.
    println!("       error from 7 starts\nunits    best  median   worst");
    let mut best = Vec::new();
    for units in [1, 2, 4, 8, 16, 32] {
        let mut fits = (0..7).map(|seed| fit(units, seed)).collect::<Result<Vec<_>, _>>()?;
        fits.sort_by(|a, b| a.0.total_cmp(&b.0));
        println!("{units:5} {:7.4} {:7.4} {:7.4}", fits[0].0, fits[3].0, fits[6].0);
        best.push(fits.swap_remove(0).1);
    }

    #[cfg(feature = "plot")]
    for net in best {
        let ((x, y), (grid, _), units) = (curve(POINTS), curve(400), net.layers()[0].outputs());
        let outputs = net.predict(&grid)?;
        let [x, y, grid, outputs] = [&x, &y, &grid, &outputs].map(|matrix| matrix.column(0));
        let picture = feedforward::plot::fitted_curve(&x, &y, &grid, &outputs, None)?;
        let title = format!("The best fit of a 1-{units}-1 network");
        pictures::save(&format!("function_fit_{units}"), picture.title(title))?;
    }
    Ok(())
}
