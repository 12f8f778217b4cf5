//! Fixed features: a dense layer of sines, of which the first few are left out.
//!
//! Going back, they are a dense layer like any other.

use ndarray::Axis;

use super::activate::{Finish, Recording};
use crate::engine::panel::Panel;
use crate::engine::program::{Operation, Wiring};
use crate::engine::stages::Model;
use crate::float::Float;

impl<T: Float> Model<'_, T> {
    /// With the layer of some fixed features as its layer 0, for the dense operation to read.
    pub fn of_features(self, index: usize) -> Self {
        Self { layers: std::slice::from_ref(self.features[index].layer()), pieces: &[], ..self }
    }
}

impl<T: Float> Panel<T> {
    /// Does the operation's activation too.
    pub fn features(
        &mut self,
        (model, index): (&Model<T>, usize),
        site @ (at, operation, wiring): (usize, &Operation, Wiring),
        finish: Finish,
        recording: Option<&Recording>,
    ) {
        self.dense((&model.of_features(index), 0), site, None, false);
        let (grid, plain) =
            (self.grid(operation.outputs), (0..model.features[index].plain()).into());
        let sums = &self.signals[wiring.to].values(grid.layout).values[..grid.len()];
        self.plain_features.begin(grid).copy_from_slice(sums);
        self.activate(site, finish, recording);
        let sums = self.plain_features.view(grid.layout);
        let mut outputs = self.signals[wiring.to].view_mut(grid.layout);
        outputs.slice_axis_mut(Axis(1), plain).assign(&sums.slice_axis(Axis(1), plain));
        if recording.is_some() {
            self.deltas[at + 1].view_mut(grid.layout).slice_axis_mut(Axis(1), plain).fill(T::one());
        }
    }
}
