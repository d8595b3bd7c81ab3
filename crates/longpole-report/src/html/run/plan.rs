//! A query's plan as a tree, with rows and time on its operators and the culprit marked.

use longpole_model::portrait::{OperatorPortrait, Portrait, QueryPortrait};
use longpole_model::stats::share;
use longpole_model::units::{bytes, count, counted, duration, rows, shorten};
use maud::{Markup, html};

use super::{Report, Section, TEXT_CHARS};
use crate::html::parts::table::{Cell, Table};
use crate::html::parts::{Tone, chip, meter, panels};

/// A deeper branch is drawn at this depth, or a deep plan would be all indentation.
const MOST_RAILS: usize = 14;
const HEADINGS: [&str; 7] = ["Operator", ">Rows", ">Time", "", ">Size", ">Spill", ">Stage"];

pub(super) fn section(report: &Report<'_>, portrait: &Portrait) -> Option<Section> {
    portrait.queries.first()?;
    let name =
        |it: &QueryPortrait| format!("{} · {} · {}", it.id, shorten(&it.description, 60), duration(it.duration_ms));
    let plans: Vec<_> =
        portrait.queries.iter().map(|it| (report.query_id(it.id), name(it), panel(report, it))).collect();
    let mut note = "Rows flow from the bottom up. Time is summed over tasks, and includes the operators below in the \
        same stage; with ≈ it is that of all the operators compiled together."
        .to_owned();
    if plans.len() < portrait.query_count {
        note += &format!(" The list has {} of {} queries.", plans.len(), count(portrait.query_count as u64));
    }
    Some(Section { id: "plans", name: "Plans", heading: "Query plans", note, body: panels("Query", &plans) })
}

fn panel(report: &Report<'_>, query: &QueryPortrait) -> Markup {
    let longest_ms = query.operators.iter().filter_map(|operator| operator.time_ms).max().unwrap_or(0);
    let rows =
        query.operators.iter().zip(rails(&query.operators)).map(|(it, rails)| row(report, it, &rails, longest_ms));
    html! {
        header {
            h3 { "Query " (query.id) " " small { (duration(query.duration_ms)) } }
            p.note { (shorten(&query.description, TEXT_CHARS)) }
        }
        @if let Some(failure) = &query.failure { p.error { (shorten(failure, TEXT_CHARS)) } }
        div.plan { (Table::new("Plan", &HEADINGS, rows)) }
        @if query.left_out > 0 { p.note { "Leaves out " (counted(query.left_out as u64, "minor operator")) "." } }
    }
}

fn row(report: &Report<'_>, operator: &OperatorPortrait, rails: &[&str], longest_ms: u64) -> Vec<Cell> {
    let is_culprit = !operator.culprit_of.is_empty();
    let arguments = operator.text.trim_start_matches(|c| !" ([".contains(c));
    let name = html! {
        div.operator.culprit[is_culprit] {
            @for rail in rails { i class=[(!rail.is_empty()).then_some(rail)] {} }
            details {
                summary {
                    (operator.label) @for rule in &operator.culprit_of { " " (chip(Tone::Warning, rule)) }
                    " " code { (arguments) }
                }
            }
        }
    };
    let time_ms = operator.time_ms.filter(|&ms| ms > 0);
    let bar = |ms| meter(share(ms as f64, longest_ms as f64), if is_culprit { Tone::Warning } else { Tone::Accent });
    vec![
        Cell::of(name),
        Cell::of(operator.rows.map(rows).unwrap_or_default()),
        Cell::of(
            time_ms.map(|ms| format!("{}{}", if operator.fused { "≈ " } else { "" }, duration(ms))).unwrap_or_default(),
        ),
        Cell::of(time_ms.map(bar).unwrap_or_default()),
        Cell::of(operator.bytes.map(bytes).unwrap_or_default()),
        Cell::of(operator.spill_bytes.map(bytes).unwrap_or_default()),
        Cell::of(operator.stage.map(|stage| report.stage_link(stage, &stage.to_string())).unwrap_or_default()),
    ]
}

/// The classes of the pieces of line to the left of each operator. Only a fork indents: a chain runs straight down.
fn rails(operators: &[OperatorPortrait]) -> Vec<Vec<&'static str>> {
    let mut children = vec![Vec::new(); operators.len()];
    operators
        .iter()
        .enumerate()
        .for_each(|(at, it)| it.parent.into_iter().for_each(|parent| children[parent].push(at)));
    // For each fork above an operator, whether a later branch is still to come.
    let mut open: Vec<Vec<bool>> = Vec::with_capacity(operators.len());
    let draw = |(at, operator): (usize, &OperatorPortrait)| {
        let siblings = operator.parent.map_or(&[][..], |parent| &children[parent]);
        let mut forks = operator.parent.map(|parent| open[parent].clone()).unwrap_or_default();
        let mut pieces: Vec<_> = forks.iter().map(|&is_open| if is_open { "through" } else { "" }).collect();
        if let [_, .., last] = siblings {
            forks.push(*last != at);
            pieces.push(if *last == at { "turn" } else { "turn through" });
        }
        open.push(forks);
        pieces.drain(..pieces.len().saturating_sub(MOST_RAILS));
        pieces.push(match (siblings.len(), children[at].is_empty()) {
            (0, true) => "node",
            (0, false) => "node down",
            (1, true) => "node up",
            (1, false) => "node up down",
            (_, true) => "node side",
            (_, false) => "node side down",
        });
        pieces
    };
    operators.iter().enumerate().map(draw).collect()
}
