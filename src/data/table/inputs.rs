//! Learning a [`Schema`] from a table, and turning tables into a model's inputs by it.

use ndarray::Array2;

use super::Table;
use super::kind::Values;
use super::names::quoted;
use crate::data::{LeftOut, Role, Schema};
use crate::{Error, Result};

impl Schema {
    /// Decides what a model that predicts `target` does with each column of `table`.
    ///
    /// # Errors
    /// If there is no such column, a column of numbers has a bad cell, or no column is left to
    /// learn from.
    pub fn learn(table: &Table, target: &str) -> Result<Self> {
        let target = table.position(target)?;
        let roles =
            table.map_columns(
                |index| if index == target { Ok(Role::Target) } else { table.role(index) },
            );
        let mut roles = roles.into_iter().collect::<Result<Vec<_>>>()?;
        if roles.iter().all(|role| role.inputs() == 0) {
            // With nothing else to go by, 1, 2, 3 is the x of a curve.
            let is_counter = roles[0] == Role::LeftOut(LeftOut::Identifier)
                && !table.is_named_as_key(0)
                && matches!(table.values(0), Ok(Values::Numbers));
            if !is_counter {
                return Err(table.locate(nothing_to_learn_from(table, &roles)));
            }
            roles[0] = Role::Number;
        }
        Self::new(table.has_header, table.names().map(str::to_owned).zip(roles).collect())
    }

    /// A model's inputs for the rows of `table`, as `[rows, inputs]` with NaN for missing numbers.
    ///
    /// Columns are matched by name in any order, and others are ignored. Names and categories that
    /// have no exact match may differ in case and spacing. If either table has no header, the
    /// columns are matched by position, and the target may be absent.
    ///
    /// # Errors
    /// If a column is missing, or a cell is not the number that it should be.
    pub fn encode(&self, table: &Table) -> Result<Array2<f64>> {
        table.matrix(&table.positions(self, |role| role.inputs() > 0)?)
    }
}

fn nothing_to_learn_from(table: &Table, roles: &[Role]) -> Error {
    let columns = table.names().zip(roles).take(10);
    let columns: Vec<_> =
        columns.map(|(name, role)| format!("{} ({role})", quoted(name))).collect();
    let option = if roles.len() == 1 { "`separator`" } else { "`numbers` or `categories`" };
    Error::Incompatible(format!(
        "there is no column to learn from among {}: see the option {option}",
        columns.join(", ")
    ))
}
