//! The manual. A page is here if the features that its code needs are on.

#[doc = include_str!("../docs/from-neuron-to-backpropagation.md")]
pub mod from_neuron_to_backpropagation {}

#[doc = include_str!("../docs/coming-from.md")]
pub mod coming_from {}

#[doc = include_str!("../docs/networks.md")]
pub mod networks {}

#[doc = include_str!("../docs/estimators.md")]
pub mod estimators {}

#[cfg(feature = "linalg")]
#[doc = include_str!("../docs/solvers.md")]
pub mod solvers {}

#[cfg(feature = "linalg")]
#[doc = include_str!("../docs/equations.md")]
pub mod equations {}

#[cfg(all(feature = "csv", feature = "safetensors"))]
#[doc = include_str!("../docs/tables.md")]
pub mod tables {}

#[cfg(all(feature = "csv", feature = "safetensors", feature = "plot"))]
#[doc = include_str!("../docs/from-file-to-service.md")]
pub mod from_file_to_service {}

#[cfg(all(feature = "plot", feature = "progress"))]
#[doc = include_str!("../docs/plots.md")]
pub mod plots {}

#[cfg(feature = "safetensors")]
#[doc = include_str!("../docs/serving.md")]
pub mod serving {}

#[cfg(all(feature = "safetensors", feature = "onnx"))]
#[doc = include_str!("../docs/deploying.md")]
pub mod deploying {}

#[cfg(feature = "safetensors")]
#[doc = include_str!("../docs/file-format.md")]
pub mod file_format {}

#[cfg(feature = "classic")]
#[doc = include_str!("../docs/classic.md")]
pub mod classic_networks {}

#[doc = include_str!("../docs/performance.md")]
pub mod performance {}

#[doc = include_str!("../docs/architecture.md")]
pub mod architecture {}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
