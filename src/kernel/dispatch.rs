//! The kernels for the CPU at hand, chosen at run time.
//!
//! They sit behind a trait object, so they are compiled once, in this crate, and all the code above
//! them is free of vector types.

use std::marker::PhantomData;

use fearless_simd::Level;
use fearless_simd::prelude::*;

use super::buffer::Buffer;
use super::copy::Source;
use super::dropout::Dropout;
use super::grid::Grid;
use super::job::Job;
use super::lines::Strided;
use super::loss::{Objective, Scoring};
use super::order::Order;
use super::parameters::{Parameters, Shape};
use super::product::{Left, Product};
use super::train::{Memory, Plan};
use super::update::{Span, Update};
use super::vector::Vector;
use super::{
    activation, blocks, copy, dropout, loss, matvec, online, product, reduce, row, sparse, update,
};
use crate::{Activation, Float, Layer};

/// The kernels on vectors of type `V`.
struct Engine<V: Vector>(V::Isa, PhantomData<V>);

/// Runs `$body`, and all that is inlined into it, with the instruction set's features turned on.
macro_rules! on {
    ($isa:ident, $body:expr) => {
        $isa.vectorize(
            #[inline(always)]
            move || $body,
        )
    };
}

/// Declares each kernel, and implements it.
macro_rules! kernels {
    ($isa:ident, $T:ident; $(
        $(#[$doc:meta])*
        fn $name:ident $(<$life:lifetime>)? ($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block
    )+) => {
        pub trait Kernels<$T: Float>: Sync {
            $($(#[$doc])* fn $name $(<$life>)? (&self, $($argument: $type),*) $(-> $result)?;)+
        }

        impl<$T: Float + SimdFloatElement, V: Vector<Scalar = $T>> Kernels<$T> for Engine<V> {$(
            fn $name $(<$life>)? (&self, $($argument: $type),*) $(-> $result)? {
                let $isa = self.0;
                $body
            }
        )+}
    };
}

kernels! { isa, T;
    fn multiply(product: &Product<T>, out: &mut [T]) { product::multiply::<V>(isa, product, out) }

    fn has_narrow_bands() -> bool { let _ = isa; blocks::are_narrow::<V>() }

    fn activate(function: Activation, grid: Grid, values: &mut [T], derivatives: Option<&mut [T]>) {
        activation::activate::<V>(isa, function, grid, values, derivatives)
    }

    fn softmax_backward(function: Activation, grid: Grid, outputs: &[T], gradient: &mut [T]) {
        activation::softmax_backward::<V>(isa, function, grid, outputs, gradient)
    }

    fn scale_units(factors: &[T], grid: Grid, values: &mut [T]) {
        activation::scale_units::<V>(isa, factors, grid, values)
    }

    fn drop_units(dropout: Dropout, place: (usize, usize), grid: Grid, outputs: &mut [T], derivatives: &mut [T]) {
        dropout::drop_units::<V>(isa, dropout, place, grid, outputs, derivatives)
    }

    fn score(objective: &Objective, blocks: Scoring<T>, scales: &[T], losses: &mut [T]) { on!(isa, loss::score::<V>(isa, objective, blocks, scales, losses)) }

    fn update(step: &Update, gradient: &[T], span: Span<T>) -> bool {
        update::apply::<V>(isa, step, gradient, span)
    }

    fn pick(order: &Order, first: usize, picks: &mut [usize]) { on!(isa, order.fill(first, picks)) }

    /// Copies the picked rows into padded lines.
    fn gather(source: &Source<T>, picks: &[usize], out: &mut [T], stride: usize) {
        on!(isa, copy::gather::<V>(isa, source, picks, out, stride))
    }

    /// Copies the picked ones of `rows`, each of `width` values, into a line for each column.
    fn gather_turned(rows: (&[T], usize), picks: &[usize], out: &mut [T], stride: usize) {
        on!(isa, copy::gather_turned::<V>(isa, rows, picks, out, stride))
    }

    /// Copies padded lines into rows of `width` values, as many as `out` has room for.
    fn unpad(from: Strided<T>, width: usize, out: &mut [T]) { on!(isa, copy::unpad::<V>(isa, from, width, out)) }

    fn transpose(from: Strided<T>, size: (usize, usize), to: &mut [T], to_stride: usize) {
        on!(isa, copy::transpose::<V>(isa, from, size, to, to_stride))
    }

    fn sum_lines(from: Strided<T>, size: (usize, usize), add: bool, out: &mut [T]) {
        on!(isa, reduce::sum_lines::<V>(isa, from, size, add, out))
    }

    /// Zeroes the values whose entry in `mask` is zero.
    fn apply_mask(mask: &[T], values: &mut [T]) {
        let keep = |(value, &kept): (&mut T, &T)| *value = if kept == T::zero() { kept } else { *value };
        on!(isa, values.iter_mut().zip(mask).for_each(keep))
    }

    /// Writes, or adds to `out`, the gradient of a layer laid out by neuron, from blocks by unit.
    fn narrow_gradient(shape: &Shape, inputs: Strided<T>, deltas: Strided<T>, add: bool, out: &mut [T]) {
        on!(isa, row::narrow_gradient::<V>(isa, shape, inputs, deltas, add, out))
    }

    fn find_zeros(left: &Left<T>, width: usize, bits: &mut [u64]) -> bool { on!(isa, sparse::find_zeros::<V>(isa, left, width, bits)) }

    fn norm(values: &[T]) -> f64 { on!(isa, reduce::norm::<V>(isa, values)) }

    fn all_finite(values: &[T]) -> bool { on!(isa, reduce::all_finite::<V>(isa, values)) }

    /// Sample by sample: forward, writes W x + b; backward, multiplies `out` by Wᵀ x.
    fn through_rows(parameters: &Parameters<T>, forward: bool, x: Strided<T>, grid: Grid, out: &mut [T]) {
        for sample in 0..grid.samples {
            let (x, out) = (&x.values[sample * x.stride..], &mut out[sample * grid.stride..]);
            matvec::weighted_sums::<V>(isa, parameters, forward, x, out);
        }
    }

    fn predict_row<'a>(layers: &[Layer<T>], x: &[T], signals: &'a mut [T]) -> Option<&'a [T]> {
        on!(isa, row::predict::<V>(isa, layers, x, signals))
    }

    /// One layer's outputs and their derivatives for one sample. All three are padded, and the
    /// last two have `Grid::RUN` values to spare.
    fn respond(layer: &Layer<T>, x: &[T], out: &mut [T], derivatives: &mut [T]) {
        row::forward_in_stages::<V>(isa, (layer, layer.activation), x, out, Some(derivatives))
    }

    fn train_rows(
        layers: &mut [Layer<T>],
        job: &Job<T>,
        memory: &mut Memory<T>,
        plan: &mut dyn Plan,
        scratch: &mut Buffer<T>,
    ) -> Option<f64> {
        on!(isa, online::train::<V>(isa, layers, job, memory, plan, scratch))
    }
}

/// One instruction set's kernels for both float types.
#[derive(Clone, Copy)]
pub struct InstructionSet {
    pub name: &'static str,
    pub single: &'static dyn Kernels<f32>,
    pub double: &'static dyn Kernels<f64>,
}

impl InstructionSet {
    fn new<S: Simd>(name: &'static str, isa: S) -> Self
    where
        S::f32s: Vector<Isa = S, Scalar = f32>,
        S::f64s: Vector<Isa = S, Scalar = f64>,
    {
        // An engine has no size, so these boxes take no memory.
        let single = Box::leak(Box::new(Engine::<S::f32s>(isa, PhantomData)));
        Self { name, single, double: Box::leak(Box::new(Engine::<S::f64s>(isa, PhantomData))) }
    }

    /// Those that this CPU has, the widest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let level = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let sets = [
            level.as_avx512().map(|isa| Self::new("avx512", isa)),
            level.as_avx2().map(|isa| Self::new("avx2", isa)),
            level.as_sse2().map(|isa| Self::new("sse2", isa)),
        ];
        #[cfg(target_arch = "aarch64")]
        let sets = [level.as_neon().map(|isa| Self::new("neon", isa))];
        #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
        let sets = [level.as_wasm_simd128().map(|isa| Self::new("simd128", isa))];
        #[cfg(not(any(
            target_arch = "x86",
            target_arch = "x86_64",
            target_arch = "aarch64",
            all(target_arch = "wasm32", target_feature = "simd128")
        )))]
        let sets = [match level {
            Level::Fallback(isa) => Some(Self::new("scalar", isa)),
            _ => None,
        }];
        sets.into_iter().flatten()
    }

    /// The widest, unless the environment variable `FEEDFORWARD_SIMD` names another that the CPU has.
    #[inline]
    pub fn chosen() -> &'static Self {
        static CHOSEN: std::sync::LazyLock<InstructionSet> = std::sync::LazyLock::new(|| {
            let wanted = std::env::var("FEEDFORWARD_SIMD").unwrap_or_default();
            let named = InstructionSet::available().find(|set| set.name == wanted);
            named
                .or_else(|| InstructionSet::available().next())
                .expect("every target has a baseline")
        });
        &CHOSEN
    }
}
