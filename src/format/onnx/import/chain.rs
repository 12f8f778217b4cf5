//! What the graph does to each sample that a [`Row`] cannot say, link by link.

use super::node::Node;
use super::row::{Row, Term};
use super::store::{Matrix, Store};
use super::unsupported;
use crate::activation::Activation;
use crate::error::Result;

pub const JOINS: &str =
    "it joins two branches of the graph, and not as a residual block, a norm or an activation does";

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// The product with the chain's matrix of this index.
    Dense(usize),
    Activate(Activation),
    /// (x − mean) / √(variance + ε), with this ε.
    Normalize(f64),
    /// On the way to the output, it ends a residual block.
    Add,
    /// Where such a block starts. It is no link, but is found on the way back from the output.
    StartBlock,
    /// An operator that no stage has, but that exporters build activations and norms from. It is
    /// refused only if it is still on the way to the output at the end.
    Piece(&'static str),
}

pub const MULTIPLY: Step = Step::Piece("Mul");

pub struct Link<'m> {
    pub step: Step,
    /// They are all of one length.
    pub operands: Vec<Row>,
    /// How many values it gives for a sample.
    pub width: usize,
    /// The node that made it.
    pub node: Option<Node<'m>>,
}

/// Link 0 is the input, and each other one comes after the links of its operands.
pub struct Chain<'m> {
    pub links: Vec<Link<'m>>,
    pub matrices: Vec<Matrix<'m>>,
    /// The node that new links are put down to.
    pub node: Option<Node<'m>>,
}

impl Chain<'_> {
    pub fn new(width: usize) -> Self {
        let input = Link { step: Step::Piece("input"), operands: Vec::new(), width, node: None };
        Self { links: vec![input], matrices: Vec::new(), node: None }
    }

    /// Adds a link, and returns its values.
    pub fn push(&mut self, step: Step, operands: Vec<Row>, width: usize) -> Row {
        self.links.push(Link { step, operands, width, node: self.node });
        Row::whole(self.links.len() - 1, width)
    }

    /// The values of a step on each value, as one stage if it completes a known pattern.
    pub fn apply(&mut self, step: Step, operands: Vec<Row>) -> Row {
        let width = operands[0].len();
        let known = self.recognize(step, &operands);
        known.unwrap_or_else(|| self.push(step, operands, width))
    }

    /// Takes `row` apart as factor · `step`(operands) + offset. A single value may be repeated.
    pub fn take_apart(&self, row: &Row) -> Option<(f64, f64, Step, &[Row])> {
        let (link, &first) = (&self.links[row.link], row.terms.first()?);
        let is_summary = link.width == 1 && matches!(link.step, Step::Piece(_));
        let in_order = (0..row.len()).map(|at| Term { unit: at % link.width, ..first });
        ((is_summary || row.len() == link.width) && in_order.eq(row.terms.iter().copied()))
            .then_some((first.factor, first.offset, link.step, &link.operands))
    }

    /// The operands, if `row` is exactly `step` of them.
    pub fn operands_of<const N: usize>(&self, step: Step, row: &Row) -> Option<&[Row; N]> {
        let (1., 0., found, operands) = self.take_apart(row)? else { return None };
        operands.try_into().ok().filter(|_| found == step)
    }

    /// Whether `last` is computed from the values that `first` scales.
    pub fn leads_to(&self, first: &Row, last: &Row) -> bool {
        let before = |row: &&Row| self.links[row.link].operands.iter().max_by_key(|row| row.link);
        std::iter::successors(Some(last), before).any(|row| row.has_units_of(first))
    }

    /// `parts` one after another, as when a policy scales and clips each observation apart. Going
    /// back from them, each activation must be one that all share, until they come from one link.
    pub fn concatenate(&mut self, mut parts: Vec<Row>, store: &mut Store) -> Result<Row> {
        let mut outer = Vec::new();
        loop {
            let link = parts.iter().find(|part| !part.is_constant()).map_or(0, |part| part.link);
            for part in parts.iter_mut().filter(|part| part.link != link && part.is_constant()) {
                *part = Row { link, ..Row::constant(part.offsets()) };
            }
            let mut row = Row::new(link, parts.iter().flat_map(|part| &part.terms).copied());
            if parts.iter().all(|part| part.link == link) {
                for (step, Row { terms, .. }) in outer.into_iter().rev() {
                    let link = self.push(step, vec![row], terms.len()).link;
                    let in_order =
                        terms.iter().enumerate().map(|(unit, &term)| Term { unit, ..term });
                    row = Row::new(link, in_order);
                }
                return Ok(row);
            }
            let step = self.links[link].step;
            let is_elementwise = matches!(step, Step::Activate(shared) if !shared.is_softmax());
            if !is_elementwise || parts.iter().any(|part| self.links[part.link].step != step) {
                return Err(unsupported(JOINS));
            }
            store.spend(&[row.len()])?;
            outer.push((step, row));
            for part in &mut parts {
                let inner = &self.links[part.link].operands[0];
                *part = Row::new(inner.link, part.units().map(|unit| inner.terms[unit]));
            }
        }
    }
}
