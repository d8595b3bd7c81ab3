//! What is wrong with a layout, under the names of the rules that find the same in a log.

use longpole_model::Quantity::{Bytes, Count, Milliseconds, Ratio, Word};
use longpole_model::layout::{Audit, Listing};
use longpole_model::stats::share;
use longpole_model::units::{MIB, bytes, count, counted, duration, percent, size_setting, times};
use longpole_model::{Finding, Fix, Severity};

use super::Reader;

use crate::advice::partitions::TARGET_BYTES;
use crate::cost::constants::MIB_MS;
use crate::cost::mib;

/// Fewer needless files than this cost any reader under a second.
const LEAST_NEEDLESS_FILES: u64 = 100;
/// Of a full scan's core time.
const LEAST_OVERHEAD: f64 = 0.15;
const LEAST_UNSPLITTABLE_BYTES: u64 = 32 * MIB;
/// The largest partition over the median.
const UNEVEN: f64 = 5.0;

pub fn of(audit: &Audit, listing: &Listing, reader: &Reader) -> Vec<Finding> {
    let found = [
        unsplittable(audit, listing, reader),
        small_files(audit, listing),
        small_partitions(audit),
        uneven_partitions(audit),
    ];
    found.into_iter().flatten().collect()
}

fn is_costly(audit: &Audit, overhead_ms: u64) -> bool {
    share(overhead_ms as f64, overhead_ms as f64 + mib(audit.bytes) * MIB_MS) >= LEAST_OVERHEAD
}

fn compact(audit: &Audit, listing: &Listing, target_bytes: u64, text: &str) -> Fix {
    if let Some(obstacle) = &listing.obstacle {
        return Fix::data(obstacle.clone());
    }
    let mut command = format!("longpole compact {} --into NEW", shlex::try_quote(&audit.data).unwrap_or_default());
    if target_bytes != TARGET_BYTES {
        command += &format!(" --target-size {}", size_setting(target_bytes));
    }
    Fix::data(text).snippet(command)
}

fn small_files(audit: &Audit, listing: &Listing) -> Option<Finding> {
    let (now, after) = (audit.now, audit.compacted);
    let saved_ms = now.overhead_ms.saturating_sub(after.overhead_ms);
    if now.files < after.files + LEAST_NEEDLESS_FILES || !is_costly(audit, saved_ms) {
        return None;
    }
    Some(Finding {
        rule: "small-input-files",
        severity: Severity::Warning,
        summary: format!(
            "The median file is {}, and {} would hold what {} do. Each full scan spends about {} of core time on the difference.",
            bytes(audit.file_bytes.median),
            counted(after.files, "file"),
            count(now.files),
            duration(saved_ms)
        ),
        saving_core_ms: Some(saved_ms as f64),
        evidence: vec![
            ("files", Count(now.files)),
            ("median_file_bytes", Bytes(audit.file_bytes.median)),
            ("overhead_ms", Milliseconds(now.overhead_ms)),
        ],
        fixes: vec![compact(
            audit,
            listing,
            audit.target_bytes,
            "Compact them into a new folder, and have the producer write larger ones.",
        )],
        ..Finding::default()
    })
}

fn small_partitions(audit: &Audit) -> Option<Finding> {
    let needed = audit.bytes.div_ceil(audit.target_bytes);
    if audit.compacted.files < needed + 2 * LEAST_NEEDLESS_FILES || !is_costly(audit, audit.compacted.overhead_ms) {
        return None;
    }
    let last = audit.partition_columns.last().map(|column| format!(", such as without {column}")).unwrap_or_default();
    Some(Finding {
        rule: "too-many-partitions",
        severity: Severity::Warning,
        summary: format!(
            "The median of its {} holds only {}. Each needs a file of its own, so compaction cannot make them large.",
            counted(audit.partitions, "folder"),
            bytes(audit.partition_bytes.median)
        ),
        evidence: vec![
            ("partitions", Count(audit.partitions)),
            ("median_partition_bytes", Bytes(audit.partition_bytes.median)),
        ],
        fixes: vec![
            Fix::data(format!("Partition it more coarsely{last}, and sort each partition by the column that goes."))
                .risk("a filter on that column then skips row groups rather than whole folders."),
        ],
        ..Finding::default()
    })
}

fn unsplittable(audit: &Audit, listing: &Listing, reader: &Reader) -> Option<Finding> {
    let files = listing.folders.iter().flat_map(|folder| folder.files.iter().map(move |file| (folder, file)));
    let (folder, largest) = files.filter(|(_, file)| !file.splittable).max_by_key(|(_, file)| file.bytes)?;
    // The scan lasts as long as this file's task, unless every core has as much to do.
    let fair_bytes = audit.bytes / u64::from(reader.cores);
    if largest.bytes < LEAST_UNSPLITTABLE_BYTES || largest.bytes < fair_bytes.min(reader.max_partition_bytes) * 2 {
        return None;
    }
    let path = if folder.path.is_empty() { largest.name.clone() } else { format!("{}/{}", folder.path, largest.name) };
    let pieces_bytes = audit.target_bytes.min((fair_bytes / MIB).max(8) * MIB);
    Some(Finding {
        rule: "unsplittable-input",
        severity: if largest.bytes > fair_bytes { Severity::Warning } else { Severity::Info },
        summary: format!(
            "{path} is {} and compressed as a whole, so one task reads all of it: {} of the table, however many cores there are.",
            bytes(largest.bytes),
            percent(share(largest.bytes as f64, audit.bytes as f64))
        ),
        evidence: vec![
            ("path", Word(path)),
            ("bytes", Bytes(largest.bytes)),
            ("unsplittable_files", Count(audit.unsplittable_files)),
        ],
        fixes: vec![compact(
            audit,
            listing,
            pieces_bytes,
            "Cut it into several files, or have the producer write Parquet or bzip2.",
        )],
        ..Finding::default()
    })
}

fn uneven_partitions(audit: &Audit) -> Option<Finding> {
    let largest = audit.largest_partitions.first()?;
    let ratio = share(largest.bytes as f64, audit.partition_bytes.median as f64);
    if ratio < UNEVEN || audit.partition_columns.is_empty() {
        return None;
    }
    let columns = audit.partition_columns.join(", ");
    Some(Finding {
        rule: "input-skew",
        severity: if largest.bytes > 2 * audit.target_bytes { Severity::Warning } else { Severity::Info },
        summary: format!(
            "{} holds {} of the table, {} the median partition. A scan splits it evenly, but a join, window or write by {columns} gives it to one task.",
            largest.path,
            percent(share(largest.bytes as f64, audit.bytes as f64)),
            times(ratio)
        ),
        evidence: vec![
            ("path", Word(largest.path.clone())),
            ("bytes", Bytes(largest.bytes)),
            ("max_over_median", Ratio(ratio)),
        ],
        fixes: vec![Fix::code(format!(
            "Where a job repartitions by {columns} before it writes, use a REBALANCE hint, which AQE can split."
        ))],
        ..Finding::default()
    })
}
