//! A grid of classes as a few polygons.

use super::canvas::Point;

/// Runs of one class in consecutive rows of the grid, each touching the one above.
pub struct Patch {
    pub class: usize,
    first_row: usize,
    /// The first column of each run, and one past its last.
    runs: Vec<[usize; 2]>,
}

impl Patch {
    /// Down the left side and up the right, with a point only where the side turns.
    pub fn outline(&self, corner: impl Fn(usize, usize) -> Point) -> Vec<Point> {
        let side = |end: usize| {
            let (mut row, mut points) = (self.first_row, Vec::new());
            for straight in self.runs.chunk_by(|a, b| a[end] == b[end]) {
                points.push(corner(straight[0][end], row));
                row += straight.len();
                points.push(corner(straight[0][end], row));
            }
            points.into_iter()
        };
        side(0).chain(side(1).rev()).collect()
    }
}

/// Cuts a grid of classes into patches, which take far less room than its cells. Draw them in order.
pub fn patches(cells: &[usize], columns: usize) -> Vec<Patch> {
    let (mut finished, mut above) = (Vec::new(), Vec::<Patch>::new());
    for (row, line) in cells.chunks(columns).enumerate() {
        let (mut start, mut continued) = (0, Vec::new());
        for run in line.chunk_by(|a, b| a == b) {
            let (class, end) = (run[0], start + run.len());
            let touches = |patch: &Patch| {
                let overlaps = |&[from, to]: &[usize; 2]| from < end && start < to;
                patch.class == class && patch.runs.last().is_some_and(overlaps)
            };
            let mut patch = match above.iter().position(touches) {
                Some(index) => above.swap_remove(index),
                None => Patch { class, first_row: row, runs: Vec::new() },
            };
            patch.runs.push([start, end]);
            continued.push(patch);
            start = end;
        }
        for mut patch in std::mem::replace(&mut above, continued) {
            // It reaches under the later patches, so that no seam shows.
            patch.runs.extend(patch.runs.last().copied());
            finished.push(patch);
        }
    }
    finished.extend(above);
    finished
}
