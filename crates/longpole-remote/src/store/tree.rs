//! Lists a file system that has real folders, many of them at a time.

use jiff::Timestamp;
use rayon::prelude::*;

use super::{Entry, Found};
use crate::Error;

const FOLDERS_AT_A_TIME: usize = 16;

pub(super) struct Child {
    pub(super) name: String,
    pub(super) is_folder: bool,
    pub(super) size: u64,
    pub(super) modified_ms: u64,
}

impl Child {
    /// None for a folder.
    pub(super) fn into_file(self, key: String) -> Option<Entry> {
        let modified = Timestamp::from_millisecond(self.modified_ms as i64).ok();
        (!self.is_folder).then_some(Entry { key, size: self.size, modified, version: None })
    }
}

/// Every file whose key starts with `prefix`. `children` lists one folder, whose key is empty or ends in a slash.
pub(super) fn walk(prefix: &str, children: impl Fn(&str) -> Result<Vec<Child>, Error> + Sync) -> Result<Found, Error> {
    let (top, start) = prefix.split_at(prefix.rfind('/').map_or(0, |at| at + 1));
    let mut first = children(top)?;
    first.retain(|child| child.name.starts_with(start));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(FOLDERS_AT_A_TIME).build();
    let pool = pool.map_err(|error| Error::new(error.to_string()))?;
    let (mut found, mut level) = (Found::default(), vec![(top.to_owned(), Ok(first))]);
    while !level.is_empty() {
        let mut folders = Vec::new();
        for (folder, listed) in level {
            let listed = listed.unwrap_or_else(|error| {
                found.unlisted.push((folder.trim_end_matches('/').to_owned(), error));
                Vec::new()
            });
            for child in listed.into_iter().filter(|child| !child.name.is_empty()) {
                let key = format!("{folder}{}", child.name);
                match child.is_folder {
                    true => folders.push(key + "/"),
                    false => found.files.extend(child.into_file(key)),
                }
            }
        }
        level = pool.install(|| folders.par_iter().map(|folder| (folder.clone(), children(folder))).collect());
    }
    Ok(found)
}
