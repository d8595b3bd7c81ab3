//! A running application at one moment, and the alerts that come of watching it.

use serde::Serialize;

use crate::diagnosis::Overview;
use crate::stats::Distribution;
use crate::{Run, Severity, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Snapshot {
    #[serde(flatten)]
    pub subject: Subject,
    pub elapsed_ms: u64,
    pub slots: u32,
    pub stages_done: u64,
    pub stages: Vec<RunningStage>,
    #[serde(skip)]
    pub concerns: Vec<Concern>,
}

/// The application that a snapshot or an alert is about, and when by its own clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Subject {
    pub time_ms: Timestamp,
    pub application_id: Option<String>,
    pub name: Option<String>,
}

impl Subject {
    pub fn of(run: &Run) -> Self {
        let [application_id, name] = [&run.id, &run.name].map(|text| text.as_deref().map(str::to_owned));
        Self { time_ms: run.as_of, application_id, name }
    }

    pub fn at_end_of(overview: &Overview) -> Self {
        let [application_id, name] = [&overview.id, &overview.name].map(|text| text.as_deref().map(str::to_owned));
        Self {
            time_ms: overview.started_ms.unwrap_or(0).saturating_add_unsigned(overview.duration_ms),
            application_id,
            name,
        }
    }

    pub fn title(&self) -> String {
        match (&self.name, &self.application_id) {
            (Some(name), Some(id)) => format!("{name} ({id})"),
            (name, id) => name.as_deref().or(id.as_deref()).unwrap_or("An application").to_owned(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunningStage {
    pub id: u32,
    pub attempt: u32,
    pub job: Option<u32>,
    pub label: String,
    pub elapsed_ms: u64,
    pub tasks: u32,
    pub tasks_succeeded: u64,
    pub tasks_running: u64,
    /// Of the tasks that succeeded.
    pub task_ms: Option<Distribution>,
    pub longest_running_ms: Option<u64>,
    /// `None` until a task has finished, and while only tasks of unknown length are left.
    pub left_ms: Option<u64>,
    /// What is left even if every remaining task is a quick one.
    pub least_left_ms: u64,
}

/// Something that is wrong now.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Concern {
    /// The same for as long as the cause is.
    #[serde(skip)]
    pub cause: String,
    pub rule: &'static str,
    pub severity: Severity,
    pub stage: Option<u32>,
    pub tail: Option<TailCause>,
    pub summary: String,
    pub advice: Option<String>,
}

/// Why a task runs far longer than the rest of its stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TailCause {
    Skew,
    Straggler,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Alert {
    #[serde(rename = "event")]
    pub kind: AlertKind,
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(flatten)]
    pub concern: Concern,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AlertKind {
    Alert,
    Cleared,
    Killed,
}
