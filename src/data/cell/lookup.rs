//! Finding text in a list, however it is spelled.

use foldhash::HashMap;

use super::{Problem, caseless_key, exact_hash, hash, loose_key, name_key, truth, usual_key};
use crate::data::schema::{Hashes, Matching};

/// Finds an entry by the hash of its text, or else of one of two keys, each looser than the last.
/// It needs no text, so it also finds the categories that a saved model has only the hashes of.
#[derive(Clone, Debug, Default)]
pub struct Lookup {
    /// None where entries share a hash.
    levels: [HashMap<u64, Option<u32>>; 3],
}

impl Matching {
    pub fn hashes(self, text: &str) -> Hashes {
        [0, 1, 2].map(|level| self.hash(text, level))
    }

    fn hash(self, text: &str, level: usize) -> u64 {
        match (level, self) {
            (0, _) => exact_hash(text),
            (_, Self::Format1) => hash(&caseless_key(text)),
            (1, _) => hash(&usual_key(text)),
            (_, Self::YesOrNo) => truth(text).map_or_else(|| hash(text), u64::from),
            (_, Self::Spelling) => hash(&loose_key(text)),
        }
    }

    pub fn of<'a>(mut categories: impl Iterator<Item = &'a str>) -> Self {
        if categories.all(|text| truth(text).is_some()) { Self::YesOrNo } else { Self::Spelling }
    }
}

impl Lookup {
    pub fn new(entries: impl Iterator<Item = Hashes>) -> Self {
        let mut lookup = Self::default();
        for (index, hashes) in (0..).zip(entries) {
            for (level, hash) in lookup.levels.iter_mut().zip(hashes) {
                level.entry(hash).and_modify(|shared| *shared = None).or_insert(Some(index));
            }
        }
        // Where Co is not CO, or 07 not 7, the column has shown that resemblance means nothing.
        if lookup.levels[2].len() < lookup.levels[1].len() {
            lookup.levels[2].clear();
        }
        lookup
    }

    pub fn of_names<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        Self::new(names.map(|name| [exact_hash(name), hash(&name_key(name)), 0]))
    }

    /// The column with this name, or else the only one that differs in case and spacing.
    pub fn name(&self, name: &str) -> Option<usize> {
        self.exact(name).or_else(|| self.at(1, hash(&name_key(name))))
    }

    pub fn exact(&self, text: &str) -> Option<usize> {
        self.at(0, exact_hash(text))
    }

    /// The only entry that is another spelling of `text`.
    pub fn alike(&self, text: &str, matching: Matching) -> Result<Option<usize>, Problem> {
        let find = |level| self.at(level, matching.hash(text, level));
        if let Some(index) = find(1) {
            return Ok(Some(index));
        }
        let Some(index) = find(2) else {
            let has_both =
                |pair: [&str; 2]| pair.iter().all(|word| self.at(1, hash(word)).is_some());
            let has_truths = has_both(["true", "false"]) || has_both(["yes", "no"]);
            if matching == Matching::Spelling && has_truths && truth(text).is_some() {
                return Err("which may mean yes or no, among other categories: spell it as the training table did".into());
            }
            return Ok(None);
        };
        let has_fraction = loose_key(text).parse::<f64>().is_ok_and(|number| number.fract() != 0.);
        let has_other_mark = [(',', "."), ('.', ",")]
            .iter()
            .any(|&(own, other)| self.exact(&text.replace(own, other)).is_some());
        if has_fraction && !has_other_mark {
            return Err("which equals a known category as a number but not as text, as 3.10 and \
                3.1 do: spell it as the training table did"
                .into());
        }
        Ok(Some(index))
    }

    fn at(&self, level: usize, hash: u64) -> Option<usize> {
        Some((*self.levels[level].get(&hash)?)? as usize)
    }
}
