//! Times losses that hold a network's derivatives, on one thread. `peers/equation_peers.py` solves
//! the same problems with JAX, and its last line has the same form.
//!
//! `cargo bench --features linalg --bench equations -- PROBLEM`
//!
//! | problem | last line |
//! |---|---|
//! | `poisson`, `burgers` | Seconds, epochs and error: the medians over three seeds |
//! | `step` | Nanoseconds per point of an Adam step |
//! | `precise-poisson`, `precise-burgers` | Seconds, epochs and error, with settings that go further |
//!
//! The error is the relative L2 distance from the exact solution on a grid of 101 × 101. The time
//! that it takes to find is not counted.

use std::f64::consts::PI;
use std::time::Instant;

use feedforward::ndarray::concatenate;
use feedforward::prelude::*;
use feedforward::{Dual, Point, Result};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const VISCOSITY: f64 = 0.01 / PI;
const MOST_SECONDS: f64 = 120.;

struct Problem {
    hidden: Vec<usize>,
    conditions: [Condition<'static>; 2],
    tests: Array2<f64>,
    exact: fn(f64, f64) -> f64,
    goal: f64,
}

fn steps(from: f64, to: f64, count: usize) -> Vec<f64> {
    Array1::linspace(from, to, count).to_vec()
}

fn grid(xs: &[f64], ys: &[f64]) -> Array2<f64> {
    Vec::from_iter(ys.iter().flat_map(|&y| xs.iter().map(move |&x| [x, y]))).into()
}

fn network<T: Float>(hidden: &[usize], seed: u64) -> Result<Network<T>> {
    let layers =
        hidden.iter().fold(Network::builder(2), |net, &size| net.layer(size, Activation::Tanh));
    layers.layer(1, Activation::Linear).seed(seed).build()
}

fn exact_poisson(x: f64, y: f64) -> f64 {
    (PI * x).sin() * (PI * y).sin()
}

fn poisson_residual(p: Point) -> Dual {
    p.laplacian() + 2. * PI * PI * exact_poisson(p.input(0), p.input(1))
}

fn poisson() -> Problem {
    let (inner, ends, unit) = (&steps(0., 1., 32)[1..31], &[0., 1.], &steps(0., 1., 101));
    let edge = concatenate![Axis(0), grid(inner, ends), grid(ends, inner)];
    Problem {
        hidden: vec![32],
        conditions: [
            Condition::at(&grid(inner, inner), poisson_residual),
            Condition::at(&edge, |p| p.value()),
        ],
        tests: grid(unit, unit),
        exact: exact_poisson,
        goal: 1e-6,
    }
}

/// The Cole-Hopf integral. On such a smooth bell, the trapezoid rule is exact but for rounding.
fn exact_burgers(x: f64, t: f64) -> f64 {
    let (mut flow, mut heat) = (0., 0.);
    for z in (-120..=120).map(|node| f64::from(node) / 10.) {
        let (sine, cosine) = (PI * (x - 2. * (VISCOSITY * t).sqrt() * z)).sin_cos();
        let share = (-z * z - cosine / (2. * PI * VISCOSITY)).exp();
        (flow, heat) = (flow - sine * share, heat + share);
    }
    flow / heat
}

/// With this many random points inside, of which half are near the shock.
fn burgers(seed: u64, points: usize) -> Problem {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut point =
        |row: usize| [random.random_range(-1.0..1.) * [1., 0.1][row % 2], random.random()];
    let inside: Vec<[f64; 2]> = (0..points).map(&mut point).collect();
    let edge = concatenate![
        Axis(0),
        grid(&steps(-1., 1., 200), &[0.]),
        grid(&[-1., 1.], &steps(0., 1., 100))
    ];
    Problem {
        hidden: vec![20; 3],
        conditions: [
            Condition::at(&inside, |p| {
                p.first(1) + p.value() * p.first(0) - VISCOSITY * p.second(0, 0)
            }),
            Condition::values(&edge, &edge.column(0).mapv(|x| -(PI * x).sin())),
        ],
        tests: grid(&steps(-1., 1., 101), &steps(0., 1., 101)),
        exact: exact_burgers,
        goal: 1e-3,
    }
}

/// With twice the neurons.
fn precise_poisson() -> Problem {
    Problem { hidden: vec![64], goal: 1e-8, ..poisson() }
}

/// With as many points in use, but drawn afresh from ten times as many.
fn precise_burgers(seed: u64) -> Problem {
    let Problem { conditions: [inside, edge], hidden, tests, exact, .. } = burgers(seed, 40_000);
    Problem { conditions: [inside.redraw(4000, 10), edge], hidden, tests, exact, goal: 1e-5 }
}

/// The seconds and epochs to reach the goal, and the error then.
fn solve(problem: &Problem, seed: u64) -> Result<[f64; 3]> {
    let exact = problem.tests.map_axis(Axis(1), |point| (problem.exact)(point[0], point[1]));
    let mut net = network(&problem.hidden, seed)?;
    let (mut seconds, mut error, mut start) = (0., f64::NAN, Instant::now());
    let history = LevenbergMarquardt::new()
        .epochs(usize::MAX)
        .threads(1)
        .prepare_conditions(&mut net, &problem.conditions)
        .on_epoch(|epoch| {
            seconds += start.elapsed().as_secs_f64();
            let misses =
                &epoch.model.predict(&problem.tests).expect("two inputs").column(0) - &exact;
            error = (misses.dot(&misses) / exact.dot(&exact)).sqrt();
            start = Instant::now();
            if error <= problem.goal || seconds > MOST_SECONDS {
                Control::Stop
            } else {
                Control::Continue
            }
        })
        .run()?;
    println!("seed {seed}: an error of {error:.1e} after {seconds:.3} s; {history}");
    Ok([seconds, history.epochs() as f64, error])
}

fn medians(problem: impl Fn(u64) -> Problem) -> Result<()> {
    let mut runs = (0..3).map(|seed| solve(&problem(seed), seed)).collect::<Result<Vec<_>>>()?;
    let [seconds, epochs, error] = [0, 1, 2].map(|figure| {
        runs.sort_by(|a, b| a[figure].total_cmp(&b[figure]));
        runs[1][figure]
    });
    println!("{seconds:.3} {epochs} {error:.1e}");
    Ok(())
}

/// The quickest of six epochs, each of 20 steps on 1,024 points.
fn step() -> Result<()> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let points = Array2::from_shape_simple_fn((20 * 1024, 2), || random.random::<f32>());
    let (mut least, mut start) = (f64::INFINITY, Instant::now());
    Backprop::<f32>::new(Adam::new(1e-3))
        .batch_size(1024)
        .shuffle(false)
        .epochs(6)
        .threads(1)
        .prepare_conditions(&mut network(&[64; 3], 0)?, &[Condition::at(&points, poisson_residual)])
        .on_epoch(|_| (least, start) = (least.min(start.elapsed().as_secs_f64()), Instant::now()))
        .run()?;
    println!("{:.0}", least * 1e9 / points.nrows() as f64);
    Ok(())
}

fn main() -> Result<()> {
    let mut chosen: Vec<_> =
        std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    if chosen.is_empty() {
        chosen = ["poisson", "burgers", "step"].map(String::from).into();
    }
    chosen.iter().try_for_each(|problem| match problem.as_str() {
        "poisson" => medians(|_| poisson()),
        "burgers" => medians(|seed| burgers(seed, 4000)),
        "step" => step(),
        "precise-poisson" => medians(|_| precise_poisson()),
        "precise-burgers" => medians(precise_burgers),
        other => Err(feedforward::Error::Unsupported(format!(
            "found {other:?}, wanted poisson, burgers, step, precise-poisson or precise-burgers"
        ))),
    })
}
