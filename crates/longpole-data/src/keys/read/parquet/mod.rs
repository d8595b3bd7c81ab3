//! Parquet. The library finds and decompresses pages; the usual encodings are decoded here, to keep dictionary codes.

mod hybrid;
mod library;
mod pages;
mod schema;

use std::io;
use std::sync::Arc;

use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaDataReader};
use parquet::file::serialized_reader::SerializedPageReader;

use super::{BATCH_ROWS, Piece, Reading, Survey, Take, only_null, position, unsupported};
use crate::keys::error::invalid;
use crate::keys::value::{Column, DataType, Values};
use crate::table::Object;
use library::Library;
use pages::Pages;
use schema::Stored;

pub(crate) struct RowGroup {
    pub rows: usize,
    pub bytes: u64,
    /// For each field that the file has.
    chunks: Vec<Option<(ColumnChunkMetaData, Stored)>>,
}

pub(super) fn survey(object: &Object, wanted: &[&str]) -> io::Result<Survey> {
    let metadata = ParquetMetaDataReader::new().parse_and_finish(object);
    let metadata = metadata.map_err(|error| invalid(format!("it is not whole Parquet: {error}")))?;
    let schema = metadata.file_metadata().schema_descr();
    let name = |at: usize| match schema.column(at) {
        leaf if leaf.max_rep_level() > 0 => leaf.path().parts()[0].clone(),
        leaf => leaf.path().string(),
    };
    let names: Vec<String> = (0..schema.num_columns()).map(name).collect();
    let find = |&name: &&str| match position(names.iter().map(String::as_str), name) {
        Some(at) => Ok(Some((at, Stored::of(&schema.column(at)).map_err(|kind| unsupported(name, kind))?))),
        None if names.iter().any(|leaf| leaf.starts_with(&format!("{name}."))) => {
            Err(unsupported(name, "a struct, not one of its fields"))
        }
        None => Ok(None),
    };
    let leaves = wanted.iter().map(find).collect::<io::Result<Vec<_>>>()?;
    let pieces = metadata.row_groups().iter().filter(|group| group.num_rows() > 0).map(|group| {
        let chunks = leaves.iter().map(|leaf| leaf.map(|(at, stored)| (group.column(at).clone(), stored)));
        let bytes = (group.compressed_size() as u64).min(object.size);
        Piece::RowGroup(RowGroup { rows: group.num_rows() as usize, bytes, chunks: chunks.collect() })
    });
    let fields = leaves.iter().map(|leaf| leaf.map(|(at, stored)| (names[at].clone(), stored.data_type))).collect();
    Ok(Survey { fields, pieces: pieces.collect(), names })
}

/// Reads one column of a row group.
trait Decoder {
    /// The most rows that the next batch can have, which is at least one.
    fn ready(&mut self) -> io::Result<usize> {
        Ok(BATCH_ROWS)
    }

    fn read(&mut self, rows: usize) -> io::Result<Column>;
}

struct Absent(Arc<Values>);

impl Decoder for Absent {
    fn read(&mut self, rows: usize) -> io::Result<Column> {
        Ok(Column::repeating(&self.0, rows))
    }
}

impl RowGroup {
    pub(super) fn read(&self, reading: &Reading, take: Take) -> io::Result<()> {
        let object = reading.table.open(reading.file)?;
        let decoder = |(chunk, &wanted): (&Option<(ColumnChunkMetaData, Stored)>, &DataType)| {
            let Some((chunk, stored)) = chunk else { return Ok(Box::new(Absent(only_null())) as Box<dyn Decoder>) };
            let (start, length) = chunk.byte_range();
            let bytes = Arc::new(object.reading_ahead_to(start.saturating_add(length)));
            let pages = Box::new(SerializedPageReader::new(bytes, chunk, self.rows, None).map_err(invalid)?);
            io::Result::Ok(match Pages::can_decode(chunk) {
                true => Box::new(Pages::new(pages, chunk.column_descr(), *stored, wanted)),
                false => Box::new(Library::new(pages, chunk.column_descr_ptr(), *stored, wanted)),
            })
        };
        let mut decoders = self.chunks.iter().zip(reading.types).map(decoder).collect::<io::Result<Vec<_>>>()?;
        let mut left = self.rows;
        while left > 0 {
            let mut rows = left.min(BATCH_ROWS);
            for decoder in &mut decoders {
                rows = rows.min(decoder.ready()?);
            }
            take(decoders.iter_mut().map(|decoder| decoder.read(rows)).collect::<io::Result<_>>()?, rows);
            left -= rows;
        }
        Ok(())
    }
}

fn corrupt() -> io::Error {
    invalid("a page is corrupt")
}

/// Spreads the values of the rows that have one over all the rows.
fn with_nulls<T: Copy, L: PartialEq>(present: &[T], levels: &[L], present_level: L, null: T) -> Vec<T> {
    let mut next = 0;
    let value = |level: &L| {
        // Written to need no branch, since NULLs fall at random.
        let (is_present, value) = (*level == present_level, present.get(next).copied().unwrap_or(null));
        next += usize::from(is_present);
        std::hint::select_unpredictable(is_present, value, null)
    };
    levels.iter().map(value).collect()
}
