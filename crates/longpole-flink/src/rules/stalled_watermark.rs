use longpole_model::Timestamp;
use longpole_model::dataflow::Basis;

use super::prelude::*;
use crate::demand::BACKPRESSURED;
use crate::job::{Sample, Vertex};

pub const RULE: Rule = Rule {
    name: "flink-stalled-watermark",
    explanation: Explanation {
        finds: "A watermark held back by an idle partition or subtask",
        detects: "An operator that reads records while its watermark stands still, or has never had one, where a source \
            subtask or partition upstream is idle. Either the operator works in event time, or other subtasks of that \
            source are sending watermarks. Windows and timers then never fire, and their state grows.",
        remedies: "Let the source mark idle partitions, with withIdleness() or table.exec.source.idle-timeout, and give it no \
            more subtasks than it has partitions.",
        wrong_when: "The job has an idleness time-out that has not passed yet, or its partitions are quiet for longer than \
            the ten seconds that were measured. An ended job reports no watermarks.",
    },
    check,
};

/// A watermark that is less far behind the newest may only be between two records.
const BEHIND_MS: Timestamp = 15_000;

fn check(cx: &Context<'_>) -> Vec<Found> {
    let flow = cx.flow.as_ref().ok().filter(|flow| flow.load.basis == Basis::Samples);
    let (Some(flow), Some(earlier)) = (flow, cx.earlier) else { return Vec::new() };
    let stands = |&at: &usize| {
        let now = watermark(cx.vertex(at));
        now.is_some_and(|now| now < Timestamp::MAX)
            && now == watermark(&earlier.vertices[at])
            && flow.of_vertex(at).read() > Some(0.0)
    };
    let stalled: Vec<_> = flow.vertices().filter(stands).map(|at| (at, flow.upstream(at))).collect();
    let of_source = |source: usize| {
        let fed = stalled.iter().filter(|(_, upstream)| upstream.contains(&source)).map(|(at, _)| *at);
        found(cx, flow, earlier, source, &fed.collect::<Vec<_>>())
    };
    flow.sources().filter_map(of_source).collect()
}

fn watermark(vertex: &Vertex) -> Option<Timestamp> {
    vertex.subtasks.iter().filter_map(|subtask| subtask.watermark).min()
}

fn found(cx: &Context<'_>, flow: &Flow<'_>, earlier: &Sample, source: usize, stalled: &[usize]) -> Option<Found> {
    let (vertex, before, own) = (cx.vertex(source), &earlier.vertices[source], flow.of_vertex(source));
    // A backpressured source reads in fits and starts, so silence proves nothing.
    if own.subtasks.is_empty() || own.backpressured() >= BACKPRESSURED {
        return None;
    }
    let at = stalled.iter().copied().find(|&at| cx.vertex(at).traits.event_time).or(stalled.first().copied())?;
    let held = watermark(cx.vertex(at))?;
    let advances = |it: usize| cx.vertex(it).newest_watermark > earlier.vertices[it].newest_watermark;
    let is_used = cx.vertex(at).traits.event_time || advances(source);
    let newest = flow.upstream(at).into_iter().filter_map(|it| cx.vertex(it).newest_watermark).max();
    let behind_ms = newest.filter(|_| held > Timestamp::MIN).map(|newest| newest.saturating_sub(held));
    let is_idle = |index: &usize| own.subtasks[*index].read == Some(0.0) && vertex.subtasks[*index].running;
    let idle_subtasks = (0..own.subtasks.len()).filter(is_idle).count();
    let idle_partitions: Vec<_> = vertex
        .offsets
        .iter()
        .filter(|(name, at)| before.offsets.get(*name) == Some(at))
        .map(|it| it.0.as_str())
        .collect();
    // Where the idle partition shares its subtask with busy ones, no newer watermark is ever sent.
    let is_near = behind_ms.is_some_and(|ms| ms < BEHIND_MS) && (advances(source) || idle_partitions.is_empty());
    let never_sent = vertex.newest_watermark.is_none() && held == Timestamp::MIN;
    let has_idle = idle_subtasks > 0 || !idle_partitions.is_empty();
    if !is_used || is_near || !(has_idle || never_sent) {
        return None;
    }
    let state = match behind_ms {
        _ if held == Timestamp::MIN => "has never had a watermark".to_owned(),
        Some(ms @ BEHIND_MS..) => format!("has a watermark that stands {} behind the newest", duration(ms as u64)),
        _ => "has a watermark that stands still".to_owned(),
    };
    let cause = match (idle_partitions.first(), idle_subtasks) {
        (Some(first), _) => {
            format!("has {} with no new record, such as {first}", counted(idle_partitions.len() as u64, "partition"))
        }
        (None, 0) => "sends none, either for want of a watermark strategy or because a split is idle".to_owned(),
        (None, idle) => format!("has {} with nothing to read", counted(idle as u64, "subtask")),
    };
    let summary =
        format!("{} reads records but {state}, so event time does not move. {} {cause}.", cx.name(at), cx.name(source));
    let late = "Records that an idle partition sends later can be behind the watermark, and windows drop those. Choose a time \
        longer than a live partition's longest silence.";
    let idleness = match cx.sample.is_sql() {
        true => Fix::config("Let the watermark pass partitions that are idle.")
            .set("table.exec.source.idle-timeout", "1 min")
            .optional(),
        false => Fix::code("Let the watermark pass partitions that are idle, in the strategy given to fromSource().")
            .snippet("strategy.withIdleness(Duration.ofMinutes(1))"),
    };
    let mut fixes = vec![idleness.risk(late).keeps_state(state::RESTART)];
    if let Some(partitions) = vertex.partitions().filter(|&partitions| partitions < vertex.parallelism) {
        let text = format!("Give the source {}, one for each partition.", counted(partitions.into(), "subtask"));
        fixes.insert(0, Fix::code(text).keeps_state(state::NEW_OPERATORS));
    }
    let evidence = vec![
        ("watermark_behind_ms", behind_ms.map_or(Quantity::Unknown, |ms| Quantity::Milliseconds(ms.max(0) as u64))),
        ("idle_subtasks", Quantity::Count(idle_subtasks as u64)),
        ("idle_partitions", Quantity::Words(idle_partitions.iter().take(20).map(|&name| name.to_owned()).collect())),
    ];
    let severity = if cx.vertex(at).traits.event_time { Severity::Critical } else { Severity::Warning };
    let finding = Finding { evidence, fixes, ..cx.finding(severity, &[source, at], summary) };
    Some(Found::new(finding, Some(at)).explaining("flink-state-growth", stalled.iter().copied()))
}
