//! The figures of solvers and plots in `docs/performance.md`.
//!
//! `cargo bench --all-features --bench solvers -- [franke] [sizes] [progress] [plots]`

use std::time::Instant;

use feedforward::Result;
use feedforward::ndarray::Axis;
use feedforward::prelude::*;

/// Below where scikit-learn's L-BFGS stalls on Franke's function.
const ROUGH_FIT: f64 = 2e-5;

fn main() -> Result<()> {
    let names: Vec<_> = std::env::args().skip(1).filter(|name| !name.starts_with('-')).collect();
    let wanted = |part: &str| names.is_empty() || names.iter().any(|name| name == part);
    if wanted("franke") {
        precise_fits()?;
    }
    if wanted("sizes") {
        epoch_times()?;
    }
    #[cfg(feature = "progress")]
    if wanted("progress") {
        progress_cost()?;
    }
    #[cfg(feature = "plot")]
    if wanted("plots") {
        plot_costs()?;
    }
    Ok(())
}

/// Franke's function on a square grid, with inputs from −1 to 1.
fn franke(side: usize) -> (Array2<f64>, Array1<f64>) {
    let place = |(row, column)| [row / side, row % side][column] as f64 / (side - 1) as f64;
    let unit = Array2::from_shape_fn((side * side, 2), |index: (usize, usize)| place(index));
    let y = unit.map_axis(Axis(1), |point| {
        let (a, b) = (9. * point[0], 9. * point[1]);
        let square = |x: f64, y: f64| (a - x).powi(2) + (b - y).powi(2);
        0.75 * (-square(2., 2.) / 4.).exp()
            + 0.75 * (-(a + 1.).powi(2) / 49. - (b + 1.) / 10.).exp()
            + 0.5 * (-square(7., 3.) / 4.).exp()
            - 0.2 * (-square(4., 7.)).exp()
    });
    (unit * 2. - 1., y)
}

fn network(width: usize, seed: u64) -> Result<Network<f64>> {
    let hidden = Network::builder(2).layer(width, Activation::Tanh).layer(width, Activation::Tanh);
    hidden.layer(1, Activation::Linear).seed(seed).build()
}

fn timed<R>(work: impl FnOnce() -> Result<R>) -> Result<(f64, R)> {
    let start = Instant::now();
    work().map(|result| (start.elapsed().as_secs_f64(), result))
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The task of `benches/peers/least_squares_peers.py`.
fn precise_fits() -> Result<()> {
    let (x, y) = franke(45);
    let report = |name: &str, fit: &dyn Fn(&mut Network<f64>) -> Result<History>| -> Result<()> {
        let runs = (0..5).map(|seed| timed(|| fit(&mut network(20, seed)?)));
        let runs = runs.collect::<Result<Vec<_>>>()?;
        println!(
            "{name:<32} {:.3} s {:>6} epochs, loss {:.1e}",
            median(runs.iter().map(|(seconds, _)| *seconds)),
            median(runs.iter().map(|(_, history)| history.epochs() as f64)),
            median(runs.iter().map(|(_, history)| history.final_loss())),
        );
        Ok(())
    };
    let marquardt = LevenbergMarquardt::new().target_loss(1e-8);
    report("LevenbergMarquardt", &|net| marquardt.clone().threads(1).fit(net, &x, &y))?;
    report("LevenbergMarquardt, all threads", &|net| marquardt.clone().fit(net, &x, &y))?;
    let lbfgs = Lbfgs::new().loss(Loss::MeanSquaredError).epochs(10_000).target_loss(ROUGH_FIT);
    report("Lbfgs", &|net| lbfgs.clone().threads(1).fit(net, &x, &y))?;
    report("Lbfgs, memory 10", &|net| lbfgs.clone().threads(1).memory(10).fit(net, &x, &y))?;
    let adam = Backprop::new(Adam::new(0.003)).loss(Loss::MeanSquaredError).threads(1).seed(0);
    let adam = adam.epochs(3000).target_loss(ROUGH_FIT);
    report("Backprop, Adam", &|net| adam.clone().fit(net, &x, &y))
}

/// How the time of an epoch grows with the rows and the parameters, on one thread.
fn epoch_times() -> Result<()> {
    println!("   rows  parameters  LevenbergMarquardt      Lbfgs");
    for (side, width, epochs) in
        [(10, 5, 30), (45, 20, 10), (142, 20, 5), (45, 68, 2), (1000, 5, 3)]
    {
        let ((x, y), net) = (franke(side), network(width, 0)?);
        let milliseconds =
            |(seconds, history): (f64, History)| 1e3 * seconds / history.epochs() as f64;
        let mut marquardt = LevenbergMarquardt::new().epochs(epochs).threads(1);
        let mut lbfgs = Lbfgs::new().epochs(10 * epochs).threads(1);
        println!(
            "{:>7} {:>11} {:>16.3} ms {:>7.3} ms",
            x.nrows(),
            net.parameter_count(),
            milliseconds(timed(|| marquardt.fit(&mut net.clone(), &x, &y))?),
            milliseconds(timed(|| lbfgs.fit(&mut net.clone(), &x, &y))?),
        );
    }
    Ok(())
}

/// Run this on a terminal: elsewhere the bar is not drawn.
#[cfg(feature = "progress")]
fn progress_cost() -> Result<()> {
    for (side, width, epochs) in [(2, 4, 400_000), (45, 20, 1500)] {
        let ((x, y), net) = (franke(side), network(width, 0)?);
        let seconds = |watched: bool| {
            let mut trainer = Backprop::new(Adam::new(1e-3)).epochs(epochs).threads(1).seed(0);
            let mut net = net.clone();
            let fit = trainer.prepare(&mut net, &x, &y);
            let fit = if watched { fit.observer(feedforward::Progress::new()) } else { fit };
            timed(|| fit.run()).map(|(seconds, _)| seconds)
        };
        let pairs = (0..15).map(|_| Ok((seconds(false)?, seconds(true)?)));
        let pairs = pairs.collect::<Result<Vec<_>>>()?;
        println!(
            "epochs of {:.2} µs: the bar adds {:.2}%",
            median(pairs.iter().map(|(plain, _)| 1e6 * plain / epochs as f64)),
            median(pairs.iter().map(|(plain, watched)| 100. * (watched / plain - 1.))),
        );
    }
    Ok(())
}

#[cfg(feature = "plot")]
fn plot_costs() -> Result<()> {
    use feedforward::plot::{self, Plot};

    let report = |name: &str, draw: &dyn Fn() -> Result<Plot>| -> Result<()> {
        let runs = (0..5).map(|_| timed(|| Ok(draw()?.to_string().len())));
        let runs = runs.collect::<Result<Vec<_>>>()?;
        let seconds = median(runs.iter().map(|(seconds, _)| *seconds));
        println!("{name:<40} {:>6.1} ms {:>4} kB", 1e3 * seconds, runs[0].1 / 1000);
        Ok(())
    };

    let ((x, y), mut net) = (franke(4), network(8, 0)?);
    let mut trainer = Backprop::new(Adam::new(0.01)).epochs(100_000).seed(0);
    let history = trainer.prepare(&mut net, &x, &y).validation(&x, &y).run()?;
    report("learning_curves, 100,000 epochs", &|| plot::learning_curves(&history))?;

    for side in [32, 1000] {
        let (x, y) = franke(side);
        let (predicted, labels) = (net.predict(&x)?, y.mapv(|y| usize::from(y > 0.4)).to_vec());
        let (rows, predicted) = (x.nrows(), predicted.column(0));
        report(&format!("predicted_against_actual, {rows} rows"), &|| {
            plot::predicted_against_actual(&y, &predicted)
        })?;
        report(&format!("decision_regions, {rows} rows"), &|| {
            plot::decision_regions(&x, &labels, |points| net.classify(points))
        })?;
    }

    let wide = network(1000, 0)?;
    report("weights, 1000 by 1000", &|| plot::weights(&wide.layers()[1], &[]))?;
    report("network, 2-1000-1000-1", &|| plot::network(&wide, &[], &[]))
}
