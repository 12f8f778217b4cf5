//! What the parser does not do: blanks around cells, and quotes that are never closed.

use std::ops::Range;

use memchr::{memchr, memmem, memrchr_iter};

use super::separator::Separator;

/// Text that the parser splits correctly, with its lines where they were: without blanks before an
/// opening quote. Where blanks separate, they are all spaces, and only they make empty cells. The
/// text is copied to `buffer` if it must change.
pub fn tidy<'a>(text: &'a [u8], separator: Separator, buffer: &'a mut Vec<u8>) -> &'a [u8] {
    let mut copied = 0;
    buffer.clear();
    if separator == Separator::Blanks {
        let with_spaces = |text: &'a [u8]| text.iter().map(|&b| if is_blank(b) { b' ' } else { b });
        for Quoted { span, .. } in quoted_cells(text, 0, separator) {
            buffer.extend(with_spaces(&text[copied..span.start]));
            copied = span.end;
            buffer.extend(if text[span.clone()] == *b"\"\"" { b"\" \"" } else { &text[span] });
        }
        buffer.extend(with_spaces(&text[copied..]));
        return buffer;
    }
    if [b" \"", b"\t\""].iter().all(|pair| memmem::find(text, *pair).is_none()) {
        return text;
    }
    for Quoted { cell_start, span, .. } in quoted_cells(text, 0, separator) {
        buffer.extend(&text[copied..cell_start]);
        copied = span.start;
    }
    buffer.extend(&text[copied..]);
    buffer
}

/// Where a quote opens that would swallow the rows after it.
pub fn runaway_quote(text: &[u8], separator: Separator) -> Option<usize> {
    quoted_cells(text, 0, separator).find(|cell| !cell.is_sound).map(|cell| cell.span.start)
}

/// Where a record starts, at the first line end from byte `least` on that is outside quotes.
pub fn next_record(text: &[u8], mut least: usize, separator: Separator) -> Option<usize> {
    let mut quoted = quoted_cells(text, outside_quotes(&text[..least], separator), separator);
    let mut next = quoted.next();
    loop {
        let end = least + memchr(b'\n', &text[least..])?;
        next = next.into_iter().chain(&mut quoted).find(|cell| cell.span.end > end);
        match &next {
            Some(around) if around.span.start < end => least = around.span.end,
            _ => return Some(end + 1),
        }
    }
}

/// A late place in `text` that is outside quotes, found without following them from the start: a
/// lone quote after a letter or the like closes its cell, or else is only a character.
fn outside_quotes(text: &[u8], separator: Separator) -> usize {
    let cannot_open = |&quote: &usize| {
        matches!(text[quote.saturating_sub(1)..], [before, b'"', after, ..] if after != b'"'
            && !(before == b'"' || is_blank(before) || is_line_end(before) || separator.is(before)))
    };
    memrchr_iter(b'"', text).find(cannot_open).map_or(0, |quote| quote + 1)
}

struct Quoted {
    /// Where the blanks before the opening quote begin.
    cell_start: usize,
    /// From the opening quote to the closing one, or to the end of the text.
    span: Range<usize>,
    is_sound: bool,
}

fn quoted_cells(text: &[u8], from: usize, separator: Separator) -> impl Iterator<Item = Quoted> {
    let next = move |from| next_quoted(text, from, separator);
    std::iter::successors(next(from), move |cell| next(cell.span.end))
}

/// The next cell that opens with a quote. One inside a cell, as in `5" nail`, is only a character.
fn next_quoted(text: &[u8], mut from: usize, separator: Separator) -> Option<Quoted> {
    let is_edge =
        |byte: Option<&u8>| byte.is_none_or(|&byte| is_line_end(byte) || separator.is(byte));
    let is_padding = |byte: &&u8| is_blank(**byte) && !separator.is(**byte);
    let (cell_start, open) = loop {
        let open = next_quote(text, from)?;
        let cell_start = open - text[..open].iter().rev().take_while(is_padding).count();
        if is_edge(text[..cell_start].last()) {
            break (cell_start, open);
        }
        from = open + 1;
    };
    let mut end = open + 1;
    loop {
        match next_quote(text, end) {
            None => return Some(Quoted { cell_start, span: open..text.len(), is_sound: false }),
            Some(quote) if text.get(quote + 1) == Some(&b'"') => end = quote + 2,
            Some(quote) => break end = quote + 1,
        }
    }
    // `"Big" Joe` is harmless; the same across lines has met the opening quote of another row.
    let is_sound = is_edge(text[end..].iter().find(|byte| !is_padding(byte)))
        || !text[open..end].contains(&b'\n');
    Some(Quoted { cell_start, span: open..end, is_sound })
}

#[inline]
fn next_quote(text: &[u8], from: usize) -> Option<usize> {
    // The library's search is the faster only over some distance.
    let near = text[from..].iter().take(8).position(|&byte| byte == b'"');
    near.or_else(|| memchr(b'"', &text[from..])).map(|offset| from + offset)
}

pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

pub fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}
