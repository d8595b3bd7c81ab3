//! What fixes do to saved state, and the move to RocksDB.

use longpole_model::Fix;

use crate::context::Context;
use crate::options::name_in;

pub(crate) const RESTART: &str = "Stop with a savepoint and start from it.";
pub(crate) const NEW_OPERATORS: &str = "Stop with a savepoint and start from it. Each operator that has state needs a \
    uid() first, because a changed graph changes generated ids.";
pub(crate) const NEW_PLAN: &str = "The query gets another plan, whose operators do not match the savepoint. Start it \
    afresh from an earlier offset, beside the old job, and switch over when it has caught up.";
pub(crate) const NEW_KEY_GROUPS: &str = "Flink refuses a savepoint with another maxParallelism. Rewrite the savepoint \
    with the State Processor API, or start afresh from an earlier offset.";

/// For a fix that adds operators or exchanges.
pub(crate) fn reshaping(cx: &Context<'_>, fix: Fix) -> Fix {
    if cx.sample.is_sql() { fix.breaks_state(NEW_PLAN) } else { fix.keeps_state(NEW_OPERATORS) }
}

/// For a fix that gives state a time to live.
pub(crate) fn expiring(fix: Fix) -> Fix {
    fix.risk("A key that returns after that time starts from nothing, which changes results.").breaks_state(
        "Many versions refuse to restore state that was saved without a time to live. Register it under a new name and \
         copy each key as it is read, or rewrite the savepoint with the State Processor API. Clearing by timers needs no migration.",
    )
}

pub(crate) fn incremental_key(cx: &Context<'_>) -> &'static str {
    name_in("execution.checkpointing.incremental", cx.sample.release())
}

pub(crate) fn rocksdb(cx: &Context<'_>) -> Fix {
    Fix::config("Keep keyed state in RocksDB, on disk, with incremental checkpoints that upload only what changed.")
        .set("state.backend.type", "rocksdb")
        .set(incremental_key(cx), true)
        .risk("Each access to state is then serialized, so the operator needs more time for each record.")
        .keeps_state(
            "Stop with a canonical savepoint, the default kind, and start from it. A checkpoint or a native \
             savepoint cannot change backend.",
        )
}
