//! Matrix products: tiled for many samples, dot products for a few, and matrix-vector forms for one.

pub mod blocks;
pub mod dots;
pub mod gemv;
pub mod outer;
pub mod product;
pub mod row;
pub mod sparse;
pub mod tile;
