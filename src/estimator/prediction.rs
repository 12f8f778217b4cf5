//! From rows to an ensemble's outputs.

use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use super::cases::Case;
use super::embedding::{Embeddings, Entries};
use super::ensemble::Ensemble;
use super::features::Features;
use super::holdout::HeldOut;
use super::rows::{Examples, Rows};
use crate::check;
use crate::engine::Workspace;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::network::Network;
use crate::threads::{share, worth_waking};

/// The rows in each thread's task.
const TASK_ROWS: usize = 256;
const BLOCK_INPUTS: usize = 1 << 18;

/// Scratch memory for an estimator's `predict_row`, from its `workspace`. Each thread needs its own.
#[derive(Clone, Debug)]
pub struct EstimatorWorkspace<T = f32> {
    row: Vec<f64>,
    inputs: Vec<f32>,
    signals: Workspace<f32>,
    means: Vec<f32>,
    pub(super) outputs: Vec<f64>,
    answer: Vec<T>,
}

impl<T: Float> EstimatorWorkspace<T> {
    /// The outputs in the user's float type.
    pub(super) fn answer(&mut self) -> &[T] {
        self.answer.iter_mut().zip(&self.outputs).for_each(|(answer, &y)| *answer = T::of(y));
        &self.answer
    }
}

/// How many rows of this many inputs are encoded at once.
pub fn block_rows(width: usize) -> usize {
    (BLOCK_INPUTS / width).clamp(4, TASK_ROWS)
}

/// Writes the outputs for `inputs`, on this thread. Both hold one row after the other.
pub fn forward(
    network: &Network<f32>,
    inputs: &[f32],
    outputs: &mut [f32],
    workspace: &mut Workspace<f32>,
) {
    let rows = inputs.len() / network.inputs();
    let inputs = ArrayView2::from_shape((rows, network.inputs()), inputs).expect("whole rows");
    let mut outputs =
        ArrayViewMut2::from_shape((rows, network.outputs()), outputs).expect("as many rows");
    network.predict_into(&inputs, &mut outputs, workspace).expect("the shapes were made to fit");
}

/// Features, the networks that read them, and their embeddings if there are bags.
pub type Model<'a> = (&'a Features, &'a [Network<f32>], &'a [Embeddings]);

/// Scratch for taking rows through networks a block at a time, on one thread.
#[derive(Default)]
pub struct Reader {
    workspace: Workspace<f32>,
    entries: Entries,
    inputs: Vec<f32>,
    outputs: Vec<f32>,
}

impl Reader {
    /// Writes the networks' mean outputs for these rows of `x`.
    pub fn predict(
        &mut self,
        (features, networks, embeddings): Model,
        x: &dyn Rows,
        rows: &[usize],
        means: &mut [f32],
    ) {
        let (size, share) = (block_rows(features.width()), 1. / networks.len() as f32);
        for (rows, means) in rows.chunks(size).zip(means.chunks_mut(size * networks[0].outputs())) {
            self.inputs.resize(rows.len() * features.width(), 0.);
            self.outputs.resize(means.len(), 0.);
            features.encode_rows(x, rows, &mut self.inputs);
            means.fill(0.);
            self.entries.load(&features.bags, x, rows);
            for (member, network) in networks.iter().enumerate() {
                if let Some(own) = embeddings.get(member) {
                    own.write(&features.bags, &self.entries, &mut self.inputs, features.width());
                }
                forward(network, &self.inputs, &mut self.outputs, &mut self.workspace);
                means.iter_mut().zip(&self.outputs).for_each(|(mean, y)| *mean += share * y);
            }
        }
    }
}

/// The networks' mean outputs for these rows of `x`.
pub fn mean_outputs(model: Model, x: &dyn Rows, rows: &[usize]) -> Result<Array2<f32>> {
    let (networks, outputs) = (model.1, model.1[0].outputs());
    let mut means = check::zeros(rows.len(), outputs)?;
    let work = rows.len().saturating_mul(networks[0].parameter_count() * networks.len());
    let threads = worth_waking(work).min(rows.len().div_ceil(TASK_ROWS)).max(1);
    let mut readers: Vec<_> = (0..threads).map(|_| Reader::default()).collect();
    let tasks =
        means.as_slice_mut().expect("a new array is contiguous").chunks_mut(TASK_ROWS * outputs);
    share(&mut readers, rows.chunks(TASK_ROWS).zip(tasks), |reader, (rows, means)| {
        reader.predict(model, x, rows, means);
    });
    Ok(means)
}

impl Ensemble {
    /// The networks' mean outputs for every row of `x`.
    pub fn means(&self, x: &dyn Rows) -> Result<Array2<f32>> {
        mean_outputs(self.model(), x, &Vec::from_iter(0..x.dim().0))
    }

    /// Calls `visit` with the outputs for each row of `x` in turn.
    pub fn each_output(
        &self,
        x: &dyn Rows,
        mut visit: impl FnMut(usize, &mut [f64]),
    ) -> Result<()> {
        let mut outputs = vec![0.; self.outputs()];
        for (row, means) in self.means(x)?.rows().into_iter().enumerate() {
            self.scale_back(means.as_slice().expect("a new array is contiguous"), &mut outputs);
            visit(row, &mut outputs);
        }
        Ok(())
    }

    /// The outputs for each row of `x`, after `finish`.
    pub fn predict<T: Float>(
        &self,
        x: &dyn Rows,
        finish: impl Fn(&mut [f64]),
    ) -> Result<Array2<T>> {
        let mut answers = check::zeros(x.dim().0, self.outputs())?;
        self.each_output(x, |row, outputs| {
            finish(outputs);
            answers
                .row_mut(row)
                .iter_mut()
                .zip(outputs)
                .for_each(|(answer, y)| *answer = T::of(*y));
        })?;
        Ok(answers)
    }

    /// The mean outputs for examples that no network has seen.
    pub fn held_out<'a>(
        &self,
        examples: &'a Examples<'a>,
        cases: Vec<Case>,
    ) -> Result<HeldOut<'a>> {
        let rows: Vec<_> = cases.iter().map(Case::row).collect();
        let outputs = mean_outputs(self.model(), examples.x, &rows)?;
        Ok(HeldOut { examples, cases, outputs, rivals: None, is_forecast: false })
    }

    /// Writes the outputs for which the networks' `means` stand.
    pub fn scale_back(&self, means: &[f32], outputs: &mut [f64]) {
        for (at, (output, &mean)) in outputs.iter_mut().zip(means).enumerate() {
            *output = self.offsets[at] + self.scales[at] * self.linked(mean.into());
        }
    }

    pub fn workspace<T: Float>(&self) -> EstimatorWorkspace<T> {
        EstimatorWorkspace {
            row: vec![0.; self.features.columns()],
            inputs: vec![0.; self.features.width()],
            signals: self.networks.packed()[0].workspace(),
            means: vec![0.; self.outputs()],
            outputs: vec![0.; self.outputs()],
            answer: vec![T::zero(); self.outputs()],
        }
    }

    /// Leaves the outputs for one row in the workspace.
    pub fn predict_row<T: Float>(
        &self,
        x: &[T],
        workspace: &mut EstimatorWorkspace<T>,
    ) -> Result<()> {
        let EstimatorWorkspace { row, inputs, signals, means, outputs, .. } = workspace;
        let (columns, has_bags) = (self.features.columns(), !self.features.bags.is_empty());
        if (row.len(), inputs.len(), outputs.len())
            != (columns, self.features.width(), self.outputs())
        {
            return Err(Error::Incompatible("the workspace was made for another model".into()));
        }
        // Only this way reads bags, and names what is wrong with a row.
        if has_bags || x.len() != columns || x.iter().any(|value| value.is_infinite()) {
            let means = self.read_row(x, |x| self.means(x))?;
            self.scale_back(means.as_slice().expect("a new array is contiguous"), outputs);
            return Ok(());
        }
        row.iter_mut().zip(x).for_each(|(wide, value)| *wide = value.wide());
        self.features.encode(row, inputs);
        means.fill(0.);
        let share = 1. / self.networks.len() as f32;
        for network in self.networks.packed() {
            let own = network.predict_row(inputs, signals)?;
            means.iter_mut().zip(own).for_each(|(mean, y)| *mean += share * y);
        }
        self.scale_back(means, outputs);
        Ok(())
    }
}
