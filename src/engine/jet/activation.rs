//! The second and third derivatives of the functions that jets go through. The kernel gives f and
//! f′. A loss that holds f″ has f‴ in its gradient.

use super::lanes::{ByLanes, LANES, Lanes, Line, vectorized};
use crate::activation::{Activation, GELU_TANH_CUBIC, GELU_TANH_SCALE};
use crate::engine::program::Program;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::kernel::{Buffer, Grid, Layout, kernels};

/// A function of one value.
#[derive(Clone, Copy, Debug)]
pub enum Function {
    Activation(Activation),
    /// The sine, but for this many plain units at the start.
    Features(usize),
    Square,
    Logarithm,
    /// 1 / √(s + ε)
    InverseRoot(f64),
}

impl Program {
    /// Refuses an activation that derivatives of this `order` cannot pass, or cannot be trained on.
    #[inline]
    pub fn check_smooth(&self, order: usize, trains: bool) -> Result<()> {
        self.operations.iter().try_for_each(|operation| {
            let Some(why) = obstacle(operation.activation, order, trains) else { return Ok(()) };
            let what = operation.name_activation();
            Err(Error::Incompatible(format!(
                "{what}, {why}: use a smooth activation, such as Tanh, Silu or Sine"
            )))
        })
    }
}

/// Why derivatives of this `order` cannot go through an activation, if so. Training on them takes
/// one order more, but there a jump in the slope is passed over, as in all backpropagation.
#[inline]
fn obstacle(activation: Activation, order: usize, trains: bool) -> Option<&'static str> {
    use Activation::*;
    match activation {
        Step | Sign => (order > 0 || trains).then_some("which has no derivative to follow"),
        Custom(_) => (order + usize::from(trains) > 1)
            .then_some("of which only the first derivative is known, and this needs the second"),
        Elu(1.) => None,
        Relu | LeakyRelu(_) | Elu(_) | Selu | Clamp(..) | SquaredClamp(..) => (order > 1).then_some(
            "whose slope jumps, so a second derivative would miss all the curvature at its kinks",
        ),
        Linear | Sigmoid | Tanh | Silu | Gelu | Softplus | Sine | Mish | GeluTanh | Exp => None,
        Softmax | LogSoftmax => None,
    }
}

/// f, f′, f″ and f‴ at the value of each unit.
#[derive(Default)]
pub struct Slopes<T: Float> {
    orders: [Buffer<T>; 4],
}

impl<T: Float> Slopes<T> {
    #[inline(always)]
    pub fn of_unit(&self, unit: usize) -> [Lanes<T>; 4] {
        let at = |order: usize| self.orders[order].as_chunks().0.at(unit);
        [at(0), at(1), at(2), at(3)]
    }

    /// Finds them for `inputs`, in which each unit has this many `channels`.
    pub fn find(&mut self, function: Function, inputs: &Line<T>, channels: usize) {
        let grid = Grid::new::<T>(Layout::ByUnit, LANES, inputs.len() / channels);
        let values = inputs.iter().step_by(channels);
        let [y, slopes, _, gates] = self.orders.each_mut().map(|order| order.scratch(grid.len()));
        let run_kernel = |activation, argument: fn(T) -> T, out: &mut [T], slopes| {
            for (out, s) in out.as_chunks_mut().0.iter_mut().zip(values.clone()) {
                *out = s.map(argument);
            }
            kernels::<T>().activate(activation, grid, out, slopes);
        };
        let activation = match function {
            Function::Activation(activation) => activation,
            Function::Features(_) => Activation::Sine,
            Function::Square | Function::Logarithm | Function::InverseRoot(_) => Activation::Linear,
        };
        y.as_chunks_mut().0.iter_mut().zip(values.clone()).for_each(|(y, s)| *y = *s);
        kernels::<T>().activate(activation, grid, y, Some(slopes));
        // The activations that are s times a gate need one more function of s, which waits where
        // f‴ will be.
        match activation {
            Activation::Silu | Activation::Mish => {
                run_kernel(Activation::Sigmoid, |s| s, gates, None)
            }
            Activation::Gelu => run_kernel(Activation::Exp, |s| s * s * T::of(-0.5), gates, None),
            Activation::GeluTanh => {
                let argument = |s| (T::of(CUBIC) * s * s + T::of(LINEAR)) * s;
                run_kernel(Activation::Sigmoid, argument, gates, None);
            }
            _ => {}
        }
        vectorized!(self.complete(function, inputs, channels));
    }

    #[inline(always)]
    fn complete(&mut self, function: Function, inputs: &Line<T>, channels: usize) {
        let (zero, one) = (Lanes::of(0.), Lanes::of(1.));
        for unit in 0..inputs.len() / channels {
            let (s, [y, slope, _, gate]) = (inputs.at(unit * channels), self.of_unit(unit));
            let orders = match function {
                Function::Activation(activation) => {
                    let [second, third] = curvatures(activation, s, [y, slope], gate);
                    [y, slope, second, third]
                }
                Function::Features(plain) if unit < plain => [s, one, zero, zero],
                Function::Features(_) => [y, slope, -y, -slope],
                Function::Square => [s * s, 2. * s, 2. * one, zero],
                Function::Logarithm => {
                    let r = 1. / s;
                    [s.map(T::ln), r, -r * r, 2. * r * r * r]
                }
                Function::InverseRoot(epsilon) => {
                    let r = 1. / (s + epsilon);
                    let y = r.map(T::sqrt);
                    [y, -0.5 * y * r, 0.75 * y * r * r, -1.875 * y * r * r * r]
                }
            };
            for (all, own) in self.orders.iter_mut().zip(orders) {
                all.as_chunks_mut().0.set(unit, own);
            }
        }
    }
}

/// `GeluTanh`'s gate is the sigmoid of `LINEAR` s + `CUBIC` s³.
const LINEAR: f64 = 2. * GELU_TANH_SCALE;
const CUBIC: f64 = LINEAR * GELU_TANH_CUBIC;

/// f″ and f‴, from the net input, f and f′, and the function `gate` that [`Slopes::find`] chose.
#[inline(always)]
fn curvatures<T: Float>(
    activation: Activation,
    s: Lanes<T>,
    [y, slope]: [Lanes<T>; 2],
    gate: Lanes<T>,
) -> [Lanes<T>; 2] {
    use Activation::*;
    let zero = T::zero();
    match activation {
        Tanh => [-2. * y * slope, slope * (4. - 6. * slope)],
        Sigmoid => [slope * (1. - 2. * y), slope * (1. - 6. * slope)],
        Sine => [-y, -slope],
        Exp => [y, y],
        Softplus => {
            let [first, second, _] = of_sigmoid(slope);
            [first, second]
        }
        Elu(_) | Selu => [s.zip(slope, |s, slope| if s > zero { zero } else { slope }); 2],
        SquaredClamp(low, high) => {
            let inside = |s| if T::of(low) < s && s < T::of(high) { T::of(2.) } else { zero };
            [s.map(inside), Lanes::of(0.)]
        }
        Gelu => {
            let density = gate * std::f64::consts::TAU.sqrt().recip();
            [density * (2. - s * s), density * s * (s * s - 4.)]
        }
        Silu => gated(s, of_sigmoid(gate)),
        GeluTanh => {
            let inner = [3. * CUBIC * s * s + LINEAR, 6. * CUBIC * s, Lanes::of(6. * CUBIC)];
            gated(s, composed(of_sigmoid(gate), inner))
        }
        Mish => {
            // With σ the sigmoid of s and n = σ (2 − σ), tanh(softplus s) = n / (2 − n).
            let (n, [first, second, _]) = (gate * (2. - gate), of_sigmoid(gate));
            let tanh = n / (2. - n);
            let rise = 1. - tanh * tanh;
            let outer = [rise, -2. * tanh * rise, rise * (4. - 6. * rise)];
            gated(s, composed(outer, [gate, first, second]))
        }
        Linear | Relu | LeakyRelu(_) | Clamp(..) => [Lanes::of(0.); 2],
        // `obstacle` keeps these from being used, and a softmax is lowered to simpler steps.
        Step | Sign | Custom(_) | Softmax | LogSoftmax => [Lanes::of(0.); 2],
    }
}

/// The first three derivatives of the sigmoid, where its value is `y`.
#[inline(always)]
fn of_sigmoid<T: Float>(y: Lanes<T>) -> [Lanes<T>; 3] {
    let slope = y * (1. - y);
    [slope, slope * (1. - 2. * y), slope * (1. - 6. * slope)]
}

/// The first three derivatives of f(g(s)), from those of f and g.
#[inline(always)]
fn composed<T: Float>([f1, f2, f3]: [Lanes<T>; 3], [g1, g2, g3]: [Lanes<T>; 3]) -> [Lanes<T>; 3] {
    [f1 * g1, f2 * g1 * g1 + f1 * g2, f3 * g1 * g1 * g1 + 3. * f2 * g1 * g2 + f1 * g3]
}

/// The second and third derivatives of s g(s), from the first three of g.
#[inline(always)]
fn gated<T: Float>(s: Lanes<T>, [g1, g2, g3]: [Lanes<T>; 3]) -> [Lanes<T>; 2] {
    [2. * g1 + s * g2, 3. * g2 + s * g3]
}
