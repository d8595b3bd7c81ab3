//! Groups files into logs by their names: single files, rolling folders and Databricks parts.

use std::collections::HashMap;

use longpole_source::Blob;

/// The files of one application attempt, in order.
pub struct Log {
    pub name: String,
    pub(crate) parts: Vec<Blob>,
    /// What the names show to be missing.
    pub(crate) gaps: Vec<String>,
    named_like_a_log: bool,
}

impl Log {
    /// One file, whatever its name.
    pub fn of(blob: Blob) -> Self {
        assemble(vec![(None, blob)])
    }

    pub fn size(&self) -> u64 {
        self.parts.iter().map(|part| part.size).sum()
    }

    /// Waits for the first bytes, if they come from another machine.
    pub fn fetch(&mut self) {
        self.parts[0].fetch();
    }

    pub fn part_names(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|part| part.name.as_str())
    }

    /// If this turns out to be no event log, the user should hear of it.
    pub fn is_expected(&self) -> bool {
        self.named_like_a_log || self.parts.iter().any(|part| !part.discovered)
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Rolling {
        number: u64,
        compact: bool,
    },
    /// Named for the time at which Databricks rolled it.
    Rolled(String),
    /// Databricks' `eventlog`, which sorts first but is written last.
    Current,
}

/// The application that a part belongs to within its folder, and its place.
fn parse_part(file: &str) -> Option<(&str, Part)> {
    let stem = file.split('.').next()?;
    if let Some(rest) = stem.strip_prefix("events_") {
        let (number, application) = rest.split_once('_')?;
        return Some((application, Part::Rolling { number: number.parse().ok()?, compact: file.contains(".compact") }));
    }
    let is_time = |time: &str| time.contains("--") && time.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    match stem.strip_prefix("eventlog")? {
        "" if matches!(file, "eventlog" | "eventlog.gz") => Some(("", Part::Current)),
        time if is_time(time) => Some(("", Part::Rolled(time.to_owned()))),
        _ => None,
    }
}

pub fn group(blobs: Vec<Blob>) -> Vec<Log> {
    let mut groups: Vec<Vec<(Option<Part>, Blob)>> = Vec::new();
    let mut group_of = HashMap::new();
    let alone = blobs.len() == 1;
    for blob in blobs {
        let (folder, file) = blob.split_name();
        if file.starts_with("appstatus_") && !alone {
            continue;
        }
        let part = parse_part(file);
        let at = part.as_ref().map_or(groups.len(), |(application, _)| {
            *group_of.entry((folder.to_owned(), (*application).to_owned())).or_insert(groups.len())
        });
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push((part.map(|(_, part)| part), blob));
    }
    groups.into_iter().map(assemble).collect()
}

fn assemble(mut parts: Vec<(Option<Part>, Blob)>) -> Log {
    parts.sort_by(|a, b| a.0.cmp(&b.0));
    // A part that was unpacked beside its original would count twice.
    parts.dedup_by(|a, b| a.0 == b.0);
    let mut gaps = Vec::new();
    let mut expected = 1;
    if let Some(at) = parts.iter().rposition(|(part, _)| matches!(part, Some(Part::Rolling { compact: true, .. }))) {
        parts.drain(..at);
        gaps.push("the log was compacted, so the jobs that had finished by then are gone from it".to_owned());
        expected = u64::MAX;
    }
    for (part, _) in &parts {
        if let Some(Part::Rolling { number, .. }) = *part {
            gaps.extend(missing_parts(expected, number));
            expected = number.saturating_add(1);
        }
    }
    let (first_part, first) = &parts[0];
    let (folder, file) = first.split_name();
    let whole_folder = first_part.is_some() && !folder.is_empty() && (parts.len() > 1 || first.discovered);
    Log {
        name: if whole_folder { folder.to_owned() } else { first.name.clone() },
        named_like_a_log: first_part.is_some() || is_log_name(file),
        parts: parts.into_iter().map(|(_, blob)| blob).collect(),
        gaps,
    }
}

/// Names the parts from `expected` up to the one that was `found` in its place.
pub(crate) fn missing_parts(expected: u64, found: u64) -> Option<String> {
    match found.checked_sub(expected)? {
        0 => None,
        1 => Some(format!("part {expected} of the log is missing")),
        _ => Some(format!("parts {expected} to {} of the log are missing", found - 1)),
    }
}

fn is_log_name(file: &str) -> bool {
    let is_id = |id: &str| id.len() >= 8 && id.bytes().take(8).all(|byte| byte.is_ascii_hexdigit());
    let has_id =
        ["application_", "app-", "local-", "spark-"].iter().any(|start| file.strip_prefix(start).is_some_and(is_id));
    let ending = file.rsplit_once('.').map(|(_, ending)| ending);
    matches!(ending, Some("zstd" | "lz4" | "lzf" | "snappy" | "inprogress")) || (has_id && ending.is_none())
}
