//! A program lowered further, to steps that each have a simple rule for jets. A norm or a softmax
//! becomes several, so that its higher derivatives need not be written out.

use super::activation::Function;
use crate::activation::Activation;
use crate::engine::program::{Kind, Operation};
use crate::engine::stages::Model;
use crate::float::Float;

/// What a step makes of its operand x. A second operand of one unit serves all the units of x.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    /// W x + b, of this dense layer.
    Dense(usize),
    /// W x + b, of these fixed features.
    Project(usize),
    Map(Function),
    Scale(Factors),
    /// The sum over the units, times this factor.
    Sum(f64),
    /// x plus a buffer times a factor.
    Add(usize, f64),
    /// x times a buffer of one unit.
    Multiply(usize),
    /// x less its largest value. That counts as a constant, since no softmax depends on it.
    Lower,
}

/// Where each unit's factor, and any shift, come from.
#[derive(Clone, Copy, Debug)]
pub enum Factors {
    /// The slopes β of this layer.
    Slopes(usize),
    /// The gains and biases of this norm.
    Norm(usize),
    Standardization(usize),
}

/// Step i writes buffer i + 1, and buffer 0 holds the inputs.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub rule: Rule,
    pub from: usize,
    pub units: usize,
}

impl Step {
    /// The tensor that it reads, in a model of this many dense layers.
    #[inline]
    pub fn tensor(&self, layers: usize) -> Option<usize> {
        match self.rule {
            Rule::Dense(layer) => Some(layer),
            Rule::Scale(Factors::Norm(norm)) => Some(layers + norm),
            _ => None,
        }
    }
}

pub fn lower<T: Float>(model: Model<T>) -> Vec<Step> {
    let (mut steps, mut operands) = (Vec::new(), Vec::new());
    for &Operation { kind, activation, outputs: units, .. } in &*model.program.operations {
        let x = steps.len();
        operands.push(x);
        let mut push = |rule, from| {
            let units = match rule {
                Rule::Sum(_) | Rule::Map(Function::Logarithm | Function::InverseRoot(_)) => 1,
                _ => units,
            };
            steps.push(Step { rule, from, units });
            steps.len()
        };
        let s = match kind {
            Kind::Dense(layer) if model.layers[layer].slopes.is_some() => {
                let sums = push(Rule::Dense(layer), x);
                push(Rule::Scale(Factors::Slopes(layer)), sums)
            }
            Kind::Dense(layer) => push(Rule::Dense(layer), x),
            Kind::Features(index) => {
                let sums = push(Rule::Project(index), x);
                push(Rule::Map(Function::Features(model.features[index].plain())), sums);
                continue;
            }
            Kind::Normalize(norm) => {
                let (mean, epsilon) = (Rule::Sum(1. / units as f64), model.norms[norm].epsilon);
                let centre = push(mean, x);
                let centred = push(Rule::Add(centre, -1.), x);
                let squares = push(Rule::Map(Function::Square), centred);
                let variance = push(mean, squares);
                let factor = push(Rule::Map(Function::InverseRoot(epsilon)), variance);
                let normal = push(Rule::Multiply(factor), centred);
                push(Rule::Scale(Factors::Norm(norm)), normal)
            }
            Kind::Standardize(scaling) => push(Rule::Scale(Factors::Standardization(scaling)), x),
            Kind::Copy | Kind::Fork { .. } => x,
            Kind::Add { fork } => push(Rule::Add(operands[fork], 1.), x),
        };
        let exp = Rule::Map(Function::Activation(Activation::Exp));
        if activation.is_softmax() {
            let lowered = push(Rule::Lower, s);
            let powers = push(exp, lowered);
            let sum = push(Rule::Sum(1.), powers);
            let log_sum = push(Rule::Map(Function::Logarithm), sum);
            let logs = push(Rule::Add(log_sum, -1.), lowered);
            if activation == Activation::Softmax {
                push(exp, logs);
            }
        } else if activation != Activation::Linear {
            push(Rule::Map(Function::Activation(activation)), s);
        }
    }
    steps
}
