//! One step of an optimizer over a run of parameters.

use fearless_simd::{Simd, SimdFloat, SimdMask};

use super::optimizer::with_rule;
use super::optimizer::{Formula, Rule};
use crate::kernel::simd::lanes::{Lanes, Vectors, sum_by_pairs};
use crate::kernel::simd::vector::Vector;

/// What is done to a gradient and a weight before the formula sees them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Adjustments {
    /// The gradient's factor, from clipping.
    pub scale: f64,
    pub l1: f64,
    pub l2: f64,
    /// The weight's factor, from decay.
    pub keep: f64,
}

impl Adjustments {
    pub const NONE: Self = Self { scale: 1., l1: 0., l2: 0., keep: 1. };

    #[inline(always)]
    fn apply<L: Lanes>(self, w: L, mut g: L) -> (L, L) {
        if self.scale != 1. || self.l1 != 0. || self.l2 != 0. {
            g = w.sign().mul_add(
                w.constant(self.l1),
                w.mul_add(w.constant(self.l2), g * w.constant(self.scale)),
            );
        }
        ((w * w.constant(self.keep)).flushed(), g)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Update<F = Formula> {
    pub formula: F,
    pub rate: f64,
    pub adjustments: Option<Adjustments>,
}

impl Update {
    /// The same step for the weights of sparse inputs. PyTorch's `SparseAdam` differs from its
    /// `Adam` in adding ε before the bias correction.
    pub fn for_sparse_rows(mut self) -> Self {
        if let Formula::Adam(adam) = &mut self.formula {
            adam.scaling.epsilon = adam.uncorrected_epsilon;
        }
        self
    }
}

/// Matching runs of parameters and of the optimizer's states; those it lacks are empty.
pub struct Span<'a, T> {
    pub weights: &'a mut [T],
    pub states: [&'a mut [T]; 2],
}

impl<'a, T> Span<'a, T> {
    /// `len` values from `at` on.
    #[inline(always)]
    pub fn part(&mut self, at: usize, len: usize) -> Span<'_, T> {
        let states =
            self.states.each_mut().map(|state| state.get_mut(at..at + len).unwrap_or_default());
        Span { weights: &mut self.weights[at..at + len], states }
    }

    /// The weights, and the states that it has.
    #[inline(always)]
    pub fn runs(&mut self) -> impl Iterator<Item = &mut [T]> {
        let [first, second] = &mut self.states;
        [&mut *self.weights, first, second].into_iter().filter(|run| !run.is_empty())
    }

    /// Takes off its first `len` values, or all if it has fewer.
    #[inline(always)]
    pub fn take(&mut self, len: usize) -> Self {
        let cut = |values: &mut &'a mut [T]| {
            let len = len.min(values.len());
            values.split_off_mut(..len).unwrap_or_default()
        };
        let [first, second] = &mut self.states;
        Self { weights: cut(&mut self.weights), states: [cut(first), cut(second)] }
    }
}

impl<R: Rule> Update<R> {
    /// Updates `N` vectors at `at`. If a result is not finite, leaves them all and returns false.
    #[inline(always)]
    pub fn vectors<V: Vector, const N: usize>(
        &self,
        mut g: Vectors<V, N>,
        span: &mut Span<V::Scalar>,
        at: usize,
    ) -> bool {
        let (isa, count) = (g.0[0].token(), R::STATES);
        let mut w = Vectors::load(isa, span.weights, at);
        if let Some(adjustments) = self.adjustments {
            (w, g) = adjustments.apply(w, g);
        }
        let mut states = [w; 2];
        for (state, values) in (0..count).zip(&span.states) {
            states[state] = Vectors::load(isa, values, at);
        }
        w = self.formula.step(w.constant(self.rate), w, g, &mut states);

        // Every rule passes a state's overflow on to the weight.
        if !SimdFloat::is_finite(sum_by_pairs(w.0)).all_true() {
            return false;
        }
        w.store(span.weights, at);
        for (state, values) in (0..count).zip(&mut span.states) {
            states[state].store(values, at);
        }
        true
    }
}

/// Takes one step. Returns false if it left out a result that was not finite.
pub fn apply<V: Vector>(
    isa: V::Isa,
    update: &Update,
    gradient: &[V::Scalar],
    mut span: Span<V::Scalar>,
) -> bool {
    with_rule!(&update.formula, |formula| isa.vectorize(
        #[inline(always)]
        || {
            let update =
                Update { formula: *formula, rate: update.rate, adjustments: update.adjustments };
            let (mut span, mut at, mut finite) = (span.part(0, gradient.len()), 0, true);
            while at + 4 * V::LEN <= gradient.len() {
                finite &= update.vectors::<V, 4>(Vectors::load(isa, gradient, at), &mut span, at);
                at += 4 * V::LEN;
            }
            while at < gradient.len() {
                finite &= update.vectors::<V, 1>(Vectors::load(isa, gradient, at), &mut span, at);
                at += V::LEN;
            }
            finite
        }
    ))
}
