//! The activations and norms that exporters write out in several nodes.

use std::f64::consts::SQRT_2;

use super::chain::{Chain, MULTIPLY, Step};
use super::row::{Row, close, snapped};
use crate::activation::{Activation, GELU_TANH_CUBIC, GELU_TANH_SCALE};

/// c f(s), as c, f and s.
type Activated = (f64, Activation, Row);

const MEAN: Step = Step::Piece("ReduceMean");

/// Exporters write the cubic in Gelu's approximation with at most four sums and products in a row.
const DEEPEST_CUBIC: usize = 4;

impl Chain<'_> {
    /// The values of `step`, if it completes a pattern.
    pub fn recognize(&mut self, step: Step, operands: &[Row]) -> Option<Row> {
        use Activation::{LogSoftmax, Relu, Sign, Softmax};
        let (factor, activation, input) = match (step, operands) {
            (MULTIPLY, [a, b]) => {
                if let Some(row) = self.normalized(a, b).or_else(|| self.normalized(b, a)) {
                    return Some(row);
                }
                self.gated(a, b).or_else(|| self.gated(b, a)).or_else(|| self.squared(a, b))?
            }
            (Step::Add, [x, b]) if self.is_minus(Step::Piece("ReduceLogSumExp"), x, b) => {
                (1., LogSoftmax, x.clone())
            }
            (Step::Add, [a, b]) => return self.factored(a, b),
            (Step::Piece("Log"), [x]) => (1., LogSoftmax, self.input_of(Softmax, x)?.clone()),
            (Step::Piece("Where"), [test, above, below]) => self.softplus(test, above, below)?,
            // Raised by less than one step, a sign of 0 counts as positive, as in ours.
            (Step::Piece("Sign"), [x]) => match self.take_apart(x)? {
                (height, raised, Step::Piece("Sign"), [s]) if 0. < raised && raised < height => {
                    (1., Sign, s.clone())
                }
                _ => return None,
            },
            (Step::Activate(Relu), [x]) => (1., Activation::Step, self.input_of(Sign, x)?.clone()),
            _ => return None,
        };
        let width = Some(input.len()).filter(|&width| width == operands[0].len())?;
        Some(self.push(Step::Activate(activation), vec![input], width).scaled(factor, 0.))
    }

    /// A binary classifier's 1 − σ(s) and σ(s), as the softmax of 0 and s.
    pub fn two_classes(&mut self, parts: &[Row]) -> Option<Row> {
        let [no, yes] = parts else { return None };
        let s = self.input_of(Activation::Sigmoid, yes)?;
        let (&[logit], true) = (s.terms.as_slice()?, *no == yes.scaled(-1., 1.)) else {
            return None;
        };
        let logits = Row::new(s.link, [logit.scaled(0., 0.), logit]);
        Some(self.push(Step::Activate(Activation::Softmax), vec![logits], 2))
    }

    fn input_of(&self, activation: Activation, row: &Row) -> Option<&Row> {
        self.operands_of(Step::Activate(activation), row).map(|[input]| input)
    }

    /// x · gate, if the gate is that of Silu, Mish or either Gelu.
    fn gated(&self, x: &Row, gate: &Row) -> Option<Activated> {
        use Activation::{Gelu, GeluTanh, Mish, Sigmoid, Silu, Softplus, Tanh};
        let (factor, offset, step, [z]) = self.take_apart(gate)? else { return None };
        // 1 − g(z) is 1 + g(−z), for either Gelu's odd function g.
        let sign = close(offset.abs(), factor.abs()).then(|| (offset / factor).signum());
        let (ratio, activation, height) = match (step, offset) {
            (Step::Activate(Sigmoid), 0.) => (z.ratio_to(x)?, Silu, factor),
            (Step::Activate(Tanh), 0.) => (self.input_of(Softplus, z)?.ratio_to(x)?, Mish, factor),
            (Step::Activate(Tanh), _) => {
                // z = √(2/π) (s + 0.044715 s³), for s = ratio · x
                let [0., linear, 0., cube] = self.cubic(z, x, DEEPEST_CUBIC)? else { return None };
                let ratio = (cube / (GELU_TANH_SCALE * GELU_TANH_CUBIC)).cbrt();
                let fits = ratio.is_normal() && close(linear, GELU_TANH_SCALE * ratio);
                (sign.filter(|_| fits)? * ratio, GeluTanh, 2. * offset)
            }
            // 1 + erf(z) = 2 Φ(√2 z)
            (Step::Piece("Erf"), _) => (sign? * SQRT_2 * z.ratio_to(x)?, Gelu, 2. * offset),
            _ => return None,
        };
        Some((height / ratio, activation, x.scaled(snapped(ratio), 0.)))
    }

    /// The coefficients of 1, x, x² and x³, if `row` is made of those in at most `depth` links.
    fn cubic(&self, row: &Row, x: &Row, depth: usize) -> Option<[f64; 4]> {
        if let Some(ratio) = row.ratio_to(x) {
            return Some([0., ratio, 0., 0.]);
        }
        let (factor, offset, step, operands) = self.take_apart(row)?;
        let mut terms = [0.; 7];
        if let (Step::Add | MULTIPLY, [a, b]) = (step, operands) {
            let depth = depth.checked_sub(1)?;
            let (a, b) = (self.cubic(a, x, depth)?, self.cubic(b, x, depth)?);
            for i in 0..4 {
                match step {
                    Step::Add => terms[i] = a[i] + b[i],
                    _ => (0..4).for_each(|j| terms[i + j] += a[i] * b[j]),
                }
            }
        } else {
            // If x is a clamp, its square has already been taken for an activation.
            let (scale, square, input) = self.squared(x, x)?;
            terms[2] =
                (step == Step::Activate(square) && operands == [input]).then(|| 1. / scale)?;
        }
        let [constant, linear, square, cube, 0., 0., 0.] = terms else { return None };
        Some([factor * constant + offset, factor * linear, factor * square, factor * cube])
    }

    /// a · b, if both are the same clamp.
    fn squared(&self, a: &Row, b: &Row) -> Option<Activated> {
        let (factor, 0., Step::Activate(clamp), [s]) = self.take_apart(a)? else { return None };
        let square = match clamp {
            Activation::Clamp(low, high) => Activation::SquaredClamp(low, high),
            Activation::Relu => Activation::SquaredClamp(0., f32::MAX.into()),
            _ => return None,
        };
        Some((factor * factor * b.ratio_to(a)?, square, s.clone()))
    }

    /// c s where s > 20, and otherwise c softplus(s). Our Softplus has that threshold in it.
    fn softplus(&self, test: &Row, above: &Row, below: &Row) -> Option<Activated> {
        let [tested, threshold] = self.operands_of(Step::Piece("Greater"), test)?;
        let (factor, 0., Step::Activate(Activation::Softplus), [s]) = self.take_apart(below)?
        else {
            return None;
        };
        let slope = tested.ratio_to(s).filter(|&slope| slope > 0.)?;
        let threshold = threshold.number()? / slope;
        let fits = (threshold > 20. || close(threshold, 20.)) && close(above.ratio_to(s)?, factor);
        fits.then(|| (factor, Activation::Softplus, s.clone()))
    }

    /// Whether `row` is minus this `summary` of all of `x`.
    fn is_minus(&self, summary: Step, x: &Row, row: &Row) -> bool {
        matches!(self.take_apart(row), Some((-1., 0., found, [of])) if found == summary && of == x)
    }

    /// The x, if `row` is x − mean(x).
    fn uncentred(&self, row: &Row) -> Option<&Row> {
        let [x, mean] = self.operands_of(Step::Add, row)?;
        self.is_minus(MEAN, x, mean).then_some(x)
    }

    /// The x, if `row` is `sign` · x².
    fn root(&self, sign: f64, row: &Row) -> Option<&Row> {
        let (factor, 0., MULTIPLY, [a, b]) = self.take_apart(row)? else { return None };
        (factor == sign && a == b).then_some(a)
    }

    /// The x, if `row` is its variance: mean((x − mean(x))²), or mean(u²) − mean(u)² for u = x or
    /// x − mean(x). Keras and Flax keep the latter from rounding to below zero.
    fn varying<'a>(&'a self, row: &'a Row) -> Option<&'a Row> {
        let squared = |mean| self.root(1., &self.operands_of::<1>(MEAN, mean)?[0]);
        let row = self.input_of(Activation::Relu, row).unwrap_or(row);
        let Some([squares, square]) = self.operands_of(Step::Add, row) else {
            return self.uncentred(squared(row)?);
        };
        let (u, [same]) = (squared(squares)?, self.operands_of(MEAN, self.root(-1., square)?)?);
        (u == same).then(|| self.uncentred(u).unwrap_or(u))
    }

    /// `centred` · `scales`, if these are x − mean(x) and gains / √(variance + ε).
    fn normalized(&mut self, centred: &Row, scales: &Row) -> Option<Row> {
        let x = self.uncentred(centred)?.clone();
        let inverse = Row::whole(scales.link, 1);
        let [deviation] = self.operands_of(Step::Piece("Reciprocal"), &inverse)?;
        let [raised] = self.operands_of(Step::Piece("Sqrt"), deviation)?;
        let (1., epsilon, ..) = self.take_apart(raised)? else { return None };
        if self.varying(&raised.scaled(1., -epsilon))? != &x || scales.offsets().any(|o| o != 0.) {
            return None;
        }
        let normal = self.push(Step::Normalize(epsilon), vec![x], centred.len());
        let gained = normal.pairs(scales).map(|(term, gain)| term.scaled(gain.factor, 0.));
        Some(Row::new(normal.link, gained))
    }

    /// The layer norm of earlier versions of Keras, x · scales + (biases − mean(x) · scales).
    fn factored(&mut self, product: &Row, rest: &Row) -> Option<Row> {
        let [x, scales] = self.operands_of(MULTIPLY, product)?.clone();
        let unbiased = Row::new(rest.link, rest.terms.iter().map(|t| t.scaled(1., -t.offset)));
        let (sign, _, MULTIPLY, [mean, same]) = self.take_apart(&unbiased)? else { return None };
        // Without gains, that product is of two single numbers.
        let repeated =
            |row: &Row| Row::new(row.link, row.terms.iter().cycle().take(x.len()).copied());
        let mean = (repeated(same) == scales).then(|| repeated(mean).scaled(sign, 0.))?;
        let centred = self.push(Step::Add, vec![x, mean], product.len());
        let normal = self.normalized(&centred, &scales)?;
        let biased = normal.pairs(rest).map(|(term, bias)| term.scaled(1., bias.offset));
        Some(Row::new(normal.link, biased))
    }
}
