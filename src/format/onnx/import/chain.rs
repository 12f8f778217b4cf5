//! What the graph does to each sample, link by link.

use ndarray::Array1;

use super::node::Node;
use super::weights::Weights;
use crate::Activation;

/// Stands in for a batch size that the graph leaves open. It is a prime that no layer is as wide
/// as, so it can be told apart in any shape that is computed from it.
pub const OPEN_BATCH: u64 = (1 << 31) - 1;

/// A tensor that depends on the model's input.
#[derive(Clone, PartialEq)]
pub struct Signal {
    /// The link that gives each sample's values, in row-major order.
    pub link: usize,
    pub shape: Vec<u64>,
    /// The axis that runs over the samples, unless there is only one.
    pub batch: Option<usize>,
}

impl Signal {
    /// Its shape for a single sample.
    pub fn sample_shape(&self) -> Vec<usize> {
        let size = |(axis, &size)| if Some(axis) == self.batch { 1 } else { size as usize };
        self.shape.iter().enumerate().map(size).collect()
    }

    /// How many values a sample has.
    pub fn width(&self) -> usize {
        self.sample_shape().iter().product()
    }

    /// Whether `axis` runs over all of a sample's values.
    pub fn lies_along(&self, axis: usize) -> bool {
        Some(axis) != self.batch && self.shape[axis] == self.width() as u64
    }
}

pub enum Step<'m> {
    Input,
    /// x ↦ W x
    Dense(Weights<'m>),
    /// x ↦ factors ⊙ x + offsets
    Scale {
        factors: Array1<f64>,
        offsets: Array1<f64>,
    },
    /// x ↦ x at these indices
    Pick(Vec<usize>),
    Activate(Activation),
    /// A function that no layer has, but that exporters build activations from.
    Piece(Piece),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Piece {
    Erf,
    /// −1, 0 or 1.
    Signum,
    /// x > 0
    Positive,
    /// x ≥ 0
    NotNegative,
}

/// factor · x + offset, where x is the value of the link `of`.
#[derive(Clone, Copy)]
pub struct Line {
    pub of: usize,
    pub factor: f64,
    pub offset: f64,
}

impl Line {
    /// The ratio r, if this is r times `other`.
    pub fn ratio_to(self, other: Self) -> Option<f64> {
        let ratio = self.factor / other.factor;
        (self.of == other.of && ratio.is_normal() && close(self.offset, ratio * other.offset))
            .then_some(ratio)
    }
}

/// Equal but for the rounding of constants to `f32`.
pub fn close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 2e-7 * a.abs().max(b.abs())
}

pub struct Link<'m> {
    /// The link that it is applied to.
    pub parent: usize,
    pub step: Step<'m>,
    /// The node that made it.
    pub node: Option<Node<'m>>,
    /// Its value, in terms of the last link that did more than scale every value alike.
    pub line: Line,
}

/// A tree, as a value may be used twice. Link 0 is the input.
pub struct Chain<'m>(pub Vec<Link<'m>>);

impl<'m> Chain<'m> {
    pub fn new() -> Self {
        let line = Line { of: 0, factor: 1., offset: 0. };
        Self(vec![Link { parent: 0, step: Step::Input, node: None, line }])
    }

    pub fn push(&mut self, parent: usize, step: Step<'m>, node: Node<'m>) -> usize {
        let uniform = |list: &Array1<f64>| list.iter().all(|&value| value == list[0]);
        let (link, before) = (self.0.len(), self.line(parent));
        let line = match &step {
            Step::Scale { factors, offsets } if uniform(factors) && uniform(offsets) => Line {
                of: before.of,
                factor: factors[0] * before.factor,
                offset: factors[0] * before.offset + offsets[0],
            },
            _ => Line { of: link, factor: 1., offset: 0. },
        };
        self.0.push(Link { parent, step, node: Some(node), line });
        link
    }

    pub fn line(&self, link: usize) -> Line {
        self.0[link].line
    }

    /// Takes a link apart as factor · f(x) + offset: its line, the step f and the link x.
    pub fn take_apart(&self, link: usize) -> (Line, &Step<'m>, usize) {
        let line = self.line(link);
        (line, &self.0[line.of].step, self.0[line.of].parent)
    }

    /// The link x, if `link` is exactly `activation` of it.
    pub fn argument_of(&self, activation: Activation, link: usize) -> Option<usize> {
        match self.take_apart(link) {
            (Line { factor: 1., offset: 0., .. }, &Step::Activate(found), x) => {
                (found == activation).then_some(x)
            }
            _ => None,
        }
    }

    /// The links from the input to `last`.
    pub fn path_to(&self, last: usize) -> Vec<&Link<'m>> {
        let back = |&link: &usize| (link > 0).then(|| self.0[link].parent);
        let mut path: Vec<_> =
            std::iter::successors(Some(last), back).map(|link| &self.0[link]).collect();
        path.reverse();
        path
    }
}
