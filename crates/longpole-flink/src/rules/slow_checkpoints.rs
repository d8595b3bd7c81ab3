use longpole_model::stats::median;

use super::prelude::*;
use crate::job::{Backend, Checkpoint, Checkpointing, Exchange, MIN_AGE_MS, Outcome, Phases};

pub const RULE: Rule = Rule {
    name: "flink-slow-checkpoints",
    explanation: Explanation {
        finds: "Checkpoints slowed by backpressure or by state",
        detects: "Recent checkpoints that take at least two seconds and half of their interval or time-out, or that expire or \
            fail. Time before a barrier arrives and while barriers align is backpressure; time in the synchronous and \
            asynchronous parts of a snapshot is state. Flink's exceptions do not list expiries that it tolerates.",
        remedies: "Under backpressure, clear the bottleneck, and turn on unaligned checkpoints or buffer debloating. For state, \
            use RocksDB with incremental checkpoints, and leave a pause between checkpoints.",
        wrong_when: "The first checkpoints after a restore are slow only once. Slow storage looks like large state.",
    },
    check,
};

const NOTICEABLE_MS: u64 = 2000;
const RECENT: usize = 3;
/// A phase that takes this share of a checkpoint is its cause.
const CAUSE_SHARE: f64 = 0.4;

fn check(cx: &Context<'_>) -> Vec<Found> {
    let settings = cx.sample.checkpointing.as_ref().filter(|_| cx.sample.duration_ms >= MIN_AGE_MS);
    Vec::from_iter(settings.and_then(|settings| found(cx, settings)))
}

fn found(cx: &Context<'_>, settings: &Checkpointing) -> Option<Found> {
    let is_over = |it: &&Checkpoint| matches!(it.outcome, Outcome::Completed | Outcome::Expired | Outcome::Failed);
    let recent: Vec<_> = settings.history.iter().rev().filter(is_over).take(RECENT).collect();
    let count_of = |outcome| recent.iter().filter(|it| it.outcome == outcome).count();
    let (expired, failed) = (count_of(Outcome::Expired), count_of(Outcome::Failed));
    let is_failing = expired + failed >= 2 || recent.first().is_some_and(|it| it.outcome == Outcome::Expired);
    // One that an ending or a restart cut short also took at least that long.
    let open = settings.history.last().filter(|it| !is_over(it));
    let typical_ms =
        median(recent.iter().take(if recent.len() == 2 { 1 } else { RECENT }).map(|it| it.duration_ms as f64))
            .unwrap_or(0.0) as u64;
    let limit_ms = settings.interval_ms.min(settings.timeout_ms / 2).max(NOTICEABLE_MS);
    let open = open.filter(|it| it.duration_ms > typical_ms.max(2 * limit_ms));
    let took_ms = open.map_or(typical_ms, |it| it.duration_ms);
    let severity = match took_ms {
        _ if is_failing => Severity::Critical,
        _ if took_ms >= limit_ms => Severity::Warning,
        _ if took_ms >= (limit_ms / 2).max(NOTICEABLE_MS) => Severity::Info,
        _ => return None,
    };
    let what = match open {
        _ if expired > 0 && is_failing => {
            format!(
                "{expired} of the last {} checkpoints expired after {}",
                recent.len(),
                duration(settings.timeout_ms)
            )
        }
        _ if is_failing => format!("{failed} of the last {} checkpoints failed", recent.len()),
        Some(open) => format!("Checkpoint {} had not completed after {}", open.id, duration(took_ms)),
        None => format!("Checkpoints take {} at an interval of {}", duration(took_ms), duration(settings.interval_ms)),
    };
    let mut examples =
        recent.iter().copied().chain(open).filter(|it| it.duration_ms >= took_ms / 2 && !it.parts.is_empty());
    let example = examples.next();
    let longest = |amount: fn(&Phases) -> u64| {
        let phases = example?.parts.iter().filter_map(|(&at, part)| Some((at, part.phases?)));
        let is_cause = |(_, it): &(usize, Phases)| {
            amount(it) as f64 >= CAUSE_SHARE * example.map_or(0, |it| it.duration_ms) as f64
        };
        phases.filter(is_cause).min_by_key(|(_, phases)| std::cmp::Reverse(amount(phases)))
    };
    let flow = cx.flow.as_ref().ok();
    let culprit = flow.and_then(|flow| flow.culprits.first().copied());
    let waiting = longest(|it| it.start_delay_ms + it.alignment_ms);
    let unanswered = example.and_then(|it| it.parts.iter().find(|(_, part)| part.unfinished)).map(|(&at, _)| at);
    // An operator that is stuck in a snapshot is also busy, and reads next to nothing.
    let is_queueing = |&at: &usize| flow.is_some_and(|flow| flow.of_vertex(at).read() > Some(0.0));
    let mut evidence = vec![
        ("checkpoint_ms", Quantity::Milliseconds(took_ms)),
        ("interval_ms", Quantity::Milliseconds(settings.interval_ms)),
        ("expired", Quantity::Count(expired as u64)),
    ];
    let found = if let Some((at, phases)) = longest(|it| it.sync_ms + it.async_ms) {
        evidence.extend(phase_evidence("state", Some(phases)));
        by_state(cx, settings, severity, &what, at, phases, took_ms)
    } else if let Some(at) = culprit.filter(is_queueing).filter(|_| failed < 2).or(waiting.map(|(at, _)| at)) {
        evidence.extend(phase_evidence("backpressure", waiting.map(|(_, phases)| phases)));
        let summary =
            format!("{what}, because of backpressure: barriers queue behind the records for {}.", cx.name(at));
        Found::new(
            Finding { fixes: against_backpressure(cx, settings, at), ..cx.finding(severity, &[at], summary) },
            Some(at),
        )
    } else {
        evidence.push(("cause", Quantity::Unknown));
        let silent = unanswered.map(|at| format!(" {} had not answered.", cx.name(at))).unwrap_or_default();
        let summary = format!("{what}. Flink's statistics show neither backpressure nor a slow snapshot.{silent}");
        let text = "Look in the JobManager's log for the checkpoint's number, and check that the checkpoint storage can be written.";
        let fixes = vec![Fix::data(text).keeps_state("Nothing in the job changes.")];
        Found::new(Finding { fixes, ..cx.finding(severity, unanswered.as_slice(), summary) }, unanswered)
    };
    let restarts = cx.sample.failures.first().is_some_and(|it| it.kind == crate::job::FailureKind::Checkpoints);
    Some(Found { finding: Finding { evidence, ..found.finding }, ..found }.leading(if restarts {
        &["flink-restarts"]
    } else {
        &[]
    }))
}

fn phase_evidence(cause: &str, phases: Option<Phases>) -> [(&'static str, Quantity); 5] {
    let ms = |amount: fn(Phases) -> u64| phases.map_or(Quantity::Unknown, |it| Quantity::Milliseconds(amount(it)));
    [
        ("cause", Quantity::Word(cause.to_owned())),
        ("start_delay_ms", ms(|it| it.start_delay_ms)),
        ("alignment_ms", ms(|it| it.alignment_ms)),
        ("sync_ms", ms(|it| it.sync_ms)),
        ("async_ms", ms(|it| it.async_ms)),
    ]
}

fn against_backpressure(cx: &Context<'_>, settings: &Checkpointing, at: usize) -> Vec<Fix> {
    const DEBLOAT: &str = "taskmanager.network.memory.buffer-debloat.enabled";
    let has_partitioner = cx.sample.vertices.iter().any(|vertex| vertex.reads_by(Exchange::Custom));
    // Flink keeps barriers aligned on forward, rescale and broadcast edges.
    let is_shuffled = [Exchange::Hash, Exchange::Rebalance].into_iter().any(|it| cx.vertex(at).reads_by(it));
    let may_overtake =
        is_shuffled && !settings.unaligned && settings.exactly_once && settings.concurrent <= 1 && !has_partitioner;
    let unaligned = Fix::config("Turn on unaligned checkpoints, whose barriers overtake the queued records.")
        .set("execution.checkpointing.unaligned.enabled", true)
        .risk("The queued records are stored too, so checkpoints are larger. The backpressure itself stays.")
        .keeps_state(state::RESTART);
    let debloat =
        Fix::config("Turn on buffer debloating in the TaskManagers, so that only about a second of records queues.")
            .set(DEBLOAT, true)
            .keeps_state(state::RESTART);
    let cause = Fix::code("Make that operator faster, or give it more subtasks; a barrier cannot overtake a record that is being processed.")
        .keeps_state(state::RESTART);
    let fixes: Vec<_> = [may_overtake.then_some(unaligned), (!cx.sample.is_on(DEBLOAT)).then_some(debloat)]
        .into_iter()
        .flatten()
        .collect();
    if fixes.is_empty() { vec![cause] } else { fixes }
}

fn by_state(
    cx: &Context<'_>,
    settings: &Checkpointing,
    severity: Severity,
    what: &str,
    at: usize,
    phases: Phases,
    took_ms: u64,
) -> Found {
    let blocks = phases.sync_ms > phases.async_ms;
    let size = settings.state_of(at).map(|size| format!(" of {}", bytes(size))).unwrap_or_default();
    let summary = format!(
        "{what}, because of state: the snapshot{size} of {} takes {} while it reads nothing, and {} in the background.",
        cx.name(at),
        duration(phases.sync_ms),
        duration(phases.async_ms),
    );
    let mut fixes = Vec::new();
    if blocks {
        let text = "Do less in the synchronous part: move large operator state to keyed state, and keep slow calls and \
            large flushes out of snapshotState().";
        fixes.push(Fix::code(text).breaks_state(
            "Operator state that becomes keyed state must be moved with the State Processor API. Any other change here \
             restores from a savepoint.",
        ));
    }
    let is_incremental =
        settings.completed().any(|it| it.incremental) || cx.sample.is_on("execution.checkpointing.incremental");
    // RocksDB holds only keyed state, and shortens only the upload.
    let is_sure = !blocks
        && cx.vertex(at).reads_by(Exchange::Hash)
        && cx.flow.as_ref().is_ok_and(|flow| flow.of_vertex(at).busiest() < Some(0.3));
    match settings.backend {
        Backend::Heap => fixes.push(Fix { optional: !is_sure, ..state::rocksdb(cx) }),
        Backend::RocksDb | Backend::ForSt if !is_incremental => fixes.push(
            Fix::config("Turn on incremental checkpoints, unless the job's code does, so that only changed files are uploaded.")
                .set(state::incremental_key(cx), true)
                .keeps_state(state::RESTART),
        ),
        _ => fixes.push(
            Fix::code("Give the operator more subtasks, each of which uploads its own part, or use faster checkpoint storage.")
                .keeps_state(state::RESTART),
        ),
    }
    if settings.min_pause_ms < took_ms && took_ms >= settings.interval_ms {
        let pause = Fix::config("Leave time for records between one checkpoint and the next.")
            .set("execution.checkpointing.min-pause", format!("{} s", (2 * took_ms).div_ceil(1000)))
            .risk("A transactional sink commits less often, and a restart repeats more.");
        fixes.push(pause.optional().keeps_state(state::RESTART));
    }
    let period_ms = settings.interval_ms.max(took_ms + settings.min_pause_ms);
    let is_why_busy = phases.sync_ms as f64 >= CAUSE_SHARE * period_ms as f64;
    Found::new(Finding { fixes, ..cx.finding(severity, &[at], summary) }, Some(at))
        .explaining("flink-bottleneck", is_why_busy.then_some(at))
}
