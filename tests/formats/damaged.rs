//! Cut-off, corrupted and lying files: no panic, and memory in proportion to their size.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fs;
use std::path::Path;

use feedforward::Result;
use feedforward::ndarray::Ix2;
use feedforward::prelude::*;
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::common::*;
use crate::nestings::nestings;

thread_local! {
    /// The bytes that this thread holds, and the most that it has held.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

/// Counts by thread, as tests run side by side.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(change: isize) {
    let (now, most) = HELD.get();
    HELD.set((now + change, most.max(now + change)));
}

// SAFETY: both calls go to `System` unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[track_caller]
fn within<R>(bytes: usize, work: impl FnOnce() -> R) -> R {
    HELD.set((0, 0));
    let (result, most) = (work(), HELD.get().1);
    assert!(most as usize <= bytes, "it held {most} bytes, wanted at most {bytes}");
    result
}

/// The factor on the number of mutations, which `FEEDFORWARD_FUZZ` raises for a long run.
fn effort() -> usize {
    std::env::var("FEEDFORWARD_FUZZ").map_or(1, |factor| factor.parse().unwrap())
}

/// `bytes` with a few changed, removed or repeated.
fn mutated(bytes: &[u8], generator: &mut impl rand::Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..generator.random_range(1..3) {
        let [at, other] = [(); 2].map(|()| generator.random_range(0..bytes.len()));
        match generator.random_range(0..8) {
            0 => drop(bytes.remove(at)),
            1 => bytes.insert(at, bytes[other]),
            2 | 3 => bytes[at] = bytes[other],
            4 => bytes[at] = *[0, 1, 2, 127, 128, 255].choose(generator).unwrap(),
            _ => bytes[at] ^= 1 << generator.random_range(0..8),
        }
    }
    bytes
}

/// `text` with one of its numbers replaced by an awkward one.
fn with_other_number(text: &str, generator: &mut impl rand::Rng) -> String {
    let starts = text.match_indices([':', '[', ',']).map(|(at, _)| at + 1);
    let starts: Vec<_> = starts.filter(|&at| text.as_bytes()[at].is_ascii_digit()).collect();
    let start = *starts.choose(generator).unwrap();
    let end = start + text[start..].find([',', ']', '}']).unwrap();
    let numbers =
        ["0", "1", "2", "7", "-1", "1e30", "null", "4000000000000", "18446744073709551615"];
    [&text[..start], numbers.choose(generator).unwrap(), &text[end..]].concat()
}

/// Damages the file at `path` in many ways. `load` also uses what it loads, to see that it can be.
fn assert_withstands(path: &Path, load: impl Fn() -> Result<()>) {
    let (good, mut generator) = (fs::read(path).unwrap(), generator(0));
    load().unwrap();
    let try_out = |bytes: &[u8]| {
        fs::write(path, bytes).unwrap();
        within(1 << 20, &load)
    };
    for len in (0..good.len()).step_by(good.len() / 40) {
        assert_refused(try_out(&good[..len]), "cut off");
    }
    let data = 8 + u64::from_le_bytes(good[..8].try_into().unwrap()) as usize;
    for _ in 0..50 {
        let mut bytes = good.clone();
        bytes[generator.random_range(data..good.len())] ^= 1 << generator.random_range(0..8);
        assert!(try_out(&bytes).is_err());
    }
    // Without its checksum, a file has only the other checks to stop it.
    let unchecked = with_header(&good, |header| header.replace("feedforward.checksum", "format"));
    let mut loaded = 0;
    for _ in 0..400 * effort() {
        let lying = with_header(&unchecked, |header| with_other_number(header, &mut generator));
        loaded += usize::from(try_out(&lying).is_ok());
        loaded += usize::from(try_out(&mutated(&unchecked, &mut generator)).is_ok());
    }
    assert!((1..800 * effort()).contains(&loaded), "{loaded} loaded");
}

#[test]
fn saved_models_withstand_damage() {
    let ((_folder, path), (x, _)) = (scratch(), table());
    of_each_activation::<f32>().nth(6).unwrap().save(&path).unwrap();
    assert_withstands(&path, || Network::<f32>::load(&path)?.predict(&probes()).map(drop));
    nestings::<f32>(4).last().unwrap().quantize(&probes()).unwrap().save(&path).unwrap();
    assert_withstands(&path, || Packed::<f32>::load(&path)?.predict(&probes()).map(drop));
    classifier().save(&path).unwrap();
    assert_withstands(&path, || Classifier::<String>::load(&path)?.predict(&x).map(drop));
    regressor().save(&path).unwrap();
    assert_withstands(&path, || Regressor::<Ix2>::load(&path)?.predict_interval(&x, 0.5).map(drop));
}

#[test]
fn checkpoints_withstand_damage() {
    let ((_folder, path), x, y) = (scratch(), probes::<f32>(), random(12, 4, 0));
    let mut net = of_each_activation().nth(4).unwrap();
    macro_rules! with {
        ($type:ty, $trainer:expr) => {
            let mut trainer = $trainer.epochs(3).patience(9);
            let fit = trainer.prepare(&mut net, &x, &y).validation(&x, &y);
            fit.observer(Autosave::new(&path).every(2)).run().unwrap();
            assert_withstands(&path, || {
                let mut run = Checkpoint::<$type>::load(&path)?;
                run.resume(&x, &y).validation(&x, &y).on_epoch(|_| Control::Stop).run().map(drop)
            });
        };
    }
    with!(Backprop, Backprop::new(Adam::new(0.1)).seed(0));
    with!(Lbfgs, Lbfgs::new());
}

#[test]
fn onnx_models_withstand_damage() {
    let (mut generator, mut loaded) = (generator(0), 0);
    let folders = ["exported", "keras", "keras2onnx", "policies", "accepted"]
        .map(|name| fixture("onnx").join(name));
    for path in folders.iter().flat_map(|folder| files(folder, "onnx")) {
        let good = fs::read(&path).unwrap();
        let output = path.file_stem().unwrap().to_str().unwrap().split_once('@');
        let load = |bytes: &[u8]| match output {
            Some((_, name)) => Network::<f32>::from_onnx_output(bytes, name),
            None => Network::from_onnx(bytes),
        };
        let whole = load(&good).ok();
        for len in (0..good.len()).step_by(good.len().div_ceil(40)) {
            // Only what follows the graph and its opset can be lost unnoticed.
            assert!(load(&good[..len]).ok().is_none_or(|net| Some(net) == whole));
        }
        for _ in 0..300 * effort() {
            let bytes = mutated(&good, &mut generator);
            if let Ok(net) = within(4 << 20, || load(&bytes)) {
                assert_eq!(net.predict(&random(2, net.inputs(), 0)).unwrap().nrows(), 2);
                loaded += 1;
            }
        }
    }
    assert!(loaded > 1000, "only {loaded} got past the parser");
}

#[test]
fn state_dicts_withstand_damage() {
    let ((_folder, path), mut generator) = (scratch(), generator(0));
    let good = fs::read(fixture("onnx/exported/actor_critic.safetensors")).unwrap();
    let (mut net, mut loaded) = (crate::state_dicts::actor().build().unwrap(), 0);
    let file = StateDict::new(&path).skip(["critic", "log_std"]);
    for _ in 0..400 * effort() {
        let lying = with_header(&good, |header| with_other_number(header, &mut generator));
        for bytes in [lying, mutated(&good, &mut generator)] {
            fs::write(&path, bytes).unwrap();
            loaded += usize::from(within(1 << 20, || file.load_into(&mut net)).is_ok());
            net.predict(&probes()).unwrap();
        }
    }
    assert!((1..800 * effort()).contains(&loaded), "{loaded} loaded");
}

#[test]
fn a_header_that_claims_terabytes_allocates_nothing() {
    let (_folder, path) = scratch();
    let claim = |json: &str| with_header(&[0; 8], |_| json.into());
    let tensor = |shape, end| {
        claim(&format!(
            r#"{{"0.weight":{{"dtype":"F32","shape":{shape},"data_offsets":[0,{end}]}}}}"#
        ))
    };
    for (bytes, words) in [
        ((1u64 << 42).to_le_bytes().to_vec(), "its header claims 4398046511104 bytes"),
        (tensor("[1000000,1000000]", 4_000_000_000_000u64), "claim 4000000000000 bytes"),
        (tensor("[1000000000000,0]", 0), "found no weights"),
        (claim(&format!(r#"{{"a":{}"#, "[".repeat(10_000))), "in its header"),
    ] {
        fs::write(&path, bytes).unwrap();
        let load = || Network::<f32>::load_state_dict(&path, &[Activation::Relu]);
        assert_refused(within(50_000, load), words);
    }
}

#[test]
fn a_million_empty_nodes_allocate_nothing() {
    let model = field(7, &field(1, &[]).repeat(1_000_000));
    let loaded = within(2 * model.len(), || Network::<f32>::from_onnx(&model));
    assert_refused(loaded, "wanted at most 100000");
}

#[test]
fn saving_and_loading_hold_no_second_copy_of_the_weights() {
    let (_folder, path) = scratch();
    let net = Network::<f32>::builder(1000).layer(1000, Activation::Relu).build().unwrap();
    within(2 << 20, || net.save(&path)).unwrap();
    assert_eq!(within(5 << 20, || Network::load(&path)).unwrap(), net);
    within(2 << 20, || net.save_onnx(&path)).unwrap();
    assert_eq!(within(5 << 20, || Network::load_onnx(&path)).unwrap(), net);
}
