use super::prelude::*;
use crate::advice::hot_keys;
use crate::demand::SATURATED;
use crate::spread::Dealer;

pub const RULE: Rule = Rule {
    name: "flink-key-skew",
    explanation: Explanation {
        finds: "A hot key, which more subtasks cannot split",
        detects: "A subtask behind a keyBy that gets at least 1.6 times the records of the others, after allowing for its key \
            groups, and that is at least 60% busy. The Kubernetes autoscaler scales on the busiest subtask, so it adds \
            subtasks that the key never reaches.",
        remedies: "Pre-aggregate before the exchange, or spread the key over buckets while it is hot and merge afterwards. In \
            SQL, turn on mini-batches and split DISTINCT aggregates. For a join with a small side, use broadcast state.",
        wrong_when: "Flink never shows keys, so several warm keys on one subtask look like one hot key; those a higher \
            parallelism may part. A key that is hot for only a moment can fill the ten seconds that were measured.",
    },
    check,
};

fn check(cx: &Context<'_>) -> Vec<Found> {
    let Ok(flow) = &cx.flow else { return Vec::new() };
    flow.vertices().filter_map(|at| found(cx, flow, at)).collect()
}

fn found(cx: &Context<'_>, flow: &Flow<'_>, at: usize) -> Option<Found> {
    let spread = &flow.spreads[at];
    let (Dealer::Keys { vertex: keyed, .. } | Dealer::Partitioner { vertex: keyed }) = spread.dealer else {
        return None;
    };
    let (hot, severity) = (spread.hot_share()?, cx.strain(flow, at)?);
    let (own, subtasks) = (flow.of_vertex(at), cx.vertex(at).parallelism);
    let busy = own.subtasks[spread.heaviest].busy?;
    let others = (own.work()? - busy) / f64::from(subtasks - 1);
    let summary = format!(
        "{} has a hot key: subtask {} of {subtasks} gets {} of the records and is busy {} of the time, the others {}.",
        cx.name(at),
        spread.heaviest,
        percent(spread.heaviest_share()?),
        percent(busy),
        percent(others),
    );
    let mut notes = Vec::from_iter((!cx.sample.batch).then(|| scaling::shortfall(cx, flow, at)));
    let is_known = !flow.demands[at].is_lower_bound && !cx.sample.batch;
    let scaling_helps = is_known && flow.load_at(at, cx.advised[at]) < Some(SATURATED) && cx.advised[at] > subtasks;
    if !scaling_helps {
        notes.push(format!(
            "One key has about {} of the records and always goes to one subtask, so neither a higher parallelism nor \
             the autoscaler can clear this.",
            percent(hot)
        ));
    }
    if keyed != at {
        notes.push(format!("The key is that of {}, which forwards to it.", cx.name(keyed)));
    }
    let empty = spread.shares.iter().filter(|&&share| share == 0.0).count();
    if empty > 0 {
        notes.push(format!(
            "{} got no record, so there may be too few distinct keys.",
            counted(empty as u64, "subtask")
        ));
    }
    let mut fixes = match keyed == at {
        true => hot_keys::fixes(cx, at),
        false => vec![state::reshaping(
            cx,
            Fix::code("Call rebalance() before it, since it keeps no state by key.")
                .risk("A key's records lose their order."),
        )],
    };
    match scaling_helps {
        true => drop(fixes.splice(
            ..0,
            scaling::fixes(
                cx,
                flow,
                &cx.advised,
                "The key fits one subtask if it shares it with fewer others, so raise the parallelism",
            ),
        )),
        false => fixes.extend(
            scaling::fixes(cx, flow, &cx.advised, "Once the key is spread, the demand also needs a higher parallelism")
                .into_iter()
                .take(1)
                .map(Fix::optional),
        ),
    }
    let mut evidence = vec![
        ("hot_subtask", Quantity::Count(spread.heaviest as u64)),
        ("hot_subtask_share", Quantity::Ratio(spread.heaviest_share()?)),
        ("hot_key_share", Quantity::Ratio(hot)),
    ];
    evidence.extend(scaling::evidence(cx, flow, at, &cx.advised));
    let finding = Finding { notes, evidence, fixes, ..cx.finding(severity, &[at], summary) };
    Some(
        Found::new(finding, Some(at))
            .advising(&cx.advised)
            .explaining("flink-bottleneck", [at])
            .leading(&["flink-slow-checkpoints"]),
    )
}
