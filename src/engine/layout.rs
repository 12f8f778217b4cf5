//! Whether a batch lies by unit or by sample. The choice never depends on the number of threads.

use super::stages::Model;
use crate::float::Float;
use crate::inputs::Samples;
use crate::kernel::simd::prefetch::line;
use crate::kernel::{Layout, Shape, padded};

/// The layout for training: by unit, unless over a third of the lanes would be empty.
pub fn layout_for<T: Float>(samples: usize) -> Layout {
    if 3 * samples >= 2 * padded::<T>(samples) { Layout::ByUnit } else { Layout::BySample }
}

/// The layout that takes less work, counted in multiply-adds. By sample, each layer's neurons are
/// padded. By unit the rows are, and they are transposed on their way in and out.
pub fn layout_to_predict<T: Float>(model: Model<T>, x: &Samples<T>, panel_rows: usize) -> Layout {
    let (program, rows) = (model.program, x.dim().0);
    // By unit, each weight would be loaded for one product.
    if rows.min(panel_rows) < line::<T>() {
        return Layout::BySample;
    }
    // The work to transpose a value, and that of a pass which adds across one sample's lanes.
    let (transposing, reducing) = (line::<T>() / 2, 56 * line::<T>());
    // A lone vector is bound by its loads.
    let lanes = |count: usize| padded::<T>(count).max(line::<T>() * 5 / 4);

    // Such a first layer goes by sample in either layout.
    let takes_rows = match x {
        Samples::Sparse(_) => program.starts_dense(),
        Samples::Dense(_) => reads_rows(model, Layout::ByUnit),
    };
    let mut shapes = model.layers.iter().map(|layer| &layer.parameters.shape).peekable();
    let loaded = shapes.next_if(|_| takes_rows).map_or(program.inputs, |first| first.outputs);
    let softmaxes = program.operations.iter().filter(|own| own.activation.is_softmax()).count();
    let mut by_sample = reducing * (model.norms.len() + softmaxes);
    let mut by_unit = transposing * (loaded + program.outputs);
    for &Shape { inputs, outputs, by_neuron, .. } in shapes {
        by_unit += inputs * outputs;
        by_sample += match by_neuron {
            true => reducing + inputs * (2 * outputs + transposing),
            false => inputs * lanes(outputs),
        };
    }
    let is_less = by_sample as f64 * (rows as f64) < by_unit as f64 * lanes(rows) as f64;
    if is_less { Layout::BySample } else { Layout::ByUnit }
}

/// Whether the first operation reads its inputs by sample, as they come.
///
/// In a panel that lies by unit, a layer does so if transposing its outputs is less work than
/// transposing its inputs, and padding them adds at most a sixteenth. Rows read in place also arrive
/// from memory while the product works.
#[inline(always)]
pub fn reads_rows<T: Float>(model: Model<T>, layout: Layout) -> bool {
    let Shape { inputs, outputs, by_neuron, .. } = model.layers[0].parameters.shape;
    let pays = || inputs > outputs && 16 * padded::<T>(outputs) <= 17 * outputs;
    model.program.starts_dense() && !by_neuron && (layout == Layout::BySample || pays())
}
