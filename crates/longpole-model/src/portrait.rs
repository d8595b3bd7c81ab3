//! What the HTML report draws of a run, aggregated so that its size does not follow the task count.
//!
//! Times are milliseconds since the run's start.

use crate::prediction::Prediction;
use crate::process_logs::GcLog;
use crate::stats::Distribution;
use crate::{Batch, MemoryPeaks, Status, Task, Text, Totals};

#[derive(Clone, Debug, PartialEq)]
pub struct Portrait {
    /// Where each finding's evidence is, in the findings' order.
    pub places: Vec<Place>,
    /// The critical path and the gaps in it, which together cover the run.
    pub path: Vec<Segment>,
    pub load: Load,
    /// Those that matter most come first.
    pub stages: Vec<StagePortrait>,
    /// When the stages that are not in `stages` ran.
    pub other_stages: Vec<(u64, u64)>,
    /// Those that matter most come first.
    pub executors: Vec<ExecutorPortrait>,
    pub executor_count: usize,
    /// Those that matter most come first.
    pub queries: Vec<QueryPortrait>,
    /// Of those that ran a stage or failed.
    pub query_count: usize,
    pub memory: Memory,
    pub streams: Vec<StreamPortrait>,
    /// The launch settings whose values may be shown.
    pub settings: Vec<(Text, Text)>,
    /// Time and cost against the executor count.
    pub curve: Option<Prediction>,
}

/// Indexes into [`Portrait::stages`] and [`Portrait::queries`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub stage: Option<usize>,
    pub query: Option<usize>,
}

/// One attempt at a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StageName {
    pub id: u32,
    pub attempt: u32,
}

impl std::fmt::Display for StageName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.attempt > 0 { write!(f, "{}.{}", self.id, self.attempt) } else { write!(f, "{}", self.id) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    pub from: u64,
    pub to: u64,
    pub holder: Holder,
}

/// What the run was waiting for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder {
    StartUp,
    Driver,
    /// A command or a trigger.
    Idle,
    Stage(StageName),
    /// Stages and gaps too short to draw one by one.
    Mixed {
        stages_ms: u64,
    },
}

/// Means over equal slices of the run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Load {
    pub slice_ms: u64,
    pub slots: Vec<f64>,
    pub running: Vec<f64>,
}

/// What sets a task apart. Aggregation never merges a marked task with an ordinary one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mark {
    Ordinary,
    Running,
    Killed,
    /// Slow with no more data than the rest.
    Slow,
    /// Slow because it has more data.
    Heavy,
    Failed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StagePortrait {
    pub name: StageName,
    pub label: String,
    pub status: Status,
    pub from: u64,
    pub to: u64,
    /// Its time on the critical path.
    pub critical_ms: u64,
    pub planned_tasks: u32,
    pub finished_tasks: u64,
    pub failed_tasks: u64,
    pub totals: Totals,
    pub typical_ms: Option<u64>,
    pub longest_ms: u64,
    /// Of the findings that name it.
    pub rules: Vec<&'static str>,
    /// For the stages that matter most.
    pub tasks: Option<StageTasks>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StageTasks {
    pub call_site: Option<Text>,
    pub description: Option<Text>,
    /// An index into [`Portrait::queries`].
    pub query: Option<usize>,
    /// The width of the histogram's bins, which start at zero.
    pub bin_ms: u64,
    /// The bin, the mark, and how many attempts have both.
    pub histogram: Vec<(u32, Mark, u64)>,
    /// What the dots' `amount` counts.
    pub measure: DataMeasure,
    pub dots: Vec<Dot>,
    pub slowest: Vec<NotedTask>,
    /// Over the tasks that succeeded.
    pub time: Option<Distribution>,
    pub amount: Option<Distribution>,
    pub gc: Option<Distribution>,
    pub spill: Option<Distribution>,
    /// The commonest errors, each with the number of attempts that it ended.
    pub errors: Vec<(Text, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataMeasure {
    RowsRead,
    BytesRead,
    RowsWritten,
    BytesWritten,
    /// The partition's number, for a stage that counted no data.
    Partition,
}

/// The slowest of `tasks` attempts with one mark and about the same time and data.
#[derive(Clone, Debug, PartialEq)]
pub struct Dot {
    pub ms: u32,
    /// Unknown for an attempt that reported nothing.
    pub amount: Option<u64>,
    pub mark: Mark,
    pub tasks: u64,
    pub partition: u32,
    pub executor: Text,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NotedTask {
    pub task: Task,
    pub mark: Mark,
    pub amount: Option<u64>,
    pub executor: Text,
    pub host: Text,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ExecutorPortrait {
    pub id: Text,
    pub host: Text,
    pub cores: u32,
    pub from: u64,
    pub to: u64,
    pub removal_reason: Option<Text>,
    /// It was removed, and not because the driver let it go.
    pub died: bool,
    /// Over every attempt.
    pub totals: Totals,
    pub failed_tasks: u64,
    pub slow_tasks: u64,
    /// The share of its slots' time that tasks used.
    pub busy: f64,
    pub peaks: MemoryPeaks,
    /// Its tasks by slot. Empty for an executor that the timeline has no room for.
    pub lanes: Vec<Vec<Bar>>,
}

/// One attempt, or several short ones in a row, described by the longest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bar {
    pub from: u64,
    pub to: u64,
    pub stage: StageName,
    pub partition: u32,
    pub mark: Mark,
    pub tasks: u32,
    pub longest_ms: u32,
    pub busy_ms: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct QueryPortrait {
    pub id: u64,
    pub description: Text,
    pub duration_ms: u64,
    pub failure: Option<Text>,
    /// In pre-order, without Spark's wrappers.
    pub operators: Vec<OperatorPortrait>,
    /// Operators that there was no room for.
    pub left_out: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OperatorPortrait {
    /// An index into [`QueryPortrait::operators`].
    pub parent: Option<usize>,
    pub label: String,
    pub text: String,
    pub stage: Option<StageName>,
    pub rows: Option<u64>,
    /// Summed over tasks.
    pub time_ms: Option<u64>,
    /// The time is that of all the operators compiled together with this one.
    pub fused: bool,
    pub bytes: Option<u64>,
    pub spill_bytes: Option<u64>,
    /// The rules whose findings blame it.
    pub culprit_of: Vec<&'static str>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    pub heap_bytes: Option<u64>,
    /// Over every executor.
    pub peaks: MemoryPeaks,
    /// The most execution memory that one task held.
    pub task_peak_bytes: u64,
    pub disk_spill_bytes: u64,
    /// The middle of each slice of the run, and GC's share of the task time in it.
    pub gc_shares: Vec<(u64, f64)>,
    /// The stage with the highest peak among those that ended in each slice.
    pub heap_by_stage: Vec<StagePeak>,
    pub task_peak_by_stage: Vec<StagePeak>,
    pub gc_logs: Vec<GcLog>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StagePeak {
    pub stage: StageName,
    pub at: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StreamPortrait {
    pub name: Text,
    /// The longest of each few in a row, with its start.
    pub batches: Vec<(u64, Batch)>,
}
