//! What changed between two sets of runs, why, and whether it is more than noise.

use serde::Serialize;

use crate::diagnosis::{Overview, Usage};
use crate::{Severity, Text};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    pub verdict: Verdict,
    /// The later side is slower beyond noise, whatever the cause, or newly fails.
    pub regression: bool,
    pub before: Side,
    pub after: Side,
    pub change_ms: i64,
    /// The 95% confidence interval of the change. `None` with one run a side.
    pub interval: Option<Interval>,
    /// The share of the earlier duration up to which a change counts as none.
    pub threshold: f64,
    /// The largest first. They add up to `change_ms`.
    pub causes: Vec<Part>,
    /// Those whose time changed most, the largest change first.
    pub stages: Vec<StageChange>,
    pub measures: Vec<Measured>,
    pub cluster: Vec<Difference>,
    pub settings: Vec<Difference>,
    /// That of the query whose time changed most first.
    pub plans: Vec<PlanChange>,
    pub new_findings: Vec<Noted>,
    pub gone_findings: Vec<Noted>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    NewlyFails,
    StillFails,
    NoLongerFails,
    Slower,
    /// Slower, by about as much as its larger input accounts for.
    DataGrowth,
    Faster,
    WithinNoise,
    /// A log stops early, and the rest of its run could turn the result.
    Inconclusive,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Side {
    /// The mean over the timed runs.
    pub duration_ms: u64,
    /// In order of start.
    pub runs: Vec<ComparedRun>,
}

impl Side {
    pub fn timed(&self) -> impl DoubleEndedIterator<Item = &ComparedRun> {
        self.runs.iter().filter(|run| run.timed)
    }

    pub fn failures(&self) -> impl DoubleEndedIterator<Item = &Text> {
        self.runs.iter().filter_map(|run| run.overview.failure.as_ref())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ComparedRun {
    #[serde(flatten)]
    pub overview: Overview,
    pub usage: Usage,
    pub java: Option<u32>,
    pub finished: bool,
    /// False for a failed or unfinished run on a side that has better ones.
    pub timed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Interval {
    pub low_ms: i64,
    pub high_ms: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    StartUp,
    Driver,
    Idle,
    DataGrowth,
    /// Rows between stages or out of joins, beyond what the input accounts for.
    IntermediateRows,
    /// How many files hold the same rows.
    Files,
    Slots,
    /// A stage was ready, and nothing ran until an executor took its first task.
    ExecutorWait,
    /// How many tasks there were to fill the slots.
    Parallelism,
    /// What it costs to have a task, where the same data is in many more or fewer.
    TaskCount,
    Skew,
    Stragglers,
    CacheMisses,
    Gc,
    Spill,
    FetchWait,
    Waiting,
    Scheduling,
    Retries,
    Plan,
    /// Stages that only one side ran, or that one side ran more often.
    Stages,
    RowWidth,
    PerRow,
}

/// One cause's part of the change in duration.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Part {
    pub cause: Cause,
    pub change_ms: i64,
    /// Where most of it arose.
    pub stage: Option<StagePlace>,
}

/// Stages that do the same work on both sides, named by the longest of each side.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StagePlace {
    pub before_id: Option<u32>,
    pub after_id: Option<u32>,
    pub label: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StageChange {
    #[serde(flatten)]
    pub place: StagePlace,
    pub before_ms: u64,
    pub after_ms: u64,
    /// The largest in the direction of the change.
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    HeldCoreMs,
    UsedCoreMs,
    /// GiB of containers, times milliseconds.
    HeldGbMs,
    /// Of the prices' currency.
    MoneyMillionths,
    InputRows,
    InputBytes,
    InputFiles,
    OutputRows,
    OutputBytes,
    ShuffleWriteBytes,
    ShuffleReadBytes,
    DiskSpillBytes,
    GcMs,
    FetchWaitMs,
    /// Wall time for which stages waited for tasks with more data than the rest.
    SkewMs,
    Tasks,
    LostTasks,
}

/// The mean of each side.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Measured {
    pub name: Measure,
    pub before: Option<u64>,
    pub after: Option<u64>,
}

/// A setting or a property of the cluster. `None` is unset or unknown.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
    /// The first query of the later side that ran with it, where the job's code made the difference.
    pub query: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PlanChange {
    pub before_query: u64,
    pub after_query: u64,
    /// In the time of the query's stages.
    pub change_ms: i64,
    pub replaced: Vec<Replacement>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// The same operators, in another order.
    pub reordered: bool,
}

/// Two ways to do one thing: a join on the same keys, or a scan of the same table.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Replacement {
    pub before: String,
    pub after: String,
}

/// A finding that only one side has.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Noted {
    pub rule: &'static str,
    pub severity: Severity,
    pub summary: String,
}
