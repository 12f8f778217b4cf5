//! Named inputs, and looking up strings and whole numbers.

use super::file::ML_DOMAIN;
use super::graph::{Graph, integer};
use crate::format::onnx::proto::{Attribute, attribute_type};
#[cfg(feature = "csv")]
use {
    super::file::RUNTIME_DOMAIN,
    super::graph::matrix,
    crate::data::cell::{MURMUR_FACTOR, MURMUR_SEEDS},
    crate::format::onnx::proto::data_type,
};

impl Graph<'_> {
    /// An input `[batch, 1]` of this type, or else of strings. Users choose its name, so it must not
    /// be one of the graph's own; [`check_names`](Self::check_names) sees to that.
    #[cfg(feature = "csv")]
    pub fn named_input(&mut self, name: &str, of: Option<i32>) -> String {
        self.proto.input.push(matrix(of.unwrap_or(data_type::STRING), name, 1));
        name.into()
    }

    /// Refuses an input that has the name of another value.
    #[cfg(feature = "csv")]
    pub fn check_names(&mut self) {
        let outputs = self.proto.node.iter().flat_map(|node| &node.output);
        let tensors = self.proto.initializer.iter().map(|tensor| &tensor.name);
        let mut names = outputs.chain(tensors).chain(self.floats.iter().map(|tensor| &tensor.name));
        let clash = names.find(|name| self.proto.input.iter().any(|input| input.name == **name));
        if let Some(name) = clash.cloned() {
            self.refusal.get_or_insert(format!(
                "the graph needs the name {name:?} itself: rename that column"
            ));
        }
    }

    /// Each string's place among `keys`, from 1; or 0 if it is none of them.
    #[cfg(feature = "csv")]
    pub fn number_strings<'k>(
        &mut self,
        value: &str,
        keys: impl Iterator<Item = &'k str>,
    ) -> String {
        let keys = strings("keys_strings", keys);
        let numbers = integers("values_int64s", 1..=keys.strings.len() as i64);
        self.look_up(value, vec![keys, numbers, integer("default_int64", 0)])
    }

    /// Each string's `exact_hash`. Standard ONNX cannot hash, so this takes an operator of ONNX Runtime.
    #[cfg(feature = "csv")]
    pub fn hash_strings(&mut self, value: &str) -> String {
        let [high, low] = MURMUR_SEEDS.map(|seed| {
            let attributes = vec![integer("seed", seed.into()), integer("positive", 1)];
            let half = self.node_in(RUNTIME_DOMAIN.0, "MurmurHash3", value, attributes);
            self.cast_to_integers(&half)
        });
        let factor = self.scalar::<f64>(MURMUR_FACTOR.into());
        let factor = self.cast_to_integers(&factor);
        let high = self.node("Mul", &[&high, &factor]);
        self.node("Add", &[&high, &low])
    }

    /// Makes the one of `labels` that each index picks the output `name`.
    #[cfg(feature = "csv")]
    pub fn output_labels(&mut self, name: &str, indices: &str, labels: &[String]) {
        let labels = strings("values_strings", labels.iter().map(String::as_str));
        self.look_up(
            indices,
            vec![integers("keys_int64s", 0..labels.strings.len() as i64), labels],
        );
        self.proto.node.last_mut().expect("just added").output = vec![name.into()];
        self.proto.output.push(matrix(data_type::STRING, name, 1));
    }

    /// Each whole number's place among `keys`, from 1; or 0 if it is none of them.
    pub fn number_keys(&mut self, value: &str, keys: impl Iterator<Item = i64>) -> String {
        let keys = integers("keys_int64s", keys);
        let numbers = integers("values_int64s", 1..=keys.ints.len() as i64);
        self.look_up(value, vec![keys, numbers, integer("default_int64", 0)])
    }

    fn look_up(&mut self, value: &str, attributes: Vec<Attribute>) -> String {
        self.node_in(ML_DOMAIN.0, "LabelEncoder", value, attributes)
    }

    fn node_in(
        &mut self,
        domain: &str,
        operator: &str,
        input: &str,
        attributes: Vec<Attribute>,
    ) -> String {
        let output = self.node_with(operator, &[input], attributes);
        self.proto.node.last_mut().expect("just added").domain = domain.into();
        output
    }
}

#[cfg(feature = "csv")]
fn strings<'a>(name: &str, values: impl Iterator<Item = &'a str>) -> Attribute {
    let strings = values.map(|value| value.as_bytes().to_vec()).collect();
    Attribute { name: name.into(), r#type: attribute_type::STRINGS, strings, ..Default::default() }
}

fn integers(name: &str, values: impl Iterator<Item = i64>) -> Attribute {
    Attribute {
        name: name.into(),
        r#type: attribute_type::INTS,
        ints: values.collect(),
        ..Default::default()
    }
}
