//! From a row of the user's table to the networks' inputs.
//!
//! 1. Each value is centred and scaled to z. A missing one becomes 0, the centre.
//! 2. Unless the scaling is affine, z ← z / √(1 + (z/3)²), which keeps outliers within ±3.
//! 3. The inputs are the sums of each bag's vectors, the z, a flag for each column that had missing
//!    values, the tails and the ramps.

use ndarray::{Array1, ArrayRef1, aview1};

use super::column::{Column, rough, rounded};
use super::embedding::Bag;
use super::ramps::Ramps;
use super::rows::Rows;
use crate::check;
use crate::error::Result;

/// The largest z, so that its square and the networks' sums stay finite in `f32`.
pub const LIMIT: f64 = 1e9;
/// What softening keeps z within.
pub const SOFT_LIMIT: f32 = 3.;
/// A column whose z goes past this has a tail.
pub const TAME_LIMIT: f32 = 8.;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Features {
    pub centers: Vec<f64>,
    /// 0 for a constant column.
    pub factors: Vec<f64>,
    pub soften: bool,
    /// The columns that had missing values.
    pub flagged: Vec<usize>,
    pub tails: Vec<Tail>,
    pub ramps: Ramps,
    pub bags: Vec<Bag>,
}

/// Further inputs for a column with far values, which its bounded z cannot tell apart.
///
/// One is z · scale. Under softening that is bounded too, and a second is ½ asinh(z/3), which grows
/// as a logarithm. Under affine scaling the column's own z is cut off at [`TAME_LIMIT`], or one
/// wild value would outweigh all the other rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tail {
    pub column: usize,
    pub scale: f32,
}

impl Tail {
    /// For a column whose z has this `reach`. There is room for about twice as much.
    pub fn new(column: usize, reach: f64) -> Self {
        Self { column, scale: TAME_LIMIT / 2. / reach.min(LIMIT).log2().round().exp2() as f32 }
    }
}

/// How features are made.
#[derive(Clone, Copy, Debug)]
pub struct Coding {
    pub soften: bool,
    pub bins: usize,
    /// Whether a common value takes up only one bin. It needs at least one.
    pub unties: bool,
    pub height: f32,
}

#[inline]
fn scaled(value: f64, center: f64, factor: f64) -> f32 {
    let z = ((value - center) * factor).clamp(-LIMIT, LIMIT) as f32;
    if z.is_nan() { 0. } else { z }
}

/// The factor by which softening shrinks z. Its cube is the derivative.
#[inline]
fn softening(z: f32) -> f32 {
    (1. + z * z * (SOFT_LIMIT * SOFT_LIMIT).recip()).sqrt().recip()
}

impl Features {
    /// Learns the scaling from these rows of `x`.
    pub fn learn(x: &dyn Rows, rows: &[usize], coding: Coding) -> Self {
        let Coding { soften, bins, unties, height } = coding;
        let mut features =
            Self { soften, ramps: Ramps { height, ..Ramps::default() }, ..Self::default() };
        for (index, column) in Column::all(x, rows).enumerate() {
            let (center, factor, has_wild) = scaling(&column, soften);
            features.centers.push(center);
            features.factors.push(factor);
            if column.has_missing && !column.sorted.is_empty() {
                features.flagged.push(index);
            }
            let reach = column.reach_from(center) * factor;
            if reach > f64::from(TAME_LIMIT) && (soften || has_wild) {
                features.tails.push(Tail::new(index, reach));
            }
            let edges = if unties { column.untied_edges(bins) } else { column.even_edges(bins) };
            features.ramps.push(edges.into_iter().map(|edge| {
                let crowd = column.crowd_at(edge);
                let z = crowd.iter().map(|&value| scaled(value, center, factor));
                z.map(|z| z * softening(z)).sum::<f32>() / crowd.len().max(1) as f32
            }));
        }
        features
    }

    pub fn columns(&self) -> usize {
        self.centers.len()
    }

    /// A value of this column as z, before any softening.
    pub fn z(&self, column: usize, value: f64) -> f32 {
        scaled(value, self.centers[column], self.factors[column])
    }

    /// The same without the ramps, which are the last inputs.
    pub fn without_ramps(&self) -> Self {
        let mut plain = self.clone();
        plain.ramps.truncate(0);
        plain
    }

    /// The inputs that each tail makes.
    pub fn tail_width(&self) -> usize {
        1 + usize::from(self.soften)
    }

    /// The first inputs, which each member's own embeddings give.
    pub fn embedded(&self) -> usize {
        self.bags.iter().map(|bag| bag.width).sum()
    }

    pub fn first_tail(&self) -> usize {
        self.embedded() + self.columns() + self.flagged.len()
    }

    pub fn first_ramp(&self) -> usize {
        self.first_tail() + self.tails.len() * self.tail_width()
    }

    /// The number of the networks' inputs.
    pub fn width(&self) -> usize {
        self.first_ramp() + self.ramps.slopes.len()
    }

    /// The column that each input reads.
    pub fn sources(&self) -> impl Iterator<Item = usize> {
        let tails = self.tails.iter().flat_map(|tail| vec![tail.column; self.tail_width()]);
        let bags = self.bags.iter().flat_map(|bag| std::iter::repeat_n(bag.column, bag.width));
        bags.chain(0..self.columns())
            .chain(self.flagged.iter().copied())
            .chain(tails)
            .chain(self.ramps.columns())
    }

    /// Writes the inputs for one row, but for the embedded ones.
    pub fn encode(&self, row: &[f64], inputs: &mut [f32]) {
        let (z, rest) = inputs[self.embedded()..].split_at_mut(row.len());
        let (flags, rest) = rest.split_at_mut(self.flagged.len());
        let (tails, ramps) = rest.split_at_mut(self.tails.len() * self.tail_width());
        let scalings = self.centers.iter().zip(&self.factors);
        for ((z, &value), (&center, &factor)) in z.iter_mut().zip(row).zip(scalings) {
            *z = scaled(value, center, factor);
        }
        for (tail, inputs) in self.tails.iter().zip(tails.chunks_exact_mut(self.tail_width())) {
            let z = &mut z[tail.column];
            if let [linear, logarithmic] = inputs {
                *linear = (*z * tail.scale).clamp(-TAME_LIMIT, TAME_LIMIT);
                let third = z.abs() / SOFT_LIMIT;
                *logarithmic = (0.5 * (third + (1. + third * third).sqrt()).ln()).copysign(*z);
            } else {
                (inputs[0], *z) = (*z * tail.scale, z.clamp(-TAME_LIMIT, TAME_LIMIT));
            }
        }
        if self.soften {
            z.iter_mut().for_each(|z| *z *= softening(*z));
        }
        for (flag, &column) in flags.iter_mut().zip(&self.flagged) {
            *flag = f32::from(row[column].is_nan());
        }
        if !ramps.is_empty() {
            self.ramps.write(z, ramps);
        }
    }

    /// Writes the inputs for these rows of `x`, one row after the other.
    pub fn encode_rows(&self, x: &dyn Rows, rows: &[usize], inputs: &mut [f32]) {
        let mut values = vec![0.; self.columns()];
        for (&row, inputs) in rows.iter().zip(inputs.chunks_exact_mut(self.width())) {
            x.read(row, &mut values);
            self.encode(&values, inputs);
        }
    }

    /// Turns a gradient by the `inputs` of `row` into the gradient by the row itself.
    #[inline]
    pub fn chain(&self, row: &[f64], inputs: &[f32], gradient: &ArrayRef1<f64>) -> Array1<f64> {
        let mut by_z: Array1<f64> =
            gradient.iter().copied().skip(self.embedded()).take(row.len()).collect();
        let first = self.first_ramp();
        for (ramp, column) in self.ramps.columns().enumerate() {
            if inputs[first + ramp].abs() < self.ramps.height {
                by_z[column] += gradient[first + ramp] * f64::from(self.ramps.slopes[ramp]);
            }
        }
        let shrink = |column| f64::from(softening(self.z(column, row[column])));
        if self.soften {
            by_z.indexed_iter_mut().for_each(|(column, slope)| *slope *= shrink(column).powi(3));
        }
        let is_free = |input: usize| f64::from(inputs[input].abs() < TAME_LIMIT);
        let places = (self.first_tail()..).step_by(self.tail_width());
        for (&Tail { column, scale }, at) in self.tails.iter().zip(places) {
            let linear = gradient[at] * f64::from(scale);
            by_z[column] = if self.soften {
                let logarithmic = gradient[at + 1] * shrink(column) / f64::from(2. * SOFT_LIMIT);
                by_z[column] + linear * is_free(at) + logarithmic
            } else {
                by_z[column] * is_free(self.embedded() + column) + linear
            };
        }
        for ((slope, value), factor) in by_z.iter_mut().zip(row).zip(&self.factors) {
            *slope *= if value.is_nan() { 0. } else { *factor };
        }
        by_z
    }

    pub fn validate(&self) -> Result<()> {
        check::not_empty("feature columns", self.columns())?;
        check::finite_list("feature centres", &aview1(&self.centers), self.columns())?;
        check::finite_list("feature factors", &aview1(&self.factors), self.columns())?;
        self.ramps.validate(self.columns())?;
        self.bags.iter().try_for_each(|bag| bag.validate(self.columns()))?;
        let ramps = self.ramps.slopes.len();
        let allowed = self.soften || ramps == 0;
        check::setting("number of ramps", ramps as f64, allowed, "0 under affine scaling")?;
        for tail in &self.tails {
            check::index("column of a tail", tail.column, self.columns())?;
            check::positive("scale of a tail", tail.scale.into())?;
        }
        self.flagged
            .iter()
            .try_for_each(|&column| check::index("flagged column", column, self.columns()))
    }
}

/// A column's centre and factor, and whether those leave out wild values.
fn scaling(column: &Column, soften: bool) -> (f64, f64, bool) {
    let (center, spread, has_wild) = if soften || column.is_constant() {
        (column.median(), column.spread(), false)
    } else {
        let own = column.moments();
        (own.mean, own.deviation.max(own.reach / f64::from(TAME_LIMIT - 3.)), own.has_wild)
    };
    let step = rough(if spread > 0. { spread } else { center.abs() }) / 4.;
    let center = if column.is_shared(center) { center } else { rounded(center, step) };
    (center, if spread > 0. { rough(spread).recip().min(f64::MAX) } else { 0. }, has_wild)
}
