//! Lists local paths.

use std::io;
use std::path::Path;

use walkdir::WalkDir;

use crate::Blob;
use crate::blob::Data;

/// The file at `path`, or every file below it, in name order.
pub fn list(path: &Path) -> io::Result<Vec<Blob>> {
    let metadata = path.metadata()?;
    if !metadata.is_dir() {
        return Ok(vec![Blob::file(path, metadata.len(), false)]);
    }
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|entry| entry.depth() == 0 || !is_clutter(&entry.file_name().to_string_lossy()));
    let blob = |entry: walkdir::Result<walkdir::DirEntry>| match entry.and_then(|entry| Ok((entry.metadata()?, entry)))
    {
        Ok((metadata, entry)) => metadata.is_file().then(|| Blob::file(entry.path(), metadata.len(), true)),
        Err(error) => {
            let blob = Blob::file(error.path().unwrap_or(path), 0, true);
            // A link that loops has no I/O error, and its files are listed already.
            error.into_io_error().map(|error| Blob { data: Data::Unreadable(error), ..blob })
        }
    };
    Ok(entries.filter_map(blob).collect())
}

/// Checksums, `.DS_Store` and the resource forks that macOS adds to archives.
pub fn is_clutter(path: &str) -> bool {
    path.split('/').any(|name| name == "__MACOSX" || (name.starts_with('.') && name != "." && name != ".."))
}
