//! Labels and their probabilities.

use approx::assert_abs_diff_eq;
use feedforward::ndarray::Axis;
use feedforward::prelude::*;

use crate::tables::*;

#[test]
fn the_defaults_learn_sectors_named_by_text() {
    let sector = |x: &Array2<f64>| {
        let name = |a: f64, b: f64| {
            if a < -0.5 {
                "west"
            } else if a * b > 0. {
                "same"
            } else {
                "mixed"
            }
        };
        x.rows().into_iter().map(|row| name(row[0], row[1]).to_owned()).collect::<Vec<_>>()
    };
    let (x, test) = (normal(300, 2, 0), normal(1000, 2, 1));
    let model = Classifier::builder().seed(0).fit(&x, &sector(&x)).unwrap();
    assert_eq!(model.classes(), ["mixed", "same", "west"]);
    assert_within(model.score(&test, &sector(&test)).unwrap(), 0.94, 1.);

    let (probabilities, labels) =
        (model.predict_proba(&test).unwrap(), model.predict(&test).unwrap());
    for (row, label) in probabilities.rows().into_iter().zip(&labels) {
        let own = row[model.classes().binary_search(label).unwrap()];
        assert!(row.iter().all(|&other| other <= own));
        assert_abs_diff_eq!(row.sum(), 1., epsilon = 1e-12);
    }
}

#[test]
fn calibration_undoes_label_smoothing() {
    let ((x, labels), (test, truth)) = (sides(2000, 1., 0), sides(4000, 1., 1));
    let model = classifier().label_smoothing(0.5).epochs(10).fit(&x, &labels).unwrap();
    let probabilities = model.predict_proba(&test).unwrap();
    let confidence = probabilities.map_axis(Axis(1), |row| row[0].max(row[1])).mean().unwrap();
    // The best possible accuracy is 1 − atan(1 / √5) / π = 0.866. Smoothing alone stops at 0.75.
    let accuracy = model.score(&test, &truth).unwrap();
    assert_within(accuracy, 0.84, 0.885);
    assert_abs_diff_eq!(confidence, accuracy, epsilon = 0.03);
    assert_abs_diff_eq!(model.validation_score().unwrap(), accuracy, epsilon = 0.05);
}

#[test]
fn the_validation_score_is_not_fooled_by_memorising() {
    let (x, labels) = (normal(300, 30, 0), sides(300, 0., 5).1);
    let model = classifier().members(15).fit(&x, &labels).unwrap();
    assert_within(model.validation_score().unwrap(), 0.4, 0.62);
}

#[test]
fn weights_move_the_probabilities_as_repeated_rows_would() {
    let x = Array2::<f64>::zeros((400, 1));
    let labels: Vec<_> = (0..400).map(|row| row % 5 == 0).collect();
    let of_true = |model: Classifier<bool>| model.predict_proba(&array![[0.]]).unwrap()[[0, 1]];
    assert_abs_diff_eq!(of_true(classifier().fit(&x, &labels).unwrap()), 0.2, epsilon = 0.03);
    assert_abs_diff_eq!(
        of_true(classifier().balanced().fit(&x, &labels).unwrap()),
        0.5,
        epsilon = 0.03
    );
    let heavy = classifier().class_weights([(true, 16.)]);
    assert_abs_diff_eq!(of_true(heavy.fit(&x, &labels).unwrap()), 0.8, epsilon = 0.03);
    let weights = labels.iter().map(|&label| if label { 16. } else { 1. }).collect::<Array1<_>>();
    let model = classifier().prepare(&x, &labels).sample_weights(&weights).run().unwrap();
    assert_abs_diff_eq!(of_true(model), 0.8, epsilon = 0.03);
}

#[test]
fn the_jacobian_matches_differences() {
    let (x, labels) = sides(300, 2., 0);
    let model = classifier().bins(0).fit(&(x * 100.), &labels).unwrap();
    let row = [20., 10., -50.];
    let expected = differences(&row, &[1.; 3], |x| model.predict_proba(x).unwrap());
    assert!(expected[[1, 0]] > 1e-3);
    assert_abs_diff_eq!(model.jacobian(&row).unwrap(), expected, epsilon = 2e-6);
}

#[test]
fn single_rows_and_the_plain_network_agree_with_the_model() {
    let (x, labels) = sides(200, 1., 0);
    let x = x * 30. + 100.;
    let model = Classifier::fast().epochs(20).seed(0).fit(&x, &labels).unwrap();
    let (expected, guesses) = (model.predict_proba(&x).unwrap(), model.predict(&x).unwrap());
    assert_abs_diff_eq!(
        model.to_network::<f64>().unwrap().predict(&x).unwrap(),
        expected,
        epsilon = 1e-5
    );
    let mut workspace = model.workspace();
    for (index, row) in x.rows().into_iter().enumerate() {
        let row = row.as_slice().unwrap();
        assert_eq!(model.predict_row(row, &mut workspace).unwrap(), &guesses[index]);
        let own = model.predict_proba_row(row, &mut workspace).unwrap();
        assert_abs_diff_eq!(own, expected.row(index).as_slice().unwrap(), epsilon = 1e-5);
    }
    assert_refused(classifier().epochs(1).fit(&x, &labels).unwrap().to_network::<f32>(), "fast()");
}

#[test]
fn importance_ranks_the_features() {
    let ((x, labels), (test, truth)) = (sides(500, 0.5, 0), sides(500, 0.5, 1));
    let model = classifier().fit(&x, &labels).unwrap();
    let rises = model.permutation_importance(&test, &truth, 3, 0).unwrap();
    assert!(rises[0] > 2. * rises[1] && rises[1] > 0.1 && rises[2].abs() < 0.03, "{rises}");
    assert_refused(model.permutation_importance(&test, &truth, 0, 0), "repeats");
}

#[test]
fn bad_labels_are_refused() {
    let x = normal(4, 1, 0);
    assert_refused(classifier().fit(&x, &[7; 4]), "number of classes: found 1");
    assert_refused(classifier().fit(&x, &[0, 1, 0]), "labels: found 3, wanted 4");
    assert_refused(classifier().classes([0, 1]).fit(&x, &[0, 1, 2, 1]), "label at row 2");
    assert_refused(
        classifier().class_weights([(5, 1.)]).fit(&x, &[0, 1, 0, 1]),
        "not among the classes",
    );
    assert_refused(classifier().class_weights([(1, -1.)]).fit(&x, &[0, 1, 0, 1]), "class weight");
    let distinct = Vec::from_iter(0..10_001);
    assert_refused(classifier().fit(&normal(10_001, 1, 0), &distinct), "from 2 to 10000");
}

#[test]
fn costs_move_the_threshold_and_are_saved() {
    let (x, labels) = sides(500, 2., 0);
    let mut model = classifier().epochs(5).fit(&x, &labels).unwrap();
    let probabilities = model.predict_proba(&x).unwrap();
    assert_eq!(model.threshold(), Some(0.5));
    model.set_costs([(true, 6.), (false, 2.)]).unwrap();
    assert_refused(model.set_costs([(true, 0.)]), "cost");
    let model: Classifier<bool> =
        postcard::from_bytes(&postcard::to_stdvec(&model).unwrap()).unwrap();
    // Saying no costs 6 p, and saying yes 2 (1 − p).
    let expected: Vec<_> = probabilities.column(1).iter().map(|&p| p > 0.25).collect();
    assert_eq!((model.predict(&x).unwrap(), model.threshold()), (expected, Some(0.25)));
    assert_eq!(model.predict_proba(&x).unwrap(), probabilities);
}
