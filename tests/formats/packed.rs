//! Packed and quantised networks in files and through serde.

use feedforward::prelude::*;
use serde_json::{Value, json};

use crate::common::*;
use crate::nestings::nestings;

#[test]
fn every_stage_comes_back_the_same() {
    let x = probes::<f32>();
    for net in nestings::<f32>(8).chain(of_each_activation()) {
        for packed in [net.pack(), net.quantize(&x).unwrap()] {
            let mut copies =
                vec![serde_json::from_str(&serde_json::to_string(&packed).unwrap()).unwrap()];
            copies.push(
                postcard::from_bytes::<Packed>(&postcard::to_stdvec(&packed).unwrap()).unwrap(),
            );
            #[cfg(feature = "safetensors")]
            {
                let (_folder, path) = scratch();
                packed.save(&path).unwrap();
                copies.push(Packed::load(&path).unwrap());
            }
            for copy in copies {
                assert_eq!(copy, packed, "{net}");
                assert_eq!(copy.predict(&x).unwrap(), packed.predict(&x).unwrap(), "{net}");
            }
        }
    }
}

#[cfg(feature = "safetensors")]
#[test]
fn quantised_it_takes_about_a_quarter_of_the_room() {
    let builder = Network::<f32>::builder(784).layer(128, Activation::Relu);
    let net = builder.layer(10, Activation::Softmax).seed(0).build().unwrap();
    let (small, (_folder, path)) = (net.quantize(&random(20, 784, 0)).unwrap(), scratch());
    let size =
        |saved: feedforward::Result<()>| saved.map(|()| path.metadata().unwrap().len()).unwrap();
    let whole = size(net.save(&path)) as f64;
    assert_refused(
        Packed::<f32>::load(&path),
        "it holds a network, so open it with `Network::load`, not `Packed::load`",
    );
    assert!(size(small.save(&path)) as f64 <= 0.28 * whole);
    assert!(postcard::to_stdvec(&small).unwrap().len() as f64 <= 0.28 * whole);
    assert_refused(
        Network::<f32>::load(&path),
        "it holds a packed network, so open it with `Packed::load`, not `Network::load`",
    );
}

#[test]
fn weights_whose_sums_would_not_be_exact_are_refused() {
    let net = Network::<f32>::from_layers([layer(2, 1, Activation::Linear)]).unwrap();
    let mut good = serde_json::to_value(net.quantize(&random(50, 2, 0)).unwrap()).unwrap();
    good["weights"]["Quantized"]["rounding"]["input_bits"] = json!(8);
    let with = |place: &str, value: Value| {
        let mut changed = good.clone();
        *changed.pointer_mut(&format!("/weights/Quantized/{place}")).unwrap() = value;
        serde_json::from_value::<Packed>(changed)
    };
    with("layers/0/weights", json!([100, 28])).unwrap();
    assert_refused(with("layers/0/weights", json!([100, 29])), "exact range");
    assert_refused(with("layers/0/weights", json!([-128, 0])), "exact range");
    assert_refused(with("layers/0/weights", json!([1])), "found 1, wanted 2");
    assert_refused(with("layers/0/factors", json!([1])), "found 1, wanted 2");
    assert_refused(with("layers", json!([])), "no layers");
    assert_refused(with("rounding/input_bits", json!(9)), "8 or 14");
}
