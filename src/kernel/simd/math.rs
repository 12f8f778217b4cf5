//! Elementary functions on vectors.
//!
//! [`exp`], [`tanh`] and [`sigmoid`] are within 4 ulp wherever their result is a normal number.
//! A NaN goes through all of them. `scripts/fit_polynomials.py` prints the tables.

use std::f64::consts::{FRAC_1_PI, LN_2, LOG2_E};

use fearless_simd::{SimdBase, SimdMask};

use super::lanes::Lanes;
use super::shuffle;
use super::vector::Vector;

/// Coefficients for `f32` and `f64`, highest power first.
struct Polynomial {
    single: &'static [f64],
    double: &'static [f64],
}

impl Polynomial {
    #[inline(always)]
    fn at<V: Lanes>(&self, x: V) -> V {
        self.scaled_at(1., 1., x)
    }

    /// `outer` · p(`inner` · x), with the factors folded into the coefficients.
    #[inline(always)]
    fn scaled_at<V: Lanes>(&self, outer: f64, inner: f64, x: V) -> V {
        let coefficients = if V::One::DOUBLE { self.double } else { self.single };
        let mut factor = outer * inner.powi(coefficients.len() as i32 - 1);
        let mut sum = x.constant(factor * coefficients[0]);
        for &coefficient in &coefficients[1..] {
            factor /= inner;
            sum = sum.mul_add(x, x.constant(factor * coefficient));
        }
        sum
    }
}

const COTH_TAIL: Polynomial = Polynomial {
    // Largest error 1e-07.
    single: &[-0.002769848891, 0.1666665476],
    // Largest error 5e-17.
    double: &[
        4.143749871385379e-08,
        -1.653405968872539e-06,
        6.613756471400626e-05,
        -0.0027777777777563957,
        0.16666666666666663,
    ],
};
const NEAR_COTH_TAIL: Polynomial = Polynomial {
    // Largest error 1e-06.
    single: &[-0.02209066658, 0.3333323064],
    double: &[],
};
const TANH_OF_HALVES: [f64; 32] = [
    0.0,
    0.4621171573,
    0.761594156,
    0.9051482536,
    0.9640275801,
    0.9866142982,
    0.9950547537,
    0.9981778976,
    0.9993292997,
    0.9997532108,
    0.9999092043,
    0.9999665972,
    0.9999877117,
    0.9999954794,
    0.9999983369,
    0.9999993882,
    0.9999997749,
    0.9999999172,
    0.9999999695,
    0.9999999888,
    0.9999999959,
    0.9999999985,
    0.9999999994,
    0.9999999998,
    0.9999999999,
    1.0,
    1.0,
    1.0,
    1.0,
    1.0,
    1.0,
    1.0,
];
const ATANH_RATIO: Polynomial = Polynomial {
    // Largest error 8e-09.
    single: &[0.2815777836, 0.2796515775, 0.4002459523, 0.6666632164, 2.000000008],
    // Largest error 3e-18.
    double: &[
        0.17044163562781398,
        0.08324506511860821,
        0.12110168728069218,
        0.13300374032674625,
        0.1538661404230401,
        0.18181740832504806,
        0.22222224080747674,
        0.28571428545454114,
        0.4000000000018575,
        0.6666666666666615,
        2.0,
    ],
};
const SINE_TAIL: Polynomial = Polynomial {
    // Largest error 3e-11.
    single: &[-2.40753224e-08, 2.753625274e-06, -0.0001984108377, 0.008333332757, -0.1666666666],
    // Largest error 4e-19.
    double: &[
        2.731041918097912e-15,
        -7.643937905979405e-13,
        1.6058976295353712e-10,
        -2.5052107601268488e-08,
        2.755731921903942e-06,
        -0.00019841269841254513,
        0.008333333333333316,
        -0.16666666666666666,
    ],
};
const COSINE_TAIL: Polynomial = Polynomial {
    // Largest error 4e-10.
    single: &[-2.629122631e-07, 2.477430727e-05, -0.001388864803, 0.04166665921, -0.4999999996],
    // Largest error 7e-18.
    double: &[
        4.626912828346087e-14,
        -1.146462852383661e-11,
        2.087662894055963e-09,
        -2.7557317737524725e-07,
        2.4801587292211643e-05,
        -0.001388888888885984,
        0.041666666666666324,
        -0.5,
    ],
};
const NORMAL_TAIL: Polynomial = Polynomial {
    // Largest error 6e-08.
    single: &[
        -0.01841205004,
        -0.004747446522,
        0.1706419045,
        -0.08573633894,
        0.170014585,
        0.06393411007,
        0.1049504055,
        0.09935476696,
    ],
    // Largest error 7e-16.
    double: &[
        0.002091367078815877,
        -0.019412692674609256,
        0.0771812233744497,
        -0.1645932150801083,
        0.18119097004998344,
        -0.03674048804975135,
        -0.17243394100161683,
        0.2720114888547322,
        -0.2544111100921206,
        0.16213633742497532,
        -0.046086092443676514,
        0.06631540171523799,
        0.057861805497732136,
        0.08202576341748735,
        0.09338369607055319,
        0.09974420599801836,
        0.09973527985989791,
    ],
};

/// Adding this rounds a number to an integer, and leaves that integer in the lowest bits.
#[inline(always)]
fn rounder<V: Lanes>() -> f64 {
    1.5 * (1u64 << V::One::MANTISSA_BITS) as f64
}

/// eˣ = 2ⁿ (c + r) / (c − r), where r = x − n ln 2 and c = r coth(r/2). From this form, each function
/// below needs a single division.
struct Exponential<V> {
    /// 2ⁿ, times the power of two that was asked for.
    scale: V,
    r: V,
    c: V,
}

impl<V: Lanes> Exponential<V> {
    /// For `factor` · x, which must keep n within the exponent's range. The factor is a power of two,
    /// and r and c come divided by it. ln 2 is taken in two parts if `split`.
    #[inline(always)]
    fn new(x: V, factor: f64, power: f64, split: bool) -> Self {
        let shift = x.constant(rounder::<V>() + V::One::EXPONENT_BIAS + power);
        let shifted = x.mul_add(x.constant(factor * LOG2_E), shift);
        let n = shifted - shift;
        let r = if split {
            // The first part has so few bits that its product with n is exact.
            let (high, low) = (0.693_145_751_953_125, 1.428_606_820_309_417_3e-6);
            n.mul_add(x.constant(-low / factor), n.mul_add(x.constant(-high / factor), x))
        } else {
            n.mul_add(x.constant(-LN_2 / factor), x)
        };
        let square = r * r;
        let scale = shifted.shift_bits_left(V::One::MANTISSA_BITS);
        let tail = COTH_TAIL.scaled_at(factor, factor * factor, square);
        Self { scale, r, c: square.mul_add(tail, x.constant(2. / factor)) }
    }

    /// For any x that keeps n from growing past the exponent's range. The scale is 0 below the
    /// normal numbers.
    #[inline(always)]
    fn floored(x: V) -> Self {
        Self::new(x.at_least(x.constant(-V::One::EXPONENT_BIAS * LN_2)), 1., 0., true)
    }
}

/// eˣ. It is 0 where that would be less than a normal number.
#[inline(always)]
pub fn exp<V: Lanes>(x: V) -> V {
    // Just past where the result overflows, and short of where n would leave the exponent's range.
    let bound = x.constant((V::One::EXPONENT_BIAS + 1.25) * LN_2);
    let Exponential { scale, r, c } = Exponential::floored(x.at_most(bound));
    // The last 2ⁿ is infinite though half of its results are not, so it is applied in two factors.
    let largest = x.constant(f64::from_bits((V::One::EXPONENT_BIAS as u64 + 1023) << 52));
    (c + r) / (c - r)
        * scale.if_above(largest, x.constant(2.), x.constant(1.))
        * scale.at_most(largest)
}

/// eˣ for x ≤ 0, which is a little faster.
#[inline(always)]
pub fn exp_of_negative<V: Lanes>(x: V) -> V {
    let Exponential { scale, r, c } = Exponential::floored(x);
    (c + r) / (c - r) * scale
}

/// eˣ − 1 for x ≤ 0, accurate near zero.
#[inline(always)]
pub fn exp_minus_one<V: Lanes>(x: V) -> V {
    let Exponential { scale, r, c } = Exponential::floored(x);
    scale.mul_add((r + r) / (c - r), scale - x.constant(1.))
}

#[inline(always)]
pub fn sigmoid<V: Lanes>(x: V) -> V {
    // At this bound the scale is infinite, and the result 0.
    let bound = x.constant((V::One::EXPONENT_BIAS + 1.) * LN_2);
    let Exponential { scale, r, c } = Exponential::floored((-x).at_most(bound));
    (c - r) / scale.mul_add(c + r, c - r)
}

#[inline(always)]
pub fn tanh<V: Lanes>(x: V) -> V {
    if const { shuffle::looks_up::<V::One>() } {
        return tanh_by_table(x);
    }
    let size = x.abs().at_most(x.constant(20.));
    // An error in r fades as fast as n grows, so one fused step reduces the argument well enough.
    let Exponential { scale, r, c } = Exponential::new(size, 2., -1., !V::One::FUSED);
    // (e − 1) / (e + 1), arranged so that nothing cancels near zero.
    let (excess, sum) = (scale - x.constant(0.5), c + r);
    (excess.mul_add(sum, r) / excess.mul_add(sum, c)).xor_bits(x.xor_bits(x.abs()))
}

/// tanh(a + r) = (c tanh a + r) / (c + r tanh a), where a is the nearest half and c = r coth r.
/// It is quicker than the exponential.
#[inline(always)]
fn tanh_by_table<V: Lanes>(x: V) -> V {
    let (r, nearest) = (x.beyond_half(), x.look_up_half(&TANH_OF_HALVES).copysign(x));
    let square = r * r;
    let c = square.mul_add(NEAR_COTH_TAIL.at(square), x.constant(1.));
    nearest.mul_add(c, r) / nearest.mul_add(r, c)
}

/// ln(1 + x) for 0 ≤ x ≤ 1, as 2 atanh(x / (2 + x)).
#[inline(always)]
pub fn ln_one_plus<V: Lanes>(x: V) -> V {
    let s = x / (x + x.constant(2.));
    s * ATANH_RATIO.at(s * s)
}

/// ln x for x ≥ 1.
#[inline(always)]
pub fn ln<V: Lanes>(x: V) -> V {
    let (one, shift) = (x.constant(1.), x.constant(rounder::<V>()));
    let bits = x.shift_bits_right(V::One::MANTISSA_BITS);
    let biased = bits.xor_bits(shift);
    let exponent = biased - x.constant(rounder::<V>() + V::One::EXPONENT_BIAS);
    let power = bits.shift_bits_left(V::One::MANTISSA_BITS);
    exponent.mul_add(x.constant(LN_2), ln_one_plus(x / power - one))
}

/// ln(1 + eˣ).
#[inline(always)]
pub fn softplus<V: Lanes>(x: V) -> V {
    x.at_least(x.constant(0.)) + ln_one_plus(exp_of_negative(-x.abs()))
}

/// The standard normal distribution's Φ(x) and its density.
#[inline(always)]
pub fn normal<V: Lanes>(x: V) -> (V, V) {
    let bell = exp_of_negative(x * x * x.constant(-0.5));
    let t = x.constant(4.) / (x.abs() + x.constant(4.));
    let tail = bell * t * NORMAL_TAIL.at(t);
    let below = x.if_above(x.constant(0.), x.constant(1.) - tail, tail);
    (below, bell * x.constant(0.398_942_280_401_432_7))
}

/// sin x and cos x.
#[inline(always)]
pub fn sin_cos<V: Lanes>(x: V) -> (V, V) {
    for &vector in x.abs().vectors() {
        if vector.simd_gt(Vector::constant(vector, 8192.)).any_true() {
            return (x.each(f64::sin), x.each(f64::cos));
        }
    }
    let shift = x.constant(rounder::<V>());
    let shifted = x.mul_add(x.constant(FRAC_1_PI), shift);
    // π in parts so short that their products with n are exact.
    let mut r = x;
    for part in [3.140_625, 9.675_025_939_941_406e-4, 1.509_957_990_978_376_5e-7] {
        r = (shifted - shift).mul_add(x.constant(-part), r);
    }
    let square = r * r;
    let sine = (r * square).mul_add(SINE_TAIL.at(square), r);
    let cosine = square.mul_add(COSINE_TAIL.at(square), x.constant(1.));
    let odd = shifted.shift_bits_left(if V::One::DOUBLE { 63 } else { 31 });
    (sine.xor_bits(odd), cosine.xor_bits(odd))
}
