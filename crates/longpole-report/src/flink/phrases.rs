//! Sentences and tables about a Flink job that the terminal, Markdown and HTML share.

use longpole_model::dataflow::{Basis, Dataflow, Operator};
use longpole_model::diagnosis::Overview;
use longpole_model::units::{bytes, counted, duration, percent, rate, rows};

use crate::table::Table;

pub(crate) fn facts(overview: &Overview, flow: &Dataflow) -> String {
    let version = overview.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    let (state, took) = (flow.state.to_lowercase(), duration(overview.duration_ms));
    let outcome = match flow.state.as_str() {
        _ if overview.complete => format!("{state} after {took}"),
        "RUNNING" => format!("running for {took}"),
        _ => format!("{state}, {took} after its start"),
    };
    let size = [(overview.stage_count, "operator"), (overview.task_count, "subtask"), (flow.slots.into(), "slot")];
    let restarts = (flow.restarts > 0).then(|| format!(" · {}", counted(flow.restarts, "restart")));
    format!(
        "Flink{version}{} · {outcome} · {}{}",
        if flow.batch { ", batch" } else { "" },
        size.map(|(number, noun)| counted(number, noun)).join(", "),
        restarts.unwrap_or_default()
    )
}

pub(crate) fn all_clear(flow: &Dataflow) -> &'static str {
    match flow.basis {
        Basis::Unmeasured => "The job's load could not be judged.",
        _ if flow.operators.iter().any(|it| it.busy_share.is_none()) => "Nothing to fix in what Flink measures.",
        _ => "Nothing to fix.",
    }
}

pub(crate) fn load_heading(flow: &Dataflow) -> String {
    match (flow.basis, flow.measured_ms) {
        (Basis::Samples, Some(ms)) => format!("Operators, over the last {}", duration(ms)),
        (Basis::Totals, _) => "Operators, since their tasks started".to_owned(),
        _ => "Operators".to_owned(),
    }
}

pub(crate) fn shown<T>(value: Option<T>, unit: impl Fn(T) -> String) -> String {
    value.map(unit).unwrap_or_default()
}

/// `2`, or `2 → 4` where that is advised.
pub(crate) fn parallelism(operator: &Operator) -> String {
    match operator.advised_parallelism.filter(|&advised| advised != operator.parallelism) {
        Some(advised) => {
            format!("{} → {advised}{}", operator.parallelism, if operator.demand_is_lower_bound { "+" } else { "" })
        }
        None => operator.parallelism.to_string(),
    }
}

/// In the graph's order. With more than `most`, the busiest.
pub(crate) fn operators(flow: &Dataflow, most: usize) -> Table {
    let mut chosen: Vec<_> = flow.operators.iter().enumerate().collect();
    chosen.sort_by(|a, b| b.1.busy_share.unwrap_or(0.0).total_cmp(&a.1.busy_share.unwrap_or(0.0)));
    let left_out = chosen.split_off(most.min(chosen.len())).len();
    chosen.sort_by_key(|&(at, _)| at);
    let row = |(_, it): (usize, &Operator)| {
        let demand = it
            .demand_per_second
            .filter(|&demand| it.demand_is_lower_bound || Some(demand / 1.04) > it.records_in_per_second);
        vec![
            parallelism(it),
            shown(it.busy_share, percent),
            shown(it.backpressured_share, percent),
            shown(it.records_in_per_second, rate),
            shown(demand, |demand| if it.demand_is_lower_bound { "more".to_owned() } else { rate(demand) }),
            shown(it.lag_records, rows),
            shown(it.state_bytes.filter(|&size| size > 0), bytes),
            it.name.clone(),
        ]
    };
    let rest = (left_out > 0).then(|| [vec![String::new(); 7], vec![format!("and {left_out} less busy")]].concat());
    let headings = &[">subtasks", ">busy", ">backpressured", ">reads", ">demand", ">lag", ">state", "operator"];
    Table::new(headings, chosen.into_iter().map(row).chain(rest))
}

pub(crate) fn checkpoints(flow: &Dataflow) -> Table {
    let rows = flow.checkpoints.iter().map(|it| {
        vec![it.id.to_string(), duration(it.duration_ms), shown(it.state_bytes, bytes), it.outcome.to_owned()]
    });
    Table::new(&[">checkpoint", ">took", ">state", "outcome"], rows)
}
