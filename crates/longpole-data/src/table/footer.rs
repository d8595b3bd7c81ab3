//! What a Parquet or ORC file says of itself.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use parquet::file::metadata::ParquetMetaDataReader;

use super::Object;

/// How much a reader that does not say what it needs is given at a time.
const READ_AHEAD: u64 = 1 << 13;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Footer {
    pub rows: u64,
    /// The top-level ones, in order.
    pub columns: Vec<String>,
    /// Row groups or stripes: the most tasks that can share the file's rows.
    pub groups: usize,
    /// Whether it stores timestamps in Parquet's old way, which Hive and Impala expect.
    pub has_int96: bool,
}

pub(super) fn of_parquet(object: &Object) -> io::Result<Footer> {
    let metadata = ParquetMetaDataReader::new().parse_and_finish(object).map_err(io::Error::other)?;
    let file = metadata.file_metadata();
    let columns = file.schema().get_fields().iter().map(|field| field.name().to_owned()).collect();
    Ok(Footer {
        rows: file.num_rows().try_into().map_err(io::Error::other)?,
        columns,
        groups: metadata.num_row_groups(),
        has_int96: file
            .schema_descr()
            .columns()
            .iter()
            .any(|column| column.physical_type() == parquet::basic::Type::INT96),
    })
}

pub(super) fn of_orc(mut object: Object) -> io::Result<Footer> {
    let metadata = orc_rust::reader::metadata::read_metadata(&mut object).map_err(io::Error::other)?;
    let columns = metadata.root_data_type().children().iter().map(|column| column.name().to_owned()).collect();
    Ok(Footer { rows: metadata.number_of_rows(), columns, groups: metadata.stripe_metadatas().len(), has_int96: false })
}

/// An object from some offset on.
pub(crate) struct Rest {
    object: Object,
    at: u64,
    ahead: Bytes,
}

impl Read for Rest {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ahead.is_empty() {
            self.ahead = self.object.read(self.at..self.object.size.min(self.at.saturating_add(READ_AHEAD)))?;
            self.at += self.ahead.len() as u64;
        }
        (&mut self.ahead).reader().read(buffer)
    }
}

impl orc_rust::reader::ChunkReader for Object {
    type T = Rest;

    fn len(&self) -> u64 {
        self.size
    }

    fn get_read(&self, at: u64) -> io::Result<Rest> {
        Ok(Rest { object: self.clone(), at, ahead: Bytes::new() })
    }

    fn get_bytes(&self, at: u64, length: u64) -> io::Result<Bytes> {
        self.read(at..at.saturating_add(length))
    }
}

impl parquet::file::reader::Length for Object {
    fn len(&self) -> u64 {
        self.size
    }
}

impl parquet::file::reader::ChunkReader for Object {
    type T = Rest;

    fn get_read(&self, at: u64) -> parquet::errors::Result<Rest> {
        Ok(orc_rust::reader::ChunkReader::get_read(self, at)?)
    }

    fn get_bytes(&self, at: u64, length: usize) -> parquet::errors::Result<Bytes> {
        Ok(orc_rust::reader::ChunkReader::get_bytes(self, at, length as u64)?)
    }
}
