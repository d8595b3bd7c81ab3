use longpole_model::units::MIB;

use super::prelude::*;
use crate::demand::BACKPRESSURED;

pub const RULE: Rule = Rule {
    name: "flink-overprovisioned",
    explanation: Explanation {
        finds: "Slots that the job holds and does not need",
        detects: "A streaming job with at least four slots and no backpressure, half of which would carry twice its load. The \
            load is that of the last ten seconds or the mean since the start, whichever is higher. An operator keeps one \
            subtask for each 256 MiB of its state. It is a warning from six spare slots.",
        remedies: "Lower the parallelism, and remove the TaskManagers that this frees.",
        wrong_when: "The job is sized for a peak of more than twice its mean, for catching up after an outage, or for memory \
            that is not state. `longpole predict --input-scale` shows what a peak would need.",
    },
    check,
};

const LEAST_SLOTS: u32 = 4;
const HEADROOM: f64 = 2.0;
const STATE_A_SUBTASK: u64 = 256 * MIB;

fn check(cx: &Context<'_>) -> Vec<Found> {
    Vec::from_iter(cx.flow.as_ref().ok().and_then(|flow| found(cx, flow)))
}

fn found(cx: &Context<'_>, flow: &Flow<'_>) -> Option<Found> {
    let sample = cx.sample;
    let is_calm =
        flow.culprits.is_empty() && flow.vertices().all(|at| flow.of_vertex(at).backpressured() < BACKPRESSURED);
    // A job that reads nothing may be waiting for its input to start.
    let reads = flow.sources().any(|at| flow.of_vertex(at).read() > Some(0.0));
    if sample.batch || !is_calm || !reads || !super::restarts::serious(sample).is_empty() {
        return None;
    }
    let needed = |at: usize| {
        let (own, now) = (flow.of_vertex(at), cx.vertex(at).parallelism);
        let mean: f64 = own.subtasks.iter().filter_map(|subtask| subtask.mean_busy).sum();
        let state = sample.checkpointing.as_ref().and_then(|it| it.state_of(at)).unwrap_or(0);
        let for_load = own.work().map_or(now, |work| flow.subtasks_for(at, HEADROOM * work.max(mean)));
        for_load.max(state.div_ceil(STATE_A_SUBTASK).min(now.into()) as u32).min(now)
    };
    let wanted = flow.keep_forward_edges(flow.vertices().map(needed).collect());
    let (held, slots) = (sample.slots(&sample.parallelism()), sample.slots(&wanted));
    if held < LEAST_SLOTS || 2 * slots > held {
        return None;
    }
    let mut wide: Vec<_> = flow.vertices().filter(|&at| wanted[at] < cx.vertex(at).parallelism).collect();
    wide.sort_by_key(|&at| std::cmp::Reverse(cx.vertex(at).parallelism));
    let busiest = wide.iter().filter_map(|&at| flow.of_vertex(at).busiest()).fold(0.0, f64::max);
    let read: f64 = flow.sources().filter_map(|at| flow.of_vertex(at).read()).sum();
    let summary = format!(
        "The job holds {held} slots, and {slots} would carry twice its {}. No subtask of {} is more than {} busy.",
        rate(read),
        cx.names(&wide),
        percent(busiest)
    );
    // What a peak needs is not in the counters, so this is never applied unseen.
    let peak = |fix: Fix| Fix {
        optional: true,
        risk: fix.risk.clone().or(Some("A peak of more than twice this load would lag.".to_owned())),
        ..fix
    };
    let fixes = scaling::fixes(cx, flow, &wanted, "Lower the parallelism").into_iter().map(peak).collect();
    let evidence = vec![
        ("slots", Quantity::Count(held.into())),
        ("slots_needed", Quantity::Count(slots.into())),
        ("busy_share", Quantity::Ratio(busiest)),
    ];
    let severity = if held - slots >= 6 { Severity::Warning } else { Severity::Info };
    Some(Found::new(Finding { evidence, fixes, ..cx.finding(severity, &wide, summary) }, None).advising(&wanted))
}
