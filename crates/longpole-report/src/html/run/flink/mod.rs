//! The evidence for a Flink job: its graph, the load on each subtask and its checkpoints.

mod graph;
mod subtasks;

use longpole_model::dataflow::{Checkpoint, Dataflow};
use longpole_model::units::{bytes, duration};
use maud::html;

use super::{Report, Section};
use crate::flink::phrases;
use crate::html::parts::chart::{Point, Series, Style, Unit};
use crate::html::parts::key;
use crate::html::parts::table::plain;

const KEY: [(&str, &str); 2] = [("heavy", "busy"), ("ordinary", "backpressured")];

pub(super) fn sections(report: &Report<'_>, flow: &Dataflow) -> Vec<Section> {
    let serious = report.diagnosis.findings.iter().filter(|it| it.severity > longpole_model::Severity::Info);
    let blamed: Vec<_> = serious.flat_map(|finding| &finding.operators).map(String::as_str).collect();
    let graph = (!flow.operators.is_empty()).then(|| Section {
        id: "graph",
        name: "Graph",
        heading: "Job graph",
        note: "Each box is a chain of operators, coloured by its busiest and its most backpressured subtask. \
            Backpressure spreads upstream from a busy operator. Those that a finding names are outlined."
            .to_owned(),
        body: html! {
            div.card { (graph::draw(&flow.operators, &blamed)) (key(KEY)) }
            div.card { h3 { (phrases::load_heading(flow)) } (plain("Operators", &phrases::operators(flow, usize::MAX))) }
        },
    });
    [graph, subtasks::section(flow, &blamed), checkpoints(flow)].into_iter().flatten().collect()
}

fn checkpoints(flow: &Dataflow) -> Option<Section> {
    let first_ms = flow.checkpoints.first()?.started_ms;
    let point = |it: &Checkpoint, y: u64, value: String| Point {
        x: it.started_ms.saturating_sub(first_ms) as f64,
        y: y as f64,
        label: if it.outcome == "completed" { String::new() } else { it.outcome.to_owned() },
        tip: vec![value, format!("checkpoint {}, {}", it.id, it.outcome)],
        ..Point::default()
    };
    let times = Series {
        style: Style::Stems,
        points: flow.checkpoints.iter().map(|it| point(it, it.duration_ms, duration(it.duration_ms))).collect(),
        level: flow.checkpoint_interval_ms.map(|ms| (ms as f64, "interval".to_owned())),
        x_end: 1000.0,
        ..Series::default()
    };
    let sizes = flow.checkpoints.iter().filter_map(|it| it.state_bytes.map(|size| point(it, size, bytes(size))));
    let sizes = Series { y: Unit::Bytes, points: sizes.collect(), x_end: 1000.0, ..Series::default() };
    let backend = phrases::shown(flow.state_backend.as_ref(), |name| format!(" The state backend is {name}."));
    Some(Section {
        id: "checkpoints",
        name: "Checkpoints",
        heading: "Checkpoints",
        note: format!("The last few, by when they started.{backend}"),
        body: html! {
            div.card {
                div.pair { (times.figure("Time taken")) (sizes.figure("State")) }
                details { summary { "The figures" } (plain("Checkpoints", &phrases::checkpoints(flow))) }
            }
        },
    })
}
