//! Derivatives by the inputs, carried forward beside the values, and the gradient back through them.
//!
//! A *jet* is a value with some of its derivatives, each in a *channel*. A weighted sum treats all
//! channels alike, so a dense layer is one wider matrix product. Only a function of one value, or a
//! product of two, mixes the channels.

mod activation;
mod apply;
mod channels;
mod dense;
mod lanes;
mod rules;
mod steps;
mod walk;

pub use channels::Channels;
pub use lanes::{LANES, Lanes};
pub use walk::Jets;
