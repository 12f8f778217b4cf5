//! Choosing the code for the CPU at hand, at run time.
//!
//! Vector code sits behind a trait object, so it is compiled once, in this crate, and all the code
//! above it is free of vector types.

use std::any::Any;
use std::marker::PhantomData;

use fearless_simd::{Level, Simd};

use super::simd::vector::Vector;

/// Declares the trait `$Table` of some functions on vectors `$V` of `$T`, and `$chosen`, which
/// gives them for this CPU.
macro_rules! table {
    ($Table:ident, $chosen:ident, $isa:ident, $V:ident, $T:ident; $(
        $(#[$doc:meta])*
        fn $name:ident $(<$life:lifetime>)? ($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block
    )+) => {
        use fearless_simd::{Simd, SimdFloatElement};
        use $crate::float::Float;
        use $crate::kernel::dispatch::{Compiled, Tables, choose, table_for};
        use $crate::kernel::simd::vector::Vector;

        pub trait $Table<$T: Float>: Sync {
            $($(#[$doc])* fn $name $(<$life>)? (&self, $($argument: $type),*) $(-> $result)?;)+
        }

        impl<$T: Float + SimdFloatElement, $V: Vector<Scalar = $T>> $Table<$T> for Compiled<$V> {$(
            fn $name $(<$life>)? (&self, $($argument: $type),*) $(-> $result)? {
                let $isa = self.0;
                $body
            }
        )+}

        struct Both(&'static dyn $Table<f32>, &'static dyn $Table<f64>);

        impl Tables for Both {
            fn new<S: Simd>(_: &'static str, isa: S) -> Self
            where
                S::f32s: Vector<Isa = S, Scalar = f32>,
                S::f64s: Vector<Isa = S, Scalar = f64>,
            {
                Self(Compiled::<S::f32s>::new(isa), Compiled::<S::f64s>::new(isa))
            }
        }

        #[inline]
        pub fn $chosen<T: Float>() -> &'static dyn $Table<T> {
            static CHOSEN: std::sync::LazyLock<Both> = std::sync::LazyLock::new(choose);
            let Both(single, double) = &*CHOSEN;
            table_for([single, double])
        }
    };
}
pub(crate) use table;

/// A table's functions on vectors of type `V`.
pub struct Compiled<V: Vector>(pub V::Isa, PhantomData<V>);

impl<V: Vector> Compiled<V> {
    /// It has no size, so the box takes no memory.
    pub fn new(isa: V::Isa) -> &'static Self {
        Box::leak(Box::new(Self(isa, PhantomData)))
    }
}

/// The one of the `f32` and `f64` tables that has the type wanted. The compiler settles which.
#[inline(always)]
pub fn table_for<Table: Copy + 'static>([single, double]: [&dyn Any; 2]) -> Table {
    *single.downcast_ref().or(double.downcast_ref()).expect("a float is f32 or f64")
}

/// What can be made for any instruction set.
pub trait Tables {
    fn new<S: Simd>(name: &'static str, isa: S) -> Self
    where
        S::f32s: Vector<Isa = S, Scalar = f32>,
        S::f64s: Vector<Isa = S, Scalar = f64>;
}

impl Tables for &'static str {
    fn new<S: Simd>(name: &'static str, _: S) -> Self {
        name
    }
}

/// The instruction set that the kernels run on: `avx512`, `avx2`, `sse2`, `neon`, `simd128` or
/// `scalar`.
///
/// It is the widest that the CPU has, unless the environment variable `FEEDFORWARD_SIMD` names a
/// narrower one. Results differ between instruction sets by rounding.
pub fn instruction_set() -> &'static str {
    static CHOSEN: std::sync::LazyLock<&str> = std::sync::LazyLock::new(|| {
        let wanted = std::env::var("FEEDFORWARD_SIMD").unwrap_or_default();
        let named = available::<&str>().find(|&name| name == wanted);
        named.or_else(|| available().next()).expect("every target has a baseline")
    });
    &CHOSEN
}

/// The tables for [`instruction_set`].
pub fn choose<Both: Tables>() -> Both {
    let mut sets = available::<&str>().zip(available());
    sets.find(|&(name, _)| name == instruction_set()).expect("it is among those available").1
}

/// For each instruction set that this CPU has, the widest first.
fn available<Both: Tables>() -> impl Iterator<Item = Both> {
    let level = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let sets = [
        level.as_avx512().map(|isa| Both::new("avx512", isa)),
        level.as_avx2().map(|isa| Both::new("avx2", isa)),
        level.as_sse2().map(|isa| Both::new("sse2", isa)),
    ];
    #[cfg(target_arch = "aarch64")]
    let sets = [level.as_neon().map(|isa| Both::new("neon", isa))];
    #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
    let sets = [level.as_wasm_simd128().map(|isa| Both::new("simd128", isa))];
    #[cfg(not(any(
        target_arch = "x86",
        target_arch = "x86_64",
        target_arch = "aarch64",
        all(target_arch = "wasm32", target_feature = "simd128")
    )))]
    let sets = [match level {
        Level::Fallback(isa) => Some(Both::new("scalar", isa)),
        _ => None,
    }];
    sets.into_iter().flatten()
}
