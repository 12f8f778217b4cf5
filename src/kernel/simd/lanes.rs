//! What a formula needs of its numbers, so that it can run on one vector or on several in step.
//!
//! A long formula is a chain of dependent operations, and a CPU can hold only a few such chains at
//! once. Taking four vectors through it side by side keeps the arithmetic units busy.
//!
//! Each loop over the vectors is inside [`on!`], which makes it a small function. The compiler then
//! unrolls it once, and not again at every use, which would take a fifth of the kernels' build time.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::shuffle;
use super::vector::{Vector, on};

/// `N` vectors that go through each operation together.
#[derive(Clone, Copy)]
pub struct Vectors<V, const N: usize>(pub [V; N]);

/// Declares each lane-by-lane operation, with its meaning for one vector.
macro_rules! lanewise {
    ($($(#[$doc:meta])* fn $name:ident($own:ident $(, $other:ident)* $(; $setting:ident: $type:ty)?) = $body:expr;)+) => {
        /// A vector, or a [`Vectors`] of them.
        pub trait Lanes:
            Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
        {
            type One: Vector;

            fn vectors(&self) -> &[Self::One];
            $($(#[$doc])* fn $name(self $(, $other: Self)* $(, $setting: $type)?) -> Self;)+
        }

        impl<V: Vector> Lanes for V {
            type One = V;

            #[inline(always)]
            fn vectors(&self) -> &[V] {
                std::slice::from_ref(self)
            }
            $(
                #[inline(always)]
                fn $name(self $(, $other: Self)* $(, $setting: $type)?) -> Self {
                    let $own = self;
                    $body
                }
            )+
        }

        impl<V: Vector, const N: usize> Lanes for Vectors<V, N> {
            type One = V;

            #[inline(always)]
            fn vectors(&self) -> &[V] {
                &self.0
            }
            $(
                #[inline(always)]
                fn $name(mut self $(, $other: Self)* $(, $setting: $type)?) -> Self {
                    on!(self.0[0].token(), for i in 0..N {
                        self.0[i] = Lanes::$name(self.0[i] $(, $other.0[i])* $(, $setting)?);
                    });
                    self
                }
            )+
        }
    };
}

use fearless_simd::{Select, SimdBase, SimdFloat};

lanewise! {
    /// `value` in every lane.
    fn constant(x; value: f64) = Vector::constant(x, value);
    fn mul_add(x, factor, term) = SimdFloat::mul_add(x, factor, term);
    fn abs(x) = SimdBase::abs(x);
    fn sqrt(x) = SimdFloat::sqrt(x);
    fn copysign(x, sign) = SimdFloat::copysign(x, sign);
    fn over(x, divisor) = Vector::over(x, divisor);
    fn at_least(x, low) = Vector::at_least(x, low);
    fn at_most(x, high) = Vector::at_most(x, high);
    fn sign(x) = Vector::sign(x);
    fn flushed(x) = Vector::flushed(x);
    fn coarsened(x) = Vector::coarsened(x);
    /// `yes` where this is above `bound`; `no` elsewhere, and for NaN.
    fn if_above(x, bound, yes, no) = x.simd_gt(bound).select(yes, no);
    /// `yes` where this is `bound` or more; `no` elsewhere, and for NaN.
    fn if_at_least(x, bound, yes, no) = x.simd_ge(bound).select(yes, no);
    fn shift_bits_left(x; by: u32) = V::from_bits(x.to_bits() << by);
    fn shift_bits_right(x; by: u32) = V::from_bits(x.to_bits() >> by);
    fn xor_bits(x, other) = V::from_bits(x.to_bits() ^ other.to_bits());
    fn look_up_half(x; table: &[f64; 32]) = shuffle::look_up_half(x, table);
    fn beyond_half(x) = shuffle::beyond_half(x);
    /// A scalar function of each lane: slow, for rare cases.
    fn each(x; function: fn(f64) -> f64) = x.each_lane(function);
}

macro_rules! operators {
    ($($operator:ident $name:ident $($other:ident)?),+) => {$(
        impl<V: Vector, const N: usize> $operator for Vectors<V, N> {
            type Output = Self;

            #[inline(always)]
            fn $name(mut self $(, $other: Self)?) -> Self {
                on!(self.0[0].token(), for i in 0..N {
                    self.0[i] = $operator::$name(self.0[i] $(, $other.0[i])?);
                });
                self
            }
        }
    )+};
}
operators!(Add add other, Sub sub other, Mul mul other, Div div other, Neg neg);

/// The sum of the terms, by pairs, so that the chain of additions is short.
#[inline(always)]
pub fn sum_by_pairs<L: Lanes, const N: usize>(mut terms: [L; N]) -> L {
    for n in (1..N).rev() {
        terms[(n - 1) / 2] = terms[(n - 1) / 2] + terms[n];
    }
    terms[0]
}

impl<V: Vector, const N: usize> Vectors<V, N> {
    pub const LEN: usize = N * V::LEN;

    /// `N` vectors in a row, for one bounds check.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "an iterator would be compiled for each `N`")]
    pub fn load(isa: V::Isa, values: &[V::Scalar], at: usize) -> Self {
        let run = &values[at..][..Self::LEN];
        on!(isa, {
            let mut vectors = [V::of(isa, 0.); N];
            for n in 0..N {
                vectors[n] = V::load(isa, &run[..Self::LEN], n * V::LEN);
            }
            Self(vectors)
        })
    }

    #[inline(always)]
    pub fn store(self, values: &mut [V::Scalar], at: usize) {
        let run = &mut values[at..][..Self::LEN];
        on!(
            self.0[0].token(),
            for n in 0..N {
                self.0[n].store(&mut run[..Self::LEN], n * V::LEN);
            }
        );
    }

    /// The first `count` lanes, then zeros.
    #[inline(always)]
    pub fn first_lanes(mut self, count: usize) -> Self {
        if count < Self::LEN {
            on!(
                self.0[0].token(),
                for n in 0..N {
                    self.0[n] = self.0[n].first_lanes(count.saturating_sub(n * V::LEN));
                }
            );
        }
        self
    }

    #[inline(always)]
    pub fn splat(isa: V::Isa, value: V::Scalar) -> Self {
        Self([V::splat(isa, value); N])
    }
}
