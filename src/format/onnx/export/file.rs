//! Writing a graph to a file, with no copy of its weights in memory.
//!
//! prost encodes all else. A message's fields may come in any order, so the floats can go last: in
//! their tensors, which are last in the graph, which is last in the model.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint};

use crate::error::Result;
use crate::float::Float;
use crate::format::atomic;
use crate::format::bytes::encode;
use crate::format::onnx::check_size;
use crate::format::onnx::proto::{self, tag};
use crate::kernel::{BLOCK_BYTES, Parameters};

/// Those of ONNX 1.12, which runtimes have read since 2022.
const IR_VERSION: i64 = 8;
const OPSET: i64 = 17;
/// The operators for classical machine learning, and their version.
pub const ML_DOMAIN: (&str, i64) = ("ai.onnx.ml", 3);
/// ONNX Runtime's own operators, and their version.
pub const RUNTIME_DOMAIN: (&str, i64) = ("com.microsoft", 1);

type WriteData<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'a>;

/// A tensor of floats, as a field of the graph.
pub struct Initializer<'a> {
    #[cfg_attr(
        not(feature = "csv"),
        allow(dead_code, reason = "only a table's columns can clash")
    )]
    pub name: String,
    /// All the bytes before its values.
    head: Vec<u8>,
    data_len: u64,
    write_data: WriteData<'a>,
}

impl<'a> Initializer<'a> {
    pub fn values<T: Float>(tensor: proto::Tensor, values: &[T]) -> Self {
        let mut bytes = Vec::new();
        encode(values, &mut bytes);
        Self::new(tensor, bytes.len(), Box::new(move |out| out.write_all(&bytes)))
    }

    pub fn weights<T: Float>(tensor: proto::Tensor, layer: &'a Parameters<T>) -> Self {
        let write_data = |out: &mut dyn Write| {
            let mut bytes = Vec::new();
            layer.each_neuron(|weights| {
                bytes.clear();
                encode(weights, &mut bytes);
                out.write_all(&bytes)
            })
        };
        Self::new(tensor, layer.weights().len() * size_of::<T>(), Box::new(write_data))
    }

    fn new(tensor: proto::Tensor, data_len: usize, write_data: WriteData<'a>) -> Self {
        let (name, data_len) = (tensor.name.clone(), data_len as u64);
        let tensor = [tensor.encode_to_vec(), field(tag::TENSOR_RAW_DATA, &[], data_len)].concat();
        Self { name, head: field(tag::GRAPH_INITIALIZER, &tensor, data_len), data_len, write_data }
    }
}

/// The start of a field that holds `known`, and `more` bytes after that.
fn field(tag: u32, known: &[u8], more: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_key(tag, WireType::LengthDelimited, &mut bytes);
    encode_varint(known.len() as u64 + more, &mut bytes);
    bytes.extend(known);
    bytes
}

pub fn write(path: &Path, graph: proto::Graph, floats: Vec<Initializer>) -> Result<()> {
    let is_used = |(domain, _): &(&str, i64)| graph.node.iter().any(|node| node.domain == *domain);
    let sets =
        [("", OPSET)].into_iter().chain([ML_DOMAIN, RUNTIME_DOMAIN].into_iter().filter(is_used));
    let model = proto::Model {
        ir_version: IR_VERSION,
        producer_name: env!("CARGO_PKG_NAME").into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        graph: None,
        opset_import: sets
            .map(|(domain, version)| proto::OperatorSet { domain: domain.into(), version })
            .collect(),
    };
    let graph = proto::Graph { name: "feedforward".into(), ..graph }.encode_to_vec();
    let floats_len = floats.iter().map(|tensor| tensor.head.len() as u64 + tensor.data_len).sum();
    let head = [model.encode_to_vec(), field(tag::MODEL_GRAPH, &graph, floats_len)].concat();
    atomic::write(path, |out| {
        check_size(head.len() as u64 + floats_len)?;
        let mut out = BufWriter::with_capacity(BLOCK_BYTES, out);
        out.write_all(&head)?;
        for Initializer { head, write_data, .. } in floats {
            out.write_all(&head)?;
            write_data(&mut out)?;
        }
        Ok(out.flush()?)
    })
}
