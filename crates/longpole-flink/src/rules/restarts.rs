use super::prelude::*;
use crate::job::{Failure, FailureKind, Sample};
use crate::options::name_in;

pub const RULE: Rule = Rule {
    name: "flink-restarts",
    explanation: Explanation {
        finds: "A restart loop, or the failure that ended the job",
        detects: "Two failures in the last five minutes, three in the last hour, or a job that has failed. It gives the \
            innermost cause of the most frequent failure. Restarts to rescale are not failures.",
        remedies: "Mend the cause: a record that always throws, a service that is down, lost TaskManagers, missing slots or \
            failing checkpoints. A restart strategy only sets the pace of the loop.",
        wrong_when: "The failures came from maintenance that is over. Flink keeps only the last 16 by default.",
    },
    check,
};

/// Those of the last hour, if they make a loop or the last of them ended the job.
pub(super) fn serious(sample: &Sample) -> &[Failure] {
    let within = |minutes: i64| sample.failures.partition_point(|it| sample.now_ms() - it.at_ms <= minutes * 60_000);
    match (within(5), within(60)) {
        (2.., hour) | (_, hour @ 3..) => &sample.failures[..hour],
        _ if sample.state == "FAILED" => &sample.failures[..sample.failures.len().min(1)],
        _ => &[],
    }
}

/// Critical while the loop goes on.
pub(super) fn severity(sample: &Sample, failures: &[Failure]) -> Severity {
    let [latest, .., oldest] = failures else { return Severity::Critical };
    let gap_ms = (latest.at_ms - oldest.at_ms) / (failures.len() as i64 - 1);
    let goes_on = sample.now_ms() - latest.at_ms <= 3 * gap_ms.max(20_000) || sample.state != "RUNNING";
    if goes_on && sample.state != "FINISHED" { Severity::Critical } else { Severity::Warning }
}

fn check(cx: &Context<'_>) -> Vec<Found> {
    let (sample, failures) = (cx.sample, serious(cx.sample));
    let alike = |one: &Failure| failures.iter().filter(|it| (it.kind, it.vertex) == (one.kind, one.vertex)).count();
    let Some(usual) = failures.iter().rev().max_by_key(|it| alike(it)) else { return Vec::new() };
    if failures.len() == 1 && super::memory::is_about_memory(usual.kind) {
        return Vec::new();
    }
    let place = usual.vertex.map(|at| format!(" in {}", cx.name(at))).unwrap_or_default();
    let summary = match failures {
        [.., oldest] if failures.len() > 1 => format!(
            "The job failed {} times in {}{}. The usual cause{place}: {}",
            failures.len(),
            duration(sample.now_ms().saturating_sub(oldest.at_ms).max(0) as u64),
            if sample.state == "FAILED" { " and gave up" } else { ", and restarted each time" },
            usual.message
        ),
        _ => format!("The job failed{place}: {}", usual.message),
    };
    let mut notes = Vec::new();
    let oldest_ms = failures.last().map_or(0, |it| it.at_ms);
    match &sample.checkpointing {
        _ if sample.batch || failures.len() == 1 => {}
        None => notes.push("Checkpointing is off, so each restart loses all state.".to_owned()),
        Some(settings) if settings.completed().all(|it| it.started_ms < oldest_ms) => {
            notes.push(
                "No checkpoint has completed since the first of them, so each attempt reads the same records again."
                    .to_owned(),
            );
        }
        Some(_) => {}
    }
    let evidence = vec![
        ("failures", Quantity::Count(failures.len() as u64)),
        ("restarts", Quantity::Count(crate::portrait::restarts(sample))),
        ("error", Quantity::Word(usual.message.clone())),
    ];
    let finding = cx.finding(severity(sample, failures), usual.vertex.as_slice(), summary);
    vec![Found::new(Finding { notes, evidence, fixes: vec![fix(cx, usual.kind)], ..finding }, usual.vertex)]
}

fn fix(cx: &Context<'_>, kind: FailureKind) -> Fix {
    let fix = match kind {
        FailureKind::LostManager => Fix::data(
            "A TaskManager went away. Its log and its container's exit status say whether it was killed for memory, \
             evicted, or paused past the heartbeat's time-out.",
        ),
        FailureKind::NoSlots => Fix::config(format!(
            "The job needs {}. Add TaskManagers, or lower its parallelism.",
            counted(cx.sample.slots(&cx.sample.parallelism()).into(), "slot")
        )),
        FailureKind::StateInJobManager => Fix::config(format!(
            "Checkpoints go to the JobManager's memory, which takes 5 MiB for each subtask. Set {} to a folder that every \
             TaskManager can reach.",
            name_in("execution.checkpointing.dir", cx.sample.release())
        )),
        FailureKind::Checkpoints => Fix::config(
            "Failed checkpoints restart the job. Mend their cause; execution.checkpointing.tolerable-failed-checkpoints \
             only buys time.",
        ),
        kind if super::memory::is_about_memory(kind) => Fix::config("Give the job the memory that flink-memory names."),
        _ => Fix::code(
            "Mend the cause. If one record always throws, catch the error and send that record to a side output. If a \
             service is down, retry inside the operator.",
        ),
    };
    fix.keeps_state(
        "Start from the last retained checkpoint or savepoint, since a failing job may not complete a new one.",
    )
}
