//! The graph as a whole: its input, and the order of its nodes.

use std::collections::{HashMap, HashSet};

use super::chain::{OPEN_BATCH, Signal};
use super::constants::check_rank;
use super::node::Node;
use super::{at, malformed, unsupported};
use crate::Result;
use crate::format::onnx::proto::Graph;

/// The name of the graph's input, and the ways to read its shape, the likeliest first.
///
/// A fixed `[4, 3]` is most likely 4 samples, but may be 3 samples in columns, or a single one.
pub fn input(graph: &Graph) -> Result<(&str, Vec<Signal>)> {
    let stored: HashSet<_> = graph.initializer.iter().map(|tensor| &tensor.name).collect();
    let inputs: Vec<_> = graph.input.iter().filter(|input| !stored.contains(&input.name)).collect();
    let [input] = inputs[..] else {
        return Err(unsupported(format!("found {} inputs, wanted one", inputs.len())));
    };
    let refuse = |error| at(format_args!("input {:?}", input.name), error);
    let dimensions = (|| Some(&input.r#type.as_ref()?.tensor_type.as_ref()?.shape.as_ref()?.dim))();
    let dimensions = dimensions.ok_or_else(|| refuse(unsupported("it has no shape")))?;
    check_rank(dimensions.len()).map_err(refuse)?;
    let sizes = dimensions.iter().map(|dimension| dimension.dim_value.filter(|&size| size > 0));
    let shape: Vec<_> =
        sizes.clone().map(|size| size.map_or(OPEN_BATCH, |size| size as u64)).collect();
    if let Some(size) = sizes.flatten().find(|&size| size as u64 >= OPEN_BATCH) {
        return Err(refuse(unsupported(format!("a size of {size} is too large"))));
    }

    let open: Vec<_> = (0..shape.len()).filter(|&axis| shape[axis] == OPEN_BATCH).collect();
    let batches = match (&open[..], &shape[..]) {
        (&[axis], _) => vec![Some(axis)],
        ([], &[rows, columns]) if rows > 1 && columns > 1 => vec![Some(0), Some(1), None],
        ([], &[rows, _, ..]) if rows > 1 => vec![Some(0), None],
        ([], _) => vec![None],
        _ => return Err(refuse(unsupported("only one of its sizes, the batch's, may be open"))),
    };
    let reading = |batch| Signal { link: 0, shape: shape.clone(), batch };
    Ok((&input.name, batches.into_iter().map(reading).collect()))
}

/// The graph's nodes, checked, each after those that it reads from. Not every exporter sorts them.
pub fn in_order(graph: &Graph) -> Result<Vec<Node<'_>>> {
    let nodes = || graph.node.iter().enumerate().map(|(index, proto)| Node { index, proto });
    let mut makers = HashMap::new();
    for node in nodes() {
        node.check().map_err(|error| at(node, error))?;
        makers.extend(node.proto.output.first().map(|name| (name.as_str(), node.index)));
    }
    let (mut readers, mut waiting) =
        (vec![Vec::new(); graph.node.len()], vec![0; graph.node.len()]);
    for node in nodes() {
        let inputs = (0..node.proto.input.len()).filter_map(|index| node.input(index));
        for &maker in inputs.filter_map(|name| makers.get(name)) {
            readers[maker].push(node);
            waiting[node.index] += 1;
        }
    }
    let mut order: Vec<_> = nodes().filter(|node| waiting[node.index] == 0).collect();
    for done in 0..graph.node.len() {
        let Some(node) = order.get(done) else { break };
        for &reader in &readers[node.index] {
            waiting[reader.index] -= 1;
            order.extend((waiting[reader.index] == 0).then_some(reader));
        }
    }
    match nodes().find(|node| waiting[node.index] > 0) {
        Some(node) => Err(at(node, malformed("it depends on a cycle in the graph"))),
        None => Ok(order),
    }
}
