//! Class indices, in whatever integer type and container the user has them.

use ndarray::ArrayRef1;

use crate::kernel::memory::prefetcher::RowAddresses;

/// References rather than a view, whose lifetime could not shrink.
#[derive(Clone, Copy)]
pub enum List<'a, I> {
    Slice(&'a [I]),
    Array(&'a ArrayRef1<I>),
}

impl<I: Copy> List<'_, I> {
    #[inline(always)]
    fn at(&self, row: usize) -> I {
        match self {
            Self::Slice(labels) => labels[row],
            Self::Array(labels) => labels[row],
        }
    }

    #[inline(always)]
    fn len_and_addresses(&self) -> (usize, RowAddresses) {
        match self {
            Self::Slice(labels) => (labels.len(), RowAddresses::new(labels, 1)),
            Self::Array(labels) => (labels.len(), RowAddresses::NONE),
        }
    }
}

/// Calls the macro `$with` on each type that a label can have, and a name for it.
macro_rules! label_types {
    ($with:ident) => {
        $with! { Usize usize, U8 u8, U16 u16, U32 u32, U64 u64, U128 u128, Bool bool,
        Isize isize, I8 i8, I16 i16, I32 i32, I64 i64, I128 i128 }
    };
}
pub(crate) use label_types;

macro_rules! labels {
    ($($name:ident $type:ty),+) => {
        /// A class index for each row.
        #[derive(Clone, Copy)]
        pub enum Labels<'a> {
            $($name(List<'a, $type>),)+
        }

        impl Labels<'_> {
            /// A label that is no index at all gives the largest one.
            #[inline(always)]
            pub fn at(&self, row: usize) -> usize {
                match self {
                    $(Self::$name(list) => index(list.at(row)),)+
                }
            }

            /// For a message.
            pub fn as_given(&self, row: usize) -> f64 {
                match self {
                    $(Self::$name(list) => number(list.at(row)),)+
                }
            }

            pub fn len_and_addresses(&self) -> (usize, RowAddresses) {
                match self {
                    $(Self::$name(list) => list.len_and_addresses(),)+
                }
            }
        }

        $(
            impl<'a> From<&'a [$type]> for Labels<'a> {
                #[inline]
                fn from(labels: &'a [$type]) -> Self {
                    Self::$name(List::Slice(labels))
                }
            }

            impl<'a> From<&'a ArrayRef1<$type>> for Labels<'a> {
                #[inline]
                fn from(labels: &'a ArrayRef1<$type>) -> Self {
                    Self::$name(labels.as_slice().map_or(List::Array(labels), List::Slice))
                }
            }
        )+
    };
}
label_types!(labels);

#[inline(always)]
fn index(label: impl TryInto<usize>) -> usize {
    label.try_into().unwrap_or(usize::MAX)
}

fn number(label: impl TryInto<i128>) -> f64 {
    label.try_into().map_or(f64::INFINITY, |label: i128| label as f64)
}

impl Labels<'_> {
    /// The one output of a row whose target may be other than "no", and that target.
    #[inline(always)]
    pub fn mark<T: Copy>(&self, row: usize, outputs: usize, [no, yes]: [T; 2]) -> (usize, T) {
        let class = self.at(row);
        if outputs == 1 { (0, if class == 0 { no } else { yes }) } else { (class, yes) }
    }
}
