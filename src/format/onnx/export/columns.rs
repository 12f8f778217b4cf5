//! The start of an estimator's graph: from its inputs to the columns and bags that it reads.

use super::graph::{Graph, integer};
use crate::data::Role;
#[cfg(feature = "csv")]
use crate::data::cell::exact_hash;
use crate::data::schema::encoded::WORD_BUCKETS;
use crate::estimator::ensemble::Ensemble;
use crate::estimator::layout::Field;
use crate::estimator::reading::Origin;
use crate::float::Float;

pub struct Columns {
    /// `[batch, columns]`
    pub numbers: String,
    /// For each bag, `[batch, slots]` of a term's index plus one, or 0; and how many terms there can be.
    pub bags: Vec<(String, usize)>,
}

impl Columns {
    fn join(graph: &mut Graph, parts: &[String], bags: Vec<(String, usize)>) -> Self {
        Self { numbers: graph.node_with("Concat", parts, vec![integer("axis", 1)]), bags }
    }

    /// From the one matrix that the estimator's own calls take.
    pub fn encoded<T: Float>(graph: &mut Graph, ensemble: &Ensemble) -> Self {
        let names =
            ensemble.schema.as_ref().map(|schema| schema.concealed().input_names().join("\n"));
        let x = graph.input::<T>(ensemble.given_columns(), names.unwrap_or_default());
        if let Origin::Sparse { columns } = ensemble.origin {
            graph.refusal = Some(format!("ONNX has no input for sparse rows of {columns} columns"));
        }
        let Some(layout) = ensemble.layout().filter(|_| !ensemble.features.bags.is_empty()) else {
            return Self { numbers: x, bags: Vec::new() };
        };
        let (x, mut parts, mut bags) = (graph.cast::<f64>(&x), Vec::new(), Vec::new());
        for (at, Field { role, packed, is_bag, .. }) in layout.fields.iter().enumerate() {
            let own = graph.columns(&x, &format!("field_{at}"), packed.iter().cloned().flatten());
            parts.push(match role {
                Role::Categories(all) if *is_bag => {
                    let slot = packed_slot(graph, &own, (packed[0].len(), all.len()), at);
                    bags.push((graph.cast_to_integers(&slot), all.len() + 1));
                    graph.with_scalar::<f64>("Mul", &slot, 0.)
                }
                Role::Words(_) => {
                    bags.push((graph.cast_to_integers(&own), WORD_BUCKETS));
                    let present = graph.node("Sign", &[&own]);
                    let count = graph.sum_rows(&present, true);
                    let more = graph.with_scalar::<f64>("Add", &count, 1.);
                    graph.node("Log", &[&more])
                }
                _ => own,
            });
        }
        Self::join(graph, &parts, bags)
    }

    /// From an input for each of the table's columns: numbers, and the names of categories.
    #[cfg(feature = "csv")]
    pub fn raw<T: Float>(graph: &mut Graph, ensemble: &Ensemble) -> Self {
        let (mut parts, mut bags) = (Vec::new(), Vec::new());
        let (Some(layout), Some(schema)) = (ensemble.layout(), &ensemble.schema) else {
            graph.refusal = Some(
                "the model was fitted to an array, so it knows no columns: use save_onnx".into(),
            );
            return Self { numbers: String::new(), bags };
        };
        let stand_ins = schema.missing.iter().flatten().filter_map(|word| word.parse::<f64>().ok());
        let saved = schema.fields.iter().filter(|field| field.role.is_read());
        for (at, (field, saved)) in layout.fields.iter().zip(saved).enumerate() {
            let Field { name, role, columns, is_bag, .. } = field;
            match role {
                Role::Number => {
                    let x = graph.named_input(name, Some(super::graph::type_of::<T>()));
                    let x = stand_ins.clone().fold(x, |x, stand_in| {
                        let (is_missing, nan) = (
                            graph.with_scalar::<T>("Equal", &x, stand_in),
                            graph.scalar::<T>(f64::NAN),
                        );
                        graph.node("Where", &[&is_missing, &nan, &x])
                    });
                    parts.push(graph.cast::<f64>(&x));
                }
                Role::Categories(all) => {
                    let text = graph.named_input(name, None);
                    let slot = if saved.reading.rare.is_empty() {
                        graph.number_strings(&text, all.iter().map(String::as_str).chain([""]))
                    } else {
                        let keys = saved.hashes().map(|[exact, ..]| exact).chain([exact_hash("")]);
                        let hash = graph.hash_strings(&text);
                        graph.number_keys(&hash, keys.map(u64::cast_signed))
                    };
                    let number = graph.cast::<f64>(&slot);
                    parts.push(if *is_bag {
                        bags.push((slot, all.len() + 1));
                        graph.with_scalar::<f64>("Mul", &number, 0.)
                    } else {
                        let slots = Vec::from_iter((1..=columns.len()).map(|slot| slot as f64));
                        let is_own =
                            graph.with_list("Equal", &number, &format!("slots_{at}"), &slots);
                        graph.cast::<f64>(&is_own)
                    });
                }
                _ => {
                    let what =
                        if let Role::Date(_) = role { "dates or times" } else { "free text" };
                    let reason = format!(
                        "ONNX cannot read the column {name:?}, which has {what}: use save_onnx, which takes what `encode` gives"
                    );
                    graph.refusal.get_or_insert(reason);
                }
            }
        }
        Self::join(graph, &parts, bags)
    }
}

/// A category's index plus one, from its `own` indicators and any code after them.
fn packed_slot(
    graph: &mut Graph,
    own: &str,
    (indicators, count): (usize, usize),
    at: usize,
) -> String {
    let has_code = count > indicators;
    let slots =
        Vec::from_iter((1..=indicators).map(|slot| slot as f64).chain(has_code.then_some(1.)));
    let slots = graph.with_list("Mul", own, &format!("slots_{at}"), &slots);
    let mut slot = graph.sum_rows(&slots, true);
    if has_code {
        let code = graph.columns(own, &format!("code_{at}"), indicators..indicators + 1);
        let one = graph.node("Sign", &[&code]);
        slot = graph.node("Add", &[&slot, &one]);
    }
    // With no category, the first indicator is −0 for an unseen one and 0 for a missing one.
    let (first, one) = (graph.columns(own, &format!("first_{at}"), 0..1), graph.scalar::<f64>(1.));
    let infinity = graph.node("Div", &[&one, &first]);
    let is_missing = graph.with_scalar::<f64>("Greater", &infinity, 0.);
    let is_empty = graph.with_scalar::<f64>("Less", &slot, 0.5);
    let (both, missing) =
        (graph.node("And", &[&is_missing, &is_empty]), graph.scalar::<f64>(count as f64 + 1.));
    graph.node("Where", &[&both, &missing, &slot])
}
