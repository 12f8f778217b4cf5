//! Parsing a model without its weights.
//!
//! Reading a whole file into memory takes as long as all the rest of loading it. So prost decodes
//! a copy in which each tensor's bytes are replaced by their place in the file.

use std::fmt::Display;

use prost::Message;
use prost::encoding::{WireType, encode_varint};

use super::store::Input;
use super::{malformed, unsupported};
use crate::error::{Error, Result};
use crate::format::onnx::proto::{Model, Span, tag};

/// The most nodes, names, attributes and tensors in a model: about 10,000 nodes' worth. An empty
/// one takes 2 bytes in a file and up to 200 in memory.
const MOST_PARTS: usize = 100_000;

pub fn parse(file: &mut dyn Input, len: u64) -> Result<Model> {
    let copy = Outline { file, position: 0, parts: 0 }.copy(Part::Model, len)?;
    Model::decode(&*copy).map_err(damaged)
}

fn damaged(problem: impl Display) -> Error {
    malformed(format!("it is cut off, corrupted or not ONNX: {problem}"))
}

/// What is counted: a message, or one of many strings.
#[derive(Clone, Copy)]
enum Part {
    Model,
    Graph,
    Node,
    Attribute,
    Tensor,
    ValueInfo,
    Type,
    TensorType,
    Shape,
    RawData,
    Leaf,
}

impl Part {
    /// The part that the field with this tag holds, if any.
    fn field(self, tag: u64) -> Option<Self> {
        Some(match (self, u32::try_from(tag).ok()?) {
            (Self::Model, tag::MODEL_GRAPH) => Self::Graph,
            (Self::Graph, 1) => Self::Node,
            (Self::Node, 5) => Self::Attribute,
            (Self::Graph, tag::GRAPH_INITIALIZER) | (Self::Attribute, 5) => Self::Tensor,
            (Self::Tensor, tag::TENSOR_RAW_DATA) => Self::RawData,
            (Self::Graph, 11 | 12) => Self::ValueInfo,
            (Self::ValueInfo, 2) => Self::Type,
            (Self::Type, 1) => Self::TensorType,
            (Self::TensorType, 2) => Self::Shape,
            (Self::Model, 8) | (Self::Node, 1 | 2) | (Self::Tensor, 13) | (Self::Shape, 1) => {
                Self::Leaf
            }
            _ => return None,
        })
    }
}

struct Outline<'a> {
    file: &'a mut dyn Input,
    position: u64,
    parts: usize,
}

impl Outline<'_> {
    /// A copy of the part that goes on to the position `end`.
    fn copy(&mut self, part: Part, end: u64) -> Result<Vec<u8>> {
        let mut copy = Vec::new();
        if let Part::RawData = part {
            let span = Span { offset: self.position, len: end - self.position };
            self.file.seek_relative(span.len as i64)?;
            self.position = end;
            return Ok(span.encode_to_vec());
        } else if let Part::Leaf = part {
            return self.bytes(end - self.position, end);
        }
        while self.position < end {
            let key = self.varint(end)?;
            encode_varint(key, &mut copy);
            match WireType::try_from(key & 7).map_err(damaged)? {
                WireType::Varint => encode_varint(self.varint(end)?, &mut copy),
                WireType::ThirtyTwoBit => copy.extend(self.bytes(4, end)?),
                WireType::SixtyFourBit => copy.extend(self.bytes(8, end)?),
                WireType::LengthDelimited => {
                    let (len, inner) = (self.varint(end)?, part.field(key >> 3));
                    self.parts += usize::from(inner.is_some());
                    if self.parts > MOST_PARTS {
                        return Err(unsupported(format!(
                            "it has too many nodes, names, attributes and tensors, wanted at most {MOST_PARTS}"
                        )));
                    }
                    let field = self.copy(inner.unwrap_or(Part::Leaf), self.after(len, end)?)?;
                    encode_varint(field.len() as u64, &mut copy);
                    copy.extend(field);
                }
                WireType::StartGroup | WireType::EndGroup => return Err(damaged("it has a group")),
            }
        }
        Ok(copy)
    }

    fn bytes(&mut self, len: u64, end: u64) -> Result<Vec<u8>> {
        self.position = self.after(len, end)?;
        let mut bytes = vec![0; len as usize];
        self.file.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// Reads seven bits from each byte, up to the first whose highest bit is clear.
    fn varint(&mut self, end: u64) -> Result<u64> {
        let (mut value, mut byte) = (0, [0]);
        for shift in (0..u64::BITS).step_by(7) {
            self.position = self.after(1, end)?;
            self.file.read_exact(&mut byte)?;
            value |= u64::from(byte[0] & 0x7f) << shift;
            if byte[0] < 0x80 {
                return Ok(value);
            }
        }
        Err(damaged("it has a number of over 64 bits"))
    }

    /// The position `len` bytes on, unless that is past `end`.
    fn after(&self, len: u64, end: u64) -> Result<u64> {
        let (position, left) = (self.position, end - self.position);
        if len > left {
            return Err(damaged(format_args!(
                "at byte {position}, a field claims {len} bytes, of at most {left}"
            )));
        }
        Ok(position + len)
    }
}
