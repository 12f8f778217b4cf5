//! What is stored. No live type is serialised itself: each goes through a form, so that its fields
//! can change while the files of every release go on loading.
//!
//! [`v1`] has the forms of format version 1, and never changes shape. [`v2`] has those that differ
//! from them. The files beside this one say which forms each public type uses, and convert them.
//!
//! A form holds a private type as that type's form. It holds a public type as it is, since that has
//! a form and a version of its own. It never holds a `usize`, which differs between machines.
//!
//! Some small types, such as `Activation` and `History`, are stored without a version. A format that
//! does not describe itself could not tell two shapes of them apart. So such an enum may only gain
//! variants at its end, and such a struct may never gain a field.

mod convert;
mod declare;
pub mod v1;
pub mod v2;
pub mod version;

#[cfg(feature = "classic")]
mod classic;
mod estimators;
mod network;
mod neurons;
mod packed;
mod tables;
mod trainers;

pub use convert::Form;
