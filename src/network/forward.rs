//! From inputs to outputs.

use ndarray::{Array2, ArrayRef2};

use super::Network;
use crate::check;
use crate::engine::{self, Workspace};
use crate::error::{Error, Result};
use crate::float::Float;
use crate::inputs::{Inputs, Samples};

impl<T: Float> Network<T> {
    /// The outputs for each row of `x`: `[rows, inputs]` in, `[rows, outputs]` out.
    ///
    /// A row that holds a NaN gives NaNs. Besides the result it needs only a fixed scratch.
    ///
    /// # Errors
    /// If `x` has another number of columns.
    pub fn predict(&self, x: &(impl Inputs<T> + ?Sized)) -> Result<Array2<T>> {
        let x = x.samples();
        x.check_columns(self.inputs())?;
        let mut outputs = check::zeros(x.dim().0, self.outputs())?;
        engine::predict(
            self.stages.model(),
            &x,
            outputs.as_slice_mut().expect("a new array is contiguous"),
        );
        Ok(outputs)
    }

    /// As [`predict`](Self::predict), into an array of your own. It stays on the calling thread, and
    /// allocates only when `workspace` meets a larger batch than before, up to 64 rows.
    ///
    /// # Errors
    /// If `x` has another number of columns, or `out` is not `[rows, outputs]` in row-major order.
    pub fn predict_into(
        &self,
        x: &(impl Inputs<T> + ?Sized),
        out: &mut ArrayRef2<T>,
        workspace: &mut Workspace<T>,
    ) -> Result<()> {
        let x = x.samples();
        workspace.predict(self.stages.model(), &x, self.room_for_outputs(&x, out)?);
        Ok(())
    }

    /// The values of `out`, if it and `x` fit this network and each other.
    #[inline]
    pub(crate) fn room_for_outputs<'a>(
        &self,
        x: &Samples<T>,
        out: &'a mut ArrayRef2<T>,
    ) -> Result<&'a mut [T]> {
        x.check_columns(self.inputs())?;
        check::count("rows for the outputs", out.nrows(), x.dim().0)?;
        check::count("columns for the outputs", out.ncols(), self.outputs())?;
        let scattered =
            || Error::Incompatible("the array for the outputs must lie row after row".into());
        out.as_slice_mut().ok_or_else(scattered)
    }

    /// For each row of `x`, the index of its largest output; of equal ones, the first. With a single
    /// output, 1 if that is at least a border, and 0 if not. The border is 0.5 for activations that
    /// are never negative, such as `Sigmoid`, and 0 for the others. Training on class indices
    /// [follows the same rule](crate::Targets).
    ///
    /// # Errors
    /// If `x` has another number of columns, or an output is NaN, which is no class.
    pub fn classify(&self, x: &(impl Inputs<T> + ?Sized)) -> Result<Vec<usize>> {
        self.classes_of(&self.predict(x)?)
    }

    pub(crate) fn classes_of(&self, outputs: &Array2<T>) -> Result<Vec<usize>> {
        let wanted = "a number: that row of inputs is not finite, or overflows";
        check::each("outputs", outputs, wanted, |y| !y.is_nan())?;
        let [no, yes] = self.output_activation().class_levels(self.outputs());
        let border = T::of(no.midpoint(yes));
        let class = |row: &[T]| match row {
            [only] => usize::from(*only >= border),
            _ => largest(row),
        };
        let outputs = outputs.as_slice().expect("a new array is contiguous");
        Ok(outputs.chunks_exact(self.outputs()).map(class).collect())
    }

    /// Scratch memory for [`predict_row`](Self::predict_row) and [`predict_into`](Self::predict_into).
    pub fn workspace(&self) -> Workspace<T> {
        Workspace::new(self.stages.model())
    }

    /// The outputs for one row. It never allocates.
    ///
    /// # Errors
    /// If `x` has another length, or `workspace` was made for a smaller network.
    #[inline]
    pub fn predict_row<'w>(&self, x: &[T], workspace: &'w mut Workspace<T>) -> Result<&'w [T]> {
        check::count("inputs", x.len(), self.inputs())?;
        let too_small =
            || Error::Incompatible("the workspace was made for a smaller network".into());
        workspace.predict_row(self.stages.model(), x).ok_or_else(too_small)
    }
}

/// The index of the largest value; of equal ones, the first.
pub fn largest<V: PartialOrd>(values: &[V]) -> usize {
    (1..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}
