//! Memory and garbage collection.

use longpole_model::portrait::{Portrait, StagePeak};
use longpole_model::process_logs::GcLog;
use longpole_model::stats::share;
use longpole_model::units::{bytes, count, duration, percent};
use maud::html;

use super::{Report, Section};
use crate::html::parts::chart::{Point, Series, Style, Unit};
use crate::html::parts::stat;
use crate::html::parts::table::{Cell, Table};

/// GC's axis reaches at least this share, so that a harmless amount looks it.
const GC_AXIS_END: f64 = 0.2;

pub(super) fn section(report: &Report<'_>, portrait: &Portrait) -> Option<Section> {
    let (memory, time) = (&portrait.memory, &report.diagnosis.task_time);
    let x_end = Some(report.diagnosis.overview.duration_ms as f64).filter(|_| time.total() > 0.0)?;
    let gc = memory.gc_shares.iter().map(|&(at, share)| Point {
        x: at as f64,
        y: (share * 1000.0).round() / 1000.0,
        tip: vec![format!("{} at {}", percent(share), duration(at))],
        ..Point::default()
    });
    let gc = Series {
        style: Style::Area,
        y: Unit::Percent,
        x_end,
        y_end: GC_AXIS_END,
        points: gc.collect(),
        ..Series::default()
    };
    let peaks = |peaks: &[StagePeak], level| {
        let point = |peak: &StagePeak| Point {
            x: peak.at as f64,
            y: peak.bytes as f64,
            tip: vec![format!("Stage {}", peak.stage), bytes(peak.bytes)],
            ..Point::default()
        };
        Series {
            style: Style::Stems,
            y: Unit::Bytes,
            x_end,
            points: peaks.iter().map(point).collect(),
            level,
            ..Series::default()
        }
    };
    let limit = memory.heap_bytes.map(|heap| (heap as f64, format!("heap {}", bytes(heap))));
    let of_heap = memory.heap_bytes.map(|heap| format!("of {}", bytes(heap))).unwrap_or_default();
    let optional = [("Cache peak", memory.peaks.storage), ("Python peak", memory.peaks.python_rss)];
    let body = html! {
        div.card {
            div.stats {
                (stat("GC", &percent(share(time.gc, time.total())), "of task time"))
                (stat("Heap peak", &memory.peaks.heap.map_or("unknown".to_owned(), bytes), &of_heap))
                (stat("Largest task", &bytes(memory.task_peak_bytes), "of execution memory"))
                (stat("Spill", &bytes(memory.disk_spill_bytes), "to disk"))
                @for (name, peak) in optional {
                    @if let Some(peak) = peak { (stat(name, &bytes(peak), "on one executor")) }
                }
            }
            div.pair {
                (gc.figure("GC's share of task time, over the run"))
                @if memory.heap_by_stage.is_empty() {
                    (peaks(&memory.task_peak_by_stage, None).figure("Largest task's memory, at each stage's end"))
                } @else {
                    (peaks(&memory.heap_by_stage, limit).figure("Heap peak, at each stage's end"))
                }
            }
            @if !memory.gc_logs.is_empty() { (gc_logs(&memory.gc_logs)) }
            @for unknown in &report.diagnosis.unknowns { p.note { "Not recorded: " (unknown) } }
        }
    };
    Some(Section { id: "memory", name: "Memory", heading: "Memory and GC", note: String::new(), body })
}

fn gc_logs(logs: &[GcLog]) -> Table<'static> {
    let row = |log: &GcLog| {
        vec![
            Cell::of(log.collector.as_deref().unwrap_or("unknown")),
            Cell::number(Some(log.pauses), count),
            Cell::number(Some(log.pause_ms), duration),
            Cell::number(Some(log.longest_pause_ms), duration),
            Cell::number(Some(log.full_collections), count),
            Cell::number(log.live_bytes, bytes),
            Cell::number(log.heap_bytes, bytes),
        ]
    };
    let headings = &["GC log's collector", ">Pauses", ">Paused", ">Longest", ">Full collections", ">Live", ">Heap"];
    Table::new("GC logs", headings, logs.iter().map(row))
}
