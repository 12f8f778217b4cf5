//! Weights from PyTorch.

use std::path::Path;

use super::reader::{Numbers, Reader};
use crate::error::in_file;
use crate::{Activation, Error, Float, Layer, Network, Result, check};

impl<T: Float> Network<T> {
    /// Loads the `nn.Linear` layers of a PyTorch state dict, saved with
    /// `safetensors.torch.save_file(model.state_dict(), path)`, given each one's activation.
    ///
    /// The layers go in the order of the numbers in their names: `0`, `2`, `10`, or `fc1`, `fc2`.
    /// A layer without a bias gets biases of zero.
    ///
    /// # Errors
    /// - If the names differ by more than numbers. The file does not record their order, so give it
    ///   to [`load_named_state_dict`](Self::load_named_state_dict).
    /// - If there is not one activation for each layer, or the layers' sizes do not match.
    /// - If a tensor is no part of a linear layer, is not `F32` or `F64`, or is not finite in `T`.
    /// - If the file cannot be read, or is cut off.
    pub fn load_state_dict(path: impl AsRef<Path>, activations: &[Activation]) -> Result<Self> {
        let path = path.as_ref();
        in_file(path, || {
            let reader = Reader::open_state_dict(path)?;
            let names = reader.numbered_layers()?;
            check::count("activations, one for each linear layer", activations.len(), names.len())?;
            reader.linear_layers(names.iter().map(String::as_str).zip(activations.iter().copied()))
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
    fn open_state_dict(path: &Path) -> Result<Self> {
        let mut reader = Self::open(path)?;
        // A model that is itself an `nn.Linear` is a layer with an empty name.
        for name in ["weight", "bias"] {
            if let Some(tensor) = reader.tensors.remove(name) {
                let dotted = format!(".{name}");
                if reader.tensors.insert(dotted.clone(), tensor).is_some() {
                    return Err(left_over(&dotted));
                }
            }
        }
        Ok(reader)
    }

    /// The names of the linear layers, in the order of their numbers.
    fn numbered_layers(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for (name, tensor) in &self.tensors {
            match name.strip_suffix(".weight") {
                Some(layer) if tensor.shape.len() == 2 => names.push(layer.to_owned()),
                _ if name.ends_with(".bias") => {}
                _ => return Err(left_over(name)),
            }
        }
        let words = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
        if let Some(pair) = names.windows(2).find(|pair| words(&pair[0]) != words(&pair[1])) {
            return Err(Error::Incompatible(format!(
                "it does not say whether layer {:?} comes before {:?}: use load_named_state_dict",
                pair[0], pair[1]
            )));
        }
        names.sort_by_cached_key(|name| {
            let numbers = name.split(|c: char| !c.is_ascii_digit());
            numbers.filter_map(|number| number.parse().ok()).collect::<Vec<u64>>()
        });
        Ok(names)
    }

    fn linear_layers<'a, T: Float>(
        mut self,
        layers: impl Iterator<Item = (&'a str, Activation)>,
    ) -> Result<Network<T>> {
        let layer = |(name, activation): (&str, Activation)| {
            let parameters = if self.has(&format!("{name}.bias")) {
                self.parameters(name, Numbers::Finite)?
            } else {
                self.weights(name, Numbers::Finite)?
            };
            activation.validate(parameters.shape.outputs)?;
            Ok(Layer::plain(parameters, activation))
        };
        let layers: Vec<_> = layers.map(layer).collect::<Result<_>>()?;
        self.tensors.keys().next().map_or(Ok(()), |name| Err(left_over(name)))?;
        Network::from_layers(layers)
    }
}

fn left_over(name: &str) -> Error {
    Error::Unsupported(format!(
        "tensor {name:?} is no part of the linear layers; other modules can come through ONNX"
    ))
}
