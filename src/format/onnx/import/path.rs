//! The links from the input to the output, as a sequence with nested residual blocks.

use std::collections::HashMap;

use super::chain::{Chain, JOINS, Link, MULTIPLY, Step};
use super::node::Node;
use super::row::{Row, Term, snapped};
use super::{at, unsupported};
use crate::activation::Activation;
use crate::error::{Error, Result};

/// A link with one input, which is in terms of the values of the move before.
pub struct Move<'m> {
    pub input: Row,
    pub step: Step,
    pub node: Option<Node<'m>>,
}

/// Names the node that a move came from.
pub fn blame(node: Option<Node>, error: Error) -> Error {
    at(node.map_or("the last layer".into(), |node| node.to_string()), error)
}

/// The moves that give `output`, from the last to the first.
pub fn moves<'m>(chain: &Chain<'m>, output: Row) -> Result<Vec<Move<'m>>> {
    let last = Move { input: output, step: Step::Activate(Activation::Linear), node: None };
    // Each block that the walk is inside has the index of its end, and the row that skips it.
    let (mut moves, mut blocks) = (vec![last], Vec::<(usize, Row)>::new());
    loop {
        let here = moves[moves.len() - 1].input.link;
        while let Some((end, skip)) = blocks.pop_if(|(_, skip)| skip.link == here) {
            start_block(&mut moves, end, skip)?;
        }
        if let Some((end, skip)) = blocks.iter().rfind(|(_, skip)| skip.link >= here) {
            let crosses = "its skip crosses another, and blocks can only nest";
            let problem = if skip.link == here { crosses } else { JOINS };
            return Err(blame(moves[*end].node, unsupported(problem)));
        }
        let Link { step, ref operands, node, .. } = chain.links[here];
        let input = match &operands[..] {
            [] => return Ok(moves),
            [a, b] if step == Step::Add => {
                let a_skips = a.link < b.link || a.link == b.link && in_terms_of(b, a).is_some();
                let (skip, block) = if a_skips { (a, b) } else { (b, a) };
                blocks.push((moves.len(), skip.clone()));
                block
            }
            [first, ..] => first,
        };
        check(step, input.len(), node).map_err(|error| blame(node, error))?;
        moves.push(Move { input: input.clone(), step, node });
    }
}

/// Refuses a step that can be no stage.
fn check(step: Step, width: usize, node: Option<Node>) -> Result<()> {
    Err(unsupported(match step {
        Step::Activate(activation) => return activation.validate(width),
        Step::Piece("Reciprocal") => "it divides by the network's values",
        Step::Piece("Limit") => "its limit is not one number",
        MULTIPLY if node.is_some_and(|node| node.operator() != "Pow") => JOINS,
        Step::Piece(_) => "here it is no part of a known activation or norm",
        _ => return Ok(()),
    }))
}

/// Starts the block that ends at `end`, before the earliest move so far. The block's input is the
/// row that skips it, whatever its weights, so that move must take its own input from there.
fn start_block(moves: &mut Vec<Move>, end: usize, mut skip: Row) -> Result<()> {
    /// Taking a larger offset off again would lose too many digits.
    const MOST_UNDONE: f64 = 16.;
    let (first, node) = (moves.len() - 1, moves[end].node);
    let inner = |moves: &[Move], skip: &Row| {
        in_terms_of(&moves[first].input, skip).ok_or_else(|| blame(node, unsupported(JOINS)))
    };
    let grows = |(new, old): (f64, f64)| new.abs() > old.abs() + MOST_UNDONE;
    if inner(moves, &skip)?.offsets().zip(moves[first].input.offsets()).any(grows) {
        for (term, skipping) in moves[end].input.terms.iter_mut().zip(&mut skip.terms) {
            term.offset += std::mem::take(&mut skipping.offset);
        }
    }
    moves[first].input = inner(moves, &skip)?;
    moves.push(Move { input: skip, step: Step::StartBlock, node });
    Ok(())
}

/// `row`, with the values of `base` as its units, if those have all that it takes from their link.
fn in_terms_of(row: &Row, base: &Row) -> Option<Row> {
    let usable = base.terms.iter().enumerate().filter(|(_, term)| term.factor != 0.);
    let places: HashMap<_, _> = usable.map(|(place, term)| (term.unit, place)).collect();
    let terms = row.terms.iter().map(|&term| match places.get(&term.unit) {
        Some(&unit) => {
            let factor = term.factor / base.terms[unit].factor;
            let offset = term.offset - factor * base.terms[unit].offset;
            Some(Term { unit, factor: snapped(factor), offset })
        }
        None => (term.factor == 0.).then_some(Term { unit: 0, ..term }),
    });
    Some(Row { terms: terms.collect::<Option<_>>()?, ..*row })
}
