//! Arithmetic on each value, and the norms that are made of it.

use super::chain::{MULTIPLY, Step};
use super::interpreter::Interpreter;
use super::row::{Row, Term};
use super::tensor::{Tensor, position};
use super::unsupported;
use crate::check;
use crate::error::Result;

impl Interpreter<'_, '_> {
    /// Add, Sum, Sub, Mul, Div, Pow, Min and Max.
    pub fn binary(&mut self) -> Result<Tensor> {
        check::count("inputs", self.node.proto.input.len(), 2)?;
        let (operator, first, second) = (self.node.operator(), self.tensor(0)?, self.tensor(1)?);
        let [a, b] = &self.broadcast([&first, &second])?;
        if a.row.is_constant() && b.row.is_constant() {
            let apply: fn(f64, f64) -> f64 = match operator {
                "Sub" => |a, b| a - b,
                "Mul" => |a, b| a * b,
                "Div" if a.is_float => |a, b| a / b,
                "Div" => |a, b| (a / b).trunc(),
                "Pow" => f64::powf,
                "Min" => f64::min,
                "Max" => f64::max,
                _ => |a, b| a + b,
            };
            let values = a.row.pairs(&b.row).map(|(a, b)| apply(a.offset, b.offset));
            return Ok(a.with(Row::constant(values)));
        }
        match (operator, a.row.number(), b.row.number()) {
            ("Pow", _, Some(2.)) => self.multiply(a, a),
            ("Pow", _, Some(3.)) => {
                self.multiply(a, a).and_then(|square| self.multiply(&square, a))
            }
            ("Pow", ..) => self.apply(Step::Piece("Pow"), [a, b]),
            _ if !(a.is_float && b.is_float) => Err(unsupported("it computes with integers")),
            ("Min", _, Some(limit)) => self.clamp(a, f64::MIN, limit),
            ("Min", Some(limit), _) => self.clamp(b, f64::MIN, limit),
            ("Max", _, Some(limit)) => self.clamp(a, limit, f64::MAX),
            ("Max", Some(limit), _) => self.clamp(b, limit, f64::MAX),
            ("Min" | "Max", ..) => self.apply(Step::Piece("Limit"), [a, b]),
            ("Sub", ..) => self.add(a, &b.scaled(-1., 0.)),
            ("Mul", ..) => self.multiply(a, b),
            ("Div", ..) => self.reciprocal(&second).and_then(|inverse| self.multiply(a, &inverse)),
            _ => self.add(a, b),
        }
    }

    pub fn add(&mut self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let [a, b] = &self.broadcast([a, b])?;
        let (x, other) = if a.row.is_constant() { (b, a) } else { (a, b) };
        if !(other.row.is_constant() || other.row.has_units_of(&x.row)) {
            return self.apply(Step::Add, [a, b]);
        }
        x.combined(other, |x, other| Term {
            factor: x.factor + other.factor,
            ..x.scaled(1., other.offset)
        })
    }

    pub fn multiply(&mut self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let [a, b] = &self.broadcast([a, b])?;
        let (x, other) = if a.row.is_constant() { (b, a) } else { (a, b) };
        if !other.row.is_constant() {
            return self.apply(MULTIPLY, [a, b]);
        }
        x.combined(other, |x, constant| x.scaled(constant.offset, 0.))
    }

    pub fn reciprocal(&mut self, x: &Tensor) -> Result<Tensor> {
        self.function(Step::Piece("Reciprocal"), f64::recip, x)
    }

    /// A function that is computed at once for a constant, and is otherwise this `step`.
    pub fn function(
        &mut self,
        step: Step,
        of_constant: fn(f64) -> f64,
        x: &Tensor,
    ) -> Result<Tensor> {
        if x.row.is_constant() { Ok(x.map(of_constant)) } else { self.apply(step, [x]) }
    }

    /// scale ⊙ (x − mean) / √(variance + ε) + bias, with one of each for every channel on axis 1.
    pub fn batch_normalization(&mut self) -> Result<Tensor> {
        let gives_statistics = self.node.proto.output.iter().skip(1).any(|name| !name.is_empty());
        self.check_inference(gives_statistics || self.node.integer("training_mode", 0)? != 0)?;
        let (x, epsilon) = (self.tensor(0)?, self.node.float("epsilon", 1e-5)?);
        let mut input = |index| self.constant(index).map(|list| by_channel(list, &x));
        let (scale, bias, mean, variance) = (input(1)?, input(2)?, input(3)?, input(4)?);
        let centred = self.add(&x, &mean.scaled(-1., 0.))?;
        let normal = self.multiply(&centred, &variance.map(|v| (v + epsilon).sqrt().recip()))?;
        self.multiply(&normal, &scale).and_then(|scaled| self.add(&scaled, &bias))
    }

    /// (x − offset) ⊙ scale
    pub fn scaler(&mut self) -> Result<Tensor> {
        let (x, node) = (self.tensor(0)?, self.node);
        let list = |values: &[f32]| Tensor::list(values.iter().map(|&value| value.into()), true);
        let centred =
            self.add(&x, &list(node.floats("offset")?.unwrap_or(&[0.])).scaled(-1., 0.))?;
        self.multiply(&centred, &list(node.floats("scale")?.unwrap_or(&[1.])))
    }

    pub fn layer_normalization(&mut self) -> Result<Tensor> {
        let (x, gains, biases) = (self.tensor(0)?, self.constant(1)?, self.constant_or(2, 0.)?);
        let first = position(self.node.integer("axis", -1)?, x.shape.rank())?;
        x.shape.check_spanned_by(|axis| axis >= first)?;
        let normal = self.apply(Step::Normalize(self.node.float("epsilon", 1e-5)?), [&x])?;
        self.multiply(&normal, &gains).and_then(|scaled| self.add(&scaled, &biases))
    }

    /// A `summary` of each sample's values in one number.
    pub fn reduce(&mut self, summary: &'static str, x: Tensor) -> Result<Tensor> {
        let Tensor { row, mut shape, is_float } = x;
        let axes = self.axes("axes", 1, shape.rank())?.unwrap_or_default();
        shape.check_spanned_by(|axis| axes.contains(&axis))?;
        let keeps_axes = self.node.integer("keepdims", 1)? != 0;
        for axis in (0..shape.rank()).rev().filter(|axis| axes.contains(axis)) {
            shape.replace_axis(axis, if keeps_axes { &[1] } else { &[] });
        }
        Ok(Tensor { row: self.chain.push(Step::Piece(summary), vec![row], 1), shape, is_float })
    }
}

/// `values`, with their first axis on axis 1 of `x`.
pub fn by_channel(mut values: Tensor, x: &Tensor) -> Tensor {
    let rank = x.shape.rank().saturating_sub(1).max(values.shape.rank());
    values.shape.sizes.resize(rank, 1);
    values
}
