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

/// What `main` prints, with `library` as the crate `nets`.
fn build_and_run(folder: &Path, library: &str, main: &str) -> String {
    let libm = libm();
    let with_libm = format!("--extern=libm={}", libm.display());
    run(rustc(folder, "nets.rs", library).arg("--crate-type=lib").arg(with_libm));
    let mut program = rustc(folder, "main.rs", main);
    run(program.arg("--extern=nets").arg("-L").arg(folder).arg("-L").arg(libm.parent().unwrap()));
    run(&mut Command::new(folder.join("main")))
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

    let printed = build_and_run(folder.path(), &library, &(main + "}"));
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

#[test]
fn quantised_source_computes_in_integers_and_does_not_saturate() {
    const ONE: f64 = (1u64 << 32) as f64;
    let (folder, typical) = (tempfile::tempdir().unwrap(), random::<f32>(200, 3, 1));
    let start = Network::builder(3).standardize(&[1., 0., -9.], &[2., 1., 8.]).seed(0);
    let clamped = start.layer(1100, Activation::Relu).layer(9, Activation::Clamp(-1., 1.));
    let block = clamped.residual(|block| block.layer(9, Activation::SquaredClamp(0., 1.)));
    let end = block.layer(4, Activation::LeakyRelu(0.1)).standardize(&[1.; 4], &[0.5; 4]);
    let relu = Network::builder(3).layer(30, Activation::Relu).layer(4, Activation::Linear);
    let whole_numbers = [relu.seed(0), end].map(|builder| builder.build().unwrap());
    let nets =
        Vec::from_iter(whole_numbers.into_iter().chain(nestings(6)).chain(of_each_activation()));

    let near = random::<f32>(12, 3, 3);
    let x = concatenate![Axis(0), near, random::<f32>(3, 3, 5) * 1e4];
    let fixed = x.outer_iter().map(|row| row.mapv(|x| (f64::from(x) * ONE) as i64).to_vec());
    let mut main = format!("fn main() {{ let rows = {:?};", Vec::from_iter(fixed));
    main += "assert_eq!(nets::net0::predict(&[i64::MAX, i64::MIN, i64::MAX]), None);";
    let (mut library, mut wanted) = ("#![no_std]\n".to_owned(), Vec::new());
    for (index, net) in nets.iter().enumerate() {
        let packed = net.quantize(&typical).unwrap();
        let source = packed.to_rust_source();
        let code = source.lines().filter(|line| !line.starts_with("//")).collect::<String>();
        assert!(index > 1 || !["f32", "f64", "libm"].iter().any(|word| code.contains(word)));
        fs::write(folder.path().join(format!("net{index}.rs")), source).unwrap();
        writeln!(library, "pub mod net{index};").unwrap();
        let rows = if index == 0 { x.nrows() } else { near.nrows() };
        let print =
            format!(r#"for y in nets::net{index}::predict(row).unwrap() {{ print!("{{y}} ") }}"#);
        writeln!(main, "for row in &rows[..{rows}] {{ {print} }} println!();").unwrap();
        wanted.push(packed.predict(&x.slice_axis(Axis(0), (..rows).into())).unwrap());
    }

    let printed = build_and_run(folder.path(), &library, &(main + "}"));
    assert_eq!(printed.lines().count(), nets.len());
    for ((line, wanted), net) in printed.lines().zip(wanted).zip(nets) {
        let values = line.split_whitespace().map(|y| (y.parse::<f64>().unwrap() / ONE) as f32);
        let found = Array2::from_shape_vec(wanted.dim(), values.collect()).unwrap();
        assert_close(&found, &wanted, 0.02, net.to_string());
    }
}

#[test]
fn values_beyond_the_fixed_point_are_a_compile_error() {
    let net = Network::<f32>::builder(1).layer(1, Activation::Linear).seed(0).build().unwrap();
    for (step, words) in [(1e12, "too large"), (1e-10, "vary too little")] {
        let rows = Array2::from_shape_fn((10, 1), |(row, _)| row as f32 * step);
        let (source, folder) = (net.quantize(&rows).unwrap().to_rust_source(), scratch().0);
        let compiled = rustc(folder.path(), "net.rs", &source).arg("--crate-type=lib").output();
        assert!(String::from_utf8(compiled.unwrap().stderr).unwrap().contains(words));
    }
}
