//! Serves a model that was trained in Python: a row of numbers in, a row of outputs out.
//!
//! ```text
//! python scripts/train_for_serving.py model.onnx
//! echo "0.5, -1, 2, 0" | cargo run --release --features onnx --example serve_onnx -- model.onnx
//! ```

use std::error::Error;
use std::hint::black_box;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use feedforward::prelude::*;

fn serve() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let path = arguments.next().ok_or("usage: serve_onnx MODEL.onnx [OUTPUT] < ROWS")?;
    let net = match arguments.next() {
        Some(output) => Network::<f32>::load_onnx_output(path, &output.to_string_lossy())?,
        None => Network::load_onnx(path)?,
    };
    let net = net.pack();
    eprintln!("{net}\n{:.2?} for each row", latency(&net)?);

    // The network can be shared between threads. Each needs only a workspace of its own.
    let mut workspace = net.workspace();
    for (number, line) in (1..).zip(io::stdin().lines()) {
        let in_line = |error: &dyn Error| format!("line {number}: {error}");
        let row: Result<Vec<f32>, _> = line?.split(',').map(|cell| cell.trim().parse()).collect();
        let row = row.map_err(|error| in_line(&error))?;
        let outputs = net.predict_row(&row, &mut workspace).map_err(|error| in_line(&error))?;
        let cells: Vec<_> = outputs.iter().map(f32::to_string).collect();
        writeln!(io::stdout(), "{}", cells.join(", "))?;
    }
    Ok(())
}

/// The mean time of `predict_row`, over a tenth of a second.
fn latency(net: &Packed) -> feedforward::Result<Duration> {
    let (row, mut workspace) = (vec![0.5; net.inputs()], net.workspace());
    let (start, mut calls) = (Instant::now(), 0);
    while start.elapsed() < Duration::from_millis(100) {
        for _ in 0..100 {
            black_box(net.predict_row(black_box(&row), &mut workspace)?);
        }
        calls += 100;
    }
    Ok(start.elapsed() / calls)
}

fn main() -> ExitCode {
    serve()
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
