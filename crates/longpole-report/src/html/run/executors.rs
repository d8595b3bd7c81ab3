//! The table of executors.

use longpole_model::portrait::{ExecutorPortrait, Portrait};
use longpole_model::stats::share;
use longpole_model::units::{bytes, count, duration, shorten};
use maud::html;

use super::stages::share_cell;
use super::{Report, Section};
use crate::html::parts::table::{Cell, Table};
use crate::html::parts::{Tone, chip};

const HEADINGS: [&str; 14] = [
    "Executor",
    "~Host",
    ">Cores",
    ">Added",
    ">Held for",
    ">Busy",
    ">Tasks",
    ">Failed",
    ">Slow",
    ">Read",
    ">Spill",
    ">GC",
    ">Heap peak",
    "~Removed",
];

pub(super) fn section(_: &Report<'_>, portrait: &Portrait) -> Option<Section> {
    portrait.executors.first()?;
    let mut note = "Those with slow or failed tasks come first.".to_owned();
    if portrait.executors.len() < portrait.executor_count {
        note += &format!(" The table has {} of {}.", portrait.executors.len(), count(portrait.executor_count as u64));
    }
    let table = Table::new("Executors", &HEADINGS, portrait.executors.iter().map(row));
    let body = html! { div.card { (table.sortable().folded()) } };
    Some(Section { id: "executors", name: "Executors", heading: "Executors", note, body })
}

fn row(executor: &ExecutorPortrait) -> Vec<Cell> {
    let totals = &executor.totals;
    let reason = executor.removal_reason.as_deref().map(|reason| shorten(reason, 160));
    vec![
        Cell::of(html! { (shorten(&executor.id, 40)) @if executor.died { " " (chip(Tone::Critical, "lost")) } }),
        Cell::of(shorten(&executor.host, 80)),
        Cell::number(Some(executor.cores.into()), count),
        Cell::number(Some(executor.from), duration),
        Cell::number(Some(executor.to - executor.from), duration),
        share_cell(executor.busy),
        Cell::number(Some(totals.tasks), count),
        Cell::amount(executor.failed_tasks, count),
        Cell::amount(executor.slow_tasks, count),
        Cell::amount(totals.bytes_read(), bytes),
        Cell::amount(totals.disk_spill_bytes, bytes),
        share_cell(share(totals.time.gc, totals.time.total())),
        Cell::number(executor.peaks.heap, bytes),
        Cell::of(reason.unwrap_or_default()),
    ]
}
