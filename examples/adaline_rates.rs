//! How many epochs an adaline needs at each learning rate: fewer, then more, then it diverges.
//!
//! `cargo run --example adaline_rates`, and with `--features plot` it draws the curve.

#[cfg(feature = "plot")]
mod pictures;

use feedforward::Error;
use feedforward::prelude::*;

/// No line fits AND exactly: the best one misses each row by ½, a loss of 0.125.
const LEAST_LOSS: f64 = 0.125;
const TOLERANCE: f64 = 0.001;
const MOST_EPOCHS: usize = 10_000;

/// The epochs that theory predicts, if it allows this rate.
///
/// Take the mean of x xᵀ, with the bias's input of 1 in x. Along each of its eigenvectors, an epoch
/// multiplies the weights' error by 1 − η λ. So rates above 2 / λ for the largest λ diverge.
fn theory(rate: f64) -> Option<usize> {
    // Each λ, and the excess loss along its eigenvector at zero weights. The third has none.
    let root = 33f64.sqrt();
    let parts = [1., -1.].map(|sign| ((7. + sign * root) / 8., (3. - sign * 13. / root) / 16.));
    let excess = |steps| {
        parts.iter().map(|(lambda, loss)| loss * (1. - rate * lambda).powi(2 * steps)).sum::<f64>()
    };
    // An epoch's loss is taken before its step.
    (1..=MOST_EPOCHS).find(|&epoch| excess(epoch as i32 - 1) <= TOLERANCE)
}

fn main() -> feedforward::Result<()> {
    let x = array![[0., 0.], [0., 1.], [1., 0.], [1., 1.]];
    let and = array![-1., -1., -1., 1.];

    let mut reached = Vec::new();
    println!(" rate  theory  epochs");
    for rate in [0.01, 0.03, 0.1, 0.3, 0.6, 1., 1.1, 1.2, 1.25, 1.26, 1.5] {
        let rule = DeltaRule::new(rate).full_batch().epochs(MOST_EPOCHS);
        let mut rule = rule.target_loss(LEAST_LOSS + TOLERANCE);
        let (epochs, ending) = match rule.fit(&mut Adaline::<f64>::new(2), &x, &and) {
            Ok(history) => (history.epochs(), history.stop_reason),
            Err(Error::Diverged { epoch, history }) => (epoch, history.stop_reason),
            Err(other) => return Err(other),
        };
        let predicted = theory(rate).map_or("never".into(), |epochs| epochs.to_string());
        println!("{rate:5.2} {predicted:>7} {epochs:7}  {ending}");
        if ending == StopReason::TargetLoss {
            reached.push((rate, epochs));
        }
    }

    #[cfg(feature = "plot")]
    {
        let lists = |points: Vec<(f64, usize)>| -> (Array1<f64>, Array1<f64>) {
            let logarithms = points.iter().map(|&(_, epochs)| (epochs as f64).log10());
            (points.iter().map(|&(rate, _)| rate).collect(), logarithms.collect())
        };
        let grid = (2..300).map(|step| f64::from(step) / 200.);
        let (grid, predicted) =
            lists(grid.filter_map(|rate| Some((rate, theory(rate)?))).collect());
        let (rates, epochs) = lists(reached);
        let picture = feedforward::plot::fitted_curve(&rates, &epochs, &grid, &predicted, None)?;
        let picture = picture.title("Epochs to learn AND: measured, and predicted by theory");
        pictures::save("adaline_rates", picture.x_label("learning rate").y_label("log₁₀ epochs"))?;
    }
    Ok(())
}
