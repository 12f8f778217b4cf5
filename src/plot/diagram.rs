//! A picture of a network's neurons and connections.

use super::canvas::{
    Align, Area, BLUE, Canvas, FAINT, GREY, HEIGHT, INK, VERMILION, WIDTH, signed,
};
use super::legend::{self, BELOW_ROW, Key};
use super::{Plot, check_room, names, text};
use crate::engine::{Stage, StageRef};
use crate::error::Result;
use crate::float::Float;
use crate::network::Network;

const MOST_LAYERS: usize = 12;
/// The most columns and bars together.
const MOST_STAGES: usize = 24;
/// The most units drawn in one column.
const MOST_UNITS: usize = 12;
const LONGEST_NAME: f64 = 100.;
const RADIUS: f64 = 8.;
/// The room for a bar and the space before it, unless the picture is crowded.
const BAR_STEP: f64 = 22.;
const BOTTOM: f64 = HEIGHT - 68.;

/// The neurons as circles and their connections as lines.
///
/// A line is blue for a positive weight and vermilion for a negative one, and the larger the weight the
/// wider and darker. A circle has the colour of its bias. Removed connections are left out, and of a
/// layer of over 12 neurons only the first and last six are drawn. Either list of names may be empty.
///
/// A stage that is no dense layer is a bar with its name. A residual block has a line over it, from
/// its inputs to the bar that adds them.
///
/// # Errors
/// If there are over 12 layers or 24 stages, or there are names but not one for each input or
/// output.
pub fn network<T: Float>(
    net: &Network<T>,
    input_names: &[&str],
    output_names: &[&str],
) -> Result<Plot> {
    let column_of = |stage: StageRef<T>| match stage {
        Stage::Dense(layer) => Some((layer.outputs(), layer.activation.to_string())),
        Stage::Features(features) => Some((features.layer().outputs(), "features".into())),
        _ => None,
    };
    let layers: Vec<_> = net.stages.iter().filter_map(column_of).collect();
    check_room("number of layers to draw", layers.len(), MOST_LAYERS)?;
    let stages = net.stages.iter().filter(|stage| !matches!(stage, Stage::BlockStart)).count();
    check_room("number of stages to draw", stages, MOST_STAGES)?;
    let input_name = names("input names", input_names, net.inputs())?;
    let output_name = names("output names", output_names, net.outputs())?;
    let depths = net.stages.iter().scan(0., |depth, stage| {
        *depth += f64::from(matches!(stage, Stage::BlockStart))
            - f64::from(matches!(stage, Stage::BlockEnd));
        Some(*depth)
    });
    let deepest = depths.fold(0., f64::max);
    let skip_step = (60. / deepest).min(8.);
    let top = BELOW_ROW + deepest * skip_step;
    let mut columns = vec![Column::new(net.inputs(), "inputs".into(), top)];
    columns.extend(layers.iter().map(|(units, name)| Column::new(*units, name.clone(), top)));
    let (first, last) = (&columns[0], &columns[layers.len()]);
    let input_names: Vec<_> = first.units.iter().map(|&(unit, _)| input_name(unit)).collect();
    let output_names: Vec<_> = last.units.iter().map(|&(unit, _)| output_name(unit)).collect();

    let margin = |names| (text::widest(names).min(LONGEST_NAME) + RADIUS + 16.).max(44.);
    let (left, right) = (24. + margin(&input_names), WIDTH - margin(&output_names));
    let bar_count = (stages - layers.len()) as f64;
    let bar_step = ((right - left) / (1.5 * layers.len() as f64 + bar_count)).min(BAR_STEP);
    let gap = (right - left - bar_count * bar_step) / layers.len() as f64;

    let (mut lines, mut bars, mut skips, mut open_blocks) = (vec![], vec![], vec![], vec![]);
    let mut circles: Vec<_> = first.units.iter().map(|&(_, y)| ((left, y), 0.)).collect();
    // Where the last stage stands, and where each column so far does.
    let (mut x, mut column_xs) = (left, vec![left]);
    for stage in net.stages.iter() {
        let column = &columns[column_xs.len() - 1];
        // Fixed features are drawn as the layer that they hold.
        let stage = if let Stage::Features(features) = stage {
            Stage::Dense(features.layer())
        } else {
            stage
        };
        let name = match stage {
            Stage::Features(_) => continue,
            Stage::Dense(layer) => {
                for &(neuron, to) in &columns[column_xs.len()].units {
                    circles.push(((x + gap, to), layer.biases()[neuron].wide()));
                    for &(input, from) in &column.units {
                        lines.push((
                            [(x, from), (x + gap, to)],
                            layer.weights()[[neuron, input]].wide(),
                        ));
                    }
                }
                x += gap;
                column_xs.push(x);
                continue;
            }
            Stage::BlockStart => {
                open_blocks.push((x, column.units[0].1));
                continue;
            }
            Stage::BlockEnd => {
                let (start, end) = (open_blocks.pop().expect("it has a start"), x + bar_step);
                let y = BELOW_ROW + open_blocks.len() as f64 * skip_step;
                skips.push([start, (start.0, y), (end, y), (end, column.units[0].1)]);
                "add".into()
            }
            Stage::LayerNorm(_) => "layer norm".into(),
            Stage::Standardize(_) => "standardize".into(),
            Stage::Activation(activation) => activation.to_string(),
            Stage::Dropout(rate) => format!("dropout {rate}"),
        };
        bars.push(Bar { name, column, from: x, x: x + bar_step });
        x += bar_step;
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
        for corners in skips {
            canvas.line(corners, INK, 1.);
        }
        // Each bar covers the lines that lead on to the next.
        for bar in bars.iter().rev() {
            bar.draw(canvas);
        }
        for (centre, bias) in circles {
            canvas.disc(centre, RADIUS, INK);
            canvas.disc(centre, RADIUS - 1., signed(share(bias)));
        }
        // Crowded captions take turns on two lines.
        let turns = 1 + usize::from(columns.iter().any(|c| text::width(&c.kind) + 4. > gap));
        let room = (turns as f64 * gap).min(2. * left.min(WIDTH - right)) - 4.;
        for (index, column) in columns.iter().enumerate() {
            column.describe(canvas, column_xs[index], index % turns, room);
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
        Area { left, top: BELOW_ROW, right, bottom: BOTTOM }
    }))
}

/// The inputs, or a layer's neurons.
struct Column {
    count: usize,
    kind: String,
    /// The height on the page of its middle.
    middle: f64,
    /// Those that are drawn, each with its height on the page.
    units: Vec<(usize, f64)>,
}

impl Column {
    fn new(count: usize, kind: String, top: f64) -> Self {
        let middle = top.midpoint(BOTTOM);
        // One slot in the middle stays free for dots.
        let (slots, cut) = (count.min(MOST_UNITS + 1), count > MOST_UNITS);
        let step = ((BOTTOM - top) / slots as f64).min(80.);
        let drawn = (0..slots).filter(|&slot| !cut || slot != slots / 2).map(|slot| {
            let unit = if slot < slots / 2 { slot } else { count - (slots - slot) };
            (unit, middle + (slot as f64 - (slots - 1) as f64 / 2.) * step)
        });
        Self { count, kind, middle, units: drawn.collect() }
    }

    fn describe(&self, canvas: &mut Canvas, x: f64, line: usize, room: f64) {
        if self.units.len() < self.count {
            for offset in [-5., 0., 5.] {
                canvas.disc((x, self.middle + offset), 1.5, INK);
            }
        }
        canvas.text(&self.count.to_string(), (x, BOTTOM + 12.), Align::Centre, room);
        canvas.text(&self.kind, (x, BOTTOM + 26. + 13. * line as f64), Align::Centre, room);
    }
}

/// A stage that keeps the units of the column before it.
struct Bar<'a> {
    name: String,
    column: &'a Column,
    /// Where the stage before it stands.
    from: f64,
    x: f64,
}

impl Bar<'_> {
    fn draw(&self, canvas: &mut Canvas) {
        let Self { name, column: Column { units, middle, .. }, from, x } = self;
        for &(_, y) in units {
            canvas.line([(*from, y), (*x, y)], GREY, 1.);
        }
        let height =
            (2. * (middle - units[0].1 + RADIUS)).max(text::width(name).min(LONGEST_NAME) + 12.);
        let area = Area::around((*x, *middle), (x - from - 2.).min(2. * RADIUS), height);
        canvas.fill(area, FAINT);
        canvas.outline(area);
        canvas.text(name, (*x, *middle), Align::UpwardCentre, height - 8.);
    }
}
