//! Where a model has seen rows, and how much to doubt it elsewhere.
//!
//! Held-out errors speak only for rows like the training rows. So those are covered with a few
//! boxes, and a row's distance from the nearest is measured in the units of the target: each column
//! counts by how steeply the prediction follows it. That finds a row past the end of a column, in a
//! gap, or with values that never occurred together.

use ndarray::{Array1, Array2, ArrayView1, Axis, aview1};

use super::column::{CROWD, quantile, rough, sample};
use super::ensemble::Ensemble;
use super::features::Features;
use super::prediction::mean_outputs;
use super::rows::Rows;
use super::shuffle::{Shuffler, singly};
use crate::check;
use crate::error::Result;
use crate::sorting::sort_by_key;

const MOST_BOXES: usize = 32;
/// Of all boxes together, so that a wide table gets fewer.
const MOST_SIDES: usize = 4096;
/// The rows that are put in boxes, and those that are shuffled; fewer if they have many cells.
const BOXED_ROWS: usize = 4096;
const SHUFFLED_ROWS: usize = 256;
const MOST_CELLS: usize = 1 << 18;
/// A box reaches this many standard deviations from the mean of its rows.
const REACH: f32 = 3.;
/// One row in this many is kept out of the boxes, to show how far from them an ordinary row lies.
const SPARED: usize = 5;
const ORDINARY_SHARE: f64 = 0.98;
const LEAST_MARGIN: f64 = 0.01;
/// A column that is missing from fewer of the rows has taught nothing about being missing.
const FEWEST_MISSING: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct Territory {
    /// For each column, the typical change in the outputs for a change of 1 in its z.
    pub slopes: Vec<f32>,
    /// For each column, the typical error from not knowing it; 0 if it was often missing.
    pub if_missing: Vec<f32>,
    /// The ends of each box, in z, one box after the other.
    pub lows: Vec<f32>,
    pub highs: Vec<f32>,
    /// The distance from the boxes that is still ordinary.
    pub margin: f32,
}

impl Territory {
    /// Of these distinct `rows` of `x`; `None` if they are too few to hide among each other.
    pub fn survey(ensemble: &Ensemble, x: &dyn Rows, rows: &[usize]) -> Result<Option<Self>> {
        if rows.len() < CROWD {
            return Ok(None);
        }
        let (features, columns) = (&ensemble.features, x.dim().1);
        let rows = sample(rows, (16 * MOST_CELLS / columns).clamp(SPARED * CROWD, BOXED_ROWS));
        let z = Array2::from_shape_fn((rows.len(), columns), |(place, column)| {
            features.z(column, x.at(rows[place], column))
        });

        let count = (MOST_CELLS / columns).clamp(CROWD, SHUFFLED_ROWS).min(rows.len());
        let donors = [&rows[1..count], &rows[..1]].concat();
        let groups = singly(columns);
        let shuffler = Shuffler::new(ensemble, 3, &groups)?;
        let squares = shuffler.mean(x, &rows[..count], &donors, &|_, before, after| {
            ensemble.distance(before, after).powi(2)
        });
        let means = mean_outputs(ensemble.model(), x, &rows[..count])?;
        let means = means.mapv(|mean| ensemble.linked(mean.into()));
        let (mut slopes, mut if_missing) = (Vec::new(), Vec::new());
        for (column, (z, square)) in z.columns().into_iter().zip(squares).enumerate() {
            // One wild value must not make its column seem flat.
            let steps = (0..count).map(|place| (z[place] - z[(place + 1) % count]).abs().min(100.));
            let step = steps.map(|step| f64::from(step * step)).sum::<f64>() / count as f64;
            let missing = rows.iter().filter(|&&row| x.at(row, column).is_nan()).count();
            let size = |square: f64| rough(square.sqrt()).min(1e9) as f32;
            slopes.push(
                size(if step > 0. { square / step } else { 0. })
                    .max(size(stand_in(z, &means).powi(2))),
            );
            if_missing.push(if missing < FEWEST_MISSING { size(square) } else { 0. });
        }

        let spared = if rows.len() < SPARED * CROWD { 0 } else { rows.len() / SPARED };
        let mut territory = Self { slopes, if_missing, lows: vec![], highs: vec![], margin: 0. };
        for places in territory.divide(&z, (spared..rows.len()).collect()) {
            territory.enclose(&z.select(Axis(0), &places));
        }
        let mut distances: Vec<_> =
            (0..spared).map(|place| territory.distance(z.row(place))).collect();
        distances.sort_unstable_by(f64::total_cmp);
        territory.margin = rough(quantile(&distances, ORDINARY_SHARE).max(LEAST_MARGIN)) as f32;
        Ok(Some(territory))
    }

    /// Cuts the widest set of rows in two at the mean of its widest column, again and again.
    fn divide(&self, z: &Array2<f32>, places: Vec<usize>) -> Vec<Vec<usize>> {
        let measured = |places: Vec<usize>| {
            let widths = z.select(Axis(0), &places).std_axis(Axis(0), 0.) * aview1(&self.slopes);
            let column = crate::network::largest(widths.as_slice().expect("a new array"));
            (if places.len() < 2 * CROWD { 0. } else { widths[column] }, column, places)
        };
        let mut sets = vec![measured(places)];
        while sets.len() < MOST_BOXES.min(MOST_SIDES / z.ncols()) {
            sort_by_key(&mut sets, |set| f64::from(set.0));
            let Some((_, column, mut places)) = sets.pop_if(|set| set.0 > 0.) else { break };
            let value = |&place: &usize| z[[place, column]];
            sort_by_key(&mut places, |place| f64::from(value(place)));
            let mean = places.iter().map(value).sum::<f32>() / places.len() as f32;
            let cut = places.partition_point(|place| value(place) <= mean);
            let upper = places.split_off(cut.clamp(CROWD, places.len() - CROWD));
            sets.extend([measured(places), measured(upper)]);
        }
        sets.into_iter().map(|set| set.2).collect()
    }

    /// Adds a box around these rows. Its ends are rounded outward, so that none is a row's value.
    fn enclose(&mut self, z: &Array2<f32>) {
        for z in z.columns() {
            let (mean, reach) = (z.sum() / z.len() as f32, REACH * z.std(0.));
            let step = (rough(reach.into()) as f32 / 4.).max(1. / 512.);
            self.lows.push(((mean - reach) / step).floor() * step);
            self.highs.push(((mean + reach) / step).ceil() * step);
        }
    }

    /// From the nearest box. A NaN lies within every box.
    fn distance(&self, z: ArrayView1<f32>) -> f64 {
        let boxes = self.lows.chunks_exact(z.len()).zip(self.highs.chunks_exact(z.len()));
        let squares = boxes.map(|(lows, highs)| {
            let sides = lows.iter().zip(highs).zip(&self.slopes).zip(z);
            let gaps =
                sides.map(|(((low, high), slope), z)| slope * (low - z).max(z - high).max(0.));
            gaps.map(|gap| f64::from(gap).powi(2)).sum::<f64>()
        });
        squares.fold(f64::MAX, f64::min).sqrt()
    }

    /// The standard deviation, in the scaled targets' units, of the further error to expect for
    /// this row. It is 0 for an ordinary one.
    pub fn doubt(&self, features: &Features, row: &[f64]) -> f64 {
        let z = |(column, &value): (usize, &f64)| {
            if value.is_nan() { f32::NAN } else { features.z(column, value) }
        };
        let z: Array1<f32> = row.iter().enumerate().map(z).collect();
        let far = (self.distance(z.view()) - f64::from(self.margin)).max(0.);
        let missing = row.iter().zip(&self.if_missing).filter(|(value, _)| value.is_nan());
        // The trend may also steepen out there, so the doubt grows faster than the distance.
        missing.fold(far * (1. + far / 4.), |doubt, (_, &error)| doubt.hypot(error.into()))
    }

    pub fn validate(&self, columns: usize) -> Result<()> {
        let sides = (self.lows.len() / columns).max(1) * columns;
        check::finite_list("slopes of the columns", &aview1(&self.slopes), columns)?;
        check::finite_list("errors of missing columns", &aview1(&self.if_missing), columns)?;
        check::finite_list("low ends of the boxes", &aview1(&self.lows), sides)?;
        check::finite_list("high ends of the boxes", &aview1(&self.highs), sides)?;
        check::not_negative("margin of the boxes", self.margin.into())
    }
}

/// The slope that a column would have, if it were the cause of the outputs that it goes with. Of
/// two columns that always agreed, the networks may have picked the wrong one.
fn stand_in(z: ArrayView1<f32>, outputs: &Array2<f64>) -> f64 {
    let z: Array1<f64> = z.iter().take(outputs.nrows()).map(|&z| f64::from(z)).collect();
    let z = &z - z.sum() / z.len() as f64;
    let slopes = outputs.columns().into_iter().map(|outputs| {
        let slope = z.dot(&outputs) / z.dot(&z);
        let explained = slope * slope * z.var(0.) / outputs.var(0.);
        (slope * explained.min(1.).powi(2)).abs()
    });
    slopes.fold(0., f64::max)
}
