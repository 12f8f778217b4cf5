//! Asking for memory before it is needed. It is only a hint, and does nothing except on x86-64.

use super::buffer::{LINE_BYTES, line};

/// Starts loading the cache line at `address`, into the first cache if `NEAR`, else the second.
#[inline(always)]
fn hint<const NEAR: bool>(address: usize) {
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

/// Starts loading `count` values from `at` on.
#[inline(always)]
pub fn prefetch_run<T>(values: &[T], at: usize, count: usize) {
    for offset in 0..count.div_ceil(line::<T>()) {
        prefetch(values, at.wrapping_add(offset * line::<T>()));
    }
}

/// Where the rows of an array are.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rows {
    start: usize,
    bytes: usize,
    /// The offset of the last byte to ask for, or 0 to ask only for the first.
    last: usize,
}

impl Rows {
    pub const NONE: Self = Self { start: 0, bytes: 0, last: 0 };

    #[inline(always)]
    pub fn new<T>(values: &[T], width: usize) -> Self {
        let bytes = width * size_of::<T>();
        // A short row seldom crosses a line, and the CPU follows a long one by itself.
        let last = if bytes <= 16 { 0 } else { bytes.min(4 * LINE_BYTES) - 1 };
        Self { start: values.as_ptr().addr(), bytes, last }
    }

    /// Whether a row takes several cache lines.
    #[inline(always)]
    pub fn is_long(self) -> bool {
        self.bytes > LINE_BYTES
    }

    /// Starts loading the beginning of a row.
    #[inline(always)]
    pub fn prefetch(self, row: usize) {
        let (start, mut offset) = (self.start + row * self.bytes, self.last);
        if self.is_long() {
            // Hints for the second cache are dropped when they come this thick.
            hint::<true>(start);
            while offset > 0 {
                hint::<true>(start + offset);
                offset = offset.saturating_sub(LINE_BYTES);
            }
        } else if self.bytes > 0 {
            hint::<false>(start);
            if offset > 0 {
                hint::<false>(start + offset);
            }
        }
    }
}
