//! The rarer encodings, which the library decodes.

use std::io;

use parquet::column::page::PageReader;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::AsBytes;
use parquet::schema::types::ColumnDescPtr;

use super::{Decoder, Stored, corrupt, with_nulls};
use crate::keys::error::invalid;
use crate::keys::value::{Builder, Column, DataType, Span, Values};

pub(super) struct Library {
    reader: ColumnReader,
    stored: Stored,
    wanted: DataType,
    present_level: i16,
}

impl Library {
    pub(super) fn new(pages: Box<dyn PageReader>, column: ColumnDescPtr, stored: Stored, wanted: DataType) -> Self {
        Self { present_level: column.max_def_level(), reader: get_column_reader(column, pages), stored, wanted }
    }
}

impl Decoder for Library {
    fn read(&mut self, rows: usize) -> io::Result<Column> {
        let mut levels = Vec::new();
        let mut values = match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => present(reader, rows, &mut levels),
            ColumnReader::Int32ColumnReader(reader) => present(reader, rows, &mut levels),
            ColumnReader::Int64ColumnReader(reader) => present(reader, rows, &mut levels),
            ColumnReader::Int96ColumnReader(reader) => present(reader, rows, &mut levels),
            ColumnReader::FloatColumnReader(reader) => present(reader, rows, &mut levels),
            ColumnReader::DoubleColumnReader(reader) => present(reader, rows, &mut levels),
            ColumnReader::ByteArrayColumnReader(reader) => present(reader, rows, &mut levels),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => present(reader, rows, &mut levels),
        }?;
        if values.spans.len() < rows {
            values.spans = with_nulls(&values.spans, &levels, self.present_level, Span::NULL);
        }
        Ok(Column::Plain(self.stored.convert(values, self.wanted)))
    }
}

/// The values of the next rows that are not NULL.
fn present<T: parquet::data_type::DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    levels: &mut Vec<i16>,
) -> io::Result<Values> {
    let (mut decoded, mut values) = (Vec::with_capacity(rows), Builder::default());
    let (read, ..) = reader.read_records(rows, Some(levels), None, &mut decoded).map_err(invalid)?;
    decoded.iter().for_each(|value| values.push(Some(value.as_bytes())));
    if read == rows { Ok(values.finish()) } else { Err(corrupt()) }
}
