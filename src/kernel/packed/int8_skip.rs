//! One row of codes through a large layer, reading only the weights of the codes that are not zero.
//!
//! A single row is bound by reading the weights, and after `Relu` half of them are not needed. So they
//! have a second copy, with a line for each input, from which any four are interleaved for VNNI.
//! Narrower vectors would take longer to interleave the lines than to read them all.

use fearless_simd::prelude::*;

use super::int8::{Weights, add_products};
use crate::kernel::memory::buffer::Buffer;
use crate::kernel::simd::shuffle::on_x86;

/// The bytes in a vector.
const BYTES: usize = 64;
/// The neurons in a band: two vectors of weights, and so eight of sums.
const BAND: usize = 2 * BYTES;
/// Fewer weights stay in the first cache, and a second copy of more would take too much memory.
/// Within it, an input's number fits 16 bits.
const WORTHWHILE: std::ops::RangeInclusive<usize> = 1 << 15..=1 << 22;

pub const fn is_possible<S: Simd>() -> bool {
    S::u8s::LEN == BYTES
}

/// Band by band, the weights from each input.
pub struct Lines {
    depth: usize,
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
        let mut values = Buffer::zeros(depth * padded);
        for neuron in 0..width {
            // Interleaving takes the r-th four bytes of block k to block k of the r-th vector.
            let (r, k) = (neuron % BYTES / 16, neuron % 16 / 4);
            let place = neuron % BAND / BYTES * BYTES + 16 * k + 4 * r + neuron % 4;
            for input in 0..depth {
                values[(neuron / BAND * depth + input) * BAND + place] = weights.get(neuron, input);
            }
        }
        Some(Self { depth, values })
    }

    /// The sums that [`multiply`] writes.
    #[inline(always)]
    pub fn room(width: usize) -> usize {
        width.next_multiple_of(BAND)
    }
}

/// The codes that are not zero, and their inputs.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    codes: Buffer<u8>,
    inputs: Buffer<u16>,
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
    let (kept, inputs, mut count) = (terms.codes.scratch(room), terms.inputs.scratch(room), 0);
    let mut numbers = S::u16s::from_fn(isa, |lane| lane as u16);
    for (index, codes) in codes.chunks_exact(BYTES).enumerate() {
        let codes = S::u8s::from_slice(isa, codes);
        // The codes past the depth hold anything.
        let within = u64::MAX >> ((index + 1) * BYTES).saturating_sub(lines.depth);
        let bits = !codes.simd_eq(0).to_bitmask() & within;
        codes.compress(S::mask8s::from_bitmask(isa, bits)).store_slice(&mut kept[count..][..BYTES]);
        for bits in [bits as u32, (bits >> 32) as u32] {
            let mask = S::mask16s::from_bitmask(isa, bits.into());
            numbers.compress(mask).store_slice(&mut inputs[count..][..BYTES / 2]);
            (count, numbers) = (count + bits.count_ones() as usize, numbers + BYTES as u16 / 2);
        }
    }
    if 4 * count > 3 * lines.depth {
        return false;
    }
    // The last group of four is filled up with zeros.
    kept[count..][..4].fill(0);
    inputs[count..][..4].fill(0);
    let groups = count.div_ceil(4);
    let (kept, inputs) = (&kept.as_chunks::<4>().0[..groups], &inputs.as_chunks::<4>().0[..groups]);

    let mut rest = lines.values.as_chunks::<BAND>().0;
    for out in out.as_chunks_mut::<BAND>().0 {
        let band = rest.split_off(..lines.depth).expect("a band for each sum");
        let mut sums = [[S::i32s::splat(isa, 0); 4]; 2];
        for (&codes, inputs) in kept.iter().zip(inputs) {
            let codes = S::i32s::splat(isa, i32::from_ne_bytes(codes)).bitcast();
            for (half, sums) in sums.iter_mut().enumerate() {
                let mut four = [codes; 4];
                for (line, &input) in four.iter_mut().zip(inputs) {
                    let weights = &band[usize::from(input)][half * BYTES..][..BYTES];
                    *line = S::i8s::from_slice(isa, weights).bitcast();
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
    true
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
