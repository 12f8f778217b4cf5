//! A regressor's intervals and quantiles.

use ndarray::{Array, Array2, ArrayRef, Dimension};

use super::Regressor;
use super::errors::{Errors, calibrate};
use super::targets::{scaled, shaped};
use crate::check;
use crate::error::{Error, Result};
use crate::estimator::cases::{distinct_rows, observed};
use crate::estimator::ensemble::Ensemble;
use crate::estimator::link::Link;
use crate::estimator::rows::{Examples, Rows};
use crate::estimator::spread::Knots;
use crate::estimator::territory::Territory;
use crate::float::Float;
use crate::inputs::Inputs;

/// A doubt d adds this times d ln(q / (1 − q)) to quantile q, which is 2 d at 95%.
const DOUBT_FACTOR: f64 = 0.68;
/// Past this doubt, a negative prediction may mean that the target does go below 0 out there.
const STRANGE: f64 = 0.25;

/// One quantile of the targets: its level, and the score that each target's errors have there.
struct Level(f64, Vec<f64>);

impl<D: Dimension> Regressor<D> {
    /// The lower and upper ends of intervals that hold the share `coverage` of the true targets,
    /// such as 0.9. Each holds its prediction too.
    ///
    /// Their width and their skew depend on the row, as those of the held-out errors did, and are
    /// calibrated conformally on those errors. They widen further for a row unlike any in training.
    /// They do not go below 0 if no target did. The [guide](crate::guide::estimators) has the method.
    ///
    /// # Errors
    /// As [`predict`](Self::predict); if `coverage` is not between 0 and 1, or needs more rows than
    /// were held out; and after [`partial_fit`](Self::partial_fit), until
    /// [`calibrate`](Self::calibrate) is called.
    pub fn predict_interval<T: Float>(
        &self,
        x: &(impl Inputs<T> + ?Sized),
        coverage: f64,
    ) -> Result<(Array<T, D>, Array<T, D>)> {
        check::open_fraction("coverage", coverage)?;
        let errors = self.errors_for(coverage, format_args!("intervals of coverage {coverage}"))?;
        let held = errors.scores[0].len();
        // One standard error more, so that most fits reach the coverage, and not only half.
        let margin = (held as f64 * coverage * (1. - coverage) * errors.caution).sqrt() as usize;
        let rank = held.min(conformal_rank(coverage, held).saturating_add(margin));
        let (lows, highs) = errors.scores.iter().map(|own| errors.enclosing(own, rank)).unzip();
        let levels = [Level((1. - coverage) / 2., lows), Level((1. + coverage) / 2., highs)];
        let (middle, mut ends) =
            self.at_levels(&*self.ensemble.read(x.samples())?, errors, &levels)?;
        ends[0].zip_mut_with(&middle, |low, middle| *low = low.min(*middle));
        ends[1].zip_mut_with(&middle, |high, middle| *high = high.max(*middle));
        Ok((shaped(ends[0].mapv(T::of)), shaped(ends[1].mapv(T::of))))
    }

    /// For each of `levels`, such as 0.5 for the median, the value for each row that this share of
    /// the true targets lie below. A higher level never has a lower value.
    ///
    /// ```
    /// use feedforward::prelude::*;
    ///
    /// // The targets are spread evenly from 0 to x.
    /// let x = Array2::from_shape_fn((1000, 1), |(row, _)| row as f64 / 10.);
    /// let y = Array1::from_shape_fn(1000, |row| x[[row, 0]] * (row * 37 % 101) as f64 / 100.);
    /// let model = Regressor::fast().validation_fraction(0.5).seed(0).fit(&x, &y)?;
    /// let [top] = &model.predict_quantiles(&array![[20.], [80.]], &[0.9])?[..] else { panic!() };
    /// assert!((top[0] - 18f64).abs() < 4. && (top[1] - 72f64).abs() < 8.);
    /// # Ok::<(), feedforward::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`predict_interval`](Self::predict_interval).
    pub fn predict_quantiles<T: Float>(
        &self,
        x: &(impl Inputs<T> + ?Sized),
        levels: &[f64],
    ) -> Result<Vec<Array<T, D>>> {
        levels.iter().try_for_each(|&level| check::open_fraction("quantile", level))?;
        let outermost = levels.iter().map(|level| level.max(1. - level)).fold(0.5, f64::max);
        let errors = self.errors_for(outermost, format_args!("the quantiles {levels:?}"))?;
        let level =
            |&level| Level(level, errors.scores.iter().map(|own| errors.at(own, level)).collect());
        let levels: Vec<_> = levels.iter().map(level).collect();
        let quantiles = self.at_levels(&*self.ensemble.read(x.samples())?, errors, &levels)?.1;
        Ok(quantiles.into_iter().map(|values| shaped(values.mapv(T::of))).collect())
    }

    /// Renews the intervals and the validation score from rows that it was not fitted on.
    ///
    /// # Errors
    /// As [`score`](Self::score).
    pub fn calibrate<T: Float, U: Float>(
        &mut self,
        x: &(impl Inputs<T> + ?Sized),
        y: &ArrayRef<U, D>,
    ) -> Result<()> {
        self.ensemble = self.paired(x, y).and_then(|(x, y)| self.calibrated(&*x, &y))?;
        Ok(())
    }

    /// A calibrated copy of the ensemble, so that a failure changes nothing.
    pub(super) fn calibrated(&self, x: &dyn Rows, y: &dyn Rows) -> Result<Ensemble> {
        let mut ensemble = self.ensemble.clone();
        ensemble.wake_targets(y)?;
        let examples = Examples { x, answers: scaled(y, &ensemble.offsets, &ensemble.scales) };
        let held_out = ensemble.held_out(&examples, observed(&examples, None, &|_| 1.)?)?;
        calibrate(&mut ensemble, &held_out)?;
        if ensemble.territory.is_none() {
            ensemble.territory = Territory::survey(&ensemble, x, &distinct_rows(&held_out.cases))?;
        }
        Ok(ensemble)
    }

    /// The held-out errors, if there are enough that a new one is below the largest with this chance.
    fn errors_for(&self, chance: f64, what: std::fmt::Arguments) -> Result<&Errors> {
        let errors = self.ensemble.errors.as_ref();
        let held = errors.map_or(0, |errors| errors.scores[0].len());
        errors.filter(|_| conformal_rank(chance, held) <= held).ok_or_else(|| {
            let needed = (chance / (1. - chance) * (1. - 1e-9)).ceil();
            Error::Incompatible(format!(
                "{what} need the errors of {needed} held-out rows, found {held} (copies count once, and partial_fit drops them): call `calibrate` with rows that the model has not seen"
            ))
        })
    }

    /// The predictions, and the targets' values at each level.
    fn at_levels(
        &self,
        x: &dyn Rows,
        errors: &Errors,
        levels: &[Level],
    ) -> Result<(Array2<f64>, Vec<Array2<f64>>)> {
        let (ensemble, layout) = (&self.ensemble, self.ensemble.layout());
        let means = ensemble.means(x)?;
        let knots = errors.spread.as_ref().map(|spread| spread.predict(x, &means)).transpose()?;
        let mut middle = check::zeros(means.nrows(), means.ncols())?;
        let (mut quantiles, mut values) = (vec![middle.clone(); levels.len()], vec![0.; x.dim().1]);
        let highest = if ensemble.link() == Link::Logit { 1. } else { f64::INFINITY };
        for (row, means) in means.rows().into_iter().enumerate() {
            x.read(row, &mut values);
            layout.iter().for_each(|layout| layout.mark_unseen(&mut values));
            let doubt = ensemble
                .territory
                .as_ref()
                .map_or(0., |own| own.doubt(&ensemble.features, &values));
            for (target, &mean) in means.iter().enumerate() {
                let mean = ensemble.linked(mean.into());
                let unscaled =
                    |value: f64| ensemble.offsets[target] + ensemble.scales[target] * value;
                let knots = knots.as_ref().map_or(Knots::PLAIN, |all| {
                    Knots::of(all.row(row).as_slice().expect("a new array is contiguous"), target)
                });
                middle[[row, target]] = unscaled(mean);
                let has_floor =
                    ensemble.never_negative[target] && (doubt < STRANGE || unscaled(mean) >= 0.);
                let lowest = if has_floor { 0. } else { f64::NEG_INFINITY };
                for (Level(level, scores), quantile) in levels.iter().zip(&mut quantiles) {
                    let unknown = DOUBT_FACTOR * doubt * (level / (1. - level)).ln();
                    let value = unscaled(mean + knots.error(scores[target]) + unknown);
                    quantile[[row, target]] = value.clamp(lowest, highest);
                }
            }
        }
        Ok((middle, quantiles))
    }
}

/// The k for which a new error is below the kth smallest of `held` with at least this chance.
fn conformal_rank(chance: f64, held: usize) -> usize {
    // Round-off must not lift a whole number, such as 0.55 × 100, to the next.
    (chance * (held + 1) as f64 * (1. - 1e-12)).ceil() as usize
}

impl Errors {
    /// The two scores that enclose `rank` of the gaps between a target's `scores`, with about as many
    /// left on either side.
    fn enclosing(&self, scores: &[f32], rank: usize) -> (f64, f64) {
        let at = |rank: usize| f64::from(scores[rank - 1]);
        let size = match (&self.spread, (scores.len() + 1 - rank) / 2) {
            (None, _) => at(rank),
            (Some(_), 0) => at(1).abs().max(at(scores.len())),
            (Some(_), below) => return (at(below), at(below + rank)),
        };
        (-size, size)
    }

    /// The score that this share of a target's new errors lie below.
    fn at(&self, scores: &[f32], level: f64) -> f64 {
        let held = scores.len();
        let at = |rank: usize| f64::from(scores[rank.clamp(1, held) - 1]);
        match self.spread {
            None if level == 0.5 => 0.,
            None => at(conformal_rank((2. * level - 1.).abs(), held)).copysign(level - 0.5),
            Some(_) if level < 0.5 => at(held + 1 - conformal_rank(1. - level, held)),
            Some(_) => at(conformal_rank(level, held)),
        }
    }
}
