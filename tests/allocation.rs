//! What allocates, and how much, on one thread unless stated. The allocator is global, so this is a
//! binary of its own with a single test.

use std::alloc::System;

use feedforward::Activation::*;
use feedforward::prelude::*;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const SIZES: [&[usize]; 4] = [&[2, 4, 2], &[8, 33, 17, 3], &[130, 70, 10], &[64, 80, 64, 3]];

/// The number of allocations that `work` makes, and their bytes in all.
///
/// The less of two runs, since the test harness may still be allocating on its own thread.
fn measure(mut work: impl FnMut()) -> (usize, usize) {
    let mut once = || {
        let region = Region::new(ALLOCATOR);
        work();
        let change = region.change();
        (change.allocations + change.reallocations, change.bytes_allocated)
    };
    once().min(once())
}

fn problem(sizes: &[usize], rows: usize) -> (Network<f32>, Array2<f32>, Vec<usize>) {
    let (&outputs, hidden) = sizes[1..].split_last().unwrap();
    // The last of the sizes gets the kernels that skip zeros.
    let activation = if sizes == SIZES[3] { Relu } else { Tanh };
    let builder =
        hidden.iter().fold(Network::builder(sizes[0]), |net, &units| net.layer(units, activation));
    let x =
        Array2::from_shape_fn((rows, sizes[0]), |(row, column)| ((row + column) % 7) as f32 / 7.);
    (
        builder.layer(outputs, Softmax).seed(0).build().unwrap(),
        x,
        (0..rows).map(|row| row % 2).collect(),
    )
}

fn trainers() -> [Backprop<f32>; 3] {
    let cosine = Schedule::Cosine { epochs: 1000, warm_up: 0.1 };
    [
        Backprop::new(Sgd::new(0.01)),
        Backprop::new(AdamW::new(0.01))
            .dropout(0.1)
            .label_smoothing(0.1)
            .schedule(cosine)
            .steps_per_epoch(4),
        Backprop::new(RmsProp::new(0.01)).clip_gradient(0.1).l1(1e-4).freeze([0]),
    ]
}

fn predict_row_never_allocates(sizes: &[usize]) {
    let (net, x, _) = problem(sizes, 1);
    // A new workspace for each run, as even its first use must not allocate.
    let mut workspaces = [net.workspace(), net.workspace()];
    let mut unused = workspaces.iter_mut();
    let found = measure(|| {
        net.predict_row(x.as_slice().unwrap(), unused.next().unwrap()).unwrap();
    });
    assert_eq!(found, (0, 0), "{sizes:?}");
}

fn a_packed_network_never_allocates(sizes: &[usize]) {
    let (net, x, _) = problem(sizes, 9);
    let (row, mut out) = (x.row(1).to_vec(), Array2::zeros((9, net.outputs())));
    let typical = Array2::from_shape_fn(x.dim(), |(row, column)| ((row + column) as f32).sin());
    for packed in [net.pack(), net.quantize(&typical).unwrap()] {
        let mut workspaces = [packed.workspace(), packed.workspace()];
        let (mut unused, start) = (workspaces.iter_mut(), packed.accumulator().unwrap());
        let mut accumulator = start.clone();
        let found = measure(|| {
            let workspace = unused.next().unwrap();
            packed.predict_row(&row, workspace).unwrap();
            accumulator.add(1).unwrap();
            accumulator.predict(workspace).unwrap();
            accumulator.clone_from(&start);
        });
        assert_eq!(found, (0, 0), "{sizes:?}");
        // Only the first run meets a larger batch than before.
        let found = measure(|| packed.predict_into(&x, &mut out, &mut workspaces[0]).unwrap());
        assert_eq!(found, (0, 0), "{sizes:?}");
    }
}

fn a_control_loop_never_allocates(sizes: &[usize]) {
    let (mut net, x, _) = problem(sizes, 1);
    let (x, y, mut target) = (x.as_slice().unwrap(), vec![0.5; net.outputs()], net.clone());
    let mut trainer = Backprop::new(Adam::new(1e-3)).clip_gradient(1.);
    let neuron = Perceptron::random(8, 0);
    trainer.step_row(&mut net, x, &y).unwrap();
    let found = measure(|| {
        trainer.step_row(&mut net, x, &y).unwrap();
        target.move_towards(&net, 0.01).unwrap();
        neuron.predict_row(&[1f32; 8]).unwrap();
    });
    assert_eq!(found, (0, 0), "{sizes:?}");
}

fn the_users_own_loop_allocates_only_at_first() {
    let builder = Network::<f32>::builder(70).standardize(&[0.; 70], &[2.; 70]).layer(64, Linear);
    let blocks = builder.residual(|block| block.layer_norm().layer(64, Relu).dropout(0.1));
    let chain = Network::builder(70).layer(64, Relu);
    for (builder, rows) in
        [blocks, chain].into_iter().flat_map(|it| [1, 100].map(|rows| (it.clone(), rows)))
    {
        let (mut net, (_, x, _)) =
            (builder.layer(2, Linear).build().unwrap(), problem(&[70, 4, 2], rows));
        let (mut tape, mut gradient, mut out) =
            (Tape::new(), Gradient::new(), Array2::zeros((rows, 2)));
        let [mut trainer, mut loose] = [(); 2].map(|()| Backprop::new(Adam::new(1e-3)));
        let (mut workspace, mut unused) =
            (net.workspace(), [net.workspace(), net.workspace()].into_iter());
        let mut round = || {
            net.predict_into(&x, &mut out, &mut workspace).unwrap();
            net.forward(&x, &mut tape).unwrap();
            net.backpropagate(&mut tape, &out, &mut gradient).unwrap().by_inputs().unwrap();
            trainer.apply(&mut net, &gradient).unwrap();
            gradient.clear();
            loose.apply_to_values(&mut [1f32; 3], &[0.5; 3]).unwrap();
        };
        round();
        assert_eq!(measure(round), (0, 0), "{rows} rows");
        let first_row =
            || assert!(net.predict_row(&[0.5; 70], &mut unused.next().unwrap()).is_ok());
        assert_eq!(measure(first_row), (0, 0));
    }
}

fn predict_needs_its_output_and_a_fixed_scratch(sizes: &[usize]) {
    let scratch = |rows| {
        let (net, x, _) = problem(sizes, rows);
        measure(|| drop(net.predict(&x).unwrap())).1 - rows * net.outputs() * size_of::<f32>()
    };
    assert_eq!(scratch(10_000), scratch(500), "{sizes:?}");
    assert!(scratch(500) < 256 << 10, "{sizes:?}: {} bytes", scratch(500));
}

fn predict_has_a_bounded_scratch_on_two_threads() {
    let (net, x, _) = problem(SIZES[1], 1_000_000);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let (_, bytes) = pool.install(|| measure(|| drop(net.predict(&x).unwrap())));
    let scratch = bytes - x.nrows() * net.outputs() * size_of::<f32>();
    assert!(scratch < 256 << 10, "{scratch} bytes");
}

fn step_allocates_only_for_a_larger_batch(sizes: &[usize]) {
    for (mut trainer, rows) in
        trainers().into_iter().flat_map(|it| [1, 5, 64, 700].map(|rows| (it.clone(), rows)))
    {
        let (mut net, x, labels) = problem(sizes, rows);
        trainer.step(&mut net, &x, &labels).unwrap();
        let found =
            measure(|| (0..3).for_each(|_| assert!(trainer.step(&mut net, &x, &labels).is_ok())));
        assert_eq!(found, (0, 0), "{sizes:?}, {rows} rows");
    }
}

/// All that a fresh trainer allocates in two epochs.
fn measure_fit(trainer: &Backprop<f32>, sizes: &[usize], rows: usize) -> (usize, usize) {
    let (mut net, x, labels) = problem(sizes, rows);
    let weights = Array1::ones(rows);
    measure(|| {
        let mut trainer = trainer.clone().epochs(2);
        trainer.prepare(&mut net, &x, &labels).sample_weights(&weights).run().unwrap();
    })
}

fn fit_allocates_nothing_per_step_or_per_row(sizes: &[usize]) {
    for (trainer, batch_size) in
        trainers().into_iter().flat_map(|it| [1, 32, 300].map(|size| (it.clone(), size)))
    {
        let trainer = trainer.batch_size(batch_size);
        let [few, many] = [2, 12].map(|steps| measure_fit(&trainer, sizes, steps * batch_size));
        assert_eq!(many, few, "{sizes:?}, batches of {batch_size}");
    }
}

fn a_full_batch_has_a_bounded_scratch() {
    let trainer = Backprop::new(Adam::new(0.01)).full_batch();
    let [few, many] = [1 << 15, 1 << 18].map(|rows| measure_fit(&trainer, SIZES[0], rows));
    assert_eq!(many, few);
}

fn the_rules_allocate_nothing_per_row() {
    let [few, many] = [10, 1000].map(|rows| {
        let (_, x, labels) = problem(SIZES[1], rows);
        measure(|| {
            DeltaRule::new(0.01)
                .epochs(2)
                .shuffle(true)
                .fit(&mut Adaline::new(8), &x, &labels)
                .unwrap();
            HebbRule::new(0.01).oja().fit(&mut Hebbian::new(8), &x).unwrap();
        })
    });
    assert_eq!(many, few);
}

#[test]
fn allocations() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    assert_eq!(measure(|| drop(std::hint::black_box(vec![1u8; 100]))), (1, 100));
    for sizes in SIZES {
        predict_row_never_allocates(sizes);
        a_packed_network_never_allocates(sizes);
        a_control_loop_never_allocates(sizes);
        predict_needs_its_output_and_a_fixed_scratch(sizes);
        step_allocates_only_for_a_larger_batch(sizes);
        fit_allocates_nothing_per_step_or_per_row(sizes);
    }
    the_users_own_loop_allocates_only_at_first();
    a_full_batch_has_a_bounded_scratch();
    the_rules_allocate_nothing_per_row();
    predict_has_a_bounded_scratch_on_two_threads();
}
