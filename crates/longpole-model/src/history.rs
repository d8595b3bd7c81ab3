//! What the ledger remembers of runs and jobs.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Severity, Timestamp};

/// A run's number in one ledger. It is never given to another run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RunId(pub i64);

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The figures of one run that trends and exports need.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunSummary {
    pub application_id: Option<String>,
    pub attempt: Option<String>,
    pub name: Option<String>,
    pub source: String,
    pub queue: Option<String>,
    pub started_ms: Timestamp,
    pub duration_ms: u64,
    /// The part of the duration in which a notebook, shell or stream waited for something to do.
    pub idle_ms: u64,
    pub ending: Ending,
    /// It lasts until someone stops it, so its duration says nothing of its speed.
    pub streaming: bool,
    pub input_bytes: u64,
    pub input_rows: u64,
    pub output_bytes: u64,
    pub output_rows: u64,
    pub shuffle_write_bytes: u64,
    pub disk_spill_bytes: u64,
    pub gc_ms: u64,
    pub tasks: u64,
    pub peak_cores: u64,
    pub held_core_ms: u64,
    /// At the prices that were set when it was added.
    pub money: Option<f64>,
    /// Warnings and worse, in rank order.
    pub findings: Vec<FindingSummary>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Succeeded,
    Failed,
    #[default]
    Unfinished,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FindingSummary {
    pub rule: String,
    pub severity: Severity,
    pub saving_ms: Option<u64>,
    pub saving_core_ms: Option<u64>,
}

/// How often a run does each kind of thing, whatever its tables, sizes and settings.
pub type Shape = BTreeMap<String, u32>;
