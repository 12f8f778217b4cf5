//! The calls that loops make on one row, and their agreement with those on many.

use feedforward::Activation::*;
use feedforward::ndarray::Axis;
use feedforward::prelude::*;

use crate::common::{DIFFERENTIABLE, Draw, assert_refused, network};

fn noise(rows: usize, columns: usize) -> Array2<f64> {
    Draw::new(0).matrix(rows, columns)
}

/// Rates such as 0.3 leave net inputs within rounding of zero, where the order of a sum decides.
#[test]
fn a_converged_perceptron_predicts_its_own_data() {
    let x = Array2::from_shape_fn((16, 4), |(row, column)| (row >> (3 - column) & 1) as f64);
    let mut converged = 0;
    for (table, rate) in (0..1024).flat_map(|table| [(table, 0.3), (table, 0.01)]) {
        let wanted = Array1::from_shape_fn(16, |row| f64::from(table >> row & 1));
        let mut neuron = Perceptron::new(4);
        let history = PerceptronRule::new(rate).epochs(40).fit(&mut neuron, &x, &wanted).unwrap();
        if history.stop_reason == StopReason::Converged {
            converged += 1;
            assert_eq!(neuron.predict(&x).unwrap(), wanted, "{neuron}");
            let sums = neuron.as_layer().net_inputs(&x).unwrap();
            assert_eq!(sums.column(0).mapv(|sum| f64::from(sum >= 0.)), wanted, "{neuron}");
        }
    }
    assert!(converged > 100, "{converged}");
}

#[test]
fn threshold_layers_and_neurons_of_any_size_follow_the_formula() {
    for inputs in [1, 3, 8, 128, 129, 300] {
        let x = noise(131, inputs);
        for outputs in [1, 2, 9, 128] {
            let layer = Layer::random(inputs, outputs, Sign, Init::Normal(1.), 0).unwrap();
            let sums = x.dot(&layer.weights().t()) + layer.biases();
            assert!(layer.net_inputs(&x).unwrap().abs_diff_eq(&sums, 1e-11));
            assert_eq!(layer.predict(&x).unwrap(), sums.mapv(f64::signum));
            assert_eq!(layer.predict(&noise(0, inputs)).unwrap().dim(), (0, outputs));
        }
        let (mut neuron, row) = (SigmoidNeuron::random(inputs, 0).tanh(), x.row(0).to_vec());
        neuron.set_slope(0.5).unwrap();
        let sum = neuron.weights().dot(&x.row(0)) + neuron.bias();
        assert!((neuron.net_input(&row).unwrap() - sum).abs() < 1e-12);
        assert!((neuron.predict_row(&row).unwrap() - (0.5 * sum).tanh()).abs() < 1e-12);
    }
}

#[test]
fn the_jacobian_holds_each_outputs_input_gradient() {
    let shapes: [&[usize]; 6] =
        [&[1, 1], &[2, 20, 3], &[128, 256, 4], &[3, 128, 5, 2], &[257, 9, 33, 1], &[4, 7, 5]];
    for sizes in shapes {
        for activation in DIFFERENTIABLE.into_iter().filter(|f| !matches!(f, Softmax | LogSoftmax))
        {
            let mut net = network::<f64>(sizes, activation, activation);
            net.set_slopes(0, &noise(1, sizes[1]).row(0)).unwrap();
            let (x, outputs) = (noise(1, sizes[0]), net.outputs());
            let rows = x.broadcast((outputs, sizes[0])).unwrap();
            let wanted = net.input_gradient(&rows, &Array2::eye(outputs)).unwrap();
            let found = net.jacobian(x.as_slice().unwrap()).unwrap();
            assert!(found.abs_diff_eq(&wanted, 1e-11), "{sizes:?} {activation}");
            let narrow = x.row(0).mapv(|x| x as f32).to_vec();
            let found = net.cast::<f32>().unwrap().jacobian(&narrow).unwrap().mapv(f64::from);
            assert!(found.abs_diff_eq(&wanted, 1e-4), "{sizes:?} {activation} in f32");
        }
    }
}

#[test]
fn step_row_is_a_step_on_a_batch_of_one() {
    let (x, y) = (noise(5, 3), noise(5, 2));
    let plain = Backprop::new(Adam::new(0.01)).seed(0);
    for mut trainer in [plain.clone(), plain.clip_gradient(0.1).dropout(0.2)] {
        let mut net = network::<f64>(&[3, 9, 2], Tanh, Linear);
        let (mut twin, mut twins_trainer) = (net.clone(), trainer.clone());
        for (x, y) in x.rows().into_iter().zip(y.rows()) {
            let found = trainer.step_row(&mut net, &x.to_vec(), &y.to_vec());
            let wanted =
                twins_trainer.step(&mut twin, &x.insert_axis(Axis(0)), &y.insert_axis(Axis(0)));
            assert_eq!(found.unwrap(), wanted.unwrap());
        }
        assert_refused(trainer.step_row(&mut net, &[], &[0.; 2]), &["found 0, wanted 3"]);
        assert_refused(trainer.step_row(&mut net, &[0.; 3], &[0.]), &["found 1, wanted 2"]);
        assert_refused(trainer.step_row(&mut net, &[f64::NAN; 3], &[0.; 2]), &["NaN"]);
        assert_eq!(net, twin);
    }
}

#[test]
fn a_threshold_network_breaks_ties_alike_in_a_batch_and_alone() {
    // Tenths do not add up exactly, so many of these net inputs are a rounding error from zero.
    let weights =
        Array2::from_shape_fn((3, 8), |(unit, input)| ((unit + input) % 5) as f64 / 10. - 0.2);
    let first = Layer::from_weights(&weights, &array![0.1, 0., -0.1], Activation::Step).unwrap();
    let second =
        Layer::from_weights(&array![[1., 2., 4.]], &array![0.], Activation::Linear).unwrap();
    let net = Network::from_layers([first, second]).unwrap();
    let x = Array2::from_shape_fn((256, 8), |(row, bit)| (row >> bit & 1) as f64);
    let (batch, mut workspace) = (net.predict(&x).unwrap(), net.workspace());
    for (row, output) in x.rows().into_iter().zip(batch) {
        assert_eq!(net.predict_row(row.as_slice().unwrap(), &mut workspace).unwrap(), [output]);
    }
}
