//! Weights that PyTorch saved. `scripts/exporter_fixtures.py` made the files.

use std::path::Path;

use feedforward::prelude::*;

use crate::common::*;
use Activation::{Linear, Relu, Tanh};

pub fn assert_match_pytorch(folder: &Path) {
    let path = folder.join("numbered.safetensors");
    let (net, (x, y)) =
        (Network::<f32>::load_state_dict(&path, &[Tanh; 6]).unwrap(), recorded(&path));
    assert_close(&net.predict(&x).unwrap(), &y, 1e-5, path);

    let path = folder.join("named.safetensors");
    let net = Network::<f64>::load_named_state_dict(&path, &[("input", Relu), ("head", Linear)]);
    let (x, y) = recorded(&path);
    assert_close(&net.unwrap().predict(&x).unwrap(), &y, 1e-14, path);
}

#[test]
fn they_give_pytorchs_outputs() {
    assert_match_pytorch(&fixture("onnx/exported"));
}

#[test]
fn nothing_is_guessed_or_left_out() {
    let path = |name| fixture(&format!("onnx/exported/{name}.safetensors"));
    let load = |name, activations: &[_]| Network::<f32>::load_state_dict(path(name), activations);
    assert_refused(load("named", &[Relu, Linear]), "use load_named_state_dict");
    assert_refused(load("numbered", &[Tanh; 5]), "found 5, wanted 6");
    assert_refused(load("normed", &[Linear]), r#""1.weight" is no part of the linear layers"#);
    assert_refused(load("half", &[Linear]), "holds F16");

    let named = |layers: &[_]| Network::<f32>::load_named_state_dict(path("named"), layers);
    assert_refused(named(&[("input", Relu)]), r#""head.bias" is no part"#);
    assert_refused(named(&[("input", Relu), ("tail", Linear)]), r#""tail.weight" is missing"#);
}

#[test]
fn a_bare_linear_module_has_names_without_a_dot() {
    let (_folder, path) = scratch();
    let net = Network::<f32>::from_layers([layer(3, 2, Linear)]).unwrap();
    net.save(&path).unwrap();
    let saved = std::fs::read(&path).unwrap();
    std::fs::write(&path, with_header(&saved, |header| header.replace("\"0.", "\""))).unwrap();
    assert_eq!(Network::load_state_dict(&path, &[Linear]).unwrap(), net);
}
