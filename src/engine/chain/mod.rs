//! One row through a plain chain of dense layers.
//!
//! A small row is bound by latency, and a call of a kernel costs about as much as a layer. So these
//! loops stand apart from the general walk, with the kernels inlined into them.

mod jacobian;
mod predict;
mod train;

pub use jacobian::jacobian;
#[cfg(feature = "classic")]
pub use predict::signal_len;

use super::job::Job;
use super::optimizer_state::{Diverged, OptimizerState, Plan};
use crate::kernel::Buffer;
use crate::kernel::dispatch::table;
use crate::kernel::simd::vector::on;
use crate::layer::Layer;

table! { ChainLoops, chain_loops, isa, V, T;
    fn predict_row<'a>(layers: &[Layer<T>], x: &[T], signals: &'a mut [T]) -> Option<&'a [T]> {
        on!(isa, predict::predict::<V>(isa, layers, x, signals))
    }

    fn train_rows(
        learner: (&mut [Layer<T>], &mut OptimizerState<T>),
        job: &Job<T>,
        plan: &mut dyn Plan,
        scratch: &mut Buffer<T>,
    ) -> Result<f64, Diverged> {
        on!(isa, train::train::<V>(isa, learner, job, plan, scratch))
    }
}
