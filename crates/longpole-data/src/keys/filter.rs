//! Conditions on rows and on partition folders.

use std::cmp::Ordering;

use longpole_model::keys::{Condition, Test};

use super::Error;
use super::value::{Column, DataType};

pub(super) struct Filter {
    test: Test,
    compared_as: DataType,
    /// The column is text, and its values must be read as numbers first.
    parses: bool,
    values: Vec<Vec<u8>>,
}

impl Filter {
    /// `is_untyped` says that the column is text only because its file has no types.
    pub(super) fn new(condition: &Condition, data_type: DataType, is_untyped: bool) -> Result<Self, Error> {
        let orders = matches!(condition.test, Test::Less | Test::AtMost | Test::Greater | Test::AtLeast);
        let parses = is_untyped && orders && condition.values.iter().all(|value| value.parse::<f64>().is_ok());
        let compared_as = if parses { DataType::Double } else { data_type };
        let parse = |value: &String| {
            let mut bytes = Vec::new();
            let parsed = compared_as.parse(value.as_bytes(), &mut bytes).filter(|()| compared_as.holds_exactly(value));
            parsed.map(|()| bytes).ok_or_else(|| Error::Literal {
                condition: condition.to_string(),
                value: value.clone(),
                data_type,
            })
        };
        let values = condition.values.iter().map(parse).collect::<Result<_, _>>()?;
        Ok(Self { test: condition.test, compared_as, parses, values })
    }

    pub(super) fn passes(&self, value: Option<&[u8]>) -> bool {
        let Some(mut value) = value else { return self.test == Test::IsNull };
        let mut number = Vec::new();
        if self.parses {
            if self.compared_as.parse(value, &mut number).is_none() {
                return false;
            }
            value = &number;
        }
        let is =
            |wanted: fn(Ordering) -> bool| self.values.iter().any(|it| wanted(self.compared_as.compare(value, it)));
        match self.test {
            Test::In => is(Ordering::is_eq),
            Test::NotIn => !is(Ordering::is_eq),
            Test::Less => is(Ordering::is_lt),
            Test::AtMost => is(Ordering::is_le),
            Test::Greater => is(Ordering::is_gt),
            Test::AtLeast => is(Ordering::is_ge),
            Test::IsNull => false,
            Test::IsNotNull => true,
        }
    }

    /// Clears the flag of each row that fails.
    pub(super) fn apply(&self, column: &Column, kept: &mut [bool]) {
        match column {
            Column::Coded(dictionary, codes) if dictionary.spans.len() < codes.len() => {
                let passing: Vec<bool> = dictionary.iter().map(|value| self.passes(value)).collect();
                kept.iter_mut().zip(codes).for_each(|(kept, &code)| *kept &= passing[code as usize]);
            }
            _ => kept.iter_mut().enumerate().for_each(|(row, kept)| *kept = *kept && self.passes(column.get(row))),
        }
    }
}
