use super::prelude::*;
use crate::demand::{BACKPRESSURED, SATURATED, is_starved};
use crate::flow::CATCH_UP_SECONDS;
use crate::spread::Dealer;

pub const RULE: Rule = Rule {
    name: "flink-bottleneck",
    explanation: Explanation {
        finds: "The operator that causes backpressure, with the parallelism that clears it",
        detects: "An operator that is busy at least 90% of the time while its inputs are backpressured or lag grows. Flink \
            shows that operator's own backpressure as ok. Its true rate is its records over its busy time. The demand is \
            each source's rate plus the growth of its lag, carried down the graph. An operator that is busy while its \
            TaskManager uses little CPU is waiting on something outside. So is a source with time to spare whose lag is \
            over a minute's reading and 10,000 records, and grows.",
        remedies: "Raise the parallelism of every operator that the demand would overload, all at once. For one that \
            waits, use async I/O, a lookup cache or batched writes.",
        wrong_when: "The ten seconds that were measured are not typical. A source that sleeps in its reader and reports no lag looks busy. More \
            subtasks do not help if the database that they wait for is the limit, or if the machines have no CPU left.",
    },
    check,
};

/// A record that takes this long is seldom computing all the while.
const SLOW_RECORD_MS: f64 = 1.0;

fn check(cx: &Context<'_>) -> Vec<Found> {
    let Ok(flow) = &cx.flow else { return Vec::new() };
    flow.culprits
        .iter()
        .map(|&at| {
            Found::new(finding(cx, flow, at), Some(at)).advising(&cx.advised).leading(&["flink-slow-checkpoints"])
        })
        .collect()
}

fn finding(cx: &Context<'_>, flow: &Flow<'_>, at: usize) -> Finding {
    let (vertex, own) = (cx.vertex(at), flow.of_vertex(at));
    let catch_up_ms = flow.catch_up_ms(&cx.sample.parallelism(), 1.0).filter(|_| !flow.demands[at].is_lower_bound);
    let will_recover =
        catch_up_ms.is_some_and(|ms| ms as f64 <= CATCH_UP_SECONDS * 1000.0) && cx.advised[at] == vertex.parallelism;
    // A source by itself that is always busy may only be waiting for input.
    let may_sleep = vertex.is_source() && vertex.chain.len() == 1 && flow.demands[at].is_lower_bound;
    let severity = if will_recover || may_sleep { Severity::Info } else { cx.severity_of_culprit(flow, at) };
    let is_stuck = own.read() == Some(0.0);
    let summary = format!(
        "{} sets the job's pace: it is busy {} of the time. {}",
        cx.name(at),
        percent(own.busiest().unwrap_or(0.0)),
        if is_stuck { "It read no record at all.".to_owned() } else { scaling::shortfall(cx, flow, at) }
    );
    let waits = flow.waits(at, cx.earlier);
    let mut fixes = scaling::fixes(cx, flow, &cx.advised, "Raise the parallelism");
    if is_stuck {
        let text = "Take a thread dump of its TaskManager to see which call it is in, and give that call a time limit.";
        fixes = vec![Fix::code(text).keeps_state(state::RESTART)];
    }
    fixes.extend(beyond_the_limit(cx, flow, at));
    if waits.unwrap_or(own.busy_ms_per_record() >= Some(SLOW_RECORD_MS)) {
        fixes.extend(against_waiting(cx, at, waits.is_some()));
    }
    if fixes.is_empty() && !will_recover {
        let text = "Find where its time goes, with the flame graph on the operator's page.";
        fixes.push(Fix::config(text).set("rest.flamegraph.enabled", true).optional().keeps_state(state::RESTART));
    }
    let mut notes = notes(cx, flow, at, waits);
    if is_starved(own) {
        notes = vec!["Nothing in the job holds it back, so the limit is in how it fetches.".to_owned()];
        let text = "Look for a rate limit, a broker's quota, small fetch sizes or watermark alignment. Each subtask fetches \
            in one thread, so more subtasks help if that thread is the limit and there are partitions for them.";
        fixes = vec![Fix::code(text).keeps_state(state::RESTART)];
    }
    let mut evidence = scaling::evidence(cx, flow, at, &cx.advised);
    evidence.push(("waits_on_io", waits.map_or(Quantity::Unknown, Quantity::Flag)));
    Finding { notes, evidence, fixes, ..cx.finding(severity, &[at], summary) }
}

fn notes(cx: &Context<'_>, flow: &Flow<'_>, at: usize, waits: Option<bool>) -> Vec<String> {
    let (vertex, own) = (cx.vertex(at), flow.of_vertex(at));
    let mut notes = Vec::new();
    let mut victims = flow.upstream(at);
    victims.retain(|&it| flow.of_vertex(it).backpressured() >= BACKPRESSURED);
    if !victims.is_empty() {
        notes.push(format!("The backpressure on {} comes from it.", cx.names(&victims)));
    }
    if vertex.chain.len() > 1 {
        let way = if vertex.traits.sql {
            "set pipeline.operator-chaining.enabled to false"
        } else {
            "call disableChaining() on each"
        };
        notes.push(format!(
            "It is a chain of {} operators with one busy time, which hides which of them is slow; to see, {way} in a test run.",
            vertex.chain.len()
        ));
    }
    let each = own.busy_ms_per_record().map(|ms| format!(" {ms:.1} ms for each record")).unwrap_or_default();
    notes.extend(
        waits
            .map(|waits| match waits {
                true => format!("It takes{each} but uses little CPU, so it waits on I/O."),
                false => format!("It computes for{each}, so further subtasks need further cores."),
            })
            .filter(|_| !each.is_empty()),
    );
    let full: Vec<_> = (0..own.subtasks.len()).filter(|&it| own.subtasks[it].busy >= Some(SATURATED)).collect();
    let mean = own.work().unwrap_or(0.0) / own.subtasks.len() as f64;
    if let (Some(&first), true) = (full.first(), mean < 0.65 && flow.spreads[at].hot_share().is_none()) {
        let host = vertex.subtasks[first].manager.as_ref().map(|id| format!(" on {id}")).unwrap_or_default();
        notes.push(format!(
            "Subtask {first}{host} is far busier than the mean of {}, so its host is slow or its records cost more.",
            percent(mean)
        ));
    }
    notes
}

fn beyond_the_limit(cx: &Context<'_>, flow: &Flow<'_>, at: usize) -> Option<Fix> {
    let (most, work) = (flow.most_subtasks(at), flow.work(at)?);
    let needed = flow.subtasks_for(at, work);
    if needed > cx.advised[at] {
        let text = format!(
            "It needs {needed} subtasks, but is forwarded to or from an operator that cannot have so many. Put rebalance() \
             between them, and raise only this one."
        );
        return Some(state::reshaping(cx, Fix::code(text).risk("Records no longer keep their order there.")));
    }
    if work < SATURATED * f64::from(most) {
        return None;
    }
    Some(match flow.spreads[at].dealer {
        Dealer::Source { partitions: Some(partitions), .. } if partitions == most => {
            super::source_skew::redistribute(cx)
        }
        _ if most == 1 => state::reshaping(
            cx,
            Fix::code(
                "It cannot have a second subtask. Aggregate by key first, so that it only merges partial results.",
            ),
        ),
        _ => Fix::code(format!(
            "Its maxParallelism of {most} is too low for the demand. Raise it with setMaxParallelism()."
        ))
        .breaks_state(state::NEW_KEY_GROUPS),
    })
}

fn against_waiting(cx: &Context<'_>, at: usize, is_certain: bool) -> Vec<Fix> {
    let vertex = cx.vertex(at);
    let lead = |wish: &str, condition: &str| match is_certain && vertex.chain.len() == 1 {
        true => format!("Wait less: {wish}"),
        false => format!("If {condition}, {wish}"),
    };
    let cache_risk = "A cache gives old values for as long as it keeps them.";
    let calls = if vertex.traits.lookup {
        let text = lead(
            "cache the lookups, with these options on the table, or make them async with a LOOKUP hint.",
            "the lookup join waits",
        );
        let options = "'lookup.cache' = 'PARTIAL',\n'lookup.partial-cache.max-rows' = '100000',\n'lookup.partial-cache.expire-after-write' = '1 min'";
        Some(Fix::new(longpole_model::FixKind::Sql, text).snippet(options).risk(cache_risk).keeps_state(state::RESTART))
    } else if vertex.traits.asynchronous {
        let text = lead(
            "raise the capacity of the async operator, and of its client's pool.",
            "its async calls are at their limit",
        );
        Some(Fix::code(text).risk("The service gets more calls at once.").keeps_state(state::RESTART))
    } else if vertex.traits.sql || (vertex.traits.sink && vertex.chain.len() == 1) {
        None
    } else {
        let text = lead(
            "overlap the calls with async I/O (or raise its capacity), or keep the answers in a lookup cache.",
            "it calls a database or a service",
        );
        let fix = Fix::code(text)
            .snippet("AsyncDataStream.orderedWait(input, new AsyncLookup(), 10, TimeUnit.SECONDS, 100).uid(\"lookup\")")
            .risk(format!("An async function has no keyed state, so move only the call into it. {cache_risk}"));
        Some(fix.keeps_state(state::NEW_OPERATORS))
    };
    let writes = vertex.traits.sink.then(|| {
        let text = lead(
            "write in batches, by the connector's batch size and flush interval.",
            "the sink writes each record by itself",
        );
        Fix::code(text).risk("A sink of your own must flush at each checkpoint.").keeps_state(state::RESTART)
    });
    calls.into_iter().chain(writes).collect()
}
