//! Cuts a job to what reports show.

use longpole_model::dataflow::{self, Basis, Dataflow, Operator};
use longpole_model::diagnosis::Overview;
use longpole_model::redact::printable;
use longpole_model::{Manager, Text};

use crate::context::Context;
use crate::job::{Checkpoint, Outcome, Sample};

pub(crate) fn overview(sample: &Sample, source: &str) -> Overview {
    let failure = || sample.failures.first().map_or("Flink recorded no cause", |failure| &failure.message);
    Overview {
        id: Some(sample.id.as_str().into()),
        attempt: None,
        name: Some(sample.name.as_str().into()),
        engine: "flink",
        version: sample.version.as_deref().map(Text::from),
        source: printable(source).into_owned(),
        manager: Manager::Unknown,
        platform: None,
        started_ms: Some(sample.started_ms),
        duration_ms: sample.duration_ms,
        complete: sample.has_ended(),
        failure: (sample.state == "FAILED").then(|| failure().into()),
        stage_count: sample.vertices.len() as u64,
        task_count: sample.subtasks().count() as u64,
        warnings: Vec::new(),
    }
}

/// An ended job has no such metric, but each restart gives some subtask another attempt.
pub(crate) fn restarts(sample: &Sample) -> u64 {
    sample.restarts.unwrap_or_else(|| sample.subtasks().map(|subtask| subtask.attempt.into()).max().unwrap_or(0))
}

pub(crate) fn dataflow(cx: &Context<'_>, advised: Option<&[u32]>) -> Dataflow {
    let (sample, flow, checkpointing) = (cx.sample, cx.flow.as_ref().ok(), cx.sample.checkpointing.as_ref());
    Dataflow {
        state: sample.state.clone(),
        batch: sample.batch,
        basis: flow.map_or(Basis::Unmeasured, |flow| flow.load.basis),
        measured_ms: flow.map(|flow| flow.load.span_ms as u64),
        restarts: restarts(sample),
        slots: sample.slots(&sample.parallelism()),
        advised_slots: advised.map(|advised| sample.slots(advised)),
        catch_up_ms: flow.zip(advised).and_then(|(flow, advised)| flow.catch_up_ms(advised, 1.0)),
        operators: (0..sample.vertices.len()).map(|at| operator(cx, at, advised)).collect(),
        checkpoint_interval_ms: checkpointing.map(|it| it.interval_ms),
        state_backend: checkpointing.and_then(|it| it.backend.name()).map(str::to_owned),
        checkpoints: checkpointing.iter().flat_map(|it| &it.history).map(checkpoint).collect(),
    }
}

/// Further digits are noise, and a job has thousands of these.
pub(crate) fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

fn operator(cx: &Context<'_>, at: usize, advised: Option<&[u32]>) -> Operator {
    let vertex = cx.vertex(at);
    let flow = cx.flow.as_ref().ok().filter(|flow| !flow.of_vertex(at).subtasks.is_empty());
    let load = flow.map(|flow| flow.of_vertex(at));
    let demand =
        flow.map(|flow| flow.demands[at]).filter(|_| !cx.sample.batch && load.is_some_and(|it| it.read().is_some()));
    let subtasks = load.iter().flat_map(|load| &load.subtasks).map(|subtask| dataflow::Subtask {
        busy_share: subtask.busy.map(rounded),
        backpressured_share: Some(rounded(subtask.backpressured)),
        records_in_per_second: subtask.read.map(rounded),
    });
    Operator {
        id: vertex.id.clone(),
        name: vertex.name.clone(),
        inputs: vertex
            .inputs
            .iter()
            .map(|it| dataflow::Input { from: it.from, exchange: it.exchange.name() })
            .collect(),
        parallelism: vertex.parallelism,
        max_parallelism: vertex.max_parallelism,
        advised_parallelism: advised.map(|advised| advised[at]),
        busy_share: load.and_then(|load| load.busiest()).map(rounded),
        backpressured_share: load.map(|load| rounded(load.backpressured())),
        records_in_per_second: load.and_then(|load| load.read()).map(rounded),
        records_out_per_second: load.map(|load| rounded(load.written())),
        demand_per_second: demand.map(|demand| rounded(demand.per_second)),
        demand_is_lower_bound: demand.is_some_and(|demand| demand.is_lower_bound),
        lag_records: load.and_then(|load| load.lag()).map(|lag| lag as u64),
        partitions: vertex.partitions(),
        state_bytes: cx.sample.checkpointing.as_ref().and_then(|it| it.state_of(at)),
        subtasks: subtasks.collect(),
    }
}

fn checkpoint(checkpoint: &Checkpoint) -> dataflow::Checkpoint {
    dataflow::Checkpoint {
        id: checkpoint.id,
        outcome: match checkpoint.outcome {
            Outcome::Completed => "completed",
            Outcome::Running => "running",
            Outcome::Expired => "expired",
            Outcome::Failed => "failed",
            Outcome::Abandoned => "abandoned",
        },
        started_ms: checkpoint.started_ms,
        duration_ms: checkpoint.duration_ms,
        state_bytes: (checkpoint.outcome == Outcome::Completed).then_some(checkpoint.state_bytes),
    }
}
