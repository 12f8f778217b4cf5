//! Packed networks, in floats and quantised.

use feedforward::prelude::*;

use super::harness::Frozen;
use super::{data, network, numbers};

#[test]
fn fixtures() {
    let (mut frozen, x) = (Frozen::open_since(2, "packed"), data::<f32>().0);
    let outputs = |packed: Packed| Ok(numbers(&packed.predict(&x)?));
    frozen.case("floats", || Ok(network(Activation::Linear).pack()), outputs);
    let chain = || {
        let hidden = Network::builder(3).layer(6, Activation::Relu);
        hidden.layer(2, Activation::Linear).seed(1).build()?.quantize(&x)
    };
    frozen.case("quantised chain", chain, outputs);
    let staged = || {
        let start = Network::builder(3).layer(4, Activation::Clamp(-1., 1.));
        let block = start.residual(|block| block.layer(4, Activation::Relu));
        block.layer_norm().seed(3).build()?.quantize(&x)
    };
    frozen.case("quantised stages", staged, outputs);
    frozen.file("stages", staged, (|net, at| net.save(at), |at| Packed::load(at)), outputs);
    frozen.finish();
}
