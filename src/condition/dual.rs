//! The number that a residual is written in.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

/// The slopes in a [`Dual`]. An expression of more quantities is run once for each this many.
pub const SLOPES: usize = 8;

/// A number that depends on the network, and carries its own derivatives.
///
/// A [`Point`](crate::Point) gives these. They mix with `f64` in `+ - * /` and in comparisons, and
/// have the usual functions. For any other function, use [`map`](Self::map).
#[derive(Clone, Copy, Default)]
pub struct Dual {
    pub(super) value: f64,
    pub(super) slopes: [f64; SLOPES],
}

/// Declares functions by their value y and their slope at x.
macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty)?) = |$x:pat_param, $y:pat_param| $slope:expr;)+) => {$(
        $(#[$doc])*
        #[inline]
        #[must_use]
        pub fn $name(self $(, $argument: $type)?) -> Self {
            let value = self.value.$name($($argument)?);
            let ($x, $y) = (self.value, value);
            self.map(|_| (value, $slope))
        }
    )+};
}

impl Dual {
    /// The number alone. Training takes whatever is computed from it for a constant.
    #[inline]
    pub fn value(self) -> f64 {
        self.value
    }

    /// Applies a function of your own, which returns its value and its derivative.
    #[inline]
    #[must_use]
    pub fn map(self, function: impl FnOnce(f64) -> (f64, f64)) -> Self {
        let (value, factor) = function(self.value);
        // A constant stays one even where the function is infinitely steep.
        Self {
            value,
            slopes: self.slopes.map(|slope| if slope == 0. { 0. } else { factor * slope }),
        }
    }

    functions! {
        /// |x|
        abs() = |x, _| x.signum();
        /// 1 / x
        recip() = |_, y| -y * y;
        /// √x
        sqrt() = |_, y| 0.5 / y;
        /// xⁿ
        powi(n: i32) = |x, _| if n == 0 { 0. } else { f64::from(n) * x.powi(n.saturating_sub(1)) };
        /// xᵖ
        powf(p: f64) = |x, _| if p == 0. { 0. } else { p * x.powf(p - 1.) };
        /// eˣ
        exp() = |_, y| y;
        /// The natural logarithm.
        ln() = |x, _| x.recip();
        /// The sine.
        sin() = |x, _| x.cos();
        /// The cosine.
        cos() = |x, _| -x.sin();
        /// The tangent.
        tan() = |_, y| 1. + y * y;
        /// The inverse tangent.
        atan() = |x, _| (1. + x * x).recip();
        /// The hyperbolic sine.
        sinh() = |x, _| x.cosh();
        /// The hyperbolic cosine.
        cosh() = |x, _| x.sinh();
        /// The hyperbolic tangent.
        tanh() = |_, y| 1. - y * y;
    }

    /// A `value` that has these slopes by this number and by the `other`.
    #[inline]
    fn combine(self, other: Self, value: f64, (by_own, by_other): (f64, f64)) -> Self {
        let slope = |at: usize| by_own * self.slopes[at] + by_other * other.slopes[at];
        Self { value, slopes: std::array::from_fn(slope) }
    }

    /// The larger of the two. A NaN in either stays.
    #[inline]
    #[must_use]
    pub fn max(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        if self > other || self.value.is_nan() { self } else { other }
    }

    /// The smaller of the two. A NaN in either stays.
    #[inline]
    #[must_use]
    pub fn min(self, other: impl Into<Self>) -> Self {
        -(-self).max(-other.into())
    }
}

/// Declares an operator by its slopes by a and by b.
macro_rules! operators {
    ($($Operator:ident $name:ident, $Assign:ident $assign:ident = |$a:pat_param, $b:pat_param| $slopes:expr;)+) => {$(
        impl $Operator for Dual {
            type Output = Self;

            #[inline]
            fn $name(self, other: Self) -> Self {
                let ($a, $b) = (self.value, other.value);
                self.combine(other, self.value.$name(other.value), $slopes)
            }
        }

        impl $Operator<f64> for Dual {
            type Output = Self;

            #[inline]
            fn $name(self, other: f64) -> Self {
                self.$name(Self::from(other))
            }
        }

        impl $Operator<Dual> for f64 {
            type Output = Dual;

            #[inline]
            fn $name(self, other: Dual) -> Dual {
                Dual::from(self).$name(other)
            }
        }

        impl<Other: Into<Dual>> $Assign<Other> for Dual {
            #[inline]
            fn $assign(&mut self, other: Other) {
                *self = $Operator::<Self>::$name(*self, other.into());
            }
        }
    )+};
}

operators! {
    Add add, AddAssign add_assign = |_, _| (1., 1.);
    Sub sub, SubAssign sub_assign = |_, _| (1., -1.);
    Mul mul, MulAssign mul_assign = |a, b| (b, a);
    Div div, DivAssign div_assign = |a, b| (1. / b, -a / b / b);
}

impl Neg for Dual {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        self * -1.
    }
}

impl Sum for Dual {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), Add::add)
    }
}

/// A constant.
impl From<f64> for Dual {
    #[inline]
    fn from(value: f64) -> Self {
        Self { value, slopes: [0.; SLOPES] }
    }
}

/// One residual is a list of one.
impl AsRef<[Dual]> for Dual {
    #[inline]
    fn as_ref(&self) -> &[Dual] {
        std::slice::from_ref(self)
    }
}

impl<Other: Into<Dual> + Copy> PartialEq<Other> for Dual {
    fn eq(&self, other: &Other) -> bool {
        self.value == (*other).into().value
    }
}

impl<Other: Into<Dual> + Copy> PartialOrd<Other> for Dual {
    fn partial_cmp(&self, other: &Other) -> Option<std::cmp::Ordering> {
        self.value.partial_cmp(&(*other).into().value)
    }
}

impl fmt::Debug for Dual {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.value.fmt(f)
    }
}
