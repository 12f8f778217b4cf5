//! Layers whose weights never change, so that their layout and their kernel are chosen once.
//!
//! These kernels are not in `table.rs`: they are generic, and so compiled only by the programs that
//! pack a network, and only for its float type.

pub mod codes;
pub mod int8;
mod int8_bands;
pub mod int8_layer;
mod int8_narrow;
pub mod int8_skip;
pub mod row;

use fearless_simd::Simd;

use super::dispatch::{Tables, choose, table_for};
use super::simd::vector::Vector;
use crate::float::Float;

/// A set of kernels that can be compiled for any vectors.
pub trait Family {
    type Of<T: Float>: ?Sized + 'static;

    fn on<V: Vector>(isa: V::Isa) -> &'static Self::Of<V::Scalar>;
}

/// A family's kernels for `T` on this CPU.
pub fn chosen<F: Family, T: Float>() -> &'static F::Of<T> {
    struct Chosen<F: Family, T: Float>(&'static F::Of<T>);

    impl<F: Family, T: Float> Tables for Chosen<F, T> {
        fn new<S: Simd>(_: &'static str, isa: S) -> Self
        where
            S::f32s: Vector<Isa = S, Scalar = f32>,
            S::f64s: Vector<Isa = S, Scalar = f64>,
        {
            Self(if const { size_of::<T>() == 4 } {
                table_for([&F::on::<S::f32s>(isa); 2])
            } else {
                table_for([&F::on::<S::f64s>(isa); 2])
            })
        }
    }
    choose::<Chosen<F, T>>().0
}
