//! Equations that a network is to meet at some points.
//!
//! The user's expression runs on [`Dual`] numbers, which gives its slopes by the outputs and their
//! derivatives. `group.rs` joins those to the engine's jets, and `system.rs` sums over the points.

mod dual;
pub(crate) mod group;
mod point;
mod redraw;
mod scatter;
pub(crate) mod system;

use std::fmt;
use std::sync::Arc;

use ndarray::{Array2, Axis, CowArray, Ix2};

pub use self::dual::Dual;
pub use self::point::Point;
pub use self::scatter::scattered_points;
use crate::check;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::inputs::{Inputs, check_rectangular};
use crate::network::Network;
use crate::targets::{Targets, Wanted};

/// Adds a point's residuals to a list.
type Expression<'a> = dyn Fn(Point, &mut Vec<Dual>) + Send + Sync + 'a;

/// What errors call data that are targets, and how many columns they have for each output.
#[derive(Clone, Copy)]
struct TargetData {
    whole: &'static str,
    rows: &'static str,
    columns: &'static str,
    per_output: usize,
}

/// Some points, and a *residual* that should be zero at each: an equation, a boundary value or a
/// measurement. A trainer's `solve` minimises the sum of its conditions' mean squared residuals.
///
/// The residual is an ordinary expression of a [`Point`], and the library differentiates it. The
/// [guide](crate::guide) has a page on equations.
///
/// ```
/// use feedforward::prelude::*;
///
/// // u′ = −u, with u(0) = 1.
/// let times = Array2::from_shape_fn((20, 1), |(row, _)| row as f64 / 19.);
/// let decay = Condition::at(&times, |p| p.first(0) + p.value());
/// let start = Condition::at(&[[0.]], |p| p.value() - 1.);
///
/// let mut net = Network::<f64>::builder(1).layer(6, Activation::Tanh).layer(1, Activation::Linear).seed(0).build()?;
/// Lbfgs::new().epochs(200).solve(&mut net, &[decay, start])?;
/// assert!((net.predict(&[[1.]])?[[0, 0]] - (-1f64).exp()).abs() < 1e-3);
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Condition<'a> {
    pub(crate) points: Array2<f64>,
    pub(crate) data: Array2<f64>,
    pub(crate) weight: f64,
    /// How many points are in use, and for how many epochs.
    pub(crate) redraw: Option<(usize, usize)>,
    name: Option<String>,
    expression: Arc<Expression<'a>>,
    targets: Option<TargetData>,
    /// What was wrong with the first bad argument. A run reports it.
    refusal: Option<String>,
}

impl<'a> Condition<'a> {
    /// A condition at each row of `points`, which are copied.
    ///
    /// `residual` returns one [`Dual`], or for a system of equations an array or a `Vec` of them.
    /// Only the derivatives that it reads are computed. To find out which those are, it is at first
    /// given zeros for them. It is called many times for each point, from any thread.
    pub fn at<T: Float, Residuals: AsRef<[Dual]>>(
        points: &(impl Inputs<T> + ?Sized),
        residual: impl Fn(Point) -> Residuals + Send + Sync + 'a,
    ) -> Self {
        Self::new(points, move |point, out| out.extend_from_slice(residual(point).as_ref()))
    }

    /// The outputs at each of `points` should be that row of `targets`.
    pub fn values<'t, T: Float>(
        points: &(impl Inputs<T> + ?Sized),
        targets: impl Into<Targets<'t, T>>,
    ) -> Self {
        let condition = Self::new(points, |p, out| {
            let errors = p.known.data.iter().enumerate();
            out.extend(errors.map(|(output, &target)| p.output(output).value() - target));
        });
        let names = TargetData {
            whole: "targets",
            rows: "target rows",
            columns: "target columns",
            per_output: 1,
        };
        Self { targets: Some(names), ..condition.data(targets) }
    }

    /// The first derivatives at each of `points` should be that row of `jacobians`: those of output
    /// 0 by each input, then those of output 1, and so on. For a potential they are minus the forces.
    ///
    /// Each error is multiplied by the standard deviation of its input over the points, unless
    /// that is 0. So it has the units of the output, and weighs the same against
    /// [`values`](Self::values) in any units of the inputs.
    pub fn gradients<'t, T: Float>(
        points: &(impl Inputs<T> + ?Sized),
        jacobians: impl Into<Targets<'t, T>>,
    ) -> Self {
        let condition = Self::new(points, |_, _| {}).data(jacobians);
        let spreads = Vec::from_iter(condition.points.axis_iter(Axis(1)).map(|input| {
            if input.iter().all(|&value| value == input[0]) { 1. } else { input.std(0.) }
        }));
        let targets = Some(TargetData {
            whole: "Jacobians",
            rows: "rows of the Jacobians",
            columns: "columns of the Jacobians",
            per_output: spreads.len(),
        });
        let expression = move |p: Point, out: &mut Vec<Dual>| {
            for (output, row) in p.known.data.chunks(spreads.len()).enumerate() {
                let error = |input: usize| p.output(output).first(input) - row[input];
                out.extend(
                    spreads.iter().enumerate().map(|(input, &spread)| error(input) * spread),
                );
            }
        };
        Self { expression: Arc::new(expression), targets, ..condition }
    }

    fn new<T: Float>(
        points: &(impl Inputs<T> + ?Sized),
        expression: impl Fn(Point, &mut Vec<Dual>) + Send + Sync + 'a,
    ) -> Self {
        let mut refusal = None;
        let points = copy(points.samples().matrix(), &mut refusal);
        Self {
            data: Array2::zeros((points.nrows(), 0)),
            points,
            weight: 1.,
            redraw: None,
            name: None,
            expression: Arc::new(expression),
            targets: None,
            refusal,
        }
    }

    /// Gives each point a row of numbers, which the residual reads by [`Point::data`]: a
    /// measurement, a source term, or the normal of a boundary. They are copied.
    ///
    /// Only a condition from [`at`](Self::at) can read them, so a run refuses any other that has some.
    pub fn data<'t, T: Float>(mut self, data: impl Into<Targets<'t, T>>) -> Self {
        let matrix = match data.into().0 {
            _ if self.targets.is_some() => Err(Error::Incompatible(
                "`data` would replace its targets: write a residual that reads both with `Condition::at`".into(),
            )),
            Wanted::Values(values) => check_rectangular("data", &values).map(|()| values.matrix()),
            Wanted::Classes(..) => {
                Err(Error::Incompatible("its data must be floats, found class indices".into()))
            }
        };
        self.data = copy(matrix, &mut self.refusal);
        self
    }

    /// What its mean squared residual is multiplied by in the loss, 0 or more. Default: 1.
    #[inline]
    pub fn weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// What errors call it. Default: only its place in the list.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Trains on only `count` of the points, and draws them afresh after each `every` epochs, more
    /// of them where the residual is large. Give it ten or more times as many points to draw from.
    ///
    /// A point's chance is in proportion to the size of its residual plus the mean size, so about
    /// half the points still cover the whole domain. The loss may rise after a draw. The same
    /// network always gets the same points, and [`History::drawn`](crate::History::drawn) has them.
    #[inline]
    pub fn redraw(self, count: usize, every: usize) -> Self {
        Self { redraw: Some((count, every)), ..self }
    }

    /// Checks all but its expression.
    fn validate<T: Float>(&self, net: &Network<T>) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), |message| Err(Error::Incompatible(message)))?;
        let points = self.points.nrows();
        check::not_empty("points", points)?;
        check::count("columns of the points", self.points.ncols(), net.inputs())?;
        check::finite("points", &self.points)?;
        let (whole, rows) = self.targets.map_or(("data", "rows of data"), |t| (t.whole, t.rows));
        check::count(rows, self.data.nrows(), points)?;
        if let Some(TargetData { columns, per_output, .. }) = self.targets {
            check::count(columns, self.data.ncols(), per_output * net.outputs())?;
        }
        check::finite(whole, &self.data)?;
        check::not_negative("weight", self.weight)?;
        let (count, every) = self.redraw.unwrap_or((points, 1));
        if !(1..=points).contains(&count) {
            return Err(Error::setting(
                "number of points to draw",
                count,
                format_args!("1 to {points}"),
            ));
        }
        check::at_least_one("number of epochs between draws", every)
    }

    /// Says of an error that it is in this condition, which has this `index`, and at which point.
    #[cold]
    #[inline]
    fn blame(&self, index: usize, point: Option<usize>, cause: Error) -> Error {
        let name = self.name.as_ref().map_or(String::new(), |name| format!(" ({name:?})"));
        // ndarray shortens a long list.
        let at =
            point.map_or(String::new(), |row| format!(", at point {row} {}", self.points.row(row)));
        let (not_finite, cause) = match cause {
            Error::Value { what, found, .. } if point.is_some() => {
                (true, format!("{what} is {found}, wanted a finite number"))
            }
            other => (false, other.to_string()),
        };
        let message = format!("condition {index}{name}{at}: {cause}");
        Error::Condition { index, point, not_finite, message }
    }
}

/// A matrix as `f64`s row after row, or an empty one and the reason why there is none.
fn copy<T: Float>(matrix: Result<CowArray<T, Ix2>>, refusal: &mut Option<String>) -> Array2<f64> {
    let copied = matrix.and_then(|matrix| {
        let mut copy = check::zeros(matrix.nrows(), matrix.ncols())?;
        copy.zip_mut_with(&matrix, |slot, value| *slot = value.wide());
        Ok(copy)
    });
    copied.unwrap_or_else(|error| {
        refusal.get_or_insert(error.to_string());
        Array2::zeros((0, 0))
    })
}

impl fmt::Debug for Condition<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("Condition");
        fields.field("name", &self.name).field("points", &self.points.nrows());
        fields.field("weight", &self.weight).finish_non_exhaustive()
    }
}
