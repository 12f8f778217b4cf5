//! The one walk forward through a program, and the one walk back.

use std::ops::Range;

use ndarray::{ArrayView2, Axis};

use super::job::Job;
use super::layout::layout_for;
use super::operation::activate::Recording;
use super::panel::{Derivative, PANEL_ROWS, Panel, Share, Sizing};
use super::program::Kind;
use super::stages::Model;
use crate::activation::Activation;
use crate::float::Float;
use crate::inputs::Samples;
use crate::kernel::formula::dropout::Dropout;
use crate::kernel::memory::buffer::at_least;
use crate::kernel::memory::prefetcher::RowAddresses;
use crate::kernel::{Layout, Left, padded};

impl<T: Float> Panel<T> {
    /// Runs every operation. With a `recording`, it keeps what the backward pass needs.
    #[inline(always)]
    fn walk_forward(
        &mut self,
        model: &Model<T>,
        in_place: Option<&Left<T>>,
        recording: Option<&Recording>,
    ) {
        let operations = &*model.program.operations;
        for (at, operation) in operations.iter().enumerate() {
            let wiring_of = |at: usize| {
                if recording.is_some() { operations[at].kept } else { operations[at].reused }
            };
            let mut finish = self.plan_finish(operation, at + 1 == operations.len(), recording);
            match operation.kind {
                Kind::Dense(layer) => {
                    let relu = matches!(finish.activation, Activation::Relu)
                        && finish.derivative != Derivative::Stored;
                    let site = (at, operation, wiring_of(at));
                    if self.dense((model, layer), site, in_place, relu) {
                        finish.activation = &Activation::Linear;
                    }
                }
                Kind::Normalize(norm) => {
                    self.normalize(model, norm, wiring_of(at), recording.is_some());
                }
                Kind::Standardize(scaling) => {
                    self.standardize(&model.scalings[scaling], wiring_of(at))
                }
                Kind::Features(index) => {
                    let site = (at, operation, wiring_of(at));
                    self.features((model, index), site, finish, recording);
                    continue;
                }
                Kind::Copy => self.add(operation, wiring_of(at), None),
                Kind::Fork { .. } => {}
                Kind::Add { fork } => {
                    self.add(operation, wiring_of(at), Some(wiring_of(fork).from))
                }
            }
            self.activate((at, operation, wiring_of(at)), finish, recording);
        }
    }

    /// After the loss: finds the deltas of every operation from `lowest` on.
    pub(super) fn backward(&mut self, model: &Model<T>, lowest: usize) {
        let operations = &*model.program.operations;
        for (at, operation) in operations.iter().enumerate().skip(lowest).rev() {
            if !(self.logits && at + 1 == operations.len()) {
                self.activate_back(at, operation);
            }
            if let Kind::Dense(layer) = operation.kind {
                self.slopes_back(at, &model.layers[layer]);
            }
            if at > lowest {
                self.pass_back(model, at);
            }
        }
    }

    /// From the deltas of operation `at` to those of what it read.
    #[inline(always)]
    fn pass_back(&mut self, model: &Model<T>, at: usize) {
        let operations = &*model.program.operations;
        let operation = &operations[at];
        match operation.kind {
            Kind::Dense(layer) => self.dense_back(at, operation, (model, layer)),
            Kind::Normalize(norm) => {
                let add = model.program.block_opened_by_norm(at);
                self.normalize_back((at, operation), (model, norm), add);
            }
            Kind::Standardize(scaling) => {
                self.standardize_back(at, operation, &model.scalings[scaling])
            }
            Kind::Features(index) => self.dense_back(at, operation, (&model.of_features(index), 0)),
            Kind::Copy | Kind::Add { .. } => self.add_back(at, operation, None),
            Kind::Fork { .. } if model.program.block_opened_by_norm(at + 1).is_some() => {}
            Kind::Fork { add } => self.add_back(at, operation, Some(add)),
        }
    }

    /// After `backward` down to operation 0: the gradient by the first `columns` inputs.
    pub fn input_gradient(&mut self, model: Model<T>, columns: usize) -> ArrayView2<'_, T> {
        // Only a product by unit can leave out the other columns.
        let can_narrow = model.program.starts_dense() && self.layout == Layout::ByUnit;
        let grid = self.grid(if can_narrow { columns } else { model.program.inputs });
        self.deltas[0].begin(grid);
        self.pass_back(&model, 0);
        self.deltas[0].view(self.layout).split_at(Axis(1), columns).0
    }

    /// Writes the outputs for the rows of `x` from `first` on, as many as `out` has room for.
    pub(super) fn predict(
        &mut self,
        model: Model<T>,
        x: &Samples<T>,
        first: usize,
        layout: Layout,
        out: &mut [T],
    ) {
        let program = model.program;
        (self.samples, self.layout) = (out.len() / program.outputs, layout);
        at_least(&mut self.signals, program.reused_buffers);
        let in_place = self.load_consecutive(model, x, first);
        self.walk_forward(&model, in_place.as_ref(), None);
        let last = program.operations[program.operations.len() - 1].reused.to;
        self.signals[last].write_rows(layout, out);
    }

    /// The forward pass of training. Meanwhile it loads the next rows of `[inputs, targets]`.
    pub(super) fn record(
        &mut self,
        model: &Model<T>,
        (x, [inputs, targets]): (&Samples<T>, [RowAddresses; 2]),
        (dropout, logits): (Option<Dropout>, bool),
        share: &Share,
    ) {
        let (samples, buffers) = (share.picks.len(), model.program.operations.len() + 1);
        (self.samples, self.layout, self.logits) = (samples, share.layout, logits);
        self.lanes_add_up =
            self.layout == Layout::ByUnit && !share.recut && samples == padded::<T>(samples);
        at_least(&mut self.signals, buffers);
        at_least(&mut self.deltas, buffers);
        at_least(&mut self.derivatives, buffers);
        at_least(&mut self.normalized, model.norms.len());

        let in_place =
            if self.has_first_sums { None } else { self.load_picked(*model, x, share.picks) };
        if inputs.is_long() && !self.has_first_sums {
            inputs.open_pages(share.ahead);
            targets.open_pages(share.ahead);
        }
        // A product that reads rows in place asks for them itself.
        let inputs =
            if in_place.is_some() || self.has_first_sums { RowAddresses::NONE } else { inputs };
        self.prefetcher.set([inputs, targets], share.ahead.iter().copied());
        self.walk_forward(
            model,
            in_place.as_ref(),
            Some(&Recording { dropout, offset: share.offset }),
        );
        if in_place.is_some() {
            self.keep_inputs(x, share.picks);
        }
    }

    /// The forward pass and the loss, which leaves the last operation's deltas begun.
    #[inline]
    pub(super) fn forward(&mut self, model: &Model<T>, job: &Job<T>, share: &Share) {
        self.record(model, (&job.x, job.addresses()), (job.dropout, job.logits), share);
        self.score(model.program, job, share);
    }

    /// Takes the job's rows forward and back a panel at a time, and shows each to `visit`. Deltas
    /// are of each row's own loss.
    pub fn each_pass(
        &mut self,
        model: Model<T>,
        job: &Job<T>,
        mut visit: impl FnMut(Range<usize>, &mut Self),
    ) {
        let size = Sizing::dense(model.program).panel_rows;
        for offset in (0..job.rows()).step_by(size) {
            let rows = offset..job.rows().min(offset + size);
            let picks = &std::array::from_fn::<_, PANEL_ROWS, _>(|row| offset + row)[..rows.len()];
            let layout = layout_for::<T>(rows.len());
            self.forward(
                &model,
                job,
                &Share { picks, ahead: &[], batch_rows: 1, offset, layout, recut: false },
            );
            self.backward(&model, 0);
            visit(rows, self);
        }
    }
}
