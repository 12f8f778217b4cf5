//! Activations, whether they are one node or written out in several.

use std::f64::consts::SQRT_2;

use ndarray::array;

use super::arithmetic::scalar;
use super::chain::{Line, Piece, Signal, Step, close};
use super::interpreter::Interpreter;
use super::node::Node;
use super::{shapes, unsupported};
use crate::activation::{SELU_ALPHA, SELU_SCALE};
use crate::format::onnx::proto::attribute_type;
use crate::{Activation, Result};

impl<'m> Interpreter<'m> {
    pub fn activate(&mut self, node: Node<'m>, x: Signal, f: Activation) -> Result<Signal> {
        f.validate(x.width())?;
        self.then(node, x, Step::Activate(f))
    }

    /// `after` · f(`before` · x)
    fn scaled(
        &mut self,
        node: Node<'m>,
        x: Signal,
        (before, f, after): (f64, Activation, f64),
    ) -> Result<Signal> {
        let snap = |factor| if close(factor, 1.) { 1. } else { factor };
        let s = self.times(node, x, snap(before))?;
        let y = self.activate(node, s, f)?;
        self.times(node, y, snap(after))
    }

    pub fn activation(&mut self, node: Node<'m>) -> Result<Signal> {
        let x = self.signal(node, 0)?;
        let on = |link| Signal { link, ..x.clone() };
        let f = match node.operator() {
            "Sigmoid" => Activation::Sigmoid,
            "Tanh" => Activation::Tanh,
            "Softplus" => Activation::Softplus,
            "Sin" => Activation::Sine,
            "LeakyRelu" => Activation::LeakyRelu(node.float("alpha", 0.01)?),
            "Elu" => Activation::Elu(node.float("alpha", 1.)?),
            "Softmax" => self.over_a_sample(node, &x).map(|()| Activation::Softmax)?,
            "LogSoftmax" => self.over_a_sample(node, &x).map(|()| Activation::LogSoftmax)?,
            "Relu" => match self.chain.argument_of(Activation::Sign, x.link) {
                Some(s) => return self.activate(node, on(s), Activation::Step),
                None => Activation::Relu,
            },
            "Clip" => self.only_at_zero(node).map(|()| Activation::Relu)?,
            "Log" => match self.chain.argument_of(Activation::Softmax, x.link) {
                Some(s) => return self.activate(node, on(s), Activation::LogSoftmax),
                None => {
                    return Err(unsupported("only the logarithm of a Softmax is an activation"));
                }
            },
            "Gelu" => match node.attribute("approximate", attribute_type::STRING)? {
                Some(found) if found.s != b"none" => {
                    return Err(unsupported("only the exact Gelu is an activation"));
                }
                _ => Activation::Gelu,
            },
            "PRelu" => {
                let slopes = self.floats(node, 1)?;
                let shared =
                    slopes.first().filter(|&first| slopes.iter().all(|slope| slope == first));
                Activation::LeakyRelu(*shared.ok_or_else(|| unsupported("its slopes differ"))?)
            }
            "Selu" => {
                let (alpha, scale) =
                    (node.float("alpha", SELU_ALPHA)?, node.float("gamma", SELU_SCALE)?);
                if !(close(alpha, SELU_ALPHA) && close(scale, SELU_SCALE)) {
                    return self.scaled(node, x, (1., Activation::Elu(alpha), scale));
                }
                Activation::Selu
            }
            "Swish" => {
                let alpha = node.float("alpha", 1.)?;
                return self.scaled(node, x, (alpha, Activation::Silu, alpha.recip()));
            }
            _ => return self.piece(node, x),
        };
        self.activate(node, x, f)
    }

    /// Refuses a Clip that is not a Relu. Its limits are attributes before opset 11, and then inputs.
    fn only_at_zero(&mut self, node: Node) -> Result<()> {
        let mut limit = |name, index, default| match node.input(index) {
            Some(_) => self.floats(node, index),
            None => node.float(name, default).map(scalar),
        };
        let (low, high) = (limit("min", 1, f64::MIN)?, limit("max", 2, f64::MAX)?);
        match (low.as_slice(), high.as_slice()) {
            (Some([0.]), Some(&[high])) if high >= f32::MAX.into() => Ok(()),
            _ => Err(unsupported("only a Clip from 0 with no upper limit is an activation")),
        }
    }

    /// Refuses a softmax that is not over exactly one sample's values.
    fn over_a_sample(&self, node: Node, x: &Signal) -> Result<()> {
        // Before opset 13, it is over all the axes from the given one on.
        let old = self.opset < 13;
        let axis = shapes::axis(node.integer("axis", if old { 1 } else { -1 })?, x.shape.len())?;
        let whole = match old {
            true => x.batch < Some(axis) && x.sample_shape()[..axis].iter().all(|&size| size == 1),
            false => x.lies_along(axis),
        };
        whole.then_some(()).ok_or_else(|| unsupported("it is not over all of one sample's values"))
    }

    /// The operators that are only parts of activations.
    fn piece(&mut self, node: Node<'m>, x: Signal) -> Result<Signal> {
        match node.operator() {
            "Erf" => self.then(node, x, Step::Piece(Piece::Erf)),
            "Erfc" => {
                let erf = self.then(node, x, Step::Piece(Piece::Erf))?;
                self.scale(node, erf, &scalar(-1.), &scalar(1.))
            }
            "Greater" | "GreaterOrEqual" => {
                let threshold = self.floats(node, 1)?;
                let excess = self.scale(node, x, &scalar(1.), &-threshold)?;
                let strict = node.operator() == "Greater";
                let piece = if strict { Piece::Positive } else { Piece::NotNegative };
                self.then(node, excess, Step::Piece(piece))
            }
            "Sign" => match self.chain.take_apart(x.link) {
                // Raised by less than one step, a sign of 0 counts as positive, as in ours.
                (Line { factor, offset, .. }, Step::Piece(Piece::Signum), link)
                    if 0. < offset && offset < factor =>
                {
                    self.activate(node, Signal { link, ..x }, Activation::Sign)
                }
                _ => self.then(node, x, Step::Piece(Piece::Signum)),
            },
            "Where" => {
                let (above, below) = (self.signal(node, 1)?, self.signal(node, 2)?);
                let softplus = self.is_softplus(&x, &above, &below).map(|()| below);
                softplus.ok_or_else(|| unsupported("it is not the threshold of a Softplus"))
            }
            _ => Err(unsupported("it is no part of a classifier's choice of a label")),
        }
    }

    /// Whether "`above` if `test`, otherwise `below`" is c s if s > 20, otherwise c softplus(s).
    /// Our Softplus has that threshold in it.
    fn is_softplus(&self, test: &Signal, above: &Signal, below: &Signal) -> Option<()> {
        let (Line { factor: 1., offset: 0., .. }, Step::Piece(Piece::Positive), excess) =
            self.chain.take_apart(test.link)
        else {
            return None;
        };
        let (Line { factor, offset: 0., .. }, Step::Activate(Activation::Softplus), s) =
            self.chain.take_apart(below.link)
        else {
            return None;
        };
        let (s, excess) = (self.chain.line(s), self.chain.line(excess));
        let slope = excess.factor / s.factor;
        let threshold = s.offset - excess.offset / slope;
        let late = excess.of == s.of && slope > 0. && (threshold > 20. || close(threshold, 20.));
        let linear = close(self.chain.line(above.link).ratio_to(s)?, factor);
        (late && linear && alike(test, below) && alike(above, below)).then_some(())
    }

    /// An operator on two signals, which must be a value times its own gate.
    pub fn of_signals(&mut self, node: Node<'m>, a: Signal, b: Signal) -> Result<Signal> {
        if node.operator() == "Mul" && alike(&a, &b) {
            for (x, gate) in [(&a, &b), (&b, &a)] {
                if let Some(gated) = self.gated(x.link, gate.link) {
                    return self.scaled(node, x.clone(), gated);
                }
            }
        }
        Err(unsupported("it joins two branches of the graph, and layers form a single chain"))
    }

    /// x · gate as c f(r x), if the gate is that of Silu or of Gelu.
    fn gated(&self, x: usize, gate: usize) -> Option<(f64, Activation, f64)> {
        let (Line { factor, offset, .. }, step, argument) = self.chain.take_apart(gate);
        let ratio = self.chain.line(argument).ratio_to(self.chain.line(x))?;
        match step {
            Step::Activate(Activation::Sigmoid) if offset == 0. => {
                Some((ratio, Activation::Silu, factor / ratio))
            }
            // 1 ± erf(z) = 2 Φ(± √2 z)
            Step::Piece(Piece::Erf) if close(offset.abs(), factor.abs()) => {
                let ratio = (offset / factor).signum() * SQRT_2 * ratio;
                Some((ratio, Activation::Gelu, 2. * offset / ratio))
            }
            _ => None,
        }
    }

    /// A binary classifier's Concat of 1 − σ(s) and σ(s), which is the softmax of 0 and s.
    pub fn two_classes(&mut self, node: Node<'m>) -> Result<Signal> {
        let refuse = || unsupported("it joins more than the two probabilities of a classifier");
        if node.proto.input.len() != 2 {
            return Err(refuse());
        }
        let (no, mut yes) = (self.signal(node, 0)?, self.signal(node, 1)?);
        let s = self.chain.argument_of(Activation::Sigmoid, yes.link).ok_or_else(refuse)?;
        let Line { of, factor, offset } = self.chain.line(no.link);
        let complement = (of, factor, offset) == (self.chain.line(yes.link).of, -1., 1.);
        let axis = shapes::axis(node.integer("axis", 1)?, yes.shape.len())?;
        if !(complement && alike(&no, &yes) && yes.width() == 1 && yes.lies_along(axis)) {
            return Err(refuse());
        }
        (yes.link, yes.shape[axis]) = (s, 2);
        let twice = self.then(node, yes, Step::Pick(vec![0, 0]))?;
        let step = Step::Scale { factors: array![0., 1.], offsets: array![0., 0.] };
        let logits = self.then(node, twice, step)?;
        self.activate(node, logits, Activation::Softmax)
    }
}

fn alike(a: &Signal, b: &Signal) -> bool {
    a.shape == b.shape && a.batch == b.batch
}
