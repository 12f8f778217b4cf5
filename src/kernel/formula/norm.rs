//! A layer norm, forward and back: y = γ x̂ + β, where x̂ = (x − mean) / √(variance + ε).

use crate::kernel::memory::buffer::padded;
use crate::kernel::memory::grid::{Cell, Grid, Group};
use crate::kernel::memory::strided::{Strided, in_step};
use crate::kernel::simd::lanes::{Lanes, Vectors};
use crate::kernel::simd::vector::Vector;

use super::merge::Epilogue;

/// Runs `$band::<V, N>` on each group of samples. By unit it takes four groups at once, because
/// a single sum over the units would wait on its own last result.
macro_rules! each_band {
    ($grid:ident, $band:ident($($argument:expr),+)) => {
        let mut groups = $grid.groups::<V>();
        while let Some(group) = groups.next() {
            if $grid.by_unit() && group.sample + 3 * V::LEN < $grid.samples {
                $band::<V, 4>(group, $($argument),+);
                groups.nth(2);
            } else {
                $band::<V, 1>(group, $($argument),+);
            }
        }
    };
}

/// The blocks of a forward pass.
pub struct Normalizing<'a, T> {
    pub grid: Grid,
    /// γ and β.
    pub parameters: (&'a [T], &'a [T]),
    pub epsilon: f64,
    pub inputs: &'a [T],
    pub outputs: &'a mut [T],
    /// Room for x̂, and for each sample's 1 / √(variance + ε), if a backward pass will follow.
    pub kept: Option<(&'a mut [T], &'a mut [T])>,
}

#[inline(always)]
pub fn normalize<V: Vector>(isa: V::Isa, mut blocks: Normalizing<V::Scalar>) {
    let grid = blocks.grid;
    each_band!(grid, normalize_band(isa, &mut blocks));
}

#[inline(always)]
fn normalize_band<V: Vector, const N: usize>(
    group: Group,
    isa: V::Isa,
    Normalizing { grid, parameters, epsilon, inputs, outputs, kept }: &mut Normalizing<V::Scalar>,
) {
    let (zero, (gains, biases)) = (Vectors([V::of(isa, 0.); N]), *parameters);
    let (share, mut sum, mut squares) = (zero.constant(1. / grid.units as f64), zero, zero);
    for cell in group.cells::<V>() {
        sum = sum + Vectors::load(isa, inputs, cell.at);
    }
    let mean = total(group, sum) * share;
    // A second pass, since the mean of the squares less the square of the mean would cancel.
    for cell in group.cells::<V>() {
        let centred = trim(cell, Vectors::load(isa, inputs, cell.at) - mean);
        squares = centred.mul_add(centred, squares);
    }
    let factor = inverse_deviation(total(group, squares), share, *epsilon);
    if let Some((_, factors)) = kept {
        factor.store(factors, group.sample);
    }
    for cell in group.cells::<V>() {
        let normal = trim(cell, (Vectors::load(isa, inputs, cell.at) - mean) * factor);
        if let Some((normals, _)) = kept {
            normal.store(normals, cell.at);
        }
        let [gain, bias] = [of_units(group, isa, cell, gains), of_units(group, isa, cell, biases)];
        normal.mul_add(gain, bias).store(outputs, cell.at);
    }
}

/// 1 / √(variance + ε), where the variance is `share` of the `squares`.
#[inline(always)]
pub fn inverse_deviation<L: Lanes>(squares: L, share: L, epsilon: f64) -> L {
    let deviation = squares.mul_add(share, share.constant(epsilon)).sqrt();
    // An overflow becomes NaN, where one over infinity would hide it.
    deviation.mul_add(share.constant(0.), share.constant(1.)) / deviation
}

/// The blocks of a backward pass.
pub struct Denormalizing<'a, T> {
    pub grid: Grid,
    pub gains: &'a [T],
    /// What the forward pass kept.
    pub kept: (&'a [T], &'a [T]),
    /// The gradient by y.
    pub deltas: &'a [T],
    /// A gradient that reaches x by another way, to be added.
    pub skipped: Option<&'a [T]>,
    /// How the gradient by x enters `below`.
    pub epilogue: Epilogue<'a, T>,
    pub below: &'a mut [T],
}

/// With g = γ ∂L/∂y, the gradient by x is (g − mean(g) − x̂ mean(g x̂)) / √(variance + ε).
#[inline(always)]
pub fn normalize_backward<V: Vector>(isa: V::Isa, mut blocks: Denormalizing<V::Scalar>) {
    let grid = blocks.grid;
    each_band!(grid, backward_band(isa, &mut blocks));
}

#[inline(always)]
fn backward_band<V: Vector, const N: usize>(
    group: Group,
    isa: V::Isa,
    blocks: &mut Denormalizing<V::Scalar>,
) {
    let Denormalizing { grid, gains, kept: (normals, factors), deltas, skipped, epilogue, .. } =
        *blocks;
    let zero = Vectors([V::of(isa, 0.); N]);
    let (share, mut sum, mut products) = (zero.constant(1. / grid.units as f64), zero, zero);
    for cell in group.cells::<V>() {
        let g = Vectors::load(isa, deltas, cell.at) * of_units(group, isa, cell, gains);
        (sum, products) = (sum + g, g.mul_add(Vectors::load(isa, normals, cell.at), products));
    }
    let (mean, slope) = (total(group, sum) * share, -total(group, products) * share);
    let factor = if grid.by_unit() {
        Vectors::load(isa, factors, group.sample)
    } else {
        Vectors::splat(isa, factors[group.sample])
    };
    for cell in group.cells::<V>() {
        let gain = of_units(group, isa, cell, gains);
        let centred = Vectors::load(isa, deltas, cell.at).mul_add(gain, -mean);
        let mut by_x = Vectors::load(isa, normals, cell.at).mul_add(slope, centred) * factor;
        if let Some(skipped) = skipped {
            by_x = by_x + Vectors::load(isa, skipped, cell.at);
        }
        epilogue.store(trim(cell, by_x), blocks.below, cell.at);
    }
}

/// Adds each sample's x̂ ∂L/∂y and ∂L/∂y to the two halves of `sums`. By unit, these have a cache
/// line for each unit, and a sample goes to the lane that it has in its own cache line. So the
/// sums do not depend on where threads cut a batch.
#[inline(always)]
pub fn add_norm_gradient<V: Vector>(
    isa: V::Isa,
    grid: Grid,
    [normals, deltas]: [&[V::Scalar]; 2],
    sums: &mut [V::Scalar],
) {
    let (gains, biases) = sums.split_at_mut(sums.len() / 2);
    let (lines, width) = grid.lines_and_width();
    // The values of a line that lie this far apart go into the same sum.
    let step = padded::<V::Scalar>(if grid.by_unit() { 1 } else { width });
    let lines_of = |values| Strided { values, stride: grid.stride }.lines(0, lines);
    for (line, (normals, deltas)) in in_step(lines_of(normals), lines_of(deltas)).enumerate() {
        for first in (0..step / V::LEN).map(|vector| vector * V::LEN) {
            let (to, mut at) = (if grid.by_unit() { line * step + first } else { first }, first);
            let (mut gain, mut bias) = (V::load(isa, gains, to), V::load(isa, biases, to));
            while at < width {
                let (mut normal, mut delta) = (V::load(isa, normals, at), V::load(isa, deltas, at));
                if at + V::LEN > width {
                    (normal, delta) =
                        (normal.first_lanes(width - at), delta.first_lanes(width - at));
                }
                (gain, bias, at) = (Lanes::mul_add(normal, delta, gain), bias + delta, at + step);
            }
            gain.store(gains, to);
            bias.store(biases, to);
        }
    }
}

#[inline(always)]
fn trim<V: Vector, const N: usize>(cell: Cell, vectors: Vectors<V, N>) -> Vectors<V, N> {
    if N == 1 { Vectors([cell.trim(vectors.0[0]); N]) } else { vectors }
}

#[inline(always)]
fn total<V: Vector, const N: usize>(group: Group, sums: Vectors<V, N>) -> Vectors<V, N> {
    if N == 1 { Vectors([group.total(sums.0[0]); N]) } else { sums }
}

#[inline(always)]
fn of_units<V: Vector, const N: usize>(
    group: Group,
    isa: V::Isa,
    cell: Cell,
    values: &[V::Scalar],
) -> Vectors<V, N> {
    Vectors([group.of_units(isa, cell, values); N])
}
