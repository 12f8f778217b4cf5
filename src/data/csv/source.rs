//! From bytes to pieces of text that are small enough to stay in cache, within the size limits.

use std::io::Read;

use encoding_rs::{Decoder, Encoding};

use super::lines::Lines;
use super::separator::Separator;
use super::tidy::next_record;
use crate::{Error, Result};

/// The number of any line, and any offset into the text, fits in 32 bits.
const MAX_BYTES: u64 = 1 << 31;
const PIECE_BYTES: usize = 1 << 18;

pub fn check_size(bytes: u64) -> Result<()> {
    if bytes <= MAX_BYTES {
        return Ok(());
    }
    Err(Error::Unsupported("the text is larger than 2 GiB, the limit for a table".to_owned()))
}

/// A window on a file's text, in which every line but the last ends in `\n`.
pub struct Source<'a> {
    /// None once all of it is decoded.
    input: Option<&'a mut (dyn Read + Send)>,
    decoder: Decoder,
    bytes: Vec<u8>,
    /// The size of all text so far.
    decoded: u64,
    /// The file's own, once one is seen.
    line_end: Option<char>,
    window: String,
    first_line: usize,
}

impl<'a> Source<'a> {
    /// Starts after `skip` lines, with the [`head`](Lines::head) in the window.
    pub fn new(input: &'a mut (dyn Read + Send), label: &str, skip: usize) -> Result<Self> {
        let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::setting("encoding", label, "a label such as utf-8, utf-16le or windows-1252")
        })?;
        let mut source = Self {
            input: Some(input),
            decoder: encoding.new_decoder(),
            bytes: Vec::new(),
            decoded: 0,
            line_end: None,
            window: String::new(),
            first_line: 1,
        };
        source.skip_lines(skip)?;
        while source.has_more() && source.lines().head().text.len() >= source.earliest_cut() {
            source.widen(PIECE_BYTES)?;
        }
        // Some programs add a byte-order mark to a file that has one.
        let unmarked = source.window.trim_start_matches('\u{feff}').len();
        source.window.drain(..source.window.len() - unmarked);
        Ok(source)
    }

    pub fn lines(&self) -> Lines<'_> {
        Lines { text: &self.window, first: self.first_line }
    }

    /// Whether the file goes on after the window.
    pub fn has_more(&self) -> bool {
        self.input.is_some()
    }

    /// The number of the window's first line.
    pub fn first_line(&self) -> usize {
        self.first_line
    }

    /// Moves the next whole records, about `least` bytes or more, into `buffer`. None at the end,
    /// and after an error.
    pub fn next_piece<'b>(
        &mut self,
        separator: Separator,
        least: usize,
        buffer: &'b mut String,
    ) -> Result<Option<Lines<'b>>> {
        let least = least.max(PIECE_BYTES);
        let end = loop {
            if !self.has_more() {
                break self.window.len();
            }
            if self.window.len() >= least / 2
                && let Some(end) =
                    next_record(self.window.as_bytes(), self.earliest_cut(), separator)
            {
                break end;
            }
            self.widen(least).inspect_err(|_| self.close())?;
        };
        let first = self.first_line;
        self.first_line = self.lines().number_at(end);
        std::mem::swap(&mut self.window, buffer);
        self.window.clear();
        self.window.push_str(&buffer[end..]);
        Ok((end > 0).then(|| Lines { text: &buffer[..end], first }))
    }

    /// Gives no more pieces.
    pub fn close(&mut self) {
        self.input = None;
        self.window.clear();
    }

    /// Late in the window, so that little is left to copy.
    fn earliest_cut(&self) -> usize {
        self.window.len() - self.window.len() / 16
    }

    fn skip_lines(&mut self, skip: usize) -> Result<()> {
        while self.first_line <= skip && self.has_more() {
            self.widen(PIECE_BYTES)?;
            let ends = self.window.match_indices('\n').take(skip - self.first_line + 1);
            let (lines, bytes) = ends.fold((0, 0), |(lines, _), (end, _)| (lines + 1, end + 1));
            self.window.drain(..bytes);
            self.first_line += lines;
        }
        if self.first_line <= skip {
            self.close();
        }
        Ok(())
    }

    /// Decodes `least` more bytes, or enough to double the window: it is searched anew each time.
    fn widen(&mut self, least: usize) -> Result<()> {
        let Some(input) = &mut self.input else { return Ok(()) };
        let (start, wanted) = (self.window.len(), least.max(self.window.len()));
        self.bytes.clear();
        let is_last = input.take(wanted as u64).read_to_end(&mut self.bytes)? < wanted;
        let room = self.decoder.max_utf8_buffer_length(self.bytes.len());
        room.and_then(|room| self.window.try_reserve(room).ok())
            .ok_or_else(|| Error::TooLarge(format!("the row at line {}", self.first_line)))?;
        let (_, _, malformed) =
            self.decoder.decode_to_string(&self.bytes, &mut self.window, is_last);
        if is_last {
            self.input = None;
        }

        self.line_end = self
            .line_end
            .or_else(|| ['\n', '\r'].into_iter().find(|&end| self.window.trim_end().contains(end)));
        if self.line_end == Some('\r') {
            self.window = self.window.replace('\r', "\n");
        }
        if malformed || memchr::memchr(0, &self.window.as_bytes()[start..]).is_some() {
            return Err(self.not_text(malformed));
        }
        self.decoded += (self.window.len() - start) as u64;
        check_size(self.decoded)?;
        self.lines().check_lengths()
    }

    fn not_text(&self, malformed: bool) -> Error {
        let (sign, problem) = if malformed {
            (char::REPLACEMENT_CHARACTER, format!("is not {} text", self.decoder.encoding().name()))
        } else {
            ('\0', "holds a NUL character, which text does not".into())
        };
        Error::Malformed(format!(
            "line {} {problem}: save the file as CSV in UTF-8, or set the option `encoding`, \
             for example to windows-1252 or utf-16le",
            self.lines().number_at(self.window.find(sign).unwrap_or(0)),
        ))
    }
}
