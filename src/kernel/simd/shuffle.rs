//! Moving values between the lanes of vectors.
//!
//! A register is made of 128-bit *blocks*. A shuffle that stays within blocks, or that moves whole
//! ones, is one quick instruction on every CPU; a general one takes twice as long.

use super::vector::Vector;
use crate::float::Sealed;

/// The values in a block.
pub const fn block<V: Vector>() -> usize {
    16 / size_of::<V::Scalar>()
}

/// On the given x86 level, returns as a `$V` what `$body` makes of the vectors' bits. It is for the
/// instructions that `fearless_simd` lacks: of shuffles, it has only the general ones.
macro_rules! on_x86 {
    ($V:ty, $as_level:ident $Level:ident $Bytes:ident, |$($vector:ident),+| $body:expr) => {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        {
            #[cfg(target_arch = "x86")]
            use std::arch::x86::*;
            #[cfg(target_arch = "x86_64")]
            use std::arch::x86_64::*;

            use fearless_simd::{prelude::*, $Bytes, $Level};

            fearless_simd::kernel!(
                #[inline(always)]
                fn native(isa: $Level, $($vector: $Bytes<$Level>),+) -> $Bytes<$Level> {
                    $(let $vector = $vector.into();)+
                    $body.simd_into(isa)
                }
            );
            let own = [$($vector),+][0].token();
            if const { size_of::<$V>() == $Bytes::<$Level>::LEN } && let Some(isa) = own.level().$as_level() {
                let bytes = native(isa, $($Bytes::from_slice(isa, $vector.to_bytes().as_slice())),+);
                return <$V>::from_bytes(SimdBase::from_slice(own, bytes.as_slice()));
            }
        }
    };
}
pub(crate) use on_x86;

/// Within each block, the lower halves of `a` and `b` interleaved.
#[inline(always)]
fn zip_low<V: Vector>(a: V, b: V) -> V {
    if V::DOUBLE {
        on_x86!(V, as_avx512 Avx512 u8x64, |a, b| _mm512_unpacklo_epi64(a, b));
        on_x86!(V, as_avx2 Avx2 u8x32, |a, b| _mm256_unpacklo_epi64(a, b));
    }
    on_x86!(V, as_avx512 Avx512 u8x64, |a, b| _mm512_unpacklo_epi32(a, b));
    on_x86!(V, as_avx2 Avx2 u8x32, |a, b| _mm256_unpacklo_epi32(a, b));
    a.zip_low(b)
}

/// Within each block, the upper halves of `a` and `b` interleaved.
#[inline(always)]
fn zip_high<V: Vector>(a: V, b: V) -> V {
    if V::DOUBLE {
        on_x86!(V, as_avx512 Avx512 u8x64, |a, b| _mm512_unpackhi_epi64(a, b));
        on_x86!(V, as_avx2 Avx2 u8x32, |a, b| _mm256_unpackhi_epi64(a, b));
    }
    on_x86!(V, as_avx512 Avx512 u8x64, |a, b| _mm512_unpackhi_epi32(a, b));
    on_x86!(V, as_avx2 Avx2 u8x32, |a, b| _mm256_unpackhi_epi32(a, b));
    a.zip_high(b)
}

/// The even blocks of `a`, then those of `b`.
#[inline(always)]
fn even_blocks<V: Vector>(a: V, b: V) -> V {
    on_x86!(V, as_avx512 Avx512 u8x64, |a, b| _mm512_shuffle_i32x4::<0b10_00_10_00>(a, b));
    on_x86!(V, as_avx2 Avx2 u8x32, |a, b| _mm256_permute2x128_si256::<0x20>(a, b));
    unreachable!("only x86 has vectors of several blocks: {a:?} {b:?}")
}

/// The odd blocks of `a`, then those of `b`.
#[inline(always)]
fn odd_blocks<V: Vector>(a: V, b: V) -> V {
    on_x86!(V, as_avx512 Avx512 u8x64, |a, b| _mm512_shuffle_i32x4::<0b11_01_11_01>(a, b));
    on_x86!(V, as_avx2 Avx2 u8x32, |a, b| _mm256_permute2x128_si256::<0x31>(a, b));
    unreachable!("only x86 has vectors of several blocks: {a:?} {b:?}")
}

/// Whether [`look_up_half`] and [`beyond_half`] can be used.
pub const fn looks_up<V: Vector>() -> bool {
    V::LEN == 16
}

/// For each lane, the entry of `table` for the half nearest to its size, or the last entry.
#[inline(always)]
pub fn look_up_half<V: Vector>(x: V, table: &[f64; 32]) -> V {
    let mut entries = [Sealed::of(0.); 32];
    for (entry, &value) in entries.iter_mut().zip(table) {
        *entry = Sealed::of(value);
    }
    let (low, high) = (V::load(x.token(), &entries, 0), V::load(x.token(), &entries, 16));
    on_x86!(V, as_avx512 Avx512 u8x64, |low, x, high| {
        // 0b10_10 asks for the smaller of the sizes. Adding 1.5 · 2²² leaves the halves in the lowest bits.
        let size = _mm512_range_ps::<0b10_10>(_mm512_castsi512_ps(x), _mm512_set1_ps(15.5));
        let index = _mm512_add_ps(size, _mm512_set1_ps((3 << 21) as f32));
        _mm512_permutex2var_epi32(low, _mm512_castps_si512(index), high)
    });
    unreachable!("only AVX-512 looks up: {low:?} {high:?}")
}

/// Each lane less its nearest half: 0 for an infinity, and NaN for NaN.
#[inline(always)]
pub fn beyond_half<V: Vector>(x: V) -> V {
    on_x86!(V, as_avx512 Avx512 u8x64, |x| {
        _mm512_castps_si512(_mm512_reduce_ps::<{ 1 << 4 }>(_mm512_castsi512_ps(x)))
    });
    unreachable!("only AVX-512 looks up: {x:?}")
}

/// Transposes each block of the first `block` vectors.
#[inline(always)]
pub fn transposed_blocks<V: Vector>(mut rows: [V; 4]) -> [V; 4] {
    let half = block::<V>() / 2;
    for _ in 0..block::<V>().ilog2() {
        let before = rows;
        for i in 0..half {
            rows[2 * i] = zip_low(before[i], before[half + i]);
            rows[2 * i + 1] = zip_high(before[i], before[half + i]);
        }
    }
    rows
}

/// Transposes the first `V::LEN` vectors: first whole blocks, then within each block.
#[inline(always)]
pub fn transposed<V: Vector>(mut square: [V; 16]) -> [V; 16] {
    let (size, half) = (block::<V>(), V::LEN / 2);
    for _ in 0..(V::LEN / size).ilog2() {
        let before = square;
        for i in 0..half {
            let first = i + i / size * size;
            square[i] = even_blocks(before[first], before[first + size]);
            square[half + i] = odd_blocks(before[first], before[first + size]);
        }
    }
    for group in 0..V::LEN / size {
        let at = group * size;
        let done = transposed_blocks([square[at], square[at + 1], square[at + 2], square[at + 3]]);
        square[at..at + size].copy_from_slice(&done[..size]);
    }
    square
}

/// Lane i of the result is the sum of the lanes of vector i mod 4.
#[inline(always)]
pub fn sum_each<V: Vector>([a, b, c, d]: [V; 4]) -> V {
    // Each step adds halves of two vectors, and so packs both into one.
    let (mut first, mut second) = if V::DOUBLE {
        (zip_low(a, b) + zip_high(a, b), zip_low(c, d) + zip_high(c, d))
    } else {
        let (even, odd) = (zip_low(a, c) + zip_high(a, c), zip_low(b, d) + zip_high(b, d));
        [zip_low(even, odd) + zip_high(even, odd); 2].into()
    };
    for _ in 0..(V::LEN / block::<V>()).ilog2() {
        first = even_blocks(first, second) + odd_blocks(first, second);
        second = first;
    }
    first
}
