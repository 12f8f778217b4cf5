//! Arbitrary shapes, values and settings give a sound model or an error, never a panic.

use feedforward::Solver;
use feedforward::prelude::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

fn value() -> impl Strategy<Value = f64> + Clone {
    prop_oneof![
        30 => -3.0..3.,
        10 => select(vec![0., 1., 0.1]),
        3 => select(vec![f64::MAX, f64::MIN, 5e-324, -1e-300, 1e30, -1e15]),
    ]
}

fn matrix(rows: usize, columns: usize, missing: u32) -> impl Strategy<Value = Array2<f64>> {
    let cell = prop_oneof![1000 => value(), missing => Just(f64::NAN), 1 => Just(f64::INFINITY)];
    prop::collection::vec(cell, rows * columns)
        .prop_map(move |values| Array2::from_shape_vec((rows, columns), values).unwrap())
}

/// Features, targets and weights.
fn table() -> impl Strategy<Value = (Array2<f64>, Array2<f64>, Array2<f64>)> {
    (0..40usize, 0..5usize, 1..3usize).prop_flat_map(|(rows, columns, targets)| {
        (matrix(rows, columns, 100), matrix(rows, targets, 1), matrix(rows, 1, 1))
    })
}

fn solver() -> impl Strategy<Value = Solver> {
    select(vec![
        Solver::AdamW,
        Solver::AdamW,
        Solver::AdamW,
        Solver::from(Lbfgs::new()),
        #[cfg(feature = "linalg")]
        LevenbergMarquardt::new().into(),
        #[cfg(feature = "linalg")]
        LevenbergMarquardt::new().bayesian_regularization(true).into(),
    ])
}

macro_rules! builder {
    ($estimator:ident, $settings:expr) => {{
        let (fast, solver, layers, members, bins, share) = $settings;
        let builder = if fast { $estimator::fast() } else { $estimator::builder() };
        builder
            .solver(solver)
            .layers(layers)
            .members(members)
            .bins(bins)
            .validation_fraction(share)
            .epochs(2)
            .seed(0)
    }};
}

fn settings() -> impl Strategy<Value = (bool, Solver, Vec<usize>, usize, usize, f64)> {
    let (layers, share) =
        (prop::collection::vec(1..6usize, 0..3), select(vec![0., 1e-300, 0.1, 0.5]));
    (any::<bool>(), solver(), layers, 1..8usize, 0..5usize, share)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_regressor_copes((x, y, weights) in table(), settings in settings(), weighted: bool, coverage in -0.1..1.1) {
        let weights = weights.column(0).mapv(f64::abs);
        let fit = builder!(Regressor, settings).prepare(&x, &y);
        let valid = !x.is_empty() && !x.iter().any(|x| x.is_infinite()) && y.iter().all(|y| y.is_finite());
        let fitted = if weighted { fit.sample_weights(&weights) } else { fit }.run();
        prop_assert!(weighted || fitted.is_ok() == valid, "{:?}", fitted.err());
        let Ok(mut model) = fitted else { return Ok(()) };

        prop_assert!(!model.predict(&x).unwrap().iter().any(|y| y.is_nan()));
        if let Ok((lower, upper)) = model.predict_interval(&x, coverage) {
            prop_assert!(!lower.iter().zip(&upper).any(|(lower, upper)| lower > upper));
        }
        prop_assert_eq!(model.jacobian(&x.row(0).to_vec()).unwrap().dim(), (y.ncols(), x.ncols()));
        let _ = (model.to_network::<f32>(), model.permutation_importance(&x, &y, 1, 0));
        model.partial_fit(&x, &y).unwrap();
        model.calibrate(&x, &y).unwrap();
        prop_assert_eq!(serde_json::from_str::<Regressor<_>>(&serde_json::to_string(&model).unwrap()).unwrap(), model);
    }

    #[test]
    fn a_classifier_copes((x, y, weights) in table(), settings in settings(), weighted: bool, balanced: bool) {
        let (labels, weights) = (y.column(0).mapv(|y| y as i8).to_vec(), weights.column(0).mapv(f64::abs));
        let builder = builder!(Classifier, settings);
        let fit = if balanced { builder.balanced() } else { builder }.prepare(&x, &labels);
        let valid = !x.is_empty() && !x.iter().any(|x| x.is_infinite()) && labels.iter().any(|&label| label != labels[0]);
        let fitted = if weighted { fit.sample_weights(&weights) } else { fit }.run();
        prop_assert!(weighted || fitted.is_ok() == valid, "{:?}", fitted.err());
        let Ok(mut model) = fitted else { return Ok(()) };

        for row in model.predict_proba(&x).unwrap().rows() {
            prop_assert!((row.sum() - 1.).abs() < 1e-9);
        }
        prop_assert_eq!(model.jacobian(&x.row(0).to_vec()).unwrap().ncols(), x.ncols());
        prop_assert!(model.permutation_importance(&x, &labels, 1, 0).unwrap().iter().all(|rise| rise.is_finite()));
        prop_assert!(model.partial_fit(&x, &labels).is_ok() || weighted);
        model.calibrate(&x, &labels).unwrap();
        prop_assert_eq!(serde_json::from_str::<Classifier<i8>>(&serde_json::to_string(&model).unwrap()).unwrap(), model);
    }
}
