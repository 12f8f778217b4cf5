//! What the text of one cell means, once it is known how its column is written.

mod date;
mod lookup;
mod missing;
mod number;
mod spelling;
mod words;

pub(crate) use super::schema::Mark;
pub(crate) use date::{Moment, date_orders, read_date};
pub(crate) use lookup::Lookup;
pub(crate) use missing::Missing;
pub(crate) use number::{Number, is_number, parse_number, read_number};
#[cfg(feature = "onnx")]
pub(crate) use spelling::{MURMUR_FACTOR, MURMUR_SEEDS};
pub(crate) use spelling::{caseless_key, exact_hash, hash, loose_key, name_key, truth, usual_key};
pub(crate) use words::{word_buckets, word_count};

/// What is wrong with a cell. It completes the sentence "found this in that column, …".
pub(crate) type Problem = String;

/// The start of a user's text, in quotes and with control characters escaped.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
