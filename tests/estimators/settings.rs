//! That each setting does what it says.

use std::time::Duration;

use approx::assert_abs_diff_eq;
use feedforward::Solver;
use feedforward::ndarray::Axis;
use feedforward::prelude::*;

use crate::tables::*;

#[test]
fn a_seed_gives_the_same_bits_on_any_number_of_threads() {
    let (x, y) = plane(1500, 0.5, 0);
    for members in [1, 5] {
        let builder = Regressor::builder().members(members).epochs(2);
        let first = builder.fit(&x, &y).unwrap();
        for threads in [1, 3] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let again = pool.install(|| builder.clone().seed(first.seed()).fit(&x, &y).unwrap());
            assert!(again == first);
            assert_eq!(pool.install(|| again.predict(&x).unwrap()), first.predict(&x).unwrap());
        }
        assert!(builder.fit(&x, &y).unwrap().networks() != first.networks());
    }
}

#[test]
fn the_shape_is_as_asked() {
    let (x, y) = plane(100, 0., 0);
    let builder = regressor().layers([7, 5]).activation(Activation::Tanh).members(3).bins(4);
    let model = builder.epochs(2).validation_fraction(0.).fit(&x, &y).unwrap();
    assert_eq!(model.to_string(), "Regressor, 3 -> 1: 3 networks of 15-7-5-1");
    assert_eq!(model.networks()[2].layers()[1].activation(), Activation::Tanh);
    assert_eq!(model.history().epochs(), 2);
}

#[test]
fn columns_of_noise_are_faded_out() {
    let truth = |x: &Array2<f64>| x.map_axis(Axis(1), |x| x[0].abs() + x[1]);
    let (x, test) = (normal(300, 40, 0), normal(500, 40, 1));
    let error = |members| {
        let model = Regressor::builder().members(members).seed(0).fit(&x, &truth(&x)).unwrap();
        (1. - model.score(&test, &truth(&test)).unwrap(), model.networks().len())
    };
    // The third member is the first of the sparse style.
    let ((without, _), (with, kept)) = (error(2), error(3));
    assert!(with < without / 3. && kept == 1, "{without} {with} {kept}");
}

#[test]
fn own_validation_rows_choose_the_epoch_and_give_the_score() {
    let ((x, y), (held, truth)) = (plane(200, 0., 0), plane(100, 0., 1));
    // Learning the table makes the contrary rows ever worse.
    let contrary = -&truth;
    // This is half the squared error, but its model's mean is not moved after the last epoch.
    let builder = regressor().loss(Loss::Huber(1e6)).patience(3);
    let model = builder.prepare(&x, &y).validation(&held, &contrary).run().unwrap();
    let history = model.history();
    assert_eq!(history.stop_reason, StopReason::Patience);
    assert_eq!(history.best_epoch, Some(history.epochs() - 3));
    let score = model.score(&held, &contrary).unwrap();
    assert_abs_diff_eq!(model.validation_score().unwrap(), score, epsilon = 1e-5);
    let squared_error = (1. - score) * contrary.var(0.) / y.var(0.);
    assert_abs_diff_eq!(
        2. * history.best_validation_loss().unwrap(),
        squared_error,
        epsilon = 1e-4
    );
}

#[test]
fn an_observer_or_the_clock_ends_the_run() {
    let (x, y) = plane(200, 0., 0);
    let mut seen = Vec::new();
    let fit = regressor().prepare(&x, &y).on_epoch(|epoch| {
        seen.push((epoch.number, epoch.limit, epoch.model.len(), epoch.validation_loss.is_some()));
        if epoch.number < 2 { Control::Continue } else { Control::Stop }
    });
    assert_eq!(fit.run().unwrap().history().stop_reason, StopReason::Observer);
    assert_eq!(seen, [(1, 40, 2, true), (2, 40, 2, true)]);

    let model = regressor().epochs(usize::MAX).time_limit(Duration::ZERO).fit(&x, &y).unwrap();
    assert_eq!((model.history().epochs(), model.history().stop_reason), (1, StopReason::TimeLimit));
}

#[test]
fn a_quantile_loss_fits_that_quantile() {
    let ((x, y), (test, truth)) = (plane(1500, 1., 0), plane(2000, 1., 1));
    let model = regressor().loss(Loss::Quantile(0.9)).epochs(20).fit(&x, &y).unwrap();
    let below = (model.predict(&test).unwrap() - truth).mapv(|gap| f64::from(gap > 0.));
    assert_within(below.mean().unwrap(), 0.86, 0.94);
}

#[test]
fn second_order_solvers_fit_a_smooth_function_precisely() {
    let truth = |x: &Array2<f64>| x.map_axis(Axis(1), |x| 100. + (x[0] * x[1]).sin());
    let (x, test) = (normal(200, 2, 0).mapv(f64::tanh), normal(200, 2, 1).mapv(f64::tanh));
    let (sided, labels) = sides(200, 0., 0);
    let solvers = [
        Solver::from(Lbfgs::new()),
        #[cfg(feature = "linalg")]
        LevenbergMarquardt::new().into(),
        #[cfg(feature = "linalg")]
        LevenbergMarquardt::new().bayesian_regularization(true).into(),
    ];
    for solver in solvers {
        let model = Regressor::builder().solver(solver.clone()).layers([10]).epochs(100).seed(0);
        assert_within(
            model.fit(&x, &truth(&x)).unwrap().score(&test, &truth(&test)).unwrap(),
            0.9999,
            1.,
        );
        let model = Classifier::builder().solver(solver).layers([4]).epochs(20).seed(0);
        assert_within(
            model.fit(&sided, &labels).unwrap().score(&sided, &labels).unwrap(),
            0.95,
            1.,
        );
    }
}

/// (w − 1)² + w² is least at w = ½.
#[test]
fn a_solver_brings_its_penalty_but_not_its_past() {
    let (x, y) = (array![[-1.], [1.]], array![-1., 1.]);
    let mut used = Lbfgs::new().l2(2.);
    let mut other = Network::builder(1).layer(3, Activation::Linear).seed(0).build().unwrap();
    used.fit(&mut other, &x, &normal(2, 3, 0)).unwrap();
    let solvers = [
        Solver::from(used),
        #[cfg(feature = "linalg")]
        LevenbergMarquardt::new().l2(2.).into(),
    ];
    for solver in solvers {
        let model = Regressor::builder().layers([]).solver(solver).seed(0).fit(&x, &y).unwrap();
        assert_abs_diff_eq!(model.predict(&x).unwrap(), &y / 2., epsilon = 1e-3);
    }
}

#[test]
fn bad_settings_are_refused_by_name() {
    let (x, y) = plane(50, 0., 0);
    let cases = [
        (regressor().members(0), "members"),
        (regressor().members(usize::MAX), "members"),
        (regressor().bins(usize::MAX), "bins"),
        (regressor().bins(4).affine(true), "not affine"),
        (regressor().layers([0]), "neurons"),
        (regressor().layers([usize::MAX]), "too large"),
        (regressor().activation(Activation::Step), "Step"),
        (regressor().epochs(0), "epochs"),
        (regressor().batch_size(0), "batch size"),
        (regressor().rate(f64::NAN), "learning rate"),
        (regressor().rate(1e30), "diverged"),
        (regressor().dropout(1.), "dropout"),
        (regressor().weight_decay(-1.), "weight decay"),
        (regressor().validation_fraction(0.9), "validation fraction"),
        (regressor().validation_fraction(0.).patience(3), "patience needs"),
        (regressor().loss(Loss::CrossEntropy), "for regression"),
        (regressor().loss(Loss::Gaussian), "predict_interval"),
        (regressor().loss(Loss::Gamma), "above 0 under Gamma"),
        (regressor().solver(Lbfgs::new()).dropout(0.1), "dropout is a setting of AdamW"),
        (regressor().solver(Lbfgs::new().epochs(5)), "on the estimator's builder"),
        (regressor().solver(Lbfgs::new().loss(Loss::Huber(1.))), "on the estimator's builder"),
        (regressor().solver(Lbfgs::new().memory(0)), "remembered steps"),
    ];
    for (builder, cause) in cases {
        assert_refused(builder.fit(&x, &y), cause);
    }
}

#[test]
fn a_run_that_only_overfits_ends_early_unless_its_epochs_are_set() {
    let (x, y) = (normal(600, 20, 0), normal(600, 1, 1).column(0).to_owned());
    let builder = Regressor::builder().layers([32]).members(6).seed(0);
    // It would take 125 epochs to make 1,000 steps.
    let model = builder.fit(&x, &y).unwrap();
    assert_eq!(model.history().stop_reason, StopReason::Patience);
    assert_within(model.history().epochs() as f64, 42., 80.);
    assert_eq!(builder.epochs(125).fit(&x, &y).unwrap().history().epochs(), 125);
}
