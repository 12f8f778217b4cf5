//! Saving and loading networks and estimators.

use std::fs;

use feedforward::ndarray::{Ix1, Ix2};
use feedforward::prelude::*;
use feedforward::{Error, FileKind};
use rand::RngExt;

use crate::common::*;

fn assert_survives<T: Float>(net: &Network<T>) {
    let (_folder, path) = scratch();
    net.save(&path).unwrap();
    let loaded = Network::<T>::load(&path).unwrap();
    assert!(loaded == *net && loaded.seed() == net.seed(), "{net}");

    // The safetensors crate reads it too, and finds the weights neuron by neuron.
    let bytes = fs::read(&path).unwrap();
    let file = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    for (index, layer) in net.layers().iter().enumerate() {
        let tensor = file.tensor(&format!("{}.weight", 2 * index)).unwrap();
        let wanted = layer.weights().into_iter().flat_map(|weight| match size_of::<T>() {
            4 => weight.to_f32().unwrap().to_le_bytes().to_vec(),
            _ => weight.to_f64().unwrap().to_le_bytes().to_vec(),
        });
        assert_eq!(tensor.shape(), [layer.outputs(), layer.inputs()]);
        assert!(tensor.data().iter().copied().eq(wanted), "{net}");
    }
}

#[test]
fn every_activation_survives_with_slopes_and_removed_connections() {
    of_each_activation::<f32>().for_each(|net| assert_survives(&net));
    of_each_activation::<f64>().for_each(|net| assert_survives(&net));
}

#[test]
fn networks_of_any_shape_survive() {
    let mut generator = generator(0);
    let mut shapes = vec![vec![700, 300, 1], vec![70_000, 2], vec![1, 70_000], vec![5000, 33]];
    // Whole vectors of inputs, and several blocks of neurons.
    shapes.push(vec![784, 256, 512]);
    shapes.extend((0..20).map(|_| (0..4).map(|_| generator.random_range(1..70)).collect()));
    for (seed, sizes) in shapes.into_iter().enumerate() {
        let start = Network::<f64>::builder(sizes[0]).seed(seed as u64);
        let builder = sizes[1..].iter().fold(start, |net, &size| net.layer(size, Activation::Tanh));
        let net = builder.build().unwrap();
        assert_survives(&net);
        assert_survives(&net.cast::<f32>().unwrap());
    }
}

#[test]
fn one_network_always_gives_the_same_bytes() {
    let ((_folder, path), net) = (scratch(), of_each_activation::<f32>().next().unwrap());
    let bytes = || net.save(&path).map(|()| fs::read(&path).unwrap()).unwrap();
    assert_eq!(bytes(), bytes());
}

#[test]
fn the_other_float_type_is_converted_unless_it_overflows() {
    let (_folder, path) = scratch();
    let mut net = Network::<f64>::from_layers([layer(3, 2, Activation::Relu)]).unwrap();
    net.save(&path).unwrap();
    assert_eq!(Network::<f32>::load(&path).unwrap(), net.cast().unwrap());
    net.set_weights(0, &array![[0., 0., 0.], [0., 0., 1e300]]).unwrap();
    net.save(&path).unwrap();
    assert_refused(Network::<f32>::load(&path), r#""0.weight": value at row 1, column 2"#);
}

#[test]
fn a_lying_header_is_refused_by_its_part() {
    let (_folder, path) = scratch();
    of_each_activation::<f32>().nth(4).unwrap().save(&path).unwrap();
    let good = fs::read(&path).unwrap();
    for (from, to, words) in [
        (
            r#"version":"2""#,
            r#"version":"3""#,
            "found 3, wanted 1 to 2; a higher one needs a newer",
        ),
        (r#"version":"2""#, r#"version":"3","a":"b""#, "a higher one needs a newer"),
        (r#"version":"2""#, r#"version":"2","feedforward.a":"b""#, r#"key, "feedforward.a""#),
        (r#"\"seed\""#, r#"\"branches\":[],\"seed\""#, "unknown field `branches`"),
        (r#"\"inputs\""#, r#"\"skip\":1,\"inputs\""#, "unknown field `skip`"),
        (r#""dtype""#, r#""scale":2,"dtype""#, "unknown field `scale`"),
        (r#"version":"2""#, r#"version":"x""#, "format version"),
        ("Tanh", "Maxout", "unknown variant `Maxout`"),
        ("Tanh", "Relu", "it changed after it was saved"),
        (r#"kind":"network"#, r#"kind":"forest"#, "unknown kind"),
        ("feedforward.version", "version", "load_state_dict"),
        (r#"inputs\":3"#, r#"inputs\":3000000000000"#, "found 3, wanted 3000000000000"),
        ("[5,3]", "[3,5]", r#""0.bias": wrong number of biases: found 5, wanted 3"#),
        ("[5,3]", "[15]", "has 1 dimensions, wanted 2"),
        ("[5,3]", "[5000000,3000000]", "invalid shape"),
        ("2.bias", "2.bios", r#""2.bias" is missing"#),
        ("3.slopes", "5.slopes", r#""5.slopes" is no part of its network"#),
        (r#"connections\":\""#, r#"connections\":\"f"#, "connections of layer 1"),
        ("F32", "I32", "holds I32"),
    ] {
        fs::write(&path, with_header(&good, |header| header.replace(from, to))).unwrap();
        assert_refused(Network::<f32>::load(&path), words);
    }
}

#[test]
fn errors_name_the_file_and_keep_their_cause() {
    let (folder, path) = scratch();
    let error = Network::<f32>::load(&path).unwrap_err();
    assert!(error.to_string().starts_with(path.to_str().unwrap()));
    assert!(
        matches!(error.innermost(), Error::Io(io) if io.kind() == std::io::ErrorKind::NotFound)
    );
    assert_refused(Network::<f32>::load(folder.path()), "not a regular file");
}

#[test]
fn a_classifier_survives_and_goes_on_learning() {
    let ((_folder, path), (x, _)) = (scratch(), table());
    let labels: Vec<_> = labels().into_iter().map(String::from).collect();
    let mut model = classifier();
    for _ in 0..2 {
        model.save(&path).unwrap();
        let mut loaded = Classifier::<String>::load(&path).unwrap();
        assert_eq!(loaded.predict_proba(&x).unwrap(), model.predict_proba(&x).unwrap());
        loaded.partial_fit(&x, &labels).unwrap();
        model.partial_fit(&x, &labels).unwrap();
        assert_eq!(loaded, model);
    }
    assert_eq!(FileKind::of(&path).unwrap(), FileKind::Classifier);
    assert_refused(Classifier::<u8>::load(&path), "expected u8");
    assert_refused(
        Network::<f32>::load(&path),
        "it holds a classifier, so open it with `Classifier::load`",
    );
}

#[test]
fn borrowed_labels_load_as_strings() {
    let ((_folder, path), (x, _)) = (scratch(), table());
    let model = Classifier::fast().seed(0).layers([4]).epochs(2).fit(&x, &labels()).unwrap();
    model.save(&path).unwrap();
    let loaded = Classifier::<String>::load(&path).unwrap();
    assert_eq!(loaded.predict(&x).unwrap(), model.predict(&x).unwrap());
}

#[test]
fn a_regressor_survives_with_its_intervals() {
    let ((_folder, path), (x, _), model) = (scratch(), table(), regressor());
    model.save(&path).unwrap();
    let loaded = Regressor::<Ix2>::load(&path).unwrap();
    assert_eq!(loaded, model);
    assert_eq!(loaded.predict_interval(&x, 0.5).unwrap(), model.predict_interval(&x, 0.5).unwrap());
    assert_refused(Regressor::<Ix1>::load(&path), "Regressor<Ix2>");
}
