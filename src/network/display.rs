//! A network as a table of its stages.

use std::fmt;

use super::Network;
use crate::engine::Stage;
use crate::float::Float;

impl<T: Float> fmt::Display for Network<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "layer   inputs  outputs  parameters  activation")?;
        let (mut layers, mut width, mut depth) = (0.., self.inputs(), 0);
        for stage in self.stages.iter() {
            let (mut number, inputs, mut count) = (String::new(), width, 0);
            depth -= usize::from(matches!(stage, Stage::BlockEnd));
            let name = match stage {
                Stage::Dense(layer) => {
                    number.extend(layers.next().map(|index: usize| index.to_string()));
                    (width, count) = (layer.outputs(), layer.parameters.count());
                    layer.activation.to_string()
                }
                Stage::LayerNorm(norm) => {
                    count = norm.parameters.count();
                    "layer norm".into()
                }
                Stage::Standardize(_) => "standardize".into(),
                Stage::Features(features) => {
                    width = features.layer().outputs();
                    "fixed features".into()
                }
                Stage::Activation(activation) => activation.to_string(),
                Stage::Dropout(rate) => format!("dropout {rate}"),
                Stage::BlockStart => "residual block".into(),
                Stage::BlockEnd => "add the block's inputs".into(),
            };
            writeln!(
                f,
                "{number:>5} {inputs:>8} {width:>8} {count:>11}  {}{name}",
                "  ".repeat(depth)
            )?;
            depth += usize::from(matches!(stage, Stage::BlockStart));
        }
        write!(f, "{} parameters in {}", self.parameter_count(), std::any::type_name::<T>())?;
        if !self.coefficients.is_empty() {
            write!(f, ", and the coefficients {:?}", self.coefficients)?;
        }
        if f.alternate() { self.write_values(f) } else { Ok(()) }
    }
}

impl<T: Float> Network<T> {
    fn write_values(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut index = 0;
        for stage in self.stages.iter() {
            let lists = match stage {
                Stage::Dense(layer) => {
                    write!(f, "\nlayer {index}: ")?;
                    fmt::Display::fmt(layer, f)?;
                    index += 1;
                    continue;
                }
                Stage::Features(features) => {
                    write!(f, "\nfixed features, sines from unit {} on: ", features.plain())?;
                    fmt::Display::fmt(features.layer(), f)?;
                    continue;
                }
                Stage::LayerNorm(norm) => {
                    [("\nlayer norm: gains ", norm.gains()), (", biases ", norm.biases())]
                }
                Stage::Standardize(scaling) => [
                    ("\nstandardize: means ", scaling.means()),
                    (", deviations ", scaling.deviations()),
                ],
                Stage::Activation(_) | Stage::Dropout(_) | Stage::BlockStart | Stage::BlockEnd => {
                    continue;
                }
            };
            for (name, values) in lists {
                f.write_str(name)?;
                fmt::Display::fmt(&values, f)?;
            }
        }
        Ok(())
    }
}
