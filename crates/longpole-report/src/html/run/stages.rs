//! The table of stages, and below it one stage's tasks at a time.

use longpole_model::Status;
use longpole_model::portrait::{Portrait, StagePortrait};
use longpole_model::stats::share;
use longpole_model::units::{bytes, count, duration, percent, shorten};
use maud::{Markup, html};

use super::{Report, Section, stage};
use crate::html::parts::table::{Cell, Table};
use crate::html::parts::{Tone, chip, panels};

const HEADINGS: [&str; 13] = [
    "Stage",
    "~What",
    ">Start",
    ">Duration",
    ">Critical path",
    ">Tasks",
    ">Failed",
    ">Median task",
    ">Longest task",
    ">Read",
    ">Written",
    ">Spill",
    ">GC",
];

pub(super) fn section(report: &Report<'_>, portrait: &Portrait) -> Option<Section> {
    portrait.stages.first()?;
    let panel = |it: &StagePortrait| {
        let name = format!("{} · {} · {}", it.name, shorten(&it.label, 60), duration(it.to - it.from));
        Some((report.stage_id(it.name)?, name, stage::panel(report, portrait, it, it.tasks.as_ref()?)))
    };
    let detailed: Vec<_> = portrait.stages.iter().filter_map(panel).collect();
    let (all, listed) = (report.diagnosis.overview.stage_count, portrait.stages.len() as u64);
    let mut note = "Those that findings name come first, then the failed and the longest.".to_owned();
    if listed < all {
        note += &format!(" The table has {} of {}.", count(listed), count(all));
    }
    if detailed.len() < portrait.stages.len() {
        note += &format!(" The first {} show their tasks.", detailed.len());
    }
    let table = Table::new("Stages", &HEADINGS, portrait.stages.iter().map(|it| row(report, it)));
    let body = html! { div.card { (table.sortable().folded()) } (panels("Tasks of stage", &detailed)) };
    Some(Section { id: "stages", name: "Stages", heading: "Stages", note, body })
}

/// How the stage ended, unless well, and the findings that name it.
pub(super) fn chips(stage: &StagePortrait) -> Markup {
    html! {
        @match stage.status {
            Status::Failed => { " " (chip(Tone::Critical, "failed")) }
            Status::Running => { " " (chip(Tone::Plain, "running")) }
            Status::Succeeded => {}
        }
        @for rule in &stage.rules { " " (chip(Tone::Warning, rule)) }
    }
}

fn row(report: &Report<'_>, stage: &StagePortrait) -> Vec<Cell> {
    let totals = &stage.totals;
    vec![
        Cell::sorted(stage.name.id.into(), report.stage_link(stage.name, &stage.name.to_string())),
        Cell::of(html! { (stage.label) (chips(stage)) }),
        Cell::number(Some(stage.from), duration),
        Cell::number(Some(stage.to - stage.from), duration),
        Cell::amount(stage.critical_ms, duration),
        Cell::number(Some(stage.planned_tasks.into()), count),
        Cell::amount(stage.failed_tasks, count),
        Cell::number(stage.typical_ms, duration),
        Cell::amount(stage.longest_ms, duration),
        Cell::amount(totals.bytes_read(), bytes),
        Cell::amount(totals.shuffle_write_bytes.saturating_add(totals.output_bytes), bytes),
        Cell::amount(totals.disk_spill_bytes, bytes),
        share_cell(share(totals.time.gc, totals.time.total())),
    ]
}

/// Blank for nothing.
pub(super) fn share_cell(share: f64) -> Cell {
    Cell::amount((share * 1e6) as u64, |millionths| percent(millionths as f64 / 1e6))
}
