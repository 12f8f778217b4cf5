//! Neurons, layers, networks and their trainers, through the public API.

mod backprop;
mod bad_data;
mod bad_settings;
mod common;
mod init;
mod kernels;
mod known_answers;
#[cfg(feature = "linalg")]
mod least_squares;
mod memory_order;
mod networks;
mod neurons;
mod no_panic;
mod reference;
mod rules;
mod saving;
mod shuffle;
mod single_rows;
mod stopping;
mod tour;
