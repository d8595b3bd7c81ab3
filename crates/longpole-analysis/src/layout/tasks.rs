//! The tasks that Spark makes of a table's files.

use longpole_model::layout::FullScan;

use super::Reader;
use crate::cost::constants::{FILE_LIST_MS, FILE_OPEN_MS, JVM_TASK_MS};

/// `files` gives each one's size and whether it can be split.
pub fn full_scan(files: &[(u64, bool)], reader: &Reader, storage_factor: f64) -> FullScan {
    let with_data = || files.iter().filter(|&&(bytes, _)| bytes > 0);
    let padded: u64 = with_data().map(|&(bytes, _)| bytes + reader.open_cost).sum();
    let split = reader.max_partition_bytes.min(reader.open_cost.max(padded / u64::from(reader.cores))).max(1);
    let (mut tasks, mut largest, mut pieces) = (0, 0, Vec::new());
    for &(bytes, splittable) in with_data() {
        // A piece of the whole split size fills a task by itself.
        let whole = if splittable { bytes / split } else { 0 };
        tasks += whole;
        largest = largest.max(whole.min(1) * split);
        pieces.extend(Some(bytes - whole * split).filter(|&rest| rest > 0));
    }
    pieces.sort_unstable_by(|a, b| b.cmp(a));
    let (mut filled, mut read) = (0, 0);
    for bytes in pieces {
        if filled == 0 || filled + bytes > split {
            (tasks, filled, read) = (tasks + 1, 0, 0);
        }
        (filled, read) = (filled + bytes + reader.open_cost, read + bytes);
        largest = largest.max(read);
    }
    let overhead_ms = files.len() as f64 * (FILE_LIST_MS + FILE_OPEN_MS) * storage_factor + tasks as f64 * JVM_TASK_MS;
    FullScan { files: files.len() as u64, tasks, largest_task_bytes: largest, overhead_ms: overhead_ms as u64 }
}
