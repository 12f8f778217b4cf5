//! A schema's numbers, category codes and words, as columns and bags.

use std::ops::Range;

use super::rows::{BagShape, Rows, Term};
use crate::data::schema::encoded::{Encoded, MISSING, Place, Span, UNSEEN};
use crate::data::{DatePart, Role, Schema};

/// What one column of numbers holds.
#[derive(Clone, Copy)]
enum Cell {
    Number(usize),
    /// 1 where a column of codes has this one, and otherwise 0. For an unseen category the first of
    /// them is −0, as in a packed matrix.
    Indicator {
        codes: usize,
        code: u32,
    },
    /// Stands for a bag of one category: 0, or NaN for an unseen one.
    Category(usize),
    /// Stands for a bag of words: the logarithm of one more than their number.
    Words(usize),
}

/// One of the table's columns that the model reads.
pub struct Field<'a> {
    pub name: &'a str,
    pub role: &'a Role,
    /// The model's columns for it.
    pub columns: Range<usize>,
    /// Its columns in a packed matrix: among the schema's inputs, and after those.
    pub packed: [Range<usize>; 2],
    #[cfg_attr(not(feature = "onnx"), allow(dead_code, reason = "only the export asks"))]
    pub is_bag: bool,
}

pub struct Layout<'a> {
    schema: &'a Schema,
    pub fields: Vec<Field<'a>>,
    cells: Vec<Cell>,
    /// Each bag's column, and for categories the term that stands for a missing one.
    bags: Vec<(usize, u32)>,
}

impl<'a> Layout<'a> {
    /// A column of more than `most_indicators` categories is a bag.
    pub fn new(schema: &'a Schema, most_indicators: usize) -> Self {
        let mut layout = Self { schema, fields: Vec::new(), cells: Vec::new(), bags: Vec::new() };
        for ((name, role, place), Span { inputs, tail, .. }) in schema.places().zip(schema.layout())
        {
            let (start, cells) = (layout.cells.len(), &mut layout.cells);
            let count = if let Role::Categories(all) = role { all.len() } else { 0 };
            let is_bag = count > most_indicators || matches!(place, Place::Words(_));
            match place {
                Place::Numbers(own) => cells.extend(own.map(Cell::Number)),
                Place::Code(codes) if is_bag => cells.push(Cell::Category(codes)),
                Place::Code(codes) => cells
                    .extend((0..inputs.len() as u32).map(|code| Cell::Indicator { codes, code })),
                Place::Words(text) => cells.push(Cell::Words(text)),
            }
            layout.bags.extend(is_bag.then_some((start, count as u32)));
            layout.fields.push(Field {
                name,
                role,
                columns: start..cells.len(),
                packed: [inputs.clone(), tail.clone()],
                is_bag,
            });
        }
        layout
    }

    pub fn columns(&self) -> usize {
        self.cells.len()
    }

    pub fn bags(&self) -> Vec<BagShape> {
        let shape = |&(column, _): &(usize, u32)| BagShape {
            column,
            is_category: matches!(self.cells[column], Cell::Category(_)),
        };
        self.bags.iter().map(shape).collect()
    }

    /// For each of the model's columns, the one in a packed matrix where it is or starts.
    pub fn packed_columns(&self) -> impl Iterator<Item = usize> {
        self.fields.iter().flat_map(|Field { columns, packed, .. }| {
            packed.iter().cloned().flatten().take(columns.len())
        })
    }

    /// Each of the model's columns that is the gap between two dates, with the earlier field.
    #[inline]
    pub fn gaps(&self) -> Vec<(usize, usize)> {
        let names: Vec<_> = self.schema.columns().map(|(name, _)| name).collect();
        let mut gaps = Vec::new();
        for field in &self.fields {
            let Role::Date(parts) = field.role else { continue };
            for (column, part) in field.columns.clone().zip(parts) {
                if let DatePart::Since(other) = *part {
                    let earlier = self.fields.iter().position(|field| field.name == names[other]);
                    gaps.extend(earlier.map(|earlier| (column, earlier)));
                }
            }
        }
        gaps
    }

    /// Makes all the indicators of an unseen category NaN, in a row of the model's columns.
    pub fn mark_unseen(&self, row: &mut [f64]) {
        for field in self.fields.iter().filter(|field| matches!(field.role, Role::Categories(_))) {
            let first = row[field.columns.start];
            if first == 0. && first.is_sign_negative() {
                row[field.columns.clone()].fill(f64::NAN);
            }
        }
    }
}

pub struct TableRows<'a> {
    pub layout: Layout<'a>,
    pub encoded: Encoded,
}

impl TableRows<'_> {
    /// Writes what these `cells` hold in one row.
    fn write(&self, row: usize, cells: &[Cell], out: &mut [f64]) {
        let (numbers, all_codes) = self.encoded.row(row);
        for (out, cell) in out.iter_mut().zip(cells) {
            *out = match *cell {
                Cell::Number(column) => numbers[column],
                Cell::Indicator { codes, code: 0 } if all_codes[codes] == UNSEEN => -0.,
                // Going through an integer spares a branch that could not be predicted.
                Cell::Indicator { codes, code } => u32::from(all_codes[codes] == code).into(),
                Cell::Category(codes) if all_codes[codes] == UNSEEN => f64::NAN,
                Cell::Category(_) => 0.,
                Cell::Words(text) => (self.encoded.words(row, text).len() as f64).ln_1p(),
            };
        }
    }
}

impl Rows for TableRows<'_> {
    fn dim(&self) -> (usize, usize) {
        (self.encoded.rows(), self.layout.columns())
    }

    fn at(&self, row: usize, column: usize) -> f64 {
        let mut value = [0.];
        self.write(row, &self.layout.cells[column..], &mut value);
        value[0]
    }

    fn read(&self, row: usize, out: &mut [f64]) {
        self.write(row, &self.layout.cells, out);
    }

    fn measurements(&self) -> usize {
        self.layout.cells.iter().filter(|cell| matches!(cell, Cell::Number(_))).count()
    }

    fn bags(&self) -> Vec<BagShape> {
        self.layout.bags()
    }

    fn terms(&self, row: usize, visit: &mut dyn FnMut(Term)) {
        let all_codes = self.encoded.row(row).1;
        for (bag, &(column, missing)) in self.layout.bags.iter().enumerate() {
            let mut visit = |index| visit(Term { bag, index, value: 1. });
            match self.layout.cells[column] {
                Cell::Words(text) => self.encoded.words(row, text).iter().copied().for_each(visit),
                Cell::Category(codes) => match all_codes[codes] {
                    UNSEEN => {}
                    MISSING => visit(missing),
                    code => visit(code),
                },
                Cell::Number(_) | Cell::Indicator { .. } => {}
            }
        }
    }
}
