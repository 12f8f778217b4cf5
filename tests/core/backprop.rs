//! Training networks: that it learns, resumes exactly, and means what its settings say.

#[path = "../../examples/data/digits.rs"]
pub mod digits;

use feedforward::Activation::*;
use feedforward::Optimizer;
use feedforward::ndarray::Axis;
use feedforward::prelude::*;

use crate::common::{Draw, assert_close, assert_refused, bare, network, truth_table};

#[test]
fn xor_is_learned_from_95_of_100_seeds() {
    let (x, y) = (truth_table::<f32>(), array![[0.], [1.], [1.], [0.]]);
    let learns = |&seed: &u64| {
        let mut net =
            Network::builder(2).layer(8, Tanh).layer(1, Sigmoid).seed(seed).build().unwrap();
        // The README's settings.
        Backprop::new(Adam::new(0.05)).epochs(500).fit(&mut net, &x, &y).unwrap();
        (net.predict(&x).unwrap() - &y).iter().all(|error| error.abs() < 0.1)
    };
    let learned = (0..100).filter(learns).count();
    println!("{learned} of 100");
    assert!(learned >= 95);
}

#[test]
fn handwritten_digits_are_read() {
    let (training, held_out) = digits::Digits::load().split();
    // The settings of the example `digits`, from another seed.
    let mut net = network(&[64, 128, 10], Relu, Softmax);
    let schedule = Schedule::Cosine { epochs: 60, warm_up: 0.1 };
    let mut trainer = Backprop::new(Adam::new(0.01))
        .schedule(schedule)
        .epochs(60)
        .dropout(0.2)
        .label_smoothing(0.1)
        .seed(1);
    trainer.fit(&mut net, &training.pixels, &training.labels).unwrap();
    let guesses = net.classify(&held_out.pixels).unwrap();
    let share = feedforward::metrics::accuracy(&held_out.labels, &guesses).unwrap();
    assert!(share >= 0.97, "{share}");
}

fn optimizers() -> [Optimizer; 5] {
    let (momentum, adamw) = (Sgd::new(0.05).momentum(0.9), AdamW::new(0.01));
    [
        momentum.into(),
        Adam::new(0.01).into(),
        adamw.into(),
        RmsProp::new(0.01).into(),
        Rprop::new(0.01).into(),
    ]
}

/// Trainers that between them use every kind of state.
fn stateful_trainers() -> impl Iterator<Item = Backprop<f32>> {
    let schedules = [
        (Schedule::Cosine { epochs: 30, warm_up: 0.1 }, 8),
        (Schedule::ReduceOnPlateau { patience: 1, factor: 0.7 }, 1),
        (Schedule::Step { every: 4, factor: 0.5 }, 16),
        (Schedule::Exponential(0.9), 5),
        (Schedule::Constant, usize::MAX),
    ];
    optimizers().into_iter().zip(schedules).map(|(optimizer, (schedule, batch_size))| {
        Backprop::new(optimizer).schedule(schedule).batch_size(batch_size).dropout(0.2).seed(3)
    })
}

fn problem() -> (Network<f32>, Array2<f32>, Vec<usize>) {
    let mut draw = Draw::new(0);
    (network(&[5, 9, 3], Tanh, Softmax), draw.matrix(37, 5), draw.labels(37, 3))
}

#[test]
fn thirty_calls_of_one_epoch_are_one_call_of_thirty() {
    for trainer in stateful_trainers() {
        let (mut at_once, x, y) = problem();
        let (mut in_turns, mut single) = (at_once.clone(), trainer.clone().epochs(1));
        let wanted = trainer.epochs(30).fit(&mut at_once, &x, &y).unwrap().losses;
        let found: Vec<_> =
            (0..30).map(|_| single.fit(&mut in_turns, &x, &y).unwrap().final_loss()).collect();
        assert_eq!((found, in_turns), (wanted, at_once));
    }
}

#[test]
fn a_saved_run_goes_on_as_if_never_stopped() {
    type Saved = (Backprop<f32>, Network<f32>);
    for trainer in stateful_trainers() {
        let (mut wanted, x, y) = problem();
        let mut half: Saved = (trainer.clone().epochs(5), wanted.clone());
        trainer.epochs(10).fit(&mut wanted, &x, &y).unwrap();
        half.0.fit(&mut half.1, &x, &y).unwrap();
        let from_json: Saved =
            serde_json::from_str(&serde_json::to_string(&half).unwrap()).unwrap();
        let from_bytes: Saved = postcard::from_bytes(&postcard::to_stdvec(&half).unwrap()).unwrap();
        for (mut trainer, mut net) in [from_json, from_bytes] {
            assert_eq!(trainer, half.0);
            trainer.fit(&mut net, &x, &y).unwrap();
            assert_eq!(net, wanted);
        }
    }
}

#[test]
fn a_trainer_serves_another_network_only_after_a_reset() {
    for fresh in stateful_trainers().map(|trainer| trainer.epochs(5)) {
        let ((mut net, x, y), mut trainer) = (problem(), fresh.clone());
        trainer.fit(&mut net, &x, &y).unwrap();
        let mut other = network(&[5, 8, 3], Tanh, Softmax);
        assert_refused(trainer.fit(&mut other, &x, &y), &["[5, 9, 3]", "[5, 8, 3]", "reset"]);
        trainer.reset();
        assert_eq!(trainer, fresh);
        let mut wanted = other.clone();
        assert_eq!(
            trainer.fit(&mut other, &x, &y).unwrap(),
            fresh.clone().fit(&mut wanted, &x, &y).unwrap()
        );
        assert_eq!(other, wanted);
    }
}

#[test]
fn a_fresh_seed_can_be_read_back() {
    let trained = |mut trainer: Backprop<f32>| {
        let (mut net, x, y) = problem();
        trainer.fit(&mut net, &x, &y).map(|_| net).unwrap()
    };
    let unseeded = || Backprop::new(Sgd::new(0.1)).batch_size(4).epochs(2);
    let first = unseeded();
    assert_eq!(trained(unseeded().seed(first.get_seed())), trained(first.clone()));
    assert_ne!(trained(unseeded()), trained(first));
}

#[test]
fn a_sample_weight_counts_as_that_many_copies_of_the_row() {
    let (mut weighted, x, y) = problem();
    let (mut copied, mut trainer) =
        (weighted.clone(), Backprop::new(Sgd::new(0.5)).full_batch().epochs(5));
    let counts = Array1::from_shape_fn(37, |row| (row % 3) as f32);
    let copies: Vec<_> = (0..37).flat_map(|row| vec![row; row % 3]).collect();
    let labels: Vec<_> = copies.iter().map(|&row| y[row]).collect();
    let wanted = trainer.clone().fit(&mut copied, &x.select(Axis(0), &copies), &labels).unwrap();
    let found = trainer.prepare(&mut weighted, &x, &y).sample_weights(&counts).run().unwrap();
    assert_close("losses", &found.losses, &wanted.losses, 1e-6);
    assert_close("parameters", &weighted.parameters(), &copied.parameters().mapv(f64::from), 1e-6);
}

#[test]
fn a_shuffled_row_keeps_its_target_and_its_weight() {
    // Only the even rows count, and on them the network is already right.
    let x = Array1::range(0., 300., 1.).insert_axis(Axis(1));
    let weights = x.column(0).mapv(|row: f64| 1. - row % 2.);
    let y = &x.column(0) * &weights;
    for batch_size in [1, 7, 64, 290] {
        let (mut net, mut trainer) =
            (bare(Linear), Backprop::new(Sgd::new(0.1)).batch_size(batch_size).epochs(2));
        let history = trainer.prepare(&mut net, &x, &y).sample_weights(&weights).run().unwrap();
        assert_eq!((history.losses, net), (vec![0., 0.], bare(Linear)));
    }
}

#[test]
fn the_validation_loss_has_no_dropout_smoothing_or_penalty() {
    let (mut net, x, y) = problem();
    let mut trainer =
        Backprop::new(Adam::new(0.01)).dropout(0.5).label_smoothing(0.3).l2(0.1).epochs(2);
    let history = trainer.prepare(&mut net, &x, &y).validation(&x, &y).run().unwrap();
    assert_close(
        "loss",
        &[net.loss(&x, &y, Loss::CrossEntropy).unwrap()],
        &history.validation_losses[1..],
        1e-6,
    );
}

#[test]
fn a_step_on_ones_own_gradient_is_a_step_on_its_loss() {
    for rows in [1, 20] {
        let (x, y) = (Draw::new(0).matrix::<f64>(rows, 3), Draw::new(1).matrix::<f64>(rows, 2));
        let mut found = network(&[3, 5, 2], Tanh, Softmax);
        let (mut wanted, mut trainer) = (found.clone(), Backprop::new(Adam::new(0.01)));
        trainer.clone().loss(Loss::HalfSquaredError).epochs(5).fit(&mut wanted, &x, &y).unwrap();
        for _ in 0..5 {
            let by_outputs = (found.predict(&x).unwrap() - &y) / rows as f64;
            trainer.step_with_gradient(&mut found, &x, &by_outputs).unwrap();
        }
        assert_close("parameters", &found.parameters(), &wanted.parameters(), 1e-10);
    }
}

#[test]
fn a_threshold_layer_is_refused_by_name_unless_the_gradient_stops_above_it() {
    let (x, y) = (truth_table::<f32>(), [0, 1, 1, 0]);
    for threshold in [Step, Sign] {
        let (mut net, name) =
            (network(&[2, 3, 1], threshold, Sigmoid), format!("layer 0 is {threshold}"));
        let (start, trainer) = (net.clone(), Backprop::new(Sgd::new(0.1)));
        assert_refused(trainer.clone().fit(&mut net, &x, &y), &[&name]);
        assert_refused(net.gradient(&x, &y, Loss::MeanSquaredError), &[&name]);
        assert_refused(net.jacobian(&[0., 0.]), &[&name]);
        trainer.freeze([0]).fit(&mut net, &x, &y).unwrap();
        assert_eq!(net.layers()[0], start.layers()[0]);
        assert_ne!(net.layers()[1], start.layers()[1]);
    }
}

/// Every number in a JSON value.
fn numbers(value: &serde_json::Value) -> Vec<f64> {
    match value {
        serde_json::Value::Array(items) => items.iter().flat_map(numbers).collect(),
        serde_json::Value::Object(fields) => fields.values().flat_map(numbers).collect(),
        other => other.as_f64().into_iter().collect(),
    }
}

#[test]
fn idle_weights_leave_no_subnormal_in_the_optimizer() {
    for (optimizer, rows) in optimizers().into_iter().zip([1, 1, 2, 2, 1]) {
        let (mut net, mut trainer, x) =
            (bare::<f32>(Linear), Backprop::new(optimizer), Array2::ones((rows, 1)));
        trainer.step_with_gradient(&mut net, &x, &x).unwrap();
        let zero = Array2::zeros((rows, 1));
        // Often enough to catch even a momentum of 0.9 on its way through the subnormal numbers.
        for _ in 0..1000 {
            (0..100).for_each(|_| trainer.step_with_gradient(&mut net, &x, &zero).unwrap());
            let state = numbers(&serde_json::to_value(&trainer).unwrap());
            assert!(state.iter().all(|&value| !(value as f32).is_subnormal()), "{trainer:?}");
        }
    }
}
