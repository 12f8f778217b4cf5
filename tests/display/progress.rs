//! The bar changes no result, and keeps out of pipes.

use std::process::Command;

use feedforward::prelude::*;

#[test]
fn one_bar_watches_every_kind_of_run_and_changes_nothing() {
    let (x, y) = (array![[0., 0.], [0., 1.], [1., 0.], [1., 1.]], array![0., 0., 0., 1.]);
    let mut bar = Progress::new().label("AND");

    let (mut rule, mut neuron) = (PerceptronRule::new(0.1), Perceptron::new(2));
    let plain = rule.clone().fit(&mut neuron.clone(), &x, &y).unwrap();
    assert_eq!(rule.prepare(&mut neuron, &x, &y).observer(&mut bar).run().unwrap(), plain);

    let mut net = Network::builder(2).layer(1, Activation::Tanh).seed(0).build().unwrap();
    let plain = Lbfgs::new().fit(&mut net.clone(), &x, &y).unwrap();
    assert_eq!(Lbfgs::new().prepare(&mut net, &x, &y).observer(&mut bar).run().unwrap(), plain);

    let ensemble = Regressor::builder().layers([4]).epochs(5).seed(0);
    let plain = ensemble.fit(&x, &y).unwrap();
    assert_eq!(ensemble.prepare(&x, &y).observer(&mut bar).run().unwrap(), plain);
}

#[test]
fn it_writes_nothing_into_a_pipe() {
    let mut test = Command::new(std::env::current_exe().unwrap());
    let output =
        test.args(["one_bar_watches", "--nocapture"]).env("TERM", "xterm").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains("1 passed") && !text.contains("AND"), "{text}");
    assert_eq!(output.stderr, b"");
}
