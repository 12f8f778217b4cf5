//! The 8-bit product on vectors so short that a tile's neurons lie in several bands.

use fearless_simd::prelude::*;

use super::int8::{Ahead, GROUP, TILE, Weights, add_products, band_neurons, multiply};
use crate::kernel::memory::strided::Strided;
use crate::kernel::simd::prefetch::hint;
use crate::kernel::simd::vector::on;

/// With two vectors of neurons, their sums take half of the registers.
const ROWS: usize = 4;
/// The bytes of the next rows to ask for with each group of inputs.
const PACE: usize = 16;

/// Whether one band has all the neurons of a tile, so that none of this is needed.
pub const fn fills_tile<S: Simd>() -> bool {
    band_neurons::<S>() == TILE.1
}

/// As [`multiply`], for the bands of a tile from neuron `first` on. It may leave out the sums of padding.
#[inline(always)]
pub fn multiply_bands<S: Simd>(
    isa: S,
    (weights, first): (&Weights, usize),
    (codes, rows): (Strided<u8>, usize),
    sums: &mut [i32],
    ahead: &mut Ahead,
) -> usize {
    if rows >= ROWS {
        let sums = sums.as_chunks_mut().0.first_chunk_mut().expect("room for a tile");
        full_tile(isa, (weights, first), codes, sums, ahead);
        return ROWS;
    }
    let (mut at, mut done) = (0, 0);
    while at < TILE.1.min(weights.width - first) {
        let (band, sums) = (weights.band(first + at), (&mut sums[at..], TILE.1));
        (at, done) = (at + band.1, multiply(isa, band, (codes, rows), sums, ahead));
    }
    done
}

/// It takes one group of inputs at a time. Given several, or inlined, it would run out of registers.
#[inline(never)]
#[expect(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]
fn full_tile<S: Simd>(
    isa: S,
    (weights, first): (&Weights, usize),
    codes: Strided<u8>,
    out: &mut [[i32; TILE.1]; ROWS],
    ahead: &mut Ahead,
) {
    on!(isa, {
        let (bytes, lanes, band) = (S::i8s::LEN, S::i32s::LEN, band_neurons::<S>());
        let (groups, neurons) = (weights.inputs.div_ceil(GROUP), weights.outputs - first);
        let mut rows: [&[[u8; GROUP]]; ROWS] = [&[]; ROWS];
        for m in 0..ROWS {
            rows[m] = &codes.values[m * codes.stride..].as_chunks().0[..groups];
        }
        let mut rest = weights.starting_at(first).0;
        for at in (0..TILE.1 / band).map(|index| index * band) {
            if at >= neurons {
                break;
            }
            let own = rest.split_off(..band * weights.depth).expect("whole bands");
            // A hint for an address that is not mapped can be slow.
            let (address, pace) = if ahead.start < ahead.end {
                (ahead.start, PACE)
            } else {
                (own.as_ptr().addr(), 0)
            };
            ahead.start += groups * pace;
            macro_rules! vectors {
                ($n:literal) => {{
                    let mut sums = [[S::i32s::splat(isa, 0); $n]; ROWS];
                    for (group, own) in (0..groups).zip(own.chunks_exact(band * GROUP)) {
                        hint::<false>(address + group * pace);
                        for m in 0..ROWS {
                            let four = S::i32s::splat(isa, i32::from_ne_bytes(rows[m][group]));
                            for n in 0..$n {
                                let own = S::i8s::from_slice(isa, &own[n * bytes..][..bytes]);
                                sums[m][n] = add_products::<S>(sums[m][n], four.bitcast(), own);
                            }
                        }
                    }
                    for m in 0..ROWS {
                        for n in 0..$n {
                            sums[m][n].store_slice(&mut out[m][at + n * lanes..][..lanes]);
                        }
                    }
                }};
            }
            if neurons - at > lanes { vectors!(2) } else { vectors!(1) }
        }
    })
}
