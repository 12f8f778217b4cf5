//! What a model does with a column.

use std::fmt;

/// The most categories of a column that get an input each in a dense matrix.
pub const MAX_INDICATORS: usize = 100;

/// What a model does with a column.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Predicts it.
    Target,
    /// Takes it as one input, which is NaN where the cell is missing.
    Number,
    /// Tells these categories apart. The 100 commonest come first.
    ///
    /// Once a model has been saved, a category that fewer than ten training rows share is named
    /// `#` and its hash. The model still knows it when it meets it.
    Categories(Vec<String>),
    /// Does not read it.
    LeftOut(LeftOut),
    /// Takes these numbers from each date or time.
    Date(Vec<DatePart>),
    /// Reads free text as hashed words, up to this many distinct ones in a cell.
    Words(usize),
}

/// Why a model does not read a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LeftOut {
    /// It names or counts the rows.
    Identifier,
    /// It holds sentences, and the model was saved in format 1, which had no use for them.
    FreeText,
    /// Every row has the same value.
    Constant,
    /// Every cell is missing.
    Empty,
    /// The user asked for that.
    Ignored,
}

/// A number that is taken from a date or a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DatePart {
    /// The days since 1970 began.
    Time,
    /// From 0 up to 24.
    Hour,
    /// The sine of the time of day, as a share of a turn.
    DaySine,
    /// Its cosine.
    DayCosine,
    /// From 0 for Monday to 6.
    Weekday,
    /// 1 on Saturday and Sunday, and otherwise 0.
    Weekend,
    /// The sine of the day of the year, as a share of a turn.
    YearSine,
    /// Its cosine.
    YearCosine,
    /// The days since the date in an earlier column, which has this index in the schema.
    Since(usize),
}

impl Role {
    /// The number of inputs that the column has in the matrix of `Schema::encode`.
    pub fn inputs(&self) -> usize {
        match self {
            Self::Number => 1,
            Self::Categories(categories) => categories.len().min(MAX_INDICATORS),
            Self::Date(parts) => parts.len(),
            Self::Target | Self::LeftOut(_) | Self::Words(_) => 0,
        }
    }

    /// Whether a model needs the column to predict.
    #[inline]
    pub fn is_read(&self) -> bool {
        !matches!(self, Self::Target | Self::LeftOut(_))
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Target => f.write_str("target"),
            Self::Number => f.write_str("number"),
            Self::Categories(one) if one.len() == 1 => f.write_str("1 category"),
            Self::Categories(all) => write!(f, "{} categories", all.len()),
            Self::Date(parts) if parts.contains(&DatePart::Time) => f.write_str("date"),
            Self::Date(_) => f.write_str("time of day"),
            Self::Words(_) => f.write_str("free text"),
            Self::LeftOut(reason) => write!(f, "left out: {reason}"),
        }
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Identifier => "it identifies rows",
            Self::FreeText => "free text",
            Self::Constant => "the same in every row",
            Self::Empty => "empty",
            Self::Ignored => "ignored on request",
        })
    }
}

impl fmt::Display for DatePart {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Time => "days since 1970",
            Self::Hour => "hour",
            Self::DaySine => "sine of the time of day",
            Self::DayCosine => "cosine of the time of day",
            Self::Weekday => "weekday",
            Self::Weekend => "weekend",
            Self::YearSine => "sine of the day of the year",
            Self::YearCosine => "cosine of the day of the year",
            Self::Since(_) => "days since",
        })
    }
}
