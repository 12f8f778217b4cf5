//! Sorts 28 by 28 pictures of clothes into ten kinds, from a folder of IDX files, gzipped or not.
//!
//! `cargo run --release --example fashion_mnist -- /usr/share/datasets/fashion-mnist`
//!
//! Debian's package `dataset-fashion-mnist` puts Zalando Research's data there. MNIST works too.

use std::error::Error;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use feedforward::metrics::accuracy;
use feedforward::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> Result<()> {
    let folder = std::env::args_os().nth(1).ok_or("usage: fashion_mnist FOLDER")?;
    let (x, labels) = load(folder.as_ref(), "train")?;
    let (test_x, test_labels) = load(folder.as_ref(), "t10k")?;

    let mut net = Network::builder(x.ncols())
        .layer(128, Activation::Relu)
        .layer(10, Activation::Softmax)
        .seed(0)
        .build()?;
    let start = Instant::now();
    Backprop::new(Adam::new(0.001))
        .batch_size(64)
        .epochs(10)
        .seed(0)
        .prepare(&mut net, &x, &labels)
        .on_epoch(|epoch| {
            println!("epoch {:2}: loss {:.4}", epoch.number, epoch.loss);
            Control::Continue
        })
        .run()?;
    println!("Trained on {} pictures in {:.2?}.", labels.len(), start.elapsed());

    let share = accuracy(&test_labels, &net.classify(&test_x)?)?;
    println!("Sorted {:.2}% of {} test pictures correctly.", 100. * share, test_labels.len());
    let share = accuracy(&test_labels, &net.quantize(&x)?.classify(&test_x)?)?;
    println!("With weights of 8 bits, {:.2}%.", 100. * share);
    Ok(())
}

/// A row of pixels from 0 to 1 for each picture, and their labels.
fn load(folder: &Path, part: &str) -> Result<(Array2<f32>, Vec<usize>)> {
    let read = |name: String, dimensions| {
        let path = folder.join(name);
        read_idx(&path, dimensions).map_err(|error| format!("{}[.gz]: {error}", path.display()))
    };
    let pixels = read(format!("{part}-images-idx3-ubyte"), 3)?.mapv(|byte| f32::from(byte) / 255.);
    let labels =
        read(format!("{part}-labels-idx1-ubyte"), 1)?.into_iter().map(usize::from).collect();
    Ok((pixels, labels))
}

/// An IDX file of bytes is 0, 0, 8 and the number of dimensions; the size of each, as a big-endian
/// `u32`; and the values. The first dimension becomes the rows.
fn read_idx(path: &Path, dimensions: u8) -> Result<Array2<u8>> {
    let mut bytes = Vec::new();
    match File::open(path.with_extension("gz")) {
        Ok(zipped) => flate2::read::GzDecoder::new(zipped).read_to_end(&mut bytes)?,
        Err(_) => File::open(path)?.read_to_end(&mut bytes)?,
    };
    let (sizes, values) = bytes
        .strip_prefix(&[0, 0, 8, dimensions])
        .and_then(|rest| rest.split_at_checked(4 * usize::from(dimensions)))
        .ok_or(format!("not an IDX file of bytes in {dimensions} dimensions"))?;
    let sizes: Vec<_> =
        sizes.as_chunks().0.iter().map(|&size| u32::from_be_bytes(size) as usize).collect();
    Array2::from_shape_vec((sizes[0], sizes[1..].iter().product()), values.to_vec())
        .map_err(|_| format!("found {} values, wanted the sizes {sizes:?}", values.len()).into())
}
