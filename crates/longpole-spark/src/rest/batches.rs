//! A stream's micro-batches. The API has none, but each runs queries whose description names it.

use std::collections::BTreeMap;

use longpole_model::Timestamp;
use serde_json::{Value, json};

use super::Follower;

/// A batch also writes its offsets and its commit, which no query covers. A gap of up to this, or a twentieth of the
/// batch, is taken for those.
const BOOKKEEPING_MS: i64 = 600;

struct Batch {
    span: (Timestamp, Timestamp),
    rows: u64,
}

/// The stream's id and name, and the batch's number.
pub(super) fn named_in(description: &str) -> Option<(&str, Option<&str>, u64)> {
    let field = |key: &str| description.lines().find_map(|line| line.strip_prefix(key));
    let name = description.lines().next().filter(|name| !name.is_empty() && !name.starts_with("id = "));
    field("runId = ").and(Some((field("id = ")?, name, field("batch = ")?.parse().ok()?)))
}

/// As the progress reports that Spark logs.
pub(super) fn progress(known: &Follower) -> Vec<Value> {
    let rows_of_job = |job: &super::wire::Job| -> u64 {
        let stages = job.stage_ids.iter().filter_map(|&id| known.stages.get(&(id, 0)));
        stages.filter(|stage| stage.submission_time.0 >= job.submission_time.0).map(|stage| stage.input_records.0).sum()
    };
    let rows: BTreeMap<u32, u64> = known.jobs.iter().map(|job| (job.job_id, rows_of_job(job))).collect();
    let mut streams: BTreeMap<_, BTreeMap<u64, Batch>> = BTreeMap::new();
    for query in &known.queries {
        let Some(((id, name, number), span)) = query.description.as_deref().and_then(named_in).zip(query.span()) else {
            continue;
        };
        let batch = streams.entry((id, name)).or_default().entry(number).or_insert(Batch { span, rows: 0 });
        batch.span = (batch.span.0.min(span.0), batch.span.1.max(span.1));
        // Each action in `foreachBatch` reads the batch again.
        batch.rows = batch.rows.max(query.jobs().filter_map(|job| rows.get(&job)).sum());
    }
    let mut reports = Vec::new();
    for ((id, name), batches) in &streams {
        // The last one may be running.
        for (batch, next) in batches.values().zip(batches.values().skip(1)) {
            let (started, ended) = batch.span;
            // A short gap may as well be the wait for the trigger, unless the input piles up.
            let is_back_to_back =
                next.span.0 - ended <= BOOKKEEPING_MS.max((ended - started) / 20) && next.rows > batch.rows;
            let duration_ms = if is_back_to_back { next.span.0 } else { ended } - started;
            reports.extend(jiff::Timestamp::from_millisecond(started).map(|started| {
                json!({
                    "id": id,
                    "name": name,
                    "timestamp": started.to_string(),
                    "durationMs": {"triggerExecution": duration_ms, "addBatch": duration_ms},
                    "sources": [{"numInputRows": batch.rows}],
                })
            }));
        }
    }
    reports
}
