//! The loss, and derivatives by the parameters and by the inputs.

use ndarray::{Array1, Array2, ArrayRef2, Axis};

use super::Network;
use crate::check;
use crate::engine::{Job, Panel, RowLoss, Scratch};
use crate::error::Result;
use crate::float::Float;
use crate::inputs::{Inputs, Samples};
use crate::loss::Loss;
use crate::targets::Targets;

impl<T: Float> Network<T> {
    /// The mean loss over the rows of `x`.
    ///
    /// # Errors
    /// If the data is empty, not finite or of the wrong shape, or the loss does not suit the output
    /// layer.
    pub fn loss<'a>(
        &self,
        x: &'a (impl Inputs<T> + ?Sized),
        y: impl Into<Targets<'a, T>>,
        loss: Loss,
    ) -> Result<T> {
        let job = self.job(x.samples(), y.into(), Some(loss))?;
        Ok(T::of(Scratch::default().loss(self.stages.model(), &job)))
    }

    /// The mean loss, and its gradient in the order of [`parameters`](Self::parameters).
    ///
    /// # Errors
    /// As [`loss`](Self::loss), and if a layer is `Step` or `Sign`.
    pub fn gradient<'a>(
        &self,
        x: &'a (impl Inputs<T> + ?Sized),
        y: impl Into<Targets<'a, T>>,
        loss: Loss,
    ) -> Result<(T, Array1<T>)> {
        self.flat_gradient(&self.job(x.samples(), y.into(), Some(loss))?)
    }

    /// The gradient by the parameters of a loss of your own, given its gradient by the outputs,
    /// `[rows, outputs]`. The rows' parts are summed, not averaged.
    ///
    /// [`Backprop::step_with_gradient`](crate::Backprop::step_with_gradient) also takes the step.
    ///
    /// # Errors
    /// As [`gradient`](Self::gradient).
    pub fn backward(
        &self,
        x: &(impl Inputs<T> + ?Sized),
        output_gradient: &ArrayRef2<T>,
    ) -> Result<Array1<T>> {
        Ok(self.flat_gradient(&self.job(x.samples(), output_gradient.into(), None)?)?.1)
    }

    /// As [`backward`](Self::backward), but the gradient by the inputs, `[rows, inputs]`.
    ///
    /// # Errors
    /// As [`gradient`](Self::gradient).
    pub fn input_gradient(
        &self,
        x: &(impl Inputs<T> + ?Sized),
        output_gradient: &ArrayRef2<T>,
    ) -> Result<Array2<T>> {
        let job = self.job(x.samples(), output_gradient.into(), None)?;
        let (model, inputs) = (self.stages.model(), self.inputs());
        model.program.check_differentiable(0)?;
        let mut gradient = check::zeros(job.rows(), inputs)?;
        Panel::default().each_pass(model, &job, |rows, panel| {
            gradient
                .slice_axis_mut(Axis(0), rows.into())
                .assign(&panel.input_gradient(model, inputs));
        });
        Ok(gradient)
    }

    /// Compares [`gradient`](Self::gradient) with central differences of [`loss`](Self::loss), both
    /// in `f64`. Returns the largest difference, divided by the gradient's largest entry if that is
    /// above 1.
    ///
    /// Expect 1e-7 or less, unless a net input or an error lies at a kink, such as `Relu`'s zero.
    /// It takes two passes for each parameter.
    ///
    /// # Errors
    /// As [`gradient`](Self::gradient).
    pub fn check_gradient<'a>(
        &self,
        x: &'a (impl Inputs<T> + ?Sized),
        y: impl Into<Targets<'a, T>>,
        loss: Loss,
    ) -> Result<f64> {
        const STEP: f64 = 1e-6;
        let y = self
            .job(x.samples(), y.into(), Some(loss))?
            .targets
            .to_matrix(self.outputs())?
            .mapv(T::wide);
        let (x, mut net) = (x.samples().matrix()?.mapv(T::wide), self.cast::<f64>()?);
        let (gradient, mut parameters) = (net.gradient(&x, &y, loss)?.1, net.parameters());
        let mut largest = 0f64;
        for (index, slope) in gradient.iter().enumerate() {
            let value = parameters[index];
            let mut loss_at = |value| {
                parameters[index] = value;
                net.set_parameters(&parameters).and_then(|()| net.loss(&x, &y, loss))
            };
            let difference =
                ((loss_at(value + STEP)? - loss_at(value - STEP)?) / (2. * STEP) - slope).abs();
            parameters[index] = value;
            // Unlike `max`, this keeps a NaN.
            largest = std::cmp::max_by(largest, difference, f64::total_cmp);
        }
        Ok(largest / gradient.fold(1f64, |scale, slope| scale.max(slope.abs())))
    }

    /// Checks data against this network. Without a loss, `y` is the gradient by the outputs.
    #[inline]
    pub(crate) fn job<'a>(
        &self,
        x: Samples<'a, T>,
        y: Targets<'a, T>,
        loss: Option<Loss>,
    ) -> Result<Job<'a, T>> {
        x.check(self.inputs())?;
        self.job_on_checked(x, y, loss)
    }

    /// The same for inputs that have been checked.
    #[inline]
    pub(crate) fn job_on_checked<'a>(
        &self,
        x: Samples<'a, T>,
        y: Targets<'a, T>,
        loss: Option<Loss>,
    ) -> Result<Job<'a, T>> {
        loss.map_or(Ok(()), |loss| loss.validate(self.output_activation(), self.outputs()))?;
        let targets =
            y.0.checked_for(loss, (x.dim().0, self.outputs()), self.output_activation())?;
        Ok(Job::plain(x, targets, loss))
    }

    /// The same for a loss of the user's own, which may have any number of targets in a row.
    pub(crate) fn job_by_row<'a>(
        &self,
        x: Samples<'a, T>,
        Targets(y): Targets<'a, T>,
        loss: &'a RowLoss<'a, T>,
    ) -> Result<Job<'a, T>> {
        check::not_empty("target columns", y.columns(self.outputs()))?;
        y.validate(x.dim().0, y.columns(self.outputs()), false)?;
        let targets = y.coded_for(self.output_activation(), self.outputs());
        Ok(Job { row_loss: Some(loss), ..Job::plain(x, targets, None) })
    }

    fn flat_gradient(&self, job: &Job<T>) -> Result<(T, Array1<T>)> {
        self.stages.program().check_differentiable(0)?;
        let mut scratch = Scratch::default();
        let (loss, gradient) = scratch.gradient(self.stages.model(), job);
        Ok((T::of(loss), gradient.to_array()))
    }
}
