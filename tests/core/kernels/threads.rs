//! One seed gives the same bits on any number of threads.

use feedforward::Activation::*;
use feedforward::prelude::*;

use crate::common::{Draw, Real, in_both_types, network, on_threads};

in_both_types!(passes, predictions_by_sample, training, teams);

/// Sizes and rows that are worth splitting: by shard, by panel and by strip.
const SHAPES: [(&[usize], usize); 6] = [
    (&[4, 32, 16, 4], 9001),
    (&[300, 256, 10], 150),
    (&[65, 129, 3], 1031),
    (&[700, 600, 2], 37),
    (&[200, 130, 70, 10], 300),
    (&[20, 200, 130, 3], 100),
];

#[track_caller]
fn assert_same_on_any_threads<V: PartialEq + Send>(what: &str, work: impl Fn() -> V + Sync) {
    let alone = on_threads(1, &work);
    for threads in [2, 3, 16] {
        assert!(on_threads(threads, &work) == alone, "{what} differs on {threads} threads");
    }
}

fn passes<T: Real>() {
    for (sizes, rows) in SHAPES {
        let (net, mut draw) = (network::<T>(sizes, Tanh, Softmax), Draw::new(0));
        let (x, labels) = (draw.matrix(rows, net.inputs()), draw.labels(rows, net.outputs()));
        assert_same_on_any_threads(&format!("predict of {sizes:?}"), || net.predict(&x).unwrap());
        assert_same_on_any_threads(&format!("gradient of {sizes:?}"), || {
            net.gradient(&x, &labels, Loss::CrossEntropy).unwrap()
        });
    }
}

/// These rows would leave lanes empty, so they lie by sample. Threads leave the last alone in its panel.
fn predictions_by_sample<T: Real>() {
    let net = Network::<T>::builder(30).layer(800, Relu).layer(800, Tanh).layer_norm();
    let net = net.layer(3, Softmax).seed(0).build().unwrap();
    for rows in [17, 33, 65] {
        let x = Draw::new(0).matrix(rows, 30);
        assert_same_on_any_threads(&format!("predict of {rows} rows"), || net.predict(&x).unwrap());
    }
}

fn training<T: Real>() {
    for (sizes, rows) in SHAPES {
        let (start, mut draw) = (network::<T>(sizes, Relu, Softmax), Draw::new(0));
        let (x, labels) = (draw.matrix(rows, start.inputs()), draw.labels(rows, start.outputs()));
        let weights = draw.list::<T>(rows) + T::one();
        let adam = Backprop::new(Adam::new(0.01)).epochs(1).seed(5).dropout(0.3);
        // Without dropout, about half of the terms are zero: near where skipping them starts to pay.
        let batches = adam.clone().batch_size(rows * 2 / 3);
        for trainer in [batches.clone(), batches.dropout(0.), adam.full_batch().clip_gradient(0.1)]
        {
            assert_same_on_any_threads(&format!("training of {sizes:?}"), || {
                let (mut net, mut trainer) = (start.clone(), trainer.clone());
                let fit = trainer.prepare(&mut net, &x, &labels).sample_weights(&weights);
                (fit.validation(&x, &labels).run().unwrap(), net, trainer)
            });
        }
    }
}

/// Epochs of many batches, which a team takes: with a first layer that is dealt out by neuron, with
/// tensors cut into pieces, with norms, and with frozen layers. The last batch is short.
fn teams<T: Real>() {
    let chain = |sizes| network::<T>(sizes, Relu, Softmax);
    let blocks = Network::builder(40)
        .layer(160, Linear)
        .residual(|block| block.layer_norm().layer(160, Gelu).dropout(0.2))
        .layer_norm()
        .layer(3, Softmax);
    let cases = [
        (chain(&[400, 120, 5]), 44, 33),
        (network(&[330, 160], Relu, Softmax), 48, 32),
        (chain(&[150, 140, 130, 10]), 100, 3),
        (network(&[30, 300, 70, 2], Tanh, Softmax), 208, 2),
        (blocks.seed(0).build().unwrap(), 70, 3),
    ];
    for (case, (start, batch_size, steps)) in cases.into_iter().enumerate() {
        let (rows, mut draw) = (batch_size * steps + 7, Draw::new(0));
        let (x, labels) = (draw.matrix(rows, start.inputs()), draw.labels(rows, start.outputs()));
        let adam = Backprop::new(Adam::new(0.01)).epochs(2).seed(5).batch_size(batch_size);
        let mut trainers = vec![adam.clone(), adam.clone().dropout(0.3).epochs(1)];
        trainers.extend((start.layers().len() > 1).then(|| adam.freeze([case % 2]).epochs(1)));
        for trainer in trainers {
            assert_same_on_any_threads(&format!("case {case}"), || {
                let (mut net, mut trainer) = (start.clone(), trainer.clone());
                (trainer.fit(&mut net, &x, &labels).unwrap(), net, trainer)
            });
        }
    }
}

#[test]
fn a_team_that_diverges_leaves_the_network_as_it_was() {
    let (start, mut draw) = (network::<f32>(&[400, 120, 5], Relu, Linear), Draw::new(0));
    let (x, y) = (draw.matrix(2048, 400), draw.matrix(2048, 5));
    let (mut net, mut trainer) = (start.clone(), Backprop::new(Sgd::new(1e6)).batch_size(64));
    let result = on_threads(2, || trainer.fit(&mut net, &x, &y));
    assert!(matches!(result, Err(feedforward::Error::Diverged { epoch: 1, .. })));
    assert!(net == start);
}

#[test]
#[should_panic = "the user's own message"]
fn a_panic_in_the_users_loss_reaches_the_caller_from_any_thread() {
    let (mut net, mut draw) = (network::<f32>(&[400, 120, 1], Relu, Linear), Draw::new(0));
    let (x, mut y) = (draw.matrix(256, 400), Array2::zeros((256, 1)));
    y[[255, 0]] = 1.;
    let mut trainer = Backprop::new(Sgd::new(0.1)).batch_size(64).shuffle(false);
    let loss = |_: &[f32], targets: &[f32], _: &mut [f32]| {
        assert!(targets[0] == 0., "the user's own message");
        0.
    };
    on_threads(2, || trainer.prepare(&mut net, &x, &y).loss_with(loss).run()).unwrap();
}

#[test]
fn a_value_that_is_not_finite_is_found_in_any_threads_share() {
    let mut net = network::<f32>(&[1000, 1], Relu, Linear);
    for row in [0, 700, 1099] {
        let (mut x, y) = (Array2::zeros((1100, 1000)), Array2::zeros((1100, 1)));
        x[[row, 999]] = f32::NAN;
        let result = on_threads(2, || Backprop::new(Sgd::new(0.1)).fit(&mut net, &x, &y));
        let message = result.unwrap_err().to_string();
        assert!(message.contains(&format!("row {row}")), "{message}");
    }
}
