//! Rows to train on and rows to test on.

use ndarray::{Array, ArrayRef, ArrayRef1, Axis, RemoveAxis};
use rand::seq::SliceRandom;

use super::encode::index_labels;
use super::groups::in_order_of_time;
use crate::check;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::random::Random;
use crate::sorting::sort_by_key;

/// A division of row numbers into a training part and a test part.
///
/// The test part has ⌈share · rows⌉ rows, as in scikit-learn, or as near to that as groups and times
/// allow. Both parts keep the rows' order.
///
/// Hold rows out as the model will meet them: [`grouped`](Self::grouped) if several are of one
/// customer or are [`copies`](super::copies), and [`latest`](Self::latest) if it is to forecast.
///
/// ```
/// use feedforward::{data::Split, prelude::*};
///
/// let (x, labels) = (array![[1.], [2.], [3.], [4.]], ["a", "a", "b", "b"]);
/// let split = Split::stratified(&labels, 0.5, 7)?;
/// let (x_train, x_test) = split.arrays(&x)?;
/// let (labels_train, labels_test) = split.lists(&labels)?;
/// assert_eq!((x_train.nrows(), x_test.nrows()), (2, 2));
/// assert_eq!((labels_train, labels_test), (vec!["a", "b"], vec!["a", "b"]));
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    rows: usize,
    train: Vec<usize>,
    test: Vec<usize>,
}

impl Split {
    /// Your own division of `rows` rows, which may leave some in neither part.
    ///
    /// # Errors
    /// If a part is empty, or a row is listed twice or is not below `rows`.
    #[inline]
    pub fn new(rows: usize, train: &[usize], test: &[usize]) -> Result<Self> {
        check::not_empty("rows to train on", train.len())?;
        check::not_empty("rows to test on", test.len())?;
        let mut is_listed = row_list(rows, |_| false)?;
        for &row in train.iter().chain(test) {
            check::index("row", row, rows)?;
            if std::mem::replace(&mut is_listed[row], true) {
                return Err(Error::Incompatible(format!("row {row} is listed twice in the split")));
            }
        }
        let (mut train, mut test) = (train.to_vec(), test.to_vec());
        train.sort_unstable();
        test.sort_unstable();
        Ok(Self { rows, train, test })
    }

    /// Holds out rows at random. It sees only their number, so if some may be
    /// [`copies`](super::copies) of others, use [`grouped`](Self::grouped).
    ///
    /// # Errors
    /// If `test_share` is not between 0 and 1, or leaves no row to train on.
    #[inline]
    pub fn random(rows: usize, test_share: f64, seed: u64) -> Result<Self> {
        let mut held_out = last_rows(rows, test_share)?;
        held_out.shuffle(&mut Random::new(seed).generator);
        Ok(Self::from_marks(held_out.into_iter()))
    }

    /// Holds out the last rows, as a time series in order needs.
    ///
    /// # Errors
    /// As [`random`](Self::random).
    #[inline]
    pub fn ordered(rows: usize, test_share: f64) -> Result<Self> {
        Ok(Self::from_marks(last_rows(rows, test_share)?.into_iter()))
    }

    /// Holds out the same share of each class, to within a row. Every class keeps a row to train
    /// on, even if that makes the test part smaller.
    ///
    /// # Errors
    /// As [`random`](Self::random), and if no class has two rows.
    pub fn stratified<L: Ord>(labels: &[L], test_share: f64, seed: u64) -> Result<Self> {
        let wanted = test_rows(labels.len(), test_share)?;
        let mut random = Random::new(seed);
        let (rows, sizes) = shuffled_by_class(labels, &mut random);
        let (mut held_out, mut start) = (vec![false; labels.len()], 0);
        for (size, quota) in sizes.iter().zip(apportion(wanted, &sizes, &mut random)) {
            rows[start..start + quota].iter().for_each(|&row| held_out[row] = true);
            start += size;
        }
        let split = Self::from_marks(held_out.into_iter());
        check::not_empty("class with a second row to hold out", split.test.len())?;
        Ok(split)
    }

    /// Holds out whole groups at random, so that no group has rows in both parts.
    ///
    /// # Errors
    /// As [`random`](Self::random), and if there is only one group.
    pub fn grouped<G: Ord>(groups: &[G], test_share: f64, seed: u64) -> Result<Self> {
        let wanted = test_rows(groups.len(), test_share)?;
        let mut members = rows_by_class(groups);
        if members.len() < 2 {
            return Err(Error::setting("number of groups", members.len(), "2 or more"));
        }
        members.shuffle(&mut Random::new(seed).generator);
        let (mut test, mut train) = (Vec::new(), Vec::new());
        for rows in &members {
            let comes_nearer = 2 * test.len() + rows.len() <= 2 * wanted;
            let leaves_some = test.len() + rows.len() < groups.len();
            if comes_nearer && leaves_some { test.extend(rows) } else { train.extend(rows) }
        }
        if test.is_empty() {
            test = members.into_iter().min_by_key(Vec::len).expect("two or more");
            train.retain(|row| test.binary_search(row).is_err());
        }
        Self::new(groups.len(), &train, &test)
    }

    /// Holds out the rows with the latest `times`, in whatever order they stand. Rows of one time
    /// stay together, and a row whose time is NaN is in neither part.
    ///
    /// # Errors
    /// As [`random`](Self::random), and if all times are the same.
    pub fn latest<T: Float>(times: &ArrayRef1<T>, test_share: f64) -> Result<Self> {
        let (rows, cuts) = in_order_of_time(times);
        let wanted = rows.len() - test_rows(rows.len(), test_share)?;
        let cut = cuts.into_iter().min_by_key(|cut| cut.abs_diff(wanted));
        let cut = cut.ok_or_else(|| Error::setting("number of different times", 1, "2 or more"))?;
        Self::new(times.len(), &rows[..cut], &rows[cut..])
    }

    pub(super) fn from_marks(held_out: impl Iterator<Item = bool>) -> Self {
        let (mut train, mut test) = (Vec::with_capacity(held_out.size_hint().0), Vec::new());
        for (row, held_out) in held_out.enumerate() {
            if held_out { test.push(row) } else { train.push(row) }
        }
        Self { rows: train.len() + test.len(), train, test }
    }

    /// The number of rows that were split.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The numbers of the training rows, in rising order.
    pub fn train(&self) -> &[usize] {
        &self.train
    }

    /// The numbers of the test rows, in rising order.
    pub fn test(&self) -> &[usize] {
        &self.test
    }

    /// Copies of the training rows and of the test rows of an array.
    ///
    /// # Errors
    /// If it has another number of rows than was split.
    pub fn arrays<A: Clone, D: RemoveAxis>(
        &self,
        values: &ArrayRef<A, D>,
    ) -> Result<(Array<A, D>, Array<A, D>)> {
        self.check_rows(values.shape().first().copied().unwrap_or(0))?;
        Ok((select_rows(values, &self.train), select_rows(values, &self.test)))
    }

    /// Copies of the training items and of the test items of a list, such as labels.
    ///
    /// # Errors
    /// If it has another number of rows than was split.
    pub fn lists<A: Clone>(&self, values: &[A]) -> Result<(Vec<A>, Vec<A>)> {
        self.check_rows(values.len())?;
        let select = |rows: &[usize]| rows.iter().map(|&row| values[row].clone()).collect();
        Ok((select(&self.train), select(&self.test)))
    }

    pub(super) fn check_rows(&self, rows: usize) -> Result<()> {
        check::count("rows to split", rows, self.rows)
    }
}

/// `select`, which is several times slower on short rows than copying slices.
fn select_rows<A: Clone, D: RemoveAxis>(values: &ArrayRef<A, D>, rows: &[usize]) -> Array<A, D> {
    let Some(flat) = values.as_slice() else { return values.select(Axis(0), rows) };
    let (mut shape, width) = (values.raw_dim(), flat.len() / values.len_of(Axis(0)));
    shape[0] = rows.len();
    let mut selected = Vec::with_capacity(rows.len() * width);
    for &row in rows {
        selected.extend_from_slice(&flat[row * width..][..width]);
    }
    Array::from_shape_vec(shape, selected).expect("as many rows as the shape has")
}

fn test_rows(rows: usize, share: f64) -> Result<usize> {
    check::not_empty("rows of data", rows)?;
    check::open_fraction("test share", share)?;
    let count = (share * rows as f64).ceil() as usize;
    if count >= rows {
        let wanted = format_args!("one that leaves some of the {rows} rows to train on");
        return Err(Error::setting("test share", share, wanted));
    }
    Ok(count)
}

/// A mark for each row, set for the last `share` of them.
#[inline]
fn last_rows(rows: usize, share: f64) -> Result<Vec<bool>> {
    let first = rows - test_rows(rows, share)?;
    row_list(rows, |row| row >= first)
}

/// A value for each row, unless `rows` is more than memory holds.
pub(super) fn row_list<A>(rows: usize, value: impl FnMut(usize) -> A) -> Result<Vec<A>> {
    let mut list = Vec::new();
    // What is made from the list takes a `usize` a row, so that is the size to try.
    Vec::<usize>::new()
        .try_reserve_exact(rows)
        .and_then(|()| list.try_reserve_exact(rows))
        .map_err(|_| Error::TooLarge(format!("a list of {rows} rows")))?;
    list.extend((0..rows).map(value));
    Ok(list)
}

pub(super) fn rows_by_class<L: Ord>(labels: &[L]) -> Vec<Vec<usize>> {
    let (classes, indices) = index_labels(labels);
    let mut members = vec![Vec::new(); classes.len()];
    for (row, class) in indices.into_iter().enumerate() {
        members[class].push(row);
    }
    members
}

/// The row numbers class by class, in random order within each, and the classes' sizes.
pub(super) fn shuffled_by_class<L: Ord>(
    labels: &[L],
    random: &mut Random,
) -> (Vec<usize>, Vec<usize>) {
    let mut members = rows_by_class(labels);
    members.iter_mut().for_each(|rows| rows.shuffle(&mut random.generator));
    (members.concat(), members.iter().map(Vec::len).collect())
}

/// Shares `total` among classes in proportion to their `sizes`, by largest remainder with ties
/// drawn at random. No class gets its whole size.
#[inline]
fn apportion(total: usize, sizes: &[usize], random: &mut Random) -> Vec<usize> {
    let rows = sizes.iter().sum::<usize>() as u128;
    let exact = |class: usize| sizes[class] as u128 * total as u128;
    let mut quotas: Vec<_> = (0..sizes.len()).map(|class| (exact(class) / rows) as usize).collect();
    let mut open: Vec<_> = (0..sizes.len()).filter(|&c| quotas[c] + 1 < sizes[c]).collect();
    open.shuffle(&mut random.generator);
    sort_by_key(&mut open, |&class| std::cmp::Reverse((exact(class) % rows) as u64));
    open.truncate(total - quotas.iter().sum::<usize>());
    for class in open {
        quotas[class] += 1;
    }
    quotas
}
