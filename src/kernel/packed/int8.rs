//! The product of unsigned 8-bit codes and signed 8-bit weights, summed in 32 bits.
//!
//! Every instruction set gives the exact sums, provided that the weights are within [`reach`].

use fearless_simd::prelude::*;

use crate::kernel::memory::buffer::Buffer;
use crate::kernel::memory::strided::{Strided, in_step};
use crate::kernel::simd::prefetch::{LINE_BYTES, hint};
use crate::kernel::simd::shuffle::on_x86;

/// Inputs and neurons are both padded to a multiple of this.
pub const GRAIN: usize = 16;
/// The most rows and neurons in a tile.
pub const TILE: (usize, usize) = (6, 64);
/// The inputs whose weights share a 32-bit lane.
pub const GROUP: usize = 4;

/// The share of the allowed range that one neuron's weights take, with codes up to `largest_code`.
///
/// AVX2 adds each two neighbouring products in 16 bits, and a whole sum has 32.
pub fn reach(weights: impl Iterator<Item = f64>, largest_code: u8) -> f64 {
    let (mut single, mut pair, mut sum, mut before) = (0., 0., 0., 0.);
    for (input, weight) in weights.enumerate() {
        (single, sum) = (weight.abs().max(single), sum + weight.abs());
        pair = if input % 2 == 1 { (before + weight).abs().max(pair) } else { pair };
        before = weight;
    }
    let code = f64::from(largest_code);
    (single / 127.).max(pair * code / f64::from(i16::MAX)).max(sum * code / f64::from(i32::MAX))
}

/// The vectors of neurons in a full band.
const fn band_vectors<S: Simd>() -> usize {
    if S::u8s::LEN == 64 { 4 } else { 2 }
}

#[inline(always)]
pub const fn band_neurons<S: Simd>() -> usize {
    band_vectors::<S>() * S::i32s::LEN
}

/// Weights in bands of a few vectors of neurons. Within a band they lie group by group of inputs,
/// and within a group neuron by neuron.
pub struct Weights {
    pub inputs: usize,
    pub outputs: usize,
    /// The padded numbers of inputs and of neurons.
    pub depth: usize,
    pub width: usize,
    band: usize,
    values: Buffer<i8>,
}

impl Weights {
    #[inline]
    pub fn zeros(inputs: usize, outputs: usize, band: usize) -> Self {
        let [depth, width] = [inputs, outputs].map(|count| count.next_multiple_of(GRAIN));
        Self { inputs, outputs, depth, width, band, values: Buffer::zeros(depth * width) }
    }

    #[inline]
    fn place(&self, neuron: usize, input: usize) -> usize {
        let first = neuron & !(self.band - 1);
        let neurons = self.band.min(self.width - first);
        first * self.depth + (input / GROUP * neurons + neuron - first) * GROUP + input % GROUP
    }

    #[inline]
    pub fn get(&self, neuron: usize, input: usize) -> i8 {
        self.values[self.place(neuron, input)]
    }

    #[inline]
    pub fn set(&mut self, neuron: usize, input: usize, weight: i8) {
        let place = self.place(neuron, input);
        self.values[place] = weight;
    }

    /// The weights from `neuron` on, and the distance between two groups of inputs there.
    #[inline(always)]
    pub fn starting_at(&self, neuron: usize) -> (&[i8], usize) {
        let start = self.place(neuron, 0);
        (&self.values[start..], self.place(neuron, GROUP) - start)
    }

    /// The band that starts at neuron `first`, and its number of neurons.
    #[inline(always)]
    pub fn band(&self, first: usize) -> (&[i8], usize) {
        let neurons = self.band.min(self.width - first);
        (&self.values[first * self.depth..][..neurons * self.depth], neurons)
    }
}

/// Addresses to start loading while a product works, a cache line at a time.
pub type Ahead = std::ops::Range<usize>;

/// Writes the sums of a `band` of `neurons` for the first few of `rows`, a stride apart. Returns how
/// many rows it took, which is even unless `rows` is 1.
#[inline(always)]
pub fn multiply<S: Simd>(
    isa: S,
    (band, neurons): (&[i8], usize),
    (codes, rows): (Strided<u8>, usize),
    sums: (&mut [i32], usize),
    ahead: &mut Ahead,
) -> usize {
    macro_rules! tiles {
        ($n:literal) => {
            match rows {
                6 | 7 | 9.. if const { S::u8s::LEN == 64 } => {
                    tile::<S, 6, $n>(isa, band, codes, sums, ahead)
                }
                4.. if const { S::u8s::LEN == 64 } => {
                    tile::<S, 4, $n>(isa, band, codes, sums, ahead)
                }
                2.. => tile::<S, 2, $n>(isa, band, codes, sums, ahead),
                _ => tile::<S, 1, $n>(isa, band, codes, sums, ahead),
            }
        };
    }
    match neurons / S::i32s::LEN {
        1 if const { S::u8s::LEN == 64 } => tiles!(1),
        3 if const { S::u8s::LEN == 64 } => tiles!(3),
        4 if const { S::u8s::LEN == 64 } => tiles!(4),
        _ => tiles!(2),
    }
}

/// `M` rows by `N` vectors of neurons.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]
fn tile<S: Simd, const M: usize, const N: usize>(
    isa: S,
    band: &[i8],
    codes: Strided<u8>,
    (out, stride): (&mut [i32], usize),
    ahead: &mut Ahead,
) -> usize {
    const GROUPS: usize = GRAIN / GROUP;
    let bytes = S::u8s::LEN;
    // VNNI takes four cycles and starts twice in each, so it needs eight sums to work on.
    let chains = const { if S::u8s::LEN == 64 { 8usize.div_ceil(M * N) } else { 1 } }.min(GROUPS);
    let steps = band.chunks_exact(GROUPS * N * bytes);
    let mut rows: [&[[u8; GRAIN]]; M] = [&[]; M];
    for m in 0..M {
        rows[m] = &codes.values[m * codes.stride..].as_chunks().0[..steps.len()];
    }
    let mut sums = [[[S::i32s::splat(isa, 0); N]; M]; GROUPS];
    let mut address = ahead.start;
    for (step, weights) in (0..steps.len()).zip(steps) {
        if M > 2 && address < ahead.end {
            // A faster pace would outrun memory, and stall.
            (0..M / 2).for_each(|line| hint::<false>(address + line * LINE_BYTES));
            address += M / 2 * LINE_BYTES;
        }
        // Written out, as the compiler would leave so long a body in a loop.
        macro_rules! groups {
            ($($group:literal)+) => {$(
                for m in 0..M {
                    let four = i32::from_ne_bytes(rows[m][step].as_chunks().0[$group]);
                    let four = S::i32s::splat(isa, four).bitcast();
                    for n in 0..N {
                        let own = &weights[($group * N + n) * bytes..][..bytes];
                        let sum = &mut sums[$group % chains][m][n];
                        *sum = add_products::<S>(*sum, four, S::i8s::from_slice(isa, own));
                    }
                }
            )+};
        }
        groups!(0 1 2 3);
    }
    ahead.start = address;
    for m in 0..M {
        let out = &mut out[m * stride..][..N * S::i32s::LEN];
        for n in 0..N {
            let mut sum = sums[0][m][n];
            for chain in 1..chains {
                sum += sums[chain][m][n];
            }
            sum.store_slice(&mut out[n * S::i32s::LEN..][..S::i32s::LEN]);
        }
    }
    M
}

/// Adds to each lane the products of its four codes and four weights.
#[inline(always)]
pub fn add_products<S: Simd>(sums: S::i32s, codes: S::u8s, weights: S::i8s) -> S::i32s {
    // As bytes, since the x86 forms take all their vectors as one type.
    let (before, signed): (S::u8s, S::u8s) = (sums.bitcast(), weights.bitcast());
    on_x86!(S::i32s, as_avx512 Avx512 u8x64, |before, codes, signed| {
        _mm512_dpbusd_epi32(before, codes, signed)
    });
    on_x86!(S::i32s, as_avx2 Avx2 u8x32, |before, codes, signed| {
        let pairs = _mm256_maddubs_epi16(codes, signed);
        _mm256_add_epi32(before, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
    });
    // Elsewhere each 16-bit lane is split into its two bytes.
    let (codes, weights) = (codes.bitcast::<S::u16s>(), signed.bitcast::<S::i16s>());
    let low = ((weights << 8) >> 8).pairwise_dot_product((codes & 0xff).bitcast::<S::i16s>());
    let high = (weights >> 8).pairwise_dot_product((codes >> 8).bitcast::<S::i16s>());
    before.bitcast::<S::i32s>() + low + high
}

/// Adds `factor` times each neuron's weight from `input` to the padded `sums`, wrapping around.
#[inline(always)]
pub fn add_input<S: Simd>(isa: S, weights: &Weights, input: usize, factor: i32, sums: &mut [i32]) {
    let byte = if cfg!(target_endian = "big") { 3 - input % GROUP } else { input % GROUP };
    for first in (0..weights.width).step_by(band_neurons::<S>()) {
        let (band, neurons) = weights.band(first);
        let group = &band[input / GROUP * GROUP * neurons..][..GROUP * neurons];
        let sums = sums[first..][..neurons].chunks_exact_mut(S::i32s::LEN);
        for (fours, sums) in in_step(group.chunks_exact(S::i8s::LEN), sums) {
            let fours = S::i8s::from_slice(isa, fours).bitcast::<S::i32s>();
            let own = (fours << (24 - 8 * byte as u32)) >> 24;
            (S::i32s::from_slice(isa, sums) + own * factor).store_slice(sums);
        }
    }
}
