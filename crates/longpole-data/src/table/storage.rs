//! Where a table's bytes are.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use positioned_io::ReadAt;
use walkdir::WalkDir;

use super::{keeper, names};

pub(super) struct Storage {
    root: PathBuf,
    is_file: bool,
}

impl Storage {
    pub(super) fn at(location: &str) -> io::Result<Self> {
        let path = location.strip_prefix("file://").or(location.strip_prefix("file:")).unwrap_or(location);
        let root = PathBuf::from(path);
        Ok(Self { is_file: !root.metadata()?.is_dir(), root })
    }

    pub(super) fn is_file(&self) -> bool {
        self.is_file
    }

    /// The path and size of each file. Hidden folders may be left out, but not a table format's log.
    pub(super) fn entries(&self) -> io::Result<Vec<(String, u64)>> {
        let base = if self.is_file { self.root.parent().unwrap_or(&self.root) } else { &self.root };
        let walk = WalkDir::new(&self.root).follow_links(true).into_iter().filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !names::is_hidden(&name) || keeper::is_log_folder(&name)
        });
        let mut entries = Vec::new();
        for entry in walk {
            let entry = entry?;
            if entry.file_type().is_file() {
                let path = entry.path().strip_prefix(base).expect("the walk stays below its root");
                entries.push((with_slashes(path), entry.metadata()?.len()));
            }
        }
        Ok(entries)
    }

    pub(super) fn location_of(&self, path: &str) -> String {
        let whole = if self.is_file || path.is_empty() { self.root.clone() } else { self.root.join(path) };
        with_slashes(&whole)
    }

    /// The root and the folders above it, nearest first.
    pub(super) fn ancestors(&self) -> Vec<String> {
        self.root.canonicalize().map_or(Vec::new(), |root| root.ancestors().map(with_slashes).collect())
    }

    /// False also if the folder may not be read, as is usual above one's own data.
    pub(super) fn has_entry(&self, folder: &str, wanted: impl Fn(&str) -> bool) -> bool {
        std::fs::read_dir(folder).into_iter().flatten().flatten().any(|e| wanted(&e.file_name().to_string_lossy()))
    }

    pub(super) fn open(&self, path: &str, size: u64) -> io::Result<Object> {
        Ok(Object { file: Arc::new(File::open(self.location_of(path))?), size })
    }
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// An open file, which threads may share.
#[derive(Clone)]
pub(crate) struct Object {
    file: Arc<File>,
    pub(crate) size: u64,
}

impl Object {
    pub(crate) fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        if range.start > range.end || range.end > self.size {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "the file is cut short or corrupt"));
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.file.read_exact_at(range.start, &mut bytes)?;
        Ok(bytes.into())
    }
}
