//! One node: its operator and its attributes.

use std::fmt;

use super::{malformed, unsupported};
use crate::error::Result;
use crate::format::onnx::proto::{self, Attribute, attribute_type};

#[derive(Clone, Copy)]
pub struct Node<'m> {
    pub index: usize,
    pub proto: &'m proto::Node,
}

pub fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

/// The operators that we read, and the attributes that we know each to have.
fn known_attributes(operator: &str) -> Option<&'static [&'static str]> {
    Some(match operator {
        "Relu" | "Sigmoid" | "Tanh" | "Softplus" | "Sin" | "Exp" | "Mish" | "PRelu" => &[],
        "MatMul" | "Sum" | "Pow" | "Min" | "Max" | "Neg" | "Sqrt" | "Reciprocal" => &[],
        "Log" | "Erf" | "Erfc" | "Sign" | "Greater" | "GreaterOrEqual" | "Where" => &[],
        "Identity" | "Expand" | "ArrayFeatureExtractor" => &[],
        "LeakyRelu" | "Elu" | "Celu" | "Swish" => &["alpha"],
        "Selu" => &["alpha", "gamma"],
        "HardSigmoid" => &["alpha", "beta"],
        "Clip" => &["min", "max"],
        "Gelu" => &["approximate"],
        "Softmax" | "LogSoftmax" | "Flatten" | "Gather" | "Concat" => &["axis"],
        "Add" | "Sub" | "Mul" | "Div" => &["broadcast"],
        "Gemm" => &["alpha", "beta", "transA", "transB", "broadcast"],
        "Conv" => &["auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"],
        "LayerNormalization" => &["axis", "epsilon", "stash_type"],
        "BatchNormalization" => &["epsilon", "momentum", "spatial", "is_test", "training_mode"],
        "ReduceMean" | "ReduceLogSumExp" => &["axes", "keepdims", "noop_with_empty_axes"],
        "Dropout" => &["ratio", "seed", "is_test"],
        "Constant" => &["value", "value_float", "value_floats", "value_int", "value_ints"],
        "ConstantOfShape" => &["value"],
        "Cast" | "CastLike" => &["to", "saturate", "round_mode"],
        "Reshape" => &["allowzero"],
        "Squeeze" | "Unsqueeze" => &["axes"],
        "Transpose" => &["perm"],
        "Shape" => &["start", "end"],
        "Slice" => &["starts", "ends", "axes"],
        "Split" => &["axis", "split", "num_outputs"],
        "ArgMax" => &["axis", "keepdims", "select_last_index"],
        "Scaler" => &["offset", "scale"],
        "Binarizer" => &["threshold"],
        "ZipMap" => &["classlabels_int64s", "classlabels_strings"],
        _ => return None,
    })
}

impl<'m> Node<'m> {
    pub fn operator(self) -> &'m str {
        &self.proto.op_type
    }

    /// Refuses an operator or an attribute whose meaning we would otherwise ignore.
    pub fn check(self) -> Result<()> {
        let domain = &self.proto.domain;
        if !is_standard(domain) && domain != "ai.onnx.ml" {
            return Err(unsupported(format!("the domain {domain:?} is not supported")));
        }
        let known = known_attributes(self.operator());
        let known = known.ok_or_else(|| unsupported("a dense network has no such operator"))?;
        let unknown = self.proto.attribute.iter().find(|found| !known.contains(&&*found.name));
        unknown.map_or(Ok(()), |Attribute { name, .. }| {
            Err(unsupported(format!("the attribute {name:?} is not supported")))
        })
    }

    /// The name of an input, unless it is left out.
    pub fn input(self, index: usize) -> Option<&'m str> {
        self.proto.input.get(index).map(String::as_str).filter(|name| !name.is_empty())
    }

    fn attribute(self, name: &str, wanted: i32) -> Result<Option<&'m Attribute>> {
        match self.proto.attribute.iter().find(|attribute| attribute.name == name) {
            Some(found) if found.r#type != wanted => {
                Err(malformed(format!("the attribute {name:?} is of the wrong type")))
            }
            found => Ok(found),
        }
    }

    // Some writers leave a value of zero out of an attribute that they do give.
    pub fn integer(self, name: &str, default: i64) -> Result<i64> {
        Ok(self.attribute(name, attribute_type::INT)?.map_or(default, Attribute::i))
    }

    /// The shortest decimal that gives the stored `f32`, so that 0.01 comes back as 0.01.
    pub fn float(self, name: &str, default: f64) -> Result<f64> {
        let found = self.attribute(name, attribute_type::FLOAT)?;
        Ok(found.map_or(default, |found| shortest(found.f())))
    }

    pub fn integers(self, name: &str) -> Result<Option<&'m [i64]>> {
        Ok(self.attribute(name, attribute_type::INTS)?.map(|found| &*found.ints))
    }

    pub fn text(self, name: &str) -> Result<Option<&'m [u8]>> {
        Ok(self.attribute(name, attribute_type::STRING)?.map(|found| &*found.s))
    }

    pub fn floats(self, name: &str) -> Result<Option<&'m [f32]>> {
        Ok(self.attribute(name, attribute_type::FLOATS)?.map(|found| &*found.floats))
    }
}

pub fn shortest(value: f32) -> f64 {
    value.to_string().parse().expect("a float's text is a float")
}

impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let proto::Node { name, output, op_type, .. } = self.proto;
        let name = output.first().filter(|_| name.is_empty()).unwrap_or(name);
        write!(f, "node {} {name:?} ({})", self.index, op_type.escape_debug())
    }
}
