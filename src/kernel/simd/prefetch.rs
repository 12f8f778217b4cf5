//! Asking for memory before it is needed. It is only a hint, and does nothing except on x86-64.

/// The size of a cache line.
pub const LINE_BYTES: usize = 64;

/// How many values fill a cache line, which is also the widest vector.
pub const fn line<T>() -> usize {
    LINE_BYTES / size_of::<T>()
}

/// Starts loading the cache line at `address`, into the first cache if `NEAR`, else the second.
#[inline(always)]
pub fn hint<const NEAR: bool>(address: usize) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn native(_isa: Sse2, address: *const i8, near: bool) {
                if near {
                    _mm_prefetch::<_MM_HINT_T0>(address);
                } else {
                    _mm_prefetch::<_MM_HINT_T1>(address);
                }
            }
        );
        if let Some(isa) = fearless_simd::Level::baseline().as_sse2() {
            native(isa, std::ptr::without_provenance(address), NEAR);
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Starts loading the cache line of `values[at]`. It is harmless past the end.
#[inline(always)]
pub fn prefetch<T>(values: &[T], at: usize) {
    hint::<true>(values.as_ptr().wrapping_add(at).addr());
}

/// As [`prefetch`], into the second cache.
#[inline(always)]
pub fn prefetch_far<T>(values: &[T], at: usize) {
    hint::<false>(values.as_ptr().wrapping_add(at).addr());
}

/// Starts loading `count` values from `at` on.
#[inline(always)]
pub fn prefetch_run<T>(values: &[T], at: usize, count: usize) {
    for offset in 0..count.div_ceil(line::<T>()) {
        prefetch(values, at.wrapping_add(offset * line::<T>()));
    }
}
