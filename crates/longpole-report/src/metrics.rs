//! The fleet for Prometheus. Each job's figures are those of its latest run, and no label holds a run's id.

use std::cmp::Reverse;

use longpole_model::fleet::{Fleet, FleetJob};
use longpole_model::history::{Ending, RunSummary};
use prometheus::{GaugeVec, Opts, Registry, TextEncoder};

/// Prometheus keeps `job` for what it scrapes.
const JOB: &str = "job_name";

type Measure = fn(&FleetJob, &RunSummary) -> Option<f64>;

fn seconds(ms: u64) -> f64 {
    ms as f64 / 1000.0
}

const OF_A_JOB: [(&str, &str, Measure); 19] = [
    ("runs", "Runs in the ledger", |job, _| Some(job.run_count.into())),
    ("start_time_seconds", "When the latest run started", |_, run| Some(run.started_ms as f64 / 1000.0)),
    ("duration_seconds", "Duration of the latest run", |_, run| Some(seconds(run.duration_ms))),
    ("usual_duration_seconds", "Median duration of the good runs before it", |job, _| {
        job.latest.standing.as_ref().map(|standing| seconds(standing.usual_ms))
    }),
    ("failed", "1 if it failed", |_, run| Some((run.ending == Ending::Failed).into())),
    ("regressed", "1 if it was slower than usual beyond noise, or newly failed", |job, _| {
        Some(job.latest.regression.into())
    }),
    ("core_seconds", "Cores that it held, times time", |_, run| Some(seconds(run.held_core_ms))),
    ("cost", "Its cost at the prices that are set", |_, run| run.money),
    ("stage_seconds", "Time in which some stage ran", |_, run| run.stages_ms.map(seconds)),
    ("longest_stage_seconds", "Its longest stage", |_, run| run.longest_stage_ms.map(seconds)),
    ("input_bytes", "Bytes read from storage", |_, run| Some(run.input_bytes as f64)),
    ("shuffle_bytes", "Shuffle bytes written", |_, run| Some(run.shuffle_write_bytes as f64)),
    ("spill_bytes", "Bytes spilled to disk", |_, run| Some(run.disk_spill_bytes as f64)),
    ("gc_seconds", "Task time paused for GC", |_, run| Some(seconds(run.gc_ms))),
    ("task_seconds", "Task time", |_, run| run.task_ms.map(seconds)),
    ("skew_ratio", "Slowest task over median task, in its longest stage", |_, run| run.skew),
    ("tasks", "Task attempts", |_, run| Some(run.tasks as f64)),
    ("failed_tasks", "Task attempts that failed", |_, run| run.failed_tasks.map(|tasks| tasks as f64)),
    ("saving_seconds", "Time that its best fix would save", |_, run| {
        Some(seconds(run.findings.iter().filter_map(|finding| finding.saving_ms).max().unwrap_or(0)))
    }),
];

/// Only `most_jobs` get series of their own: those that ran last.
pub fn metrics(fleet: &Fleet, most_jobs: usize, failing_sources: usize) -> String {
    let registry = Registry::new();
    let gauge = |name: &str, help: &str, labels: &[&str]| {
        let gauge = GaugeVec::new(Opts::new(format!("longpole_{name}"), help), labels).expect("the names are valid");
        registry.register(Box::new(gauge.clone())).expect("the names differ");
        gauge
    };
    let mut jobs: Vec<_> = fleet.jobs.iter().collect();
    jobs.sort_by_key(|job| Reverse(job.latest.run.summary.started_ms));
    jobs.truncate(most_jobs);
    for (name, help, measure) in OF_A_JOB {
        let gauge = gauge(&format!("job_{name}"), help, &[JOB]);
        for (job, value) in jobs.iter().filter_map(|job| Some((job, measure(job, &job.latest.run.summary)?))) {
            gauge.with_label_values(&[&job.name]).set(value);
        }
    }
    let findings = gauge("job_findings", "Warnings and worse in the latest run", &[JOB, "rule", "severity"]);
    for job in &jobs {
        for finding in &job.latest.run.summary.findings {
            findings.with_label_values(&[&job.name, &finding.rule, finding.severity.name()]).inc();
        }
    }
    let totals = [
        ("jobs", "Jobs in the ledger", fleet.jobs.len()),
        ("jobs_without_series", "Jobs past the limit of --metric-jobs", fleet.jobs.len() - jobs.len()),
        ("runs", "Runs in the ledger", fleet.jobs.iter().map(|job| job.run_count as usize).sum()),
        ("unreadable_logs", "Logs that could not be read", fleet.unreadable.len()),
        ("failing_sources", "Sources that could not be listed", failing_sources),
    ];
    for (name, help, total) in totals {
        gauge(name, help, &[]).with_label_values::<&str>(&[]).set(total as f64);
    }
    TextEncoder::new().encode_to_string(&registry.gather()).expect("the families are not empty")
}
