//! The chain rule and the product rule on the channels of one unit, each beside its way back.
//!
//! Below, a and b are inputs of the network, and a subscript is a derivative by one. Going back,
//! `above` is the gradient by the result's channels, and `below` that by the operand's.

use super::channels::Channels;
use super::lanes::{ByLanes, Lanes, Line};
use crate::float::Float;

/// y = f(s), yₐ = f′ sₐ, and y_ab = f′ s_ab + f″ sₐ s_b.
#[inline(always)]
pub fn chain<T: Float>(channels: &Channels, f: [Lanes<T>; 4], s: &Line<T>, y: &mut Line<T>) {
    y.set(0, f[0]);
    for channel in channels.derivatives() {
        y.set(channel, f[1] * s.at(channel));
    }
    for &(channel, [a, b]) in &channels.terms {
        y.add(channel, f[2] * s.at(a) * s.at(b));
    }
}

/// Writes `below`.
#[inline(always)]
pub fn chain_back<T: Float>(
    channels: &Channels,
    (f, s): ([Lanes<T>; 4], &Line<T>),
    above: &Line<T>,
    below: &mut Line<T>,
) {
    let (mut by_slope, mut by_curvature) = (Lanes::of(0.), Lanes::of(0.));
    for channel in channels.derivatives() {
        by_slope += above.at(channel) * s.at(channel);
        below.set(channel, f[1] * above.at(channel));
    }
    for &(channel, [a, b]) in &channels.terms {
        by_curvature += above.at(channel) * s.at(a) * s.at(b);
        let by_product = f[2] * above.at(channel);
        below.add(a, by_product * s.at(b));
        below.add(b, by_product * s.at(a));
    }
    below.set(0, f[1] * above.at(0) + f[2] * by_slope + f[3] * by_curvature);
}

/// y = u v, yₐ = uₐ v + u vₐ, and y_ab = u_ab v + u v_ab + uₐ v_b + u_b vₐ.
#[inline(always)]
pub fn product<T: Float>(channels: &Channels, [u, v]: [&Line<T>; 2], y: &mut Line<T>) {
    y.set(0, u.at(0) * v.at(0));
    for channel in channels.derivatives() {
        y.set(channel, u.at(channel) * v.at(0) + u.at(0) * v.at(channel));
    }
    for &(channel, [a, b]) in &channels.terms {
        y.add(channel, u.at(a) * v.at(b) + u.at(b) * v.at(a));
    }
}

/// Adds to `below` the gradient by one factor, given the `other`.
#[inline(always)]
pub fn product_back<T: Float>(
    channels: &Channels,
    other: &Line<T>,
    above: &Line<T>,
    below: &mut Line<T>,
) {
    below.add(0, above.at(0) * other.at(0));
    for channel in channels.derivatives() {
        below.add(0, above.at(channel) * other.at(channel));
        below.add(channel, above.at(channel) * other.at(0));
    }
    for &(channel, [a, b]) in &channels.terms {
        below.add(a, above.at(channel) * other.at(b));
        below.add(b, above.at(channel) * other.at(a));
    }
}

/// Adds `factor` times `line` to `sum`.
#[inline(always)]
pub fn add_scaled<T: Float>(factor: T, line: &Line<T>, sum: &mut Line<T>) {
    let factor = Lanes([factor; _]);
    for channel in 0..sum.len() {
        sum.add(channel, factor * line.at(channel));
    }
}

/// The sum over the channels of one line times another.
#[inline(always)]
pub fn dot<T: Float>(a: &Line<T>, b: &Line<T>) -> Lanes<T> {
    let mut sum = Lanes::of(0.);
    for channel in 0..a.len() {
        sum += a.at(channel) * b.at(channel);
    }
    sum
}
