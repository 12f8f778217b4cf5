//! A picture of a network's neurons and connections.

use super::canvas::{Align, Area, BLUE, Canvas, GREY, HEIGHT, INK, VERMILION, WIDTH, signed};
use super::legend::{self, BELOW_ROW, Key};
use super::{Plot, check_room, names, text};
use crate::{Float, Network, Result};

const MOST_LAYERS: usize = 12;
/// The most units drawn in one column.
const MOST_UNITS: usize = 12;
const LONGEST_NAME: f64 = 100.;
const RADIUS: f64 = 8.;
const TOP: f64 = BELOW_ROW;
const BOTTOM: f64 = HEIGHT - 68.;

/// The neurons as circles and their connections as lines.
///
/// A line is blue for a positive weight and vermilion for a negative one, and the larger the weight the
/// wider and darker. A circle has the colour of its bias. Removed connections are left out, and of a
/// layer of over 12 neurons only the first and last six are drawn. Either list of names may be empty.
///
/// # Errors
/// If there are over 12 layers, or there are names but not one for each input or output.
pub fn network<T: Float>(
    net: &Network<T>,
    input_names: &[&str],
    output_names: &[&str],
) -> Result<Plot> {
    let layers = net.layers();
    check_room("number of layers to draw", layers.len(), MOST_LAYERS)?;
    let input_name = names("input names", input_names, net.inputs())?;
    let output_name = names("output names", output_names, net.outputs())?;
    let mut columns = vec![Column::new(net.inputs(), "inputs".into())];
    columns.extend(
        layers.iter().map(|layer| Column::new(layer.outputs(), layer.activation.to_string())),
    );
    let (first, last) = (&columns[0], &columns[layers.len()]);
    let input_names: Vec<_> = first.units.iter().map(|&(unit, _)| input_name(unit)).collect();
    let output_names: Vec<_> = last.units.iter().map(|&(unit, _)| output_name(unit)).collect();

    let margin = |names| (text::widest(names).min(LONGEST_NAME) + RADIUS + 16.).max(44.);
    let (left, right) = (24. + margin(&input_names), WIDTH - margin(&output_names));
    let gap = (right - left) / layers.len() as f64;
    let x_of = |column: usize| left + column as f64 * gap;

    let (mut lines, mut circles) = (Vec::new(), Vec::new());
    circles.extend(first.units.iter().map(|&(_, y)| ((left, y), 0.)));
    for (index, layer) in layers.iter().enumerate() {
        for &(neuron, to) in &columns[index + 1].units {
            circles.push(((x_of(index + 1), to), layer.biases()[neuron].wide()));
            for &(input, from) in &columns[index].units {
                let ends = [(x_of(index), from), (x_of(index + 1), to)];
                lines.push((ends, layer.weights()[[neuron, input]].wide()));
            }
        }
    }
    lines.retain(|&(_, weight)| weight != 0.);
    // The strongest go on top.
    lines.sort_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
    let largest = lines.last().map_or(0., |(_, weight)| weight.abs());
    let share = |value: f64| (value / largest.max(f64::MIN_POSITIVE)).clamp(-1., 1.);

    Ok(Plot::new(["Network", "", ""], |canvas| {
        for (ends, weight) in lines {
            let strength = share(weight).abs();
            canvas.line(ends, signed((0.2 + 0.8 * strength).copysign(weight)), 0.5 + 3. * strength);
        }
        for (centre, bias) in circles {
            canvas.disc(centre, RADIUS, INK);
            canvas.disc(centre, RADIUS - 1., signed(share(bias)));
        }
        // Crowded captions take turns on two lines.
        let turns = 1 + usize::from(columns.iter().any(|c| text::width(&c.kind) + 4. > gap));
        let room = (turns as f64 * gap).min(2. * left.min(WIDTH - right)) - 4.;
        for (index, column) in columns.iter().enumerate() {
            column.describe(canvas, x_of(index), index % turns, room);
        }
        for (name, &(_, y)) in input_names.iter().zip(&first.units) {
            canvas.text(name, (left - RADIUS - 6., y), Align::End, LONGEST_NAME);
        }
        for (name, &(_, y)) in output_names.iter().zip(&last.units) {
            canvas.text(name, (right + RADIUS + 6., y), Align::Start, LONGEST_NAME);
        }
        let widest = format!("widest line: {}", text::rounded(largest));
        let signs = [(Key::Line(BLUE), "positive"), (Key::Line(VERMILION), "negative")];
        legend::row(
            canvas,
            &[signs[0], signs[1], (Key::Line(GREY), &widest), (Key::Dot(GREY), "fill: bias")],
        );
        Area { left, top: TOP, right, bottom: BOTTOM }
    }))
}

/// The inputs, or a layer's neurons.
struct Column {
    count: usize,
    kind: String,
    /// Those that are drawn, each with its height on the page.
    units: Vec<(usize, f64)>,
}

impl Column {
    fn new(count: usize, kind: String) -> Self {
        // One slot in the middle stays free for dots.
        let (slots, cut) = (count.min(MOST_UNITS + 1), count > MOST_UNITS);
        let step = ((BOTTOM - TOP) / slots as f64).min(80.);
        let drawn = (0..slots).filter(|&slot| !cut || slot != slots / 2).map(|slot| {
            let unit = if slot < slots / 2 { slot } else { count - (slots - slot) };
            (unit, TOP.midpoint(BOTTOM) + (slot as f64 - (slots - 1) as f64 / 2.) * step)
        });
        Self { count, kind, units: drawn.collect() }
    }

    fn describe(&self, canvas: &mut Canvas, x: f64, line: usize, room: f64) {
        if self.units.len() < self.count {
            for offset in [-5., 0., 5.] {
                canvas.disc((x, TOP.midpoint(BOTTOM) + offset), 1.5, INK);
            }
        }
        canvas.text(&self.count.to_string(), (x, BOTTOM + 12.), Align::Centre, room);
        canvas.text(&self.kind, (x, BOTTOM + 26. + 13. * line as f64), Align::Centre, room);
    }
}
