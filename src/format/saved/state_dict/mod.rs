//! Weights from PyTorch, into a network that the user has built.

mod linear;
mod modules;

use std::path::{Path, PathBuf};

use ndarray::Array1;

use self::modules::{Kind, left_over};
use super::reader::{Numbers, Reader, in_tensor};
use crate::activation::Activation;
use crate::engine::{OwnedStage, Stage};
use crate::error::{Error, Result, in_file};
use crate::float::Float;
use crate::layer::{Features, Layer, LayerNorm, Standardization};
use crate::network::Network;

/// A PyTorch state dict, saved with `safetensors.torch.save_file(model.state_dict(), path)`, to load
/// into a network of the same stages.
///
/// | Module | Stage |
/// |---|---|
/// | `nn.Linear` | A dense layer. Without a bias, it gets biases of zero |
/// | `nn.LayerNorm` | A layer norm, which keeps its own ε |
/// | `nn.BatchNorm1d`, or buffers `mean` and `deviation` | `standardize`. If the file has none for it, the stage keeps its values |
///
/// ```
/// use feedforward::prelude::*;
///
/// let builder = Network::<f32>::builder(4)
///     .layer(16, Activation::Linear)
///     .residual(|block| block.layer_norm().layer(16, Activation::Relu))
///     .layer(2, Activation::Tanh);
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("policy.safetensors");
/// # let trained = builder.build()?;
/// # trained.save(&path)?;
/// let mut net = builder.build()?;
/// StateDict::new(&path).skip(["log_std", "value_net"]).load_into(&mut net)?;
/// # assert_eq!(net, trained);
/// # Ok::<(), feedforward::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct StateDict {
    path: PathBuf,
    modules: Option<Vec<String>>,
    skipped: Vec<String>,
    batch_norm_epsilon: f64,
}

impl StateDict {
    /// The file at `path`, which is not read yet.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self {
            path: path.as_ref().into(),
            modules: None,
            skipped: Vec::new(),
            batch_norm_epsilon: 1e-5,
        }
    }

    /// Names the modules in the order of the stages, as in `["embed", "blocks.0.norm", "head"]`.
    ///
    /// By default a stage takes the module of its kind and size. If there are several, they go in the
    /// order of the numbers in their names: `0`, `2`, `10`, or `blocks.0.fc`, `blocks.1.fc`.
    pub fn modules(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { modules: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Passes over these tensors, and all those inside modules of these names.
    pub fn skip(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.skipped.extend(names.into_iter().map(Into::into));
        self
    }

    /// The `eps` of the batch norms, which the file does not record. Default: 1e-5, as in PyTorch.
    pub fn batch_norm_epsilon(self, epsilon: f64) -> Self {
        Self { batch_norm_epsilon: epsilon, ..self }
    }

    /// Replaces the network's values by the file's. Slopes and removed connections stay as they are.
    ///
    /// # Errors
    /// The network is unchanged after any of these:
    /// - A stage has no module of its size, or a tensor is neither used nor skipped.
    /// - The names do not tell the order of two modules. The file does not record it.
    /// - A value is not finite in `T`, or has 16 bits and the feature `half` is off.
    /// - The file cannot be read, or is cut off.
    pub fn load_into<T: Float>(&self, network: &mut Network<T>) -> Result<()> {
        crate::check::not_negative("epsilon of the batch norms", self.batch_norm_epsilon)?;
        let loaded = in_file(&self.path, || {
            let mut reader = Reader::open_state_dict(&self.path)?;
            reader.tensors.retain(|name, _| !self.skips(name));
            let mut stages: Vec<_> = network.to_stages().collect();
            let kinds: Vec<_> = stages.iter().map(Kind::of_stage).collect();
            let modules = match &self.modules {
                Some(names) => reader.named_modules(names, &kinds)?,
                None => reader.matching_modules(&kinds)?,
            };
            for (stage, module) in stages.iter_mut().zip(modules) {
                module.map_or(Ok(()), |module| self.fill(stage, &module, &mut reader))?;
            }
            left_over(reader.tensors.keys().map(String::as_str))?;
            Network::from_stages(stages)
        })?;
        network.stages = loaded.stages;
        Ok(())
    }

    fn skips(&self, tensor: &str) -> bool {
        let mut rests = self.skipped.iter().filter_map(|name| tensor.strip_prefix(name.as_str()));
        rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// Fills a stage from a module of its kind and size.
    fn fill<T: Float>(
        &self,
        stage: &mut OwnedStage<T>,
        module: &str,
        reader: &mut Reader,
    ) -> Result<()> {
        let name = |part| format!("{module}.{part}");
        let is_batch_norm = reader.has(&name("running_mean"));
        reader.tensors.remove(&name("num_batches_tracked"));
        let mut list = |part, units, default: Option<f64>| match default {
            Some(value) if !reader.has(&name(part)) => Ok(Array1::from_elem(units, value)),
            _ => {
                let values = reader.list::<f64>(&name(part), Numbers::Finite)?;
                in_tensor(&name(part), crate::check::count("values", values.len(), units))?;
                Ok::<_, Error>(values.into())
            }
        };
        let in_module = |error| Error::Malformed(format!("module {module:?}: {error}"));
        match stage {
            Stage::Dense(layer) => {
                layer.parameters = reader.linear(module)?;
                layer.enforce_mask();
            }
            Stage::Features(features) => {
                let layer = Layer::plain(reader.linear(module)?, Activation::Linear);
                *features = Features::new(layer, features.plain())?;
            }
            Stage::LayerNorm(norm) => {
                let (gains, biases) =
                    (list("weight", norm.units(), None)?, list("bias", norm.units(), Some(0.))?);
                *norm =
                    LayerNorm::from_values(&gains.mapv(T::of), &biases.mapv(T::of), norm.epsilon)
                        .map_err(in_module)?;
            }
            Stage::Standardize(scaling) => {
                let units = scaling.units();
                let (means, deviations) = if is_batch_norm {
                    // γ (x − μ) / σ + β is (x − (μ − β σ / γ)) / (σ / γ).
                    let variances = list("running_var", units, None)? + self.batch_norm_epsilon;
                    let deviations = variances.sqrt() / list("weight", units, Some(1.))?;
                    (
                        list("running_mean", units, None)?
                            - list("bias", units, Some(0.))? * &deviations,
                        deviations,
                    )
                } else {
                    (list("mean", units, None)?, list("deviation", units, None)?)
                };
                *scaling = Standardization::new(&means, &deviations)
                    .and_then(|wide| wide.cast())
                    .map_err(in_module)?;
            }
            Stage::Activation(_) | Stage::Dropout(_) | Stage::BlockStart | Stage::BlockEnd => {}
        }
        Ok(())
    }
}
