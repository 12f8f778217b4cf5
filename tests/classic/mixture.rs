use approx::assert_abs_diff_eq;
use feedforward::classic::{Mixture, MixtureRule};
use feedforward::prelude::*;

use crate::support::{Outcome, refused, uniform};

/// Linear experts under a linear gate.
pub fn lines(
    inputs: usize,
    outputs: usize,
    count: usize,
    seed: u64,
) -> feedforward::Result<Mixture<f64>> {
    let net = |neurons, activation, offset: usize| {
        Network::builder(inputs).layer(neurons, activation).seed(10 * seed + offset as u64).build()
    };
    let experts = (1..=count).map(|expert| net(outputs, Activation::Linear, expert));
    Mixture::new(net(count, Activation::Softmax, 0)?, experts.collect::<Result<Vec<_>, _>>()?)
}

#[test]
fn on_a_piecewise_function_the_gate_finds_the_pieces() -> Outcome {
    let piece = |x: f64| usize::from(x > -0.3) + usize::from(x > 0.4);
    let slopes_and_biases = [[2., 1.], [-1.5, 0.], [1., -1.2]];
    let x = uniform(600, 1, 0);
    let y = x.mapv(|x| slopes_and_biases[piece(x)][0] * x + slopes_and_biases[piece(x)][1])
        + 0.02 * uniform(600, 1, 1);
    let mut found = 0;
    for seed in 0..40 {
        let mut mixture = lines(1, 1, 3, seed)?;
        MixtureRule::new(Adam::new(0.02)).seed(seed).fit(&mut mixture, &x, &y)?;
        let owners = mixture.gate().classify(&array![[-0.65], [0.05], [0.7]])?;
        let chosen = mixture.gate().classify(&x)?;
        let right = x.iter().zip(chosen).filter(|&(&x, expert)| expert == owners[piece(x)]).count();
        let learned = |(&owner, line): (&usize, [f64; 2])| {
            mixture.experts()[owner].parameters().abs_diff_eq(&Array1::from(line.to_vec()), 0.05)
        };
        found += usize::from(right >= 588 && owners.iter().zip(slopes_and_biases).all(learned));
    }
    println!("{found} of 40 starts found all three pieces");
    assert!(found >= 36);
    Ok(())
}

#[test]
fn a_step_follows_the_gradient_of_the_likelihood() -> Outcome {
    let (before, x, d) = (lines(2, 2, 3, 0)?, uniform(20, 2, 0), uniform(20, 2, 1));
    let squares =
        |expert: &Network<f64>| (expert.predict(&x).unwrap() - &d).pow2().dot(&array![1., 1.]);
    let variance = before.experts().iter().map(|expert| squares(expert).sum()).sum::<f64>() / 120.;
    let log_likelihood = |nets: &[Network<f64>]| {
        let shares = nets[0].predict(&x).unwrap();
        let terms =
            (0..3).map(|k| (-squares(&nets[k + 1]) / (2. * variance)).exp() * shares.column(k));
        terms.reduce(|sum, term| sum + term).unwrap().ln().mean().unwrap()
    };
    let networks =
        |mixture: &Mixture<f64>| [std::slice::from_ref(mixture.gate()), mixture.experts()].concat();
    let mut after = before.clone();
    let history = MixtureRule::new(Sgd::new(1.)).epochs(1).fit(&mut after, &x, &d)?;
    assert_abs_diff_eq!(
        history.final_loss(),
        (before.predict(&x)? - &d).pow2().sum() / 40.,
        epsilon = 1e-12
    );
    for (index, (old, new)) in networks(&before).iter().zip(networks(&after)).enumerate() {
        let slopes = Array1::from_shape_fn(old.parameter_count(), |parameter| {
            let [up, down] = [1e-6, -1e-6].map(|nudge| {
                let (mut nets, mut parameters) = (networks(&before), old.parameters());
                parameters[parameter] += nudge;
                nets[index].set_parameters(&parameters).unwrap();
                log_likelihood(&nets)
            });
            (up - down) / 2e-6
        });
        let scale = if index == 0 { 1. } else { variance };
        assert_abs_diff_eq!(new.parameters() - old.parameters(), scale * slopes, epsilon = 1e-8);
    }
    Ok(())
}

#[test]
fn bad_input_is_refused_and_changes_nothing() -> Outcome {
    let (mut mixture, x) = (lines(1, 1, 2, 0)?, uniform(40, 1, 0));
    let (gate, expert) = (mixture.gate().clone(), mixture.experts()[0].clone());
    refused(Mixture::new(expert.clone(), [expert.clone()]), "Softmax output layer, found Linear");
    refused(Mixture::new(gate.clone(), [expert.clone()]), "found 1, wanted 2");
    refused(Mixture::new(gate.clone(), [expert.clone(), gate.clone()]), "outputs of an expert");
    refused(MixtureRule::new(Sgd::new(-1.)).fit(&mut mixture, &x, &x), "learning rate");
    refused(
        MixtureRule::new(Sgd::new(1e200)).seed(0).fit(&mut mixture, &x, &x),
        "diverged in epoch 1",
    );
    let mut rule = MixtureRule::new(Adam::new(0.1)).epochs(1);
    rule.fit(&mut lines(1, 1, 3, 0)?, &x, &x)?;
    refused(rule.fit(&mut mixture, &x, &x), "reset it first");
    assert_eq!(mixture, lines(1, 1, 2, 0)?);

    rule.reset();
    let (unused, threshold) =
        (rule.clone(), Network::builder(1).layer(1, Activation::Step).build()?);
    let mut stepped = Mixture::new(gate, [expert.clone(), threshold])?;
    refused(rule.fit(&mut stepped, &x, &x), "layer 0 is Step");
    assert_eq!((rule, &stepped.experts()[0]), (unused, &expert));
    Ok(())
}
