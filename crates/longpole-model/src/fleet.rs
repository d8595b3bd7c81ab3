//! Every job in the ledger at once: what could be saved, what regressed, and who slowed whom.

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::history::{JudgedRun, RunId};

/// A job's savings are summed over its runs in so many days, up to its latest.
pub const RECENT_DAYS: i64 = 30;
pub const JOBS_PER_PAGE: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Fleet {
    pub jobs: Vec<FleetJob>,
    /// The logs that could not be read, each with the reason.
    pub unreadable: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FleetJob {
    pub name: String,
    pub tags: Vec<String>,
    pub run_count: u32,
    pub recent_runs: u32,
    #[serde(flatten)]
    pub saving: Saving,
    pub latest: JudgedRun,
}

/// What the best fix for a job's latest run would have saved over its recent runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Saving {
    pub saving_ms: u64,
    pub saving_core_ms: u64,
    /// Where prices are set.
    pub saving_money: Option<f64>,
}

impl std::iter::Sum for Saving {
    fn sum<I: Iterator<Item = Self>>(savings: I) -> Self {
        savings.fold(Self::default(), |sum, it| Self {
            saving_ms: sum.saving_ms.saturating_add(it.saving_ms),
            saving_core_ms: sum.saving_core_ms.saturating_add(it.saving_core_ms),
            saving_money: sum.saving_money.into_iter().chain(it.saving_money).reduce(|a, b| a + b),
        })
    }
}

/// An empty text chooses everything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// Part of the name of a job, or of the name or id of its latest run.
    pub q: String,
    pub rule: String,
    pub queue: String,
    pub tag: String,
    pub state: State,
    pub sort: Order,
    /// From 0.
    pub page: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Any,
    Regressed,
    Failed,
    Healthy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    #[default]
    Time,
    Cost,
    Latest,
}

/// The jobs that pass a filter.
#[derive(Debug, Serialize)]
pub struct Survey<'a> {
    pub job_count: usize,
    pub run_count: u64,
    #[serde(flatten)]
    pub saving: Saving,
    /// One page of them.
    pub jobs: Vec<&'a FleetJob>,
    pub regressed_count: usize,
    /// The latest first, up to a page.
    pub regressions: Vec<&'a FleetJob>,
    /// The commonest first.
    pub causes: Vec<Cause<'a>>,
}

#[derive(Debug, Serialize)]
pub struct Cause<'a> {
    pub rule: &'a str,
    pub jobs: usize,
    #[serde(flatten)]
    pub saving: Saving,
}

/// A job's latest change, and the jobs on its queue that have been slower beside it since.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Neighbourhood {
    pub queue: String,
    /// The first run with the change.
    pub run: RunId,
    pub changed_ms: Timestamp,
    pub changes: Vec<String>,
    pub slowed: Vec<Neighbour>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Neighbour {
    pub job: String,
    pub usual_ms: u64,
    pub since_ms: u64,
    /// Its runs that overlapped one of the changed job's.
    pub runs: usize,
}
