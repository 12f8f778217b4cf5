//! One row of codes through a large layer, reading only the weights of the codes that are not zero.
//!
//! A single row is bound by reading the weights, and after `Relu` half of them are not needed. So they
//! have a second copy, with a line for each input, from which any four are interleaved for VNNI.
//! Narrower vectors would take longer to interleave the lines than to read them all.

use fearless_simd::prelude::*;

use super::int8::{Weights, add_products};
use crate::kernel::memory::buffer::Buffer;
use crate::kernel::simd::prefetch::prefetch_run;
use crate::kernel::simd::shuffle::on_x86;
use crate::kernel::simd::vector::on;

/// The bytes in a vector.
const BYTES: usize = 64;
/// The neurons in a narrow band: two vectors of weights, and so eight of sums. Longer lines come
/// faster from the second cache, so bands are twice as wide where that adds no padding.
const BAND: usize = 2 * BYTES;
/// How many groups of four lines are asked for early.
const AHEAD: usize = 3;
/// Up to this many weights, a gap follows each line, which takes a tenth off a row's time. The lines
/// then use only half of a cache's sets, so more of them would crowd the second cache.
const MOST_SPACED: usize = 1 << 17;
/// Fewer weights stay in the first cache, and a second copy of more would take too much memory.
/// Within it, a line's place fits 16 bits.
const WORTHWHILE: std::ops::RangeInclusive<usize> = 1 << 15..=1 << 22;

pub const fn is_possible<S: Simd>() -> bool {
    S::u8s::LEN == BYTES
}

/// Band by band, the weights from each input.
pub struct Lines {
    depth: usize,
    band: usize,
    /// The distance from one input's line to the next, in lines.
    spacing: usize,
    values: Buffer<i8>,
}

impl Lines {
    /// `None` if a layer of that size would not gain.
    #[inline]
    pub fn new(weights: &Weights) -> Option<Self> {
        let (depth, width) = (weights.depth, weights.width);
        let padded = width.next_multiple_of(BAND);
        if !WORTHWHILE.contains(&(depth * width)) || 2 * padded >= 3 * width {
            return None;
        }
        let band = if padded.is_multiple_of(2 * BAND) { 2 * BAND } else { BAND };
        let spacing = if depth * padded <= MOST_SPACED { 2 } else { 1 };
        let mut values = Buffer::zeros(depth * padded * spacing);
        for neuron in 0..width {
            // Interleaving takes the r-th four bytes of block k to block k of the r-th vector.
            let (r, k) = (neuron % BYTES / 16, neuron % 16 / 4);
            let place = neuron % band / BYTES * BYTES + 16 * k + 4 * r + neuron % 4;
            for input in 0..depth {
                let line = (neuron / band * depth + input) * spacing;
                values[line * band + place] = weights.get(neuron, input);
            }
        }
        Some(Self { depth, band, spacing, values })
    }

    /// The sums that [`multiply`] writes.
    #[inline(always)]
    pub fn room(width: usize) -> usize {
        width.next_multiple_of(BAND)
    }
}

/// The codes that are not zero, and the places of their lines in a band.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    codes: Buffer<u8>,
    places: Buffer<u16>,
}

/// Writes the sums and returns true, unless too few of the `codes` are zero.
#[inline(always)]
pub fn multiply<S: Simd>(
    isa: S,
    lines: &Lines,
    codes: &[u8],
    terms: &mut Terms,
    out: &mut [i32],
) -> bool {
    let room = codes.len() + BYTES;
    let (kept, places, mut count) = (terms.codes.scratch(room), terms.places.scratch(room), 0);
    let spacing = lines.spacing as u16;
    let mut numbers = S::u16s::from_fn(isa, |lane| lane as u16) * spacing;
    for (index, codes) in codes.chunks_exact(BYTES).enumerate() {
        let codes = S::u8s::from_slice(isa, codes);
        // The codes past the depth hold anything.
        let within = u64::MAX >> ((index + 1) * BYTES).saturating_sub(lines.depth);
        let bits = !codes.simd_eq(0).to_bitmask() & within;
        codes.compress(S::mask8s::from_bitmask(isa, bits)).store_slice(&mut kept[count..][..BYTES]);
        for bits in [bits as u32, (bits >> 32) as u32] {
            let mask = S::mask16s::from_bitmask(isa, bits.into());
            numbers.compress(mask).store_slice(&mut places[count..][..BYTES / 2]);
            count += bits.count_ones() as usize;
            numbers += BYTES as u16 / 2 * spacing;
        }
    }
    if 4 * count > 3 * lines.depth {
        return false;
    }
    // The last group of four is filled up with zeros, and so are those that are asked for after it.
    kept[count..][..4].fill(0);
    places[count..][..4 * (AHEAD + 1)].fill(0);
    let terms = (&kept.as_chunks().0[..count.div_ceil(4)], places.as_chunks().0);
    if lines.band == BAND {
        bands::<S, 2>(isa, lines, terms, out);
    } else {
        bands::<S, 4>(isa, lines, terms, out);
    }
    true
}

/// The sums of bands of `N` vectors, from groups of four codes and the places of their lines.
/// Inlined, its loop would run out of registers.
#[inline(never)]
fn bands<S: Simd, const N: usize>(
    isa: S,
    lines: &Lines,
    (codes, places): (&[[u8; 4]], &[[u16; 4]]),
    out: &mut [i32],
) {
    let mut rest = lines.values.as_chunks::<BYTES>().0.as_chunks::<N>().0;
    on!(
        isa,
        for out in out.chunks_exact_mut(N * BYTES) {
            let band = rest.split_off(..lines.depth * lines.spacing).expect("a band for each sum");
            let (places, later) = (&places[..codes.len()], &places[AHEAD..][..codes.len()]);
            let mut sums = [[S::i32s::splat(isa, 0); 4]; N];
            for group in 0..codes.len() {
                for &place in &later[group] {
                    let weights = band.as_flattened().as_flattened();
                    prefetch_run(weights, usize::from(place) * N * BYTES, N * BYTES);
                }
                let codes = S::i32s::splat(isa, i32::from_ne_bytes(codes[group])).bitcast();
                for (vector, sums) in sums.iter_mut().enumerate() {
                    let mut four = [codes; 4];
                    for (line, &place) in four.iter_mut().zip(&places[group]) {
                        *line =
                            S::i8s::from_slice(isa, &band[usize::from(place)][vector]).bitcast();
                    }
                    for (sum, weights) in sums.iter_mut().zip(interleaved::<S>(four)) {
                        *sum = add_products::<S>(*sum, codes, weights.bitcast());
                    }
                }
            }
            for (sum, out) in sums.as_flattened().iter().zip(out.chunks_exact_mut(S::i32s::LEN)) {
                sum.store_slice(out);
            }
        }
    )
}

/// Puts the four lines' weights for each neuron side by side.
#[inline(always)]
fn interleaved<S: Simd>([a, b, c, d]: [S::u8s; 4]) -> [S::u8s; 4] {
    macro_rules! zips {
        ($($name:ident $instruction:ident),+) => {$(
            #[inline(always)]
            fn $name<S: Simd>(a: S::u8s, b: S::u8s) -> S::u8s {
                on_x86!(S::u8s, as_avx512 Avx512 u8x64, |a, b| $instruction(a, b));
                unreachable!("only AVX-512 skips: {a:?} {b:?}")
            }
        )+};
    }
    zips!(low_bytes _mm512_unpacklo_epi8, high_bytes _mm512_unpackhi_epi8);
    zips!(low_pairs _mm512_unpacklo_epi16, high_pairs _mm512_unpackhi_epi16);
    let low = (low_bytes::<S>(a, b), low_bytes::<S>(c, d));
    let high = (high_bytes::<S>(a, b), high_bytes::<S>(c, d));
    [
        low_pairs::<S>(low.0, low.1),
        high_pairs::<S>(low.0, low.1),
        low_pairs::<S>(high.0, high.1),
        high_pairs::<S>(high.0, high.1),
    ]
}
