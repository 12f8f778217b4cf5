//! Memory that starts on a cache line, so that no vector straddles two.

use std::ops::{Deref, DerefMut};

use crate::kernel::simd::prefetch::{LINE_BYTES, line};

/// `count` rounded up to whole cache lines.
#[inline(always)]
pub const fn padded<T>(count: usize) -> usize {
    (count + line::<T>() - 1) & !(line::<T>() - 1)
}

/// The distance between rows of `count` values. Rows a multiple of 1 KiB apart would compete for
/// the same few sets of the cache, so those get one more line.
#[inline(always)]
pub const fn stride<T>(count: usize) -> usize {
    let padded = padded::<T>(count);
    if padded.is_multiple_of(16 * line::<T>()) { padded + line::<T>() } else { padded }
}

#[derive(Debug, Default)]
pub struct Buffer<T> {
    storage: Vec<T>,
    start: usize,
}

impl<T: Copy + Default> Buffer<T> {
    pub fn zeros(len: usize) -> Self {
        Self::within(Vec::with_capacity(len + line::<T>()), len)
    }

    /// `None` if there is not that much memory.
    pub fn try_zeros(len: usize) -> Option<Self> {
        let mut storage = Vec::new();
        storage.try_reserve_exact(len.checked_add(line::<T>())?).ok()?;
        Some(Self::within(storage, len))
    }

    fn within(mut storage: Vec<T>, len: usize) -> Self {
        let start = storage.as_ptr().addr().wrapping_neg() % LINE_BYTES / size_of::<T>();
        storage.resize(start + len, T::default());
        Self { storage, start }
    }

    /// The first `len` values as scratch, growing to that size on first use.
    #[inline(always)]
    pub fn scratch(&mut self, len: usize) -> &mut [T] {
        if self.storage.len() < self.start + len {
            self.grow(len);
        }
        &mut self.storage[self.start..self.start + len]
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        *self = Self::zeros(len);
    }
}

impl<T: Copy + Default> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::within(Vec::with_capacity(self.len() + line::<T>()), 0);
        copy.storage.extend_from_slice(self);
        copy
    }

    fn clone_from(&mut self, source: &Self) {
        if self.len() == source.len() {
            self.copy_from_slice(source);
        } else {
            *self = source.clone();
        }
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.start..]
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..]
    }
}

/// The first `count` of `items`, with more made as needed.
#[inline]
pub fn at_least<W: Default>(items: &mut Vec<W>, count: usize) -> &mut [W] {
    if items.len() < count {
        items.resize_with(count, W::default);
    }
    &mut items[..count]
}
