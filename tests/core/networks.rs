//! Layers and networks, untrained.

use feedforward::Activation::*;
use feedforward::prelude::*;

use crate::common::{
    DIFFERENTIABLE, Draw, against_zero, assert_close, assert_refused, bare, endings, network,
    truth_table,
};

/// 2-2-1 with the parameters 1 to 9.
fn counted() -> Network<f64> {
    let mut net = network(&[2, 2, 1], Relu, Linear);
    net.set_parameters(&Array1::range(1., 10., 1.)).unwrap();
    net
}

#[test]
fn flat_parameters_go_row_by_row_and_then_biases() {
    let net = counted();
    let [first, second] = net.layers() else { panic!("two layers were asked for") };
    assert_eq!(
        (first.weights(), first.biases()),
        (array![[1., 2.], [3., 4.]].view(), array![5., 6.].view())
    );
    assert_eq!(first.augmented(LastColumn::Bias), array![[1., 2., 5.], [3., 4., 6.]]);
    assert_eq!(second.augmented(LastColumn::Threshold), array![[7., 8., -9.]]);
    assert_eq!(net.parameters(), Array1::range(1., 10., 1.));
    assert_eq!(net.predict(&array![[1., -1.]]).unwrap(), array![[7. * 4. + 8. * 5. + 9.]]);
}

#[test]
fn threshold_layers_set_by_hand_compute_xor() {
    let gates =
        |matrix: Array2<f32>| Layer::from_augmented(&matrix, LastColumn::Threshold, Step).unwrap();
    let layers = [gates(array![[1., 1., 1.], [1., 1., 2.]]), gates(array![[1., -1., 1.]])];
    assert_eq!(
        Network::<f32>::from_layers(layers).unwrap().classify(&truth_table()).unwrap(),
        [0, 1, 1, 0]
    );
}

#[test]
fn a_summary_lists_the_layers() {
    let wanted = "layer   inputs  outputs  parameters  activation
    0        2        2           6  Relu
    1        2        1           3  Linear
9 parameters in f64";
    assert_eq!(counted().to_string(), wanted);
}

#[test]
fn a_trace_prints_a_hand_calculation() {
    let mut net = counted();
    net.set_slopes(0, &array![0.5, 1.]).unwrap();
    let trace = net.trace(&array![[1., -2.5]], &array![14.5], Loss::HalfSquaredError).unwrap();
    let wanted = "row  layer  neuron   net input      output       error       delta
  0      0       0        1.00        0.50       14.00        7.00
  0      0       1       -1.00        0.00       16.00        0.00
  0      1       0       12.50       12.50        2.00        2.00
loss 2.00";
    assert_eq!(format!("{trace:.2}"), wanted);
}

#[test]
fn a_traces_output_errors_lead_to_the_gradient() {
    let mut draw = Draw::new(0);
    let (x, y) = (draw.matrix::<f64>(5, 2), draw.matrix::<f64>(5, 3).abs());
    for (output, loss) in endings() {
        let net = network(&[2, 3, 3], Tanh, output);
        let errors = &net.trace(&x, &y, loss).unwrap().layers[1].errors;
        let (found, wanted) =
            (net.backward(&x, &(errors / -5.)).unwrap(), net.gradient(&x, &y, loss).unwrap().1);
        assert_close(&format!("{output} under {loss}"), &found, &wanted, 1e-12);
    }
}

/// Central differences by each value of `at`, `[results, values]`.
fn differences(at: &Array1<f64>, mut f: impl FnMut(&Array1<f64>) -> Vec<f64>) -> Array2<f64> {
    let mut slopes = Array2::zeros((f(at).len(), at.len()));
    for (mut column, step) in
        slopes.columns_mut().into_iter().zip((Array2::<f64>::eye(at.len()) * 1e-6).rows())
    {
        column.assign(&((Array1::from(f(&(at + &step))) - Array1::from(f(&(at - &step)))) / 2e-6));
    }
    slopes
}

#[test]
fn the_gradient_is_that_of_the_reported_loss() {
    let mut draw = Draw::new(0);
    let (x, y) = (draw.matrix::<f64>(5, 2), draw.matrix::<f64>(5, 3).abs());
    for ((output, loss), hidden) in endings().zip(DIFFERENTIABLE.into_iter().cycle()) {
        let (mut net, what) =
            (network(&[2, 3, 3], hidden, output), format!("{hidden}, {output}, {loss}"));
        let parameters = draw.list(21);
        net.set_parameters(&parameters).unwrap();
        assert!(net.check_gradient(&x, &y, loss).unwrap() < 1e-7, "{what}");
        let gradient = net.gradient(&x, &y, loss).unwrap().1;
        let wanted = differences(&parameters, |parameters| {
            net.set_parameters(parameters).unwrap();
            vec![net.loss(&x, &y, loss).unwrap()]
        });
        assert_close(&what, &gradient, &wanted, 1e-7);
    }
}

#[test]
fn the_gradient_check_sees_a_kink() {
    // At 0, Relu's derivative counts as 0, while the loss falls by ½ on average around it.
    let gap = bare::<f32>(Relu).check_gradient(&array![[0.]], &array![1.], Loss::HalfSquaredError);
    assert_close("the gap", &[gap.unwrap()], &[0.5], 1e-5);
}

#[test]
fn the_jacobian_is_outputs_by_inputs() {
    for activation in DIFFERENTIABLE {
        let (net, x) = (network::<f64>(&[4, 9, 3], activation, activation), Draw::new(0).list(4));
        let mut workspace = net.workspace();
        let wanted =
            differences(&x, |x| net.predict_row(&x.to_vec(), &mut workspace).unwrap().to_vec());
        let found = net.jacobian(&x.to_vec()).unwrap();
        assert_eq!(found.dim(), (3, 4));
        assert_close(&activation.to_string(), &found, &wanted, 1e-7);
    }
}

#[test]
fn classes_are_the_largest_output_or_the_upper_half_of_one() {
    let x = array![[-0.1], [0.], [0.1]];
    assert_eq!(against_zero(Softmax).classify(&x).unwrap(), [1, 0, 0]);
    for activation in [Sigmoid, Tanh, Linear, Step, Sign] {
        assert_eq!(bare(activation).classify(&x).unwrap(), [0, 1, 1], "{activation}");
    }
    for activation in [Relu, Softplus] {
        assert_eq!(
            bare(activation).classify(&array![[-2.], [1.]]).unwrap(),
            [0, 1],
            "{activation}"
        );
    }
    assert_refused(against_zero(Softmax).classify(&array![[0.], [f32::NAN]]), &["row 1", "NaN"]);
}

#[test]
fn no_rows_give_no_predictions() {
    assert_eq!(counted().predict(&Array2::zeros((0, 2))).unwrap().dim(), (0, 1));
}

#[test]
fn a_workspace_outlives_changes_and_serves_smaller_networks() {
    let (mut net, large) = (counted(), network::<f64>(&[2, 500, 1], Tanh, Tanh));
    let (mut own, mut shared) = (net.workspace(), large.workspace());
    large.predict_row(&[f64::NAN; 2], &mut shared).unwrap();
    net.set_biases(1, &array![-68.]).unwrap();
    assert_eq!(net.predict_row(&[1., -1.], &mut own).unwrap(), [0.]);
    assert_eq!(net.predict_row(&[1., -1.], &mut shared).unwrap(), [0.]);
    assert_refused(large.predict_row(&[0., 0.], &mut own), &["workspace", "smaller"]);
}

#[test]
fn a_removed_connection_stays_at_zero_under_every_setter() {
    let mut layer = Layer::from_weights(&array![[1., 2.]], &array![3.], Linear).unwrap();
    layer.set_connections(&array![[true, false]]).unwrap();
    layer.set_weights(&array![[4., 5.]]).unwrap();
    assert_eq!(layer.weights(), array![[4., 0.]]);
    let mut net = Network::from_layers([layer]).unwrap().cast::<f32>().unwrap();
    net.set_parameters(&array![6., 7., 8.]).unwrap();
    assert_eq!(net.parameters(), array![6., 0., 8.]);
}

#[test]
fn casting_keeps_everything_that_fits() {
    let mut net = counted();
    net.set_slopes(0, &array![0.5, 2.]).unwrap();
    assert_eq!(net.cast::<f32>().unwrap().cast::<f64>().unwrap(), net);
    net.set_biases(1, &array![1e300]).unwrap();
    assert_refused(net.cast::<f32>(), &["biases", "finite"]);
}

fn by_hand(weights: [f64; 2], bias: f64) -> Network<f64> {
    let layer = Layer::from_weights(&array![weights], &array![bias], Linear).unwrap();
    Network::from_layers([layer]).unwrap()
}

#[test]
fn a_target_network_moves_part_of_the_way() {
    let (mut target, online) = (by_hand([0., 8.], f64::MAX), by_hand([4., -8.], f64::MAX));
    target.move_towards(&online, 0.25).unwrap();
    assert_eq!(target, by_hand([1., 4.], f64::MAX));

    for share in [-0.1, 1.1, f64::NAN] {
        assert_refused(target.move_towards(&online, share), &["from 0 to 1"]);
    }
    for sizes in [&[3, 1][..], &[2, 2], &[2, 1, 1]] {
        assert_refused(target.move_towards(&network(sizes, Tanh, Tanh), 0.5), &["wanted"]);
    }
    assert_eq!(target, by_hand([1., 4.], f64::MAX));

    target.remove_connection(0, 0, 1).unwrap();
    target.move_towards(&online, 1.).unwrap();
    assert_eq!(target.parameters(), array![4., 0., f64::MAX]);
}

#[test]
fn the_alternate_form_prints_the_weights() {
    let net = by_hand([0.5, -2.], 1.);
    let layer = "2 -> 1 Linear, 3 parameters\n  neuron 0: weights [0.5, -2.0], bias 1.0";
    assert_eq!(format!("{:#.1}", net.layers()[0]), layer);
    assert_eq!(format!("{net:#.1}"), format!("{net}\nlayer 0: {layer}"));
}
