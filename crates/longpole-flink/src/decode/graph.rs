//! The vertices, their edges and their subtasks' counters.

use std::collections::HashMap;

use longpole_model::describe::enclosed;
use longpole_model::redact::Redactor;
use longpole_model::units::shorten;

use super::{Api, Error, each, wire};
use crate::job::{Counters, Exchange, Input, Sample, Subtask, Traits, Vertex};

/// Flink's own limit.
const MAX_PARALLELISM: u64 = 1 << 15;
const NAME_CHARS: usize = 400;

pub(super) fn read(api: &dyn Api, root: &str, job: &wire::Job, redactor: &Redactor) -> Result<Sample, Error> {
    let nodes = job.plan.iter().flat_map(|plan| plan.nodes.iter().flatten());
    let nodes: HashMap<_, _> = nodes.map(|node| (&node.id, node)).collect();
    let inputs_of = |id: &wire::Id| nodes.get(id).and_then(|node| node.inputs.as_deref()).unwrap_or_default();
    // SQL has no event time without a watermark in some table.
    let mut descriptions = nodes.values().filter_map(|node| node.description.as_deref());
    let has_rowtime = descriptions.any(|it| it.contains("WatermarkAssigner(") || it.contains("watermark=["));
    let mut places = HashMap::new();
    let mut vertices = Vec::new();
    let mut waiting: Vec<_> = job.vertices.iter().collect();
    while !waiting.is_empty() {
        let is_ready = |it: &&wire::JobVertex| inputs_of(&it.id).iter().all(|input| places.contains_key(&input.id));
        let listed = waiting.remove(waiting.iter().position(is_ready).ok_or(Error::BadGraph)?);
        let input = |input: &wire::PlanInput| Input {
            from: places[&input.id],
            exchange: exchange(input.ship_strategy.as_deref().unwrap_or_default()),
        };
        let description = nodes.get(&listed.id).and_then(|node| node.description.as_deref()).unwrap_or_default();
        let parallelism = listed.parallelism.whole().clamp(1, MAX_PARALLELISM);
        vertices.push(Vertex {
            id: listed.id.0.clone(),
            name: shorten(&redactor.text(&listed.name), NAME_CHARS),
            slot_group: listed.slot_sharing_group_id.clone().map(|id| id.0),
            parallelism: parallelism as u32,
            max_parallelism: listed.max_parallelism.whole().clamp(parallelism, MAX_PARALLELISM) as u32,
            inputs: inputs_of(&listed.id).iter().map(input).collect(),
            chain: chain(description),
            traits: traits(description, has_rowtime),
            ..Vertex::default()
        });
        places.insert(&listed.id, vertices.len() - 1);
    }

    let mut oldest_release = if job.job_type.is_some() { (1, 20) } else { (1, 18) };
    let paths = vertices.iter().map(|vertex| format!("{root}/vertices/{}", vertex.id));
    for (at, details) in each::<_, wire::Vertex>(api, paths.enumerate())? {
        if let Some(first) = details.subtasks.first().filter(|first| first.endpoint.is_some()) {
            oldest_release = oldest_release.max(if first.host.is_some() { (1, 19) } else { (2, 0) });
        }
        let is_chain_alone = !vertices.iter().flat_map(|vertex| &vertex.inputs).any(|input| input.from == at);
        let vertex = &mut vertices[at];
        let read = |counters: &wire::Counters| match vertex.is_source() {
            true => counters.write_records.0.filter(|_| !is_chain_alone),
            false => counters.read_records.0,
        };
        let subtasks = details.subtasks.iter().map(|it| subtask(it, read, redactor)).collect();
        vertex.subtasks = subtasks;
    }
    // A job that is being rescaled can list other subtasks than it did a moment before.
    for vertex in vertices.iter_mut().filter(|vertex| vertex.subtasks.len() != vertex.parallelism as usize) {
        vertex.subtasks = vec![Subtask::default(); vertex.parallelism as usize];
    }
    let kind = job.job_type.as_deref().or(job.plan.as_ref().and_then(|plan| plan.kind.as_deref()));
    Ok(Sample {
        id: job.jid.0.clone(),
        name: shorten(&redactor.text(&job.name), NAME_CHARS),
        state: job.state.chars().filter(char::is_ascii_uppercase).take(16).collect(),
        started_ms: job.start_time.max(0),
        duration_ms: job.duration.whole(),
        oldest_release,
        batch: kind == Some("BATCH"),
        vertices,
        ..Sample::default()
    })
}

fn subtask(subtask: &wire::Subtask, read: impl Fn(&wire::Counters) -> Option<f64>, redactor: &Redactor) -> Subtask {
    let complete = subtask.metrics.as_ref().filter(|it| it.read_records_complete && it.write_records_complete);
    let counters = complete.map(|counters| Counters {
        read: read(counters),
        written: counters.write_records.0.unwrap_or(0.0),
        written_bytes: counters.write_bytes.0.unwrap_or(0.0),
        busy_ms: counters.accumulated_busy_time.0,
        idle_ms: counters.accumulated_idle_time.0.unwrap_or(0.0),
        backpressured_ms: counters.accumulated_backpressured_time.0.unwrap_or(0.0),
    });
    let manager = subtask.taskmanager_id.as_deref().filter(|id| *id != "(unassigned)");
    Subtask {
        attempt: subtask.attempt.whole() as u32,
        running: subtask.status == "RUNNING",
        duration_ms: subtask.duration.whole(),
        manager: manager.map(|id| redactor.text(id).into_owned()),
        counters,
        ..Subtask::default()
    }
}

fn exchange(strategy: &str) -> Exchange {
    match strategy.split(['[', '(']).next().unwrap_or_default() {
        "FORWARD" => Exchange::Forward,
        "RESCALE" => Exchange::Rescale,
        "REBALANCE" | "SHUFFLE" => Exchange::Rebalance,
        "HASH" => Exchange::Hash,
        "BROADCAST" => Exchange::Broadcast,
        "GLOBAL" => Exchange::Global,
        _ => Exchange::Custom,
    }
}

/// The description draws the chain as a tree, with three columns for each level.
fn chain(description: &str) -> Vec<u32> {
    let depth = |line: &str| {
        let indent = line.len() - line.trim_start_matches([' ', ':', '+']).len();
        (indent > 0 && line[indent..].starts_with("- ")).then_some(indent as u32 / 3 + 1)
    };
    [0].into_iter().chain(description.split("<br/>").skip(1).filter_map(depth)).collect()
}

fn traits(description: &str, has_rowtime: bool) -> Traits {
    let has = |words: &[&str]| words.iter().any(|word| description.contains(word));
    let is_sql_node = |rest: &str| rest.split_once("]:").is_some_and(|(number, _)| number.parse::<u32>().is_ok());
    let length = description.split_once("TimeWindows(").and_then(|(_, rest)| rest.split([',', ')']).next());
    let sql_length = enclosed(description, "size=[").and_then(crate::options::milliseconds);
    let sql = description.split('[').skip(1).any(is_sql_node);
    Traits {
        sql,
        event_time: match sql {
            true => {
                has(&["isRowTime=true", "order=[ROWTIME]", "EventTimeWindows(", "EventTimeTrigger"])
                    || (has_rowtime
                        && has(&["time_col=", "WindowAggregate(", "TemporalJoin(", "OverAggregate(", "Match("])
                        && !has(&["proctime", "PROCTIME"]))
            }
            false => has(&["EventTime", "Interval Join", "IntervalJoin"]),
        },
        window: has(&["Window(", "WindowAggregate(", "WindowJoin("]),
        window_ms: length.and_then(|length| length.parse().ok()).or(sql_length.map(|ms| ms as u64)),
        join: has(&["Join", "CoGroup", "Co-Keyed", "KeyedCoProcess", "Co-Process", "Co-Flat Map", "Co-Map"]),
        lookup: has(&["LookupJoin("]),
        distinct: sql && has(&["DISTINCT"]),
        group_aggregate: sql && has(&["GroupAggregate("]),
        asynchronous: has(&["async", "Async"]),
        sink: has(&["Sink", ": Writer"]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_gives_the_chain_as_a_tree() {
        let description = "Source: a &amp; b<br/>:- x<br/>:  +- two<br/>lines<br/>+- y - z<br/>   +- Sink: w<br/>";
        assert_eq!(chain(description), [0, 1, 2, 1, 2]);
        assert_eq!(chain(""), [0]);
    }
}
