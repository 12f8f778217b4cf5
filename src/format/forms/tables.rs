//! Serde for schemas and scalers.

use super::declare::{unversioned, versioned};
use super::{Form, v1::tables as v1, v2::tables as v2};
use crate::data::StandardScaler;
use crate::data::schema::{DatePart, Field, Hashes, LeftOut, Reading, Role, Schema};
use crate::error::{Error, Result};

unversioned!(Role: v2::Role);
unversioned!(LeftOut: v2::LeftOut);
unversioned!(DatePart: v2::DatePart);
versioned!(Schema: v1::Schema => v2::Schema);
versioned!(StandardScaler: v1::StandardScaler);

impl From<v1::Schema> for v2::Schema {
    #[inline]
    fn from(v1::Schema { version, named, columns }: v1::Schema) -> Self {
        let field = |(name, role)| Field { name, role, reading: Reading::default() };
        let columns = Form::of(&Vec::from_iter(columns.into_iter().map(field)));
        // Format 1 knew no words for a missing value, and left them all to each new table.
        let missing = Some(Vec::new());
        Self {
            version,
            named,
            separator: None,
            missing,
            columns: columns.expect("any field has a form"),
        }
    }
}

impl Form<Schema> for v2::Schema {
    #[inline]
    fn of(schema: &Schema) -> Result<Self> {
        let Schema { named, separator, missing, fields, .. } = schema.concealed();
        Ok(Self {
            version: Default::default(),
            named,
            separator,
            missing,
            columns: Form::of(&fields)?,
        })
    }

    #[inline]
    fn into_live(self) -> Result<Schema> {
        Schema::new(self.named, self.separator, self.missing, self.columns.into_live()?)
    }
}

/// In hexadecimal, since many readers of JSON would round numbers of 64 bits.
impl Form<Hashes> for String {
    #[inline]
    fn of(hashes: &Hashes) -> Result<Self> {
        Ok(hashes.map(|hash| format!("{hash:016x}")).concat())
    }

    #[inline]
    fn into_live(self) -> Result<Hashes> {
        let hash =
            |index: usize| u64::from_str_radix(self.get(16 * index..16 * (index + 1))?, 16).ok();
        match [0, 1, 2].map(hash) {
            [Some(first), Some(second), Some(third)] if self.len() == 48 => {
                Ok([first, second, third])
            }
            _ => Err(Error::Malformed("a category's hashes are not 48 hexadecimal digits".into())),
        }
    }
}

impl Form<i32> for i64 {
    #[inline]
    fn of(&seconds: &i32) -> Result<Self> {
        Ok(seconds.into())
    }

    #[inline]
    fn into_live(self) -> Result<i32> {
        Ok(self.try_into().unwrap_or(i32::MAX))
    }
}

impl Form<StandardScaler> for v1::StandardScaler {
    #[inline]
    fn of(scaler: &StandardScaler) -> Result<Self> {
        let (means, scales) = (scaler.means().to_vec(), scaler.scales().to_vec());
        Ok(Self { version: Default::default(), means, scales })
    }

    #[inline]
    fn into_live(self) -> Result<StandardScaler> {
        StandardScaler::checked(self.means, self.scales)
    }
}
