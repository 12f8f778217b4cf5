//! Neurons, layers, networks and their trainers, through the public API.

mod backprop;
mod bad_data;
mod bad_settings;
mod common;
mod failed_steps;
mod init;
mod kernels;
mod known_answers;
mod labels;
#[cfg(feature = "linalg")]
mod least_squares;
mod log_links;
mod memory_order;
mod messages;
mod networks;
mod neurons;
mod no_panic;
mod own_loop;
mod own_loss;
mod plain_data;
mod reference;
mod rules;
mod saving;
mod serving;
mod shuffle;
mod single_rows;
mod sparse;
mod stages;
mod stopping;
mod tape;
mod tour;
