//! The few figures of a run that trends are drawn from.

use longpole_model::history::{Ending, FindingSummary, RunSummary};
use longpole_model::{Diagnosis, Run, Severity, Text, Totals};

use crate::Options;

pub fn summarize(run: &Run, diagnosis: &Diagnosis) -> RunSummary {
    let total =
        |amount: fn(&Totals) -> u64| run.stages.iter().map(|stage| amount(&stage.totals)).fold(0, u64::saturating_add);
    let owned = |text: &Option<Text>| text.as_deref().map(str::to_owned);
    RunSummary {
        application_id: owned(&run.id),
        attempt: owned(&run.attempt),
        name: owned(&run.name),
        source: diagnosis.overview.source.clone(),
        queue: run.launch_settings().explicit("spark.yarn.queue").map(str::to_owned),
        started_ms: run.started,
        duration_ms: run.duration_ms(),
        idle_ms: diagnosis.time.idle_ms,
        ending: ending(run),
        streaming: run.jobs.iter().any(|job| job.streaming),
        input_bytes: total(|totals| totals.input_bytes),
        input_rows: total(|totals| totals.input_rows),
        output_bytes: total(|totals| totals.output_bytes),
        output_rows: total(|totals| totals.output_rows),
        shuffle_write_bytes: total(|totals| totals.shuffle_write_bytes),
        disk_spill_bytes: total(|totals| totals.disk_spill_bytes),
        gc_ms: diagnosis.task_time.gc as u64,
        tasks: diagnosis.overview.task_count,
        peak_cores: diagnosis.usage.peak_cores,
        held_core_ms: diagnosis.usage.held_core_ms,
        money: diagnosis.core_hour_price.map(|price| price * diagnosis.usage.held_core_ms as f64 / 3.6e6),
        findings: findings(diagnosis),
        shape: super::shape::of(run),
    }
}

/// Of a job that has operators in place of stages.
pub fn summarize_stream(diagnosis: &Diagnosis) -> RunSummary {
    let overview = &diagnosis.overview;
    RunSummary {
        application_id: overview.id.as_deref().map(str::to_owned),
        name: overview.name.as_deref().map(str::to_owned),
        source: overview.source.clone(),
        started_ms: overview.started_ms.unwrap_or(0),
        duration_ms: overview.duration_ms,
        ending: match (&overview.failure, overview.complete) {
            (Some(_), _) => Ending::Failed,
            (None, true) => Ending::Succeeded,
            (None, false) => Ending::Unfinished,
        },
        streaming: diagnosis.dataflow.as_ref().is_none_or(|flow| flow.state != "FINISHED"),
        tasks: overview.task_count,
        findings: findings(diagnosis),
        ..RunSummary::default()
    }
}

fn findings(diagnosis: &Diagnosis) -> Vec<FindingSummary> {
    let serious = diagnosis.findings.iter().filter(|finding| finding.severity > Severity::Info);
    serious
        .map(|finding| FindingSummary {
            rule: finding.rule.to_owned(),
            severity: finding.severity,
            saving_ms: finding.saving_ms.map(|saving| saving.likely as u64),
            saving_core_ms: finding.saving_core_ms.map(|saving| saving as u64),
        })
        .collect()
}

fn ending(run: &Run) -> Ending {
    if run.failure().is_some() || run.exit_code.is_some_and(|code| code != 0) {
        Ending::Failed
    } else if !run.ended && crate::with_context(run, &Options::default(), |cx| cx.is_unfinished()) {
        Ending::Unfinished
    } else {
        Ending::Succeeded
    }
}
