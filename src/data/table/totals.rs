//! The row of totals that a spreadsheet has below its data.

use super::{Column, Table};

impl Table {
    /// Removes the last row if it is shown to add up the others: it says so and one of its numbers
    /// does, or it is not all numbers and two or more do, without exception.
    pub(in crate::data) fn drop_totals(&mut self) {
        let last = self.rows() - 1;
        let (numbers, others): (Vec<_>, Vec<_>) =
            self.columns.iter().partition(|column| last_number(column).is_finite());
        let says_so = others.iter().any(|column| {
            let cell = column.cell(last).to_lowercase();
            cell.split(|c: char| !c.is_alphabetic())
                .any(|word| ["total", "totals", "sum"].contains(&word))
        });
        let is_totals = if says_so {
            numbers.iter().any(|column| ends_in_its_sum(column))
        } else {
            !others.is_empty()
                && numbers.len() >= 2
                && numbers.iter().all(|column| ends_in_its_sum(column))
        };
        if is_totals {
            self.lines.pop();
            self.columns.iter_mut().for_each(Column::pop);
        }
    }
}

/// NaN if the last cell holds none.
fn last_number(column: &Column) -> f64 {
    column.number(column.cell(column.rows() - 1)).unwrap_or(f64::NAN)
}

fn ends_in_its_sum(column: &Column) -> bool {
    let (above, total) = (column.cells_in(0..column.rows() - 1), last_number(column));
    let terms = above.filter_map(|cell| column.number(cell).ok()).filter(|term| term.abs() > 0.);
    let (count, sum) = terms.fold((0, 0.), |(count, sum), term| (count + 1, sum + term));
    // The cells may have been rounded after they were added up.
    count >= 3 && total != 0. && (sum - total).abs() <= 1e-4 * total.abs()
}
