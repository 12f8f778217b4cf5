//! The perceptron rule, the delta rule and Hebb's rule.

use feedforward::Activation::*;
use feedforward::ndarray::Axis;
use feedforward::prelude::*;

use crate::common::{
    DIFFERENTIABLE, Draw, Real, assert_close, assert_refused, in_both_types, truth_table, widen,
};

in_both_types!(the_delta_rule_is_backpropagation_on_one_layer);

fn mistakes(neuron: &Perceptron, x: &Array2<f64>, y: &Array1<f64>) -> usize {
    neuron.predict(x).unwrap().iter().zip(y).filter(|(found, wanted)| found != wanted).count()
}

#[test]
fn a_perceptron_learns_the_14_separable_gates_and_no_other() {
    for (gate, bipolar) in (0..16).flat_map(|gate| [(gate, false), (gate, true)]) {
        let (mut neuron, off) =
            if bipolar { (Perceptron::new(2).bipolar(), -1.) } else { (Perceptron::new(2), 0.) };
        let (x, y) = (
            truth_table(),
            Array1::from_shape_fn(4, |row| if gate >> row & 1 == 1 { 1. } else { off }),
        );
        let history = PerceptronRule::new(0.5).fit(&mut neuron, &x, &y).unwrap();
        if gate == 0b0110 || gate == 0b1001 {
            assert_eq!((history.stop_reason, history.epochs()), (StopReason::NotConverged, 1000));
            assert!(history.to_string().ends_with("did not converge"));
        } else {
            assert_eq!(
                (history.stop_reason, mistakes(&neuron, &x, &y)),
                (StopReason::Converged, 0)
            );
        }
    }
}

#[test]
fn a_layer_of_perceptrons_learns_as_its_neurons_do_apart() {
    let mut draw = Draw::new(0);
    let x = draw.matrix::<f64>(60, 5);
    let y = Layer::from_weights(&draw.matrix(19, 5), &draw.list(19), Sign)
        .unwrap()
        .predict(&x)
        .unwrap();
    let (mut layer, mut rule) =
        (Layer::new(5, 19, Sign).unwrap(), PerceptronRule::new(0.5).epochs(5));
    rule.fit(&mut layer, &x, &y).unwrap();
    for (weights, y) in layer.augmented(LastColumn::Bias).rows().into_iter().zip(y.columns()) {
        let mut neuron = Perceptron::new(5).bipolar();
        rule.fit(&mut neuron, &x, &y).unwrap();
        assert_eq!(neuron.as_layer().augmented(LastColumn::Bias).row(0), weights);
    }
}

#[test]
fn the_pocket_keeps_the_best_weights_seen() {
    let (x, xor) = (truth_table(), array![0., 1., 1., 0.]);
    let mut neuron = Perceptron::random(2, 1);
    PerceptronRule::new(0.1).pocket().fit(&mut neuron, &x, &xor).unwrap();
    assert_eq!(mistakes(&neuron, &x, &xor), 1);

    // A line separates all but every tenth row.
    for rows in [100, 1000] {
        let x = Draw::new(0).matrix::<f64>(rows, 2);
        let y = Array1::from_shape_fn(rows, |row| {
            f64::from((x[[row, 0]] > x[[row, 1]]) ^ (row % 10 == 9))
        });
        let (mut neuron, mut fewest) = (Perceptron::new(2), rows);
        let mut rule = PerceptronRule::new(0.1).epochs(30).pocket();
        let watch = |epoch: &Epoch<_, Perceptron>| {
            fewest = fewest.min(mistakes(epoch.model, &x, &y));
            Control::Continue
        };
        rule.prepare(&mut neuron, &x, &y).on_epoch(watch).run().unwrap();
        let kept = mistakes(&neuron, &x, &y);
        assert!(
            kept < fewest && kept <= rows * 12 / 100,
            "{kept} of {rows}; at an epoch's end {fewest}"
        );
    }
}

/// On 512 rows the pocket sees the weights after every second one.
#[test]
fn on_many_rows_the_pocket_keeps_each_neurons_first_best_weights() {
    for neurons in [1, 3, 70] {
        let mut draw = Draw::new(0);
        let x = draw.matrix::<f64>(512, 3);
        let y = (x.dot(&draw.matrix(3, neurons)) + draw.matrix::<f64>(512, neurons)).signum();
        let mut layer = Layer::random(3, neurons, Sign, Init::Auto, 0).unwrap();
        layer.set_slopes(&draw.list(neurons)).unwrap();
        let (mut found, mut rule) = (layer.clone(), PerceptronRule::new(0.1).epochs(1));
        rule.clone().pocket().fit(&mut found, &x, &y).unwrap();

        let (mut wanted, mut fewest) = (layer.augmented(LastColumn::Bias), vec![513.; neurons]);
        let mut keep_the_best = |layer: &Layer<f64>| {
            let wrong = (layer.predict(&x).unwrap() - &y).abs().sum_axis(Axis(0)) / 2.;
            for (neuron, weights) in layer.augmented(LastColumn::Bias).outer_iter().enumerate() {
                if wrong[neuron] < fewest[neuron] {
                    fewest[neuron] = wrong[neuron];
                    wanted.row_mut(neuron).assign(&weights);
                }
            }
        };
        keep_the_best(&layer);
        for (x, y) in x.axis_chunks_iter(Axis(0), 2).zip(y.axis_chunks_iter(Axis(0), 2)) {
            rule.fit(&mut layer, &x, &y).unwrap();
            keep_the_best(&layer);
        }
        assert_eq!(found.augmented(LastColumn::Bias), wanted);
    }
}

#[test]
fn a_perceptron_refuses_targets_that_it_cannot_give() {
    let (x, mut rule) = (truth_table::<f64>(), PerceptronRule::new(1.));
    let result = rule.fit(&mut Perceptron::new(2), &x, &array![0., 1., -1., 1.]);
    assert_refused(result, &["row 2", "found -1", "0 or 1"]);
    let result = rule.fit(&mut Perceptron::new(2).bipolar(), &x, &array![1., 0., -1., 1.]);
    assert_refused(result, &["row 1", "found 0", "-1 or 1"]);
}

#[test]
fn each_rule_names_the_one_to_use_instead() {
    let (x, y) = (truth_table::<f64>(), [0, 0, 0, 1]);
    assert_refused(
        PerceptronRule::new(1.).fit(&mut Adaline::new(2), &x, &y),
        &["Linear", "DeltaRule"],
    );
    assert_refused(
        DeltaRule::new(1.).fit(&mut Perceptron::new(2), &x, &y),
        &["Step", "PerceptronRule"],
    );
    let mut softmax = Layer::new(2, 2, Softmax).unwrap();
    assert_refused(DeltaRule::new(1.).fit(&mut softmax, &x, &y), &["Softmax", "Backprop"]);
    assert_refused(
        PerceptronRule::new(1.).fit(&mut McCullochPitts::new(2), &x, &y),
        &["by hand", "Perceptron"],
    );
}

#[test]
fn the_delta_rule_has_the_slope_in_its_derivative() {
    // At zero, y = ½ and f′ = β / 4. So the step is 0.5 · (1 − ½) · 3/4 times the input.
    let mut neuron = SigmoidNeuron::new(2);
    neuron.set_slope(3.).unwrap();
    let history =
        DeltaRule::new(0.5).epochs(1).fit(&mut neuron, &array![[2., -4.]], &array![1.]).unwrap();
    assert_eq!((neuron.weights().to_vec(), neuron.bias()), (vec![0.375, -0.75], 0.1875));
    assert_eq!(history.losses, [0.125]);
}

fn the_delta_rule_is_backpropagation_on_one_layer<T: Real>() {
    let elementwise = DIFFERENTIABLE.into_iter().filter(|f| !matches!(f, Softmax | LogSoftmax));
    let shapes = [(3, 1, 1), (33, 2, 4), (2, 17, 1), (7, 5, 11), (17, 16, 3)];
    for (activation, (inputs, outputs, batch_size)) in
        elementwise.flat_map(|f| shapes.map(|shape| (f, shape)))
    {
        let mut draw = Draw::new(0);
        let (x, y) = (draw.matrix::<T>(11, inputs), draw.matrix::<T>(11, outputs));
        let mut layer = Layer::random(inputs, outputs, activation, Init::Uniform(0.3), 1).unwrap();
        if outputs > 2 {
            layer.set_slopes(&(draw.list::<T>(outputs) + T::one())).unwrap();
            layer
                .set_connections(&draw.matrix::<f64>(outputs, inputs).mapv(|lot| lot > -0.5))
                .unwrap();
        }
        let mut net = Network::from_layers([layer.clone()]).unwrap();
        let mut rule = DeltaRule::new(0.05).batch_size(batch_size).epochs(3);
        let mut backprop =
            Backprop::new(Sgd::new(0.05)).batch_size(batch_size).epochs(3).shuffle(false);
        let (found, wanted) =
            (rule.fit(&mut layer, &x, &y).unwrap(), backprop.fit(&mut net, &x, &y).unwrap());
        assert_close("losses", &found.losses, &wanted.losses, T::TOLERANCE);
        let [found, wanted] =
            [&layer, &net.layers()[0]].map(|layer| widen(&layer.augmented(LastColumn::Bias)));
        assert_close(&format!("{layer}"), &found, &wanted, T::TOLERANCE);
    }
}

#[test]
fn a_full_batch_adaline_diverges_above_the_rate_that_theory_gives() {
    // The inputs' correlation matrix, with the constant input, is diag(4, 1): the limit is 2 / 4.
    let (x, y) = (array![[2.], [-2.]], array![3., -1.]);
    let run = |rate, epochs| {
        let mut neuron = Adaline::<f64>::new(1);
        (DeltaRule::new(rate).full_batch().epochs(epochs).fit(&mut neuron, &x, &y), neuron)
    };
    assert_close(
        "weights",
        &run(0.49, 1000).1.as_layer().augmented(LastColumn::Bias),
        &[1., 1.],
        1e-12,
    );
    assert_eq!(run(0.51, 100).0.unwrap().stop_reason, StopReason::Worsened);
    let (result, neuron) = run(5., 1000);
    assert_refused(result, &["diverged", "lower the learning rate"]);
    assert!(neuron.weights()[0].is_finite());
}

fn hebbian(activation: Activation) -> Hebbian {
    let mut neuron = Hebbian::new(2).with_activation(activation).unwrap();
    neuron.set_weights(&array![1., -0.5]).unwrap();
    neuron.set_bias(0.5).unwrap();
    neuron
}

#[test]
fn one_step_of_each_form_of_hebbs_rule() {
    // The net input is 1 − 2 + 0.5 = −0.5, and −1 without the bias.
    let (x, rule) = (array![[1., 4.]], HebbRule::new(0.5));
    let y = 1. / (1. + 0.5f64.exp());
    let cases = [
        (rule.clone(), Sign, [0.5, -2.5, 0.]),
        (rule.clone(), Step, [1., -0.5, 0.5]),
        (rule.clone(), Linear, [0.75, -1.5, 0.25]),
        (rule.clone(), Sigmoid, [1. + 0.5 * y, -0.5 + 2. * y, 0.5 + 0.5 * y]),
        (rule.clone().forgetting(0.25), Sign, [0.25, -2.375, -0.125]),
        (rule.clone().forgetting(0.25).fixed_threshold(), Sign, [0.25, -2.375, 0.5]),
        (rule.clone().oja(), Sign, [0., -2.25, 0.5]),
    ];
    for (mut rule, activation, wanted) in cases {
        let mut neuron = hebbian(activation);
        rule.fit(&mut neuron, &x).unwrap();
        assert_close(
            &format!("{rule:?}"),
            &neuron.as_layer().augmented(LastColumn::Bias),
            &wanted,
            1e-15,
        );
    }

    let mut neuron = hebbian(Sign);
    rule.clone().fit_with_teacher(&mut neuron, &x, &array![3.]).unwrap();
    assert_eq!((neuron.weights().to_vec(), neuron.bias()), (vec![2.5, 5.5], 2.));
    assert_refused(rule.oja().fit_with_teacher(&mut neuron, &x, &array![3.]), &["Oja", "teacher"]);
}

#[test]
fn forgetting_bounds_the_weights_that_would_overflow_without_it() {
    let (x, mut neuron) = (array![[1., -4.]], hebbian(Sign));
    HebbRule::new(0.5).forgetting(0.1).epochs(500).fit(&mut neuron, &x).unwrap();
    assert_close("η x / γ", neuron.weights(), &[5., -20.], 1e-12);

    let mut neuron = hebbian(Linear);
    assert_refused(HebbRule::new(0.5).epochs(1000).fit(&mut neuron, &x), &["diverged"]);
    assert!(neuron.weights().iter().all(|weight| weight.is_finite()));
}

#[test]
fn ojas_rule_finds_the_first_principal_component() {
    // Three perpendicular unit vectors, and independent spreads of 3, 1 and 0.5 along them.
    let axes = array![[2., 3., 6.], [3., -6., 2.], [6., 2., -3.]] / 7.;
    let x = (Draw::new(0).matrix::<f64>(4000, 3) * array![3., 1., 0.5]).dot(&axes);
    let mut neuron = Hebbian::random(3, 0);
    HebbRule::new(0.0005)
        .oja()
        .epochs(5)
        .fit(&mut neuron, &(&x - x.mean_axis(Axis(0)).unwrap()))
        .unwrap();
    assert_close("w along each axis", &axes.dot(&neuron.weights()).abs(), &[1., 0., 0.], 0.02);
}
