//! The products with a matrix: `Gemm`, `MatMul`, and a `Conv` that is one.

use super::arithmetic::by_channel;
use super::chain::Step;
use super::interpreter::Interpreter;
use super::store::Matrix;
use super::tensor::{Tensor, Value};
use super::unsupported;
use crate::check;
use crate::error::Result;

impl<'m> Interpreter<'_, 'm> {
    /// The product of `x`, along `axis`, with the input `index`. That is `[outputs, inputs]` unless
    /// it `is_transposed`, and a vector is one neuron's.
    fn product(
        &mut self,
        x: Tensor,
        axis: usize,
        index: usize,
        is_transposed: bool,
    ) -> Result<Tensor> {
        let (outputs, inputs) = match self.shape(index)?.of_sample()[..] {
            [inputs] => (1, inputs),
            [inputs, outputs] if is_transposed => (outputs, inputs),
            [outputs, inputs] => (outputs, inputs),
            ref sizes => {
                return Err(unsupported(format!(
                    "found weights of shape {sizes:?}, wanted a matrix"
                )));
            }
        };
        let (values, is_transposed) = match self.value(index)? {
            Value::Transposed(matrix) => (Value::Stored(matrix), !is_transposed),
            values => (values, is_transposed),
        };
        self.dense(x, axis, Matrix { values, inputs, outputs, is_transposed })
    }

    fn dense(&mut self, x: Tensor, axis: usize, matrix: Matrix<'m>) -> Result<Tensor> {
        let Matrix { inputs, outputs, .. } = matrix;
        let Tensor { row, mut shape, .. } = x;
        shape.check_spanned_by(|other| other == axis)?;
        check::count("inputs of its weights", inputs, row.len())?;
        shape.sizes[axis] = self.store.spend(&[outputs])? as i64;
        let step = Step::Dense(self.chain.matrices.len());
        self.chain.matrices.push(matrix);
        Ok(Tensor { row: self.chain.push(step, vec![row], outputs), shape, is_float: true })
    }

    /// The operand that is not the weights, and the index of the one that is.
    fn operands(&mut self) -> Result<(Tensor, usize)> {
        let on_the_left = matches!(self.value(1)?, Value::Tensor(x) if !x.row.is_constant());
        let x = self.tensor(on_the_left.into())?;
        check::not_empty("dimensions in its input", x.shape.rank())?;
        Ok((x, (!on_the_left).into()))
    }

    /// α A′ B′ + β C, where ′ transposes if its attribute says so.
    pub fn gemm(&mut self) -> Result<Tensor> {
        let (node, (mut x, side)) = (self.node, self.operands()?);
        // Since opset 29 the input may be of any rank, which MATLAB has long assumed.
        let rank = x.shape.rank();
        if side == 0 {
            check::count("dimensions of its input", rank, 2)?;
        }
        check::count("dimensions of its weights", self.shape(side)?.rank(), 2)?;
        let transposes = [node.integer("transA", 0)? != 0, node.integer("transB", 0)? != 0];
        if transposes[1 - side] && rank > 1 {
            x = x.permuted(&Vec::from_iter((0..rank - 2).chain([rank - 1, rank - 2])));
        }
        // On the right, a matrix is `[inputs, outputs]` unless its attribute is set.
        let product = self.product(x, side * (rank - 1), side, (side == 1) != transposes[side])?;
        let (alpha, beta) = (node.float("alpha", 1.)?, node.float("beta", 1.)?);
        let biases = if beta == 0. { Tensor::scalar(0.) } else { self.constant_or(2, 0.)? };
        self.add(&product.scaled(alpha, 0.), &biases.scaled(beta, 0.))
    }

    /// As `numpy.matmul`, where a vector on either side loses the axis that it is summed over.
    pub fn matmul(&mut self) -> Result<Tensor> {
        let (x, side) = self.operands()?;
        let axis = x.shape.rank().saturating_sub(2 - side);
        let mut y = self.product(x, axis, side, side == 1)?;
        if self.shape(side)?.rank() == 1 {
            y.shape.replace_axis(axis, &[]);
        }
        Ok(y)
    }

    /// A convolution whose kernel covers all of its input, which is how MATLAB writes a dense layer.
    pub fn conv(&mut self) -> Result<Tensor> {
        let (node, mut x, kernels) = (self.node, self.tensor(0)?, self.shape(1)?.of_sample());
        let (sizes, width) = (x.shape.of_sample(), x.row.len());
        let are_all = |name, wanted| {
            node.integers(name).map(|list| list.into_iter().flatten().all(|&n| n == wanted))
        };
        let pads_itself = node.text("auto_pad")?.is_some_and(|rule| rule.starts_with(b"SAME"));
        let is_dense = sizes.len() > 2
            && sizes[0] == 1
            && x.shape.batch.is_none_or(|axis| axis == 0)
            && kernels.get(1..) == Some(&sizes[1..])
            && node.integer("group", 1)? == 1
            && are_all("pads", 0)?
            && (width == sizes[1] || are_all("dilations", 1)? && !pads_itself);
        if !is_dense {
            return Err(unsupported(
                "it is a real convolution: its kernel does not cover exactly its whole input",
            ));
        }
        x.shape.sizes[1..].fill(1);
        x.shape.sizes[1] = width as i64;
        let matrix = Matrix {
            values: self.value(1)?,
            inputs: width,
            outputs: kernels[0],
            is_transposed: false,
        };
        let (product, biases) = (self.dense(x, 1, matrix)?, self.constant_or(2, 0.)?);
        self.add(&product, &by_channel(biases, &product))
    }
}
