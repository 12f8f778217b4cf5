//! Arbitrary shapes, values and settings at every entry point: a call may fail, but never panics,
//! never leaves a weight that is not finite, and changes nothing if it is refused.

mod chaos;

use std::cell::Cell;
use std::fmt::Debug;

use feedforward::prelude::*;
use feedforward::{Error, Targets};
use proptest::prelude::any;
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::chaos::Chaos;
use crate::common::{Draw, Real, for_all, in_both_types};

in_both_types!(networks, layers_and_neurons);

/// Makes a call that may change `state`, and returns whether it succeeded.
#[track_caller]
fn attempt<S: Serialize + Debug, V>(
    state: &mut S,
    call: impl FnOnce(&mut S) -> feedforward::Result<V>,
) -> bool {
    let before = postcard::to_stdvec(state).unwrap();
    match call(state) {
        Ok(_) => return true,
        Err(Error::Diverged { .. }) => {}
        Err(error) => {
            assert!(postcard::to_stdvec(state).unwrap() == before, "{error}, yet changed {state:?}")
        }
    }
    false
}

fn assert_finite<T: Real>(layer: &Layer<T>) {
    assert!(layer.augmented(LastColumn::Bias).iter().all(|weight| weight.is_finite()), "{layer:?}");
}

/// Runs `case` on many seeds, and asserts that a fair share get as far as training.
fn for_all_chaos(case: impl Fn(&mut Chaos) -> Option<bool>) {
    let trained = Cell::new(0);
    for_all(3000, any::<u64>(), |seed| {
        trained.set(trained.get() + usize::from(case(&mut Chaos(Draw::new(seed))) == Some(true)));
        Ok(())
    });
    assert!(trained.get() > 150, "only {} cases were trained", trained.get());
}

fn networks<T: Real>() {
    for_all_chaos(|chaos| {
        let (inputs, rows, loss) = (chaos.width(), chaos.width(), chaos.loss());
        let mut builder = Network::<T>::builder(chaos.count(inputs)).init(chaos.init()).seed(0);
        for _ in 0..chaos.pick(&[0, 1, 1, 1, 2, 2, 2, 3]) {
            let units = chaos.width();
            builder = builder.layer(chaos.count(units), chaos.activation());
        }
        let mut net = chaos.damage(builder.build().ok()?);
        let (layer, units, outputs) = (chaos.count(0), net.layers()[0].outputs(), net.outputs());
        attempt(&mut net, |net| net.set_parameters(&chaos.list(net.parameter_count())));
        attempt(&mut net, |net| net.set_weights(layer, &chaos.matrix(units, inputs)));
        attempt(&mut net, |net| net.set_biases(layer, &chaos.list(units)));
        attempt(&mut net, |net| net.set_slopes(layer, &chaos.list(units)));

        let (x, values, row) =
            (chaos.matrix(rows, inputs), chaos.matrix(rows, outputs), chaos.list(inputs).to_vec());
        let labels = vec![chaos.count(1); chaos.size(rows)];
        let y = chaos.pick(&[Targets::from(&values), Targets::from(&labels)]);
        let _ = (
            net.predict(&x),
            net.classify(&x),
            net.predict_row(&row, &mut net.workspace()),
            net.jacobian(&row),
        );
        let _ = (
            net.loss(&x, y, loss),
            net.gradient(&x, y, loss),
            net.backward(&x, &values),
            net.input_gradient(&x, &values),
        );
        let _ = (net.cast::<f32>(), net.to_string());
        if net.parameter_count() < 20 {
            let _ = (
                net.check_gradient(&x, y, loss),
                net.trace(&x, y, loss).map(|trace| trace.to_string()),
            );
        }

        let mut state = (chaos.backprop(), net);
        attempt(&mut state, |(trainer, net)| trainer.step(net, &x, y));
        let wanted = chaos.list(outputs).to_vec();
        attempt(&mut state, |(trainer, net)| trainer.step_row(net, &row, &wanted));
        if let Ok(other) = builder.build() {
            attempt(&mut state.1, |net| net.move_towards(&other, chaos.number(0.5)));
        }
        state.0 = chaos.damage(state.0).epochs(chaos.size(3));
        attempt(&mut state, |(trainer, net)| trainer.step_with_gradient(net, &x, &values));
        let (weights, held_out) = (chaos.list(rows), chaos.matrix(rows, inputs));
        let trained = attempt(&mut state, |(trainer, net)| {
            let fit = trainer.prepare(net, &x, y);
            let fit = if chaos.chance(0.3) { fit.sample_weights(&weights) } else { fit };
            if chaos.chance(0.6) { fit.validation(&held_out, y).run() } else { fit.run() }
        });
        state.1.layers().iter().for_each(assert_finite);
        Some(trained)
    });
}

fn apply_rules<T: Real>(
    chaos: &mut Chaos,
    model: impl SingleLayer<T> + Serialize + DeserializeOwned + Debug,
) -> bool {
    let (mut model, rows) = (chaos.damage(model), chaos.width());
    let layer = model.as_layer();
    let (x, y) = (chaos.matrix(rows, layer.inputs()), chaos.matrix::<T>(rows, layer.outputs()));
    let _ = (layer.predict(&x), layer.net_inputs(&x), layer.cast::<f32>(), format!("{layer}"));
    #[cfg(feature = "linalg")]
    Layer::least_squares(&x, &y).iter().for_each(assert_finite);

    let (rate, epochs, shuffle) = (chaos.number(0.1), chaos.size(3), chaos.chance(0.5));
    let perceptron = PerceptronRule::new(rate).shuffle(shuffle);
    let perceptron = chaos.pick(&[perceptron.clone().pocket(), perceptron.fixed_threshold()]);
    let (batch_size, target) = (chaos.pick(&[1, 2]), chaos.number(0.));
    let delta = DeltaRule::new(rate).batch_size(chaos.count(batch_size)).target_loss(target);
    let hebb = HebbRule::new(rate).forgetting(chaos.number(0.1));
    let hebb = chaos.pick(&[hebb.clone().oja(), hebb]);
    let (perceptron, delta, hebb) = chaos.damage((perceptron, delta, hebb));
    let trained = [
        attempt(&mut model, |model| perceptron.epochs(epochs).fit(model, &x, &y)),
        attempt(&mut model, |model| delta.epochs(epochs).fit(model, &x, &y)),
        attempt(&mut model, |model| hebb.clone().epochs(epochs).fit(model, &x)),
        attempt(&mut model, |model| hebb.epochs(epochs).fit_with_teacher(model, &x, &y)),
    ];
    assert_finite(model.as_layer());
    trained.contains(&true)
}

fn use_neuron<T: Real>(
    chaos: &mut Chaos,
    mut neuron: impl Neuron<T> + Serialize + DeserializeOwned + Debug + ToString,
) -> bool {
    attempt(&mut neuron, |neuron| neuron.set_weights(&chaos.list(neuron.inputs())));
    attempt(&mut neuron, |neuron| neuron.set_threshold(T::narrow(chaos.number(0.5))));
    let row = chaos.list(neuron.inputs()).to_vec();
    let _ =
        (neuron.predict_row(&row), neuron.net_input(&row), neuron.hyperplane(), neuron.to_string());
    apply_rules(chaos, neuron)
}

fn layers_and_neurons<T: Real>() {
    for_all_chaos(|chaos| {
        let (width, units, activation) = (chaos.width(), chaos.width(), chaos.activation());
        let inputs = chaos.count(width);
        let _ = McCullochPitts::<T>::xor(&chaos.matrix(units, 2));
        Some(match chaos.pick(&[0, 1, 2, 3, 4, 5, 5]) {
            0 => use_neuron::<T>(chaos, Perceptron::new(inputs)),
            1 => use_neuron::<T>(chaos, Adaline::random(inputs, 0)),
            2 => {
                use_neuron::<T>(chaos, Hebbian::random(inputs, 0).with_activation(activation).ok()?)
            }
            3 => {
                let mut neuron = SigmoidNeuron::random(inputs, 0).tanh();
                attempt(&mut neuron, |neuron| neuron.set_slope(T::narrow(chaos.number(2.))));
                use_neuron(chaos, neuron)
            }
            4 => {
                let mut gate = McCullochPitts::<T>::nand(inputs);
                attempt(&mut gate, |gate| gate.set_inhibitory(&[chaos.count(0)]));
                use_neuron(chaos, gate)
            }
            _ => {
                let by_hand = Layer::from_augmented(
                    &chaos.matrix(units, width + 1),
                    LastColumn::Threshold,
                    activation,
                );
                let drawn =
                    Layer::<T>::random(inputs, chaos.count(units), activation, chaos.init(), 0);
                let mut layer = if chaos.chance(0.5) { by_hand } else { drawn }.ok()?;
                attempt(&mut layer, |layer| {
                    layer.set_connections(&chaos.matrix::<f64>(units, width).mapv(|lot| lot > 0.))
                });
                apply_rules(chaos, layer)
            }
        })
    });
}
