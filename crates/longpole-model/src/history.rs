//! What the ledger remembers of runs and jobs.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::tuning::{Best, Trial};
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
    pub failed_tasks: Option<u64>,
    pub task_ms: Option<u64>,
    /// The time in which some stage ran.
    pub stages_ms: Option<u64>,
    pub longest_stage_ms: Option<u64>,
    /// The slowest task of that stage over its median task.
    pub skew: Option<f64>,
    /// The settings that decide how much of a cluster it takes.
    pub sizing: Option<BTreeMap<String, String>>,
    pub peak_cores: u64,
    pub held_core_ms: u64,
    /// At the prices that were set when it was added.
    pub money: Option<f64>,
    /// Warnings and worse, in rank order.
    pub findings: Vec<FindingSummary>,
    pub shape: Shape,
}

impl RunSummary {
    /// The time by which runs are judged.
    pub fn active_ms(&self) -> u64 {
        self.duration_ms.saturating_sub(self.idle_ms)
    }

    pub fn finds(&self, rule: &str) -> bool {
        self.findings.iter().any(|finding| finding.rule == rule)
    }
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

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct RecordedRun {
    pub id: RunId,
    pub job: String,
    /// A trial of settings that the job does not normally have.
    pub experiment: bool,
    /// Its figures could not be read, and are all empty but for the start.
    pub damaged: bool,
    #[serde(flatten)]
    pub summary: RunSummary,
}

impl RecordedRun {
    /// Later runs are held against it.
    pub fn is_good(&self) -> bool {
        self.summary.ending == Ending::Succeeded && !self.experiment
    }
}

/// A run against the good runs before it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub verdict: Verdict,
    /// How many runs it was held against.
    pub past_runs: u32,
    /// Their median.
    pub usual_ms: u64,
    /// The longest that would count as noise.
    pub limit_ms: u64,
    /// Its input over their median input.
    pub input_ratio: Option<f64>,
    /// The rules of its findings that most of them lacked.
    pub new_rules: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Failed,
    Slower,
    /// Slower, by about as much as its input grew.
    DataGrowth,
    WithinNoise,
    Faster,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct JudgedRun {
    #[serde(flatten)]
    pub run: RecordedRun,
    pub regression: bool,
    /// `None` where there is nothing to say: no past, an experiment, a stream, a run that is still in good time.
    pub standing: Option<Standing>,
}

impl JudgedRun {
    pub fn new(run: RecordedRun, standing: Option<Standing>) -> Self {
        let is_worse = |standing: &Standing| !matches!(standing.verdict, Verdict::WithinNoise | Verdict::Faster);
        Self { run, regression: standing.as_ref().is_some_and(is_worse), standing }
    }
}

/// The later half of some good runs against the earlier half, which shows a drift too slow for any one run to regress.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trend {
    pub verdict: Verdict,
    pub runs: u32,
    pub earlier_ms: u64,
    pub later_ms: u64,
    pub input_ratio: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct JobSummary {
    pub name: String,
    pub tags: Vec<String>,
    pub run_count: u32,
    /// The latest run that is no experiment, if there is one.
    pub latest: Option<JudgedRun>,
    pub best: Option<Best>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JobList {
    /// These two also count the jobs past the limit.
    pub job_count: u32,
    pub regressed_count: u32,
    /// Those that regressed first, then the latest first.
    pub jobs: Vec<JobSummary>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JobHistory {
    pub job: JobSummary,
    /// The latest few, oldest first.
    pub runs: Vec<JudgedRun>,
    pub trend: Option<Trend>,
    /// The latest few, oldest first.
    pub trials: Vec<(Trial, Option<RunId>)>,
    /// The most to the point first.
    pub similar: Vec<SimilarJob>,
}

/// Another job, and the settings that made it better.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SimilarJob {
    pub name: String,
    pub shared_tags: Vec<String>,
    /// How alike the two shapes are, from 0 to 1.
    pub likeness: f64,
    /// The rules that its settings fixed and that this job's latest run has too.
    pub shared_rules: Vec<String>,
    pub best: Best,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Added {
    pub id: RunId,
    /// The job's name in the ledger.
    pub job: String,
    pub addition: Addition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Addition {
    New,
    /// It replaced a copy that held less of the run.
    Updated,
    /// The ledger had it already.
    Known,
}

/// How much was removed from the ledger.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Forgotten {
    pub runs: u64,
    pub jobs: u64,
}
