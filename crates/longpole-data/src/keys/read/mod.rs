//! Reads some columns of a file of any format, in batches.

mod orc;
mod parquet;
mod text;

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use longpole_source::Progress;
pub(super) use text::Observations;
pub use text::{CsvDialect, csv_dialect};

use super::error::invalid;
use super::value::{Builder, Column, DataType, Values};
use super::{Error, Request};
use crate::table::{DataFile, Format, Table};

/// Small enough to stay in a core's cache.
const BATCH_ROWS: usize = 4096;

/// What a file's footer or first lines say.
#[derive(Default)]
pub(super) struct Survey {
    /// The file's own name and type for each wanted field that it has.
    pub fields: Vec<Option<(String, DataType)>>,
    /// All its columns, if it lacks a wanted one.
    pub names: Vec<String>,
    pub pieces: Vec<Piece>,
}

/// The least of a file that can be read alone.
pub(super) enum Piece {
    RowGroup(parquet::RowGroup),
    Stripe(orc::Stripe),
    Lines(text::Lines),
}

/// What is needed to read a piece.
pub(super) struct Reading<'a> {
    pub table: &'a Table,
    pub file: &'a DataFile,
    pub request: &'a Request,
    /// That each field is to have.
    pub types: &'a [DataType],
    pub observations: &'a Observations,
    pub progress: &'a Progress,
}

/// Gets a column for each field, and their number of rows.
type Take<'a> = &'a mut dyn FnMut(Vec<Column>, usize);

pub(super) fn survey(
    table: &Table,
    file: &DataFile,
    format: Format,
    wanted: &[&str],
    request: &Request,
) -> io::Result<Survey> {
    let mut survey = match format {
        Format::Parquet => parquet::survey(&table.open(file)?, wanted),
        Format::Orc => orc::survey(table.open(file)?, wanted),
        _ => text::survey(table, file, format, wanted, request),
    }?;
    if survey.fields.iter().all(Option::is_some) {
        survey.names = Vec::new();
    }
    Ok(survey)
}

pub(super) fn format_by_content(table: &Table, file: &DataFile) -> io::Result<Format> {
    table.format_of(file)?.filter(|&format| format != Format::Text).map_or_else(|| text::format(table, file), Ok)
}

impl Piece {
    /// Rows, or for text, bytes.
    pub(super) fn weight(&self) -> u64 {
        match self {
            Self::RowGroup(group) => group.rows as u64,
            Self::Stripe(stripe) => stripe.rows,
            Self::Lines(lines) => lines.bytes(),
        }
    }

    /// As stored, with all its columns.
    pub(super) fn bytes(&self) -> u64 {
        match self {
            Self::RowGroup(group) => group.bytes,
            Self::Stripe(stripe) => stripe.bytes,
            Self::Lines(lines) => lines.bytes(),
        }
    }

    /// Whether several threads may read it at once, each getting some of its rows.
    pub(super) fn can_be_shared(&self) -> bool {
        matches!(self, Self::Lines(_))
    }

    pub(super) fn rewind(&self) {
        if let Self::Lines(lines) = self {
            lines.rewind();
        }
    }

    pub(super) fn read(&self, reading: &Reading, take: Take) -> io::Result<()> {
        match self {
            Self::RowGroup(group) => group.read(reading, take)?,
            Self::Stripe(stripe) => stripe.read(reading, take)?,
            Self::Lines(lines) => return lines.read(reading, take),
        }
        reading.progress.advance(self.bytes());
        Ok(())
    }
}

/// Names the file in any failure. The format libraries panic on some corrupt files.
pub(super) fn guarded<'a, T>(
    table: &Table,
    file: &'a DataFile,
    read: impl FnOnce(&'a DataFile) -> io::Result<T>,
) -> Result<T, Error> {
    let result = catch_unwind(AssertUnwindSafe(|| read(file))).unwrap_or_else(|_| Err(invalid("the file is corrupt")));
    result.map_err(|cause| Error::File { path: (!table.is_one_file()).then(|| file.path()), cause })
}

/// As Spark resolves a name: in any case, though here the exact one comes first.
pub(super) fn position<'a>(names: impl Iterator<Item = &'a str> + Clone, wanted: &str) -> Option<usize> {
    let in_any_case = || names.clone().position(|name| name.to_lowercase() == wanted.to_lowercase());
    names.clone().position(|name| name == wanted).or_else(in_any_case)
}

fn unsupported(column: &str, kind: &str) -> io::Error {
    invalid(format!("{column} is {kind}, which only --engine spark takes as a key"))
}

/// Stands for a column that a file lacks.
fn only_null() -> Arc<Values> {
    let mut null = Builder::default();
    null.push(None);
    Arc::new(null.finish())
}
