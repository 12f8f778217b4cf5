//! What a model should answer.

use ndarray::{Array2, ArrayBase, ArrayRef, Data, Ix1, Ix2};

use crate::activation::Activation;
use crate::check;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::inputs::{check_finite, check_rectangular};
use crate::kernel::Source;
use crate::kernel::memory::prefetcher::RowAddresses;
use crate::labels::{Labels, label_types};
use crate::loss::{Link, Loss};

/// The wanted outputs for each row. Calls take `impl Into<Targets>`, so pass a reference to any of:
///
/// | type | meaning |
/// |---|---|
/// | 2-D array of floats, or an array, slice or `Vec` of arrays or `Vec`s | `[rows, outputs]` |
/// | 1-D array, array, slice or `Vec` of floats | one value per row, for a single output |
/// | the same of any integer type, or of `bool` | class indices, which are 0 or 1 for a single output |
///
/// A class becomes the targets that [`classify`](crate::Network::classify) reads back as that class:
///
/// | output layer | targets |
/// |---|---|
/// | One `Silu` or `Gelu` neuron, which cannot reach −1 | −0.1 for class 0, and 0.1 for class 1 |
/// | Any other that can be negative, such as `Tanh` or `Linear` | −1 for class 0, and 1 for class 1 |
/// | Any other single neuron, or under `BinaryCrossEntropy` | 0 for class 0, and 1 for class 1 |
/// | Several neurons | 1 for the class's own neuron and 0 for the others, or −1 if they are `Sign` |
#[derive(Clone, Copy)]
pub struct Targets<'a, T>(pub(crate) Wanted<'a, T>);

#[derive(Clone, Copy)]
pub enum Wanted<'a, T> {
    Values(Source<'a, T>),
    /// With the targets that stand for "not this class" and for "this class".
    Classes(Labels<'a>, [T; 2]),
}

impl<'a, T: Float> Wanted<'a, T> {
    fn of_classes(classes: Labels<'a>) -> Self {
        Self::Classes(classes, [T::zero(), T::one()])
    }

    /// Makes any class indices stand for what `outputs` neurons with this activation can answer.
    #[inline]
    pub fn coded_for(self, activation: Activation, outputs: usize) -> Self {
        let Self::Classes(classes, _) = self else { return self };
        Self::Classes(classes, activation.class_levels(outputs).map(T::of))
    }

    /// Where its rows are, for loading them early.
    #[inline(always)]
    pub fn addresses(&self) -> RowAddresses {
        match self {
            Self::Values(values) => values.addresses(),
            Self::Classes(classes, _) => classes.len_and_addresses().1,
        }
    }

    /// The targets in a row, for a model with this many outputs.
    pub fn columns(&self, outputs: usize) -> usize {
        if let Self::Values(values) = self { values.dim.1 } else { outputs }
    }

    /// Writes one row's targets.
    #[inline]
    pub fn write_row(&self, row: usize, out: &mut [T]) {
        match self {
            Self::Values(values) => values.row(row).assign_to(out),
            Self::Classes(classes, levels) => {
                let (unit, target) = classes.mark(row, out.len(), *levels);
                out.fill(levels[0]);
                out[unit] = target;
            }
        }
    }

    /// Checked targets as a matrix, for a model with this many outputs.
    pub fn to_matrix(self, outputs: usize) -> Result<Array2<T>> {
        let rows = match self {
            Self::Values(values) => values.dim.0,
            Self::Classes(classes, _) => classes.len_and_addresses().0,
        };
        let mut matrix = check::zeros(rows, self.columns(outputs))?;
        for (row, mut out) in matrix.rows_mut().into_iter().enumerate() {
            self.write_row(row, out.as_slice_mut().expect("a new array is contiguous"));
        }
        Ok(matrix)
    }

    /// Checks and codes the targets of an output layer under `loss`. Without a loss, they are the
    /// gradient by the outputs.
    #[inline]
    pub fn checked_for(
        self,
        loss: Option<Loss>,
        (rows, outputs): (usize, usize),
        activation: Activation,
    ) -> Result<Self> {
        if let (None, Self::Values(gradient)) = (loss, self) {
            check_rectangular("output gradients", &gradient)?;
            check::count("rows of the output gradient", gradient.dim.0, rows)?;
            check::count("columns of the output gradient", gradient.dim.1, outputs)?;
            return check_finite("output gradient", &gradient, 1).map(|()| self);
        }
        if let Some(loss) = loss.filter(|&loss| loss.link() == Link::Log || loss == Loss::Gaussian)
        {
            let Self::Values(amounts) = self else {
                let message = format!("{loss} takes its targets as floats, found class indices");
                return Err(Error::Incompatible(message));
            };
            if loss == Loss::Gaussian {
                return self.validate(rows, outputs / 2, false).map(|()| self);
            }
            self.validate(rows, outputs, false)?;
            return loss.check_amounts(&amounts.matrix()).map(|()| self);
        }
        let probabilities = loss.is_some_and(Loss::reads_logits);
        self.validate(rows, outputs, probabilities)?;
        Ok(if probabilities { self } else { self.coded_for(activation, outputs) })
    }

    /// Checks the shape, and that every value is finite, or from 0 to 1 if `probabilities`.
    #[inline]
    pub fn validate(&self, rows: usize, outputs: usize, probabilities: bool) -> Result<()> {
        match self {
            Self::Values(values) => {
                check_rectangular("targets", values)?;
                check::count("target rows", values.dim.0, rows)?;
                check::count("target columns", values.dim.1, outputs)?;
                if !probabilities {
                    return check_finite("targets", values, 1);
                }
                check::each("targets", &values.matrix(), "a probability from 0 to 1", |d| {
                    d >= T::zero() && d <= T::one()
                })
            }
            Self::Classes(classes, _) => {
                check::count("labels", classes.len_and_addresses().0, rows)?;
                let limit = outputs.max(2);
                (0..rows).find(|&row| classes.at(row) >= limit).map_or(Ok(()), |row| {
                    let (found, wanted) =
                        (classes.as_given(row), format!("a class index below {limit}"));
                    Err(Error::Value { what: "labels", row, column: 0, found, wanted })
                })
            }
        }
    }
}

macro_rules! from {
    ($([$($generics:tt)*] $type:ty => |$y:ident| $targets:expr;)+) => {$(
        impl<'a, T: Float, $($generics)*> From<&'a $type> for Targets<'a, T> {
            #[inline]
            fn from($y: &'a $type) -> Self {
                $targets
            }
        }
    )+};
}

from! {
    [] ArrayRef<T, Ix2> => |y| Self(Wanted::Values(Source::new(y)));
    [] ArrayRef<T, Ix1> => |y| Self(Wanted::Values(Source::column(y)));
    [S: Data<Elem = T>] ArrayBase<S, Ix2, T> => |y| Self::from(&**y);
    [S: Data<Elem = T>] ArrayBase<S, Ix1, T> => |y| Self::from(&**y);
    [] [T] => |y| Self(Wanted::Values(Source::flat(y, (y.len(), 1))));
    [const N: usize] [[T; N]] => |y| Self(Wanted::Values(Source::flat(y.as_flattened(), (y.len(), N))));
    [] [Vec<T>] => |y| Self(Wanted::Values(Source::nested(y)));
}

/// Arrays and `Vec`s of `$row` go as slices do.
macro_rules! from_lists {
    ([$($generics:tt)*] $row:ty) => {
        from! {
            [$($generics)*] Vec<$row> => |y| Self::from(&y[..]);
            [const M: usize, $($generics)*] [$row; M] => |y| Self::from(&y[..]);
        }
    };
}
from_lists!([] T);
from_lists!([const N: usize] [T; N]);
from_lists!([] Vec<T>);

macro_rules! from_labels {
    ($($name:ident $type:ty),+) => {$(
        from! {
            [] [$type] => |y| Self(Wanted::of_classes(y.into()));
            [] ArrayRef<$type, Ix1> => |y| Self(Wanted::of_classes(y.into()));
            [S: Data<Elem = $type>] ArrayBase<S, Ix1, $type> => |y| Self::from(&**y);
        }
        from_lists!([] $type);
    )+};
}
label_types!(from_labels);
