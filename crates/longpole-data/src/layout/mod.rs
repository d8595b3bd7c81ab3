//! A table's files as `files` audits them and `compact` rewrites them.

mod compaction;

use std::collections::BTreeMap;

use longpole_model::layout::{ListedFile, ListedFolder, Listing};
use longpole_model::redact::printable;
use longpole_model::units::counted;

pub use compaction::{Compaction, Contents, Wishes, check_target, mark_unfinished};

use crate::table::{DataFile, Format, Keeper, Kept, Table};

const UNFINISHED: &str = "UNFINISHED";

fn check_finished(table: &Table) -> Result<(), String> {
    match table.files.iter().any(|file| file.name == UNFINISHED) {
        true => Err("a compaction into it did not finish; delete it, and compact the source again".to_owned()),
        false => Ok(()),
    }
}

pub fn listing(table: &Table) -> Result<Listing, String> {
    check_finished(table)?;
    if let Some(kept) = table.kept.as_ref().filter(|kept| kept.by != Keeper::StreamingSink) {
        return Err(format!("it is {}, whose folder also holds dead files. {}", kept.by, own_commands(kept)));
    }
    if table.files.is_empty() {
        return Err("it holds no data file; Spark passes over names that start with _ or a dot".to_owned());
    }
    let mut folders: BTreeMap<&str, Vec<ListedFile>> = BTreeMap::new();
    let mut formats: BTreeMap<Format, u64> = BTreeMap::new();
    for file in &table.files {
        let listed =
            ListedFile { name: printable(&file.name).into_owned(), bytes: file.size, splittable: splits(file) };
        folders.entry(&file.folder.path).or_default().push(listed);
        file.format.into_iter().for_each(|format| *formats.entry(format).or_default() += 1);
    }
    let mut warnings = Vec::new();
    if formats.len() > 1 {
        let names: Vec<String> = formats.keys().map(Format::to_string).collect();
        warnings.push(format!("Its files are of several formats: {}.", names.join(", ")));
    }
    let nested = table.files.iter().filter(|file| !file.folder.is_partition()).count();
    if nested > 0 {
        let files = counted(nested as u64, "file");
        warnings.push(format!("Spark needs recursiveFileLookup to read {files} in folders not named column=value."));
    }
    let columns = table.partition_columns().unwrap_or_else(|[one, other]| {
        let conflict = format!("Spark cannot read {} and {} as one table: their columns differ.", one.path, other.path);
        warnings.push(printable(&conflict).into_owned());
        Vec::new()
    });
    let largest = table.files.iter().max_by_key(|file| file.size);
    let by_content = || table.format_of(largest?).ok()?;
    let format = formats.into_iter().max_by_key(|&(_, files)| files).map(|(format, _)| format).or_else(by_content);
    let folder = |(path, files)| ListedFolder { path: printable(path).into_owned(), files };
    Ok(Listing {
        location: table.location.clone(),
        format: format.map(|format| format.to_string()),
        partition_columns: columns.into_iter().map(|column| printable(column).into_owned()).collect(),
        folders: folders.into_iter().map(folder).collect(),
        obstacle: obstacle(table).map(|reason| printable(&reason).into_owned()),
        warnings,
    })
}

fn splits(file: &DataFile) -> bool {
    let has_blocks = matches!(file.format, Some(Format::Parquet | Format::Orc | Format::Avro));
    has_blocks || file.codec.is_none_or(|codec| codec.is_splittable())
}

/// Why a copy of the table's files would not be the table.
fn obstacle(table: &Table) -> Option<String> {
    if let Some(kept) = &table.kept {
        return Some(format!("It is {}, whose log says which files count. {}", kept.by, own_commands(kept)));
    }
    table.files.iter().any(|file| file.bucket.is_some()).then(|| {
        "It is a bucketed table, and a file's name says which rows it holds. Rewrite it through the catalog, repartitioned \
         by the bucket columns: df.repartition(buckets, *columns).write.bucketBy(buckets, *columns).saveAsTable(new_table)"
            .to_owned()
    })
}

fn own_commands(kept: &Kept) -> String {
    let path = kept.root.replace('`', "``");
    match kept.by {
        Keeper::Delta => format!("Audit it with DESCRIBE DETAIL delta.`{path}`, and compact it with OPTIMIZE delta.`{path}`"),
        Keeper::Iceberg => "Audit it with SELECT * FROM db.table.files, and compact it with CALL catalog.system.rewrite_data_files('db.table')".to_owned(),
        Keeper::Hudi => "Audit it with CALL stats_file_sizes(table => 'table'), and compact it with CALL run_clustering(table => 'table')".to_owned(),
        Keeper::HiveAcid => "Compact it in Hive, with ALTER TABLE table COMPACT 'major'".to_owned(),
        Keeper::StreamingSink => "Give the stream a longer trigger or fewer partitions, or have a batch job read this folder and write another.".to_owned(),
    }
}
