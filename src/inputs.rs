//! What a model is asked about.

use std::cell::{Ref, RefMut};
use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

use ndarray::{ArrayBase, ArrayRef2, CowArray, Data, Ix2};

use crate::check;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::kernel::{Source, kernels};
use crate::sparse_rows::SparseRows;
use crate::threads::{share, worth};

/// Rows of inputs, one for each sample. Calls take a reference to any of these, and copy none:
///
/// | type | example |
/// |---|---|
/// | 2-D array or view | `&array![[0., 1.], [1., 0.]]` |
/// | array, slice or `Vec` of arrays | `&[[0., 1.], [1., 0.]]` |
/// | array, slice or `Vec` of `Vec`s, all of one length | `&vec![vec![0., 1.], vec![1., 0.]]` |
/// | [`SparseRows`] | |
///
/// It cannot be implemented for other types.
pub trait Inputs<T> {
    #[doc(hidden)]
    fn samples(&self) -> Samples<'_, T>;
}

/// Any [`Inputs`].
#[derive(Clone, Copy)]
pub enum Samples<'a, T> {
    Dense(Source<'a, T>),
    Sparse(&'a SparseRows<T>),
}

impl<'a, T: Float> Samples<'a, T> {
    #[inline(always)]
    pub fn dim(&self) -> (usize, usize) {
        match self {
            Self::Dense(source) => source.dim,
            Self::Sparse(rows) => (rows.nrows(), rows.ncols()),
        }
    }

    /// Any number of rows, each of `columns` inputs.
    #[inline]
    pub fn check_columns(&self, columns: usize) -> Result<()> {
        if let Self::Dense(source) = self {
            check_rectangular("inputs", source)?;
            // An empty list of lists has no width to be wrong.
            if source.dim.0 == 0 && source.view().is_none() {
                return Ok(());
            }
        }
        check::count("input columns", self.dim().1, columns)
    }

    /// At least one row of `columns` finite inputs.
    #[inline]
    pub fn check(&self, columns: usize) -> Result<()> {
        self.check_on(1, columns)
    }

    /// The same, on at most this many threads.
    #[inline(always)]
    pub fn check_on(&self, threads: usize, columns: usize) -> Result<()> {
        check::not_empty("rows of data", self.dim().0)?;
        self.check_columns(columns)?;
        match self {
            Self::Dense(source) => check_finite("inputs", source, threads),
            Self::Sparse(_) => Ok(()),
        }
    }

    /// As a matrix, which is a copy unless they are one already.
    pub fn matrix(&self) -> Result<CowArray<'a, T, Ix2>> {
        match self {
            Self::Dense(source) => check_rectangular("inputs", source).map(|()| source.matrix()),
            Self::Sparse(rows) => rows.to_dense().map(CowArray::from),
        }
    }

    /// Visits each value that is stored, with its row and column.
    pub fn for_each(&self, mut visit: impl FnMut((usize, usize), T)) {
        for row in 0..self.dim().0 {
            match self {
                Self::Dense(x) => {
                    x.row(row).indexed_iter().for_each(|(at, &value)| visit((row, at), value))
                }
                Self::Sparse(x) => {
                    let (indices, values) = x.row(row);
                    indices
                        .iter()
                        .zip(values)
                        .for_each(|(&at, &value)| visit((row, at as usize), value));
                }
            }
        }
    }

    /// Writes out one row.
    pub fn write_row(&self, row: usize, out: &mut [T]) {
        match self {
            Self::Dense(source) => source.row(row).assign_to(out),
            Self::Sparse(rows) => {
                out.fill(T::zero());
                rows.add_row_to(row, out);
            }
        }
    }
}

#[inline]
pub fn check_rectangular<T: Float>(what: &str, source: &Source<T>) -> Result<()> {
    source.ragged_row().map_or(Ok(()), |(row, found)| {
        let wanted = source.dim.1;
        Err(Error::Incompatible(format!(
            "the {what} are ragged: found {found} values in row {row}, wanted {wanted} as in row 0"
        )))
    })
}

/// It takes at most `thread_limit` threads, as reading all the rows is a good part of a short run.
#[inline]
pub fn check_finite<T: Float>(
    what: &'static str,
    source: &Source<T>,
    thread_limit: usize,
) -> Result<()> {
    /// Waking a thread is worth it for this many values.
    const TASK_VALUES: usize = 1 << 19;
    let finite = match source.rows {
        Some(values) => {
            let threads = worth(usize::MAX, thread_limit.min(values.len() / TASK_VALUES));
            let finite = AtomicBool::new(true);
            share(&mut vec![(); threads], values.chunks(TASK_VALUES), |(), values| {
                if !kernels::<T>().all_finite(values) {
                    finite.store(false, Relaxed);
                }
            });
            finite.into_inner()
        }
        None if source.view().is_some() => false,
        None => (0..source.dim.0).all(|row| source.row(row).iter().all(|value| value.is_finite())),
    };
    if finite { Ok(()) } else { check::finite(what, &source.matrix()) }
}

macro_rules! inputs {
    ($([$($generics:tt)*] $type:ty => |$x:ident| $samples:expr;)+) => {$(
        impl<T: Float, $($generics)*> Inputs<T> for $type {
            #[inline]
            fn samples(&self) -> Samples<'_, T> {
                let $x = self;
                $samples
            }
        }
    )+};
}

inputs! {
    [] ArrayRef2<T> => |x| Samples::Dense(Source::new(x));
    [S: Data<Elem = T>] ArrayBase<S, Ix2, T> => |x| Samples::Dense(Source::new(x));
    [const N: usize] [[T; N]] => |x| Samples::Dense(Source::flat(x.as_flattened(), (x.len(), N)));
    [] [Vec<T>] => |x| Samples::Dense(Source::nested(x));
    [] SparseRows<T> => |x| Samples::Sparse(x);
}

impl<T: Float, Row, const M: usize> Inputs<T> for [Row; M]
where
    [Row]: Inputs<T>,
{
    #[inline]
    fn samples(&self) -> Samples<'_, T> {
        self[..].samples()
    }
}

impl<T: Float, Row> Inputs<T> for Vec<Row>
where
    [Row]: Inputs<T>,
{
    #[inline]
    fn samples(&self) -> Samples<'_, T> {
        self[..].samples()
    }
}

/// A generic argument gets no deref coercion, so each pointer has to be named.
macro_rules! pointers {
    ($($pointer:ty),+) => {$(
        inputs! { [X: Inputs<T> + ?Sized] $pointer => |x| X::samples(x); }
    )+};
}
pointers!(&X, &mut X, Box<X>, Rc<X>, Arc<X>, Ref<'_, X>, RefMut<'_, X>);
pointers!(MutexGuard<'_, X>, RwLockReadGuard<'_, X>, RwLockWriteGuard<'_, X>);
inputs! { [X: Inputs<T>] LazyLock<X> => |x| X::samples(x); }
