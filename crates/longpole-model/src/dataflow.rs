//! What reports show of a Flink job: its operators under load, under other conditions, and against another run.

use serde::Serialize;

use crate::Timestamp;
use crate::comparison::{Difference, Noted, Verdict};
use crate::diagnosis::Overview;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Dataflow {
    /// As Flink names it, such as `RUNNING`.
    pub state: String,
    pub batch: bool,
    pub basis: Basis,
    /// The time over which rates and shares are measured.
    pub measured_ms: Option<u64>,
    pub restarts: u64,
    pub slots: u32,
    pub advised_slots: Option<u32>,
    /// Until the sources' lag is gone, at the advised parallelism.
    pub catch_up_ms: Option<u64>,
    /// Each after those that it reads from.
    pub operators: Vec<Operator>,
    pub checkpoint_interval_ms: Option<u64>,
    pub state_backend: Option<String>,
    /// The oldest first.
    pub checkpoints: Vec<Checkpoint>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// The difference between two samples.
    Samples,
    /// The counters since the tasks started.
    Totals,
    #[default]
    Unmeasured,
}

/// A chain of operators, which Flink runs in one thread for each subtask and measures as one.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Operator {
    pub id: String,
    pub name: String,
    pub inputs: Vec<Input>,
    pub parallelism: u32,
    pub max_parallelism: u32,
    pub advised_parallelism: Option<u32>,
    /// Of the busiest subtask.
    pub busy_share: Option<f64>,
    /// Of the most backpressured subtask.
    pub backpressured_share: Option<f64>,
    pub records_in_per_second: Option<f64>,
    pub records_out_per_second: Option<f64>,
    /// What it would have to read for the job to keep up.
    pub demand_per_second: Option<f64>,
    pub demand_is_lower_bound: bool,
    pub lag_records: Option<u64>,
    pub partitions: Option<u32>,
    pub state_bytes: Option<u64>,
    pub subtasks: Vec<Subtask>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Input {
    /// An index into the operators.
    pub from: usize,
    pub exchange: &'static str,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Subtask {
    pub busy_share: Option<f64>,
    pub backpressured_share: Option<f64>,
    pub records_in_per_second: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Checkpoint {
    pub id: u64,
    /// `completed`, `running`, `expired`, `failed` or `abandoned`.
    pub outcome: &'static str,
    pub started_ms: Timestamp,
    pub duration_ms: u64,
    pub state_bytes: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Forecast {
    pub application: Overview,
    pub observed_ms: u64,
    /// Only a job that has finished has a duration to predict.
    pub predicted_ms: Option<u64>,
    pub low_ms: Option<u64>,
    pub high_ms: Option<u64>,
    pub observed: Outlook,
    pub predicted: Outlook,
    /// With no change asked for: the parallelism that each rate of input needs.
    pub curve: Vec<Outlook>,
    pub warnings: Vec<String>,
}

/// A job at some parallelism and rate of input.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outlook {
    pub input_scale: f64,
    pub slots: u32,
    /// `None` where the demand is only known to be higher than what the job reads.
    pub keeps_up: Option<bool>,
    pub demand_per_second: f64,
    /// The most that the sources could read before some subtask is always busy.
    pub capacity_per_second: Option<f64>,
    pub catch_up_ms: Option<u64>,
    pub operators: Vec<OperatorOutlook>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct OperatorOutlook {
    pub name: String,
    pub parallelism: u32,
    /// The share of its time that the busiest subtask would need. Over 1, the job falls behind.
    pub load: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Contrast {
    pub verdict: Verdict,
    pub regression: bool,
    /// What the verdict rests on.
    pub reason: String,
    pub threshold: f64,
    pub before: Vec<Overview>,
    pub after: Vec<Overview>,
    pub measures: Vec<Change>,
    /// The largest change in work first.
    pub operators: Vec<OperatorChange>,
    pub settings: Vec<Difference>,
    pub new_findings: Vec<Noted>,
    pub gone_findings: Vec<Noted>,
    pub warnings: Vec<String>,
}

/// The mean of each side.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub name: Measure,
    pub before: Option<f64>,
    pub after: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    RecordsPerSecond,
    DemandPerSecond,
    BusyMsPerRecord,
    BackpressuredShare,
    LagRecords,
    Slots,
    CheckpointMs,
    StateBytes,
    Restarts,
}

/// Each pair is before and after. An operator that one side lacks has `None` there.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct OperatorChange {
    pub name: String,
    pub parallelism: [Option<u32>; 2],
    pub busy_share: [Option<f64>; 2],
    pub busy_ms_per_record: [Option<f64>; 2],
}
