//! Recognises folders in which a log says which files are alive.

use std::fmt;

use longpole_remote::Remote;

use super::storage::Storage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeper {
    Delta,
    Iceberg,
    Hudi,
    HiveAcid,
    /// Structured Streaming's file sink.
    StreamingSink,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kept {
    pub by: Keeper,
    /// The folder of the whole table, which may lie above or below the one that was listed.
    pub root: String,
}

impl fmt::Display for Keeper {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Delta => "a Delta table",
            Self::Iceberg => "an Iceberg table",
            Self::Hudi => "a Hudi table",
            Self::HiveAcid => "a Hive ACID table",
            Self::StreamingSink => "a streaming query's output",
        })
    }
}

const LOG_FOLDERS: [(&str, Keeper); 4] = [
    ("_delta_log", Keeper::Delta),
    (".hoodie", Keeper::Hudi),
    ("_spark_metadata", Keeper::StreamingSink),
    // Last, because a Delta table with UniForm has one too.
    ("metadata", Keeper::Iceberg),
];

pub(super) fn is_log_folder(name: &str) -> bool {
    LOG_FOLDERS.iter().any(|(folder, _)| *folder == name)
}

/// Looks in the listed `paths`, and then in the folders above them.
pub(super) fn find<'a>(remote: &Remote, storage: &Storage, paths: impl Iterator<Item = &'a str>) -> Option<Kept> {
    let below = paths.filter_map(sign_in).min_by_key(|&(by, root)| (root.len(), by == Keeper::Iceberg));
    if let Some((by, root)) = below {
        return Some(Kept { by, root: without_partitions(by, &storage.location_of(root)) });
    }
    storage.ancestors().into_iter().find_map(|folder| {
        let (parent, name) = folder.rsplit_once('/').unwrap_or(("", &folder));
        if is_acid_folder(name) {
            return Some(Kept { by: Keeper::HiveAcid, root: without_partitions(Keeper::HiveAcid, parent) });
        }
        let holds = |log: &str, by| storage.has_entry(remote, &format!("{folder}/{log}"), |name| is_log_file(by, name));
        LOG_FOLDERS.iter().find(|&&(log, by)| holds(log, by)).map(|&(_, by)| Kept { by, root: folder.clone() })
    })
}

/// The keeper that a path gives away, and the folder that it keeps.
fn sign_in(path: &str) -> Option<(Keeper, &str)> {
    let mut start = 0;
    for (end, _) in path.match_indices('/') {
        let (folder, inside) = (&path[start..end], &path[end + 1..]);
        let by = LOG_FOLDERS.iter().find(|&&(log, by)| log == folder && is_log_file(by, inside)).map(|&(_, by)| by);
        if let Some(by) = by.or(is_acid_folder(folder).then_some(Keeper::HiveAcid)) {
            return Some((by, &path[..start.saturating_sub(1)]));
        }
        start = end + 1;
    }
    None
}

/// Anything may be called `metadata`.
fn is_log_file(by: Keeper, name: &str) -> bool {
    by != Keeper::Iceberg || name.contains(".metadata.json")
}

/// `base_0000005`, `delta_0000006_0000006_0000`, `delete_delta_0000007_0000007_v0000123`
fn is_acid_folder(name: &str) -> bool {
    let is_id = |id: &str| id.len() >= 7 && id.bytes().all(|byte| byte.is_ascii_digit());
    let mut parts = name.strip_prefix("delete_").unwrap_or(name).split('_');
    match (parts.next(), parts.next(), parts.next()) {
        // Padded with zeros, which tells it from a date.
        (Some("base"), Some(id), _) => is_id(id) && id.len() == 7,
        (Some("delta"), Some(first), Some(last)) => is_id(first) && is_id(last) && first.len() == 7,
        _ => false,
    }
}

/// Hive keeps its signs in each partition, and the others at the top.
fn without_partitions(by: Keeper, mut folder: &str) -> String {
    while let Some((parent, _)) =
        folder.rsplit_once('/').filter(|(_, name)| by == Keeper::HiveAcid && name.contains('='))
    {
        folder = parent;
    }
    folder.to_owned()
}
