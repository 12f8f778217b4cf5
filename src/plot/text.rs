//! Making text fit. The reader's font is unknown, so widths are those of a wide one.

/// The size of all text but titles, in pixels.
pub const SIZE: f64 = 12.;

fn width_of(letter: char) -> f64 {
    SIZE * match letter {
        ' ' | '.' | ',' | ':' | ';' | '\'' | 'i' | 'j' | 'l' | 'I' => 0.34,
        'f' | 'r' | 't' | '(' | ')' | '-' => 0.42,
        'm' | 'w' | 'M' | 'W' | '@' | '%' => 1.,
        'a'..='z' | '0'..='9' | '_' => 0.64,
        ..='\u{3ff}' => 0.84,
        _ => 1.05,
    }
}

pub fn width(text: &str) -> f64 {
    text.chars().map(width_of).sum()
}

pub fn widest<'a>(texts: impl IntoIterator<Item = &'a String>) -> f64 {
    texts.into_iter().map(|text| width(text)).fold(0., f64::max)
}

/// `text` on one line of at most `room` pixels, with a space for each character that XML forbids.
pub fn fit(text: &str, room: f64) -> String {
    let text = text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
    if width(&text) <= room + 0.5 {
        return text;
    }
    let mut left = room - width_of('…');
    let start = text.chars().take_while(|&letter| {
        left -= width_of(letter);
        left >= 0.
    });
    start.chain(['…']).collect()
}

/// `value` down to the decimal place of `step`, with an exponent if that saves many zeros.
pub fn number(value: f64, step: f64) -> String {
    let place = |value: f64| (value.abs().log10() + 1e-9).floor();
    if value == 0. {
        "0".into()
    } else if (-4.0..6.).contains(&place(step)) {
        let digits = format!("{value:.*}", -place(step) as usize);
        // What rounds to zero has no sign.
        if digits.parse() == Ok(0f64) { digits.replace('-', "") } else { digits }
    } else {
        format!("{value:.*e}", (place(value) - place(step)) as usize)
    }
}

/// `value` to three significant digits.
pub fn rounded(value: f64) -> String {
    number(value, (value.abs() / 100.).max(f64::MIN_POSITIVE))
}
