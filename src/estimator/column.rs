//! Where a column's values lie, and how widely, whatever their scale and outliers.
//!
//! A model is shared with people who may not see its training data. So what it keeps of a column
//! is a value that [`CROWD`] rows share, or else is rounded until it is no single row's.

use super::rows::Rows;
use crate::random::Random;

/// The fewest rows that a stored value may come from.
pub const CROWD: usize = 10;
/// The fewest rows that a bin is worth having for.
pub const ROWS_PER_BIN: usize = 16;
/// Quantiles of this many rows are as good as those of all.
const SAMPLE_ROWS: usize = 1 << 14;
const SPREAD_QUANTILE: f64 = 0.8;
/// A value is wild if a gap of this ratio parts its distance from the median from the others'.
const WILD_GAP: f64 = 10.;
/// At most one value in this many is wild; more are a part of the distribution.
const WILD_RARITY: usize = 20;

/// A sample of one column, which includes its extremes.
pub struct Column {
    /// Without the missing values.
    pub sorted: Vec<f64>,
    /// The distances from the median that are not 0, sorted. A constant column has none.
    distances: Vec<f64>,
    pub has_missing: bool,
    epsilon: f64,
}

/// A column's mean and standard deviation, without its wild values.
pub struct Moments {
    pub mean: f64,
    pub deviation: f64,
    /// The farthest from the median that a value lies which is not wild.
    pub reach: f64,
    pub has_wild: bool,
}

/// At most `most` of `rows`, drawn at random but the same each time.
pub fn sample(rows: &[usize], most: usize) -> Vec<usize> {
    let places = Random::new(0).order(rows.len(), true).rows().take(most);
    places.map(|place| rows[place]).collect()
}

impl Column {
    /// Each column of `x`, over `rows`.
    pub fn all(x: &dyn Rows, rows: &[usize]) -> impl Iterator<Item = Self> {
        let mut values = vec![0.; x.dim().1];
        let mut extremes = vec![(f64::NAN, f64::NAN, false); values.len()];
        for &row in rows {
            x.read(row, &mut values);
            for ((low, high, missing), &value) in extremes.iter_mut().zip(&values) {
                (*low, *high, *missing) =
                    (low.min(value), high.max(value), *missing | value.is_nan());
            }
        }
        let (sample, sampled) = (sample(rows, SAMPLE_ROWS), rows.len() > SAMPLE_ROWS);
        extremes.into_iter().enumerate().map(move |(column, (low, high, has_missing))| {
            let values = sample.iter().map(|&row| x.at(row, column));
            let values = values.chain([low, high].into_iter().filter(|_| sampled));
            Self::new(values.filter(|value| !value.is_nan()).collect(), has_missing, x.epsilon())
        })
    }

    fn new(mut sorted: Vec<f64>, has_missing: bool, epsilon: f64) -> Self {
        sorted.sort_unstable_by(f64::total_cmp);
        let mut column = Self { sorted, distances: Vec::new(), has_missing, epsilon };
        column.distances = column.distances_from(column.median());
        column
    }

    fn distances_from(&self, center: f64) -> Vec<f64> {
        let distances = self.sorted.iter().map(|value| (value - center).abs().min(f64::MAX));
        // Neighbouring floats, such as 0.3 and 0.1 + 0.2, differ by round-off, which is no signal.
        let mut distances: Vec<_> =
            distances.filter(|&far| far > self.epsilon * center.abs()).collect();
        distances.sort_unstable_by(f64::total_cmp);
        distances
    }

    /// As [`spread`](Self::spread), but about `center`.
    pub fn spread_about(&self, center: f64) -> f64 {
        quantile(&self.distances_from(center), SPREAD_QUANTILE)
    }

    pub fn is_constant(&self) -> bool {
        self.distances.is_empty()
    }

    pub fn median(&self) -> f64 {
        quantile(&self.sorted, 0.5)
    }

    /// For a bell curve, about its interquartile range. Unlike that, it leaves out the values at the
    /// median, so it is 0 only for a constant column, however sparse the column is.
    pub fn spread(&self) -> f64 {
        quantile(&self.distances, SPREAD_QUANTILE)
    }

    pub fn moments(&self) -> Moments {
        let distances = &self.distances;
        let first = distances.len().saturating_sub(distances.len().div_ceil(WILD_RARITY) + 1);
        let gap = distances[first..].windows(2).find(|pair| pair[1] > WILD_GAP * pair[0]);
        let reach = gap.map_or(quantile(distances, 1.), |pair| pair[0]);
        let values = self.sorted.iter().map(|&value| (value, 1.));
        let (mean, deviation) = mean_and_deviation(values, self.median(), reach);
        Moments { mean, deviation, reach, has_wild: gap.is_some() }
    }

    /// The farthest that a value lies from `center`.
    pub fn reach_from(&self, center: f64) -> f64 {
        let ends = self.sorted.first().into_iter().chain(self.sorted.last());
        ends.map(|end| (end - center).abs().min(f64::MAX)).fold(0., f64::max)
    }

    /// Whether a crowd of rows have this very value.
    pub fn is_shared(&self, value: f64) -> bool {
        let first = self.sorted.partition_point(|&own| own < value);
        self.sorted.get(first + CROWD - 1) == Some(&value)
    }

    /// The places in `sorted` of the edges of these many bins, which have as many values each.
    pub fn even_edges(&self, bins: usize) -> Vec<usize> {
        (0..=bins).map(|edge| place_of(&self.sorted, edge as f64 / bins.max(1) as f64)).collect()
    }

    /// The same, but a value that many rows share takes up only one bin. Where most counts are 0,
    /// the others would otherwise get none.
    pub fn untied_edges(&self, bins: usize) -> Vec<usize> {
        let (mut places, mut most) = (Vec::new(), self.sorted.len() / bins + 1);
        // Fewer values make smaller bins, which a tie then overfills again.
        for _ in 0..4 {
            places.clear();
            let mut start = 0;
            for tie in self.sorted.chunk_by(|a, b| a == b) {
                places.extend(start..start + tie.len().min(most));
                start += tie.len();
            }
            most = (places.len() / bins + 1).max(ROWS_PER_BIN);
        }
        let (bins, last) = ((places.len() / ROWS_PER_BIN).clamp(1, bins), places.len().max(1) - 1);
        (0..=bins).map(|edge| places.get(edge * last / bins).copied().unwrap_or(0)).collect()
    }

    /// The crowd of values around the one at this place; or that value alone, if it is shared.
    pub fn crowd_at(&self, place: usize) -> &[f64] {
        let len = self.sorted.len();
        if self.sorted.get(place).is_some_and(|&value| self.is_shared(value)) {
            return &self.sorted[place..=place];
        }
        let end = (place + CROWD / 2).max(CROWD).min(len);
        &self.sorted[end.saturating_sub(CROWD)..end]
    }
}

/// Of the weighted values that lie within `reach` of `center`.
pub fn mean_and_deviation(
    values: impl Iterator<Item = (f64, f64)> + Clone,
    center: f64,
    reach: f64,
) -> (f64, f64) {
    if reach == 0. {
        return (center, 0.);
    }
    // In units of the reach, no square overflows or vanishes.
    let near = values.map(|(value, w)| ((value - center).clamp(f64::MIN, f64::MAX) / reach, w));
    let near = near.filter(|(value, _)| value.abs() <= 1.);
    let total: f64 = near.clone().map(|(_, weight)| weight).sum();
    let mean = near.clone().map(|(value, weight)| weight * value).sum::<f64>() / total;
    let variance = near.map(|(value, w)| w * (value - mean).powi(2)).sum::<f64>() / total;
    ((center + mean * reach).clamp(f64::MIN, f64::MAX), variance.sqrt() * reach)
}

fn place_of(sorted: &[f64], share: f64) -> usize {
    (share * sorted.len().saturating_sub(1) as f64).round() as usize
}

/// The value that this share of `sorted` lies below, or 0 if there is none.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    sorted.get(place_of(sorted, share)).copied().unwrap_or(0.)
}

/// The nearest power of √2 to a `size` that is 0 or more.
pub fn rough(size: f64) -> f64 {
    ((2. * size.log2()).round() / 2.).exp2().min(f64::MAX)
}

/// The nearest multiple of `step`, where there is one.
pub fn rounded(value: f64, step: f64) -> f64 {
    Some((value / step).round() * step).filter(|near| near.is_finite()).unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_common_value_leaves_bins_for_the_others() {
        let counts = std::iter::repeat_n(0, 9000).chain(1..=300);
        let column = Column::new(counts.map(f64::from).collect(), false, f64::EPSILON);
        let above_0 =
            |edges: Vec<usize>| edges.iter().filter(|&&at| column.sorted[at] > 0.).count();
        assert_eq!(above_0(column.even_edges(4)), 1);
        assert_eq!(above_0(column.untied_edges(4)), 3);
    }
}
