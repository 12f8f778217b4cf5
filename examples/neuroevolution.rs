//! Trains a controller with no gradient, through the network's flat parameters.
//!
//! A moon lander has an engine that is either on or off, so the network ends in a `Step`, which has
//! no derivative. An evolution strategy finds weights that land softly on little fuel.
//!
//! `cargo run --release --example neuroevolution`

#[cfg(feature = "plot")]
mod pictures;

use feedforward::Result;
use feedforward::ndarray::Axis;
use feedforward::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const GENERATIONS: i32 = 60;
const POPULATION: usize = 100;
const PARENTS: usize = 10;

const TICK_SECONDS: f32 = 0.05;
const MOST_TICKS: usize = 600;
/// Accelerations, in m/s².
const GRAVITY: f32 = 1.62;
const ENGINE: f32 = 4.;

/// The speed at touchdown, and the seconds for which the engine ran.
fn land(net: &Network, mut height: f32) -> Result<(f32, f32)> {
    let (mut speed, mut burn, mut workspace) = (0., 0., net.workspace());
    for _ in 0..MOST_TICKS {
        let firing = net.predict_row(&[height / 50., speed / 10.], &mut workspace)?[0];
        burn += TICK_SECONDS * firing;
        speed += TICK_SECONDS * (ENGINE * firing - GRAVITY);
        height += TICK_SECONDS * speed;
        if height <= 0. {
            break;
        }
    }
    // A lander that is still up when the time runs out falls the rest of the way.
    Ok(((speed * speed + 2. * GRAVITY * height.max(0.)).sqrt(), burn))
}

/// The mean over a few starting heights. A second of fuel costs as much as 0.5 m/s of impact.
fn cost(net: &Network) -> Result<f32> {
    let heights = [10., 25., 50., 75., 100.];
    let costs = heights.map(|height| land(net, height).map(|(impact, burn)| impact + 0.5 * burn));
    Ok(costs.into_iter().sum::<Result<f32>>()? / heights.len() as f32)
}

fn main() -> Result<()> {
    let hidden = Network::builder(2).layer(6, Activation::Tanh);
    let mut net = hidden.layer(1, Activation::Step).seed(0).build()?;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut centre = net.parameters();

    for generation in 0..=GENERATIONS {
        // Scatter children around the centre, and move it to the mean of the best.
        let spread = 0.93f32.powi(generation);
        let children = Array2::from_shape_fn((POPULATION, centre.len()), |(_, parameter)| {
            centre[parameter] + spread * random.sample::<f32, _>(StandardNormal)
        });
        let mut costs = Vec::new();
        for child in children.rows() {
            net.set_parameters(&child)?;
            costs.push(cost(&net)?);
        }
        let mut ranking: Vec<_> = (0..POPULATION).collect();
        ranking.sort_by(|&a, &b| costs[a].total_cmp(&costs[b]));
        centre = children.select(Axis(0), &ranking[..PARENTS]).sum_axis(Axis(0)) / PARENTS as f32;

        net.set_parameters(&centre)?;
        if generation % 10 == 0 {
            println!("generation {generation:>2}: cost {:.2}", cost(&net)?);
        }
    }

    for height in [40., 85.] {
        let ((impact, burn), fall) = (land(&net, height)?, (2. * GRAVITY * height).sqrt());
        println!(
            "from {height} m: {impact:.1} m/s on {burn:.1} s of fuel; free fall, {fall:.1} m/s"
        );
    }

    #[cfg(feature = "plot")]
    pictures::save(
        "neuroevolution",
        feedforward::plot::network(&net, &["height", "speed"], &["engine"])?
            .title("The evolved controller"),
    )?;
    Ok(())
}
