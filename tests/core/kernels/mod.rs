//! The kernels against the plain reference and PyTorch, on each instruction set that the CPU has.

mod accuracy;
mod dropout;
mod int8;
mod nestings;
mod own_activation;
mod packed;
mod passes;
mod problem;
mod pytorch;
mod pytorch_stages;
mod threads;
mod training;

use std::io::Write;
use std::process::Command;

/// Makes sure that the tests here run on `set`, which a CPU has if it has one of the `wider` ones.
fn again_on(set: &str, wider: &[&str]) {
    let chosen = feedforward::instruction_set();
    if wider.contains(&chosen) {
        run_again_on(set);
    } else if chosen != set {
        // Unlike `eprintln!`, this is shown for a test that passes.
        let notice = format!("SKIPPED: the kernel tests on {set}, as this run has only {chosen}\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
}

/// The instruction set is chosen once per process, so this runs the tests here in another.
fn run_again_on(set: &str) {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["kernels::", "--skip", "kernels::again_on"])
        .env("FEEDFORWARD_SIMD", set)
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "on {set}:\n{report}");
    assert!(report.contains("the_named_instruction_set_is_used ... ok"), "on {set}:\n{report}");
}

#[test]
fn the_named_instruction_set_is_used() {
    let chosen = feedforward::instruction_set();
    match std::env::var("FEEDFORWARD_SIMD") {
        Ok(named) => assert_eq!(chosen, named),
        Err(_) => {
            assert!(["avx512", "avx2", "sse2", "neon", "simd128", "scalar"].contains(&chosen))
        }
    }
}

#[test]
fn again_on_avx512() {
    again_on("avx512", &[]);
}

#[test]
fn again_on_avx2() {
    again_on("avx2", &["avx512"]);
}

#[test]
fn again_on_sse2() {
    again_on("sse2", &["avx512", "avx2"]);
}

#[test]
fn again_on_neon() {
    again_on("neon", &[]);
}
