//! One column of a schema: its role, and how its cells were written in the training table.

use super::Role;
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub role: Role,
    pub reading: Reading,
}

/// The default is what format 1 recorded, which is nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// None if the table did not show it.
    pub mark: Option<Mark>,
    /// Empty for bare numbers.
    pub unit: Option<String>,
    pub day_first: Option<bool>,
    /// The seconds ahead of UTC, if all times gave the same.
    pub offset: Option<i32>,
    /// A number, or a date in days, outside these bounds is far from all that training saw. They
    /// are rounded, and so are no row's value.
    pub bounds: Option<(f64, f64)>,
    /// Whether no cell was missing.
    pub is_complete: bool,
    pub matching: Matching,
    /// The index and the hashes of each category whose text must not be saved.
    pub rare: Vec<(usize, Hashes)>,
}

/// The character before the decimals. The other one may group thousands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Point,
    Comma,
}

/// Which other spellings a category is found by.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Matching {
    #[default]
    Format1,
    Spelling,
    /// Also as `TRUE`, `yes` and `1` are one.
    YesOrNo,
}

/// Of a category's text, and of two keys that its other spellings share.
pub type Hashes = [u64; 3];

impl Field {
    pub(super) fn check_reading(&self) -> Result<()> {
        let Reading { offset, bounds, rare, .. } = &self.reading;
        let categories = if let Role::Categories(all) = &self.role { all.len() } else { 0 };
        let is_valid = offset.is_none_or(|seconds| seconds.unsigned_abs() < 26 * 3600)
            && bounds.is_none_or(|(low, high)| low < high)
            && rare.is_sorted_by(|a, b| a.0 < b.0)
            && rare.last().is_none_or(|&(index, _)| index < categories);
        let message = || format!("the time zone, bounds or hashes of {:?} are invalid", self.name);
        is_valid.then_some(()).ok_or_else(|| Error::Malformed(message()))
    }

    /// Those of each of its categories, if it has any.
    #[cfg(feature = "csv")]
    pub fn hashes(&self) -> impl Iterator<Item = Hashes> {
        let names = if let Role::Categories(names) = &self.role { &names[..] } else { &[] };
        let mut rare = self.reading.rare.iter().peekable();
        names.iter().enumerate().map(move |(code, name)| {
            let saved = rare.next_if(|(rare, _)| *rare == code);
            saved.map_or_else(|| self.reading.matching.hashes(name), |&(_, hashes)| hashes)
        })
    }

    /// With rare categories named by their hashes.
    #[inline]
    pub fn concealed(&self) -> Self {
        let mut field = self.clone();
        if let Role::Categories(names) = &mut field.role {
            for &(index, hashes) in &self.reading.rare {
                names[index] = concealed_name(hashes);
            }
        }
        field
    }
}

fn concealed_name([of_text, ..]: Hashes) -> String {
    format!("#{of_text:016x}")
}
