//! Quantised networks: exact sums, and the same bits by every route and on every instruction set.

use std::process::Command;

use feedforward::Activation::*;
use feedforward::prelude::*;
use rand::RngExt;
use serde_json::json;

use super::packed::{column_major, of_every_stage, row_by_row, rows_with_zeros, shaken};
use crate::common::*;

/// One linear layer that has just these whole weights.
fn of_whole_weights<T: Real>(weights: &Array2<i32>, input_bits: u32) -> Packed<T> {
    let (outputs, inputs) = weights.dim();
    let layer = json!({
        "activation": "Linear", "weights": weights.as_slice(),
        "centres": vec![0; inputs], "factors": vec![1; inputs],
        "scales": vec![1; outputs], "biases": vec![0; outputs],
    });
    let error = json!({"rms": 0, "deviation": 0, "largest": 0, "range": 0});
    let rounding = json!({"input_bits": input_bits, "error": error});
    let quantized = json!({"layers": [layer], "stages": null, "rounding": rounding});
    serde_json::from_value(json!({"version": 2, "weights": {"Quantized": quantized}})).unwrap()
}

fn sums_are_exact<T: Real>() {
    let mut random = Draw::new(0).0;
    let small = [(2, 1, 3), (7, 20, 8), (67, 40, 13), (130, 70, 5), (7, 7, 16), (43, 50, 45)];
    // A single row skips its zeros in these: in narrow and wide bands, with gaps and without.
    let large = [(320, 120, 3), (300, 200, 3), (400, 380, 3), (576, 500, 50)];
    for (inputs, outputs, rows) in small.into_iter().chain(large) {
        for bits in [8, 14] {
            // Each pair of weights is as large as 8-bit codes allow.
            let mut weights =
                Array2::from_shape_fn((outputs, inputs), |_| random.random_range(-127..=127));
            for mut own in weights.rows_mut().into_iter().filter(|_| bits == 8) {
                (1..inputs)
                    .step_by(2)
                    .for_each(|at| own[at] = own[at].clamp(-128 - own[at - 1], 128 - own[at - 1]));
            }
            // A row that spans this range has a step of 1, so its values are their own codes.
            let span = (1 << bits) - 2;
            let mut x = Array2::from_shape_fn((rows, inputs), |_| {
                random.random_range(-span..2 * span).clamp(0, span)
            });
            x.column_mut(0).fill(0);
            x.column_mut(1).fill(span);
            x.row_mut(1).mapv_inplace(|value| value - 100);

            let (wanted, packed) = (x.dot(&weights.t()), of_whole_weights::<T>(&weights, bits));
            let x = x.mapv(|value| T::narrow(value.into()));
            for found in [packed.predict(&x).unwrap(), row_by_row(&packed, &x)] {
                for (&found, &wanted) in found.iter().zip(&wanted) {
                    // Outputs have the 24 bits of an `f32`, which hold any sum of 8-bit codes here.
                    let limit = if bits == 8 { 0.49 } else { 8. };
                    assert!(
                        (found.into() - f64::from(wanted)).abs() <= limit,
                        "{inputs} by {outputs}: found {found}, wanted {wanted}"
                    );
                }
            }
        }
    }
}

fn every_stage_and_route<T: Real>() {
    let chains = DIFFERENTIABLE.map(|activation| shaken(network(&[5, 19, 3], activation, Linear)));
    // Its later layers encode a single row where it lies.
    let whole_lines = shaken(network(&[5, 64, 128, 3], Relu, Linear));
    let x = rows_with_zeros::<T>(101, 5);
    for net in of_every_stage::<T>().iter().chain(&chains).chain([&whole_lines]) {
        let (packed, wanted) = (net.quantize(&x).unwrap(), widen(&net.predict(&x).unwrap()));
        let (found, what) = (packed.predict(&x).unwrap(), net.to_string());
        assert_close(&what, &found, &wanted, 0.02);
        assert_close(&what, &packed.predict(&sparse(&x)).unwrap(), &wanted, 0.02);
        assert_eq!(row_by_row(&packed, &x), found, "{net}");
        assert_eq!(packed.predict(&column_major(&x)).unwrap(), found, "{net}");

        let mut with_nan = x.clone();
        with_nan[[7, 4]] = T::nan();
        let changed = packed.predict(&with_nan).unwrap();
        assert!(changed.row(7).iter().all(|y| y.is_nan()), "{net}");
        assert_eq!((changed.row(6), changed.row(8)), (found.row(6), found.row(8)));
    }
}

fn an_accumulator_does_not_drift<T: Real>() {
    let (net, mut random) =
        (shaken(network::<T>(&[90, 70, 8, 2], Clamp(0., 1.), Linear)), Draw::new(0).0);
    let typical = Array2::from_shape_fn((50, 90), |_| T::narrow(random.random_bool(0.1).into()));
    for packed in [net.quantize(&typical).unwrap(), net.quantize(&sparse(&typical)).unwrap()] {
        let (mut played, mut workspace) = (packed.accumulator().unwrap(), packed.workspace());
        let mut pieces = [0, 1, 2, 3, 89, 89];
        pieces.iter().for_each(|&input| played.add(input).unwrap());
        for turn in 0..1000 {
            played.remove(pieces[turn % 6]).unwrap();
            pieces[turn % 6] = random.random_range(0..90);
            played.add(pieces[turn % 6]).unwrap();
        }
        let (mut fresh, mut x) = (played.clone(), Array2::zeros((1, 90)));
        fresh.clear();
        for input in pieces {
            fresh.add(input).unwrap();
            x[[0, input]] += T::one();
        }
        let found = played.predict(&mut workspace).unwrap().to_vec();
        assert_eq!(found, fresh.predict(&mut workspace).unwrap());
        assert_close("outputs", &found, &widen(&net.predict(&x).unwrap()), 0.02);
    }
}

#[test]
fn narrow_layers_give_a_row_the_same_bits_in_any_batch() {
    let mut precisions = std::collections::BTreeSet::new();
    for (inputs, units) in [(1, 1), (7, 7), (33, 50), (56, 128)] {
        let net = shaken(network::<f32>(&[inputs, units, 9], Relu, Linear));
        let mut x = Draw::new(0).matrix::<f32>(61, inputs);
        let own = net.quantize(&x).unwrap();
        // Weights that suit 8-bit inputs suit 14-bit ones too.
        let mut finer = serde_json::to_value(&own).unwrap();
        finer["weights"]["Quantized"]["rounding"]["input_bits"] = json!(14);
        let both = [own, serde_json::from_value(finer).unwrap()];
        (x[[20, 0]], x[[60, inputs - 1]]) = (f32::INFINITY, f32::NAN);
        x.row_mut(3).fill(1e37);
        x.row_mut(4).fill(0.);
        for packed in both {
            precisions.insert(packed.to_string().contains(" 14-bit"));
            let bits = |y: Array2<f32>| y.mapv(|y| (!y.is_nan()).then(|| y.to_bits()));
            for x in [x.clone(), x.slice_axis(Axis(0), (..21).into()).to_owned()] {
                let found = packed.predict(&x).unwrap();
                assert_eq!(bits(found), bits(row_by_row(&packed, &x)), "{net}");
            }
        }
    }
    assert_eq!(precisions.len(), 2);
}

in_both_types!(sums_are_exact, every_stage_and_route, an_accumulator_does_not_drift);

/// A checksum of what a `Relu` network gives when it is quantised here, by each route.
fn checksum() -> String {
    let (net, x) =
        (shaken(network::<f32>(&[37, 300, 130, 50, 21, 5], Relu, Linear)), rows_with_zeros(99, 37));
    let packed = net.quantize(&x).unwrap();
    let all = [
        packed.predict(&x).unwrap(),
        row_by_row(&packed, &x),
        packed.predict(&sparse(&x)).unwrap(),
    ];
    let bytes = Vec::from_iter(all.iter().flatten().flat_map(|y| y.to_le_bytes()));
    format!("checksum {:08x}", crc32fast::hash(&bytes))
}

#[test]
fn every_instruction_set_gives_the_same_bits() {
    let own = checksum();
    if std::env::var_os("FEEDFORWARD_SIMD").is_some() || !cfg!(target_arch = "x86_64") {
        return println!("{own}");
    }
    for set in ["avx2", "sse2"] {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args(["int8::every_instruction_set", "--nocapture"]).env("FEEDFORWARD_SIMD", set);
        let report = String::from_utf8(again.output().unwrap().stdout).unwrap();
        assert!(report.contains(&own), "wanted {own} on {set}:\n{report}");
    }
}
