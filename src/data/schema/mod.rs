//! What a model remembers of the table that it was fitted to.
//!
//! `learn` decides each column's role and how it is written, once. `read` turns any table's cells
//! into [`Encoded`] rows by that, and `row` does so for one row of named values.

#[cfg_attr(not(feature = "csv"), allow(dead_code, reason = "only tables are encoded"))]
pub(crate) mod encoded;
mod field;
#[cfg(feature = "csv")]
mod learn;
#[cfg(feature = "csv")]
mod read;
#[cfg(feature = "csv")]
mod report;
mod role;
#[cfg(feature = "csv")]
mod row;

use std::collections::HashSet;
use std::fmt;
use std::sync::OnceLock;

#[cfg(feature = "csv")]
pub(crate) use encoded::{Encoded, MISSING, UNSEEN, WORD_BUCKETS};
pub(crate) use field::{Field, Hashes, Mark, Matching, Reading};
#[cfg(feature = "csv")]
pub(super) use read::Index;
#[cfg(feature = "csv")]
pub use report::{Finding, Report, Surprise};
pub use role::{DatePart, LeftOut, Role};
#[cfg(feature = "csv")]
pub use row::Value;

use self::encoded::Span;
use crate::check;
use crate::error::{Error, Result};

/// The most distinct words that are read from one cell.
const MAX_WORDS: usize = 2048;

/// The columns of a training table, what a model does with each, and how its cells were written.
#[derive(Clone)]
pub struct Schema {
    /// Whether the names come from a header, and are not just the columns' positions.
    pub(crate) named: bool,
    pub(crate) separator: Option<char>,
    /// The words that the user gave for a missing value, in place of the usual ones.
    pub(crate) missing: Option<Vec<String>>,
    /// Distinct names, exactly one target and at least one that is read.
    pub(crate) fields: Vec<Field>,
    /// These are made from the rest when they are first needed.
    layout: OnceLock<Vec<Span>>,
    #[cfg(feature = "csv")]
    index: OnceLock<Index>,
}

impl Schema {
    #[inline]
    pub(crate) fn new(
        named: bool,
        separator: Option<char>,
        missing: Option<Vec<String>>,
        fields: Vec<Field>,
    ) -> Result<Self> {
        check_distinct("column name", fields.iter().map(|field| &field.name))?;
        for (index, field) in fields.iter().enumerate() {
            check_role(&field.role, &fields[..index])?;
            field.check_reading()?;
        }
        let count = |test: fn(&Role) -> bool| fields.iter().filter(|f| test(&f.role)).count();
        check::count("target columns", count(|role| *role == Role::Target), 1)?;
        check::not_empty("input columns", count(Role::is_read))?;
        Ok(Self {
            named,
            separator,
            missing,
            fields,
            layout: OnceLock::new(),
            #[cfg(feature = "csv")]
            index: OnceLock::new(),
        })
    }

    /// Every column's name and role, in the training table's order.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = (&str, &Role)> {
        self.fields.iter().map(|field| (field.name.as_str(), &field.role))
    }

    /// The name of the column that is predicted.
    pub fn target(&self) -> &str {
        self.columns().find(|(_, role)| **role == Role::Target).expect("checked by `new`").0
    }

    /// The columns that the model does not read, and why.
    pub fn left_out(&self) -> impl Iterator<Item = (&str, LeftOut)> {
        self.columns().filter_map(|(name, role)| match role {
            Role::LeftOut(reason) => Some((name, *reason)),
            _ => None,
        })
    }

    /// The number of columns in the matrix of `encode`.
    pub fn inputs(&self) -> usize {
        self.columns().map(|(_, role)| role.inputs()).sum()
    }

    /// A name for each of those: the table column's, `column=category` or `column: hour`.
    #[inline]
    pub fn input_names(&self) -> Vec<String> {
        let name = |Field { name, role, .. }: &Field, input: usize| match role {
            Role::Categories(all) => format!("{name}={}", all[input]),
            Role::Date(parts) => match parts[input] {
                part @ DatePart::Since(other) => {
                    format!("{name}: {part} {}", self.fields[other].name)
                }
                part => format!("{name}: {part}"),
            },
            _ => name.to_owned(),
        };
        let inputs =
            self.fields.iter().flat_map(|f| (0..f.role.inputs()).map(move |input| (f, input)));
        inputs.map(|(field, input)| name(field, input)).collect()
    }

    /// As it is after saving: with rare categories named by their hashes.
    #[inline]
    pub(crate) fn concealed(&self) -> Self {
        Self { fields: self.fields.iter().map(Field::concealed).collect(), ..self.clone() }
    }
}

#[inline]
fn check_role(role: &Role, earlier: &[Field]) -> Result<()> {
    let is_date =
        |index: usize| matches!(earlier.get(index), Some(Field { role: Role::Date(_), .. }));
    match role {
        Role::Categories(categories) => {
            check::not_empty("categories", categories.len())?;
            check_distinct("category", categories.iter())
        }
        Role::Date(parts)
            if parts
                .iter()
                .any(|part| matches!(*part, DatePart::Since(other) if !is_date(other))) =>
        {
            Err(Error::Incompatible("a gap is not measured from an earlier column of dates".into()))
        }
        Role::Date(parts) => check::not_empty("parts of a date", parts.len()),
        Role::Words(most) if !(1..=MAX_WORDS).contains(most) => {
            Err(Error::setting("number of words", most, format_args!("1 to {MAX_WORDS}")))
        }
        _ => Ok(()),
    }
}

fn check_distinct<'a>(what: &str, mut names: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut seen = HashSet::new();
    names.find(|&name| !seen.insert(name)).map_or(Ok(()), |name| {
        Err(Error::Incompatible(format!("the {what} {name:?} is listed twice")))
    })
}

/// A schema equals itself after saving, when rare categories have lost their names.
impl PartialEq for Schema {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (self.named, self.separator, &self.missing)
            == (other.named, other.separator, &other.missing)
            && self.concealed().fields == other.concealed().fields
    }
}

impl fmt::Debug for Schema {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Schema")
            .field("columns", &Vec::from_iter(self.columns()))
            .finish_non_exhaustive()
    }
}

impl fmt::Display for Schema {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let width = self.columns().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(40);
        for (index, Field { name, role, reading }) in self.fields.iter().enumerate() {
            write!(f, "{}{name:width$}  {role}", if index == 0 { "" } else { "\n" })?;
            if let Some(unit) = reading.unit.as_ref().filter(|unit| !unit.is_empty()) {
                write!(f, ", in {unit}")?;
            }
            if reading.mark == Some(Mark::Comma) {
                f.write_str(", with a decimal comma")?;
            }
            if let Some(day_first) = reading.day_first {
                write!(f, ", {} first", if day_first { "day" } else { "month" })?;
            }
        }
        Ok(())
    }
}
