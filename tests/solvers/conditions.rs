//! Training on conditions, by each of the three trainers.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use feedforward::prelude::*;
use feedforward::{Dual, Error, Point};

use crate::shared::{linear_net, noise, tanh_net};

fn times(count: usize) -> Array2<f64> {
    Array1::linspace(0., 1., count).insert_axis(Axis(1))
}

/// u′ = −k u, which passes through 1 at the start and e⁻² at the end only if k = 2.
fn decay(points: usize) -> ([Condition<'static>; 2], Network<f64>) {
    let equation = Condition::at(&times(points), |p| p.first(0) + p.coefficient(0) * p.value());
    let mut net = tanh_net(1, 5, 1);
    net.set_coefficients(&[1.]).unwrap();
    ([equation, Condition::values(&[[0.], [1.]], &[1., (-2f64).exp()]).weight(4.)], net)
}

/// `$new` makes a trainer that finds the rate of decay to this `$tolerance` in so many `$epochs`.
macro_rules! trainer_tests {
    ($module:ident: $type:ty, $new:expr, $epochs:literal, $tolerance:literal) => {
        mod $module {
            use super::*;

            #[test]
            fn finds_a_solution_and_its_coefficient() {
                let (conditions, mut net) = decay(16);
                let history = $new.epochs($epochs).solve(&mut net, &conditions).unwrap();
                assert_abs_diff_eq!(net.coefficients()[0], 2., epsilon = $tolerance);
                assert_abs_diff_eq!(
                    net.predict(&[[0.5]]).unwrap()[[0, 0]],
                    (-1f64).exp(),
                    epsilon = $tolerance
                );
                let (text, bytes) =
                    (serde_json::to_string(&history), postcard::to_stdvec(&history));
                assert_eq!(serde_json::from_str::<History>(&text.unwrap()).unwrap(), history);
                assert_eq!(postcard::from_bytes::<History>(&bytes.unwrap()).unwrap(), history);
                let [equation, ends] = &history.conditions[..] else { panic!("{history:?}") };
                let sums = equation.losses.iter().zip(&ends.losses).map(|(a, b)| a + 4. * b);
                assert_relative_eq!(
                    Array1::from_iter(sums),
                    Array1::from(history.losses),
                    max_relative = 1e-9
                );
                assert_eq!(ends.stop_reason, history.stop_reason);
            }

            #[test]
            fn the_size_of_a_coefficient_does_not_change_the_run() {
                let [plain, tiny, huge] = [1., 2f64.powi(-40), -(2f64.powi(30))].map(|size| {
                    let ([_, ends], mut net) = decay(8);
                    let residual = move |p: Point| p.first(0) + p.coefficient(0) / size * p.value();
                    net.set_coefficients(&[3. * size]).unwrap();
                    let conditions = [Condition::at(&times(8), residual), ends];
                    $new.epochs(10).solve(&mut net, &conditions).unwrap();
                    (net.coefficients()[0] / size, net.parameters())
                });
                assert_ne!(plain.0, 3.);
                assert_eq!([&tiny, &huge], [&plain; 2]);
            }

            #[cfg(feature = "safetensors")]
            #[test]
            fn resuming_between_two_draws_is_exact() {
                let (([equation, ends], mut first), held) = (decay(60), decay(7).0);
                first.set_coefficients(&[0.7]).unwrap();
                let conditions = [equation.redraw(20, 3), ends];
                let (trainer, mut net) = (|| $new.epochs(8).patience(8), first.clone());
                let whole =
                    trainer().prepare_conditions(&mut net, &conditions).validation(&held).run();

                let folder = tempfile::tempdir().unwrap();
                let path = folder.path().join("run");
                trainer()
                    .prepare_conditions(&mut first.clone(), &conditions)
                    .validation(&held)
                    .observer(Autosave::new(&path).every(4))
                    .on_epoch(
                        |epoch| if epoch.number < 4 { Control::Continue } else { Control::Stop },
                    )
                    .run()
                    .unwrap();
                let mut run = Checkpoint::<$type, f64>::load(&path).unwrap();
                let other = run.resume_conditions(&held).validation(&held).run().unwrap_err();
                assert!(other.to_string().contains("the inputs differ"), "{other}");
                let resumed = run.resume_conditions(&conditions).validation(&held).run();
                assert_eq!((resumed.unwrap(), run.network), (whole.unwrap(), net));
            }

            /// Only the last points read a second derivative, so some threads never carry it.
            #[test]
            fn threads_do_not_change_the_bits() {
                let residual =
                    |p: Point| if p.input(0) > 0.9 { p.second(0, 0) } else { p.first(0) - 1. };
                let conditions = [Condition::at(&times(1100), residual)];
                let [one, three] = [1, 3].map(|threads| {
                    let pool =
                        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                    let mut net = tanh_net::<f64>(1, 16, 1);
                    (pool.install(|| $new.epochs(1).solve(&mut net, &conditions).unwrap()), net)
                });
                assert_eq!(one, three);
            }

            #[test]
            fn a_wrong_index_that_only_training_reaches_ends_the_run() {
                let residual = |p: Point| if p.value() > 0.5 { p.first(7) } else { p.value() - 1. };
                let conditions = [Condition::at(&[[0.]], residual)];
                let error = $new.solve(&mut linear_net::<f64>(1), &conditions).unwrap_err();
                let words = "condition 0, at point 0 [0]: invalid input: found 7";
                assert!(error.to_string().contains(words), "{error}");
            }

            #[test]
            fn a_penalty_leaves_the_coefficients_alone() {
                let mut net = linear_net::<f64>(1);
                net.set_coefficients(&[0.]).unwrap();
                let condition = Condition::at(&[[0.]], |p| [p.coefficient(0) - 3., p.value() - 1.]);
                $new.l2(1.).epochs(200).solve(&mut net, &[condition]).unwrap();
                // The bias minimises ½ (b − 1)² + ½ b².
                assert_abs_diff_eq!(net.coefficients()[0], 3., epsilon = $tolerance);
                assert_abs_diff_eq!(net.layers()[0].biases()[0], 0.5, epsilon = $tolerance);
            }
        }
    };
}

trainer_tests!(lbfgs: Lbfgs, Lbfgs::new(), 200, 5e-3);
#[cfg(feature = "linalg")]
trainer_tests!(levenberg_marquardt: LevenbergMarquardt, LevenbergMarquardt::new(), 60, 1e-4);
trainer_tests!(backprop: Backprop<f64>, Backprop::new(Adam::new(0.05)).batch_size(600).seed(0), 600, 3e-2);

/// The residuals are the data, so an epoch's loss tells which points it held.
#[test]
fn an_epoch_of_batches_covers_every_point_of_every_condition() {
    let constant = |values: &[f64]| {
        Condition::at(&times(values.len()), |p| 0. * p.value() + p.data(0)).data(values)
    };
    let conditions =
        [constant(&[1., 2., 3., 4., 5., 6.]), constant(&[7.]), constant(&[1., 2., 4.])];
    let mut trainer = Backprop::new(Sgd::new(0.1)).batch_size(2).epochs(1);
    let history = trainer.solve(&mut linear_net::<f32>(1), &conditions).unwrap();
    let losses = Array1::from_iter(history.conditions.iter().map(History::final_loss));
    assert_relative_eq!(losses, array![91. / 6., 49., 7.], max_relative = 1e-12);
}

#[test]
fn draws_favour_large_residuals_and_are_renewed() {
    // A tenth of the points have all the residual, so each is 11 times as likely as another.
    let peak = Condition::at(&times(4000), |p| 0. * p.value() + f64::from(p.input(0) < 0.1));
    let mut draws = Vec::new();
    Backprop::new(Sgd::new(0.1))
        .epochs(3)
        .prepare_conditions(&mut linear_net::<f64>(1), &[peak.redraw(100, 2)])
        .on_epoch(|epoch| draws.push(epoch.history.conditions[0].drawn.clone()))
        .run()
        .unwrap();
    assert!(draws[0] == draws[1] && draws[1] != draws[2]);
    for rows in draws {
        assert!(rows.len() == 100 && rows.is_sorted_by(|a, b| a < b));
        assert!((40..70).contains(&rows.iter().filter(|&&row| row < 400).count()), "{rows:?}");
    }
}

/// One row cannot fix a plane, but one row with its Jacobian does.
#[test]
fn gradients_fix_what_values_leave_open() {
    let mut net = Network::<f64>::builder(3).layer(2, Activation::Linear).seed(0).build().unwrap();
    let jacobian = [[1., 2., 3., 4., 5., 6.]];
    Lbfgs::new().fit_with_gradients(&mut net, &[[1., 0., 0.]], &[[8., 12.]], &jacobian).unwrap();
    assert_abs_diff_eq!(net.parameters(), array![1., 2., 3., 4., 5., 6., 7., 8.], epsilon = 1e-9);
    let error =
        Lbfgs::new().fit_with_gradients(&mut net, &[[0.; 3]], &[[0.; 2]], &[[0.; 3]]).unwrap_err();
    let words =
        "condition 1 (\"gradients\"): wrong number of columns of the Jacobians: found 3, wanted 6";
    assert_eq!(error.to_string(), words);
}

#[test]
fn the_units_of_an_input_do_not_change_a_fit_with_gradients() {
    let (x, y, slopes) = (noise(9, 1, 0), noise(9, 1, 1), noise(9, 1, 2));
    let [metres, millimetres] = [1., 1000.].map(|unit| {
        let builder = Network::builder(1).standardize(&[0.], &[unit]).layer(1, Activation::Linear);
        let mut net = builder.seed(0).build().unwrap();
        Lbfgs::new().fit_with_gradients(&mut net, &(&x * unit), &y, &(&slopes / unit)).unwrap();
        net.parameters()
    });
    assert_abs_diff_eq!(metres, millimetres, epsilon = 1e-7);
}

/// One step of plain descent on (f(k) − 9)² shows f′(k), which is held to a central difference.
#[test]
fn every_function_of_a_dual_has_its_derivative() {
    macro_rules! check {
        ($(|$x:ident| $expression:expr),+ $(,)?) => {$(
            let (plain, mut net) = (|$x: f64| $expression, linear_net::<f64>(1));
            net.set_coefficients(&[0.7]).unwrap();
            let condition = Condition::at(&[[0.]], |p| (|$x: Dual| $expression)(p.coefficient(0)) - 9.);
            Backprop::new(Sgd::new(0.5)).epochs(1).solve(&mut net, &[condition]).unwrap();
            let slope = (plain(0.7 + 1e-6) - plain(0.7 - 1e-6)) / 2e-6;
            // The unit is ½, which scales both the gradient and the step.
            assert_abs_diff_eq!(net.coefficients()[0], 0.7 - 0.25 * (plain(0.7) - 9.) * slope, epsilon = 1e-7);
        )+};
    }
    check!(
        |x| x.sin() * x.cos() / x.tan(),
        |x| x.exp() - x.ln() + x.sqrt(),
        |x| x.sinh() + 2. * x.cosh() + 3. * x.tanh() + 4. * x.atan(),
        |x| x.powi(-3) + x.powf(1.5) + x.recip(),
        |x| (-x).abs() + 2. / x - x / 3.,
        |x| x.max(0.9) * x.min(2. * x) + if x > 0.5 { x } else { -x },
        |x| [x, x * x].into_iter().map(|term| 1. - term).reduce(|a, b| a + b).unwrap(),
    );
}

#[test]
fn faults_name_the_condition_and_the_point_and_change_nothing() {
    let refusal = |mut net: Network<f64>, condition: Condition| {
        let (before, mut trainer) = (net.clone(), Lbfgs::new());
        let fine = Condition::at(&[[0.]], |p| p.output(0).value());
        let error = trainer.solve(&mut net, &[fine, condition.name("wall")]).unwrap_err();
        assert!(
            matches!(error, Error::Condition { index: 1, .. })
                && net == before
                && trainer == Lbfgs::new()
        );
        error.to_string().strip_prefix("condition 1 (\"wall\")").unwrap().to_owned()
    };
    let at = |residual: fn(Point) -> Dual| Condition::at(&times(21), residual);
    let late = |p: Point| p.input(0) > 0.92;
    let cases = [
        (at(|p| p.value() / (p.input(0) - 1.)), ", at point 20 [1]: the residual is "),
        (at(|p| p.value().abs().sqrt()), ", at point 0 [0]: the residual's derivative is inf"),
        (
            at(|p| p.first(usize::from(p.input(0) == 1.))),
            ", at point 20 [1]: invalid input: found 1, wanted an index below 1",
        ),
        (at(|p| p.value() + p.input(3)), ", at point 0 [0]: invalid input: found 3"),
        (
            at(|p| p.value() - p.data(1)).data(&[0.; 21]),
            ", at point 0 [0]: invalid column of the data: found 1",
        ),
        (at(|p| p.output(1).value()), ", at point 0 [0]: invalid output: found 1"),
        (
            at(|p| p.coefficient(0)),
            ", at point 0 [0]: it reads coefficient 0, but the network has none",
        ),
        (
            Condition::at(&times(21), move |p| vec![p.value(); 1 + usize::from(late(p))]),
            ", at point 19 ",
        ),
        (Condition::at(&[[0.]], |_| Vec::new()), ", at point 0 [0]: found no residuals"),
        (at(|p| p.value()).data(&[1., 2.]), ": wrong number of rows of data: found 2, wanted 21"),
        (
            at(|p| p.value() - p.data(0)),
            ", at point 0 [0]: it reads column 0 of its data, but has none",
        ),
        (Condition::values(&[[0.]], &[1.]).data(&[5.]), ": `data` would replace its targets"),
        (Condition::gradients(&[[0.]], &[1.]).data(&[5.]), ": `data` would replace its targets"),
        (Condition::values(&[[0.]], &[1., 2.]), ": wrong number of target rows: found 2, wanted 1"),
        (
            Condition::gradients(&[[0.]], &[1., 2.]),
            ": wrong number of rows of the Jacobians: found 2, wanted 1",
        ),
        (Condition::gradients(&[[0.]], &[f64::NAN]), ": Jacobians at row 0, column 0: found NaN"),
        (at(|p| p.value()).weight(-1.), ": invalid weight: found -1.0"),
        (
            at(|p| p.value()).redraw(22, 1),
            ": invalid number of points to draw: found 22, wanted 1 to 21",
        ),
        (at(|p| p.value()).redraw(2, 0), ": invalid number of epochs between draws"),
        (
            Condition::values(&[[0., 1.]], &[0.]),
            ": wrong number of columns of the points: found 2, wanted 1",
        ),
        (Condition::values(&[[f64::NAN]], &[0.]), ": points at row 0, column 0: found NaN"),
        (
            Condition::values(&[[0.]], &[[0., 1.]]),
            ": wrong number of target columns: found 2, wanted 1",
        ),
        (Condition::values(&vec![vec![0.], vec![]], &[0., 1.]), ": the inputs are ragged"),
        (Condition::values(&times(0), &times(0)), ": found no points"),
    ];
    for (condition, words) in cases {
        let message = refusal(tanh_net(1, 2, 1), condition);
        assert!(message.starts_with(words), "{message}");
    }
    assert!(
        refusal(tanh_net(1, 2, 2), at(|p| p.value())).contains("has 2 outputs: say which is meant")
    );
    let relu = Network::builder(1).layer(1, Activation::Relu).build().unwrap();
    assert!(refusal(relu, at(|p| p.laplacian())).contains("layer 0 is Relu, whose slope jumps"));
}

#[test]
fn a_residual_that_fails_later_is_avoided_by_a_solver_and_named_by_backprop() {
    let mut net = linear_net::<f64>(1);
    net.set_coefficients(&[0.5]).unwrap();
    let conditions = [Condition::at(&[[0.]], |p| p.coefficient(0).ln() + 5.)];
    let error = Backprop::new(Sgd::new(1.)).solve(&mut net.clone(), &conditions).unwrap_err();
    assert!(
        error.to_string().contains(
            "epoch 2, training broke down: condition 0, at point 0 [0]: the residual is NaN"
        ),
        "{error}"
    );
    Lbfgs::new().solve(&mut net, &conditions).unwrap();
    assert_relative_eq!(net.coefficients()[0], (-5f64).exp(), max_relative = 1e-9);
}

#[test]
fn settings_with_no_meaning_for_conditions_are_refused() {
    let (conditions, mut net) = decay(4);
    let mut refusals = vec![
        (
            Lbfgs::new().loss(Loss::MeanAbsoluteError).solve(&mut net, &conditions),
            "square their residuals",
        ),
        (Backprop::new(Sgd::new(1.)).dropout(0.5).solve(&mut net, &conditions), "dropout"),
    ];
    refusals.push((Lbfgs::new().solve(&mut net, &[]), "found no conditions"));
    #[cfg(feature = "linalg")]
    refusals.push((
        LevenbergMarquardt::new().bayesian_regularization(true).solve(&mut net, &conditions),
        "Bayesian",
    ));
    for (result, words) in refusals {
        assert!(result.unwrap_err().to_string().contains(words), "{words}");
    }
}

#[test]
fn more_derivatives_than_memory_holds_are_refused() {
    let (mut net, x) = (linear_net::<f64>(4000), Array2::<f64>::zeros((1, 4000)));
    assert!(matches!(net.derivatives(&x, &[Derivative::Laplacian]), Err(Error::TooLarge(_))));
    let error = Lbfgs::new().solve(&mut net, &[Condition::at(&x, |p| p.laplacian())]).unwrap_err();
    assert!(error.to_string().ends_with("(the limit is 1 GB) is too large to allocate"));
}

/// Random points would leave cells of 50 with a spread of 7.
#[test]
fn scattered_points_fill_every_cell_of_a_box_evenly() {
    let points = scattered_points(3200, &[0.0..=4., 5.0..=5., -4.0..=0., 0.0..=4.]).unwrap();
    let mut cells = [[[0; 4]; 4]; 4];
    for point in points.rows() {
        assert_eq!(point[1], 5.);
        cells[point[0] as usize][(point[2] + 4.) as usize][point[3] as usize] += 1;
    }
    assert!(
        cells.as_flattened().as_flattened().iter().all(|count| (44..=56).contains(count)),
        "{cells:?}"
    );
    for range in [1.0..=0., 0.0..=f64::INFINITY, f64::NAN..=1.] {
        assert!(matches!(scattered_points(1, &[range]), Err(Error::Setting { .. })));
    }
}
