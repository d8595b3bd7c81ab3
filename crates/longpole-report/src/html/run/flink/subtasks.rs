//! A column for each subtask, which shows a hot one at a glance.

use longpole_model::dataflow::{Dataflow, Operator, Subtask};
use longpole_model::stats::share;
use longpole_model::units::{percent, rate, shorten};
use maud::{Markup, html};

use super::super::Section;
use super::KEY;
use crate::flink::phrases::shown;
use crate::html::parts::key;

const MOST_OPERATORS: usize = 12;
/// Narrower columns cannot be pointed at.
const MOST_TIPS: usize = 128;
/// Fewer subtasks leave room, so that their columns are no slabs.
const LEAST_COLUMNS: usize = 12;

pub(super) fn section(flow: &Dataflow, blamed: &[&str]) -> Option<Section> {
    let mut wide: Vec<_> = flow.operators.iter().filter(|operator| operator.subtasks.len() > 1).collect();
    let weight = |it: &Operator| f64::from(blamed.contains(&it.name.as_str())) + it.busy_share.unwrap_or(0.0);
    wide.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    let left_out = wide.len().saturating_sub(MOST_OPERATORS);
    let rest = if left_out > 0 { format!(" {left_out} less busy operators are left out.") } else { String::new() };
    (!wide.is_empty()).then(|| Section {
        id: "subtasks",
        name: "Subtasks",
        heading: "Load on each subtask",
        note: format!("A column for each subtask, from 0 on the left. The rest of its time is idle.{rest}"),
        body: html! { div.card { @for it in wide.iter().take(MOST_OPERATORS) { (operator(it)) } (key(KEY)) } },
    })
}

fn operator(operator: &Operator) -> Markup {
    let read = |subtask: &Subtask| subtask.records_in_per_second.unwrap_or(0.0);
    let busy = |subtask: &Subtask| subtask.busy_share.unwrap_or(0.0);
    let unfree = |subtask: &Subtask| (busy(subtask) + subtask.backpressured_share.unwrap_or(0.0)).min(1.0);
    let most = operator.subtasks.iter().map(read).fold(0.0, f64::max);
    html! {
        div {
            h3 { (shorten(&operator.name, 120)) }
            div.pair {
                (columns("Time, up to 100%", &operator.subtasks, &[("ordinary", &unfree), ("heavy", &busy)]))
                (columns(&format!("Records, up to {}", rate(most)), &operator.subtasks, &[("plain", &|it| share(read(it), most))]))
            }
        }
    }
}

/// A tone, and the height from 0 to 1. Later ones are drawn over earlier ones.
type Layer<'a> = (&'a str, &'a dyn Fn(&Subtask) -> f64);

fn columns(caption: &str, subtasks: &[Subtask], layers: &[Layer<'_>]) -> Markup {
    let outline = |height: &dyn Fn(&Subtask) -> f64| {
        let column = |(index, subtask)| format!("M{index} 100v-{:.0}h.86V100z", 100.0 * height(subtask));
        subtasks.iter().enumerate().map(column).collect::<String>()
    };
    html! {
        figure {
            figcaption.note { (caption) }
            svg.columns viewBox={ "0 0 " (subtasks.len().max(LEAST_COLUMNS)) " 100" } preserveAspectRatio="none" role="img" aria-label=(caption) {
                path.track d=(outline(&|_| 1.0)) {}
                @for (tone, height) in layers { path.(tone) d=(outline(height)) {} }
                @for (index, it) in subtasks.iter().enumerate().filter(|_| subtasks.len() <= MOST_TIPS) {
                    rect x=(index) width="1" height="100" {
                        title {
                            "subtask " (index) (shown(it.busy_share, |busy| format!(", {} busy", percent(busy))))
                            (shown(it.records_in_per_second, |read| format!(", {}", rate(read))))
                        }
                    }
                }
            }
        }
    }
}
