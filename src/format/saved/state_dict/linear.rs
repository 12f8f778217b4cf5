//! A state dict of linear layers alone, which needs no network to be built first.

use std::path::Path;

use super::modules::sort;
use crate::activation::Activation;
use crate::check;
use crate::error::{Error, Result, in_file};
use crate::float::Float;
use crate::format::saved::reader::{Numbers, Reader};
use crate::kernel::Parameters;
use crate::layer::Layer;
use crate::network::Network;

impl<T: Float> Network<T> {
    /// Loads the `nn.Linear` layers of a PyTorch state dict, saved with
    /// `safetensors.torch.save_file(model.state_dict(), path)`, given each one's activation.
    ///
    /// The layers go in the order of the numbers in their names: `0`, `2`, `10`, or `fc1`, `fc2`.
    /// A layer without a bias gets biases of zero. For a model with norms, blocks or other
    /// tensors, use [`StateDict`](super::StateDict).
    ///
    /// # Errors
    /// - If the names differ by more than numbers. The file does not record their order, so give it
    ///   to [`load_named_state_dict`](Self::load_named_state_dict).
    /// - If there is not one activation for each layer, or the layers' sizes do not match.
    /// - If a tensor is no part of a linear layer, is not finite in `T`, or has 16 bits and the
    ///   feature `half` is off.
    /// - If the file cannot be read, or is cut off.
    pub fn load_state_dict(path: impl AsRef<Path>, activations: &[Activation]) -> Result<Self> {
        let path = path.as_ref();
        in_file(path, || {
            let reader = Reader::open_state_dict(path)?;
            let names = reader.linear_modules()?;
            let mut names: Vec<_> = names.iter().map(String::as_str).collect();
            check::count("activations, one for each linear layer", activations.len(), names.len())?;
            sort(&mut names, "use load_named_state_dict")?;
            reader.linear_layers(names.into_iter().zip(activations.iter().copied()))
        })
    }

    /// As [`load_state_dict`](Self::load_state_dict), given the layers' names in order, as in
    /// `[("hidden", Activation::Relu), ("head", Activation::Linear)]`.
    ///
    /// # Errors
    /// As [`load_state_dict`](Self::load_state_dict), and if a layer is missing or left out.
    pub fn load_named_state_dict(
        path: impl AsRef<Path>,
        layers: &[(&str, Activation)],
    ) -> Result<Self> {
        let path = path.as_ref();
        in_file(path, || Reader::open_state_dict(path)?.linear_layers(layers.iter().copied()))
    }
}

impl Reader {
    #[inline]
    pub(super) fn open_state_dict(path: &Path) -> Result<Self> {
        let mut reader = Self::open(path)?;
        // A model that is itself an `nn.Linear` is a layer with an empty name.
        for name in ["weight", "bias"] {
            if let Some(tensor) = reader.tensors.remove(name) {
                let dotted = format!(".{name}");
                if reader.tensors.insert(dotted.clone(), tensor).is_some() {
                    return Err(Error::Malformed(format!("it has both {name:?} and {dotted:?}")));
                }
            }
        }
        Ok(reader)
    }

    /// The names of the linear layers, if it has nothing else.
    #[inline]
    fn linear_modules(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for (name, tensor) in &self.tensors {
            match name.strip_suffix(".weight") {
                Some(layer) if tensor.shape.len() == 2 => names.push(layer.to_owned()),
                _ if name.ends_with(".bias") => {}
                _ => return Err(self.left_over(name)),
            }
        }
        Ok(names)
    }

    /// The weights of a linear module, and its biases if it has any.
    pub(super) fn linear<T: Float>(&mut self, module: &str) -> Result<Parameters<T>> {
        if self.has(&format!("{module}.bias")) {
            self.parameters(module, Numbers::Finite)
        } else {
            self.weights(module, Numbers::Finite)
        }
    }

    fn linear_layers<'a, T: Float>(
        mut self,
        layers: impl Iterator<Item = (&'a str, Activation)>,
    ) -> Result<Network<T>> {
        let layer = |(name, activation): (&str, Activation)| {
            let parameters = self.linear(name)?;
            activation.validate(parameters.shape.outputs)?;
            Ok(Layer::plain(parameters, activation))
        };
        let layers: Vec<_> = layers.map(layer).collect::<Result<_>>()?;
        self.tensors.keys().next().map_or(Ok(()), |name| Err(self.left_over(name)))?;
        Network::from_layers(layers)
    }

    #[inline]
    fn left_over(&self, name: &str) -> Error {
        Error::Unsupported(match self.tensors.iter().find(|(_, tensor)| tensor.shape.len() > 2) {
            Some((name, tensor)) => format!(
                "tensor {name:?} has {} dimensions, and a dense network's have at most 2",
                tensor.shape.len()
            ),
            None => format!(
                "tensor {name:?} is no part of the linear layers: build the network and load it with StateDict, which fills norms and can skip tensors"
            ),
        })
    }
}
