//! One row from named values, as a service gets them.

use std::borrow::Cow;
use std::fmt;

use ndarray::Array2;
use serde::de::{self, Deserialize, Deserializer, Visitor};

use super::read::Encoder;
use super::{Encoded, Field, Role, Schema};
use crate::data::cell::{Missing, Problem, quoted, read_number};
use crate::data::table::{Notation, list};
use crate::error::{Error, Result};

/// One cell of a row. Numbers, text, `bool` and `Option`s of them convert into it, and it
/// deserializes from any such value of JSON, so that an object reads as a map of them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// As `null`.
    Missing,
    /// In the column's unit, and a percentage as a share. NaN is missing.
    Number(f64),
    /// Read as a cell of the training table would be.
    Text(Cow<'a, str>),
}

impl Schema {
    /// As [`encode`](Self::encode), for one row of names and values in any order.
    ///
    /// ```
    /// use feedforward::data::{Schema, Table, Value};
    /// use feedforward::prelude::*;
    ///
    /// let schema = Schema::learn(&Table::parse("wood,size,y\noak,1,5\nfir,3,7\noak,2,9\n")?, "y")?;
    /// let row = [("size", Value::from(2.5)), ("wood", "oak".into())];
    /// assert_eq!(schema.encode_row(row)?, array![[0., 1., 2.5]]);
    /// # Ok::<(), feedforward::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a column that the model reads is not named once, or its value cannot be of its kind.
    pub fn encode_row<'a>(
        &self,
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Value<'a>>)>,
    ) -> Result<Array2<f64>> {
        self.dense(&self.read_row(pairs)?, self.inputs())
    }

    pub(crate) fn read_row<'a>(
        &self,
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Value<'a>>)>,
    ) -> Result<Encoded> {
        let (mut encoder, mut waiting) = (Encoder::new(self), Vec::new());
        encoder.rows.numbers.reserve(2 * self.fields.len());
        let read_from =
            |first| (first..self.fields.len()).filter(|&at| self.fields[at].role.is_read());
        let (mut due, mut next) = (read_from(0).next(), 0);
        for (name, value) in pairs {
            let name = name.as_ref();
            // Names often come in the table's order, and then need no hashing and no waiting.
            let expected = self.fields.get(next).filter(|field| field.name == name).map(|_| next);
            let Some(field) = expected.or_else(|| self.index().names.name(name)) else { continue };
            next = field + 1;
            if due == Some(field) && waiting.is_empty() {
                self.push_value(&mut encoder, field, &value.into())?;
                due = read_from(next).next();
            } else if self.fields[field].role.is_read() {
                waiting.resize(self.fields.len(), None);
                if due.is_none_or(|due| field < due)
                    || waiting[field].replace(value.into()).is_some()
                {
                    return Err(Error::Incompatible(format!(
                        "the row names {} twice",
                        quoted(name)
                    )));
                }
            }
        }
        if let Some(due) = due {
            self.push_waiting(&mut encoder, &Vec::from_iter(read_from(due)), &waiting)?;
        }
        Ok(Encoded { rows: 1, ..encoder.rows })
    }

    /// Takes these `fields` from `waiting`, which is empty or has a place for every field.
    fn push_waiting(
        &self,
        encoder: &mut Encoder,
        fields: &[usize],
        waiting: &[Option<Value>],
    ) -> Result<()> {
        let value = |field: usize| waiting.get(field)?.as_ref();
        for &field in fields {
            let Some(value) = value(field) else {
                let absent = fields.iter().filter(|&&field| value(field).is_none());
                let names = Vec::from_iter(absent.map(|&field| &*self.fields[field].name));
                return Err(Error::Incompatible(format!(
                    "the row lacks {}: give a missing value as Value::Missing or null",
                    list(names.into_iter())
                )));
            };
            self.push_value(encoder, field, value)?;
        }
        Ok(())
    }

    #[inline]
    fn push_value(&self, encoder: &mut Encoder, field: usize, value: &Value) -> Result<()> {
        let Field { name, role, .. } = &self.fields[field];
        // Most values are numbers for columns of numbers, which need no reading.
        if let (Role::Number, &Value::Number(number)) = (role, value)
            && !number.is_infinite()
        {
            let is_stand_in = self.missing.is_some() && self.index().missing.has_number(number);
            encoder.rows.numbers.push(if is_stand_in { f64::NAN } else { number });
            return Ok(());
        }
        self.push_as_cell(encoder, field, value).map_err(|problem| {
            Error::Incompatible(format!("found {value} in {}, {problem}", quoted(name)))
        })
    }

    fn push_as_cell(
        &self,
        encoder: &mut Encoder,
        field: usize,
        value: &Value,
    ) -> Result<(), Problem> {
        let Field { role, reading, .. } = &self.fields[field];
        let unit = reading.unit.as_deref().unwrap_or("");
        let missing = [&Missing::default(), &self.index().missing];
        let mut notation = Notation { missing, mark: reading.mark, unit, day_first: None };
        let cell = match value {
            Value::Number(number) if number.is_infinite() => {
                return Err("wanted a finite number".into());
            }
            Value::Number(number) if !number.is_nan() => number.to_string().into(),
            Value::Number(_) | Value::Missing => Cow::from(""),
            Value::Text(text) => text.trim().into(),
        };
        // As in a table, what the cell itself shows comes before what training did.
        match role {
            Role::Number if read_number(&cell, None).is_ok() => notation.mark = None,
            Role::Date(_) if reading.day_first.is_some() && notation.moment(&cell).is_err() => {
                notation.day_first = reading.order_for(&cell)
            }
            _ => {}
        }
        encoder.push(field, &cell, &notation).map(drop)
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("nothing"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => f.write_str(&quoted(text)),
        }
    }
}

macro_rules! conversions {
    ($($from:ty => $convert:expr,)*) => {$(
        impl<'a> From<$from> for Value<'a> {
            #[inline]
            fn from(value: $from) -> Self {
                ($convert)(value)
            }
        }
    )*};
}

conversions! {
    f64 => Self::Number,
    f32 => |number: f32| Self::Number(number.into()),
    u32 => |whole: u32| Self::Number(whole.into()),
    i32 => |whole: i32| Self::Number(whole.into()),
    // A long code must keep all its digits.
    i64 => |whole: i64| i32::try_from(whole).map_or_else(|_| whole.to_string().into(), Self::from),
    u64 => |whole: u64| u32::try_from(whole).map_or_else(|_| whole.to_string().into(), Self::from),
    usize => |whole| Self::from(whole as u64),
    bool => |truth| if truth { "true" } else { "false" }.into(),
    &'a str => |text| Self::Text(Cow::Borrowed(text)),
    &'a String => |text: &'a String| text.as_str().into(),
    String => |text| Self::Text(Cow::Owned(text)),
    &'a Value<'_> => |value: &'a Value| match value {
        Value::Missing => Self::Missing,
        Value::Number(number) => Self::Number(*number),
        Value::Text(text) => Self::Text(Cow::Borrowed(text)),
    },
}

impl<'a, V: Into<Value<'a>>> From<Option<V>> for Value<'a> {
    fn from(value: Option<V>) -> Self {
        value.map_or(Self::Missing, V::into)
    }
}

impl<'de> Deserialize<'de> for Value<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl Visitor<'_> for AnyValue {
    type Value = Value<'static>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, text, true, false or null")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        Ok(Value::Missing)
    }

    fn visit_bool<E: de::Error>(self, truth: bool) -> Result<Self::Value, E> {
        Ok(truth.into())
    }

    fn visit_i64<E: de::Error>(self, whole: i64) -> Result<Self::Value, E> {
        Ok(whole.into())
    }

    fn visit_u64<E: de::Error>(self, whole: u64) -> Result<Self::Value, E> {
        Ok(whole.into())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Self::Value, E> {
        Ok(number.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(text.to_owned().into())
    }
}
