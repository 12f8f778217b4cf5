//! Which module of a state dict belongs to which stage. The file does not record their order.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::engine::{OwnedStage, Stage};
use crate::error::{Error, Result};
use crate::float::Float;
use crate::format::saved::reader::Reader;

/// The most names in one message.
const MOST_LISTED: usize = 12;

/// What a stage and its module must agree in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Linear { inputs: usize, outputs: usize },
    Norm { units: usize },
    Scaling { units: usize },
}

impl Kind {
    pub fn of_stage<T: Float>(stage: &OwnedStage<T>) -> Option<Self> {
        match stage {
            Stage::Dense(layer) => {
                Some(Self::Linear { inputs: layer.inputs(), outputs: layer.outputs() })
            }
            Stage::Features(features) => {
                let layer = features.layer();
                Some(Self::Linear { inputs: layer.inputs(), outputs: layer.outputs() })
            }
            Stage::LayerNorm(norm) => Some(Self::Norm { units: norm.units() }),
            Stage::Standardize(scaling) => Some(Self::Scaling { units: scaling.units() }),
            Stage::Activation(_) | Stage::Dropout(_) | Stage::BlockStart | Stage::BlockEnd => None,
        }
    }

    fn is_optional(self) -> bool {
        matches!(self, Self::Scaling { .. })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Linear { inputs, outputs } => write!(f, "Linear({inputs}, {outputs})"),
            Self::Norm { units } => write!(f, "LayerNorm({units})"),
            Self::Scaling { units } => write!(f, "BatchNorm1d({units}) or other scaling"),
        }
    }
}

impl Reader {
    #[inline]
    fn kind_of(&self, module: &str) -> Option<Kind> {
        let shape =
            |part| self.tensors.get(&format!("{module}.{part}")).map(|tensor| &*tensor.shape);
        match (shape("running_mean").or(shape("mean")), shape("weight")) {
            (Some(&[units]), _) => Some(Kind::Scaling { units }),
            (None, Some(&[units])) => Some(Kind::Norm { units }),
            (None, Some(&[outputs, inputs])) => Some(Kind::Linear { inputs, outputs }),
            _ => None,
        }
    }

    /// A module for each of the stages that takes one, from `names` in turn.
    #[inline]
    pub(super) fn named_modules(
        &self,
        names: &[String],
        stages: &[Option<Kind>],
    ) -> Result<Vec<Option<String>>> {
        let (mut names, mut modules) = (names.iter().peekable(), Vec::new());
        for &stage in stages {
            let module = names.next_if(|name| stage.is_some() && self.kind_of(name) == stage);
            if let (Some(wanted), None) = (stage.filter(|kind| !kind.is_optional()), module) {
                let found = match names.next().map(|name| (name, self.kind_of(name))) {
                    Some((name, Some(kind))) => format!("module {name:?} is {kind}"),
                    Some((name, None)) => format!("it has no layer or norm named {name:?}"),
                    None => "the names of the modules ran out".into(),
                };
                return Err(Error::Incompatible(format!("{found}, wanted {wanted}")));
            }
            modules.push(module.cloned());
        }
        match names.next() {
            Some(name) => Err(Error::Incompatible(format!("no stage is left for module {name:?}"))),
            None => Ok(modules),
        }
    }

    /// The same, as far as sizes and the numbers in the names leave no doubt.
    #[inline]
    pub(super) fn matching_modules(&self, stages: &[Option<Kind>]) -> Result<Vec<Option<String>>> {
        let names = self.tensors.keys().filter_map(|tensor| Some(tensor.rsplit_once('.')?.0));
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for name in BTreeSet::from_iter(names) {
            groups.entry(self.kind_of(name)).or_default().push(name);
        }
        let wanted = BTreeSet::from_iter(stages.iter().flatten().copied());
        for kind in wanted {
            let wanted = stages.iter().filter(|&&stage| stage == Some(kind)).count();
            let names = groups.entry(Some(kind)).or_default();
            if names.len() != wanted && !(names.is_empty() && kind.is_optional()) {
                let advice = if names.len() > wanted {
                    ": pass over the others with StateDict::skip"
                } else {
                    ""
                };
                return Err(Error::Incompatible(format!(
                    "wrong number of {kind} modules: found {}, {:?}, wanted {wanted}{advice}",
                    names.len(),
                    &names[..names.len().min(MOST_LISTED)]
                )));
            }
            sort(names, "give their order to StateDict::modules")?;
            names.reverse();
        }
        let next = |stage: &Option<Kind>| stage.and_then(|_| groups.get_mut(stage)?.pop());
        let modules: Vec<_> = stages.iter().map(next).collect();
        let in_turn = Vec::from_iter(modules.iter().flatten());
        // Sizes alone would also fit a network that has two of its layers the wrong way round.
        if let Some(pair) =
            in_turn.windows(2).find(|pair| compare(pair[0], pair[1]) == Some(Ordering::Greater))
        {
            return Err(Error::Incompatible(format!(
                "their sizes put module {:?} before {:?}: if that is right, give their order to StateDict::modules",
                pair[0], pair[1]
            )));
        }
        Ok(modules.into_iter().map(|module| module.map(String::from)).collect())
    }
}

/// A name as runs of digits, which count as numbers, and the text before each.
#[inline]
fn parts(name: &str) -> Vec<(&str, Option<u64>)> {
    let (mut parts, mut rest) = (Vec::new(), name);
    while !rest.is_empty() {
        let (text, after) =
            rest.split_at(rest.find(|c: char| c.is_ascii_digit()).unwrap_or(rest.len()));
        let digits;
        (digits, rest) =
            after.split_at(after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len()));
        parts.push((text, digits.parse().ok()));
    }
    parts
}

#[inline]
fn words(name: &str) -> String {
    name.replace(|c: char| c.is_ascii_digit(), "")
}

#[inline]
fn numbers(name: &str) -> Vec<u64> {
    parts(name).into_iter().filter_map(|(_, number)| number).collect()
}

/// The order of two names, if they differ only in numbers, or first in a number.
#[inline]
fn compare(a: &str, b: &str) -> Option<Ordering> {
    if words(a) == words(b) {
        return Some(numbers(a).cmp(&numbers(b)));
    }
    let (a, b) = parts(a).into_iter().zip(parts(b)).find(|(a, b)| a != b)?;
    Some(a.1?.cmp(&b.1?)).filter(|_| a.0 == b.0)
}

/// Puts modules in the order of the numbers in their names, or refuses with this `advice`.
#[inline]
pub fn sort(names: &mut [&str], advice: &str) -> Result<()> {
    names.sort_by_cached_key(|name| numbers(name));
    match names.windows(2).find(|pair| compare(pair[0], pair[1]).is_none_or(Ordering::is_gt)) {
        Some(pair) => Err(Error::Incompatible(format!(
            "it does not say whether module {:?} comes before {:?}: {advice}",
            pair[0], pair[1]
        ))),
        None => Ok(()),
    }
}

pub fn left_over<'a>(tensors: impl Iterator<Item = &'a str>) -> Result<()> {
    match Vec::from_iter(tensors.take(MOST_LISTED)) {
        names if names.is_empty() => Ok(()),
        names => Err(Error::Incompatible(format!(
            "no stage takes the tensors {names:?}: if the outputs do not depend on them, pass over them with StateDict::skip"
        ))),
    }
}
