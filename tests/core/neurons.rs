//! The five neurons, untrained.

use feedforward::Activation::*;
use feedforward::prelude::*;

use crate::common::{assert_close, assert_refused, truth_table};

#[test]
fn gates_follow_their_truth_tables() {
    for inputs in 1..=5 {
        let x = Array2::from_shape_fn((1 << inputs, inputs), |(row, bit)| (row >> bit & 1) as f64);
        let table = |rule: &dyn Fn(usize) -> bool| -> Array1<f64> {
            x.rows().into_iter().map(|row| f64::from(rule(row.sum() as usize))).collect()
        };
        assert_eq!(McCullochPitts::and(inputs).predict(&x).unwrap(), table(&|ones| ones == inputs));
        assert_eq!(McCullochPitts::nand(inputs).predict(&x).unwrap(), table(&|ones| ones < inputs));
        assert_eq!(McCullochPitts::or(inputs).predict(&x).unwrap(), table(&|ones| ones > 0));
        assert_eq!(McCullochPitts::nor(inputs).predict(&x).unwrap(), table(&|ones| ones == 0));
    }
    assert_eq!(McCullochPitts::not().predict(&array![[0.], [1.]]).unwrap(), array![1., 0.]);
    assert_eq!(McCullochPitts::<f32>::xor(&truth_table()).unwrap(), array![0., 1., 1., 0.]);
}

#[test]
fn an_inhibitory_input_vetoes_any_excitation() {
    let mut gate = McCullochPitts::<f64>::new(2);
    gate.set_weights(&array![100., 100.]).unwrap();
    gate.set_threshold(1.).unwrap();
    gate.set_inhibitory(&[0]).unwrap();
    assert_eq!(gate.predict(&truth_table()).unwrap(), array![0., 1., 0., 0.]);
    assert_eq!(gate.predict_row(&[1., 1.]).unwrap(), 0.);
    assert!(gate.predict_row(&[1., f64::NAN]).unwrap().is_nan());
    assert_refused(gate.set_inhibitory(&[1, 2]), &["inhibitory input", "found 2", "below 2"]);
    assert_eq!(gate.inhibitory(), [0]);
}

/// Gives a neuron the border 3 x + 4 y = 10, and checks its outputs at net inputs −2, 0 and 1.
#[track_caller]
fn check(mut neuron: impl Neuron<f64>, outputs: [f64; 3]) {
    neuron.set_weights(&array![3., 4.]).unwrap();
    neuron.set_threshold(10.).unwrap();
    assert_eq!((neuron.inputs(), neuron.weights().to_vec()), (2, vec![3., 4.]));
    assert_eq!((neuron.bias(), neuron.threshold()), (-10., 10.));
    let plane = neuron.hyperplane().unwrap();
    assert_eq!((plane.normal, plane.offset), (array![0.6, 0.8], 2.));

    let x = array![[0., 2.], [2., 1.], [1., 2.]];
    assert_close("predict", &neuron.predict(&x).unwrap(), &outputs, 1e-15);
    assert_close("predict_row", &[neuron.predict_row(&[1., 2.]).unwrap()], &outputs[2..], 1e-15);
    assert_eq!(neuron.net_input(&[0., 2.]).unwrap(), -2.);
    assert!(neuron.predict_row(&[f64::NAN, 0.]).unwrap().is_nan());

    neuron.set_bias(15.).unwrap();
    let plane = neuron.hyperplane().unwrap();
    assert_eq!((plane.offset, plane.distance_from_origin()), (-3., 3.));

    assert_refused(neuron.set_weights(&array![1.]), &["weights", "found 1", "wanted 2"]);
    assert_refused(neuron.set_weights(&array![1., f64::NAN]), &["weights", "NaN"]);
    assert_refused(neuron.set_threshold(f64::INFINITY), &["inf", "finite"]);
    assert_refused(neuron.predict_row(&[1.]), &["found 1", "wanted 2"]);
    assert_eq!((neuron.weights().to_vec(), neuron.bias()), (vec![3., 4.], 15.));
}

#[test]
fn each_neuron_has_its_output_and_its_hyperplane() {
    let logistic = |slope: f64| [-2., 0., 1.].map(|s| 1. / (1. + (-slope * s).exp()));
    let steep = |mut neuron: SigmoidNeuron| neuron.set_slope(2.5).map(|()| neuron).unwrap();
    check(McCullochPitts::new(2), [0., 1., 1.]);
    check(Perceptron::new(2), [0., 1., 1.]);
    check(Perceptron::new(2).bipolar(), [-1., 1., 1.]);
    check(Adaline::new(2), [-2., 0., 1.]);
    check(Hebbian::new(2), [-1., 1., 1.]);
    check(Hebbian::new(2).with_activation(Sigmoid).unwrap(), logistic(1.));
    check(Hebbian::new(2).with_activation(Linear).unwrap(), [-2., 0., 1.]);
    check(SigmoidNeuron::new(2), logistic(1.));
    check(steep(SigmoidNeuron::new(2)), logistic(2.5));
    check(steep(SigmoidNeuron::new(2).tanh()), [-5., 0., 2.5].map(f64::tanh));
}

#[test]
fn a_hyperplane_needs_a_weight_of_any_size() {
    let mut neuron = Adaline::<f32>::new(2);
    assert_eq!(neuron.hyperplane(), None);
    for scale in [1e-30, 1e30] {
        neuron.set_weights(&array![3. * scale, 4. * scale]).unwrap();
        assert_close("normal", &neuron.hyperplane().unwrap().normal, &[0.6, 0.8], 1e-6);
    }
}

#[test]
fn an_adaline_classifies_by_its_sign() {
    let mut neuron = Adaline::new(1);
    neuron.set_weights(&array![0.1]).unwrap();
    assert_eq!(neuron.classify(&array![[-3.], [0.], [3.]]).unwrap(), [0, 1, 1]);
}

#[test]
fn only_a_hebbian_neuron_starts_away_from_zero() {
    let zero = Array2::<f64>::zeros((1, 4));
    assert_eq!(Perceptron::<f64>::new(3).as_layer().augmented(LastColumn::Bias), zero);
    assert_eq!(Adaline::<f64>::new(3).as_layer().augmented(LastColumn::Bias), zero);
    assert_eq!(SigmoidNeuron::<f64>::new(3).as_layer().augmented(LastColumn::Bias), zero);
    assert_eq!(McCullochPitts::<f64>::new(3).as_layer().augmented(LastColumn::Bias), zero);

    let neuron = Hebbian::<f64>::new(50);
    assert!(neuron.weights().iter().all(|&weight| weight != 0. && weight.abs() <= 0.1));
    assert_eq!(Hebbian::random(50, neuron.seed()), neuron);
    assert_ne!(Hebbian::<f64>::new(50).weights(), neuron.weights());
}

#[test]
fn random_neurons_depend_on_their_seed_alone() {
    fn check<N: Neuron<f64>>(random: fn(usize, u64) -> N) {
        assert_eq!(random(9, 1).as_layer(), random(9, 1).as_layer());
        assert_ne!(random(9, 1).as_layer(), random(9, 2).as_layer());
        assert!(random(99, 1).weights().iter().all(|weight| weight.abs() <= 0.5));
    }
    check(McCullochPitts::random);
    check(Perceptron::random);
    check(Adaline::random);
    check(Hebbian::random);
    check(SigmoidNeuron::random);
}

#[test]
fn impossible_neurons_are_refused() {
    for inputs in [0, 1 << 50, usize::MAX] {
        let (mut neuron, x) = (Adaline::<f64>::random(inputs, 0), Array2::zeros((1, 0)));
        assert_refused(neuron.predict(&x), &["no inputs", "too many"]);
        assert_refused(DeltaRule::new(0.1).fit(&mut neuron, &x, &[0]), &["no inputs"]);
        assert_refused(Network::from_layers([neuron.as_layer().clone()]), &["no inputs"]);
    }
    assert_refused(Hebbian::<f64>::new(2).with_activation(Relu), &["found Relu", "Sign"]);
    assert_refused(SigmoidNeuron::new(2).set_slope(0.), &["slope", "above 0"]);
}

#[test]
fn a_neuron_prints_its_numbers() {
    let text = format!("{:.1}", McCullochPitts::<f64>::and(2));
    assert_eq!(text, "McCullochPitts (Step): weights [1.0, 1.0], bias -2.0");
}

#[cfg(feature = "plot")]
#[test]
fn a_neurons_own_targets_label_its_plots() {
    use feedforward::plot::{decision_regions, separating_line};
    let (x, neuron) = (array![[0.8, -0.7], [0.4, -0.3]], Perceptron::random(2, 0));
    let wanted = separating_line(&neuron, &x, &[1, 0]).unwrap().to_string();
    assert_eq!(separating_line(&neuron, &x, &array![1., 0.]).unwrap().to_string(), wanted);
    assert_refused(separating_line(&neuron, &x, &[0., f64::NAN]).map(drop), &["NaN"]);
    let regions = decision_regions(&x, &[1., 0.], |points| Ok(neuron.predict(points)?.to_vec()));
    let whole = |points: &Array2<f64>| Ok(neuron.predict(points)?.mapv(|y| y as u8).to_vec());
    assert_eq!(
        regions.unwrap().to_string(),
        decision_regions(&x, &[1, 0], whole).unwrap().to_string()
    );
}
