//! What a Parquet or ORC file says of itself.

use std::io;

use parquet::file::metadata::ParquetMetaDataReader;

use super::Object;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Footer {
    pub rows: u64,
    /// The top-level ones, in order.
    pub columns: Vec<String>,
    /// Row groups or stripes: the most tasks that can share the file's rows.
    pub groups: usize,
}

pub(super) fn of_parquet(object: &Object) -> io::Result<Footer> {
    let metadata = ParquetMetaDataReader::new().parse_and_finish(object).map_err(io::Error::other)?;
    let file = metadata.file_metadata();
    let columns = file.schema().get_fields().iter().map(|field| field.name().to_owned()).collect();
    Ok(Footer {
        rows: file.num_rows().try_into().map_err(io::Error::other)?,
        columns,
        groups: metadata.num_row_groups(),
    })
}

pub(super) fn of_orc(mut object: Object) -> io::Result<Footer> {
    let metadata = orc_rust::reader::metadata::read_metadata(&mut object).map_err(io::Error::other)?;
    let columns = metadata.root_data_type().children().iter().map(|column| column.name().to_owned()).collect();
    Ok(Footer { rows: metadata.number_of_rows(), columns, groups: metadata.stripe_metadatas().len() })
}
