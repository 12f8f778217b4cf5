//! The crate's one error type.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use crate::history::{History, StopReason};

/// The result of any call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Rows, columns and layers in messages count from 0; epochs, and the lines and
/// columns of a text file, from 1.
///
/// A call that is refused for its arguments changes nothing. `Debug` prints the same message as
/// `Display`, since that is what people see when `main` returns an error or `unwrap` meets one.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A size differs from the one that the model or the other arguments call for.
    #[error("wrong number of {what}: found {found}, wanted {wanted}")]
    Shape {
        /// What was counted.
        what: &'static str,
        /// The size given.
        found: usize,
        /// The size needed.
        wanted: usize,
    },
    /// There is none of something that is needed.
    #[error("found no {what}, wanted at least one")]
    Empty {
        /// What is missing.
        what: &'static str,
    },
    /// A value in an array is NaN, infinite or out of range.
    #[error("{what} at row {row}, column {column}: found {found}, wanted {wanted}")]
    Value {
        /// The array.
        what: &'static str,
        /// The value's row, or its index in a list.
        row: usize,
        /// The value's column, or 0 in a list.
        column: usize,
        /// The value.
        found: f64,
        /// What would have been accepted.
        wanted: String,
    },
    /// One of the errors above, in the validation data rather than the training data.
    #[error("in the validation data: {0}")]
    Validation(Box<Error>),
    /// A [`Condition`](crate::Condition) cannot be used, or fails at one of its points.
    #[error("{message}")]
    #[non_exhaustive]
    Condition {
        /// Its place in the list of conditions.
        index: usize,
        /// The row of its points, if the fault showed at one.
        point: Option<usize>,
        /// Whether the residual or its derivative was NaN or infinite there.
        not_finite: bool,
        /// The condition, the point, and what is wrong there.
        message: String,
    },
    /// A setting is out of range.
    #[error("invalid {name}: found {found}, wanted {wanted}")]
    Setting {
        /// The setting.
        name: &'static str,
        /// Its value.
        found: String,
        /// What would have been accepted.
        wanted: String,
    },
    /// Choices that are each valid do not go together.
    #[error("{0}")]
    Incompatible(String),
    /// Something would not fit in memory. It was not allocated.
    #[error("{0} is too large to allocate")]
    TooLarge(String),
    /// The loss or the weights stopped being finite. The model has its last finite weights.
    #[error("{}", divergence(*epoch, history))]
    Diverged {
        /// The epoch of this run in which it happened, or 0 in a single step.
        epoch: usize,
        /// The epochs before it.
        history: Box<History>,
    },
    /// An [observer](crate::Observer) failed, which ended the run as if it had asked to stop.
    #[error("training stopped after epoch {}: {cause}", history.epochs())]
    #[non_exhaustive]
    Interrupted {
        /// The observer's error.
        cause: Box<Error>,
        /// The epochs that ran.
        history: Box<History>,
    },
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// Content is cut off, corrupted or not of the kind expected.
    #[error("{0}")]
    Malformed(String),
    /// Content may be valid, but this library cannot represent it.
    #[error("{0}")]
    Unsupported(String),
    /// A cell of a text file cannot be used.
    #[error("line {line}, column {column}: {problem}")]
    Cell {
        /// The line of the file, from 1.
        line: usize,
        /// The cell's position on that line, from 1.
        column: usize,
        /// What was found, and what was wanted.
        problem: String,
    },
    /// Another of these errors, met in a file. Every call that takes a path fails with this one.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: Box<Error>,
    },
}

impl Error {
    #[cold]
    pub(crate) fn setting(name: &'static str, found: impl Display, wanted: impl Display) -> Self {
        Self::Setting { name, found: found.to_string(), wanted: wanted.to_string() }
    }

    #[cold]
    pub(crate) fn step_diverged() -> Self {
        let history = History { stop_reason: StopReason::Diverged, ..History::default() };
        Self::Diverged { epoch: 0, history: Box::new(history) }
    }

    /// What went wrong, without the file or the run that it happened in.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::File { cause, .. } | Self::Interrupted { cause, .. } => cause.innermost(),
            _ => self,
        }
    }

    /// The epochs that had run, if this error ended a run.
    pub fn history(&self) -> Option<&History> {
        match self {
            Self::Diverged { history, .. } | Self::Interrupted { history, .. } => Some(history),
            _ => None,
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Display::fmt(self, f)
    }
}

fn divergence(epoch: usize, history: &History) -> String {
    let when = if epoch == 0 { "in this step".into() } else { format!("in epoch {epoch}") };
    match &history.diagnosis {
        Some(diagnosis) => format!("{when}, {diagnosis}"),
        None => format!(
            "training diverged {when}: the loss or the weights stopped being finite; lower the learning rate, or scale the data"
        ),
    }
}

/// Says of an error that it is in the validation data, which a run may not have.
pub(crate) fn in_validation<T>(result: Option<Result<T>>) -> Result<Option<T>> {
    result.transpose().map_err(|error| Error::Validation(Box::new(error)))
}

/// Runs `work`, and names `path` in its error.
#[allow(dead_code, reason = "only some features touch files")]
pub(crate) fn in_file<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|cause| Error::File { path: path.to_owned(), cause: Box::new(cause) })
}
