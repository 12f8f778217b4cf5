//! First and second derivatives by the inputs.

use ndarray::{Array2, Array3, Axis, aview1};

use super::Network;
use crate::check;
use crate::derivative::Derivative;
use crate::engine::{Channels, Jets, LANES, Lanes};
use crate::error::Result;
use crate::float::Float;
use crate::inputs::Inputs;
use crate::threads;

/// The rows in one thread's task.
const TASK_ROWS: usize = 16 * LANES;

impl<T: Float> Network<T> {
    /// Derivatives of the outputs by the inputs, exact but for rounding: a `[rows, outputs]` matrix
    /// for each that is `wanted`.
    ///
    /// They go forward beside the values, and each costs about as much as
    /// [`predict`](Self::predict). A second derivative also needs the first ones by its inputs.
    ///
    /// ```
    /// use feedforward::prelude::*;
    ///
    /// // u = exp(2x + 3y)
    /// let net = Network::from_layers([Layer::from_weights(&array![[2., 3.]], &array![0.], Activation::Exp)?])?;
    /// let found = net.derivatives(&[[0., 0.]], &[Derivative::First(1), Derivative::Laplacian])?;
    /// assert_eq!(found, [array![[3.]], array![[4. + 9.]]]);
    /// # Ok::<(), feedforward::Error>(())
    /// ```
    ///
    /// # Errors
    /// - If `x` is empty, is not finite or has another number of columns, or there is no such input.
    /// - If a derivative would pass `Step` or `Sign`, or a second one would pass an activation with
    ///   a kink, such as `Relu`, or one of [your own](crate::Activation::custom).
    pub fn derivatives(
        &self,
        x: &(impl Inputs<T> + ?Sized),
        wanted: &[Derivative],
    ) -> Result<Vec<Array2<T>>> {
        let (x, model, outputs) = (x.samples(), self.stages.model(), self.outputs());
        x.check(self.inputs())?;
        for derivative in wanted {
            derivative.validate(self.inputs())?;
            model.program.check_smooth(derivative.order(), false)?;
        }
        let (x, channels) = (x.matrix()?, Channels::new(wanted.iter().copied(), self.inputs()));
        let mut found: Vec<_> =
            wanted.iter().map(|_| check::zeros(x.nrows(), outputs)).collect::<Result<_>>()?;

        let mut parts: Vec<_> =
            found.iter_mut().map(|all| all.axis_chunks_iter_mut(Axis(0), TASK_ROWS)).collect();
        let tasks = x
            .axis_chunks_iter(Axis(0), TASK_ROWS)
            .map(|x| (x, Vec::from_iter(parts.iter_mut().filter_map(Iterator::next))));
        let threads = threads::worth_waking(
            model.program.row_work.saturating_mul(channels.count()).saturating_mul(x.nrows()),
        );
        let mut workers: Vec<_> = (0..threads).map(|_| Jets::new(model)).collect();
        workers[0].check_size(&channels)?;
        threads::share(&mut workers, tasks, |jets, (x, mut parts)| {
            for first in (0..x.nrows()).step_by(LANES) {
                jets.forward(model, &channels, |lane, input| {
                    x[[(first + lane).min(x.nrows() - 1), input]]
                });
                for (part, &derivative) in parts.iter_mut().zip(wanted) {
                    for (output, column) in part.columns_mut().into_iter().enumerate() {
                        let values = jets.output(output, channels.place(derivative)).0;
                        let rows = column.split_at(Axis(0), first).1;
                        rows.into_iter().zip(values).for_each(|(slot, value)| *slot = value);
                    }
                }
            }
        });
        Ok(found)
    }

    /// ∂²output/∂input∂input at one row: `[outputs, inputs, inputs]`.
    ///
    /// # Errors
    /// As [`derivatives`](Self::derivatives).
    pub fn hessian(&self, x: &[T]) -> Result<Array3<T>> {
        let (model, inputs, outputs) = (self.stages.model(), self.inputs(), self.outputs());
        check::count("inputs", x.len(), inputs)?;
        check::finite("inputs", &aview1(x).insert_axis(Axis(0)))?;
        model.program.check_smooth(2, false)?;
        let hessian = check::zeros(outputs.saturating_mul(inputs), inputs)?;
        let mut hessian =
            hessian.into_shape_with_order((outputs, inputs, inputs)).expect("sized so");

        // Every lane holds the same row, and takes the mixed derivative by a pair of inputs of its own.
        let mixed = Derivative::Second(0, 1);
        let (channels, mut jets) = (Channels::new([mixed].into_iter(), 2), Jets::new(model));
        let mut pairs = (0..inputs).flat_map(|a| (a..inputs).map(move |b| [a, b])).peekable();
        while pairs.peek().is_some() {
            let group: [_; LANES] = std::array::from_fn(|_| pairs.next());
            jets.forward_from(model, &channels, |input, channel| {
                Lanes(group.map(|pair| match (channel, pair) {
                    (0, _) => x[input],
                    (1 | 2, Some(pair)) if pair[channel - 1] == input => T::one(),
                    _ => T::zero(),
                }))
            });
            for (output, mut matrix) in hessian.outer_iter_mut().enumerate() {
                let values = jets.output(output, channels.place(mixed)).0;
                for ([a, b], value) in group.into_iter().flatten().zip(values) {
                    (matrix[[a, b]], matrix[[b, a]]) = (value, value);
                }
            }
        }
        Ok(hessian)
    }
}
