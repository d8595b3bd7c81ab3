//! The remedies for a hot key, each for the operators whose results it leaves as they are.

use longpole_model::Fix;

use super::state;
use crate::context::Context;

/// The engine tests compile and run this very file.
const BUCKETS: &str = include_str!("../../data/HotKeyBuckets.java");
const USE_OF_BUCKETS: &str = "events.map(new HotKeyBuckets<>(Event::key), Types.TUPLE(events.getType(), Types.INT))
    .keyBy(it -> Tuple2.of(it.f0.key(), it.f1), Types.TUPLE(KEY_TYPE, Types.INT))
    .window(WINDOW).aggregate(PARTIAL).uid(\"partial\")
    .keyBy(Partial::key)
    .window(TUMBLING_BY_THE_SLIDE).reduce(MERGE).uid(\"merge\");";
const NEW_KEY: &str = "State is stored by key, so a new key cannot read it. Stop with --drain, which closes the open \
    windows, and start from that savepoint's offsets with --allowNonRestoredState; or rewrite the savepoint with the \
    State Processor API. Windows that span the change are emitted in two parts.";

pub(crate) fn fixes(cx: &Context<'_>, at: usize) -> Vec<Fix> {
    let traits = cx.vertex(at).traits;
    // Several inputs may as well be a union.
    let may_join = cx.vertex(at).inputs.len() > 1 && !traits.window;
    match traits.sql {
        true if traits.join => vec![sql_join()],
        true => sql_aggregate(cx, at),
        false if traits.join => vec![broadcast_state()],
        false if may_join => vec![broadcast_state(), pre_aggregate()],
        false => vec![pre_aggregate(), buckets()],
    }
}

fn pre_aggregate() -> Fix {
    Fix::code(
        "Pre-aggregate locally: before the keyBy, combine each key's records in a chained operator, and flush on a \
         timer, before each watermark and before each checkpoint. If the operator needs no state by key, use \
         rebalance() in place of the keyBy.",
    )
    .risk("Only for results that can be merged in any order, such as counts, sums and maxima.")
    .keeps_state(
        "The key stays the same. Keep the keyed operator's uid() and state types, stop with a savepoint and start \
         from it.",
    )
}

fn buckets() -> Fix {
    let class = BUCKETS.lines().filter(|line| !line.is_empty() && !line.starts_with("import "));
    Fix::code(
        "Or spread each key over buckets for as long as it is hot, aggregate by key and bucket, and merge by key. \
         Keys that are not hot stay in one bucket.",
    )
    .snippet(format!("{USE_OF_BUCKETS}\n{}", class.collect::<Vec<_>>().join("\n")))
    .risk(
        "Only for mergeable results in event-time windows without allowed lateness; a key's records lose their order.",
    )
    .breaks_state(NEW_KEY)
}

fn broadcast_state() -> Fix {
    Fix::code("If one side is small, keep it in broadcast state, so that the large side needs no keyBy.")
        .snippet("large.rebalance().connect(small.broadcast(descriptor)).process(new BroadcastProcessFunction<>() { ... })")
        .risk("Every subtask holds the small side on its heap, and there are no timers or keyed state.")
        .breaks_state("Keyed state does not become broadcast state. Give the operator a new uid(), start with --allowNonRestoredState, and read the small side again from its start.")
}

fn sql_join() -> Fix {
    Fix::new(
        longpole_model::FixKind::Sql,
        "If the hot key is NULL or a placeholder, pass those rows around the join with UNION ALL. If one side is a small \
         table, use a cached lookup join (FOR SYSTEM_TIME AS OF), which needs no exchange by key.",
    )
    .risk("A lookup join does not update earlier results when the table changes.")
    .breaks_state(state::NEW_PLAN)
}

fn sql_aggregate(cx: &Context<'_>, at: usize) -> Vec<Fix> {
    let traits = cx.vertex(at).traits;
    let mini_batch =
        Fix::config("Turn on mini-batches, with which Flink aggregates each key locally before the exchange.")
            .set("table.exec.mini-batch.enabled", true)
            .set("table.exec.mini-batch.allow-latency", "1 s")
            .set("table.exec.mini-batch.size", 5000)
            .risk("Results come up to a second later, and with fewer updates on the way to the same values.")
            .breaks_state(state::NEW_PLAN);
    let split = Fix::config(
        "Split each DISTINCT aggregate over buckets of its values, since local aggregation barely shrinks it.",
    )
    .set("table.optimizer.distinct-agg.split.enabled", true)
    .risk("It does not apply to a query with a user-defined aggregate.")
    .breaks_state(state::NEW_PLAN);
    let two_levels = Fix::new(
        longpole_model::FixKind::Sql,
        "Aggregate in two levels: first by the key and MOD(HASH_CODE(another column), 64), then by the key. If the hot \
         key is NULL or a placeholder that no reader wants, filter it out.",
    )
    .risk("Only for results that can be merged, such as counts, sums, maxima and top N.")
    .breaks_state(state::NEW_PLAN);
    let fitting = [traits.group_aggregate.then_some(mini_batch), traits.distinct.then_some(split), Some(two_levels)];
    // None of them may be applied unseen, since the job would not start from its savepoint.
    fitting.into_iter().flatten().map(Fix::optional).collect()
}
