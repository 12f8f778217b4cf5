//! One condition at a group of points: its residuals, and the way back from them to the network.

use std::cell::{Cell, RefCell};

use super::Condition;
use super::dual::{Dual, SLOPES};
use super::point::{Known, Misses, Point, Quantity};
use crate::check;
use crate::engine::{Channels, Jets, LANES, Lanes};
use crate::error::{Error, Result};
use crate::float::Float;
use crate::kernel::memory::buffer::at_least;
use crate::network::Network;

/// A number for each point of a group. Those past its end are zero.
pub type PerPoint = [f64; LANES];

/// Up to [`LANES`] points of the condition at `index`.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    pub index: usize,
    pub condition: &'a Condition<'a>,
    pub rows: &'a [usize],
    /// How many residuals each point has, once that is known.
    pub width: Option<usize>,
}

/// What a condition has been seen to read. It grows if another point takes another branch.
#[derive(Clone, Default)]
struct Reads {
    quantities: Vec<Quantity>,
    channels: Channels,
}

/// One thread's scratch, which holds the latest group.
pub struct Evaluator<T: Float> {
    pub jets: Jets<T>,
    /// For each residual of a point.
    pub residuals: Vec<PerPoint>,
    /// By condition.
    reads: Vec<Reads>,
    /// For each quantity, its values, and after `pull_back` the gradient by them.
    values: Vec<PerPoint>,
    /// For each residual, its slopes that are not zero, each with its quantity and its lane.
    slopes: Vec<Vec<(usize, usize, f64)>>,
    duals: Vec<Dual>,
}

impl<T: Float> Evaluator<T> {
    pub fn new(net: &Network<T>, conditions: usize) -> Self {
        let (residuals, values, slopes, duals) = Default::default();
        let reads = vec![Reads::default(); conditions];
        Self { jets: Jets::new(net.stages.model()), residuals, reads, values, slopes, duals }
    }

    /// Finds the residuals, and if `with_slopes` what [`pull_back`](Self::pull_back) needs.
    pub fn evaluate(&mut self, net: &Network<T>, group: Group, with_slopes: bool) -> Result<()> {
        'again: loop {
            self.find_quantities(net, group);
            self.residuals.clear();
            self.slopes.iter_mut().for_each(Vec::clear);
            for (lane, &row) in group.rows.iter().enumerate() {
                let blame = |cause| group.condition.blame(group.index, Some(row), cause);
                let missed = self.run_expression(group, lane, with_slopes).map_err(blame)?;
                if !missed.is_empty() {
                    let reads = &mut self.reads[group.index];
                    reads
                        .add(net, missed)
                        .and_then(|()| self.jets.check_size(&reads.channels))
                        .map_err(blame)?;
                    continue 'again;
                }
            }
            return Ok(());
        }
    }

    fn find_quantities(&mut self, net: &Network<T>, Group { index, condition, rows, .. }: Group) {
        let Reads { quantities, channels } = &self.reads[index];
        // Spare lanes repeat the last point, so that they stay as finite as it does.
        let point =
            |lane: usize, input| T::of(condition.points[[rows[lane.min(rows.len() - 1)], input]]);
        self.jets.forward(net.stages.model(), channels, point);
        self.values.clear();
        self.values.extend(quantities.iter().map(|&quantity| match quantity {
            Quantity::Output(output, derivative) => {
                self.jets.output(output.unwrap_or(0), channels.place(derivative)).0.map(T::wide)
            }
            Quantity::Coefficient(index) => [net.coefficients()[index].wide(); LANES],
        }));
    }

    /// Fills one lane, unless the expression read quantities that were not there. Returns those.
    fn run_expression(
        &mut self,
        group: Group,
        lane: usize,
        with_slopes: bool,
    ) -> Result<Vec<Quantity>> {
        let (Condition { points, data, expression, .. }, row) = (group.condition, group.rows[lane]);
        let [x, data] = [points, data].map(|all| {
            &all.as_slice().expect("they were copied row after row")[row * all.ncols()..]
                [..all.ncols()]
        });
        let (quantities, misses) = (&self.reads[group.index].quantities[..], &RefCell::default());
        let count = if with_slopes { quantities.len() } else { 0 };
        for first_slope in (0..count.max(1)).step_by(SLOPES) {
            let known = &Known {
                x,
                data,
                quantities,
                values: &self.values,
                lane,
                first_slope,
                misses,
                next: Cell::new(0),
            };
            self.duals.clear();
            expression(Point { known, output: None }, &mut self.duals);
            let Misses { quantities: missed, bad_index } = misses.take();
            bad_index.map_or(Ok(()), Err)?;
            if !missed.is_empty() {
                return Ok(missed);
            }
            if self.residuals.is_empty() {
                check::not_empty("residuals", self.duals.len())?;
                self.residuals.resize(group.width.unwrap_or(self.duals.len()), [0.; LANES]);
                at_least(&mut self.slopes, self.residuals.len());
            }
            check::count("residuals at a point", self.duals.len(), self.residuals.len())?;
            for (residual, dual) in self.duals.iter().enumerate() {
                self.residuals[residual][lane] = finite("the residual", dual.value)?;
                for (quantity, &slope) in
                    (first_slope..count).zip(&dual.slopes).filter(|&(_, &slope)| slope != 0.)
                {
                    self.slopes[residual].push((
                        quantity,
                        lane,
                        finite("the residual's derivative", slope)?,
                    ));
                }
            }
        }
        Ok(Vec::new())
    }

    /// Takes the gradient of a weighted sum of each point's residuals back through the jets. The
    /// `terms` are residuals, each with its factors.
    pub fn pull_back(
        &mut self,
        net: &Network<T>,
        group: Group,
        terms: impl Iterator<Item = (usize, PerPoint)>,
    ) {
        let Reads { quantities, channels } = &self.reads[group.index];
        self.values.fill([0.; LANES]);
        for (residual, factors) in terms {
            for &(quantity, lane, slope) in &self.slopes[residual] {
                self.values[quantity][lane] += factors[lane] * slope;
            }
        }
        let seeds = quantities.iter().zip(&self.values).filter_map(|(&quantity, seeds)| {
            let Quantity::Output(output, derivative) = quantity else { return None };
            Some((output.unwrap_or(0), channels.place(derivative), Lanes(seeds.map(T::of))))
        });
        self.jets.backward(net.stages.model(), channels, seeds);
    }

    /// After `pull_back`: each point's gradient by a coefficient, in that coefficient's unit.
    pub fn by_coefficient(&self, net: &Network<T>, group: Group, index: usize) -> PerPoint {
        let mut quantities = self.reads[group.index].quantities.iter();
        let place = quantities.position(|&quantity| quantity == Quantity::Coefficient(index));
        place.map_or([0.; LANES], |place| {
            (Lanes(self.values[place]) * net.coefficient_units[index]).0
        })
    }
}

impl Reads {
    fn add<T: Float>(&mut self, net: &Network<T>, missed: Vec<Quantity>) -> Result<()> {
        missed.iter().try_for_each(|&quantity| validate(net, quantity))?;
        for quantity in missed {
            if !self.quantities.contains(&quantity) {
                self.quantities.push(quantity);
            }
        }
        let derivatives = self.quantities.iter().filter_map(|&quantity| match quantity {
            Quantity::Output(_, derivative) => Some(derivative),
            Quantity::Coefficient(_) => None,
        });
        self.channels = Channels::new(derivatives, net.inputs());
        Ok(())
    }
}

fn validate<T: Float>(net: &Network<T>, quantity: Quantity) -> Result<()> {
    match quantity {
        Quantity::Coefficient(index) if net.coefficients().is_empty() => {
            Err(Error::Incompatible(format!(
                "it reads coefficient {index}, but the network has none: give first guesses to its builder's `coefficients`"
            )))
        }
        Quantity::Coefficient(index) => {
            check::index("coefficient", index, net.coefficients().len())
        }
        Quantity::Output(None, _) if net.outputs() > 1 => Err(Error::Incompatible(format!(
            "the network has {} outputs: say which is meant, as in p.output(0).value()",
            net.outputs()
        ))),
        Quantity::Output(output, derivative) => {
            check::index("output", output.unwrap_or(0), net.outputs())?;
            derivative.validate(net.inputs())?;
            net.stages.program().check_smooth(derivative.order(), true)
        }
    }
}

#[inline]
fn finite(what: &'static str, value: f64) -> Result<f64> {
    if value.is_finite() {
        return Ok(value);
    }
    // `blame` gives it its place and its words.
    Err(Error::Value { what, row: 0, column: 0, found: value, wanted: String::new() })
}
