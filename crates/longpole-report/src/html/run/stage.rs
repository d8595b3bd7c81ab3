//! One stage's tasks: how their times are spread, time against data, the slowest, and the errors.

use longpole_model::Status;
use longpole_model::portrait::{DataMeasure, Mark, NotedTask, Portrait, StagePortrait, StageTasks};
use longpole_model::units::{bytes, count, counted, duration, rows, shorten};
use maud::{Markup, html};
use serde_json::json;

use super::{MARKS, Report, TEXT_CHARS, mark_key, stages};
use crate::diagnose::phrases::task_time_parts;
use crate::html::parts::chart::{Unit, figure};
use crate::html::parts::table::{Cell, Table};
use crate::html::parts::{self, stack};

/// Writes an amount with its unit.
type Writer = fn(u64) -> String;

pub(super) fn panel(report: &Report<'_>, portrait: &Portrait, stage: &StagePortrait, tasks: &StageTasks) -> Markup {
    let (planned, took) = (stage.planned_tasks.into(), duration(stage.to - stage.from));
    let work = match stage.status {
        Status::Succeeded => format!("{} in {took}", counted(planned, "task")),
        _ => format!("Tasks: {} of {} finished in {took}", count(stage.finished_tasks), count(planned)),
    };
    let description = tasks.description.as_ref().filter(|&it| Some(it) != tasks.call_site.as_ref());
    let origin =
        tasks.call_site.iter().chain(description).filter(|&text| **text != *stage.label).map(|text| shorten(text, 160));
    html! {
        header {
            h3 { "Stage " (stage.name.to_string()) " · " (stage.label) (stages::chips(stage)) }
            p.note { (work) @for text in origin { " · " (text) } }
            p.links {
                @if let Some(query) = tasks.query.map(|at| portrait.queries[at].id) {
                    a href={ "#" (report.query_id(query)) } { "Plan of query " (query) }
                }
                a.scripted href={ "#" (report.id("timeline")) } data-zoom={ (stage.from) "," (stage.to) } { "Timeline" }
            }
        }
        @for (message, attempts) in &tasks.errors {
            p.error { @if *attempts > 0 { b { (counted(*attempts, "attempt")) ": " } } (shorten(message, TEXT_CHARS)) }
        }
        @if !tasks.dots.is_empty() {
            div.scripted { div.pair { (histogram(tasks)) (scatter(tasks)) } (key(tasks)) }
            div.pair {
                div { h4 { "Spread over tasks" } (spread(tasks)) }
                div { h4 { "Slowest attempts" } (slowest(tasks)) }
            }
        }
        (task_time(stage))
    }
}

pub(super) fn task_time(stage: &StagePortrait) -> Markup {
    let time = &stage.totals.time;
    html! {
        @if time.total() > 0.0 {
            div { h4 { "Task time in stage " (stage.name.to_string()) } (stack(&task_time_parts(time))) }
        }
    }
}

fn measure(tasks: &StageTasks) -> (&'static str, Unit, Writer) {
    match tasks.measure {
        DataMeasure::RowsRead => ("rows read", Unit::Count, rows),
        DataMeasure::BytesRead => ("data read", Unit::Bytes, bytes),
        DataMeasure::RowsWritten => ("rows written", Unit::Count, rows),
        DataMeasure::BytesWritten => ("data written", Unit::Bytes, bytes),
        DataMeasure::Partition => ("partition", Unit::Count, count),
    }
}

fn histogram(tasks: &StageTasks) -> Markup {
    let bins: Vec<_> = tasks.histogram.iter().map(|&(bin, mark, tasks)| (bin, mark as u8, tasks)).collect();
    figure("Tasks by their time", "histogram", &json!({"width": tasks.bin_ms, "bins": bins}))
}

pub(super) fn scatter(tasks: &StageTasks) -> Markup {
    let (name, unit, _) = measure(tasks);
    let dots = tasks
        .dots
        .iter()
        .map(|it| (it.ms, it.amount, it.mark as u8, it.tasks, it.partition, shorten(&it.executor, 40)));
    let median = tasks.time.map(|time| time.median);
    let data = json!({"name": name, "unit": unit, "median": median, "dots": dots.collect::<Vec<_>>()});
    figure(&format!("Task time against {name}"), "scatter", &data)
}

pub(super) fn key(tasks: &StageTasks) -> Markup {
    let marks = || tasks.dots.iter().map(|dot| dot.mark);
    html! { @if marks().any(|mark| mark != Mark::Ordinary) { div.shapes { (parts::key(mark_key(marks()))) } } }
}

fn spread(tasks: &StageTasks) -> Markup {
    let (name, _, unit) = measure(tasks);
    let measures: [(_, _, Writer); 4] = [
        ("time", tasks.time, duration),
        (name, tasks.amount, unit),
        ("GC", tasks.gc, duration),
        ("spill", tasks.spill, bytes),
    ];
    let rows = measures.into_iter().filter_map(|(name, it, unit)| {
        let values = it.map(|it| [it.min, it.p25, it.median, it.p75, it.p95, it.max])?;
        Some([Cell::of(name)].into_iter().chain(values.map(|value| Cell::of(unit(value)))).collect())
    });
    html! {
        @if tasks.time.is_some() {
            (Table::new("Spread over tasks", &["", ">Min", ">25%", ">Median", ">75%", ">95%", ">Max"], rows))
        } @else {
            p.note { "No task succeeded." }
        }
    }
}

fn slowest(tasks: &StageTasks) -> Markup {
    let (name, _, unit) = measure(tasks);
    let row = |noted: &NotedTask| {
        let (task, (class, meaning)) = (&noted.task, MARKS[noted.mark as usize]);
        let (executor, host) = (shorten(&noted.executor, 40), shorten(&noted.host, 80));
        let mark = html! { @if noted.mark != Mark::Ordinary { " " i.swatch.(class) role="img" title=(meaning) {} } };
        vec![
            Cell::of(html! { (task.partition) (mark) }),
            Cell::of(html! { span.clipped title=(host) { (executor) " " small { (host) } } }),
            Cell::of(duration(task.duration_ms.into())),
            Cell::of(noted.amount.filter(|_| tasks.amount.is_some()).map(unit).unwrap_or_default()),
            Cell::of(if task.gc_ms > 0 { duration(task.gc_ms.into()) } else { String::new() }),
            Cell::of(task.id),
        ]
    };
    let amount = format!(">{name}");
    let headings = ["Partition", "Executor", ">Time", &amount, ">GC", ">Task id"];
    html! { div.shapes { (Table::new("Slowest attempts", &headings, tasks.slowest.iter().map(row))) } }
}
