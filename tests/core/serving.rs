//! What quantising costs on real and on awkward data, and what a packed network refuses.

use feedforward::Activation::*;
use feedforward::metrics::accuracy;
use feedforward::prelude::*;

use crate::backprop::digits;
use crate::common::*;

/// For each output, the sum of its squared errors and that of its squares.
fn squares<T: Real>(packed: &Packed<T>, net: &Network<T>, x: &Array2<T>) -> [Array1<f64>; 2] {
    let (found, wanted) = (widen(&packed.predict(x).unwrap()), widen(&net.predict(x).unwrap()));
    [found - &wanted, wanted].map(|values| values.pow2().sum_axis(Axis(0)))
}

#[test]
fn the_digits_keep_their_accuracy() {
    let all = digits::Digits::load();
    let (training, mut net) = (all.split().0, network::<f32>(&[64, 64, 10], Relu, Softmax));
    let mut trainer = Backprop::new(Adam::new(0.01)).epochs(5).seed(0);
    trainer.fit(&mut net, &training.pixels, &training.labels).unwrap();
    let small = net.quantize(&training.pixels).unwrap();
    let [before, after] = [net.classify(&all.pixels), small.classify(&all.pixels)]
        .map(|classes| accuracy(&all.labels, &classes.unwrap()).unwrap());
    assert!(before > 0.95 && after >= before - 0.003, "from {before} to {after}");
}

#[test]
fn the_reported_error_is_that_on_the_typical_rows() {
    let (net, x) = (network::<f64>(&[6, 30, 2], Tanh, Linear), Draw::new(0).matrix(50, 6));
    let packed = net.quantize(&x).unwrap();
    let (error, wanted) = (packed.quantization_error().unwrap(), net.predict(&x).unwrap());
    let gaps = (packed.predict(&x).unwrap() - &wanted).abs();
    let largest = |values: Array2<f64>| values.into_iter().fold(0., f64::max);
    let differences = |output| &wanted.column(output).insert_axis(Axis(1)) - &wanted.column(output);
    let expected = [
        gaps.pow2().mean().unwrap().sqrt(),
        wanted.var_axis(Axis(0), 0.).mean().unwrap().sqrt(),
        largest(gaps),
        largest(differences(0)).max(largest(differences(1))),
    ];
    assert_close(
        "report",
        &[error.rms, error.deviation, error.largest, error.range],
        &expected,
        1e-12,
    );
    assert!(error.rms > 0. && packed.to_string().ends_with(&error.to_string()));
    assert_eq!(net.pack().quantization_error(), None);
}

#[test]
fn a_few_typical_rows_do_not_understate_the_error() {
    let (net, mut draw) = (network::<f32>(&[6, 64, 64, 1], Relu, Linear), Draw::new(0));
    let fresh = draw.matrix::<f32>(300, 6);
    for (distinct, copies) in [(8, 1), (8, 40), (12, 1), (20, 1)] {
        // So few rows give a noisy estimate, so several draws are pooled.
        let (mut reported, mut met) = (0., 0.);
        for _ in 0..10 {
            let picks = Vec::from_iter((0..distinct * copies).map(|row| row / copies));
            let typical = draw.matrix::<f32>(distinct, 6).select(Axis(0), &picks);
            let packed = net.quantize(&typical).unwrap();
            reported += packed.quantization_error().unwrap().rms;
            met += (squares(&packed, &net, &fresh)[0][0] / 300.).sqrt();
        }
        assert!((0.8..1.5).contains(&(reported / met)), "{distinct}: {reported} against {met}");
    }
}

#[test]
fn rows_outside_the_typical_range_do_not_saturate() {
    let (net, mut draw) = (network::<f32>(&[12, 64, 32, 3], Relu, Linear), Draw::new(0));
    let mut typical = draw.matrix::<f32>(200, 12).abs();
    typical.column_mut(5).fill(0.);
    let (packed, x) = (net.quantize(&typical).unwrap(), draw.matrix::<f32>(100, 12));
    // Of the other sign, in a column that never varied, and of any size.
    let mut spiked = x.clone();
    spiked.column_mut(5).mapv_inplace(|value| value * 1000.);
    for x in [&x * 10., &x * 1e20, spiked, x] {
        let [errors, outputs] = squares(&packed, &net, &x);
        let error = (errors.sum() / outputs.sum()).sqrt();
        assert!(error < 0.05, "{error} for {}", x.row(0));
    }
    assert!(packed.predict(&[[f32::INFINITY; 12]]).unwrap().iter().all(|y| y.is_nan()));
}

#[test]
fn unscaled_columns_and_outliers_cost_no_digits() {
    let (means, deviations) = (array![1.7e9, 2020., 0., -3e-6], array![1e3, 5., 1e8, 1e-7]);
    let scaled = Network::<f64>::builder(4).standardize(&means, &deviations).layer(64, Tanh);
    let outputs_of_any_size = scaled.layer(2, Linear).standardize(&[0., 0.], &[1e-6, 1e4]);
    let net = outputs_of_any_size.seed(0).build().unwrap();
    let x = Draw::new(0).matrix::<f64>(300, 4) * &deviations + &means;
    let mut typical = x.clone();
    (typical[[0, 1]], typical[[9, 3]]) = (1e9, -1e6);
    let [errors, outputs] = squares(&net.quantize(&typical).unwrap(), &net, &x);
    let shares = (errors / outputs).sqrt();
    assert!(shares.iter().all(|&share| share < 0.02), "{shares}");
}

#[test]
fn a_network_that_magnifies_errors_gets_finer_inputs() {
    // The output is a small difference of two inputs that move together.
    let layer = Layer::from_weights(&array![[1., -1.]], &array![0.], Linear).unwrap();
    let (net, mut x) = (Network::from_layers([layer]).unwrap(), Draw::new(0).matrix::<f32>(100, 2));
    assert!(net.quantize(&x).unwrap().to_string().contains(" 8-bit inputs"));
    x.rows_mut().into_iter().for_each(|mut row| row[1] = row[0] + row[1] / 20.);
    assert!(net.quantize(&x).unwrap().to_string().contains(" 14-bit inputs"));
}

#[test]
fn threads_share_a_packed_network_and_change_no_bits() {
    let (net, x) = (network::<f32>(&[200, 200, 3], Relu, Linear), Draw::new(0).matrix(1001, 200));
    let packed = net.quantize(&x).unwrap();
    let [alone, shared] = [1, 3].map(|threads| on_threads(threads, || packed.predict(&x).unwrap()));
    assert_eq!(alone, shared);
}

#[test]
fn bad_input_is_refused() {
    let net = network::<f32>(&[2, 4, 1], Relu, Linear);
    assert_refused(net.quantize(&Array2::zeros((0, 2))), &["no rows"]);
    assert_refused(net.quantize(&[[1., 2., 3.]]), &["found 3, wanted 2"]);
    assert_refused(net.quantize(&[[1., f32::NAN]]), &["row 0, column 1", "finite"]);
    assert_refused(bare::<f32>(Exp).quantize(&[[1000.]]), &["outputs for the typical rows"]);
    let copies = Array2::from_shape_fn((50, 2), |(row, _)| (row % 7) as f32);
    assert_refused(net.quantize(&copies), &["distinct", "found 7, wanted at least 8"]);
    assert_refused(net.quantize(&sparse(&copies)), &["distinct", "found 7, wanted at least 8"]);
    for packed in [net.pack(), net.quantize(&Draw::new(0).matrix(8, 2)).unwrap()] {
        let mut workspace = packed.workspace();
        assert_refused(packed.predict(&[[1.]]), &["found 1, wanted 2"]);
        assert_refused(packed.predict_row(&[1.], &mut workspace), &["found 1, wanted 2"]);
        let too_long = packed.predict_into(&[[1., 2.]], &mut Array2::zeros((2, 1)), &mut workspace);
        assert_refused(too_long, &["found 2, wanted 1"]);
        assert_eq!(packed.predict(&Array2::zeros((0, 2))).unwrap().dim(), (0, 1));
        assert_refused(packed.accumulator().unwrap().add(2), &["found 2", "below 2"]);
    }
    let normed = Network::<f32>::builder(2).layer_norm().layer(1, Linear).build().unwrap();
    assert_refused(normed.pack().accumulator(), &["first stage"]);
}

#[test]
fn an_accumulator_says_when_it_is_too_full_and_recovers() {
    let packed = bare::<f32>(Linear).quantize(&Draw::new(0).matrix(8, 1)).unwrap();
    let (mut accumulator, mut workspace) = (packed.accumulator().unwrap(), packed.workspace());
    (0..5000).for_each(|_| accumulator.add(0).unwrap());
    assert_refused(accumulator.predict(&mut workspace), &["too many inputs"]);
    (0..1000).for_each(|_| accumulator.remove(0).unwrap());
    assert_close("sum", accumulator.predict(&mut workspace).unwrap(), &[4000.], 1e-6);
}
