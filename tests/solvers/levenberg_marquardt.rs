solver_tests!(LevenbergMarquardt, LevenbergMarquardt::new(), |solver: LevenbergMarquardt, seed| {
    solver.bayesian_regularization(seed % 2 == 1)
});

/// Only with the right derivatives does the error fall to rounding within a few epochs.
#[test]
fn recovers_a_nearby_network_through_every_kind_of_layer() {
    use Activation::{Gelu, Linear, LogSoftmax, Sigmoid, Sine, Softmax, Tanh};
    for (hidden, output) in
        [(Tanh, Linear), (Gelu, Softmax), (Softmax, Sigmoid), (Sine, LogSoftmax)]
    {
        let builder = Network::<f64>::builder(3).layer(4, hidden).layer(3, Tanh).layer(3, output);
        let mut net = builder.seed(2).build().unwrap();
        net.set_slopes(1, &array![0.5, 2., -1.]).unwrap();
        // More than one shard, with a ragged last block.
        let x = noise(1100, 3, 0) * 2.;
        let y = net.predict(&x).unwrap();
        let nudge = noise(1, net.parameter_count(), 1).remove_axis(Axis(0)) * 0.01;
        net.set_parameters(&(net.parameters() + nudge)).unwrap();
        let history = solver().epochs(60).target_loss(1e-18).fit(&mut net, &x, &y).unwrap();
        assert_eq!(history.stop_reason, StopReason::TargetLoss, "{hidden} {output}: {history}");
    }
}

#[test]
fn f32_fits_several_outputs_precisely() {
    let (x, y) = waves(200, 0);
    let (x, y) = (x.mapv(|x| x as f32), y.mapv(|y| y as f32));
    let mut net = tanh_net::<f32>(2, 12, 2);
    solver().epochs(200).target_loss(1e-8).fit(&mut net, &x, &y).unwrap();
    assert!(net.loss(&x, &y, Loss::MeanSquaredError).unwrap() < 1.01e-8);
}

#[test]
fn inputs_of_very_different_scales_fit_in_f32() {
    let x = (noise(50, 2, 0) * array![1e6, 1.]).mapv(|x| x as f32);
    let (y, mut net) = (x.dot(&array![1e-6, 2.]), linear_net::<f32>(2));
    solver().fit(&mut net, &x, &y).unwrap();
    assert_abs_diff_eq!(net.parameters() * array![1e6, 1., 1.], array![1., 2., 0.], epsilon = 1e-4);
}

#[test]
fn a_million_parameters_are_refused_unless_few_are_connected() {
    let (x, y) = (noise(2, 9999, 0), noise(2, 100, 1));
    let mut layer = Layer::<f64>::new(9999, 100, Activation::Linear).unwrap();
    let mut net = Network::from_layers([layer.clone()]).unwrap();
    let error = solver().fit(&mut net, &x, &y).unwrap_err();
    assert!(matches!(error, Error::TooLarge(_)));
    let words =
        "matrix for 1000000 parameters and 200 residuals (the limit is 8192 of one or the other";
    assert!(error.to_string().contains(words), "{error}");

    layer.set_connections(&Array2::from_shape_fn((100, 9999), |(to, from)| to == from)).unwrap();
    let mut net = Network::from_layers([layer]).unwrap();
    let history = solver().epochs(3).fit(&mut net, &x, &y).unwrap();
    assert!(history.final_loss() < 0.1 * y.mapv(|y| y * y).mean().unwrap());
}

/// On x = ±1, JᵀJ is the identity. With k = ½ l2, the weights are (2, 3) / (1 + k), γ = 2 / (1 + k)
/// and the loss is 1 + 13 (k / (1 + k))². The rule then holds at k = 1 / 12.
#[test]
fn the_evidence_rule_finds_its_fixed_point() {
    let (x, y) = (array![[-1.], [-1.], [1.], [1.]], array![0., 2., 4., 6.]);
    let (mut net, mut solver) = (linear_net::<f64>(1), solver().bayesian_regularization(true));
    assert_eq!(solver.effective_parameters(), None);
    assert_eq!(solver.fit(&mut net, &x, &y).unwrap().stop_reason, StopReason::Converged);
    assert_relative_eq!(solver.get_l2(), 1. / 6., max_relative = 1e-4);
    assert_relative_eq!(solver.effective_parameters().unwrap(), 24. / 13., max_relative = 1e-4);
    assert_abs_diff_eq!(net.parameters(), array![24., 36.] / 13., epsilon = 1e-4);
}

#[test]
fn bayesian_regularization_keeps_a_large_network_from_fitting_noise() {
    let curve = |x: &Array2<f64>| x.mapv(|x| (4. * x).sin());
    let grid = Array1::linspace(-0.9, 0.9, 99).insert_axis(Axis(1));
    for seed in 0..4 {
        let x = noise(50, 1, seed);
        let y = curve(&x) + noise(50, 1, seed + 10) * 0.3;
        let error = |solver: &mut LevenbergMarquardt| {
            let mut net = tanh_net::<f64>(1, 25, 1);
            solver.fit(&mut net, &x, &y).unwrap();
            net.loss(&grid, &curve(&grid), Loss::MeanSquaredError).unwrap()
        };
        let mut bayesian = solver().epochs(150).bayesian_regularization(true);
        // The variance of the noise is 0.03.
        let (plain, regularized) = (error(&mut solver().epochs(150)), error(&mut bayesian));
        assert!(regularized < 0.01 && regularized < 0.5 * plain, "{regularized} {plain}");
        let gamma = bayesian.effective_parameters().unwrap();
        assert!((4.0..15.).contains(&gamma), "{gamma}");
    }
}

/// The network has 121 parameters, and the noise a variance of 0.25.
#[test]
fn bayesian_regularization_does_not_pass_through_fewer_rows_than_parameters() {
    let plane = |x: &Array2<f64>| &x.column(0) + &x.column(1) - 0.5 * &x.column(2);
    let unseen = noise(500, 10, 99);
    for (rows, seed) in [40, 130].into_iter().flat_map(|rows| (0..3).map(move |seed| (rows, seed)))
    {
        let (x, mut net) = (noise(rows, 10, seed), tanh_net::<f64>(10, 10, 1));
        let y = plane(&x) + 0.75f64.sqrt() * &noise(rows, 1, seed + 10).column(0);
        let history = solver().epochs(100).bayesian_regularization(true).fit(&mut net, &x, &y);
        let seen = history.unwrap().final_loss();
        let error = net.loss(&unseen, &plane(&unseen), Loss::MeanSquaredError).unwrap();
        assert!(seen > 0.02 && error < 0.25, "{rows} rows: {seen} on them, {error} on others");
    }
}

#[test]
fn bayesian_regularization_resumes_exactly_and_takes_no_other_penalty() {
    let ((x, y), mut whole) = (waves(30, 0), tanh_net::<f64>(2, 5, 2));
    let bayesian = solver().bayesian_regularization(true);
    let (mut first, mut parts) = (bayesian.clone().epochs(20), whole.clone());
    first.fit(&mut parts, &x, &y).unwrap();
    let saved = serde_json::to_string(&first).unwrap();
    serde_json::from_str::<LevenbergMarquardt>(&saved).unwrap().fit(&mut parts, &x, &y).unwrap();
    bayesian.clone().epochs(40).fit(&mut whole, &x, &y).unwrap();
    assert_eq!(parts, whole);
    assert!(matches!(bayesian.l2(0.1).fit(&mut whole, &x, &y), Err(Error::Incompatible(_))));
}

#[test]
fn bayesian_regularization_does_not_take_parity_for_noise() {
    for (bits, seed) in (2..=4).flat_map(|bits| (0..4).map(move |seed| (bits, seed))) {
        let x = Array2::from_shape_fn((1 << bits, bits), |(row, bit)| ((row >> bit) & 1) as f64);
        let y = x.sum_axis(Axis(1)) % 2.;
        let builder = Network::builder(bits).layer(4 * bits, Activation::Tanh);
        let mut net = builder.layer(1, Activation::Linear).seed(seed).build().unwrap();
        solver().epochs(300).bayesian_regularization(true).fit(&mut net, &x, &y).unwrap();
        let error = net.loss(&x, &y, Loss::MeanSquaredError).unwrap();
        assert!(error < 1e-3, "{bits} bits, seed {seed}: {error}");
    }
}

/// A penalty that has been given up is below 1e-7.
#[test]
fn bayesian_regularization_keeps_its_penalty_on_a_few_noisy_rows_with_a_trend() {
    for seed in 0..4 {
        let (x, mut net) = (noise(12, 1, seed), tanh_net::<f64>(1, 10, 1));
        let y = &x * 2. + noise(12, 1, seed + 10) * 0.3;
        let mut bayesian = solver().epochs(200).bayesian_regularization(true);
        bayesian.fit(&mut net, &x, &y).unwrap();
        assert!(bayesian.get_l2() > 1e-5, "{}", bayesian.get_l2());
    }
}

/// Rows given many times change no mean, but they make JᵀJ the smaller of the two systems.
#[test]
fn both_forms_of_the_equations_take_the_same_steps() {
    let (x, y) = waves(20, 0);
    let again: Vec<_> = (0..80).map(|row| row % 20).collect();
    let data = [(x.clone(), y.clone()), (x.select(Axis(0), &again), y.select(Axis(0), &again))];
    let mut first = tanh_net::<f64>(2, 12, 2);
    first.set_coefficients(&[1.]).unwrap();
    let [few, many] = data.map(|(x, y)| {
        let (mut fitted, mut solved) = (first.clone(), first.clone());
        solver().l2(1e-4).epochs(4).fit(&mut fitted, &x, &y).unwrap();
        let flow = |p: feedforward::Point| {
            p.output(0).laplacian() + p.coefficient(0) * p.output(1).first(0)
        };
        let conditions = [Condition::at(&x, flow), Condition::values(&x, &y)];
        solver().l2(1e-4).epochs(4).solve(&mut solved, &conditions).unwrap();
        assert!(fitted.coefficients() == [1.] && solved.coefficients() != [1.]);
        [fitted.parameters(), solved.parameters()]
    });
    assert!((&few[0] - first.parameters()).pow2().sum() > 0.1);
    assert_abs_diff_eq!(few[0], many[0], epsilon = 1e-9);
    assert_abs_diff_eq!(few[1], many[1], epsilon = 1e-9);
}

/// More residuals than one band of J Jᵀ has, and more parameters than JᵀJ could have.
#[test]
fn many_parameters_pass_through_few_rows() {
    let (x, y) = (noise(300, 8200, 0), noise(300, 1, 1));
    let history = solver().epochs(6).fit(&mut linear_net::<f64>(8200), &x, &y).unwrap();
    assert!(history.final_loss() < 1e-20, "{history}");
}

/// Only with the right J does the error fall to rounding within a few epochs.
#[test]
fn recovers_a_nearby_network_from_its_derivatives() {
    let builder = Network::<f64>::builder(2).layer(3, Activation::Tanh);
    let block = builder.residual(|block| block.layer_norm_with(0.5).activation(Activation::Sine));
    let mut net = block.layer(1, Activation::Linear).seed(2).build().unwrap();
    let x = noise(150, 2, 0) * 2.;
    let wanted = net.derivatives(&x, &[Derivative::Laplacian, Derivative::First(1)]).unwrap();
    let conditions = [
        Condition::at(&x, |p| p.laplacian() - p.data(0)).data(&wanted[0]),
        Condition::at(&x, |p| p.first(1) - p.data(0)).data(&wanted[1]).weight(9.),
    ];
    let nudge = noise(1, net.parameter_count(), 1).remove_axis(Axis(0)) * 0.01;
    net.set_parameters(&(net.parameters() + nudge)).unwrap();
    let history = solver().epochs(30).target_loss(1e-20).solve(&mut net, &conditions).unwrap();
    assert_eq!(history.stop_reason, StopReason::TargetLoss, "{history}");
}
