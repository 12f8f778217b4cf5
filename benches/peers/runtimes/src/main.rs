//! Times rten or tract on an ONNX file from `python_peers.py`, and prints nanoseconds per row.
//!
//! usage: onnx-peers PEER MODEL ROWS INPUTS BATCH
//!
//! ROWS is a file of `f32` values in this machine's byte order, row after row.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use rten_tensor::{AsView, NdTensor};
use tract_onnx::prelude::*;

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [peer, model, rows, inputs, batch] = &arguments[..] else {
        return Err("usage: onnx-peers PEER MODEL ROWS INPUTS BATCH".into());
    };
    let (shape, bytes): ([usize; 2], _) = ([batch.parse()?, inputs.parse()?], std::fs::read(rows)?);
    let values = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes));
    let batches = values.chunks(shape[0] * shape[1]);
    let seconds = match peer.as_str() {
        "rten" => {
            let model =
                rten::ModelOptions::with_all_ops().prepack_weights(true).load_file(model)?;
            let batches = Vec::from_iter(batches.map(|x| NdTensor::from_data(shape, x.to_vec())));
            best_round(&batches, |x| Ok(model.run_one(x.view().into(), None)?))?
        }
        "tract" => {
            let plan = onnx().model_for_path(model)?.into_optimized()?.into_runnable()?;
            let (mut state, tensors) =
                (plan.spawn()?, batches.map(|x| Tensor::from_shape(&shape, x)));
            let batches = tensors.map(|x| x.map(TValue::from)).collect::<Result<Vec<_>, _>>()?;
            best_round(&batches, |x| Ok(state.run(tvec![x.clone()])?))?
        }
        _ => return Err(format!("unknown peer {peer}").into()),
    };
    println!("{:.1}", seconds * 1e9 / (values.len() / shape[1]) as f64);
    Ok(())
}

/// The seconds that the quickest of several passes over the batches takes.
fn best_round<X, Y>(batches: &[X], mut predict: impl FnMut(&X) -> Outcome<Y>) -> Outcome<f64> {
    let (mut times, deadline) = (Vec::new(), Instant::now() + Duration::from_millis(700));
    while times.len() < 4 || Instant::now() < deadline {
        let start = Instant::now();
        for batch in batches {
            black_box(predict(batch)?);
        }
        times.push(start.elapsed());
    }
    Ok(times.into_iter().min().unwrap_or_default().as_secs_f64())
}
