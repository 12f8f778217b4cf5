//! Several splits of the same rows.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ndarray::ArrayRef1;
use rand::seq::SliceRandom;

use super::groups::in_order_of_time;
use super::split::{Split, row_list, rows_by_class, shuffled_by_class};
use crate::check;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::random::Random;

/// A division of the rows into k folds, whose sizes differ by at most one unless groups or times
/// prevent that. Each fold is the test part of one [`Split`].
///
/// ```
/// use feedforward::data::Folds;
///
/// let folds = Folds::ordered(5, 2)?;
/// assert_eq!(folds.assignments(), [0, 0, 0, 1, 1]);
/// assert_eq!(folds.split(1)?.train(), [0, 1, 2]);
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folds {
    count: usize,
    assignments: Vec<usize>,
    /// Empty if each fold trains on all the other rows.
    splits: Vec<Split>,
}

impl Folds {
    /// Folds of consecutive rows, the larger ones first.
    ///
    /// # Errors
    /// If `count` is below 2 or above the number of rows.
    #[inline]
    pub fn ordered(rows: usize, count: usize) -> Result<Self> {
        check_count(rows, "rows", count)?;
        let (size, larger) = (rows / count, rows % count);
        let in_larger = larger * (size + 1);
        let fold = |row| if row < in_larger { row / (size + 1) } else { (row - larger) / size };
        Ok(Self { count, assignments: row_list(rows, fold)?, splits: Vec::new() })
    }

    /// Folds of rows drawn at random. It sees only their number, so if some may be
    /// [`copies`](super::copies) of others, use [`grouped`](Self::grouped).
    ///
    /// # Errors
    /// As [`ordered`](Self::ordered).
    #[inline]
    pub fn random(rows: usize, count: usize, seed: u64) -> Result<Self> {
        let mut folds = Self::ordered(rows, count)?;
        folds.assignments.shuffle(&mut Random::new(seed).generator);
        Ok(folds)
    }

    /// Random folds that each have the same number of a class's rows, to within one. A class with
    /// a single row is missing from the training part of the split that tests it.
    ///
    /// # Errors
    /// As [`ordered`](Self::ordered).
    pub fn stratified<L: Ord>(labels: &[L], count: usize, seed: u64) -> Result<Self> {
        check_count(labels.len(), "rows", count)?;
        let (rows, _) = shuffled_by_class(labels, &mut Random::new(seed));
        let mut assignments = vec![0; labels.len()];
        for (row, fold) in rows.into_iter().zip((0..count).cycle()) {
            assignments[row] = fold;
        }
        Ok(Self { count, assignments, splits: Vec::new() })
    }

    /// Random folds of whole groups, such as each patient's rows, or each row's
    /// [`copies`](super::copies).
    ///
    /// # Errors
    /// If `count` is below 2 or above the number of groups.
    pub fn grouped<G: Ord>(groups: &[G], count: usize, seed: u64) -> Result<Self> {
        let mut members = rows_by_class(groups);
        check_count(members.len(), "groups", count)?;
        members.shuffle(&mut Random::new(seed).generator);
        // The folds come out even if the large groups go first, each to the smallest fold so far.
        members.sort_by_key(|rows| Reverse(rows.len()));
        let mut smallest = BinaryHeap::from_iter((0..count).map(|fold| Reverse((0, fold))));
        let mut assignments = vec![0; groups.len()];
        for rows in members {
            let Reverse((size, fold)) = &mut *smallest.peek_mut().expect("two or more");
            rows.iter().for_each(|&row| assignments[row] = *fold);
            *size += rows.len();
        }
        Ok(Self { count, assignments, splits: Vec::new() })
    }

    /// Cuts the rows by their `times` into `count` + 1 periods. Each but the first is a fold, whose
    /// split trains only on the periods before it. Rows of one time stay together, and a row whose
    /// time is NaN is in no split.
    ///
    /// ```
    /// use feedforward::{data::Folds, prelude::*};
    ///
    /// let split = Folds::rolling(&array![2021., 2019., 2020.], 2)?.split(0)?;
    /// assert_eq!((split.train(), split.test()), (&[1][..], &[2][..]));
    /// # Ok::<(), feedforward::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `count` is below 2, or not below the number of different times.
    pub fn rolling<T: Float>(times: &ArrayRef1<T>, count: usize) -> Result<Self> {
        let (rows, cuts) = in_order_of_time(times);
        check_count(cuts.len(), "times after the first", count)?;
        let (mut starts, mut first_free) = (Vec::new(), 0);
        for later_folds in (0..count).rev() {
            let wanted = rows.len() - (later_folds + 1) * (rows.len() / (count + 1));
            let cut = cuts.partition_point(|&cut| cut < wanted);
            let cut = cut.clamp(first_free, cuts.len() - 1 - later_folds);
            starts.push(cuts[cut]);
            first_free = cut + 1;
        }
        starts.push(rows.len());
        let split = |period: &[usize]| {
            Split::new(times.len(), &rows[..period[0]], &rows[period[0]..period[1]])
        };
        Self::from_splits(starts.windows(2).map(split).collect::<Result<Vec<_>>>()?)
    }

    /// Your own splits, as from [`Split::new`]. They may test a row several times, or never.
    ///
    /// # Errors
    /// If there are none, or they are of different numbers of rows.
    pub fn from_splits(splits: impl IntoIterator<Item = Split>) -> Result<Self> {
        let splits = Vec::from_iter(splits);
        check::not_empty("splits", splits.len())?;
        let mut assignments = vec![splits.len(); splits[0].rows()];
        for (fold, split) in splits.iter().enumerate().rev() {
            split.check_rows(assignments.len())?;
            split.test().iter().for_each(|&row| assignments[row] = fold);
        }
        Ok(Self { count: splits.len(), assignments, splits })
    }

    /// The number of folds.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The first fold that tests each row, or [`count`](Self::count) if none does.
    pub fn assignments(&self) -> &[usize] {
        &self.assignments
    }

    /// The split that tests on one fold.
    ///
    /// # Errors
    /// If there is no such fold.
    #[inline]
    pub fn split(&self, fold: usize) -> Result<Split> {
        check::index("fold", fold, self.count)?;
        Ok(self.holding_out(fold))
    }

    /// Each fold's split, made when it is asked for.
    pub fn splits(&self) -> impl ExactSizeIterator<Item = Split> {
        (0..self.count).map(|fold| self.holding_out(fold))
    }

    #[inline]
    fn holding_out(&self, fold: usize) -> Split {
        let others_train = || Split::from_marks(self.assignments.iter().map(|&own| own == fold));
        self.splits.get(fold).cloned().unwrap_or_else(others_train)
    }
}

fn check_count(most: usize, what: &str, count: usize) -> Result<()> {
    if (2..=most).contains(&count) {
        return Ok(());
    }
    let wanted = format_args!("2 or more, and no more than the {most} {what}");
    Err(Error::setting("number of folds", count, wanted))
}
