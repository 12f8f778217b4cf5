//! Bad data and impossible networks get a clear error, and change nothing.

use feedforward::Activation::*;
use feedforward::ndarray::s;
use feedforward::prelude::*;

use crate::common::{assert_refused, network, truth_table};

/// Asserts that every call that takes inputs and targets refuses these.
#[track_caller]
fn assert_refused_everywhere<Y>(x: &Array2<f64>, y: &Y, words: &[&str])
where
    for<'a> &'a Y: Into<feedforward::Targets<'a, f64>>,
{
    let start = (network(&[2, 3, 2], Tanh, Sigmoid), Backprop::new(Adam::new(0.1)));
    let ((mut net, mut trainer), loss) = (start.clone(), Loss::MeanSquaredError);
    assert_refused(net.loss(x, y, loss), words);
    assert_refused(net.gradient(x, y, loss), words);
    assert_refused(net.trace(x, y, loss), words);
    assert_refused(net.check_gradient(x, y, loss), words);
    assert_refused(trainer.fit(&mut net, x, y), words);
    assert_refused(trainer.step(&mut net, x, y), words);
    let result = trainer.prepare(&mut net, &truth_table(), &[0, 1, 1, 0]).validation(x, y).run();
    assert_refused(result, &[&["validation data"], words].concat());
    assert_eq!((net, trainer), start);

    let start = [Step, Linear].map(|f| Layer::random(2, 2, f, Init::Auto, 0).unwrap());
    let [mut threshold, mut linear] = start.clone();
    assert_refused(PerceptronRule::new(0.1).fit(&mut threshold, x, y), words);
    assert_refused(DeltaRule::new(0.1).fit(&mut linear, x, y), words);
    assert_refused(HebbRule::new(0.1).fit_with_teacher(&mut linear, x, y), words);
    assert_eq!([threshold, linear], start);
}

#[test]
fn wrong_shapes() {
    let (good, ones) = (truth_table::<f64>(), |shape| Array2::<f64>::ones(shape));
    assert_refused_everywhere(&ones((4, 3)), &good, &["input columns", "found 3", "wanted 2"]);
    assert_refused_everywhere(&good, &ones((3, 2)), &["target rows", "found 3", "wanted 4"]);
    assert_refused_everywhere(&good, &ones((4, 5)), &["target columns", "found 5", "wanted 2"]);
    assert_refused_everywhere(
        &good,
        &Array1::<f64>::ones(4),
        &["target columns", "found 1", "wanted 2"],
    );
    assert_refused_everywhere(&good, &[0, 1], &["labels", "found 2", "wanted 4"]);

    let net = network(&[2, 3, 2], Tanh, Sigmoid);
    assert_refused(net.predict(&ones((4, 3))), &["found 3", "wanted 2"]);
    assert_refused(net.predict_row(&[1.], &mut net.workspace()), &["found 1", "wanted 2"]);
    assert_refused(net.jacobian(&[1.]), &["found 1", "wanted 2"]);
    assert_refused(net.backward(&good, &ones((4, 1))), &["columns", "found 1", "wanted 2"]);
    assert_refused(net.input_gradient(&good, &ones((5, 2))), &["rows", "found 5", "wanted 4"]);
}

#[test]
fn empty_data() {
    assert_refused_everywhere(&Array2::zeros((0, 2)), &Array2::<f64>::zeros((0, 2)), &["no rows"]);
    assert_refused_everywhere(&Array2::zeros((4, 0)), &[0; 4], &["found 0", "wanted 2"]);
}

#[test]
fn a_nan_is_found_wherever_the_data_starts_in_a_cache_line() {
    let (mut net, y) = (network::<f32>(&[1, 1], Linear, Linear), vec![0; 5000]);
    for start in 0..16 {
        for row in (0..20).chain(2480..2520).chain(4950..5000) {
            let mut values = Array2::zeros((start + 5000, 1));
            values[[start + row, 0]] = f32::NAN;
            let x = values.slice(s![start.., ..]);
            let error = Backprop::new(Sgd::new(0.1)).fit(&mut net, &x, &y).unwrap_err();
            assert!(error.to_string().contains(&format!("row {row}")), "{error}");
        }
    }
}

#[test]
fn values_that_are_not_finite() {
    for (value, text) in
        [(f64::NAN, "found NaN"), (f64::INFINITY, "found inf"), (f64::NEG_INFINITY, "found -inf")]
    {
        let (good, mut bad) = (truth_table::<f64>(), truth_table::<f64>());
        bad[[3, 1]] = value;
        assert_refused_everywhere(&bad, &good, &["inputs at row 3, column 1", text]);
        assert_refused_everywhere(&good, &bad, &["targets at row 3, column 1", text]);
        assert_refused(
            HebbRule::new(0.1).fit(&mut Hebbian::new(2), &bad),
            &["row 3, column 1", text],
        );
    }
}

#[test]
fn a_nan_is_found_at_every_place() {
    let net = network::<f32>(&[1, 1], Linear, Linear);
    for (rows, row) in (1..150).flat_map(|rows| (0..rows).map(move |row| (rows, row))) {
        let mut x = Array2::from_elem((rows, 1), f32::MAX);
        x[[row, 0]] = f32::NAN;
        assert_refused(
            net.loss(&x, &vec![0; rows], Loss::MeanSquaredError),
            &[&format!("row {row},")],
        );
    }
}

#[test]
fn labels_and_probabilities_out_of_range() {
    let x = truth_table::<f64>();
    assert_refused_everywhere(&x, &[0, 1, 2, 0], &["labels at row 2", "found 2", "below 2"]);
    assert_refused_everywhere(&x, &array![0, usize::MAX, 0, 0], &["labels at row 1"]);
    for loss in [Loss::CrossEntropy, Loss::BinaryCrossEntropy] {
        let net = network(&[2, 2], Linear, Linear);
        assert_refused(
            net.loss(&x, &(&x * 2.), loss),
            &["row 1, column 1", "found 2", "from 0 to 1"],
        );
        assert_refused(
            net.loss(&x, &(&x - 1.), loss),
            &["row 0, column 0", "found -1", "from 0 to 1"],
        );
    }
}

#[test]
fn sample_weights() {
    let cases: [(_, &[&str]); 4] = [
        (array![1., 1.], &["sample weights", "found 2", "wanted 4"]),
        (array![1., -1., 1., 1.], &["sample weights at row 1", "found -1"]),
        (array![1., 1., f32::NAN, 1.], &["sample weights at row 2", "NaN"]),
        (array![0., 0., 0., 0.], &["sample weights", "above 0"]),
    ];
    for (weights, words) in cases {
        let start = (network(&[2, 1], Linear, Sigmoid), Backprop::new(Adam::new(0.1)));
        let ((mut net, mut trainer), x) = (start.clone(), truth_table());
        assert_refused(
            trainer.prepare(&mut net, &x, &[0, 1, 1, 0]).sample_weights(&weights).run(),
            words,
        );
        assert_eq!((net, trainer), start);
    }
}

#[test]
fn weights_set_by_hand() {
    let start = network::<f64>(&[2, 3, 1], Tanh, Linear);
    let (mut net, mut flat) = (start.clone(), Array1::ones(13));
    assert_refused(
        net.set_parameters(&flat.slice(s![1..])),
        &["parameters", "found 12", "wanted 13"],
    );
    flat[12] = f64::NAN;
    assert_refused(net.set_parameters(&flat), &["parameters at row 12", "NaN"]);
    assert_refused(
        net.set_weights(0, &Array2::ones((2, 3))),
        &["rows of weights", "found 2", "wanted 3"],
    );
    assert_refused(net.set_weights(1, &array![[1., 1., f64::INFINITY]]), &["column 2", "inf"]);
    assert_refused(net.set_biases(0, &array![1.]), &["biases", "found 1", "wanted 3"]);
    assert_refused(net.set_slopes(1, &array![f64::NAN]), &["slopes", "NaN"]);
    assert_refused(net.set_biases(2, &array![1.]), &["layer", "found 2", "below 2"]);
    assert_eq!(net, start);
}

#[test]
fn impossible_networks() {
    let builder = Network::<f32>::builder;
    assert_refused(builder(2).build(), &["no layers"]);
    assert_refused(builder(0).layer(1, Tanh).build(), &["number of inputs", "found 0"]);
    assert_refused(
        builder(2).layer(0, Tanh).layer(1, Tanh).build(),
        &["number of neurons", "found 0"],
    );
    assert_refused(builder(2).layer(1, Softmax).build(), &["Softmax of one unit", "Sigmoid"]);
    assert_refused(builder(2).layer(1, LeakyRelu(f64::NAN)).build(), &["LeakyRelu slope", "NaN"]);
    assert_refused(builder(2).layer(1, Elu(1e300)).build(), &["Elu alpha"]);
    assert_refused(builder(2).layer(1, Tanh).init(Init::Normal(-1.)).build(), &["spread", "-1"]);
    let layers =
        [(2, 3), (4, 1)].map(|(inputs, outputs)| Layer::<f32>::new(inputs, outputs, Tanh).unwrap());
    assert_refused(
        Network::from_layers(layers),
        &["layer 1 has 4 inputs", "layer 0 has 3 outputs"],
    );
}

#[test]
fn networks_and_results_too_large_to_allocate() {
    for size in [1 << 26, 1 << 31, 1 << 32, usize::MAX] {
        assert_refused(Network::<f32>::builder(size).layer(size, Tanh).build(), &["too large"]);
        assert_refused(Layer::<f64>::new(size, size, Tanh), &["too large"]);
    }
    let (net, one) = (network::<f32>(&[1, 64], Tanh, Tanh), array![1.]);
    for rows in [1 << 50, 1 << 62] {
        assert_refused(net.predict(&one.broadcast((rows, 1)).unwrap()), &["too large"]);
    }
}
