//! Taking different spellings of one category for the same.

use std::cmp::Reverse;

use foldhash::{HashMap, HashMapExt};
use unicode_normalization::UnicodeNormalization;

use super::column::Counts;
use super::kind::Values;
use super::{Column, Kind, Table};
use crate::Result;

/// What spellings of one value share: they may differ in Unicode form, in spacing, by a full stop
/// at the end, and in case.
pub fn folded(text: &str) -> String {
    let spaced = normalized(text).split_whitespace().collect::<Vec<_>>().join(" ");
    let text = spaced
        .strip_suffix('.')
        .filter(|rest| rest.ends_with(char::is_alphabetic))
        .unwrap_or(&spaced);
    if case_matters(text) { text.to_owned() } else { text.to_lowercase() }
}

/// One form for text that Unicode can write in several, such as `é`.
pub fn normalized(text: &str) -> String {
    if text.is_ascii() { text.to_owned() } else { text.nfkc().collect() }
}

/// As in single letters, units such as `mW`, and genotypes such as `Aa`.
fn case_matters(text: &str) -> bool {
    let letters: Vec<_> = text.chars().take(5).collect();
    let is_pair = |pair: &[char]| matches!(pair, [a, b] if a.eq_ignore_ascii_case(b));
    match letters[..] {
        [_] => true,
        [first, second] if first.is_lowercase() && second.is_uppercase() => true,
        _ => letters.chunks(2).all(is_pair),
    }
}

impl Column {
    /// For each spelling in `counts`, the commonest one with the same `key`; and its count.
    pub(super) fn usual_spellings<'a>(
        &self,
        counts: Counts<'a>,
        key: impl Fn(&str) -> String,
    ) -> HashMap<&'a str, (&'a str, usize)> {
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_unstable_by_key(|&(spelling, count)| (Reverse(count), spelling));
        let mut usual = HashMap::new();
        let with_usual = |(spelling, count)| {
            let key = if self.kind == Some(Kind::Verbatim) {
                String::from(spelling)
            } else {
                key(spelling)
            };
            (spelling, (*usual.entry(key).or_insert(spelling), count))
        };
        counts.into_iter().map(with_usual).collect()
    }
}

impl Table {
    /// A column as class labels, with None where a cell is missing.
    ///
    /// Spellings of one value, such as `yes` and `Yes`, or `1` and `1.0`, all become the commonest
    /// one, unless the column was named in [`categories`](crate::data::CsvReader::categories).
    ///
    /// # Errors
    /// If there is no such column, or it is numbers but for a bad cell.
    pub fn labels(&self, column: &str) -> Result<Vec<Option<&str>>> {
        self.labels_at(self.position(column)?, &[])
    }

    /// As `labels`, preferring the spellings of the `known` classes.
    pub(crate) fn labels_at<'a>(
        &'a self,
        index: usize,
        known: &'a [String],
    ) -> Result<Vec<Option<&'a str>>> {
        let column = &self.columns[index];
        let (is_numeric, counts) = match self.values(index) {
            Ok(Values::Numbers) => (true, column.counts()),
            Ok(Values::Text(counts)) => (false, counts),
            // Known classes may be text of which these rows hold mostly numbers.
            Err(_) if !known.is_empty() => (false, column.counts()),
            Err(error) => return Err(error),
        };
        let key = |label: &str| match column.notation.read(label) {
            Ok(number) if is_numeric => (number + 0.).to_string(),
            _ => folded(label),
        };
        let classes = Lookup::new(known, key);
        let mut spellings = column.usual_spellings(counts, key);
        for (spelling, (label, _)) in &mut spellings {
            *label = classes.find(spelling).map_or(label, |class| &known[class]);
        }
        Ok(column.cells().map(|cell| column.value(cell).map(|cell| spellings[cell].0)).collect())
    }
}

/// Finds text in a list: as it is, or else the only entry with the same `key`.
pub struct Lookup<'a, K = fn(&str) -> String> {
    exact: HashMap<&'a str, usize>,
    /// None where entries share a key.
    alike: HashMap<String, Option<usize>>,
    key: K,
}

impl<'a, K: Fn(&str) -> String> Lookup<'a, K> {
    pub fn new<S: AsRef<str> + ?Sized + 'a>(
        entries: impl IntoIterator<Item = &'a S>,
        key: K,
    ) -> Self {
        let (mut exact, mut alike) = (HashMap::new(), HashMap::new());
        for (index, entry) in entries.into_iter().map(S::as_ref).enumerate() {
            exact.insert(entry, index);
            alike.entry(key(entry)).and_modify(|shared| *shared = None).or_insert(Some(index));
        }
        Self { exact, alike, key }
    }

    pub fn find(&self, text: &str) -> Option<usize> {
        self.exact.get(text).copied().or_else(|| *self.alike.get(&(self.key)(text))?)
    }
}
