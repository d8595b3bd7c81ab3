//! How a table lies in storage, and what that costs its readers.

use serde::Serialize;

use crate::Finding;
use crate::stats::Distribution;

/// A table's files, by folder.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub location: String,
    /// The commonest, as people name it.
    pub format: Option<String>,
    pub partition_columns: Vec<String>,
    pub folders: Vec<ListedFolder>,
    /// Why `compact` would refuse it, and what to do instead.
    pub obstacle: Option<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct ListedFolder {
    /// Below the table's own folder.
    pub path: String,
    pub files: Vec<ListedFile>,
}

#[derive(Clone, Debug)]
pub struct ListedFile {
    pub name: String,
    pub bytes: u64,
    /// Whether several tasks can share it.
    pub splittable: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Audit {
    pub data: String,
    pub format: Option<String>,
    pub partition_columns: Vec<String>,
    pub bytes: u64,
    pub file_bytes: Distribution,
    pub small_files: u64,
    pub empty_files: u64,
    pub unsplittable_files: u64,
    pub partitions: u64,
    pub partition_bytes: Distribution,
    pub largest_partitions: Vec<Partition>,
    /// The cores that the task counts are for.
    pub cores: u32,
    #[serde(flatten)]
    pub now: FullScan,
    pub target_bytes: u64,
    pub compacted: FullScan,
    #[serde(skip)]
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Partition {
    pub path: String,
    pub files: u64,
    pub bytes: u64,
}

/// What reading the whole table takes.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct FullScan {
    pub files: u64,
    pub tasks: u64,
    pub largest_task_bytes: u64,
    /// The core time that goes on listing and opening files and on starting tasks.
    pub overhead_ms: u64,
}

/// What `compact` wrote, once it has been checked.
#[derive(Clone, Debug, Serialize)]
pub struct Compacted {
    pub data: String,
    pub into: String,
    pub rows: u64,
    /// The sum of every row's hash, the same on both sides.
    pub checksum: String,
    /// Whether the files' own footers gave the same rows and columns. Text has none.
    pub footers_checked: bool,
    pub folders: u64,
    pub files_before: u64,
    pub bytes_before: u64,
    pub files: u64,
    pub bytes: u64,
}
