//! Scoring many fits at once: the folds of one setting, or a list of settings.

use std::fmt;

use super::{Folds, Split, parallel};
use crate::check;
use crate::error::{Error, Result};
use crate::metrics::{deviation, mean};

/// The work in a score is unknown, and taken to be worth a thread.
const A_FIT: usize = usize::MAX;

/// Calls `score` on the split of each fold, on several threads with the `parallel` feature.
///
/// ```
/// use feedforward::data::{Folds, cross_validate};
/// use feedforward::{metrics, prelude::*};
///
/// let y = array![1., 1., 4., 4.];
/// let scores = cross_validate(&Folds::ordered(4, 2)?, |split| {
///     let (train, test) = split.arrays(&y)?;
///     metrics::mae(&test, &Array1::from_elem(test.len(), train.sum() / 2.))
/// })?;
/// assert_eq!(scores.mean(), 3.);
/// # Ok::<(), feedforward::Error>(())
/// ```
///
/// # Errors
/// The error of the first fold that has one.
pub fn cross_validate(
    folds: &Folds,
    score: impl Fn(&Split) -> Result<f64> + Sync,
) -> Result<FoldScores> {
    let scores = parallel::map(A_FIT, 0..folds.count(), |fold| score(&folds.split(fold)?));
    Ok(FoldScores(scores.into_iter().collect::<Result<_>>()?))
}

/// The result of [`cross_validate`]. It displays as mean ± standard deviation.
#[derive(Clone, Debug, PartialEq)]
pub struct FoldScores(Vec<f64>);

impl FoldScores {
    /// The score of each fold.
    pub fn scores(&self) -> &[f64] {
        &self.0
    }

    /// The mean score.
    #[inline]
    pub fn mean(&self) -> f64 {
        mean(self.0.iter().copied())
    }

    /// √(Σ (score − mean)² / k)
    #[inline]
    pub fn standard_deviation(&self) -> f64 {
        deviation(self.0.iter().copied())
    }
}

impl fmt::Display for FoldScores {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let digits = f.precision().unwrap_or(4);
        write!(f, "{:.digits$} ± {:.digits$}", self.mean(), self.standard_deviation())
    }
}

/// Calls `score` on each of `settings`, on several threads with the `parallel` feature.
///
/// A setting that fails, say by diverging, or that scores NaN, is recorded and never the best.
/// `score` may itself call [`cross_validate`].
///
/// ```
/// use feedforward::{data::search, prelude::*};
///
/// let (x, y) = (array![[1.], [2.]], array![2., 4.]);
/// let found = search(&[1e-6, 0.1, 1e6], |&rate| {
///     let mut adaline = Adaline::new(1);
///     DeltaRule::new(rate).epochs(100).fit(&mut adaline, &x, &y)?;
///     feedforward::metrics::rmse(&y, &adaline.predict(&x)?)
/// })?;
/// assert_eq!(*found.lowest().0, 0.1);
/// assert!(found.scores()[2].is_err());
/// # Ok::<(), feedforward::Error>(())
/// ```
///
/// # Errors
/// If there are no settings, or none has a score: then the first error.
pub fn search<S: Sync>(
    settings: &[S],
    score: impl Fn(&S) -> Result<f64> + Sync,
) -> Result<Search<'_, S>> {
    check::not_empty("settings", settings.len())?;
    let scores = parallel::map(A_FIT, settings.iter(), score);
    let search = Search { settings, scores };
    if search.scored().next().is_some() {
        return Ok(search);
    }
    let first_error = search.scores.into_iter().find_map(Result::err);
    Err(first_error.unwrap_or(Error::Empty { what: "setting whose score is a number" }))
}

/// The result of [`search`].
#[derive(Debug)]
pub struct Search<'a, S> {
    settings: &'a [S],
    /// At least one is a number.
    scores: Vec<Result<f64>>,
}

impl<'a, S> Search<'a, S> {
    /// Each setting's score or error, in the order given.
    pub fn scores(&self) -> &[Result<f64>] {
        &self.scores
    }

    /// The first setting with the lowest score, and that score: the best by a loss.
    pub fn lowest(&self) -> (&'a S, f64) {
        self.best(|score, best| score < best)
    }

    /// The first setting with the highest score, and that score: the best by accuracy or R².
    pub fn highest(&self) -> (&'a S, f64) {
        self.best(|score, best| score > best)
    }

    fn best(&self, beats: fn(f64, f64) -> bool) -> (&'a S, f64) {
        let best =
            self.scored().reduce(|best, next| if beats(next.1, best.1) { next } else { best });
        best.expect("`search` found a score")
    }

    fn scored(&self) -> impl Iterator<Item = (&'a S, f64)> {
        self.settings.iter().zip(&self.scores).filter_map(|(setting, score)| match score {
            Ok(score) if !score.is_nan() => Some((setting, *score)),
            _ => None,
        })
    }
}
