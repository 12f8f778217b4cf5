//! Going on learning from further batches, which need not be like the first.
//!
//! Few programs call these functions, so they are `#[inline]`: only those programs compile them.

use rand::Rng;

use super::batches::{Batches, Lesson};
use super::cases::Case;
use super::column::{CROWD, Column, quantile, rough};
use super::embedding::extend;
use super::ensemble::Ensemble;
use super::features::{TAME_LIMIT, Tail};
use super::link::Link;
use super::rows::{Examples, Rows};
use super::surgery::{adjust_outputs, insert_inputs, scale_input};
use crate::error::Result;
use crate::random::Random;
use crate::threads::{share, worth};

/// The constant learning rate, as a share of the highest in `fit`.
const RATE_SHARE: f64 = 0.1;
/// What is kept of a constant column's untrained weights. All at zero could never start to learn.
const WAKING_SHARE: f32 = 0.1;
/// Affine inputs past this would swamp the optimizer's running means.
const FARTHEST_AFFINE: f64 = 1e3;

impl Ensemble {
    /// Takes every network once over the cases.
    #[inline]
    pub fn partial_fit(&mut self, examples: &Examples, cases: &[Case]) -> Result<()> {
        let rows: Vec<_> = cases.iter().map(Case::row).collect();
        let mut reach = 0f64;
        for (index, column) in Column::all(examples.x, &rows).enumerate() {
            self.wake_feature(index, &column)?;
            reach = reach.max(self.make_room(index, &column)?);
        }
        extend(&mut self.features.bags, &mut self.embeddings, examples.x, &rows);
        (self.score, self.errors, self.territory) = (None, None, None);
        self.updates = self.updates.wrapping_add(1);

        let (descent, members, outputs) = (self.descent, self.networks.len(), self.outputs());
        let mut random = Random::new(self.seed.wrapping_add(self.updates));
        let mut seed = || random.generator.next_u64();
        self.trainers.resize_with(members, || descent.trainer(members, seed()));
        let features = &self.features;
        let lesson = Lesson { examples, features, cases, running_weights: &[], held: 0..0 };
        let steps = rows.len().div_ceil(descent.batch_size);
        let work = rows.len().saturating_mul(3 * self.networks[0].parameter_count() * members);
        // A step moves the outputs in proportion to the inputs, so far inputs need shorter steps.
        let damping = if reach > TAME_LIMIT.into() { reach / 2. } else { 1. };

        let mut results: Vec<_> = (0..members).map(|_| (seed(), Ok(0.))).collect();
        let tasks = self
            .trainers
            .iter_mut()
            .zip(self.networks.iter_mut())
            .zip(&mut self.embeddings)
            .zip(&mut results);
        share(
            &mut vec![(); worth(work, members)],
            tasks,
            |(), (((trainer, network), embeddings), (seed, result))| {
                let rates = std::iter::repeat_n(RATE_SHARE * descent.rate / damping, steps);
                *result = Batches::new(lesson.clone(), rows.len().div_ceil(steps), outputs, *seed)
                    .and_then(|mut batches| {
                        batches.descend((trainer, network, embeddings), descent.loss, rates)
                    });
            },
        );
        results.into_iter().try_for_each(|(_, result)| result.map(drop))
    }

    /// Gives a scale to a column that has been constant until now, and is no longer.
    #[inline]
    fn wake_feature(&mut self, index: usize, column: &Column) -> Result<()> {
        if self.features.factors[index] != 0. {
            return Ok(());
        }
        // The centre stays, so the rows seen so far keep their inputs.
        let spread = column.spread_about(self.features.centers[index]);
        if spread == 0. {
            return Ok(());
        }
        self.features.factors[index] = rough(spread).recip().min(f64::MAX);
        let input = self.features.embedded() + index;
        self.networks.iter_mut().try_for_each(|network| scale_input(network, input, WAKING_SHARE))
    }

    /// Gives a column a tail, or a longer one, if the batch needs it. The rows seen so far keep
    /// their outputs. Returns the size of the column's typical affine input.
    #[inline]
    fn make_room(&mut self, index: usize, column: &Column) -> Result<f64> {
        let features = &mut self.features;
        let reach = column.reach_from(features.centers[index]) * features.factors[index];
        if reach.is_nan() || reach <= TAME_LIMIT.into() {
            return Ok(0.);
        }
        let typical = f64::from(features.z(index, column.median()).abs());
        let (tail, place) =
            (Tail::new(index, reach), features.tails.partition_point(|tail| tail.column < index));
        let (input, width) =
            (features.first_tail() + place * features.tail_width(), features.tail_width());
        match features.tails.get_mut(place).filter(|own| own.column == index) {
            Some(own) if reach * f64::from(own.scale) > TAME_LIMIT.into() => {
                let factor = own.scale / tail.scale;
                self.networks.iter_mut().try_for_each(|own| scale_input(own, input, factor))?;
                *own = tail;
            }
            Some(_) => return Ok(0.),
            // The network's trend carries on into a range that the whole batch has moved to.
            None if !features.soften && reach < FARTHEST_AFFINE && !column.moments().has_wild => {
                return Ok(typical);
            }
            None => {
                features.tails.insert(place, tail);
                self.networks
                    .iter_mut()
                    .try_for_each(|own| insert_inputs(own, input..input + width))?;
            }
        }
        self.trainers.clear();
        Ok(0.)
    }

    /// Gives a scale to each target that has been constant until now, and is no longer. Its outputs
    /// go on being the constant until they are trained.
    #[inline]
    pub fn wake_targets(&mut self, y: &dyn Rows) -> Result<()> {
        for (index, column) in Column::all(y, &Vec::from_iter(0..y.dim().0)).enumerate() {
            self.never_negative[index] &= quantile(&column.sorted, 0.) >= 0.;
            if self.scales[index] == 0. {
                self.scales[index] = column.spread_about(self.offsets[index]);
                self.scale_output(index, 0.)?;
            }
        }
        Ok(())
    }

    /// Widens the scale of each target that most rows of a batch miss by far more than that scale,
    /// which steps of the usual size would never make up. The predictions stay as they are.
    #[inline]
    pub fn stretch_targets(&mut self, x: &dyn Rows, y: &dyn Rows) -> Result<()> {
        let (rows, targets) = y.dim();
        let is_far = |own: &Self, target: usize, miss: &dyn Fn(usize) -> f64| {
            let mut misses: Vec<_> =
                (0..rows).map(|row| miss(row).abs() / own.scales[target]).collect();
            misses.sort_unstable_by(f64::total_cmp);
            Some(quantile(&misses, 0.5)).filter(|&far| far > TAME_LIMIT.into() && far.is_finite())
        };
        for target in (0..targets).filter(|_| rows >= CROWD) {
            let from_offset = |row| y.at(row, target) - self.offsets[target];
            if self.link() != Link::Identity || is_far(self, target, &from_offset).is_none() {
                continue;
            }
            let guesses = self.predict::<f64>(x, |_| ())?;
            if let Some(far) =
                is_far(self, target, &|row| y.at(row, target) - guesses[[row, target]])
            {
                let wider = (self.scales[target] * rough(far / 2.)).min(f64::MAX);
                self.scale_output(target, self.scales[target] / wider)?;
                self.scales[target] = wider;
                self.trainers.clear();
            }
        }
        Ok(())
    }

    #[inline]
    fn scale_output(&mut self, output: usize, factor: f64) -> Result<()> {
        let change = |own| (if own == output { factor } else { 1. }, 0.);
        self.networks.iter_mut().try_for_each(|network| adjust_outputs(network, change))
    }
}
