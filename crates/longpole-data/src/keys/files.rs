//! Which of a table's files are read, and what their folders' names say.

use std::collections::BTreeMap;
use std::sync::Arc;

use longpole_model::units::counted;

use super::filter::Filter;
use super::read::{self, position};
use super::value::{Builder, DataType, Values};
use super::{Error, Request};
use crate::table::{DataFile, Folder, Format, Table};

pub(super) struct PartitionColumn {
    pub name: String,
    pub data_type: DataType,
    depth: usize,
}

impl PartitionColumn {
    pub(super) fn all(table: &Table, request: &Request) -> Result<Vec<Self>, Error> {
        let names = table.partition_columns().map_err(|[a, b]| Error::Partitioning(a.path.clone(), b.path.clone()))?;
        let column = |(depth, name): (usize, &str)| {
            let folders = table.files.chunk_by(|a, b| Arc::ptr_eq(&a.folder, &b.folder)).map(|files| &files[0].folder);
            let values = folders.filter_map(|folder| folder.values.get(depth)?.1.as_deref());
            let inferred = values.map(DataType::of_folder_value).reduce(DataType::inferred_with);
            let data_type = request.cast_of(name).or(inferred).unwrap_or(DataType::String);
            Self { name: name.to_owned(), data_type, depth }
        };
        Ok(names.into_iter().enumerate().map(column).collect())
    }

    pub(super) fn named<'a>(columns: &'a [Self], name: &str) -> Option<&'a Self> {
        position(columns.iter().map(|column| column.name.as_str()), name).map(|at| &columns[at])
    }

    pub(super) fn value_in(&self, folder: &Folder) -> Values {
        let mut value = Builder::default();
        value.push_with(|bytes| self.data_type.parse(folder.values.get(self.depth)?.1.as_ref()?.as_bytes(), bytes));
        value.finish()
    }
}

/// The format that holds most of the table's bytes, by the files' names or else by the content of the largest.
pub fn data_format(table: &Table) -> Result<Format, Error> {
    let mut sizes = BTreeMap::<Option<Format>, u64>::new();
    table.files.iter().for_each(|file| *sizes.entry(file.format).or_default() += file.size);
    let (named, _) = sizes.into_iter().filter(|&(_, size)| size > 0).max_by_key(|it| it.1).ok_or(Error::NoFiles)?;
    if let Some(format) = named.filter(|&format| format != Format::Text) {
        return Ok(format);
    }
    let largest = table.files.iter().filter(|file| file.format == named).max_by_key(|file| file.size);
    read::guarded(table, largest.ok_or(Error::NoFiles)?, |file| read::format_by_content(table, file))
}

/// The files of that format in the partitions that pass the filters.
pub(super) fn choose<'a>(
    table: &'a Table,
    format: Format,
    partition_columns: &[PartitionColumn],
    request: &Request,
    warnings: &mut Vec<String>,
) -> Result<Vec<&'a DataFile>, Error> {
    let mut files: Vec<_> = table.files.iter().filter(|file| file.size > 0).collect();
    let mut leave_out = |files: &mut Vec<&DataFile>, why: &str, is_stray: &dyn Fn(&DataFile) -> bool| {
        let strays: Vec<_> = files.extract_if(.., |file| is_stray(file)).collect();
        let warning = |first: &&DataFile| {
            format!("left out {} {why}, such as {}", counted(strays.len() as u64, "file"), first.path())
        };
        warnings.extend(strays.first().map(warning));
    };
    // Hive's files have no ending at all, and may lie beside Spark's.
    let is_other = |file: &DataFile| file.format != Some(format) && file.name.contains('.');
    let named_bytes = |other| files.iter().filter(|file| is_other(file) == other).map(|file| file.size).sum::<u64>();
    if request.format.is_none() && named_bytes(false) >= named_bytes(true) {
        leave_out(&mut files, &format!("not named as {format}"), &is_other);
    }
    if !partition_columns.is_empty() {
        leave_out(&mut files, "outside the partition folders, as Spark does", &|file| file.folder.values.is_empty());
    }
    if files.is_empty() {
        return Err(Error::NoFiles);
    }
    for condition in &request.filters {
        if let Some(column) = PartitionColumn::named(partition_columns, &condition.column) {
            let filter = Filter::new(condition, column.data_type, false)?;
            files.retain(|file| filter.passes(column.value_in(&file.folder).get(0)));
            if files.is_empty() {
                return Err(Error::NoPartitions(condition.to_string()));
            }
        }
    }
    Ok(files)
}
