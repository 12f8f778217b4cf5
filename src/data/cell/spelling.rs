//! Keys that different spellings of one value share.

use std::borrow::Cow;

use murmur3::murmur3_32_of_slice;
use siphasher::sip::SipHasher13;
use unicode_normalization::UnicodeNormalization;

use super::{Mark, Number, parse_number};

/// The same on every platform and in every release, as saved models depend on it.
pub fn hash(text: &str) -> u64 {
    SipHasher13::new().hash(text.as_bytes())
}

/// The seeds of the two halves of [`exact_hash`]. They differ in many bits, or texts that collide under
/// one would often do so under the other.
pub const MURMUR_SEEDS: [u32; 2] = [0, 0x5bd1_e995];
/// The factor on the first half.
pub const MURMUR_FACTOR: u32 = 1 << 30;

/// As stable as [`hash`], but made of MurmurHash3, which ONNX Runtime can compute. An exported model
/// so finds the categories whose text is not saved. It is below 2⁶³.
pub fn exact_hash(text: &str) -> u64 {
    let [high, low] =
        MURMUR_SEEDS.map(|seed| u64::from(murmur3_32_of_slice(text.as_bytes(), seed)));
    high * u64::from(MURMUR_FACTOR) + low
}

/// Shared by spellings that are unmistakably one value. They differ in Unicode form, in spacing,
/// in the case of ordinary words, by a full stop after one, or as 2 and 2.0 do.
pub fn usual_key(text: &str) -> String {
    let mut key = spaced(if text.is_ascii() { text.into() } else { text.nfc().collect() });
    // Case tells apart codes and units: Co and CO, mW and MW, AaBb and aabb, x7Kp and x7kP.
    let is_ordinary = |word: &str| {
        let mut later = word.chars().skip(1);
        !later.clone().any(char::is_uppercase) || !later.any(char::is_lowercase)
    };
    let is_word = key.chars().filter(|c| c.is_alphabetic()).nth(2).is_some()
        && key.split(|c: char| !c.is_alphanumeric()).all(is_ordinary)
        && !is_genotype(&key);
    if is_word || key.trim_end_matches('.').eq_ignore_ascii_case("no") {
        key = without_full_stop(&key).to_lowercase();
    }
    key.truncate(without_zero_decimals(&key).len());
    if key == "-0" { "0".into() } else { key }
}

/// Shared by spellings that may well be one value, as `ny` and `NY` or `007` and `7` may. They are
/// never merged, but a new cell is taken for the only category that it resembles so.
pub fn loose_key(text: &str) -> String {
    let mut key = without_full_stop(&spaced(compatible(text))).to_lowercase();
    if !key.is_ascii() {
        key = key.replace(['‘', '’'], "'").replace(['‐', '–', '−'], "-");
    }
    let number = parse_number(&key, Mark::Point).or_else(|| parse_number(&key, Mark::Comma));
    // 12e3 is more likely a code, and so are long numbers, which rounding would merge.
    let is_code = key.contains('e') && !key.contains(['+', '-', '.']);
    match number {
        Some(Number { value, unit: "" }) if value.abs() < 1e15 && !is_code => {
            (value + 0.).to_string()
        }
        _ => key,
    }
}

/// Without case, except in single letters, units such as `mW` and genotypes. Models of format 1
/// match categories by it, so it must not change.
pub fn caseless_key(text: &str) -> String {
    let spaced = spaced(compatible(text));
    let text = without_full_stop(&spaced);
    let case_matters = match Vec::from_iter(text.chars().take(3))[..] {
        [_] => true,
        [first, second] if first.is_lowercase() && second.is_uppercase() => true,
        _ => is_genotype(text),
    };
    if case_matters { text.to_owned() } else { text.to_lowercase() }
}

/// A column's name without case, spaces and underscores.
pub fn name_key(name: &str) -> String {
    compatible(name).to_lowercase().replace([' ', '_'], "")
}

/// What a spelling of yes or no says.
pub fn truth(text: &str) -> Option<bool> {
    match &*loose_key(text) {
        "true" | "t" | "yes" | "y" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

/// One form for characters that look alike, such as full-width letters and ordinary ones.
pub(super) fn compatible(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfkc().collect() }
}

fn spaced(text: Cow<str>) -> String {
    match text.contains(char::is_whitespace) {
        true => text.split_whitespace().collect::<Vec<_>>().join(" "),
        false => text.into_owned(),
    }
}

fn without_full_stop(text: &str) -> &str {
    text.strip_suffix('.').filter(|rest| rest.ends_with(char::is_alphabetic)).unwrap_or(text)
}

/// 2.0 or 2,00 as 2. Three zeros could be thousands.
fn without_zero_decimals(text: &str) -> &str {
    let whole = [".0", ".00", ",0", ",00"].into_iter().find_map(|zeros| text.strip_suffix(zeros));
    whole.filter(|whole| whole.parse::<i128>().is_ok()).unwrap_or(text)
}

/// Such as `Aa` and `AaBb`.
fn is_genotype(text: &str) -> bool {
    let is_pair = |pair: &[char]| matches!(pair, [a, b] if a.eq_ignore_ascii_case(b));
    text.len() <= 16 && Vec::from_iter(text.chars().take(5)).chunks(2).all(is_pair)
}
