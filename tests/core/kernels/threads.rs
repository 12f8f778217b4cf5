//! One seed gives the same bits on any number of threads.

use feedforward::Activation::*;
use feedforward::prelude::*;

use crate::common::{Draw, Real, in_both_types, network, on_threads};

in_both_types!(passes, training);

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
