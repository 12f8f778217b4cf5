//! The short cut for plain numbers such as `-12.75`, which most cells are.
//!
//! It reads eight digits at a time, and rounds exactly as the standard library does.

use std::ops::Range;

use super::Cells;

/// So many digits always fit in a `u64`.
const MAX_DIGITS: usize = 19;
/// So many always fit in an `f64`.
const EXACT_DIGITS: usize = 15;
const POWERS_OF_TEN: [u64; MAX_DIGITS + 1] = {
    let (mut powers, mut exponent) = ([1; _], 1);
    while exponent <= MAX_DIGITS {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// Passes the numbers in the cells at `indices` to `take` for as long as they are plain, and
/// returns how many were.
// Apart from its caller, the loop keeps its values in registers.
#[inline(never)]
pub fn read(cells: &Cells, indices: Range<usize>, mark: u8, take: &mut impl FnMut(f64)) -> usize {
    let (text, mut count) = (cells.all_bytes(), 0);
    for cell in cells.spans(indices) {
        let Some(number) = parse(text, cell, mark) else { break };
        take(number);
        count += 1;
    }
    count
}

/// The number in `text[cell]`, if that is only a minus and digits, with any decimal `mark` among
/// the first eight. None too if it is long, or too near the end of `text` to be read in words.
#[inline(always)]
fn parse(text: &[u8], cell: Range<usize>, mark: u8) -> Option<f64> {
    let negative = *text.get(cell.start)? == b'-';
    let start = cell.start + usize::from(negative);
    let len = cell.end.wrapping_sub(start);
    if !(1..=MAX_DIGITS + 1).contains(&len) {
        return None;
    }
    let (mut word, others) = load(text, start, len.min(8))?;
    let mut decimals = 0;
    if others != 0 {
        let place = others.trailing_zeros() as usize / 8;
        if (word >> (8 * place)) as u8 != mark ^ b'0' || others & (others - 1) != 0 || len == 1 {
            return None;
        }
        // The digits before the mark move up over it.
        let (before, after) = ((others >> 7) - 1, !(others ^ (others - 1)));
        word = (word & before) << 8 | word & after;
        decimals = len.max(8) - 1 - place;
    } else if len > MAX_DIGITS {
        return None;
    }
    let (mut digits, mut done) = (eight_digits(word), 8);
    while done < len {
        let count = (len - done).min(8);
        let (word, 0) = load(text, start + done, count)? else { return None };
        digits = digits * POWERS_OF_TEN[count] + eight_digits(word);
        done += 8;
    }
    let magnitude = if len <= EXACT_DIGITS {
        // Both are exact, so only the quotient is rounded.
        digits as i64 as f64 / POWERS_OF_TEN[decimals] as i64 as f64
    } else {
        rounded_quotient(digits, POWERS_OF_TEN[decimals])
    };
    // The sign is as likely one as the other, so it must not be branched on.
    Some(f64::from_bits(magnitude.to_bits() | u64::from(negative) << 63))
}

/// From 1 to 8 characters as the highest bytes of a word, in which digits are 0 to 9; and a word
/// with the top bit of every other byte.
#[inline(always)]
fn load(text: &[u8], start: usize, count: usize) -> Option<(u64, u64)> {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    let bytes = u64::from_le_bytes(*text.get(start..start + 8)?.as_array()?);
    let word = (bytes ^ (0x30 * EACH_BYTE)) << (64 - 8 * count);
    Some((word, (word | word.wrapping_add(0x76 * EACH_BYTE)) & (0x80 * EACH_BYTE)))
}

/// The number that has a digit in each byte, the first in the lowest. Each step joins neighbours.
#[inline(always)]
fn eight_digits(word: u64) -> u64 {
    let twos = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// The `f64` nearest to `dividend / divisor`.
#[inline]
fn rounded_quotient(dividend: u64, divisor: u64) -> f64 {
    // Scaled so that the quotient has 62 or 63 bits, more than the 53 that are kept.
    let shift = 62 + dividend.leading_zeros() as i32 - divisor.leading_zeros() as i32;
    let Ok(shift) = u64::try_from(shift) else { return dividend as f64 };
    let (scaled, divisor) = (u128::from(dividend) << shift, u128::from(divisor));
    let quotient = scaled / divisor;
    // A remainder sets the lowest bit, so that what is just above a tie is not taken for one.
    let marked = quotient as i64 | i64::from(quotient * divisor != scaled);
    marked as f64 * f64::from_bits((1023 - shift) << 52)
}
