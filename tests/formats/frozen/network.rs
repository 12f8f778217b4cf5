//! Neurons, layers, networks and the choices that go into them.

use feedforward::prelude::*;

use super::harness::{Frozen, Saved};
use super::{data, layer, numbers};
use crate::common::{ACTIVATIONS, LATER_ACTIVATIONS};

fn sloped_and_pruned<T: Float>() -> feedforward::Result<Layer<T>> {
    let mut layer = layer(3, 2, Activation::LeakyRelu(0.25));
    layer.set_slopes(&array![0.5, 2.].mapv(|slope| T::from(slope).unwrap()))?;
    layer.set_connections(&array![[true, false, true], [true, true, false]])?;
    Ok(layer)
}

fn neuron<T: Float, N: Neuron<T> + Saved>(frozen: &mut Frozen, name: &str, neuron: N) {
    frozen.case(name, || Ok(neuron), |neuron| Ok(numbers(&neuron.predict(&data().0)?)));
}

#[test]
fn fixtures() -> feedforward::Result<()> {
    let mut frozen = Frozen::open("network");
    frozen.equal("activations", ACTIVATIONS.to_vec());
    let losses = {
        use Loss::*;
        let squares = [HalfSquaredError, MeanSquaredError];
        let others = [MeanAbsoluteError, Huber(1.5), Quantile(0.25), CrossEntropy];
        [&squares[..], &others, &[BinaryCrossEntropy]].concat()
    };
    frozen.equal("losses", losses);
    let inits = {
        use Init::*;
        vec![Auto, He, Glorot, LeCun, NguyenWidrow, Uniform(0.5), Normal(0.25)]
    };
    frozen.equal("inits", inits);
    frozen.equal("activations of version 2", LATER_ACTIVATIONS);
    frozen.equal("a learned spread", Loss::Gaussian);
    frozen.equal("log links", [Loss::Poisson, Loss::Gamma, Loss::Tweedie(1.5)]);
    frozen.equal("inits of version 2", [Init::Orthogonal(2.), Init::Siren(30.)]);

    frozen.case("layer", sloped_and_pruned::<f32>, |layer| Ok(numbers(&layer.predict(&data().0)?)));
    let net = || Network::from_layers([sloped_and_pruned()?, layer(2, 2, Activation::Softmax)]);
    let outputs = |net: Network<f64>| Ok(numbers(&net.predict(&data().0)?));
    frozen.case("network", net, outputs);
    frozen.file("network", net, (|net, at| net.save(at), |at| Network::load(at)), outputs);
    let staged = || {
        let start = Network::builder(3)
            .standardize(&[1., 0., -1.], &[2., 0.5, 4.])
            .layer(2, Activation::Tanh);
        let blocks = start.residual(|block| {
            block.layer_norm_with(0.5).dropout(0.25).layer(2, Activation::Linear)
        });
        blocks.activation(Activation::Softmax).seed(3).build()
    };
    frozen.case("network of every stage", staged, outputs);
    frozen.file("stages", staged, (|net, at| net.save(at), |at| Network::load(at)), outputs);
    let waves = || {
        let periodic = Network::builder(3).periodic_features(&[(1, 2.)], 1);
        periodic.layer(2, Activation::Tanh).coefficients(&[0.1, -3.]).seed(3).build()
    };
    let with_coefficients = |net: Network<f64>| {
        assert_eq!(net.coefficients(), [0.1, -3.]);
        outputs(net)
    };
    frozen.case("features and coefficients", waves, with_coefficients);
    frozen.file(
        "features",
        waves,
        (|net, at| net.save(at), |at| Network::load(at)),
        with_coefficients,
    );
    let seeded = || Network::<f32>::builder(3).layer(1, Activation::Tanh).seed(7).build();
    frozen.case("seeded network", seeded, |net| {
        assert_eq!(net.seed(), Some(7));
        Ok(numbers(&net.predict(&data().0)?))
    });

    let (mut gate, mut steep) = (McCullochPitts::<f32>::or(3), SigmoidNeuron::random(3, 1).tanh());
    gate.set_inhibitory(&[2])?;
    steep.set_slope(4f64)?;
    neuron(&mut frozen, "McCullochPitts", gate);
    neuron(&mut frozen, "SigmoidNeuron", steep);
    neuron(&mut frozen, "Perceptron", Perceptron::<f64>::random(3, 2).bipolar());
    neuron(&mut frozen, "Adaline", Adaline::<f32>::random(3, 3));
    neuron(&mut frozen, "Hebbian", Hebbian::<f64>::random(3, 4));
    frozen.finish();
    Ok(())
}
