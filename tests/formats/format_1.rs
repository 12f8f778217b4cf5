//! Files of format version 1 load for ever, and give the outputs that they gave when saved.
//!
//! Never change or remake a file in `tests/fixtures/format-1`. If one stops loading, so have users'.

use std::path::PathBuf;

use feedforward::ndarray::Ix2;
use feedforward::prelude::*;
use feedforward::{Fit, Result, Resumable};

use crate::common::*;

fn saved(name: &str) -> PathBuf {
    fixture("format-1").join(name).with_extension("safetensors")
}

#[test]
fn networks() {
    let (x, y) = recorded(&saved("network"));
    let net = Network::<f64>::load(saved("network")).unwrap();
    assert_close(&net.predict(&x).unwrap(), &y, 1e-12, "network");
    assert!(
        net.layers()[0].slopes().is_some()
            && net.layers()[0].connections().iter().any(|kept| !kept)
    );

    // The serde form names its variants, and a binary format numbers them.
    let form = |name| std::fs::read(fixture("format-1").join(name)).unwrap();
    let each: Vec<Network> = serde_json::from_slice(&form("serde.json")).unwrap();
    assert_eq!(postcard::from_bytes::<Vec<Network>>(&form("serde.postcard")).unwrap(), each);
    assert!(each.iter().map(|net| net.layers()[0].activation()).eq(ACTIVATIONS));
}

#[test]
fn estimators() {
    let model = Classifier::<String>::load(saved("classifier")).unwrap();
    let (x, y) = recorded::<f64>(&saved("classifier"));
    assert_close(&model.predict_proba(&x).unwrap(), &y, 1e-5, "classifier");
    assert_eq!(model.classes(), ["large", "small"]);
    assert_eq!(model.schema().unwrap().target(), "size");

    let model = Regressor::<Ix2>::load(saved("regressor")).unwrap();
    let (x, y) = recorded::<f64>(&saved("regressor"));
    assert_close(&model.predict(&x).unwrap(), &y, 1e-5, "regressor");
    let (lower, upper) = model.predict_interval(&x, 0.5).unwrap();
    assert!(lower.iter().zip(&upper).all(|(lower, upper)| lower < upper));
}

/// A checkpoint of epoch 3 of 5, on the rows of `checkpoint.json`. Beside it are all five losses,
/// of which the first `fixed` must come again.
fn assert_resumes<R: Resumable<f64>>(
    (name, fixed): (&str, usize),
    run: impl Fn(Fit<R, Network<f64>, f64>) -> Result<History>,
) {
    let (x, y) = recorded(&saved("checkpoint"));
    let mut checkpoint = Checkpoint::<R, f64>::load(saved(name)).unwrap();
    assert_eq!(checkpoint.history().epochs(), 3);
    let history = run(checkpoint.resume(&x, &y).validation(&x, &y)).unwrap();
    assert!(history.epochs() == 5 && history.final_loss() < history.losses[2], "{name}");
    let wanted = recorded::<f64>(&saved(name)).1.row(0).to_vec();
    approx::assert_relative_eq!(history.losses[..fixed], wanted[..fixed], max_relative = 1e-9);
}

#[test]
fn checkpoints() {
    assert_resumes::<Backprop<f64>>(("backprop", 5), |fit| fit.run());
    // Adam's steps are defined for good, but a solver's line search and damping may improve.
    assert_resumes::<Lbfgs>(("lbfgs", 3), |fit| fit.run());
    #[cfg(feature = "linalg")]
    assert_resumes::<LevenbergMarquardt>(("levenberg_marquardt", 3), |fit| fit.run());
}

/// How the files were made.
#[cfg(all(feature = "csv", feature = "linalg"))]
#[test]
#[ignore = "writes the files, into the folder that FEEDFORWARD_NEW_FORMAT names"]
fn write() -> Result<()> {
    use feedforward::ndarray::Axis;

    let folder = PathBuf::from(std::env::var_os("FEEDFORWARD_NEW_FORMAT").unwrap());
    let path = |name: &str, x: &Array2<f64>, y: &Array2<f64>| {
        record(&folder.join(name), x, y);
        folder.join(name).with_extension("safetensors")
    };
    let each: Vec<_> = of_each_activation::<f32>().collect();
    std::fs::write(folder.join("serde.json"), serde_json::to_vec(&each).unwrap())?;
    std::fs::write(folder.join("serde.postcard"), postcard::to_stdvec(&each).unwrap())?;

    // A threshold would hide any fault before it.
    let smooth =
        ACTIVATIONS.iter().rev().filter(|f| !matches!(f, Activation::Step | Activation::Sign));
    let mut layers: Vec<_> = smooth.map(|&f| layer(3, 3, f)).collect();
    layers[0] = sloped_and_pruned(layers[0].clone());
    let net = Network::from_layers(layers)?;
    net.save(path("network", &probes(), &net.predict(&probes())?))?;

    let row = |i: usize| {
        let weight = if i == 3 { "NA".into() } else { (i * 7 % 23).to_string() };
        let (colour, size) = (["red", "green", "blue"][i % 3], ["small", "large"][i * 7 % 23 / 12]);
        format!("item {i},{weight},{colour},{size}\n")
    };
    let rows: String = (0..60).map(row).collect();
    let items = feedforward::data::Table::parse(format!("name,weight,colour,size\n{rows}"))?;
    let builder = Classifier::builder().seed(0).layers([4]).members(2).bins(3).epochs(5);
    let mut model = builder.fit_table(&items, "size")?;
    let x = model.encode(&items)?.select(Axis(0), &[0, 1, 2, 3]);
    model.partial_fit(&x, &["small", "small", "large", "large"].map(String::from))?;
    model.save(path("classifier", &x, &model.predict_proba(&x)?))?;
    let (model, x) = (regressor(), table().0.select(Axis(0), &[0, 1, 5]));
    model.save(path("regressor", &x, &model.predict(&x)?))?;

    let (x, y) = (probes(), random(12, 2, 0));
    path("checkpoint", &x, &y);
    macro_rules! checkpoint {
        ($name:literal, $trainer:expr) => {
            let layers = [layer(3, 4, Activation::Tanh), layer(4, 2, Activation::Linear)];
            let mut run =
                Checkpoint::new($trainer.epochs(5).patience(9), Network::from_layers(layers)?);
            let autosave = Autosave::new(folder.join($name).with_extension("safetensors"));
            let history =
                run.resume(&x, &y).validation(&x, &y).observer(autosave.every(3)).run()?;
            path($name, &array![[0.]], &Array1::from(history.losses).insert_axis(Axis(0)));
        };
    }
    checkpoint!("backprop", Backprop::new(Adam::new(0.1)).full_batch().seed(0));
    checkpoint!("lbfgs", Lbfgs::new());
    checkpoint!("levenberg_marquardt", LevenbergMarquardt::new());
    Ok(())
}
