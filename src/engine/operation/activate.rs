//! What follows every operation: its activation, and in training its dropout.

use crate::activation::Activation;
use crate::engine::panel::{Derivative, Panel};
use crate::engine::program::{Dropped, Operation, Wiring};
use crate::float::Float;
use crate::kernel::formula::dropout::Dropout;
use crate::kernel::{Layout, kernels};

/// A forward pass that a backward one will follow.
pub struct Recording {
    pub dropout: Option<Dropout>,
    /// The panel's first place in its batch.
    pub offset: usize,
}

/// What becomes of an operation's net inputs in this pass.
#[derive(Clone, Copy)]
pub struct Finish<'a> {
    pub activation: &'a Activation,
    pub derivative: Derivative,
    dropout_rate: f64,
}

impl<T: Float> Panel<T> {
    #[inline(always)]
    pub fn plan_finish<'a>(
        &self,
        operation: &'a Operation,
        is_last: bool,
        recording: Option<&Recording>,
    ) -> Finish<'a> {
        let Operation { ref activation, dropped, .. } = *operation;
        let Some(recording) = recording else {
            return Finish { activation, derivative: Derivative::One, dropout_rate: 0. };
        };
        let dropout_rate = match (recording.dropout, dropped) {
            (None, _) | (_, Dropped::Never) => 0.,
            (Some(dropout), Dropped::ByTrainer) => dropout.rate,
            (Some(_), Dropped::Share(rate)) => rate,
        };
        let derivative = if is_last || dropout_rate > 0. {
            Derivative::Stored
        } else if matches!(activation, Activation::Linear) || activation.is_softmax() {
            Derivative::One
        } else if matches!(activation, Activation::Relu) && self.layout == Layout::ByUnit {
            Derivative::OfRelu
        } else {
            Derivative::Stored
        };
        let activation = if is_last && self.logits { &Activation::Linear } else { activation };
        Finish { activation, derivative, dropout_rate }
    }

    #[inline(always)]
    pub fn activate(
        &mut self,
        (at, operation, wiring): (usize, &Operation, Wiring),
        Finish { activation, derivative, dropout_rate: rate }: Finish,
        recording: Option<&Recording>,
    ) {
        let grid = self.grid(operation.outputs);
        let values = self.signals[wiring.to].values_mut(grid.layout);
        if let Some(Recording { dropout, offset }) = recording {
            self.derivatives[at + 1] = derivative;
            let derivatives = self.deltas[at + 1].begin(grid);
            if derivative == Derivative::Stored {
                kernels::<T>().activate(*activation, grid, values, Some(derivatives));
                if let (Some(dropout), true) = (*dropout, rate > 0.) {
                    let dropout = Dropout { rate, ..dropout };
                    kernels::<T>().drop_units(dropout, (at, *offset), grid, values, derivatives);
                }
                return;
            }
        }
        if !matches!(activation, Activation::Linear) {
            kernels::<T>().activate(*activation, grid, values, None);
        }
    }

    /// Whatever wrote the deltas has multiplied them by f′. Only a softmax, which mixes its units,
    /// needs a pass of its own.
    #[inline(always)]
    pub fn activate_back(&mut self, at: usize, operation: &Operation) {
        if operation.activation.is_softmax() {
            let grid = self.grid(operation.outputs);
            let outputs = self.signals[at + 1].values(grid.layout).values;
            let deltas = self.deltas[at + 1].values_mut(grid.layout);
            kernels::<T>().softmax_backward(operation.activation, grid, outputs, deltas);
        }
    }
}
