//! Generated source compiles without `std`, and gives the network's outputs.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use feedforward::ndarray::{Axis, concatenate};
use feedforward::prelude::*;

use crate::common::*;
use crate::nestings::nestings;

/// The library that cargo built for this test, which lies beside it.
fn libm() -> PathBuf {
    let libraries = files(std::env::current_exe().unwrap().parent().unwrap(), "rlib").into_iter();
    let named =
        |path: &PathBuf| path.file_name().unwrap().to_string_lossy().starts_with("liblibm-");
    libraries.filter(named).max_by_key(|path| path.metadata().unwrap().modified().unwrap()).unwrap()
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn rustc(folder: &Path, file: &str, source: &str) -> Command {
    fs::write(folder.join(file), source).unwrap();
    // Run from the project's folder, it is the toolchain that built `libm`.
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.arg(folder.join(file)).args(["--edition=2021", "-Dwarnings", "--out-dir"]).arg(folder);
    rustc
}

fn assert_same_outputs<T: Float>(tolerance: f64) {
    let (folder, float) = (tempfile::tempdir().unwrap(), std::any::type_name::<T>());
    let (near, far) = (probes::<T>(), random::<T>(3, 3, 5) * T::from(1e4).unwrap());
    let x = concatenate![Axis(0), near, far, array![[T::nan(), T::one(), T::one()]]];
    let rows = format!("{:?}", Vec::from_iter(x.outer_iter().map(|row| row.to_vec())));
    let mut main =
        format!("fn main() {{ let rows = {};", rows.replace("NaN", &format!("{float}::NAN")));
    let waves = Network::builder(3).periodic_features(&[(1, 2.)], 2).layer(5, Activation::Tanh);
    let waves = waves.fourier_features(2, 0.2).seed(0).build().unwrap();
    let nets: Vec<_> = of_each_activation::<T>().chain(nestings(8)).chain([waves]).collect();
    let mut library = "#![no_std]\n#![forbid(unsafe_code)]\n".to_owned();
    for (index, net) in nets.iter().enumerate() {
        fs::write(folder.path().join(format!("net{index}.rs")), net.to_rust_source()).unwrap();
        writeln!(library, "pub mod net{index};").unwrap();
        let print = format!(r#"for y in nets::net{index}::predict(row) {{ print!("{{y:?}} ") }}"#);
        writeln!(main, "for row in &rows {{ {print} }} println!();").unwrap();
    }

    let (libm, folder) = (libm(), folder.path());
    let with_libm = format!("--extern=libm={}", libm.display());
    run(rustc(folder, "nets.rs", &library).arg("--crate-type=lib").arg(with_libm));
    let mut program = rustc(folder, "main.rs", &(main + "}"));
    run(program.arg("--extern=nets").arg("-L").arg(folder).arg("-L").arg(libm.parent().unwrap()));
    let printed = run(&mut Command::new(folder.join("main")));

    assert_eq!(printed.lines().count(), nets.len());
    for (line, net) in printed.lines().zip(nets) {
        let values = line.split_whitespace().map(|y| T::from(y.parse::<f64>().unwrap()).unwrap());
        let found = Array2::from_shape_vec((x.nrows(), 4), values.collect()).unwrap();
        let (of_near, rest) = found.view().split_at(Axis(0), near.nrows());
        let (of_far, of_nan) = rest.split_at(Axis(0), far.nrows());
        assert_close(&of_near.to_owned(), &net.predict(&near).unwrap(), tolerance, &net);
        let overflows = net.layers()[0].activation() == Activation::Exp;
        assert!(
            (overflows || of_far.iter().all(|y| y.is_finite()))
                && of_nan.iter().all(|y| y.is_nan()),
            "{net}"
        );
    }
}

#[test]
fn every_activation_and_stage_in_f32() {
    assert_same_outputs::<f32>(1e-5);
}

#[test]
fn every_activation_and_stage_in_f64() {
    assert_same_outputs::<f64>(1e-13);
}

#[test]
fn extreme_weights_compile_and_relu_needs_no_libm() {
    let weights = array![[f32::MAX, f32::MIN, 1e-45, -0., std::f32::consts::PI]];
    let layer = Layer::from_weights(&weights, &array![1e16], Activation::LeakyRelu(-1e-9));
    let source = Network::from_layers([layer.unwrap()]).unwrap().to_rust_source();
    let folder = tempfile::tempdir().unwrap();
    run(rustc(folder.path(), "net.rs", &format!("#![no_std]\n{source}")).arg("--crate-type=lib"));
}

#[test]
fn an_activation_of_the_users_own_is_refused_by_name_in_every_format() {
    let own = Activation::custom("my \"cube\"\n", |s| s * s * s, |s| 3. * s * s);
    let (net, (folder, path)) =
        (Network::<f32>::from_layers([layer(2, 2, own)]).unwrap(), scratch());
    let named = r#"the activation "my \"cube\"\n" is a function of your own"#;
    assert_refused(
        serde_json::to_string(&net)
            .map_err(|error| feedforward::Error::Unsupported(error.to_string())),
        named,
    );
    #[cfg(feature = "safetensors")]
    assert_refused(net.save(&path), named);
    #[cfg(feature = "onnx")]
    assert_refused(net.save_onnx(&path), named);
    assert!(!path.exists());
    let compiled =
        rustc(folder.path(), "net.rs", &net.to_rust_source()).arg("--crate-type=lib").output();
    assert!(
        String::from_utf8(compiled.unwrap().stderr).unwrap().contains(&format!("error: {named}"))
    );
}
