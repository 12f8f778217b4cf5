//! The graph as a whole: what its outputs need, and in which order.

use std::collections::{HashMap, HashSet};

use super::node::Node;
use super::tensor::{OPEN_BATCH, Shape, check_rank};
use super::{at, malformed, unsupported};
use crate::error::Result;
use crate::format::onnx::proto::{Graph, ValueInfo};

/// The ways to read an input's shape, the likeliest first.
///
/// A fixed `[4, 3]` is most likely 4 samples, but may be 3 samples in columns, or a single one.
pub fn readings(input: &ValueInfo) -> Result<Vec<Shape>> {
    let refuse = |error| at(format_args!("input {:?}", input.name), error);
    let dimensions = (|| Some(&input.r#type.as_ref()?.tensor_type.as_ref()?.shape.as_ref()?.dim))();
    let dimensions = dimensions.ok_or_else(|| refuse(unsupported("it has no shape")))?;
    check_rank(dimensions.len()).map_err(refuse)?;
    let sizes = dimensions.iter().map(|dimension| dimension.dim_value.filter(|&size| size > 0));
    let shape: Vec<_> = sizes.clone().map(|size| size.unwrap_or(OPEN_BATCH)).collect();
    if let Some(size) = sizes.flatten().find(|&size| size >= OPEN_BATCH) {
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
    Ok(batches.into_iter().map(|batch| Shape { sizes: shape.clone(), batch }).collect())
}

/// The inputs and the nodes that `outputs` depend on. The nodes are checked, and each comes after
/// those that it reads from, as not every exporter sorts them.
pub fn needed<'m>(
    graph: &'m Graph,
    outputs: &[&'m str],
) -> Result<(Vec<&'m ValueInfo>, Vec<Node<'m>>)> {
    let mut makers = HashMap::new();
    for (index, proto) in graph.node.iter().enumerate() {
        let node = Node { index, proto };
        for name in proto.output.iter().filter(|name| !name.is_empty()) {
            if makers.insert(name.as_str(), node).is_some() {
                return Err(at(node, malformed("its output has no name of its own")));
            }
        }
    }
    // A walk in depth. A node is listed when the walk comes back to it, with its inputs done.
    let (mut order, mut names, mut is_done) = (Vec::new(), HashSet::new(), HashMap::new());
    let mut stack: Vec<_> = outputs.iter().map(|&name| (name, false)).collect();
    while let Some((name, is_back)) = stack.pop() {
        names.insert(name);
        let Some(&node) = makers.get(name) else { continue };
        match is_done.get(&node.index) {
            Some(true) => {}
            Some(false) if is_back => {
                is_done.insert(node.index, true);
                node.check().map_err(|error| at(node, error))?;
                order.push(node);
            }
            Some(false) => return Err(at(node, malformed("it depends on a cycle in the graph"))),
            None => {
                is_done.insert(node.index, false);
                stack.push((name, true));
                stack.extend(node.proto.input.iter().rev().map(|input| (input.as_str(), false)));
            }
        }
    }
    for tensor in &graph.initializer {
        names.remove(&*tensor.name);
    }
    let inputs: Vec<_> = graph.input.iter().filter(|input| names.remove(&*input.name)).collect();
    if inputs.is_empty() {
        return Err(malformed("its output does not come from any input"));
    }
    Ok((inputs, order))
}
