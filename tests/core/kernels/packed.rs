//! A packed network of floats against the network that it came from.

use feedforward::Activation::*;
use feedforward::ndarray::{ShapeBuilder, aview1};
use feedforward::prelude::*;

use crate::common::*;

/// `net`, with the biases and gains that the builder leaves at 0 and 1 moved too.
pub fn shaken<T: Real>(mut net: Network<T>) -> Network<T> {
    let changes = Draw::new(7).list::<T>(net.parameter_count()) * T::narrow(0.05);
    net.set_parameters(&(net.parameters() + changes)).unwrap();
    net
}

/// Networks of 5 inputs that have every kind of stage, first, last and in between.
pub fn of_every_stage<T: Real>() -> Vec<Network<T>> {
    let (means, deviations) =
        ([0.5, -1., 0., 0.25, 1.].map(T::narrow), [1., 2., 0.5, 1., 3.].map(T::narrow));
    let far = means.map(|mean| mean * T::narrow(5.));
    let start = || Network::<T>::builder(5).seed(1);
    let builders = [
        start().standardize(&means, &deviations).layer(5, Linear).standardize(&far, &deviations),
        start().standardize(&far, &deviations).layer(5, Silu).standardize(&means, &deviations),
        start().layer_norm().layer(33, Linear).dropout(0.5).activation(Gelu).layer(3, Softmax),
        start().activation(Tanh).layer(70, Clamp(0.25, 1.)).layer_norm().layer(2, LogSoftmax),
        start().residual(|block| block.dropout(0.5)).layer(20, Sigmoid).layer(1, Linear),
        start().layer(40, Linear).residual(|outer| {
            outer
                .layer_norm()
                .layer(24, Relu)
                .residual(|inner| inner.layer(24, Tanh))
                .layer(40, Relu)
        }),
        start().fourier_features(9, 0.2).layer(4, Linear),
        start().layer(5, Tanh).periodic_features(&[(1, 9.)], 2).layer(4, Linear),
    ];
    let sloped = |builder: feedforward::NetworkBuilder<T>| {
        let mut net = shaken(builder.build().unwrap());
        let slopes = Draw::new(2).list::<T>(net.layers()[0].outputs()) + T::narrow(0.5);
        net.set_slopes(0, &slopes).unwrap();
        net
    };
    builders.map(sloped).into()
}

/// The outputs for each row by itself.
pub fn row_by_row<T: Real>(packed: &Packed<T>, x: &Array2<T>) -> Array2<T> {
    let (mut outputs, mut workspace) = (Array2::zeros((0, packed.outputs())), packed.workspace());
    for row in x.rows() {
        let found = packed.predict_row(row.as_slice().unwrap(), &mut workspace).unwrap();
        outputs.push_row(aview1(found)).unwrap();
    }
    outputs
}

pub fn column_major<T: Real>(x: &Array2<T>) -> Array2<T> {
    Array2::from_shape_fn(x.dim().f(), |at| x[at])
}

/// Half of the values are zero in every other row.
pub fn rows_with_zeros<T: Real>(rows: usize, columns: usize) -> Array2<T> {
    let mut x = Draw::new(3).matrix::<T>(rows, columns);
    x.rows_mut().into_iter().step_by(2).for_each(|mut row| row.mapv_inplace(|x| x.max(T::zero())));
    x
}

fn assert_same_outputs<T: Real>(net: &Network<T>, rows: usize) {
    let (x, packed, what) = (rows_with_zeros::<T>(rows, net.inputs()), net.pack(), net.to_string());
    let wanted = net.cast::<f64>().unwrap().predict(&widen(&x)).unwrap();
    let mut into = Array2::zeros(wanted.dim());
    packed.predict_into(&x, &mut into, &mut Workspace::default()).unwrap();
    let batches = [&x as &dyn feedforward::Inputs<T>, &column_major(&x), &sparse(&x)];
    let batches = batches.map(|x| packed.predict(x).unwrap());
    for found in batches.iter().chain([&into, &row_by_row(&packed, &x)]) {
        assert_close(&what, found, &wanted, T::TOLERANCE);
    }
}

fn every_width<T: Real>() {
    for inputs in [1, 3, 16, 37, 130] {
        for outputs in [1, 2, 3, 7, 10, 17, 33, 50, 70, 100, 128, 150, 300] {
            assert_same_outputs(&shaken(network::<T>(&[inputs, outputs, 2], Sigmoid, Relu)), 2);
        }
    }
    // Layers too large to be copied.
    assert_same_outputs(&network::<T>(&[1100, 1000, 3], Relu, Linear), 2);
}

/// The number of rows decides the layout and the tiles. Single rows meet neither.
fn every_batch_size<T: Real>() {
    for sizes in [[5, 20, 7], [100, 100, 100], [130, 48, 3], [20, 130, 130]] {
        let net = shaken(network::<T>(&sizes, Relu, Softmax));
        (1..=18).chain([24, 33, 50, 64, 69, 150]).for_each(|rows| assert_same_outputs(&net, rows));
    }
}

/// With short vectors, `pack` moves the lines of weights apart at these widths.
fn widths_that_crowd_a_cache<T: Real>() {
    let net = shaken(network::<T>(&[70, 128, 64, 384, 3], Relu, Linear));
    let packed = net.pack();
    [1, 8, 100].into_iter().for_each(|rows| assert_same_outputs(&net, rows));
    let x = rows_with_zeros::<T>(100, 70);
    let wanted = net.predict(&x).unwrap();
    assert_eq!(packed.predict(&x).unwrap(), wanted);

    let copy: Packed<T> = serde_json::from_str(&serde_json::to_string(&packed).unwrap()).unwrap();
    assert_eq!(copy.predict(&x).unwrap(), wanted);
    #[cfg(feature = "safetensors")]
    {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("packed.safetensors");
        packed.save(&path).unwrap();
        assert_eq!(Packed::<T>::load(&path).unwrap().predict(&x).unwrap(), wanted);
    }

    let (mut accumulator, mut workspace) = (packed.accumulator().unwrap(), packed.workspace());
    accumulator.add(69).unwrap();
    let one = Array2::from_shape_fn((1, 70), |(_, input)| T::narrow((input / 69) as f64));
    let found = accumulator.predict(&mut workspace).unwrap();
    assert_close("accumulator", found, &widen(&net.predict(&one).unwrap()), T::TOLERANCE);
}

fn norms_and_blocks_of_every_width<T: Real>() {
    for width in [3, 8, 16, 21, 50, 100, 128] {
        for activation in [Linear, Relu, Sigmoid, Gelu] {
            let net = Network::<T>::builder(5)
                .layer(width, Tanh)
                .residual(|block| block.layer_norm().activation(activation).layer(width, Relu))
                .residual(|block| block.residual(|inner| inner.layer(width, Tanh)).layer_norm())
                .layer(2, Linear);
            assert_same_outputs(&shaken(net.seed(1).build().unwrap()), 3);
        }
    }
}

/// For a single row, `pack` folds the block's first layer into the one before the block.
fn a_block_after_a_widening_layer<T: Real>() {
    for (width, inner) in [(10, 1), (10, 2), (21, 64), (64, 21), (64, 256), (128, 128), (300, 50)] {
        for activation in [Linear, Relu, Tanh, Gelu] {
            let net = Network::<T>::builder(5)
                .layer(width, Linear)
                .residual(|block| block.layer_norm().layer(inner, activation).layer(width, Linear))
                .residual(|block| block.layer_norm().layer(width, Relu));
            let net = shaken(net.seed(1).build().unwrap());
            assert_same_outputs(&net, 3);
            let x = [[T::zero(), T::nan(), T::zero(), T::zero(), T::zero()]];
            assert!(net.pack().predict(&x).unwrap().iter().all(|y| y.is_nan()), "{net}");
        }
    }
}

fn every_activation_and_stage<T: Real>() {
    let chains = DIFFERENTIABLE.map(|activation| shaken(network(&[5, 19, 3], activation, Linear)));
    for net in of_every_stage::<T>().iter().chain(&chains) {
        [1, 3, 70].into_iter().for_each(|rows| assert_same_outputs(net, rows));
        let x = [[T::nan(); 5]];
        assert!(net.pack().predict(&x).unwrap().iter().all(|y| y.is_nan()), "{net}");
    }
}

fn an_accumulator_follows_its_inputs<T: Real>() {
    for sizes in [[50, 70, 3], [50, 2, 3]] {
        let net = shaken(network::<T>(&sizes, Clamp(0., 1.), Linear));
        let (packed, mut x) = (net.pack(), Array2::<T>::zeros((1, 50)));
        let (mut accumulator, mut workspace) = (packed.accumulator().unwrap(), packed.workspace());
        [4, 49, 0, 4, 17].into_iter().for_each(|input| accumulator.add(input).unwrap());
        accumulator.remove(0).unwrap();
        [4, 49, 4, 17].into_iter().for_each(|input| x[[0, input]] += T::one());
        let wanted = widen(&net.predict(&x).unwrap());
        assert_close(
            "outputs",
            accumulator.predict(&mut workspace).unwrap(),
            &wanted,
            T::TOLERANCE,
        );
    }
}

in_both_types!(
    every_width,
    every_batch_size,
    widths_that_crowd_a_cache,
    norms_and_blocks_of_every_width,
    a_block_after_a_widening_layer,
    every_activation_and_stage,
    an_accumulator_follows_its_inputs
);

#[test]
fn blocks_may_nest_deeper_than_a_stack_would_allow() {
    type Builder = feedforward::NetworkBuilder<f64>;
    fn nested(builder: Builder, depth: usize) -> Builder {
        match depth {
            0 => builder.layer(2, Tanh),
            _ => builder.residual(|block| nested(block, depth - 1)),
        }
    }
    // Only the builder needs a large stack.
    let build = || nested(Network::builder(3).layer(2, Tanh), 30_000).seed(0).build().unwrap();
    let net = std::thread::Builder::new().stack_size(1 << 28).spawn(build).unwrap().join().unwrap();
    let x = rows_with_zeros(2, 3);
    assert_close("outputs", &row_by_row(&net.pack(), &x), &net.predict(&x).unwrap(), 1e-9);
}

#[test]
fn scaling_is_folded_only_where_no_digits_are_lost() {
    let with = |mean: f32, deviation: f32| {
        let scaled = Network::builder(2).standardize(&[0.5, mean], &[1., deviation]);
        scaled.layer(8, Tanh).seed(0).build().unwrap()
    };
    assert!(!with(3., 2.).pack().to_string().contains("standardize"));
    for (mean, deviation) in [(2e6, 1.), (0., 3e37)] {
        let (net, x) = (with(mean, deviation), [[1., mean + deviation]]);
        let wanted = widen(&with(0., 1.).predict(&[[1., 1.]]).unwrap());
        assert_close("outputs", &net.pack().predict(&x).unwrap(), &wanted, 1e-6);
    }
}

#[test]
fn folding_through_a_norm_loses_no_more_digits_than_the_network_does() {
    let builder = Network::<f32>::builder(4).layer(64, Linear);
    let block = builder.residual(|block| block.layer_norm().layer(64, Relu));
    let plain = shaken(block.seed(1).build().unwrap());
    // Inputs far from zero, which the biases take back, and a mean that only the norm takes back.
    for (centre, spread, mean) in [(2000., 1., 0.), (1., 1., 500.), (0., 1e-6, 0.), (0., 1e9, 0.)] {
        let (mut net, first) = (plain.clone(), &plain.layers()[0]);
        let biases = &first.biases() - first.weights().sum_axis(Axis(1)) * centre + mean;
        net.set_biases(0, &biases).unwrap();
        let x = Draw::new(3).matrix::<f32>(200, 4) * spread + centre;
        let wanted = net.cast::<f64>().unwrap().predict(&widen(&x)).unwrap();
        let error = |found: Array2<f32>| (widen(&found) - &wanted).pow2().sum().sqrt();
        let (found, own) = (error(row_by_row(&net.pack(), &x)), error(net.predict(&x).unwrap()));
        assert!(found <= 1.5 * own, "{centre}, {spread}, {mean}: {found} against {own}");
    }
}

#[test]
fn a_threshold_falls_on_the_same_side_as_in_the_network() {
    // Sums of tenths often come to zero, or just beside it, by the order of their terms.
    let tenths = Draw::new(0).matrix::<f32>(40, 30).mapv(|value| (value * 3.).round() / 10.);
    let layer = Layer::from_weights(&tenths, &Array1::zeros(40), Step).unwrap();
    let net = Network::from_layers([layer]).unwrap();
    let x = Draw::new(1).matrix::<f32>(200, 30).mapv(f32::round);
    assert_eq!(row_by_row(&net.pack(), &x), net.predict(&x).unwrap());
    assert_eq!(net.pack().predict(&x).unwrap(), net.predict(&x).unwrap());

    // Nothing of it is folded, so its accumulator meets an activation that is a stage of its own.
    let apart = Network::<f32>::builder(1).layer(3, Linear).layer(9, Linear).activation(Sign);
    let net = apart.seed(0).build().unwrap();
    let (mut accumulator, mut workspace) = (net.pack().accumulator().unwrap(), net.workspace());
    accumulator.add(0).unwrap();
    assert_eq!(
        aview1(accumulator.predict(&mut workspace).unwrap()),
        net.predict(&[[1.]]).unwrap().row(0)
    );
}
