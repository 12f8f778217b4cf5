//! Moves one input of a quantised 40960-256-32-1 network and evaluates it, beside a hand-written loop.
//!
//! `cargo bench --bench accumulator`
//!
//! The loop is written as chess engines write theirs: sizes known to the compiler, aligned arrays,
//! fixed scales, sums of 16 bits, no checks, and compiled for this CPU's widest vectors.

use std::hint::black_box;
use std::time::Instant;

use fearless_simd::{Level, dispatch};
use feedforward::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const INPUTS: usize = 40960;
const FIRST: usize = 256;
const SECOND: usize = 32;
const PIECES: usize = 30;
/// The integers that stand for 1 in a first-layer weight, in a hidden output and in a later weight.
const FIRST_ONE: i16 = 127 << 4;
const OUTPUT_ONE: i32 = 127;
const WEIGHT_ONE: i32 = 128;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned<Values>(Values);

struct ByHand {
    first: Vec<Aligned<[i16; FIRST]>>,
    second: Aligned<[[i8; FIRST]; SECOND]>,
    third: Aligned<[i8; SECOND]>,
    biases: ([i32; SECOND], i32),
    sums: Aligned<[i16; FIRST]>,
}

impl ByHand {
    fn new(net: &Network) -> Self {
        use std::array::from_fn;
        let [first, second, third] = net.layers() else { panic!("it has three layers") };
        let wide = |value: f32| (value * f32::from(FIRST_ONE)).round() as i16;
        let narrow = |value: f32| (value * WEIGHT_ONE as f32).round() as i8;
        let bias = |value: f32| (value * (OUTPUT_ONE * WEIGHT_ONE) as f32).round() as i32;
        let line = |input| Aligned(from_fn(|unit| wide(first.weights()[[unit, input]])));
        Self {
            first: (0..INPUTS).map(line).collect(),
            second: Aligned(from_fn(|unit| from_fn(|at| narrow(second.weights()[[unit, at]])))),
            third: Aligned(from_fn(|at| narrow(third.weights()[[0, at]]))),
            biases: (from_fn(|unit| bias(second.biases()[unit])), bias(third.biases()[0])),
            sums: Aligned(from_fn(|unit| wide(first.biases()[unit]))),
        }
    }

    #[inline(always)]
    fn change(&mut self, input: usize, sign: i16) {
        for (sum, weight) in self.sums.0.iter_mut().zip(&self.first[input].0) {
            *sum += sign * weight;
        }
    }

    #[inline(always)]
    fn evaluate(&self) -> f32 {
        #[inline(always)]
        fn dot<const N: usize>(x: &[u8; N], weights: &[i8; N]) -> i32 {
            let mut sum = 0;
            for at in 0..N {
                sum += i32::from(x[at]) * i32::from(weights[at]);
            }
            sum
        }
        let (mut first, mut second) = (Aligned([0; FIRST]), Aligned([0; SECOND]));
        for (output, sum) in first.0.iter_mut().zip(&self.sums.0) {
            *output = ((sum + 8) >> 4).clamp(0, OUTPUT_ONE as i16) as u8;
        }
        let mut sums = self.biases.0;
        for (sum, weights) in sums.iter_mut().zip(&self.second.0) {
            *sum += dot(&first.0, weights);
        }
        for (output, sum) in second.0.iter_mut().zip(sums) {
            *output = ((sum + WEIGHT_ONE / 2) >> WEIGHT_ONE.ilog2()).clamp(0, OUTPUT_ONE) as u8;
        }
        (self.biases.1 + dot(&second.0, &self.third.0)) as f32 / (OUTPUT_ONE * WEIGHT_ONE) as f32
    }
}

/// Each piece's first input, and moves that leave every piece where it began.
fn game(inputs: usize, random: &mut Xoshiro256PlusPlus) -> ([usize; PIECES], Vec<[usize; 2]>) {
    let start = std::array::from_fn(|_| random.random_range(0..inputs));
    let mut now: [usize; PIECES] = start;
    let mut moves = Vec::from_iter((0..50_000).map(|_| {
        let (piece, to) = (random.random_range(0..PIECES), random.random_range(0..inputs));
        [std::mem::replace(&mut now[piece], to), to]
    }));
    moves.extend(now.into_iter().zip(start).map(<[usize; 2]>::from));
    (start, moves)
}

fn nanoseconds(count: usize, run: impl FnOnce()) -> f64 {
    let start = Instant::now();
    run();
    start.elapsed().as_secs_f64() * 1e9 / count as f64
}

fn main() -> feedforward::Result<()> {
    let (clipped, mut random) = (Activation::Clamp(0., 1.), Xoshiro256PlusPlus::seed_from_u64(0));
    let builder = Network::builder(INPUTS).layer(FIRST, clipped).layer(SECOND, clipped);
    let net = builder.layer(1, Activation::Linear).init(Init::Normal(0.1)).seed(0).build()?;
    let mut positions = SparseRows::new(INPUTS);
    for _ in 0..1000 {
        positions.push_row((0..PIECES).map(|_| (random.random_range(0..INPUTS as u32), 1.)))?;
    }
    let packed = net.quantize(&positions)?;
    println!("{packed}\n");

    // While a king stands still, only 640 inputs can change, and their weights stay in cache.
    for (name, inputs) in [("any input", INPUTS), ("640 inputs", 640)] {
        let (start, moves) = game(inputs, &mut random);
        let (mut ours, mut workspace) = (packed.accumulator()?, packed.workspace());
        let mut by_hand = ByHand::new(&net);
        for input in start {
            ours.add(input)?;
            by_hand.change(input, 1);
        }
        let gap = ours.predict(&mut workspace)?[0] - by_hand.evaluate();
        assert!(gap.abs() < 0.05, "the two compute the same network, but differ by {gap}");

        let (mut own_time, mut hand_time) = (f64::MAX, f64::MAX);
        for _ in 0..20 {
            own_time = own_time.min(nanoseconds(moves.len(), || {
                for &[from, to] in &moves {
                    ours.remove(from).and_then(|()| ours.add(to)).expect("the inputs exist");
                    black_box(ours.predict(&mut workspace).expect("few inputs are on")[0]);
                }
            }));
            hand_time = hand_time.min(nanoseconds(moves.len(), || {
                dispatch!(Level::new(), _ => for &[from, to] in &moves {
                    by_hand.change(from, -1);
                    by_hand.change(to, 1);
                    black_box(by_hand.evaluate());
                })
            }));
        }
        let ratio = own_time / hand_time;
        println!("{name}: {own_time:.0} ns, by hand {hand_time:.0} ns, ratio {ratio:.2}");
    }
    Ok(())
}
