//! One SIMD register of either float type, so that each formula is written once for all of them.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16, f64x2, f64x4, f64x8};

use crate::float::{Float, Sealed};

const X86: bool = cfg!(any(target_arch = "x86", target_arch = "x86_64"));

/// Runs `$body`, and all that is inlined into it, with the instruction set's features turned on.
///
/// It borrows its arguments. A copy would read in wide pieces what the caller has just written in
/// narrow ones, and so wait until the kernel before had finished.
macro_rules! on {
    ($isa:expr, $body:expr) => {
        fearless_simd::Simd::vectorize(
            $isa,
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use on;

/// A register of floats on one instruction set.
///
/// Every function over a `Vector` is `#[inline(always)]`, or opens with `isa.vectorize`: only then
/// is it compiled with that instruction set's features.
pub trait Vector:
    SimdFloat<
        <Self as Vector>::Isa,
        Element = <Self as Vector>::Scalar,
        ByteVector = <<Self as Vector>::Isa as Simd>::u8s,
    >
{
    type Isa: Simd;
    type Scalar: Float + SimdFloatElement;

    const BYTES: usize = Self::LEN * size_of::<Self::Scalar>();
    const DOUBLE: bool = size_of::<Self::Scalar>() == 8;
    const MANTISSA_BITS: u32 = if Self::DOUBLE { 52 } else { 23 };
    const EXPONENT_BIAS: f64 = if Self::DOUBLE { 1023. } else { 127. };
    const REGISTERS: usize =
        if Self::BYTES == 64 || cfg!(target_arch = "aarch64") { 32 } else { 16 };
    /// Far enough above the subnormal numbers that a product with a rate is not one either.
    const TINY: f64 = if Self::DOUBLE { 1e-290 } else { 1e-30 };
    /// Whether `mul_add` rounds once.
    const FUSED: bool = Self::BYTES > 16 || cfg!(target_arch = "aarch64");

    /// `value` in every lane.
    #[inline(always)]
    fn of(isa: Self::Isa, value: f64) -> Self {
        Self::splat(isa, Self::Scalar::of(value))
    }

    /// `value` in every lane of a vector of this one's kind.
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self::of(self.token(), value)
    }

    #[inline(always)]
    fn load(isa: Self::Isa, values: &[Self::Scalar], at: usize) -> Self {
        Self::from_slice(isa, &values[at..at + Self::LEN])
    }

    /// The first `count` of `values`, then zeros.
    #[inline(always)]
    fn load_first(isa: Self::Isa, values: &[Self::Scalar], count: usize) -> Self {
        if values.len() >= Self::LEN {
            return Self::load(isa, values, 0).first_lanes(count);
        }
        let mut vector = Self::of(isa, 0.);
        for (lane, &value) in values.iter().take(count).enumerate() {
            vector =
                Self::Mask::from_bitmask(isa, 1 << lane).select(Self::splat(isa, value), vector);
        }
        vector
    }

    /// The first `count` lanes, then zeros.
    ///
    /// With a mask register the compiler would make masked loads, which stall on some CPUs.
    #[inline(always)]
    fn first_lanes(self, count: usize) -> Self {
        static WINDOW: [[u8; 64]; 2] = [[0xff; 64], [0; 64]];
        let start = 64 - count.min(Self::LEN) * size_of::<Self::Scalar>();
        let bytes = Self::ByteVector::from_slice(
            self.token(),
            &WINDOW.as_flattened()[start..][..Self::BYTES],
        );
        Self::from_bits(self.to_bits() & bytes.bitcast::<Self::Bits>())
    }

    #[inline(always)]
    fn store(self, values: &mut [Self::Scalar], at: usize) {
        self.store_slice(&mut values[at..at + Self::LEN]);
    }

    /// A mask of the first `count` lanes.
    #[inline(always)]
    fn first(isa: Self::Isa, count: usize) -> Self::Mask {
        Self::Mask::from_bitmask(isa, (1 << count.min(Self::LEN)) - 1)
    }

    /// This vector where `mask` is set, and zero elsewhere.
    #[inline(always)]
    fn only(self, mask: Self::Mask) -> Self {
        mask.select(self, self.constant(0.))
    }

    /// Like `max`, but a NaN stays a NaN on every CPU.
    #[inline(always)]
    fn at_least(self, low: Self) -> Self {
        // x86 returns the second operand if either is NaN.
        if X86 { low.max(self) } else { self.simd_lt(low).select(low, self) }
    }

    /// Like `min`, but a NaN stays a NaN on every CPU.
    #[inline(always)]
    fn at_most(self, high: Self) -> Self {
        if X86 { high.min(self) } else { self.simd_gt(high).select(high, self) }
    }

    /// `self / divisor` to about an ulp for a normal `divisor`, and NaN for an infinite one, so that
    /// an overflow shows. On AVX-512 it leaves the divider free for the square root beside it.
    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        if const { Self::BYTES < 64 } {
            return divisor.mul_add(self.constant(0.), self) / divisor;
        }
        // The estimate has 14 bits, and each correction doubles them.
        let estimate = divisor.approximate_recip();
        let (error, quotient) = ((-divisor).mul_add(estimate, self.constant(1.)), self * estimate);
        let quotient = quotient.mul_add(error, quotient);
        if Self::DOUBLE { quotient.mul_add(error * error, quotient) } else { quotient }
    }

    #[cold]
    fn each_lane(self, function: fn(f64) -> f64) -> Self {
        Self::from_fn(self.token(), |lane| Sealed::of(function(self[lane].wide())))
    }

    /// −1, 0 or 1.
    #[inline(always)]
    fn sign(self) -> Self {
        self.constant(1.).copysign(self).only(self.simd_ne(self.constant(0.)))
    }

    /// Zero in place of values on their way to becoming subnormal, which are slow on many CPUs.
    #[inline(always)]
    fn flushed(self) -> Self {
        let tiny = self.constant(Self::TINY);
        self.abs().simd_lt(tiny).select(self.constant(0.), self)
    }

    /// Rounded to a multiple of about `TINY`: cheaper than `flushed`, and as sure to leave no
    /// subnormal number, though a decaying value may stop a few such multiples short of zero.
    #[inline(always)]
    fn coarsened(self) -> Self {
        let shift = self.constant(Self::TINY * (1u64 << Self::MANTISSA_BITS) as f64);
        (self + shift) - shift
    }
}

macro_rules! impl_vector {
    ($scalar:ty: $($vector:ident),+) => {$(
        impl<S: Simd> Vector for $vector<S>
        where
            Self: SimdFloat<S, Element = $scalar, ByteVector = S::u8s>,
        {
            type Isa = S;
            type Scalar = $scalar;
        }
    )+};
}
impl_vector!(f32: f32x4, f32x8, f32x16);
impl_vector!(f64: f64x2, f64x4, f64x8);
