//! Text that knows its line numbers.

use crate::{Error, Result};

const MAX_LINE_BYTES: usize = 1 << 24;

/// Lines of a file.
#[derive(Clone, Copy)]
pub struct Lines<'a> {
    pub text: &'a str,
    /// The number in the file, from 1, of the first of them.
    pub first: usize,
}

impl Lines<'_> {
    pub fn check_lengths(&self) -> Result<()> {
        let mut start = 0;
        while let Some(longest) = self.text.as_bytes().get(start..=start + MAX_LINE_BYTES) {
            let Some(end) = longest.iter().rposition(|&byte| byte == b'\n') else {
                let line = self.number_at(start);
                return Err(Error::Unsupported(format!(
                    "line {line} is longer than the limit, 16 MiB"
                )));
            };
            start += end + 1;
        }
        Ok(())
    }

    /// The number of the line that holds this byte.
    pub fn number_at(&self, offset: usize) -> usize {
        self.first + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..offset]).count()
    }

    /// Enough of the first lines to tell the file's layout from.
    pub fn head(self) -> Self {
        let (mut end, mut filled_lines) = (0, 0);
        for line in self.text.split_inclusive('\n') {
            end += line.len();
            filled_lines += usize::from(line.contains(char::is_alphanumeric));
            if filled_lines >= if end < 1 << 20 { 400 } else { 8 } || end > 2 * MAX_LINE_BYTES {
                break;
            }
        }
        Self { text: &self.text[..end], ..self }
    }
}
