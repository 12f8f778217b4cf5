//! `partial_fit` and `calibrate`.

use feedforward::ndarray::Axis;
use feedforward::prelude::*;

use crate::tables::*;

#[test]
fn a_declared_class_is_learned_from_later_batches() {
    let batch = |classes: usize, seed| {
        let labels: Vec<_> = (0..96).map(|row| row % classes).collect();
        let centers =
            Array2::from_shape_fn((96, 3), |(row, column)| 5. * f64::from(labels[row] == column));
        (normal(96, 3, seed) + centers, labels)
    };
    let ((x, labels), (test, truth)) = (batch(2, 0), batch(3, 999));
    let mut model = classifier().classes([2, 1, 0]).fit(&x, &labels).unwrap();
    assert!(model.score(&test, &truth).unwrap() < 0.7);
    let mut workspace = model.workspace();
    for seed in 1..100 {
        let (x, labels) = batch(3, seed);
        model.partial_fit(&x, &labels).unwrap();
    }
    assert_within(model.score(&test, &truth).unwrap(), 0.95, 1.);
    // Single rows go through packed copies of the networks, which must not be the old ones.
    assert_eq!(model.predict_row(&[0., 0., 5.], &mut workspace).unwrap(), &2);

    let before = model.clone();
    assert_refused(model.partial_fit(&x, &[3; 96]), "label at row 0");
    assert_eq!(model, before);
    assert_eq!(model.validation_score(), None);
    model.calibrate(&test, &truth).unwrap();
    assert_eq!(model.validation_score(), model.score(&test, &truth).ok());
}

#[test]
fn stale_intervals_are_never_used() {
    let ((x, y), (fresh, truth)) = (plane(200, 0.1, 0), plane(200, 3., 1));
    let mut model = regressor().fit(&x, &y).unwrap();
    let width = |model: &Regressor| {
        model.predict_interval(&x, 0.9).map(|(lower, upper)| upper[0] - lower[0])
    };
    assert!(width(&model).unwrap() < 2.);
    model.partial_fit(&x, &y).unwrap();
    assert_refused(width(&model), "calibrate");
    model.calibrate(&fresh, &truth).unwrap();
    assert_within(width(&model).unwrap(), 8., 12.);
}

#[test]
fn what_was_constant_in_the_first_batch_is_learned_later() {
    let mut model =
        regressor().fit(&Array2::<f64>::zeros((200, 3)), &Array1::<f64>::zeros(200)).unwrap();
    for seed in 0..400 {
        let (x, y) = plane(200, 0., seed);
        model.partial_fit(&x, &y).unwrap();
    }
    let (test, truth) = plane(300, 0., 999);
    assert_within(model.score(&test, &truth).unwrap(), 0.9, 1.);
}

#[test]
fn a_batch_of_one_weightless_class_changes_no_weight() {
    let (x, labels) = sides(50, 0., 0);
    let mut model = classifier().epochs(1).class_weights([(true, 0.)]).fit(&x, &labels).unwrap();
    let before = model.clone();
    model.partial_fit(&x, &[true; 50]).unwrap();
    assert_eq!(model, before);
}

#[test]
fn batches_far_outside_the_first_are_learned() {
    let column = |start| Array1::range(start, start + 100., 1.).insert_axis(Axis(1));
    let (x, later) = (column(0.), column(1000.));
    for (builder, factor) in
        [(Regressor::fast().seed(0), 2.), (regressor(), 2.), (regressor(), 2000.)]
    {
        let mut model = builder.fit(&x, &(&x.column(0) * 2.)).unwrap();
        for _ in 0..300 {
            model.partial_fit(&later, &(&later.column(0) * factor)).unwrap();
        }
        assert_within(model.predict(&array![[1050.]]).unwrap()[0] / factor, 1030., 1070.);
    }

    let labels = |start| Vec::from_iter((0..100).map(|row| (row < 50) == (start == 0)));
    let mut model = classifier().fit(&x, &labels(0)).unwrap();
    let later = column(0.) * 10. + 1000.;
    for _ in 0..600 {
        model.partial_fit(&later, &labels(1000)).unwrap();
    }
    assert_within(model.score(&later, &labels(1000)).unwrap(), 0.85, 1.);
}

#[test]
fn one_wild_value_in_a_batch_does_not_spoil_the_model() {
    let ((x, y), (test, truth)) = (plane(200, 0., 0), plane(200, 0., 1));
    let mut wild = x.clone();
    wild[[7, 0]] = 1e30;
    for builder in [regressor(), Regressor::fast().epochs(30).seed(0)] {
        let mut model = builder.fit(&x, &y).unwrap();
        (0..5).for_each(|_| model.partial_fit(&wild, &y).unwrap());
        assert_within(model.score(&test, &truth).unwrap(), 0.95, 1.);
    }
}
