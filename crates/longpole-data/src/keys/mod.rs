//! The commonest keys of a table, and where Spark's shuffle sends them.

mod count;
mod error;
mod files;
mod filter;
mod read;
mod sample;
mod scan;
mod threads;
mod value;

pub use encoding_rs::Encoding;
use longpole_model::keys::{Condition, Key, KeyColumn, KeyProfile};
use longpole_model::units::{MIB, shorten};
use longpole_source::Progress;

use crate::table::{Format, Table};
use count::{Counted, Counts, Limits};
pub use error::{Error, no_column};
pub use files::data_format;
use read::Observations;
pub use read::{CsvDialect, csv_dialect};
use scan::Scan;
pub use value::DataType;

/// For the threads' tables together: about 600,000 short keys.
const TABLE_BYTES: usize = 40 * MIB as usize;
/// Each holds some megabytes of a file.
const MAX_THREADS: usize = 16;
/// They mostly wait.
const MIN_REMOTE_THREADS: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// No name twice. `a.b` is a field of a struct.
    pub columns: Vec<String>,
    /// Columns to read as a type other than their own.
    pub casts: Vec<(String, DataType)>,
    pub filters: Vec<Condition>,
    /// At least 1.
    pub top: Option<usize>,
    /// At least 1.
    pub partitions: u32,
    pub sample: Option<f64>,
    pub format: Option<Format>,
    pub text: TextOptions,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TextOptions {
    pub encoding: Option<&'static Encoding>,
    pub delimiter: Option<u8>,
    /// What stands before a quote within quotes.
    pub escape: Option<u8>,
    /// Read malformed lines as Spark does, and do not stop at them.
    pub permissive: bool,
}

impl Request {
    fn cast_of(&self, column: &str) -> Option<DataType> {
        read::position(self.casts.iter().map(|(name, _)| name.as_str()), column).map(|at| self.casts[at].1)
    }
}

pub fn profile(table: &Table, request: &Request, progress: &Progress) -> Result<KeyProfile, Error> {
    if let Some(kept) = &table.kept {
        return Err(Error::Kept(kept.clone()));
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = cores.clamp(if table.is_remote() { MIN_REMOTE_THREADS } else { 1 }, MAX_THREADS);
    let limits = Limits { threads, bytes: TABLE_BYTES, top: request.top, partitions: request.partitions as usize };
    let mut scan = Scan::plan(table, request, threads)?;
    let (counts, warnings) = loop {
        let mut observations = Observations::default();
        let counts = count::count(limits, |tallies| {
            observations = Observations::default();
            scan.read(tallies, &observations, progress)
        })?;
        let (types, warnings) = observations.finish();
        // A late line of JSON can widen a type, and so change every hash.
        if !scan.learn(types)? {
            break (counts, warnings);
        }
    };
    scan.check_found()?;
    scan.warnings.extend(warnings);
    describe(table, request, scan, counts)
}

fn describe(table: &Table, request: &Request, scan: Scan, counts: Counts) -> Result<KeyProfile, Error> {
    let columns = scan.key_columns();
    let scaled = |rows: u64| (rows as f64 / scan.share).round() as u64;
    let text = |(value, (_, data_type)): (Option<&[u8]>, &(&str, DataType))| match value {
        Some(bytes)
            if scan.format == Format::Csv && *data_type == DataType::String && str::from_utf8(bytes).is_err() =>
        {
            Err(Error::Encoding(bytes.escape_ascii().to_string()))
        }
        _ => Ok(value.map(|bytes| data_type.text(bytes).into_owned())),
    };
    let key = |counted: &Counted| {
        Ok(Key {
            values: counted.values().zip(&columns).map(text).collect::<Result<_, _>>()?,
            count: scaled(counted.count),
            partition: Some(value::partition(counted.hash, counts.partition_rows.len()) as u32),
            ..Key::default()
        })
    };
    let column =
        |&(name, data_type): &(&str, DataType)| KeyColumn { name: name.into(), data_type: data_type.to_string() };
    let mut profile = KeyProfile {
        data: longpole_remote::shown(&table.location),
        table: None,
        columns: columns.iter().map(column).collect(),
        rows: scaled(counts.rows),
        keys: counts.keys.iter().map(key).collect::<Result<_, Error>>()?,
        distinct: Some(counts.distinct),
        distinct_is_exact: counts.distinct_is_exact && scan.share == 1.0,
        complete_above: counts.complete_above.map(scaled),
        sample: (scan.share < 1.0).then_some(scan.share),
        filters: request.filters.clone(),
        partition_rows: counts.partition_rows.iter().copied().map(scaled).collect(),
        warnings: scan.warnings.clone(),
    };
    profile.weigh_keys();
    let mut values = profile.keys.iter().flat_map(|key| key.values.iter().flatten());
    if let Some(spaced) = values.find(|value| scan.format == Format::Csv && value.trim() != *value) {
        profile.warnings.push(format!("spaces around a value are part of it, as in Spark: {:?}", shorten(spaced, 60)));
    }
    for (at, column) in profile.columns.iter().enumerate() {
        let mut values = profile.keys.iter().map(|key| key.values[at].as_deref());
        let is_time = column.data_type == "date" || column.data_type.starts_with("timestamp");
        let name = &column.name;
        if request.cast_of(name).is_some() && values.clone().any(|value| value.is_none()) {
            profile.warnings.push(format!("a value of {name} that is no {} counts as NULL", column.data_type));
        }
        if is_time && scan.format != Format::Csv && values.any(|value| value.is_some_and(|it| it < "1582-10-15")) {
            profile.warnings.push(format!(
                "{name} has dates before 1582, which ORC and older Parquet store in another calendar; \
                 they may be days off and in another partition, unless you use --engine spark"
            ));
        }
    }
    Ok(profile)
}
