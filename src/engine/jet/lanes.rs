//! One number for each point of a small group.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use crate::float::Float;

/// The points that go through the network together: whole cache lines of either float type.
pub const LANES: usize = 16;

/// Its operations are plain loops, which the compiler turns into vectors inside [`vectorized`].
/// Unlike the kernel's, they are compiled only into programs that use them.
#[derive(Clone, Copy)]
pub struct Lanes<T>(pub [T; LANES]);

/// Runs `$body` with the widest vectors of this CPU. They change no result.
macro_rules! vectorized {
    ($body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), _ => $body)
    };
}
pub(super) use vectorized;

impl<T: Float> Lanes<T> {
    #[inline(always)]
    pub fn of(value: f64) -> Self {
        Self([T::of(value); LANES])
    }

    #[inline(always)]
    pub fn map(mut self, function: impl Fn(T) -> T) -> Self {
        for lane in 0..LANES {
            self.0[lane] = function(self.0[lane]);
        }
        self
    }

    #[inline(always)]
    pub fn zip(mut self, other: Self, function: impl Fn(T, T) -> T) -> Self {
        for lane in 0..LANES {
            self.0[lane] = function(self.0[lane], other.0[lane]);
        }
        self
    }

    #[inline(always)]
    pub fn total(self) -> T {
        self.0.into_iter().sum()
    }
}

macro_rules! operators {
    ($($Operator:ident $name:ident),+) => {$(
        impl<T: Float> $Operator for Lanes<T> {
            type Output = Self;

            #[inline(always)]
            fn $name(mut self, other: Self) -> Self {
                for lane in 0..LANES {
                    self.0[lane] = self.0[lane].$name(other.0[lane]);
                }
                self
            }
        }

        impl<T: Float> $Operator<f64> for Lanes<T> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: f64) -> Self {
                self.$name(Self::of(other))
            }
        }

        impl<T: Float> $Operator<Lanes<T>> for f64 {
            type Output = Lanes<T>;

            #[inline(always)]
            fn $name(self, other: Lanes<T>) -> Lanes<T> {
                Lanes::of(self).$name(other)
            }
        }
    )+};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<T: Float> Neg for Lanes<T> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self * -1.
    }
}

impl<T: Float> AddAssign for Lanes<T> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// A unit's channels, or any other run of [`Lanes`].
pub type Line<T> = [[T; LANES]];

/// Reading and writing a [`Line`] by whole [`Lanes`].
pub trait ByLanes<T> {
    fn at(&self, index: usize) -> Lanes<T>;
    fn set(&mut self, index: usize, value: Lanes<T>);
    fn add(&mut self, index: usize, value: Lanes<T>);
}

impl<T: Float> ByLanes<T> for Line<T> {
    #[inline(always)]
    fn at(&self, index: usize) -> Lanes<T> {
        Lanes(self[index])
    }

    #[inline(always)]
    fn set(&mut self, index: usize, value: Lanes<T>) {
        self[index] = value.0;
    }

    #[inline(always)]
    fn add(&mut self, index: usize, value: Lanes<T>) {
        self.set(index, self.at(index) + value);
    }
}
