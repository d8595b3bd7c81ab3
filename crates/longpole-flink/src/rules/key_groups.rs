use super::prelude::*;
use crate::spread::{Dealer, UNEVEN_GROUPS, key_groups_of};

pub const RULE: Rule = Rule {
    name: "flink-key-groups",
    explanation: Explanation {
        finds: "Key groups that do not divide over the subtasks",
        detects: "A keyed operator whose maxParallelism, which is its number of key groups, gives some subtasks at least 10% \
            more than an even share, and whose records follow those shares. Parallelism 3 with 4 key groups splits even \
            keys 2:1:1, which looks like a hot key.",
        remedies: "Choose a parallelism that divides maxParallelism; saved state survives that. A maxParallelism with many \
            divisors, such as 720, ends the problem, but no savepoint survives the change.",
        wrong_when: "A warm key happens to lie on the subtask that has the extra key group.",
    },
    check,
};

/// It divides by every parallelism up to 6, and by many more.
const MANY_DIVISORS: u32 = 720;

fn check(cx: &Context<'_>) -> Vec<Found> {
    let Ok(flow) = &cx.flow else { return Vec::new() };
    flow.vertices().filter_map(|at| found(cx, flow, at)).collect()
}

fn found(cx: &Context<'_>, flow: &Flow<'_>, at: usize) -> Option<Found> {
    let (spread, subtasks) = (&flow.spreads[at], cx.vertex(at).parallelism);
    let Dealer::Keys { groups, .. } = spread.dealer else { return None };
    if !spread.has_uneven_groups() {
        return None;
    }
    let excess = spread.fair_share * f64::from(subtasks);
    let is_wasteful = excess >= 1.3 && flow.of_vertex(at).busiest() >= Some(0.2) && !cx.sample.batch;
    let strain = cx.strain(flow, at).or(is_wasteful.then_some(Severity::Info))?;
    // If an even spread would not do either, the cause is another.
    let is_the_cause = spread.hot_share().is_none() && flow.work(at)? < f64::from(subtasks);
    let most = key_groups_of(spread.heaviest as u32, subtasks, groups);
    let summary = format!(
        "{} has {groups} key groups for {subtasks} subtasks, so some have {most} and others {}. Subtask {} gets {} of \
         the records, where an even share is {}.",
        cx.name(at),
        groups / subtasks,
        spread.heaviest,
        percent(spread.heaviest_share()?),
        percent(1.0 / f64::from(subtasks)),
    );
    let mut wanted = cx.advised.clone();
    let is_even = |&count: &u32| spread.even_share(count) * f64::from(count) < UNEVEN_GROUPS;
    wanted[at] = (wanted[at]..=groups).find(is_even)?;
    let wanted = flow.keep_forward_edges(wanted);
    let mut fixes = scaling::fixes(cx, flow, &wanted, "Choose a parallelism that spreads the key groups evenly");
    if strain == Severity::Info || !is_the_cause {
        fixes = fixes.into_iter().take(1).map(Fix::optional).collect();
    }
    let better = (MANY_DIVISORS.max(4 * subtasks)).next_multiple_of(subtasks).min(1 << 15);
    fixes.push(
        Fix::config(format!(
            "Or keep {subtasks} subtasks and give the job {better} key groups, unless its code sets them."
        ))
        .set("pipeline.max-parallelism", better)
        .optional()
        .breaks_state(state::NEW_KEY_GROUPS),
    );
    let mut notes = Vec::from_iter((strain > Severity::Info).then(|| scaling::shortfall(cx, flow, at)));
    notes.extend(
        spread.hot_share().is_none().then(|| "No key is hot: the key groups explain the difference.".to_owned()),
    );
    let mut evidence = vec![
        ("max_parallelism", Quantity::Count(groups.into())),
        ("heaviest_key_group_share", Quantity::Ratio(spread.fair_share)),
        ("heaviest_record_share", Quantity::Ratio(spread.heaviest_share()?)),
    ];
    evidence.extend(scaling::evidence(cx, flow, at, &wanted));
    let severity = if is_the_cause { strain } else { strain.min(Severity::Warning) };
    let found = Found::new(Finding { notes, evidence, fixes, ..cx.finding(severity, &[at], summary) }, Some(at));
    Some(found.advising(&wanted).explaining("flink-bottleneck", is_the_cause.then_some(at)).leading(if is_the_cause {
        &["flink-slow-checkpoints"]
    } else {
        &[]
    }))
}
