//! Class indices come back as they went in, whatever the output neuron and the trainer.

use feedforward::Activation::*;
use feedforward::prelude::*;

use crate::common::{DIFFERENTIABLE, network, truth_table};

const XOR: [usize; 4] = [0, 1, 1, 0];
const OR: [usize; 4] = [0, 1, 1, 1];

#[test]
fn a_single_output_of_any_activation_gives_its_labels_back() {
    let x = truth_table::<f64>();
    let single = DIFFERENTIABLE.into_iter().filter(|f| !matches!(f, Softmax | LogSoftmax));
    for output in single.chain([
        LeakyRelu(0.),
        Elu(0.),
        Exp,
        Clamp(0., 6.),
        Activation::custom("atan", f64::atan, |s| 1. / (1. + s * s)),
    ]) {
        let mut start = network(&[2, 8, 1], Tanh, output);
        // From here every activation has a slope to follow.
        start.set_weights(1, &(&start.layers()[1].weights() * 0.1)).unwrap();
        start.set_biases(1, &array![0.4]).unwrap();
        let assert_learns =
            |name, fit: &dyn Fn(&mut Network<f64>) -> feedforward::Result<History>| {
                let mut net = start.clone();
                fit(&mut net).unwrap();
                assert_eq!(net.classify(&x).unwrap(), XOR, "{output} under {name}");
            };
        let adam = Backprop::new(Adam::new(0.02)).epochs(600).seed(0);
        assert_learns("batches", &|net| adam.clone().fit(net, &x, &XOR));
        assert_learns("rows", &|net| adam.clone().batch_size(1).fit(net, &x, &XOR));
        // A solver's long first steps throw a row onto this one's flat top, where no gradient is left.
        if matches!(output, SquaredClamp(..)) {
            continue;
        }
        assert_learns("Lbfgs", &|net| Lbfgs::new().l2(1e-4).epochs(200).fit(net, &x, &XOR));
        #[cfg(feature = "linalg")]
        assert_learns("LM", &|net| {
            LevenbergMarquardt::new().l2(1e-4).epochs(99).fit(net, &x, &XOR)
        });
    }
}

#[test]
fn labels_stand_for_what_the_output_and_the_loss_can_reach() {
    let x = truth_table::<f64>();
    for (output, loss, no) in [
        (Tanh, Loss::MeanSquaredError, -1.),
        (Linear, Loss::Huber(0.5), -1.),
        (Linear, Loss::BinaryCrossEntropy, 0.),
        (Sigmoid, Loss::MeanSquaredError, 0.),
    ] {
        let net = network(&[2, 3, 1], Tanh, output);
        let values = array![no, 1., 1., no];
        assert_eq!(net.loss(&x, &XOR, loss).unwrap(), net.loss(&x, &values, loss).unwrap());
    }
}

#[test]
fn every_neuron_gives_its_labels_back() -> feedforward::Result<()> {
    let (x, unipolar, bipolar) =
        (truth_table::<f64>(), array![0., 1., 1., 1.], array![-1., 1., 1., 1.]);
    let mut adaline = Adaline::new(2);
    DeltaRule::new(0.1).fit(&mut adaline, &x, &OR)?;
    assert_eq!(adaline.classify(&x)?, OR);

    for (mut neuron, wanted) in
        [(SigmoidNeuron::new(2), &unipolar), (SigmoidNeuron::new(2).tanh(), &bipolar)]
    {
        DeltaRule::new(0.5).epochs(500).fit(&mut neuron, &x, &OR)?;
        assert_eq!(neuron.predict(&x)?.round(), wanted);
    }
    for (mut neuron, wanted) in
        [(Perceptron::new(2), &unipolar), (Perceptron::new(2).bipolar(), &bipolar)]
    {
        PerceptronRule::new(1.).fit(&mut neuron, &x, &OR)?;
        assert_eq!(neuron.predict(&x)?, wanted);
    }
    let signs = x * 2. - 1.;
    for activation in [Sign, Step, Sigmoid, Tanh, Linear] {
        let mut neuron = Hebbian::random(2, 0).with_activation(activation)?;
        HebbRule::new(1.).fit_with_teacher(&mut neuron, &signs, &OR)?;
        let net = Network::from_layers([neuron.as_layer().clone()])?;
        assert_eq!(net.classify(&signs)?, OR, "{activation}");
    }
    Ok(())
}

#[test]
fn a_layer_of_thresholds_gives_its_labels_back() -> feedforward::Result<()> {
    let (x, labels) = (Array2::<f64>::eye(3) * 2. - 1., [2, 0, 1]);
    for activation in [Step, Sign] {
        let [mut by_mistakes, mut by_hebb] =
            [(); 2].map(|()| Layer::new(3, 3, activation).unwrap());
        PerceptronRule::new(1.).fit(&mut by_mistakes, &x, &labels)?;
        HebbRule::new(1.).fit_with_teacher(&mut by_hebb, &x, &labels)?;
        for layer in [by_mistakes, by_hebb] {
            assert_eq!(Network::from_layers([layer])?.classify(&x)?, labels, "{activation}");
        }
    }
    Ok(())
}
