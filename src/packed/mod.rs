//! A network for serving, in floats or in 8 bits.

mod accumulator;
mod calibrate;
mod floats;
mod fold;
mod predict;
mod quantize;
mod quantized;
mod walk;

use std::fmt;
use std::sync::Arc;

pub use accumulator::Accumulator;
pub use quantize::QuantizationError;
pub use quantized::Scaling;

use self::floats::FloatLayer;
use self::quantized::QuantizedLayer;
use self::walk::Walk;
use crate::check;
use crate::engine::goes_row_by_row;
use crate::error::Result;
use crate::float::Float;
use crate::kernel::packed::codes::Precision;
use crate::kernel::packed::row::Chain;
use crate::kernel::{Buffer, kernels};
use crate::network::Network;

/// Folding in a mean of up to this many deviations costs about one bit.
const FARTHEST_MEAN: f64 = 2.;
/// Up to this many multiply-adds, setting up a batch costs more than it saves.
const FEW_ROWS_WORK: usize = 24_000;

/// A network that only predicts, from [`Network::pack`] or [`Network::quantize`].
///
/// It never changes, so all its choices of layout and kernel are made in advance, for the CPU at
/// hand. Threads can share it, and a clone shares its weights.
///
/// ```
/// use feedforward::prelude::*;
///
/// let layer = Layer::from_weights(&array![[1., -2.]], &array![0.5], Activation::Relu)?;
/// let packed = Network::<f32>::from_layers([layer])?.pack();
/// let mut workspace = packed.workspace(); // one for each thread
/// assert_eq!(packed.predict_row(&[3., 1.], &mut workspace)?, [1.5]);
/// assert_eq!(packed.predict(&[[3., 1.], [0., 1.]])?, array![[1.5], [0.]]);
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone)]
pub struct Packed<T: Float = f32> {
    plan: Arc<Plan<T>>,
    error: Option<QuantizationError>,
}

struct Plan<T: Float> {
    /// Once quantised, its dense layers keep only their shapes and activations.
    network: Network<T>,
    layers: Layers<T>,
    walk: Walk,
    /// With the room that it needs.
    chain: Option<(Chain<T>, usize)>,
    /// Whether rounding could change an output by a jump. The sums then keep the network's order.
    has_threshold: bool,
    /// The most rows of floats that are quicker one by one than as a batch.
    few_rows: usize,
}

enum Layers<T: Float> {
    Float(Vec<FloatLayer<T>>),
    Quantized(Vec<QuantizedLayer<T>>),
}

/// What a quantised network has besides a network of whole weights.
#[derive(Debug, PartialEq)]
pub struct Quantization<T> {
    /// One for each dense layer.
    pub scalings: Vec<Scaling<T>>,
    pub precision: Precision,
    pub error: QuantizationError,
}

impl<T: Float> Network<T> {
    /// A copy for serving, which is quicker on single rows and small batches.
    ///
    /// Dropout is left out. Slopes and fixed scaling are folded into the weights, unless that would
    /// lose digits, as it would with a mean that is far from zero. The outputs differ from this
    /// network's only by rounding, and with a `Step` or `Sign` among the activations not at all.
    pub fn pack(&self) -> Packed<T> {
        let is_exact = goes_row_by_row(self.stages.model());
        Packed::of_floats(if is_exact { self.clone() } else { fold::folded(self, FARTHEST_MEAN) })
    }
}

impl<T: Float> Packed<T> {
    fn new(mut network: Network<T>, layers: Layers<T>) -> Self {
        if let Layers::Quantized(_) = layers {
            let hollow = network.stages.layers.iter_mut();
            hollow.for_each(|layer| layer.parameters.values = Buffer::default());
        }
        let walk = Walk::new(&network.stages);
        let has_threshold = goes_row_by_row(network.stages.model());
        let chain = match &layers {
            Layers::Float(layers) => floats::chain(&network, layers),
            Layers::Quantized(_) => None,
        };
        let few_rows = (FEW_ROWS_WORK / network.stages.program().row_work).clamp(1, 15);
        Self {
            plan: Arc::new(Plan { network, layers, walk, chain, has_threshold, few_rows }),
            error: None,
        }
    }

    fn of_floats(mut network: Network<T>) -> Self {
        for layer in &mut network.stages.layers {
            if kernels::<T>().has_narrow_bands()
                && let Some(spaced) = layer.parameters.spaced()
            {
                layer.parameters = spaced;
            }
        }
        let layers = network.layers().iter().map(FloatLayer::new).collect();
        Self::new(network, Layers::Float(layers))
    }

    /// The reverse of [`to_parts`](Self::to_parts).
    pub(crate) fn from_parts(network: Network<T>, parts: Option<Quantization<T>>) -> Result<Self> {
        let Some(Quantization { scalings, precision, error }) = parts else {
            return Ok(Self::of_floats(network));
        };
        check::count("scalings of layers", scalings.len(), network.layers().len())?;
        let layers = network.layers().iter().zip(&scalings);
        let layers = layers.map(|(whole, scaling)| QuantizedLayer::new(whole, scaling, precision));
        let layers = Layers::Quantized(layers.collect::<Result<_>>()?);
        Ok(Self { error: Some(error), ..Self::new(network, layers) })
    }

    /// What it holds, in no CPU's layout. If it is quantised, the network has its whole weights.
    pub(crate) fn to_parts(&self) -> (Network<T>, Option<Quantization<T>>) {
        let mut network = self.plan.network.clone();
        let (Layers::Quantized(layers), Some(error)) = (&self.plan.layers, self.error) else {
            return (network, None);
        };
        network.stages.layers = layers.iter().map(QuantizedLayer::whole).collect();
        let scalings = layers.iter().map(QuantizedLayer::scaling).collect();
        (network, Some(Quantization { scalings, precision: layers[0].precision, error }))
    }

    /// The number of inputs.
    #[inline]
    pub fn inputs(&self) -> usize {
        self.plan.network.inputs()
    }

    /// The number of outputs.
    #[inline]
    pub fn outputs(&self) -> usize {
        self.plan.network.outputs()
    }

    /// Its error on the rows that it was [quantised](Network::quantize) with; `None` if it was not.
    pub fn quantization_error(&self) -> Option<QuantizationError> {
        self.error
    }
}

impl<T: Float> PartialEq for Packed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.to_parts() == other.to_parts()
    }
}

/// A table of the stages that are left after folding, and the precision and error if it is quantised.
impl<T: Float> fmt::Display for Packed<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.plan.network)?;
        match (&self.plan.layers, self.error) {
            (Layers::Quantized(layers), Some(error)) => {
                let bits = layers[0].precision.bits();
                write!(f, ", quantised to 8-bit weights and {bits}-bit inputs\n{error}")
            }
            _ => f.write_str(", packed"),
        }
    }
}

impl<T: Float> fmt::Debug for Packed<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Packed")
            .field("inputs", &self.inputs())
            .field("outputs", &self.outputs())
            .field("quantization_error", &self.error)
            .finish_non_exhaustive()
    }
}
