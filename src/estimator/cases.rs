//! What counts as one observation, in a table whose rows repeat or have weights.
//!
//! A weight is a count of repeats, and repeats arise in two ways. Where the features take only a
//! few values, as six doses do, new rows will repeat the old ones too, so each repeat is an
//! observation of its own. Where rows could not match by chance, they are copies: they count as one
//! observation, and must never lie on both sides of a split.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::rows::{Examples, Rows};
use crate::check;
use crate::error::Result;
use crate::sorting::sort_by_key;

/// A column with more values than this is a measurement, on which rows do not match by chance.
const MOST_LEVELS: usize = 24;
/// Rows match by chance if their columns' values can be combined in no more than this many times
/// as many ways as occur.
const SPARSEST_DESIGN: f64 = 20.;
/// Repeats that make up this share of a table are too many to be copies.
const COMMON_SHARE: f64 = 1. / 4.;
/// The same for repeats whose targets differ.
const COMMON_SHARE_IF_VARIED: f64 = 1. / 16.;
/// Counts are divided into about this many cases at most; more would only cost time.
const MOST_PARTS: f64 = 5000.;
/// In place of a kind's unit: that it has none yet, and that each of its rows gets its own.
const NO_UNIT: u32 = u32::MAX;
const FRESH_UNITS: u32 = u32::MAX - 1;

/// A row that counts, or a part of one whose weight is a count.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    row: u32,
    /// The observation. Copies have the same one.
    pub unit: u32,
    /// What is held out as a whole: the user's group, or else the observation.
    pub group: u32,
    /// The same for observations with the same features, which are spread evenly over the folds;
    /// 0 for any other.
    pub cell: u32,
    pub weight: f32,
}

impl Case {
    pub fn row(&self) -> usize {
        self.row as usize
    }
}

/// The rows with the same features.
struct Repeats {
    first: u32,
    weight: f64,
    are_several: bool,
    varied: bool,
}

/// A case for each row whose weight is above 0.
pub fn each_row(rows: usize, weight: impl Fn(usize) -> f32) -> Result<Vec<Case>> {
    let case = |row| Case { row, unit: row, group: row, cell: 0, weight: weight(row as usize) };
    Ok(weighty(rows, &weight)?.into_iter().map(case).collect())
}

/// Of these many `rows`, those whose weight is above 0.
fn weighty(rows: usize, weight: &dyn Fn(usize) -> f32) -> Result<Vec<u32>> {
    check::index("number of rows", rows, i32::MAX as usize)?;
    Ok((0..rows as u32).filter(|&row| weight(row as usize) > 0.).collect())
}

/// The cases of `examples`, whose rows occur `counts` times and weigh `factor` times that.
/// Their weights have a mean of 1, and their units are numbered from 0 in the order of first use.
pub fn observed(
    examples: &Examples,
    counts: Option<&[f64]>,
    factor: &dyn Fn(usize) -> f64,
) -> Result<Vec<Case>> {
    let largest = counts.map_or(1., |counts| counts.iter().copied().fold(0., f64::max));
    let count = |row: usize| counts.map_or(1., |counts| counts[row]);
    let share = |row| count(row) / largest;
    let weight = |row| (share(row) * factor(row)) as f32;
    let rows = weighty(examples.x.dim().0, &weight)?;
    check::not_empty("rows with a weight above 0", rows.len())?;
    let (kinds, repeats) = repeats(examples, &rows, share);

    let whole = rows.iter().all(|&row| count(row as usize).fract() == 0.);
    let total: f64 = repeats.iter().map(|repeats| repeats.weight).sum();
    let is_repeated = |own: &Repeats| own.are_several || (whole && count(own.first as usize) > 1.);
    let designed = whole && repeats.iter().any(is_repeated) && is_design(examples.x, &repeats);
    let has_bags = !examples.x.bags().is_empty();
    let is_natural = |own: &Repeats| {
        let common = if own.varied { COMMON_SHARE_IF_VARIED } else { COMMON_SHARE };
        // New rows will have the same categories and words, so only equal targets betray a copy.
        is_repeated(own) && (designed || own.weight >= common * total || (has_bags && own.varied))
    };
    let part = (total / MOST_PARTS.max(rows.len() as f64)).max(f64::from(whole) / largest);

    let unit = |own| if is_natural(own) { FRESH_UNITS } else { NO_UNIT };
    let mut units = Vec::from_iter(repeats.iter().map(unit));
    drop(repeats);
    let (mut cases, mut next) = (Vec::with_capacity(rows.len()), 0);
    for (row, kind) in rows.into_iter().zip(kinds) {
        let (weight, unit) = (weight(row as usize), &mut units[kind as usize]);
        if *unit == FRESH_UNITS {
            let parts = (share(row as usize) / part).round().max(1.) as u32;
            let (weight, cell) = ((weight / parts as f32).max(f32::MIN_POSITIVE), kind + 1);
            let case = |unit| Case { row, unit, group: unit, cell, weight };
            cases.extend((next..next + parts).map(case));
            next += parts;
        } else {
            if *unit == NO_UNIT {
                (*unit, next) = (next, next + 1);
            }
            cases.push(Case { row, unit: *unit, group: *unit, cell: 0, weight });
        }
    }
    let mean = cases.iter().map(|case| f64::from(case.weight)).sum::<f64>() / cases.len() as f64;
    for case in &mut cases {
        case.weight = ((f64::from(case.weight) / mean) as f32).max(f32::MIN_POSITIVE);
    }
    Ok(cases)
}

/// One row for each observation.
pub fn distinct_rows(cases: &[Case]) -> Vec<usize> {
    let mut seen = vec![false; cases.iter().map(|case| case.unit as usize + 1).max().unwrap_or(0)];
    let firsts =
        cases.iter().filter(|case| !std::mem::replace(&mut seen[case.unit as usize], true));
    firsts.map(Case::row).collect()
}

/// Sorts the rows into kinds that have the same features. Returns each one's kind, and the kinds.
fn repeats(
    Examples { x, answers }: &Examples,
    rows: &[u32],
    weight: impl Fn(usize) -> f64,
) -> (Vec<u32>, Vec<Repeats>) {
    let mut values = vec![0.; x.dim().1];
    let mut hash = |&row: &u32| {
        let mut hasher = DefaultHasher::new();
        x.read(row as usize, &mut values);
        values.iter().for_each(|&value| hasher.write_u64(identity(value)));
        x.terms(row as usize, &mut |term| {
            (term.bag, term.index, identity(term.value)).hash(&mut hasher)
        });
        hasher.finish()
    };
    let mut order: Vec<(u64, usize)> = rows.iter().map(&mut hash).zip(0..).collect();
    order.sort_unstable();
    let mut kinds = vec![0; rows.len()];
    for run in order.chunk_by(|a, b| a.0 == b.0) {
        run.iter().for_each(|&(_, place)| kinds[place] = run[0].1 as u32);
    }
    drop(order);
    // Each row now has the place of the first of its kind, which is the first to get a number.
    let mut repeats = Vec::new();
    for (place, &row) in rows.iter().enumerate() {
        let (first, weight) = (kinds[place] as usize, weight(row as usize));
        if first == place {
            kinds[place] = repeats.len() as u32;
            repeats.push(Repeats { first: row, weight, are_several: false, varied: false });
        } else {
            kinds[place] = kinds[first];
            let own = &mut repeats[kinds[place] as usize];
            (own.weight, own.are_several) = (own.weight + weight, true);
            own.varied |= !answers.agree(row as usize, own.first as usize);
        }
    }
    (kinds, repeats)
}

/// Bits that are the same for all NaNs, and for both zeros.
fn identity(value: f64) -> u64 {
    if value.is_nan() { u64::MAX } else { (value + 0.).to_bits() }
}

/// Whether the distinct rows fill much of the grid that their columns' few values span.
fn is_design(x: &dyn Rows, repeats: &[Repeats]) -> bool {
    let rows = repeats.len() as f64;
    let mut entropy_left = (SPARSEST_DESIGN * rows).ln();
    let bags = x.bags();
    (0..x.dim().1).all(|column| {
        let bag = bags.iter().position(|bag| bag.column == column);
        let level = |own: &Repeats| {
            let mut level = identity(x.at(own.first as usize, column));
            if let Some(bag) = bag {
                x.terms(own.first as usize, &mut |term| {
                    level = if term.bag == bag { term.index.into() } else { level }
                });
            }
            level
        };
        let mut levels: Vec<_> = repeats.iter().map(level).collect();
        sort_by_key(&mut levels, |&level| level);
        let shares = levels.chunk_by(|a, b| a == b).map(|alike| alike.len() as f64 / rows);
        if shares.clone().count() > MOST_LEVELS && !bag.is_some_and(|bag| bags[bag].is_category) {
            return false;
        }
        entropy_left += shares.map(|share| share * share.ln()).sum::<f64>();
        entropy_left >= 0.
    })
}
