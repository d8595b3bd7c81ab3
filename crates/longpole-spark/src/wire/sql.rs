//! SQL executions and streaming progress.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::plan::WirePlan;
use super::value::{Count, Pairs, Str};

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct QueryStart<'a> {
    pub execution_id: u64,
    #[serde(borrow)]
    pub description: Option<Str<'a>>,
    /// The stack of the call that started it.
    #[serde(borrow)]
    pub details: Option<Str<'a>>,
    pub spark_plan_info: Option<WirePlan>,
    #[serde(borrow)]
    pub physical_plan_description: Option<Unread<'a>>,
    #[serde(default)]
    pub time: Count,
    #[serde(default, borrow)]
    pub modified_configs: Pairs<'a>,
}

/// A long string that is seldom needed, left as JSON until it is.
#[derive(Debug, Deserialize)]
pub(crate) struct Unread<'a>(#[serde(borrow)] &'a RawValue);

impl Unread<'_> {
    pub(crate) fn read(&self) -> String {
        serde_json::from_str(self.0.get()).unwrap_or_default()
    }
}

impl PartialEq for Unread<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
    }
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct QueryReplanned {
    pub execution_id: u64,
    pub spark_plan_info: WirePlan,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct QueryEnd {
    pub execution_id: u64,
    #[serde(default)]
    pub time: Count,
    pub error_message: Option<String>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DriverMetrics {
    pub execution_id: i64,
    pub accum_updates: Vec<(Count, Count)>,
}

#[derive(Debug, PartialEq, Deserialize)]
pub(crate) struct StreamProgress {
    pub progress: Box<Progress>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Progress {
    pub id: String,
    pub name: Option<String>,
    pub timestamp: String,
    pub duration_ms: Durations,
    pub event_time: EventTime,
    pub state_operators: Vec<State>,
    pub sources: Vec<Source>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Durations {
    pub trigger_execution: Count,
    /// Absent from the reports of an idle stream.
    pub add_batch: Option<Count>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
pub(crate) struct EventTime {
    pub watermark: Option<String>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct State {
    pub num_rows_total: Count,
    pub memory_used_bytes: Count,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Source {
    pub description: Option<String>,
    pub num_input_rows: Count,
    pub metrics: Option<SourceMetrics>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SourceMetrics {
    pub max_offsets_behind_latest: Option<Count>,
}
