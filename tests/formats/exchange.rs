//! The Rust half of `.ci/steps/exports`, which trades models with PyTorch and ONNX Runtime.

use std::path::{Path, PathBuf};

use feedforward::ndarray::Axis;
use feedforward::prelude::*;

use crate::common::*;
use crate::nestings::nestings;

fn folder(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("FEEDFORWARD_EXCHANGE").expect("the step sets it")).join(name)
}

#[test]
#[ignore = "run by .ci/steps/exports"]
fn read_imports() {
    crate::onnx::assert_match_onnx_runtime(&folder("theirs"));
    crate::state_dicts::assert_match_pytorch(&folder("theirs"));
}

#[test]
#[ignore = "run by .ci/steps/exports"]
fn random_graphs_are_read_rightly_or_refused() {
    let (paths, mut read) = (files(&folder("random"), "onnx"), 0);
    for path in &paths {
        let Ok(net) = Network::<f32>::load_onnx(path) else { continue };
        let (x, y) = recorded(path);
        // A misreading is gross, while up to eight random steps can magnify ONNX Runtime's rounding.
        assert_close(&net.predict(&x).unwrap(), &y, 1e-4, path);
        read += 1;
    }
    println!("read {read} of {}", paths.len());
    assert!(read > paths.len() / 3, "too few were read to show anything");
}

/// Writes what was imported out again, with the answers of the file that it came from.
fn write_imports() {
    for theirs in files(&folder("theirs"), "onnx") {
        let (net, (x, y)) = (crate::onnx::load::<f32>(&theirs), recorded::<f32>(&theirs));
        let name = theirs.file_stem().unwrap().to_str().unwrap();
        let path = answered(&format!("again_{}", name.replace('@', "_")), &x, &y);
        net.save(path.with_extension("safetensors")).unwrap();
        let loaded = Network::<f32>::load(path.with_extension("safetensors")).unwrap();
        assert_eq!(loaded, net);
        loaded.save_onnx(&path).unwrap();
    }
}

/// Records a model's answers, and returns the path to save it to.
fn answered<T: Float>(name: &str, x: &Array2<T>, y: &Array2<T>) -> PathBuf {
    let path = folder("ours").join(format!("{name}_{}.onnx", std::any::type_name::<T>()));
    record(&path, x, y);
    path
}

fn write_networks<T: Float>() {
    for (index, net) in of_each_activation::<T>().enumerate() {
        // One layer alone also takes net inputs at which a careless formula would overflow.
        let first = Network::from_layers([net.layers()[0].clone()]).unwrap();
        let sensitive =
            matches!(first.layers()[0].activation(), Activation::Sine | Activation::Exp);
        let far = probes() * T::from(if sensitive { 1 } else { 40 }).unwrap();
        for (name, net, x) in [("network", net, probes()), ("far", first, far)] {
            let path = answered(&format!("{name}_{index}"), &x, &net.predict(&x).unwrap());
            net.save_onnx(&path).unwrap();
            net.save(path.with_extension("safetensors")).unwrap();
        }
    }
}

fn write_nestings<T: Float>() {
    for (index, net) in nestings::<T>(40).enumerate() {
        let path =
            answered(&format!("nesting_{index}"), &probes(), &net.predict(&probes()).unwrap());
        net.save_onnx(&path).unwrap();
        net.save(path.with_extension("safetensors")).unwrap();
    }
}

fn write_estimators<T: Float>() {
    let (train, y) = table();
    let mut x = train.mapv(|value| T::from(value).unwrap());
    // A missing value where training had none, and an outlier.
    (x[[0, 0]], x[[1, 2]]) = (T::nan(), T::from(-30).unwrap());

    let two_classes = y.column(0).mapv(|y| y > 0.).to_vec();
    let binary = Classifier::fast().seed(0).epochs(5).fit(&train, &two_classes).unwrap();
    binary.save_onnx_as::<T>(answered("binary", &x, &binary.predict_proba(&x).unwrap())).unwrap();
    let model = classifier();
    model.save_onnx_as::<T>(answered("classifier", &x, &model.predict_proba(&x).unwrap())).unwrap();
    let model = regressor();
    model.save_onnx_as::<T>(answered("regressor", &x, &model.predict(&x).unwrap())).unwrap();
    let model = Regressor::builder().seed(0).fit(&train, &y.column(0)).unwrap();
    let predicted = model.predict(&x).unwrap().insert_axis(Axis(1));
    model.save_onnx_as::<T>(answered("default", &x, &predicted)).unwrap();
}

/// Long tails under both scalings, and both links.
fn write_tails_and_links<T: Float>() {
    let train = Array2::from_shape_fn((80, 2), |(row, column)| match (row, column) {
        (0, 0) => 900.,
        _ => (row * (3 + 4 * column) % 11) as f64 - 4.,
    });
    let x = array![[1., 2.], [-300., 0.], [5000., 30.]].mapv(|value: f64| T::from(value).unwrap());
    let amounts = train.mapv(|x| (x.min(6.) / 2.).exp() / 20.);
    let cases = [
        ("amounts", Regressor::builder().members(3).layers([6]), amounts.clone()),
        ("affine", Regressor::fast().layers([6]), amounts),
        ("labels", Regressor::fast().layers([6]), train.mapv(|x| f64::from(x > 0.))),
    ];
    for (name, builder, y) in cases {
        let model = builder.seed(0).epochs(5).fit(&train, &y).unwrap();
        model.save_onnx_as::<T>(answered(name, &x, &model.predict(&x).unwrap())).unwrap();
    }
}

/// Models with embeddings, on encoded rows and on raw cells.
#[cfg(feature = "csv")]
fn write_tables<T: Float>() {
    let header = "shop,clerk,colour,size,note,kind\n";
    let row = |at: usize| {
        let shop = if at % 111 == 110 { String::new() } else { format!("s{}", at % 111) };
        // Only the shop and the clerk together tell the kind.
        let (colour, clerk) = (["red", "blue"][at % 2], at % 333 % 13);
        let (size, kind) = (at % 17, ["a", "b", "c"][at % 333 / 111]);
        format!("{shop},c{clerk},{colour},{size},it was w{} and w{} too,{kind}\n", at % 41, at % 43)
    };
    // Too few rows have this shop for its name to be saved.
    let rare = "São Paulo,c1,red,3,it was w2 and w3 too,c\n".repeat(3);
    let train = String::from_iter((0..1332).map(row));
    let train = Table::parse(format!("{header}{train}{rare}")).unwrap();
    let rows = "São Paulo,c1,red,3,it was w2,a\ns99,c2,blue,,no such,b\n,c6,green,5,,c\nnew,c0,,1,w3 too,a\n";
    let asked = Table::parse(header.to_owned() + rows).unwrap();
    let builder = Classifier::builder().seed(0).layers([6]).members(2).epochs(3);
    let model = builder.fit_table(&train, "kind").unwrap();
    assert!(model.to_string().contains("1 pair"), "{model}");
    let x = model.encode(&asked).unwrap().mapv(|value| T::from(value).unwrap());
    model.save_onnx_as::<T>(answered("table", &x, &model.predict_proba(&x).unwrap())).unwrap();

    let path = folder("raw").join(format!("table_{}.onnx", std::any::type_name::<T>()));
    let refusal = model.save_onnx_raw::<T>(&path).unwrap_err().to_string();
    assert!(refusal.contains("\"note\", which has free text"), "{refusal}");
    let mut model = builder.prepare_table(&train, "kind").group("note").run().unwrap();
    model.set_costs([("c".into(), 3.)]).unwrap();
    model.save_onnx_raw::<T>(&path).unwrap();
    assert!(!String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains("Paulo"));
    let probabilities = model.predict_proba_table(&asked).unwrap();
    let expected = serde_json::json!({
        "inputs": {
            "shop": ["São Paulo", "s99", "", "new"],
            "clerk": ["c1", "c2", "c6", "c0"],
            "colour": ["red", "blue", "green", ""],
            "size": [3, null, 5, 1],
        },
        "probabilities": probabilities.as_slice(),
        "labels": model.predict_table(&asked).unwrap(),
    });
    std::fs::write(path.with_extension("json"), expected.to_string()).unwrap();
}

#[test]
#[ignore = "run by .ci/steps/exports"]
fn write_exports() {
    std::fs::create_dir_all(folder("ours")).unwrap();
    write_imports();
    write_networks::<f32>();
    write_networks::<f64>();
    write_nestings::<f32>();
    write_nestings::<f64>();
    write_estimators::<f32>();
    write_estimators::<f64>();
    write_tails_and_links::<f32>();
    write_tails_and_links::<f64>();
    #[cfg(feature = "csv")]
    {
        std::fs::create_dir_all(folder("raw")).unwrap();
        write_tables::<f32>();
        write_tables::<f64>();
    }
}
