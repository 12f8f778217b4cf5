//! Making a quantised network, and measuring what that cost.

use std::fmt;

use ndarray::{Array2, ArrayView2, Axis, ShapeBuilder};

use super::calibrate::{Reads, quantize_layer};
use super::fold::folded;
use super::quantized::QuantizedLayer;
use super::walk::Walk;
use super::{Layers, Packed};
use crate::check;
use crate::engine::Kind;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::inputs::{Inputs, Samples};
use crate::kernel::packed::codes::Precision;
use crate::kernel::packed::int8_layer::Int8Scratch;
use crate::kernel::{Buffer, Strided};
use crate::network::Network;

/// A quantised layer centres its inputs by itself, so a far mean costs digits only in the `f64` that
/// it is folded in. Seven are left at this many deviations.
const FARTHEST_MEAN: f64 = 1e9;
/// The rows that the scaling is chosen from: as many as have this many values, within these bounds.
const SAMPLE_VALUES: usize = 1 << 24;
const SAMPLE_ROWS: (usize, usize) = (64, 1024);
/// The share of the outputs' spread that an error may reach with inputs of 8 bits.
const TOLERANCE: f64 = 0.02;
/// An error measured on fewer distinct rows than this is often several times too small.
const FEWEST_ROWS: usize = 8;
/// The scaling and the biases fit fewer distinct rows than this much better than they fit new ones.
const ENOUGH_ROWS: usize = 32;
/// The parts that so few rows are split into, to be measured one by one with a fit to the others.
const FOLDS: usize = 4;

/// How far a quantised network's outputs are from the original's, on the rows that it was quantised
/// with. All four are in the outputs' own units.
///
/// Fewer than 32 distinct rows would flatter a network that was fitted to them. So they are
/// cross-validated: each row's error is that of a network quantised without it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct QuantizationError {
    /// The root mean square of the errors.
    pub rms: f64,
    /// The standard deviation of the original's outputs, each about its own mean. Compare `rms` to it.
    pub deviation: f64,
    /// The largest error.
    pub largest: f64,
    /// The widest range of one of the original's outputs. Compare `largest` to it.
    pub range: f64,
}

impl QuantizationError {
    fn between<T: Float>(found: &Array2<T>, wanted: &Array2<T>) -> Result<Self> {
        check::finite("quantised outputs for the typical rows", found)?;
        let (mut own, count) = (Self::default(), wanted.len() as f64);
        for (found, wanted) in found.axis_iter(Axis(1)).zip(wanted.axis_iter(Axis(1))) {
            let wanted = wanted.mapv(T::wide);
            let errors = found.mapv(T::wide) - &wanted;
            let [low, high] =
                [f64::min, f64::max].map(|pick| wanted.fold(wanted[0], |a, &b| pick(a, b)));
            own.rms = own.rms.hypot(errors.fold(0f64, |sum, &error| sum.hypot(error)));
            let mean = wanted.fold(0., |sum, y| sum + y / wanted.len() as f64);
            own.deviation = wanted.fold(own.deviation, |sum, y| sum.hypot(y - mean));
            own.largest = errors.fold(own.largest, |largest, error| largest.max(error.abs()));
            own.range = own.range.max(high - low);
        }
        Ok(Self { rms: own.rms / count.sqrt(), deviation: own.deviation / count.sqrt(), ..own })
    }
}

impl fmt::Display for QuantizationError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { rms, deviation, largest, range } = self;
        write!(f, "root mean square error {rms:.2e}, of a deviation of {deviation:.2e}; ")?;
        write!(f, "largest error {largest:.2e}, of a range of {range:.2e}")
    }
}

impl<T: Float> Network<T> {
    /// As [`pack`](Self::pack), with the dense layers' weights rounded to 8 bits and their products
    /// taken in integers. A large network becomes a quarter of the size, and several times as fast.
    ///
    /// `typical_rows` should be a few hundred real inputs. They set the scaling of each layer's
    /// inputs, but no limit: every row is rounded in steps that fit its own range, so a row far
    /// outside theirs does not saturate. They also give the [error](Packed::quantization_error).
    ///
    /// Each layer's inputs are rounded to 8 bits too. If the largest error would then be over 2% of
    /// the outputs' range, they get 14 bits, at which a batch takes up to twice as long. For a
    /// softmax, the test is whether the root mean square error is over 2% of their deviation.
    ///
    /// ```
    /// use feedforward::prelude::*;
    ///
    /// let layer = Layer::from_weights(&array![[0.5, -0.3]], &array![1.], Activation::Relu)?;
    /// let net = Network::<f32>::from_layers([layer])?;
    /// let typical_rows = Array2::from_shape_fn((100, 2), |(row, column)| (row * (column + 1)) as f32).sin();
    /// let small = net.quantize(&typical_rows)?;
    /// let error = small.quantization_error().expect("it is quantised");
    /// assert!(error.rms < 0.02 * error.deviation);
    ///
    /// let far = small.predict(&[[900., -700.]])?[[0, 0]]; // 450 + 210 + 1
    /// assert!((far - 661.).abs() < 5.);
    /// # Ok::<(), feedforward::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there are fewer than 8 distinct rows, the rows have another number of columns, or they or
    /// their outputs are not finite.
    pub fn quantize(&self, typical_rows: &(impl Inputs<T> + ?Sized)) -> Result<Packed<T>> {
        let x = typical_rows.samples();
        x.check(self.inputs())?;
        let wanted = self.predict(typical_rows)?;
        check::finite("outputs for the typical rows", &wanted)?;
        let wide = folded(&self.cast::<f64>()?, FARTHEST_MEAN);
        let (all, folds) = (Vec::from_iter(0..x.dim().0), folds(&x)?);
        let fitted_to = |rows: &[usize], precision| -> Result<_> {
            let network = wide.cast()?;
            let layers = quantize_layers(&wide, &network, (&x, rows), precision)?;
            Ok(Packed::new(network, Layers::Quantized(layers)))
        };
        let with = |precision| -> Result<_> {
            let packed = fitted_to(&all, precision)?;
            let mut found = packed.predict(typical_rows)?;
            for held_out in &folds {
                let mut others = all.clone();
                others.retain(|row| held_out.binary_search(row).is_err());
                let fresh = fitted_to(&others, precision)?.predict(typical_rows)?;
                held_out.iter().for_each(|&row| found.row_mut(row).assign(&fresh.row(row)));
            }
            Ok((packed, QuantizationError::between(&found, &wanted)?))
        };
        let (mut packed, mut error) = with(Precision::Coarse)?;
        // A probability near one half moves with the least change, and some row always has one.
        let (found, spread) = match self.output_activation().is_softmax() {
            true => (error.rms, error.deviation),
            false => (error.largest, error.range),
        };
        if found > TOLERANCE * spread {
            (packed, error) = with(Precision::Fine)?;
        }
        Ok(Packed { error: Some(error), ..packed })
    }
}

/// The rows to hold out in turn, with all copies of a row together. There are none if there are enough
/// distinct rows.
fn folds<T: Float>(x: &Samples<T>) -> Result<Vec<Vec<usize>>> {
    let (mut distinct, mut folds) = (Vec::new(), vec![Vec::new(); FOLDS]);
    let mut values = vec![T::zero(); x.dim().1];
    for row in 0..x.dim().0 {
        x.write_row(row, &mut values);
        let index = distinct.iter().position(|seen| *seen == values).unwrap_or_else(|| {
            distinct.push(values.clone());
            distinct.len() - 1
        });
        if distinct.len() == ENOUGH_ROWS {
            return Ok(Vec::new());
        }
        folds[index % FOLDS].push(row);
    }
    if distinct.len() < FEWEST_ROWS {
        return Err(Error::Incompatible(format!(
            "too few distinct typical rows to measure the error of quantising: found {}, wanted at \
             least {FEWEST_ROWS}, and a few hundred are best",
            distinct.len()
        )));
    }
    Ok(folds)
}

/// Takes some of the `rows` of `x` through `network`, which is `wide` in `T`, and quantises each layer
/// as they reach it. So a layer is fitted to the inputs that it will really get.
fn quantize_layers<T: Float>(
    wide: &Network<f64>,
    network: &Network<T>,
    (x, rows): (&Samples<T>, &[usize]),
    precision: Precision,
) -> Result<Vec<QuantizedLayer<T>>> {
    let (walk, columns) = (Walk::new(&network.stages), x.dim().1);
    let samples =
        (SAMPLE_VALUES / (walk.len + columns)).clamp(SAMPLE_ROWS.0, SAMPLE_ROWS.1).min(rows.len());
    let mut sample = check::zeros(samples, columns)?.into_raw_vec_and_offset().0;
    for (index, out) in sample.chunks_mut(columns).enumerate() {
        x.write_row(rows[(index as u64 * rows.len() as u64 / samples as u64) as usize], out);
    }
    let is_sparse = matches!(x, Samples::Sparse(_)) && network.stages.program().starts_dense();
    let first = if is_sparse { Reads::SparseRows } else { Reads::Rows };
    let (mut layers, mut scratch) = (Vec::new(), Int8Scratch::default());
    let (sample, signals) =
        (Strided { values: &sample, stride: columns }, &mut Buffer::zeros(walk.room(samples)));
    walk.run(&network.stages, (sample, samples), signals, |index, x, out| {
        let original = &wide.layers()[index];
        let shape = (samples, original.inputs()).strides((x.stride, 1));
        let typical = ArrayView2::from_shape(shape, x.values).expect("a row for each sample");
        let layer = quantize_layer(
            original,
            (typical, if index == 0 { first } else { Reads::HiddenOutputs }),
            precision,
        );
        let forward =
            |own: &QuantizedLayer<T>| own.forward((x, samples), &mut scratch, &mut (0..0), out);
        let is_activated = layer.as_ref().is_ok_and(forward);
        layers.push(layer);
        is_activated
    });
    let mut layers = layers.into_iter().collect::<Result<Vec<_>>>()?;
    let (operations, mut gives) = (&*network.stages.program().operations, false);
    for (at, operation) in operations.iter().enumerate() {
        let Kind::Dense(index) = operation.kind else { continue };
        let next = match operations.get(at + 1).map(|next| next.kind) {
            Some(Kind::Dense(next)) => Some(&layers[next]),
            _ => None,
        };
        let next = next.filter(|next| layers[index].can_take_factors_of(next));
        let takes = next.is_some();
        if gives || takes {
            layers[index] = layers[index].with_factors_moved(gives, next)?;
        }
        gives = takes;
    }
    Ok(layers)
}
