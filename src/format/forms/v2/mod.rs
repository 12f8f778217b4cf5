//! The forms of format version 2 that are new, or that differ from version 1's.

pub mod estimators;
pub mod network;
pub mod packed;
pub mod tables;
pub mod trainers;
